//! The files that a suite names.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use crate::error::InputError;

const DATA: &str = "{data}";

pub struct Places<'a> {
    pub folder: &'a Path,
    /// What `{data}` stands for. Without it, such paths are left out.
    pub data: Option<&'a Path>,
    pub warnings: RefCell<Vec<String>>,
}

impl Places<'_> {
    pub fn warn(&self, warning: String) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// The files that `patterns` match, each with its name relative to the suite or the data folder.
    pub fn expand(&self, patterns: &[String]) -> Result<Vec<(String, PathBuf)>, InputError> {
        let mut found = Vec::new();
        for pattern in patterns {
            let (base, rest) = match (pattern.strip_prefix(DATA), self.data) {
                (None, _) => (self.folder, pattern.as_str()),
                (Some(rest), Some(data)) => (data, rest.trim_start_matches('/')),
                (Some(_), None) => continue,
            };
            let base = std::path::absolute(base.join(".")).map_err(|why| InputError::new(pattern, why))?;
            let whole = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(rest);
            let matches = glob::glob(&whole.to_string_lossy()).map_err(|why| InputError::new(pattern, why.msg))?;
            let literal = Some(base.join(rest)).filter(|path| path.is_file());
            let paths: Vec<_> =
                literal.map_or_else(|| matches.flatten().filter(|path| path.is_file()).collect(), |path| vec![path]);
            match paths[..] {
                [] if pattern.starts_with(DATA) => self.warn(format!("no file matches {pattern:?}, so it is left out")),
                [] => {
                    return Err(InputError::new(
                        "",
                        format!("no file matches {pattern:?}; paths are relative to the suite"),
                    ));
                }
                _ => {}
            }
            found.extend(
                paths
                    .into_iter()
                    .map(|path| (path.strip_prefix(&base).unwrap_or(&path).to_string_lossy().into_owned(), path)),
            );
        }
        Ok(found)
    }
}
