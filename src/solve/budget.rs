//! The limit on changes, as a solver gets it.

use super::Outcome;
use crate::error::InputError;
use crate::model::needs::{Need, Supplies, Supply};
use crate::problem::{Instance, Plan, Problem};

/// At most so many of these needs may get another supply.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub kept: &'a Supplies,
    pub changes: usize,
}

impl<'a> Budget<'a> {
    /// `None` if every plan keeps the limit.
    pub fn of(instance: &'a Instance, problem: Problem) -> Result<Option<Self>, InputError> {
        let (Some(running), Some(changes)) = (instance.running(problem)?, instance.spec.change_limit) else {
            return Ok(None);
        };
        Ok((changes < running.kept.0.len()).then_some(Self { kept: &running.kept, changes }))
    }

    /// The old supply of a need that has just one.
    pub(super) fn supply_of(self, need: Need) -> Option<Supply> {
        self.kept.get(need)?.first().copied()
    }

    pub(super) fn changes_in(self, instance: &Instance, plan: &Plan) -> Result<usize, InputError> {
        Ok(self.kept.changed_in(&plan.supplies(instance)?).count())
    }
}

pub fn too_few_changes() -> Outcome {
    Outcome::Infeasible("no plan keeps the limit on changes".into())
}
