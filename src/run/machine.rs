//! What the system says about itself and about a process.

use std::fs::read_to_string;

use super::row::Machine;

fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.trim_start().strip_prefix(':')?.trim().to_owned()))
}

pub fn describe() -> Machine {
    Machine {
        processor: field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into()),
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        system: std::env::consts::OS.into(),
        streamgrid: env!("CARGO_PKG_VERSION").into(),
        highs: crate::ilp::highs_version(),
    }
}

/// The most bytes that a process has held at once. Only Linux says.
pub fn peak_memory(process: u32) -> Option<u64> {
    Some(field(&format!("/proc/{process}/status"), "VmHWM")?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
