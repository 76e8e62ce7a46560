//! A plan as needs, each with its supply. Re-planning counts in these terms.

use rustc_hash::FxHashMap;

use super::{Instance, Plan};
use crate::error::InputError;
use crate::model::ids::{NodeId, OperatorId, QueryId, ResultId, StreamId};
use crate::model::plan::{Body, Provider};
use crate::model::statement::Column;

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
    /// All ids of `plan` must be known.
    pub fn of(instance: &Instance, plan: &Plan) -> Result<Self, InputError> {
        let mut supplies = Self::default();
        match &plan.body {
            Body::Trees(trees) => {
                for tree in trees {
                    for &(from, to) in &tree.links {
                        supplies.add(Need::Attribute(tree.column, to), Supply::Sender(from));
                    }
                }
            }
            Body::Feeds(feeds) => {
                for feed in feeds {
                    supplies.add(Need::Query(feed.query), Supply::Provider(feed.from));
                }
            }
            Body::Joins(joins) => {
                for tree in joins {
                    for &(stream, parent) in &tree.sends {
                        supplies.add(Need::Stream(tree.query, stream), Supply::Parent(parent));
                    }
                }
            }
            Body::Placement(placement) => {
                for (host, id) in instance.placement()?.hosts(placement).into_iter().zip((0..).map(OperatorId)) {
                    if let Some(host) = host {
                        supplies.add(Need::Operator(id), Supply::Host(host));
                    }
                }
            }
            Body::Deployment(deployment) => {
                let space = &instance.joint()?.space;
                for &(id, node) in &deployment.runs {
                    match space.output[id] {
                        Some(result) => supplies.add(Need::Result(result, node), Supply::Run(id)),
                        None => supplies.add(Need::Sink(id), Supply::Host(node)),
                    }
                }
                for shipment in &deployment.transfers {
                    supplies.add(Need::Result(shipment.result, shipment.to), Supply::Sender(shipment.from));
                }
            }
            Body::Carvings(_) | Body::Transfers(_) => {}
        }
        Ok(supplies)
    }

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
        let mut graph = petgraph::graphmap::DiGraphMap::<Need, ()>::new();
        for &need in self.0.keys().filter(|&&need| !is_held(need)) {
            for source in self.sources_of(need) {
                graph.add_edge(source, need, ());
            }
        }
        let groups = petgraph::algo::kosaraju_scc(&graph).into_iter();
        let circles = groups.filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        crate::algo::sorted_set(circles.flatten())
    }
}

impl Need {
    pub fn describe(self, instance: &Instance) -> Result<String, InputError> {
        let node = |node: NodeId| instance.network.name(node);
        Ok(match self {
            Self::Attribute(column, at) => format!("{} on {}", instance.column_name(column), node(at)),
            Self::Query(query) => format!("query {}", instance.queries[query].id),
            Self::Stream(query, stream) => {
                format!("{} for query {}", instance.streams[stream].name, instance.queries[query].id)
            }
            Self::Operator(id) => instance.placement()?.dag.operators[id].id.clone(),
            Self::Sink(id) => instance.joint()?.space.operators[id].id.clone(),
            Self::Result(result, at) => format!("{} on {}", instance.joint()?.space.maker(result).result(), node(at)),
        })
    }
}

impl Supply {
    pub fn describe(self, instance: &Instance) -> Result<String, InputError> {
        Ok(match self {
            Self::Sender(node) => format!("from {}", instance.network.name(node)),
            Self::Provider(Provider::Source) => "from source".into(),
            Self::Provider(Provider::View(view)) => format!("from view:{}", instance.views[view].id),
            Self::Provider(Provider::Query(query)) => format!("from query:{}", instance.queries[query].id),
            Self::Parent(Some(stream)) => format!("to {}", instance.streams[stream].name),
            Self::Parent(None) => "to the query".into(),
            Self::Host(node) => format!("on {}", instance.network.name(node)),
            Self::Run(id) => format!("by {}", instance.joint()?.space.operators[id].id),
        })
    }
}
