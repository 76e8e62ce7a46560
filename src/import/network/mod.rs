//! Network files, as instances with only a network.

mod graphml;
mod latency;

use std::collections::BTreeMap;
use std::path::Path;

use petgraph::unionfind::UnionFind;

use super::{Imported, count};
use crate::error::{Error, InputError};
use crate::format::LARGEST;
use crate::format::document::{InstanceDoc, LinkDoc, NodeDoc};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// The file's latencies are round trips: halve them
    #[arg(long)]
    pub round_trip: bool,
    /// The edge attribute that holds the latency in ms [default: latency or delay]
    #[arg(long, value_name = "NAME")]
    pub latency_key: Option<String>,
    /// The latency of a link that has neither a measurement nor coordinates at both ends [default: estimated]
    #[arg(long, value_name = "MS")]
    pub default_latency: Option<f64>,
}

/// A network as a file states it.
#[derive(Default)]
struct Drawing {
    nodes: Vec<NodeDoc>,
    edges: Vec<Edge>,
    /// Edge attributes with numbers in them, any of which could be the latency.
    numeric_keys: Vec<String>,
}

struct Edge {
    from: usize,
    to: usize,
    directed: bool,
    measured: Option<f64>,
}

pub fn read(path: &Path, settings: &Settings) -> Result<Imported, Error> {
    if let Some(latency) = settings.default_latency.filter(|latency| !(0.0..LARGEST).contains(latency)) {
        return Err(InputError::new("--default-latency", format!("must be zero or more, but is {latency}")).into());
    }
    super::read(path, |text| finish(graphml::parse(text, settings.latency_key.as_deref())?, settings))
}

fn finish(mut drawing: Drawing, settings: &Settings) -> Result<Imported, InputError> {
    let (mut remarks, listed) = (Vec::new(), drawing.edges.len());
    drawing.edges.retain(|edge| edge.from != edge.to);
    remarks.extend(
        (drawing.edges.len() < listed).then(|| format!("dropped {}", count(listed - drawing.edges.len(), "self-loop"))),
    );
    let ends = |edge: &Edge| {
        if edge.directed { (edge.from, edge.to, true) } else { (edge.from.min(edge.to), edge.from.max(edge.to), false) }
    };
    let measured: std::collections::BTreeSet<_> =
        drawing.edges.iter().filter(|edge| edge.measured.is_some()).map(ends).collect();
    if measured.is_empty() && settings.round_trip {
        return Err(InputError::new(
            "--round-trip",
            "no link has a measured latency to halve; --latency-key names the attribute that holds it",
        ));
    }
    // A guess must not undercut a measurement of the same link.
    let before = drawing.edges.len();
    drawing.edges.retain(|edge| edge.measured.is_some() || !measured.contains(&ends(edge)));
    let latencies = latency::of_edges(&drawing, settings, &mut remarks)?;
    // By sender and receiver: the least latency, and whether a directed edge has a say in it.
    let mut arcs = BTreeMap::<(usize, usize), (f64, bool)>::new();
    let (mut parallel, mut parts) = (before - drawing.edges.len(), UnionFind::new(drawing.nodes.len()));
    for (edge, latency) in drawing.edges.iter().zip(latencies) {
        parallel += usize::from(arcs.contains_key(&(edge.from, edge.to)));
        parts.union(edge.from, edge.to);
        for ends in [Some((edge.from, edge.to)), (!edge.directed).then_some((edge.to, edge.from))].into_iter().flatten()
        {
            let arc = arcs.entry(ends).or_insert((latency, false));
            *arc = (arc.0.min(latency), arc.1 || edge.directed);
        }
    }
    let link = |(&(from, to), &(latency, directed)): (&(usize, usize), &(f64, bool))| {
        let both_ways = !directed && arcs.get(&(to, from)) == Some(&(latency, false));
        let link = LinkDoc::new(&drawing.nodes[from].id, &drawing.nodes[to].id, latency);
        (!both_ways || from < to).then_some(LinkDoc { directed: (!both_ways).then_some(true), ..link })
    };
    let links: Vec<_> = arcs.iter().filter_map(link).collect();
    remarks.extend(
        (parallel > 0).then(|| format!("merged {}, keeping the least latency", count(parallel, "parallel link"))),
    );
    let components = (0..drawing.nodes.len()).filter(|&node| parts.find(node) == node).count();
    remarks.extend(
        (components > 1)
            .then(|| format!("the network falls into {components} components; `generate` uses the largest")),
    );
    remarks.insert(0, format!("{} and {}", count(drawing.nodes.len(), "node"), count(links.len(), "link")));
    let mut doc = InstanceDoc::default();
    (doc.network.nodes, doc.network.links) = (drawing.nodes, Some(links));
    Ok(Imported { doc, remarks })
}
