//! The report: one self-contained HTML page and its Markdown twin, made from saved rows alone.

mod chart;
mod document;
mod fit;
mod html;
mod markdown;
mod numbers;
mod sections;
mod study;

use std::path::Path;

use self::document::Block;
use self::study::Study;
use crate::error::Error;
use crate::format::file;
use crate::run::row::Row;

pub const PAGE_NAME: &str = "index.html";
const TWIN_NAME: &str = "report.md";
const FIGURE_FOLDER: &str = "figures";

/// Writes the report into `folder`, and returns the contradictions among the rows.
pub fn write(rows: &[Row], folder: &Path) -> Result<Vec<String>, Error> {
    let study = Study::new(rows);
    let blocks = sections::all(&study);
    let figures =
        blocks.iter().flat_map(|block| if let Block::Figures(figures, _) = block { &figures[..] } else { &[] });
    for figure in figures {
        file::write_text(&folder.join(FIGURE_FOLDER).join(figure.file_name()), &figure.svg)?;
    }
    file::write_text(&folder.join(TWIN_NAME), &markdown::page(&blocks))?;
    file::write_text(&folder.join(PAGE_NAME), &html::page(&blocks))?;
    Ok(study.contradictions)
}
