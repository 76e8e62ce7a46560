//! What is built on many results, or on one plan.

pub mod hunt;
pub mod replay;
pub mod savings;
pub mod sweep;
pub mod timeline;
