//! Heuristics that use the public API alone, as a user's would. A test compiles this folder outside the crate.

pub mod first_come_joins;
pub mod first_come_projects;
pub mod first_come_selects;
pub mod single_move;

use streamgrid::{Context, Outcome};

/// The most distances that one of these solvers holds at a time.
const TABLE_LIMIT: usize = 25_000_000;

/// The answer of a solver that must not go on to a table of `rows` × `columns` distances.
fn reason_to_stop(context: &Context, rows: usize, columns: usize) -> Option<Outcome> {
    let reason = if rows.saturating_mul(columns) > TABLE_LIMIT {
        format!("too large: it needs {rows} × {columns} distances, and the limit is {TABLE_LIMIT}")
    } else if context.time_left().is_zero() {
        "the time limit was reached".into()
    } else {
        return None;
    };
    Some(Outcome::Unknown(reason))
}
