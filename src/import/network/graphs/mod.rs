//! Formats whose nodes and edges have named attributes. Each parser gives an [`Attributed`], which has one meaning.

mod attributed;
pub mod brite;
pub mod gml;
pub mod graphml;
pub mod inet;
mod meaning;
pub mod node_link;
pub mod sndlib;
mod speeds;
mod xml;
