//! HiGHS's dual simplex method.

use std::sync::Arc;

use good_lp::{ProblemVariables, variable};

use super::start::{Both, State};
use super::{Ending, Job, Method};
use crate::error::Error;
use crate::ilp::highs::{Basis, Bounds, DEVEX_WEIGHTS, Highs, NO_SCALING, STEEPEST_EDGE_WEIGHTS, Status};
use crate::ilp::{Limits, Row, scale_for};

/// HiGHS judges by costs that it has perturbed, so it is asked to go this share past a cutoff.
const PAST_CUTOFF: f64 = 1e-4;
/// How the simplex method spends its effort on a kind of program.
#[derive(Clone, Copy)]
pub struct Pivoting {
    /// Exact edge weights save pivots, but are computed afresh after each new row.
    pub exact_edge_weights: bool,
    pub pivots_of_probe: i32,
}

pub struct Simplex {
    highs: Highs,
    scale: f64,
    fixed: Vec<Option<bool>>,
    pivots_of_probe: i32,
}

impl Simplex {
    pub fn new(costs: &[f64], typical_cost: f64, pivoting: Pivoting, limits: Limits) -> Result<Self, Error> {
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
        highs.set(
            "simplex_dual_edge_weight_strategy",
            if pivoting.exact_edge_weights { STEEPEST_EDGE_WEIGHTS } else { DEVEX_WEIGHTS },
        )?;
        highs.set("simplex_scale_strategy", NO_SCALING)?;
        Ok(Self { highs, scale, fixed: vec![None; costs.len()], pivots_of_probe: pivoting.pivots_of_probe })
    }

    fn fix(&mut self, fixed: &[Option<bool>]) -> Result<(), Error> {
        let changed = (0..fixed.len()).filter(|&column| fixed[column] != self.fixed[column]);
        let bounds: Vec<_> = changed.map(|column| Bounds::of_binary(column, fixed[column])).collect();
        if !bounds.is_empty() {
            self.highs.set_bounds(&bounds)?;
            self.fixed.copy_from_slice(fixed);
        }
        Ok(())
    }

    fn unscaled(&self, prices: Vec<f64>) -> Vec<f64> {
        prices.into_iter().map(|price| price / self.scale).collect()
    }
}

impl Method for Simplex {
    fn add_rows(&mut self, rows: &[Arc<Row>]) -> Result<(), Error> {
        self.highs.add_rows(rows.iter().map(|row| &**row))
    }

    fn delete_rows(&mut self, doomed: &[bool]) -> Result<(), Error> {
        self.highs.delete_rows(doomed)
    }

    fn state(&mut self) -> Option<State> {
        let Basis { columns, rows } = self.highs.basis()?;
        let narrow = |statuses: Vec<_>| statuses.into_iter().map(|status| status as u8).collect();
        Some(State::Basis(Both { columns: narrow(columns), rows: narrow(rows) }))
    }

    fn set_state(&mut self, state: &State) {
        if let State::Basis(Both { columns, rows }) = state {
            let wide = |statuses: &[u8]| statuses.iter().map(|&status| status.into()).collect();
            self.highs.set_basis(&Basis { columns: wide(columns), rows: wide(rows) });
        }
    }

    fn run(&mut self, job: &Job) -> Result<Ending, Error> {
        self.fix(job.fixed)?;
        self.highs.set("objective_bound", job.cutoff * (1.0 + PAST_CUTOFF) * self.scale)?;
        self.highs.set("simplex_iteration_limit", if job.is_probe { self.pivots_of_probe } else { i32::MAX })?;
        let mut status = self.highs.run_while(job.deadline, job.wanted)?;
        if let Status::Failed(_) = status {
            self.highs.clear();
            status = self.highs.run_while(job.deadline, job.wanted)?;
        }
        let ray = if status == Status::Infeasible { self.highs.dual_ray() } else { None };
        let point = self.highs.solution();
        Ok(Ending {
            prices: self.unscaled(point.prices),
            estimate: None,
            values: (status == Status::Optimal).then_some(point.values),
            ray: ray.map(|ray| self.unscaled(ray)),
        })
    }
}
