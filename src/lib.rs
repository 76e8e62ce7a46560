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
//!
//! | To | Use |
//! |---|---|
//! | get an instance | [`Instance::load`], [`Recipe`], [`Import`], [`InstanceBuilder`] |
//! | solve it | [`solve()`], [`solve_with_progress`], [`Cancel`] |
//! | read, make and check a plan | [`Plan::parts`], [`Plan::from_parts`], [`check()`] |
//! | write a solver | [`Solver`], the [`view`] of its problem, [`view::Evaluator`], [`route`] |
//! | keep the optimum while queries come and go | [`Maintainer`] |
//! | compare solvers | [`Benchmark`], [`write_report`] |
//!
//! The features `cli` and `pdf` are on by default. Without them the crate has no command line, and writes no PDF.

#![deny(missing_docs)]
// Much of the crate is reached through its commands alone.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// So that `solve::plugins` can name the public API as any other program does.
extern crate self as streamgrid;

mod algo;
mod analysis;
mod api;
mod bench;
mod certificate;
mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod compile;
mod draw;
mod error;
mod format;
mod generate;
mod ilp;
mod import;
mod model;
mod older;
mod problem;
mod prove;
mod report;
mod solve;
mod solving;
mod sql;
pub mod view;
mod wording;

/// The parts of a plan, for [`Plan::from_parts`] and [`Plan::parts`].
pub mod plan {
    pub use crate::model::plan::{Feed, JoinTree, Route, Shipment, Transfer};
    pub use crate::view::plan::{Carving, Parts, Tree};
}

pub use algo::deadline::Cancel;
pub use analysis::changes::{Change, Fate};
pub use analysis::maintainer::Maintainer;
#[cfg(feature = "cli")]
pub use api::serve_workers;
pub use api::{Benchmark, Entry, Finished, Import, Imported, InstanceBuilder, set_worker_command, write_report};
pub use check::{Rule, Verdict, Violation, check};
pub use error::{Error, InputError};
pub use generate::Recipe;
pub use problem::{Instance, Plan, Problem};
pub use solve::{Context, Guarantee, Outcome, Registry, Solver, SolverInfo};
pub use solving::{Options, Progress, Solution, Status, Summary, route, solve, solve_with_progress};
#[doc(hidden)]
pub use solving::{certificate_toward, certified_bound};
