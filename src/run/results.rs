//! `results.jsonl`: rows are appended as they come, and read back to resume and to report.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::row::Row;
use crate::error::{Error, InputError};
use crate::format::{file, json};

pub const FILE_NAME: &str = "results.jsonl";

/// The rows of `text`, and the length of the part that holds them. A last line that a kill has torn is left out.
fn parse(text: &str) -> Result<(Vec<Row>, usize), InputError> {
    let (mut rows, mut whole) = (Vec::new(), 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        match serde_json::from_str(line) {
            Ok(row) => rows.push(row),
            Err(_) if line.trim().is_empty() => {}
            Err(error) if !line.ends_with('\n') && error.is_eof() => break,
            Err(error) => {
                let message = error.to_string();
                return Err(InputError::new(
                    format_args!("line {number}"),
                    json::reword(message.split(" at line ").next().unwrap_or("")),
                ));
            }
        }
        whole += line.len();
    }
    Ok((rows, whole))
}

/// The tear may be inside a character, so this does not insist on valid UTF-8.
fn read_lossily(path: &Path) -> Result<String, Error> {
    file::read_text(path)
        .or_else(|_| Ok(String::from_utf8_lossy(&fs::read(path).map_err(Error::io(path))?).into_owned()))
}

/// The rows, and whether a torn line follows them.
pub fn load(folder: &Path) -> Result<(Vec<Row>, bool), Error> {
    let path = folder.join(FILE_NAME);
    let text = read_lossily(&path)?;
    match parse(&text).map_err(|error| error.in_file(&path))? {
        (rows, _) if rows.is_empty() => Err(InputError::new("", "there are no results in it").in_file(&path).into()),
        (rows, whole) => Ok((rows, whole < text.len())),
    }
}

/// The file, locked against another `bench`.
pub struct Results {
    file: File,
    path: PathBuf,
    pub rows: Vec<Row>,
}

impl Results {
    /// With `fresh`, earlier rows are discarded.
    pub fn open(folder: &Path, fresh: bool) -> Result<Self, Error> {
        let path = folder.join(FILE_NAME);
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
        let mut file = File::options().create(true).append(true).open(&path).map_err(Error::io(&path))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(InputError::new("", "another `streamgrid bench` is writing here").in_file(&path).into());
        }
        let bytes = if fresh { Vec::new() } else { fs::read(&path).map_err(Error::io(&path))? };
        let text = String::from_utf8_lossy(&bytes);
        let (rows, whole) = parse(&text).map_err(|error| error.in_file(&path))?;
        let kept = if whole == text.len() {
            bytes.len()
        } else {
            bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
        };
        file.set_len(kept as u64).map_err(Error::io(&path))?;
        if bytes[..kept].last().is_some_and(|&last| last != b'\n') {
            file.write_all(b"\n").map_err(Error::io(&path))?;
        }
        Ok(Self { file, path, rows })
    }

    pub fn append(&mut self, row: Row) -> Result<(), Error> {
        let line = serde_json::to_string(&row).map_err(|error| Error::fault(error.to_string()))? + "\n";
        self.rows.push(row);
        self.file.write_all(line.as_bytes()).map_err(Error::io(&self.path))
    }
}
