//! An instance as the placement solvers see it, with limits that the search for a conflict can lift one by one.

use crate::model::dag::Dag;
use crate::model::ids::{NodeId, OperatorId};
use crate::model::limits::Link;
use crate::model::limits::{RESOURCES, Resources, fits};
use crate::model::link_graph::LinkGraph;
use crate::problem::Instance;
use crate::problem::Problem;
use crate::problem::placement::PlacementData;
use crate::solve::{Context, Stop};

const PAIR_LIMIT: f64 = 1e8;

/// One limit of the instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Latency,
    StateMoved,
    Capacity(usize, usize),
    Bandwidth(usize),
    /// The list of kinds that a node runs.
    Support(usize),
}

#[derive(Clone)]
pub struct Task<'a> {
    pub instance: &'a Instance,
    pub dag: &'a Dag,
    pub graph: &'a LinkGraph,
    pub links: &'a [Link],
    pub nodes: usize,
    pub unicast: bool,
    pub capacity: Vec<Resources>,
    pub bandwidth: Vec<f64>,
    pub latency_limit: f64,
    pub state_limit: f64,
    pub lists_kinds: Vec<bool>,
    pub speed: Vec<f64>,
    /// By operator: where it runs now, if that is known and up.
    pub current: Vec<Option<usize>>,
    /// By operator and node: the price of moving there, or infinity where a pin, a failure or a missing route forbids
    /// it.
    pub move_price: Vec<Vec<f64>>,
    /// By operator: the nodes on which it could run beside the pinned operators alone.
    pub candidates: Vec<Vec<usize>>,
}

impl<'a> Task<'a> {
    pub fn new(instance: &'a Instance, context: &Context) -> Result<Self, Stop> {
        let (PlacementData { dag, graph, current, .. }, network, spec) =
            (instance.placement()?, &instance.network, &instance.spec);
        Stop::if_above(dag.operators.len() as f64 * network.len() as f64, PAIR_LIMIT, "pairs of operator and node")?;
        let moving = context.problem == Problem::Migration;
        let current: Vec<_> =
            current.iter().map(|node| node.filter(|&node| moving && network.available[node])).collect();
        let move_price = dag.operators.iter().zip(&current).map(|(operator, old)| {
            let costs = old.filter(|_| operator.state > 0.0).map(|old| graph.costs_from(old));
            let is_open = |node: usize| network.available[node] && operator.at.is_none_or(|at| at.index() == node);
            let price = |node: usize| costs.as_ref().map_or(0.0, |costs| operator.state * costs[node] / spec.horizon);
            (0..network.len()).map(|node| if is_open(node) { price(node) } else { f64::INFINITY }).collect()
        });
        let hosts = || (0..network.len()).map(|node| network.host(NodeId::new(node)));
        let mut task = Self {
            instance,
            dag,
            graph,
            links: &graph.links,
            nodes: network.len(),
            unicast: spec.unicast,
            capacity: hosts().map(|host| host.capacity).collect(),
            bandwidth: graph.links.iter().map(|link| link.bandwidth).collect(),
            latency_limit: spec.latency_limit,
            state_limit: if moving { spec.state_limit } else { f64::INFINITY },
            lists_kinds: hosts().map(|host| host.kinds.is_some()).collect(),
            speed: hosts().map(|host| host.speed).collect(),
            move_price: move_price.collect(),
            current: current.iter().map(|node| node.map(NodeId::index)).collect(),
            candidates: Vec::new(),
        };
        task.find_candidates();
        Ok(task)
    }

    fn find_candidates(&mut self) {
        let mut pinned = vec![[0.0; 3]; self.nodes];
        for (operator, at) in self.dag.operators.iter().filter_map(|operator| Some((operator, operator.at?))) {
            (0..3).for_each(|resource| pinned[at][resource] += operator.needs[resource]);
        }
        let candidates = |id: OperatorId| {
            let operator = &self.dag.operators[id];
            let own = if operator.at.is_some() { [0.0; 3] } else { operator.needs };
            let suits = |&node: &usize| {
                self.move_price[id][node].is_finite()
                    && (!self.lists_kinds[node]
                        || self.instance.network.host(NodeId::new(node)).supports(&operator.kind))
                    && (0..3)
                        .all(|resource| fits(pinned[node][resource] + own[resource], self.capacity[node][resource]))
                    && fits(self.state_moved(id, node), self.state_limit)
            };
            (0..self.nodes).filter(suits).collect()
        };
        self.candidates = self.dag.ids().map(candidates).collect();
    }

    /// The same, with moves free of charge. State still cannot go where no route leads.
    pub fn without_move_prices(&self) -> Self {
        let mut task = self.clone();
        task.move_price.iter_mut().flatten().filter(|price| price.is_finite()).for_each(|price| *price = 0.0);
        task
    }

    pub fn limits(&self) -> Vec<Limit> {
        let capacities = (0..self.nodes).flat_map(|node| (0..3).map(move |resource| Limit::Capacity(node, resource)));
        let amounts = [Limit::Latency, Limit::StateMoved]
            .into_iter()
            .chain(capacities)
            .chain((0..self.links.len()).map(Limit::Bandwidth));
        amounts
            .filter(|&limit| self.amount(limit).is_finite())
            .chain((0..self.nodes).filter(|&node| self.lists_kinds[node]).map(Limit::Support))
            .collect()
    }

    pub fn amount(&self, limit: Limit) -> f64 {
        match limit {
            Limit::Latency => self.latency_limit,
            Limit::StateMoved => self.state_limit,
            Limit::Capacity(node, resource) => self.capacity[node][resource],
            Limit::Bandwidth(link) => self.bandwidth[link],
            Limit::Support(_) => 0.0,
        }
    }

    /// The same under just these limits.
    pub fn with_only(&self, kept: &[Limit]) -> Self {
        let mut task = self.clone();
        let kept = std::collections::BTreeSet::from_iter(kept);
        for limit in self.limits().into_iter().filter(|limit| !kept.contains(limit)) {
            match limit {
                Limit::Latency => task.latency_limit = f64::INFINITY,
                Limit::StateMoved => task.state_limit = f64::INFINITY,
                Limit::Capacity(node, resource) => task.capacity[node][resource] = f64::INFINITY,
                Limit::Bandwidth(link) => task.bandwidth[link] = f64::INFINITY,
                Limit::Support(node) => task.lists_kinds[node] = false,
            }
        }
        task.find_candidates();
        task
    }

    pub fn describe(&self, limit: Limit) -> String {
        let (network, amount) = (&self.instance.network, self.amount(limit));
        match limit {
            Limit::Latency => format!("the latency limit ({amount})"),
            Limit::StateMoved => format!("the limit on state moved ({amount})"),
            Limit::Capacity(node, resource) => {
                format!("the {} of node {:?} ({amount})", RESOURCES[resource], network.names[node])
            }
            Limit::Bandwidth(link) => format!(
                "the bandwidth from {:?} to {:?} ({amount})",
                network.name(self.links[link].from),
                network.name(self.links[link].to)
            ),
            Limit::Support(node) => format!("the operators that node {:?} supports", network.names[node]),
        }
    }

    pub fn flow(&self, operator: OperatorId) -> f64 {
        self.dag.operators[operator].flow()
    }

    /// The cost of one copy of an operator's output on a link; infinite if it alone does not fit.
    pub fn link_cost(&self, operator: OperatorId, link: usize) -> f64 {
        let flow = self.flow(operator);
        if fits(flow, self.bandwidth[link]) { flow * self.links[link].cost } else { f64::INFINITY }
    }

    /// What `link` adds to the weighted latency if `edge` takes it. It is kept finite, so that a zero price cancels it.
    pub fn link_delay(&self, edge: usize, link: usize) -> f64 {
        let edge = &self.dag.edges[edge];
        edge.weight * self.links[link].delay(self.dag.operators[edge.from].width).min(1e100)
    }

    pub fn host_delay(&self, operator: OperatorId, node: usize) -> f64 {
        self.dag.weights[operator] * self.dag.operators[operator].latency / self.speed[node]
    }

    pub fn state_moved(&self, operator: OperatorId, node: usize) -> f64 {
        if self.current[operator].is_some_and(|old| old != node) { self.dag.operators[operator].state } else { 0.0 }
    }

    /// Whether the routes of an operator share their links.
    pub fn is_multicast(&self, operator: OperatorId) -> bool {
        !self.unicast && self.dag.outgoing[operator].len() > 1
    }
}
