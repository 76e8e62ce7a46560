//! What got better or worse from one set of results to another.

use std::collections::BTreeMap;

use serde::Serialize;

use super::reference::excess;
use super::statistics::{mean, shifted_mean};
use crate::algo::grouping::grouped;
use crate::bench::contradiction;
use crate::bench::row::Row;
use crate::problem::Problem;
use crate::wording::{figure, percent, seconds};

/// Stands in for a mean time of zero, which has no ratio.
const LEAST_SECONDS: f64 = 1e-9;

#[derive(Clone, Copy)]
pub struct Thresholds {
    /// A cost counts as changed beyond this share
    pub cost_tolerance: f64,
    /// A time counts as changed beyond this factor, and beyond --time-slack
    pub time_factor: f64,
    /// A time counts as changed beyond this difference, and beyond --time-factor
    pub time_slack: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    Better,
    Worse,
    New,
}

#[derive(Serialize)]
pub struct Change {
    pub trend: Trend,
    pub problem: Problem,
    pub solver: String,
    pub instance: String,
    pub what: String,
}

/// Of the runs that both results have. A ratio is after / before.
#[derive(Serialize)]
pub struct Totals {
    pub problem: Problem,
    pub solver: String,
    pub runs: usize,
    pub proved: [usize; 2],
    pub better: usize,
    pub worse: usize,
    /// The geometric mean.
    pub cost_ratio: Option<f64>,
    /// Of the shifted geometric means.
    pub time_ratio: f64,
}

#[derive(Serialize)]
pub struct Comparison {
    pub solvers: Vec<Totals>,
    pub changes: Vec<Change>,
    pub contradictions: Vec<String>,
}

impl Change {
    fn of(row: &Row, trend: Trend, what: String) -> Self {
        Self { trend, problem: row.summary.problem, solver: row.entrant(), instance: row.instance.clone(), what }
    }
}

/// One run in both results.
struct Pair<'a> {
    before: &'a Row,
    after: &'a Row,
    change: Option<Change>,
}

/// The weightiest difference: a failure, a plan, a proof, the cost, and last the time.
fn judge(before: &Row, after: &Row, thresholds: Thresholds) -> Option<Change> {
    let change = |is_better: bool, what: String| {
        Some(Change::of(after, if is_better { Trend::Better } else { Trend::Worse }, what))
    };
    let rank = |row: &Row| (!row.has_failed(), row.is_proved(), row.summary.cost.is_some());
    let state = |row: &Row| format!("{} and {}", row.summary.status.name(), row.ended.name());
    if rank(before) != rank(after) {
        return change(rank(after) > rank(before), format!("was {}, is {}", state(before), state(after)));
    }
    if let (Some(old), Some(new)) = (before.summary.cost, after.summary.cost)
        && excess(old.max(new), old.min(new)) > thresholds.cost_tolerance
    {
        let what = format!("cost {} → {} ({})", figure(old, 7), figure(new, 7), percent(new / old - 1.0));
        return change(new < old, what);
    }
    let old = before.summary.seconds;
    let new = after.summary.seconds;
    let has_changed = old.max(new) > thresholds.time_factor * old.min(new) && (new - old).abs() > thresholds.time_slack;
    if has_changed && before.is_complete() == after.is_complete() {
        return change(new < old, format!("{} → {}", seconds(old), seconds(new)));
    }
    None
}

/// The latest row of each run, by problem, entrant, instance and seed.
fn latest(rows: &[Row]) -> BTreeMap<(Problem, String, &str, u64), &Row> {
    let mut latest = BTreeMap::new();
    for row in rows {
        // A timeline's steps depend on each other, so they go by name.
        let instance = if row.step.is_some() { &row.instance } else { row.instance_key() };
        latest.insert((row.summary.problem, row.entrant(), instance, row.setting.seed), row);
    }
    latest
}

impl Totals {
    fn of(problem: Problem, solver: String, pairs: &[&Pair]) -> Self {
        let before: Vec<_> = pairs.iter().map(|pair| pair.before).collect();
        let after: Vec<_> = pairs.iter().map(|pair| pair.after).collect();
        let proved = |rows: &[&Row]| rows.iter().filter(|row| row.is_proved()).count();
        let time = |rows: &[&Row]| {
            let times: Vec<_> = rows.iter().map(|row| row.summary.seconds).collect();
            shifted_mean(&times).unwrap_or(0.0).max(LEAST_SECONDS)
        };
        let changes = |trend| pairs.iter().flat_map(|pair| &pair.change).filter(|change| change.trend == trend).count();
        let logarithm = |pair: &&Pair| Some((pair.after.summary.cost? / pair.before.summary.cost?).ln());
        let logarithms: Vec<_> = pairs.iter().filter_map(logarithm).filter(|logarithm| logarithm.is_finite()).collect();
        Self {
            problem,
            solver,
            runs: pairs.len(),
            proved: [proved(&before), proved(&after)],
            better: changes(Trend::Better),
            worse: changes(Trend::Worse),
            cost_ratio: mean(&logarithms).map(f64::exp),
            time_ratio: time(&after) / time(&before),
        }
    }
}

impl Comparison {
    pub fn new(before: &[Row], after: &[Row], thresholds: Thresholds) -> Self {
        let old = latest(before);
        let mut unmatched = latest(after);
        let mut pairs = Vec::new();
        let mut missing = Vec::new();
        for (key, before) in old {
            match unmatched.remove(&key) {
                Some(after) => pairs.push(Pair { before, after, change: judge(before, after, thresholds) }),
                None => missing.push(Change::of(before, Trend::Worse, "it is missing".into())),
            }
        }
        let by_solver = grouped(&pairs, |pair| (pair.before.summary.problem, pair.before.entrant()));
        let solvers =
            by_solver.into_iter().map(|((problem, solver), pairs)| Totals::of(problem, solver, &pairs)).collect();
        let changed = pairs.into_iter().filter_map(|pair| pair.change);
        let added = unmatched.into_values().map(|row| Change::of(row, Trend::New, row.summary.status.name().into()));
        let questions = grouped(before.iter().chain(after), |row| row.question());
        Self {
            solvers,
            changes: changed.chain(missing).chain(added).collect(),
            contradictions: questions.iter().filter_map(|(_, rows)| contradiction::among(rows)).collect(),
        }
    }
}
