//! The runs and transfers of a plan of `joint`, in an order in which they can happen.

use std::collections::BTreeMap;

use super::ids::{NodeId, OperatorId, ResultId};
use super::plan::{Deployment, Shipment};
use super::space::Space;
use crate::algo::take_in_passes;

/// A run or a transfer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Run(OperatorId, NodeId),
    Transfer(Shipment),
}

/// A supply in its turn.
pub struct Turn {
    pub supply: Supply,
    /// For each result that it reads, the place of the earlier turn that brought it there.
    pub inputs: Vec<usize>,
}

impl Supply {
    /// The runs of `plan`, then its transfers.
    pub fn all(plan: &Deployment) -> Vec<Self> {
        let runs = plan.runs.iter().map(|&(operator, node)| Self::Run(operator, node));
        runs.chain(plan.transfers.iter().copied().map(Self::Transfer)).collect()
    }

    /// The node that does it.
    pub fn node(self) -> NodeId {
        let (Self::Run(_, node) | Self::Transfer(Shipment { from: node, .. })) = self;
        node
    }

    fn reads(self, space: &Space) -> Vec<(ResultId, NodeId)> {
        match self {
            Self::Run(operator, node) => space.inputs[operator].iter().map(|&input| (input, node)).collect(),
            Self::Transfer(Shipment { result, from, .. }) => vec![(result, from)],
        }
    }

    /// The result that it makes present, and where. A sink gives none.
    pub fn gives(self, space: &Space) -> Option<(ResultId, NodeId)> {
        match self {
            Self::Run(operator, node) => space.output[operator].map(|result| (result, node)),
            Self::Transfer(Shipment { result, to, .. }) => Some((result, to)),
        }
    }
}

/// Goes through `waiting` again and again, and takes each supply once all that it reads is present. A result is read
/// from the first supply that gives it and `may_be_read`. Supplies that wait for each other are left out.
pub fn in_turns(space: &Space, waiting: Vec<Supply>, may_be_read: impl Fn(Supply) -> bool) -> Vec<Turn> {
    let mut turns = Vec::new();
    let mut suppliers = BTreeMap::new();
    take_in_passes(waiting, |&supply| {
        let inputs = supply.reads(space).iter().map(|read| suppliers.get(read).copied()).collect();
        let Some(inputs) = inputs else { return false };
        if let Some(given) = supply.gives(space)
            && may_be_read(supply)
        {
            suppliers.entry(given).or_insert(turns.len());
        }
        turns.push(Turn { supply, inputs });
        true
    });
    turns
}
