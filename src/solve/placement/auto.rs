//! `auto` for placement and migration. Exact; [`super::exact`] describes the method.

use super::conflict::conclude;
use super::exact::tuned;
use super::task::Task;
use crate::problem::Instance;
use crate::solve::{Attempt, Context};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance, context)?;
    let result =
        tuned(&task, task.start(context), context, &|layout| context.offer(task.plan(layout, context)), &|bound| {
            context.raise_bound(bound)
        })?;
    conclude(&task, result, context)
}
