//! The report: one self-contained HTML page, the same as Markdown and LaTeX, and each figure and table as files. All is
//! made from saved results alone.

mod cell;
mod chart;
pub mod compare;
mod counting;
mod document;
mod files;
mod fit;
mod glossary;
mod question;
mod ranking;
mod reference;
mod render;
mod scores;
mod sections;
mod series;
mod statistics;
mod study;

use std::path::Path;

pub use self::files::{PAGE_NAME, check_folder};
use self::study::Study;
use crate::bench::report_options::Options;
use crate::bench::results::keep_last;
use crate::bench::row::Row;
use crate::bench::setup::Setup;
use crate::error::Error;

/// What the one who asked for a report must be told.
pub struct Remarks {
    pub contradictions: Vec<String>,
    pub warnings: Vec<String>,
    pub is_complete: bool,
}

/// Writes the report into `folder`. The `wishes` replace those of the suite that the folder records.
pub fn write(rows: Vec<Row>, folder: &Path, wishes: Options) -> Result<Remarks, Error> {
    let setup = Setup::read(folder)?;
    let missing = setup.missing(&rows);
    let rows = prepared(rows);
    wishes.check(&rows.iter().map(|row| row.summary.solver.clone()).collect())?;
    let options = setup.report.clone().overridden_by(wishes);
    let study = Study::new(&rows, &options, &setup, missing);
    files::write(&sections::document(&study), &study, folder)?;
    Ok(Remarks {
        warnings: sections::warnings(&study),
        is_complete: study.missing.is_empty(),
        contradictions: study.contradictions,
    })
}

/// Keeps the last copy of a row that was saved again, and makes each setting of a solver's parameters a solver.
fn prepared(mut rows: Vec<Row>) -> Vec<Row> {
    keep_last(&mut rows, |row| row.measurement().map(|(run, time)| (run.to_owned(), time)));
    for row in &mut rows {
        row.summary.solver = row.entrant();
    }
    rows
}
