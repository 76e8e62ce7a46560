//! A placement's loads against their limits, for a person to read.

use super::output::{self, brief};
use crate::check::{Load, Usage};
use crate::error::Error;

fn load(Load { used, limit }: Load) -> String {
    if limit.is_finite() { format!("{} of {}", brief(used), brief(limit)) } else { brief(used) }
}

fn section(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Result<(), Error> {
    let rows: Vec<_> = std::iter::once(headings.iter().map(|&heading| heading.into()).collect()).chain(rows).collect();
    if rows.len() > 1 { output::line("").and_then(|()| output::table(&rows)) } else { Ok(()) }
}

pub fn print(usage: &Usage) -> Result<(), Error> {
    output::line(format_args!("latency  {} ms", load(usage.latency)))?;
    if !usage.moves.is_empty() {
        output::line(format_args!(
            "state    {} bytes move, {} are lost",
            load(usage.state_moved),
            brief(usage.state_lost)
        ))?;
    }
    let nodes = usage
        .nodes
        .iter()
        .map(|it| vec![it.node.clone(), load(it.cpu), load(it.memory), load(it.power), it.operators.join(" ")]);
    section(&["node", "cpu", "memory", "power", "operators"], nodes)?;
    section(
        &["from", "to", "bytes/s"],
        usage.links.iter().map(|it| vec![it.from.clone(), it.to.clone(), load(it.bandwidth)]),
    )?;
    let state = |bytes: f64, lost: bool| brief(bytes) + if lost { " lost" } else { "" };
    let moves = usage
        .moves
        .iter()
        .map(|it| vec![it.operator.clone(), it.from.clone(), it.to.clone(), state(it.state, it.lost), brief(it.cost)]);
    section(&["moves", "from", "to", "state", "cost"], moves)
}
