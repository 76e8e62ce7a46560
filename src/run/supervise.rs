//! The parent's side of a run: start a worker, listen to it, and kill it if it passes a limit.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use super::machine;
use super::row::Ended;
use super::worker::{Job, Message};
use crate::algo::deadline::Deadline;
use crate::engine::{Summary, grace};
use crate::error::Error;
use crate::timeline::Placed;

const POLL: Duration = Duration::from_millis(20);
/// For reading the instance before the solver starts, and for checking its plan afterwards.
const HOUSEKEEPING: Duration = Duration::from_secs(300);

pub struct Report {
    pub summary: Summary,
    pub ended: Ended,
    pub peak_memory: Option<u64>,
    pub placed: Option<Placed>,
}

/// Kills its process when dropped, whatever the way out.
struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn run(job: &Job, memory_limit: Option<u64>) -> Result<Report, Error> {
    let fault = |error: std::io::Error| Error::fault(format!("could not run a worker process: {error}"));
    let mut errors = tempfile::tempfile().map_err(fault)?;
    let mut command = Command::new(std::env::current_exe().map_err(fault)?);
    command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone().map_err(fault)?);
    let mut worker = Worker(command.spawn().map_err(fault)?);
    let line = serde_json::to_string(job).map_err(|error| fault(error.into()))? + "\n";
    // Its input stays open: the worker exits when that closes, so it does not outlive a parent that was killed.
    worker.0.stdin.iter_mut().for_each(|input| _ = input.write_all(line.as_bytes()));
    let (sender, messages) = channel();
    let lines =
        worker.0.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
    std::thread::spawn(move || {
        lines.filter_map(|line| serde_json::from_str(&line).ok()).all(|message| sender.send(message).is_ok())
    });
    let mut report = listen(job, memory_limit, worker.0.id(), &messages);
    if report.ended == Ended::Crashed && report.summary.note.is_none() {
        let status = worker.0.wait().map_err(fault)?;
        let mut tail = Vec::new();
        _ = errors
            .seek(SeekFrom::End(-500))
            .or_else(|_| errors.seek(SeekFrom::Start(0)))
            .and_then(|_| errors.read_to_end(&mut tail));
        report.summary.note =
            Some(format!("the worker ended with {status}: {}", String::from_utf8_lossy(&tail).trim()));
    }
    Ok(report)
}

fn listen(job: &Job, memory_limit: Option<u64>, process: u32, messages: &Receiver<Message>) -> Report {
    let mut report = Report {
        summary: Summary::unknown(job.problem, &job.solver),
        ended: Ended::Finished,
        peak_memory: None,
        placed: None,
    };
    let (mut deadline, mut solving_since) = (Deadline::after(HOUSEKEEPING), None);
    let (ended, note) = loop {
        report.peak_memory = machine::peak_memory(process).or(report.peak_memory);
        if report.peak_memory.zip(memory_limit).is_some_and(|(peak, limit)| peak > limit) {
            break (Ended::Memory, Some("killed at the memory limit".into()));
        }
        match messages.recv_timeout(POLL) {
            Ok(Message::Progress { summary, solving }) => {
                report.summary = summary;
                if solving != solving_since.is_some() {
                    solving_since = solving.then(std::time::Instant::now);
                    deadline =
                        Deadline::after(if solving { job.time_limit + grace(job.time_limit) } else { HOUSEKEEPING });
                }
            }
            Ok(Message::Done { summary, peak_memory, placed }) => {
                // A solver that shares out its time may return just short of the limit.
                let ran_out = !summary.status.is_proof() && summary.seconds >= 0.98 * job.time_limit.as_secs_f64();
                let ran_over = peak_memory.zip(memory_limit).is_some_and(|(peak, limit)| peak > limit);
                let ended = if ran_over {
                    Ended::Memory
                } else if ran_out {
                    Ended::Timeout
                } else {
                    Ended::Finished
                };
                return Report { summary, ended, peak_memory, placed };
            }
            Ok(Message::Failed { ended, reason }) => {
                if ended == Ended::Rejected {
                    // Nothing that a faulty solver claimed is kept.
                    report.summary =
                        Summary { seconds: report.summary.seconds, ..Summary::unknown(job.problem, &job.solver) };
                }
                break (ended, Some(reason));
            }
            Err(RecvTimeoutError::Disconnected) => break (Ended::Crashed, None),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if deadline.passed() {
            break (Ended::Timeout, Some("killed after the time limit".into()));
        }
    };
    report.summary.seconds = solving_since.map_or(report.summary.seconds, |since| since.elapsed().as_secs_f64());
    (report.ended, report.summary.note) = (ended, note);
    report
}
