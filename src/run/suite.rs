//! Suite files. Everything in one is checked before the first run starts.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::places::Places;
use super::source::{Reader, Source, Subject, read_network};
use crate::error::{Error, InputError};
use crate::format::{file, json};
use crate::generate::{Family, Knobs, Recipe, Variant};
use crate::model::problem::{Problem, QueryKind};
use crate::solve::{Registry, SolverInfo};
use crate::timeline::Timeline;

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
    optima: Option<String>,
    family: Option<String>,
    sizes: Option<Vec<usize>>,
    seeds: Option<Vec<u64>>,
    knobs: Option<Map<String, Value>>,
    networks: Option<Vec<String>>,
    #[serde(default)]
    variants: Vec<Variant>,
    timelines: Option<Vec<String>>,
    steps: Option<u16>,
}

/// Instances in the order in which they are run, each with every solver.
pub struct Series {
    pub problem: Problem,
    pub solvers: Vec<SolverInfo>,
    pub subjects: Vec<Subject>,
    /// Each subject is also run with each of these changes.
    pub variants: Vec<Variant>,
    /// Each solver is run along each of these as a policy.
    pub timelines: Vec<(String, Timeline)>,
    pub time_limit: Duration,
    /// A solver drops out after the first instance that it does not finish.
    pub frontier: bool,
    pub collection: Option<String>,
}

pub struct Suite {
    pub series: Vec<Series>,
    pub memory_limit: Option<u64>,
    pub threads: Option<usize>,
    pub warnings: Vec<String>,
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
        let mut suite = Self { series: Vec::new(), memory_limit, threads: doc.threads, warnings: Vec::new() };
        let places = Places { folder: path.parent().unwrap_or(Path::new("")), data, warnings: Default::default() };
        for (index, runs) in doc.runs.iter().enumerate() {
            let place = format!("runs[{index}]");
            let time_limit = seconds(runs.time_limit.or(doc.time_limit).unwrap_or(60.0))
                .map_err(|why| located("time_limit", &why))?;
            let relocate = |error: Error| match error {
                Error::Input(error) if error.file().is_none() => located(&place, &error),
                other => other,
            };
            let solvers = runs.solvers(registry).map_err(relocate)?;
            let (batches, timelines) = runs.work(&places).map_err(relocate)?;
            let RunsDoc { problem, frontier, .. } = *runs;
            let series = |subjects, timelines| Series {
                problem,
                solvers: solvers.clone(),
                subjects,
                variants: runs.variants.clone(),
                timelines,
                time_limit,
                frontier,
                collection: runs.collection.clone(),
            };
            suite.series.extend(
                batches.into_iter().map(|subjects| series(subjects, Vec::new())).chain([series(Vec::new(), timelines)]),
            );
        }
        if suite.runs() == 0 {
            return Err(located("", &"all its files are under {data}; pass --data with a folder that holds them"));
        }
        Ok(Self { warnings: places.warnings.into_inner(), ..suite })
    }
}

type Batches = Vec<Vec<Subject>>;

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

    fn work(&self, places: &Places) -> Result<(Batches, Vec<(String, Timeline)>), Error> {
        let refuse = |cause: &str| Err(InputError::new("", cause).into());
        if self.variants.iter().any(|&it| it != Variant::OneWayLatency) && self.problem.kind() != QueryKind::Any {
            return refuse("every variant but one-way-latency is for placement and migration");
        }
        let timelines: Result<_, Error> = match (&self.timelines, self.steps) {
            (None, None) => return Ok((self.batches(places)?, Vec::new())),
            _ if self.problem != Problem::Migration || !self.variants.is_empty() || self.files.is_some() => {
                return refuse("timelines are for migration, without `files` or `variants`");
            }
            (Some(patterns), None) if self.family.is_none() => {
                places.expand(patterns)?.into_iter().map(|(name, path)| Ok((name, Timeline::load(&path)?))).collect()
            }
            (None, Some(steps)) => {
                let recipes = self
                    .batches(places)?
                    .into_iter()
                    .flatten()
                    .filter_map(|it| if let Source::Generated(recipe) = it.source { Some(recipe) } else { None });
                recipes
                    .map(|recipe| Ok((recipe.name(), Timeline::new(&recipe.timeline(steps.into())?, places.folder)?)))
                    .collect()
            }
            _ => return refuse("give either `timelines`, or a `family` with `steps`"),
        };
        Ok((Vec::new(), timelines?))
    }

    fn batches(&self, places: &Places) -> Result<Batches, Error> {
        let for_families =
            self.sizes.is_some() || self.seeds.is_some() || self.knobs.is_some() || self.networks.is_some();
        match (&self.files, &self.family) {
            (Some(files), None) if !for_families && !files.is_empty() => Ok(vec![self.of_files(files, places)?]),
            (None, Some(family)) if self.import.is_none() && self.optima.is_none() => self.of_family(family, places),
            _ => Err(InputError::new("", "give either `files` (with `import` and `optima`), or `family` (with `sizes`, `seeds`, `knobs` and `networks`)").into()),
        }
    }

    fn of_files(&self, patterns: &[String], places: &Places) -> Result<Vec<Subject>, Error> {
        let optima = self.optima.as_ref().map(|pattern| places.optima(pattern)).transpose()?.unwrap_or_default();
        let subject = |(name, path): (String, PathBuf)| {
            let published = optima.iter().find(|entry| path.ends_with(&entry.0)).map(|entry| entry.1);
            if published.is_none() && self.optima.is_some() {
                places.warn(format!("`optima` has no line for {name:?}, so no published optimum is checked"));
            }
            let source = Source::File(path, self.import);
            source.validate(self.problem)?;
            Ok(Subject { name, source, published })
        };
        places.expand(patterns)?.into_iter().map(subject).collect()
    }

    /// One batch for each network and each combination of knobs. A knob with a list of values is swept.
    fn of_family(&self, name: &str, places: &Places) -> Result<Vec<Vec<Subject>>, Error> {
        let family = Family::find(name)?;
        if ![family.kind, QueryKind::Any].contains(&self.problem.kind()) {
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
                .map(|file| Ok(Some(Arc::new(read_network(&file.1)?.doc))))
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
