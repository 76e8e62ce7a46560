//! FROM and WHERE: each condition goes as early as it can, and inner joins follow their conditions.

use std::collections::BTreeSet;

use sqlparser::ast::{Expr, Join, JoinConstraint, JoinOperator, Spanned, TableFactor, TableWithJoins};

use super::conditions::{Conjunct, parts};
use super::dialect::{Extent, unmark};
use super::flow::{Column, Context, Draft, Flow, Planner, Relation};
use super::inputs::alias_columns;
use super::script::same;
use super::term::{Term, resolve, unknown_column};
use crate::error::InputError;
use crate::model::cost_model::Kind;

const ITEM_LIMIT: usize = 500;

/// Some items of FROM, joined.
struct Group {
    flow: Flow,
    parts: BTreeSet<usize>,
    extent: Option<Extent>,
    /// The share that this query's own conditions have kept.
    kept: f64,
}

/// The items so far, and the conditions that are not applied yet.
#[derive(Default)]
struct Pending {
    scope: Vec<Column>,
    groups: Vec<Group>,
    conjuncts: Vec<Conjunct>,
    items: usize,
}

impl Pending {
    fn push(&mut self, Relation { flow, columns }: Relation, extent: Option<Extent>) -> Group {
        let earlier = self.scope.len();
        for column in columns {
            let twins = self.scope[..earlier].iter().filter(|it| it.lineage == column.lineage).map(|it| it.twin + 1);
            self.scope.push(Column { part: self.items, twin: twins.max().unwrap_or(0), is_merged: false, ..column });
        }
        self.items += 1;
        Group { flow, parts: [self.items - 1].into(), extent, kept: 1.0 }
    }

    /// Takes out the conjuncts that read nothing but `among`.
    fn within(&mut self, among: &BTreeSet<usize>) -> Vec<Conjunct> {
        self.conjuncts.extract_if(.., |conjunct| parts(&conjunct.term, &self.scope).is_subset(among)).collect()
    }

    /// The equations of USING or NATURAL between the last item and those before it.
    fn equate(&mut self, names: Option<Vec<String>>, context: &Context) -> Result<Vec<Conjunct>, InputError> {
        let cut = self.scope.partition_point(|column| column.part + 1 < self.items);
        let is_shared = |name: &String| self.scope[..cut].iter().any(|column| same(&column.name, name));
        let names =
            names.unwrap_or_else(|| self.scope[cut..].iter().map(|it| it.name.clone()).filter(is_shared).collect());
        let equation = |name: &String| {
            let find = |side: &[Column]| match resolve(side, &[name])
                .map_err(|why| context.text.error_near(&[name], why))?[..]
            {
                [place, ..] => Ok(place),
                [] => Err(unknown_column(side, &[name], context)),
            };
            let sides = [find(&self.scope[..cut])?, cut + find(&self.scope[cut..])?];
            self.scope[sides[1]].is_merged = true;
            Ok(Conjunct { term: Term::equation(sides), sides: Some(sides.map(Term::column)), orders: Vec::new() })
        };
        names.iter().map(equation).collect()
    }
}

/// The length of the band in which `conjuncts` keep two times, and which of them say so.
fn band(conjuncts: &[Conjunct], crosses: impl Fn(usize, usize) -> bool) -> Option<(f64, [usize; 2])> {
    let orders = conjuncts.iter().enumerate().flat_map(|(at, it)| it.orders.iter().map(move |order| (at, order)));
    let orders: Vec<_> = orders.filter(|(_, order)| crosses(order.earlier, order.later)).take(100).collect();
    let pairs = orders.iter().flat_map(|a| orders.iter().map(move |b| (a, b)));
    let closed =
        pairs.filter(|((_, a), (_, b))| (a.earlier, a.later) == (b.later, b.earlier) && a.slack + b.slack > 0.0);
    closed.map(|(a, b)| (a.1.slack + b.1.slack, [a.0, b.0])).min_by(|a, b| a.0.total_cmp(&b.0))
}

impl Planner<'_> {
    /// The selectivity of an equation of two columns, if the settings give it or their values.
    fn selectivity(&mut self, sides: &[Term; 2], scope: &[Column]) -> Option<f64> {
        let [a, b] = [&scope[sides[0].bare()?], &scope[sides[1].bare()?]];
        if a.is_bound && b.is_bound {
            return Some(1.0);
        }
        let is_meant = |on: &[String; 2]| {
            [(a, b), (b, a)].iter().any(|(a, b)| same(&on[0], &a.lineage) && same(&on[1], &b.lineage))
        };
        let stated = self.settings.selectivities.iter().position(|stated| is_meant(&stated.on));
        self.used_selectivities.extend(stated);
        stated
            .map(|at| self.settings.selectivities[at].selectivity)
            .or_else(|| Some(1.0 / self.distinct(a)?.max(self.distinct(b)?)))
    }

    /// `outer` says whose tuples come out without a partner.
    fn join(
        &mut self,
        left: Group,
        right: Group,
        conjuncts: Vec<Conjunct>,
        outer: [bool; 2],
        scope: &[Column],
    ) -> Group {
        let is_left = |place: usize| left.parts.contains(&scope[place].part);
        let band = band(&conjuncts, |a, b| is_left(a) != is_left(b));
        let (mut keys, mut labels, mut later, mut guesses) = (Vec::new(), BTreeSet::new(), Vec::new(), Vec::new());
        for (at, conjunct) in conjuncts.into_iter().enumerate() {
            let lies_in =
                |side: &Term, group: &Group| !side.columns.is_empty() && parts(side, scope).is_subset(&group.parts);
            let sides = conjunct.sides.clone().map(|[a, b]| if lies_in(&a, &left) { [a, b] } else { [b, a] });
            match sides.filter(|[a, b]| lies_in(a, &left) && lies_in(b, &right) && !conjunct.term.is_correlated) {
                Some(sides) => {
                    if labels.insert(format!("{} = {}", sides[0].text(scope), sides[1].text(scope))) {
                        keys.push(self.selectivity(&sides, scope));
                    }
                }
                None if band.is_some_and(|band| band.1.contains(&at)) => _ = labels.insert(conjunct.term.text(scope)),
                None if outer != [false; 2] && conjunct.term.subqueries.is_empty() => {
                    labels.insert(conjunct.term.text(scope));
                    keys.push(Some(self.settings.defaults.selectivity));
                    guesses.push(format!("a condition keeps {} of the pairs", self.settings.defaults.selectivity));
                }
                None => later.push(conjunct),
            }
        }
        let (a, b, defaults) = (&left.flow, &right.flow, &self.settings.defaults);
        let seconds = if let Some(Extent::Within(seconds)) = right.extent {
            Some(seconds)
        } else {
            band.map(|band| band.0 / 2.0)
        };
        let is_lookup = right.extent == Some(Extent::Lookup);
        let held = match seconds {
            _ if is_lookup => [0.0, defaults.groups],
            Some(seconds) => [a.rate * seconds, b.rate * seconds],
            None => [self.held(a, &mut guesses), self.held(b, &mut guesses)],
        };
        guesses.extend(is_lookup.then(|| format!("the table has {} rows", defaults.groups)));
        let rate = match keys.into_iter().product::<Option<f64>>() {
            Some(selectivity) => (a.rate * held[1] + b.rate * held[0]) * selectivity,
            None => {
                guesses.push(
                    format!("a tuple of the faster side has {} partners", defaults.matches)
                        .replace(" 1 partners", " one partner"),
                );
                // A side finds nothing in one that holds nothing.
                let finds = |rate: f64, other: usize, kept: f64| {
                    if held[other] > 0.0 || held == [0.0; 2] { rate * kept } else { 0.0 }
                };
                defaults.matches * finds(a.rate, 1, right.kept).max(finds(b.rate, 0, left.kept))
            }
        };
        let rate =
            [a.rate, b.rate].into_iter().zip(outer).filter(|side| side.1).fold(rate, |rate, side| rate.max(side.0));
        let on = if labels.is_empty() { "every pair".into() } else { Vec::from_iter(labels).join(" AND ") };
        let kind = ["", "left: ", "right: ", "full: "][usize::from(outer[0]) + 2 * usize::from(outer[1])];
        // [NOW] and WITHIN make no operators, so they show here.
        let now = [a, b].map(|side| if side.held == Some(0.0) { "now" } else { "" });
        let times = if now == [""; 2] { String::new() } else { format!(" [{}; {}]", now[0], now[1]) };
        let label = format!("{kind}{on}{times}{}", seconds.map_or(String::new(), |it| format!(" [within {it} s]")));
        let (name, state) = (if is_lookup { "lookup" } else { "join" }, held[0] * a.width + held[1] * b.width);
        let flow =
            self.add(&[a, b], Draft { kind: Kind::Join, name, label, rate, width: a.width + b.width, state, guesses });
        // A pair lasts while both its tuples do.
        let lasts = |side: &Flow| side.held.map(|held| if side.rate > 0.0 { held / side.rate } else { 0.0 });
        let sides = if is_lookup { &[a][..] } else { &[a, b] };
        let held =
            sides.iter().filter_map(|side| lasts(side)).min_by(f64::total_cmp).map(|seconds| seconds * flow.rate);
        let period = sides.iter().filter_map(|side| side.period).min_by(f64::total_cmp);
        let flow = self.filter(Flow { held, period, region: None, ..flow }, later, scope, false);
        Group { flow, parts: &left.parts | &right.parts, extent: None, kept: left.kept * right.kept }
    }

    fn filtered(&mut self, group: Group, pending: &mut Pending) -> Group {
        let (conjuncts, rate) = (pending.within(&group.parts), group.flow.rate);
        let flow = self.filter(group.flow, conjuncts, &pending.scope, group.parts.len() == 1);
        Group { kept: if rate > 0.0 { group.kept * flow.rate / rate } else { 1.0 }, flow, ..group }
    }

    /// Joins all pending groups, of which there is at least one, and never makes a cross product while a condition
    /// leads on.
    fn collapse(&mut self, pending: &mut Pending) -> Group {
        let mut waiting: Vec<_> =
            std::mem::take(&mut pending.groups).into_iter().map(|it| self.filtered(it, pending)).collect();
        let mut joined = waiting.remove(0);
        while !waiting.is_empty() {
            let leads_to = |next: &Group| {
                let both = &joined.parts | &next.parts;
                pending.conjuncts.iter().any(|conjunct| parts(&conjunct.term, &pending.scope).is_subset(&both))
            };
            let next = waiting.remove(waiting.iter().position(leads_to).unwrap_or(0));
            let conjuncts = pending.within(&(&joined.parts | &next.parts));
            joined = self.join(joined, next, conjuncts, [false; 2], &pending.scope);
        }
        joined
    }

    /// UNNEST or a table function, which adds columns to the items before it. Says whether `factor` is one.
    fn expand(&mut self, factor: &TableFactor, pending: &mut Pending, context: &Context) -> Result<bool, InputError> {
        let (calls, alias): (Vec<&Expr>, _) = match factor {
            _ if pending.groups.is_empty() => return Ok(false),
            TableFactor::UNNEST { array_exprs, alias, .. } => (array_exprs.iter().collect(), alias),
            TableFactor::TableFunction { expr, alias } => (vec![expr], alias),
            _ => return Ok(false),
        };
        let name = alias.as_ref().map_or("expanded", |alias| &alias.name.value);
        if unmark(name).1.next().is_some() {
            return Err(context.unsupported(factor.span().start, "a window on UNNEST or a table function"));
        }
        let terms =
            calls.into_iter().map(|call| Ok(self.term(call, &pending.scope, &[], context)?.text(&pending.scope)));
        let label = terms.collect::<Result<Vec<_>, InputError>>()?.join(", ");
        let (mut group, defaults) = (self.collapse(pending), &self.settings.defaults);
        let names = alias.as_ref().map(alias_columns).filter(|names| !names.is_empty()).unwrap_or(vec![name.into()]);
        let column = |(at, own)| Column {
            qualifier: Some(name.into()),
            name: own,
            lineage: format!("{label}[{at}]"),
            width: defaults.text_width,
            ..Column::default()
        };
        let columns: Vec<_> = names.into_iter().enumerate().map(column).collect();
        let (rate, width) =
            (group.flow.rate * defaults.matches, group.flow.width + defaults.text_width * columns.len() as f64);
        let guesses =
            vec![format!("each tuple gives {}, with {} bytes a new column", defaults.matches, defaults.text_width)];
        let flow = self.add(
            &[&group.flow],
            Draft { kind: Kind::Project, name: "expand", label, rate, width, state: 0.0, guesses },
        );
        let added = pending.push(Relation { flow, columns }, None);
        group.parts.extend(added.parts);
        pending.groups.push(Group { flow: added.flow, ..group });
        Ok(true)
    }

    fn joined_item(&mut self, join: &Join, pending: &mut Pending, context: &Context) -> Result<(), InputError> {
        use JoinOperator as Op;
        let (constraint, outer) = match &join.join_operator {
            Op::Join(on) | Op::Inner(on) | Op::CrossJoin(on) => (on, [false, false]),
            Op::Left(on) | Op::LeftOuter(on) => (on, [true, false]),
            Op::Right(on) | Op::RightOuter(on) => (on, [false, true]),
            Op::FullOuter(on) => (on, [true, true]),
            _ => return Err(context.unsupported(join.span().start, format_args!("`{}`", join.to_string().trim()))),
        };
        let right = self.item(&join.relation, pending, context)?;
        let conjuncts = match constraint {
            JoinConstraint::On(expr) => self.conjuncts(expr, &pending.scope, &[], context)?,
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                let names = names.iter().filter_map(|name| Some(name.0.last()?.as_ident()?.value.clone()));
                pending.equate(Some(names.collect()), context)?
            }
            JoinConstraint::Natural => pending.equate(None, context)?,
            JoinConstraint::None => Vec::new(),
        };
        match right {
            Some(right) if outer != [false; 2] => {
                let left = self.collapse(pending);
                let joined = self.join(left, right, conjuncts, outer, &pending.scope);
                pending.groups.push(joined);
            }
            _ => {
                pending.groups.extend(right);
                pending.conjuncts.extend(conjuncts);
            }
        }
        Ok(())
    }

    /// Adds the columns of `factor` to the scope, and returns it unless it has been joined already.
    fn item(
        &mut self,
        factor: &TableFactor,
        pending: &mut Pending,
        context: &Context,
    ) -> Result<Option<Group>, InputError> {
        if pending.items >= ITEM_LIMIT {
            return Err(context
                .text
                .error(factor.span().start, format!("FROM has more than the limit of {ITEM_LIMIT} items")));
        }
        if self.expand(factor, pending, context)? {
            return Ok(None);
        }
        let (relation, extent) = match factor {
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                (self.from(std::slice::from_ref(table_with_joins), None, context)?, None)
            }
            _ => self.input(factor, context)?,
        };
        Ok(Some(pending.push(relation, extent)))
    }

    /// `items` is not empty.
    pub fn from(
        &mut self,
        items: &[TableWithJoins],
        selection: Option<&Expr>,
        context: &Context,
    ) -> Result<Relation, InputError> {
        let mut pending = Pending::default();
        for TableWithJoins { relation, joins } in items {
            let first = self.item(relation, &mut pending, context)?;
            pending.groups.extend(first);
            joins.iter().try_for_each(|join| self.joined_item(join, &mut pending, context))?;
        }
        if let Some(selection) = selection {
            let conjuncts = self.conjuncts(selection, &pending.scope, &[], context)?;
            pending.conjuncts.extend(conjuncts);
        }
        Ok(Relation { flow: self.collapse(&mut pending).flow, columns: pending.scope })
    }
}
