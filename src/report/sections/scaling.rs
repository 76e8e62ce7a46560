//! Time to a proof as instances grow.

use crate::bench::row::{Ended, Row};
use crate::report::chart::{Axis, Chart, Trace};
use crate::report::document::{Block, Figure, Table};
use crate::report::fit::Fit;
use crate::report::numbers::{NONE, median, or_none, seconds, whole};
use crate::report::study::{Series, Study, grouped};

const CURVE_POINTS: u32 = 40;
const FIT_STYLE: usize = 6;

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut by_problem = grouped(&study.series, |series| series.problem);
    by_problem.sort_by_key(|problem| problem.0);
    let mut blocks = Vec::from_iter((!by_problem.is_empty()).then(|| {
        Block::Text(
            "Time to a proof as instances grow. A power law is a straight line on the left, and an exponential on the right. \
             Points are runs, lines join their medians, and a hollow point is a run that reached its limit without a proof. \
             The grey curves are both laws, fitted to the first solver."
                .into(),
        )
    }));
    for (problem, all) in by_problem {
        blocks.push(Block::Subsection(problem.to_string()));
        let solvers: Vec<_> = grouped(&all, |series| series.solver).into_iter().map(|group| group.0).collect();
        for (_, family) in grouped(all.iter().copied(), |series| &series.family) {
            blocks.push(Block::Figures(
                [true, false].map(|logarithmic| chart(&family, &solvers, logarithmic)).into(),
                caption(&family),
            ));
        }
        let headings = &[
            "Family",
            "Solver",
            ">Largest proved",
            ">Median time",
            "Beyond it",
            ">Power law",
            ">95% interval",
            ">R²",
            ">Exponential",
            ">95% interval",
            ">R²",
            "Better fit",
        ];
        blocks.push(Block::Table(Table { headings, rows: all.into_iter().map(table_row).collect() }));
    }
    blocks
}

fn caption(family: &[&Series]) -> String {
    let reach = family
        .iter()
        .map(|it| format!("{} {}", it.solver, it.largest_proved().map_or("none".into(), |size| whole(size.0))));
    let easy = " This family has only polynomially many connected sets, so it is no evidence of hardness; it is here for contrast.";
    let (unit, reach) = (&family[0].origin.unit, reach.collect::<Vec<_>>().join(", "));
    format!("Most {unit} proved: {reach}.{}", if family[0].origin.easy { easy } else { "" })
}

fn times(rows: &[&Row], keep: impl Fn(&Row) -> bool) -> Vec<f64> {
    rows.iter().filter(|row| keep(row)).map(|row| row.summary.seconds.max(1e-5)).collect()
}

fn trace(series: &Series, style: usize) -> Trace {
    let mut trace = Trace { name: series.solver.into(), style, ..Trace::default() };
    for (size, rows) in &series.by_size {
        let at_size = |time: f64| (*size as f64, time);
        let proved = times(rows, Row::is_proved);
        trace.line.extend(median(&proved).filter(|_| proved.len() == rows.len()).map(at_size));
        trace.points.extend(proved.into_iter().map(at_size));
        trace
            .censored
            .extend(times(rows, |row| !row.is_proved() && row.ended != Ended::Finished).into_iter().map(at_size));
    }
    trace
}

fn chart(family: &[&Series], solvers: &[&str], logarithmic: bool) -> Figure {
    let style = |series: &Series| solvers.iter().position(|&solver| solver == series.solver).unwrap_or(0);
    let mut traces: Vec<_> = family.iter().map(|series| trace(series, style(series))).collect();
    if let Some(growth) = family[0].growth {
        let (first, last) = growth.sizes;
        let curve = |fit: Fit, dashes| {
            let sizes =
                (0..=CURVE_POINTS).map(|step| first * (last / first).powf(f64::from(step) / f64::from(CURVE_POINTS)));
            Trace {
                name: fit.formula(),
                style: FIT_STYLE,
                dashes,
                is_fitted: true,
                line: sizes.map(|size| (size, fit.seconds_at(size))).collect(),
                ..Trace::default()
            }
        };
        traces.extend([curve(growth.power, "6 3"), curve(growth.exponential, "1.5 3")]);
    }
    let Series { problem, family: name, origin, .. } = family[0];
    Chart {
        title: format!("{problem}: {name}, {}", if logarithmic { "log-log" } else { "semi-log" }),
        x: Axis { label: format!("{} (n)", origin.unit), logarithmic },
        y: Axis { label: "seconds to a proof".into(), logarithmic: true },
        traces,
    }
    .figure()
}

fn table_row(series: &Series) -> Vec<String> {
    let largest = series.largest_proved().map(|size| size.0);
    let time =
        series.by_size.iter().find(|size| Some(size.0) == largest).and_then(|size| median(&times(&size.1, |_| true)));
    let beyond = series
        .by_size
        .iter()
        .filter(|size| Some(size.0) > largest)
        .flat_map(|(size, rows)| rows.iter().map(move |row| (size, row)));
    let failure = beyond.into_iter().find(|(_, row)| !row.is_proved()).map(|(size, row)| {
        let cause = match row.ended {
            Ended::Finished => "too large",
            Ended::Timeout => "time-out",
            Ended::Memory => "out of memory",
            Ended::Crashed | Ended::Rejected => "failure",
        };
        format!("{cause} at {}", whole(*size))
    });
    let fits = series.growth.map_or_else(
        || [NONE, NONE, NONE, NONE, NONE, NONE, "too few sizes"].map(String::from),
        |it| {
            let r_squared = |fit: Fit| format!("{:.2}", fit.r_squared);
            [
                it.power.formula(),
                it.power.interval(),
                r_squared(it.power),
                it.exponential.formula(),
                it.exponential.interval(),
                r_squared(it.exponential),
                it.verdict().into(),
            ]
        },
    );
    let reach = [
        series.family.clone(),
        series.solver.into(),
        or_none(largest, whole),
        or_none(time, seconds),
        failure.unwrap_or("not tried".into()),
    ];
    [&reach[..], &fits].concat()
}
