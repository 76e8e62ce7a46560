//! Branch, cut and price on the checker's own program.
//!
//! The LP has a flow toward each goal. The certificate has none: the prices of a flow are a table of lower bounds, which is the
//! witness of one row over the choices. So each leaf of the tree is a sum of such rows, of limits and of cuts.
//!
//! | File | Job |
//! |---|---|
//! | `commodity` | the hypergraph of one goal, and shortest derivations in it |
//! | `master` | the LP, which holds only the flows that pricing has asked for |
//! | `pricing`, `dual` | from its prices to an exact bound on the whole program |
//! | `clusters`, `covers`, `landmarks` | cuts |
//! | `tree`, `branching` | the search |
//! | `writer` | the tree in VIPR's format |

mod branching;
mod clusters;
mod commodity;
mod covers;
mod dual;
mod landmarks;
mod master;
mod pricing;
mod tree;
mod writer;

use super::{Derivation, Halt, MARGIN};
use crate::algo::deadline::Deadline;
use crate::certificate::grid::Units;
use crate::certificate::model::Program;

/// Where nothing costs anything, any bound above zero would do. This one is clear of the LP's rounding.
const CLEARLY_POSITIVE: Units = 1 << 16;

pub fn derive(program: &Program, target: Option<Units>, deadline: Deadline) -> Result<Derivation, Halt> {
    let cutoff = target.map_or(CLEARLY_POSITIVE, |target| (target as f64 * (1.0 - MARGIN)) as Units);
    let tree = tree::grow(program, cutoff, deadline)?;
    let bound = tree.bound().min(target.unwrap_or(1).into());
    let text = if bound > 0 { writer::write(program, &tree, target.map(|_| bound)) } else { String::new() };
    Ok(Derivation { bound, text, obstacle: tree.obstacle })
}
