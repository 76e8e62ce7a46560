//! `project-composable` while queries come and go: a forest for each attribute, over the nodes that ask for it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::spanning::{Entrance, LiveForest, Sender};
use super::unreachable;
use crate::algo::sorted_set;
use crate::model::ids::NodeId;
use crate::model::needs::{Need, Supply};
use crate::model::statement::Column;
use crate::problem::roster::{Holder, Roster, Update};
use crate::solve::Stop;
use crate::solve::forest::attributes::{columns, holders_and_askers};
use crate::solve::forest::span::Workspace;

struct Attribute {
    /// Ascending.
    holders: Vec<NodeId>,
    /// By node: how many queries there ask for it.
    askers: FxHashMap<NodeId, u32>,
    forest: LiveForest<NodeId>,
}

pub struct Attributes(BTreeMap<Column, Attribute>);

fn entrances(
    roster: &Roster,
    holders: &[NodeId],
    nodes: &[NodeId],
    space: &mut Workspace,
) -> Result<Vec<Entrance<NodeId>>, Stop> {
    let entries = space.entries(&roster.instance.network, holders, nodes).into_iter();
    let entrances =
        entries.map(|entry| entry.map(|it| Entrance { provider: holders[it.place], distance: it.latency.0 }));
    entrances.collect::<Option<_>>().ok_or_else(unreachable)
}

impl Attributes {
    pub fn new(roster: &Roster, space: &mut Workspace) -> Result<(Self, Vec<Update>), Stop> {
        let instance = &roster.instance;
        let mut all = Self(BTreeMap::new());
        for column in columns(instance) {
            let (holders, askers) = holders_and_askers(instance, &roster.holdings, column);
            let members = askers.iter().copied().zip(entrances(roster, &holders, &askers, space)?);
            let forest = LiveForest::new(&instance.network, members);
            all.0.insert(column, Attribute { holders, askers: FxHashMap::default(), forest });
        }
        for &Holder { at, content } in roster.queries.iter().flatten() {
            for column in roster.columns(content) {
                *all.of(column).askers.entry(at).or_default() += 1;
            }
        }
        let updates = all.settle(roster, columns(instance), space)?;
        Ok((all, updates))
    }

    fn of(&mut self, column: Column) -> &mut Attribute {
        self.0.get_mut(&column).expect("each attribute of the instance has its forest")
    }

    /// Nothing changes if it fails.
    pub fn arrive(
        &mut self,
        roster: &Roster,
        Holder { at, content }: Holder,
        space: &mut Workspace,
    ) -> Result<Vec<Update>, Stop> {
        let mut new = Vec::new();
        for column in roster.columns(content) {
            let Attribute { holders, forest, .. } = self.of(column);
            if holders.binary_search(&at).is_err() && !forest.has(at) {
                new.push((column, entrances(roster, holders, &[at], space)?[0]));
            }
        }
        for column in roster.columns(content) {
            *self.of(column).askers.entry(at).or_default() += 1;
        }
        for &(column, entrance) in &new {
            self.of(column).forest.insert(&roster.instance.network, at, entrance);
        }
        self.settle(roster, new.into_iter().map(|(column, _)| column).collect(), space)
    }

    pub fn leave(
        &mut self,
        roster: &Roster,
        Holder { at, content }: Holder,
        space: &mut Workspace,
    ) -> Result<Vec<Update>, Stop> {
        for column in roster.columns(content) {
            let Attribute { askers, forest, .. } = self.of(column);
            let count = askers.entry(at).or_insert(1);
            *count -= 1;
            if *count == 0 {
                askers.remove(&at);
                forest.remove(at);
            }
        }
        self.settle(roster, sorted_set(roster.columns(content)), space)
    }

    fn settle(&mut self, roster: &Roster, columns: Vec<Column>, space: &mut Workspace) -> Result<Vec<Update>, Stop> {
        let mut updates = Vec::new();
        for column in columns {
            let forest = &mut self.of(column).forest;
            for node in forest.settle(&roster.instance.network, space)? {
                let sender = forest.sender(node).map(|(Sender::Provider(from) | Sender::Member(from))| from);
                updates.push((Need::Attribute(column, node), sender.map(Supply::Sender)));
            }
        }
        Ok(updates)
    }
}
