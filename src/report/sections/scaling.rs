//! Time to a proof as instances grow.

use crate::algo::grouping::grouped;
use crate::bench::row::Row;
use crate::problem::Problem;
use crate::report::cell::{Cell, Data, cells};
use crate::report::chart::{Axis, Chart, Figure, Spacing, Style, Trace};
use crate::report::document::{Block, explained};
use crate::report::fit::Fit;
use crate::report::series::{Reach, Series, shortfall, was_stopped};
use crate::report::study::Study;
use crate::wording::{listed, with_commas};

const CURVE_POINTS: u32 = 40;

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut blocks = Vec::new();
    for &problem in Problem::ALL {
        let all: Vec<_> = study.series.iter().filter(|series| series.problem == problem).collect();
        if all.is_empty() {
            continue;
        }
        blocks.push(Block::Heading(problem.to_string()));
        for (_, mut family) in grouped(all.iter().copied(), |series| &series.family) {
            family.sort_by_key(|series| study.place(series.solver));
            let figures = [Spacing::Logarithmic, Spacing::Linear].map(|spacing| chart(study, &family, spacing));
            blocks.push(Block::Figures(figures.into(), caption(study, &family)));
        }
        let headings =
            ["Family", "Solver", "Largest proved", "Its slowest proof", "Below it", "Beyond it", "Better fit"];
        let rows = all.iter().map(|series| reach_row(study, series)).collect();
        blocks.extend(Block::table(format!("scaling {problem}"), &headings, rows));
        let headings = ["Family", "Solver", "Law", "Formula", "95% interval", "R²"];
        let rows = all.iter().flat_map(|series| law_rows(study, series)).collect();
        blocks.extend(Block::table(format!("growth laws {problem}"), &headings, rows));
    }
    let text = "Each family has two charts. A power law is a straight line in the first, and an exponential in the second. Points are \
                runs, lines join their medians, and a hollow point is a run that reached its limit without a proof. The grey curves are \
                both laws, fitted to the first solver. In the tables, an interval is that of the number in the formula, and R² is the \
                share of the variation that the law explains.";
    explained(text, blocks)
}

fn caption(study: &Study, family: &[&Series]) -> String {
    let reach = |series: &&Series| {
        let solver = study.label(series.solver);
        match series.reach() {
            Some(reach) => reach.qualify(format!("{} by {solver}", with_commas(reach.size))),
            None => format!("none by {solver}"),
        }
    };
    let easy = " This family has only polynomially many connected sets, so it is no evidence of hardness; it is here for contrast.";
    let origin = family[0].origin;
    let reach = listed(&family.iter().map(reach).collect::<Vec<_>>());
    format!(
        "The most {} at which every instance was proved: {reach}.{}",
        origin.unit,
        if origin.easy { easy } else { "" }
    )
}

fn chart(study: &Study, family: &[&Series], spacing: Spacing) -> Figure {
    let trace = |series: &&Series| Trace {
        line: series.medians(),
        points: series.points(Row::is_proved),
        censored: series.points(was_stopped),
        ..study.trace(series.solver)
    };
    let mut traces: Vec<_> = family.iter().map(trace).collect();
    if let Some(growth) = family[0].growth {
        let (first, last) = growth.sizes;
        let curve = |fit: Fit, dashes| {
            let sizes =
                (0..=CURVE_POINTS).map(|step| first * (last / first).powf(f64::from(step) / f64::from(CURVE_POINTS)));
            let line = sizes.map(|size| (size, fit.seconds_at(size))).collect();
            Trace { name: fit.formula(), style: Style::GREY, dashes, is_fitted: true, line, ..Trace::default() }
        };
        traces.extend([curve(growth.power, "6 3"), curve(growth.exponential, "1.5 3")]);
    }
    let Series { problem, family: name, origin, .. } = family[0];
    let axes = if spacing == Spacing::Logarithmic { "log-log" } else { "semi-log" };
    study.figure(Chart {
        name: format!("scaling {axes} {problem} on {name}"),
        title: format!("{problem} on {name}, {axes}"),
        x: Axis { label: format!("{} (n)", origin.unit), spacing },
        y: Axis::logarithmic("seconds to a proof"),
        traces,
    })
}

fn reach_row(study: &Study, series: &Series) -> Vec<Cell> {
    let reach = series.reach();
    let largest = reach.as_ref().map(|reach| reach.size);
    let mut beyond = series.by_size.iter().filter(|(size, _)| Some(*size) > largest);
    let failure = beyond.find_map(|(size, rows)| Some(format!("{} at {}", shortfall(rows)?, with_commas(*size))));
    cells![
        series.family.as_str(),
        study.label(series.solver),
        Cell::count(largest),
        Cell::seconds(reach.as_ref().map(|reach| reach.seconds)),
        reach.map(Reach::below),
        failure.unwrap_or("not tried".into()),
        series.growth.map_or("too few sizes", |growth| growth.verdict()),
    ]
}

fn law_rows(study: &Study, series: &Series) -> Vec<Vec<Cell>> {
    let Some(growth) = series.growth else { return Vec::new() };
    let row = |law: &str, fit: Fit| {
        cells![
            series.family.as_str(),
            study.label(series.solver),
            law,
            fit.formula(),
            fit.interval(),
            Cell::new(Some(format!("{:.2}", fit.r_squared)), Data::Number(Some(fit.r_squared)))
        ]
    };
    vec![row("power law", growth.power), row("exponential", growth.exponential)]
}
