//! One item of FROM: a stream, a view or a subquery, under its window.

use sqlparser::ast::{Ident, Spanned, TableAlias, TableFactor};
use sqlparser::tokenizer::Location;

use super::dialect::{Extent, Window, unmark};
use super::flow::{Column, Context, Draft, Flow, Planner, Relation};
use super::script::{Definition, Named, same};
use super::term::{resolve, unknown_column};
use super::text::Text;
use crate::error::{InputError, unknown};
use crate::import::count;
use crate::model::cost_model::Kind;
use crate::model::dag::Operator;
use crate::model::ids::AttributeId;
use crate::model::region::FULL;

const VIEW_DEPTH_LIMIT: usize = 200;

/// Gives the columns of `relation` these names, if there are any.
pub fn rename(mut relation: Relation, names: &[String], text: &Text, at: Location) -> Result<Relation, InputError> {
    if !names.is_empty() && names.len() != relation.columns.len() {
        let cause =
            format!("{} for a query of {}", count(names.len(), "name"), count(relation.columns.len(), "column"));
        return Err(text.error(at, cause));
    }
    relation.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.clone());
    Ok(relation)
}

pub fn alias_columns(alias: &TableAlias) -> Vec<String> {
    alias.columns.iter().map(|column| column.name.value.clone()).collect()
}

impl Planner<'_> {
    fn source(&mut self, table: usize) -> Result<Relation, InputError> {
        let (source, index) = (super::streams::source(&self.script.tables[table], self.settings)?, self.sources.len());
        let stream = &source.stream;
        let (rate, width, period) = (stream.rate, stream.width(), stream.window);
        let id = format!("source:{}", stream.name);
        let output = self.builder.intern(Operator { id, kind: "source".into(), rate, width, ..Operator::default() });
        let column = |(at, attribute): (usize, &crate::model::stream::Attribute)| Column {
            name: attribute.name.clone(),
            lineage: format!("{}.{}", stream.name, attribute.name),
            width: attribute.width,
            origin: Some((index, AttributeId::new(at))),
            ..Column::default()
        };
        let columns = stream.attributes.iter().enumerate().map(column).collect();
        self.sources.push(source);
        let held = period.map(|seconds| seconds * rate);
        Ok(Relation { flow: Flow { output, rate, width, held, period, region: Some((index, FULL)) }, columns })
    }

    /// `base`, and all that queries insert into `definition`, whose columns have these `names`.
    fn with_inserts(
        &mut self,
        definition: Definition,
        names: &[String],
        mut base: Option<Relation>,
    ) -> Result<Option<Relation>, InputError> {
        let (script, nowhere) = (self.script, Location::empty());
        let feeds = |query: &&Named| {
            query.target.as_ref().is_some_and(|it| script.find(it, &query.text, nowhere) == Ok(definition))
        };
        for Named { text, columns, .. } in script.queries.iter().filter(feeds) {
            let mut part = rename(self.text(text)?, if columns.is_empty() { names } else { columns }, text, nowhere)?;
            if let Some(stray) = columns.iter().find(|column| !names.iter().any(|name| same(name, column))) {
                return Err(text.error(nowhere, unknown("column", stray, names.iter().map(String::as_str))));
            }
            let null = |name: &String| Column { name: name.clone(), lineage: "NULL".into(), ..Column::default() };
            let column = |name: &String| {
                part.columns.iter().find(|it| same(&it.name, name)).cloned().unwrap_or_else(|| null(name))
            };
            part.columns = names.iter().map(column).collect();
            base = Some(match base {
                Some(earlier) => self.union(earlier, part),
                None => part,
            });
        }
        Ok(base)
    }

    /// A table that queries insert into is what they insert. Any other is a source.
    fn defined(&mut self, definition: Definition) -> Result<Relation, InputError> {
        match definition {
            Definition::Table(index) => {
                let names: Vec<_> =
                    self.script.tables[index].fields.clone()?.into_iter().map(|field| field.name).collect();
                self.with_inserts(definition, &names, None)?.map_or_else(|| self.source(index), Ok)
            }
            Definition::View(index) => {
                let Named { text, columns, .. } = &self.script.views[index];
                let view = rename(self.text(text)?, columns, text, Location::empty())?;
                let names: Vec<_> = view.columns.iter().map(|column| column.name.clone()).collect();
                Ok(self.with_inserts(definition, &names, Some(view.clone()))?.unwrap_or(view))
            }
        }
    }

    fn named(&mut self, name: &str, at: Location, context: &Context) -> Result<Relation, InputError> {
        if let Some((_, relation)) = context.common_tables.iter().rfind(|table| same(&table.0, name)) {
            return Ok(Relation::clone(relation));
        }
        let definition = self.script.find(name, context.text, at)?;
        match self.planned.insert(definition, None) {
            Some(None) => return Err(context.text.error(at, format!("{name:?} is defined in terms of itself"))),
            Some(Some(relation)) => {
                self.planned.insert(definition, Some(relation.clone()));
                return Ok(relation);
            }
            None => {}
        }
        let planned = if self.planned.values().filter(|it| it.is_none()).count() > VIEW_DEPTH_LIMIT {
            Err(context.text.error(at, format!("views nest deeper than the limit of {VIEW_DEPTH_LIMIT}")))
        } else {
            self.defined(definition)
        };
        self.planned.remove(&definition);
        self.planned.extend(planned.iter().map(|relation| (definition, Some(relation.clone()))));
        planned
    }

    /// `keys` are the lineages of the window's columns.
    pub fn window(&mut self, flow: &Flow, &Window { extent, ref detail, .. }: &Window, keys: &[String]) -> Flow {
        let (defaults, mut guesses, rate) = (&self.settings.defaults, Vec::new(), flow.rate);
        let (label, held, period) = match extent {
            Extent::Within(_) | Extent::Lookup => return flow.clone(),
            Extent::Now | Extent::Unbounded => {
                let held = (extent == Extent::Now).then_some(0.0);
                return Flow { held, period: None, ..flow.clone() };
            }
            Extent::Range { size, slide } if size == slide => {
                (format!("RANGE {size} SECONDS"), rate * size, Some(size))
            }
            Extent::Range { size, slide } => {
                (format!("RANGE {size} SECONDS SLIDE {slide} SECONDS"), rate * size, Some(slide))
            }
            Extent::Rows(rows) => (format!("ROWS {rows}"), rows, (rate > 0.0).then(|| rows / rate)),
            Extent::RowsOfEachKey(rows) => {
                guesses.push(format!("{} keys", defaults.groups));
                (format!("ROWS {rows} OF EACH KEY"), rows * defaults.groups, None)
            }
            Extent::Session { gap } => {
                let seconds = defaults.horizon.max(gap);
                guesses.push(format!("a session lasts {seconds} s"));
                (format!("SESSION WITH A GAP OF {gap} SECONDS"), rate * seconds, Some(seconds))
            }
        };
        let label = format!("{label}{detail}{}{}", if keys.is_empty() { "" } else { " BY " }, keys.join(", "));
        let draft = Draft { state: held * flow.width, guesses, ..Draft::after(flow, Kind::Window, "window", label) };
        Flow { held: Some(held), period, ..self.add(&[flow], draft) }
    }

    fn windowed(
        &mut self,
        Relation { flow, mut columns }: Relation,
        window: &Window,
        context: &Context,
    ) -> Result<Relation, InputError> {
        let lineage = |name: &String| match resolve(&columns, &[name]).as_deref() {
            Ok([place, ..]) => Ok(columns[*place].lineage.clone()),
            _ => Err(unknown_column(&columns, &[name], context)),
        };
        let keys = window.columns.iter().map(lineage).collect::<Result<Vec<_>, _>>()?;
        columns.retain(|column| !window.bounds.contains(&&*column.name));
        let bound = |&name: &&str| Column {
            name: name.into(),
            lineage: name.into(),
            width: 8.0,
            is_bound: true,
            ..Column::default()
        };
        columns.extend(window.bounds.iter().map(bound));
        Ok(Relation { flow: self.window(&flow, window, &keys), columns })
    }

    /// The item, and its extent if that is a matter for its join.
    pub fn input(&mut self, factor: &TableFactor, context: &Context) -> Result<(Relation, Option<Extent>), InputError> {
        let (mut relation, name, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                version: None,
                sample: None,
                json_path: None,
                with_hints,
                ..
            } if with_hints.is_empty()
                && let Some(last) = name.0.last().and_then(|last| last.as_ident()) =>
            {
                let parts: Vec<_> = name.0.iter().filter_map(|part| Some(unmark(&part.as_ident()?.value).0)).collect();
                (self.named(&parts.join("."), last.span.start, context)?, Some(last), alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                (self.query(subquery, context)?, None, alias)
            }
            _ => return Err(context.unsupported(factor.span().start, format_args!("`{factor}`"))),
        };
        let names: Vec<&Ident> = name.into_iter().chain(alias.as_ref().map(|alias| &alias.name)).collect();
        let mut for_join = None;
        for window in names.iter().flat_map(|name| unmark(&name.value).1).filter_map(|place| context.windows.get(place))
        {
            relation = self.windowed(relation, window, context)?;
            for_join = for_join.or(Some(window.extent).filter(|it| matches!(it, Extent::Within(_) | Extent::Lookup)));
        }
        if let Some(alias) = alias {
            relation = rename(relation, &alias_columns(alias), context.text, alias.name.span.start)?;
        }
        let qualifier = names.last().map(|name| unmark(&name.value).0.to_owned());
        relation.columns.iter_mut().for_each(|column| column.qualifier = qualifier.clone());
        Ok((relation, for_join))
    }
}
