//! The forest problems within a limit on changes: one arborescence over all systems, in which each change is a marked arc.

use super::choices::{Form, body, systems};
use crate::algo::budgeted::{self, Found, MarkedGraph};
use crate::algo::graph::Arc;
use crate::problem::Instance;
use crate::solve::budget::{Budget, too_few_changes};
use crate::solve::{Attempt, Context, Outcome};

pub fn solve(instance: &Instance, budget: Budget, context: &Context) -> Attempt {
    let systems = systems(instance, context, Form::Reduced)?;
    let root: usize = systems.iter().map(|system| system.choices.len()).sum();
    let mut graph = MarkedGraph { vertices: root + 1, arcs: Vec::new(), is_marked: Vec::new() };
    // By vertex.
    let mut first_arcs = Vec::new();
    for system in &systems {
        let first = first_arcs.len();
        for choices in &system.choices {
            let to = first_arcs.len() as u32;
            first_arcs.push(graph.arcs.len());
            for choice in choices {
                let from = choice.via.map_or(root, |via| first + via) as u32;
                graph.arcs.push(Arc { from, to, length: choice.cost.0 });
                graph.is_marked.push(choice.is_change);
            }
        }
    }
    let Found { tree, bound } = budgeted::minimum(&graph, budget.changes, context.deadline());
    let Some(tree) = tree else { return Ok(too_few_changes()) };
    let mut all_picks = tree.arcs.iter().zip(first_arcs).map(|(arc, first)| arc - first);
    let picks: Vec<_> = systems.iter().map(|system| all_picks.by_ref().take(system.choices.len()).collect()).collect();
    context.raise_bound(bound);
    Ok(Outcome::Feasible(context.plan(body(instance, context.problem, &systems, &picks)?)))
}
