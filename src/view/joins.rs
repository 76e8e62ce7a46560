//! The join problems: which sets of a query's streams may be shipped, and at what bandwidth.

use crate::algo::bits;
use crate::error::Error;
use crate::model::ids::{NodeId, StreamId};
use crate::problem::{Instance, join};

/// Some streams of one query. Bit `i` stands for the `i`th of [`JoinQuery::streams`].
pub type StreamSet = u128;

/// A query as `join` and `join-relayed` see it.
#[derive(Clone, Copy, Debug)]
pub struct JoinQuery<'a>(&'a join::JoinQuery);

/// What the join of a set holds. Equal contents are paid once on a link, whichever queries use them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinContent(join::JoinContent);

impl<'a> JoinQuery<'a> {
    /// By [`QueryId`](super::QueryId). Fails unless the join problems take `instance`.
    pub fn all(instance: &'a Instance) -> Result<Vec<Self>, Error> {
        Ok(instance.joins()?.iter().map(Self).collect())
    }

    /// Where its result is wanted.
    pub fn at(self) -> NodeId {
        self.0.at
    }

    /// The streams that it joins, each with the node of its source.
    pub fn streams(self) -> Vec<(StreamId, NodeId)> {
        self.0.members.iter().map(|member| (member.stream, member.source)).collect()
    }

    /// Whether `set` may be shipped: the query's predicates connect it, and its rate does not overflow.
    pub fn may_ship(self, set: StreamSet) -> bool {
        set != 0 && set & !self.0.all() == 0 && self.0.is_connected(set) && self.0.rate(set) < join::RATE_LIMIT
    }

    /// Every set that may be shipped, smallest first, or `None` if more than `limit` are connected.
    pub fn connected_sets(self, limit: usize) -> Option<Vec<StreamSet>> {
        let mut sets = bits::connected_sets(&self.0.neighbours, self.0.all(), limit)?;
        sets.retain(|&set| self.may_ship(set));
        Some(sets)
    }

    /// Of the join of a set that [may be shipped](Self::may_ship).
    pub fn bandwidth(self, set: StreamSet) -> f64 {
        self.0.bandwidth(set).0
    }

    /// Of the join of a set that [may be shipped](Self::may_ship).
    pub fn content(self, set: StreamSet) -> JoinContent {
        JoinContent(self.0.content(set))
    }
}
