//! Runs a suite, one worker at a time.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::results::Results;
use super::row::{Ended, Machine, Row, Setting, Varied};
use super::source::Subject;
use super::suite::{Series, Suite};
use super::worker::Job;
use super::{contradiction, machine, supervise};
use crate::algo::digest;
use crate::error::Error;
use crate::format::{file, json};
use crate::solve::{Guarantee, Registry, SolverInfo};
use crate::timeline::{Placed, Step, Timeline};

/// Told of the work as it goes.
pub trait Progress {
    fn starting(&self, instance: &str, solver: &SolverInfo);
    /// This many runs are done, were done earlier, or lie beyond a frontier.
    fn advanced(&self, runs: usize);
}

pub struct Bench<'a> {
    suite: &'a Suite,
    folder: &'a Path,
    registry: &'a Registry,
    machine: Machine,
    results: Results,
    /// Places in the results, by run.
    done: FxHashMap<String, usize>,
    /// The rows of this suite so far, by instance hash.
    rows_of: FxHashMap<String, Vec<usize>>,
    scratch: tempfile::TempDir,
    /// What fails the run: solvers that contradict each other, and built-in ones that crash or are rejected.
    pub faults: Vec<String>,
}

/// An instance that is ready to run.
struct Case {
    name: String,
    text: String,
    setting: Setting,
}

impl Case {
    fn new(name: String, text: String, setting: Setting) -> Self {
        Self { name, setting: Setting { instance_hash: Some(digest(&text, 8)), ..setting }, text }
    }
}

impl Series {
    fn runs_per_solver(&self) -> usize {
        self.subjects.len() * (1 + self.variants.len())
            + self.timelines.iter().map(|timeline| timeline.1.stages.len()).sum::<usize>()
    }
}

impl Suite {
    pub fn runs(&self) -> usize {
        self.series.iter().map(|series| series.runs_per_solver() * series.solvers.len()).sum()
    }
}

impl<'a> Bench<'a> {
    pub fn new(suite: &'a Suite, folder: &'a Path, registry: &'a Registry, fresh: bool) -> Result<Self, Error> {
        let results = Results::open(folder, fresh)?;
        let done = results
            .rows
            .iter()
            .enumerate()
            .filter_map(|(place, row)| Some((row.setting.run.clone()?, place)))
            .collect();
        let scratch =
            tempfile::Builder::new().prefix("streamgrid-").tempdir().map_err(Error::io(&std::env::temp_dir()))?;
        Ok(Self {
            suite,
            folder,
            registry,
            machine: machine::describe(),
            results,
            done,
            rows_of: FxHashMap::default(),
            scratch,
            faults: Vec::new(),
        })
    }

    pub fn rows(&self) -> &[Row] {
        &self.results.rows
    }

    pub fn run(&mut self, progress: &dyn Progress) -> Result<(), Error> {
        for series in &self.suite.series {
            let mut solvers: Vec<_> = series.solvers.iter().collect();
            for subject in &series.subjects {
                progress.advanced((series.solvers.len() - solvers.len()) * (1 + series.variants.len()));
                if !solvers.is_empty() {
                    solvers = self.run_subject(series, subject, solvers, progress)?;
                }
            }
            for (name, timeline) in &series.timelines {
                series
                    .solvers
                    .iter()
                    .try_for_each(|policy| self.walk(series, (name, timeline), &policy.name, progress))?;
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
        let setting =
            Setting { generated: subject.source.origin(), published: subject.published, ..Setting::default() };
        let (case, mut going_on) = (Case::new(subject.name.clone(), subject.source.text()?, setting), Vec::new());
        for &solver in &solvers {
            let row = self.run_case(series, &case, solver, progress, |_| None)?;
            let succeeded = if solver.guarantee == Guarantee::Exact {
                row.is_proved()
            } else {
                row.ended == Ended::Finished && row.summary.cost.is_some()
            };
            going_on.extend((succeeded || !series.frontier).then_some(solver));
        }
        for &variant in &series.variants {
            let mut doc = json::parse(&case.text)?;
            variant.apply(&mut doc);
            let setting = Setting { varied: Some(Varied { variant, of: digest(&case.text, 8) }), ..Setting::default() };
            let varied = Case::new(format!("{}, {}", case.name, variant.meaning()), json::to_string(&doc), setting);
            solvers
                .iter()
                .try_for_each(|solver| self.run_case(series, &varied, solver, progress, |_| None).map(drop))?;
        }
        Ok(going_on)
    }

    fn walk(
        &mut self,
        series: &Series,
        (name, timeline): (&str, &Timeline),
        policy: &str,
        progress: &dyn Progress,
    ) -> Result<(), Error> {
        let mut last: Option<Step> = None;
        while let Some(question) = timeline.question(last.as_ref()) {
            let solver = &self.registry.find(series.problem, Timeline::solver(policy, last.as_ref()))?.0;
            let label = format!("{name}, step {} of {policy}", last.as_ref().map_or(0, |last| last.index + 1));
            let case = Case::new(label, json::to_string(&question), Setting::default());
            let row = self.run_case(series, &case, solver, progress, |placed| {
                Some(timeline.step((name, policy), last.as_ref(), &question, placed))
            })?;
            last = Some(
                row.step.clone().ok_or_else(|| Error::fault(format!("the saved row of {} has no step", case.name)))?,
            );
        }
        Ok(())
    }

    /// Makes the run unless it is saved already, and holds it against the others on its instance.
    fn run_case(
        &mut self,
        series: &Series,
        case: &Case,
        solver: &SolverInfo,
        progress: &dyn Progress,
        step: impl FnOnce(Option<Placed>) -> Option<Step>,
    ) -> Result<&Row, Error> {
        let Series { problem, time_limit, .. } = *series;
        let (threads, memory_limit) = (self.suite.threads.unwrap_or(self.machine.cores), self.suite.memory_limit);
        let hash = case.setting.instance_hash.clone().unwrap_or_default();
        let identity = (
            &case.name,
            &hash,
            case.setting.published,
            problem.name(),
            &solver.name,
            time_limit,
            memory_limit,
            threads,
            &self.machine.streamgrid,
        );
        let run = digest(&json::to_string(&identity), 8);
        if !self.done.contains_key(&run) {
            progress.starting(&case.name, solver);
            let instance = self.scratch.path().join("instance.json");
            std::fs::write(&instance, &case.text).map_err(Error::io(&instance))?;
            let job = Job { instance, problem, solver: solver.name.clone(), time_limit, threads };
            let supervise::Report { summary, ended, peak_memory, placed } = supervise::run(&job, memory_limit)?;
            let setting = Setting {
                run: Some(run.clone()),
                guarantee: Some(solver.guarantee.name().into()),
                time_limit: Some(time_limit.as_secs_f64()),
                memory_limit,
                threads: Some(threads),
                collection: series.collection.clone(),
                machine: Some(self.machine.clone()),
                ..case.setting.clone()
            };
            self.done.insert(run.clone(), self.results.rows.len());
            self.results.append(Row {
                instance: case.name.clone(),
                summary,
                ended,
                setting,
                peak_memory,
                step: step(placed),
            })?;
        }
        progress.advanced(1);
        let (row, places) = (&self.results.rows[self.done[&run]], self.rows_of.entry(hash.clone()).or_default());
        places.push(self.done[&run]);
        let rivals: Vec<_> = places
            .iter()
            .map(|&place| &self.results.rows[place])
            .filter(|row| row.summary.problem == problem)
            .collect();
        let broke = matches!(row.ended, Ended::Crashed | Ended::Rejected)
            && Registry::default().find(problem, &solver.name).is_ok();
        let breakage =
            broke.then(|| format!("{} with {}: {}", case.name, solver.name, row.summary.note.as_deref().unwrap_or("")));
        for fault in breakage.into_iter().chain(contradiction::among(&rivals)) {
            let saved = self.folder.join("disagreements").join(format!("{hash}.json"));
            file::write_text(&saved, &case.text)?;
            let fault = format!("{fault}; the instance is saved as {}", saved.display());
            self.faults.extend((!self.faults.contains(&fault)).then_some(fault));
        }
        Ok(row)
    }
}
