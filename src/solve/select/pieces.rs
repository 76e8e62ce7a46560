//! Each query's set cover: a column for each piece that it could take, and a row for each cell of its region.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rayon::prelude::*;

use crate::algo::cover::{Cover, SetCover};
use crate::algo::deadline::Deadline;
use crate::model::cells::cells;
use crate::model::ids::{QueryId, StreamId};
use crate::model::needs::{self, Supply};
use crate::model::plan::{Feed, Provider};
use crate::problem::Instance;
use crate::solve::forest::no_sharing;
use crate::solve::{Context, Stop};

const PAIR_LIMIT: f64 = 2.5e7;
/// The place of the source among the providers of a stream.
const SOURCE: usize = 0;

/// One query and its set cover.
pub struct Need {
    pub query: QueryId,
    /// By column.
    pub providers: Vec<Provider>,
    /// By column: the query of the same group that would feed this one. Other providers are always there.
    pub feeders: Vec<Option<u32>>,
    pub problem: SetCover,
    /// The columns of its old supply, ascending, if to leave that is a change.
    pub kept: Option<Vec<u32>>,
}

/// Queries that could feed each other in a circle. Sources and views alone can serve each, so every order of them
/// has a plan, and groups are independent.
pub struct Group {
    pub stream: StreamId,
    pub needs: Vec<Need>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Every piece and every cell.
    Plain,
    /// Without pieces that cost as much as the source's, and without rows that others imply.
    Reduced,
}

impl Need {
    pub fn feeds<'a>(&'a self, columns: impl IntoIterator<Item = u32> + 'a) -> impl Iterator<Item = Feed> + 'a {
        columns.into_iter().map(|column| Feed { query: self.query, from: self.providers[column as usize] })
    }

    /// The columns that are there once the feeders that `served` accepts are served.
    pub fn allowed<'a>(&'a self, served: impl Fn(u32) -> bool + 'a) -> impl Fn(u32) -> bool + 'a {
        move |column| self.feeders[column as usize].is_none_or(&served)
    }

    pub fn greedy(&self, served: impl Fn(u32) -> bool) -> Cover {
        self.problem.greedy(self.allowed(served)).expect("sources and views cover each query of a feasible instance")
    }

    /// Each column that a query of the group would feed, with that query.
    pub fn fed_columns(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(&self.feeders).filter_map(|(column, &feeder)| Some((column, feeder?)))
    }

    /// The same with just these columns, which are ascending and cover it.
    pub fn restricted(&self, columns: &[u32]) -> Self {
        let row = |row: &Vec<u32>| {
            (0..columns.len() as u32).filter(|&place| row.binary_search(&columns[place as usize]).is_ok()).collect()
        };
        let rows = SetCover::without_implied_rows(self.problem.rows.iter().map(row).collect(), columns.len());
        let kept = || columns.iter().map(|&column| column as usize);
        Self {
            query: self.query,
            providers: kept().map(|column| self.providers[column]).collect(),
            feeders: kept().map(|column| self.feeders[column]).collect(),
            kept: None,
            problem: SetCover::new(kept().map(|column| self.problem.costs[column]).collect(), rows),
        }
    }
}

/// A query that another could feed, and the column of that feed among its own.
#[derive(Clone, Copy)]
pub struct Customer {
    pub query: u32,
    pub column: u32,
}

impl Group {
    /// For each query, those that it could feed.
    pub fn customers(&self) -> Vec<Vec<Customer>> {
        let mut customers = vec![Vec::new(); self.needs.len()];
        for (need, query) in self.needs.iter().zip(0..) {
            for (column, feeder) in need.fed_columns() {
                customers[feeder as usize].push(Customer { query, column });
            }
        }
        customers
    }

    /// Greedy covers, for each query in the order in which it has least to gain by waiting.
    pub fn greedy_covers(&self, deadline: Deadline) -> Vec<Cover> {
        let mut covers: Vec<_> = self.needs.iter().map(|need| need.greedy(|_| false)).collect();
        // What a query loses by going now, and not after all the others, decides who goes.
        let at_best: Vec<_> = self.needs.iter().map(|need| need.greedy(|_| true).cost).collect();
        let customers = self.customers();
        let mut served = vec![false; covers.len()];
        while !deadline.passed() {
            let regret = |query: usize| covers[query].cost - at_best[query];
            let waiting = (0..covers.len()).filter(|&query| !served[query]);
            let Some(next) = waiting.min_by(|&a, &b| regret(a).total_cmp(&regret(b))) else { break };
            served[next] = true;
            for &Customer { query, column } in &customers[next] {
                let need = &self.needs[query as usize];
                let cover = &mut covers[query as usize];
                if !served[query as usize] && need.problem.costs[column as usize] < cover.cost {
                    let other = need.greedy(|feeder| served[feeder as usize]);
                    if other.cost < cover.cost {
                        *cover = other;
                    }
                }
            }
        }
        covers
    }

    /// The strongly connected components of who could feed whom. A feeder in another one counts as always there.
    pub fn into_components(self) -> Vec<Self> {
        let count = self.needs.len();
        let mut graph = DiGraph::<(), ()>::new();
        for (need, query) in self.needs.iter().zip(0..) {
            graph.extend_with_edges(need.fed_columns().map(|(_, feeder)| (feeder, query)));
        }
        // The loops give every query a vertex.
        graph.extend_with_edges((0..count as u32).map(|query| (query, query)));
        let mut components = kosaraju_scc(&graph);
        let mut component_of = vec![0; count];
        let mut place_of = vec![0; count];
        for (component, members) in components.iter_mut().enumerate() {
            members.sort_unstable();
            for (member, place) in members.iter().zip(0..) {
                component_of[member.index()] = component;
                place_of[member.index()] = place;
            }
        }
        let mut groups: Vec<_> = components.iter().map(|_| Self { stream: self.stream, needs: Vec::new() }).collect();
        for (mut need, &component) in self.needs.into_iter().zip(&component_of) {
            for feeder in &mut need.feeders {
                let within = feeder.filter(|&feeder| component_of[feeder as usize] == component);
                *feeder = within.map(|feeder| place_of[feeder as usize]);
            }
            groups[component].needs.push(need);
        }
        groups
    }
}

/// The needs of one stream, as one group.
pub fn of_stream(instance: &Instance, context: &Context, stream: StreamId, form: Form) -> Result<Group, Stop> {
    let holdings = instance.holdings(context.problem)?;
    let queries = &holdings.readers[stream].queries;
    let providers: Vec<_> = holdings.providers(stream).collect();
    Stop::if_above(queries.len() as f64 * providers.len() as f64, PAIR_LIMIT, "pairs of query and provider")?;
    let nodes: Vec<_> = providers.iter().map(|&provider| instance.node_of(provider, stream)).collect();
    let outsiders = providers.len() - queries.len();
    let table = instance.network.table(&nodes, &nodes[outsiders..]);
    let need = |(receiver, &query): (usize, &QueryId)| {
        context.in_time()?;
        let wanted = holdings.wanted(query);
        let from_source = wanted.bandwidth * table.get(SOURCE, receiver);
        let old = context.budget.and_then(|budget| budget.kept.get(needs::Need::Query(query)));
        let is_old = |sender: usize| old.is_some_and(|old| old.contains(&Supply::Provider(providers[sender])));
        let is_frozen = old.is_some() && context.budget.is_some_and(|budget| budget.changes == 0);
        let piece = |sender: usize| {
            let cost = holdings.piece(holdings.held(providers[sender], stream), wanted)? * table.get(sender, receiver);
            let is_kept =
                is_old(sender) || form == Form::Plain || (!is_frozen && (sender == SOURCE || cost < from_source));
            (cost.0.is_finite() && is_kept).then_some((sender, cost.0))
        };
        let others = (0..providers.len()).filter(|&sender| sender != outsiders + receiver);
        let (senders, costs): (Vec<_>, Vec<_>) = others.filter_map(piece).unzip();
        let regions: Vec<_> = senders.iter().map(|&sender| holdings.held(providers[sender], stream).region).collect();
        let cells = cells(&holdings.regions[stream], wanted.region, &regions, context.deadline());
        let cells = cells.map_err(|why| context.in_time().err().unwrap_or(Stop::TooLarge(why.to_string())))?;
        let mut rows: Vec<_> = cells.into_iter().map(|cell| cell.holders).collect();
        if form == Form::Reduced {
            rows = SetCover::without_implied_rows(rows, costs.len());
        }
        Ok(Need {
            query,
            providers: senders.iter().map(|&sender| providers[sender]).collect(),
            feeders: senders.iter().map(|sender| sender.checked_sub(outsiders).map(|feeder| feeder as u32)).collect(),
            problem: SetCover::new(costs, rows),
            kept: old.map(|_| (0..senders.len() as u32).filter(|&column| is_old(senders[column as usize])).collect()),
        })
    };
    Ok(Group { stream, needs: queries.par_iter().enumerate().map(need).collect::<Result<_, Stop>>()? })
}

/// The strongly connected groups of the instance, smallest first.
pub fn groups(instance: &Instance, context: &Context) -> Result<Vec<Group>, Stop> {
    // This is the answer if time runs out here.
    no_sharing::offer(instance, context)?;
    let mut groups = Vec::new();
    for stream in instance.stream_ids() {
        groups.extend(of_stream(instance, context, stream, Form::Reduced)?.into_components());
    }
    groups.sort_by_key(|group| group.needs.len());
    Ok(groups)
}
