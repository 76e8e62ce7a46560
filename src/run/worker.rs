//! The worker process: it solves one instance, and tells its parent each checked plan and each bound at once, so
//! that they survive a kill.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::machine;
use super::row::Ended;
use crate::algo::lock;
use crate::check::check;
use crate::engine::{Options, Run, Summary};
use crate::model::instance::Instance;
use crate::model::problem::Problem;
use crate::solve::Registry;
use crate::timeline::Placed;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub instance: PathBuf,
    pub problem: Problem,
    pub solver: String,
    pub time_limit: Duration,
    pub threads: usize,
}

/// One line from worker to parent.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Progress { summary: Summary, solving: bool },
    Done { summary: Summary, peak_memory: Option<u64>, placed: Option<Placed> },
    Failed { ended: Ended, reason: String },
}

static PANICKED: AtomicBool = AtomicBool::new(false);

pub fn work(job: &Job, registry: &Registry, channel: impl Write + Send) {
    let channel = Mutex::new(channel);
    let send = |message: Message| {
        // If the parent is gone, there is nobody to tell.
        _ = serde_json::to_string(&message).map(|line| lock(&channel).write_all((line + "\n").as_bytes()));
    };
    std::panic::set_hook(Box::new(|_| PANICKED.store(true, Ordering::Relaxed)));
    let options = Options {
        time_limit: job.time_limit,
        threads: job.threads,
        ..Options::new(job.problem).with_solver(&job.solver)
    };
    let observe = |summary: &Summary, solving| send(Message::Progress { summary: summary.clone(), solving });
    let instance = Instance::load(&job.instance);
    let solved = instance.as_ref().map(|instance| Run::new(instance, &options, &observe).solve(registry));
    send(match solved {
        Ok(Ok(solution)) => {
            let migration = solution.plan.filter(|_| job.problem == Problem::Migration).zip(instance.as_ref().ok());
            let placed = migration.and_then(|(plan, instance)| check(instance, &plan).ok()?.usage).map(Placed::from);
            Message::Done { summary: solution.summary, peak_memory: machine::peak_memory(std::process::id()), placed }
        }
        Ok(Err(error)) if !PANICKED.load(Ordering::Relaxed) => {
            Message::Failed { ended: Ended::Rejected, reason: error.to_string() }
        }
        Ok(Err(ref error)) | Err(&ref error) => Message::Failed { ended: Ended::Crashed, reason: error.to_string() },
    });
}
