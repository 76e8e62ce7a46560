//! Plans, as solvers make them and the checker reads them.

use super::holdings::Provider;
use super::ids::{NodeId, OperatorId, QueryId, StreamId};
use super::instance::Instance;
use super::problem::Problem;
use super::statement::{Column, Condition};

/// How the queries of one instance are served under one problem.
///
/// A plan has a meaning only beside its instance. [`Plan::from_json`] makes one from the documented format.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub(crate) problem: Problem,
    pub(crate) body: Body,
    /// What a plan file named that its instance does not have. The checker reports these.
    pub(crate) unknown_names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Trees(Vec<Tree>),
    Feeds(Vec<Feed>),
    Joins(Vec<JoinTree>),
    Carvings(Vec<Carving>),
    Transfers(Vec<Transfer>),
    Placement(Placement),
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

impl Plan {
    pub(crate) fn new(problem: Problem, body: Body) -> Self {
        Self { problem, body, unknown_names: Vec::new() }
    }

    /// The problem whose rules the plan follows.
    pub fn problem(&self) -> Problem {
        self.problem
    }

    /// What the plan names and `instance` lacks. If there is nothing, all its ids are safe to look up.
    pub(crate) fn strangers(&self, instance: &Instance) -> Vec<String> {
        let node = |node: NodeId| node.index() < instance.network.len();
        let query = |query: QueryId| query.index() < instance.queries.len();
        let stream = |stream: StreamId| stream.index() < instance.streams.len();
        let column =
            |it: Column| stream(it.stream) && it.attribute.index() < instance.streams[it.stream].attributes.len();
        let provider = |provider: Provider| match provider {
            Provider::Source => true,
            Provider::View(view) => view.index() < instance.views.len(),
            Provider::Query(other) => query(other),
        };
        let fits = match &self.body {
            Body::Trees(trees) => {
                trees.iter().all(|it| column(it.column) && it.links.iter().all(|it| node(it.0) && node(it.1)))
            }
            Body::Placement(Placement { hosts, routes }) => {
                let operator = |operator: OperatorId| {
                    instance.work().is_ok_and(|work| operator.index() < work.dag.operators.len())
                };
                hosts.iter().all(|it| operator(it.0) && node(it.1))
                    && routes.iter().all(|it| operator(it.from) && operator(it.to) && it.path.iter().copied().all(node))
            }
            Body::Carvings(carvings) => carvings.iter().all(|Carving { feed, condition }| {
                query(feed.query)
                    && provider(feed.from)
                    && condition.fits(instance.streams[instance.stream_of(feed.query)].attributes.len())
            }),
            Body::Transfers(transfers) => transfers
                .iter()
                .all(|it| query(it.query) && it.streams.iter().copied().all(stream) && node(it.from) && node(it.to)),
            Body::Feeds(feeds) => feeds.iter().all(|it| query(it.query) && provider(it.from)),
            Body::Joins(joins) => joins
                .iter()
                .all(|it| query(it.query) && it.sends.iter().all(|it| stream(it.0) && it.1.is_none_or(stream))),
        };
        let misfit = (!fits).then(|| "the plan was made for another instance".to_owned());
        self.unknown_names.iter().cloned().chain(misfit).collect()
    }
}
