//! The worker process: it solves one instance, and tells its parent each checked plan and each bound at once, so
//! that they survive a kill. Or it certifies what an earlier worker has claimed, or draws the plan that one has left.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::external::External;
use super::row::Ended;
use super::{process, scratch};
use crate::algo::deadline::Deadline;
use crate::algo::lock;
use crate::analysis::timeline::Placed;
use crate::draw::Drawing;
use crate::error::Error;
use crate::problem::{Instance, Plan, Problem};
use crate::solve::Registry;
use crate::solving::{Certificate, News, Options, Run, Summary, certify};

/// Beyond these, a drawing would make its row too long, and is left out.
const DRAWN_NODES: usize = 150;
const DRAWN_PARTS: usize = 1000;
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// Holds the instance, and whatever else the run writes.
    pub scratch: PathBuf,
    pub problem: Problem,
    pub solver: String,
    pub parameters: BTreeMap<String, String>,
    /// With the folder in which it runs.
    pub external: Option<(External, PathBuf)>,
    pub time_limit: Duration,
    pub threads: usize,
    pub seed: u64,
    /// Where to keep the best plan.
    pub plan: Option<PathBuf>,
    pub draw: bool,
    /// Whether it is a stage of a timeline, whose next stage needs the plan.
    pub is_stage: bool,
    /// The result of an earlier run, to certify in place of solving.
    pub claim: Option<Summary>,
    /// Whether to draw the plan that an earlier run has kept, in place of solving.
    pub only_draws: bool,
}

impl Assignment {
    pub fn instance(&self) -> PathBuf {
        self.scratch.join(scratch::INSTANCE_NAME)
    }
}

/// One line from worker to parent.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Progress {
        summary: Summary,
        solving: bool,
    },
    Done(Box<Done>),
    Failed {
        ended: Ended,
        reason: String,
    },
    /// The machine is at fault, as when a disk is full, so the run must not count.
    Unable {
        path: PathBuf,
        reason: String,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Done {
    pub summary: Summary,
    pub crashed: bool,
    pub peak_memory: Option<u64>,
    pub cpu_seconds: f64,
    pub placed: Option<Placed>,
    pub drawing: Option<Drawing>,
    pub certificate: Option<Certificate>,
}

static PANICKED: AtomicBool = AtomicBool::new(false);

pub fn work(job: &Assignment, registry: &Registry, channel: impl Write + Send) {
    let channel = Mutex::new(channel);
    let send = |message: Message| {
        if let Ok(line) = serde_json::to_string(&message) {
            // If the parent is gone, there is nobody to tell.
            lock(&channel).write_all((line + "\n").as_bytes()).ok();
        }
    };
    std::panic::set_hook(Box::new(|_| PANICKED.store(true, Ordering::Relaxed)));
    // This fails only if there is a pool already, which then serves.
    rayon::ThreadPoolBuilder::new().num_threads(job.threads).build_global().ok();
    let outcome = match &job.claim {
        Some(claim) => certify_claim(job, claim, &send),
        None if job.only_draws => draw_kept_plan(job),
        None => attempt(job, registry.clone(), &send),
    };
    send(match outcome {
        Ok(done) => Message::Done(Box::new(done)),
        Err(Error::Io { path, source }) => Message::Unable { path, reason: source.to_string() },
        Err(Error::Fault(reason)) if !PANICKED.load(Ordering::Relaxed) => {
            Message::Failed { ended: Ended::Rejected, reason }
        }
        Err(Error::Input(error)) => Message::Failed { ended: Ended::Crashed, reason: error.without_file().to_string() },
        Err(error) => Message::Failed { ended: Ended::Crashed, reason: error.to_string() },
    });
}

/// With the cost of the plan.
fn small_drawing(instance: &Instance, plan: &Plan) -> Option<(Drawing, Option<f64>)> {
    if instance.network.len() > DRAWN_NODES {
        return None;
    }
    let (drawing, cost) = Drawing::new(instance, Some(plan)).ok()?;
    (drawing.size() <= DRAWN_PARTS).then_some((drawing, cost))
}

/// Its summary has only the cost of that plan.
fn draw_kept_plan(job: &Assignment) -> Result<Done, Error> {
    let instance = Instance::load_for(&job.instance(), false)?;
    let plan = job.plan.as_ref().map(|path| Plan::load(&instance, path)).transpose()?;
    let (drawing, cost) = plan.and_then(|plan| small_drawing(&instance, &plan)).unzip();
    let summary = Summary { cost: cost.flatten(), ..Summary::unknown(job.problem, &job.solver) };
    Ok(Done { certificate: None, summary, crashed: false, peak_memory: None, cpu_seconds: 0.0, placed: None, drawing })
}

fn attempt(job: &Assignment, mut registry: Registry, send: &(dyn Fn(Message) + Sync)) -> Result<Done, Error> {
    if let Some((external, folder)) = &job.external {
        external.register(folder, &mut registry)?;
    }
    let Assignment { time_limit, threads, seed, .. } = *job;
    let options = Options {
        time_limit,
        threads,
        seed,
        parameters: job.parameters.clone(),
        ..Options::new(job.problem).with_solver(&job.solver).without_explanation()
    };
    let instance = Instance::load_for(&job.instance(), job.external.is_some())?;
    let first_failed_save = OnceLock::new();
    let observe = |News { summary, solving, plan }: News| {
        if let (Some(plan), Some(path)) = (plan, &job.plan)
            && let Err(error) = plan.save(&instance, summary.cost, None::<&()>, path)
        {
            first_failed_save.get_or_init(|| error);
            return;
        }
        send(Message::Progress { summary, solving });
    };
    let solution = Run::new(&instance, &options, &observe).solve(&registry)?;
    if let Some(error) = first_failed_save.into_inner() {
        return Err(error);
    }
    let usage = process::own_usage();
    let plan = solution.plan.as_ref();

    Ok(Done {
        peak_memory: usage.memory,
        cpu_seconds: usage.cpu_seconds,
        placed: plan.filter(|_| job.is_stage).map(|plan| Placed::new(&instance, plan)).transpose()?,
        drawing: plan.filter(|_| job.draw).and_then(|plan| small_drawing(&instance, plan)).map(|(drawing, _)| drawing),
        crashed: solution.crashed,
        summary: solution.summary,
        certificate: None,
    })
}

fn certify_claim(job: &Assignment, claim: &Summary, send: &dyn Fn(Message)) -> Result<Done, Error> {
    let (doc, instance) = Instance::load_with_document(&job.instance())?;
    let fingerprint = doc.fingerprint();
    drop(doc);
    let mut summary = Summary::unknown(job.problem, &job.solver);
    let started = Instant::now();
    send(Message::Progress { summary: summary.clone(), solving: true });
    let (certificate, _) = certify(&instance, &fingerprint, claim, Deadline::after(job.time_limit))?;
    summary.seconds = started.elapsed().as_secs_f64();
    let usage = process::own_usage();
    Ok(Done {
        summary,
        certificate: Some(certificate),
        crashed: false,
        peak_memory: usage.memory,
        cpu_seconds: usage.cpu_seconds,
        placed: None,
        drawing: None,
    })
}
