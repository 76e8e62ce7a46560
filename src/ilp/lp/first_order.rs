//! A first-order method: a series of [sprints](super::sprint), each from the end of the last.
//!
//! The prices of a flow model differ by orders of magnitude, and most of its columns stay at zero. So each column and row has
//! a *scale*, which follows how far it has moved of late, and which sets its steps. A column at zero sits a sprint out if
//! the prices are unlikely to move far enough for it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::sprint::{Entry, Sprint};
use super::start::{Both, State};
use super::{Ending, Job, Method, delete};
use crate::error::Error;
use crate::ilp::Row;

/// A value this near to 0 or 1 is reported as that.
const NEARLY_INTEGRAL: f64 = 3e-3;
/// The scales of a cold start, and the moves that a warm start expects until it has seen any. Costs are scaled to about 1.
const COLD: Scales = Scales { column: 0.1, row: 3e-3 };
const WARM: Scales = Scales { column: 0.02, row: 2e-4 };
const LEAST: Scales = Scales { column: 1e-9, row: 1e-12 };

/// Each scale is at least this share of the mean, so that what has stood still can start to move.
const SHARE_OF_MEAN: f32 = 0.3;
/// A fractional value is expected to go this share of the way to its nearer end.
const SHARE_OF_FRACTION: f64 = 0.3;
/// The weight of the last run among the usual moves.
const RECENCY: f32 = 0.1;
/// A column at zero takes part if its reduced cost is below this share of what the prices of its rows may move by.
const IN_PLAY: f32 = 0.25;
/// The price of a row without any column that moves has nothing to stop it, so it moves by so many times its scale.
const LONE_MOVE: f32 = 100.0;
const ITERATIONS_PER_SPRINT: usize = 45;

const FIRST_RUN: Patience = Patience { sprints: 10..=300, error: 0.005 };
/// A node need not converge, since its children go on from where it stops.
const LATER_RUN: Patience = Patience { sprints: 2..=12, error: 0.08 };
const PROBE: Patience = Patience { sprints: 2..=2, error: 0.0 };
/// A wider gap says nothing about the precision that is needed, as a share of the bound.
const WIDEST_GAP: f64 = 0.2;

/// When a run ends.
struct Patience {
    sprints: RangeInclusive<usize>,
    /// As a share of the gap between the bound and the cutoff.
    error: f64,
}

#[derive(Clone, Copy)]
struct Scales {
    column: f32,
    row: f32,
}

/// The columns, or the rows.
#[derive(Default)]
struct Coordinates {
    /// The values of the columns, or the prices of the rows.
    at: Vec<f64>,
    scales: Vec<f32>,
    /// A running mean of how far each has moved in a whole run.
    usual_moves: Vec<f32>,
}

fn root_mean_square(numbers: &[f32], count: usize) -> f32 {
    (numbers.iter().map(|number| number * number).sum::<f32>() / count.max(1) as f32).sqrt()
}

impl Coordinates {
    fn grow(&mut self, more: usize, usual_move: f32) {
        let count = self.at.len() + more;
        self.at.resize(count, 0.0);
        self.scales.resize(count, 0.0);
        self.usual_moves.resize(count, usual_move);
    }

    fn expect_usual_moves(&mut self, least: f32) {
        let floor = SHARE_OF_MEAN * root_mean_square(&self.usual_moves, self.at.len()) + least;
        for (scale, usual) in self.scales.iter_mut().zip(&self.usual_moves) {
            *scale = usual + floor;
        }
    }

    fn note_moves(&mut self, from: &[f64]) {
        for ((usual, at), from) in self.usual_moves.iter_mut().zip(&self.at).zip(from) {
            *usual = (*usual + RECENCY * ((at - from).abs() as f32 - *usual)).max(LEAST.row);
        }
    }

    /// Each scale becomes the geometric mean of itself and of the move.
    fn make_moves(&mut self, numbers: &[u32], moves: &[f32], least: f32) {
        let floor = SHARE_OF_MEAN * root_mean_square(moves, self.at.len()) + least;
        let mut distances = vec![floor; self.at.len()];
        for (&number, &moved) in numbers.iter().zip(moves) {
            self.at[number as usize] += f64::from(moved);
            distances[number as usize] += moved.abs();
        }
        for (scale, distance) in self.scales.iter_mut().zip(distances) {
            *scale = (*scale * distance).sqrt();
        }
    }
}

/// The coefficients, column by column.
struct Matrix {
    entries: Vec<Entry>,
    first_entries: Vec<usize>,
    sides: Vec<f64>,
    is_equation: Vec<bool>,
}

impl Matrix {
    fn new(rows: &[Arc<Row>], columns: usize) -> Self {
        let mut first_entries = vec![0; columns + 1];
        for (column, _) in rows.iter().flat_map(|row| row.terms()) {
            first_entries[column + 1] += 1;
        }
        for column in 0..columns {
            first_entries[column + 1] += first_entries[column];
        }
        let mut next = first_entries.clone();
        let mut entries = vec![Entry { row: 0, column: 0, by: 0.0 }; first_entries[columns]];
        for (own, row) in rows.iter().zip(0..) {
            for (column, by) in own.terms() {
                entries[next[column]] = Entry { row, column: column as u32, by: by as f32 };
                next[column] += 1;
            }
        }
        let sides = rows.iter().map(|row| row.side()).collect();
        Self { entries, first_entries, sides, is_equation: rows.iter().map(|row| row.is_equation()).collect() }
    }

    fn column(&self, column: usize) -> &[Entry] {
        &self.entries[self.first_entries[column]..self.first_entries[column + 1]]
    }
}

/// How a point stands.
struct Survey {
    /// The Lagrangian bound of its prices.
    bound: f64,
    /// The Lagrangian at its values and its prices. It nears the optimum sooner than the bound does.
    estimate: f64,
    /// The larger of how far that is above the bound, and of what the rows' shortfalls are worth.
    error: f64,
    /// Each column that takes part in the next sprint, with its reduced cost.
    movers: Vec<(usize, f64)>,
    /// By row.
    shortfalls: Vec<f64>,
}

pub struct FirstOrder {
    /// Divided by `unit`.
    costs: Vec<f64>,
    unit: f64,
    columns: Coordinates,
    rows: Coordinates,
    /// `None` once the rows have changed.
    matrix: Option<Matrix>,
    /// Whether it has run, or has been given a state.
    is_warm: bool,
    sprint: Sprint,
}

impl FirstOrder {
    pub fn new(costs: &[f64], typical_cost: f64) -> Self {
        let unit = typical_cost.max(f64::MIN_POSITIVE);
        let mut columns = Coordinates::default();
        columns.grow(costs.len(), WARM.column);
        Self {
            costs: costs.iter().map(|cost| cost / unit).collect(),
            unit,
            columns,
            rows: Coordinates::default(),
            matrix: None,
            is_warm: false,
            sprint: Sprint::default(),
        }
    }

    fn set_scales(&mut self) {
        if !self.is_warm {
            self.columns.scales.fill(COLD.column);
            self.rows.scales.fill(COLD.row);
            return;
        }
        self.columns.expect_usual_moves(LEAST.column);
        self.rows.expect_usual_moves(LEAST.row);
        for (scale, &value) in self.columns.scales.iter_mut().zip(&self.columns.at) {
            *scale += (SHARE_OF_FRACTION * value.min(1.0 - value)) as f32;
        }
    }

    /// `open` are the columns that are not fixed at zero.
    fn survey(&self, matrix: &Matrix, fixed: &[Option<bool>], open: &[usize]) -> Survey {
        let prices = &self.rows.at;
        let mut bound: f64 = matrix.sides.iter().zip(prices).map(|(side, price)| side * price).sum();
        let mut error = 0.0;
        let mut movers = Vec::new();
        let mut shortfalls = matrix.sides.clone();
        for &column in open {
            let value = self.columns.at[column];
            let mut reduced = self.costs[column];
            let mut expected_change = 0.0;
            for entry in matrix.column(column) {
                reduced -= f64::from(entry.by) * prices[entry.row as usize];
                expected_change += entry.by.abs() * self.rows.scales[entry.row as usize];
            }
            if value > 0.0 {
                for entry in matrix.column(column) {
                    shortfalls[entry.row as usize] -= f64::from(entry.by) * value;
                }
            }
            let least = if fixed[column].is_some() || reduced < 0.0 { reduced } else { 0.0 };
            bound += least;
            error += reduced * value - least;
            if fixed[column].is_none() && (value > 0.0 || reduced < f64::from(IN_PLAY * expected_change)) {
                movers.push((column, reduced));
            }
        }
        let imbalance: f64 = shortfalls.iter().zip(prices).map(|(shortfall, price)| shortfall * price).sum();
        Survey { bound, estimate: bound + error, error: error.max(imbalance.abs()), movers, shortfalls }
    }

    fn sprint(&mut self, matrix: &Matrix, Survey { movers, shortfalls, .. }: &Survey) {
        let Self { columns, rows, sprint, .. } = self;
        sprint.clear();
        // By row: whether a column that moves is in it, and the most that it could then fall short by.
        let mut is_met = vec![false; shortfalls.len()];
        let mut worst = shortfalls.clone();
        for &(column, reduced) in movers {
            let value = columns.at[column];
            let place = sprint.columns.add(column, -reduced, [-value, 1.0 - value], columns.scales[column]);
            for &entry in matrix.column(column) {
                let by = f64::from(entry.by);
                is_met[entry.row as usize] = true;
                worst[entry.row as usize] += by * value - by.min(0.0);
                sprint.entries.push(Entry { column: place, ..entry });
            }
        }
        let mut places = vec![u32::MAX; shortfalls.len()];
        for (row, &shortfall) in shortfalls.iter().enumerate() {
            let price = rows.at[row];
            let is_equation = matrix.is_equation[row];
            if (is_met[row] || shortfall != 0.0) && (is_equation || price > 0.0 || worst[row] > 0.0) {
                let reach = if is_met[row] { f64::INFINITY } else { f64::from(LONE_MOVE * rows.scales[row]) };
                let least = if is_equation { -reach } else { -price };
                places[row] = sprint.rows.add(row, shortfall, [least, reach], rows.scales[row]);
            }
        }
        sprint.entries.retain_mut(|entry| {
            entry.row = places[entry.row as usize];
            entry.row != u32::MAX
        });
        sprint.run(ITERATIONS_PER_SPRINT);

        columns.make_moves(&sprint.columns.numbers, &sprint.columns.moves, LEAST.column);
        rows.make_moves(&sprint.rows.numbers, &sprint.rows.moves, LEAST.row);
        // A move to an end in single precision stops a little off it.
        for (&column, &moved) in sprint.columns.numbers.iter().zip(&sprint.columns.moves) {
            let value = &mut columns.at[column as usize];
            *value = if *value < f64::from(moved.abs() * f32::EPSILON) { 0.0 } else { value.min(1.0) };
        }
        for (&row, &moved) in sprint.rows.numbers.iter().zip(&sprint.rows.moves) {
            let price = &mut rows.at[row as usize];
            if !matrix.is_equation[row as usize] && *price < f64::from(moved.abs() * f32::EPSILON) {
                *price = 0.0;
            }
        }
    }

    /// Returns the prices of the best bound, and the last estimate.
    fn converge(&mut self, matrix: &Matrix, job: &Job) -> (Vec<f64>, f64) {
        let open: Vec<usize> = (0..self.costs.len()).filter(|&column| job.fixed[column] != Some(false)).collect();
        let cutoff = job.cutoff / self.unit;
        let patience = match (self.is_warm, job.is_probe) {
            (false, _) => FIRST_RUN,
            (true, false) => LATER_RUN,
            (true, true) => PROBE,
        };
        let mut survey = self.survey(matrix, job.fixed, &open);
        let mut best_bound = survey.bound;
        let mut best_prices = self.rows.at.clone();
        for sprints in 1..=*patience.sprints.end() {
            if best_bound > cutoff || job.deadline.passed() || !(job.wanted)() {
                break;
            }
            self.sprint(matrix, &survey);
            survey = self.survey(matrix, job.fixed, &open);
            let gain = survey.bound - best_bound;
            if gain > 0.0 {
                best_bound = survey.bound;
                best_prices.clone_from(&self.rows.at);
            }
            let gap = (cutoff - best_bound).min(WIDEST_GAP * best_bound);
            if patience.sprints.contains(&sprints) && survey.error.max(gain) < patience.error * gap {
                break;
            }
        }
        (best_prices, survey.estimate)
    }
}

impl Method for FirstOrder {
    fn add_rows(&mut self, rows: &[Arc<Row>]) -> Result<(), Error> {
        self.rows.grow(rows.len(), WARM.row);
        self.matrix = None;
        Ok(())
    }

    fn delete_rows(&mut self, doomed: &[bool]) -> Result<(), Error> {
        delete(&mut self.rows.at, doomed);
        delete(&mut self.rows.scales, doomed);
        delete(&mut self.rows.usual_moves, doomed);
        self.matrix = None;
        Ok(())
    }

    fn state(&mut self) -> Option<State> {
        let columns = self.columns.at.iter().map(|&value| value as f32).collect();
        let rows = self.rows.at.iter().map(|&price| (price * self.unit) as f32).collect();
        self.is_warm.then_some(State::Point(Both { columns, rows }))
    }

    fn set_state(&mut self, state: &State) {
        if let State::Point(Both { columns, rows }) = state {
            let price = |&price: &f32| if price.is_finite() { f64::from(price) / self.unit } else { 0.0 };
            self.columns.at = columns.iter().map(|&value| value.into()).collect();
            self.rows.at = rows.iter().map(price).collect();
            self.is_warm = true;
        }
    }

    fn run(&mut self, job: &Job) -> Result<Ending, Error> {
        let matrix = self.matrix.take().unwrap_or_else(|| Matrix::new(job.rows, self.costs.len()));
        for (value, fixed) in self.columns.at.iter_mut().zip(job.fixed) {
            *value = fixed.map_or(*value, f64::from);
        }
        self.set_scales();
        let first_values = self.columns.at.clone();
        let first_prices = self.rows.at.clone();
        let (prices, estimate) = self.converge(&matrix, job);
        if self.is_warm && !job.is_probe {
            self.columns.note_moves(&first_values);
            self.rows.note_moves(&first_prices);
        }
        self.is_warm = true;
        self.matrix = Some(matrix);

        let snapped = |&value: &f64| match value {
            ..NEARLY_INTEGRAL => 0.0,
            _ if value > 1.0 - NEARLY_INTEGRAL => 1.0,
            _ => value,
        };
        Ok(Ending {
            prices: prices.into_iter().map(|price| price * self.unit).collect(),
            estimate: Some(estimate * self.unit),
            values: Some(self.columns.at.iter().map(snapped).collect()),
            ray: None,
        })
    }
}
