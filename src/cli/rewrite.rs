use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Exit, output};
use crate::check::check;
use crate::compile::flink::{self, Connectors};
use crate::error::{Error, InputError};
use crate::format::file;
use crate::model::plan::Body;
use crate::problem::{Instance, Plan};

const STREAM: &str = "'connector' = 'kafka', 'topic' = '{table}', 'properties.bootstrap.servers' = 'localhost:9092', \
                      'scan.startup.mode' = 'earliest-offset', 'format' = 'json'";
const CHANGELOG: &str = "'connector' = 'kafka', 'topic' = '{table}', 'properties.bootstrap.servers' = 'localhost:9092', \
                         'scan.startup.mode' = 'earliest-offset', 'format' = 'debezium-json'";
const KEYED: &str = "'connector' = 'upsert-kafka', 'topic' = '{table}', 'properties.bootstrap.servers' = 'localhost:9092', \
                     'key.format' = 'json', 'value.format' = 'json'";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid rewrite shop.json plan.json --out jobs")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// A valid plan of `joint`
    plan: PathBuf,
    /// The folder for the scripts, one for each node; it must hold no other .sql file
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// What follows WITH for a table whose rows are only ever added; {table} stands for its name
    #[arg(long = "with", value_name = "OPTIONS", default_value = STREAM)]
    stream: String,
    /// The same, for a table whose rows change or are taken back
    #[arg(long = "with-changelog", value_name = "OPTIONS", default_value = CHANGELOG)]
    changelog: String,
    /// The same, for a table with a primary key
    #[arg(long = "with-key", value_name = "OPTIONS", default_value = KEYED)]
    keyed: String,
    /// How far rows may be out of order, which sets the watermarks
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    lateness: u32,
}

pub fn run(
    Arguments { instance: path, plan: plan_path, out, stream, changelog, keyed, lateness }: Arguments,
) -> Result<Exit, Error> {
    let instance = Instance::load(&path)?;
    let plan = Plan::load(&instance, &plan_path)?;
    let refusal = |place: &str, cause: String| InputError::new(place, cause).in_file(&plan_path);
    let Body::Deployment(deployment) = &plan.body else {
        return Err(refusal(
            "problem",
            format!("only a plan of `joint` can be written as SQL, and this one is for {}", plan.problem()),
        )
        .into());
    };
    if let Some(violation) = check(&instance, &plan)?.violations.first() {
        return Err(refusal("", format!("the plan is not valid: {violation}")).into());
    }
    let connectors = Connectors { stream, changelog, keyed, lateness: lateness.into() };
    let scripts = flink::scripts(&instance, &instance.joint()?.space, deployment, &connectors)
        .map_err(|error| error.in_file(&path))?;
    let mut taken = BTreeSet::new();
    let mut file_of = |node| {
        let stem = instance.network.name(node).replace(|it: char| !(it.is_alphanumeric() || "_-".contains(it)), "_");
        let mut stems = std::iter::once(stem.clone()).chain((2..).map(|copy| format!("{stem}-{copy}")));
        out.join(format!("{}.sql", stems.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default()))
    };
    let files: Vec<_> = scripts.iter().map(|(node, script)| (file_of(*node), script)).collect();
    // A script of another plan would be deployed along with these.
    let mut present = std::fs::read_dir(&out).into_iter().flatten().flatten().map(|entry| entry.path());
    if let Some(stale) =
        present.find(|old| old.extension().is_some_and(|it| it == "sql") && files.iter().all(|file| file.0 != *old))
    {
        return Err(InputError::new("", "this script is not of this plan; remove it, or give another --out")
            .in_file(&stale)
            .into());
    }
    files.iter().try_for_each(|(path, script)| file::write_text(path, script))?;
    output::remark(format_args!("wrote {} scripts to {}", files.len(), out.display()));
    Ok(Exit::Done)
}
