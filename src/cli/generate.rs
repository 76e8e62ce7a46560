mod knobs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::knobs::KnobFlags;
use super::{Exit, output};
use crate::algo::digest;
use crate::bench::suite::Suite;
use crate::error::{Error, InputError};
use crate::format::file;
use crate::format::markup::slug;
use crate::generate::{FAMILIES, Family, Knobs, Recipe};
use crate::import::read_network;
use crate::solve::Registry;

#[derive(clap::Args)]
#[command(after_help = families(), allow_negative_numbers = true)]
pub struct Arguments {
    /// One of the families below; or a suite, as a file or by name, to write all its instances
    family: String,
    /// How many queries, views or streams, as the family says
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// The same seed gives the same file on any machine
    #[arg(long, value_name = "K", default_value_t = 1)]
    seed: u64,
    /// Use the network of this instance or network file
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    /// Where to write the instance, or the folder for those of a suite
    #[arg(long, value_name = "INSTANCE")]
    out: PathBuf,
    /// Write a timeline of this many changes instead, for a placement family
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    steps: Option<u16>,
    #[command(flatten, next_help_heading = "Knobs")]
    knobs: KnobFlags,
}

fn families() -> String {
    let lines = FAMILIES.iter().map(|it| {
        format!("  {:16} {}\n  {:16} size: {}; knobs: {}\n", it.name, it.summary, "", it.unit, it.knobs.join(", "))
    });
    let example = "streamgrid generate join-star --size 8 --seed 3 --queries 4 --topology transit-stub --out star.json\n  streamgrid generate standard --out instances";
    format!(
        "Families (all but placement-sensor, -fog and -crowded take topology, nodes and asymmetry too):\n{}\nExample:\n  {example}",
        lines.collect::<String>()
    )
}

/// Writes each instance of a suite, and `optima.csv` with what is known of each.
fn write_suite(suite: &Suite, folder: &Path) -> Result<Exit, Error> {
    let (mut table, mut files) = (String::from("file,problem,optimum,bound,hash\n"), BTreeMap::new());
    for (problem, subject) in suite.series.iter().flat_map(|it| it.subjects.iter().map(|subject| (it.problem, subject)))
    {
        let text = subject.text()?;
        let (hash, stem) = (digest(&text, 8), slug(subject.name.trim_end_matches(".json")));
        let is_taken = *files.entry(stem.clone()).or_insert(hash.clone()) != hash;
        let name = if is_taken { format!("{stem}-{hash}.json") } else { format!("{stem}.json") };
        file::write_text(&folder.join(&name), &text)?;
        let known = subject.known.map_or(",".into(), |it| {
            format!("{}{},{}", if it.optimum().is_some() { "" } else { "<=" }, it.cost, it.bound)
        });
        table += &format!("{name},{problem},{known},{hash}\n");
    }
    file::write_text(&folder.join("optima.csv"), &table)?;
    output::remark(format_args!("wrote the instances and optima.csv to {}", folder.display()));
    Ok(Exit::Done)
}

pub fn run(
    Arguments { family, size, seed, network, out, steps, knobs }: Arguments,
    registry: &Registry,
) -> Result<Exit, Error> {
    let knobs = Knobs::from(knobs);
    if family.to_lowercase().ends_with(".toml") || Suite::is_built_in(family.as_ref()) {
        if size.is_some() || network.is_some() || steps.is_some() || knobs != Knobs::default() {
            return Err(
                InputError::new("", "a suite states its own sizes, networks and knobs; give it only --out").into()
            );
        }
        return write_suite(&Suite::load(family.as_ref(), None, registry)?, &out);
    }
    let unit = Family::find(&family)?.unit;
    let size = size.ok_or_else(|| InputError::new("--size", format!("{family} needs it: the number of {unit}")))?;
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
