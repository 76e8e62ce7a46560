//! A linear program over columns in [0, 1] that stays warm while rows and bounds change.
//!
//! HiGHS only proposes row prices. Each bound is worked out here from those prices, and is valid for any prices at
//! all, so a fault of the LP solver can slow a search but cannot make it claim a wrong optimum.

use std::sync::Arc;

use good_lp::{ProblemVariables, variable};
use rustc_hash::FxHashSet;

use super::highs::{Highs, Status};
use super::{Limits, scale_for};
use crate::algo::deadline::Deadline;
use crate::error::Error;

/// Σ coefficient × column ≥ `at_least`. Columns ascend.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub terms: Vec<(u32, i32)>,
    pub at_least: i32,
}

impl Row {
    pub fn new(mut terms: Vec<(u32, i32)>, at_least: i32) -> Self {
        terms.sort_unstable();
        Self { terms, at_least }
    }

    pub fn at_least_one(columns: impl IntoIterator<Item = u32>) -> Self {
        Self::new(columns.into_iter().map(|column| (column, 1)).collect(), 1)
    }

    pub fn not_all(columns: &[u32]) -> Self {
        Self::new(columns.iter().map(|&column| (column, -1)).collect(), 1 - columns.len() as i32)
    }

    /// Positive if `values` violate the row.
    pub fn shortfall(&self, values: &[f64]) -> f64 {
        f64::from(self.at_least)
            - self.terms.iter().map(|&(column, by)| f64::from(by) * values[column as usize]).sum::<f64>()
    }
}

pub struct Relaxation {
    /// No solution under the current fixings costs less. Infinite if there is none.
    pub bound: f64,
    /// Moving a column off its cheaper end raises the bound by the size of its reduced cost.
    pub reduced: Vec<f64>,
    /// An optimum of the LP, if the run got that far.
    pub values: Option<Vec<f64>>,
}

pub struct Lp {
    highs: Highs,
    costs: Vec<f64>,
    scale: f64,
    fixed: Vec<Option<bool>>,
    /// Each row, and for how many solves it has been slack.
    rows: Vec<(Arc<Row>, u32)>,
    present: FxHashSet<Arc<Row>>,
}

impl Lp {
    /// `typical_cost` is that of a good solution.
    pub fn new(costs: &[f64], typical_cost: f64, limits: Limits) -> Result<Self, Error> {
        let mut variables = ProblemVariables::new();
        variables.add_vector(variable().min(0).max(1), costs.len());
        let model = variables.minimise(0).using(good_lp::highs).try_into_inner();
        let mut highs =
            Highs::new(model.map_err(|error| Error::fault(error.to_string()))?, Limits { threads: 1, ..limits })?;
        let scale = scale_for(typical_cost);
        highs.set_costs(&costs.iter().map(|cost| cost * scale).collect::<Vec<_>>())?;
        highs.set("presolve", "off")?;
        highs.set("solver", "simplex")?;
        highs.set("parallel", "off")?;
        // Exact edge weights are computed afresh after each new row, which costs more than the pivots that they save.
        highs.set("simplex_dual_edge_weight_strategy", 1)?;
        highs.set("simplex_scale_strategy", 0)?;
        let fixed = vec![None; costs.len()];
        Ok(Self { highs, costs: costs.to_vec(), scale, fixed, rows: Vec::new(), present: FxHashSet::default() })
    }

    pub fn rows(&self) -> impl Iterator<Item = &Arc<Row>> {
        self.rows.iter().map(|row| &row.0)
    }

    /// Returns how many of the rows were new.
    pub fn add(&mut self, rows: impl IntoIterator<Item = Arc<Row>>) -> Result<usize, Error> {
        let before = self.rows.len();
        self.rows.extend(rows.into_iter().filter(|row| self.present.insert(row.clone())).map(|row| (row, 0)));
        if self.rows.len() > before {
            self.highs.add_rows(self.rows[before..].iter().map(|row| &*row.0))?;
        }
        Ok(self.rows.len() - before)
    }

    /// Drops the rows that have been slack for `age` solves, once there are enough to be worth it.
    pub fn drop_slack_rows(&mut self, age: u32) -> Result<(), Error> {
        let doomed: Vec<bool> = self.rows.iter().map(|row| row.1 >= age).collect();
        if 8 * doomed.iter().filter(|&&doomed| doomed).count() > doomed.len() {
            self.highs.delete_rows(&doomed)?;
            self.rows.retain(|row| row.1 < age || !self.present.remove(&row.0));
        }
        Ok(())
    }

    pub fn fix(&mut self, fixed: &[Option<bool>]) -> Result<(), Error> {
        let changed = (0..fixed.len()).filter(|&column| fixed[column] != self.fixed[column]);
        let bounds =
            |column: usize| (column, f64::from(fixed[column] == Some(true)), f64::from(fixed[column] != Some(false)));
        self.highs.set_bounds(&changed.map(bounds).collect::<Vec<_>>())?;
        self.fixed.copy_from_slice(fixed);
        Ok(())
    }

    /// The Lagrangian bound and the reduced costs at `prices`, with the costs multiplied by `weight`.
    fn evaluate(&self, prices: &[f64], weight: f64) -> (f64, Vec<f64>) {
        let mut reduced: Vec<f64> = self.costs.iter().map(|cost| cost * weight).collect();
        let (mut bound, mut magnitude) = (0.0, 0.0);
        for ((row, _), &price) in self.rows.iter().zip(prices).filter(|pair| *pair.1 > 0.0 && pair.1.is_finite()) {
            let price = price / self.scale;
            bound += price * f64::from(row.at_least);
            magnitude += price * row.terms.len() as f64;
            row.terms.iter().for_each(|&(column, by)| reduced[column as usize] -= price * f64::from(by));
        }
        let least = |(&reduced, fixed): (&f64, &Option<bool>)| {
            fixed.map_or(reduced.min(0.0), |on| if on { reduced } else { 0.0 })
        };
        let rounding = 1e-14 * magnitude;
        (bound + reduced.iter().zip(&self.fixed).map(least).sum::<f64>() - rounding, reduced)
    }

    pub fn solve(&mut self, deadline: Deadline, pivot_limit: Option<i32>) -> Result<Relaxation, Error> {
        self.highs.set("simplex_iteration_limit", pivot_limit.unwrap_or(i32::MAX))?;
        let mut status = self.highs.run(deadline)?;
        if let Status::Failed(_) = status {
            self.highs.clear();
            status = self.highs.run(deadline)?;
        }
        if status == Status::Infeasible && self.highs.dual_ray().is_some_and(|ray| self.evaluate(&ray, 0.0).0 > 0.0) {
            return Ok(Relaxation { bound: f64::INFINITY, reduced: vec![0.0; self.costs.len()], values: None });
        }
        let (values, prices) = self.highs.solution();
        let (bound, reduced) = self.evaluate(&prices, 1.0);
        if status == Status::Optimal && pivot_limit.is_none() {
            for (row, slack_for) in &mut self.rows {
                *slack_for = if row.shortfall(&values) < -1e-6 { *slack_for + 1 } else { 0 };
            }
        }
        Ok(Relaxation { bound, reduced, values: (status == Status::Optimal).then_some(values) })
    }
}
