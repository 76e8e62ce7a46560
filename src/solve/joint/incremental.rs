//! `incremental`: adds the queries one at a time, in their order. Each takes its cheapest plan within what the limits
//! have left, reusing whatever flows already, and nothing is ever moved. This is how systems admit queries.
//!
//! A heuristic, with one shortest hyperpath a query.

use super::derive::{Deriver, Prices};
use super::local_search::conclude;
use super::state::State;
use super::task::Task;
use crate::model::limits::fits;
use crate::problem::Instance;
use crate::solve::{Attempt, Context};

/// For passing a limit, which a query does only if it has no other way.
const FORBIDDING: f64 = 1e150;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance)?;
    let (mut state, mut deriver, mut prices) = (State::new(&task), Deriver::new(&task), Prices::new(&task, FORBIDDING));
    for &sink in &task.sinks {
        context.in_time()?;
        prices.haste = 0.0;
        // The price of time rises until the deadline holds.
        for _ in 0..20 {
            state.roll_back();
            let before = state.cost;
            if deriver.derive(&mut state, &prices, task.sink_vertex(sink)).is_none() || !task.has_deadlines() {
                break;
            }
            let arrivals = task.arrivals(&state.arcs());
            if arrivals.first.get(&task.sink_vertex(sink)).is_some_and(|first| fits(first.0, task.deadline[sink])) {
                arrivals.first.iter().for_each(|(&vertex, first)| prices.times[vertex] = first.0);
                break;
            }
            prices.haste =
                (4.0 * prices.haste).max(0.02 * (state.cost - before).max(1e-9) / task.deadline[sink].max(1e-9));
        }
        state.commit();
    }
    Ok(conclude(&task, task.valid_within(&state.arcs()), context))
}
