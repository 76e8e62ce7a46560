//! How far heuristics are from proved optima.

use crate::bench::row::Row;
use crate::report::chart::{Axis, Chart, Trace, staircase};
use crate::report::document::{Block, Figure, Table};
use crate::report::numbers::{largest, mean, median, or_none, percent};
use crate::report::study::{Question, Study, excess, grouped, is_guess};

/// The chart's left edge, in percent. Optimal plans are drawn there.
const SMALLEST_SHOWN: f64 = 0.01;

/// One answer that came without a proof of its own.
struct Attempt<'a> {
    question: &'a Question<'a>,
    row: &'a Row,
}

impl Attempt<'_> {
    fn excess(&self) -> Option<f64> {
        self.question.excess(self.row)
    }

    fn excess_over_bound(&self) -> Option<f64> {
        let bound = self.question.bound.filter(|&bound| bound > 0.0 && self.question.optimum.is_none());
        Some(excess(self.row.summary.cost?, bound?))
    }
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let attempts = study.questions.iter().flat_map(|question| {
        question.rows.iter().filter(|row| is_guess(row)).map(move |row| Attempt { question, row })
    });
    let mut by_problem = grouped(attempts, |attempt| attempt.question.problem);
    by_problem.sort_by_key(|problem| problem.0);
    let mut blocks = Vec::from_iter((!by_problem.is_empty()).then(|| {
        Block::Text(
            "The excess of a plan is (cost − optimum) / optimum, against a proved optimum. Only the last column is against a bound instead, on the \
             runs whose optimum is not known, and so is an upper estimate. A solver that is exact only \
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
            ">Their mean excess over a bound",
        ];
        let caption = "Higher and further left is better. A curve starts at the share of instances solved optimally.";
        blocks.push(Block::Subsection(problem.to_string()));
        if attempts.iter().any(|attempt| attempt.excess().is_some()) {
            blocks.push(Block::Figures(
                vec![chart(&format!("{problem}: excess over the optimum"), &by_solver)],
                caption.into(),
            ));
        }
        blocks.push(Block::Table(Table { headings, rows }));
    }
    blocks
}

fn table_row(solver: &str, source: &str, attempts: &[&Attempt]) -> Vec<String> {
    let judged = attempts.iter().filter(|attempt| attempt.question.optimum.is_some()).count();
    let excesses: Vec<_> = attempts.iter().filter_map(|attempt| attempt.excess()).collect();
    let counts = [judged, excesses.iter().filter(|&&excess| excess == 0.0).count(), judged - excesses.len()]
        .map(|count| count.to_string());
    let statistics = [mean, median, largest].map(|statistic| or_none(statistic(&excesses), percent));
    let over_bounds: Vec<_> = attempts.iter().filter_map(|attempt| attempt.excess_over_bound()).collect();
    let unjudged = [
        attempts.iter().filter(|attempt| !attempt.question.is_proved()).count().to_string(),
        or_none(mean(&over_bounds), percent),
    ];
    [&[solver.into(), source.into()][..], &counts, &statistics, &unjudged].concat()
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
        let steps = [SMALLEST_SHOWN].iter().chain(&excesses).map(|&excess| (excess, share_within(excess)));
        let line = staircase(&steps.collect::<Vec<_>>(), right_edge);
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
