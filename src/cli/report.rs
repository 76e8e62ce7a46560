use std::path::{Path, PathBuf};

use super::{Exit, output};
use crate::error::Error;
use crate::report;
use crate::run::results;
use crate::run::row::Row;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that holds results.jsonl
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: Arguments) -> Result<Exit, Error> {
    let (rows, torn) = results::load(&folder)?;
    output::warnings(
        &folder.join(results::FILE_NAME),
        &Vec::from_iter(torn.then(|| "its last line is cut short, and is left out".into())),
    );
    let contradictions = write(&rows, &folder)?;
    Ok(fail_on(&contradictions))
}

/// Returns the contradictions among the rows.
pub fn write(rows: &[Row], folder: &Path) -> Result<Vec<String>, Error> {
    let contradictions = report::write(rows, folder)?;
    output::line(format_args!("The report is {}", folder.join(report::PAGE_NAME).display()))?;
    Ok(contradictions)
}

pub fn fail_on(faults: &[String]) -> Exit {
    faults.iter().for_each(|fault| output::remark(format_args!("error: {fault}")));
    if faults.is_empty() { Exit::Done } else { Exit::Fault }
}
