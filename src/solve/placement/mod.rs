//! `placement` and `migration`: a node for each operator and a route for each edge, under five kinds of limit.

pub mod auto;
pub mod brute_force;
mod conflict;
pub mod exact;
pub mod heuristics;
mod layout;
pub mod local_search;
mod router;
mod task;
pub mod textbook;

use self::layout::Layout;
use self::task::Task;
use super::{Attempt, Context, Outcome};

/// What a heuristic says of the layout that it ended with.
fn conclude(task: &Task, layout: Option<Layout>, context: &Context) -> Attempt {
    Ok(match layout.filter(|layout| task.is_valid(layout)) {
        Some(layout) => Outcome::Feasible(task.plan(&layout, context)),
        None => Outcome::Unknown("it found no plan within the limits".into()),
    })
}
pub(super) fn route(
    instance: &crate::Instance,
    hosts: &[crate::model::ids::NodeId],
    context: &Context,
) -> Result<Option<crate::Plan>, super::Stop> {
    let task = Task::new(instance, context)?;
    let layout = Layout { hosts: hosts.iter().map(|node| Some(node.index())).collect(), ..Layout::empty(&task) };
    let routed = router::route_within_limits(&task, &layout, &|_, _| true).filter(|routed| task.is_valid(routed));
    Ok(routed.map(|routed| task.plan(&routed, context)))
}
