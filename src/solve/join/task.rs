//! The unit of join planning: one connected component of one query.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::algo::bits;
use crate::error::InputError;
use crate::model::ids::{NodeId, QueryId, StreamId};
use crate::model::needs::{Need, Supply};
use crate::model::units::{Bandwidth, Latency};
use crate::problem::Instance;
use crate::problem::join::{JoinContent, JoinQuery, Members};
use crate::solve::{Budget, Stop};

/// Its members are numbered from zero. *Site* i is the source of member i, and the last site is the query's node.
pub struct Task<'a> {
    pub query: QueryId,
    join: &'a JoinQuery,
    /// Each member's place in the query.
    places: Vec<usize>,
    pub neighbours: Vec<Members>,
    pub sites: Vec<NodeId>,
    /// By member, and then by site.
    latencies: Vec<Latency>,
}

/// The site to which each member sends.
pub type Parents = Vec<usize>;

/// A set goes from the source of one of its members to another site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shipment {
    pub set: Members,
    pub from: usize,
    pub to: usize,
}

/// Shipments with equal links are paid once.
pub type Link = (JoinContent, NodeId, NodeId);

pub fn tasks(instance: &Instance) -> Result<Vec<Task<'_>>, InputError> {
    let mut tasks = Vec::new();
    for (join, query) in instance.joins()?.iter().zip(instance.query_ids()) {
        for component in join.components() {
            let places: Vec<_> = bits::members(component).collect();
            let local =
                |set: Members| (0..places.len()).filter(|&at| bits::has(set, places[at])).map(bits::single).sum();
            let neighbours = places.iter().map(|&place| local(join.neighbours[place])).collect();
            let sites = places.iter().map(|&place| join.members[place].source).chain([join.at]).collect();
            tasks.push(Task { query, join, places, neighbours, sites, latencies: Vec::new() });
        }
    }
    let mut pairs = Vec::new();
    for task in &tasks {
        for &from in &task.sites[..task.len()] {
            pairs.extend(task.sites.iter().map(|&to| (from, to)));
        }
    }
    let mut latencies = instance.network.distances(&pairs).into_iter();
    for task in &mut tasks {
        task.latencies = latencies.by_ref().take(task.len() * task.sites.len()).collect();
    }
    Ok(tasks)
}

/// The tasks, in groups that have no stream in common and so share no link. Smallest first.
pub fn groups(tasks: &[Task]) -> Vec<Vec<usize>> {
    let mut merged = UnionFind::new(tasks.len());
    let mut first_reader = FxHashMap::default();
    for (index, task) in tasks.iter().enumerate() {
        for member in 0..task.len() {
            let reader = *first_reader.entry(task.stream(member)).or_insert(index);
            merged.union(index, reader);
        }
    }
    let mut groups = vec![Vec::new(); tasks.len()];
    for (index, group) in merged.into_labeling().into_iter().enumerate() {
        groups[group].push(index);
    }
    groups.retain(|group| !group.is_empty());
    groups.sort_by_key(|group| group.iter().map(|&task| tasks[task].len()).sum::<usize>());
    groups
}

impl Task<'_> {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The site of the query.
    pub fn sink(&self) -> usize {
        self.len()
    }

    pub fn all(&self) -> Members {
        bits::first(self.len())
    }

    /// Whether `site` is the source of a member of `set`.
    pub fn is_within(&self, set: Members, site: usize) -> bool {
        site != self.sink() && bits::has(set, site)
    }

    pub fn is_connected(&self, set: Members) -> bool {
        bits::component(&self.neighbours, set) == set
    }

    /// Smallest first.
    pub fn connected_sets(&self, limit: usize) -> Result<Vec<Members>, Stop> {
        bits::connected_sets(&self.neighbours, self.all(), limit)
            .ok_or_else(|| Stop::TooLarge(format!("a query has more than {limit} connected sets of streams")))
    }

    /// Each split of `set` into two connected parts, by the part with its lowest member.
    pub fn splits(&self, set: Members) -> Vec<Members> {
        let mut parts = Vec::new();
        bits::for_each_split(&self.neighbours, set, &mut |part| parts.push(part));
        parts
    }

    pub fn is_clique(&self) -> bool {
        self.neighbours.iter().all(|near| near.count_ones() as usize == self.len() - 1)
    }

    pub fn stream(&self, member: usize) -> StreamId {
        self.join.members[self.places[member]].stream
    }

    /// By member: the site to which it sent, if to send elsewhere is a change.
    pub fn kept_parents(&self, budget: Option<Budget>) -> Vec<Option<usize>> {
        let kept = |member: usize| match budget?.supply_of(Need::Stream(self.query, self.stream(member)))? {
            Supply::Parent(Some(parent)) => (0..self.len()).find(|&other| self.stream(other) == parent),
            _ => Some(self.sink()),
        };
        (0..self.len()).map(kept).collect()
    }

    /// The names of the streams of `set`, with dots between them.
    pub fn describe(&self, instance: &Instance, set: Members) -> String {
        let names: Vec<_> = bits::members(set).map(|member| &*instance.streams[self.stream(member)].name).collect();
        names.join(".")
    }

    fn in_query(&self, set: Members) -> Members {
        if self.len() == self.join.len() {
            set
        } else {
            bits::members(set).map(|member| bits::single(self.places[member])).sum()
        }
    }

    pub fn bandwidth(&self, set: Members) -> Bandwidth {
        self.join.bandwidth(self.in_query(set))
    }

    /// No superset of `set` has less bandwidth.
    pub fn least_bandwidth_above(&self, set: Members) -> Bandwidth {
        self.join.least_bandwidth_above(self.in_query(set), self.in_query(self.all()))
    }

    pub fn content(&self, set: Members) -> JoinContent {
        self.join.content(self.in_query(set))
    }

    pub fn latency(&self, from: usize, to: usize) -> Latency {
        self.latencies[from * self.sites.len() + to]
    }

    pub fn cost(&self, shipment: Shipment) -> f64 {
        (self.bandwidth(shipment.set) * self.latency(shipment.from, shipment.to)).0
    }

    pub fn link(&self, shipment: Shipment) -> Link {
        (self.content(shipment.set), self.sites[shipment.from], self.sites[shipment.to])
    }

    /// Every way to ship `set` for which there is a path.
    pub fn shipments_of(&self, set: Members) -> impl Iterator<Item = Shipment> {
        let outside = (0..self.sites.len()).filter(move |&to| !self.is_within(set, to));
        let all = outside.flat_map(move |to| bits::members(set).map(move |from| Shipment { set, from, to }));
        all.filter(|shipment| self.latency(shipment.from, shipment.to).has_path())
    }

    /// What each member sends in the in-tree `parents`.
    pub fn shipments(&self, parents: &[usize]) -> Vec<Shipment> {
        let mut sent: Vec<_> = parents.iter().enumerate().map(|(from, &to)| Shipment { set: 0, from, to }).collect();
        for member in 0..self.len() {
            let mut site = member;
            while site != self.sink() {
                sent[site].set |= bits::single(member);
                site = parents[site];
            }
        }
        sent
    }
}
