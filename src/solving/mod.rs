//! Solve, then check: the one way to get a result.

mod certify;
mod findings;
mod options;
mod route;
mod run;
mod summary;

use std::sync::Mutex;

pub(crate) use self::certify::{Certificate, certify, is_refuted};
pub use self::certify::{certificate_toward, certified_bound};
pub use self::options::Options;
pub(crate) use self::options::grace;
pub use self::route::route;
pub(crate) use self::run::{News, Run};
pub use self::summary::{OPTIMALITY_TOLERANCE, Solution, Status, Summary};
use crate::algo::lock;
use crate::error::Error;
use crate::problem::{Instance, Plan};
use crate::solve::Registry;

/// Solves `instance` with a solver of `registry`, and checks what comes back.
///
/// A solver whose plan breaks a rule, or whose bound a valid plan beats, gives [`Error::Fault`].
pub fn solve(instance: &Instance, registry: &Registry, options: &Options) -> Result<Solution, Error> {
    Run::new(instance, options, &|_| {}).solve(registry)
}

/// What a run has found so far.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The figures, as they would be if the run ended now.
    pub summary: Summary,
    /// The best plan, if it is new. It has passed the checker.
    pub plan: Option<&'a Plan>,
}

/// As [`solve`], and calls `observe` with each better plan or bound. The solver waits meanwhile, on any of its threads.
///
/// ```
/// use streamgrid::{Cancel, Options, Problem, Recipe, Registry};
///
/// let instance = Recipe::new("select-boxes", 60, 1).instance()?;
/// let cancel = Cancel::new();
/// let mut options = Options::new(Problem::SelectComposable);
/// options.cancel = Some(cancel.clone());
/// let solution = streamgrid::solve_with_progress(&instance, &Registry::default(), &options, |progress| {
///     if progress.plan.is_some() {
///         cancel.cancel();
///     }
/// })?;
/// assert!(solution.plan.is_some());
/// # Ok::<(), streamgrid::Error>(())
/// ```
pub fn solve_with_progress(
    instance: &Instance,
    registry: &Registry,
    options: &Options,
    observe: impl Fn(Progress) + Sync,
) -> Result<Solution, Error> {
    let last = Mutex::new((None, None));
    let relay = |News { summary, plan, .. }: News| {
        let figures = (summary.cost, summary.bound);
        let previous = std::mem::replace(&mut *lock(&last), figures);
        if previous != figures {
            observe(Progress { summary, plan });
        }
    };
    Run::new(instance, options, &relay).solve(registry)
}
