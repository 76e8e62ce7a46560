//! What merging, each rewrite and each constraint is worth in placement, and what decentralising costs.

use crate::algo::grouping::by_key;
use crate::problem::Problem;
use crate::report::cell::{Cell, cells};
use crate::report::counting::once;
use crate::report::document::{Block, explained};
use crate::report::question::Question;
use crate::report::statistics::{largest, mean};
use crate::report::study::Study;
use crate::solving::OPTIMALITY_TOLERANCE;
use crate::wording::signed_percent;

/// The proved optima before and after a change.
#[derive(Clone, Copy)]
struct Optima {
    before: f64,
    after: f64,
}

/// Infinite if it is proved that there is no plan.
fn proved(question: &Question) -> Option<f64> {
    question.optimum.or(question.is_infeasible.then_some(f64::INFINITY))
}

/// `instances` has `None` where an optimum is not proved.
fn table_row(change: String, instances: &[Option<Optima>]) -> Vec<Cell> {
    let mut changes = Vec::new();
    let mut became_feasible = 0_usize;
    let mut became_infeasible = 0_usize;
    for &Optima { before, after } in instances.iter().flatten() {
        match (before.is_finite(), after.is_finite()) {
            (true, true) if before > 0.0 => changes.push(after / before - 1.0),
            (false, true) => became_feasible += 1,
            (true, false) => became_infeasible += 1,
            _ => {}
        }
    }
    cells![
        change,
        changes.len(),
        changes.iter().filter(|change| change.abs() > 2.0 * OPTIMALITY_TOLERANCE).count(),
        Cell::change(mean(&changes)),
        Cell::change(changes.iter().copied().reduce(f64::min)),
        Cell::change(largest(&changes)),
        became_feasible,
        became_infeasible,
        instances.iter().filter(|optima| optima.is_none()).count(),
    ]
}

pub fn blocks(study: &Study) -> Vec<Block> {
    let mut changes = Vec::new();
    let pairs = once(study.variants_with_originals(), |(variant, original)| (variant.identity(), original.identity()));
    for (question, original) in pairs {
        let setting = &question.sample().setting;
        let Some(varied) = setting.varied.as_ref().filter(|varied| !varied.variant.is_about_symmetry()) else {
            continue;
        };
        let meaning = varied.variant.meaning();
        let change =
            setting.collection.as_ref().map_or(meaning.into(), |collection| format!("{collection}, {meaning}"));
        let optima = proved(original).zip(proved(question)).map(|(before, after)| Optima { before, after });
        changes.push((change, optima));
    }
    let rows = by_key(changes).into_iter().map(|(change, instances)| table_row(change, &instances)).collect();
    let text = "Each instance was solved again with one change. A figure is the change in the proved optimum. It rises without merging by what \
                merging saves, and falls without a constraint by what that constraint costs. Lifting bandwidths also removes their share of the latency.";
    let headings = [
        "The same instance",
        "Compared",
        "Changed",
        "Mean change",
        "Lowest",
        "Highest",
        "Became feasible",
        "Became infeasible",
        "Unproved",
    ];
    let mut blocks = explained(text, Block::table("merging and constraints", &headings, rows));
    blocks.extend(decentralising(study));
    blocks
}

fn decentralising(study: &Study) -> Option<Block> {
    let mut changes = Vec::new();
    let mut only_central = 0;
    let mut only_distributed = 0;
    for question in study.counted(Problem::Placement) {
        let (Some(central), Some(distributed)) = (question.row("paper"), question.row("distributed")) else { continue };
        match (central.summary.cost, distributed.summary.cost) {
            (Some(central), Some(distributed)) if central > 0.0 => changes.push(distributed / central - 1.0),
            (Some(_), None) => only_central += 1,
            (None, Some(_)) => only_distributed += 1,
            _ => {}
        }
    }
    Some(Block::Text(format!(
        "The price of decentralising: on the {} instances where both found a plan, the distributed plan manager's cost differed from the \
         central one's by {} on average, and by {} at worst. Only the central one found a plan on {}, and only the distributed one on {}.",
        changes.len(),
        signed_percent(mean(&changes)?),
        signed_percent(largest(&changes)?),
        only_central,
        only_distributed,
    )))
}
