//! What the plans of an instance are measured against.

use crate::solving::OPTIMALITY_TOLERANCE;

pub fn excess(cost: f64, reference: f64) -> f64 {
    if cost <= reference * (1.0 + OPTIMALITY_TOLERANCE) { 0.0 } else { (cost - reference) / reference }
}

/// The optimum if it is proved, and otherwise the best known cost with the best bound.
#[derive(Clone, Copy)]
pub struct Reference {
    pub cost: f64,
    /// No plan costs less. It is the cost of an optimum, and zero if there is no bound.
    pub bound: f64,
    pub is_optimum: bool,
    /// Whether it rests on the library or on a table of optima, and on none of these runs.
    pub is_stored: bool,
}

impl Reference {
    /// The least that the true excess of `cost` can be.
    pub fn excess(self, cost: f64) -> f64 {
        excess(cost, self.cost)
    }

    /// The most that it can be, which is infinite without a bound.
    pub fn excess_over_bound(self, cost: f64) -> f64 {
        excess(cost, self.bound)
    }

    pub fn name(self) -> &'static str {
        match (self.is_optimum, self.is_stored) {
            (true, false) => "optimum",
            (true, true) => "stored optimum",
            (false, false) => "best cost found",
            (false, true) => "stored best cost",
        }
    }
}
