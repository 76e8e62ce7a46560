//! Suites, the worker processes that run them, and the rows that they leave.

pub mod bench;
pub mod contradiction;
mod machine;
mod places;
pub mod results;
pub mod row;
pub mod source;
pub mod suite;
mod supervise;
pub mod worker;
