//! The rows, arranged by instance and by series.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::fit::{FEWEST_SIZES, Growth, SHORTEST_FITTED, Timing};
use crate::bench::contradiction;
use crate::bench::row::{Ended, Known, Origin, Row};
use crate::engine::{OPTIMALITY_TOLERANCE, Status};
use crate::problem::Problem;

/// Groups `items` by key, in the order in which the keys first appear.
pub fn grouped<T, K: Ord + Clone>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<(K, Vec<T>)>::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

pub fn excess(cost: f64, reference: f64) -> f64 {
    if cost <= reference * (1.0 + OPTIMALITY_TOLERANCE) { 0.0 } else { (cost - reference) / reference }
}

/// Whether a run is judged by its plan alone. A conditional solver is, where it finished without a proof.
pub fn is_guess(row: &Row) -> bool {
    let gave_a_plan = row.ended == Ended::Finished && row.summary.cost.is_some();
    row.is_heuristic() || (row.setting.guarantee.as_deref() != Some("exact") && !row.is_proved() && gave_a_plan)
}

/// One instance under one problem, with the latest row of each solver and seed.
pub struct Question<'a> {
    pub problem: Problem,
    pub rows: Vec<&'a Row>,
    /// Proved by some solver or held by the library, and contradicted by none.
    pub optimum: Option<f64>,
    /// The best from any solver or the library.
    pub cost: Option<f64>,
    pub bound: Option<f64>,
    pub contradicted: bool,
}

impl<'a> Question<'a> {
    pub fn row(&self, solver: &str) -> Option<&'a Row> {
        self.rows.iter().copied().find(|row| row.summary.solver == solver)
    }

    /// (cost − optimum) / optimum, if there is a plan and a proved optimum.
    pub fn excess(&self, row: &Row) -> Option<f64> {
        row.summary.cost.zip(self.optimum).map(|(cost, optimum)| excess(cost, optimum))
    }

    pub fn is_proved(&self) -> bool {
        !self.contradicted && (self.optimum.is_some() || self.rows.iter().any(|row| row.is_proved()))
    }

    pub fn origin(&self) -> Option<&'a Origin> {
        self.rows[0].setting.generated.as_ref()
    }

    /// The family, or the collection that the instance belongs to.
    pub fn source(&self) -> &'a str {
        let setting = &self.rows[0].setting;
        setting.collection.as_deref().or(self.origin().map(|origin| origin.family.as_str())).unwrap_or("files")
    }
}

/// One solver on the growing sizes of one family.
pub struct Series<'a> {
    pub problem: Problem,
    /// The family with its knobs.
    pub family: String,
    pub origin: &'a Origin,
    pub solver: &'a str,
    /// Ascending.
    pub by_size: Vec<(usize, Vec<&'a Row>)>,
    pub growth: Option<Growth>,
}

impl Series<'_> {
    fn proved_sizes(&self) -> impl Iterator<Item = &(usize, Vec<&Row>)> {
        self.by_size.iter().filter(|(_, rows)| rows.iter().all(|row| row.is_proved()))
    }

    /// The largest size at which every instance was proved, and whether nothing larger was tried.
    pub fn largest_proved(&self) -> Option<(usize, bool)> {
        let size = self.proved_sizes().last()?.0;
        Some((size, size == self.by_size[self.by_size.len() - 1].0))
    }

    fn fit(&self) -> Option<Growth> {
        let timing = |size: usize, row: &Row| {
            let censored = !row.is_proved();
            (!censored || row.ended == Ended::Timeout).then(|| Timing {
                size: size as f64,
                seconds: row.summary.seconds.max(1e-6),
                censored,
            })
        };
        let sizes = self.by_size.iter().filter(|size| size.0 > 0);
        let sizes = sizes.map(|(size, rows)| rows.iter().filter_map(|row| timing(*size, row)).collect::<Vec<_>>());
        let median =
            |timings: &[Timing]| super::numbers::median(&timings.iter().map(|it| it.seconds).collect::<Vec<_>>());
        let sizes: Vec<_> = sizes.filter(|timings| !timings.is_empty()).collect();
        // A hiccup at a small size must not let it in.
        let first =
            sizes.iter().rposition(|timings| median(timings) < Some(SHORTEST_FITTED)).map_or(0, |last| last + 1);
        Growth::of(&sizes[first..].concat())
    }

    pub fn time_limit(&self) -> Option<f64> {
        self.by_size.iter().flat_map(|size| &size.1).filter_map(|row| row.setting.time_limit).reduce(f64::max)
    }
}

pub struct Study<'a> {
    pub rows: &'a [Row],
    pub questions: Vec<Question<'a>>,
    /// Instances that are another with one change.
    pub variants: Vec<Question<'a>>,
    /// Instances chosen to defeat a heuristic, which would distort its averages.
    pub worst: Vec<Question<'a>>,
    pub series: Vec<Series<'a>>,
    pub contradictions: Vec<String>,
}

pub fn family_name(origin: &Origin) -> String {
    let knobs = origin.knobs.iter().map(|(knob, value)| format!(" {knob}={}", value.to_string().trim_matches('"')));
    let network = origin.network.iter().map(|network| format!(" on {network}"));
    std::iter::once(origin.family.clone()).chain(knobs).chain(network).collect()
}

impl<'a> Study<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let (mut questions, mut contradictions) = (Vec::new(), Vec::new());
        for ((problem, _), all) in grouped(rows, |row| row.question()) {
            let contradiction = contradiction::among(&all);
            let proved =
                all.iter().filter(|row| row.summary.status == Status::Optimal).filter_map(|row| row.summary.cost);
            let known = all.iter().find_map(|row| row.setting.known);
            let optimum =
                proved.chain(known.and_then(Known::optimum)).reduce(f64::min).filter(|_| contradiction.is_none());
            let cost = all.iter().filter_map(|row| row.summary.cost).chain(known.map(|it| it.cost)).reduce(f64::min);
            let bounds = all.iter().filter_map(|row| row.summary.bound).chain(known.map(|it| it.bound));
            let bound = bounds.reduce(f64::max).filter(|_| contradiction.is_none());
            let latest = grouped(all, |row| (&row.summary.solver, row.setting.seed))
                .into_iter()
                .filter_map(|(_, rows)| rows.last().copied());
            questions.push(Question {
                problem,
                rows: latest.collect(),
                optimum,
                cost,
                bound,
                contradicted: contradiction.is_some(),
            });
            contradictions.extend(contradiction);
        }
        // A file that was changed and run again replaces its earlier self.
        let latest: BTreeMap<_, _> =
            rows.iter().map(|row| ((row.summary.problem, &row.instance), row.question())).collect();
        questions.retain(|it| {
            it.rows.iter().any(|row| row.step.is_none() && latest[&(it.problem, &row.instance)] == row.question())
        });
        let (variants, questions): (Vec<_>, Vec<_>) =
            questions.into_iter().partition(|it| it.rows[0].setting.varied.is_some());
        let (worst, questions): (Vec<_>, Vec<_>) =
            questions.into_iter().partition(|it| it.source() == WORST_COLLECTION);
        let timed = questions.iter().flat_map(|question| &question.rows).filter(|row| !row.is_heuristic());
        let timed = timed.filter_map(|&row| Some((row, row.setting.generated.as_ref()?)));
        let mut series = Vec::new();
        for ((problem, family), rows) in grouped(timed, |(row, origin)| (row.summary.problem, family_name(origin))) {
            if grouped(&rows, |(_, origin)| origin.size).len() < FEWEST_SIZES {
                continue;
            }
            for (solver, rows) in grouped(rows, |(row, _)| row.summary.solver.as_str()) {
                let origin = rows[0].1;
                let by_size = grouped(rows, |(_, origin)| origin.size).into_iter();
                let mut by_size: Vec<_> =
                    by_size.map(|(size, rows)| (size, rows.into_iter().map(|row| row.0).collect())).collect();
                by_size.sort_by_key(|size| size.0);
                series.push(Series { problem, family: family.clone(), origin, solver, by_size, growth: None });
            }
        }
        series.par_iter_mut().for_each(|series| series.growth = series.fit());
        Self { rows, questions, variants, worst, series, contradictions }
    }

    pub fn of(&self, problem: Problem) -> impl Iterator<Item = &Question<'a>> {
        self.questions.iter().filter(move |question| question.problem == problem)
    }
}

pub const WORST_COLLECTION: &str = "Worst known";
