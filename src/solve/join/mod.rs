//! `join`: an in-tree for each query, where links with equal content and ends are paid once.

pub mod brute_force;
mod derivations;
pub mod dp;
pub mod dp_plain;
mod forest;
pub mod greedy;
mod kernel;
mod link_costs;
mod link_index;
mod proof;
pub mod relayed;
mod remainder;
mod replan;
pub mod shared;
mod star;
mod table;
mod task;
#[cfg(test)]
mod tests;
pub mod textbook;
mod trace;

use self::forest::Forest;
use super::{Attempt, Context, Outcome};
use crate::problem::Instance;

pub fn auto(instance: &Instance, context: &Context) -> Attempt {
    if let Some(budget) = context.budget {
        return replan::solve(instance, budget, context, auto);
    }
    let tasks = task::tasks(instance)?;
    let mut forest = greedy::forest(&tasks, context);
    proof::prove_groups(&mut forest, context, |forest, group, context| match group {
        &[only] => Ok(dp::prove(forest, only, context)),
        _ => shared::prove(forest, group, context),
    })
}

/// Every stream goes straight to the query.
pub fn ship_all(instance: &Instance, context: &Context) -> Attempt {
    Ok(Outcome::Feasible(Forest::ship_all(&task::tasks(instance)?).plan(context)))
}
