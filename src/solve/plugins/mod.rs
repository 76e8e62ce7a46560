//! Heuristics that use the public API alone, as a user's would. A test compiles this folder outside the crate.

pub mod best_order;
pub mod first_come_joins;
pub mod first_come_projects;
pub mod first_come_selects;
pub mod single_move;

use streamgrid::{Context, Outcome};

/// The most entries that a table of one of these solvers may have.
const TABLE_LIMIT: usize = 25_000_000;

fn too_large(rows: usize, columns: usize) -> Option<Outcome> {
    let reason =
        || format!("too large: it needs a table of {rows} by {columns}, and the limit is {TABLE_LIMIT} entries");
    (rows.saturating_mul(columns) > TABLE_LIMIT).then(|| Outcome::Unknown(reason()))
}

/// How many providers a query may choose among. Once the time is up that is the first alone, which is the source.
fn providers_to_try(context: &Context) -> usize {
    if context.time_left().is_zero() { 1 } else { usize::MAX }
}
