//! `ilp-cuts` for `project-relayed`: reduction tests and dual ascent, then branch and cut on what is left, with
//! x(a) = 1 if the tree has arc a:
//!
//! ```text
//! minimise  Σ length(a) x(a)
//! x(arcs into S) ≥ 1                     for each set S with a terminal and without the root
//! x(arcs into v) ≤ x(arcs out of v)      for each relay v
//! x(arcs into v) ≤ 1
//! ```
//!
//! The cuts of the dual ascent are the first rows, and maximum flows find the others. Exact, and exponential at worst.

use super::graph::Steiner;
use super::{Best, ascent, insertion, prove_each};
use crate::algo::deadline::Deadline;
use crate::algo::max_flow::FlowNetwork;
use crate::algo::random::Random;
use crate::ilp::Row;
use crate::ilp::branch_cut::{self, Effort, Program, VIOLATION};
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Stop};

const NESTED_CUTS: usize = 4;
const CUTS_PER_ROUND: usize = 400;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    prove_each(instance, context, |graph, best, context| {
        let (graph, bound) = ascent::reduce(graph, best, context);
        prove(&graph, bound, best, context)
    })
}

/// `bound` is known already.
pub(super) fn prove(graph: &Steiner, bound: f64, best: &Best, context: &Context) -> Result<f64, Stop> {
    if bound >= best.length() {
        return Ok(bound);
    }
    let ascent = ascent::ascend(graph, graph.root, context);
    if ascent.bound > ascent::cutoff(best.length(), graph.unit()) {
        return Ok(best.length());
    }
    let program = Cuts {
        graph,
        best,
        lengths: graph.arcs.iter().map(|arc| arc.length).collect(),
        unit: graph.unit(),
        deadline: context.deadline(),
    };
    Ok(branch_cut::solve(&program, ascent.cuts.into_iter().map(Row::at_least_one).collect(), context.limits)?
        .max(bound)
        .max(ascent.bound))
}

struct Cuts<'a> {
    graph: &'a Steiner,
    best: &'a Best,
    lengths: Vec<f64>,
    unit: f64,
    deadline: Deadline,
}

impl Cuts<'_> {
    fn degree_rows(&self, vertex: usize) -> impl Iterator<Item = Row> {
        let terms = |graph: &'_ crate::algo::graph::Digraph, sign: i32| {
            graph.steps(vertex as u32).iter().map(|step| (step.arc, sign)).collect::<Vec<_>>()
        };
        let entering = terms(&self.graph.backward, -1);
        let relays = (!self.graph.is_terminal[vertex])
            .then(|| Row::at_least([entering.clone(), terms(&self.graph.forward, 1)].concat(), 0));
        relays.into_iter().chain([Row::at_least(entering, -i32::from(vertex != self.graph.root))])
    }
}

impl Program for Cuts<'_> {
    fn costs(&self) -> &[f64] {
        &self.lengths
    }

    fn separate(&self, values: &[f64], _: Effort, random: &mut Random) -> Vec<Row> {
        let graph = self.graph;
        let mut network = FlowNetwork::new(graph.vertices());
        graph
            .arcs
            .iter()
            .zip(values)
            .filter(|arc| *arc.1 > 0.0)
            .for_each(|(arc, &value)| network.add(arc.from as usize, arc.to as usize, value));
        let (mut terminals, mut rows) = (graph.terminals.clone(), Vec::new());
        random.shuffle(&mut terminals);
        for terminal in terminals {
            for _ in 0..NESTED_CUTS {
                let Some(mut side) = network.cut_below(graph.root, terminal, 1.0 - 10.0 * VIOLATION) else { break };
                side.sort_unstable();
                let entering = side
                    .iter()
                    .flat_map(|&vertex| graph.backward.steps(vertex as u32))
                    .filter(|step| side.binary_search(&(step.to as usize)).is_err());
                let cut: Vec<_> = entering.map(|step| step.arc).collect();
                // With these arcs full, the next cut shares none with this one.
                cut.iter()
                    .map(|&arc| graph.arcs[arc as usize])
                    .for_each(|arc| network.add(arc.from as usize, arc.to as usize, 1.0));
                rows.push(Row::at_least_one(cut));
            }
            if rows.len() >= CUTS_PER_ROUND || (!rows.is_empty() && self.deadline.passed()) {
                break;
            }
        }
        rows.extend(
            (0..graph.vertices())
                .flat_map(|vertex| self.degree_rows(vertex))
                .filter(|row| row.shortfall(values) > VIOLATION),
        );
        rows
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        let tree = insertion::grow(self.graph, self.graph.root, |arc| self.lengths[arc] * (1.0 - values[arc]).max(0.0));
        let polished = tree.map(|tree| {
            if effort == Effort::Root { insertion::polish(self.graph, tree, random, self.deadline) } else { tree }
        });
        self.best.offer(polished.map(|tree| self.graph.tree(tree)));
    }

    fn best_cost(&self) -> f64 {
        self.best.length()
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn bounded(&self, _: f64) {}
}
