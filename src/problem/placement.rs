//! An instance as `placement` and `migration` see it: one DAG of operators, and the links to route it over.

use crate::compile::{self, Compiled};
use crate::error::InputError;
use crate::model::dag::Dag;
use crate::model::ids::NodeId;
use crate::model::link_graph::LinkGraph;
use crate::model::world::World;

#[derive(Debug)]
pub struct PlacementData {
    pub dag: Dag,
    pub graph: LinkGraph,
    /// By operator: where it runs now.
    pub current: Vec<Option<NodeId>>,
    /// The ids of corrections that name no operator.
    pub unused: Vec<String>,
}

impl PlacementData {
    pub fn new(world: &World) -> Result<Self, InputError> {
        let Compiled { operators, unused, .. } = match &world.spec.operators[..] {
            [] => compile::as_written(world).map_err(|refusal| refusal.in_world(world))?,
            listed => Compiled { operators: listed.to_vec(), ..Compiled::default() },
        };
        let dag = Dag::new(operators).map_err(|_| InputError::new("operators", "their inputs form a cycle"))?;
        let mut current = vec![None; dag.operators.len()];
        for (id, node) in &world.spec.current {
            if let Some(operator) = dag.find(id) {
                current[operator] = Some(*node);
            }
        }
        Ok(Self { dag, graph: LinkGraph::new(&world.network)?, current, unused })
    }
}
