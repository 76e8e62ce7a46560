//! A network, its streams and the standing queries on them.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::holdings::{Holdings, Provider};
use super::ids::{NodeId, QueryId, StatementId, StreamId};
use super::join::{JoinQuery, Statistics};
use super::network::Network;
use super::placement::{Terms, Work};
use super::problem::{Problem, QueryKind};
use super::statement::{Column, Equality, Statement};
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

/// The queries as each kind of problem sees them, worked out when first asked for.
#[derive(Debug, Default)]
pub struct Workloads {
    projects: OnceLock<Result<Holdings, InputError>>,
    selects: OnceLock<Result<Holdings, InputError>>,
    joins: OnceLock<Result<Vec<JoinQuery>, InputError>>,
    pub placement: OnceLock<Result<Work, InputError>>,
}

/// A validated network, with streams and standing queries. It can be solved under several [`Problem`]s.
#[derive(Debug)]
pub struct Instance {
    pub(crate) name: Option<String>,
    pub(crate) file: Option<PathBuf>,
    /// The instance in the format `streamgrid/1`, where an external solver is to read it.
    pub(crate) text: Option<String>,
    pub(crate) network: Network,
    pub(crate) streams: Vec<Stream>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) queries: Vec<Demand>,
    pub(crate) views: Vec<Demand>,
    pub(crate) statistics: Statistics,
    pub(crate) terms: Terms,
    pub(crate) warnings: Vec<String>,
    pub(crate) workloads: Workloads,
}

impl Instance {
    /// The name that the instance gives itself, if any.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What is allowed but probably not meant, when the instance is solved as `problem`.
    pub fn warnings(&self, problem: Problem) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        if matches!(problem.kind(), QueryKind::Join | QueryKind::Any) {
            warnings
                .extend(self.views.first().map(|view| format!("view {:?}: views play no part in {problem}", view.id)));
        }
        if problem.kind() == QueryKind::Any && !self.terms.operators.is_empty() && !self.queries.is_empty() {
            warnings.push("the instance lists `operators`, so its queries are not compiled".into());
        }
        if let Some(Ok(work)) = (problem == Problem::Migration).then(|| self.work()) {
            let gone = self.terms.current.iter().filter(|entry| !work.dag.by_id.contains_key(&entry.0));
            warnings
                .extend(gone.map(|entry| format!("migration.current: there is no operator {:?} any more", entry.0)));
        }
        if let Some(Ok(joins)) = (problem.kind() == QueryKind::Join).then(|| self.joins()) {
            for (query, join) in self.queries.iter().zip(joins) {
                warnings.extend(join.implied_predicate().map(|equality| {
                    let predicate = self.equality_name(equality);
                    format!("query {:?}: the other predicates imply {predicate}, yet its selectivity counts; drop it, or state `join_rates`", query.id)
                }));
            }
        }
        warnings
    }

    pub(crate) fn locate(&self, error: InputError) -> InputError {
        match &self.file {
            Some(file) => error.in_file(file),
            None => error,
        }
    }

    pub(crate) fn holdings(&self, problem: Problem) -> Result<&Holdings, InputError> {
        let kind = problem.kind();
        let cell = if kind == QueryKind::Project { &self.workloads.projects } else { &self.workloads.selects };
        cell.get_or_init(|| Holdings::new(self, kind)).as_ref().map_err(|error| self.locate(error.clone()))
    }

    pub(crate) fn joins(&self) -> Result<&[JoinQuery], InputError> {
        let joins = self.workloads.joins.get_or_init(|| {
            self.require_kind(QueryKind::Join)?;
            self.queries
                .iter()
                .map(|query| JoinQuery::new(self, query).map_err(|why| query.error("query", why)))
                .collect()
        });
        joins.as_deref().map_err(|error| self.locate(error.clone()))
    }

    pub(super) fn require_kind(&self, kind: QueryKind) -> Result<(), InputError> {
        let (name, form) = match kind {
            QueryKind::Project => ("project", "SELECT columns FROM S"),
            QueryKind::Select => ("select", "SELECT * FROM S WHERE condition"),
            QueryKind::Join => ("join", "SELECT * FROM R, S WHERE R.k = S.k"),
            QueryKind::Any => return Ok(()),
        };
        if !self.terms.operators.is_empty() && self.queries.is_empty() {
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
