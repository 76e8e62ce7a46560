//! Standard output for results, and standard error for all else.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

use serde::Serialize;

use super::Exit;
use crate::error::{Error, InputError};

fn stdout_error(source: io::Error) -> Error {
    Error::Io { path: "standard output".into(), source }
}

/// A reader that has gone away, as `head` does, is no error.
pub fn line(text: impl Display) -> Result<(), Error> {
    writeln!(io::stdout(), "{text}")
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(stdout_error(error)) })
}

pub fn json(value: &impl Serialize) -> Result<(), Error> {
    line(serde_json::to_string(value).map_err(|error| Error::fault(error.to_string()))?)
}

pub fn remark(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}

pub fn warnings(file: &Path, warnings: &[String]) {
    const SHOWN: usize = 10;
    warnings.iter().take(SHOWN).for_each(|warning| remark(format_args!("warning: {}: {warning}", file.display())));
    if warnings.len() > SHOWN {
        remark(format_args!("warning: and {} more", warnings.len() - SHOWN));
    }
}

/// Refuses, before any work is done, an `--out` that would destroy `input` or cannot be a file.
pub fn check_target(out: &Path, input: Option<&Path>) -> Result<(), Error> {
    let cause = if input
        .is_some_and(|input| out.canonicalize().is_ok_and(|out| input.canonicalize().is_ok_and(|input| input == out)))
    {
        "--out names the input file, which would be lost"
    } else if out.is_dir() {
        "--out names a folder, and must name a file"
    } else if out.ancestors().skip(1).any(Path::is_file) {
        "--out lies under a file, not a folder"
    } else {
        return Ok(());
    };
    Err(InputError::new("", cause).in_file(out).into())
}

/// Which of the `known` endings `out` has.
pub fn ending(out: &Path, known: &[&'static str]) -> Result<&'static str, InputError> {
    let found = known.iter().find(|ending| out.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
    found
        .copied()
        .ok_or_else(|| InputError::new("", format!("--out must end in .{}", known.join(" or ."))).in_file(out))
}

/// While this lives, whatever is printed to standard output goes to standard error. HiGHS has stray `printf`s.
pub struct Diversion {
    pub real_output: File,
}

impl Diversion {
    pub fn start() -> Result<Self, Error> {
        let real_output = io::stdout().as_fd().try_clone_to_owned().map_err(stdout_error)?.into();
        // SAFETY: both descriptors are open.
        unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
        Ok(Self { real_output })
    }
}

impl Drop for Diversion {
    fn drop(&mut self) {
        _ = io::stdout().flush();
        // SAFETY: a null stream means all streams, and both descriptors are open.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::dup2(self.real_output.as_raw_fd(), libc::STDOUT_FILENO);
        }
    }
}

/// Ends the process without destructors, which a thread that is still inside HiGHS would race with.
pub fn exit_now(exit: Exit) -> ! {
    _ = io::stdout().flush();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(exit as i32) }
}

/// To twelve digits, which hides the noise of summing.
pub fn figure(value: f64) -> String {
    format!("{value:.11e}").parse::<f64>().unwrap_or(value).to_string()
}

/// Columns as wide as their widest cell.
pub fn table(rows: &[Vec<String>]) -> Result<(), Error> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    rows.iter().try_for_each(|row| {
        line(row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end())
    })
}

/// Six digits, or a dash for what is not known.
pub fn brief(value: impl Into<Option<f64>>) -> String {
    value.into().map_or("-".into(), |value| figure(format!("{value:.5e}").parse().unwrap_or(value)))
}
