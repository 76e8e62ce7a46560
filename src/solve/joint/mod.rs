//! `joint`: which operators run where, and which results cross which links.
//!
//! All solvers see one hypergraph. A vertex is a result on a node. An arc is a run, from its inputs on a node to its
//! output there, or a transfer, from a result at one end of a link to that at the other. A plan is a set of arcs from
//! which each sink can be derived.

mod as_written;
pub mod auto;
pub mod brute_force;
mod commodities;
mod cuts;
mod derive;
pub mod exact;
mod flow_model;
pub mod in_turn;
pub mod incremental;
mod incumbent;
pub mod local_search;
mod relaxation;
mod solution;
mod state;
mod task;
pub mod textbook;
mod whole;
