//! Where no plan keeps the limit on changes, a bisection finds the least limit that one does.

use std::sync::Mutex;

use crate::algo::lock;
use crate::problem::{Instance, Plan};
use crate::solve::Budget;
use crate::solve::{Attempt, Context, Listener, Outcome, Stop};
use crate::wording::counted;

/// Of the time left, for one limit.
const TRIAL_SHARE: f64 = 0.3;

/// Keeps the fewest changes that any plan has had.
struct Tally<'a> {
    instance: &'a Instance,
    budget: Budget<'a>,
    fewest: Mutex<Option<usize>>,
}

impl Listener for Tally<'_> {
    fn offer(&self, plan: Plan) {
        let Ok(changes) = self.budget.changes_in(self.instance, &plan) else { return };
        let mut fewest = lock(&self.fewest);
        *fewest = Some(fewest.map_or(changes, |known| known.min(changes)));
    }
}

impl Tally<'_> {
    /// Returns the reason, if it is proved that `context` has no plan.
    fn trial(&self, context: Context, method: &impl Fn(&Context) -> Attempt) -> Result<Option<String>, Stop> {
        match method(&Context { listener: self, ..context }) {
            Ok(Outcome::Infeasible(reason)) => return Ok(Some(reason)),
            Ok(Outcome::Optimal { plan, .. } | Outcome::Feasible(plan)) => self.offer(plan),
            Err(Stop::Failed(error)) => return Err(error.into()),
            _ => {}
        }
        Ok(None)
    }

    fn fewest(&self) -> Option<usize> {
        *lock(&self.fewest)
    }
}

/// `method` is exact, and knows the limit.
pub fn with_fewest_changes(instance: &Instance, context: &Context, method: impl Fn(&Context) -> Attempt) -> Attempt {
    let Some(budget) = context.budget else { return method(context) };
    let quiet = Context { explains: false, ..*context };
    let outcome = method(&quiet)?;
    if !context.explains || !matches!(outcome, Outcome::Infeasible(_)) {
        return Ok(outcome);
    }
    let tally = Tally { instance, budget, fewest: Mutex::new(None) };
    if let Some(reason) = tally.trial(Context { budget: None, ..context.for_share(TRIAL_SHARE) }, &method)? {
        return Ok(Outcome::Infeasible(format!("There is no plan, whatever changes. {reason}")));
    }
    let mut too_few = budget.changes;
    while let Some(enough) = tally.fewest().filter(|&enough| enough > too_few + 1) {
        // A failure seldom needs many changes, so the limit doubles before it is bisected.
        let changes = (2 * too_few + 1).min(too_few.midpoint(enough));
        let trial = Context { budget: Some(Budget { changes, ..budget }), ..quiet.for_share(TRIAL_SHARE) };
        if tally.trial(trial, &method)?.is_some() {
            too_few = changes;
        } else if tally.fewest() == Some(enough) {
            break;
        }
    }
    let lead = format!("No plan makes at most {}", counted(too_few, "change"));
    Ok(Outcome::Infeasible(match tally.fewest() {
        Some(fewest) if fewest == too_few + 1 => {
            context.listener.needs_changes(fewest);
            format!("No plan keeps the limit on changes. The fewest that give a plan are {fewest}.")
        }
        Some(enough) => format!("{lead}, and one makes {enough}. There was no time to try those between."),
        None => format!("{lead}. There was no time to find one with more."),
    }))
}
