//! What the system says about itself.

use std::collections::BTreeSet;
use std::fs::read_to_string;

use super::row::{Machine, Row};

pub fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim_start().strip_prefix(':')?.trim().to_owned()))
}

pub fn describe() -> Machine {
    Machine {
        processor: field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into()),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        memory: bytes("/proc/meminfo", "MemTotal"),
        system: std::env::consts::OS.into(),
        streamgrid: env!("CARGO_PKG_VERSION").into(),
        highs: crate::ilp::highs_version(),
    }
}

/// A figure in kB, in bytes.
pub fn bytes(file: &str, name: &str) -> Option<u64> {
    Some(field(file, name)?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// The kinds of machine that made `rows`.
pub fn kinds<'a>(rows: impl IntoIterator<Item = &'a Row>) -> BTreeSet<String> {
    rows.into_iter().filter_map(|row| row.setting.machine.as_ref()).map(Machine::kind).collect()
}

/// A warning, if this machine is about to add to the rows of another.
pub fn resuming_elsewhere(rows: &[Row]) -> Option<String> {
    let here = describe().kind();
    let other = kinds(rows).into_iter().find(|kind| *kind != here)?;
    Some(format!(
        "it holds times from another machine ({other}), which cannot be compared with this one's ({here}); --fresh makes all runs here"
    ))
}
