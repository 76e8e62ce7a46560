//! The conjuncts of WHERE, ON and HAVING, and the selects that they become.

use std::collections::BTreeSet;

use sqlparser::ast::{BinaryOperator as Op, Expr};

use super::dialect::duration;
use super::flow::{Column, Context, Draft, Flow, Planner};
use super::term::{self, Term};
use crate::error::InputError;
use crate::model::cost_model::Kind;
use crate::model::ids::{RegionId, StreamId};
use crate::sql::{Catalog, operands};

/// `earlier ≤ later + slack`, between two places of the scope.
#[derive(Clone, Copy)]
pub struct Order {
    pub earlier: usize,
    pub later: usize,
    /// Seconds.
    pub slack: f64,
}

#[derive(Clone)]
pub struct Conjunct {
    pub term: Term,
    /// The two sides, if it is an equation.
    pub sides: Option<[Term; 2]>,
    pub orders: Vec<Order>,
}

/// The items of FROM that `term` reads.
pub fn parts(term: &Term, scope: &[Column]) -> BTreeSet<usize> {
    term.columns.iter().map(|&place| scope[place].part).collect()
}

impl Planner<'_> {
    /// `column`, `column + INTERVAL …` or `column - INTERVAL …`.
    fn shifted(&mut self, expr: &Expr, scope: &[Column], context: &Context) -> Option<(usize, f64)> {
        match expr {
            Expr::Nested(inner) => self.shifted(inner, scope, context),
            Expr::BinaryOp { left, op: op @ (Op::Plus | Op::Minus), right } if matches!(**right, Expr::Interval(_)) => {
                let (place, shift) = self.shifted(left, scope, context)?;
                let seconds = duration(&term::tokens(right, context).ok()?, 0)?.0;
                Some((place, if *op == Op::Plus { shift + seconds } else { shift - seconds }))
            }
            Expr::Identifier(_) | Expr::CompoundIdentifier(_) => {
                Some((self.term(expr, scope, &[], context).ok()?.bare()?, 0.0))
            }
            _ => None,
        }
    }

    pub fn conjuncts(
        &mut self,
        expr: &Expr,
        scope: &[Column],
        aliases: &[(String, Term)],
        context: &Context,
    ) -> Result<Vec<Conjunct>, InputError> {
        let conjunct = |expr: &Expr| {
            let (term, mut sides) = (self.term(expr, scope, aliases, context)?, None);
            let ascending = match expr {
                Expr::BinaryOp { left, op: Op::Eq, right } if term.subqueries.is_empty() => {
                    sides =
                        Some([self.term(left, scope, aliases, context)?, self.term(right, scope, aliases, context)?]);
                    vec![]
                }
                Expr::BinaryOp { left, op: Op::Lt | Op::LtEq, right } => vec![left, right],
                Expr::BinaryOp { left, op: Op::Gt | Op::GtEq, right } => vec![right, left],
                Expr::Between { expr, negated: false, low, high } => vec![low, expr, high],
                _ => vec![],
            };
            let points: Option<Vec<_>> = ascending.into_iter().map(|it| self.shifted(it, scope, context)).collect();
            let order =
                |pair: &[(usize, f64)]| Order { earlier: pair[0].0, later: pair[1].0, slack: pair[1].1 - pair[0].1 };
            Ok(Conjunct { term, sides, orders: points.unwrap_or_default().windows(2).map(order).collect() })
        };
        let is_true =
            |expr: &&Expr| matches!(expr, Expr::Value(it) if it.value == sqlparser::ast::Value::Boolean(true));
        operands(expr, &Op::And).into_iter().filter(|expr| !is_true(expr)).map(conjunct).collect()
    }

    /// The share of `flow` that `term` keeps and what is then left of its stream, if the settings give its values.
    fn analysed(&mut self, flow: &Flow, term: &Term, scope: &[Column]) -> Option<(f64, RegionId)> {
        let (index, region) = flow.region?;
        let source = &mut self.sources[index];
        let attribute = |place: usize| Some(scope[place].origin.filter(|origin| origin.0 == index)?.1);
        let quoted = |place| attribute(place).map(|it| format!("`{}`", source.stream.attributes[it].name));
        term.columns.iter().all(|&place| attribute(place).is_some()).then_some(())?;
        let sql = term.render(|place| quoted(place).unwrap_or_default());
        let condition = Catalog::new(std::slice::from_ref(&source.stream)).parse_condition(StreamId(0), &sql).ok()?;
        let asked = source.regions.of(&condition).ok()?;
        let left = source.regions.both(region, asked).ok()?;
        let before = source.regions.share(region);
        Some((if before > 0.0 { source.regions.share(left) / before } else { 0.0 }, left))
    }

    /// Applies `conjuncts` in the order of their text, so that spelling does not hide sharing.
    pub fn filter(&mut self, mut flow: Flow, conjuncts: Vec<Conjunct>, scope: &[Column], alone: bool) -> Flow {
        let text =
            |term: &Term| if alone { term.render(|place| scope[place].lineage.clone()) } else { term.text(scope) };
        let mut terms: Vec<_> = conjuncts.into_iter().map(|it| (text(&it.term), it.term)).collect();
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|a, b| a.0 == b.0);
        for (label, term) in terms {
            if term.is_correlated {
                // It is tested where the subquery meets its outer query.
                flow.output.lineage = crate::algo::digest(format!("{} {label}", flow.output.lineage), 6);
                continue;
            }
            let known = self.analysed(&flow, &term, scope);
            let share = known.map_or(self.settings.defaults.selectivity, |known| known.0);
            let guesses = Vec::from_iter(known.is_none().then(|| format!("it keeps {share} of its tuples")));
            let draft =
                Draft { rate: flow.rate * share, guesses, ..Draft::after(&flow, Kind::Select, "select", label) };
            let next = self.with_subqueries(&flow, &term.subqueries, draft);
            let held = flow.held.map(|held| if flow.rate > 0.0 { held * next.rate / flow.rate } else { held });
            let region = flow.region.map(|(source, region)| (source, known.map_or(region, |known| known.1)));
            flow = Flow { held, region, ..next };
        }
        flow
    }

    /// An operator that needs the results of subqueries is a join with them.
    pub fn with_subqueries(&mut self, flow: &Flow, subqueries: &[Flow], mut draft: Draft) -> Flow {
        let inputs: Vec<_> = std::iter::once(flow).chain(subqueries).collect();
        if !subqueries.is_empty() {
            (draft.kind, draft.name) = (Kind::Join, "subquery");
            draft.state += inputs.iter().map(|input| self.held(input, &mut draft.guesses) * input.width).sum::<f64>();
        }
        self.add(&inputs, draft)
    }
}
