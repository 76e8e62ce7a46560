//! A network, its streams and the standing queries on them.

use std::fmt::Display;

use super::cost_model::CostModel;
use super::dag::Operator;
use super::ids::{NodeId, QueryId, StatementId, StreamId};
use super::network::Network;
use super::plan::Provider;
use super::statement::{Column, Equality, QueryKind, Statement};
use super::statistics::Statistics;
use super::stream::Stream;
use crate::error::InputError;

/// A query or a view.
#[derive(Debug)]
pub struct Demand {
    pub id: String,
    pub at: NodeId,
    pub statement: StatementId,
}

impl Demand {
    pub fn error(&self, role: &str, cause: impl Display) -> InputError {
        InputError::new(format_args!("{role} {:?}", self.id), cause)
    }
}

/// What an instance states for the problems of operators alone.
#[derive(Debug)]
pub struct PlacementSpec {
    /// Empty if the operators are to be compiled from the queries.
    pub operators: Vec<Operator>,
    pub cost_model: CostModel,
    pub unicast: bool,
    /// Milliseconds.
    pub latency_limit: f64,
    /// Bytes of state that one migration may move.
    pub state_limit: f64,
    /// Seconds.
    pub horizon: f64,
    pub current: Vec<(String, NodeId)>,
}

/// All that an instance states.
#[derive(Debug)]
pub struct World {
    pub(crate) name: Option<String>,
    pub(crate) network: Network,
    pub(crate) streams: Vec<Stream>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) queries: Vec<Demand>,
    pub(crate) views: Vec<Demand>,
    pub(crate) statistics: Statistics,
    pub(crate) spec: PlacementSpec,
    pub(crate) warnings: Vec<String>,
}

impl World {
    pub(crate) fn require_kind(&self, kind: QueryKind) -> Result<(), InputError> {
        let (name, form) = match kind {
            QueryKind::Project => ("project", "SELECT columns FROM S"),
            QueryKind::Select => ("select", "SELECT * FROM S WHERE condition"),
            QueryKind::Join => ("join", "SELECT * FROM R, S WHERE R.k = S.k"),
            QueryKind::Any => return Ok(()),
        };
        if !self.spec.operators.is_empty() && self.queries.is_empty() {
            let cause = format!(
                "the {name} problems need queries, and this instance has only operators; those are for `placement`"
            );
            return Err(InputError::new("operators", cause));
        }
        let foreign: Vec<_> = self.statements.iter().map(|statement| statement.foreign_part(kind)).collect();
        let demands = self.queries.iter().map(|it| ("query", it)).chain(self.views.iter().map(|it| ("view", it)));
        for (role, demand) in demands {
            if let Some(part) = foreign[demand.statement] {
                let cause = format!(
                    "it has {part}, and the {name} problems take only `{form}`; `placement` is the problem for any mix of queries"
                );
                return Err(demand.error(role, cause));
            }
        }
        Ok(())
    }

    pub(crate) fn query_ids(&self) -> impl Iterator<Item = QueryId> + use<> {
        (0..self.queries.len()).map(QueryId::new)
    }

    pub(crate) fn stream_ids(&self) -> impl Iterator<Item = StreamId> + use<> {
        (0..self.streams.len()).map(StreamId::new)
    }

    /// The first stream that `query` reads.
    pub(crate) fn stream_of(&self, query: QueryId) -> StreamId {
        self.statements[self.queries[query].statement].inputs[0].stream
    }

    pub(crate) fn node_of(&self, provider: Provider, stream: StreamId) -> NodeId {
        match provider {
            Provider::Source => self.streams[stream].source,
            Provider::View(view) => self.views[view].at,
            Provider::Query(query) => self.queries[query].at,
        }
    }

    pub(crate) fn provider_name(&self, provider: Provider) -> String {
        match provider {
            Provider::Source => "the source".into(),
            Provider::View(view) => format!("view {:?}", self.views[view].id),
            Provider::Query(query) => self.query_name(query),
        }
    }

    pub(crate) fn query_name(&self, query: QueryId) -> String {
        format!("query {:?}", self.queries[query].id)
    }

    pub(crate) fn column_name(&self, column: Column) -> String {
        let stream = &self.streams[column.stream];
        format!("{}.{}", stream.name, stream.attributes[column.attribute].name)
    }

    pub(crate) fn equality_name(&self, equality: Equality) -> String {
        format!("{} = {}", self.column_name(equality.0), self.column_name(equality.1))
    }

    pub(crate) fn missing_selectivity(&self, equality: Equality) -> String {
        let predicate = self.equality_name(equality);
        format!(
            "{predicate} has no selectivity; list it in `selectivities`, or give both attributes the type int or text"
        )
    }
}
