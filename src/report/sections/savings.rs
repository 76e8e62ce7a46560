//! The optima of one instance under looser and stricter rules.

use std::collections::BTreeMap;

use crate::engine::OPTIMALITY_TOLERANCE;
use crate::problem::Problem;
use crate::report::chart::{Axis, Chart, Trace};
use crate::report::document::{Block, Figure, Table};
use crate::report::numbers::{largest, mean, or_none, percent};
use crate::report::study::{Question, Study, grouped};

const PAIRS: [(&str, Problem, Problem); 2] = [
    ("Projects", Problem::ProjectComposable, Problem::ProjectNoncomposable),
    ("Selects", Problem::SelectComposable, Problem::SelectNoncomposable),
];

pub struct Comparison<'a> {
    pub question: &'a Question<'a>,
    /// 1 − the looser optimum / the stricter.
    saved: f64,
    /// 1 − noncomposable / no sharing.
    sharing: Option<f64>,
}

fn saving(cheaper: f64, dearer: f64) -> f64 {
    if dearer > cheaper * (1.0 + OPTIMALITY_TOLERANCE) { 1.0 - cheaper / dearer } else { 0.0 }
}

pub fn comparisons<'a>(study: &'a Study, looser: Problem, stricter: Problem) -> Vec<Comparison<'a>> {
    let others: BTreeMap<_, _> = study.of(stricter).map(|question| (question.rows[0].question().1, question)).collect();
    let compare = |question: &'a Question| {
        let other = others.get(question.rows[0].question().1)?;
        let (whole, unshared) = (other.optimum?, other.row("no-sharing").and_then(|row| row.summary.cost));
        Some(Comparison {
            question,
            saved: saving(question.optimum?, whole),
            sharing: unshared.map(|unshared| saving(whole, unshared)),
        })
    };
    study.of(looser).filter_map(compare).collect()
}

/// The number of instances, on how many the looser rules save, and the mean and the largest saving.
pub fn saving_row(kind: &str, source: &str, group: &[&Comparison]) -> Vec<String> {
    let savings: Vec<_> = group.iter().map(|it| it.saved).collect();
    let counts = [group.len(), savings.iter().filter(|&&saving| saving > 0.0).count()].map(|count| count.to_string());
    [&[kind.into(), source.into()][..], &counts, &[mean, largest].map(|of| or_none(of(&savings), percent))].concat()
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let (mut rows, mut figures) = (Vec::new(), Vec::new());
    for (kind, composable, noncomposable) in PAIRS {
        let all = comparisons(study, composable, noncomposable);
        let by_source = grouped(&all, |comparison| comparison.question.source());
        figures.extend(chart(kind, &by_source));
        for (source, group) in by_source {
            let sharing: Vec<_> = group.iter().filter_map(|it| it.sharing).collect();
            rows.push([saving_row(kind, source, &group), vec![or_none(mean(&sharing), percent)]].concat());
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    let text = "Each instance here was proved under both rules. Composition saves 1 − composable optimum / non-composable optimum. \
                The last column is what came before that: the saving of the non-composable optimum over sending everything from the source.";
    let headings = &[
        "Queries",
        "Instances from",
        ">Instances",
        ">Composition saves on",
        ">Mean saving",
        ">Largest",
        ">Mean saving of sharing alone",
    ];
    let caption = "The saving against the family's overlap knob. Points are instances, and lines join their means.";
    let figures = (!figures.is_empty()).then(|| Block::Figures(figures, caption.into()));
    [Some(Block::Text(text.into())), Some(Block::Table(Table { headings, rows })), figures]
        .into_iter()
        .flatten()
        .collect()
}

fn chart(kind: &str, by_source: &[(&str, Vec<&Comparison>)]) -> Option<Figure> {
    let trace = |(style, (source, group)): (usize, &(&str, Vec<&Comparison>))| {
        let point = |it: &&Comparison| Some((it.question.origin()?.knobs.get("overlap")?.as_f64()?, 100.0 * it.saved));
        let mut points: Vec<_> = group.iter().filter_map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let means = points
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|it| it.1).sum::<f64>() / same.len() as f64));
        let line: Vec<_> = means.collect();
        (line.len() > 1).then(|| Trace { name: source.to_string(), style, line, points, ..Trace::default() })
    };
    let traces: Vec<_> = by_source.iter().enumerate().filter_map(trace).collect();
    let (x, y) = (
        Axis { label: "overlap".into(), logarithmic: false },
        Axis { label: "saved by composition (%)".into(), logarithmic: false },
    );
    (!traces.is_empty()).then(|| Chart { title: format!("{kind}: what composition saves"), x, y, traces }.figure())
}
