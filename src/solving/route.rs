//! The shared router, for solvers that choose only the nodes.

use crate::algo::pool::in_pool;
use crate::check::check;
use crate::error::Error;
use crate::model::ids::NodeId;
use crate::problem::{Instance, Plan, Problem};
use crate::solve::{Budget, Context};
use crate::view::plan::Parts;

/// A valid plan with a node for each operator from `hosts`, and routes from the router that the built-in heuristics use.
///
/// Unlike cheapest routes, these go round full links, share links under multicast, and hurry where a latency limit or a
/// deadline asks for it. The router is a heuristic: `None` means that it found no valid plan, not that there is none.
pub fn route(instance: &Instance, problem: Problem, hosts: &[NodeId]) -> Result<Option<Plan>, Error> {
    // This refuses another problem, and hosts that do not fit the instance.
    Plan::from_parts(instance, problem, Parts::Placement { hosts: hosts.to_vec(), routes: Vec::new() })?;
    let context = Context { budget: Budget::of(instance, problem)?, ..Context::detached(problem) };
    let Some(plan) = in_pool(|| context.route(instance, hosts))? else { return Ok(None) };
    match check(instance, &plan)?.violations.first() {
        Some(violation) => Err(Error::fault(format!("the router's plan fails the check: {violation}"))),
        None => Ok(Some(plan)),
    }
}
