//! Prove, then check: the one way to get a certificate.

use serde::{Deserialize, Serialize};

use super::summary::{OPTIMALITY_TOLERANCE, Status, Summary};
use crate::algo::deadline::Deadline;
use crate::certificate::{Certified, verify};
use crate::error::{Error, InputError};
use crate::problem::{Instance, Problem};
use crate::prove::{Attempt, prove};

/// What a certificate proves, under the keys that the commands and the rows of a benchmark have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    pub certified_bound: Option<f64>,
    pub certified_optimal: bool,
    pub certified_infeasible: bool,
    /// For finding and checking it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate_seconds: Option<f64>,
    /// Why it does not settle the instance, or does not hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate_note: Option<String>,
}

impl Certificate {
    /// Beside a plan of this `cost`, if there is one.
    pub fn new(certified: Certified, cost: Option<f64>) -> Self {
        Self {
            certified_bound: if let Certified::Bound(bound) = certified { Some(bound) } else { None },
            certified_optimal: cost.is_some_and(|cost| certified.proves_optimal(cost)),
            certified_infeasible: certified == Certified::Infeasible,
            ..Self::default()
        }
    }

    pub fn of_nothing(note: String) -> Self {
        Self { certificate_note: Some(note), ..Self::default() }
    }

    pub fn unfinished(why: &str) -> Self {
        Self::of_nothing(format!("the proof is not finished: {why}"))
    }

    /// Whether it proves that the plan is optimal, or that there is none.
    pub fn settles(&self) -> bool {
        self.certified_optimal || self.certified_infeasible
    }
}

/// Whether a valid plan of this `cost` shows that `certified` is false.
pub fn is_refuted(certified: Certified, cost: f64) -> bool {
    !matches!(certified, Certified::Bound(bound) if bound <= cost * (1.0 + OPTIMALITY_TOLERANCE))
}

/// Tries to prove what `summary` says of `instance`, which has this `fingerprint`, and stops by the deadline. Unless nothing is
/// proved, it also returns the text of the certificate, which has passed its checker.
pub fn certify(
    instance: &Instance,
    fingerprint: &str,
    summary: &Summary,
    deadline: Deadline,
) -> Result<(Certificate, Option<String>), Error> {
    let Summary { problem, status, cost, .. } = *summary;
    let bound = summary.bound.filter(|&bound| bound > 0.0);
    // A cap on latency or load is ruled out or not, so nothing comes of aiming too high.
    let target = if instance.spec.objective.is_peak() { bound.or(cost) } else { cost.or(bound) };
    let target = target.filter(|_| status != Status::Infeasible).map_or(Certified::Infeasible, Certified::Bound);
    let Attempt { proof, obstacle } = prove(instance, problem, target, deadline)?;
    let unfinished = Certificate::unfinished(obstacle.as_deref().unwrap_or("the search had left a gap"));
    let Some(proof) = proof else { return Ok((unfinished, None)) };

    let text = proof.text(problem, fingerprint);
    let (_, certified) = verify(instance, fingerprint, &text)
        .map_err(|error| Error::fault(format!("our certificate fails its check: {error}")))?;
    if let Some(cost) = cost.filter(|&cost| is_refuted(certified, cost)) {
        return Err(Error::fault(format!("our certificate rules out a valid plan that costs {cost}")));
    }
    let mut certificate = Certificate::new(certified, cost);
    if !certificate.settles() {
        certificate.certificate_note = unfinished.certificate_note;
    }
    Ok((certificate, Some(text)))
}

/// For our own tests: a certificate that aims at `target`, true or not, within a budget of `work`. Infinity stands for no plan.
#[doc(hidden)]
pub fn certificate_toward(
    instance: &Instance,
    problem: Problem,
    target: f64,
    work: u32,
) -> Result<Option<String>, Error> {
    let target = if target.is_finite() { Certified::Bound(target) } else { Certified::Infeasible };
    let attempt = prove(instance, problem, target, Deadline::after_work(work))?;
    Ok(attempt.proof.map(|proof| proof.text(problem, "any")))
}

/// For our own tests: the bound that such a certificate proves of any instance.
#[doc(hidden)]
pub fn certified_bound(instance: &Instance, text: &str) -> Result<(Problem, f64), InputError> {
    let (problem, certified) = verify(instance, "any", text)?;
    Ok((problem, if let Certified::Bound(bound) = certified { bound } else { f64::INFINITY }))
}
