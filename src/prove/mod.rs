//! Writes certificates. The optimum is known by then, so this is a second search, which only has to raise a bound.
//!
//! Nothing here needs to be trusted, since each certificate goes to [its checker](crate::certificate).

mod nested_sets;
mod program;
mod table;

use crate::algo::deadline::Deadline;
use crate::certificate::grid::{Exact, Grid, Units, exact};
use crate::certificate::model::{self, Forests, Program, independent_recurrences};
use crate::certificate::{BYTE_LIMIT, Certified, FORMAT};
use crate::error::{Error, InputError};
use crate::problem::{Instance, Problem};

/// A proof aims this share below its target, which is half of what `optimal` allows.
const MARGIN: f64 = 5e-7;
/// The binary digits that the target has on the grid of costs. Each choice of a plan loses up to one unit.
const DIGITS_FOR_SETS: i32 = 48;
const DIGITS: i32 = 36;
/// Sets and tables take as long to check as to find.
const FINDING_SHARE: f64 = 0.5;
/// The last step of a program's search may run on.
const SEARCH_SHARE: f64 = 0.93;
const SHARE_WITHOUT_REPLICAS: f64 = 0.25;
/// The table of a Steiner tree comes first if it has at most so many steps. A larger one waits for this share of the time.
const FEW_STEPS: f64 = 1e8;
const SHARE_BEFORE_TABLE: f64 = 0.15;
const MOST_STEPS: f64 = 1e10;
/// The caps on a latency or a load that are tried, and the share of the time left that each gets.
const CAPS: usize = 25;
const SHARE_OF_CAP: f64 = 0.7;

/// More than the lines before a proof take.
const HEADER_BYTES: usize = 1000;

const TOO_LONG: &str = "it would grow beyond the limit on its size";
const OUT_OF_TIME: &str = "its time ran out";
const CHEAPER_POINT: &str = "its model has a cheaper solution, so the plan may not be optimal";

/// Why a method gives no proof at all.
enum Halt {
    Obstacle(String),
    Fault(Error),
}

impl From<InputError> for Halt {
    fn from(error: InputError) -> Self {
        Self::Obstacle(format!("the instance is too large: {}", error.cause()))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

fn in_time(deadline: Deadline) -> Result<(), Halt> {
    if deadline.passed() { Err(Halt::Obstacle(OUT_OF_TIME.into())) } else { Ok(()) }
}

/// What a method has come to.
struct Derivation {
    /// On the grid of costs.
    bound: i128,
    text: String,
    /// Why the bound is no higher.
    obstacle: &'static str,
}

pub struct Proof {
    claim: Certified,
    body: String,
}

impl Proof {
    pub fn text(mut self, problem: Problem, fingerprint: &str) -> String {
        let claim = match self.claim {
            Certified::Bound(bound) => format!("bound {bound:?}"),
            Certified::Infeasible => "infeasible".into(),
        };
        self.body
            .insert_str(0, &format!("% {FORMAT}\n% problem {problem}\n% instance {fingerprint}\n% claim {claim}\n"));
        self.body
    }
}

#[derive(Default)]
pub struct Attempt {
    pub proof: Option<Proof>,
    /// Why it falls short of its target.
    pub obstacle: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Sets,
    Tables,
    Program,
    ProgramWithoutReplicas,
}

struct Prover<'a> {
    instance: &'a Instance,
    problem: Problem,
    deadline: Deadline,
}

impl Prover<'_> {
    /// In the order in which they are tried, each with its share of the time that is left.
    fn methods(&self) -> Vec<(Method, f64)> {
        let program = (Method::Program, 1.0);
        let is_usage = !self.instance.spec.objective.is_peak();
        if is_usage && model::can_do_without_replicas(self.instance, self.problem) == Ok(true) {
            return vec![(Method::ProgramWithoutReplicas, SHARE_WITHOUT_REPLICAS), program];
        }
        let quick = match independent_recurrences(self.instance, self.problem) {
            Ok(recurrences) if self.problem == Problem::ProjectRelayed => {
                let steps = recurrences.iter().map(|own| 3f64.powi(own.neighbours.len() as i32) * own.sites as f64);
                return match steps.sum::<f64>() {
                    ..=FEW_STEPS => vec![(Method::Tables, FINDING_SHARE)],
                    ..=MOST_STEPS => vec![(Method::Program, SHARE_BEFORE_TABLE), (Method::Tables, FINDING_SHARE)],
                    _ => vec![program],
                };
            }
            Ok(_) => (Method::Tables, FINDING_SHARE),
            Err(_) if self.problem.is_in_p() => (Method::Sets, FINDING_SHARE),
            Err(_) => return vec![program],
        };
        // Only a program knows of a limit on changes.
        if self.instance.spec.change_limit.is_some() { vec![quick, program] } else { vec![quick] }
    }

    /// `target` is the cost that a bound should reach, or `None` where costs play no part.
    fn derive(
        &self,
        method: Method,
        share: f64,
        grid: Grid,
        target: Option<Units>,
        cap: f64,
    ) -> Result<Derivation, Halt> {
        let Self { instance, problem, .. } = *self;
        let deadline = self.deadline.part(share);
        in_time(deadline)?;
        let before = deadline.left().as_secs_f64();
        let of_program = |program: Program| {
            // The checker builds the program again.
            let building = 1.0 - deadline.left().as_secs_f64() / before;
            program::derive(&program, target, deadline.part((SEARCH_SHARE - 2.0 * building).max(0.0)))
        };
        let (name, mut derivation) = match method {
            Method::Sets => ("sets", nested_sets::derive(&Forests::new(instance, problem)?, grid, deadline)?),
            Method::Tables => {
                ("tables", table::derive(&independent_recurrences(instance, problem)?, grid, target, deadline)?)
            }
            Method::Program => ("program", of_program(model::program(instance, problem, grid, cap)?)?),
            Method::ProgramWithoutReplicas => {
                ("program-without-replicas", of_program(model::program_without_replicas(instance, problem, grid)?)?)
            }
        };
        if derivation.text.len() + HEADER_BYTES > BYTE_LIMIT {
            return Err(Halt::Obstacle(TOO_LONG.into()));
        }
        derivation.text.insert_str(0, &format!("% proof {name}\n"));
        Ok(derivation)
    }

    /// Of the plans whose latency or load is at most `cap`. It claims `claim` if it succeeds.
    fn rule_out_all_plans(&self, cap: f64, claim: Certified) -> Result<Attempt, Error> {
        let mut obstacle = None;
        for (method, share) in self.methods() {
            obstacle = Some(match self.derive(method, share, Grid::WITHOUT_COSTS, None, cap) {
                Ok(Derivation { bound: 1.., text, .. }) => {
                    return Ok(Attempt { proof: Some(Proof { claim, body: text }), obstacle: None });
                }
                Ok(Derivation { obstacle: CHEAPER_POINT, .. }) if claim == Certified::Infeasible => {
                    "its model has a solution".into()
                }
                Ok(derivation) => derivation.obstacle.into(),
                Err(Halt::Obstacle(obstacle)) => obstacle,
                Err(Halt::Fault(error)) => return Err(error),
            });
        }
        Ok(Attempt { proof: None, obstacle })
    }

    /// The first cap lies just below `target`. If that is not ruled out, the others bisect what is left.
    fn bound_peak(&self, target: f64) -> Result<Attempt, Error> {
        let mut best = Attempt::default();
        let mut low = 0.0;
        let mut high = target * (1.0 - MARGIN);
        let mut cap = high;
        for _ in 0..CAPS {
            let trial = Self { deadline: self.deadline.part(SHARE_OF_CAP), ..*self };
            let Attempt { proof, obstacle } = trial.rule_out_all_plans(cap, Certified::Bound(cap))?;
            best.obstacle = best.obstacle.or(obstacle);
            if proof.is_some() {
                best.proof = proof;
                low = cap;
            } else {
                high = cap;
            }
            if low >= high * (1.0 - MARGIN) || self.deadline.passed() {
                break;
            }
            cap = f64::midpoint(low, high);
        }
        Ok(best)
    }

    fn bound_cost(&self, target: f64) -> Result<Attempt, Error> {
        let mut attempt = Attempt::default();
        let mut best = 0.0;
        for (method, share) in self.methods() {
            let grid = Grid::for_figure(target, if method == Method::Sets { DIGITS_FOR_SETS } else { DIGITS });
            let units = grid.floor(target);
            attempt.obstacle = Some(match self.derive(method, share, grid, Some(units), f64::INFINITY) {
                Ok(Derivation { bound, mut text, obstacle }) => {
                    let bound = rounded_down(&grid.exact(bound.clamp(0, units.into())));
                    if bound > best {
                        best = bound;
                        text.insert_str(0, &format!("% unit {}\n", grid.exponent));
                        attempt.proof = Some(Proof { claim: Certified::Bound(bound), body: text });
                    }
                    obstacle.into()
                }
                Err(Halt::Obstacle(obstacle)) => obstacle,
                Err(Halt::Fault(error)) => return Err(error),
            });
            if Certified::Bound(best).proves_optimal(target) {
                attempt.obstacle = None;
                break;
            }
        }
        Ok(attempt)
    }
}

fn rounded_down(number: &Exact) -> f64 {
    let nearest = number.to_f64().value();
    if exact(nearest) > *number { nearest.next_down() } else { nearest }
}

/// The best proof toward `target` that the time allows.
pub fn prove(instance: &Instance, problem: Problem, target: Certified, deadline: Deadline) -> Result<Attempt, Error> {
    let prover = Prover { instance, problem, deadline };
    match target {
        Certified::Infeasible => prover.rule_out_all_plans(f64::INFINITY, target),
        Certified::Bound(0.0) => {
            Ok(Attempt { proof: Some(Proof { claim: target, body: String::new() }), obstacle: None })
        }
        Certified::Bound(peak) if instance.spec.objective.is_peak() => prover.bound_peak(peak),
        Certified::Bound(cost) => prover.bound_cost(cost),
    }
}
