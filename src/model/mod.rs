//! Validated data: networks, streams, regions, logical plans, operators and the forms of a plan.

pub mod cells;
pub mod cost_model;
pub mod dag;
pub mod ids;
pub mod limits;
pub mod link_graph;
pub mod network;
pub mod plan;
pub mod region;
pub mod region_text;
pub mod statement;
pub mod statistics;
pub mod stream;
pub mod units;
pub mod world;
