use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::output::{self, Diversion, brief};
use super::{Exit, solve};
use crate::engine::{self, Options, Summary};
use crate::error::Error;
use crate::format::document::{InstanceDoc, OperatorDoc};
use crate::format::operators;
use crate::generate::Variant;
use crate::model::cost_model::SWITCHES;
use crate::problem::Instance;
use crate::problem::Problem;
use crate::solve::Registry;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid explain instances/air-patrol.json --compare")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// Also write the instance with these operators in place of its queries
    #[arg(long, value_name = "INSTANCE")]
    out: Option<PathBuf>,
    /// Also place the DAG with merging and each rewrite switched the other way, and compare the costs
    #[arg(long)]
    compare: bool,
    /// For each of those placements
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = solve::time_limit)]
    time_limit: Duration,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The DAG under one setting of the switches.
#[derive(Serialize)]
struct Alternative {
    setting: String,
    operators: usize,
    /// The sum, over operators, of the queries beyond the first that each serves.
    reuses: usize,
    placement: Option<Summary>,
}

#[derive(Serialize)]
struct Explanation {
    operators: Vec<OperatorDoc>,
    edges: Vec<[String; 2]>,
    alternatives: Vec<Alternative>,
}

fn alternative(
    setting: String,
    doc: &InstanceDoc,
    arguments: &Arguments,
    registry: &Registry,
) -> Result<Alternative, Error> {
    let instance = Instance::from_document(doc)?;
    let dag = &instance.placement()?.dag;
    let mut served = vec![0usize; dag.operators.len()];
    for sink in dag.ids().filter(|&id| dag.operators[id].is_sink()) {
        let (mut open, mut seen) = (vec![sink], std::collections::BTreeSet::new());
        while let Some(id) = open.pop() {
            served[id] += 1;
            open.extend(dag.operators[id].inputs.iter().filter(|&&input| seen.insert(input)));
        }
    }
    let options =
        Options { time_limit: arguments.time_limit, ..Options::new(Problem::Placement).without_explanation() };
    let _quiet = Diversion::start()?;
    let placement = arguments
        .compare
        .then(|| engine::solve(&instance, registry, &options))
        .transpose()?
        .map(|solution| solution.summary);
    Ok(Alternative {
        setting,
        operators: dag.operators.len(),
        reuses: served.iter().map(|queries| queries.saturating_sub(1)).sum(),
        placement,
    })
}

fn alternatives(doc: &InstanceDoc, arguments: &Arguments, registry: &Registry) -> Result<Vec<Alternative>, Error> {
    let mut found = vec![alternative("as given".into(), doc, arguments, registry)?];
    if !Instance::from_document(doc)?.spec.operators.is_empty() {
        let mut unmerged = doc.clone();
        Variant::NoMerging.apply(&mut unmerged);
        found.push(alternative("merge: false".into(), &unmerged, arguments, registry)?);
        return Ok(found);
    }
    for (key, switch) in SWITCHES {
        let mut model = doc.compile.unwrap_or_default();
        *switch(&mut model) ^= true;
        let is_on = *switch(&mut model);
        found.push(alternative(
            format!("{key}: {is_on}"),
            &InstanceDoc { compile: Some(model), ..doc.clone() },
            arguments,
            registry,
        )?);
    }
    Ok(found)
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Exit, Error> {
    arguments.out.iter().try_for_each(|out| output::check_target(out, Some(&arguments.instance)))?;
    let (doc, instance) = Instance::load_with_document(&arguments.instance)?;
    output::warnings(&arguments.instance, &instance.warnings(Problem::Placement));
    let dag = &instance.placement()?.dag;
    let explanation = Explanation {
        operators: operators::documents(&dag.operators, &instance.network),
        edges: dag.edges.iter().map(|edge| [edge.from, edge.to].map(|id| dag.operators[id].id.clone())).collect(),
        alternatives: alternatives(&doc, &arguments, registry)?,
    };
    if let Some(out) = &arguments.out {
        InstanceDoc {
            operators: explanation.operators.clone(),
            queries: Vec::new(),
            views: Vec::new(),
            compile: None,
            sql: None,
            ..doc
        }
        .write(out)?;
    }
    if arguments.json { output::json(&explanation) } else { print(&explanation) }.map(|()| Exit::Done)
}

fn print(Explanation { operators, edges, alternatives }: &Explanation) -> Result<(), Error> {
    let row = |it: &OperatorDoc| {
        let what = it.label.clone().or(it.at.as_ref().map(|at| format!("at {at}"))).unwrap_or_default();
        [it.id.clone(), it.inputs.join(" ")]
            .into_iter()
            .chain([it.rate, it.width, it.cpu, it.memory, it.state].map(brief))
            .chain([what])
            .collect()
    };
    let headings = ["operator", "inputs", "rate", "width", "cpu", "memory", "state", "does"].map(String::from).to_vec();
    output::table(&std::iter::once(headings).chain(operators.iter().map(row)).collect::<Vec<_>>())?;
    output::line(format_args!("\n{} operators, {} edges", operators.len(), edges.len()))?;
    let row = |it: &Alternative| {
        let cost = it
            .placement
            .as_ref()
            .map_or("- (see --compare)".into(), |summary| format!("{} {}", brief(summary.cost), summary.status.name()));
        vec![it.setting.clone(), it.operators.to_string(), it.reuses.to_string(), cost]
    };
    let headings = ["compile", "operators", "reuses", "cost"].map(String::from).to_vec();
    alternatives.first().map_or(Ok(()), |_| {
        output::line("")
            .and(output::table(&std::iter::once(headings).chain(alternatives.iter().map(row)).collect::<Vec<_>>()))
    })
}
