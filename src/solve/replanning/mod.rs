//! What all solvers share where a plan runs already, and only so many of its supplies may change.
//!
//! | File | Job |
//! |---|---|
//! | `graft` | a plan that ignores the limit, made to keep it |
//! | `fewest` | the fewest changes that give a plan, where the limit allows none |
//! | `swaps` | a policy that makes one change at a time |

mod fewest;
mod graft;
pub mod swaps;

pub use self::fewest::with_fewest_changes;
pub use self::graft::{grafted, relaxed_first};
use super::{Outcome, Stop};
use crate::error::InputError;
use crate::problem::supplies::{Need, Supplies, Supply};
use crate::problem::{Instance, Plan, Problem};

pub const SWAPS: &str = "swaps";

/// At most so many of these needs may get another supply.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub kept: &'a Supplies,
    pub changes: usize,
}

impl<'a> Budget<'a> {
    /// `None` if every plan keeps the limit.
    pub fn of(instance: &'a Instance, problem: Problem) -> Result<Option<Self>, InputError> {
        let (Some(running), Some(changes)) = (instance.running(problem)?, instance.spec.change_limit) else {
            return Ok(None);
        };
        Ok((changes < running.kept.0.len()).then_some(Self { kept: &running.kept, changes }))
    }

    /// The old supply of a need that has just one.
    pub(super) fn supply_of(self, need: Need) -> Option<Supply> {
        self.kept.get(need)?.first().copied()
    }

    pub(super) fn changes_in(self, instance: &Instance, plan: &Plan) -> Result<usize, InputError> {
        Ok(self.kept.changed_in(&Supplies::of(instance, plan)?).count())
    }
}

pub fn too_few_changes() -> Outcome {
    Outcome::Infeasible("no plan keeps the limit on changes".into())
}

/// The best way to serve some of the needs, and its cost.
#[derive(Clone)]
pub struct Served<T> {
    pub cost: f64,
    pub way: T,
}

/// The cheapest way to serve independent groups with `changes` among them, if there is one. A group can use as many as
/// `kept_needs` says, and `best` gives its cheapest way with at most some number.
pub fn share_changes<T: Clone>(
    kept_needs: &[usize],
    changes: usize,
    mut best: impl FnMut(usize, usize) -> Result<Option<Served<T>>, Stop>,
) -> Result<Option<Served<Vec<T>>>, Stop> {
    // By the changes that the groups so far may make.
    let mut totals = vec![Some(Served { cost: 0.0, way: Vec::new() }); changes + 1];
    for (group, &usable) in kept_needs.iter().enumerate() {
        let own = (0..=usable.min(changes)).map(|allowed| best(group, allowed)).collect::<Result<Vec<_>, _>>()?;
        let with_group = |allowed: usize| {
            let pairs = own.iter().zip(totals[..=allowed].iter().rev());
            let pairs = pairs.filter_map(|(own, others)| own.as_ref().zip(others.as_ref()));
            let (own, others) = pairs.min_by(|a, b| (a.0.cost + a.1.cost).total_cmp(&(b.0.cost + b.1.cost)))?;
            Some(Served {
                cost: others.cost + own.cost,
                way: [&others.way[..], std::slice::from_ref(&own.way)].concat(),
            })
        };
        totals = (0..=changes).map(with_group).collect();
    }
    Ok(totals.pop().flatten())
}
