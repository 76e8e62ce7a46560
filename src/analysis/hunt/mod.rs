//! Searches small instances for the one on which a solver is furthest from the optimum, then shrinks it.

mod edits;
mod simplify;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use self::edits::Editor;
use self::simplify::simplifications;
use super::policy::Policy;
use super::timeline::Timeline;
use super::walk::{Solve, Walk};
use super::watchdog;
use crate::algo::deadline::Deadline;
use crate::algo::random::Random;
use crate::error::Error;
use crate::format::document::InstanceDoc;
use crate::format::timeline::TimelineDoc;
use crate::problem::Instance;
use crate::solve::Registry;
use crate::solving::{self, Options, Status, Summary};

/// After so many steps, the search starts again from a new instance.
const STEPS_PER_START: usize = 1500;
/// The search has this share of the time, and shrinking the rest.
const TIME_FOR_SEARCH: f64 = 0.8;
/// An instance with as little as this share of the last ratio may be taken, which carries the search across plateaus.
const LEAST_KEPT_RATIO: f64 = 0.99;
/// Ratios that differ by less are the same but for rounding.
const RATIO_NOISE: f64 = 1e-9;
/// Shrinking may give up this share of the excess.
const SHRINKING_LOSS: f64 = 0.02;
/// The search's own instances are too small for more threads to help, and a watchdog would cost more than solving.
const SMALL: Effort = Effort { limit: Duration::from_secs(2), threads: 1, is_watched: false };

/// Against a policy, so often an edit changes the order of the queries.
const REORDERING_CHANCE: f64 = 0.25;

/// Moves one query to another place.
fn reorder(doc: &mut InstanceDoc, random: &mut Random) {
    let count = doc.queries.len();
    if count > 1 {
        let query = doc.queries.remove(random.below(count));
        doc.queries.insert(random.below(count), query);
    }
}

/// What one solver gets for one instance.
#[derive(Clone, Copy)]
struct Effort {
    limit: Duration,
    threads: usize,
    is_watched: bool,
}

impl Effort {
    fn solver(self) -> Solve {
        if self.is_watched {
            watchdog::solve
        } else {
            |instance, registry, options| solving::solve(instance, registry, options)
        }
    }
}

pub struct Hunt<'a> {
    pub registry: &'a Registry,
    /// The solver, its problem, the seed, and the time for the whole hunt.
    pub options: Options,
    pub steps: usize,
    pub symmetric: bool,
    /// With this, the queries arrive one at a time in their order, and the cost is that of the last plan.
    pub policy: Option<Policy>,
}

#[derive(Clone, Serialize)]
pub struct Catch {
    /// cost / optimum.
    pub ratio: f64,
    pub cost: f64,
    pub optimum: f64,
    #[serde(skip)]
    pub doc: InstanceDoc,
}

/// An instance on which a solver failed, which is worse than any ratio.
pub struct Failure {
    pub error: Error,
    pub doc: Option<Box<InstanceDoc>>,
}

impl Hunt<'_> {
    /// `None` if the problem does not take the instance. A crash is an error.
    fn solve(
        &self,
        instance: &Arc<Instance>,
        options: Options,
        effort: Effort,
        deadline: Deadline,
    ) -> Result<Option<Summary>, Error> {
        let time_limit = effort.limit.min(deadline.left());
        let options = Options { time_limit, threads: effort.threads, seed: 0, ..options.without_explanation() };
        let solution = match effort.solver()(instance, self.registry, &options) {
            Err(Error::Input(_)) => return Ok(None),
            solved => solved?,
        };
        match solution.summary.note {
            Some(note) if solution.crashed => Err(Error::fault(note)),
            _ => Ok(Some(solution.summary)),
        }
    }

    /// What `policy` pays once all queries of `doc` have arrived, if it has a plan then.
    fn cost_after_arrivals(
        &self,
        doc: &InstanceDoc,
        policy: &Policy,
        effort: Effort,
        deadline: Deadline,
    ) -> Result<Option<f64>, Error> {
        let arrivals = TimelineDoc::of_arrivals(doc.clone(), self.options.problem);
        let Ok(timeline) = Timeline::new(&arrivals, None, "".as_ref()) else { return Ok(None) };
        let time_limit = effort.limit.min(deadline.left());
        let options = &Options { time_limit, threads: effort.threads, seed: 0, ..self.options.clone() };
        let walk = Walk { name: "", timeline: &timeline, registry: self.registry, options, solve: effort.solver() };
        let strides = walk.of(policy)?;
        match strides.iter().find_map(|stride| stride.failure.as_ref()) {
            Some(why) => Err(Error::fault(why)),
            None => Ok(strides.last().and_then(|stride| stride.step.cost())),
        }
    }

    /// `None` unless the instance is valid, has a proved optimum above zero, and gets a plan from the solver. Neither
    /// of the two runs goes past `deadline`.
    fn judge(&self, doc: InstanceDoc, effort: Effort, deadline: Deadline) -> Result<Option<Catch>, Failure> {
        let doc = if self.policy.is_some() { InstanceDoc { migration: None, ..doc } } else { doc };
        let Ok(instance) = Instance::from_document(&doc) else { return Ok(None) };
        let problem = self.options.problem;
        let is_external = self.registry.find(problem, &self.options.solver).is_ok_and(|(info, _)| info.external);
        let instance = Arc::new(instance.for_solver(&doc, is_external));
        let failure = |error| Failure { error, doc: Some(Box::new(doc.clone())) };
        let found = match &self.policy {
            Some(policy) => self.cost_after_arrivals(&doc, policy, effort, deadline),
            None => self.solve(&instance, self.options.clone(), effort, deadline).map(|found| found?.cost),
        };
        let Some(cost) = found.map_err(failure)? else { return Ok(None) };
        // A solver that the deadline cut short would look worse than it is.
        if deadline.passed() {
            return Ok(None);
        }
        match self.solve(&instance, Options::new(problem), effort, deadline).map_err(failure)? {
            Some(Summary { status: Status::Optimal, cost: Some(optimum), .. }) if optimum > 0.0 => {
                Ok(Some(Catch { ratio: cost / optimum, cost, optimum, doc }))
            }
            _ => Ok(None),
        }
    }

    /// The worst instance seen, if any could be judged.
    pub fn run(&self) -> Result<Option<Catch>, Failure> {
        let end = Deadline::after(self.options.time_limit);
        let deadline = end.part(TIME_FOR_SEARCH);
        let mut random = Random::new(self.options.seed);
        let mut worst = None::<Catch>;
        for first in (0..self.steps).step_by(STEPS_PER_START) {
            if deadline.passed() {
                break;
            }
            let editor = Editor::new(self.options.problem, self.symmetric, &mut random)
                .map_err(|error| Failure { error: error.into(), doc: None })?;
            let mut doc = editor.start.clone();
            let mut ratio = 0.0;
            for _ in 0..STEPS_PER_START.min(self.steps - first) {
                if deadline.passed() {
                    break;
                }
                let mut next = doc.clone();
                for _ in 0..random.between(1, 2) {
                    if self.policy.is_some() && random.chance(REORDERING_CHANCE) {
                        reorder(&mut next, &mut random);
                    } else {
                        editor.mutate(&mut next, &mut random);
                    }
                }
                let Some(catch) = self.judge(next, SMALL, deadline)? else { continue };
                if catch.ratio >= ratio * random.real(LEAST_KEPT_RATIO, 1.0) {
                    doc = catch.doc.clone();
                    ratio = catch.ratio;
                    if worst.as_ref().is_none_or(|worst| ratio > worst.ratio) {
                        worst = Some(catch);
                    }
                }
            }
        }
        worst.map(|catch| self.shrink(catch, SMALL, end)).transpose()
    }

    /// The worst order in which the queries of `doc` were seen to arrive.
    pub fn run_on_orders(&self, doc: InstanceDoc) -> Result<Option<Catch>, Failure> {
        let deadline = Deadline::after(self.options.time_limit);
        let effort = Effort { limit: self.options.time_limit, threads: self.options.threads, is_watched: true };
        let mut random = Random::new(self.options.seed);
        let mut worst = self.judge(doc.clone(), effort, deadline)?;
        for _ in (1..self.steps).take_while(|_| !deadline.passed()) {
            let mut next = worst.as_ref().map_or(&doc, |worst| &worst.doc).clone();
            reorder(&mut next, &mut random);
            let judged = self.judge(next, effort, deadline)?;
            worst = judged.filter(|catch| worst.as_ref().is_none_or(|worst| catch.ratio >= worst.ratio)).or(worst);
        }
        Ok(worst)
    }

    /// Shrinks `doc`, which may take as much of the time as it needs to be judged.
    pub fn run_from(&self, doc: InstanceDoc) -> Result<Option<Catch>, Failure> {
        let deadline = Deadline::after(self.options.time_limit);
        let started = Instant::now();
        let full = Effort { limit: self.options.time_limit, threads: self.options.threads, is_watched: true };
        let judged = self.judge(doc, full, deadline)?;
        // A simpler instance should need no longer, and twice that time allows for luck.
        let effort = Effort { limit: SMALL.limit.max(2 * started.elapsed()), ..full };
        judged.map(|catch| self.shrink(catch, effort, deadline)).transpose()
    }

    fn shrink(&self, mut catch: Catch, effort: Effort, deadline: Deadline) -> Result<Catch, Failure> {
        let floor = 1.0 + (catch.ratio - 1.0) * (1.0 - SHRINKING_LOSS) - RATIO_NOISE;
        let mut candidates = simplifications(&catch.doc);
        let mut tried = 0;
        let mut since_success = 0;
        while since_success < candidates.len() && !deadline.passed() {
            let mut simpler = catch.doc.clone();
            candidates[tried % candidates.len()].apply(&mut simpler);
            let judged = if simpler == catch.doc { None } else { self.judge(simpler, effort, deadline)? };
            match judged.filter(|simpler| simpler.ratio >= floor) {
                Some(simpler) => {
                    candidates = simplifications(&simpler.doc);
                    catch = simpler;
                    since_success = 0;
                }
                None => {
                    tried += 1;
                    since_success += 1;
                }
            }
        }
        catch.doc.name = Some(format!(
            "{} pays {:.4} times the optimum of {}",
            self.policy.as_ref().map_or(&self.options.solver, |policy| &policy.name),
            catch.ratio,
            self.options.problem
        ));
        Ok(catch)
    }
}
