//! A greedy plan that shows a generated instance to be feasible.
//!
//! It places and routes the DAG within proposed limits, and raises a limit only where it finds no other way. It is a plan of
//! `placement`, and so of `joint` too.

use std::collections::BTreeSet;

use crate::algo::paths::{Paths, least};
use crate::algo::random::Random;
use crate::format::document::InstanceDoc;
use crate::model::dag::{Dag, Operator, sink_id};
use crate::model::ids::{NodeId, OperatorId};
use crate::model::limits::Link;
use crate::model::network::Network;
use crate::model::resources::{CPU, MEMORY, POWER};
use crate::problem::placement::PlacementData;

/// More than rounding to three significant digits can take off.
const ROUNDING_MARGIN: f64 = 1.006;
/// The share of a flow that each link adds to a route's shortfall, so that ties go to the fewest links.
const HOP_PENALTY: f64 = 1e-9;

/// A figure for the cpu of each node, and for the bandwidth of each directed link.
pub struct Amounts {
    pub cpu: Vec<f64>,
    pub bandwidth: Vec<f64>,
}

/// One kind of limit on each node, or on each directed link.
struct Budgets {
    limits: Vec<f64>,
    loads: Vec<f64>,
    /// Whether the user's network states the limit, which is then never changed.
    is_stated: Vec<bool>,
}

impl Budgets {
    fn new(stated: impl Iterator<Item = f64>, proposed: impl Fn(usize) -> f64) -> Self {
        let stated: Vec<_> = stated.collect();
        Self {
            limits: stated
                .iter()
                .enumerate()
                .map(|(at, &own)| if own.is_finite() { own } else { proposed(at) })
                .collect(),
            loads: vec![0.0; stated.len()],
            is_stated: stated.iter().map(|own| own.is_finite()).collect(),
        }
    }

    /// By how much a limit must rise to take `need`: infinite if it may not.
    fn shortfall(&self, at: usize, need: f64) -> f64 {
        let lacking = self.loads[at] + need - self.limits[at];
        if lacking <= 0.0 {
            0.0
        } else if self.is_stated[at] {
            f64::INFINITY
        } else {
            lacking
        }
    }

    fn set_limits(&mut self, proposed: &[f64]) {
        for at in (0..proposed.len()).filter(|&at| !self.is_stated[at]) {
            self.limits[at] = proposed[at].max(self.loads[at]);
        }
    }

    fn take(&mut self, at: usize, need: f64) {
        self.loads[at] += need;
        self.limits[at] = self.limits[at].max(self.loads[at]);
    }
}

/// Rounds up to three significant digits, and past any error in the sum that gave `value`.
fn rounded_up(value: f64) -> f64 {
    format!("{:.2e}", value * ROUNDING_MARGIN).parse().unwrap_or(value)
}

/// Each operator after its inputs, sink by sink, with the node of the first sink that needs it.
fn sink_by_sink(dag: &Dag) -> Vec<(OperatorId, Option<NodeId>)> {
    let mut order = Vec::new();
    let mut seen = vec![false; dag.operators.len()];
    for sink in dag.ids().filter(|&id| dag.outgoing[id].is_empty()) {
        let mut open = vec![(sink, 0)];
        while let Some((id, next)) = open.pop() {
            let Some(&input) = dag.operators[id].inputs.get(next) else {
                order.push((id, dag.operators[sink].at));
                continue;
            };
            open.push((id, next + 1));
            if !seen[input] {
                seen[input] = true;
                open.push((input, 0));
            }
        }
    }
    order
}

pub struct Witness<'a> {
    network: &'a Network,
    data: &'a PlacementData,
    /// Cpu, memory and power. Only cpu gets new limits.
    nodes: [Budgets; 3],
    links: Budgets,
    hosts: Vec<NodeId>,
    /// By edge of the DAG.
    routes: Vec<Vec<usize>>,
    carried: BTreeSet<(OperatorId, usize)>,
}

impl<'a> Witness<'a> {
    /// `None` if the limits that the user's network states leave it no way. Those take the place of the `proposed` ones.
    pub fn within(network: &'a Network, data: &'a PlacementData, proposed: &Amounts) -> Option<Self> {
        let stated =
            |resource: usize| (0..network.len()).map(move |node| network.host(NodeId::new(node)).limit(resource));
        let nodes = [
            Budgets::new(stated(CPU), |node| proposed.cpu[node]),
            Budgets::new(stated(MEMORY), |_| f64::INFINITY),
            Budgets::new(stated(POWER), |_| f64::INFINITY),
        ];
        let links = Budgets::new(data.graph.links.iter().map(|link| link.bandwidth), |link| proposed.bandwidth[link]);
        let hosts = vec![NodeId(0); data.dag.operators.len()];
        let routes = vec![Vec::new(); data.dag.edges.len()];
        let mut witness = Self { network, data, nodes, links, hosts, routes, carried: BTreeSet::new() };
        for (id, target) in sink_by_sink(&data.dag) {
            witness.add(id, target)?;
        }
        Some(witness)
    }

    pub fn loads(&self) -> Amounts {
        Amounts { cpu: self.nodes[CPU].loads.clone(), bandwidth: self.links.loads.clone() }
    }

    /// Each limit that is not stated becomes the `proposed` one, or the plan's own load if that is more.
    pub fn set_limits(&mut self, proposed: &Amounts) {
        self.nodes[CPU].set_limits(&proposed.cpu);
        self.links.set_limits(&proposed.bandwidth);
    }

    /// Of the nodes with the most room for `operator`, the one that costs least between its inputs and `target`.
    fn host_for(&self, operator: &Operator, target: Option<NodeId>) -> Option<NodeId> {
        let graph = &self.data.graph;
        let operators = &self.data.dag.operators;
        let mut pulls: Vec<_> = operator
            .inputs
            .iter()
            .map(|&input| (operators[input].flow(), graph.costs_from(self.hosts[input])))
            .collect();
        if let Some(target) = target {
            pulls.push((operator.flow(), graph.costs_to(target)));
        }
        let rank = |node: usize| {
            let cost: f64 = pulls.iter().map(|(flow, costs)| flow * costs[node]).sum();
            let shortfall: f64 = self
                .nodes
                .iter()
                .zip(0..)
                .map(|(budgets, resource)| budgets.shortfall(node, operator.needs.of(resource)))
                .sum();
            let is_open = self.network.host(NodeId::new(node)).supports(&operator.kind) && cost.is_finite();
            (if is_open { shortfall } else { f64::INFINITY }, cost)
        };
        let ranks: Vec<_> = (0..self.network.len()).map(rank).collect();
        let (smallest, _) = ranks[least(ranks.iter().map(|&(shortfall, _)| shortfall))?];
        least(ranks.iter().map(|&(shortfall, cost)| if shortfall > smallest { f64::INFINITY } else { cost }))
            .map(NodeId::new)
    }

    /// The cheapest route with room, or else the one whose limits must rise least.
    fn route(&self, sender: OperatorId, to: NodeId) -> Option<Vec<usize>> {
        let graph = &self.data.graph;
        let flow = self.data.dag.operators[sender].flow();
        let search = |length: &dyn Fn(usize) -> f64| {
            let own = |link: usize| if self.carried.contains(&(sender, link)) { 0.0 } else { length(link) };
            let paths = Paths::from(&graph.forward, self.hosts[sender].index(), own);
            if !paths.heights[to].is_finite() {
                return None;
            }
            let (_, links) = paths.path_to(to.index());
            Some(links)
        };
        search(&|link| if self.links.shortfall(link, flow) > 0.0 { f64::INFINITY } else { graph.links[link].cost })
            .or_else(|| search(&|link| self.links.shortfall(link, flow) + HOP_PENALTY * flow))
    }

    /// Fails only on limits that the user's network states.
    fn add(&mut self, id: OperatorId, target: Option<NodeId>) -> Option<()> {
        let dag = &self.data.dag;
        let host = dag.operators[id].at.or_else(|| self.host_for(&dag.operators[id], target))?;
        self.hosts[id] = host;
        for (resource, budgets) in self.nodes.iter_mut().enumerate() {
            let need = dag.operators[id].needs.of(resource);
            if !budgets.shortfall(host.index(), need).is_finite() {
                return None;
            }
            budgets.take(host.index(), need);
        }
        for &edge in &dag.incoming[id] {
            let sender = dag.edges[edge].from;
            self.routes[edge] = self.route(sender, host)?;
            for &link in &self.routes[edge] {
                if self.carried.insert((sender, link)) {
                    self.links.take(link, dag.operators[sender].flow());
                }
            }
        }
        Some(())
    }

    /// Says whether any limit was still open.
    pub fn write_limits(&self, doc: &mut InstanceDoc) -> bool {
        let graph = &self.data.graph;
        let before = doc.network.clone();
        for (node, limit) in doc.network.nodes.iter_mut().zip(&self.nodes[CPU].limits) {
            node.cpu.get_or_insert(rounded_up(*limit));
        }
        // One direction may be listed twice, and both listings must agree.
        for link in doc.network.links.iter_mut().flatten().filter(|link| link.bandwidth.is_none()) {
            let [from, to] = [&link.from, &link.to].map(|name| self.network.by_name[name]);
            let directions = [graph.link(from, to), graph.link(to, from)].into_iter().flatten();
            let drawn = directions.filter(|&direction| !self.links.is_stated[direction]);
            link.bandwidth = drawn.map(|direction| self.links.limits[direction]).reduce(f64::max).map(rounded_up);
        }
        doc.network != before
    }

    /// By operator, in milliseconds. The written bandwidths are no lower than those that this goes by.
    fn finish_times(&self) -> Vec<f64> {
        let PlacementData { dag, graph, .. } = self.data;
        let mut done = vec![0.0; dag.operators.len()];
        for &id in &dag.order {
            let arrival = |&edge: &usize| {
                let sender = dag.edges[edge].from;
                let limited = |link: usize| Link { bandwidth: self.links.limits[link], ..graph.links[link] };
                let width = dag.operators[sender].width;
                let delay: f64 = self.routes[edge].iter().map(|&link| limited(link).delay(width)).sum();
                done[sender] + delay
            };
            let work = dag.operators[id].latency / self.network.host(self.hosts[id]).speed;
            done[id] = dag.incoming[id].iter().map(arrival).fold(0.0, f64::max) + work;
        }
        done
    }

    pub fn write_deadlines(&self, doc: &mut InstanceDoc, share: f64, slack: f64, random: &mut Random) {
        let done = self.finish_times();
        let queries = doc.queries.iter_mut().map(|query| (sink_id(&query.id), &mut query.deadline));
        let sinks =
            doc.operators.iter_mut().filter(|it| it.op == "sink").map(|sink| (sink.id.clone(), &mut sink.deadline));
        let mut ends: Vec<_> = queries.chain(sinks).collect();
        for chosen in random.sample(ends.len(), (share * ends.len() as f64).ceil() as usize) {
            let (id, deadline) = &mut ends[chosen];
            **deadline = self.data.dag.find(id).map(|sink| rounded_up(done[sink] * slack));
        }
    }
}
