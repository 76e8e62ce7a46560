use std::path::PathBuf;
use std::sync::Arc;

use super::{Exit, output};
use crate::error::Error;
use crate::generate::{FAMILIES, Knobs, Recipe};
use crate::run::source::read_network;

#[derive(clap::Args)]
#[command(after_help = families(), allow_negative_numbers = true)]
pub struct Arguments {
    /// One of the families below
    family: String,
    /// How many queries, views or streams, as the family says
    #[arg(long, value_name = "N")]
    size: usize,
    /// The same seed gives the same file on any machine
    #[arg(long, value_name = "K", default_value_t = 1)]
    seed: u64,
    /// Use the network of this instance or GraphML file
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    /// Where to write the instance
    #[arg(long, value_name = "INSTANCE")]
    out: PathBuf,
    /// Write a timeline of this many changes instead, for a placement family
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    steps: Option<u16>,
    #[command(flatten, next_help_heading = "Knobs")]
    knobs: Knobs,
}

fn families() -> String {
    let lines = FAMILIES.iter().map(|it| {
        format!("  {:16} {}\n  {:16} size: {}; knobs: {}\n", it.name, it.summary, "", it.unit, it.knobs.join(", "))
    });
    let example = "streamgrid generate join-star --size 8 --seed 3 --queries 4 --topology transit-stub --out star.json";
    format!(
        "Families (all but the placement ones take topology, nodes and asymmetry too):\n{}\nExample:\n  {example}",
        lines.collect::<String>()
    )
}

pub fn run(Arguments { family, size, seed, network, out, steps, knobs }: Arguments) -> Result<Exit, Error> {
    output::check_target(&out, network.as_deref())?;
    let imported = network.map(|path| read_network(&path)).transpose()?;
    imported.iter().flat_map(|it| &it.remarks).for_each(|remark| output::remark(format_args!("network: {remark}")));
    let base = imported.map(|imported| Arc::new(imported.doc));
    let recipe = Recipe { family, size, seed, knobs, base };
    if let Some(steps) = steps {
        recipe.timeline(steps.into())?.write(&out)?;
        output::remark(format_args!("wrote {} (steps: {steps})", out.display()));
        return Ok(Exit::Done);
    }
    let doc = recipe.document()?;
    doc.write(&out)?;
    let (nodes, streams, views, queries) =
        (doc.network.nodes.len(), doc.streams.len(), doc.views.len(), doc.queries.len());
    output::remark(format_args!(
        "wrote {} (nodes: {nodes}, streams: {streams}, views: {views}, queries: {queries})",
        out.display()
    ));
    Ok(Exit::Done)
}
