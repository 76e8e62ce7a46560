//! Nodes, and the latency of the best path between them.
//!
//! No table of all pairs is kept: distances are searched for when they are asked for, in batches.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use rustix::process::{Resource, getrlimit};

use super::ids::NodeId;
use super::limits::{Host, Link};
use super::resources::ResourceTable;
use super::units::Latency;
use crate::algo::clustered::Clustered;
use crate::algo::graph::{Arc, Digraph, Search};
use crate::algo::kdtree::Point;
use crate::algo::pool::in_pool;

const USAGE_UNIT: &str = "bytes/s × ms";
/// A search that has reached this many nodes is wide, and another comes to meet it.
const WIDE: usize = 256;
/// Searches differ in length, so each thread gets several batches.
const BATCHES_PER_THREAD: usize = 4;

#[derive(Debug)]
pub struct Network {
    pub names: Vec<String>,
    pub by_name: FxHashMap<String, NodeId>,
    pub labels: FxHashMap<NodeId, String>,
    pub available: Vec<bool>,
    pub shape: Shape,
    /// For drawing, if every node has coordinates.
    pub positions: Option<Vec<[f64; 2]>>,
    /// The nodes that state any limit, speed or cluster.
    pub hosts: FxHashMap<NodeId, Host>,
    /// The names of the resources: the basic ones, and then all that its nodes or the operators name.
    pub resources: Vec<String>,
    /// Each usable direction of a list of links, in the order of its ends; and the ends of those that are not.
    pub links: Option<Vec<Link>>,
    pub links_down: Vec<(NodeId, NodeId)>,
    pub named_cost_unit: Option<String>,
    /// Whether a link states a `cost` or a node a `price`.
    pub is_priced: bool,
}

#[derive(Debug)]
pub enum Shape {
    Plane(Vec<Point>),
    /// A list of links or a latency table, without what is unavailable.
    Graph(Graph),
}

#[derive(Debug)]
pub struct Graph {
    pub forward: Digraph,
    /// `None` if every arc has a twin of the same length.
    reversed: Option<Digraph>,
    clustered: OnceLock<Clustered>,
}

impl Graph {
    /// No two arcs have the same ends.
    pub fn new(nodes: usize, mut arcs: Vec<Arc>) -> Self {
        in_pool(|| arcs.par_sort_unstable_by_key(|arc| (arc.from, arc.to)));
        let forward = Digraph::new(nodes, arcs.iter().copied());
        drop(arcs);
        let reversed = Digraph::new(nodes, forward.arcs().map(Arc::reversed));
        let symmetric = forward.arcs().eq(reversed.arcs());
        Self { forward, reversed: (!symmetric).then_some(reversed), clustered: OnceLock::new() }
    }

    /// A symmetric graph, for very many searches. Once it is built, distances are found on it too.
    pub fn clustered(&self) -> &Clustered {
        self.clustered.get_or_init(|| Clustered::new(&self.forward))
    }

    pub fn backward(&self) -> &Digraph {
        self.reversed.as_ref().unwrap_or(&self.forward)
    }

    /// One search for each distinct sender, or each distinct receiver if they are fewer. If it grows wide, another comes
    /// to meet it from the far end.
    pub fn distances(&self, pairs: &[(NodeId, NodeId)]) -> Vec<Latency> {
        let nodes = self.forward.vertices();
        let mut is_sender = vec![false; nodes];
        let mut is_receiver = vec![false; nodes];
        for &(from, to) in pairs {
            is_sender[from] = true;
            is_receiver[to] = true;
        }
        let count = |marks: Vec<bool>| marks.into_iter().filter(|&is_marked| is_marked).count();
        let forward = count(is_sender) <= count(is_receiver);
        let clustered = if self.reversed.is_none() { self.clustered.get() } else { None };
        let (graph, reversed) = match clustered {
            Some(clustered) => (&clustered.graph, &clustered.graph),
            None if forward => (&self.forward, self.backward()),
            None => (self.backward(), &self.forward),
        };
        let place = |node: NodeId| clustered.map_or(node.0, |it| it.place[node]);
        let request = |(pair, &(from, to)): (usize, &(NodeId, NodeId))| {
            let (origin, target) = if forward { (from, to) } else { (to, from) };
            Request { origin: place(origin), target: place(target), pair: pair as u32, distance: 0.0 }
        };
        let mut requests: Vec<_> = in_pool(|| pairs.par_iter().enumerate().map(request).collect());
        in_pool(|| requests.par_sort_unstable_by_key(|request| request.origin));
        let mut groups: Vec<_> = requests.chunk_by_mut(|a, b| a.origin == b.origin).collect();
        let batch = groups.len().div_ceil(BATCHES_PER_THREAD * in_pool(rayon::current_num_threads)).max(1);
        in_pool(|| groups.par_chunks_mut(batch).for_each(|groups| answer(graph, reversed, groups)));
        let mut found = vec![Latency(0.0); pairs.len()];
        for request in &requests {
            found[request.pair as usize] = Latency(request.distance);
        }
        found
    }
}

/// One distance to find, between vertices of the graph that is searched.
struct Request {
    origin: u32,
    target: u32,
    /// Its place among the pairs that were asked for.
    pair: u32,
    distance: f64,
}

/// Fills in the distances. The requests of a group have one origin.
fn answer(graph: &Digraph, reversed: &Digraph, groups: &mut [&mut [Request]]) {
    let nodes = graph.vertices();
    let mut search = Search::new(nodes);
    let mut back = None;
    for at in 0..groups.len() {
        search.look_ahead(graph, |later| Some(groups.get(at + later)?[0].origin));
        search.start([groups[at][0].origin]);
        let targets = groups[at].len();
        for request in groups[at].iter_mut() {
            request.distance = search.run_within(graph, request.target, WIDE).unwrap_or_else(|| {
                let back = back.get_or_insert_with(|| Search::new(nodes));
                search.meet(graph, back, reversed, request.target, targets)
            });
        }
    }
}

/// Distances from a list of senders to a list of receivers, by their places in those lists.
pub struct Table {
    receivers: usize,
    latencies: Vec<Latency>,
}

impl Table {
    pub fn get(&self, sender: usize, receiver: usize) -> Latency {
        self.latencies[sender * self.receivers + receiver]
    }
}

impl Network {
    /// The unit of a cost where links and nodes charge their prices: in `placement`, `migration` and `joint`.
    pub fn cost_unit(&self) -> &str {
        self.named_cost_unit.as_deref().unwrap_or(if self.is_priced { "bytes/s × link cost" } else { USAGE_UNIT })
    }

    /// The unit of bandwidth × distance, which is the cost in the problems that ignore prices.
    pub fn usage_unit(&self) -> &str {
        if self.is_priced { USAGE_UNIT } else { self.cost_unit() }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, node: NodeId) -> &str {
        &self.names[node]
    }

    /// Its label, or else its id.
    pub fn label(&self, node: NodeId) -> &str {
        self.labels.get(&node).unwrap_or(&self.names[node])
    }

    /// The usable links, by their ends. A plane has one for each pair, so it must not be large.
    pub fn arcs(&self) -> Result<Vec<Arc>, String> {
        const PLANE_LIMIT: usize = 2000;
        /// Of address space, with all that a solver keeps of it.
        const BYTES_PER_LINK: u64 = 1000;
        let nodes = || (0..self.len() as u32).filter(|&node| self.available[node as usize]);
        match &self.shape {
            Shape::Graph(graph) => Ok(graph.forward.arcs().collect()),
            Shape::Plane(_) if self.len() > PLANE_LIMIT => Err(format!(
                "where any node may forward, a plane may have {PLANE_LIMIT} nodes; give a larger network as `links`"
            )),
            Shape::Plane(_)
                if let Some(cap) = getrlimit(Resource::As).current
                    && (self.len() as u64).pow(2) * BYTES_PER_LINK > cap =>
            {
                let (nodes, mib) = (self.len(), cap >> 20);
                Err(format!(
                    "a plane of {nodes} nodes has a link for each pair, at {BYTES_PER_LINK} bytes each, and the limit on this process's memory is {mib} MiB; raise that, or give the network as `links`"
                ))
            }
            Shape::Plane(points) => {
                let pairs = nodes().flat_map(|from| nodes().filter(move |&to| to != from).map(move |to| (from, to)));
                let length = |from: u32, to: u32| points[from as usize].distance(points[to as usize]);
                Ok(pairs.map(|(from, to)| Arc { from, to, length: length(from, to) }).collect())
            }
        }
    }

    pub fn host(&self, node: NodeId) -> &Host {
        static UNLIMITED: Host = Host::UNLIMITED;
        self.hosts.get(&node).unwrap_or(&UNLIMITED)
    }

    /// By node and resource.
    pub fn capacities(&self) -> ResourceTable {
        let mut table = ResourceTable::filled(self.len(), self.resources.len(), f64::INFINITY);
        for (node, host) in &self.hosts {
            table[node.index()][..host.capacity.len()].copy_from_slice(&host.capacity);
        }
        table
    }

    /// Whether the links are the same both ways, which makes every distance symmetric.
    pub fn is_symmetric(&self) -> bool {
        !matches!(&self.shape, Shape::Graph(graph) if graph.reversed.is_some())
    }

    /// The distance of each (sender, receiver). An unavailable node has no path, even to itself.
    pub fn distances(&self, pairs: &[(NodeId, NodeId)]) -> Vec<Latency> {
        let mut found = match &self.shape {
            Shape::Plane(points) => {
                pairs.iter().map(|&(from, to)| Latency(points[from].distance(points[to]))).collect()
            }
            Shape::Graph(graph) => graph.distances(pairs),
        };
        for (latency, &(from, to)) in found.iter_mut().zip(pairs) {
            if !(self.available[from] && self.available[to]) {
                *latency = Latency(f64::INFINITY);
            }
        }
        found
    }

    /// By sender.
    pub fn distances_to(&self, receiver: NodeId) -> Vec<Latency> {
        let senders = (0..self.len()).map(NodeId::new);
        match &self.shape {
            Shape::Graph(graph) if self.available[receiver] => {
                let mut search = Search::new(self.len());
                search.start([receiver.0]);
                search.run(graph.backward());
                senders.map(|sender| Latency(search.distance(sender.0))).collect()
            }
            _ => self.distances(&senders.map(|sender| (sender, receiver)).collect::<Vec<_>>()),
        }
    }

    pub fn table(&self, senders: &[NodeId], receivers: &[NodeId]) -> Table {
        let pairs: Vec<_> = senders.iter().flat_map(|&from| receivers.iter().map(move |&to| (from, to))).collect();
        Table { receivers: receivers.len(), latencies: self.distances(&pairs) }
    }

    /// For each node, whether a path leads to it from `origin`.
    pub fn reached_from(&self, origin: NodeId) -> Vec<bool> {
        self.connected(origin, |graph| &graph.forward)
    }

    /// For each node, whether a path leads from it to `target`.
    pub fn reaching(&self, target: NodeId) -> Vec<bool> {
        self.connected(target, Graph::backward)
    }

    fn connected(&self, start: NodeId, direction: impl Fn(&Graph) -> &Digraph) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        if !self.available[start] {
            return reached;
        }
        match &self.shape {
            Shape::Plane(_) => reached.clone_from(&self.available),
            Shape::Graph(graph) => {
                let mut open = vec![start.0];
                reached[start] = true;
                while let Some(node) = open.pop() {
                    for step in direction(graph).steps(node) {
                        if !reached[step.to as usize] {
                            reached[step.to as usize] = true;
                            open.push(step.to);
                        }
                    }
                }
            }
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algo::random::Random;

    #[test]
    fn searches_that_meet_find_what_one_whole_search_does() {
        let count = 1500;
        let mut unreachable = 0;
        for seed in 0..40 {
            let mut random = Random::new(seed);
            let is_symmetric = seed % 4 < 2;
            let longest = *random.pick(&[2, 50]);
            let mut lengths = std::collections::BTreeMap::new();
            for _ in 0..2 * count {
                let (from, to) = (random.below(count) as u32, random.below(count) as u32);
                let length = random.below(longest) as f64;
                lengths.insert((from, to), length);
                if is_symmetric {
                    lengths.insert((to, from), length);
                }
            }
            let graph =
                Graph::new(count, lengths.into_iter().map(|((from, to), length)| Arc { from, to, length }).collect());
            if seed % 8 == 0 {
                graph.clustered();
            }
            let pair = |_| {
                let few = NodeId::new(random.below(20));
                let many = NodeId::new(random.below(count));
                if seed % 2 == 0 { (few, many) } else { (many, few) }
            };
            let pairs = Vec::from_iter((0..50).map(pair));
            let mut search = Search::new(count);
            for (&(from, to), found) in pairs.iter().zip(graph.distances(&pairs)) {
                search.start([from.0]);
                search.run(&graph.forward);
                assert_eq!(found.0, search.distance(to.0), "seed {seed}");
                unreachable += usize::from(found.0.is_infinite());
            }
        }
        assert!((1..1000).contains(&unreachable));
    }

    #[test]
    fn distances_and_reach_match_floyd_warshall() {
        for seed in 0..100 {
            let mut random = Random::new(seed);
            let count = random.between(1, 9);
            let mut naive = vec![vec![f64::INFINITY; count]; count];
            let mut arcs = Vec::new();
            for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
                if from == to {
                    naive[from][to] = 0.0;
                } else if random.chance(0.3) {
                    naive[from][to] = random.below(9) as f64;
                    arcs.push(Arc { from: from as u32, to: to as u32, length: naive[from][to] });
                }
            }
            for (via, from, to) in (0..count.pow(3)).map(|n| (n / count / count, n / count % count, n % count)) {
                naive[from][to] = naive[from][to].min(naive[from][via] + naive[via][to]);
            }
            let network = Network {
                names: vec![String::new(); count],
                by_name: FxHashMap::default(),
                labels: FxHashMap::default(),
                available: vec![true; count],
                shape: Shape::Graph(Graph::new(count, arcs)),
                positions: None,
                hosts: FxHashMap::default(),
                resources: Vec::new(),
                links: None,
                links_down: Vec::new(),
                named_cost_unit: None,
                is_priced: false,
            };
            let nodes: Vec<_> = (0..count).map(NodeId::new).collect();
            if let (Shape::Graph(graph), 0) = (&network.shape, seed % 2) {
                graph.clustered();
            }
            let table = network.table(&nodes, &nodes);
            for (from, to) in (0..count * count).map(|n| (n / count, n % count)) {
                assert_eq!(table.get(from, to).0, naive[from][to]);
                assert_eq!(network.table(&nodes, &[nodes[to]]).get(from, 0).0, naive[from][to]);
                assert_eq!(network.distances_to(nodes[to])[from].0, naive[from][to]);
                assert_eq!(network.reached_from(nodes[from])[to], naive[from][to].is_finite());
                assert_eq!(network.reaching(nodes[to])[from], naive[from][to].is_finite());
                assert!(!network.is_symmetric() || naive[from][to] == naive[to][from]);
            }
        }
    }
}
