//! The checker for a plan that changes a little at a time. The plan was valid, so only what changes is looked at.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::ids::{NodeId, QueryId};
use crate::model::needs::{Need, Supply};
use crate::model::plan::Provider;
use crate::model::region::EMPTY;
use crate::model::units::Bandwidth;
use crate::problem::Problem;
use crate::problem::roster::{Holder, Roster, Update};

/// The total is summed afresh once the amounts that have gone through it are this many times as large.
const TURNOVER_LIMIT: f64 = 1e3;

/// What has become of one need.
pub struct Posting {
    pub need: Need,
    pub before: Option<Supply>,
    pub after: Option<Supply>,
}

#[derive(Default)]
struct Entry {
    /// How many queries have this need.
    askers: u32,
    /// Whether a source or a view meets it on its own node.
    is_held: bool,
    supply: Option<Supply>,
    cost: f64,
    /// How many other needs are supplied from it.
    dependants: u32,
}

pub struct Ledger {
    composes: bool,
    entries: FxHashMap<Need, Entry>,
    cost: f64,
    turnover: f64,
}

/// The need that `supply` rests on, unless it is a source or a view.
fn source_of(need: Need, supply: Supply) -> Option<Need> {
    match (need, supply) {
        (Need::Attribute(column, _), Supply::Sender(node)) => Some(Need::Attribute(column, node)),
        (_, Supply::Provider(Provider::Query(query))) => Some(Need::Query(query)),
        _ => None,
    }
}

/// The ends of the link of `supply`, and what it carries. `None` if it cannot meet `need`.
fn link_of(roster: &Roster, need: Need, supply: Supply) -> Option<((NodeId, NodeId), Bandwidth)> {
    match (need, supply) {
        (Need::Attribute(column, to), Supply::Sender(from)) => {
            Some(((from, to), roster.instance.streams[column.stream].attribute_bandwidth(column.attribute)))
        }
        (Need::Query(query), Supply::Provider(provider)) => {
            let own = roster.queries[query]?;
            let wanted = roster.content(own.content);
            let sender = roster.provider(provider, wanted.stream)?;
            roster
                .holdings
                .contains(roster.content(sender.content), wanted)
                .then_some(((sender.at, own.at), wanted.bandwidth))
        }
        _ => None,
    }
}

impl Ledger {
    /// Without any query.
    pub fn new(roster: &Roster, problem: Problem) -> Self {
        let composes = problem.facts().composes;
        let mut ledger = Self { composes, entries: FxHashMap::default(), cost: 0.0, turnover: 0.0 };
        let lasting =
            roster.instance.stream_ids().filter(|_| composes).flat_map(|stream| roster.lasting_providers(stream));
        for (_, holder) in lasting {
            for column in roster.columns(holder.content) {
                ledger.entries.entry(Need::Attribute(column, holder.at)).or_default().is_held = true;
            }
        }
        ledger
    }

    pub fn cost(&self) -> f64 {
        self.cost
    }

    pub fn supplies(&self) -> impl Iterator<Item = (Need, Supply)> {
        self.entries.iter().filter_map(|(&need, entry)| Some((need, entry.supply?)))
    }

    /// Whether `supply` could still meet `need`, as far as its provider is concerned.
    pub fn still_exists(&self, need: Need, supply: Supply) -> bool {
        source_of(need, supply)
            .is_none_or(|source| self.entries.get(&source).is_some_and(|it| it.is_held || it.askers > 0))
    }

    /// Counts a query that has come, or with a `sign` of −1 one that has left. Returns its needs.
    pub fn count(&mut self, roster: &Roster, query: QueryId, own: Holder, sign: i32) -> Vec<Need> {
        let needs: Vec<_> = if self.composes {
            roster.columns(own.content).map(|column| Need::Attribute(column, own.at)).collect()
        } else {
            (roster.content(own.content).region != EMPTY).then_some(Need::Query(query)).into_iter().collect()
        };
        for &need in &needs {
            let entry = self.entries.entry(need).or_default();
            entry.askers = entry.askers.saturating_add_signed(sign);
        }
        needs
    }

    fn add_dependant(&mut self, need: Need, supply: Option<Supply>, sign: i32) {
        if let Some(source) = supply.and_then(|supply| source_of(need, supply)) {
            let entry = self.entries.entry(source).or_default();
            entry.dependants = entry.dependants.saturating_add_signed(sign);
        }
    }

    /// Takes in `updates`, which follow an event that has `touched` some needs. Fails with the rule that the plan then breaks.
    pub fn post(&mut self, roster: &Roster, touched: Vec<Need>, updates: Vec<Update>) -> Result<Vec<Posting>, String> {
        let mut postings = Vec::new();
        let mut links = Vec::new();
        for (need, after) in updates {
            let entry = self.entries.entry(need).or_default();
            let before = std::mem::replace(&mut entry.supply, after);
            if before == after {
                continue;
            }
            self.cost -= entry.cost;
            self.turnover += std::mem::take(&mut entry.cost);
            self.add_dependant(need, before, -1);
            self.add_dependant(need, after, 1);
            if let Some(supply) = after {
                let link = link_of(roster, need, supply).filter(|_| self.still_exists(need, supply));
                links.push((need, link.ok_or_else(|| format!("{supply:?} does not hold {need:?}"))?));
            }
            postings.push(Posting { need, before, after });
        }
        let ends: Vec<_> = links.iter().map(|&(_, (ends, _))| ends).collect();
        for (&(need, (_, bandwidth)), distance) in links.iter().zip(roster.instance.network.distances(&ends)) {
            if !distance.has_path() {
                return Err(format!("no path leads to {need:?}"));
            }
            let cost = (bandwidth * distance).0;
            self.entries.entry(need).or_default().cost = cost;
            self.cost += cost;
        }
        for need in touched.into_iter().chain(postings.iter().map(|posting| posting.need)) {
            self.hold_to_askers(need)?;
        }
        self.refuse_circles(links.into_iter().map(|(need, _)| need))?;
        if self.turnover > TURNOVER_LIMIT * self.cost {
            self.cost = crate::algo::unsigned_zero(self.entries.values().map(|entry| entry.cost).sum());
            self.turnover = 0.0;
        }
        Ok(postings)
    }

    /// A need has a supply just if it is asked for, and one that is not asked for supplies nothing.
    fn hold_to_askers(&mut self, need: Need) -> Result<(), String> {
        let Some(entry) = self.entries.get(&need).filter(|entry| !entry.is_held) else { return Ok(()) };
        match (entry.askers, entry.supply, entry.dependants) {
            (0, None, 0) => drop(self.entries.remove(&need)),
            (0, ..) => return Err(format!("{need:?} is gone, and still part of the plan")),
            (_, None, _) => return Err(format!("{need:?} is not served")),
            _ => {}
        }
        Ok(())
    }

    /// Any new circle passes through one of the `changed` needs.
    fn refuse_circles(&self, changed: impl Iterator<Item = Need>) -> Result<(), String> {
        let next = |&need: &Need| source_of(need, self.entries.get(&need).filter(|entry| !entry.is_held)?.supply?);
        let mut grounded = FxHashSet::default();
        let mut trail = Vec::new();
        for start in changed {
            for need in std::iter::successors(Some(start), next).take_while(|need| !grounded.contains(need)) {
                if trail.len() > self.entries.len() {
                    return Err(format!("{need:?} is supplied in a circle"));
                }
                trail.push(need);
            }
            grounded.extend(trail.drain(..));
        }
        Ok(())
    }
}
