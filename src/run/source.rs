//! Where the instances of a suite come from.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::row::Origin;
use crate::error::Error;
use crate::format::document::InstanceDoc;
use crate::format::{file, json};
use crate::generate::{Family, Recipe};
use crate::import;
use crate::model::instance::Instance;
use crate::model::problem::Problem;

/// The format of files that are not instances yet.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reader {
    Orlib,
    Steiner,
}

pub enum Source {
    File(PathBuf, Option<Reader>),
    Generated(Recipe),
}

pub struct Subject {
    pub name: String,
    pub source: Source,
    pub published: Option<f64>,
}

/// An instance file or a GraphML file, for its network.
pub fn read_network(path: &Path) -> Result<import::Imported, Error> {
    if file::read_text(path)?.trim_start().starts_with('<') {
        return import::network::read(path, &Default::default());
    }
    let InstanceDoc { name, network, limits, .. } = InstanceDoc::read(path)?;
    let name = name.or_else(|| path.file_stem().map(|stem| stem.to_string_lossy().into_owned()));
    let doc = InstanceDoc { name, network, limits, ..InstanceDoc::default() };
    Instance::from_document(&doc).map_err(|error| error.in_file(path))?;
    Ok(import::Imported { doc, remarks: Vec::new() })
}

impl Source {
    /// The instance in the format `streamgrid/1`.
    pub fn text(&self) -> Result<String, Error> {
        match self {
            Self::File(path, None) => file::read_text(path),
            Self::File(path, Some(Reader::Orlib)) => Ok(json::to_string(&import::orlib::read(path)?.doc)),
            Self::File(path, Some(Reader::Steiner)) => Ok(json::to_string(&import::steiner::read(path)?.doc)),
            Self::Generated(recipe) => recipe.to_json(),
        }
    }

    /// Refuses a file that `problem` does not take.
    pub fn validate(&self, problem: Problem) -> Result<(), Error> {
        let Self::File(path, _) = self else { return Ok(()) };
        let instance = json::parse(&self.text()?).and_then(|doc| Instance::from_document(&doc));
        Ok(instance.and_then(|instance| instance.prepare(problem)).map_err(|error| error.in_file(path))?)
    }

    pub fn origin(&self) -> Option<Origin> {
        let Self::Generated(recipe) = self else { return None };
        let family = Family::find(&recipe.family).ok()?;
        Some(Origin {
            family: family.name.into(),
            size: recipe.size,
            unit: family.unit.into(),
            seed: recipe.seed,
            knobs: recipe.knobs.values(),
            network: recipe.base.as_ref().and_then(|base| base.name.clone()),
            easy: family.easy,
        })
    }
}
