//! Exact multipliers for valid rows, and the bound that they give.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::certificate::grid::Units;
use crate::certificate::model::{Column, Program, Row, Vertex};
use crate::certificate::premises::{Measure, Witness};

/// A multiplier has so many binary digits after the point. Loads are about as large as costs, so it takes as many.
pub const FRACTION_BITS: u32 = 40;
pub const ONE: i128 = 1 << FRACTION_BITS;

/// Why a row holds.
pub enum Reason {
    /// Its place among the rows of the program.
    Program(usize),
    Witness {
        measure: Measure,
        goal: usize,
        bounds: Vec<(Vertex, Units)>,
    },
    /// It is another row times `multiplier` / 2^[`ROUNDING_BITS`], rounded.
    Rounding {
        of: Rc<Lemma>,
        multiplier: i128,
    },
}

pub const ROUNDING_BITS: u32 = 80;

pub struct Lemma {
    pub row: Row,
    pub reason: Reason,
}

impl Lemma {
    /// The row that the checker makes of a witness.
    pub fn witnessed(program: &Program, measure: Measure, goal: usize, bounds: Vec<(Vertex, Units)>) -> Option<Self> {
        let row = Witness { measure, goal, bounds: bounds.iter().copied().collect() }.row(program)?;
        Some(Self { row, reason: Reason::Witness { measure, goal, bounds } })
    }
}

/// The choices that the branches above a node have settled.
pub type Fixings = FxHashMap<Column, bool>;

#[derive(Clone, Default)]
pub struct Dual {
    pub multipliers: Vec<(Rc<Lemma>, i128)>,
}

impl Dual {
    /// The numbers that it adds to a certificate.
    pub fn size(&self) -> usize {
        let size = |lemma: &Lemma| match &lemma.reason {
            Reason::Witness { bounds, .. } => bounds.len() + lemma.row.terms.len(),
            _ => 0,
        };
        self.multipliers.iter().filter(|(lemma, _)| Rc::strong_count(lemma) == 1).map(|(lemma, _)| size(lemma)).sum()
    }

    /// With only so many digits after the point in each multiplier.
    pub fn shortened(&self, bits: u32) -> Self {
        let shorten = |multiplier: i128| multiplier >> (FRACTION_BITS - bits) << (FRACTION_BITS - bits);
        let multipliers = self.multipliers.iter().map(|(lemma, multiplier)| (lemma.clone(), shorten(*multiplier)));
        Self { multipliers: multipliers.filter(|&(_, multiplier)| multiplier > 0).collect() }
    }

    /// By column: its cost less the multiples of its coefficients, with [`FRACTION_BITS`].
    pub fn reduced_costs(&self, program: &Program) -> Vec<i128> {
        let mut reduced: Vec<_> = program.costs.iter().map(|&cost| i128::from(cost) * ONE).collect();
        for (lemma, multiplier) in &self.multipliers {
            for &(column, by) in &lemma.row.terms {
                reduced[column as usize] -= multiplier * i128::from(by);
            }
        }
        reduced
    }

    /// No solution with these `fixings` costs less. Each column goes to its cheaper end, unless it is fixed.
    pub fn bound(&self, reduced_costs: &[i128], fixings: &Fixings) -> i128 {
        let sides: i128 =
            self.multipliers.iter().map(|(lemma, multiplier)| multiplier * i128::from(lemma.row.side)).sum();
        let mut bound = sides + reduced_costs.iter().map(|&reduced| reduced.min(0)).sum::<i128>();
        for (&column, &is_on) in fixings {
            let reduced = reduced_costs[column as usize];
            bound += if is_on { reduced.max(0) } else { -reduced.min(0) };
        }
        bound >> FRACTION_BITS
    }
}
