//! Explicit operators, and where they run now.

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::document::InstanceDoc;
use super::validate::{self, Range, distinct, numbers};
use crate::error::{InputError, unknown};
use crate::model::network::Network;

pub fn check(doc: &InstanceDoc, network: &Network) -> Result<(), InputError> {
    let ids = distinct(doc.operators.iter().map(|operator| operator.id.as_str()), "operators")?;
    let mut edges = Vec::new();
    for (index, operator) in doc.operators.iter().enumerate() {
        let place = format!("operators[{index}]");
        let fields = [
            ("rate", operator.rate),
            ("width", operator.width),
            ("cpu", operator.cpu),
            ("memory", operator.memory),
            ("power", operator.power),
            ("latency", operator.latency),
            ("state", operator.state),
        ];
        numbers(&fields.map(|(key, value)| (key, value, Range::NotNegative)), &place)?;
        operator.at.iter().try_for_each(|at| validate::node(network, at, format_args!("{place}.at")).map(drop))?;
        for input in &operator.inputs {
            let missing =
                || InputError::new(format_args!("{place}.inputs"), unknown("operator", input, ids.keys().copied()));
            edges.push((*ids.get(input.as_str()).ok_or_else(missing)? as u32, index as u32));
        }
    }
    toposort(&DiGraph::<(), ()>::from_edges(edges), None).map_err(|cycle| {
        let index = cycle.node_id().index();
        InputError::new(
            format_args!("operators[{index}]"),
            format!("operator {:?} lies on a cycle of inputs", doc.operators[index].id),
        )
    })?;
    if let Some(migration) = &doc.migration {
        numbers(&[("horizon", Some(migration.horizon), Range::Positive)], "migration")?;
        for (operator, node) in &migration.current.0 {
            validate::node(network, node, format_args!("migration.current.{operator}"))?;
        }
    }
    Ok(())
}
