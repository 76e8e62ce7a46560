//! `brute-force` for `joint`: every run and every transfer for each vertex that something needs. It leaves a branch only
//! when that has already passed a limit, a deadline or the best cost, or goes in a circle. Exact, and exponential.

use super::incumbent::Incumbent;
use super::state::State;
use super::task::{Task, Vertex};
use crate::model::limits::fits;
use crate::problem::Instance;
use crate::solve::limits::Limit;
use crate::solve::{Attempt, Context, Outcome, Stop, conflict};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance)?;
    Stop::if_above(task.nodes as f64, 6.0, "nodes")?;
    Stop::if_above(task.sinks.len() as f64, 5.0, "sinks")?;
    Stop::if_above(task.space.operators.len() as f64, 60.0, "operators")?;
    let offer = |solution: &super::solution::Solution| context.offer(task.plan(&solution.arcs, context));
    let best = Incumbent::new(&task, &offer);
    // The last is derived first. A deadline that cannot be met then ends the listing before the other sinks multiply it.
    let mut sinks = task.sinks.clone();
    sinks.sort_by_key(|&sink| task.amount(Limit::Deadline(sink)).is_finite());
    let mut open = sinks.into_iter().map(|sink| task.sink_vertex(sink)).collect();
    Listing { task: &task, context, state: State::new(&task), best: &best, steps: 0 }.extend(&mut open)?;
    Ok(match best.solution() {
        Some(solution) => Outcome::Optimal { plan: task.plan(&solution.arcs, context), cost: solution.cost },
        None => Outcome::Infeasible(conflict::explain(&task, context)?),
    })
}

struct Listing<'a> {
    task: &'a Task<'a>,
    context: &'a Context<'a>,
    state: State<'a>,
    best: &'a Incumbent<'a>,
    steps: u64,
}

impl Listing<'_> {
    fn depends_on(&self, vertex: Vertex, other: Vertex) -> bool {
        vertex == other
            || self.state.maker(vertex).is_some_and(|arc| self.task.tails(arc).any(|tail| self.depends_on(tail, other)))
    }

    /// When `vertex` is there, if the open vertices are there at once.
    fn earliest(&self, vertex: Vertex) -> f64 {
        self.state.maker(vertex).map_or(0.0, |arc| {
            self.task.tails(arc).map(|tail| self.earliest(tail)).fold(0.0, f64::max) + self.task.time(arc)
        })
    }

    fn is_late(&self) -> bool {
        self.task.sinks.iter().any(|&sink| {
            let deadline = self.task.amount(Limit::Deadline(sink));
            deadline.is_finite() && !fits(self.earliest(self.task.sink_vertex(sink)), deadline)
        })
    }

    /// `open` are the vertices that are needed and have no arc yet.
    fn extend(&mut self, open: &mut Vec<Vertex>) -> Result<(), Stop> {
        self.steps += 1;
        if self.steps.is_multiple_of(1 << 12) {
            self.context.in_time()?;
        }
        let (task, Some(vertex)) = (self.task, open.pop()) else {
            self.best.offer(&self.state.arcs());
            return Ok(());
        };
        for arc in task.arcs_into(vertex) {
            if self.state.cost + task.cost(arc) >= self.best.cost() * (1.0 - 1e-12)
                || task.tails(arc).any(|tail| self.depends_on(tail, vertex))
            {
                continue;
            }
            let before = open.len();
            open.extend(task.tails(arc).filter(|&tail| self.state.uses(tail) == 0));
            self.state.change([(vertex, Some(arc))]);
            if task.loads(arc).all(|load| self.state.excess(task.limit_number(load.0)) == 0.0) && !self.is_late() {
                self.extend(open)?;
            }
            self.state.undo();
            open.truncate(before);
        }
        open.push(vertex);
        Ok(())
    }
}
