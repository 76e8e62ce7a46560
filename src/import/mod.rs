//! Other people's formats to instances.

pub mod network;
pub mod orlib;
pub mod steiner;

use std::path::Path;

use crate::error::{Error, InputError};
use crate::format::document::InstanceDoc;
use crate::format::file;
use crate::model::instance::Instance;

pub struct Imported {
    pub doc: InstanceDoc,
    /// What the import did that the file does not say.
    pub remarks: Vec<String>,
}

/// Reads the file with `parse`, names the instance after it, and validates the result.
fn read(path: &Path, parse: impl FnOnce(&str) -> Result<Imported, InputError>) -> Result<Imported, Error> {
    file::read_with(path, |text| {
        let mut imported = parse(&text)?;
        imported.doc.name = path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        Instance::from_document(&imported.doc)?;
        Ok(imported)
    })
}

/// "1 link", "2 links".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
