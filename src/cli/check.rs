use std::path::PathBuf;

use super::{Exit, output, usage};
use crate::check::check;
use crate::error::Error;
use crate::problem::Instance;
use crate::problem::Plan;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid check instance.json plan.json")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// The plan file, which names its problem
    plan: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<Exit, Error> {
    let instance = Instance::load(&arguments.instance)?;
    let plan = Plan::load(&instance, &arguments.plan)?;
    output::warnings(&arguments.instance, &instance.warnings(plan.problem()));
    let verdict = check(&instance, &plan)?;
    match verdict.cost {
        _ if arguments.json => output::json(&verdict)?,
        Some(cost) => output::line(format_args!("valid for {}, at a cost of {cost}", plan.problem()))?,
        None => {
            output::line(format_args!("not valid for {}:", plan.problem()))?;
            verdict.violations.iter().try_for_each(|violation| output::line(format_args!("  {violation}")))?;
        }
    }
    verdict.usage.iter().filter(|_| !arguments.json).try_for_each(usage::print)?;
    Ok(if verdict.valid { Exit::Done } else { Exit::NoPlan })
}
