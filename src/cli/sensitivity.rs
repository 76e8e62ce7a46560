use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::choice::{self, Threads};
use super::{Exit, output};
use crate::algo::deadline::Deadline;
use crate::analysis::sensitivity::{Effect, FACTORS, Figure, sensitivity};
use crate::check::check;
use crate::error::Error;
use crate::problem::Instance;
use crate::solve::Registry;
use crate::solving::Options;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid sensitivity shop.json plan.json")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// A valid plan, which names its problem
    plan: PathBuf,
    /// For the whole table
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = choice::time_limit)]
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
    let deadline = Deadline::after(time_limit);
    let (doc, mut instance) = Instance::load_with_document(&path)?;
    let plan = instance.load_plan(&plan_path)?;
    if doc.states_operators() {
        let cause = "listed operators have no streams and no guesses to vary; give the instance `queries`";
        return Err(Error::input("operators", cause).in_file(&path));
    }
    if let Some(violation) = check(&instance, &plan)?.violations.first() {
        return Err(Error::input("", format!("the plan is not valid: {violation}")).in_file(&plan_path));
    }
    output::warnings(&path, &instance.warnings(plan.problem()));
    let options = Options { time_limit: deadline.left(), ..threads.options(plan.problem()) };
    let figures = output::quietly(|| sensitivity(&doc, &instance, &plan, registry, &options))
        .map_err(|error| error.in_file(&path))?;
    if json {
        output::json(&Table { factors: FACTORS, figures })?;
    } else {
        print(&figures)?;
    }
    Ok(Exit::Done)
}

fn cell(effect: &Effect) -> String {
    // A loss against a best plan of cost zero would otherwise take hundreds of digits.
    const LARGEST_SHOWN: f64 = 1e6;
    match effect {
        Effect::Loses { loss, proved, .. } => {
            let at_least = if *proved { "" } else { "≥" };
            format!("{at_least}{:.1}%", 100.0 * loss.min(LARGEST_SHOWN))
        }
        Effect::Breaks { .. } => "breaks".into(),
        Effect::OtherOperators => "other".into(),
        Effect::OutOfTime => "-".into(),
    }
}

fn row(figure: &Figure) -> Vec<String> {
    let mut name = figure.name.clone();
    if let (Some(guess), Some(id)) = (&figure.guess, &figure.operator) {
        name += &format!("\n  guessed for {id}: {guess}");
    }
    figure.effects.iter().map(cell).chain([name]).collect()
}

fn print(figures: &[Figure]) -> Result<(), Error> {
    output::paragraph(
        "How much more the plan costs than the best one, if one figure is really so many times what was assumed.",
    )?;
    let factors = FACTORS.map(|factor| format!("× {factor}"));
    let headings: Vec<_> = factors.iter().map(String::as_str).chain(["figure"]).collect();
    output::headed_table(&headings, figures.iter().map(row).collect())?;
    output::paragraph(
        "\nbreaks: the plan passes a limit. ≥: the best plan is not proved. other: the figure changes the operators, so the plan has no score. -: time ran out.",
    )
}
