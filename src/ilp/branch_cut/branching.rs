//! The column to branch on: by pseudo-costs, which strong branching starts off.

use std::sync::{Arc, Mutex};

use super::{INTEGRALITY, Reduced, is_integral};
use crate::algo::lock;
use crate::error::Error;
use crate::ilp::lp::{Lp, Relaxation, Start};

/// In the score of a column, each side gains at least this share of the gap, so that the other side still counts.
const LEAST_GAIN: f64 = 1e-6;
/// In the guess for a column, beside its importance. A run may cost nothing itself, and yet hold much in place.
const TENSION_WEIGHT: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Branch {
    column: usize,
    up: bool,
    /// How far that moves the column.
    moved: f64,
}

impl Branch {
    pub fn new(column: usize, up: bool, values: &[f64]) -> Self {
        Self { column, up, moved: (f64::from(up) - values[column]).abs() }
    }
}

/// The mean gain in bound for each unit by which a column was moved down or up.
#[derive(Clone, Copy, Default)]
struct PseudoCost {
    total: f64,
    count: u32,
}

/// What the first probes of all columns have gained, and what was guessed for them.
#[derive(Clone, Copy, Default)]
struct Calibration {
    gained: f64,
    guessed: f64,
}

impl Calibration {
    fn factor(self) -> f64 {
        if self.gained > 0.0 && self.guessed > 0.0 { self.gained / self.guessed } else { 1.0 }
    }
}

/// Each pair is for down, and for up.
pub struct PseudoCosts {
    of_columns: Vec<[PseudoCost; 2]>,
    calibrations: [Calibration; 2],
}

impl PseudoCosts {
    pub fn new(columns: usize) -> Self {
        Self { of_columns: vec![Default::default(); columns], calibrations: Default::default() }
    }

    pub fn learn(&mut self, Branch { column, up, moved }: Branch, gain: f64) {
        let cost = &mut self.of_columns[column][usize::from(up)];
        cost.total += gain.max(0.0) / moved.max(INTEGRALITY);
        cost.count += 1;
    }

    /// `guess` is for each unit.
    fn learn_from_probe(&mut self, branch: Branch, gain: f64, guess: f64) {
        let side = usize::from(branch.up);
        if self.of_columns[branch.column][side].count == 0 {
            self.calibrations[side].gained += gain;
            self.calibrations[side].guessed += guess * branch.moved;
        }
        self.learn(branch, gain);
    }

    fn expected_gain(&self, Branch { column, up, moved }: Branch, guess: f64) -> f64 {
        let side = usize::from(up);
        match self.of_columns[column][side] {
            PseudoCost { count: 0, .. } => moved * guess * self.calibrations[side].factor(),
            PseudoCost { total, count } => moved * total / f64::from(count),
        }
    }
}

/// A column to branch on, and for the children in which it is 0 and 1: a bound, and where its probe has ended.
pub struct Choice {
    pub column: usize,
    pub bounds: [f64; 2],
    pub starts: [Option<Arc<Start>>; 2],
}

struct Candidate {
    column: usize,
    score: f64,
    is_trusted: bool,
}

/// A node whose LP is solved.
pub struct Brancher<'b, 'a> {
    pub reduced: &'b Reduced<'a>,
    pub pseudo_costs: &'b Mutex<PseudoCosts>,
    pub lp: &'b mut Lp<'a>,
    pub fixed: &'b mut [Option<bool>],
    pub values: &'b [f64],
    pub relaxation: &'b Relaxation,
    pub bound: f64,
    /// From the bound to the cutoff.
    pub gap: f64,
}

impl Brancher<'_, '_> {
    fn free_columns(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.fixed.len()).filter(|&column| self.fixed[column].is_none())
    }

    fn unprobed(&self, column: usize) -> Choice {
        Choice { column, bounds: [self.bound; 2], starts: [None, None] }
    }

    /// At the gain for each unit by which `column` is moved.
    fn guess(&self, column: usize) -> f64 {
        let importance = self.reduced.program.importance(self.reduced.original[column] as usize);
        (importance + TENSION_WEIGHT * self.relaxation.tension[column]).min(self.gap)
    }

    /// The product rule: both children should gain much of the gap.
    fn score(&self, gains: [f64; 2]) -> f64 {
        gains.iter().map(|gain| (gain / self.gap).clamp(LEAST_GAIN, 1.0)).product()
    }

    /// The fractional columns of the first role that has any, the best first.
    fn candidates(&self) -> Vec<Candidate> {
        let roles = &self.reduced.roles;
        let trusted_after = self.reduced.program.style().trusted_after;
        let pseudo_costs = lock(self.pseudo_costs);
        let candidate = |column: usize| {
            let gain = |up: bool| pseudo_costs.expected_gain(Branch::new(column, up, self.values), self.guess(column));
            let is_trusted = pseudo_costs.of_columns[column].iter().all(|cost| cost.count >= trusted_after);
            Candidate { column, score: self.score([gain(false), gain(true)]), is_trusted }
        };
        let fractional = self.free_columns().filter(|&column| !is_integral(self.values[column]));
        let first_role = fractional.clone().map(|column| roles[column]).min();
        let mut candidates: Vec<_> =
            fractional.filter(|&column| Some(roles[column]) == first_role).map(candidate).collect();
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        candidates
    }

    /// Strong branching: a little work on each child of `column`. Also returns the score.
    fn probe(&mut self, column: usize) -> Result<(Choice, f64), Error> {
        let mut choice = self.unprobed(column);
        let mut gains = [0.0; 2];
        for up in [false, true] {
            let side = usize::from(up);
            self.fixed[column] = Some(up);
            let (child, end) = self.lp.probe(self.fixed, self.bound + self.gap)?;
            gains[side] = (child.estimate - self.relaxation.estimate.max(self.bound)).clamp(0.0, self.gap);
            let branch = Branch::new(column, up, self.values);
            lock(self.pseudo_costs).learn_from_probe(branch, gains[side], self.guess(column));
            choice.bounds[side] = child.bound.max(self.bound);
            choice.starts[side] = end.map(Arc::new);
        }
        self.fixed[column] = None;
        Ok((choice, self.score(gains)))
    }

    /// `None` if every column is fixed.
    pub fn choose(&mut self) -> Result<Option<Choice>, Error> {
        let values = self.values;
        // Where all are integral within the tolerance, what keeps the node open is most likely the least so, or is on.
        let off_integer = |column: usize| (values[column] - values[column].round()).abs();
        let by_doubt =
            |&a: &usize, &b: &usize| off_integer(a).total_cmp(&off_integer(b)).then(values[a].total_cmp(&values[b]));
        let mut best = self.free_columns().max_by(by_doubt).map(|column| self.unprobed(column));
        let mut best_score = f64::NEG_INFINITY;
        let considered = self.reduced.program.style().probed_columns;
        for Candidate { column, score, is_trusted } in self.candidates().into_iter().take(considered) {
            let (choice, score) = if is_trusted { (self.unprobed(column), score) } else { self.probe(column)? };
            if choice.bounds.iter().any(|&child| child - self.bound >= self.gap) {
                return Ok(Some(choice));
            }
            if score > best_score {
                best_score = score;
                best = Some(choice);
            }
        }
        Ok(best)
    }
}
