//! Migration policies along timelines.

use std::collections::{BTreeMap, BTreeSet};

use crate::algo::grouping::grouped;
use crate::algo::unsigned_zero;
use crate::analysis::policy::OPTIMUM;
use crate::analysis::timeline::Step;
use crate::problem::Problem;
use crate::report::cell::{Cell, Data, cells};
use crate::report::chart::{Axis, Chart, Figure, Trace};
use crate::report::document::{Block, explained};
use crate::report::study::Study;

/// Only the first timelines get charts.
const DRAWN: usize = 2;

/// One policy's way through a timeline.
struct Walk<'a> {
    policy: &'a str,
    /// The latest of each stage, in order.
    steps: Vec<&'a Step>,
}

/// All walks through one timeline.
struct Timeline<'a> {
    name: &'a str,
    walks: Vec<Walk<'a>>,
    /// The stages at which some policy had no plan.
    failed: BTreeSet<usize>,
}

impl<'a> Timeline<'a> {
    fn new(name: &'a str, steps: Vec<&'a Step>) -> Self {
        let mut walks = Vec::new();
        for (policy, steps) in grouped(steps, |step| step.policy.as_str()) {
            let latest: BTreeMap<_, _> = steps.into_iter().map(|step| (step.index, step)).collect();
            walks.push(Walk { policy, steps: latest.into_values().collect() });
        }
        let steps = walks.iter().flat_map(|walk| &walk.steps);
        let failed = steps.filter(|step| step.total().is_none()).map(|step| step.index).collect();
        Self { name, walks, failed }
    }

    /// A stage counts only if every policy had a plan.
    fn cost(&self, step: &Step) -> f64 {
        if self.failed.contains(&step.index) { 0.0 } else { step.total().unwrap_or(0.0) }
    }

    fn table_rows(&self, study: &Study) -> Vec<Vec<Cell>> {
        let total = |walk: &Walk| walk.steps.iter().map(|step| self.cost(step)).sum::<f64>();
        let least = self.walks.iter().map(total).fold(f64::INFINITY, f64::min);
        let mut rows = Vec::new();
        for walk @ Walk { policy, steps } in &self.walks {
            let moved = unsigned_zero(steps.iter().filter_map(|step| step.state_moved).sum());
            let lost = unsigned_zero(steps.iter().filter_map(|step| step.state_lost).sum());
            let unplanned = steps.iter().filter(|step| step.total().is_none()).count();
            rows.push(cells![
                self.name,
                study.label(policy),
                Cell::number(total(walk), 3),
                Cell::share((least > 0.0).then(|| total(walk) / least - 1.0)),
                Cell::number(moved, 3),
                Cell::number(lost, 3),
                Cell::new(Some(format!("{unplanned} of {}", steps.len())), Data::Number(Some(unplanned as f64))),
            ]);
        }
        rows
    }

    /// The running total of `amount` for each policy.
    fn chart(&self, study: &Study, quantity: &str, unit: &str, amount: impl Fn(&Step) -> f64) -> Figure {
        let mut traces = Vec::new();
        for Walk { policy, steps } in &self.walks {
            let mut line = vec![(0.0, 0.0)];
            let mut total = 0.0;
            for step in steps {
                total += amount(step);
                line.push((step.time + step.duration, total));
            }
            traces.push(Trace { points: line[1..].to_vec(), line, ..study.trace(policy) });
        }
        let title = format!("{quantity}: {}", self.name);
        let name = title.replace(".json", "");
        study.figure(Chart { name, title, x: Axis::linear("seconds"), y: Axis::linear(unit), traces })
    }

    fn figures(&self, study: &Study) -> Block {
        let cost = self.chart(study, "Cumulative cost", "millions of bytes × link cost", |step| self.cost(step) / 1e6);
        let state = self.chart(study, "State moved", "kB", |step| step.state_moved.unwrap_or(0.0) / 1e3);
        Block::Figures(vec![cost, state], "A point is the total at the end of a stage.".into())
    }
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let rows = study.runs().filter(|row| row.summary.problem == Problem::Migration);
    let steps = rows
        .filter_map(|row| row.step.as_ref())
        .filter(|step| step.policy != OPTIMUM && study.options.shows(&step.policy));
    let by_timeline = grouped(steps, |step| step.timeline.as_str());
    let timelines: Vec<_> = by_timeline.into_iter().map(|(name, steps)| Timeline::new(name, steps)).collect();
    let figures = timelines.iter().take(DRAWN).map(|timeline| timeline.figures(study));
    let rows = timelines.iter().flat_map(|timeline| timeline.table_rows(study)).collect();
    let text = "All policies start from the optimal first plan, and each step starts from the policy's own last plan. The cost is network \
                usage × time, plus state × the cost of its route. It is summed over the stages at which every policy had a plan. auto is \
                optimal step by step, which need not be best over a whole timeline.";
    let headings = [
        "Timeline",
        "Policy",
        "Cumulative cost",
        "Above the best",
        "Bytes moved",
        "Bytes lost",
        "Stages without a plan",
    ];
    explained(text, figures.chain(Block::table("migration over time", &headings, rows)))
}
