//! Logical plans to operators.
//!
//! `meaning` puts what a query asks for into a normal form, `estimate` gives the figures of a meaning, and `paper` and
//! `written` list the steps of a query as it stands. `space` adds the steps that the rewrite rules give.

mod as_written;
mod drafts;
mod estimate;
pub mod flink;
mod label;
mod meaning;
mod operators;
mod paper;
mod requests;
mod space;
mod step;
mod written;

use rustc_hash::FxHashSet;

use self::as_written::{AsWritten, Purpose};
use self::meaning::Meanings;
use self::space::Listing;
use crate::error::InputError;
use crate::model::dag::Operator;
use crate::model::ids::QueryId;
use crate::model::running::Lineage;
use crate::model::statement::Equality;
use crate::model::world::World;

/// Plans and terms are walked by recursion, within the limits that `sql` sets. Untouched stack takes no memory.
const STACK: usize = 256 << 20;

/// Why there are no operators.
#[derive(Debug)]
pub struct Refusal {
    /// The query to blame, if one is.
    pub query: Option<QueryId>,
    /// Else the correction to blame.
    pub place: String,
    pub cause: String,
}

impl Refusal {
    fn of_query(query: QueryId, cause: String) -> Self {
        Self { query: Some(query), place: String::new(), cause }
    }

    pub fn in_world(&self, world: &World) -> InputError {
        match self.query {
            Some(query) => world.queries[query].error("query", &self.cause),
            None => InputError::new(format_args!("sql.{}", self.place), &self.cause),
        }
    }
}

#[derive(Debug, Default)]
pub struct Compiled {
    pub operators: Vec<Operator>,
    /// The ids of corrections that name no operator.
    pub unused: Vec<String>,
    /// The pairs of attributes that some join equates.
    pub equated: FxHashSet<Equality>,
}

/// The queries of `world` as they were written, merged where they mean the same.
pub fn as_written(world: &World) -> Result<Compiled, Refusal> {
    stacker::grow(STACK, || {
        let meanings = Meanings::new(world);
        let dag = AsWritten::new(&meanings, Purpose::Placement)?;
        Ok(Compiled {
            operators: dag.operators(world.spec.cost_model.merge)?,
            equated: dag.equated(),
            unused: dag.unused,
        })
    })
}

/// Hands the space of `joint` to `take`, with what its steps mean.
fn with_space<T>(world: &World, take: impl FnOnce(&AsWritten, Listing) -> T) -> Result<T, Refusal> {
    stacker::grow(STACK, || {
        let meanings = Meanings::new(world);
        let dag = AsWritten::new(&meanings, Purpose::Joint)?;
        // What `placement` refuses, with its reason.
        dag.operators(true)?;
        let listing = space::list(&dag)?;
        Ok(take(&dag, listing))
    })
}

/// The space of `joint`.
#[derive(Default)]
pub struct Alternatives {
    pub operators: Vec<Operator>,
    /// The caps that cut them.
    pub cuts: Vec<String>,
    /// Of the running plan.
    pub lineage: Lineage,
}

pub fn space(world: &World) -> Result<Alternatives, Refusal> {
    with_space(world, |_, Listing { operators, cuts, lineage, .. }| Alternatives { operators, cuts, lineage })
}
