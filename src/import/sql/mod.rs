//! Files of SQL, as they are written for CQL, Flink or ksqlDB, as an instance on a given network.
//!
//! Queries that lie within the model's own SQL stay SQL. Otherwise all become operators, and each figure that the
//! text and the settings do not give is a listed guess.

mod conditions;
mod dialect;
mod flow;
mod inputs;
mod joins;
mod query;
mod schema;
mod script;
mod select;
mod settings;
mod sites;
mod streams;
mod term;
mod text;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sqlparser::tokenizer::Location;

use self::flow::Planner;
use self::script::{Definition, Named, Script, same};
pub use self::settings::Flags;
use self::settings::Settings;
use super::{Imported, count};
use crate::compile::builder::Builder;
use crate::error::{Error, InputError, unknown};
use crate::format::document::{DemandDoc, InstanceDoc, OperatorDoc};
use crate::format::{LARGEST, file, operators};
use crate::model::dag::Operator;
use crate::problem::Instance;

const SIZE_LIMIT: usize = 16 << 20;

/// `paths`, with each folder replaced by its `.sql` and `.cql` files.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = path
            .read_dir()
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>, _>>());
        let is_sql = |file: &PathBuf| {
            file.extension().is_some_and(|it| ["sql", "cql", "ksql"].iter().any(|sql| it.eq_ignore_ascii_case(sql)))
        };
        let found: Vec<_> = entries.map_err(Error::io(path))?.into_iter().filter(is_sql).collect();
        if found.is_empty() {
            return Err(InputError::new("", "the folder has no .sql or .cql file; name the files")
                .in_file(path)
                .into());
        }
        files.extend(found);
    }
    let mut seen = BTreeSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or(file.clone())));
    Ok(files)
}

pub fn read(files: &[PathBuf], network: &InstanceDoc, flags: &Flags) -> Result<Imported, Error> {
    let texts =
        files.iter().map(|path| Ok((path.as_path(), file::read_text(path)?))).collect::<Result<Vec<_>, Error>>()?;
    Ok(parse(&texts, network, &Settings::new(flags)?, flags)?)
}

fn parse(
    texts: &[(&Path, String)],
    network: &InstanceDoc,
    settings: &Settings,
    flags: &Flags,
) -> Result<Imported, InputError> {
    let mut script = Script::default();
    for (file, text) in texts {
        if text.len() > SIZE_LIMIT {
            return Err(InputError::new("", "the file is larger than the limit of 16 MiB for SQL").in_file(file));
        }
        script.add(file, text::statements(file, text, &settings.define)?)?;
    }
    check_names(&script, settings)?;
    let mut planner = Planner {
        script: &script,
        settings,
        builder: Builder::new(Default::default()),
        sources: Vec::new(),
        planned: Default::default(),
        guesses: Default::default(),
        used_selectivities: Default::default(),
    };
    let (mut taken, mut refused) = (Vec::new(), Vec::new());
    for query in &script.queries {
        match planner.sink(query) {
            Ok(()) => taken.push(query),
            Err(error) if error.place().starts_with("streams.") => return Err(error),
            Err(error) => refused.push((query, error)),
        }
    }
    if let Some((_, first)) = refused.first().filter(|_| !flags.skip || taken.is_empty()) {
        let others = refused.iter().skip(1).filter(|it| it.1 != *first).take(20).map(|it| format!("\n  and {}", it.1));
        let advice = if taken.is_empty() {
            String::new()
        } else {
            format!("\n--skip takes the other {} of {}", taken.len(), script.queries.len())
        };
        let error = InputError::new(first.place(), format!("{}{}{advice}", first.cause(), others.collect::<String>()));
        return Err(first.file().into_iter().fold(error, InputError::in_file));
    }
    if taken.is_empty() {
        let error = InputError::new("", "there is no query: no SELECT, INSERT INTO or `query :`");
        return Err(texts.iter().fold(error, |error, text| error.in_file(text.0)));
    }
    let mut imported = planner.instance(&taken, network, flags.spread)?;
    imported.doc.name = texts.first().and_then(|first| {
        let named = if texts.len() > 1 { first.0.parent().and_then(Path::file_name) } else { None };
        Some(named.or(first.0.file_stem())?.to_string_lossy().into_owned())
    });
    imported.remarks.extend(refused.iter().map(|(query, error)| format!("skipped {}: {error}", query.name)));
    Ok(imported)
}

/// A name in the settings that nothing has is most likely a slip.
fn check_names(script: &Script, settings: &Settings) -> Result<(), InputError> {
    let check = |kind: &str, stated: Vec<&String>, known: Vec<&str>| {
        let stray = stated.into_iter().find(|name| !known.iter().any(|known| same(known, name)));
        stray.map_or(Ok(()), |name| Err(settings.error("", unknown(kind, name, known))))
    };
    check("stream", settings.streams.keys().collect(), script.tables.iter().map(|it| &*it.name).collect())?;
    check("query", settings.queries.keys().collect(), script.queries.iter().map(|it| &*it.name).collect())
}

impl Planner<'_> {
    fn sink(&mut self, query: &Named) -> Result<(), InputError> {
        let flow = self.text(&query.text)?.flow;
        let sink = Operator {
            id: format!("sink:{}", query.name),
            kind: "sink".into(),
            inputs: vec![flow.output.operator],
            ..Operator::default()
        };
        let (mut open, mut seen) = (sink.inputs.clone(), BTreeSet::new());
        while let Some(id) = open.pop() {
            let operator = &self.builder.operators[id];
            if !(operator.rate < LARGEST && operator.state < LARGEST && operator.flow() < LARGEST) {
                let cause = format!("the rate or the state of {} overflows: it is above {LARGEST:e}", operator.id);
                return Err(query.text.error(Location::empty(), cause));
            }
            open.extend(operator.inputs.iter().filter(|&&input| seen.insert(input)));
        }
        self.builder.intern(sink);
        Ok(())
    }

    fn instance(&self, queries: &[&Named], network: &InstanceDoc, spread: Option<u64>) -> Result<Imported, InputError> {
        let mut all = operators::serving(&operators::documents(&self.builder.operators, |_| String::new()), |_| true);
        if let Some(stray) = self
            .settings
            .operators
            .keys()
            .find(|id| !all.iter().any(|it| it.id == **id && !it.inputs.is_empty() && it.op != "sink"))
        {
            let known = all.iter().filter(|it| it.label.is_some()).map(|it| &*it.id);
            return Err(self.settings.error("operators", unknown("operator", stray, known)));
        }
        if let Some(at) = (0..self.settings.selectivities.len()).find(|at| !self.used_selectivities.contains(at)) {
            let cause = format!("no query joins on {}", self.settings.selectivities[at].on.join(" = "));
            return Err(self.settings.error(format_args!("selectivities[{at}]"), cause));
        }
        let sources: Vec<_> = self
            .sources
            .iter()
            .filter(|source| all.iter().any(|it| it.id == format!("source:{}", source.doc.name)))
            .collect();
        let names: [Vec<&str>; 2] =
            [sources.iter().map(|it| &*it.doc.name).collect(), queries.iter().map(|it| &*it.name).collect()];
        let (sites, drawn) = sites::assign(network, [&names[0], &names[1]], self.settings, spread)?;
        let ids = (names[0].iter().map(|name| format!("source:{name}")))
            .chain(names[1].iter().map(|name| format!("sink:{name}")));
        let site_of: rustc_hash::FxHashMap<_, _> = ids.zip(&sites).collect();
        all.iter_mut().for_each(|operator| operator.at = site_of.get(&operator.id).map(|&site| site.clone()));
        let mut doc =
            InstanceDoc { network: network.network.clone(), limits: network.limits.clone(), ..InstanceDoc::default() };
        doc.streams = sources
            .iter()
            .zip(&sites)
            .map(|(it, site)| crate::format::document::StreamDoc { source: site.clone(), ..it.doc.clone() })
            .collect();
        let demand = |(query, site): (&&Named, &String)| DemandDoc {
            id: query.name.clone(),
            at: site.clone(),
            sql: query.text.sql(),
        };
        let as_sql = InstanceDoc {
            queries: queries.iter().zip(&sites[sources.len()..]).map(demand).collect(),
            selectivities: self.settings.selectivities.clone(),
            ..doc.clone()
        };
        let mut remarks = vec![format!("{} on {}", count(queries.len(), "query"), count(sources.len(), "stream"))];
        remarks.extend(
            drawn.into_iter().chain(self.left_out()).chain(sources.iter().flat_map(|source| source.guesses.clone())),
        );
        match Instance::from_document(&as_sql).and_then(|instance| instance.placement().map(drop)) {
            Ok(()) if self.settings.operators.is_empty() => {
                remarks
                    .push("the queries stay SQL, so each problem that takes their kind can solve the instance".into());
                doc = as_sql;
            }
            native => {
                remarks.extend(self.guessed(&all));
                let why = match native {
                    _ if self.planned.keys().any(|it| matches!(it, Definition::View(_))) => "they read views".into(),
                    Ok(()) => "operators are corrected".into(),
                    // Only what a setting could supply is worth the user's while.
                    Err(error)
                        if ["`type`", "selectivit", "without a window"].iter().any(|it| error.cause().contains(it)) =>
                    {
                        format!(
                            "{}: {}",
                            error.place(),
                            error.cause().rsplit("of its SQL: ").next().unwrap_or_default()
                        )
                    }
                    Err(error) => format!("{} goes beyond the model's own SQL", error.place()),
                };
                remarks.push(format!(
                    "they became {}, for placement and migration only ({why})",
                    count(all.len(), "operator")
                ));
                doc.operators = all;
                Instance::from_document(&doc)?;
            }
        }
        Ok(Imported { doc, remarks })
    }

    fn left_out(&self) -> impl Iterator<Item = String> {
        let is_used = |(at, view): &(usize, &Named)| {
            self.planned.contains_key(&Definition::View(*at))
                || self.script.queries.iter().any(|query| query.name == view.name)
        };
        let unused: Vec<_> =
            self.script.views.iter().enumerate().filter(|it| !is_used(it)).map(|it| &*it.1.name).collect();
        let ignored = self.script.ignored;
        [
            (!unused.is_empty()).then(|| format!("no query reads these views: {}", unused.join(", "))),
            (ignored > 0).then(|| format!("passed over {} without a stream or a query", count(ignored, "statement"))),
        ]
        .into_iter()
        .flatten()
    }

    fn guessed(&self, operators: &[OperatorDoc]) -> Vec<String> {
        let guess =
            |operator: &OperatorDoc| Some(format!("guessed for {} {}", operator.id, self.guesses.get(&operator.id)?));
        let mut guesses: Vec<_> = operators.iter().filter_map(guess).collect();
        let advice =
            "to correct a guess, give [operators.ID] a selectivity, rate, width or state in the file of --settings";
        guesses.extend((!guesses.is_empty()).then(|| advice.into()));
        guesses
    }
}

#[cfg(test)]
pub(super) mod tests;
