//! Times against the size of the instance.

use rayon::prelude::*;

use super::fit::{FEWEST_SIZES, Growth, SHORTEST_FITTED, Timing};
use super::question::Question;
use super::statistics::median;
use crate::algo::grouping::{by_key, distinct, grouped};
use crate::algo::pool::in_pool;
use crate::bench::row::{Ended, Origin, Row};
use crate::problem::Problem;
use crate::wording::{listed, with_commas};

// Zero has no logarithm, so shorter times are fitted and plotted as these seconds.
const LEAST_TIMED: f64 = 1e-6;
const LEAST_PLOTTED: f64 = 1e-5;

/// The largest size at which every instance was proved.
pub struct Reach {
    pub size: usize,
    /// The longest that one of those took.
    pub seconds: f64,
    /// The smaller sizes at which one was not, as in "time-out at 14 and 16".
    pub lapses: Option<String>,
}

impl Reach {
    /// How the smaller sizes fared.
    pub fn below(self) -> String {
        self.lapses.unwrap_or("all proved".into())
    }

    /// `text`, which states the size, with the lapses below it.
    pub fn qualify(&self, text: String) -> String {
        match &self.lapses {
            Some(lapses) => format!("{text} (but {lapses})"),
            None => text,
        }
    }
}

/// Why one of `rows` has no proof, if that is so.
pub fn shortfall(rows: &[&Row]) -> Option<&'static str> {
    Some(match rows.iter().find(|row| !row.is_proved())?.ended {
        Ended::Finished => "no proof",
        Ended::Timeout => "time-out",
        Ended::Memory => "out of memory",
        Ended::Crashed | Ended::Rejected => "failure",
    })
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

    pub fn reach(&self) -> Option<Reach> {
        let (size, rows) = self.proved_sizes().last()?;
        let smaller = self.by_size.iter().take_while(|(smaller, _)| smaller < size);
        let by_cause = by_key(smaller.filter_map(|(size, rows)| Some((shortfall(rows)?, with_commas(*size)))));
        let lapses: Vec<_> = by_cause.iter().map(|(cause, sizes)| format!("{cause} at {}", listed(sizes))).collect();
        Some(Reach {
            size: *size,
            seconds: rows.iter().map(|row| row.summary.seconds).fold(0.0, f64::max),
            lapses: (!lapses.is_empty()).then(|| lapses.join("; ")),
        })
    }

    pub fn is_frontier(&self) -> bool {
        self.by_size.iter().flat_map(|(_, rows)| rows).any(|row| row.setting.frontier)
    }

    /// Each size at which every instance was proved, with the median time.
    pub fn medians(&self) -> Vec<(f64, f64)> {
        let time = |rows: &[&Row]| median(&rows.iter().map(|row| plotted_seconds(row)).collect::<Vec<_>>());
        self.proved_sizes().filter_map(|(size, rows)| Some((*size as f64, time(rows)?))).collect()
    }

    /// Size and time of each run that `keep` accepts.
    pub fn points(&self, keep: impl Fn(&Row) -> bool) -> Vec<(f64, f64)> {
        let runs = self.by_size.iter().flat_map(|(size, rows)| rows.iter().map(move |row| (*size as f64, row)));
        runs.filter(|(_, row)| keep(row)).map(|(size, row)| (size, plotted_seconds(row))).collect()
    }

    fn fit(&self) -> Option<Growth> {
        let mut fitted = Vec::new();
        for (size, rows) in self.by_size.iter().filter(|&&(size, _)| size > 0) {
            let timed = rows.iter().filter(|row| row.is_proved() || row.ended == Ended::Timeout);
            let timing = |row: &&Row| Timing {
                size: *size as f64,
                seconds: row.summary.seconds.max(LEAST_TIMED),
                censored: !row.is_proved(),
            };
            let timings: Vec<_> = timed.map(timing).collect();
            let times: Vec<_> = timings.iter().map(|timing| timing.seconds).collect();
            if median(&times).is_some_and(|median| median < SHORTEST_FITTED) {
                // The smaller sizes go too: a hiccup must not let one of them in.
                fitted.clear();
            } else {
                fitted.extend(timings);
            }
        }
        Growth::of(&fitted)
    }
}

pub fn plotted_seconds(row: &Row) -> f64 {
    row.summary.seconds.max(LEAST_PLOTTED)
}

/// Whether a limit or a fault ended the run before a proof.
pub fn was_stopped(row: &Row) -> bool {
    !row.is_proved() && row.ended != Ended::Finished
}

pub fn family_name(origin: &Origin) -> String {
    let network = origin.network.iter().map(|network| format!("on {network}"));
    std::iter::once(origin.family.clone()).chain(origin.settings()).chain(network).collect::<Vec<_>>().join(" ")
}

/// Those of the exact solvers, on each family that has enough sizes.
pub fn all<'a>(questions: &[Question<'a>]) -> Vec<Series<'a>> {
    let timed = questions.iter().flat_map(|question| &question.rows).filter(|row| !row.is_heuristic());
    let timed = timed.filter_map(|&row| Some((row, row.setting.generated.as_ref()?)));
    let mut series = Vec::new();
    for ((problem, family), rows) in grouped(timed, |(row, origin)| (row.summary.problem, family_name(origin))) {
        if distinct(rows.iter().map(|(_, origin)| origin.size)).len() < FEWEST_SIZES {
            continue;
        }
        for (solver, rows) in grouped(rows, |(row, _)| row.summary.solver.as_str()) {
            let (_, origin) = rows[0];
            let mut by_size = by_key(rows.into_iter().map(|(row, origin)| (origin.size, row)));
            by_size.sort_by_key(|&(size, _)| size);
            series.push(Series { problem, family: family.clone(), origin, solver, by_size, growth: None });
        }
    }
    in_pool(|| series.par_iter_mut().for_each(|series| series.growth = series.fit()));
    series
}
