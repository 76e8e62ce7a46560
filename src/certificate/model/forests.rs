//! The problems in P. A plan is one forest for each attribute, for each cell, or for each stream's whole results.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::algo::deadline::Deadline;
use crate::error::InputError;
use crate::model::cells::{Cell, cells};
use crate::model::ids::{AttributeId, NodeId, RegionId, StreamId};
use crate::model::network::Network;
use crate::model::plan::Provider;
use crate::model::region::FULL;
use crate::model::statement::Column;
use crate::model::units::{Bandwidth, Latency};
use crate::problem::holdings::Holdings;
use crate::problem::{Instance, Problem};

/// Half a GiB. Beyond that, distances are searched for again.
const KEPT_DISTANCES: usize = 1 << 26;

pub struct Distances<'a> {
    network: &'a Network,
    by_receiver: RefCell<FxHashMap<NodeId, Rc<[Latency]>>>,
}

impl<'a> Distances<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, by_receiver: RefCell::default() }
    }

    /// By sender.
    pub fn to(&self, receiver: NodeId) -> Rc<[Latency]> {
        let mut kept = self.by_receiver.borrow_mut();
        let row = kept.get(&receiver).cloned().unwrap_or_else(|| self.network.distances_to(receiver).into());
        if kept.len() * row.len() < KEPT_DISTANCES {
            kept.insert(receiver, row.clone());
        }
        row
    }
}

/// What the feeds of a forest carry.
#[derive(Clone, Copy)]
pub enum Cargo {
    Attribute(Column),
    Cell(Bandwidth),
    /// The receiver's result, which the sender must contain.
    Result(StreamId),
}

#[derive(Clone, Copy)]
pub struct Member {
    pub provider: Provider,
    pub node: NodeId,
}

/// Each of the first `receivers` of the members takes one feed, and not in a circle. The others hold the cargo already.
pub struct Forest {
    pub members: Vec<Member>,
    pub receivers: usize,
    pub cargo: Cargo,
}

impl Forest {
    fn new(instance: &Instance, stream: StreamId, providers: impl Iterator<Item = Provider>, cargo: Cargo) -> Self {
        let members = providers.map(|provider| Member { provider, node: instance.node_of(provider, stream) });
        let (mut members, holders): (Vec<_>, Vec<_>) = members.partition(|member| member.provider.query().is_some());
        if let Cargo::Attribute(_) = cargo {
            // An attribute goes to a node once, however many queries are there.
            let mut nodes = FxHashSet::default();
            members.retain(|member| nodes.insert(member.node));
        }
        let receivers = members.len();
        members.extend(holders.into_iter().filter(|holder| instance.network.available[holder.node]));
        Self { members, receivers, cargo }
    }
}

/// One for each attribute that a query asks for.
pub fn attribute_forests(instance: &Instance, holdings: &Holdings) -> Vec<Forest> {
    let mut forests = Vec::new();
    for stream in instance.stream_ids() {
        for place in 0..instance.streams[stream].attributes.len() {
            let providers = holdings.providers(stream).filter(|&it| holdings.held(it, stream).columns.contains(place));
            let cargo = Cargo::Attribute(Column { stream, attribute: AttributeId::new(place) });
            forests.push(Forest::new(instance, stream, providers, cargo));
        }
    }
    forests.retain(|forest| forest.receivers > 0);
    forests
}

/// The cells into which `providers` of `stream` cut the region `within`.
pub fn cells_of(
    holdings: &Holdings,
    stream: StreamId,
    within: RegionId,
    providers: &[Provider],
) -> Result<Vec<Cell>, InputError> {
    let regions: Vec<_> = providers.iter().map(|&provider| holdings.held(provider, stream).region).collect();
    cells(&holdings.regions[stream], within, &regions, Deadline::after(Duration::MAX))
        .map_err(|cause| InputError::new("", cause))
}

pub struct Forests<'a> {
    pub list: Vec<Forest>,
    instance: &'a Instance,
    holdings: &'a Holdings,
    distances: Distances<'a>,
}

impl<'a> Forests<'a> {
    pub fn new(instance: &'a Instance, problem: Problem) -> Result<Self, InputError> {
        if !problem.is_in_p() {
            return Err(InputError::new("", format!("a plan of {problem} is no set of forests")));
        }
        let holdings = instance.holdings(problem)?;
        let mut list = Vec::new();
        if problem == Problem::ProjectComposable {
            list = attribute_forests(instance, holdings);
        }
        for stream in instance.stream_ids().filter(|_| problem != Problem::ProjectComposable) {
            let providers: Vec<_> = holdings.providers(stream).collect();
            if problem != Problem::SelectCarved {
                list.push(Forest::new(instance, stream, providers.into_iter(), Cargo::Result(stream)));
                continue;
            }
            let Bandwidth(whole) = holdings.held(Provider::Source, stream).bandwidth;
            for Cell { holders, share } in cells_of(holdings, stream, FULL, &providers)? {
                let holders = holders.into_iter().map(|place| providers[place as usize]);
                list.push(Forest::new(instance, stream, holders, Cargo::Cell(Bandwidth(whole * share))));
            }
        }
        // A query on a node that is down cannot be served, even if it asks for nothing.
        for query in instance.query_ids().filter(|&query| !instance.network.available[instance.queries[query].at]) {
            let alone = std::iter::once(Provider::Query(query));
            list.push(Forest::new(instance, instance.stream_of(query), alone, Cargo::Cell(Bandwidth(0.0))));
        }
        list.retain(|forest| forest.receivers > 0);
        Ok(Self { list, instance, holdings, distances: Distances::new(&instance.network) })
    }

    /// Each member that can feed `receiver`, with the cost.
    pub fn feeds_into(&self, forest: &Forest, receiver: usize) -> impl Iterator<Item = (usize, f64)> {
        let Member { provider, node } = forest.members[receiver];
        let (bandwidth, wanted) = match forest.cargo {
            Cargo::Attribute(Column { stream, attribute }) => {
                (self.instance.streams[stream].attribute_bandwidth(attribute), None)
            }
            Cargo::Cell(bandwidth) => (bandwidth, None),
            Cargo::Result(stream) => {
                let wanted = self.holdings.held(provider, stream);
                (wanted.bandwidth, Some(wanted))
            }
        };
        let distances = self.distances.to(node);
        forest.members.iter().enumerate().filter_map(move |(place, sender)| {
            let holds =
                wanted.is_none_or(|it| self.holdings.contains(self.holdings.held(sender.provider, it.stream), it));
            let distance = distances[sender.node];
            (holds && place != receiver && distance.has_path()).then(|| (place, (bandwidth * distance).0))
        })
    }
}
