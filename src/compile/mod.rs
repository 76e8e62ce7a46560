//! Queries to a merged DAG of operators, as in section II of the heterogeneous-networks paper.

pub mod builder;
mod conditions;
mod tree;

use self::builder::Builder;
use self::tree::Compiler;
use crate::error::InputError;
use crate::model::cost_model::CostModel;
use crate::model::dag::Dag;
use crate::model::world::World;

/// The instance's own operators, or else its queries compiled under `model`.
pub fn dag(instance: &World, model: CostModel) -> Result<Dag, InputError> {
    let mut operators = instance.spec.operators.clone();
    if operators.is_empty() {
        let mut compiler = Compiler::new(instance, Builder::new(model));
        instance
            .queries
            .iter()
            .try_for_each(|query| compiler.query(query).map_err(|cause| query.error("query", cause)))?;
        operators = compiler.builder.operators;
    }
    Dag::new(operators).map_err(|_| InputError::new("operators", "their inputs form a cycle"))
}
