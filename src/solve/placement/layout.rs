//! A placement, whole or in part, and what it loads.

use super::task::{Limit, Task};
use crate::model::ids::{NodeId, OperatorId};
use crate::model::limits::{Resources, fits};
use crate::model::plan::{Body, Placement, Route};
use crate::problem::Plan;
use crate::solve::Context;

#[derive(Clone, Debug)]
pub struct Layout {
    /// By operator.
    pub hosts: Vec<Option<usize>>,
    /// By edge: its links.
    pub routes: Vec<Option<Vec<usize>>>,
}

#[derive(Clone)]
pub struct Loads {
    pub cost: f64,
    pub nodes: Vec<Resources>,
    pub links: Vec<f64>,
    pub latency: f64,
    pub state: f64,
}

/// By how much `load` passes `limit`, as a share of the limit. A limit of zero counts as passed once over.
pub fn excess(load: f64, limit: f64) -> f64 {
    if fits(load, limit) {
        0.0
    } else if limit > 0.0 {
        (load - limit) / limit + 0.05
    } else {
        1.0
    }
}

impl Layout {
    pub fn empty(task: &Task) -> Self {
        Self { hosts: vec![None; task.dag.operators.len()], routes: vec![None; task.dag.edges.len()] }
    }

    pub fn pinned(task: &Task) -> Self {
        Self {
            hosts: task.dag.operators.iter().map(|operator| operator.at.map(NodeId::index)).collect(),
            ..Self::empty(task)
        }
    }

    /// Takes an operator off its node, with the routes into and out of it.
    pub fn lift(&mut self, task: &Task, operator: OperatorId) {
        self.hosts[operator] = None;
        task.dag.incoming[operator]
            .iter()
            .chain(&task.dag.outgoing[operator])
            .for_each(|&edge| self.routes[edge] = None);
    }

    /// The links that carry a copy of an operator's output: each once under multicast, else once a route.
    pub fn copies(&self, task: &Task, operator: OperatorId) -> Vec<usize> {
        let mut links: Vec<_> =
            task.dag.outgoing[operator].iter().flat_map(|&edge| self.routes[edge].iter().flatten().copied()).collect();
        if task.is_multicast(operator) {
            links.sort_unstable();
            links.dedup();
        }
        links
    }
}

impl Loads {
    pub fn add_host(&mut self, task: &Task, operator: OperatorId, node: usize) {
        self.cost += task.move_price[operator][node];
        self.latency += task.host_delay(operator, node);
        self.state += task.state_moved(operator, node);
        self.nodes[node].iter_mut().zip(task.dag.operators[operator].needs).for_each(|(load, need)| *load += need);
    }

    /// How much more the limits of nodes and of moves would be passed with `operator` on `node`.
    pub fn excess_of_host(&self, task: &Task, operator: OperatorId, node: usize) -> f64 {
        let more = |load: f64, added: f64, limit: f64| excess(load + added, limit) - excess(load, limit);
        let needs = task.dag.operators[operator].needs;
        (0..3)
            .map(|resource| more(self.nodes[node][resource], needs[resource], task.capacity[node][resource]))
            .sum::<f64>()
            + more(self.state, task.state_moved(operator, node), task.state_limit)
    }

    pub fn of(&self, limit: Limit) -> f64 {
        match limit {
            Limit::Latency => self.latency,
            Limit::StateMoved => self.state,
            Limit::Capacity(node, resource) => self.nodes[node][resource],
            Limit::Bandwidth(link) => self.links[link],
            Limit::Support(_) => 0.0,
        }
    }

    /// Zero exactly if every limit holds.
    pub fn excess(&self, task: &Task) -> f64 {
        let nodes = self.nodes.as_flattened().iter().zip(task.capacity.as_flattened());
        let totals = [(&self.latency, &task.latency_limit), (&self.state, &task.state_limit)];
        nodes
            .chain(self.links.iter().zip(&task.bandwidth))
            .chain(totals)
            .map(|(&load, &limit)| excess(load, limit))
            .sum()
    }
}

impl Task<'_> {
    pub fn loads(&self, layout: &Layout) -> Loads {
        let mut loads = Loads {
            cost: 0.0,
            nodes: vec![[0.0; 3]; self.nodes],
            links: vec![0.0; self.links.len()],
            latency: 0.0,
            state: 0.0,
        };
        for operator in self.dag.ids() {
            layout.hosts[operator].into_iter().for_each(|node| loads.add_host(self, operator, node));
            for link in layout.copies(self, operator) {
                loads.links[link] += self.flow(operator);
                loads.cost += self.link_cost(operator, link);
            }
        }
        let delays = layout
            .routes
            .iter()
            .enumerate()
            .flat_map(|(edge, route)| route.iter().flatten().map(move |&link| self.link_delay(edge, link)));
        loads.latency += delays.sum::<f64>();
        loads
    }

    pub fn is_valid(&self, layout: &Layout) -> bool {
        let is_placed = |(host, candidates): (&Option<usize>, &Vec<usize>)| {
            host.is_some_and(|node| candidates.binary_search(&node).is_ok())
        };
        layout.hosts.iter().zip(&self.candidates).all(is_placed)
            && layout.routes.iter().all(Option::is_some)
            && self.loads(layout).excess(self) == 0.0
    }

    /// The limits that a whole layout passes.
    pub fn passed_limits(&self, layout: &Layout) -> Vec<Limit> {
        let (loads, hosted) = (self.loads(layout), || self.dag.operators.iter().zip(&layout.hosts));
        let is_passed = |&limit: &Limit| match limit {
            Limit::Support(node) => hosted().any(|(operator, host)| {
                *host == Some(node) && !self.instance.network.host(NodeId::new(node)).supports(&operator.kind)
            }),
            _ => !fits(loads.of(limit), self.amount(limit)),
        };
        self.limits().into_iter().filter(is_passed).collect()
    }

    /// `layout` is whole.
    pub fn plan(&self, layout: &Layout, context: &Context) -> Plan {
        let hosts: Vec<_> = self.dag.ids().zip(layout.hosts.iter().flatten().map(|&node| NodeId::new(node))).collect();
        let routes =
            self.dag.edges.iter().zip(layout.routes.iter().flatten()).filter(|(_, links)| !links.is_empty()).map(
                |(edge, links)| {
                    let path = std::iter::once(self.links[links[0]].from)
                        .chain(links.iter().map(|&link| self.links[link].to))
                        .collect();
                    Route { from: edge.from, to: edge.to, path }
                },
            );
        context.plan(Body::Placement(Placement { hosts, routes: routes.collect() }))
    }
}
