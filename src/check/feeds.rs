//! Plans in which each query names its providers.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{Audit, Rule};
use crate::error::InputError;
use crate::model::plan::Feed;
use crate::model::region::EMPTY;
use crate::model::statement::QueryKind;
use crate::problem::holdings::Holdings;
use crate::problem::{Instance, Problem};

pub fn check(audit: &mut Audit, problem: Problem, feeds: &[Feed]) -> Result<(), InputError> {
    let instance = audit.instance;
    let holdings = instance.holdings(problem)?;
    let composable = problem.facts().composes;
    let mut feeds = feeds.to_vec();
    feeds.sort_unstable();
    let mut regions = if composable { holdings.regions.clone() } else { Vec::new() };
    let mut links = Vec::new();
    let mut bandwidths = Vec::new();
    let mut rest = &feeds[..];
    for query in instance.query_ids() {
        let count = rest.iter().take_while(|feed| feed.query == query).count();
        let own = &rest[..count];
        rest = &rest[count..];
        let wanted = holdings.wanted(query);
        let at = instance.queries[query].at;
        let name = || instance.query_name(query);
        if !instance.network.available[at] {
            audit.breach(
                Rule::NoPath,
                format_args!("{} is on the unavailable node {:?}", name(), instance.network.name(at)),
            );
        }
        if own.is_empty() && wanted.region != EMPTY {
            audit.breach(Rule::Unserved, format_args!("{} has no feed", name()));
        } else if let Some(pair) = own.windows(2).find(|pair| pair[0] == pair[1]) {
            audit.breach(
                Rule::Duplicate,
                format_args!("{} takes from {} twice", name(), instance.provider_name(pair[0].from)),
            );
        } else if own.len() > 1 && !composable {
            audit.breach(Rule::Composed, format_args!("{} has {} providers, and may have one", name(), own.len()));
        } else if composable && !holdings.is_covered(&mut regions, query, own.iter().map(|feed| feed.from))? {
            audit.breach(Rule::Unserved, format_args!("the pieces of {} do not cover its region", name()));
        }
        for feed in own {
            let held = holdings.held(feed.from, wanted.stream);
            let shipped = if composable {
                holdings.piece(held, wanted)
            } else {
                holdings.contains(held, wanted).then_some(wanted.bandwidth)
            };
            if let Some(bandwidth) = shipped {
                links.push((instance.node_of(feed.from, wanted.stream), at));
                bandwidths.push(bandwidth);
            } else {
                let provider = instance.provider_name(feed.from);
                let amount = if composable { "any" } else { "all" };
                audit.breach(
                    Rule::NotHeld,
                    format_args!("{provider} does not hold {amount} of what {} asks for", name()),
                );
            }
        }
    }
    audit.charge(&links, bandwidths, |place| describe(instance, holdings, problem.kind(), feeds[place]));
    check_order(audit, &feeds);
    Ok(())
}

fn describe(instance: &Instance, holdings: &Holdings, kind: QueryKind, Feed { query, from }: Feed) -> String {
    let wanted = holdings.wanted(query);
    let stream = &instance.streams[wanted.stream];
    let what = if kind == QueryKind::Project {
        let columns: Vec<_> = wanted.columns.ones().map(|column| &*stream.attributes[column].name).collect();
        columns.join(", ")
    } else {
        "rows".into()
    };
    format!("{what} of {} for {}, from {}", stream.name, instance.query_name(query), instance.provider_name(from))
}

fn check_order(audit: &mut Audit, feeds: &[Feed]) {
    /// The most queries of one circle that a message names.
    const NAMED: usize = 8;
    let arcs = feeds.iter().filter_map(|feed| Some((feed.from.query()?.0, feed.query.0)));
    let graph = DiGraph::<(), ()>::from_edges(arcs);
    for group in kosaraju_scc(&graph) {
        if group.len() == 1 && !graph.contains_edge(group[0], group[0]) {
            continue;
        }
        let ids: Vec<_> = group.iter().take(NAMED).map(|query| &audit.instance.queries[query.index()].id).collect();
        audit.breach(
            Rule::Cycle,
            format_args!("the feeds of {} queries go in a circle, among them {ids:?}", group.len()),
        );
    }
}
