//! What is built on many results, or on one plan.

pub mod account;
pub mod changes;
pub mod hunt;
pub mod maintainer;
pub mod outage;
pub mod policy;
pub mod replay;
pub mod savings;
pub mod sensitivity;
pub mod sweep;
pub mod timeline;
pub mod walk;
pub mod watchdog;
