//! What is built on many results, or on one plan.

pub mod account;
pub mod hunt;
pub mod outage;
pub mod replay;
pub mod savings;
pub mod sensitivity;
pub mod sweep;
pub mod timeline;
pub mod watchdog;
