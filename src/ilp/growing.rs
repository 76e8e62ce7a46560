//! A linear program that gains columns and rows between solves, as column generation needs. Each row is `terms ≥ side`, and no
//! column is negative.

use super::Limits;
pub use super::highs::Point;
use super::highs::{Basis, Batch, Bounds, DEVEX_WEIGHTS, Highs, NO_SCALING, Status};
use crate::algo::deadline::Deadline;
use crate::error::Error;

/// A value of HiGHS's option.
const PRIMAL_OR_DUAL_SIMPLEX: i32 = 0;
/// Far below the share by which a cap lies under an optimum.
const FEASIBILITY_TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LpColumn(pub usize);
#[derive(Clone, Copy)]
pub struct LpRow(pub usize);

/// Where a solve has ended. It serves as a start after the program has grown.
pub struct Corner {
    columns: Vec<u8>,
    rows: Vec<u8>,
}

struct NewColumn {
    cost: f64,
    upper: f64,
    /// In the rows that HiGHS has already.
    terms: Vec<(usize, f64)>,
}

struct NewRow {
    side: f64,
    terms: Vec<(usize, f64)>,
}

pub struct GrowingLp {
    highs: Highs,
    deadline: Deadline,
    /// By row: its place in HiGHS, unless it is deleted.
    places: Vec<Option<usize>>,
    /// What HiGHS has. Each addition takes it long, so it gets the new ones together.
    columns: usize,
    rows: usize,
    new_columns: Vec<NewColumn>,
    new_rows: Vec<NewRow>,
}

impl GrowingLp {
    pub fn new(deadline: Deadline) -> Result<Self, Error> {
        let model = highs::ColProblem::default().optimise(highs::Sense::Minimise);
        let mut highs = Highs::new(model, Limits { deadline, threads: 1, seed: 0 })?;
        highs.set("presolve", "off")?;
        highs.set("solver", "simplex")?;
        highs.set("parallel", "off")?;
        highs.set("simplex_strategy", PRIMAL_OR_DUAL_SIMPLEX)?;
        highs.set("simplex_dual_edge_weight_strategy", DEVEX_WEIGHTS)?;
        highs.set("simplex_scale_strategy", NO_SCALING)?;
        highs.set("primal_feasibility_tolerance", FEASIBILITY_TOLERANCE)?;
        Ok(Self {
            highs,
            deadline,
            places: Vec::new(),
            columns: 0,
            rows: 0,
            new_columns: Vec::new(),
            new_rows: Vec::new(),
        })
    }

    pub fn column(&mut self, cost: f64, upper: f64) -> LpColumn {
        self.new_columns.push(NewColumn { cost, upper, terms: Vec::new() });
        LpColumn(self.columns + self.new_columns.len() - 1)
    }

    pub fn row(&mut self, side: f64) -> LpRow {
        self.new_rows.push(NewRow { side, terms: Vec::new() });
        self.places.push(Some(self.rows + self.new_rows.len() - 1));
        LpRow(self.places.len() - 1)
    }

    /// The others keep their numbers.
    pub fn delete(&mut self, rows: &[LpRow]) -> Result<(), Error> {
        self.hand_over()?;
        let mut is_doomed = vec![false; self.rows];
        for place in rows.iter().filter_map(|&LpRow(row)| self.places[row].take()) {
            is_doomed[place] = true;
        }
        self.rows = 0;
        for place in self.places.iter_mut().flatten() {
            *place = self.rows;
            self.rows += 1;
        }
        self.highs.delete_rows(&is_doomed)
    }

    /// The row or the column must be new since the last solve.
    pub fn set(&mut self, LpRow(row): LpRow, LpColumn(column): LpColumn, by: f64) {
        let Some(row) = self.places[row] else { return };
        match row.checked_sub(self.rows) {
            Some(new) => self.new_rows[new].terms.push((column, by)),
            None => self.new_columns[column - self.columns].terms.push((row, by)),
        }
    }

    fn hand_over(&mut self) -> Result<(), Error> {
        if !self.new_columns.is_empty() {
            let mut batch = Batch::default();
            let mut costs = Vec::new();
            for NewColumn { cost, upper, terms } in self.new_columns.drain(..) {
                costs.push(cost);
                batch.push(0.0, upper, terms);
            }
            self.columns += costs.len();
            self.highs.add_column_batch(&costs, &batch)?;
        }
        if !self.new_rows.is_empty() {
            let mut batch = Batch::default();
            self.rows += self.new_rows.len();
            for NewRow { side, terms } in self.new_rows.drain(..) {
                batch.push(side, f64::INFINITY, terms);
            }
            self.highs.add_row_batch(&batch)?;
        }
        Ok(())
    }

    /// Of a column in [0, 1].
    pub fn fix(&mut self, LpColumn(column): LpColumn, fixed: Option<bool>) -> Result<(), Error> {
        self.hand_over()?;
        self.highs.set_bounds(&[Bounds::of_binary(column, fixed)])
    }

    pub fn corner(&mut self) -> Option<Corner> {
        let Basis { columns, rows } = self.highs.basis()?;
        let rows = self.places.iter().map(|place| place.and_then(|place| rows.get(place)).unwrap_or(&Basis::BASIC));
        Some(Corner {
            columns: columns.into_iter().map(|status| status as u8).collect(),
            rows: rows.map(|&status| status as u8).collect(),
        })
    }

    pub fn go_to(&mut self, corner: Option<&Corner>) -> Result<(), Error> {
        self.hand_over()?;
        if let Some(Corner { columns, rows }) = corner {
            let of_column = |column: usize| columns.get(column).map_or(Basis::AT_LOWER, |&status| status.into());
            let of_row = |row: usize| rows.get(row).map_or(Basis::BASIC, |&status| status.into());
            let rows = (0..self.places.len()).filter(|&row| self.places[row].is_some()).map(of_row).collect();
            self.highs.set_basis(&Basis { columns: (0..self.columns).map(of_column).collect(), rows });
        }
        Ok(())
    }

    /// The objective where it ends, which is the optimum unless the `pivots` or the time run out.
    pub fn solve(&mut self, pivots: i32) -> Result<f64, Error> {
        self.hand_over()?;
        self.highs.set("simplex_iteration_limit", pivots)?;
        if let Status::Failed(_) = self.highs.run(self.deadline)? {
            self.highs.clear();
            self.highs.run(self.deadline)?;
        }
        Ok(self.highs.objective())
    }

    pub fn point(&mut self) -> Point {
        let Point { values, prices } = self.highs.solution();
        let price = |place: &Option<usize>| place.and_then(|place| prices.get(place)).copied().unwrap_or(0.0);
        Point { values, prices: self.places.iter().map(price).collect() }
    }
}
