//! The streams, queries and views of an instance, by name and site.

use crate::model::ids::NodeId;
use crate::model::world;
use crate::problem::Instance;

/// A stream of tuples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stream<'a> {
    /// Its name in SQL.
    pub name: &'a str,
    /// Where it enters the network; the first such node, if there are several.
    pub source: NodeId,
    /// Tuples a second.
    pub rate: f64,
    /// Each attribute's name, and its width in bytes.
    pub attributes: Vec<(&'a str, f64)>,
}

/// A query or a view.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Demand<'a> {
    /// Its id in the instance.
    pub name: &'a str,
    /// Its node; the first of them, if it has a choice.
    pub at: NodeId,
}

/// By [`StreamId`](super::StreamId).
pub fn streams(instance: &Instance) -> Vec<Stream<'_>> {
    let streams = instance.streams.iter().map(|stream| Stream {
        name: &stream.name,
        source: stream.source,
        rate: stream.rate,
        attributes: stream.attributes.iter().map(|attribute| (&*attribute.name, attribute.width)).collect(),
    });
    streams.collect()
}

/// By [`QueryId`](super::QueryId).
pub fn queries(instance: &Instance) -> Vec<Demand<'_>> {
    demands(&instance.queries)
}

/// By [`ViewId`](super::ViewId).
pub fn views(instance: &Instance) -> Vec<Demand<'_>> {
    demands(&instance.views)
}

fn demands(listed: &[world::Demand]) -> Vec<Demand<'_>> {
    listed.iter().map(|demand| Demand { name: &demand.id, at: demand.at }).collect()
}
