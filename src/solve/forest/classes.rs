//! The noncomposable problems, without building the poset.
//!
//! Strict containment has no cycles, so each class of queries with equal results is a forest problem of its own,
//! whose providers are all that contain it. Only the nearest of those matters to a query, and the directory finds it.

use std::cell::Cell;

use super::directory::{Directory, Listed, Wanted};
use super::span::{Entry, Growth, NearestProvider, Sender, Workspace};
use super::{Served, serve_all};
use crate::model::ids::{ContentId, NodeId, QueryId};
use crate::model::plan::{Body, Feed, Provider};
use crate::model::units::Latency;
use crate::problem::Instance;
use crate::problem::holdings::Holdings;
use crate::solve::{Context, Stop};

/// Queries that need the same data.
pub struct Class {
    /// Distinct and ascending.
    pub nodes: Vec<NodeId>,
    /// In the order of their nodes.
    queries: Vec<Member>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    node: NodeId,
    query: QueryId,
}

pub fn classes(instance: &Instance, holdings: &Holdings) -> Vec<(ContentId, Class)> {
    let mut queries: Vec<_> = holdings.readers.iter().flat_map(|readers| &readers.queries).copied().collect();
    queries.sort_unstable_by_key(|&query| holdings.of_query[query]);
    let equal = queries.chunk_by(|&a, &b| holdings.of_query[a] == holdings.of_query[b]);
    equal.map(|queries| (holdings.of_query[queries[0]], Class::new(instance, queries.to_vec()))).collect()
}

impl Class {
    pub fn new(instance: &Instance, queries: Vec<QueryId>) -> Self {
        let member = |query: QueryId| Member { node: instance.queries[query].at, query };
        let mut queries: Vec<_> = queries.into_iter().map(member).collect();
        queries.sort_unstable();
        let mut nodes: Vec<_> = queries.iter().map(|member| member.node).collect();
        nodes.dedup();
        Self { nodes, queries }
    }

    pub fn providers(&self) -> impl Iterator<Item = (Provider, NodeId)> {
        self.queries.iter().map(|member| (Provider::Query(member.query), member.node))
    }

    /// The least forest from those of the `providers` that are on available nodes.
    pub fn serve_from(
        &self,
        instance: &Instance,
        providers: impl Iterator<Item = (Provider, NodeId)>,
        growth: Growth,
        context: &Context,
        space: &mut Workspace,
    ) -> Result<(Vec<Feed>, Latency), Stop> {
        let network = &instance.network;
        let (providers, nodes): (Vec<_>, Vec<_>) = providers.filter(|&(_, node)| network.available[node]).unzip();
        let entries = space.entries(network, &nodes, &self.nodes);
        let (senders, length) = space.forest(network, &self.nodes, &entries, growth, context)?;
        Ok((self.feeds(senders, |place| providers[place]), length))
    }

    /// `senders` are for `self.nodes`, and `provider` looks up the places that they name. The first query on each node
    /// feeds the others there.
    fn feeds(&self, senders: Vec<Sender>, provider: impl Fn(usize) -> Provider) -> Vec<Feed> {
        let by_node: Vec<_> = self.queries.chunk_by(|a, b| a.node == b.node).collect();
        let mut feeds = Vec::with_capacity(self.queries.len());
        for (members, sender) in by_node.iter().zip(senders) {
            let first = members[0].query;
            let from = match sender {
                Sender::Provider(place) => provider(place),
                Sender::Member(node) => Provider::Query(by_node[node][0].query),
            };
            feeds.push(Feed { query: first, from });
            feeds.extend(members[1..].iter().map(|other| Feed { query: other.query, from: Provider::Query(first) }));
        }
        feeds
    }
}

pub fn sorted(feeds: Vec<Vec<Feed>>) -> Body {
    let mut feeds = feeds.concat();
    feeds.sort_unstable();
    Body::Feeds(feeds)
}

pub(super) fn feeds(instance: &Instance, context: &Context, growth: Growth) -> Result<Served, Stop> {
    let holdings = instance.holdings(context.problem)?;
    let directories: Vec<_> = instance.stream_ids().map(|stream| Directory::new(instance, holdings, stream)).collect();
    let served = serve_all(&classes(instance, holdings), context, |(content, class), space| {
        let wanted = &holdings.contents[*content];
        let directory = &directories[wanted.stream];
        let entries = entries(instance, holdings, directory, *content, &class.nodes, space);
        let (senders, length) = space.forest(&instance.network, &class.nodes, &entries, growth, context)?;
        let feeds = class.feeds(senders, |place| directory.providers[place].provider);
        Ok((feeds, wanted.bandwidth * length))
    });
    Ok(served.map(sorted))
}

/// For each of `nodes`, the nearest provider that contains `content` and is not a query of its class.
pub(super) fn entries(
    instance: &Instance,
    holdings: &Holdings,
    directory: &Directory,
    content: ContentId,
    nodes: &[NodeId],
    space: &mut Workspace,
) -> Vec<Entry> {
    let wanted = &holdings.contents[content];
    let is_served_by = |place: usize| {
        let Listed { provider, held, .. } = directory.providers[place];
        let is_in_class = held == content && matches!(provider, Provider::Query(_));
        !is_in_class && holdings.contains(&holdings.contents[held], wanted)
    };
    let tests = Cell::new(0);
    let sought = Wanted { region: wanted.region, is_served_by, tests: &tests };
    let mut entries = Vec::with_capacity(nodes.len());
    // Searches go on while they cost less than testing every provider once.
    while entries.len() < nodes.len() && tests.get() < directory.providers.len() {
        entries.push(directory.nearest(&instance.network, nodes[entries.len()], &sought, space));
    }
    if entries.len() < nodes.len() {
        let places = directory.all(&sought);
        let providers: Vec<_> = places.iter().map(|&place| directory.providers[place].node).collect();
        for entry in space.entries(&instance.network, &providers, &nodes[entries.len()..]) {
            entries.push(entry.map(|nearest| NearestProvider { place: places[nearest.place], ..nearest }));
        }
    }
    entries
}
