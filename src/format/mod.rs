//! Files to the model, and back.

mod compiled;
pub mod document;
pub mod file;
pub mod grid;
mod instance;
pub mod json;
pub mod markup;
mod network;
pub mod operators;
pub mod pdf;
pub mod plan;
pub mod streams;
pub mod timeline;
pub mod validate;

pub use validate::LARGEST;
