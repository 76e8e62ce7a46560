//! Writes the instances of a suite as files, with a table of their optima.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::row::{Ended, Known};
use super::source::Subject;
use super::suite::optima::{self, Entry, Optimum};
use super::suite::{Series, Suite};
use super::worker::Assignment;
use super::{machine, supervise};
use crate::algo::digest;
use crate::engine::Status;
use crate::error::Error;
use crate::format::file;
use crate::format::markup::slug;

/// Limits that replace the suite's.
#[derive(Clone, Copy)]
pub struct Effort {
    pub time_limit: Option<Duration>,
    pub threads: Option<usize>,
}

/// The table is saved after each proof, so stopping keeps those. `solved` is told of each instance that was solved.
pub fn write_suite(suite: &Suite, folder: &Path, effort: Effort, solved: impl Fn(&Entry)) -> Result<Vec<Entry>, Error> {
    let (mut entries, mut hash_of_file, mut listed) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
    let table = folder.join(optima::FILE_NAME);
    for series in &suite.series {
        for subject in &series.subjects {
            let text = subject.text()?;
            let (hash, stem) = (digest(&text, 8), slug(subject.name.trim_end_matches(".json")));
            let is_taken = stem.is_empty() || *hash_of_file.entry(stem.clone()).or_insert(hash.clone()) != hash;
            let file = format!("{}.json", if is_taken { slug_with_hash(&stem, &hash) } else { stem });
            if !listed.insert((file.clone(), series.problem)) {
                continue;
            }
            file::write_text(&folder.join(&file), &text)?;
            let stored = stored(subject);
            let optimum = stored.map_or_else(|| solve(suite, series, subject, &text, effort), Ok)?;
            let entry =
                Entry { file, problem: Some(series.problem), optimum, hash: Some(hash), origin: subject.origin() };
            if stored.is_none() {
                solved(&entry);
            }
            entries.push(entry);
            if stored.is_none() {
                optima::write(&table, &entries)?;
            }
        }
    }
    optima::write(&table, &entries)?;
    Ok(entries)
}

fn slug_with_hash(stem: &str, hash: &str) -> String {
    if stem.is_empty() { hash.into() } else { format!("{stem}-{hash}") }
}

/// What the library or the suite's own table says.
fn stored(subject: &Subject) -> Option<Optimum> {
    let infeasible = subject.known_infeasible.then_some(Optimum::Infeasible);
    subject.published.map(Optimum::Proved).or(subject.known.map(Optimum::from)).or(infeasible)
}

/// Runs `auto` in a worker, so that the limits on time and memory hold as they do in a benchmark.
fn solve(suite: &Suite, series: &Series, subject: &Subject, text: &str, effort: Effort) -> Result<Optimum, Error> {
    let scratch = tempfile::Builder::new().prefix("streamgrid-").tempdir().map_err(Error::io(&std::env::temp_dir()))?;
    let job = Assignment {
        scratch: scratch.path().into(),
        problem: series.problem,
        solver: "auto".into(),
        parameters: BTreeMap::new(),
        external: None,
        time_limit: effort.time_limit.unwrap_or(series.time_limit),
        threads: effort.threads.or(suite.threads).unwrap_or_else(|| machine::describe().cores),
        seed: 0,
        plan: None,
        draw: false,
    };
    std::fs::write(job.instance(), text).map_err(Error::io(&job.instance()))?;
    let supervise::Report { summary, ended, .. } = supervise::run(&job, suite.memory_limit)?;
    if matches!(ended, Ended::Crashed | Ended::Rejected) {
        return Err(Error::fault(format!("auto failed on {}: {}", subject.name, summary.note.unwrap_or_default())));
    }
    Ok(match (summary.status, summary.cost) {
        (Status::Optimal, Some(cost)) => Optimum::Proved(cost),
        (Status::Infeasible, _) => Optimum::Infeasible,
        (_, Some(cost)) => Optimum::Between(Known { cost, bound: summary.bound.unwrap_or(0.0) }),
        (_, None) => Optimum::Open(summary.bound),
    })
}
