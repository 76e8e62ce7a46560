//! One query's operator tree: for each stream a source, a window and selects; then joins, an aggregate, projects and
//! the sink.

use std::collections::BTreeSet;

use super::builder::{Builder, Output, Step};
use super::conditions::{Filter, canonical};
use crate::model::cost_model::Kind;
use crate::model::dag::Operator;
use crate::model::ids::StreamId;
use crate::model::region::{FULL, Regions};
use crate::model::statement::{self, Aggregate, Column, Input, Statement, Window};
use crate::model::stream::Domain;
use crate::model::world::{Demand, World};

pub struct Compiler<'a> {
    instance: &'a World,
    pub builder: Builder,
    regions: Vec<Regions>,
    /// By stream: the window whose operator a query without one shares.
    shared_windows: Vec<Option<Window>>,
}

/// What flows out of the last operator so far.
struct Flow {
    output: Output,
    columns: BTreeSet<Column>,
    streams: Vec<StreamId>,
    /// The windows of those streams. Selects do not carry them in their ids, so stateful operators do.
    windows: Vec<String>,
    rate: f64,
    /// The share of the unfiltered rate that the selects keep.
    kept: f64,
    /// The tuples in its windows at one time.
    tuples: f64,
    /// Σ 1 / W over its streams.
    turnover: f64,
}

fn window_name(window: Window) -> String {
    match window {
        Window::Seconds(seconds) => format!("RANGE {seconds} SECONDS"),
        Window::Rows(rows) => format!("ROWS {rows}"),
    }
}

fn window_seconds(window: Window, rate: f64) -> f64 {
    match window {
        Window::Seconds(seconds) => seconds,
        Window::Rows(rows) => (rows as f64 / rate).min(1e50),
    }
}

fn needs_window(statement: &Statement) -> bool {
    statement.inputs.len() > 1 || matches!(statement.output, statement::Output::Aggregates { .. })
}

impl<'a> Compiler<'a> {
    pub fn new(instance: &'a World, builder: Builder) -> Self {
        let mut compiler = Self {
            instance,
            builder,
            regions: instance.streams.iter().map(Regions::new).collect(),
            shared_windows: vec![None; instance.streams.len()],
        };
        for statement in instance.queries.iter().map(|query| &instance.statements[query.statement]) {
            for input in &statement.inputs {
                let stream = &instance.streams[input.stream];
                let rank = |window: &Window| {
                    (
                        Some(*window) != stream.window.map(Window::Seconds),
                        window_seconds(*window, stream.rate),
                        window_name(*window),
                    )
                };
                let candidates =
                    compiler.own_window(statement, input).into_iter().chain(compiler.shared_windows[input.stream]);
                compiler.shared_windows[input.stream] =
                    candidates.min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
            }
        }
        compiler
    }

    fn own_window(&self, statement: &Statement, input: &Input) -> Option<Window> {
        input
            .window
            .or(self.instance.streams[input.stream].window.filter(|_| needs_window(statement)).map(Window::Seconds))
    }

    fn width(&self, columns: impl IntoIterator<Item = Column>) -> f64 {
        columns
            .into_iter()
            .map(|column| self.instance.streams[column.stream].attributes[column.attribute].width)
            .sum::<f64>()
            + 0.0
    }

    fn names(&self, columns: impl IntoIterator<Item = Column>) -> String {
        let names: BTreeSet<_> = columns.into_iter().map(|column| self.instance.column_name(column)).collect();
        names.into_iter().collect::<Vec<_>>().join(", ")
    }

    fn pass(&mut self, flow: &mut Flow, kind: Kind, name: &str, label: String, state: f64) {
        let width = self.width(flow.columns.iter().copied());
        flow.output = self.builder.add(&[&flow.output], Step { kind, name, label, rate: flow.rate, width, state });
    }

    /// Drops all columns but the `needed`, widest first.
    fn project(&mut self, flow: &mut Flow, needed: &BTreeSet<Column>) {
        let mut dropped: Vec<_> = flow.columns.difference(needed).copied().collect();
        dropped.sort_by(|&a, &b| {
            self.width([b]).total_cmp(&self.width([a])).then_with(|| self.names([a]).cmp(&self.names([b])))
        });
        for group in dropped.chunks(if self.builder.model.fuse_projects { usize::MAX } else { 1 }) {
            flow.columns.retain(|column| !group.contains(column));
            self.pass(flow, Kind::Project, "project", format!("drop {}", self.names(group.iter().copied())), 0.0);
        }
    }

    /// The source and the window of one input.
    fn open(&mut self, statement: &Statement, input: &Input) -> Result<Flow, String> {
        let (stream, own) = (&self.instance.streams[input.stream], self.own_window(statement, input));
        if own.is_none() && needs_window(statement) {
            return Err(format!(
                "stream {:?} is joined or aggregated without a window; add [RANGE n SECONDS] or give the stream a `window`",
                stream.name
            ));
        }
        let (at, rate, width) = (Some(stream.source), stream.rate, stream.width());
        let source = self.builder.intern(Operator {
            id: format!("source:{}", stream.name),
            kind: "source".into(),
            at,
            rate,
            width,
            ..Operator::default()
        });
        let columns = (0..stream.attributes.len())
            .map(|at| Column { stream: input.stream, attribute: crate::model::ids::AttributeId::new(at) })
            .collect();
        let seconds = own.map_or(1.0, |window| window_seconds(window, rate));
        let windows = own.into_iter().map(window_name).collect();
        let mut flow = Flow {
            output: source.clone(),
            columns,
            streams: vec![input.stream],
            windows,
            rate,
            kept: 1.0,
            tuples: rate * seconds,
            turnover: 1.0 / seconds,
        };
        let shared = self.shared_windows[input.stream].filter(|_| self.builder.model.merge);
        if let Some(window) = own.or(shared) {
            self.pass(
                &mut flow,
                Kind::Window,
                "window",
                format!("{} [{}]", stream.name, window_name(window)),
                rate * window_seconds(window, rate) * width,
            );
            if Some(window) == shared {
                // The selects that follow then keep their ids when this window comes or goes.
                flow.output.lineage = source.lineage;
            }
        }
        Ok(flow)
    }

    /// One input up to its last select. `later` are the columns that joins and the output need.
    fn filtered(&mut self, statement: &Statement, input: &Input, later: &BTreeSet<Column>) -> Result<Flow, String> {
        let (mut flow, id, model) = (self.open(statement, input)?, input.stream, self.builder.model);
        let mut filters = canonical(&self.instance.streams[id], &mut self.regions[id], &input.filters)
            .map_err(|why| why.to_string())?;
        if model.order_selects {
            filters.sort_by(|a, b| self.regions[id].share(a.region).total_cmp(&self.regions[id].share(b.region)));
        }
        let needed_by = |filters: &[Filter]| {
            let tested =
                filters.iter().flat_map(|filter| &filter.attributes).map(|&attribute| Column { stream: id, attribute });
            later.iter().copied().chain(tested).collect()
        };
        let (mut region, rate, tuples) = (FULL, flow.rate, flow.tuples);
        for (done, filter) in filters.iter().enumerate() {
            region = self.regions[id].both(region, filter.region).map_err(|why| why.to_string())?;
            let (kept, needed): (_, BTreeSet<_>) = (self.regions[id].share(region), needed_by(&filters[done..]));
            // Whichever leaves the smaller output goes first.
            let narrowed = self.width(flow.columns.intersection(&needed).copied()) * flow.kept;
            if model.project_early && narrowed < self.width(flow.columns.iter().copied()) * kept {
                self.project(&mut flow, &needed);
            }
            (flow.kept, flow.rate, flow.tuples) = (kept, rate * kept, tuples * kept);
            self.pass(&mut flow, Kind::Select, "select", filter.text.clone(), 0.0);
        }
        if model.project_early {
            self.project(&mut flow, later);
        }
        Ok(flow)
    }

    fn join(&mut self, statement: &Statement, left: Flow, right: Flow) -> Result<Flow, String> {
        let World { statistics, streams: all_streams, .. } = self.instance;
        let mut streams = [&left.streams[..], &right.streams].concat();
        streams.sort_unstable();
        let (kept, turnover) = (left.kept * right.kept, left.turnover + right.turnover);
        let stated =
            statistics.rates.iter().find(|stated| stated.0 == streams).map(|stated| stated.1 * kept / turnover);
        let (mut tuples, mut predicates) = (left.tuples * right.tuples, Vec::new());
        for &equality in statement.equalities.iter().filter(|it| links(it, &left.streams, right.streams[0])) {
            let selectivity = statistics.selectivity(equality, all_streams).or(stated.map(|_| 1.0));
            tuples *= selectivity.ok_or_else(|| self.instance.missing_selectivity(equality))?;
            predicates.push(self.names([equality.0, equality.1]).replace(", ", " = "));
        }
        predicates.sort();
        let (tuples, windows) = (stated.unwrap_or(tuples), [&left.windows[..], &right.windows].concat());
        if tuples * turnover >= 1e50 {
            return Err("the rate of its join overflows: it is above 1e50 tuples a second".into());
        }
        let state = [&left, &right].iter().map(|side| side.tuples * self.width(side.columns.iter().copied())).sum();
        let label = format!(
            "{} [{}]",
            if predicates.is_empty() { "every pair".into() } else { predicates.join(" AND ") },
            windows.join("; ")
        );
        let (columns, rate) = (&left.columns | &right.columns, tuples * turnover);
        let step =
            Step { kind: Kind::Join, name: "join", label, rate, width: self.width(columns.iter().copied()), state };
        Ok(Flow {
            output: self.builder.add(&[&left.output, &right.output], step),
            columns,
            streams,
            windows,
            rate,
            kept,
            tuples,
            turnover,
        })
    }

    /// A tuple for each group comes out once a window.
    fn aggregate(&mut self, flow: &Flow, calls: &[Aggregate], group_by: &[Column]) -> Output {
        let distinct = |column: &Column| {
            self.instance.streams[column.stream].attributes[column.attribute]
                .domain
                .as_ref()
                .and_then(Domain::distinct_values)
        };
        let groups = group_by
            .iter()
            .map(|column| distinct(column).unwrap_or(f64::MAX))
            .fold(1.0, |all, values| (all * values).min(f64::MAX))
            .min(flow.tuples);
        let width = self.width(group_by.iter().copied()) + self.builder.model.aggregate_width * calls.len() as f64;
        let function = |call: &Aggregate| format!("{:?}", call.function).to_lowercase();
        let texts: BTreeSet<_> = calls
            .iter()
            .map(|call| format!("{}({})", function(call), call.argument.map_or("*".into(), |it| self.names([it]))))
            .collect();
        let by =
            if group_by.is_empty() { String::new() } else { format!(" by {}", self.names(group_by.iter().copied())) };
        let label = format!("{}{by} [{}]", Vec::from_iter(texts).join(", "), flow.windows.join("; "));
        let name = calls
            .first()
            .filter(|first| calls.iter().all(|call| call.function == first.function))
            .map_or("aggregate".into(), function);
        self.builder.add(
            &[&flow.output],
            Step {
                kind: Kind::Aggregate,
                name: &name,
                label,
                rate: groups * flow.turnover,
                width,
                state: groups * width,
            },
        )
    }

    pub fn query(&mut self, query: &Demand) -> Result<(), String> {
        self.builder.begin_query(&query.id);
        let (statement, streams) = (&self.instance.statements[query.statement], &self.instance.streams);
        let all = |input: &Input| {
            (0..streams[input.stream].attributes.len())
                .map(|at| Column { stream: input.stream, attribute: crate::model::ids::AttributeId::new(at) })
                .collect::<Vec<_>>()
        };
        let wanted: BTreeSet<Column> = match &statement.output {
            statement::Output::All => statement.inputs.iter().flat_map(all).collect(),
            statement::Output::Columns(columns) => columns.iter().copied().collect(),
            statement::Output::Aggregates { calls, group_by } => {
                calls.iter().filter_map(|call| call.argument).chain(group_by.iter().copied()).collect()
            }
        };
        let needed_after = |joined: &[StreamId]| -> BTreeSet<Column> {
            let open = statement
                .equalities
                .iter()
                .filter(|it| !(joined.contains(&it.0.stream) && joined.contains(&it.1.stream)));
            open.flat_map(|it| [it.0, it.1]).chain(wanted.iter().copied()).collect()
        };
        // Left-deep, by name, and never a cross product while a predicate leads on.
        let mut waiting: Vec<_> = statement.inputs.iter().collect();
        waiting.sort_by_key(|input| &streams[input.stream].name);
        let mut flow = self.filtered(statement, waiting.remove(0), &needed_after(&[]))?;
        while !waiting.is_empty() {
            let next = waiting
                .iter()
                .position(|input| statement.equalities.iter().any(|it| links(it, &flow.streams, input.stream)));
            let right = self.filtered(statement, waiting.remove(next.unwrap_or(0)), &needed_after(&[]))?;
            flow = self.join(statement, flow, right)?;
            if self.builder.model.project_early {
                let needed = needed_after(&flow.streams);
                self.project(&mut flow, &needed);
            }
        }
        match &statement.output {
            statement::Output::Aggregates { calls, group_by } => flow.output = self.aggregate(&flow, calls, group_by),
            _ => self.project(&mut flow, &wanted),
        }
        self.builder.intern(Operator {
            id: format!("sink:{}", query.id),
            kind: "sink".into(),
            inputs: vec![flow.output.operator],
            at: Some(query.at),
            ..Operator::default()
        });
        Ok(())
    }
}

/// Whether `equality` joins `next` to one of `joined`.
fn links(equality: &statement::Equality, joined: &[StreamId], next: StreamId) -> bool {
    let (a, b) = (equality.0.stream, equality.1.stream);
    (a == next && joined.contains(&b)) || (b == next && joined.contains(&a))
}
