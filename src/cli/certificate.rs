//! What `solve --certificate` and `check --certificate` do and say.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::output::precise;
use crate::algo::deadline::Deadline;
use crate::analysis::watchdog;
use crate::certificate::{Certified, verify};
use crate::error::{Error, InputError};
use crate::format::document::InstanceDoc;
use crate::format::file;
use crate::problem::{Instance, Problem};
use crate::solving::{Certificate, Summary, certify, grace};

/// To follow the word "certified".
pub fn phrase(certificate: &Certificate) -> String {
    let proved = match certificate.certified_bound {
        Some(bound) if certificate.certified_optimal => format!("optimal: no plan costs less than {}", precise(bound)),
        Some(bound) => format!("that no plan costs less than {}", precise(bound)),
        None if certificate.certified_infeasible => "infeasible: there is no plan".into(),
        None => "nothing".into(),
    };
    match &certificate.certificate_note {
        Some(note) => format!("{proved}; {note}"),
        None => proved,
    }
}

/// Proves what `summary` says of `instance`, which was made from `doc`, and writes to `path` what is proved by the deadline.
pub fn write(
    doc: &InstanceDoc,
    instance: &Arc<Instance>,
    summary: &Summary,
    deadline: Deadline,
    path: &Path,
) -> Result<Certificate, Error> {
    let begun = Instant::now();
    let fingerprint = doc.fingerprint();
    // A plan to start from can widen or renumber the space of `joint`, and a certificate is about the instance's own.
    let is_own = instance.spec.adopted.is_empty();
    let instance = if is_own { instance.clone() } else { Arc::new(Instance::from_document(doc)?) };
    let summary = summary.clone();
    let left = deadline.left();
    let work = move || certify(&instance, &fingerprint, &summary, deadline);
    let (mut certificate, text) = watchdog::until(Deadline::after(left + grace(left)), work)?.unwrap_or_else(|| {
        let why = if watchdog::is_interrupted() { "it was stopped by a signal" } else { "its time ran out" };
        (Certificate::unfinished(why), None)
    });
    match (text, &mut certificate.certificate_note) {
        (Some(text), _) => file::write_text(path, &text)?,
        (None, note) => *note.get_or_insert_default() += &format!("; {} is not written", path.display()),
    }
    Ok(Certificate { certificate_seconds: Some(begun.elapsed().as_secs_f64()), ..certificate })
}

/// What a certificate proves, or why it does not hold.
pub type Reading = Result<(Problem, Certified), InputError>;

pub fn read(doc: &InstanceDoc, instance: &Instance, path: &Path) -> Result<Reading, Error> {
    match file::read_own_text(path) {
        Ok(text) => Ok(verify(instance, &doc.fingerprint(), &text).map_err(|error| error.in_file(path))),
        Err(Error::Input(error)) => Ok(Err(error)),
        Err(error) => Err(error),
    }
}
