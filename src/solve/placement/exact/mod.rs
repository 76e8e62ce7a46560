//! The exact methods for placement and migration.
//!
//! `auto` takes a plan from local search and a bound from a Lagrangian relaxation, drops every host and link that
//! the relaxation shows to be in no better plan, and gives HiGHS the flow model of what is left, with rows that keep
//! neighbours from sharing a node on which they do not fit. Where that model is too large, the plan and the bound stand.

mod covers;
pub mod flow_model;
mod relaxation;

use std::ops::ControlFlow;
use std::sync::Mutex;

use self::flow_model::{Ending, Options};
use self::relaxation::Relaxation;
use super::layout::Layout;
use super::task::Task;
use super::{conflict, local_search};
use crate::algo::lock;
use crate::ilp::Model;
use crate::model::instance::Instance;
use crate::solve::{Attempt, Context, Outcome, Stop, TEXTBOOK_LIMIT};

/// Above this many flow variables, HiGHS would not get through the root in any usual time limit.
const TUNED_LIMIT: usize = 250_000;
const QUICK_EFFORT: usize = 15;

pub fn auto(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance, context)?;
    let result = tuned(&task, context, &|layout| context.offer(task.plan(layout, context)), &|bound| {
        context.raise_bound(bound)
    })?;
    conclude(&task, result, context)
}

fn textbook_task<'a>(instance: &'a Instance, context: &Context) -> Result<Task<'a>, Stop> {
    let task = Task::new(instance, context)?;
    Stop::if_above(task.dag.edges.len() as f64 * task.links.len() as f64, TEXTBOOK_LIMIT, "flow variables")?;
    Ok(task)
}

pub fn model(instance: &Instance, context: &Context) -> Result<Model, Stop> {
    let (task, mut model) = (textbook_task(instance, context)?, Model::default());
    flow_model::build(&task, &Options::plain(&task), &mut model);
    Ok(model)
}

/// `ilp-textbook`: the flow model alone.
pub fn textbook(instance: &Instance, context: &Context) -> Attempt {
    let task = textbook_task(instance, context)?;
    let offer = |layout: &Layout| context.offer(task.plan(layout, context));
    conclude(
        &task,
        flow_model::solve(&task, &Options::plain(&task), context, &offer, &|bound| context.raise_bound(bound))?,
        context,
    )
}

fn conclude(task: &Task, (ending, layout): (Ending, Option<Layout>), context: &Context) -> Attempt {
    let Ending::Bound(bound) = ending else { return Ok(Outcome::Infeasible(conflict::explain(task, context)?)) };
    context.raise_bound(bound);
    layout.map(|layout| Outcome::Feasible(task.plan(&layout, context))).ok_or(Stop::OutOfTime)
}

pub fn tuned(
    task: &Task,
    context: &Context,
    found: &(dyn Fn(&Layout) + Sync),
    bounded: &(dyn Fn(f64) + Sync),
) -> Result<(Ending, Option<Layout>), Stop> {
    let best = Mutex::new(None::<(f64, Layout)>);
    let best_cost = || lock(&best).as_ref().map_or(f64::INFINITY, |best| best.0);
    let best_layout = || lock(&best).as_ref().map(|best| best.1.clone());
    let keep = |layout: &Layout| {
        let cost = task.loads(layout).cost;
        if cost < best_cost() {
            *lock(&best) = Some((cost, layout.clone()));
            found(layout);
        }
    };
    let search = |effort, round: u64, share| {
        local_search::search(
            task,
            best_layout(),
            effort,
            context.seed().wrapping_add(round),
            context.deadline().part(share),
            |layout| {
                keep(layout);
                ControlFlow::Continue(())
            },
        )
    };
    search(QUICK_EFFORT, 0, 0.1);
    let mut relaxation = Relaxation::new(task);
    let mut effort = local_search::ROUNDS_PER_OPERATOR / 2;
    for round in 1.. {
        let deadline = context.deadline().part(0.3);
        rayon::join(|| relaxation.raise(&best_cost, deadline, bounded), || search(effort, round, 0.3));
        let (bound, cost) = (relaxation.bound, best_cost());
        if bound.is_infinite() {
            return Ok((Ending::Infeasible, None));
        }
        if bound >= cost * (1.0 - 1e-7) || context.time_left().as_secs_f64() < 0.01 {
            break;
        }
        let options = Options { start: best_layout(), covers: true, ..relaxation.useful_parts(cost) };
        if options.links.iter().map(Vec::len).sum::<usize>() <= TUNED_LIMIT {
            let (ending, _) = flow_model::solve(task, &options, context, &keep, bounded)?;
            return Ok((
                if let Ending::Bound(proved) = ending { Ending::Bound(proved.max(bound)) } else { ending },
                best_layout(),
            ));
        }
        context.note("the integer program is out of reach; the bound is Lagrangian");
        effort = effort.saturating_mul(2).min(1 << 20);
    }
    Ok((Ending::Bound(relaxation.bound.min(best_cost())), best_layout()))
}
