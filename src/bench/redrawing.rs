//! Draws the last plan of a run that was killed, as runs on unproved instances often are. That takes a second worker,
//! since to draw each plan as it is found would take the solver's time.

use super::scratch;
use super::supervise::{self, Report};
use super::worker::Assignment;
use crate::draw::Drawing;
use crate::error::Error;
use crate::solving::OPTIMALITY_TOLERANCE;

/// `job` made the `report`, on the instance `text`.
pub fn last_plan(
    report: &Report,
    job: &Assignment,
    text: &str,
    memory_limit: Option<u64>,
) -> Result<Option<Drawing>, Error> {
    let has_plan = report.summary.cost.is_some() && job.plan.as_ref().is_some_and(|plan| plan.is_file());
    if !has_plan {
        return Ok(None);
    }
    // The run's solver could write to its own folder.
    let scratch = scratch::folder()?;
    let job = Assignment { scratch: scratch.path().into(), only_draws: true, threads: 1, ..job.clone() };
    std::fs::write(job.instance(), text).map_err(Error::io(&job.instance()))?;
    let drawn = supervise::run(&job, memory_limit)?;
    // The kill may have come after a better plan was saved, and before it was reported.
    let is_reported = |(drawn, reported): (f64, f64)| (drawn - reported).abs() <= OPTIMALITY_TOLERANCE * reported;
    Ok(drawn.drawing.filter(|_| drawn.summary.cost.zip(report.summary.cost).is_some_and(is_reported)))
}
