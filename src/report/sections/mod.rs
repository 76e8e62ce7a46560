//! What the report says, a section a file. A section without data is left out.

mod assumptions;
mod classes;
mod collections;
mod findings;
mod gaps;
mod histories;
mod instances;
mod limits;
mod runs;
mod savings;
mod scaling;
mod solvers;
mod timelines;
pub mod worst;

use super::document::Block;
use super::study::Study;

const ALERT_ITEMS: usize = 20;

pub fn all(study: &Study) -> Vec<Block> {
    let broken =
        study.questions.iter().chain(&study.variants).chain(&study.worst).flat_map(|it| it.rows.iter().copied());
    let broken = broken.chain(study.rows.iter().filter(|row| row.step.is_some())).filter(|row| row.has_failed());
    let broken = broken.map(|row| {
        format!(
            "{} on {}: {}",
            row.summary.solver,
            row.instance,
            row.summary.note.as_deref().unwrap_or("no reason given")
        )
    });
    let alerts = [
        alert("These results contradict each other, so at least one solver is wrong.", study.contradictions.clone()),
        alert("These runs crashed, or gave an answer that the checker rejected.", broken.collect()),
    ];
    let sections = [
        ("Findings", findings::blocks(study)),
        ("Complexity classes", classes::blocks(study)),
        ("Scaling", scaling::blocks(study)),
        ("Solvers compared", solvers::blocks(study)),
        ("Heuristics", gaps::blocks(study)),
        ("Plan and bound over time", histories::blocks(study)),
        ("Worst known cases", worst::blocks(study)),
        ("What composition saves", savings::blocks(study)),
        ("What each assumption costs", assumptions::blocks(study)),
        ("Merging and constraints", limits::blocks(study)),
        ("Migration over time", timelines::blocks(study)),
        ("Collections", collections::blocks(study)),
        ("Instances", instances::blocks(study)),
        ("Runs and method", runs::blocks(study)),
    ];
    let sections = sections.into_iter().filter(|section| !section.1.is_empty());
    alerts
        .into_iter()
        .flatten()
        .chain(sections.flat_map(|(title, blocks)| std::iter::once(Block::Section(title.into())).chain(blocks)))
        .collect()
}

fn alert(title: &str, mut items: Vec<String>) -> Option<Block> {
    if items.len() > ALERT_ITEMS {
        let more = items.split_off(ALERT_ITEMS).len();
        items.push(format!("and {more} more"));
    }
    (!items.is_empty()).then(|| Block::Alert(title.into(), items))
}
