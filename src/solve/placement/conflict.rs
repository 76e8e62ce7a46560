//! Placement under changed limits, for the explanation of an instance without a plan.

use std::ops::ControlFlow;

use super::exact::{Goal, pursue};
use super::layout::Layout;
use super::local_search::{self, Schedule, THOROUGH};
use super::task::Task;
use crate::error::Error;
use crate::ilp::Solved;
use crate::solve::conflict::{Limited, Trial, by_tightening, explain};
use crate::solve::limits::{Limit, LimitSet};
use crate::solve::{Attempt, Context, Outcome, Stop};

const SEARCH: Schedule = Schedule { rounds_per_operator: 20, ..THOROUGH };

impl<'a> Limited<'a> for Task<'a> {
    fn limits(&self) -> &LimitSet<'a> {
        &self.limits
    }

    fn trial(&self, limits: LimitSet<'a>, context: &Context) -> Result<Trial, Error> {
        let task = self.under(limits);
        let (ending, layout) =
            match local_search::search(&task, None, SEARCH, 0, &|| context.deadline().passed(), |_| {
                ControlFlow::Break(())
            }) {
                None if !context.deadline().passed() => pursue(&task, Goal::AnyPlan, context)?,
                quick => (Solved::Bound(0.0), quick),
            };
        Ok(match layout {
            Some(layout) => Trial::Plan(self.passed_limits(&layout)),
            None if ending == Solved::Infeasible => Trial::Infeasible,
            None => Trial::Unknown,
        })
    }

    fn least(&self, limit: Limit, others: LimitSet<'a>, context: &Context) -> Result<Option<(f64, bool)>, Error> {
        if limit.is_list() || matches!(limit, Limit::Deadline(_)) {
            return by_tightening(self, limit, others, context);
        }
        let task = self.under(others);
        let (ending, layout) = pursue(&task, Goal::Load(limit), context)?;
        if layout.as_ref().is_some_and(|layout| self.is_valid(layout)) {
            return Err(Error::fault("an instance that was proved infeasible has a plan"));
        }
        let load = layout.map(|layout| task.loads(&layout).of(limit));
        Ok(load.map(|load| (load, matches!(ending, Solved::Bound(bound) if bound >= load * (1.0 - 1e-6)))))
    }
}

/// What an exact method says of its ending: with the conflict, if there is no plan.
pub fn conclude(task: &Task, (solved, layout): (Solved, Option<Layout>), context: &Context) -> Attempt {
    let Solved::Bound(bound) = solved else { return Ok(Outcome::Infeasible(explain(task, context)?)) };
    context.raise_bound(bound);
    layout.map(|layout| Outcome::Feasible(task.plan(&layout, context))).ok_or(Stop::OutOfTime)
}
