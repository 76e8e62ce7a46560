//! The streams of a FROM clause, and the names that lead to them.
//!
//! A name matches exactly if it can. Otherwise, unless it is quoted, it matches in any letter case.

use sqlparser::ast::{Expr, Function, FunctionArguments, Ident, ObjectName};

use super::{Catalog, SqlError};
use crate::error::unknown;
use crate::model::ids::{AttributeId, StreamId};
use crate::model::statement::Column;
use crate::model::stream::Attribute;

pub struct Scope<'a> {
    catalog: &'a Catalog<'a>,
    /// Each stream under its alias, or else its name.
    streams: Vec<(&'a str, StreamId)>,
}

fn resolve<'a, T: Copy>(
    ident: &Ident,
    kind: &str,
    known: impl Iterator<Item = (&'a str, T)> + Clone,
) -> Result<T, SqlError> {
    let mut found: Vec<T> = known.clone().filter(|it| it.0 == ident.value).map(|it| it.1).collect();
    if found.is_empty() && ident.quote_style.is_none() {
        let folded = ident.value.to_lowercase();
        found.extend(known.clone().filter(|it| it.0.to_lowercase() == folded).map(|it| it.1));
    }
    let cause = match found[..] {
        [only] => return Ok(only),
        [] => unknown(kind, &ident.value, known.map(|it| it.0)),
        _ => format!(
            "{:?} could be more than one {kind}; spell it exactly, and put its stream before an attribute",
            ident.value
        ),
    };
    Err(SqlError::new(ident.span.start, cause))
}

pub fn only_ident(name: &ObjectName) -> Option<&Ident> {
    if let [part] = &name.0[..] { part.as_ident() } else { None }
}

impl<'a> Scope<'a> {
    pub fn new(catalog: &'a Catalog<'a>) -> Self {
        Self { catalog, streams: Vec::new() }
    }

    pub fn add(&mut self, name: &Ident, alias: Option<&'a Ident>) -> Result<StreamId, SqlError> {
        let streams = self.catalog.streams;
        let id = match self.catalog.stream_ids.get(name.value.as_str()) {
            Some(&id) => id,
            None => resolve(name, "stream", streams.iter().zip(0..).map(|(it, id)| (it.name.as_str(), StreamId(id))))?,
        };
        if self.streams.iter().any(|known| known.1 == id) {
            return Err(SqlError::unsupported(name.span.start, format_args!("a self-join of {:?}", name.value)));
        }
        self.streams.push((alias.map_or(&streams[id.index()].name, |alias| &alias.value), id));
        Ok(id)
    }

    pub fn len(&self) -> usize {
        self.streams.len()
    }

    pub fn stream(&self, name: &Ident) -> Result<StreamId, SqlError> {
        resolve(name, "stream of this query", self.streams.iter().copied())
    }

    pub fn columns_of(&self, stream: StreamId) -> impl Iterator<Item = (&'a str, Column)> + Clone + use<'a> {
        let attributes = self.catalog.streams[stream.index()].attributes.iter().zip(0..);
        attributes.map(move |(it, id)| (it.name.as_str(), Column { stream, attribute: AttributeId(id) }))
    }

    pub fn attribute(&self, column: Column) -> &'a Attribute {
        &self.catalog.streams[column.stream.index()].attributes[column.attribute]
    }

    pub fn column_in(&self, streams: impl Iterator<Item = StreamId> + Clone, name: &Ident) -> Result<Column, SqlError> {
        resolve(name, "attribute", streams.flat_map(|stream| self.columns_of(stream)))
    }

    /// The column that `expr` names, or `None` if it is no name at all.
    pub fn column(&self, expr: &Expr) -> Option<Result<Column, SqlError>> {
        let unqualified = |name| self.column_in(self.streams.iter().map(|stream| stream.1), name);
        match expr {
            Expr::Nested(inner) => self.column(inner),
            Expr::Identifier(name) => Some(unqualified(name)),
            // sqlparser reads a few names, such as `user`, as functions without arguments.
            Expr::Function(Function { name, args: FunctionArguments::None, .. }) => only_ident(name).map(unqualified),
            Expr::CompoundIdentifier(parts) => match &parts[..] {
                [stream, name] => {
                    Some(self.stream(stream).and_then(|stream| self.column_in([stream].into_iter(), name)))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
