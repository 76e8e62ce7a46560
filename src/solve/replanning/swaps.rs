//! `swaps`, after Gu, Gupta and Kumar: serves what is new without changing anything, and then makes the one change that
//! saves most, as often as the limit allows. Each of those steps is exact.

use std::sync::Mutex;

use crate::algo::lock;
use crate::model::needs::Supplies;
use crate::problem::{Instance, Plan};
use crate::solve::Budget;
use crate::solve::{Attempt, Context, Judgement, Listener, Outcome, Stop};

/// Of the time left, for one step.
const STEP_SHARE: f64 = 0.5;
/// A change must save this share of the cost.
const LEAST_GAIN: f64 = 1e-9;

/// Keeps the cheapest valid plan.
struct Cheapest<'a> {
    context: &'a Context<'a>,
    best: Mutex<Option<(f64, Plan)>>,
}

impl Listener for Cheapest<'_> {
    fn offer(&self, plan: Plan) {
        let Judgement::Valid(cost) = (self.context.judge)(&plan) else { return };
        let mut best = lock(&self.best);
        if best.as_ref().is_none_or(|&(least, _)| cost < least * (1.0 - LEAST_GAIN)) {
            *best = Some((cost, plan));
        }
    }
}

/// `exact` is `auto`.
pub fn solve(instance: &Instance, context: &Context, exact: impl Fn(&Context) -> Attempt) -> Attempt {
    let Some(running) = instance.running(context.problem)? else {
        return Ok(Outcome::Unknown("it needs a running plan".into()));
    };
    let cheapest = Cheapest { context, best: Mutex::new(None) };
    let step = |kept: &Supplies, changes: usize| {
        let budget = Some(Budget { kept, changes });
        match exact(&Context {
            budget,
            listener: &cheapest,
            explains: false,
            start: None,
            ..context.for_share(STEP_SHARE)
        }) {
            Ok(Outcome::Optimal { plan, .. } | Outcome::Feasible(plan)) => cheapest.offer(plan),
            Err(Stop::Failed(error)) => return Err(error),
            _ => {}
        }
        Ok(lock(&cheapest.best).clone().map(|(_, plan)| plan))
    };
    let most = instance.spec.change_limit.unwrap_or(usize::MAX).min(running.kept.0.len());
    // Where limits leave no plan without a change, the first changes go into finding one.
    let mut made = 0;
    let mut plan = loop {
        match step(&running.kept, made)? {
            Some(plan) => break plan,
            None if made == most || context.deadline().passed() => {
                return Ok(Outcome::Unknown("it found no plan within the limits".into()));
            }
            None => made += 1,
        }
    };
    for _ in made..most {
        context.offer(plan.clone());
        match step(&plan.supplies(instance)?, 1)? {
            Some(better) if better != plan => plan = better,
            _ => break,
        }
    }
    Ok(Outcome::Feasible(plan))
}
