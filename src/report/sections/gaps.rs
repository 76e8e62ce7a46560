//! How far heuristics are from proved optima.

use crate::engine::OPTIMALITY_TOLERANCE;
use crate::report::chart::{Axis, Chart, Trace};
use crate::report::document::{Block, Figure, Table};
use crate::report::numbers::{largest, mean, median, or_none, percent};
use crate::report::study::{Question, Study, grouped};
use crate::run::row::Row;

/// The chart's left edge, in percent. Optimal plans are drawn there.
const SMALLEST_SHOWN: f64 = 0.01;
const CURVE_STEPS: usize = 300;

/// One answer that came without a proof of its own.
struct Attempt<'a> {
    question: &'a Question<'a>,
    row: &'a Row,
}

impl Attempt<'_> {
    /// (cost − optimum) / optimum, if there is a plan and a proved optimum.
    fn excess(&self) -> Option<f64> {
        let (cost, optimum) = (self.row.summary.cost?, self.question.optimum?);
        Some(if cost <= optimum * (1.0 + OPTIMALITY_TOLERANCE) { 0.0 } else { (cost - optimum) / optimum })
    }
}

/// A conditional solver counts as a heuristic where it finished without a proof.
fn is_guess(row: &Row) -> bool {
    row.is_heuristic()
        || (row.setting.guarantee.as_deref() != Some("exact")
            && !row.is_proved()
            && row.ended == crate::run::row::Ended::Finished
            && row.summary.cost.is_some())
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let attempts = study.questions.iter().flat_map(|question| {
        question.rows.iter().filter(|row| is_guess(row)).map(move |row| Attempt { question, row })
    });
    let mut by_problem = grouped(attempts, |attempt| attempt.question.problem);
    by_problem.sort_by_key(|problem| problem.0);
    let mut blocks = Vec::from_iter((!by_problem.is_empty()).then(|| {
        Block::Text(
            "The excess of a plan is (cost − optimum) / optimum, always against a proved optimum. A solver that is exact only \
             under a condition, as Prim's algorithm is for symmetric distances, appears here for the instances that break it."
                .into(),
        )
    }));
    for (problem, attempts) in by_problem {
        let by_solver = grouped(&attempts, |attempt| &attempt.row.summary.solver);
        let mut rows = Vec::new();
        for (solver, attempts) in &by_solver {
            let by_source = grouped(attempts.iter().copied(), |attempt| attempt.question.source());
            rows.extend(by_source.iter().map(|(source, attempts)| table_row(solver, source, attempts)));
        }
        let headings = &[
            "Solver",
            "Instances from",
            ">With an optimum",
            ">Optimal",
            ">No plan",
            ">Mean excess",
            ">Median",
            ">Worst",
            ">Optimum unknown",
        ];
        let caption = "Higher and further left is better. A curve starts at the share of instances solved optimally.";
        blocks.push(Block::Subsection(problem.to_string()));
        blocks.push(Block::Figures(
            vec![chart(&format!("{problem}: excess over the optimum"), &by_solver)],
            caption.into(),
        ));
        blocks.push(Block::Table(Table { headings, rows }));
    }
    blocks
}

fn table_row(solver: &str, source: &str, attempts: &[&Attempt]) -> Vec<String> {
    let judged = attempts.iter().filter(|attempt| attempt.question.optimum.is_some()).count();
    let excesses: Vec<_> = attempts.iter().filter_map(|attempt| attempt.excess()).collect();
    let counts = [judged, excesses.iter().filter(|&&excess| excess == 0.0).count(), judged - excesses.len()]
        .map(|count| count.to_string());
    let show = |excess: f64| if excess.is_finite() { percent(excess) } else { "unbounded".into() };
    let statistics = [mean, median, largest].map(|statistic| or_none(statistic(&excesses), show));
    [&[solver.into(), source.into()][..], &counts, &statistics, &[(attempts.len() - judged).to_string()]].concat()
}

fn chart(title: &str, by_solver: &[(&String, Vec<&Attempt>)]) -> Figure {
    let shown = |attempt: &&Attempt| {
        attempt.excess().map(|excess| (100.0 * excess).max(SMALLEST_SHOWN)).filter(|it| it.is_finite())
    };
    let right_edge = 1.5 * by_solver.iter().flat_map(|solver| &solver.1).filter_map(shown).fold(1.0, f64::max);
    let trace = |(style, (solver, attempts)): (usize, &(&String, Vec<&Attempt>))| {
        let judged = attempts.iter().filter(|attempt| attempt.question.optimum.is_some()).count().max(1) as f64;
        let mut excesses: Vec<_> = attempts.iter().filter_map(shown).collect();
        excesses.sort_by(f64::total_cmp);
        let share_within = |excess: f64| 100.0 * excesses.partition_point(|&other| other <= excess) as f64 / judged;
        let mut line = vec![(SMALLEST_SHOWN, share_within(SMALLEST_SHOWN))];
        for excess in excesses.iter().copied().step_by(excesses.len() / CURVE_STEPS + 1).chain([right_edge]) {
            line.extend([(excess, line[line.len() - 1].1), (excess, share_within(excess))]);
            line.dedup();
        }
        Trace { name: solver.to_string(), style, points: vec![line[0]], line, ..Trace::default() }
    };
    Chart {
        title: title.into(),
        x: Axis { label: "excess (%)".into(), logarithmic: true },
        y: Axis { label: "instances within that excess (%)".into(), logarithmic: false },
        traces: by_solver.iter().enumerate().map(trace).collect(),
    }
    .figure()
}
