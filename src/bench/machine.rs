//! What the system says about itself.

use std::fs::read_to_string;

use super::row::Machine;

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
