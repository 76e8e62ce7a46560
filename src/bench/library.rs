//! What is built into the program: the folder `instances`, with its suites and its library of known optima.

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::row::Known;
use super::scratch;
use super::source::{Source, Subject};
use crate::error::{Error, InputError, unknown};
use crate::format::json;
use crate::generate::{Knobs, Recipe};
use crate::problem::Problem;

static INSTANCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/instances");

#[derive(Deserialize)]
struct Shelf {
    name: String,
    version: u32,
    instances: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    problem: Problem,
    family: String,
    size: usize,
    seed: u64,
    knobs: Map<String, Value>,
    hash: String,
    cost: f64,
    bound: f64,
    /// Whether `make certify` has checked a certificate that `cost` is the optimum.
    #[serde(default)]
    certified: bool,
}

impl Shelf {
    fn full_name(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }
}

impl Entry {
    fn subject(&self) -> Result<Subject, InputError> {
        let knobs = Knobs::from_values(self.knobs.clone())?;
        let recipe = Recipe { knobs, ..Recipe::new(&self.family, self.size, self.seed) };
        Ok(Subject {
            known: Some(Known { cost: self.cost, bound: self.bound }),
            known_certified: self.certified,
            hash: Some(self.hash.clone()),
            ..Subject::new(recipe.name(), Source::Generated(recipe))
        })
    }
}

pub fn suite_names() -> impl Iterator<Item = &'static str> {
    INSTANCES.files().filter_map(|file| file.path().to_str()?.strip_suffix(".toml"))
}

/// A copy of the folder, in which the built-in suites find their files.
pub fn unpack() -> Result<TempDir, Error> {
    let folder = scratch::folder()?;
    INSTANCES.extract(folder.path()).map_err(Error::io(folder.path()))?;
    Ok(folder)
}

/// The shelf's full name, and its instances. `standard-1` names one version for ever, and `standard` the latest.
pub fn subjects(name: &str) -> Result<(String, Vec<(Problem, Subject)>), InputError> {
    let files = INSTANCES.get_dir("library").into_iter().flat_map(Dir::files);
    let shelves =
        files.map(|file| json::parse(file.contents_utf8().unwrap_or(""))).collect::<Result<Vec<Shelf>, _>>()?;
    let versions = shelves.iter().filter(|shelf| shelf.name == name || shelf.full_name() == name);
    let Some(shelf) = versions.max_by_key(|shelf| shelf.version) else {
        let names = shelves.iter().map(|shelf| shelf.name.as_str());
        return Err(InputError::new("library", unknown("library", name, names)));
    };
    let mut subjects = Vec::new();
    for entry in &shelf.instances {
        subjects.push((entry.problem, entry.subject()?));
    }
    Ok((shelf.full_name(), subjects))
}
