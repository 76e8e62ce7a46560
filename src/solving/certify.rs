//! Prove, then check: the one way to get a certificate.

use super::summary::{OPTIMALITY_TOLERANCE, Status, Summary};
use crate::algo::deadline::Deadline;
use crate::certificate::{Certified, verify};
use crate::error::Error;
use crate::problem::Instance;
use crate::prove::{Attempt, prove};

#[derive(Default)]
pub struct Certification {
    /// The certificate, which has passed its checker. `None` if nothing was proved.
    pub text: Option<String>,
    pub certified: Option<Certified>,
    /// Why it proves less than that the plan is optimal, or that there is none.
    pub shortfall: Option<String>,
}

/// Tries to prove what `summary` says of `instance`, which has this `fingerprint`. It stops near the deadline.
pub fn certify(
    instance: &Instance,
    fingerprint: &str,
    summary: &Summary,
    deadline: Deadline,
) -> Result<Certification, Error> {
    let problem = summary.problem;
    let bound = summary.bound.filter(|&bound| bound > 0.0);
    let target = match summary.status {
        Status::Infeasible => Certified::Infeasible,
        // A cap is ruled out or not, so nothing comes of aiming too high.
        _ if instance.spec.objective.is_peak() => {
            bound.or(summary.cost).map_or(Certified::Infeasible, Certified::Bound)
        }
        _ => summary.cost.or(bound).map_or(Certified::Infeasible, Certified::Bound),
    };
    let Attempt { proof, obstacle } = prove(instance, problem, target, deadline)?;
    let Some(proof) = proof else { return Ok(Certification { shortfall: obstacle, ..Certification::default() }) };

    let text = proof.text(problem, fingerprint);
    let (_, certified) = verify(instance, fingerprint, &text)
        .map_err(|error| Error::fault(format!("our certificate fails its check: {error}")))?;
    if let Some(cost) = summary.cost
        && certified.is_beaten_by(cost * (1.0 + OPTIMALITY_TOLERANCE))
    {
        return Err(Error::fault(format!("our certificate rules out a valid plan that costs {cost}")));
    }
    let is_complete = summary.cost.map_or(certified == Certified::Infeasible, |cost| certified.proves_optimal(cost));
    let shortfall = (!is_complete).then(|| obstacle.unwrap_or_else(|| "the search had left a gap".into()));
    Ok(Certification { text: Some(text), certified: Some(certified), shortfall })
}
