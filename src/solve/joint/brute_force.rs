//! `brute-force` for `joint`: every run and every transfer for each vertex that something needs. It leaves a branch only
//! when that has already passed a limit or the best cost, or goes in a circle. Exact, and exponential.

use super::incumbent::Incumbent;
use super::state::State;
use super::task::{Task, Vertex};
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Outcome, Stop, conflict};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance)?;
    Stop::if_above(task.nodes as f64, 6.0, "nodes")?;
    Stop::if_above(task.sinks.len() as f64, 5.0, "sinks")?;
    Stop::if_above(task.space.operators.len() as f64, 60.0, "operators")?;
    let offer = |solution: &super::solution::Solution| context.offer(task.plan(&solution.arcs, context));
    let best = Incumbent::new(&task, &offer);
    let mut open = task.sinks.iter().map(|&sink| task.sink_vertex(sink)).collect();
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
            if task.loads(arc).all(|load| self.state.excess(task.limit_number(load.0)) == 0.0) {
                self.extend(open)?;
            }
            self.state.undo();
            open.truncate(before);
        }
        open.push(vertex);
        Ok(())
    }
}
