//! The three quantities of network usage: bandwidth × latency = cost.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

/// Milliseconds. Infinite where there is no path.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Latency(pub f64);

/// Bytes a second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Bandwidth(pub f64);

/// Bytes a second × milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Cost(pub f64);

impl Latency {
    pub fn has_path(self) -> bool {
        self.0.is_finite()
    }
}

impl Mul<Latency> for Bandwidth {
    type Output = Cost;

    /// A feed of bandwidth zero still needs a path.
    fn mul(self, latency: Latency) -> Cost {
        Cost(if latency.has_path() { self.0 * latency.0 } else { f64::INFINITY })
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self(0.0), Add::add)
    }
}
