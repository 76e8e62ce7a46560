//! Why an instance has no plan: a set of limits that cannot all hold, none of them idle, and how far one must give.

use std::ops::ControlFlow;

use super::exact::{Goal, pursue};
use super::layout::Layout;
use super::local_search::{self, Schedule, THOROUGH};
use super::task::{Limit, Task};
use crate::error::Error;
use crate::ilp::Solved;
use crate::model::limits::fits;
use crate::solve::{Attempt, Context, Outcome, Stop};

const SEARCH: Schedule = Schedule { rounds_per_operator: 20, ..THOROUGH };
const NAMED: usize = 12;
const RELAXATIONS: usize = 3;

struct Inquiry<'a> {
    task: &'a Task<'a>,
    context: Context<'a>,
    /// Whether a test ran out of time, so that the set may hold idle limits.
    unsure: bool,
}

fn refuted() -> Error {
    Error::fault("an instance that was proved infeasible has a plan")
}

impl Inquiry<'_> {
    /// A plan under just these limits, and whether it is proved that there is none.
    fn attempt(&mut self, limits: &[Limit]) -> Result<(Option<Layout>, bool), Error> {
        let (task, context) = (self.task.with_only(limits), self.context.until(self.context.deadline().part(0.3)));
        let quick =
            local_search::search(&task, None, SEARCH, 0, &|| context.deadline().passed(), |_| ControlFlow::Break(()));
        if quick.is_some() || context.deadline().passed() {
            self.unsure |= quick.is_none();
            return Ok((quick, false));
        }
        let (ending, layout) = pursue(&task, Goal::AnyPlan, &context)?;
        self.unsure |= ending != Solved::Infeasible && layout.is_none();
        Ok((layout, ending == Solved::Infeasible))
    }

    /// Starts without limits, and adds those that each plan passes until none is left. Most limits never come up.
    fn suspects(&mut self) -> Result<Vec<Limit>, Error> {
        let mut kept = Vec::new();
        loop {
            match self.attempt(&kept)? {
                (Some(layout), _) if !self.task.passed_limits(&layout).is_empty() => {
                    kept.extend(self.task.passed_limits(&layout))
                }
                (Some(_), _) => return Err(refuted()),
                (None, true) => return Ok(kept),
                (None, false) => {
                    return Ok(kept
                        .iter()
                        .copied()
                        .chain(self.task.limits().into_iter().filter(|limit| !kept.contains(limit)))
                        .collect());
                }
            }
        }
    }

    /// Junker's QuickXplain: the part of `suspects` that conflicts with `kept`, given that all of them do.
    fn narrow(&mut self, kept: &[Limit], test_kept: bool, suspects: &[Limit]) -> Result<Vec<Limit>, Error> {
        if test_kept && self.attempt(kept)?.1 {
            return Ok(Vec::new());
        }
        if suspects.len() <= 1 || self.context.deadline().passed() {
            self.unsure |= suspects.len() > 1;
            return Ok(suspects.to_vec());
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        let of_second = self.narrow(&[kept, first].concat(), true, second)?;
        let of_first = self.narrow(&[kept, &of_second].concat(), !of_second.is_empty(), first)?;
        Ok([of_first, of_second].concat())
    }

    /// The least that `limit` can be for a plan to exist under the other `limits`.
    fn least(&self, limit: Limit, limits: &[Limit]) -> Result<Option<String>, Error> {
        let task = self.task.with_only(&limits.iter().copied().filter(|&other| other != limit).collect::<Vec<_>>());
        let (ending, layout) =
            pursue(&task, Goal::Load(limit), &self.context.until(self.context.deadline().part(0.5)))?;
        if layout.as_ref().is_some_and(|layout| self.task.is_valid(layout)) {
            return Err(refuted());
        }
        Ok(layout.map(|layout| {
            let load = task.loads(&layout).of(limit);
            let is_least = matches!(ending, Solved::Bound(bound) if bound >= load * (1.0 - 1e-6));
            // Rounded up, so that the figure as printed is enough.
            let rounded = |value: f64| format!("{value:.8e}").parse::<f64>().unwrap_or(value);
            let amount = if fits(load, rounded(load)) { rounded(load) } else { rounded(load * (1.0 + 1e-8)) };
            match limit {
                Limit::Support(_) => format!("{} are not restricted", self.task.describe(limit)),
                _ => format!(
                    "{} rises to {amount}{}",
                    self.task.describe(limit),
                    if is_least { "" } else { " (less may do)" }
                ),
            }
        }))
    }

    fn remedies(&self, conflict: &[Limit], limits: &[Limit]) -> Result<Vec<String>, Error> {
        let found = conflict.iter().take(NAMED).filter_map(|&limit| self.least(limit, limits).transpose());
        found.take(RELAXATIONS).collect()
    }
}

/// `task` is known to have no plan.
pub fn explain(task: &Task, context: &Context) -> Result<String, Error> {
    if !context.explains {
        return Ok("no plan keeps all the limits".into());
    }
    let (limits, whole_time) = (task.limits(), context.until(context.deadline().part(0.8)));
    let mut inquiry = Inquiry { task, context: context.until(context.deadline().part(0.6)), unsure: false };
    let suspects = inquiry.suspects()?;
    let conflict = inquiry.narrow(&[], false, &suspects)?;
    if conflict.is_empty() {
        return Ok("even without limits, some operator has no node that its inputs and its state can reach, and that reaches its consumers".into());
    }
    let mut names: Vec<_> = conflict.iter().take(NAMED).map(|&limit| task.describe(limit)).collect();
    names.extend((conflict.len() > NAMED).then(|| format!("{} more", conflict.len() - NAMED)));
    let lead = if conflict.len() == 1 { "This limit cannot hold" } else { "These limits cannot all hold" };
    let mut text = format!(
        "{lead}{}: {}.",
        if inquiry.unsure { " (there was no time to rule out more)" } else { "" },
        names.join("; ")
    );
    inquiry.context = whole_time;
    for (outcome, within) in
        [("A plan exists", &limits), ("That conflict ends, though it may not be the only one,", &conflict)]
    {
        let remedies = inquiry.remedies(&conflict, within)?;
        if !remedies.is_empty() {
            text += &format!(" {outcome} if {}.", remedies.join(", or if "));
            break;
        }
    }
    Ok(text)
}

/// What an exact method says of its ending: with the conflict, if there is no plan.
pub fn conclude(task: &Task, (solved, layout): (Solved, Option<Layout>), context: &Context) -> Attempt {
    let Solved::Bound(bound) = solved else { return Ok(Outcome::Infeasible(explain(task, context)?)) };
    context.raise_bound(bound);
    layout.map(|layout| Outcome::Feasible(task.plan(&layout, context))).ok_or(Stop::OutOfTime)
}
