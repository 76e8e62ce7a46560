use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::choice::Threads;
use super::output::{self, Diversion};
use super::{Exit, solve};
use crate::analysis::sensitivity::{Effect, FACTORS, Figure, sensitivity};
use crate::check::check;
use crate::engine::Options;
use crate::error::{Error, InputError};
use crate::problem::{Instance, Plan};
use crate::solve::Registry;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid sensitivity shop.json plan.json")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// A valid plan, which names its problem
    plan: PathBuf,
    /// For the whole table
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = solve::time_limit)]
    time_limit: Duration,
    #[command(flatten)]
    threads: Threads,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Table {
    factors: [f64; 4],
    figures: Vec<Figure>,
}

pub fn run(
    Arguments { instance: path, plan: plan_path, time_limit, threads, json }: Arguments,
    registry: &Registry,
) -> Result<Exit, Error> {
    let (doc, instance) = Instance::load_with_document(&path)?;
    let plan = Plan::load(&instance, &plan_path)?;
    if doc.states_operators() {
        return Err(InputError::new(
            "operators",
            "listed operators have no streams and no guesses to vary; give the instance `queries`",
        )
        .in_file(&path)
        .into());
    }
    if let Some(violation) = check(&instance, &plan)?.violations.first() {
        return Err(InputError::new("", format!("the plan is not valid: {violation}")).in_file(&plan_path).into());
    }
    output::warnings(&path, &instance.warnings(plan.problem()));
    let options = Options { time_limit, ..threads.options(plan.problem()) };
    let figures = Diversion::start()
        .and_then(|_quiet| sensitivity(&doc, &instance, &plan, registry, &options))
        .map_err(|error| error.in_file(&path))?;
    if json { output::json(&Table { factors: FACTORS, figures }) } else { print(&figures) }.map(|()| Exit::Done)
}

fn print(figures: &[Figure]) -> Result<(), Error> {
    let cell = |effect: &Effect| match effect {
        Effect::Loses { loss, proved, .. } => {
            format!("{}{:.1}%", if *proved { "" } else { "≥" }, 100.0 * loss.min(1e6))
        }
        Effect::Breaks { .. } => "breaks".into(),
        Effect::OtherOperators => "other".into(),
        Effect::OutOfTime => "-".into(),
    };
    let row = |it: &Figure| {
        let guess = it
            .guess
            .as_ref()
            .zip(it.operator.as_ref())
            .map(|(guess, id)| format!("\n  guessed for {id}: {guess}"))
            .unwrap_or_default();
        it.effects.iter().map(cell).chain([format!("{}{guess}", it.name)]).collect()
    };
    output::paragraph(
        "How much more the plan costs than the best one, if one figure is really so many times what was assumed.",
    )?;
    let headings = FACTORS.map(|factor| format!("× {factor}"));
    output::headed_table(
        &headings.iter().map(String::as_str).chain(["figure"]).collect::<Vec<_>>(),
        figures.iter().map(row).collect(),
    )?;
    output::paragraph(
        "\nbreaks: the plan passes a limit. ≥: the best plan is not proved. other: the figure changes the operators, so the plan has no score. -: time ran out.",
    )
}
