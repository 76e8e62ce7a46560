//! `ilp-shared`: many queries that share links. With y(s) = 1 if a query's tree takes step s of its recurrence, and
//! z(l) = 1 if link l is paid:
//!
//! ```text
//! minimise  Σ cost(l) z(l)
//! Σ y(steps that make a state) = Σ y(steps that use it)        for each state of each query; 1 for its last state
//! Σ y(steps of query q over l) ≤ z(l)                          for each query q and link l
//! ```
//!
//! The first rows alone describe each query's trees exactly, so only sharing makes the LP fractional. Before HiGHS
//! sees the model, a Lagrangian bound removes the steps that no better plan takes, which is often all of them.
//!
//! Exact, and exponential at worst. Where the steps are too many to list, it gives a plan and a bound.

mod cost_shares;
pub(super) mod lagrangian;
pub(super) mod mip;
mod unlisted;

use std::sync::Mutex;

use self::lagrangian::{Relaxation, Reporter};
use super::derivations::{Derivations, Ship};
use super::forest::Forest;
use super::link_index::LinkIndex;
use super::proof::prove_groups;
use super::{greedy, task};
use crate::algo::lock;
use crate::problem::Instance;
use crate::solve::parameter::Parameter;
use crate::solve::{Attempt, Context, Stop};

/// With more steps than this to list, a group gets only a plan and a bound.
pub const STEP_LIMIT: Parameter = Parameter::integer("step_limit", 30_000_000);
/// Listing the steps may take this share of the time, so that a group with too many still gets its plan and bound.
const LISTING_SHARE: f64 = 0.5;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    if let Some(budget) = context.budget {
        return super::replan::solve(instance, budget, context, solve);
    }
    let tasks = task::tasks(instance)?;
    prove_groups(&mut greedy::forest(&tasks, context), context, prove)
}

/// Improves the trees of `group`, and returns a bound for them.
pub fn prove(forest: &mut Forest, group: &[usize], context: &Context) -> Result<f64, Stop> {
    let mut link_index = LinkIndex::default();
    let mut budget = STEP_LIMIT.count(context);
    let listing = context.for_share(LISTING_SHARE);
    let list = |&task: &usize| Derivations::new(&forest.tasks[task], &mut link_index, &mut budget, &listing);
    let derivations = match group.iter().map(list).collect() {
        Ok(derivations) => derivations,
        Err(stop) => {
            match stop {
                Stop::Failed(_) => return Err(stop),
                Stop::TooLarge(reason) => context.note(reason),
                Stop::OutOfTime => context.note("there was no time to list the ways to join"),
            }
            return Ok(unlisted::improve_and_bound(forest, group, context));
        }
    };

    let start_cost = forest.cost_of(group);
    let is_only_group = group.len() == forest.tasks.len();
    let forest = Mutex::new(forest);
    let found = |trees: &[Vec<Ship>]| {
        let mut forest = lock(&forest);
        for (&task, ships) in group.iter().zip(trees) {
            for ship in ships {
                forest.trees[task][usize::from(ship.from)] = usize::from(ship.to);
            }
        }
        if is_only_group {
            context.offer(forest.plan(context));
        }
    };
    let reporter = Reporter { found: &found, context: is_only_group.then_some(*context) };
    let relaxation = Relaxation::new(derivations, link_index.costs, start_cost, reporter);
    Ok(mip::prune_and_solve(relaxation, context)?)
}
