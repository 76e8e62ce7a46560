//! `ilp-textbook` for `project-relayed`: the multi-commodity flow model, for each attribute's tree. With x(a) = 1 if
//! the tree has arc a:
//!
//! ```text
//! minimise  Σ length(a) x(a)
//! f(t, ·) carries one unit from the root to t        for each terminal t
//! 0 ≤ f(t, a) ≤ x(a)
//! ```
//!
//! Exact, and exponential at worst.

use good_lp::{Expression, constraint};

use super::prove_each;
use crate::error::Error;
use crate::ilp::{Event, Model, Solved};
use crate::model::instance::Instance;
use crate::solve::{Attempt, Context, Stop, TEXTBOOK_LIMIT};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    prove_each(instance, context, |graph, best, context| {
        Stop::if_above(graph.arcs.len() as f64 * graph.terminals.len() as f64, TEXTBOOK_LIMIT, "flow variables")?;
        let mut model = Model::default();
        let taken: Vec<_> = graph.arcs.iter().map(|arc| model.binary(arc.length)).collect();
        for &terminal in &graph.terminals {
            context.in_time()?;
            let mut inflow = vec![Expression::default(); graph.vertices()];
            for (arc, &taken) in graph.arcs.iter().zip(&taken) {
                let flow = model.continuous(1.0);
                model.add(constraint!(flow <= taken));
                inflow[arc.to as usize] += flow;
                inflow[arc.from as usize] -= flow;
            }
            let balances = inflow.into_iter().enumerate().filter(|balance| balance.0 != graph.root);
            balances.for_each(|(vertex, inflow)| model.add(constraint!(inflow == f64::from(vertex == terminal))));
        }
        let solved = model.minimise(Some(best.length()), context.limits, &|event| {
            if let Event::Solution(values) = event {
                best.offer(
                    super::insertion::grow(&graph, graph.root, |arc| {
                        if values.is_on(taken[arc]) { 0.0 } else { f64::INFINITY }
                    })
                    .map(|arcs| graph.tree(arcs)),
                );
            }
        })?;
        match solved {
            Solved::Bound(bound) => Ok(bound),
            Solved::Infeasible => Err(Error::fault("HiGHS calls a Steiner problem infeasible that has a tree").into()),
        }
    })
}
