//! What a placement uses of each limit. An infinite limit is written as `null`.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    /// The cost of the links.
    pub network_usage: f64,
    /// What the nodes charge for cpu.
    pub price: f64,
    pub latency: Load,
    pub state_moved: Load,
    pub state_lost: f64,
    /// Those that host an operator.
    pub nodes: Vec<NodeUsage>,
    /// Those that a route uses.
    pub links: Vec<LinkUsage>,
    pub moves: Vec<Move>,
    pub sinks: Vec<Arrival>,
}

impl Usage {
    pub fn cost_of_moves(&self) -> f64 {
        crate::algo::unsigned_zero(self.moves.iter().map(|it| it.cost).sum())
    }

    pub fn total(&self) -> f64 {
        self.network_usage + self.price + self.cost_of_moves()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Arrival {
    pub sink: String,
    /// Milliseconds along its slowest path, against its deadline.
    pub done: Load,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Load {
    pub used: f64,
    pub limit: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NodeUsage {
    pub node: String,
    pub operators: Vec<String>,
    pub cpu: Load,
    pub memory: Load,
    pub power: Load,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LinkUsage {
    pub from: String,
    pub to: String,
    pub bandwidth: Load,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Move {
    pub operator: String,
    pub from: String,
    pub to: String,
    pub state: f64,
    /// Its old node is down.
    pub lost: bool,
    pub cost: f64,
}
