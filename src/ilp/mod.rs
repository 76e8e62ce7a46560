//! The only door to HiGHS. Every model here minimises, and no cost is negative.

pub mod branch_cut;
mod highs;
mod lp;
mod mip;
mod names;
mod row;

pub use mip::{Event, Model, Solved, Values};
pub use row::Row;

use crate::algo::deadline::Deadline;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub deadline: Deadline,
    pub threads: usize,
    pub seed: u64,
}

/// A power of two that brings `cost` near 2^18. HiGHS's tolerances are absolute, and this puts them far below ours.
fn scale_for(cost: f64) -> f64 {
    if cost > 0.0 { 2f64.powi((18 - cost.log2().round() as i32).clamp(-1000, 1000)) } else { 1.0 }
}

pub fn highs_version() -> String {
    highs::version()
}
