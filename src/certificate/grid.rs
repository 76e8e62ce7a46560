//! The one door from floating point to integers. A figure is taken apart into its bits, and rounded down.

use std::ops::RangeInclusive;

use dashu_int::{IBig, UBig};

/// A fraction whose denominator is a power of two.
pub type Exact = dashu_ratio::Relaxed;
/// A whole number of steps of a [`Grid`].
pub type Units = i64;

/// Larger figures are rounded down to this, so that a few can be added.
pub const MOST_UNITS: Units = 1 << 60;

/// `figure` = mantissa × 2^exponent. Infinity counts as 2^1024, and what is not above zero as zero.
fn mantissa_and_exponent(figure: f64) -> (u64, i32) {
    const FRACTION_BITS: u32 = 52;
    const LEAST_EXPONENT: i32 = -1074;
    let bits = if figure > 0.0 { figure.to_bits() } else { 0 };
    let fraction = bits & ((1 << FRACTION_BITS) - 1);
    match (bits >> FRACTION_BITS) as i32 {
        0 => (fraction, LEAST_EXPONENT),
        biased => (fraction | 1 << FRACTION_BITS, LEAST_EXPONENT + biased - 1),
    }
}

pub fn exact(figure: f64) -> Exact {
    let (mantissa, exponent) = mantissa_and_exponent(figure);
    Grid { exponent }.exact(mantissa.into())
}

/// The multiples of 2^exponent.
#[derive(Clone, Copy)]
pub struct Grid {
    pub exponent: i32,
}

impl Grid {
    /// Wider than that of the figures.
    pub const EXPONENTS: RangeInclusive<i32> = -1200..=1200;
    /// So coarse that each figure is rounded down to zero.
    pub const WITHOUT_COSTS: Self = Self { exponent: *Self::EXPONENTS.end() };

    /// The grid on which `figure` has so many binary digits.
    pub fn for_figure(figure: f64, digits: i32) -> Self {
        let (mantissa, exponent) = mantissa_and_exponent(figure);
        Self { exponent: exponent + (u64::BITS - mantissa.leading_zeros()) as i32 - digits }
    }

    pub fn floor(self, figure: f64) -> Units {
        let (mantissa, exponent) = mantissa_and_exponent(figure);
        let shift = exponent.abs_diff(self.exponent).min(u64::BITS);
        let units =
            if exponent < self.exponent { u128::from(mantissa) >> shift } else { u128::from(mantissa) << shift };
        units.min(MOST_UNITS as u128) as Units
    }

    pub fn exact(self, units: i128) -> Exact {
        let shift = self.exponent.unsigned_abs() as usize;
        if self.exponent < 0 {
            Exact::from_parts(IBig::from(units), UBig::ONE << shift)
        } else {
            Exact::from(IBig::from(units) << shift)
        }
    }
}

/// Loads that are rounded down to `grid` add up to at most `most`, in any plan that the plan checker accepts.
#[derive(Clone, Copy)]
pub struct Limit {
    pub grid: Grid,
    pub most: Units,
}

impl Limit {
    /// `None` if `amount` is no limit.
    pub fn new(amount: f64) -> Option<Self> {
        const DIGITS: i32 = 40;
        /// A limit holds to one part in so many.
        const TOLERANCE_PARTS: Units = 1_000_000_000;
        /// Covers the rounding here, and that in the plan checker's sum of up to 100,000 loads.
        const ROUNDING: Units = 16;
        let grid = Grid::for_figure(amount, DIGITS);
        let units = grid.floor(amount);
        amount.is_finite().then_some(Self { grid, most: units + units / TOLERANCE_PARTS + ROUNDING })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algo::random::Random;
    use crate::model::limits::LIMIT_TOLERANCE;

    #[test]
    fn a_figure_is_rounded_down_by_less_than_a_unit() {
        let mut random = Random::new(1);
        for _ in 0..2000 {
            let figure = f64::from_bits(random.word() % f64::INFINITY.to_bits());
            assert_eq!(exact(figure), Exact::try_from(figure).unwrap());
            let grid = Grid::for_figure(figure, random.between(0, 130) as i32 - 70);
            let units = i128::from(grid.floor(figure));
            assert!(grid.exact(units) <= exact(figure) && exact(figure) < grid.exact(units + 1));
            assert_eq!(Grid::WITHOUT_COSTS.floor(figure), 0);
        }
        let whole = Grid { exponent: 0 };
        assert_eq!([f64::NAN, -0.0, 1e300, f64::INFINITY].map(|it| whole.floor(it)), [0, 0, MOST_UNITS, MOST_UNITS]);
        assert_eq!(Grid::WITHOUT_COSTS.floor(f64::INFINITY), 0);
    }

    #[test]
    fn a_limit_admits_what_the_plan_checker_does_and_hardly_more() {
        for amount in [1e-200, 0.3, 1.0, 7.0, 1e200] {
            let Limit { grid, most } = Limit::new(amount).unwrap();
            assert!(grid.floor(amount * (1.0 + LIMIT_TOLERANCE)) <= most);
            assert!(grid.floor(amount * (1.0 + 1.1 * LIMIT_TOLERANCE)) > most);
        }
        let Limit { grid, most } = Limit::new(0.0).unwrap();
        assert!(grid.floor(f64::from_bits(1)) > most);
        assert!(Limit::new(f64::INFINITY).is_none());
    }
}
