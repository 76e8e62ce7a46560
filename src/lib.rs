//! Finds, proves and benchmarks optimal plans for many standing queries on a network of stream processors.
//!
//! A plan's cost is its network usage: bandwidth × latency, summed over its links. Every plan passes an independent
//! checker before it is returned, and [`Status::Optimal`] is said only with a proof.
//!
//! ```
//! use streamgrid::{Instance, Options, Problem, Registry, Status};
//!
//! let instance = Instance::from_json(r#"{
//!     "format": "streamgrid/1",
//!     "network": {"nodes": [{"id": "D", "x": 0, "y": 0}, {"id": "A", "x": 3, "y": 4}, {"id": "B", "x": 3, "y": 5}]},
//!     "streams": [{"name": "S", "source": "D", "rate": 10, "attributes": [{"name": "a", "width": 4}]}],
//!     "queries": [{"id": "q1", "at": "A", "sql": "SELECT a FROM S"}, {"id": "q2", "at": "B", "sql": "SELECT a FROM S"}]
//! }"#)?;
//! let solution = streamgrid::solve(&instance, &Registry::default(), &Options::new(Problem::ProjectComposable))?;
//! assert_eq!(solution.summary.status, Status::Optimal);
//! assert_eq!(solution.summary.cost, Some(10.0 * 4.0 * (5.0 + 1.0)));
//! # Ok::<(), streamgrid::Error>(())
//! ```

#![deny(missing_docs)]

mod algo;
mod analysis;
mod bench;
mod check;
pub mod cli;
mod compile;
mod engine;
mod error;
mod format;
mod generate;
mod ilp;
mod import;
mod model;
mod problem;
mod report;
mod solve;
mod sql;

pub use check::{Rule, Verdict, Violation, check};
pub use engine::{Options, Solution, Status, Summary, solve};
pub use error::{Error, InputError};
pub use generate::Recipe;
pub use problem::{Instance, Plan, Problem};
pub use solve::{Context, Guarantee, Outcome, Registry, Solver, SolverInfo};
