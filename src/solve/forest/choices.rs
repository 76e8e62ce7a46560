//! The forest problems as their definitions state them: each receiver picks one sender, and the picks form no cycle.
//!
//! In the plain form nothing is left out or merged, so the ILP and brute force test the reductions of the fast solvers.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::attributes::{columns, holders_and_askers, without_empty};
use super::carved::{self, Cell};
use crate::algo::pool::in_pool;
use crate::model::ids::{NodeId, QueryId};
use crate::model::needs::{Need, Supply};
use crate::model::plan::{Body, Feed, Provider, Tree};
use crate::model::statement::Column;
use crate::model::units::{Bandwidth, Cost, Latency};
use crate::problem::holdings::Holdings;
use crate::problem::{Instance, Problem};
use crate::solve::{Context, Stop, TEXTBOOK_LIMIT};

pub struct Choice {
    /// The receiver that would send, or `None` for a source or a view.
    pub via: Option<usize>,
    pub cost: Cost,
    /// Whether it takes the place of a supply that the running plan still has.
    pub is_change: bool,
    sender: usize,
}

/// What a system's senders and receivers stand for.
enum Names {
    Attribute { column: Column, senders: Vec<NodeId>, receivers: Vec<NodeId> },
    Queries { senders: Vec<Provider>, receivers: Vec<QueryId> },
    Cell(Cell),
}

/// One attribute of `project-composable`, one cell of `select-carved`, or one stream of a noncomposable problem.
pub struct System {
    /// By receiver.
    pub choices: Vec<Vec<Choice>>,
    names: Names,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// Without the choices that cost as much as a sender which is always there.
    Reduced,
}

/// So many receivers have their distances found at once.
const BATCH: usize = 256;
/// Each takes about 100 bytes, with its arc.
const REDUCED_CHOICE_LIMIT: f64 = 2e7;

/// Lists the choices of one system after another, and stops at too many.
struct Lister<'a> {
    instance: &'a Instance,
    context: &'a Context<'a>,
    form: Form,
    count: f64,
}

/// By sender: whether old supplies lead to it from a source or a view. `kept` is by receiver.
fn anchored(outsiders: usize, kept: &[Option<usize>]) -> Vec<bool> {
    let mut fed = vec![Vec::new(); outsiders + kept.len()];
    for (receiver, sender) in kept.iter().enumerate() {
        if let Some(sender) = *sender {
            fed[sender].push(outsiders + receiver);
        }
    }
    let mut is_anchored = vec![false; fed.len()];
    let mut open = Vec::from_iter(0..outsiders);
    while let Some(sender) = open.pop() {
        is_anchored[sender] = true;
        open.append(&mut fed[sender]);
    }
    is_anchored
}

impl Lister<'_> {
    /// The receivers are the last of the senders, and `kept` has the old sender of each. `bandwidth` is `None` where a
    /// sender cannot serve a receiver.
    fn choices(
        &mut self,
        senders: &[NodeId],
        kept: &[Option<usize>],
        bandwidth: impl Fn(usize, usize) -> Option<Bandwidth> + Sync,
    ) -> Result<Vec<Vec<Choice>>, Stop> {
        let network = &self.instance.network;
        let form = self.form;
        let outsiders = senders.len() - kept.len();
        let choice = |sender: usize, receiver: usize, latency: Latency| {
            let bandwidth =
                bandwidth(sender, receiver).filter(|_| latency.has_path() && sender != outsiders + receiver)?;
            let is_change = kept[receiver].is_some_and(|old| old != sender);
            Some(Choice { via: sender.checked_sub(outsiders), cost: bandwidth * latency, is_change, sender })
        };
        let is_frozen = self.context.budget.is_some_and(|budget| budget.changes == 0);
        let is_always_there = if is_frozen { anchored(outsiders, kept) } else { vec![true; outsiders] };
        let mut by_receiver: Vec<Vec<Choice>> = kept.iter().map(|_| Vec::new()).collect();

        let fixed: Vec<_> =
            (0..kept.len()).filter_map(|receiver| Some((kept[receiver].filter(|_| is_frozen)?, receiver))).collect();
        let ends: Vec<_> =
            fixed.iter().map(|&(sender, receiver)| (senders[sender], senders[outsiders + receiver])).collect();
        for (&(sender, receiver), latency) in fixed.iter().zip(network.distances(&ends)) {
            by_receiver[receiver].extend(choice(sender, receiver, latency));
        }

        let open: Vec<usize> = (0..kept.len()).filter(|&receiver| by_receiver[receiver].is_empty()).collect();
        if form == Form::Plain {
            self.count += senders.len() as f64 * open.len() as f64;
            Stop::if_above(self.count, TEXTBOOK_LIMIT, "or more pairs of sender and receiver")?;
        }
        for batch in open.chunks(BATCH) {
            let table =
                network.table(senders, &Vec::from_iter(batch.iter().map(|receiver| senders[outsiders + receiver])));
            let of_receiver = |(place, &receiver): (usize, &usize)| {
                let mut all: Vec<_> = (0..senders.len())
                    .filter_map(|sender| choice(sender, receiver, table.get(sender, place)))
                    .collect();
                let safe = all.iter().filter(|choice| is_always_there.get(choice.sender) == Some(&true));
                if form == Form::Reduced
                    && let Some(&Choice { cost, sender, .. }) = safe.min_by(|a, b| a.cost.0.total_cmp(&b.cost.0))
                {
                    all.retain(|choice| {
                        choice.cost < cost || choice.sender == sender || Some(choice.sender) == kept[receiver]
                    });
                    all.shrink_to_fit();
                }
                all
            };
            let lists: Vec<_> = in_pool(|| batch.par_iter().enumerate().map(of_receiver).collect());
            if form == Form::Reduced {
                self.context.in_time()?;
                self.count += lists.iter().map(Vec::len).sum::<usize>() as f64;
                Stop::if_above(self.count, REDUCED_CHOICE_LIMIT, "or more senders to choose from")?;
            }
            for (&receiver, list) in batch.iter().zip(lists) {
                by_receiver[receiver] = list;
            }
        }
        Ok(by_receiver)
    }

    fn old_supply(&self, need: Need) -> Option<Supply> {
        self.context.budget?.supply_of(need)
    }
}

pub fn systems(instance: &Instance, context: &Context, form: Form) -> Result<Vec<System>, Stop> {
    let holdings = instance.holdings(context.problem)?;
    let lister = Lister { instance, context, form, count: 0.0 };
    match context.problem {
        Problem::ProjectComposable => of_attributes(lister, holdings),
        Problem::SelectCarved => of_cells(lister, holdings),
        _ => of_streams(lister, holdings),
    }
}

fn of_attributes(mut lister: Lister, holdings: &Holdings) -> Result<Vec<System>, Stop> {
    let instance = lister.instance;
    let mut systems = Vec::new();
    for column in columns(instance) {
        let old_supply = |node: NodeId| lister.old_supply(Need::Attribute(column, node));
        let (holders, mut receivers) = holders_and_askers(instance, holdings, column);
        // A node that has come to hold the attribute needs a change to drop its link. It then sends to itself.
        receivers.extend(holders.iter().filter(|&&holder| old_supply(holder).is_some()));
        let senders = [&holders[..], &receivers].concat();
        // Of two places of one node, the first counts.
        let places: FxHashMap<NodeId, usize> =
            senders.iter().copied().enumerate().rev().map(|(place, node)| (node, place)).collect();
        let old_sender = |&node: &NodeId| match old_supply(node)? {
            Supply::Sender(sender) => places.get(&sender).copied(),
            _ => None,
        };
        let kept: Vec<_> = receivers.iter().map(old_sender).collect();
        let bandwidth = instance.streams[column.stream].attribute_bandwidth(column.attribute);
        let choices = lister.choices(&senders, &kept, |_, _| Some(bandwidth))?;
        systems.push(System { choices, names: Names::Attribute { column, senders, receivers } });
    }
    Ok(systems)
}

fn of_cells(mut lister: Lister, holdings: &Holdings) -> Result<Vec<System>, Stop> {
    let Lister { instance, context, .. } = lister;
    // This is the answer if time runs out while the cells are found.
    super::no_sharing::offer(instance, context)?;
    let (cells, _) = carved::wanted_cells(holdings, context)?;
    let mut systems = Vec::new();
    for cell in cells {
        let nodes: Vec<_> = cell.holders.iter().map(|&holder| instance.node_of(holder, cell.stream)).collect();
        let choices = lister.choices(&nodes, &vec![None; cell.queries().len()], |_, _| Some(cell.bandwidth))?;
        systems.push(System { choices, names: Names::Cell(cell) });
    }
    Ok(systems)
}

fn of_streams(mut lister: Lister, holdings: &Holdings) -> Result<Vec<System>, Stop> {
    let instance = lister.instance;
    let mut systems = Vec::new();
    for stream in instance.stream_ids() {
        // They are ascending.
        let senders: Vec<_> = holdings.providers(stream).collect();
        let receivers = holdings.readers[stream].queries.clone();
        let old_sender = |&query: &QueryId| match lister.old_supply(Need::Query(query))? {
            Supply::Provider(provider) => senders.binary_search(&provider).ok(),
            _ => None,
        };
        let kept: Vec<_> = receivers.iter().map(old_sender).collect();
        let nodes: Vec<_> = senders.iter().map(|&sender| instance.node_of(sender, stream)).collect();
        let choices = lister.choices(&nodes, &kept, |sender, receiver| {
            let wanted = holdings.wanted(receivers[receiver]);
            holdings.contains(holdings.held(senders[sender], stream), wanted).then_some(wanted.bandwidth)
        })?;
        systems.push(System { choices, names: Names::Queries { senders, receivers } });
    }
    Ok(systems)
}

/// The id that the user gave a provider.
pub fn provider_id(instance: &Instance, provider: Provider) -> &str {
    match provider {
        Provider::Source => "source",
        Provider::View(view) => &instance.views[view].id,
        Provider::Query(query) => &instance.queries[query].id,
    }
}

impl System {
    /// What a choice sends, from where and to where. `number` is the system's place among all.
    pub fn describe(&self, instance: &Instance, number: usize, receiver: usize, choice: &Choice) -> String {
        let feed = |from: Provider, to: QueryId| format!("{},{}", provider_id(instance, from), instance.queries[to].id);
        match &self.names {
            Names::Attribute { column, senders, receivers } => {
                let [from, to] = [senders[choice.sender], receivers[receiver]].map(|node| instance.network.name(node));
                format!("{},{from},{to}", instance.column_name(*column))
            }
            Names::Queries { senders, receivers } => feed(senders[choice.sender], receivers[receiver]),
            Names::Cell(cell) => {
                format!("cell{number},{}", feed(cell.holders[choice.sender], cell.queries()[receiver]))
            }
        }
    }

    /// Each receiver's cheapest source or view. A feasible instance has one for each.
    pub fn direct_picks(&self) -> Vec<usize> {
        let cheapest = |choices: &Vec<Choice>| {
            let direct = (0..choices.len()).filter(|&pick| choices[pick].via.is_none());
            direct.min_by(|&a, &b| choices[a].cost.0.total_cmp(&choices[b].cost.0)).unwrap_or(0)
        };
        self.choices.iter().map(cheapest).collect()
    }

    /// How many of its receivers could make a change.
    pub fn kept_needs(&self) -> usize {
        self.choices.iter().filter(|choices| choices.iter().any(|choice| choice.is_change)).count()
    }

    pub fn cost(&self, picks: &[usize]) -> Cost {
        self.choices.iter().zip(picks).map(|(choices, &pick)| choices[pick].cost).sum()
    }
}

/// The plan in which each receiver of each system takes the choice that `picks` names.
pub fn body(instance: &Instance, problem: Problem, systems: &[System], picks: &[Vec<usize>]) -> Result<Body, Stop> {
    let mut by_cell = Vec::new();
    let mut trees = Vec::new();
    let mut feeds = Vec::new();
    for (system, picks) in systems.iter().zip(picks) {
        let picked = system.choices.iter().zip(picks).map(|(choices, &pick)| choices[pick].sender);
        match &system.names {
            Names::Attribute { column, senders, receivers } => {
                let links = picked.zip(receivers).map(|(at, &receiver)| (senders[at], receiver));
                trees.push(Tree { column: *column, links: links.filter(|(from, to)| from != to).collect() });
            }
            Names::Cell(cell) => {
                let of_cell = picked.zip(cell.queries()).map(|(at, query)| Feed { query, from: cell.holders[at] });
                by_cell.push(of_cell.collect());
            }
            Names::Queries { senders, receivers } => {
                feeds.extend(picked.zip(receivers).map(|(at, &query)| Feed { query, from: senders[at] }));
            }
        }
    }
    match problem {
        Problem::ProjectComposable => Ok(without_empty(trees)),
        Problem::SelectCarved => {
            let holdings = instance.holdings(problem)?;
            let (cells, diagrams) = carved::wanted_cells(holdings, &Context::detached(problem))?;
            carved::body(holdings, cells, &diagrams, by_cell)
        }
        _ => Ok(Body::Feeds(feeds)),
    }
}
