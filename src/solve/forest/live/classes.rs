//! The noncomposable problems while queries come and go: a forest for each class of equal queries.
//!
//! An arrival becomes the entrance of the contained queries to which it is nearer than their own. After a departure, those
//! that it was the entrance of look for another.

use rustc_hash::FxHashMap;

use super::census::Census;
use super::containment::{Containment, Side};
use super::spanning::{Entrance, LiveForest, Sender};
use super::unreachable;
use crate::algo::sorted_set;
use crate::model::ids::{ContentId, NodeId, QueryId};
use crate::model::needs::{Need, Supply};
use crate::model::network::Network;
use crate::model::plan::Provider;
use crate::model::region::EMPTY;
use crate::problem::roster::{Holder, Roster, Update};
use crate::solve::Stop;
use crate::solve::forest::classes::{classes, entries};
use crate::solve::forest::directory::Directory;
use crate::solve::forest::span::Workspace;

struct Class {
    forest: LiveForest<Provider>,
    /// By node. The first query there feeds the others.
    queries: FxHashMap<NodeId, Vec<QueryId>>,
}

#[derive(Default)]
pub struct Classes {
    census: Census,
    classes: FxHashMap<ContentId, Class>,
    /// By stream.
    indexes: Vec<Containment>,
    /// For each query, the members whose entrance it has been.
    dependants: FxHashMap<QueryId, Vec<Holder>>,
}

impl Classes {
    pub fn new(roster: &Roster, space: &mut Workspace) -> Result<(Self, Vec<Update>), Stop> {
        let Roster { instance, holdings, .. } = roster;
        let directories: Vec<_> =
            instance.stream_ids().map(|stream| Directory::new(instance, holdings, stream)).collect();
        let mut all = Self::default();
        let mut by_stream = vec![Vec::new(); directories.len()];
        for (content, class) in classes(instance, holdings) {
            let stream = roster.content(content).stream;
            let directory = &directories[stream];
            let mut members = Vec::new();
            for (&at, entry) in
                class.nodes.iter().zip(entries(instance, holdings, directory, content, &class.nodes, space))
            {
                let nearest = entry.ok_or_else(unreachable)?;
                let provider = directory.providers[nearest.place].provider;
                let entrance = Entrance { provider, distance: nearest.latency.0 };
                all.record(&instance.network, Holder { at, content }, entrance);
                members.push((at, entrance));
            }
            let mut queries = FxHashMap::<_, Vec<_>>::default();
            for (provider, node) in class.providers() {
                queries.entry(node).or_default().extend(provider.query());
            }
            all.classes.insert(content, Class { forest: LiveForest::new(&instance.network, members), queries });
            by_stream[stream].push(content);
        }
        let updates = all.settle(roster, by_stream.concat(), space)?;
        all.indexes =
            instance.stream_ids().zip(by_stream).map(|(stream, own)| Containment::new(holdings, stream, own)).collect();
        Ok((all, updates))
    }

    fn record(&mut self, network: &Network, member: Holder, entrance: Entrance<Provider>) {
        self.census.set(network, member, entrance.distance);
        if let Some(query) = entrance.provider.query() {
            self.dependants.entry(query).or_default().push(member);
        }
    }

    fn class(&mut self, content: ContentId) -> &mut Class {
        self.classes.get_mut(&content).expect("each content in an index has its class")
    }

    fn set_entrance(&mut self, network: &Network, member: Holder, entrance: Entrance<Provider>) {
        self.record(network, member, entrance);
        self.class(member.content).forest.set_entrance(member.at, entrance);
    }

    /// The nearest provider that contains `member`, and is not of its class.
    fn entrance(&mut self, roster: &Roster, member: Holder, space: &mut Workspace) -> Result<Entrance<Provider>, Stop> {
        let holdings = &roster.holdings;
        let wanted = roster.content(member.content);
        let contains = |content: ContentId| holdings.contains(roster.content(content), wanted);
        let lasting = roster.lasting_providers(wanted.stream).filter(|(_, holder)| contains(holder.content));
        let (mut providers, mut nodes): (Vec<_>, Vec<_>) =
            lasting.map(|(provider, holder)| (provider, holder.at)).unzip();
        let candidates = self.indexes[wanted.stream].candidates(holdings, member.content, Side::Containing);
        if let Some(point) = self.census.start_of_pass(&roster.instance.network, member.at, candidates.len()) {
            if let Some(nearest) = self.census.nearest(point, |content| content != member.content && contains(content))
            {
                providers.push(Provider::Query(self.classes[&nearest.content].queries[&nearest.at][0]));
                nodes.push(nearest.at);
            }
        } else {
            for content in candidates.into_iter().filter(|&content| contains(content)) {
                for (&node, queries) in &self.classes[&content].queries {
                    providers.push(Provider::Query(queries[0]));
                    nodes.push(node);
                }
            }
        }
        let nearest = space.entries(&roster.instance.network, &nodes, &[member.at])[0].ok_or_else(unreachable)?;
        Ok(Entrance { provider: providers[nearest.place], distance: nearest.latency.0 })
    }

    /// Makes `query` the entrance of each member that it contains and is nearer to. Returns their classes.
    fn offer(&mut self, roster: &Roster, query: QueryId, own: Holder) -> Vec<ContentId> {
        let held = roster.content(own.content);
        let mut members = Vec::new();
        let network = &roster.instance.network;
        let candidates = self.indexes[held.stream].candidates(&roster.holdings, own.content, Side::Contained);
        if let Some(point) = self.census.start_of_pass(network, own.at, candidates.len()) {
            members.extend(self.census.within_reach(point).filter(|(member, _)| member.content != own.content));
        } else {
            for content in candidates {
                let forest = &self.classes[&content].forest;
                members.extend(forest.members().map(|(at, entrance)| (Holder { at, content }, entrance.distance)));
            }
        }
        let pairs: Vec<_> = members.iter().map(|(member, _)| (own.at, member.at)).collect();
        let mut touched = Vec::new();
        for ((member, known), distance) in members.into_iter().zip(network.distances(&pairs)) {
            if distance.0 < known && roster.holdings.contains(held, roster.content(member.content)) {
                self.set_entrance(network, member, Entrance { provider: Provider::Query(query), distance: distance.0 });
                touched.push(member.content);
            }
        }
        touched
    }

    /// Nothing changes if it fails.
    pub fn arrive(
        &mut self,
        roster: &Roster,
        query: QueryId,
        own: Holder,
        space: &mut Workspace,
    ) -> Result<Vec<Update>, Stop> {
        let network = &roster.instance.network;
        let wanted = roster.content(own.content);
        if wanted.region == EMPTY {
            return Ok(Vec::new());
        }
        if let Some(queries) = self.classes.get_mut(&own.content).and_then(|class| class.queries.get_mut(&own.at)) {
            queries.push(query);
            return Ok(vec![(Need::Query(query), Some(Supply::Provider(Provider::Query(queries[0]))))]);
        }
        let entrance = self.entrance(roster, own, space)?;
        self.record(network, own, entrance);
        let class = self.classes.entry(own.content).or_insert_with(|| {
            self.indexes[wanted.stream].add(&roster.holdings, own.content);
            Class { forest: LiveForest::new(network, []), queries: FxHashMap::default() }
        });
        class.queries.insert(own.at, vec![query]);
        class.forest.insert(network, own.at, entrance);
        let mut touched = self.offer(roster, query, own);
        touched.push(own.content);
        self.settle(roster, touched, space)
    }

    pub fn leave(
        &mut self,
        roster: &Roster,
        query: QueryId,
        own: Holder,
        space: &mut Workspace,
    ) -> Result<Vec<Update>, Stop> {
        let Some(Class { forest, queries }) = self.classes.get_mut(&own.content) else { return Ok(Vec::new()) };
        let others = queries.entry(own.at).or_default();
        others.retain(|&other| other != query);
        if others.is_empty() {
            queries.remove(&own.at);
            forest.remove(own.at);
            self.census.remove(own);
        } else {
            forest.touch(own.at);
        }
        let mut touched = vec![own.content];
        for member in self.dependants.remove(&query).unwrap_or_default() {
            let entrance = self.class(member.content).forest.entrance(member.at);
            if entrance.is_some_and(|entrance| entrance.provider == Provider::Query(query)) {
                let entrance = self.entrance(roster, member, space)?;
                self.set_entrance(&roster.instance.network, member, entrance);
                touched.push(member.content);
            }
        }
        let mut updates = self.settle(roster, touched, space)?;
        updates.push((Need::Query(query), None));
        Ok(updates)
    }

    fn settle(&mut self, roster: &Roster, touched: Vec<ContentId>, space: &mut Workspace) -> Result<Vec<Update>, Stop> {
        let mut updates = Vec::new();
        for content in sorted_set(touched) {
            let Class { forest, queries } = self.class(content);
            for node in forest.settle(&roster.instance.network, space)? {
                let mut from = match forest.sender(node) {
                    Some(Sender::Provider(provider)) => provider,
                    Some(Sender::Member(other)) => Provider::Query(queries[&other][0]),
                    None => continue,
                };
                let own = &queries[&node];
                for &query in own {
                    updates.push((Need::Query(query), Some(Supply::Provider(from))));
                    from = Provider::Query(own[0]);
                }
            }
        }
        Ok(updates)
    }
}
