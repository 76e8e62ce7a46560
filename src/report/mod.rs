//! The report: one self-contained HTML page, its Markdown twin, and each figure and table as files. All is made from
//! saved rows alone.

mod chart;
pub mod compare;
mod document;
pub mod draw;
mod export;
mod fit;
mod html;
mod markdown;
mod numbers;
mod sections;
mod study;

use std::path::Path;

use rayon::prelude::*;

use self::document::{Block, Figure};
use self::study::Study;
use crate::bench::row::Row;
use crate::error::Error;
use crate::format::{file, pdf};

pub const PAGE_NAME: &str = "index.html";
const TWIN_NAME: &str = "report.md";
const FIGURE_FOLDER: &str = "figures";
const TABLE_FOLDER: &str = "tables";

/// Writes the report into `folder`, and returns the contradictions among the rows.
pub fn write(mut rows: Vec<Row>, folder: &Path) -> Result<Vec<String>, Error> {
    // Each setting of a solver's parameters is a solver of its own here.
    rows.iter_mut().for_each(|row| row.summary.solver = row.entrant());
    let study = Study::new(&rows);
    let blocks = sections::all(&study);
    let save = |part: &str, name: String, bytes: &[u8]| {
        file::write_whole(&folder.join(part).join(name), |out| out.write_all(bytes))
    };
    let figures =
        blocks.iter().flat_map(|block| if let Block::Figures(figures, _) = block { &figures[..] } else { &[] });
    figures.collect::<Vec<&Figure>>().par_iter().try_for_each(|figure| {
        save(FIGURE_FOLDER, figure.file_stem() + ".svg", figure.svg.as_bytes())?;
        save(FIGURE_FOLDER, figure.file_stem() + ".pdf", &pdf::from_svg(&figure.svg)?)
    })?;
    for (table, name) in document::named(&blocks).filter_map(|(block, name)| Some((block.table()?, name))) {
        save(TABLE_FOLDER, format!("{name}.csv"), &export::csv(table))?;
        save(TABLE_FOLDER, format!("{name}.tex"), export::latex(table).as_bytes())?;
    }
    save(TABLE_FOLDER, "runs.csv".into(), &export::runs_csv(&rows))?;
    file::write_text(&folder.join(TWIN_NAME), &markdown::page(&blocks))?;
    file::write_text(&folder.join(PAGE_NAME), &html::page(&blocks))?;
    Ok(study.contradictions)
}
