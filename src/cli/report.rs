use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Exit, output};
use crate::bench::results::{self, Collected};
use crate::bench::row::Row;
use crate::error::{Error, InputError};
use crate::report;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  streamgrid report results\n  streamgrid report laptop server --out both")]
pub struct Arguments {
    /// A folder of results, whose shards are merged; or several
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Merge the results into this folder, and write the report there [default: the one DIR]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn load(places: &[PathBuf]) -> Result<Vec<Row>, Error> {
    let collected = Collected::from(places)?;
    collected
        .torn
        .iter()
        .for_each(|file| output::warnings(file, &["its last line is cut short, and is left out".into()]));
    Ok(collected.rows)
}

pub fn run(Arguments { folders, out }: Arguments) -> Result<Exit, Error> {
    let mut rows = load(&folders)?;
    let folder = match (&out, &folders[..]) {
        (Some(out), _) => out,
        (None, [only]) if only.is_dir() => only,
        _ => {
            return Err(InputError::new(
                "--out",
                "it must name a folder for the report, unless there is just one of results",
            )
            .into());
        }
    };
    let others: Vec<_> =
        folders.iter().filter(|other| other.canonicalize().ok() != folder.canonicalize().ok()).cloned().collect();
    if !others.is_empty() || folder.join(results::SHARD_FOLDER).is_dir() {
        // While a bench is writing there, the report still shows all rows, and merging waits for the next.
        rows = results::merge(folder, &others, Duration::from_secs(2))?.map_or(rows, |merged| merged.1);
    }
    Ok(fail_on(&write(rows, folder)?))
}

/// Returns the contradictions among the rows.
pub fn write(rows: Vec<Row>, folder: &Path) -> Result<Vec<String>, Error> {
    let contradictions = report::write(rows, folder)?;
    output::line(format_args!("The report is {}", folder.join(report::PAGE_NAME).display()))?;
    Ok(contradictions)
}

pub fn fail_on(faults: &[String]) -> Exit {
    faults.iter().for_each(|fault| output::remark(format_args!("error: {fault}")));
    if faults.is_empty() { Exit::Done } else { Exit::Fault }
}
