//! `join` within a limit on changes: the textbook model, on the shipments that so few changes can give. Exact.

use super::link_index::LinkIndex;
use super::task::{self, Shipment, Task};
use super::{greedy, textbook};
use crate::algo::sorted_set;
use crate::problem::Instance;
use crate::problem::join::Members;
use crate::solve::budget::Budget;
use crate::solve::replanning::relaxed_first;
use crate::solve::{Attempt, Context, Stop};

/// Of the time, for the optimum without a limit. It gives a bound, and often keeps the limit.
const UNLIMITED_SHARE: f64 = 0.3;

/// No tree with `shipment` makes fewer changes. In any, each other member of its set sends within the set, and no other
/// member sends into it.
fn least_changes(task: &Task, kept: &[Option<usize>], Shipment { set, from, to }: Shipment) -> usize {
    let must_change = |&(member, old): &(usize, &Option<usize>)| {
        old.is_some_and(|old| {
            if member == from { old != to } else { task.is_within(set, old) != task.is_within(set, member) }
        })
    };
    kept.iter().enumerate().filter(must_change).count()
}

/// The sets that the streams of `task` may send. A tree that stays as it is needs no list of all connected ones.
fn sets(task: &Task, kept: &[Option<usize>], changes: usize) -> Result<Vec<Members>, Stop> {
    match kept.iter().copied().collect::<Option<Vec<_>>>() {
        Some(parents) if changes == 0 => {
            let sent = task.shipments(&parents).into_iter().map(|shipment| shipment.set);
            Ok(sorted_set(sent.filter(|&set| task.is_connected(set))))
        }
        _ => textbook::connected_sets(task),
    }
}

fn by_model(instance: &Instance, budget: Budget, context: &Context) -> Attempt {
    let tasks = task::tasks(instance)?;
    let mut link_index = LinkIndex::default();
    let mut options = Vec::new();
    let mut coefficients = 0.0;
    for task in &tasks {
        let kept = task.kept_parents(Some(budget));
        let is_in_reach = |shipment: Shipment| least_changes(task, &kept, shipment) <= budget.changes;
        let mut own = Vec::new();
        for set in sets(task, &kept, budget.changes)? {
            context.in_time()?;
            let count = task.shipments_of(set).filter(|&shipment| is_in_reach(shipment)).count();
            coefficients += count as f64 * textbook::coefficients_of(set);
            Stop::if_above(coefficients, textbook::COEFFICIENT_LIMIT, "or more coefficients")?;
            if count > 0 {
                own.extend(link_index.shipments(task, set).into_iter().filter(|&(shipment, _)| is_in_reach(shipment)));
            }
        }
        options.push(own);
    }
    textbook::solve_with(instance, &tasks, &options, &link_index, None, context)
}

/// `unlimited` is an exact method for the problem without the limit.
pub fn solve(
    instance: &Instance,
    budget: Budget,
    context: &Context,
    unlimited: fn(&Instance, &Context) -> Attempt,
) -> Attempt {
    let first = if budget.changes > 0 { unlimited } else { greedy::solve };
    let exact = || by_model(instance, budget, context);
    relaxed_first(instance, context, UNLIMITED_SHARE, |context| first(instance, context), exact)
}
