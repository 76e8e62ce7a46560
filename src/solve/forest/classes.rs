//! The noncomposable problems, without building the poset.
//!
//! Strict containment has no cycles, so each class of queries with equal results is a forest problem of its own,
//! whose providers are all that contain it. Only the nearest of those matters to a query, so a search spreads from
//! it and tests containment until one is found.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::span::{Entry, Growth, Sender, Workspace};
use super::{Served, serve_all};
use crate::algo::kdtree::KdTree;
use crate::model::ids::{ContentId, NodeId, QueryId};
use crate::model::network::{Network, Shape};
use crate::model::plan::Provider;
use crate::model::plan::{Body, Feed};
use crate::model::units::Latency;
use crate::problem::Instance;
use crate::problem::holdings::{Content, Holdings};
use crate::solve::{Context, Stop};

/// Queries that need the same data.
pub struct Class {
    /// Distinct and ascending.
    pub nodes: Vec<NodeId>,
    /// In the order of their nodes.
    queries: Vec<(NodeId, QueryId)>,
}

pub fn classes(instance: &Instance, holdings: &Holdings) -> Vec<(ContentId, Class)> {
    let mut queries: Vec<_> = holdings.readers.iter().flat_map(|readers| &readers.queries).copied().collect();
    queries.sort_unstable_by_key(|&query| holdings.of_query[query]);
    let equal = queries.chunk_by(|&a, &b| holdings.of_query[a] == holdings.of_query[b]);
    equal.map(|queries| (holdings.of_query[queries[0]], Class::new(instance, queries.to_vec()))).collect()
}

impl Class {
    pub fn new(instance: &Instance, queries: Vec<QueryId>) -> Self {
        let mut queries: Vec<_> = queries.into_iter().map(|query| (instance.queries[query].at, query)).collect();
        queries.sort_unstable();
        let mut nodes: Vec<_> = queries.iter().map(|query| query.0).collect();
        nodes.dedup();
        Self { nodes, queries }
    }

    pub fn providers(&self) -> impl Iterator<Item = (Provider, NodeId)> {
        self.queries.iter().map(|&(node, query)| (Provider::Query(query), node))
    }

    /// `entries` are for `self.nodes`, and `provider` looks up the places that they name.
    pub fn serve(
        &self,
        (instance, context, space): (&Instance, &Context, &mut Workspace),
        entries: &[Entry],
        growth: Growth,
        provider: impl Fn(usize) -> Provider,
    ) -> Result<(Vec<Feed>, Latency), Stop> {
        let (senders, length) = space.forest(&instance.network, &self.nodes, entries, growth, context)?;
        let by_node: Vec<_> = self.queries.chunk_by(|a, b| a.0 == b.0).collect();
        let mut feeds = Vec::with_capacity(self.queries.len());
        for (queries, sender) in by_node.iter().zip(senders) {
            let from = match sender {
                Sender::Provider(place) => provider(place),
                Sender::Member(node) => Provider::Query(by_node[node][0].1),
            };
            feeds.push(Feed { query: queries[0].1, from });
            feeds.extend(queries[1..].iter().map(|other| Feed { query: other.1, from: Provider::Query(queries[0].1) }));
        }
        Ok((feeds, length))
    }
}

pub fn sorted(feeds: Vec<Vec<Feed>>) -> Body {
    let mut feeds = feeds.concat();
    feeds.sort_unstable();
    Body::Feeds(feeds)
}

/// The available providers of one stream, in the order of their nodes.
struct Directory {
    providers: Vec<(NodeId, Provider, ContentId)>,
    tree: Option<KdTree>,
    first_at: FxHashMap<u32, usize>,
}

impl Directory {
    fn new(network: &Network, mut providers: Vec<(NodeId, Provider, ContentId)>) -> Self {
        providers.retain(|provider| network.available[provider.0]);
        providers.sort_unstable();
        let (tree, first_at) = match &network.shape {
            Shape::Plane(points) => {
                (Some(KdTree::new(providers.iter().map(|provider| points[provider.0]))), FxHashMap::default())
            }
            Shape::Graph(_) => {
                (None, providers.iter().enumerate().rev().map(|(place, provider)| (provider.0.0, place)).collect())
            }
        };
        Self { providers, tree, first_at }
    }

    fn nearest(&self, network: &Network, to: NodeId, accept: impl Fn(usize) -> bool, space: &mut Workspace) -> Entry {
        match &network.shape {
            Shape::Plane(points) => {
                self.tree.as_ref()?.nearest(points[to], accept).map(|(place, it)| (place, Latency(it)))
            }
            Shape::Graph(graph) => {
                let search = space.search(graph);
                search.start([to.0]);
                loop {
                    let (node, distance) = search.settle()?;
                    let first = self.first_at.get(&node).copied().unwrap_or(self.providers.len());
                    let mut here = (first..self.providers.len()).take_while(|&place| self.providers[place].0.0 == node);
                    if let Some(place) = here.find(|&place| accept(place)) {
                        return Some((place, Latency(distance)));
                    }
                    search.expand(graph.backward(), node);
                }
            }
        }
    }
}

pub(super) fn feeds(instance: &Instance, context: &Context, growth: Growth) -> Result<Served, Stop> {
    let (holdings, network) = (instance.holdings(context.problem)?, &instance.network);
    let directory = |stream| {
        let listed =
            holdings.providers(stream).map(|it| (instance.node_of(it, stream), it, holdings.held_id(it, stream)));
        Directory::new(network, listed.collect())
    };
    let directories: Vec<_> = instance.stream_ids().map(directory).collect();
    let served = serve_all(&classes(instance, holdings), context, |(content, class), space| {
        let wanted: &Content = &holdings.contents[*content];
        let directory = &directories[wanted.stream];
        let provides = |place: usize| {
            let (_, provider, held) = directory.providers[place];
            !(held == *content && matches!(provider, Provider::Query(_)))
                && holdings.contains(&holdings.contents[held], wanted)
        };
        let (tests, mut entries) = (Cell::new(0), Vec::<Entry>::with_capacity(class.nodes.len()));
        let counted = |place: usize| {
            tests.set(tests.get() + 1);
            provides(place)
        };
        // Searches go on while they cost less than testing every provider once.
        for &node in class.nodes.iter().take_while(|_| tests.get() < directory.providers.len()) {
            entries.push(directory.nearest(network, node, counted, space));
        }
        if entries.len() < class.nodes.len() {
            let places: Vec<_> = (0..directory.providers.len()).filter(|&place| provides(place)).collect();
            let nodes: Vec<_> = places.iter().map(|&place| directory.providers[place].0).collect();
            let rest = space.entries(network, &nodes, &class.nodes[entries.len()..]);
            entries.extend(rest.into_iter().map(|entry| entry.map(|(at, latency)| (places[at], latency))));
        }
        class
            .serve((instance, context, space), &entries, growth, |place| directory.providers[place].1)
            .map(|(feeds, length)| (feeds, wanted.bandwidth * length))
    });
    Ok(served.map(sorted))
}
