//! The parent's side of a run: start a worker, listen to it, and kill it with all that it started.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStdout, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::history::History;
use super::process::{self, Family, Usage};
use super::row::Ended;
use super::slurm;
use super::tail::Tail;
use super::worker::{Assignment, Done, Message};
use crate::algo::deadline::Deadline;
use crate::analysis::timeline::Placed;
use crate::draw::Drawing;
use crate::error::Error;
use crate::format::file;
use crate::solving::{Certificate, Summary, grace};

/// Between two looks at the worker's memory.
const POLL: Duration = Duration::from_millis(20);
/// Telling shared memory apart takes longer the more there is, and must not take the solver's time. So the pause after a
/// look is at least this many times as long as the look.
const PAUSE_PER_LOOK: u32 = 10;
/// A solver that shares out its time may return just short of the limit. From this share of it on, it has run out.
const NEARLY_ALL_TIME: f64 = 0.98;
/// For reading the instance before the solver starts, and for checking its plan afterwards.
const HOUSEKEEPING: Duration = Duration::from_secs(300);

pub struct Report {
    pub summary: Summary,
    pub ended: Ended,
    pub usage: Usage,
    pub wall_seconds: f64,
    pub history: History,
    pub placed: Option<Placed>,
    pub drawing: Option<Drawing>,
    pub certificate: Option<Certificate>,
    /// Whether the worker never got to its end.
    pub is_cut_short: bool,
}

pub fn run(job: &Assignment, memory_limit: Option<u64>) -> Result<Report, Error> {
    let fault = |error: std::io::Error| Error::fault(format!("could not run a worker process: {error}"));
    let (errors, error_writer) = std::io::pipe().map_err(fault)?;
    let started = Instant::now();
    let mut worker = start_worker(job, error_writer).map_err(fault)?;
    let errors = Tail::follow(errors);
    let line = serde_json::to_string(job).map_err(|error| fault(error.into()))? + "\n";
    // Held here, since waiting for a process closes its input, and the worker ends when that closes.
    let mut input = worker.head.stdin.take();
    if let Some(input) = &mut input {
        // A worker that cannot take it has crashed, which shows below.
        input.write_all(line.as_bytes()).ok();
    }
    let messages = read_messages(worker.head.stdout.take());
    let memory_limit = memory_limit.or_else(|| slurm::memory_share(job.threads));
    let mut report = Supervisor::new(job, memory_limit, worker.head.id()).listen(&messages)?;
    report.wall_seconds = started.elapsed().as_secs_f64();
    if report.ended == Ended::Crashed && report.summary.note.is_none() {
        let status = worker.head.wait().map_err(fault)?;
        if status.signal() == Some(Signal::TERM.as_raw()) {
            // A scheduler that ends a job signals all its processes, and the run must then be made again.
            return Err(Error::fault("a worker was told to stop; the same command resumes"));
        }
        report.summary.note = Some(format!("the worker ended with {status}: {}", Tail::text(&errors)));
    }
    Ok(report)
}

fn start_worker(job: &Assignment, errors: std::io::PipeWriter) -> std::io::Result<Family> {
    let mut command = Family::command("worker")?;
    command.args(file::encoding_flags()).env("TMPDIR", &job.scratch).stdout(Stdio::piped()).stderr(errors);
    Ok(Family { head: command.spawn()? })
}

/// Reads on a thread of its own, until the worker or the receiver is gone.
fn read_messages(output: Option<ChildStdout>) -> Receiver<Message> {
    let (sender, messages) = channel();
    std::thread::spawn(move || {
        let Some(output) = output else { return };
        for line in BufReader::new(output).lines().map_while(Result::ok) {
            let Ok(message) = serde_json::from_str(&line) else { continue };
            if sender.send(message).is_err() {
                return;
            }
        }
    });
    messages
}

struct Supervisor<'a> {
    job: &'a Assignment,
    memory_limit: Option<u64>,
    /// The id of the worker's process.
    worker: u32,
    /// What is known so far.
    report: Report,
    /// When the worker is killed.
    deadline: Deadline,
    solving_since: Option<Instant>,
}

impl<'a> Supervisor<'a> {
    fn new(job: &'a Assignment, memory_limit: Option<u64>, worker: u32) -> Self {
        let report = Report {
            summary: Summary::unknown(job.problem, &job.solver),
            ended: Ended::Finished,
            usage: Usage::default(),
            wall_seconds: 0.0,
            history: History::default(),
            placed: None,
            drawing: None,
            certificate: None,
            is_cut_short: false,
        };
        Self { job, memory_limit, worker, report, deadline: Deadline::after(HOUSEKEEPING), solving_since: None }
    }

    fn listen(mut self, messages: &Receiver<Message>) -> Result<Report, Error> {
        let mut next_poll = Deadline::after(POLL / 4);
        loop {
            if next_poll.passed() {
                let started = Instant::now();
                self.measure();
                next_poll = Deadline::after(POLL.max(started.elapsed().min(POLL) * PAUSE_PER_LOOK));
            }
            if self.is_out_of_memory() {
                return Ok(self.cut_short(Ended::Memory, Some("killed at the memory limit".into())));
            }
            match messages.recv_timeout(next_poll.left()) {
                Ok(Message::Progress { summary, solving }) => self.note_progress(summary, solving),
                Ok(Message::Done(done)) => return Ok(self.finish(*done)),
                Ok(Message::Failed { ended, reason }) => {
                    if ended == Ended::Rejected {
                        self.forget_claims();
                    }
                    return Ok(self.cut_short(ended, Some(reason)));
                }
                Ok(Message::Unable { path, reason }) => {
                    return Err(Error::Io { path, source: std::io::Error::other(reason) });
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(self.cut_short(Ended::Crashed, None)),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.deadline.passed() {
                return Ok(self.cut_short(Ended::Timeout, Some("killed after the time limit".into())));
            }
        }
    }

    fn measure(&mut self) {
        self.report.usage = self.report.usage.max(process::usage(self.worker));
    }

    fn is_out_of_memory(&self) -> bool {
        self.report.usage.memory.zip(self.memory_limit).is_some_and(|(peak, limit)| peak > limit)
    }

    fn note_progress(&mut self, summary: Summary, is_solving: bool) {
        self.report.history.record(&summary);
        self.report.summary = summary;
        if is_solving != self.solving_since.is_some() {
            let limit = self.job.time_limit;
            self.solving_since = is_solving.then(Instant::now);
            self.deadline = Deadline::after(if is_solving { limit + grace(limit) } else { HOUSEKEEPING });
        }
    }

    /// Nothing that a faulty solver claimed is kept.
    fn forget_claims(&mut self) {
        let seconds = self.report.summary.seconds;
        self.report.summary = Summary { seconds, ..Summary::unknown(self.job.problem, &self.job.solver) };
        self.report.history = History::default();
    }

    fn finish(mut self, done: Done) -> Report {
        let Done { summary, crashed, peak_memory, cpu_seconds, placed, drawing, certificate } = done;
        self.report.usage = self.report.usage.max(Usage { memory: peak_memory, cpu_seconds });
        self.report.history.record(&summary);
        let took_all_time = summary.seconds >= NEARLY_ALL_TIME * self.job.time_limit.as_secs_f64();
        let ended = if crashed {
            Ended::Crashed
        } else if self.is_out_of_memory() {
            Ended::Memory
        } else if took_all_time && !summary.status.is_proof() {
            Ended::Timeout
        } else {
            Ended::Finished
        };
        Report { summary, ended, placed, drawing, certificate, ..self.report }
    }

    /// The report on a worker that did not finish.
    fn cut_short(mut self, ended: Ended, note: Option<String>) -> Report {
        self.measure();
        if let Some(since) = self.solving_since {
            self.report.summary.seconds = since.elapsed().as_secs_f64();
        }
        self.report.summary.note = note;
        Report { ended, is_cut_short: true, ..self.report }
    }
}
