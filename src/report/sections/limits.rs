//! What merging, each rewrite and each constraint is worth in placement, and what decentralising costs.

use std::collections::BTreeMap;

use crate::engine::{OPTIMALITY_TOLERANCE, Status};
use crate::generate::Variant;
use crate::problem::Problem;
use crate::report::document::{Block, Table};
use crate::report::numbers::{largest, mean, or_none, percent};
use crate::report::study::{Question, Study, grouped};

/// The optima before and after a change, if both are proved.
type Optima<'a> = ((Option<&'a str>, Variant), Option<(f64, f64)>);

/// Infinite if it is proved that there is no plan.
fn proved(question: &Question) -> Option<f64> {
    question.optimum.or(question
        .rows
        .iter()
        .any(|row| row.summary.status == Status::Infeasible)
        .then_some(f64::INFINITY))
}

fn signed(change: f64) -> String {
    format!("{}{}", if change > 1e-4 { "+" } else { "" }, percent(change))
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let originals: BTreeMap<_, _> =
        study.questions.iter().map(|question| (question.rows[0].question(), question)).collect();
    let pairs = study.variants.iter().filter_map(|question| {
        let varied = question.rows[0].setting.varied.as_ref().filter(|varied| !varied.variant.is_about_symmetry())?;
        let collection = question.rows[0].setting.collection.as_deref();
        Some((
            (collection, varied.variant),
            proved(originals.get(&(question.problem, &varied.of))?).zip(proved(question)),
        ))
    });
    let row = |((collection, variant), pairs): ((Option<&str>, Variant), Vec<Optima>)| {
        let optima: Vec<_> = pairs.iter().filter_map(|pair| pair.1).collect();
        let comparable =
            optima.iter().filter(|(before, after)| before.is_finite() && after.is_finite() && *before > 0.0);
        let changes: Vec<_> = comparable.map(|(before, after)| after / before - 1.0).collect();
        let count = |from: bool, to: bool| {
            optima.iter().filter(|(before, after)| (before.is_finite(), after.is_finite()) == (from, to)).count()
        };
        let counts = [changes.len(), changes.iter().filter(|change| change.abs() > 2.0 * OPTIMALITY_TOLERANCE).count()];
        let figures = [mean(&changes), changes.iter().copied().reduce(f64::min), largest(&changes)]
            .map(|change| or_none(change, signed));
        let others = [count(false, true), count(true, false), pairs.len() - optima.len()];
        let change = collection.map_or(variant.meaning().into(), |name| format!("{name}, {}", variant.meaning()));
        [&[change][..], &counts.map(|it| it.to_string()), &figures, &others.map(|it| it.to_string())].concat()
    };
    let rows: Vec<_> = grouped(pairs, |pair| pair.0).into_iter().map(row).collect();
    let text = "Each instance was solved again with one change. A figure is the change in the proved optimum: what merging saves shows as a \
                rise without it, and what a constraint costs as a fall without it. Lifting bandwidths also removes their share of the latency.";
    let headings = &[
        "The same instance",
        ">Compared",
        ">Changed",
        ">Mean",
        ">Lowest",
        ">Highest",
        ">Became feasible",
        ">Became infeasible",
        ">Unproved",
    ];
    let table = (!rows.is_empty()).then(|| [Block::Text(text.into()), Block::Table(Table { headings, rows })]);
    table.into_iter().flatten().chain(decentralising(study)).collect()
}

fn decentralising(study: &Study) -> Option<Block> {
    let costs = study
        .of(Problem::Placement)
        .filter_map(|it| Some((it.row("paper")?.summary.cost, it.row("distributed")?.summary.cost)));
    let costs: Vec<_> = costs.collect();
    let changes: Vec<_> = costs
        .iter()
        .filter_map(|&(central, spread)| Some(spread? / central.filter(|&cost| cost > 0.0)? - 1.0))
        .collect();
    let only =
        |central: bool| costs.iter().filter(|pair| (pair.0.is_some(), pair.1.is_some()) == (central, !central)).count();
    Some(Block::Text(format!(
        "The price of decentralising: on the {} instances where both found a plan, the distributed plan manager's cost differed from the \
         central one's by {} on average, and by {} at worst. Only the central one found a plan on {}, and only the distributed one on {}.",
        changes.len(),
        signed(mean(&changes)?),
        signed(largest(&changes)?),
        only(true),
        only(false),
    )))
}
