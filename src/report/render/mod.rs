//! The document in each format.

pub mod csv;
pub mod html;
pub mod latex;
pub mod markdown;
