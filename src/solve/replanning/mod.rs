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
use super::Stop;

pub const SWAPS: &str = "swaps";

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
