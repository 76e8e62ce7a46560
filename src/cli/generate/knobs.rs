//! The knobs of the families, as flags.

use crate::cli::choice::one_of;
use crate::generate::{Knobs, Topology};

#[derive(clap::Args)]
pub struct KnobFlags {
    /// How much the queries have in common, from 0 to 1
    #[arg(long, value_name = "SHARE")]
    overlap: Option<f64>,
    /// The kind of network [default: plane]
    #[arg(long, value_parser = one_of::<Topology>(&["plane", "scale-free", "transit-stub", "sparse"]))]
    topology: Option<Topology>,
    /// The number of nodes [default: grows with the size]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// How far each direction's latency may stray from the link's, from 0 to 1 [default: 0]
    #[arg(long, value_name = "SHARE")]
    asymmetry: Option<f64>,
    /// The number of attributes
    #[arg(long, value_name = "N")]
    attributes: Option<usize>,
    /// The number of views
    #[arg(long, value_name = "N")]
    views: Option<usize>,
    /// The number of queries, where the size counts something else
    #[arg(long, value_name = "N")]
    queries: Option<usize>,
    /// The number of streams, where the size counts something else
    #[arg(long, value_name = "N")]
    streams: Option<usize>,
    /// The number of values of each attribute
    #[arg(long, value_name = "N")]
    resolution: Option<usize>,
    /// How tight the limits of a placement are, from 0 to 1
    #[arg(long, value_name = "SHARE")]
    tightness: Option<f64>,
}

impl From<KnobFlags> for Knobs {
    fn from(flags: KnobFlags) -> Self {
        let KnobFlags {
            overlap,
            topology,
            nodes,
            asymmetry,
            attributes,
            views,
            queries,
            streams,
            resolution,
            tightness,
        } = flags;
        Self { overlap, topology, nodes, asymmetry, attributes, views, queries, streams, resolution, tightness }
    }
}
