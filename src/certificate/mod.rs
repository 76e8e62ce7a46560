//! Checks a proof that no plan is cheaper than a bound, or that there is no plan. `docs/certificates.md` has the format.
//!
//! `model` turns the instance into integers, each rounded so that no plan is lost or gets dearer. All reasoning is on those
//! integers, or on exact fractions. No solver is called.
//!
//! | File | Holds a certificate to |
//! |---|---|
//! | `nested_sets` | the dual of the arborescence |
//! | `table` | the recurrence of a dynamic program |
//! | `premises` | the rows of an integer program, and the witnesses of further rows |
//! | `vipr` | the rules by which a tree of branches follows from those rows |

pub mod grid;
pub mod model;
mod nested_sets;
pub mod premises;
mod reader;
mod table;
mod vipr;

use self::grid::{Exact, Grid, exact};
use self::reader::Reader;
use crate::error::InputError;
use crate::problem::{Instance, Problem};

pub const FORMAT: &str = "streamgrid-certificate/1";
pub const BYTE_LIMIT: usize = 1 << 30;
/// A bound proves a cost optimal if it is short by at most one part in so many.
const OPTIMALITY_PARTS: u32 = 1_000_000;

/// What a certificate proves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certified {
    /// No plan costs less.
    Bound(f64),
    Infeasible,
}

impl Certified {
    pub fn proves_optimal(self, cost: f64) -> bool {
        let Self::Bound(bound) = self else { return false };
        exact(bound) * Exact::from(OPTIMALITY_PARTS) >= exact(cost) * Exact::from(OPTIMALITY_PARTS - 1)
    }
}

/// The problem that `text` is about, and what it proves of `instance`, which has this `fingerprint`.
pub fn verify(instance: &Instance, fingerprint: &str, text: &str) -> Result<(Problem, Certified), InputError> {
    if text.len() > BYTE_LIMIT {
        return Err(InputError::new("", "it is larger than the limit of 1 GiB"));
    }
    let reader = &mut Reader::new(text);
    reader.expect(FORMAT)?;
    reader.expect("problem")?;
    let problem: Problem = reader.word()?.parse().map_err(|error| reader.error(error))?;
    reader.expect("instance")?;
    if reader.word()? != fingerprint {
        return Err(reader.error("it is of another instance, or of this one with other --from, --changes or --horizon"));
    }
    instance.prepare(problem)?;
    reader.expect("claim")?;
    let claim = match reader.one_of(&["bound", "infeasible"])? {
        "bound" => Certified::Bound(reader.number("a bound", 0.0..=f64::MAX)?),
        _ => Certified::Infeasible,
    };
    let holds = match claim {
        // No cost is negative.
        Certified::Bound(0.0) => true,
        // The least latency or load lies above a cap that no plan keeps.
        Certified::Bound(cap) if instance.spec.objective.is_peak() => {
            rules_out_all_plans(reader, instance, problem, cap)?
        }
        Certified::Bound(bound) => {
            reader.expect("unit")?;
            let grid = Grid { exponent: reader.number("an exponent", Grid::EXPONENTS)? };
            least_cost(reader, instance, problem, grid, f64::INFINITY)?.is_none_or(|least| least >= exact(bound))
        }
        Certified::Infeasible => rules_out_all_plans(reader, instance, problem, f64::INFINITY)?,
    };
    reader.expect_end()?;
    if holds { Ok((problem, claim)) } else { Err(InputError::new("", "it proves less than it claims")) }
}

/// If nothing costs anything, a plan would cost zero. So a bound above zero shows that there is none.
fn rules_out_all_plans(
    reader: &mut Reader,
    instance: &Instance,
    problem: Problem,
    cap: f64,
) -> Result<bool, InputError> {
    Ok(least_cost(reader, instance, problem, Grid::WITHOUT_COSTS, cap)?.is_none_or(|least| least > Exact::ZERO))
}

/// Of the plans whose latency or load is at most `cap`. `None` if there is no such plan.
fn least_cost(
    reader: &mut Reader,
    instance: &Instance,
    problem: Problem,
    grid: Grid,
    cap: f64,
) -> Result<Option<Exact>, InputError> {
    reader.expect("proof")?;
    let mut units = 0;
    match reader.one_of(&["sets", "tables", "program", "program-without-replicas"])? {
        "sets" => {
            let forests = model::Forests::new(instance, problem)?;
            for forest in &forests.list {
                units += nested_sets::check(reader, &forests, forest, grid)?;
            }
        }
        "tables" => {
            for recurrence in model::independent_recurrences(instance, problem)? {
                units += table::check(reader, &recurrence, grid)?;
            }
        }
        method => {
            let program = match method {
                "program" => model::program(instance, problem, grid, cap)?,
                _ => model::program_without_replicas(instance, problem, grid)?,
            };
            let premises = premises::Premises::read(reader, &program)?;
            return vipr::check(reader, &premises);
        }
    }
    Ok(Some(grid.exact(units)))
}
