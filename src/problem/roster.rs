//! The queries of a project or select problem while they come and go.

use super::Instance;
use super::holdings::{Content, Holdings};
use crate::model::ids::{AttributeId, ContentId, NodeId, QueryId, StreamId};
use crate::model::needs::{Need, Supply};
use crate::model::plan::Provider;
use crate::model::statement::Column;

/// Some content on some node.
#[derive(Clone, Copy)]
pub struct Holder {
    pub at: NodeId,
    pub content: ContentId,
}

/// A need with its new supply, or with none if it is gone.
pub type Update = (Need, Option<Supply>);

pub struct Roster {
    /// It gives the network, the streams and the views. Its own queries are the first ones.
    pub instance: Instance,
    /// It gains the contents of those that arrive. Its lists of queries stay as they were.
    pub holdings: Holdings,
    /// By query, unless that has left. No id is used twice.
    pub queries: Vec<Option<Holder>>,
}

impl Roster {
    pub fn new(instance: Instance, holdings: Holdings) -> Self {
        let holder =
            |query: QueryId| Some(Holder { at: instance.queries[query].at, content: holdings.of_query[query] });
        Self { queries: instance.query_ids().map(holder).collect(), instance, holdings }
    }

    pub fn content(&self, id: ContentId) -> &Content {
        &self.holdings.contents[id]
    }

    /// `None` if it has left.
    pub fn provider(&self, provider: Provider, stream: StreamId) -> Option<Holder> {
        match provider {
            Provider::Query(query) => self.queries[query],
            _ => Some(Holder {
                at: self.instance.node_of(provider, stream),
                content: self.holdings.held_id(provider, stream),
            }),
        }
    }

    /// The source and the views of `stream` that are up.
    pub fn lasting_providers(&self, stream: StreamId) -> impl Iterator<Item = (Provider, Holder)> {
        let lasting = self.holdings.providers(stream).take_while(|provider| provider.query().is_none());
        let holders = lasting.filter_map(move |provider| Some((provider, self.provider(provider, stream)?)));
        holders.filter(|(_, holder)| self.instance.network.available[holder.at])
    }

    pub fn columns(&self, content: ContentId) -> impl Iterator<Item = Column> {
        let Content { stream, columns, .. } = self.content(content);
        columns.ones().map(|attribute| Column { stream: *stream, attribute: AttributeId::new(attribute) })
    }
}
