//! The forms of a plan, as solvers make them and the checker reads them.

use super::ids::{NodeId, OperatorId, QueryId, ResultId, StreamId, ViewId};
use super::statement::{Column, Condition};

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Trees(Vec<Tree>),
    Feeds(Vec<Feed>),
    Joins(Vec<JoinTree>),
    Carvings(Vec<Carving>),
    Transfers(Vec<Transfer>),
    Placement(Placement),
    Deployment(Deployment),
}

/// Operators on nodes, each on any number of them, and the results that cross each link.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deployment {
    pub runs: Vec<(OperatorId, NodeId)>,
    pub transfers: Vec<Shipment>,
}

/// A result over one directed link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shipment {
    pub result: ResultId,
    pub from: NodeId,
    pub to: NodeId,
}

/// A feed that carries just the tuples that meet a condition.
#[derive(Clone, Debug, PartialEq)]
pub struct Carving {
    pub feed: Feed,
    pub condition: Condition,
}

/// The join of some of a query's streams goes from one node to another. Any query with the same content may use it.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub query: QueryId,
    pub streams: Vec<StreamId>,
    pub from: NodeId,
    pub to: NodeId,
}

/// A pinned operator may be left out of `hosts`, and an edge without a route takes the cheapest path.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub hosts: Vec<(OperatorId, NodeId)>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub from: OperatorId,
    pub to: OperatorId,
    pub path: Vec<NodeId>,
}

/// The links over which one attribute travels, each from sender to receiver.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub column: Column,
    pub links: Vec<(NodeId, NodeId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feed {
    pub query: QueryId,
    pub from: Provider,
}

/// Where each stream's source sends what it has joined: to another stream's source, or (`None`) to the query.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinTree {
    pub query: QueryId,
    pub sends: Vec<(StreamId, Option<StreamId>)>,
}

/// Where a query can get data of its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Provider {
    Source,
    View(ViewId),
    Query(QueryId),
}
