//! Queries to a merged DAG of operators, as in section II of the heterogeneous-networks paper.

pub mod builder;
mod conditions;
mod tree;

use self::builder::Builder;
use self::tree::Compiler;
use crate::error::InputError;
use crate::model::instance::Instance;
use crate::model::placement::Work;
use crate::model::placement::cost_model::CostModel;
use crate::model::placement::dag::Dag;
use crate::model::placement::fabric::Fabric;
use crate::model::problem::{Problem, QueryKind};

/// The instance's own operators, or else its queries compiled under `model`.
pub fn dag(instance: &Instance, model: CostModel) -> Result<Dag, InputError> {
    let mut operators = instance.terms.operators.clone();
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

impl Instance {
    /// The operators to place and the links to route them over, worked out when first asked for.
    pub(crate) fn work(&self) -> Result<&Work, InputError> {
        let work = self.workloads.placement.get_or_init(|| {
            let dag = dag(self, self.terms.cost_model)?;
            let mut current = vec![None; dag.operators.len()];
            for (id, node) in &self.terms.current {
                dag.by_id.get(id).into_iter().for_each(|&operator| current[operator] = Some(*node));
            }
            Ok(Work { dag, fabric: Fabric::new(&self.network)?, current })
        });
        work.as_ref().map_err(|error| self.locate(error.clone()))
    }

    /// Refuses an instance that `problem` does not take.
    pub(crate) fn prepare(&self, problem: Problem) -> Result<(), InputError> {
        match problem.kind() {
            QueryKind::Project | QueryKind::Select => self.holdings(problem).map(drop),
            QueryKind::Join => self.joins().map(drop),
            QueryKind::Any => self.work().map(drop),
        }
    }
}
