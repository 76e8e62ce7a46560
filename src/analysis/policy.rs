//! How a plan follows a timeline: a solver, and the changes that it may make at each step.

use crate::error::InputError;
use crate::problem::Problem;
use crate::solve::Registry;

/// It makes the first plan of every policy, so that they differ only in how they react.
pub const EXACT: &str = "auto";
/// The policy that others are measured against. It solves each step as if nothing ran.
pub const OPTIMUM: &str = "optimum";
const STAY: &str = "stay";
const EVERY: &str = "every";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    /// Whatever the timeline allows.
    Usual,
    AtMost(u32),
    /// Any number at each so-manyth step, and none at the others.
    Every(u32),
    Afresh,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub name: String,
    pub solver: String,
    pub allowance: Allowance,
}

impl Policy {
    /// `stay`, `every:N`, `optimum`, `SOLVER:K` or `SOLVER`. A solver of that very name goes first.
    pub fn new(name: &str, problem: Problem, registry: &Registry) -> Result<Self, InputError> {
        let number = |text: &str| {
            text.parse::<u32>()
                .map_err(|_| InputError::new("", format!("policy {name:?}: {text:?} is no count of 0 or more")))
        };
        let (solver, allowance) = match name.rsplit_once(':') {
            _ if registry.find(problem, name).is_ok() => (name, Allowance::Usual),
            None if name == STAY => (EXACT, Allowance::AtMost(0)),
            None if name == OPTIMUM => (EXACT, Allowance::Afresh),
            None => (name, Allowance::Usual),
            Some((STAY | OPTIMUM, _)) => {
                return Err(InputError::new("", format!("policy {name:?}: it takes no number")));
            }
            Some((EVERY, steps)) => (EXACT, Allowance::Every(number(steps)?)),
            Some((solver, changes)) => (solver, Allowance::AtMost(number(changes)?)),
        };
        if allowance == Allowance::Every(0) {
            return Err(InputError::new("", format!("policy {name:?}: it needs at least 1 step")));
        }
        registry.find(problem, solver).map_err(|error| {
            InputError::new(
                "",
                format!("{}; a policy is SOLVER, SOLVER:K, {STAY}, {EVERY}:N or {OPTIMUM}", error.cause()),
            )
        })?;
        Ok(Self { name: name.into(), solver: solver.into(), allowance })
    }

    pub fn optimum() -> Self {
        Self { name: OPTIMUM.into(), solver: EXACT.into(), allowance: Allowance::Afresh }
    }

    /// The names of those that run unless any are named.
    pub fn usual(problem: Problem) -> &'static [&'static str] {
        match problem {
            Problem::Migration => &[EXACT, "local-search", "paper-rules", "repair", "from-scratch"],
            _ => &[STAY, "swaps:1", "swaps:3", "every:10", EXACT],
        }
    }

    /// The limit at the stage of this `index`, where the timeline has that `usual` one.
    pub fn changes(&self, index: usize, usual: Option<u32>) -> Option<u32> {
        match self.allowance {
            Allowance::Usual => usual,
            Allowance::AtMost(changes) => Some(changes),
            Allowance::Every(steps) => (!index.is_multiple_of(steps as usize)).then_some(0),
            Allowance::Afresh => None,
        }
    }

    pub fn solver_at(&self, index: usize) -> &str {
        if index == 0 { EXACT } else { &self.solver }
    }
}
