//! Branch and cut for binary programs with too many rows to list.
//!
//! HiGHS has no callback for lazy rows, so the tree is ours, on [an LP](super::lp) of either method. The root is cut until it
//! stalls, columns that cannot be in a better solution are dropped, and then each thread searches with an LP of its
//! own.
//!
//! | File | Job |
//! |---|---|
//! | `threads` | the loop of each thread, and the watch for a stall |
//! | `tree` | the open nodes, and the pool of rows |
//! | `worker` | one node: its LP, its rows and its heuristics |
//! | `branching` | the column to branch on |
//! | `neighbourhood` | a short search for better solutions among few columns |

mod branching;
mod neighbourhood;
#[cfg(test)]
mod tests;
mod threads;
mod tree;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::lp::{Lp, Pivoting, Relaxation, Setup, Start};
use super::{Limits, RELATIVE_GAP, Row};
use crate::algo::random::Random;
use crate::error::Error;

/// A row is violated if it falls short by more than this.
pub const VIOLATION: f64 = 1e-4;
/// A value this near to 0 or 1 counts as that.
const INTEGRALITY: f64 = 1e-6;
/// The root has stalled if its last rounds gained less than these shares of the gap and of the bound.
const STALLED_SHARE_OF_GAP: f64 = 0.01;
const STALLED_SHARE_OF_BOUND: f64 = 1e-4;
/// As a share of the cutoff. The simplex method closes a narrower gap.
const NARROW_GAP: f64 = 1e-4;
const ROOT_ROUNDS_PER_ROUNDING: usize = 12;
/// The root drops a row that has been slack in so many solves.
const ROOT_SLACK_AGE: u32 = 3;
/// The root is cut again unless fixing leaves over this share of its columns. With far fewer, more rows are cheap to find and
/// to carry.
const SETTLED_SHARE_OF_COLUMNS: f64 = 0.8;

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
    /// Those of the best solution. A program that tells them has its neighbourhoods searched.
    fn best_values(&self) -> Option<Vec<f64>> {
        None
    }
    /// Every cost is a multiple of this, or it is zero.
    fn unit(&self) -> f64 {
        0.0
    }
    fn bounded(&self, bound: f64);
    /// Whether another method has proved the best solution optimal, which ends the search.
    fn is_proved(&self) -> bool {
        false
    }
    /// The tree has stalled, and one of its threads is free to try another method for as long as that is `wanted`. Unless
    /// the thread `is_spare`, the tree waits for it.
    fn try_another_method(&self, _is_spare: bool, _wanted: &(dyn Fn() -> bool + Sync)) {}
    /// A guess at what branching on a column gains, until it has been tried.
    fn importance(&self, column: usize) -> f64 {
        self.costs()[column]
    }
    fn style(&self) -> Style {
        Style::DENSE
    }
    fn role(&self, _column: usize) -> Role {
        Role::Decision
    }
    /// `reduced_costs` holds what turning each column on adds to the bound, and those of distinct columns add up.
    /// Raises each by what must be on with it.
    fn sharpen(&self, _reduced_costs: &mut [f64]) {}
    /// A longer local search from the best solution, among what `values` favour. The tree asks ever more seldom.
    fn improve(&self, _values: &[f64], _random: &mut Random) {}
    /// Looks for better solutions on a spare thread, for as long as that is `wanted`.
    fn assist(&self, _wanted: &dyn Fn() -> bool, _random: &mut Random) {}
}

/// How to spend effort on a kind of program.
#[derive(Clone, Copy)]
pub struct Style {
    pivoting: Pivoting,
    /// An LP with so many rows goes to the first-order method.
    pub first_order_from: usize,
    /// A thread stops after so many nodes. Only a search that proves nothing has this limit.
    most_nodes: usize,
    /// A solution counts as better only by this share.
    tolerance: f64,
    /// A dive keeps the LP warm, and is followed up to this share of the gap above the best bound.
    dive_share: f64,
    /// The root is cut until so many rounds together have gained little.
    root_patience: usize,
    cut_rounds: usize,
    probed_columns: usize,
    /// A column is probed until each of its sides has been seen this often.
    trusted_after: u32,
}

impl Style {
    /// Few long rows, which come and go.
    pub const DENSE: Self = Self {
        pivoting: Pivoting { exact_edge_weights: false, pivots_of_probe: 40 },
        first_order_from: 3000,
        tolerance: RELATIVE_GAP,
        most_nodes: usize::MAX,
        dive_share: 0.5,
        root_patience: 8,
        cut_rounds: 3,
        probed_columns: 8,
        trusted_after: 2,
    };
    /// Cuts in a graph, whose bound can stand still for many rounds and then close the gap.
    pub const CUT_SETS: Self = Self { first_order_from: usize::MAX, root_patience: 60, cut_rounds: 10, ..Self::DENSE };
    /// Many short rows that stay, and many pivots a node.
    pub const SPARSE: Self = Self {
        pivoting: Pivoting { exact_edge_weights: true, pivots_of_probe: 30 },
        first_order_from: 800,
        tolerance: RELATIVE_GAP,
        most_nodes: usize::MAX,
        dive_share: 0.0,
        root_patience: 8,
        cut_rounds: 1,
        probed_columns: 4,
        trusted_after: 1,
    };

    /// For a search that proves nothing. It leaves a narrow gap open, which the simplex method would take long to close.
    pub fn brief(self, most_nodes: usize) -> Self {
        Self { most_nodes, tolerance: 2.0 * NARROW_GAP, ..self }
    }

    fn only_seeks_solutions(self) -> bool {
        self.most_nodes < usize::MAX
    }
}

/// The search branches on the first role that has a fractional column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Decision,
    /// Follows from the others, so that [`Program::round`] can read a solution without it.
    Implied,
}

/// The program without the columns that are known to be zero. Rows and values here use its own numbering.
struct Reduced<'a> {
    program: &'a dyn Program,
    original: Vec<u32>,
    renumbered: Vec<Option<u32>>,
    costs: Vec<f64>,
    roles: Vec<Role>,
}

fn is_integral(value: f64) -> bool {
    (value - value.round()).abs() < INTEGRALITY
}

impl<'a> Reduced<'a> {
    fn new(program: &'a dyn Program, original: Vec<u32>) -> Self {
        let mut renumbered = vec![None; program.costs().len()];
        for (&column, number) in original.iter().zip(0..) {
            renumbered[column as usize] = Some(number);
        }
        let costs = original.iter().map(|&column| program.costs()[column as usize]).collect();
        let roles = original.iter().map(|&column| program.role(column as usize)).collect();
        Self { program, original, renumbered, costs, roles }
    }

    /// No better solution lies where the bound reaches this.
    fn cutoff(&self) -> f64 {
        if self.program.is_proved() {
            return 0.0;
        }
        let best = self.program.best_cost();
        let margin = self.program.style().tolerance * best;
        best - margin.max(self.program.unit() - margin)
    }

    fn in_full(&self, values: &[f64]) -> Vec<f64> {
        let clean = |value: f64| if is_integral(value) { value.round() } else { value };
        self.renumbered.iter().map(|column| column.map_or(0.0, |column| clean(values[column as usize]))).collect()
    }

    /// Whether the first-order method would be slow to close the gap that `bound` leaves.
    fn is_narrow(&self, bound: f64) -> bool {
        bound > self.cutoff() * (1.0 - NARROW_GAP)
    }

    /// `bound` is the best that is known for the root.
    fn lp(&self, start: &Start, bound: f64, limits: Limits) -> Result<Lp<'a>, Error> {
        let program = self.program;
        let Style { pivoting, first_order_from, .. } = program.style();
        let is_first_order = start.rows.len() >= first_order_from && !self.is_narrow(bound);
        let costs = self.costs.clone();
        let setup = Setup { costs, typical_cost: program.best_cost(), is_first_order, pivoting, limits };
        Lp::new(setup, start, Arc::new(move || !program.is_proved()))
    }

    fn is_decided(&self, values: &[f64]) -> bool {
        values.iter().zip(&self.roles).all(|(&value, &role)| is_integral(value) || role == Role::Implied)
    }

    /// For each column, what turning it on adds to the bound of `relaxation`.
    fn reduced_costs(&self, relaxation: &Relaxation, fixed: impl Fn(usize) -> Option<bool>) -> Vec<f64> {
        let rise = |column: usize| match fixed(column) {
            None => relaxation.reduced[column].max(0.0),
            Some(true) => 0.0,
            Some(false) => f64::INFINITY,
        };
        let mut reduced_costs: Vec<_> =
            self.renumbered.iter().map(|own| own.map_or(f64::INFINITY, |own| rise(own as usize))).collect();
        self.program.sharpen(&mut reduced_costs);
        self.original.iter().map(|&column| reduced_costs[column as usize]).collect()
    }

    fn separate(&self, values: &[f64], effort: Effort, random: &mut Random) -> Vec<Arc<Row>> {
        let rows = self.program.separate(&self.in_full(values), effort, random);
        rows.iter().filter_map(|row| row.renumbered(|column| self.renumbered[column as usize])).map(Arc::new).collect()
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        self.program.round(&self.in_full(values), effort, random);
    }
}

/// Searches until the program's best solution is proved optimal, or time is up. Returns a lower bound.
pub fn solve(program: &dyn Program, first_rows: Vec<Row>, limits: Limits) -> Result<f64, Error> {
    solve_from(program, &Start::new(first_rows), limits)
}

fn solve_from(program: &dyn Program, start: &Start, limits: Limits) -> Result<f64, Error> {
    /// Ends the search on the spare thread, even where the root ends in a panic.
    struct ClearOnDrop<'a>(&'a AtomicBool);

    impl Drop for ClearOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(false, Ordering::Relaxed);
        }
    }

    let is_at_root = AtomicBool::new(true);
    let root = std::thread::scope(|scope| {
        let _clear = ClearOnDrop(&is_at_root);
        if limits.threads > 1 {
            let wanted = || is_at_root.load(Ordering::Relaxed) && !limits.deadline.passed();
            scope.spawn(move || program.assist(&wanted, &mut Random::new(!limits.seed)));
        }
        settle_root(program, start, limits)
    })?;
    match root {
        Root::Final { bound } => Ok(bound),
        Root::Open { bound, reduced, start } => threads::search(&reduced, &start, bound, limits),
    }
}

enum Root<'a> {
    /// It is proved, or time is up.
    Final { bound: f64 },
    /// With what the tree has to search.
    Open { bound: f64, reduced: Reduced<'a>, start: Start },
}

/// Cuts the root and fixes columns in turn, until few more are fixed.
fn settle_root<'a>(program: &'a dyn Program, start: &Start, limits: Limits) -> Result<Root<'a>, Error> {
    let best = program.best_cost();
    let affordable = (0..program.costs().len() as u32).filter(|&column| program.costs()[column as usize] < best);
    let mut reduced = Reduced::new(program, affordable.collect());
    let mut start = start.renumbered(|column| reduced.renumbered[column as usize]);
    let mut bound = 0.0;
    let mut random = Random::new(limits.seed);
    loop {
        if reduced.original.is_empty() {
            // Only the empty solution is left to try.
            reduced.round(&[], Effort::Node, &mut random);
            return Ok(Root::Final { bound: program.best_cost() });
        }
        let mut lp = reduced.lp(&start, bound, limits)?;
        let root = cut_root(&reduced, &mut lp, limits, &mut random)?;
        bound = root.bound.max(bound);
        let cutoff = reduced.cutoff();
        if bound >= cutoff {
            return Ok(Root::Final { bound: program.best_cost() });
        }
        if limits.deadline.passed() {
            return Ok(Root::Final { bound });
        }

        start = lp.start();
        let mut is_useful: Vec<_> =
            reduced.reduced_costs(&root, |_| None).into_iter().map(|rise| root.bound + rise < cutoff).collect();
        drop_implied(&start.rows, &mut is_useful);
        let useful =
            reduced.original.iter().zip(is_useful).filter_map(|(&column, is_useful)| is_useful.then_some(column));
        let smaller = Reduced::new(program, useful.collect());
        start = start.renumbered(|column| smaller.renumbered[reduced.original[column as usize] as usize]);
        let is_settled = smaller.original.len() as f64 > SETTLED_SHARE_OF_COLUMNS * reduced.original.len() as f64;
        reduced = smaller;
        if is_settled {
            return Ok(Root::Open { bound, reduced, start });
        }
    }
}

/// Adds violated rows until there are none or they no longer help, and returns the best relaxation.
fn cut_root(reduced: &Reduced, lp: &mut Lp, limits: Limits, random: &mut Random) -> Result<Relaxation, Error> {
    let mut best =
        Relaxation { bound: 0.0, estimate: 0.0, reduced: reduced.costs.clone(), tension: Vec::new(), values: None };
    let free = vec![None; reduced.costs.len()];
    let mut bounds = Vec::new();
    loop {
        let relaxation = lp.solve(&free, reduced.cutoff())?;
        let values = relaxation.values.clone();
        if relaxation.bound >= best.bound {
            best = relaxation;
            reduced.program.bounded(best.bound.min(reduced.program.best_cost()));
        }
        let Some(values) = values else { return Ok(best) };
        if best.bound >= reduced.cutoff() || limits.deadline.passed() {
            return Ok(best);
        }
        bounds.push(best.bound);
        lp.drop_slack_rows(ROOT_SLACK_AGE)?;
        if has_stalled(reduced, &bounds) || lp.add(&reduced.separate(&values, Effort::Root, random))? == 0 {
            // The first-order method spreads its values over many columns, which suits a neighbourhood more than rounding.
            let mut effort = Effort::Root;
            if lp.is_first_order() {
                neighbourhood::search(reduced, lp.rows(), &best, neighbourhood::FEWEST_NODES, limits, random)?;
                effort = Effort::Node;
            }
            if best.bound < reduced.cutoff() {
                reduced.round(&values, effort, random);
            }
            return Ok(best);
        }
        if bounds.len() % ROOT_ROUNDS_PER_ROUNDING == 0 {
            reduced.round(&values, Effort::Node, random);
        }
    }
}

/// Takes away each column that a row holds at zero, once those that are not `kept` are zero.
fn drop_implied(rows: &[Arc<Row>], kept: &mut [bool]) {
    let mut has_dropped = true;
    while std::mem::take(&mut has_dropped) {
        for row in rows.iter().filter(|row| row.side() == 0.0) {
            let has = |sign: f64| row.terms().any(|(column, by)| kept[column] && by * sign > 0.0);
            let has_negative = has(-1.0);
            if has(1.0) != has_negative && (has_negative || row.is_equation()) {
                for (column, _) in row.terms() {
                    kept[column] = false;
                }
                has_dropped = true;
            }
        }
    }
}

/// `bounds` has the root's bound after each round.
fn has_stalled(reduced: &Reduced, bounds: &[f64]) -> bool {
    let Some(earlier) = bounds.len().checked_sub(reduced.program.style().root_patience + 1) else { return false };
    let bound = bounds[bounds.len() - 1];
    let gain = bound - bounds[earlier];
    gain < STALLED_SHARE_OF_GAP * (reduced.cutoff() - bound) && gain < STALLED_SHARE_OF_BOUND * bound
}
