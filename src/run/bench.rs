//! Runs a suite, one worker at a time.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::results::Results;
use super::row::{Ended, Row, Setting};
use super::source::{Subject, hash};
use super::suite::{Series, Suite};
use super::worker::Job;
use super::{contradiction, machine, supervise};
use crate::error::Error;
use crate::format::file;
use crate::solve::{Guarantee, Registry, SolverInfo};

/// Told of the work as it goes.
pub trait Progress {
    fn starting(&self, instance: &str, solver: &SolverInfo);
    /// This many runs are done, were done earlier, or lie beyond a frontier.
    fn advanced(&self, runs: usize);
}

pub struct Bench<'a> {
    suite: &'a Suite,
    folder: &'a Path,
    results: Results,
    /// Places in the results, by run.
    done: FxHashMap<String, usize>,
    /// The rows of this suite so far, by instance hash.
    rows_of: FxHashMap<String, Vec<usize>>,
    scratch: tempfile::TempDir,
    /// What fails the run: solvers that contradict each other, and built-in ones that crash or are rejected.
    pub faults: Vec<String>,
}

impl Suite {
    pub fn runs(&self) -> usize {
        self.series.iter().map(|series| series.subjects.len() * series.solvers.len()).sum()
    }
}

impl<'a> Bench<'a> {
    pub fn new(suite: &'a Suite, folder: &'a Path, fresh: bool) -> Result<Self, Error> {
        let results = Results::open(folder, fresh)?;
        let done = results
            .rows
            .iter()
            .enumerate()
            .filter_map(|(place, row)| Some((row.setting.run.clone()?, place)))
            .collect();
        let scratch =
            tempfile::Builder::new().prefix("streamgrid-").tempdir().map_err(Error::io(&std::env::temp_dir()))?;
        Ok(Self { suite, folder, results, done, rows_of: FxHashMap::default(), scratch, faults: Vec::new() })
    }

    pub fn rows(&self) -> &[Row] {
        &self.results.rows
    }

    pub fn run(&mut self, progress: &dyn Progress) -> Result<(), Error> {
        for series in &self.suite.series {
            let mut solvers: Vec<_> = series.solvers.iter().collect();
            for subject in &series.subjects {
                progress.advanced(series.solvers.len() - solvers.len());
                if !solvers.is_empty() {
                    solvers = self.run_subject(series, subject, solvers, progress)?;
                }
            }
        }
        Ok(())
    }

    /// Returns the solvers that go on to the next instance.
    fn run_subject<'s>(
        &mut self,
        series: &Series,
        subject: &Subject,
        solvers: Vec<&'s SolverInfo>,
        progress: &dyn Progress,
    ) -> Result<Vec<&'s SolverInfo>, Error> {
        let text = subject.source.text()?;
        let (instance_hash, path, machine) =
            (hash(&text), self.scratch.path().join("instance.json"), machine::describe());
        std::fs::write(&path, &text).map_err(Error::io(&path))?;
        let (threads, memory_limit) = (self.suite.threads.unwrap_or(machine.cores), self.suite.memory_limit);
        let (mut going_on, mut faults) = (Vec::new(), Vec::new());
        for solver in solvers {
            let Series { problem, time_limit, .. } = *series;
            let run = hash(&format!(
                "{instance_hash} {problem} {:?} {time_limit:?} {memory_limit:?} {threads} {}",
                solver.name, machine.streamgrid
            ));
            if !self.done.contains_key(&run) {
                progress.starting(&subject.name, solver);
                let job = Job { instance: path.clone(), problem, solver: solver.name.clone(), time_limit, threads };
                let supervise::Report { summary, ended, peak_memory } = supervise::run(&job, memory_limit)?;
                let setting = Setting {
                    run: Some(run.clone()),
                    instance_hash: Some(instance_hash.clone()),
                    guarantee: Some(solver.guarantee.name().into()),
                    time_limit: Some(time_limit.as_secs_f64()),
                    memory_limit,
                    threads: Some(threads),
                    generated: subject.source.origin(),
                    collection: series.collection.clone(),
                    published: subject.published,
                    machine: Some(machine.clone()),
                };
                self.done.insert(run.clone(), self.results.rows.len());
                self.results.append(Row { instance: subject.name.clone(), summary, ended, setting, peak_memory })?;
            }
            let row = &self.results.rows[self.done[&run]];
            self.rows_of.entry(instance_hash.clone()).or_default().push(self.done[&run]);
            let succeeded = if solver.guarantee == Guarantee::Exact {
                row.is_proved()
            } else {
                row.ended == Ended::Finished && row.summary.cost.is_some()
            };
            going_on.extend((succeeded || !series.frontier).then_some(solver));
            if matches!(row.ended, Ended::Crashed | Ended::Rejected)
                && Registry::default().find(problem, &solver.name).is_ok()
            {
                faults.push(format!(
                    "{} with {}: {}",
                    subject.name,
                    solver.name,
                    row.summary.note.as_deref().unwrap_or("")
                ));
            }
            progress.advanced(1);
        }
        let rows = self.rows_of[&instance_hash].iter().map(|&place| &self.results.rows[place]);
        let rows: Vec<_> = rows.filter(|row| row.summary.problem == series.problem).collect();
        faults.extend(contradiction::among(&rows));
        if !faults.is_empty() {
            let saved: PathBuf = self.folder.join("disagreements").join(format!("{instance_hash}.json"));
            file::write_text(&saved, &text)?;
            self.faults.extend(
                faults.into_iter().map(|fault| format!("{fault}; the instance is saved as {}", saved.display())),
            );
        }
        Ok(going_on)
    }
}
