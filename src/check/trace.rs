//! How each sink of a valid plan comes by its rows.

use crate::model::ids::{NodeId, OperatorId};

/// What a plan pays for once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Run(OperatorId, NodeId),
    /// The output of an operator on a link. Under unicast, `copy` tells the routes apart.
    Copy {
        sender: OperatorId,
        link: usize,
        copy: usize,
    },
}

#[derive(Debug)]
pub struct Step {
    pub item: Item,
    /// The places of the steps that it waits for.
    pub inputs: Vec<usize>,
    /// Milliseconds.
    pub done: f64,
}

/// Several steps may be of one item.
#[derive(Debug, Default)]
pub struct Trace(pub Vec<Step>);

impl Trace {
    /// Returns its place.
    pub fn push(&mut self, item: Item, inputs: Vec<usize>, done: f64) -> usize {
        self.0.push(Step { item, inputs, done });
        self.0.len() - 1
    }
}
