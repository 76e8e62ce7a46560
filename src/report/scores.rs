//! How good a solver's plans are: against the reference of each instance, and against another solver's.

use std::cmp::Ordering;

use super::counting::Tally;
use super::question::{Question, is_guess};
use super::reference::{Reference, excess};
use super::series::plotted_seconds;
use super::statistics::{Estimate, largest, mean, median, shifted_mean, signed_rank_test};
use crate::algo::grouping::grouped;
use crate::bench::row::Row;
use crate::wording::{counted, with_commas};

/// One solver on one instance, with a row for each of its seeds.
pub struct Attempt<'a> {
    pub question: &'a Question<'a>,
    pub solver: &'a str,
    pub rows: Vec<&'a Row>,
}

impl<'a> Attempt<'a> {
    pub fn all(question: &'a Question<'a>) -> impl Iterator<Item = Self> {
        let by_solver = grouped(question.rows.iter().copied(), |row| row.summary.solver.as_str());
        by_solver.into_iter().map(move |(solver, rows)| Self { question, solver, rows })
    }

    /// Those that are judged by their plans alone.
    pub fn guesses(question: &'a Question<'a>) -> impl Iterator<Item = Self> {
        Self::all(question).filter(Self::is_guess)
    }

    /// Also of a solver that the report does not show.
    pub fn by(question: &'a Question<'a>, solver: &str) -> Option<Self> {
        let rows: Vec<_> = question.runs.iter().copied().filter(|row| row.summary.solver == solver).collect();
        Some(Self { question, solver: &rows.first().copied()?.summary.solver, rows })
    }

    /// Beside heuristics, a conditional solver is judged even where it was stopped, or its misses would vanish.
    pub fn is_guess(&self) -> bool {
        let is_among_heuristics = || self.question.runs.iter().any(|row| row.is_heuristic());
        self.rows.iter().any(|row| is_guess(row) || (row.is_conditional() && !row.is_proved() && is_among_heuristics()))
    }

    /// The median over the seeds, where finding no plan costs infinitely much.
    pub fn cost(&self) -> f64 {
        let costs: Vec<_> = self.rows.iter().map(|row| row.summary.cost.unwrap_or(f64::INFINITY)).collect();
        median(&costs).unwrap_or(f64::INFINITY)
    }

    /// Of each seed that gave a plan, by one of the measures of [`Reference`].
    pub fn excesses(&self, measure: fn(Reference, f64) -> f64) -> Vec<f64> {
        self.rows.iter().filter_map(|row| Some(measure(self.question.reference?, row.summary.cost?))).collect()
    }
}

/// The geometric mean over the instances.
pub fn mean_time(attempts: &[Attempt]) -> Option<Estimate> {
    let logarithm =
        |attempt: &Attempt| mean(&attempt.rows.iter().map(|row| plotted_seconds(row).ln()).collect::<Vec<_>>());
    Some(Estimate::of(&attempts.iter().filter_map(logarithm).collect::<Vec<_>>())?.map(f64::exp))
}

/// One solver's plans, on the instances that have a known plan. Every chart, table and finding shows these figures.
pub struct Score {
    pub tally: Tally,
    pub runs: usize,
    /// The runs that reached a proved optimum.
    pub optimal: usize,
    pub without_plan: usize,
    /// The geometric mean of cost / reference, less 1. An instance counts once, however many seeds ran on it.
    pub excess: Option<Estimate>,
    /// The same with the bound in place of each unproved cost. `None` if all its plans are of proved instances, and
    /// infinite if one has no bound.
    pub over_bound: Option<f64>,
    pub median: Option<f64>,
    pub worst: Option<f64>,
}

impl Score {
    pub fn of<'a>(attempts: impl IntoIterator<Item = &'a Attempt<'a>>) -> Self {
        let attempts: Vec<_> = attempts.into_iter().filter(|attempt| attempt.question.reference.is_some()).collect();
        let tally = Tally::of(attempts.iter().map(|attempt| attempt.question));
        let runs = attempts.iter().map(|attempt| attempt.rows.len()).sum();
        let mut per_run = Vec::new();
        let mut logarithms = Vec::new();
        let mut over_bounds = Vec::new();
        let mut optimal = 0;
        let mut has_unproved_plan = false;
        for attempt in attempts {
            let excesses = attempt.excesses(Reference::excess);
            if attempt.question.is_proved() {
                optimal += excesses.iter().filter(|&&excess| excess == 0.0).count();
            } else {
                has_unproved_plan |= !excesses.is_empty();
            }
            logarithms.extend(shifted_mean(&excesses).map(f64::ln_1p));
            over_bounds.extend(shifted_mean(&attempt.excesses(Reference::excess_over_bound)));
            per_run.extend(excesses);
        }
        Self {
            tally,
            runs,
            optimal,
            without_plan: runs - per_run.len(),
            excess: Estimate::of(&logarithms).map(|estimate| estimate.map(|logarithm| logarithm.exp_m1().max(0.0))),
            over_bound: shifted_mean(&over_bounds).filter(|_| has_unproved_plan),
            median: median(&per_run),
            worst: largest(&per_run),
        }
    }

    pub fn mean(&self) -> Option<f64> {
        self.excess.map(|estimate| estimate.mean)
    }

    pub fn interval(&self) -> Option<[f64; 2]> {
        self.excess?.interval
    }

    /// Why the solver ranks lower than its mean excess suggests, if it does.
    pub fn caveat(&self) -> Option<String> {
        let missed = self.without_plan;
        (missed > 0).then(|| format!("no plan in {} of {}", with_commas(missed), counted(self.runs, "run")))
    }

    /// The better goes first. Missing a plan that exists counts before any excess.
    pub fn compare(&self, other: &Self) -> Ordering {
        let missed_share = |score: &Self| score.without_plan as f64 / score.runs.max(1) as f64;
        let excess = |score: &Self| score.mean().unwrap_or(f64::INFINITY);
        missed_share(self).total_cmp(&missed_share(other)).then(excess(self).total_cmp(&excess(other)))
    }
}

/// Two solvers on the instances that both ran on. Wins and losses are the first one's.
pub struct Duel {
    pub wins: usize,
    pub ties: usize,
    pub losses: usize,
    /// The geometric mean of the first one's cost / the second one's, where both have a plan.
    pub cost_ratio: Option<f64>,
    pub p_value: f64,
}

impl Duel {
    /// Of the two costs on each instance, where finding no plan costs infinitely much.
    pub fn of(costs: impl Iterator<Item = [f64; 2]>) -> Self {
        let mut differences = Vec::new();
        let mut finite = Vec::new();
        for [first, second] in costs {
            let is_tie = excess(first.max(second), first.min(second)) == 0.0;
            // A cost of zero makes a ratio infinite, and that must still rank below a missing plan.
            let logarithm = |cost: f64| cost.max(f64::MIN_POSITIVE).ln();
            let difference = if is_tie { 0.0 } else { logarithm(first) - logarithm(second) };
            differences.push(difference);
            let have_ratio = first.max(second).is_finite() && (is_tie || first.min(second) > 0.0);
            if have_ratio {
                finite.push(difference);
            }
        }
        let count = |keep: fn(f64) -> bool| differences.iter().filter(|&&difference| keep(difference)).count();
        Self {
            wins: count(|difference| difference < 0.0),
            ties: count(|difference| difference == 0.0),
            losses: count(|difference| difference > 0.0),
            cost_ratio: mean(&finite).map(f64::exp),
            p_value: signed_rank_test(&differences),
        }
    }

    pub fn instances(&self) -> usize {
        self.wins + self.ties + self.losses
    }
}
