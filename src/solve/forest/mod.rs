//! The problems in P. Each falls apart into groups that need one and the same data: the nodes that ask for
//! an attribute, the queries with equal results, or those that want a cell.
//! A group is served by a forest that grows from its providers.

pub mod attributes;
pub mod brute_force;
pub mod carved;
pub mod choices;
mod classes;
mod directory;
pub mod live;
pub mod no_sharing;
pub mod overlay;
pub mod poset;
mod replan;
mod span;
pub mod textbook;

use rayon::prelude::*;

use self::span::{Growth, Workspace};
use super::replanning::relaxed_first;
use super::{Attempt, Context, Outcome, Stop};
use crate::model::plan::Body;
use crate::model::units::Cost;
use crate::problem::{Instance, Plan, Problem};

/// Under a limit on changes, the optimum without it gets this share of the time. It gives a first plan and a bound.
const UNLIMITED_SHARE: f64 = 0.5;

pub fn auto(instance: &Instance, context: &Context) -> Attempt {
    solve_by(instance, context, Growth::exact_on(&instance.network))
}

/// Exact for any distances: Chu-Liu/Edmonds in each group, in O(m log² n) for m candidate arcs.
pub fn arborescence(instance: &Instance, context: &Context) -> Attempt {
    solve_by(instance, context, Growth::Arborescence)
}

fn solve_by(instance: &Instance, context: &Context, growth: Growth) -> Attempt {
    if let Some(budget) = context.budget {
        let unlimited = |context: &Context| solve_by(instance, context, growth);
        return relaxed_first(instance, context, UNLIMITED_SHARE, unlimited, || {
            replan::solve(instance, budget, context)
        });
    }
    let served = match context.problem {
        Problem::ProjectComposable => overlay::trees(instance, context, growth)?,
        Problem::SelectCarved => carved::carvings(instance, context, growth)?,
        _ => classes::feeds(instance, context, growth)?,
    };
    conclude(instance, context, growth, served)
}

/// The best plan with one provider a query, if there is one. It is a valid start where pieces are allowed.
pub fn one_provider_each(instance: &Instance, context: &Context) -> Option<Plan> {
    let served = classes::feeds(instance, context, Growth::exact_on(&instance.network)).ok()?;
    served.stop.is_none().then(|| context.plan(served.body))
}

/// The groups that were served, and why the others were not.
struct Served<B = Body> {
    body: B,
    cost: Cost,
    stop: Option<Stop>,
}

impl<B> Served<B> {
    fn map(self, wrap: impl FnOnce(B) -> Body) -> Served {
        Served { body: wrap(self.body), cost: self.cost, stop: self.stop }
    }
}

/// Serves the groups in parallel, until time is up.
fn serve_all<G: Sync, T: Send>(
    groups: &[G],
    context: &Context,
    serve: impl Fn(&G, &mut Workspace) -> Result<(T, Cost), Stop> + Sync,
) -> Served<Vec<T>> {
    let results: Vec<_> = groups
        .par_iter()
        .map_init(Workspace::default, |space, group| context.in_time().and_then(|()| serve(group, space)))
        .collect();
    let mut served = Served { body: Vec::with_capacity(groups.len()), cost: Cost(0.0), stop: None };
    for result in results {
        match result {
            Ok((part, cost)) => {
                served.body.push(part);
                served.cost += cost;
            }
            Err(stop) => {
                served.stop.get_or_insert(stop);
            }
        }
    }
    served
}

fn conclude(instance: &Instance, context: &Context, growth: Growth, served: Served) -> Attempt {
    let is_exact = growth == Growth::Arborescence || instance.network.is_symmetric();
    match served.stop {
        None if is_exact => Ok(Outcome::Optimal { plan: context.plan(served.body), cost: served.cost.0 }),
        None => {
            context.note("distances are not symmetric, so Prim's algorithm is only a heuristic here");
            Ok(Outcome::Feasible(context.plan(served.body)))
        }
        Some(stop) => {
            if is_exact {
                context.raise_bound(served.cost.0);
            }
            no_sharing::offer(instance, context)?;
            Err(stop)
        }
    }
}
