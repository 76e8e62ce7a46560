//! Validated instances, and what solvers and the checker both read from them: distances, regions and rates.

pub mod cells;
pub mod holdings;
pub mod ids;
pub mod instance;
pub mod join;
pub mod network;
pub mod placement;
pub mod plan;
pub mod problem;
pub mod region;
pub mod region_text;
pub mod statement;
pub mod stream;
pub mod units;
