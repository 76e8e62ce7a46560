//! Certifies what a run claims. That takes a second worker, so the proof's time, memory and fate are not the run's.

use super::history::to_microseconds;
use super::row::{Ended, Row};
use super::worker::Assignment;
use super::{scratch, supervise};
use crate::error::Error;
use crate::solve::SolverInfo;
use crate::solving::{Certificate, Status};

/// Adds to `row` what a certificate proves of its claim, if it makes one. `job` made the row, on the instance `text`.
pub fn certify_row(
    row: &mut Row,
    solver: &SolverInfo,
    job: &Assignment,
    text: &str,
    memory_limit: Option<u64>,
) -> Result<(), Error> {
    let is_trusted = solver.is_built_in();
    let has_untrusted_bound = !is_trusted && row.summary.bound.is_some();
    if !row.is_proved() && !has_untrusted_bound {
        return Ok(());
    }
    // The run's own folder may be gone, and its solver could write there.
    let scratch = scratch::folder()?;
    let job =
        Assignment { scratch: scratch.path().into(), claim: Some(row.summary.clone()), threads: 1, ..job.clone() };
    std::fs::write(job.instance(), text).map_err(Error::io(&job.instance()))?;
    let supervise::Report { summary, ended, certificate, .. } = supervise::run(&job, memory_limit)?;
    let note = summary.note.unwrap_or_default();
    if ended == Ended::Rejected {
        return Err(Error::fault(format!("{} as {}: {note}", row.instance, job.problem)));
    }
    let mut certificate = certificate.unwrap_or_else(|| Certificate::unfinished(&note));
    certificate.certificate_seconds = Some(to_microseconds(summary.seconds));
    if !is_trusted {
        keep_only_certified(row, &certificate);
    }
    row.certificate = Some(certificate);
    Ok(())
}

/// This only ever lowers a claim, since a solver gets no credit for what the certificate proves beyond it.
fn keep_only_certified(row: &mut Row, certificate: &Certificate) {
    let summary = &mut row.summary;
    let certified = certificate.certified_bound;
    let claim = match (summary.status, summary.bound) {
        _ if certificate.settles() => return,
        (Status::Infeasible, _) => "there is no plan".into(),
        (Status::Optimal, _) => "its plan is optimal".into(),
        (_, Some(bound)) if Some(bound) > certified => format!("no plan costs less than {bound}"),
        _ => return,
    };
    let lowered = |bound: Option<f64>| Some(bound?.min(certified?).max(0.0));
    summary.status = if summary.cost.is_some() { Status::Feasible } else { Status::Unknown };
    summary.bound = lowered(summary.bound);
    summary.gap =
        summary.cost.zip(summary.bound).map(|(cost, bound)| if cost > 0.0 { (cost - bound) / cost } else { 0.0 });
    summary.fewest_changes = None;
    let remark = format!("its claim that {claim} is not certified");
    summary.note = Some(match summary.note.take() {
        Some(note) => format!("{note}; {remark}"),
        None => remark,
    });
    for moment in &mut row.history {
        moment.bound = lowered(moment.bound);
    }
}
