//! Suites, the worker processes that run them, and the rows that they leave.

mod certifying;
pub mod contradiction;
pub mod external;
mod history;
pub mod library;
pub mod machine;
mod places;
pub mod process;
pub mod proving;
mod redrawing;
pub mod report_options;
pub mod results;
pub mod row;
pub mod run_log;
pub mod runner;
pub mod schedule;
pub mod scratch;
pub mod setup;
pub mod slurm;
pub mod source;
pub mod suite;
mod supervise;
mod tail;
pub mod worker;
