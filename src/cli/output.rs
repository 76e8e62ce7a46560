//! Standard output for results, and standard error for all else.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::Exit;
use crate::error::Error;
use crate::format::folder::OwnFiles;
use crate::wording::rounded;

/// Between the columns of a table.
const GAP: usize = 2;
/// No column is wrapped to less than this.
const NARROWEST: usize = 14;
/// Where nothing says how wide the terminal is.
const USUAL_WIDTH: usize = 100;

fn stdout_error(source: io::Error) -> Error {
    Error::Io { path: "standard output".into(), source }
}

/// A reader that has gone away, as `head` does, is no error.
pub fn line(text: impl Display) -> Result<(), Error> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(stdout_error(error)),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<(), Error> {
    line(serde_json::to_string(value).map_err(|error| Error::fault(error.to_string()))?)
}

pub fn remark(text: impl Display) {
    // If this fails, there is nowhere left to say so.
    writeln!(io::stderr(), "{text}").ok();
}

pub fn warnings(file: &Path, warnings: &[String]) {
    const SHOWN: usize = 10;
    for warning in warnings.iter().take(SHOWN) {
        remark(format_args!("warning: {}: {warning}", file.display()));
    }
    if warnings.len() > SHOWN {
        remark(format_args!("warning: and {} more", warnings.len() - SHOWN));
    }
}

/// Refuses, before any work is done, an `--out` that would destroy `input` or cannot be written.
pub fn check_target(out: &Path, input: Option<&Path>) -> Result<(), Error> {
    if input.is_some_and(|input| is_same_file(input, out)) {
        return Err(Error::input("", "--out names the input file, which would be lost").in_file(out));
    }
    check_flag_target("--out", out, [])
}

/// The same for any `flag`, whose file must be none of the `others` that the command reads or writes.
pub fn check_flag_target<'p>(
    flag: &str,
    out: &Path,
    others: impl IntoIterator<Item = &'p PathBuf>,
) -> Result<(), Error> {
    let refuse = |cause: &str| Err(Error::input("", format!("{flag} {cause}")).in_file(out));
    let absolute = |path: &Path| std::path::absolute(path).ok();
    if others.into_iter().any(|other| is_same_file(other, out) || absolute(other) == absolute(out)) {
        return refuse("names a file that this command also reads or writes");
    }
    if out.is_dir() {
        return refuse("names a folder, and must name a file");
    }
    if out.ancestors().skip(1).any(Path::is_file) {
        return refuse("lies under a file, not a folder");
    }
    try_writing(out).or_else(|error| refuse(&format!("cannot be written: {error}")))
}

/// The same for the `--out` folder of a `command`, which `may_write` some names there.
pub fn own_files<'p>(
    folder: &Path,
    command: &'static str,
    inputs: impl IntoIterator<Item = &'p Path>,
    may_write: impl Fn(&str) -> bool,
) -> Result<OwnFiles, Error> {
    let own = OwnFiles::new(folder, command).sparing(inputs);
    check_target(&own.list_path(), None)?;
    own.check(may_write)?;
    Ok(own)
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Makes and removes a file where `out`, or its first missing folder, would be made.
fn try_writing(out: &Path) -> io::Result<()> {
    match out.metadata() {
        // A device or a pipe is written in place.
        Ok(old) if !old.is_file() => return Ok(()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let target = out.canonicalize().or_else(|_| std::path::absolute(out))?;
    let folder = target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
    tempfile::Builder::new().prefix(".streamgrid-").make_in(folder, |path| File::create_new(path)).map(drop)
}

/// Which of the `known` endings `out` has.
pub fn ending(out: &Path, known: &[&'static str]) -> Result<&'static str, Error> {
    let own = out.extension().unwrap_or_default();
    match known.iter().find(|ending| own.eq_ignore_ascii_case(ending)) {
        Some(ending) => Ok(ending),
        None => Err(Error::input("", format!("--out must end in .{}", known.join(" or ."))).in_file(out)),
    }
}

/// While this lives, whatever is printed to standard output goes to standard error. HiGHS has stray `printf`s.
pub struct Diversion {
    pub real_output: File,
}

impl Diversion {
    pub fn start() -> Result<Self, Error> {
        let real_output = io::stdout().as_fd().try_clone_to_owned().map_err(stdout_error)?.into();
        rustix::stdio::dup2_stdout(io::stderr()).map_err(|error| stdout_error(error.into()))?;
        Ok(Self { real_output })
    }
}

/// Does `work` under a [`Diversion`].
pub fn quietly<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let _diversion = Diversion::start()?;
    work()
}

impl Drop for Diversion {
    fn drop(&mut self) {
        io::stdout().flush().ok();
        // SAFETY: a null stream means all streams. No crate wraps the C library's own buffers, which HiGHS writes to.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        rustix::stdio::dup2_stdout(&self.real_output).ok();
    }
}

/// Ends the process without destructors, which a thread that is still inside HiGHS would race with.
pub fn exit_now(exit: Exit) -> ! {
    io::stdout().flush().ok();
    signal_hook::low_level::exit(exit as i32)
}

/// To twelve digits, which hides the noise of summing.
pub fn precise(value: f64) -> String {
    rounded(value, 12).to_string()
}

/// Of the terminal, or else what `COLUMNS` says.
fn columns() -> usize {
    let measured = terminal_size::terminal_size_of(io::stdout()).map(|(terminal_size::Width(width), _)| width.into());
    let stated = || std::env::var("COLUMNS").ok()?.parse().ok();
    measured.or_else(stated).unwrap_or(USUAL_WIDTH).max(2 * NARROWEST)
}

/// The lines of `text`, in which a control character of a user's could otherwise steer the terminal.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let wrap = |line: &str| {
        let indent = if line.starts_with(' ') { "  " } else { "" };
        let line = line.replace(char::is_control, " ");
        let options = textwrap::Options::new(width.max(1))
            .subsequent_indent(indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&line, options).into_iter().map(String::from).collect::<Vec<_>>()
    };
    text.split('\n').flat_map(wrap).collect()
}

pub fn paragraph(text: &str) -> Result<(), Error> {
    wrapped(text, columns()).iter().try_for_each(line)
}

/// Columns as wide as their widest cell. Where those do not fit the terminal, the widest are wrapped.
fn column_widths(rows: &[Vec<String>]) -> Vec<usize> {
    let room = columns();
    let width = |column: usize| {
        let lines = rows.iter().filter_map(|row| row.get(column)).flat_map(|cell| cell.lines());
        lines.map(UnicodeWidthStr::width).max().unwrap_or(0).min(room)
    };
    let mut widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
        let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > NARROWEST) else { break };
        *widest -= 1;
    }
    widths
}

pub fn table(rows: &[Vec<String>]) -> Result<(), Error> {
    let widths = column_widths(rows);
    for row in rows {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| wrapped(cell, width)).collect();
        for level in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut printed = String::new();
            for (cell, width) in cells.iter().zip(&widths) {
                let text = cell.get(level).map_or("", String::as_str);
                printed += text;
                printed += &" ".repeat((width + GAP).saturating_sub(text.width()));
            }
            line(printed.trim_end())?;
        }
    }
    Ok(())
}

pub fn headed_table(headings: &[&str], mut rows: Vec<Vec<String>>) -> Result<(), Error> {
    rows.insert(0, headings.iter().map(|&heading| heading.into()).collect());
    table(&rows)
}

/// Six digits, or a dash for what is not known.
pub fn brief(value: impl Into<Option<f64>>) -> String {
    value.into().map_or("-".into(), |value| rounded(value, 6).to_string())
}
