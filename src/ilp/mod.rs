//! The only door to HiGHS. Every model here minimises, and no cost is negative.

pub mod branch_cut;
pub mod growing;
mod highs;
mod lp;
mod mip;
mod names;
mod row;

pub use mip::{Event, Model, Solved, Values};
pub use row::Row;

use crate::algo::deadline::Deadline;

/// Neither HiGHS nor our own tree searches for solutions within this share of the best. It is a tenth of the gap that
/// `optimal` allows, which leaves room for rounding.
pub const RELATIVE_GAP: f64 = 1e-7;
/// Costs are scaled to about two to this power. HiGHS's tolerances are absolute, and that puts them far below ours.
const SCALED_COST_BITS: i32 = 18;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub deadline: Deadline,
    pub threads: usize,
    pub seed: u64,
}

/// The factor that scales `cost`. It is a power of two, which changes no digit.
fn scale_for(cost: f64) -> f64 {
    // Within the range of a float.
    const LARGEST_EXPONENT: i32 = 1000;
    if cost <= 0.0 {
        return 1.0;
    }
    let exponent = SCALED_COST_BITS - cost.log2().round() as i32;
    2f64.powi(exponent.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT))
}

pub fn highs_version() -> String {
    highs::version()
}
