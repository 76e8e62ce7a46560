//! A linear program over columns in [0, 1] that stays warm while rows and bounds change.
//!
//! A method only proposes row prices. Each bound is worked out here from those prices, and is valid for any prices at
//! all, so a fault of the method can slow a search but cannot make it claim a wrong optimum.
//!
//! | File | Job |
//! |---|---|
//! | `simplex` | HiGHS, for small programs, and wherever the last digits count |
//! | `first_order`, `sprint` | a method that needs no basis, and is far quicker on large flow models |
//! | `start` | what one LP hands on to another |

mod first_order;
mod simplex;
mod sprint;
mod start;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::first_order::FirstOrder;
pub use self::simplex::Pivoting;
use self::simplex::Simplex;
pub use self::start::Start;
use self::start::State;
use super::{Limits, Row};
use crate::algo::deadline::Deadline;
use crate::error::Error;

/// A row is slack if it holds by more than this.
const SLACK: f64 = 1e-6;
/// Deleting rows disturbs the basis, so it waits until over one in so many can go.
const ROWS_PER_DELETED_ROW: usize = 8;
/// Rounding adds to a bound at most about this share of the sizes of its terms.
const ROUNDING: f64 = 1e-14;

/// One run of a method.
struct Job<'j> {
    rows: &'j [Arc<Row>],
    fixed: &'j [Option<bool>],
    /// It may stop once the bound is above this.
    cutoff: f64,
    /// Whether it should stop after a little work, since only a rough bound is asked for.
    is_probe: bool,
    deadline: Deadline,
    wanted: &'j (dyn Fn() -> bool + Sync),
}

struct Ending {
    prices: Vec<f64>,
    /// What it takes the optimum for, where its prices are known to lag behind.
    estimate: Option<f64>,
    /// Those of an optimum, if it got that far.
    values: Option<Vec<f64>>,
    /// Prices along which the bound is said to grow without end.
    ray: Option<Vec<f64>>,
}

trait Method {
    fn add_rows(&mut self, rows: &[Arc<Row>]) -> Result<(), Error>;
    fn delete_rows(&mut self, doomed: &[bool]) -> Result<(), Error>;
    fn state(&mut self) -> Option<State>;
    /// It ignores the state of another method.
    fn set_state(&mut self, state: &State);
    fn run(&mut self, job: &Job) -> Result<Ending, Error>;
}

pub struct Relaxation {
    /// No solution under the current fixings costs less. Infinite if there is none.
    pub bound: f64,
    /// A guess at the optimum of the LP, which is no less than the bound.
    pub estimate: f64,
    /// Moving a column off its cheaper end raises the bound by the size of its reduced cost.
    pub reduced: Vec<f64>,
    /// By column: its cost and the prices of its rows, added up without their signs. A column without any plays no part in
    /// the bound.
    pub tension: Vec<f64>,
    /// An optimum of the LP, if the run got that far. That of the first-order method is only near one.
    pub values: Option<Vec<f64>>,
}

/// All that an LP needs besides its rows.
#[derive(Clone)]
pub struct Setup {
    pub costs: Vec<f64>,
    /// That of a good solution.
    pub typical_cost: f64,
    pub is_first_order: bool,
    pub pivoting: Pivoting,
    pub limits: Limits,
}

pub struct Lp<'a> {
    setup: Setup,
    /// Whether a run should go on.
    wanted: Arc<dyn Fn() -> bool + Send + Sync + 'a>,
    method: Box<dyn Method>,
    rows: Vec<Arc<Row>>,
    /// By row: for how many solves it has been slack.
    ages: Vec<u32>,
    places: FxHashMap<Arc<Row>, usize>,
}

impl<'a> Lp<'a> {
    pub fn new(setup: Setup, start: &Start, wanted: Arc<dyn Fn() -> bool + Send + Sync + 'a>) -> Result<Self, Error> {
        let Setup { ref costs, typical_cost, pivoting, limits, .. } = setup;
        let method: Box<dyn Method> = if setup.is_first_order {
            Box::new(FirstOrder::new(costs, typical_cost))
        } else {
            Box::new(Simplex::new(costs, typical_cost, pivoting, limits)?)
        };
        let mut lp = Self { setup, wanted, method, rows: Vec::new(), ages: Vec::new(), places: FxHashMap::default() };
        lp.go_to(start)?;
        Ok(lp)
    }

    pub fn is_first_order(&self) -> bool {
        self.setup.is_first_order
    }

    pub fn rows(&self) -> &[Arc<Row>] {
        &self.rows
    }

    /// Sharpens a `rough` relaxation under `fixed` by the simplex method. That starts cold, so each column is fixed first that
    /// could not leave its cheaper end below the `cutoff`. The result holds only for solutions below that.
    pub fn solve_exactly(&self, rough: Relaxation, fixed: &[Option<bool>], cutoff: f64) -> Result<Relaxation, Error> {
        let narrow = |(&fixed, &slope): (&Option<bool>, &f64)| {
            fixed.or((rough.bound + slope.abs() >= cutoff).then_some(slope < 0.0))
        };
        let narrowed: Vec<_> = fixed.iter().zip(&rough.reduced).map(narrow).collect();
        let setup = Setup { is_first_order: false, ..self.setup.clone() };
        let start = Start { rows: self.rows.clone(), state: None };
        let mut exact = Self::new(setup, &start, self.wanted.clone())?.solve(&narrowed, cutoff)?;
        for (slope, on) in exact.reduced.iter_mut().zip(narrowed) {
            *slope = on.map_or(*slope, |on| if on { f64::NEG_INFINITY } else { f64::INFINITY });
        }
        Ok(if exact.bound >= rough.bound { exact } else { rough })
    }

    pub fn start(&mut self) -> Start {
        Start { rows: self.rows.clone(), state: self.method.state() }
    }

    /// The same without the rows that do not bind, so that it takes little memory.
    pub fn binding_start(&mut self) -> Option<Start> {
        let state = self.method.state()?;
        let places: Vec<_> = (0..self.rows.len()).filter(|&row| state.binds(row)).map(Some).collect();
        let rows = places.iter().flatten().map(|&place| self.rows[place].clone()).collect();
        Some(Start { rows, state: Some(state.picked(|_| true, &places)) })
    }

    /// Takes on the rows and the state that this or another LP over the same columns had.
    pub fn go_to(&mut self, start: &Start) -> Result<(), Error> {
        let own_places = self.place_rows(&start.rows)?;
        if let Some(state) = &start.state {
            let mut places = vec![None; self.rows.len()];
            for (place, own) in own_places.into_iter().enumerate() {
                places[own] = Some(place);
            }
            self.method.set_state(&state.picked(|_| true, &places));
        }
        Ok(())
    }

    /// Adds those of `rows` that are new, and returns the place of each.
    fn place_rows(&mut self, rows: &[Arc<Row>]) -> Result<Vec<usize>, Error> {
        let before = self.rows.len();
        let mut places = Vec::new();
        for row in rows {
            let place = *self.places.entry(row.clone()).or_insert(self.rows.len());
            if place == self.rows.len() {
                self.rows.push(row.clone());
                self.ages.push(0);
            }
            places.push(place);
        }
        if self.rows.len() > before {
            self.method.add_rows(&self.rows[before..])?;
        }
        Ok(places)
    }

    /// Returns how many of the rows were new.
    pub fn add(&mut self, rows: &[Arc<Row>]) -> Result<usize, Error> {
        let before = self.rows.len();
        self.place_rows(rows)?;
        Ok(self.rows.len() - before)
    }

    /// Drops the rows that have been slack for `age` solves, once there are enough to be worth it.
    pub fn drop_slack_rows(&mut self, age: u32) -> Result<(), Error> {
        let is_old: Vec<bool> = self.ages.iter().map(|&own| own >= age).collect();
        if ROWS_PER_DELETED_ROW * is_old.iter().filter(|&&is_old| is_old).count() > is_old.len() {
            self.method.delete_rows(&is_old)?;
            delete(&mut self.rows, &is_old);
            delete(&mut self.ages, &is_old);
            self.places = self.rows.iter().cloned().zip(0..).collect();
        }
        Ok(())
    }

    /// The Lagrangian bound and the reduced costs at `prices`, with the costs multiplied by `weight`.
    fn evaluate(&self, fixed: &[Option<bool>], prices: &[f64], weight: f64) -> Relaxation {
        let mut reduced: Vec<f64> = self.setup.costs.iter().map(|cost| cost * weight).collect();
        let mut tension = reduced.clone();
        let mut bound = 0.0;
        let mut magnitude = 0.0;
        for (row, &price) in self.rows.iter().zip(prices) {
            if price.is_finite() && (price > 0.0 || (price < 0.0 && row.is_equation())) {
                bound += price * row.side();
                magnitude += price.abs() * row.terms().len() as f64;
                for (column, by) in row.terms() {
                    reduced[column] -= price * by;
                    tension[column] += (price * by).abs();
                }
            }
        }
        let least = |(&reduced, fixed): (&f64, &Option<bool>)| {
            fixed.map_or(reduced.min(0.0), |on| if on { reduced } else { 0.0 })
        };
        bound += reduced.iter().zip(fixed).map(least).sum::<f64>() - ROUNDING * magnitude;
        Relaxation { bound, estimate: bound, reduced, tension, values: None }
    }

    /// May stop, without values, once the bound is above `cutoff`.
    pub fn solve(&mut self, fixed: &[Option<bool>], cutoff: f64) -> Result<Relaxation, Error> {
        let mut relaxation = self.run(fixed, cutoff, false)?;
        if relaxation.values.is_none() && relaxation.bound < cutoff {
            relaxation = self.run(fixed, f64::INFINITY, false)?;
        }
        if let Some(values) = &relaxation.values {
            for (row, age) in self.rows.iter().zip(&mut self.ages) {
                *age = if row.shortfall(values) < -SLACK { *age + 1 } else { 0 };
            }
        }
        Ok(relaxation)
    }

    /// A bound, for a little work. A few pivots leave a basis near the last. The first-order method goes far, so it comes
    /// back, and also returns where it has been.
    pub fn probe(&mut self, fixed: &[Option<bool>], cutoff: f64) -> Result<(Relaxation, Option<Start>), Error> {
        let before = if self.is_first_order() { self.method.state() } else { None };
        let relaxation = self.run(fixed, cutoff, true)?;
        let Some(before) = before else { return Ok((relaxation, None)) };
        let end = self.binding_start();
        self.method.set_state(&before);
        Ok((relaxation, end))
    }

    fn run(&mut self, fixed: &[Option<bool>], cutoff: f64, is_probe: bool) -> Result<Relaxation, Error> {
        let deadline = self.setup.limits.deadline;
        let job = Job { rows: &self.rows, fixed, cutoff, is_probe, deadline, wanted: &*self.wanted };
        let Ending { prices, estimate, values, ray } = self.method.run(&job)?;
        let relaxation = self.evaluate(fixed, &prices, 1.0);
        // Farkas's lemma: prices at which the bound is above zero without any cost.
        if ray.is_some_and(|ray| self.evaluate(fixed, &ray, 0.0).bound > 0.0) {
            return Ok(Relaxation { bound: f64::INFINITY, estimate: f64::INFINITY, ..relaxation });
        }
        Ok(Relaxation {
            values,
            estimate: estimate.map_or(relaxation.bound, |own| own.max(relaxation.bound)),
            ..relaxation
        })
    }
}

fn delete<T>(items: &mut Vec<T>, doomed: &[bool]) {
    let mut doomed = doomed.iter();
    items.retain(|_| doomed.next() != Some(&true));
}
