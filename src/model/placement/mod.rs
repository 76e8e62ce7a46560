//! What the placement and migration problems are about: operators, the links between nodes, and the limits of both.

pub mod cost_model;
pub mod dag;
pub mod fabric;

use self::cost_model::CostModel;
use self::dag::{Dag, Operator};
use self::fabric::Fabric;
use super::ids::NodeId;

/// What a node has and an operator needs, in this order.
pub const RESOURCES: [&str; 3] = ["cpu", "memory", "power"];
pub type Resources = [f64; 3];

/// A limit holds to this share.
pub const LIMIT_TOLERANCE: f64 = 1e-9;

pub fn fits(load: f64, limit: f64) -> bool {
    load <= limit * (1.0 + LIMIT_TOLERANCE)
}

/// What a node offers. A limit that the instance omits is infinite.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub capacity: Resources,
    pub speed: f64,
    pub kinds: Option<Vec<String>>,
    pub cluster: Option<String>,
}

impl Host {
    pub const UNLIMITED: Self = Self { capacity: [f64::INFINITY; 3], speed: 1.0, kinds: None, cluster: None };

    pub fn supports(&self, operator: &Operator) -> bool {
        operator.is_source()
            || operator.is_sink()
            || self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&operator.kind))
    }
}

/// What an instance states for these problems alone.
#[derive(Debug)]
pub struct Terms {
    /// Empty if the operators are to be compiled from the queries.
    pub operators: Vec<Operator>,
    pub cost_model: CostModel,
    pub unicast: bool,
    /// Milliseconds.
    pub latency_limit: f64,
    /// Bytes of state that one migration may move.
    pub state_limit: f64,
    /// Seconds.
    pub horizon: f64,
    pub current: Vec<(String, NodeId)>,
}

#[derive(Debug)]
pub struct Work {
    pub dag: Dag,
    pub fabric: Fabric,
    /// By operator: where it runs now.
    pub current: Vec<Option<NodeId>>,
}
