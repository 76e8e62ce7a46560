//! Plan and bound over time, on the instance of each problem where they moved for longest.

use crate::algo::grouping::grouped;
use crate::bench::row::{Moment, Row};
use crate::problem::Problem;
use crate::report::chart::{Axis, Chart, Figure, Trace, staircase};
use crate::report::document::Block;
use crate::report::question::Question;
use crate::report::study::Study;

/// A chart shows at most so many.
const SOLVERS: usize = 6;
/// Seconds. A logarithmic axis has no zero.
const EARLIEST: f64 = 1e-4;
/// Early plans can cost so much that the rest would be flat.
const HIGHEST: f64 = 2.0;

/// How long and how often its liveliest run moved. Any run has a first plan and a last bound, so two moments do not count.
fn activity(question: &Question) -> f64 {
    let of_run = |row: &&Row| row.history.last().map_or(0.0, |last| last.seconds * (row.history.len() as f64 - 2.0));
    question.rows.iter().map(of_run).fold(0.0, f64::max)
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut figures = Vec::new();
    for &problem in Problem::ALL {
        let active = study.of(problem).filter(|question| activity(question) > 0.0);
        if let Some(question) = active.max_by(|a, b| activity(a).total_cmp(&activity(b))) {
            figures.extend(chart(study, question));
        }
    }
    let caption = "A solid line is the best plan so far, and a dashed one the bound; a proof is where they meet. Plans above twice the best are drawn at 200%.";
    Vec::from_iter(Block::figures(figures, caption))
}

fn chart(study: &Study, question: &Question) -> Option<Figure> {
    let reference = question.reference.filter(|reference| reference.cost > 0.0)?;
    let best = reference.cost;
    let mut traces = Vec::new();
    let by_solver = grouped(question.rows.iter().filter(|row| !row.history.is_empty()), |row| &row.summary.solver);
    for (solver, rows) in by_solver.into_iter().take(SOLVERS) {
        let run = rows[0];
        let steps = |value: fn(&Moment) -> Option<f64>| {
            let point =
                |moment: &Moment| Some((moment.seconds.max(EARLIEST), 100.0 * (value(moment)? / best).min(HIGHEST)));
            let points: Vec<_> = run.history.iter().filter_map(point).collect();
            staircase(&points, run.summary.seconds.max(EARLIEST))
        };
        let plans = steps(|moment| moment.cost);
        let bounds = steps(|moment| moment.bound);
        traces.push(Trace { points: Vec::from_iter(plans.last().copied()), line: plans, ..study.trace(solver) });
        if !bounds.is_empty() {
            traces.push(Trace { name: "its bound".into(), dashes: "5 3", line: bounds, ..study.trace(solver) });
        }
    }
    Some(study.figure(Chart {
        name: format!("plan and bound {}", question.problem),
        title: format!("{} on {}", question.problem, question.sample().instance),
        x: Axis::logarithmic("seconds"),
        y: Axis::linear(&format!("% of the {}", reference.name())),
        traces,
    }))
}
