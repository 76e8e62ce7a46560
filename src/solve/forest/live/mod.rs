//! The optimum of a problem in P while queries arrive and leave. Exact, for any distances.
//!
//! | File | Job |
//! |---|---|
//! | `attributes`, `classes` | the groups that an event touches |
//! | `spanning`, `mesh` | the forest of one group |
//! | `containment` | the classes that may contain one another |
//! | `census` | all members, for a query that many contain or lie within |

mod attributes;
mod census;
mod classes;
mod containment;
mod mesh;
mod spanning;

use self::attributes::Attributes;
use self::classes::Classes;
use super::span::Workspace;
use crate::error::Error;
use crate::model::ids::QueryId;
use crate::problem::Problem;
use crate::problem::roster::{Holder, Roster, Update};
use crate::solve::Stop;

enum Groups {
    Attributes(Attributes),
    Classes(Classes),
}

pub struct LiveOptimum {
    groups: Groups,
    space: Workspace,
}

fn unreachable() -> Stop {
    Error::input("at", "no source or view that holds its result has a path to that node").into()
}

fn as_error(stop: Stop) -> Error {
    match stop {
        Stop::Failed(error) => error,
        Stop::TooLarge(reason) => Error::input("", format!("the instance is too large: {reason}")),
        Stop::OutOfTime => Error::fault("time ran out without a limit"),
    }
}

/// Each update may also name a need whose supply stays the same.
impl LiveOptimum {
    /// With the supply of each need.
    pub fn new(roster: &Roster, problem: Problem) -> Result<(Self, Vec<Update>), Error> {
        let mut space = Workspace::default();
        let made = match problem {
            Problem::ProjectComposable => {
                Attributes::new(roster, &mut space).map(|(own, all)| (Groups::Attributes(own), all))
            }
            _ => Classes::new(roster, &mut space).map(|(own, all)| (Groups::Classes(own), all)),
        };
        let (groups, updates) = made.map_err(as_error)?;
        Ok((Self { groups, space }, updates))
    }

    /// Nothing changes if the query cannot be served.
    pub fn arrive(&mut self, roster: &Roster, query: QueryId, own: Holder) -> Result<Vec<Update>, Error> {
        let updates = match &mut self.groups {
            Groups::Attributes(attributes) => attributes.arrive(roster, own, &mut self.space),
            Groups::Classes(classes) => classes.arrive(roster, query, own, &mut self.space),
        };
        updates.map_err(as_error)
    }

    pub fn leave(&mut self, roster: &Roster, query: QueryId, own: Holder) -> Result<Vec<Update>, Error> {
        let updates = match &mut self.groups {
            Groups::Attributes(attributes) => attributes.leave(roster, own, &mut self.space),
            Groups::Classes(classes) => classes.leave(roster, query, own, &mut self.space),
        };
        updates.map_err(as_error)
    }
}
