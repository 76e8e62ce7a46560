//! `select-composable`: a weighted set cover for each query, tied together by the rule that feeds form no cycle.

pub mod brute_force;
pub mod cuts;
mod first_order;
pub mod greedy;
mod incumbents;
mod layout;
pub mod local_search;
pub mod order_dp;
mod order_search;
mod pieces;
mod replan;
mod separation;
#[cfg(test)]
mod separation_tests;
mod set_cover;
pub mod textbook;

use self::cuts::Root;
use self::incumbents::Incumbents;
use super::parameter::Parameter;
use super::{Attempt, Context, forest};
use crate::problem::Instance;

/// From this many pieces on, a first-order method finds the root's rows sooner than the simplex method.
pub const FIRST_ORDER_FROM: Parameter = Parameter::integer("first_order_from", 2000);
/// The share of the time for the bound from carved pieces.
const CARVED_SHARE: f64 = 0.1;

pub fn auto(instance: &Instance, context: &Context) -> Attempt {
    if let Some(budget) = context.budget {
        return replan::solve(instance, budget, context, auto);
    }
    // This is the answer if the instance turns out too large to cut into pieces.
    if let Some(plan) = forest::one_provider_each(instance, context) {
        context.offer(plan);
    }
    // Uncut pieces cost no less than carved ones, and this bound needs no search.
    if let Some(bound) = forest::carved::lower_bound(instance, &context.for_share(CARVED_SHARE)) {
        context.raise_bound(bound.0);
    }
    let groups = pieces::groups(instance, context)?;
    Incumbents::new(&groups, context).prove_each(|incumbent, context| {
        let needs = &incumbent.group.needs;
        if needs.len() == 1 {
            return set_cover::prove(incumbent, context);
        }
        let pieces: usize = needs.iter().map(|need| need.providers.len()).sum();
        let root = if pieces < FIRST_ORDER_FROM.count(context) { Root::Simplex } else { Root::FirstOrder };
        cuts::prove(instance, incumbent, root, context)
    })
}
