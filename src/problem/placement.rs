//! An instance as `placement` and `migration` see it: one DAG of operators, and the links to route it over.

use crate::compile;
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
}

impl PlacementData {
    pub fn new(world: &World) -> Result<Self, InputError> {
        let dag = compile::dag(world, world.spec.cost_model)?;
        let mut current = vec![None; dag.operators.len()];
        for (id, node) in &world.spec.current {
            if let Some(&operator) = dag.by_id.get(id) {
                current[operator] = Some(*node);
            }
        }
        Ok(Self { dag, graph: LinkGraph::new(&world.network)?, current })
    }
}
