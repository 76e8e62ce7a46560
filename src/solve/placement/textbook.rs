//! `ilp-textbook` for placement and migration: the flow model alone. Exact.

use super::conflict::conclude;
use super::exact::flow_model::{FlowModel, Parts};
use super::exact::{Goal, Incumbent, cuts};
use super::layout::Layout;
use super::task::Task;
use crate::ilp::{Model, Solved};
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Stop, TEXTBOOK_LIMIT};

fn textbook_task<'a>(instance: &'a Instance, context: &Context) -> Result<Task<'a>, Stop> {
    let task = Task::new(instance, context)?;
    Stop::if_above(task.dag.edges.len() as f64 * task.links.len() as f64, TEXTBOOK_LIMIT, "flow variables")?;
    Ok(task)
}

pub fn model(instance: &Instance, context: &Context) -> Result<Model, Stop> {
    let task = textbook_task(instance, context)?;
    let model = FlowModel::new(&task, &Parts::all(&task));
    if model.has_all_paths {
        Ok(model.for_export())
    } else {
        Err(Stop::TooLarge("too many paths lead to sinks with deadlines".into()))
    }
}

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = textbook_task(instance, context)?;
    let (offer, bounded) =
        (|layout: &Layout| context.offer(task.plan(layout, context)), |bound| context.raise_bound(bound));
    let (best, mut model) = (Incumbent::new(&task, &offer), FlowModel::new(&task, &Parts::all(&task)));
    let solved = match model.solve_whole(Goal::Cost, context, &|layout| best.offer(layout), &bounded)?.0 {
        // Only plans that miss a limit by a hair keep HiGHS from ending in time without a proof.
        Solved::Bound(bound) if bound < best.cost() * (1.0 - 5e-7) && !context.deadline().passed() => {
            cuts::prove(model, Vec::new(), &best, &bounded, context)?.at_least(bound)
        }
        solved => solved,
    };
    conclude(&task, (solved, best.layout()), context)
}
