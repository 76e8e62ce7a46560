//! What `solve --certificate` and `check --certificate` do and say.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use super::output::precise;
use crate::algo::deadline::Deadline;
use crate::analysis::watchdog;
use crate::certificate::{Certified, verify};
use crate::error::{Error, InputError};
use crate::format::document::InstanceDoc;
use crate::format::file;
use crate::problem::{Instance, Problem};
use crate::solving::{Certification, Summary, certify, grace};

/// What a certificate proves, beside a plan's cost.
#[derive(Default, Serialize)]
pub struct Finding {
    certified_bound: Option<f64>,
    certified_optimal: bool,
    certified_infeasible: bool,
    /// Why it proves less than that, or does not hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate_seconds: Option<f64>,
}

impl Finding {
    pub fn new(certified: Option<Certified>, cost: Option<f64>, note: Option<String>) -> Self {
        Self {
            certified_bound: if let Some(Certified::Bound(bound)) = certified { Some(bound) } else { None },
            certified_optimal: certified.zip(cost).is_some_and(|(certified, cost)| certified.proves_optimal(cost)),
            certified_infeasible: certified == Some(Certified::Infeasible),
            certificate_note: note,
            certificate_seconds: None,
        }
    }

    /// To follow the word "certified".
    pub fn phrase(&self) -> String {
        let proved = match self.certified_bound {
            Some(bound) if self.certified_optimal => format!("optimal: no plan costs less than {}", precise(bound)),
            Some(bound) => format!("that no plan costs less than {}", precise(bound)),
            None if self.certified_infeasible => "infeasible: there is no plan".into(),
            None => "nothing".into(),
        };
        match &self.certificate_note {
            Some(note) => format!("{proved}; {note}"),
            None => proved,
        }
    }
}

/// Proves what `summary` says of `instance`, which was made from `doc`, and writes to `path` what is proved by the deadline.
pub fn write(
    doc: &InstanceDoc,
    instance: &Arc<Instance>,
    summary: &Summary,
    deadline: Deadline,
    path: &Path,
) -> Result<Finding, Error> {
    let begun = Instant::now();
    let fingerprint = doc.fingerprint();
    // A plan to start from can widen the space of `joint`, and a certificate is about the instance's own.
    let instance =
        if instance.spec.adopted.is_empty() { instance.clone() } else { Arc::new(Instance::from_document(doc)?) };
    let left = deadline.left();
    let own_summary = summary.clone();
    let work = move || certify(&instance, &fingerprint, &own_summary, deadline);
    let stopped =
        if watchdog::is_interrupted() { None } else { watchdog::until(Deadline::after(left + grace(left)), work)? };
    let Certification { text, certified, shortfall } = stopped.unwrap_or_else(|| {
        let why = if watchdog::is_interrupted() { "it was stopped by a signal" } else { "its time ran out" };
        Certification { shortfall: Some(why.into()), ..Certification::default() }
    });
    let ending = if text.is_some() { "is not finished" } else { "is not finished, and no file is written" };
    let note = shortfall.map(|why| format!("the proof {ending}: {why}"));
    let finding = Finding::new(certified, summary.cost, note);
    if let Some(text) = text {
        file::write_text(path, &text)?;
    }
    Ok(Finding { certificate_seconds: Some(begun.elapsed().as_secs_f64()), ..finding })
}

/// What the certificate at `path` proves, or why it does not hold.
pub fn read(
    instance: &Instance,
    fingerprint: &str,
    path: &Path,
) -> Result<Result<(Problem, Certified), InputError>, Error> {
    match file::read_own_text(path) {
        Ok(text) => Ok(verify(instance, fingerprint, &text).map_err(|error| error.in_file(path))),
        Err(Error::Input(error)) => Ok(Err(error)),
        Err(error) => Err(error),
    }
}
