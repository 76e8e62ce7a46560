//! Which answers rest on a checked certificate, and which claims got none.

use crate::bench::row::Row;
use crate::problem::Problem;
use crate::report::cell::{Cell, cells};
use crate::report::document::{Block, explained};
use crate::report::question::Certifier;
use crate::report::statistics::largest;
use crate::report::study::Study;

pub fn blocks(study: &Study) -> Vec<Block> {
    if !study.has_certificates() {
        return Vec::new();
    }
    let mut blocks = explained(
        "An answer is certified if a separate checker has verified its proof in exact arithmetic. Any other proved answer \
         rests on a solver's word. \"Instances\" says which is which.",
        by_problem(study),
    );
    blocks.extend(explained(
        "No certificate settled these runs. A built-in solver's claim still stands. Any other solver keeps only as much of \
         its bound as is certified.",
        shortfalls(study),
    ));
    blocks
}

fn by_problem(study: &Study) -> Option<Block> {
    let mut rows = Vec::new();
    for &problem in Problem::ALL {
        let questions: Vec<_> = study.instances().filter(|question| question.problem == problem).collect();
        if questions.is_empty() {
            continue;
        }
        let certified_by = |by| questions.iter().filter(|question| question.certified_by == Some(by)).count();
        let certificates = questions.iter().flat_map(|question| &question.runs).flat_map(|row| &row.certificate);
        let finished = certificates.filter(|certificate| certificate.settles());
        let times: Vec<_> = finished.filter_map(|certificate| certificate.certificate_seconds).collect();
        rows.push(cells![
            problem,
            questions.len(),
            questions.iter().filter(|question| question.is_proved()).count(),
            certified_by(Certifier::Run),
            certified_by(Certifier::Library),
            Cell::seconds(largest(&times)),
        ]);
    }
    let headings =
        ["Problem", "Instances", "Proved", "Certified in these runs", "Only by the library", "Slowest certificate"];
    Block::table("certificates", &headings, rows)
}

fn shortfalls(study: &Study) -> Option<Block> {
    let table_row = |row: &Row| {
        let certificate = row.certificate.as_ref().filter(|certificate| !certificate.settles())?;
        Some(cells![
            row.instance.as_str(),
            row.summary.problem,
            study.label(&row.summary.solver),
            row.summary.status.name(),
            Cell::number(row.summary.cost, 6),
            Cell::number(certificate.certified_bound, 6),
            certificate.certificate_note.clone(),
        ])
    };
    let headings = ["Instance", "Problem", "Solver", "Status", "Cost", "Certified bound", "Why"];
    Block::table("not certified", &headings, study.shown_runs().filter_map(table_row).collect())
}
