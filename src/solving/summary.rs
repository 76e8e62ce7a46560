//! What a run gives back.

use serde::{Deserialize, Serialize};

use crate::problem::{Plan, Problem};

/// `optimal` means that no plan is cheaper by more than this share.
pub const OPTIMALITY_TOLERANCE: f64 = 1e-6;

/// What is known about an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// There is a plan, and a proof that none is cheaper by more than a relative 1e-6.
    Optimal,
    /// There is a plan.
    Feasible,
    /// It is proved that there is no plan.
    Infeasible,
    /// Neither a plan nor a proof that there is none.
    Unknown,
}

impl Status {
    /// The name that JSON output uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Optimal => "optimal",
            Self::Feasible => "feasible",
            Self::Infeasible => "infeasible",
            Self::Unknown => "unknown",
        }
    }

    pub(crate) fn is_proof(self) -> bool {
        matches!(self, Self::Optimal | Self::Infeasible)
    }
}

/// The figures of one run, as `solve --json` prints them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The problem.
    pub problem: Problem,
    /// The solver's name.
    pub solver: String,
    /// What is known.
    pub status: Status,
    /// The checker's figure for the plan.
    pub cost: Option<f64>,
    /// No plan costs less, by this solver's own proof.
    pub bound: Option<f64>,
    /// (cost − bound) / cost.
    pub gap: Option<f64>,
    /// Wall time in the solver, with model building, and without reading or the final check.
    pub seconds: f64,
    /// Why there is no plan or no proof, or a remark on the method.
    #[serde(default)]
    pub note: Option<String>,
    /// How many needs of the running plan get another supply, if there is such a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<usize>,
    /// The least limit on changes under which there is a plan, where the instance's own is proved too low.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fewest_changes: Option<usize>,
}

impl Summary {
    pub(crate) fn unknown(problem: Problem, solver: &str) -> Self {
        Self {
            problem,
            solver: solver.into(),
            status: Status::Unknown,
            cost: None,
            bound: None,
            gap: None,
            seconds: 0.0,
            note: None,
            changes: None,
            fewest_changes: None,
        }
    }
}

/// The result of [`solve`](crate::solve()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// The figures.
    pub summary: Summary,
    /// The best plan, which has passed the checker.
    pub plan: Option<Plan>,
    /// Whether an external solver failed, whatever it had found by then.
    pub(crate) crashed: bool,
}
