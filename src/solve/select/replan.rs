//! `select-composable` within a limit on changes: the textbook model on the pieces that can pay, and on the groups that could
//! feed each other in a circle. Most circles close along old supplies, so those get rows of their own. Exact.

use good_lp::{Expression, Variable, constraint};

use super::pieces::{self, Form, Group};
use super::{greedy, textbook};
use crate::ilp::Model;
use crate::problem::Instance;
use crate::solve::budget::Budget;
use crate::solve::replanning::relaxed_first;
use crate::solve::{Attempt, Context};

/// Where at least one need in so many may change, the optimum without a limit may well keep it, and gets that share of the time.
const NEEDS_PER_CHANGE: usize = 4;
const UNLIMITED_SHARE: f64 = 0.4;

/// By query: the next on a shortest way along old supplies to `origin`, which it feeds, and the column by which it does.
fn upstream_of(group: &Group, origin: usize) -> Vec<Option<(usize, u32)>> {
    let mut toward = vec![None; group.needs.len()];
    let mut open = std::collections::VecDeque::from([origin]);
    while let Some(query) = open.pop_front() {
        let need = &group.needs[query];
        for &column in need.kept.iter().flatten() {
            if let Some(feeder) = need.feeders[column as usize].filter(|&feeder| toward[feeder as usize].is_none()) {
                toward[feeder as usize] = Some((query, column));
                open.push_back(feeder as usize);
            }
        }
    }
    toward
}

/// A query cannot take from one that it feeds by old supplies, unless one of those goes. `takes` is by query.
fn add_cycle_rows(model: &mut Model, group: &Group, takes: &[Vec<Variable>]) {
    for (feeder, customers) in group.customers().into_iter().enumerate() {
        let toward = upstream_of(group, feeder);
        for customer in customers.into_iter().filter(|customer| toward[customer.query as usize].is_some()) {
            let way = std::iter::successors(toward[customer.query as usize], |&(query, _)| toward[query]);
            let dropped: Expression = way.map(|(query, column)| 1 - takes[query][column as usize]).sum();
            model.add(constraint!(takes[customer.query as usize][customer.column as usize] <= dropped));
        }
    }
}

fn by_model(instance: &Instance, context: &Context) -> Attempt {
    let mut groups = Vec::new();
    for stream in instance.stream_ids() {
        groups.extend(pieces::of_stream(instance, context, stream, Form::Reduced)?.into_components());
    }
    let mut model = Model::default();
    let takes = textbook::formulate(&mut model, instance, &groups, context)?;
    let mut first = 0;
    for group in &groups {
        add_cycle_rows(&mut model, group, &takes[first..]);
        first += group.needs.len();
    }
    textbook::solve_formulated(model, &groups, &takes, None, context)
}

/// `unlimited` is an exact method for the problem without the limit.
pub fn solve(
    instance: &Instance,
    budget: Budget,
    context: &Context,
    unlimited: fn(&Instance, &Context) -> Attempt,
) -> Attempt {
    let is_generous = NEEDS_PER_CHANGE * budget.changes >= budget.kept.0.len();
    let first = if is_generous { unlimited } else { greedy::solve };
    relaxed_first(
        instance,
        context,
        UNLIMITED_SHARE,
        |context| first(instance, context),
        || by_model(instance, context),
    )
}
