//! What the report says, a section a file. A section without data is left out.

mod alerts;
mod assumptions;
mod certificates;
mod classes;
mod collections;
mod exhibits;
mod findings;
mod gap_charts;
mod gaps;
mod histories;
mod instances;
mod joint;
mod limits;
mod pairs;
mod runs;
mod savings;
mod scaling;
mod solvers;
mod sweeps;
mod timelines;
mod unfinished;
mod upkeep;
mod worst;

pub use alerts::warnings;

use super::document::{Block, Document, Section};
use super::glossary::Glossary;
use super::study::Study;
use crate::problem::Problem;

const INTRODUCTION: &str = "A stream grid is a network of machines that run standing queries over streams of data. A plan says \
    which machine sends what to which, and it costs the bandwidth × latency of its links, so queries save by sharing.";

pub fn document(study: &Study) -> Document {
    let classes = classes::opening(study);
    // Without the classes to lead with, a report is about its heuristics.
    let is_about_heuristics = classes.is_empty();
    let opening = [
        alerts::blocks(study),
        vec![Block::text(INTRODUCTION)],
        classes,
        gaps::opening(study),
        findings::blocks(study),
    ];
    let (catalogue, exhibits) = instances::blocks(study);
    let glossary = Glossary::new(study);
    let about = |subject, title, summary, blocks| Section {
        title,
        summary,
        blocks: glossary.annotate(blocks, subject),
        is_unfolded: false,
    };
    let folded = |title, summary, blocks| about(None, title, summary, blocks);
    let main = |title, summary, blocks| Section { is_unfolded: is_about_heuristics, ..folded(title, summary, blocks) };
    let mut sections = vec![
        folded("Complexity classes", "The other problems, and the evidence for each", classes::blocks(study)),
        folded("Scaling", "Time to a proof as instances grow, family by family", scaling::blocks(study)),
        main("Heuristics", "How far each is from the optimum", gaps::blocks(study)),
        main("Heuristics in pairs", "Wins, ties and losses on the same instances", pairs::blocks(study)),
        main("Size and knobs", "How a heuristic's excess and time change with the instance", sweeps::blocks(study)),
        about(
            Some(Problem::Joint),
            "Choosing together",
            "What choosing sharing, join order and placement at once saves",
            joint::blocks(study),
        ),
        folded("Solvers compared", "Which is fastest, and where auto loses", solvers::blocks(study)),
        folded("Plan and bound over time", "How a proof closes in", histories::blocks(study)),
        folded("Worst known cases", "The instances on which each heuristic does worst", worst::blocks(study)),
        folded("What composition saves", "Putting a result together from several providers", savings::blocks(study)),
        folded("What each assumption costs", "Relays, carving, join sites and symmetry", assumptions::blocks(study)),
        folded("Merging and constraints", "What each is worth in placement", limits::blocks(study)),
        folded(
            "Queries that come and go",
            "What each policy pays above the optimum, against what it changes",
            upkeep::blocks(study),
        ),
        about(
            Some(Problem::Migration),
            "Migration over time",
            "Policies along timelines of failures and load",
            timelines::blocks(study),
        ),
        folded("Collections", "How much of each named set of instances was proved", collections::blocks(study)),
        folded("Certificates", "Which answers need not be taken on trust", certificates::blocks(study)),
        folded("Instances", "Each one, with drawings of its plans", catalogue),
        folded("Unfinished runs", "Those that reached a limit, or are missing", unfinished::blocks(study)),
        folded("Runs and method", "The machine, the solvers' settings and the statistics", runs::blocks(study)),
    ];
    sections.retain(|section| !section.blocks.is_empty());
    let opening = glossary.annotate(opening.into_iter().flatten().collect(), None);
    let exports = study.options.exports.unwrap_or(true);
    let mut document = Document { opening, sections, exhibits, exports, has_pdfs: crate::format::pdf::IS_BUILT_IN };
    document.name_files();
    document
}
