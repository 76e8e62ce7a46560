//! The clauses of a SELECT.
//!
//! sqlparser's structs are taken apart without `..`, so that a clause which a later version learns to parse stops
//! the build and is not silently ignored.

use sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr, JoinConstraint, JoinOperator, Query,
    Select, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, Spanned, TableFactor,
};
use sqlparser::tokenizer::Location;

use super::condition::{Conjunct, conjuncts};
use super::scope::{Scope, only_ident};
use super::window::Attached;
use super::{Catalog, SqlError};
use crate::model::statement::{Aggregate, Column, Equality, Function, Input, Output, Statement};

fn refuse_any(at: Location, clauses: &[(bool, &str)]) -> Result<(), SqlError> {
    clauses.iter().find(|clause| clause.0).map_or(Ok(()), |clause| Err(SqlError::unsupported(at, clause.1)))
}

fn refuse(construct: &(impl Spanned + std::fmt::Display)) -> SqlError {
    SqlError::unsupported(construct.span().start, format_args!("`{}`", construct.to_string().trim()))
}

fn only_select(query: &Query) -> Result<&Select, SqlError> {
    let Query { with, body, order_by, limit_clause, fetch, locks, for_clause, settings, format_clause, pipe_operators } =
        query;
    let clauses = [
        (with.is_some(), "WITH"),
        (order_by.is_some(), "ORDER BY"),
        (limit_clause.is_some(), "LIMIT or OFFSET"),
        (fetch.is_some(), "FETCH"),
        (!locks.is_empty() || for_clause.is_some(), "FOR"),
        (settings.is_some(), "SETTINGS"),
        (format_clause.is_some(), "FORMAT"),
        (!pipe_operators.is_empty(), "a pipe operator"),
    ];
    refuse_any(Location::empty(), &clauses)?;
    match &**body {
        SetExpr::Select(select) => Ok(select),
        SetExpr::Query(inner) => only_select(inner),
        SetExpr::SetOperation { op, .. } => Err(SqlError::unsupported(Location::empty(), op)),
        other => Err(refuse(other)),
    }
}

pub fn statement(catalog: &Catalog, query: &Query, windows: Vec<Attached>) -> Result<Statement, SqlError> {
    let Select {
        select_token,
        optimizer_hints: _,
        distinct,
        select_modifiers,
        top,
        top_before_distinct: _,
        projection,
        exclude,
        into,
        from,
        lateral_views,
        prewhere,
        selection,
        connect_by,
        group_by,
        cluster_by,
        distribute_by,
        sort_by,
        having,
        named_window,
        qualify,
        window_before_qualify: _,
        value_table_mode,
        flavor,
    } = only_select(query)?;
    let at = select_token.0.span.start;
    if !matches!(distinct, None | Some(ast::Distinct::All)) {
        let cause = "DISTINCT is not supported: attributes can be put together again only while duplicates are kept";
        return Err(SqlError::new(at, cause));
    }
    let clauses = [
        (select_modifiers.is_some() || value_table_mode.is_some(), "a modifier of SELECT"),
        (top.is_some(), "TOP"),
        (exclude.is_some(), "EXCLUDE"),
        (into.is_some(), "INTO"),
        (!lateral_views.is_empty(), "LATERAL VIEW"),
        (prewhere.is_some(), "PREWHERE"),
        (!connect_by.is_empty(), "CONNECT BY"),
        (!cluster_by.is_empty(), "CLUSTER BY"),
        (!distribute_by.is_empty(), "DISTRIBUTE BY"),
        (!sort_by.is_empty(), "SORT BY"),
        (having.is_some(), "HAVING"),
        (!named_window.is_empty(), "WINDOW"),
        (qualify.is_some(), "QUALIFY"),
        (*flavor != SelectFlavor::Standard, "FROM before SELECT"),
        (from.is_empty(), "a SELECT without FROM"),
        (projection.is_empty(), "a SELECT without columns"),
    ];
    refuse_any(at, &clauses)?;
    let mut reader =
        Reader { scope: Scope::new(catalog), windows, inputs: Vec::new(), equalities: Vec::new(), merged: Vec::new() };
    let mut conditions = Vec::new();
    for table in from {
        let first = reader.inputs.len();
        reader.table(&table.relation)?;
        for join in &table.joins {
            reader.table(&join.relation)?;
            conditions.extend(reader.join_condition(join, first)?);
        }
    }
    if let Some(stray) = reader.windows.first() {
        return Err(SqlError::new(stray.after, "a window must follow the name or the alias of a stream, once"));
    }
    conditions.into_iter().chain(selection).try_for_each(|condition| reader.condition(condition))?;
    let output = reader.output(projection, group_by)?;
    Ok(Statement { inputs: reader.inputs, equalities: sorted_set(reader.equalities), output })
}

fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

struct Reader<'a> {
    scope: Scope<'a>,
    windows: Vec<Attached>,
    inputs: Vec<Input>,
    equalities: Vec<Equality>,
    /// The right-hand columns of USING clauses.
    merged: Vec<Column>,
}

impl<'a> Reader<'a> {
    fn table(&mut self, table: &'a TableFactor) -> Result<(), SqlError> {
        let TableFactor::Table {
            name,
            alias,
            args: None,
            with_hints,
            version: None,
            with_ordinality: false,
            partitions,
            json_path: None,
            sample: None,
            index_directives,
            inheritance: None,
        } = table
        else {
            return Err(refuse(table));
        };
        let plain = with_hints.is_empty()
            && partitions.is_empty()
            && index_directives.is_empty()
            && alias.iter().all(|alias| alias.columns.is_empty() && alias.at.is_none());
        let name = only_ident(name).filter(|_| plain).ok_or_else(|| refuse(table))?;
        let alias = alias.as_ref().map(|alias| &alias.name);
        let follows =
            |window: &Attached| [Some(name), alias].into_iter().flatten().any(|it| it.span.start == window.after);
        let window = self.windows.iter().position(follows).map(|at| self.windows.remove(at).window);
        self.inputs.push(Input { stream: self.scope.add(name, alias)?, window, filters: Vec::new() });
        Ok(())
    }

    /// The ON condition of the join that was just read. Its left side starts at input `first`.
    fn join_condition(&mut self, join: &'a ast::Join, first: usize) -> Result<Option<&'a Expr>, SqlError> {
        let (JoinOperator::Join(constraint) | JoinOperator::Inner(constraint) | JoinOperator::CrossJoin(constraint)) =
            &join.join_operator
        else {
            return Err(refuse(join));
        };
        match constraint {
            JoinConstraint::On(condition) => return Ok(Some(condition)),
            JoinConstraint::None => {}
            JoinConstraint::Using(names) => {
                let (left, right) = self.inputs[first..].split_at(self.inputs.len() - first - 1);
                for name in names {
                    let name = only_ident(name).ok_or_else(|| refuse(join))?;
                    let column = |side: &[Input]| self.scope.column_in(side.iter().map(|input| input.stream), name);
                    // An earlier USING has made its two columns one, under the name of the left.
                    let merged = self.merged.clone();
                    let unmerged = left
                        .iter()
                        .filter(|&input| !column(std::slice::from_ref(input)).is_ok_and(|it| merged.contains(&it)));
                    let (left, right) =
                        (self.scope.column_in(unmerged.map(|input| input.stream), name)?, column(right)?);
                    self.merged.push(right);
                    self.equalities.push(Equality::new(left, right));
                }
            }
            _ => return Err(refuse(join)),
        }
        Ok(None)
    }

    fn condition(&mut self, expr: &Expr) -> Result<(), SqlError> {
        for conjunct in conjuncts(&self.scope, expr)? {
            match conjunct {
                Conjunct::Join(equality) => self.equalities.push(equality),
                Conjunct::Filter(stream, condition) => {
                    let input = self.inputs.iter().position(|input| Some(input.stream) == stream).unwrap_or(0);
                    self.inputs[input].filters.push(condition);
                }
            }
        }
        Ok(())
    }

    fn column(&self, expr: &Expr) -> Result<Column, SqlError> {
        self.scope.column(expr).ok_or_else(|| refuse(expr))?
    }

    fn aggregate(&self, expr: &Expr) -> Result<Aggregate, SqlError> {
        let Expr::Function(ast::Function {
            name,
            uses_odbc_syntax: _,
            parameters: FunctionArguments::None,
            args: FunctionArguments::List(list),
            within_group,
            filter: None,
            null_treatment: None,
            over: None,
        }) = expr
        else {
            return Err(refuse(expr));
        };
        let function = match name.to_string().to_ascii_lowercase().as_str() {
            "count" => Function::Count,
            "sum" => Function::Sum,
            "avg" => Function::Avg,
            "min" => Function::Min,
            "max" => Function::Max,
            _ => return Err(refuse(expr)),
        };
        let argument = match &list.args[..] {
            _ if list.duplicate_treatment.is_some() || !list.clauses.is_empty() || !within_group.is_empty() => {
                Err(refuse(expr))
            }
            [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] if function == Function::Count => Ok(None),
            [FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))] => self.column(argument).map(Some),
            _ => Err(refuse(expr)),
        };
        Ok(Aggregate { function, argument: argument? })
    }

    fn output(&self, items: &[SelectItem], group_by: &GroupByExpr) -> Result<Output, SqlError> {
        let (mut columns, mut calls, mut starred) = (Vec::new(), Vec::new(), Vec::new());
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => match self.scope.column(expr)
                {
                    Some(column) => columns.push(column?),
                    None => calls.push(self.aggregate(expr)?),
                },
                SelectItem::Wildcard(options) if options.to_string().is_empty() => {
                    starred.extend(self.inputs.iter().map(|input| input.stream));
                }
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options)
                    if options.to_string().is_empty() =>
                {
                    starred.push(self.scope.stream(only_ident(name).ok_or_else(|| refuse(item))?)?);
                }
                _ => return Err(refuse(item)),
            }
        }
        let group_by = match group_by {
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
                sorted_set(keys.iter().map(|key| self.column(key)).collect::<Result<_, _>>()?)
            }
            _ => return Err(refuse(group_by)),
        };
        let (starred, grouped) = (sorted_set(starred), !calls.is_empty() || !group_by.is_empty());
        if starred.len() == self.scope.len() && !grouped {
            return Ok(Output::All);
        }
        columns.extend(starred.into_iter().flat_map(|stream| self.scope.columns_of(stream)).map(|named| named.1));
        if !grouped {
            return Ok(Output::Columns(sorted_set(columns)));
        }
        if let Some(&loose) = columns.iter().find(|column| !group_by.contains(column)) {
            let cause = format!("{:?} must be in GROUP BY or inside an aggregate", self.scope.attribute(loose).name);
            return Err(SqlError::new(Location::empty(), cause));
        }
        Ok(Output::Aggregates { calls: sorted_set(calls), group_by })
    }
}
