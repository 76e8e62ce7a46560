//! Files to the model, and back.

pub mod document;
pub mod file;
mod instance;
pub mod json;
mod network;
pub mod operators;
mod plan;
mod streams;
pub mod timeline;
mod validate;

pub use validate::LARGEST;
