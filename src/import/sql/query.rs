//! Whole queries: WITH, set operations, ORDER BY and LIMIT.

use std::rc::Rc;

use sqlparser::ast::{OrderByExpr, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier, Spanned};
use sqlparser::tokenizer::{Location, TokenWithSpan};

use super::dialect::{standard, without_marks};
use super::flow::{Column, Context, Draft, Flow, Planner, Relation};
use super::inputs::{alias_columns, rename};
use super::text::{Text, reads, reads_any};
use crate::error::InputError;
use crate::model::cost_model::Kind;
use crate::sql::{expect_end, with_room_for};

impl Planner<'_> {
    pub fn text(&mut self, text: &Text) -> Result<Relation, InputError> {
        let (tokens, windows) = standard(text)?;
        let context = Context { text, windows: &windows, common_tables: Vec::new(), outer: Vec::new() };
        if !reads_any(&tokens, 0, &["select", "with", "("]) {
            return Err(context
                .unsupported(Location::empty(), format_args!("a statement that starts with `{}`", text.tokens[0])));
        }
        let mut relation = self.tokens(tokens, &context)?;
        if let Some(name) = ["istream", "rstream", "dstream"].into_iter().find(|name| reads(&text.tokens, 0, name)) {
            let flow = &mut relation.flow;
            // A query gives its insertions anyway, and on a stream those are all that it holds.
            if name == "dstream" || (name == "rstream" && flow.held.is_some()) {
                let guesses = vec!["it has the rate of its relation's insertions".into()];
                *flow = self
                    .add(&[flow], Draft { guesses, ..Draft::after(flow, Kind::Project, name, name.to_uppercase()) });
            }
            (flow.held, flow.period) = (None, None);
        }
        Ok(relation)
    }

    pub fn tokens(&mut self, tokens: Vec<TokenWithSpan>, context: &Context) -> Result<Relation, InputError> {
        let planned = with_room_for(tokens, |parser| {
            let query = parser.parse_query()?;
            expect_end(parser)?;
            Ok(self.query(&query, context))
        });
        planned.map_err(|error| {
            let place = |place: &str| {
                place
                    .split_once(", Column: ")
                    .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)))
            };
            let placed = error.cause.rsplit_once(" at Line: ").and_then(|(cause, at)| Some((cause, place(at)?)));
            let (cause, at) = placed.unwrap_or((&error.cause, error.at));
            context.text.error(at, without_marks(cause))
        })?
    }

    /// An operator that keeps its inputs, and whose `rate` is a guess.
    pub fn stateful(&mut self, inputs: &[&Flow], name: &str, label: String, rate: f64) -> Flow {
        let mut draft = Draft {
            rate,
            guesses: vec!["it drops no tuple".into()],
            ..Draft::after(inputs[0], Kind::Aggregate, name, label)
        };
        draft.state = inputs.iter().map(|input| self.held(input, &mut draft.guesses) * input.width).sum();
        self.add(inputs, draft)
    }

    pub fn union(&mut self, left: Relation, right: Relation) -> Relation {
        let (a, b) = (&left.flow, &right.flow);
        let (rate, held) = (a.rate + b.rate, a.held.zip(b.held).map(|(a, b)| a + b));
        let width = if rate > 0.0 { (a.rate * a.width + b.rate * b.width) / rate } else { a.width };
        // Inputs are matched by position, so the order of their columns matters.
        let pairs = left.columns.iter().zip(&right.columns).map(|(a, b)| format!("{} | {}", a.lineage, b.lineage));
        let draft =
            Draft { rate, width, ..Draft::after(a, Kind::Project, "union", pairs.collect::<Vec<_>>().join(", ")) };
        let flow = Flow { held, region: None, ..self.add(&[a, b], draft) };
        Relation { flow, columns: left.columns.into_iter().map(|column| Column { origin: None, ..column }).collect() }
    }

    fn body(&mut self, body: &SetExpr, context: &Context) -> Result<Relation, InputError> {
        let (left, op, quantifier, right) = match body {
            SetExpr::Select(select) => return Ok(self.select(select, context)?.0),
            SetExpr::Query(query) => return self.query(query, context),
            SetExpr::SetOperation { left, op, set_quantifier, right } => (left, op, set_quantifier, right),
            _ => return Err(context.unsupported(body.span().start, format_args!("`{body}`"))),
        };
        let (a, b) = (self.body(left, context)?, self.body(right, context)?);
        if a.columns.len() != b.columns.len() {
            let cause = format!("the sides of {op} have {} and {} columns", a.columns.len(), b.columns.len());
            return Err(context.text.error(right.span().start, cause));
        }
        if *op != SetOperator::Union {
            let rate = if *op == SetOperator::Intersect { a.flow.rate.min(b.flow.rate) } else { a.flow.rate };
            let order: Vec<_> = a.columns.iter().chain(&b.columns).map(|column| &*column.lineage).collect();
            let label = format!("{} of {}", format!("{op} {quantifier}").trim(), order.join(", "));
            return Ok(Relation {
                flow: self.stateful(&[&a.flow, &b.flow], &op.to_string().to_lowercase(), label, rate),
                ..a
            });
        }
        let mut both = self.union(a, b);
        if *quantifier != SetQuantifier::All {
            both.flow = self.stateful(&[&both.flow], "distinct", "DISTINCT".into(), both.flow.rate);
        }
        Ok(both)
    }

    pub fn query(&mut self, query: &Query, context: &Context) -> Result<Relation, InputError> {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        if !locks.is_empty()
            || for_clause.is_some()
            || settings.is_some()
            || format_clause.is_some()
            || !pipe_operators.is_empty()
        {
            return Err(context.unsupported(Location::empty(), "FOR, SETTINGS, FORMAT or a pipe after a query"));
        }
        let mut context = context.clone();
        for table in with.iter().flat_map(|with| &with.cte_tables) {
            let name = &table.alias.name;
            if with.as_ref().is_some_and(|with| with.recursive) {
                return Err(context.unsupported(name.span.start, "WITH RECURSIVE"));
            }
            let relation = rename(
                self.query(&table.query, &context)?,
                &alias_columns(&table.alias),
                context.text,
                name.span.start,
            )?;
            context.common_tables.push((name.value.clone(), Rc::new(relation)));
        }
        let (mut relation, scope) = match &**body {
            SetExpr::Select(select) => self.select(select, &context)?,
            other => (self.body(other, &context)?, Vec::new()),
        };
        let keys = match order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => &keys[..],
            Some(_) => return Err(context.unsupported(Location::empty(), "ORDER BY ALL")),
            None => &[],
        };
        let mut clauses = Vec::new();
        for OrderByExpr { expr, options, .. } in keys {
            let by_number =
                expr.to_string().parse::<usize>().ok().and_then(|number| relation.columns.get(number.checked_sub(1)?));
            let mut text =
                |columns: &[Column]| Ok::<_, InputError>(self.term(expr, columns, &[], &context)?.text(columns));
            let key = by_number.map_or_else(
                || text(&relation.columns).or_else(|error| text(&scope).map_err(|_| error)),
                |it| Ok(it.lineage.clone()),
            )?;
            clauses.push(format!("BY {key}{options}"));
        }
        clauses.extend(limit_clause.iter().map(ToString::to_string).chain(fetch.iter().map(ToString::to_string)));
        let label = clauses.iter().map(|clause| clause.trim()).collect::<Vec<_>>().join(" ");
        if !label.is_empty() {
            relation.flow = self.stateful(&[&relation.flow], "sort", label, relation.flow.rate);
        }
        Ok(relation)
    }
}
