//! Files to the model, and back.

pub mod document;
pub mod file;
mod instance;
pub mod json;
mod network;
mod operators;
mod plan;
mod streams;
mod validate;

pub use validate::LARGEST;
