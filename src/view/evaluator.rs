//! Scores placements without building a plan. Each sum is taken in the checker's order, so the figures agree to the
//! last bit.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::marks::Marks;
use super::operators::Dag;
use super::router::Router;
use crate::algo::unsigned_zero;
use crate::error::Error;
use crate::model::ids::{NodeId, OperatorId};
use crate::model::limits::{Resources, fits};
use crate::problem::{Instance, Problem};

/// A limit that a placement can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The operator is on a node that is not among its [`hosts`](super::Operator::hosts).
    Host(OperatorId),
    /// No route leads from the first operator to the second.
    Route(OperatorId, OperatorId),
    /// No route leads from the operator's current node to its new one, so its state cannot move.
    Move(OperatorId),
    /// The cpu of the node.
    Cpu(NodeId),
    /// The memory of the node.
    Memory(NodeId),
    /// The power of the node.
    Power(NodeId),
    /// The bandwidth of the link from the first node to the second.
    Bandwidth(NodeId, NodeId),
    /// The weighted tuple latency.
    Latency,
    /// The deadline of the sink.
    Deadline(OperatorId),
    /// The state that a migration moves.
    StateMoved,
    /// The number of operators that leave their nodes.
    Changes,
}

/// A broken limit. For `Host`, `Route` and `Move`, `used` is 1 and `allowed` is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Breach {
    /// Which.
    pub limit: Limit,
    /// What the placement takes.
    pub used: f64,
    /// What the instance allows.
    pub allowed: f64,
}

/// The figures of one placement.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// Whether no limit is broken.
    pub valid: bool,
    /// The checker's cost, counted whether or not the limits hold. Infinite if a route is missing.
    pub cost: f64,
    /// The weighted tuple latency. Infinite if a route between operators is missing.
    pub latency: f64,
    /// The sum of (used − allowed) / allowed over the broken limits, where one that allows nothing counts 1. It is zero
    /// exactly if the placement is valid, which makes it a penalty for a search.
    pub excess: f64,
}

#[derive(Debug)]
struct Site {
    available: bool,
    capacity: Resources,
    speed: f64,
    price: f64,
}

/// Scores a node for each operator under `placement` or `migration`, with every edge on its cheapest route.
///
/// ```
/// use streamgrid::plan::Parts;
/// use streamgrid::view::Evaluator;
/// use streamgrid::{Plan, Problem, Recipe};
///
/// let instance = Recipe::new("placement-fog", 8, 1).instance()?;
/// let mut evaluator = Evaluator::new(&instance, Problem::Placement)?;
/// let hosts: Vec<_> = evaluator.dag().operators.iter().map(|operator| operator.hosts[0]).collect();
/// let score = evaluator.evaluate(&hosts);
///
/// let plan = Plan::from_parts(&instance, Problem::Placement, Parts::Placement { hosts, routes: vec![] })?;
/// assert_eq!(streamgrid::check(&instance, &plan)?.cost, score.valid.then_some(score.cost));
/// # Ok::<(), streamgrid::Error>(())
/// ```
#[derive(Debug)]
pub struct Evaluator {
    dag: Dag,
    router: Router,
    sites: Vec<Site>,
    /// The pairs of operator and node that the operator's `hosts` list.
    allowed: FixedBitSet,
    has_deadlines: bool,
    /// By operator: the router's zone for its output, and the places of its edges.
    zones: Vec<usize>,
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
    /// By current node of an operator with state: the cost of a route to each node.
    move_costs: FxHashMap<NodeId, Vec<f64>>,
    breaches: Vec<Breach>,
    scratch: Scratch,
}

/// Kept between calls, so that a call allocates nothing. The loads are zero between calls.
#[derive(Debug)]
struct Scratch {
    node_loads: Vec<Resources>,
    used_nodes: Marks,
    link_loads: Vec<f64>,
    used_links: Marks,
    /// The pairs of operator and node where the operator's output has arrived. Its routes form a tree, so that names
    /// the link too.
    copies: Marks,
    route: Vec<usize>,
    /// By edge.
    delays: Vec<f64>,
    /// By operator.
    done: Vec<f64>,
}

fn hold(breaches: &mut Vec<Breach>, limit: Limit, used: f64, allowed: f64) {
    if !fits(used, allowed) {
        breaches.push(Breach { limit, used, allowed });
    }
}

fn forbid(breaches: &mut Vec<Breach>, limit: Limit) {
    hold(breaches, limit, 1.0, 0.0);
}

impl Evaluator {
    /// Fails unless `problem` is `placement` or `migration`, and takes `instance`.
    pub fn new(instance: &Instance, problem: Problem) -> Result<Self, Error> {
        let dag = Dag::new(instance, problem)?;
        let mut router = Router::new(instance)?;
        let network = &instance.network;
        let site = |node: NodeId| {
            let host = network.host(node);
            Site { available: network.available[node], capacity: host.capacity, speed: host.speed, price: host.price }
        };
        let stateful = dag.operators.iter().zip(&dag.current).filter(|(operator, _)| operator.state > 0.0);
        let origins: FxHashSet<_> = stateful.filter_map(|(_, origin)| *origin).collect();
        let edges = &instance.placement()?.dag;
        let mut allowed = FixedBitSet::with_capacity(dag.operators.len() * network.len());
        for (row, operator) in dag.operators.iter().enumerate() {
            allowed.extend(operator.hosts.iter().map(|node| row * network.len() + node.index()));
        }
        Ok(Self {
            allowed,
            has_deadlines: dag.operators.iter().any(|operator| operator.deadline.is_finite()),
            sites: (0..network.len()).map(NodeId::new).map(site).collect(),
            zones: dag.operators.iter().map(|operator| router.zone(operator.within.as_deref())).collect(),
            incoming: edges.incoming.clone(),
            outgoing: edges.outgoing.clone(),
            move_costs: origins.into_iter().map(|origin| (origin, router.costs_from(origin, None))).collect(),
            breaches: Vec::new(),
            scratch: Scratch {
                node_loads: vec![[0.0; 3]; network.len()],
                link_loads: vec![0.0; router.graph.links.len()],
                delays: vec![0.0; dag.edges.len()],
                done: vec![0.0; dag.operators.len()],
                used_nodes: Marks::new(network.len()),
                used_links: Marks::new(router.graph.links.len()),
                copies: Marks::new(dag.operators.len() * network.len()),
                route: Vec::new(),
            },
            dag,
            router,
        })
    }

    /// The operators to place.
    pub fn dag(&self) -> &Dag {
        &self.dag
    }

    /// Scores `hosts`, which has a node for each operator, pinned or not. Panics if it has another length.
    pub fn evaluate(&mut self, hosts: &[NodeId]) -> Score {
        assert_eq!(hosts.len(), self.dag.operators.len(), "there must be one host for each operator");
        self.breaches.clear();
        let price = self.load_nodes(hosts);
        let network_usage = self.load_links(hosts);
        let latency = if network_usage.is_finite() { self.time(hosts) } else { f64::INFINITY };
        let cost = network_usage + price + self.migrate(hosts);
        let overshoot = |breach: &Breach| {
            let share = (breach.used - breach.allowed) / breach.allowed;
            if share.is_finite() { share } else { 1.0 }
        };
        Score {
            valid: self.breaches.is_empty(),
            cost,
            latency,
            excess: unsigned_zero(self.breaches.iter().map(overshoot).sum()),
        }
    }

    /// The limits that the placement last given to [`Self::evaluate`] breaks.
    pub fn breaches(&self) -> &[Breach] {
        &self.breaches
    }

    /// How much the cost of `hosts` changes if `operator` moves to `node`, up to rounding. It looks only at the routes of
    /// that operator and of its inputs, and at no limit.
    ///
    /// It is infinite if one of those routes is missing after the move, and minus infinity if only before.
    pub fn cost_of_move(&mut self, hosts: &[NodeId], operator: OperatorId, node: NodeId) -> f64 {
        let after = self.local_cost(hosts, operator, node);
        if after.is_finite() { after - self.local_cost(hosts, operator, hosts[operator]) } else { after }
    }

    /// The terms of the cost that depend on where `operator` is, were it on `node`.
    fn local_cost(&mut self, hosts: &[NodeId], operator: OperatorId, node: NodeId) -> f64 {
        let mut cost = self.dag.operators[operator].cpu * self.sites[node].price + self.move_cost(operator, node);
        let host = |id: OperatorId| if id == operator { node } else { hosts[id] };
        let inputs = self.incoming[operator].iter().map(|&edge| self.dag.edges[edge].from);
        let links = &mut self.scratch.route;
        for sender in inputs.chain([operator]) {
            links.clear();
            for &edge in &self.outgoing[sender] {
                let end = host(self.dag.edges[edge].to);
                if !self.router.push_route(self.zones[sender], host(sender), end, links) {
                    return f64::INFINITY;
                }
            }
            if !self.dag.unicast && self.outgoing[sender].len() > 1 {
                links.sort_unstable();
                links.dedup();
            }
            let length: f64 = links.iter().map(|&link| self.router.graph.links[link].cost).sum();
            cost += self.dag.operators[sender].bandwidth() * length;
        }
        cost
    }

    /// Returns what the nodes charge.
    fn load_nodes(&mut self, hosts: &[NodeId]) -> f64 {
        let Scratch { node_loads, used_nodes, .. } = &mut self.scratch;
        for ((operator, &node), id) in self.dag.operators.iter().zip(hosts).zip((0..).map(OperatorId)) {
            if !self.allowed.contains(id.index() * self.sites.len() + node.index()) {
                forbid(&mut self.breaches, Limit::Host(id));
            }
            let [cpu, memory, power] = node_loads[node];
            node_loads[node] = [cpu + operator.cpu, memory + operator.memory, power + operator.power];
            used_nodes.insert(node.index());
        }
        let mut price = 0.0;
        used_nodes.drain(|node| {
            let node = NodeId::new(node);
            let loads = std::mem::take(&mut node_loads[node]);
            let site = &self.sites[node];
            let limits = [Limit::Cpu(node), Limit::Memory(node), Limit::Power(node)];
            for (resource, limit) in limits.into_iter().enumerate() {
                hold(&mut self.breaches, limit, loads[resource], site.capacity[resource]);
            }
            let [cpu, ..] = loads;
            price += cpu * site.price;
        });
        price
    }

    /// Returns the cost of the links, and notes each edge's delay.
    fn load_links(&mut self, hosts: &[NodeId]) -> f64 {
        let Scratch { link_loads, used_links, copies, route, delays, .. } = &mut self.scratch;
        let mut usage = 0.0;
        copies.clear();
        for (edge, delay) in self.dag.edges.iter().zip(delays) {
            let sender = &self.dag.operators[edge.from];
            route.clear();
            if !self.router.push_route(self.zones[edge.from], hosts[edge.from], hosts[edge.to], route) {
                forbid(&mut self.breaches, Limit::Route(edge.from, edge.to));
                usage = f64::INFINITY;
            }
            let shares_links = !self.dag.unicast && self.outgoing[edge.from].len() > 1;
            *delay = 0.0;
            for &place in route.iter() {
                let link = &self.router.graph.links[place];
                *delay += link.delay(sender.width);
                if !shares_links || copies.insert(edge.from.index() * self.sites.len() + link.to.index()) {
                    used_links.insert(place);
                    link_loads[place] += sender.bandwidth();
                }
            }
        }
        used_links.drain(|place| {
            let load = std::mem::take(&mut link_loads[place]);
            let link = &self.router.graph.links[place];
            hold(&mut self.breaches, Limit::Bandwidth(link.from, link.to), load, link.bandwidth);
            usage += load * link.cost;
        });
        usage
    }

    /// Returns the weighted tuple latency.
    fn time(&mut self, hosts: &[NodeId]) -> f64 {
        let dag = &self.dag;
        let Scratch { delays, done, .. } = &mut self.scratch;
        let work = |operator: usize| dag.operators[operator].latency / self.sites[hosts[operator]].speed;
        let weighted_edges = dag.edges.iter().zip(delays.iter()).filter(|(edge, _)| edge.weight > 0.0);
        let on_links: f64 = weighted_edges.map(|(edge, delay)| edge.weight * delay).sum();
        let on_nodes: f64 = (0..hosts.len()).map(|operator| dag.weights[operator] * work(operator)).sum();
        let latency = unsigned_zero(on_links + on_nodes);
        hold(&mut self.breaches, Limit::Latency, latency, dag.latency_limit);
        if self.has_deadlines {
            for &id in &dag.order {
                let arrivals = self.incoming[id].iter().map(|&edge| done[dag.edges[edge].from] + delays[edge]);
                done[id] = arrivals.fold(0.0, f64::max) + work(id.index());
                hold(&mut self.breaches, Limit::Deadline(id), done[id], dag.operators[id].deadline);
            }
        }
        latency
    }

    /// The state that travels if `operator` goes to `node`, with its origin. State on a node that is down is lost.
    fn moving_state(&self, operator: OperatorId, node: NodeId) -> Option<(f64, NodeId)> {
        let origin = self.dag.current[operator].filter(|&origin| origin != node && self.sites[origin].available)?;
        let state = self.dag.operators[operator].state;
        (state > 0.0).then_some((state, origin))
    }

    fn move_cost(&self, operator: OperatorId, node: NodeId) -> f64 {
        let Some((state, origin)) = self.moving_state(operator, node) else { return 0.0 };
        state * self.move_costs[&origin][node] / self.dag.horizon
    }

    /// Returns the cost of the moves.
    fn migrate(&mut self, hosts: &[NodeId]) -> f64 {
        let mut cost = 0.0;
        let mut moved = 0.0;
        for (&node, id) in hosts.iter().zip((0..).map(OperatorId)) {
            let Some((state, origin)) = self.moving_state(id, node) else { continue };
            if self.move_costs[&origin][node].is_infinite() {
                forbid(&mut self.breaches, Limit::Move(id));
            }
            cost += self.move_cost(id, node);
            moved += state;
        }
        hold(&mut self.breaches, Limit::StateMoved, moved, self.dag.state_limit);
        if self.dag.change_limit.is_finite() {
            let changes =
                self.dag.kept.iter().zip(hosts).filter(|&(old, &new)| old.is_some_and(|old| old != new)).count();
            hold(&mut self.breaches, Limit::Changes, changes as f64, self.dag.change_limit);
        }
        cost
    }
}
