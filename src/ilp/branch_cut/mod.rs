//! Branch and cut for binary programs with too many rows to list.
//!
//! HiGHS has no callback for lazy rows, so the tree is ours and HiGHS solves its LPs. The root is cut until it
//! stalls, columns that cannot be in a better solution are dropped, and then each thread searches with an LP of its own.

mod tree;

use std::sync::Arc;

use super::lp::{Lp, Relaxation};
use super::{Limits, Row};
use crate::algo::random::Random;
use crate::error::Error;

/// Solutions within this share of the best are not searched for. `optimal` allows ten times as much.
const TOLERANCE: f64 = 1e-7;
/// A row is violated if it falls short by more than this.
pub const VIOLATION: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    Root,
    Node,
}

/// A binary program, known by its separation routine and its primal heuristic.
pub trait Program: Sync {
    fn costs(&self) -> &[f64];
    /// Rows that `values` violate. If all values are 0 or 1 and are no solution, there must be one.
    fn separate(&self, values: &[f64], effort: Effort, random: &mut Random) -> Vec<Row>;
    /// Looks for a better solution near `values`. If they are a solution, it must find one that costs no more.
    fn round(&self, values: &[f64], effort: Effort, random: &mut Random);
    fn best_cost(&self) -> f64;
    /// Every cost is a multiple of this, or it is zero.
    fn unit(&self) -> f64 {
        0.0
    }
    fn bounded(&self, bound: f64);
}

/// The program without the columns that are known to be zero. Rows and values here use its own numbering.
struct Reduced<'a> {
    program: &'a dyn Program,
    original: Vec<u32>,
    renumbered: Vec<Option<u32>>,
    costs: Vec<f64>,
}

fn is_whole(value: f64) -> bool {
    (value - value.round()).abs() < 1e-6
}

impl<'a> Reduced<'a> {
    fn new(program: &'a dyn Program, original: Vec<u32>) -> Self {
        let mut renumbered = vec![None; program.costs().len()];
        original.iter().zip(0..).for_each(|(&column, number)| renumbered[column as usize] = Some(number));
        let costs = original.iter().map(|&column| program.costs()[column as usize]).collect();
        Self { program, original, renumbered, costs }
    }

    /// No better solution lies where the bound reaches this.
    fn cutoff(&self) -> f64 {
        let (best, margin) = (self.program.best_cost(), TOLERANCE * self.program.best_cost());
        best - margin.max(self.program.unit() - margin)
    }

    fn in_full(&self, values: &[f64]) -> Vec<f64> {
        let clean = |value: f64| if is_whole(value) { value.round() } else { value };
        self.renumbered.iter().map(|column| column.map_or(0.0, |column| clean(values[column as usize]))).collect()
    }

    fn import(&self, terms: impl Iterator<Item = (u32, i32)>, at_least: i32) -> Arc<Row> {
        let terms = terms.filter_map(|(column, by)| Some((self.renumbered[column as usize]?, by))).collect();
        Arc::new(Row { terms, at_least })
    }

    fn separate(&self, values: &[f64], effort: Effort, random: &mut Random) -> Vec<Arc<Row>> {
        let rows = self.program.separate(&self.in_full(values), effort, random);
        rows.into_iter().map(|row| self.import(row.terms.into_iter(), row.at_least)).collect()
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        self.program.round(&self.in_full(values), effort, random);
    }
}

/// Searches until the program's best solution is proved optimal, or time is up. Returns a lower bound.
pub fn solve(program: &dyn Program, first_rows: Vec<Row>, limits: Limits) -> Result<f64, Error> {
    let affordable =
        (0..program.costs().len() as u32).filter(|&column| program.costs()[column as usize] < program.best_cost());
    let mut reduced = Reduced::new(program, affordable.collect());
    let mut rows: Vec<_> =
        first_rows.into_iter().map(|row| reduced.import(row.terms.into_iter(), row.at_least)).collect();
    let (mut bound, mut random) = (0.0, Random::new(limits.seed));
    loop {
        if bound >= reduced.cutoff() {
            return Ok(program.best_cost());
        }
        if reduced.original.is_empty() {
            // Only the empty solution is left to try.
            reduced.round(&[], Effort::Node, &mut random);
            return Ok(program.best_cost());
        }
        let mut lp = Lp::new(&reduced.costs, program.best_cost(), limits)?;
        lp.add(rows)?;
        let root = cut_root(&reduced, &mut lp, limits, &mut random)?;
        bound = root.bound.max(bound);
        if limits.deadline.passed() && bound < reduced.cutoff() {
            return Ok(bound);
        }
        let columns = reduced.original.iter().zip(&root.reduced);
        let useful = columns.filter(|(_, extra)| root.bound + extra.max(0.0) < reduced.cutoff());
        let smaller = Reduced::new(program, useful.map(|pair| *pair.0).collect());
        let carry = |row: &Arc<Row>| {
            smaller.import(row.terms.iter().map(|&(at, by)| (reduced.original[at as usize], by)), row.at_least)
        };
        rows = lp.rows().map(carry).collect();
        // With far fewer columns, more rows are cheap to find and to carry.
        let settled = 5 * smaller.original.len() > 4 * reduced.original.len();
        reduced = smaller;
        if settled && bound < reduced.cutoff() {
            return tree::search(&reduced, rows, bound, limits);
        }
    }
}

/// Adds violated rows until there are none or they no longer help, and returns the best relaxation.
fn cut_root(reduced: &Reduced, lp: &mut Lp, limits: Limits, random: &mut Random) -> Result<Relaxation, Error> {
    const PATIENCE: usize = 8;
    const ROUND_EVERY: usize = 12;
    let mut best = Relaxation { bound: 0.0, reduced: reduced.costs.clone(), values: None };
    let mut history = Vec::new();
    loop {
        let relaxation = lp.solve(limits.deadline, None)?;
        let values = relaxation.values.clone();
        if relaxation.bound >= best.bound {
            best = relaxation;
            reduced.program.bounded(best.bound.min(reduced.program.best_cost()));
        }
        let Some(values) = values.filter(|_| best.bound < reduced.cutoff() && !limits.deadline.passed()) else {
            return Ok(best);
        };
        history.push(best.bound);
        let gain = history.len().checked_sub(PATIENCE + 1).map(|earlier| best.bound - history[earlier]);
        let stalled =
            gain.is_some_and(|gain| gain < 0.01 * (reduced.cutoff() - best.bound) && gain < 1e-4 * best.bound);
        lp.drop_slack_rows(3)?;
        let finished = stalled || lp.add(reduced.separate(&values, Effort::Root, random))? == 0;
        if finished || history.len() % ROUND_EVERY == 0 {
            reduced.round(&values, if finished { Effort::Root } else { Effort::Node }, random);
        }
        if finished {
            return Ok(best);
        }
    }
}
