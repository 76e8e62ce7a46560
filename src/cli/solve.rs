use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use serde::Serialize;

use super::choice::{Externals, Parameters};
use super::output::{self, Diversion, figure};
use super::{Exit, conclude, usage};
use crate::analysis::savings::{self, Unshared};
use crate::bench::suite;
use crate::check::check;
use crate::engine::{Options, Run, Solution, Summary, grace};
use crate::error::{Error, InputError};
use crate::model::statement::QueryKind;
use crate::problem::Instance;
use crate::problem::Problem;
use crate::solve::Registry;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  streamgrid solve instances/cases/composition-saves.json --problem project-composable --out plan.json"
)]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// The rules to solve it under; `streamgrid solvers` lists the problems
    #[arg(long)]
    problem: Problem,
    /// The method
    #[arg(long, default_value = "auto")]
    solver: String,
    #[command(flatten)]
    parameters: Parameters,
    #[command(flatten)]
    externals: Externals,
    /// When to stop and return the best plan and bound
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = time_limit, allow_negative_numbers = true)]
    time_limit: Duration,
    /// [default: the number of processors]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// For the solver's random choices
    #[arg(long, value_name = "K", default_value_t = 0)]
    seed: u64,
    /// Where to write the plan
    #[arg(long, value_name = "PLAN")]
    out: Option<PathBuf>,
    /// Also find what the queries cost without sharing, within the time limit again
    #[arg(long)]
    savings: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct WithSavings<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    unshared: &'a Unshared,
    saving: Option<f64>,
}

pub fn time_limit(text: &str) -> Result<Duration, String> {
    suite::seconds(text.parse().map_err(|_| "must be a number of seconds")?)
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Exit, Error> {
    let defaults = Options::new(arguments.problem).with_solver(&arguments.solver);
    let threads = arguments.threads.map_or(defaults.threads, usize::from);
    let options = Options {
        time_limit: arguments.time_limit,
        threads,
        seed: arguments.seed,
        parameters: arguments.parameters.values(),
        ..defaults
    };
    let registry = &arguments.externals.added_to(registry)?;
    let solver = &registry.find(options.problem, &options.solver)?.0;
    arguments.out.iter().try_for_each(|out| output::check_target(out, Some(&arguments.instance)))?;
    // Reading is parallel too. This fails only if the program has made its own pool, which then serves.
    _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    let (instance, unshared) = if arguments.savings {
        let (doc, instance) = Instance::load_with_document(&arguments.instance)?;
        instance.prepare(options.problem)?;
        if options.problem == Problem::Migration {
            return Err(
                InputError::new("--savings", "unshared operators run nowhere now; use --problem placement").into()
            );
        }
        let _quiet = Diversion::start()?;
        (instance.for_solver(&doc, solver.external), Some(savings::unshared(&doc, registry, &options)?))
    } else {
        (Instance::load_for(&arguments.instance, solver.external)?, None)
    };
    output::warnings(&arguments.instance, &instance.warnings(options.problem));
    let run = Run::new(&instance, &options, &|_| {});
    let (diversion, (sender, result)) = (Diversion::start()?, channel());
    let exit = std::thread::scope(|scope| {
        let run = &run;
        scope.spawn(move || _ = sender.send(run.solve(registry)));
        let (solution, overran) = loop {
            match result.recv_timeout(Duration::from_millis(20)) {
                Ok(solution) => break (solution, false),
                Err(RecvTimeoutError::Disconnected) => break (Err(Error::fault("the solver's thread died")), false),
                // HiGHS does not look at the clock in some phases.
                Err(_) if run.running_for() > Some(options.time_limit + grace(options.time_limit)) => {
                    break (run.snapshot(), true);
                }
                Err(_) => {}
            }
        };
        drop(diversion);
        let exit = conclude(solution.and_then(|solution| present(solution, overran, unshared, &instance, &arguments)));
        if overran { output::exit_now(exit) } else { exit }
    });
    // Freeing a million queries one by one would only delay the exit.
    drop(run);
    std::mem::forget(instance);
    Ok(exit)
}

fn present(
    Solution { mut summary, plan, .. }: Solution,
    overran: bool,
    unshared: Option<Unshared>,
    instance: &Instance,
    arguments: &Arguments,
) -> Result<Exit, Error> {
    if overran {
        summary.note = Some("stopped after the time limit".into());
    }
    let is_placement = summary.problem.kind() == QueryKind::Any;
    let usage = plan
        .as_ref()
        .filter(|_| is_placement)
        .map(|plan| check(instance, plan))
        .transpose()?
        .and_then(|verdict| verdict.usage);
    let saved = plan
        .as_ref()
        .zip(arguments.out.as_ref())
        .map_or(Ok(()), |(plan, out)| plan.save(instance, summary.cost, usage.as_ref(), out));
    if let (true, Some(unshared)) = (arguments.json, &unshared) {
        output::json(&WithSavings { summary: &summary, unshared, saving: unshared.saving(summary.cost) })?;
    } else if arguments.json {
        output::json(&summary)?;
    } else {
        output::line(describe(&summary, unshared.as_ref()))?;
        usage.iter().try_for_each(usage::print)?;
    }
    saved.map(|()| if plan.is_some() { Exit::Done } else { Exit::NoPlan })
}

fn describe(summary: &Summary, unshared: Option<&Unshared>) -> String {
    let baseline = |&Unshared { meaning, cost, proved }: &Unshared| match cost {
        Some(cost) => {
            format!("{} ({meaning}{})", figure(cost), if proved { "" } else { "; the best found, not proved" })
        }
        None => format!("no plan {} ({meaning})", if proved { "exists" } else { "found" }),
    };
    let lines = [
        ("problem", Some(summary.problem.to_string())),
        ("solver", Some(summary.solver.clone())),
        ("status", Some(summary.status.name().into())),
        ("cost", summary.cost.map(|cost| format!("{} (bytes/s × ms)", figure(cost)))),
        ("bound", summary.bound.map(figure)),
        ("gap", summary.gap.map(|gap| format!("{:.4}%", 100.0 * gap))),
        ("unshared", unshared.map(baseline)),
        ("saving", unshared.and_then(|it| it.saving(summary.cost)).map(|share| format!("{:.1}%", 100.0 * share))),
        ("seconds", Some(format!("{:.3}", summary.seconds))),
        ("note", summary.note.clone()),
    ];
    lines.into_iter().filter_map(|(name, value)| Some(format!("{name:8} {}", value?))).collect::<Vec<_>>().join("\n")
}
