//! The heuristics' excess and time against the size of the instance, each swept knob, and each swept parameter.

use std::collections::{BTreeMap, BTreeSet};

use super::gap_charts::excess_axis;
use crate::algo::grouping::{by_key, grouped};
use crate::bench::row::Origin;
use crate::problem::Problem;
use crate::report::cell::{Cell, cells};
use crate::report::chart::{Axis, Chart, Figure, Spacing, Trace, short};
use crate::report::counting::once;
use crate::report::document::{Block, explained};
use crate::report::question::{Question, by_source};
use crate::report::scores::{Attempt, Score, mean_time};
use crate::report::series::was_stopped;
use crate::report::statistics::Estimate;
use crate::report::study::Study;
use crate::wording::percent;

const SIZE: &str = "size";
/// Values that span this factor get a logarithmic axis.
const LOGARITHMIC_SPAN: f64 = 16.0;

/// An attempt at one value of what is swept.
struct Sample<'a> {
    /// The solver, without the parameter that is swept.
    line: String,
    value: String,
    attempt: Attempt<'a>,
}

/// The size and each knob that is set, by name.
type Coordinates = BTreeMap<String, String>;

/// Instances that differ only in what is swept, each with its value of that.
struct Slice<'a> {
    others: Coordinates,
    instances: Vec<(&'a Question<'a>, String)>,
}

/// The height of a point.
struct Measurement {
    estimate: Estimate,
    /// Whether the true one is higher, since a run failed.
    is_censored: bool,
    /// The most that it can be, where it rests on unproved instances.
    bound: Option<f64>,
}

/// A solver's attempts at each value.
struct Line<'a> {
    solver: String,
    points: Vec<(String, Vec<Attempt<'a>>)>,
}

struct Sweep<'a> {
    problem: Problem,
    /// The size, a knob or a parameter.
    against: String,
    axis_label: String,
    /// The family or the collection.
    source: String,
    /// `knob=value` for those that are the same throughout.
    fixed: Vec<String>,
    lines: Vec<Line<'a>>,
}

fn coordinates(origin: &Origin) -> Coordinates {
    let knobs = origin.knobs.iter().map(|(knob, value)| (knob.clone(), value.to_string().trim_matches('"').to_owned()));
    knobs.chain([(SIZE.into(), origin.size.to_string())]).collect()
}

/// Only those with two points or more.
fn lines(samples: Vec<Sample>) -> Vec<Line> {
    let mut lines = Vec::new();
    for (solver, samples) in grouped(samples, |sample| sample.line.clone()) {
        let samples = once(samples, |sample| (sample.value.clone(), sample.attempt.question.identity()));
        let mut points = by_key(samples.into_iter().map(|sample| (sample.value, sample.attempt)));
        points.sort_by(|(a, _), (b, _)| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)).then(a.cmp(b)));
        if points.len() > 1 {
            lines.push(Line { solver, points });
        }
    }
    lines
}

fn number(value: &str) -> Option<f64> {
    value.parse::<f64>().ok().filter(|number| number.is_finite())
}

fn slices<'a>(family: &[(&'a Question<'a>, &Origin)], against: &str) -> Vec<Slice<'a>> {
    let mut instances = Vec::new();
    for &(question, origin) in family {
        let mut others = coordinates(origin);
        if let Some(value) = others.remove(against) {
            instances.push((others, (question, value)));
        }
    }
    by_key(instances).into_iter().map(|(others, instances)| Slice { others, instances }).collect()
}

/// Instances that differ in other knobs are pooled only if they cover the same values, so each point has the same mix.
fn of_family<'a>(family: &[(&'a Question<'a>, &Origin)], against: &str) -> Vec<Sweep<'a>> {
    let (first, origin) = family[0];
    let source = match &origin.network {
        Some(network) => format!("{} on {network}", origin.family),
        None => origin.family.clone(),
    };
    let values = |slice: &Slice| BTreeSet::from_iter(slice.instances.iter().map(|(_, value)| value.clone()));
    let mut sweeps = Vec::new();
    for (_, pool) in grouped(slices(family, against), values) {
        let mut fixed = pool[0].others.clone();
        fixed.retain(|knob, value| pool.iter().all(|slice| slice.others.get(knob) == Some(value)));
        let mut samples = Vec::new();
        for (question, value) in pool.iter().flat_map(|slice| &slice.instances) {
            for attempt in Attempt::all(question) {
                samples.push(Sample { line: attempt.solver.into(), value: value.clone(), attempt });
            }
        }
        sweeps.push(Sweep {
            problem: first.problem,
            against: against.into(),
            axis_label: if against == SIZE { origin.unit.clone() } else { against.into() },
            source: source.clone(),
            fixed: fixed.iter().map(|(knob, value)| format!("{knob}={value}")).collect(),
            lines: lines(samples),
        });
    }
    sweeps
}

fn of_parameters<'a>(problem: Problem, source: &str, questions: &[&'a Question<'a>]) -> Vec<Sweep<'a>> {
    let rows = questions.iter().flat_map(|question| &question.rows);
    let parameters: BTreeSet<_> = rows.flat_map(|row| row.setting.parameters.keys()).collect();
    let mut sweeps = Vec::new();
    for parameter in parameters {
        let mut samples = Vec::new();
        for attempt in questions.iter().flat_map(|question| Attempt::all(question)) {
            if let Some(value) = attempt.rows[0].setting.parameters.get(parameter) {
                let line = attempt.solver.replacen(&format!(" {parameter}={value}"), "", 1);
                samples.push(Sample { line, value: value.clone(), attempt });
            }
        }
        sweeps.push(Sweep {
            problem,
            against: parameter.clone(),
            axis_label: parameter.clone(),
            source: source.into(),
            fixed: Vec::new(),
            lines: lines(samples),
        });
    }
    sweeps
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut blocks = Vec::new();
    for &problem in Problem::ALL {
        let questions = study.of(problem).filter(|question| Attempt::guesses(question).next().is_some());
        let generated = questions.clone().filter_map(|question| Some((question, question.origin()?)));
        let mut figures = Vec::new();
        let mut rows = Vec::new();
        let mut add = |sweeps: Vec<Sweep>, with_time: bool| {
            for sweep in sweeps.iter().filter(|sweep| sweep.guessing().next().is_some()) {
                figures.extend(sweep.excess_figure(study));
                if with_time {
                    figures.push(sweep.time_figure(study));
                }
                rows.extend(sweep.table_rows(study));
            }
        };
        for (_, family) in grouped(generated, |(_, origin)| (&origin.family, &origin.network)) {
            add(of_family(&family, SIZE), true);
            for knob in BTreeSet::from_iter(family.iter().flat_map(|(_, origin)| origin.knobs.keys())) {
                add(of_family(&family, knob), false);
            }
        }
        for (source, questions) in by_source(questions, |question| question) {
            add(of_parameters(problem, source, &questions), true);
        }
        let headings = [
            "Instances from",
            "Against",
            "Value",
            "Solver",
            "Instances",
            "Proved",
            "Runs",
            "No plan",
            "Mean excess",
            "95% interval",
            "Over the bound",
            "Mean time",
        ];
        if let Some(table) = Block::table(format!("gap by size and knob {problem}"), &headings, rows) {
            let caption = "A point is a geometric mean over the instances, and a bar its 95% confidence interval. A point is hollow if \
                           a run found no plan or was stopped.";
            blocks.push(Block::Heading(problem.to_string()));
            blocks.extend(Block::figures(figures, caption));
            blocks.push(table);
        }
    }
    let text = "A knob is a setting of a family, such as how much its queries overlap. There is a chart for each size, knob and solver's \
                parameter that the suite varies. Where an instance has no proof, its best known cost stands for the optimum, \
                and a dotted line rises from the point to the excess over the bound.";
    explained(text, blocks)
}

impl<'a> Sweep<'a> {
    fn guessing(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.points.iter().flat_map(|(_, attempts)| attempts).any(Attempt::is_guess))
    }

    /// The axis, and where each value is on it. Values that are not numbers are set apart evenly.
    fn x_axis(&self) -> (Axis, BTreeMap<&str, f64>) {
        let values =
            BTreeSet::from_iter(self.lines.iter().flat_map(|line| &line.points).map(|(value, _)| value.as_str()));
        let are_numbers = values.iter().all(|value| number(value).is_some());
        let place = |(&value, at): (&_, u32)| match number(value) {
            Some(own) if are_numbers => (value, own),
            _ => (value, at.into()),
        };
        let places: BTreeMap<&str, f64> = values.iter().zip(0..).map(place).collect();
        let tick = |(&value, &at): (&&str, &f64)| (at, if are_numbers { short(at) } else { value.into() });
        let mut ticks: Vec<_> = places.iter().map(tick).collect();
        ticks.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let (least, _) = ticks[0];
        let (most, _) = ticks[ticks.len() - 1];
        let spacing =
            if least > 0.0 && most >= LOGARITHMIC_SPAN * least { Spacing::Logarithmic } else { Spacing::Listed(ticks) };
        (Axis { label: self.axis_label.clone(), spacing }, places)
    }

    fn trace(&self, study: &Study, line: &Line<'a>, measure: impl Fn(&[Attempt<'a>]) -> Option<Measurement>) -> Trace {
        let mut trace = study.trace(&line.solver);
        let (_, places) = self.x_axis();
        for (value, attempts) in &line.points {
            let Some(Measurement { estimate, is_censored, bound }) = measure(attempts) else { continue };
            let x = places[value.as_str()];
            let point = (x, estimate.mean);
            trace.line.push(point);
            if let Some(ends) = estimate.interval {
                trace.intervals.push((x, ends));
            }
            if let Some(bound) = bound {
                trace.bounds.push((x, [estimate.mean, bound]));
            }
            if is_censored {
                trace.censored.push(point);
            } else {
                trace.points.push(point);
            }
        }
        trace
    }

    fn subject(&self) -> String {
        std::iter::once(&self.source).chain(&self.fixed).cloned().collect::<Vec<_>>().join(" ")
    }

    fn figure(&self, study: &Study, name: &str, quantity: &str, y: Axis, traces: Vec<Trace>) -> Figure {
        let Self { problem, against, source, .. } = self;
        let (x, _) = self.x_axis();
        study.figure(Chart {
            name: format!("{name} by {against} {problem} on {source}"),
            title: format!("{problem}: {quantity} against {against}, on {}", self.subject()),
            x,
            y,
            traces,
        })
    }

    fn excess_figure(&self, study: &Study) -> Option<Figure> {
        let measure = |attempts: &[Attempt<'a>]| {
            let score = Score::of(attempts);
            Some(Measurement {
                estimate: score.excess?.map(|excess| 100.0 * excess),
                is_censored: score.without_plan > 0,
                bound: score.over_bound.map(|excess| 100.0 * excess),
            })
        };
        let traces: Vec<_> = self.guessing().map(|line| self.trace(study, line, measure)).collect();
        let peak = |trace: &Trace| trace.line.iter().map(|&(_, excess)| excess).fold(0.0, f64::max);
        let bounds = traces.iter().flat_map(|trace| &trace.bounds).map(|&(_, [_, bound])| bound);
        let is_all_proved = traces.iter().all(|trace| trace.bounds.is_empty());
        let axis = excess_axis(&traces.iter().map(peak).chain(bounds).collect::<Vec<_>>(), is_all_proved);
        let has_points = traces.iter().any(|trace| !trace.line.is_empty());
        has_points.then(|| self.figure(study, "gap", "excess", axis, traces))
    }

    fn time_figure(&self, study: &Study) -> Figure {
        let measure = |attempts: &[Attempt<'a>]| {
            let is_censored = attempts.iter().flat_map(|attempt| &attempt.rows).any(|row| was_stopped(row));
            Some(Measurement { estimate: mean_time(attempts)?, is_censored, bound: None })
        };
        let traces = self.lines.iter().map(|line| self.trace(study, line, measure)).collect();
        self.figure(study, "time", "run time", Axis::logarithmic("seconds"), traces)
    }

    fn table_rows(&self, study: &Study) -> Vec<Vec<Cell>> {
        let mut rows = Vec::new();
        for Line { solver, points } in self.guessing() {
            for (value, attempts) in points {
                let score = Score::of(attempts);
                rows.push(cells![
                    self.subject(),
                    self.against.as_str(),
                    value.as_str(),
                    study.label(solver),
                    score.tally.instances,
                    score.tally.proved,
                    score.runs,
                    score.without_plan,
                    Cell::share(score.mean()),
                    Cell::interval(score.interval(), percent),
                    Cell::share(score.over_bound),
                    Cell::seconds(mean_time(attempts).map(|time| time.mean)),
                ]);
            }
        }
        rows
    }
}
