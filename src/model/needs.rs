//! A plan as needs, each with its supply. Re-planning counts in these terms.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::dag::Operator;
use super::ids::{NodeId, OperatorId, QueryId, ResultId, StreamId};
use super::link_graph::LinkGraph;
use super::network::Network;
use super::plan::{Deployment, Provider};
use super::statement::Column;
use crate::algo::sorted_set;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Need {
    /// On a node that asks for it.
    Attribute(Column, NodeId),
    Query(QueryId),
    /// Of a join.
    Stream(QueryId, StreamId),
    /// Of a DAG.
    Operator(OperatorId),
    /// These two are of the space of `joint`.
    Sink(OperatorId),
    Result(ResultId, NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    /// The node that sends an attribute or a result.
    Sender(NodeId),
    Provider(Provider),
    /// The stream to whose source another is sent, or else the query.
    Parent(Option<StreamId>),
    Host(NodeId),
    Run(OperatorId),
}

/// Each list is ascending. Only a composed query, or a result that arrives in several ways, has more than one supply.
#[derive(Clone, Debug, Default)]
pub struct Supplies(pub FxHashMap<Need, Vec<Supply>>);

impl Supplies {
    pub fn add(&mut self, need: Need, supply: Supply) {
        let list = self.0.entry(need).or_default();
        if let Err(place) = list.binary_search(&supply) {
            list.insert(place, supply);
        }
    }

    pub fn get(&self, need: Need) -> Option<&[Supply]> {
        self.0.get(&need).map(Vec::as_slice)
    }

    /// The needs among these that `new` has too, and does not meet by their old supplies alone.
    pub fn changed_in<'s>(&'s self, new: &'s Self) -> impl Iterator<Item = Need> + 's {
        let is_changed = |&(&need, old): &(&Need, &Vec<Supply>)| match (need, new.get(need)) {
            // No plan has to bring a result to a node, nor by each of its old ways.
            (Need::Result(..), own) => own.into_iter().flatten().any(|supply| !old.contains(supply)),
            // Only a sink has a supply while it runs nowhere. The need of any other operator then vanishes.
            (Need::Operator(_), None) => false,
            (_, own) => own != Some(old),
        };
        self.0.iter().filter(is_changed).map(|(&need, _)| need)
    }

    /// The needs that must be met before `need` can be, in a plan of attributes, feeds or joins.
    pub fn sources_of(&self, need: Need) -> impl Iterator<Item = Need> {
        self.get(need).into_iter().flatten().filter_map(move |&supply| match (need, supply) {
            (Need::Attribute(column, _), Supply::Sender(node)) => Some(Need::Attribute(column, node)),
            (_, Supply::Provider(provider)) => provider.query().map(Need::Query),
            (Need::Stream(query, _), Supply::Parent(parent)) => Some(Need::Stream(query, parent?)),
            _ => None,
        })
    }

    /// The needs whose supplies go in a circle, ascending. A need that `is_held` depends on nothing.
    pub fn in_circles(&self, is_held: impl Fn(Need) -> bool) -> Vec<Need> {
        let mut graph = DiGraphMap::<Need, ()>::new();
        for &need in self.0.keys().filter(|&&need| !is_held(need)) {
            for source in self.sources_of(need) {
                graph.add_edge(source, need, ());
            }
        }
        let groups = kosaraju_scc(&graph).into_iter();
        let circles = groups.filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        sorted_set(circles.flatten())
    }
}

/// What is left of the running plan in an instance.
#[derive(Debug, Default)]
pub struct Running {
    /// To meet one of these needs otherwise is a change.
    pub kept: Supplies,
    /// The needs whose supplies have failed or left, each with those in words.
    pub lapsed: BTreeMap<Need, String>,
    /// The needs that are gone, and their supplies, in words.
    pub vanished: Vec<(String, String)>,
    /// Under `joint`, the nodes on which each operator ran, whether they are up or not.
    pub runs: FxHashMap<OperatorId, Vec<NodeId>>,
    /// Under `joint`, what `kept` has, in the order of the plan file.
    pub deployment: Deployment,
}

impl Running {
    /// Under `joint`: the nodes that are up, and hold the state of `operator`.
    pub fn holders_of_state(&self, network: &Network, operator: OperatorId) -> Vec<NodeId> {
        self.runs.get(&operator).into_iter().flatten().copied().filter(|&node| network.available[node]).collect()
    }

    /// Under `joint`: the node from which a new run takes its state, and the cost of the route. That is the nearest that is up
    /// and on which it ran, or else one that is down.
    pub fn origin_of_state(
        &self,
        network: &Network,
        graph: &LinkGraph,
        operator: &Operator,
        (id, node): (OperatorId, NodeId),
    ) -> Option<(NodeId, f64)> {
        let ran = self.runs.get(&id).filter(|ran| operator.state > 0.0 && !ran.contains(&node))?;
        let cost_from = |origin: NodeId| {
            let route = graph.cheapest_route(origin, node, |link| operator.may_cross(link));
            (origin, route.map_or(f64::INFINITY, |links| links.iter().map(|&link| graph.links[link].cost).sum()))
        };
        let nearest = self.holders_of_state(network, id).into_iter().map(cost_from).min_by(|a, b| a.1.total_cmp(&b.1));
        Some(nearest.unwrap_or((ran[0], 0.0)))
    }
}
