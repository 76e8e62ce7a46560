//! What follows FROM and WHERE in a SELECT: grouping, its list of items, and DISTINCT.

use std::collections::BTreeSet;

use sqlparser::ast::{
    Distinct, Expr, GroupByExpr, Ident, Select, SelectItem, SelectItemQualifiedWildcardKind, Spanned,
    WildcardAdditionalOptions,
};

use super::dialect::{Extent, called};
use super::flow::{Column, Context, Draft, Flow, Planner, Relation};
use super::script::same;
use super::term::{self, Term, resolve};
use super::text::word;
use crate::algo::digest;
use crate::error::{InputError, unknown};
use crate::model::cost_model::Kind;

const COLUMN_LIMIT: usize = 10_000;

/// An item of SELECT, under its name.
type Item = (String, Term);

fn wildcard(
    qualifier: Option<&str>,
    options: &WildcardAdditionalOptions,
    scope: &[Column],
    context: &Context,
) -> Result<Vec<Item>, InputError> {
    let at = options.wildcard_token.0.span.start;
    if !options.to_string().is_empty() {
        return Err(context.unsupported(at, format_args!("`*{options}`")));
    }
    let is_meant = |column: &Column| {
        qualifier.map_or(!column.is_merged, |it| column.qualifier.as_deref().is_some_and(|own| same(own, it)))
    };
    let mut places: Vec<_> = (0..scope.len()).filter(|&place| is_meant(&scope[place])).collect();
    if let Some(name) = qualifier.filter(|_| places.is_empty()) {
        let known: BTreeSet<_> = scope.iter().filter_map(|column| column.qualifier.as_deref()).collect();
        let row = resolve(scope, &[name]).ok().filter(|row| !row.is_empty());
        places = row.ok_or_else(|| context.text.error(at, unknown("stream", name, known)))?;
    }
    Ok(places.into_iter().map(|place| (scope[place].name.clone(), Term::column(place))).collect())
}

fn listed(texts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(BTreeSet::from_iter(texts)).join(", ")
}

/// A value that is selected twice is sent once.
fn width(columns: &[Column]) -> f64 {
    let mut seen = BTreeSet::new();
    columns.iter().filter(|column| seen.insert(&column.lineage)).map(|column| column.width).sum::<f64>() + 0.0
}

impl Planner<'_> {
    fn items(&mut self, select: &Select, scope: &[Column], context: &Context) -> Result<Vec<Item>, InputError> {
        let mut items = Vec::new();
        for item in &select.projection {
            let (name, expr) = match item {
                SelectItem::ExprWithAlias { expr, alias } => (alias.value.clone(), expr),
                SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => (name.value.clone(), expr),
                SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(path)) if let Some(name) = path.last() => {
                    (name.value.clone(), expr)
                }
                SelectItem::UnnamedExpr(expr) => (format!("EXPR${}", items.len()), expr),
                SelectItem::Wildcard(options) => {
                    items.extend(wildcard(None, options, scope, context)?);
                    continue;
                }
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options)
                    if let Some(name) = name.0.last().and_then(|last| last.as_ident()) =>
                {
                    items.extend(wildcard(Some(&name.value), options, scope, context)?);
                    continue;
                }
                _ => return Err(context.unsupported(item.span().start, format_args!("`{item}`"))),
            };
            let term = self.term(expr, scope, &[], context)?;
            if let Expr::Identifier(Ident { value, quote_style: Some('"'), .. }) = expr
                && term.is_constant()
            {
                return Err(term::unknown_column(scope, &[value], context));
            }
            if term.columns.len() > 1 && matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_)) {
                let field = |place: usize| scope[place].name.split_once('.').map_or("", |split| split.1);
                items.extend(
                    term.columns.iter().map(|&place| (format!("{name}.{}", field(place)), Term::column(place))),
                );
            } else {
                items.push((name, term));
            }
        }
        if items.len() > COLUMN_LIMIT {
            let cause = format!("the query has more than the limit of {COLUMN_LIMIT} columns");
            return Err(context.text.error(select.select_token.0.span.start, cause));
        }
        Ok(items)
    }

    /// A computed value is as wide as the widest column in it, and a count or a constant takes 8 bytes.
    fn output(&self, (name, term): &Item, scope: &[Column]) -> Column {
        let text = term.text(scope);
        // Views on views would otherwise double it at each step.
        let lineage = text
            .char_indices()
            .nth(100)
            .map(|(end, _)| format!("{}…{}", &text[..end], digest(&text, 6)))
            .unwrap_or(text);
        if let Some(column) = term.bare().map(|place| &scope[place]) {
            return Column {
                name: name.clone(),
                lineage,
                width: column.width,
                origin: column.origin,
                is_bound: column.is_bound,
                ..Column::default()
            };
        }
        let is_bound =
            term.functions.iter().any(|it| ["TUMBLE_", "HOP_", "SESSION_"].iter().any(|start| it.starts_with(start)));
        let is_number =
            is_bound || ["COUNT(", "ROW_NUMBER(", "RANK(", "DENSE_RANK("].iter().any(|it| lineage.starts_with(it));
        let widest = term.columns.iter().map(|&place| scope[place].width).filter(|_| !is_number).max_by(f64::total_cmp);
        let least = if term.aggregates > 0 { self.builder.model.aggregate_width } else { 0.0 };
        Column { name: name.clone(), lineage, width: widest.unwrap_or(8.0).max(least), is_bound, ..Column::default() }
    }

    /// The keys of GROUP BY. A window among them is applied to `flow`.
    fn keys(
        &mut self,
        select: &Select,
        flow: &mut Flow,
        items: &[Item],
        scope: &[Column],
        context: &Context,
    ) -> Result<Vec<Term>, InputError> {
        let exprs = match &select.group_by {
            GroupByExpr::Expressions(exprs, modifiers) if modifiers.is_empty() => exprs,
            other => return Err(context.unsupported(select.select_token.0.span.start, format_args!("`{other}`"))),
        };
        let mut keys = Vec::new();
        for expr in exprs {
            let (tokens, term) = (term::tokens(expr, context)?, self.term(expr, scope, items, context)?);
            let function = word(&tokens, 0).filter(|_| matches!(expr, Expr::Function(_))).map(str::to_ascii_uppercase);
            if let Some(function @ ("TUMBLE" | "HOP" | "SESSION")) = function.as_deref() {
                let window = called(function, &tokens)
                    .ok_or_else(|| context.unsupported(expr.span().start, format_args!("the window `{expr}`")))?;
                let times: Vec<_> = term.columns.iter().map(|&place| scope[place].unique_lineage()).collect();
                *flow = self.window(flow, &window, &times);
            } else if let Ok(number) = expr.to_string().parse::<usize>() {
                let item = items.get(number.wrapping_sub(1));
                keys.push(
                    item.ok_or_else(|| {
                        context.text.error(expr.span().start, format!("there is no item {number} to group by"))
                    })?
                    .1
                    .clone(),
                );
            } else {
                keys.push(term);
            }
        }
        Ok(keys)
    }

    /// Under a window, each group comes out once a period. Without one, each tuple changes a group.
    fn aggregate(&mut self, flow: &Flow, keys: &[Term], terms: &[&Term], columns: &[Column], scope: &[Column]) -> Flow {
        let (groups, mut guesses) = (self.settings.defaults.groups, Vec::new());
        let values = |key: &Term| {
            key.bare().and_then(|place| if scope[place].is_bound { Some(1.0) } else { self.distinct(&scope[place]) })
        };
        let groups = keys.iter().map(values).product::<Option<f64>>().unwrap_or_else(|| {
            guesses.push(format!("at most {groups} groups"));
            groups
        });
        let groups = groups.min(flow.held.unwrap_or(f64::MAX));
        guesses.extend(flow.period.is_none().then(|| "without a window, each tuple changes one result".into()));
        let distinct = terms.iter().map(|term| term.distinct_aggregates).sum::<usize>();
        let seen = if distinct > 0 { self.held(flow, &mut guesses) * 8.0 * distinct as f64 } else { 0.0 };
        let by = if keys.is_empty() {
            String::new()
        } else {
            format!(" by {}", listed(keys.iter().map(|key| key.text(scope))))
        };
        let now = if flow.held == Some(0.0) { " [now]" } else { "" };
        let label = format!("{}{by}{now}", listed(terms.iter().map(|term| term.text(scope))));
        let (rate, width) = (flow.period.map_or(flow.rate, |period| groups / period), width(columns));
        let draft = Draft {
            kind: Kind::Aggregate,
            name: "aggregate",
            label,
            rate,
            width,
            state: groups * width + seen,
            guesses,
        };
        Flow { held: Some(groups), region: None, ..self.add(&[flow], draft) }
    }

    /// The operator that computes `items`, unless they are the columns of `flow` as they stand.
    fn project(&mut self, flow: Flow, items: &[Item], columns: &[Column], scope: &[Column], is_grouped: bool) -> Flow {
        let terms = || items.iter().map(|item| &item.1);
        let subqueries: Vec<_> = terms().flat_map(|term| term.subqueries.iter().cloned()).collect();
        let functions = listed(terms().flat_map(|term| term.functions.iter().cloned()));
        let label = listed(columns.iter().map(|column| column.lineage.clone()));
        let mut draft = Draft { width: width(columns), ..Draft::after(&flow, Kind::Project, "project", label) };
        if terms().any(|term| !term.frames.is_empty()) {
            (draft.kind, draft.name, draft.guesses) =
                (Kind::Aggregate, "over", vec!["each tuple gives one result".into()]);
            let mut held = |frame: &Option<Extent>| match *frame {
                Some(Extent::Range { size, .. }) => flow.rate * size,
                Some(Extent::Rows(rows)) => rows,
                Some(Extent::RowsOfEachKey(rows)) => {
                    draft.guesses.push(format!("{} keys", self.settings.defaults.groups));
                    rows * self.settings.defaults.groups
                }
                _ => self.held(&flow, &mut draft.guesses),
            };
            draft.state = terms().flat_map(|term| &term.frames).map(&mut held).fold(0.0, f64::max) * flow.width;
        } else if subqueries.is_empty()
            && (is_grouped || draft.label == listed(scope.iter().map(Column::unique_lineage)))
        {
            return flow;
        } else if !functions.is_empty() {
            (draft.name, draft.guesses) =
                ("map", vec![format!("no state in {functions}, and values as wide as their arguments")]);
        }
        self.with_subqueries(&flow, &subqueries, draft)
    }

    /// Also returns the columns of its FROM, which ORDER BY may use.
    pub fn select(&mut self, select: &Select, context: &Context) -> Result<(Relation, Vec<Column>), InputError> {
        let clauses = [
            (select.from.is_empty(), "SELECT without FROM"),
            (select.projection.is_empty(), "SELECT without items"),
            (select.top.is_some(), "TOP"),
            (select.exclude.is_some(), "EXCLUDE"),
            (select.into.is_some(), "SELECT INTO"),
            (!select.lateral_views.is_empty(), "LATERAL VIEW"),
            (select.prewhere.is_some(), "PREWHERE"),
            (!select.connect_by.is_empty(), "CONNECT BY"),
            (
                !(select.cluster_by.is_empty() && select.distribute_by.is_empty() && select.sort_by.is_empty()),
                "CLUSTER, DISTRIBUTE or SORT BY",
            ),
            (matches!(select.distinct, Some(Distinct::On(_))), "DISTINCT ON"),
        ];
        if let Some((_, clause)) = clauses.iter().find(|clause| clause.0) {
            return Err(context.unsupported(select.select_token.0.span.start, clause));
        }
        let Relation { mut flow, columns: scope } = self.from(&select.from, select.selection.as_ref(), context)?;
        let items = self.items(select, &scope, context)?;
        let columns: Vec<_> = items.iter().map(|item| self.output(item, &scope)).collect();
        let keys = self.keys(select, &mut flow, &items, &scope, context)?;
        let mut conjuncts = |clause: &Option<Expr>| {
            clause.as_ref().map_or(Ok(Vec::new()), |it| self.conjuncts(it, &scope, &items, context))
        };
        let (having, qualify) = (conjuncts(&select.having)?, conjuncts(&select.qualify)?);
        let has_keys = !matches!(&select.group_by, GroupByExpr::Expressions(exprs, _) if exprs.is_empty());
        let is_grouped = has_keys || !having.is_empty() || items.iter().any(|item| item.1.aggregates > 0);
        if is_grouped {
            let terms: Vec<_> = items
                .iter()
                .map(|item| &item.1)
                .chain(having.iter().map(|it| &it.term).filter(|it| it.aggregates > 0))
                .collect();
            let grouped = self.aggregate(&flow, &keys, &terms, &columns, &scope);
            flow = self.filter(grouped, having, &scope, false);
        }
        if !select.named_window.is_empty() {
            // The items name their windows without spelling them out.
            let windows = listed(select.named_window.iter().map(ToString::to_string));
            flow.output.lineage = digest(format!("{} {windows}", flow.output.lineage), 6);
        }
        flow = self.project(flow, &items, &columns, &scope, is_grouped);
        flow = self.filter(flow, qualify, &scope, false);
        if select.distinct == Some(Distinct::Distinct) {
            flow = self.stateful(&[&flow], "distinct", "DISTINCT".into(), flow.rate);
        }
        // What comes of [NOW] is a stream again.
        Ok((Relation { flow: Flow { held: flow.held.filter(|&held| held > 0.0), ..flow }, columns }, scope))
    }
}
