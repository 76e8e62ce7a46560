//! From the edges that a file lists to a network, with a remark on each thing that this changes.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use super::{Edge, Listing, Repeats, Settings, latency};
use crate::algo::graph::Arc;
use crate::error::InputError;
use crate::format::document::{InstanceDoc, LinkDoc};
use crate::import::{Imported, count};
use crate::model::ids::NodeId;
use crate::model::network::Graph;

/// Of nodes × links. Beyond it, detours are not counted.
const DETOUR_EFFORT: usize = 2_000_000_000;
/// From this many nodes on, a network with links between most of them is written as a table.
const TABLE_FROM: usize = 8;

/// Latencies by sender and receiver.
type Arcs = BTreeMap<(usize, usize), f64>;

impl Repeats {
    fn of(self, mut latencies: Vec<f64>) -> f64 {
        latencies.sort_by(f64::total_cmp);
        match self {
            Self::Min => latencies[0],
            Self::Median => (latencies[(latencies.len() - 1) / 2] + latencies[latencies.len() / 2]) / 2.0,
            Self::Mean => latencies.iter().sum::<f64>() / latencies.len() as f64,
        }
    }
}

fn merged(listing: &mut Listing, settings: &Settings) -> Result<Arcs, InputError> {
    let ends = |edge: &Edge| {
        if edge.directed { (edge.from, edge.to, true) } else { (edge.from.min(edge.to), edge.from.max(edge.to), false) }
    };
    let measured: BTreeSet<_> = listing.edges.iter().filter(|edge| edge.measured.is_some()).map(ends).collect();
    if measured.is_empty() && settings.round_trip {
        return Err(InputError::new(
            "--round-trip",
            "no link has a measured latency to halve; --latency-key names the attribute that holds it",
        ));
    }
    // A guess must not undercut a measurement of the same link.
    let listed = listing.edges.len();
    listing.edges.retain(|edge| edge.measured.is_some() || !measured.contains(&ends(edge)));
    let (mut all, mut parallel) = (BTreeMap::<_, Vec<f64>>::new(), listed - listing.edges.len());
    for (latency, edge) in latency::of_edges(listing, settings)?.into_iter().zip(&listing.edges) {
        parallel += usize::from(all.contains_key(&(edge.from, edge.to)));
        all.entry((edge.from, edge.to)).or_default().push(latency);
        if !edge.directed {
            all.entry((edge.to, edge.from)).or_default().push(latency);
        }
    }
    let kept = ["least", "median", "mean"][settings.repeats as usize];
    listing.remarks.extend((parallel > 0).then(|| {
        format!(
            "merged {} or repeats, keeping the {kept} latency; --repeats changes that",
            count(parallel, "parallel link")
        )
    }));
    Ok(all.into_iter().map(|(ends, latencies)| (ends, settings.repeats.of(latencies))).collect())
}

fn findings(nodes: usize, arcs: &Arcs) -> impl Iterator<Item = String> {
    let mut parts = UnionFind::new(nodes);
    arcs.keys().for_each(|&(from, to)| _ = parts.union(from, to));
    let components = (0..nodes).filter(|&node| parts.find(node) == node).count();
    let detours = (nodes * arcs.len() <= DETOUR_EFFORT).then(|| {
        let graph = Graph::new(
            nodes,
            arcs.iter().map(|(&(from, to), &length)| Arc { from: from as u32, to: to as u32, length }).collect(),
        );
        let best =
            graph.distances(&arcs.keys().map(|&(from, to)| (NodeId::new(from), NodeId::new(to))).collect::<Vec<_>>());
        arcs.values().zip(best).filter(|(direct, best)| best.0 < *direct * (1.0 - 1e-9)).count()
    });
    let split = (components > 1)
        .then(|| format!("the network falls into {components} components; `generate` uses the largest"));
    let detours = detours.filter(|&detours| detours > 0);
    split.into_iter().chain(
        detours
            .map(|it| format!("{it} of {} directions have a shorter detour, which is then their distance", arcs.len())),
    )
}

pub fn finish(mut listing: Listing, settings: &Settings) -> Result<Imported, InputError> {
    let (listed, nodes) = (listing.edges.len(), listing.nodes.len());
    if nodes == 0 {
        return Err(InputError::new("", "the graph has no nodes"));
    }
    listing.edges.retain(|edge| edge.from != edge.to);
    listing.remarks.extend(
        (listing.edges.len() < listed).then(|| format!("dropped {}", count(listed - listing.edges.len(), "self-loop"))),
    );
    let mut arcs = merged(&mut listing, settings)?;
    let mirrored = arcs
        .iter()
        .map(|(&(from, to), &latency)| ((to, from), latency))
        .filter(|arc| listing.mirrors && !arcs.contains_key(&arc.0));
    let mirrored: Vec<_> = mirrored.collect();
    let remark = format!(
        "mirrored {} listed in one direction only; --directed keeps such pairs one-way",
        count(mirrored.len(), "pair")
    );
    listing.remarks.extend((!mirrored.is_empty()).then_some(remark));
    arcs.extend(mirrored);
    listing.remarks.extend(findings(nodes, &arcs));
    let link = |(&(from, to), &latency): (&(usize, usize), &f64)| {
        let (both_ways, link) = (
            arcs.get(&(to, from)) == Some(&latency),
            LinkDoc::new(&listing.nodes[from].id, &listing.nodes[to].id, latency),
        );
        (!both_ways || from < to).then_some(LinkDoc { directed: (!both_ways).then_some(true), ..link })
    };
    let (links, mut doc): (Vec<_>, _) = (arcs.iter().filter_map(link).collect(), InstanceDoc::default());
    listing.remarks.insert(1, format!("{} and {}", count(nodes, "node"), count(links.len(), "link")));
    if nodes >= TABLE_FROM && 2 * arcs.len() > nodes * nodes {
        let row = |from| (0..nodes).map(|to| arcs.get(&(from, to)).copied().or((from == to).then_some(0.0))).collect();
        doc.network.latency = Some((0..nodes).map(row).collect());
    } else {
        doc.network.links = Some(links);
    }
    doc.network.nodes = listing.nodes;
    Ok(Imported { doc, remarks: listing.remarks })
}
