//! `brute-force` for placement and migration: every node for each operator and every simple path for each edge. It
//! leaves a branch only when that has already passed a limit or the best cost. Exact, and exponential.

use super::layout::Layout;
use super::task::Task;
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Outcome, Stop, conflict};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance, context)?;
    Stop::if_above(task.nodes as f64, 10.0, "nodes")?;
    Stop::if_above(task.dag.edges.len() as f64, 16.0, "edges between operators")?;
    Stop::if_above(task.dag.operators.len() as f64, 20.0, "operators")?;
    Stop::if_above(task.candidates.iter().map(|nodes| nodes.len() as f64).product(), 1e7, "assignments")?;
    let mut listing = Listing { task: &task, context, layout: Layout::empty(&task), best: None };
    listing.place(0)?;
    Ok(match listing.best {
        Some((cost, layout)) => Outcome::Optimal { plan: task.plan(&layout, context), cost },
        None => Outcome::Infeasible(conflict::explain(&task, context)?),
    })
}

struct Listing<'a> {
    task: &'a Task<'a>,
    context: &'a Context<'a>,
    layout: Layout,
    best: Option<(f64, Layout)>,
}

impl Listing<'_> {
    /// The cost so far, unless nothing better can come of it.
    fn promising(&self) -> Result<Option<f64>, Stop> {
        self.context.in_time()?;
        let loads = self.task.loads(&self.layout);
        Ok((loads.excess(self.task) == 0.0 && self.best.as_ref().is_none_or(|best| loads.cost < best.0))
            .then_some(loads.cost))
    }

    /// Places the operators from the `done`-th on.
    fn place(&mut self, done: usize) -> Result<(), Stop> {
        let Some(cost) = self.promising()? else { return Ok(()) };
        let Some(&operator) = self.task.dag.order.get(done) else {
            self.context.offer(self.task.plan(&self.layout, self.context));
            self.best = Some((cost, self.layout.clone()));
            return Ok(());
        };
        for &node in &self.task.candidates[operator] {
            self.layout.hosts[operator] = Some(node);
            self.route(done, &self.task.dag.incoming[operator])?;
        }
        self.layout.hosts[operator] = None;
        Ok(())
    }

    /// Extends the route of the first of `edges` by one link in every way, then routes the others.
    fn route(&mut self, done: usize, edges: &[usize]) -> Result<(), Stop> {
        let Some((&edge, others)) = edges.split_first() else { return self.place(done + 1) };
        let (task, before) = (self.task, self.layout.routes[edge].clone());
        let [start, end] = [task.dag.edges[edge].from, task.dag.edges[edge].to]
            .map(|operator| self.layout.hosts[operator].unwrap_or(0));
        let links = before.clone().unwrap_or_default();
        let visited: Vec<_> =
            std::iter::once(start).chain(links.iter().map(|&link| task.links[link].to.index())).collect();
        if visited.last() == Some(&end) {
            self.layout.routes[edge] = Some(links);
            self.route(done, others)?;
        } else if self.promising()?.is_some() {
            for step in task.graph.forward.steps(visited[links.len()] as u32).iter().filter(|step| {
                !visited.contains(&(step.to as usize))
                    && task.link_cost(task.dag.edges[edge].from, step.arc as usize).is_finite()
            }) {
                self.layout.routes[edge] = Some([&links[..], &[step.arc as usize]].concat());
                self.route(done, edges)?;
            }
        }
        self.layout.routes[edge] = before;
        Ok(())
    }
}
