//! `brute-force` for placement and migration: every node for each operator and every simple path for each edge. Exact,
//! and exponential.

use super::layout::Layout;
use super::listing::Listing;
use super::task::Task;
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Outcome, conflict};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance, context)?;
    let offer = |layout: &Layout| context.offer(task.plan(layout, context));
    let mut listing = Listing::new(&task, &|loads| loads.cost, &offer, context.deadline())?;
    listing.run()?;
    Ok(match listing.best {
        Some(layout) => Outcome::Optimal { plan: task.plan(&layout, context), cost: listing.least },
        None => Outcome::Infeasible(conflict::explain(&task, context)?),
    })
}
