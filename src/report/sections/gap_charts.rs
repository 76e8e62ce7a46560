//! The charts of how far heuristics are from the optimum.

use crate::algo::grouping::grouped;
use crate::problem::Problem;
use crate::report::cell::NONE;
use crate::report::chart::dots::{Dot, DotChart, DotGroup};
use crate::report::chart::{Axis, BOUND_DASHES, Chart, Figure, LAST_STAIR, Spacing, Style, Trace, staircase};
use crate::report::glossary::condition;
use crate::report::ranking::{Entry, Ranking};
use crate::report::reference::Reference;
use crate::report::study::Study;
use crate::wording::percent;

/// The left edge of the chart of shares, in percent. Optimal plans are drawn there.
const SMALLEST_SHOWN: f64 = 0.01;

fn excess_label(is_all_proved: bool) -> &'static str {
    if is_all_proved { "excess over the optimum (%)" } else { "excess over the best known cost (%)" }
}

/// For mean excesses in percent. A linear axis would hide the good heuristics among the poor.
pub fn excess_axis(means: &[f64], is_all_proved: bool) -> Axis {
    // The axis is stretched where the worst mean is above this many percent, and this multiple of the best.
    const POOR: f64 = 10.0;
    const FAR_APART: f64 = 20.0;
    let finite = means.iter().copied().filter(|mean| mean.is_finite());
    let least = finite.clone().fold(f64::INFINITY, f64::min);
    let most = finite.fold(0.0, f64::max);
    let spacing = if most > POOR && most > FAR_APART * least { Spacing::Stretched } else { Spacing::Linear };
    Axis { label: excess_label(is_all_proved).into(), spacing }
}

fn dot(study: &Study, Entry { solver, score, .. }: &Entry) -> Dot {
    let mut value = score.mean().map_or(NONE.into(), percent);
    if let Some(most) = score.over_bound.filter(|most| most.is_finite()) {
        value += &format!(" ({})", percent(most));
    }
    Dot {
        name: study.label(solver),
        style: study.trace(solver).style,
        estimate: score.excess.map(|estimate| estimate.map(|excess| 100.0 * excess)),
        bound: score.over_bound.map(|excess| 100.0 * excess),
        value,
        caveat: score.caveat(),
        note: None,
    }
}

pub fn ranked_dots(study: &Study, heading: String, ranking: &Ranking) -> DotGroup {
    let dot = |entry: &Entry| Dot {
        note: entry.is_conditional().then(|| "not exact on these instances".into()),
        ..dot(study, entry)
    };
    DotGroup { heading, detail: ranking.tally.to_string(), dots: ranking.entries.iter().map(dot).collect() }
}

/// A group for each condition. `entries` are of solvers on the instances where they are exact.
pub fn exact_dots(study: &Study, problem: Problem, entries: &[Entry]) -> Vec<DotGroup> {
    let dot = |entry: &Entry| Dot { note: Some(entry.score.tally.to_string()), ..dot(study, entry) };
    let mut groups = Vec::new();
    for (condition, entries) in grouped(entries, |entry| condition(problem, entry.solver)) {
        let detail = condition.map_or("Exact on other instances:".into(), |it| format!("Exact where {it}:"));
        groups.push(DotGroup { heading: String::new(), detail, dots: entries.into_iter().map(dot).collect() });
    }
    groups
}

pub fn dot_chart(name: String, title: String, groups: Vec<DotGroup>) -> DotChart {
    let dots = || groups.iter().flat_map(|group| &group.dots);
    let means = dots().filter_map(|dot| Some(dot.estimate?.mean)).chain(dots().filter_map(|dot| dot.bound));
    let axis = excess_axis(&means.collect::<Vec<_>>(), dots().all(|dot| dot.bound.is_none()));
    DotChart { name, title, axis, groups }
}

type Measure = fn(Reference, f64) -> f64;

/// Of each run that found a plan, in percent and ascending.
fn excesses(entry: &Entry, measure: Measure) -> Vec<f64> {
    let each = entry.attempts.iter().flat_map(|attempt| attempt.excesses(measure));
    let mut shown: Vec<_> = each.map(|excess| (100.0 * excess).max(SMALLEST_SHOWN)).collect();
    shown.retain(|excess| excess.is_finite());
    shown.sort_by(f64::total_cmp);
    shown
}

/// The share of each solver's runs that are within an excess.
pub fn shares(study: &Study, problem: Problem, Ranking { entries, tally, .. }: &Ranking) -> Figure {
    let measures: [Measure; 2] = [Reference::excess, Reference::excess_over_bound];
    let all = entries.iter().flat_map(|entry| measures.map(|measure| excesses(entry, measure))).flatten();
    let right_edge = LAST_STAIR * all.fold(1.0, f64::max);
    let curve = |entry: &Entry, measure: Measure| {
        let excesses = excesses(entry, measure);
        let runs = entry.score.runs as f64;
        let share_within = |excess: f64| 100.0 * excesses.partition_point(|&other| other <= excess) as f64 / runs;
        let steps = [SMALLEST_SHOWN].iter().chain(&excesses).map(|&excess| (excess, share_within(excess)));
        staircase(&steps.collect::<Vec<_>>(), right_edge)
    };
    let mut traces = Vec::new();
    for entry in entries {
        let line = curve(entry, Reference::excess);
        traces.push(Trace { points: vec![line[0]], line, ..study.trace(entry.solver) });
        if !tally.is_all_proved() {
            let line = curve(entry, Reference::excess_over_bound);
            traces.push(Trace { name: "".into(), dashes: BOUND_DASHES, line, ..study.trace(entry.solver) });
        }
    }
    if !tally.is_all_proved() {
        let name = "over the bound, where unproved".into();
        traces.push(Trace { name, style: Style::GREY, dashes: BOUND_DASHES, ..Trace::default() });
    }
    study.figure(Chart {
        name: format!("gap distribution {problem}"),
        title: format!("{problem}: distribution of the excess, on {tally}"),
        x: Axis::logarithmic(excess_label(tally.is_all_proved())),
        y: Axis::linear("runs within that excess (%)"),
        traces,
    })
}
