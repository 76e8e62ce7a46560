//! An instance as the placement solvers see it.

use std::ops::Deref;

use crate::model::dag::Dag;
use crate::model::ids::{NodeId, OperatorId};
use crate::model::limits::{Resources, fits};
use crate::model::link_graph::LinkGraph;
use crate::model::needs::{Need, Supply};
use crate::problem::placement::PlacementData;
use crate::problem::{Instance, Problem};
use crate::solve::limits::{CPU, LONGEST_TIME, LimitSet, TINY_TIME, add_needs};
use crate::solve::{Context, Stop};

/// Each pair of operator and node has a price in a table.
const PAIR_LIMIT: f64 = 1e8;

#[derive(Clone)]
pub struct Task<'a> {
    pub dag: &'a Dag,
    pub graph: &'a LinkGraph,
    pub limits: LimitSet<'a>,
    pub nodes: usize,
    pub unicast: bool,
    pub speed: Vec<f64>,
    /// By operator: where it runs now, if that is known and up.
    pub current: Vec<Option<usize>>,
    /// By operator: its node, if to leave that is a change.
    pub kept: Vec<Option<usize>>,
    /// By operator and node: the price of running there and of moving there, or infinity where no route lets it move.
    pub host_price: Vec<Vec<f64>>,
    /// By operator: the nodes on which it could run beside the pinned operators alone.
    pub candidates: Vec<Vec<usize>>,
    /// By operator: one over the nearest deadline that it counts for, or zero.
    pub urgency: Vec<f64>,
}

impl<'a> Deref for Task<'a> {
    type Target = LimitSet<'a>;

    fn deref(&self) -> &LimitSet<'a> {
        &self.limits
    }
}

impl<'a> Task<'a> {
    pub fn new(instance: &'a Instance, context: &Context) -> Result<Self, Stop> {
        let PlacementData { dag, graph, current, .. } = instance.placement()?;
        let network = &instance.network;
        let spec = &instance.spec;
        Stop::if_above(dag.operators.len() as f64 * network.len() as f64, PAIR_LIMIT, "pairs of operator and node")?;
        let is_migration = context.problem == Problem::Migration;
        let current: Vec<_> =
            current.iter().map(|node| node.filter(|&node| is_migration && network.available[node])).collect();
        let hosts: Vec<_> = (0..network.len()).map(|node| network.host(NodeId::new(node))).collect();
        let mut host_price = Vec::new();
        for (operator, old) in dag.operators.iter().zip(&current) {
            let route_costs = old.filter(|_| operator.state > 0.0).map(|old| graph.costs_from(old));
            let of_move =
                |node: usize| route_costs.as_ref().map_or(0.0, |costs| operator.state * costs[node] / spec.horizon());
            let price = |node: usize| operator.needs[CPU] * hosts[node].price + of_move(node);
            host_price.push((0..hosts.len()).map(price).collect());
        }
        let mut limits = LimitSet::new(network, &graph.links, &dag.operators);
        limits.latency_limit = spec.latency_limit;
        limits.state_limit = if is_migration { spec.movable_state() } else { f64::INFINITY };
        limits.change_limit = context.budget.map_or(f64::INFINITY, |budget| budget.changes as f64);
        let kept = |id: OperatorId| match context.budget?.supply_of(Need::Operator(id))? {
            Supply::Host(node) => Some(node.index()),
            _ => None,
        };
        let task = Self {
            kept: dag.ids().map(kept).collect(),
            dag,
            graph,
            limits,
            nodes: network.len(),
            unicast: spec.unicast,
            speed: hosts.iter().map(|host| host.speed).collect(),
            host_price,
            current: current.iter().map(|node| node.map(NodeId::index)).collect(),
            candidates: Vec::new(),
            urgency: Vec::new(),
        };
        Ok(task.prepared())
    }

    /// With what follows from its limits.
    fn prepared(self) -> Self {
        let mut pinned = vec![Resources::default(); self.nodes];
        for operator in &self.dag.operators {
            if let Some(at) = operator.at {
                add_needs(&mut pinned[at], operator.needs);
            }
        }
        let candidates = self.dag.ids().map(|id| self.candidates_beside(id, &pinned)).collect();

        let mut urgency: Vec<f64> = self.deadline.iter().map(|deadline| deadline.max(TINY_TIME).recip()).collect();
        for &id in self.dag.order.iter().rev() {
            urgency[id] = self.dag.consumers(id).map(|consumer| urgency[consumer]).fold(urgency[id], f64::max);
        }
        Self { candidates, urgency, ..self }
    }

    /// `pinned` is by node: what the operators that must be there need.
    fn candidates_beside(&self, id: OperatorId, pinned: &[Resources]) -> Vec<usize> {
        let operator = &self.dag.operators[id];
        let suits = |&node: &usize| {
            let mut load = pinned[node];
            if operator.at.is_none() {
                add_needs(&mut load, operator.needs);
            }
            self.may_run(id, node)
                && self.host_price[id][node].is_finite()
                && self.has_room(node, load)
                && fits(self.state_moved(id, node), self.state_limit)
                && self.changes(id, node) <= self.change_limit
        };
        (0..self.nodes).filter(suits).collect()
    }

    pub fn under(&self, limits: LimitSet<'a>) -> Self {
        Self { limits, ..self.clone() }.prepared()
    }

    /// The same, with moves free of charge. State still cannot go where no route leads.
    pub fn without_move_prices(&self) -> Self {
        let mut task = self.clone();
        for (operator, prices) in self.dag.operators.iter().zip(&mut task.host_price) {
            for (node, price) in prices.iter_mut().enumerate().filter(|(_, price)| price.is_finite()) {
                *price = operator.needs[CPU] * self.network.host(NodeId::new(node)).price;
            }
        }
        task
    }

    pub fn flow(&self, operator: OperatorId) -> f64 {
        self.dag.operators[operator].flow()
    }

    /// Bytes a second into and out of `operator`.
    pub fn traffic(&self, operator: OperatorId) -> f64 {
        let inputs = self.dag.operators[operator].inputs.iter();
        self.flow(operator) + inputs.map(|&input| self.flow(input)).sum::<f64>()
    }

    /// The heaviest first.
    pub fn edges_by_flow(&self) -> Vec<usize> {
        let flow = |edge: usize| self.flow(self.dag.edges[edge].from);
        let mut edges: Vec<_> = (0..self.dag.edges.len()).collect();
        edges.sort_by(|&a, &b| flow(b).total_cmp(&flow(a)));
        edges
    }

    /// Milliseconds for a tuple of `edge` on `link`.
    pub fn link_time(&self, edge: usize, link: usize) -> f64 {
        self.links[link].delay(self.dag.operators[self.dag.edges[edge].from].width).min(LONGEST_TIME)
    }

    pub fn host_time(&self, operator: OperatorId, node: usize) -> f64 {
        self.dag.operators[operator].latency / self.speed[node]
    }

    /// What `link` adds to the weighted latency if `edge` takes it.
    pub fn link_delay(&self, edge: usize, link: usize) -> f64 {
        self.dag.edges[edge].weight * self.link_time(edge, link)
    }

    pub fn host_delay(&self, operator: OperatorId, node: usize) -> f64 {
        self.dag.weights[operator] * self.dag.operators[operator].latency / self.speed[node]
    }

    pub fn state_moved(&self, operator: OperatorId, node: usize) -> f64 {
        if self.current[operator].is_some_and(|old| old != node) { self.dag.operators[operator].state } else { 0.0 }
    }

    pub fn changes(&self, operator: OperatorId, node: usize) -> f64 {
        f64::from(self.kept[operator].is_some_and(|old| old != node))
    }

    /// Whether the routes of an operator share their links.
    pub fn is_multicast(&self, operator: OperatorId) -> bool {
        !self.unicast && self.dag.outgoing[operator].len() > 1
    }
}
