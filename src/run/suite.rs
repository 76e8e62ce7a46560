//! Suite files. Everything in one is checked before the first run starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::source::{Reader, Source, Subject, read_network};
use crate::error::{Error, InputError};
use crate::format::{file, json};
use crate::generate::{Family, Knobs, Recipe};
use crate::model::problem::Problem;
use crate::solve::{Registry, SolverInfo};

const DATA: &str = "{data}";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteDoc {
    time_limit: Option<f64>,
    memory_limit: Option<String>,
    threads: Option<usize>,
    #[serde(default)]
    runs: Vec<RunsDoc>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunsDoc {
    problem: Problem,
    solvers: Option<Vec<String>>,
    time_limit: Option<f64>,
    #[serde(default)]
    frontier: bool,
    collection: Option<String>,
    files: Option<Vec<String>>,
    import: Option<Reader>,
    optima: Option<PathBuf>,
    family: Option<String>,
    sizes: Option<Vec<usize>>,
    seeds: Option<Vec<u64>>,
    knobs: Option<Map<String, Value>>,
    networks: Option<Vec<String>>,
}

/// Instances in the order in which they are run, each with every solver.
pub struct Series {
    pub problem: Problem,
    pub solvers: Vec<SolverInfo>,
    pub subjects: Vec<Subject>,
    pub time_limit: Duration,
    /// A solver drops out after the first instance that it does not finish.
    pub frontier: bool,
    pub collection: Option<String>,
}

pub struct Suite {
    pub series: Vec<Series>,
    pub memory_limit: Option<u64>,
    pub threads: Option<usize>,
    /// The `[[runs]]` that were left out, and why.
    pub skipped: Vec<String>,
}

pub fn seconds(value: f64) -> Result<Duration, String> {
    const CENTURY: f64 = 3.2e9;
    if value >= 0.0 {
        Ok(Duration::from_secs_f64(value.min(CENTURY)))
    } else {
        Err(format!("must be zero or more seconds, but is {value}"))
    }
}

fn bytes(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|letter: char| letter.is_ascii_alphabetic())?);
    let units = [
        ("b", 1.0),
        ("kb", 1e3),
        ("mb", 1e6),
        ("gb", 1e9),
        ("kib", 1024.0),
        ("mib", 1_048_576.0),
        ("gib", 1_073_741_824.0),
    ];
    let (_, size) = units.into_iter().find(|known| known.0.eq_ignore_ascii_case(unit.trim()))?;
    Some((number.trim().parse::<f64>().ok()? * size) as u64).filter(|&bytes| bytes > 0)
}

impl Suite {
    /// `data` is the folder that `{data}` stands for. Without it, runs that need it are left out.
    pub fn load(path: &Path, data: Option<&Path>, registry: &Registry) -> Result<Self, Error> {
        let doc: SuiteDoc = file::read_with(path, |text| {
            toml::from_str(&text).map_err(|error| {
                let line = error
                    .span()
                    .map_or(1, |span| text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count() + 1);
                InputError::new(format_args!("line {line}"), json::reword(error.message().trim()))
            })
        })?;
        let located =
            |place: &str, cause: &dyn std::fmt::Display| Error::from(InputError::new(place, cause).in_file(path));
        let memory = |text: &String| {
            bytes(text).ok_or_else(|| located("memory_limit", &format_args!("{text:?} is not a size such as \"4GiB\"")))
        };
        let memory_limit = doc.memory_limit.as_ref().map(memory).transpose()?;
        if doc.threads.is_some_and(|threads| !(1..=1024).contains(&threads)) {
            return Err(located("threads", &"must be between 1 and 1024"));
        }
        if doc.runs.is_empty() {
            return Err(located("", &"the suite has no [[runs]]"));
        }
        let mut suite = Self { series: Vec::new(), memory_limit, threads: doc.threads, skipped: Vec::new() };
        let places = Places { folder: path.parent().unwrap_or(Path::new("")), data };
        for (index, runs) in doc.runs.iter().enumerate() {
            let place = format!("runs[{index}]");
            let time_limit = seconds(runs.time_limit.or(doc.time_limit).unwrap_or(60.0))
                .map_err(|why| located("time_limit", &why))?;
            let needs_data = runs.files.iter().chain(&runs.networks).flatten().any(|pattern| pattern.starts_with(DATA));
            if needs_data && data.is_none() {
                continue;
            }
            let relocate = |error: Error| match error {
                Error::Input(error) if error.file().is_none() => located(&place, &error),
                other => other,
            };
            let solvers = runs.solvers(registry).map_err(relocate)?;
            let batches = runs.batches(&places).map_err(relocate)?;
            if batches.iter().all(Vec::is_empty) {
                suite.skipped.push(format!("{place}: the data folder has none of its files"));
            }
            let (problem, frontier) = (runs.problem, runs.frontier);
            let series = |subjects| Series {
                problem,
                solvers: solvers.clone(),
                subjects,
                time_limit,
                frontier,
                collection: runs.collection.clone(),
            };
            suite.series.extend(batches.into_iter().map(series));
        }
        Ok(suite)
    }
}

struct Places<'a> {
    folder: &'a Path,
    data: Option<&'a Path>,
}

impl Places<'_> {
    /// The files that `patterns` match, each with its name relative to the suite or the data folder.
    fn expand(&self, patterns: &[String]) -> Result<Vec<(String, PathBuf)>, InputError> {
        let mut found = Vec::new();
        for pattern in patterns {
            let in_data =
                pattern.strip_prefix(DATA).zip(self.data).map(|(rest, data)| (data, rest.trim_start_matches('/')));
            let (base, rest) = in_data.unwrap_or((self.folder, pattern));
            let base = std::path::absolute(base.join(".")).map_err(|why| InputError::new(pattern, why))?;
            let whole = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(rest);
            let matches = glob::glob(&whole.to_string_lossy()).map_err(|why| InputError::new(pattern, why.msg))?;
            let literal = Some(base.join(rest)).filter(|path| path.is_file());
            let paths: Vec<_> =
                literal.map_or_else(|| matches.flatten().filter(|path| path.is_file()).collect(), |path| vec![path]);
            if paths.is_empty() && in_data.is_none() {
                return Err(InputError::new(
                    "",
                    format!("no file matches {pattern:?}; paths are relative to the suite"),
                ));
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

/// Lines of `file name,optimum`, after a header.
fn read_optima(path: &Path) -> Result<Vec<(String, f64)>, Error> {
    file::read_with(path, |text| {
        let lines = text.lines().zip(1..).filter(|line| !line.0.trim().is_empty() && !line.0.starts_with('#')).skip(1);
        let entry = |(line, number): (&str, usize)| {
            let fields = line
                .split_once(',')
                .and_then(|(name, optimum)| Some((name.trim().to_owned(), optimum.trim().parse().ok()?)));
            fields.filter(|entry: &(String, f64)| entry.1.is_finite()).ok_or_else(|| {
                InputError::new(format_args!("line {number}"), "expected a file name, a comma and a number")
            })
        };
        lines.map(entry).collect()
    })
}

impl RunsDoc {
    fn solvers(&self, registry: &Registry) -> Result<Vec<SolverInfo>, Error> {
        match &self.solvers {
            None => Ok(registry.solvers().filter(|info| info.problem == self.problem).cloned().collect()),
            Some(names) if names.is_empty() => {
                Err(InputError::new("solvers", "the list is empty; leave it out to run all").into())
            }
            Some(names) => names.iter().map(|name| Ok(registry.find(self.problem, name)?.0.clone())).collect(),
        }
    }

    fn batches(&self, places: &Places) -> Result<Vec<Vec<Subject>>, Error> {
        let for_families =
            self.sizes.is_some() || self.seeds.is_some() || self.knobs.is_some() || self.networks.is_some();
        match (&self.files, &self.family) {
            (Some(files), None) if !for_families && !files.is_empty() => Ok(vec![self.of_files(files, places)?]),
            (None, Some(family)) if self.import.is_none() && self.optima.is_none() => self.of_family(family, places),
            _ => Err(InputError::new("", "give either `files` (with `import` and `optima`), or `family` (with `sizes`, `seeds`, `knobs` and `networks`)").into()),
        }
    }

    fn of_files(&self, patterns: &[String], places: &Places) -> Result<Vec<Subject>, Error> {
        let optima =
            self.optima.as_ref().map(|path| read_optima(&places.folder.join(path))).transpose()?.unwrap_or_default();
        let subject = |(name, path): (String, PathBuf)| {
            let published = optima.iter().find(|entry| path.ends_with(&entry.0)).map(|entry| entry.1);
            let source = Source::File(path, self.import);
            source.validate(self.problem)?;
            Ok(Subject { name, source, published })
        };
        places.expand(patterns)?.into_iter().map(subject).collect()
    }

    /// One batch for each network and each combination of knobs. A knob with a list of values is swept.
    fn of_family(&self, name: &str, places: &Places) -> Result<Vec<Vec<Subject>>, Error> {
        let family = Family::find(name)?;
        if family.kind != self.problem.kind() {
            return Err(InputError::new(
                "",
                format!("{} does not take the queries of the family {name}", self.problem),
            )
            .into());
        }
        let (mut sizes, seeds) = (self.sizes.clone().unwrap_or_default(), self.seeds.clone().unwrap_or(vec![1]));
        let mut settings = vec![Map::new()];
        for (knob, values) in self.knobs.iter().flatten() {
            let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
            let with = |setting: &Map<String, Value>, value: &Value| {
                setting.clone().into_iter().chain([(knob.clone(), value.clone())]).collect()
            };
            settings = settings.iter().flat_map(|setting| values.iter().map(|value| with(setting, value))).collect();
        }
        if sizes.is_empty() || seeds.is_empty() || settings.is_empty() {
            return Err(InputError::new(
                "",
                "a family needs `sizes`, and no list of sizes, seeds or knob values may be empty",
            )
            .into());
        }
        sizes.sort_unstable();
        let bases = match &self.networks {
            Some(patterns) => places
                .expand(patterns)?
                .iter()
                .map(|file| Ok(Some(Arc::new(read_network(&file.1)?))))
                .collect::<Result<_, Error>>()?,
            None => vec![None],
        };
        let mut batches = Vec::new();
        for (base, setting) in bases.iter().flat_map(|base| settings.iter().map(move |setting| (base, setting))) {
            let knobs = Knobs::from_values(setting.clone())?;
            sizes.iter().try_for_each(|&size| family.check(size, &knobs, base.is_some()))?;
            let recipe = |size: usize, seed: u64| Recipe {
                family: name.into(),
                size,
                seed,
                knobs: knobs.clone(),
                base: base.clone(),
            };
            let recipes = sizes
                .iter()
                .flat_map(|&size| seeds.iter().map(move |&seed| (size, seed)))
                .map(|(size, seed)| recipe(size, seed));
            batches.push(
                recipes
                    .map(|recipe| Subject { name: recipe.name(), source: Source::Generated(recipe), published: None })
                    .collect(),
            );
        }
        Ok(batches)
    }
}
