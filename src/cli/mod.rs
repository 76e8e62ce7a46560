//! The command line. A program of your own gets every command, with your solvers in it, from [`main`].

mod account;
mod bench;
mod certificate;
mod check;
mod choice;
mod compare;
mod compile;
mod completions;
mod draw;
mod encoding;
mod explain;
mod export;
mod generate;
mod hunt;
mod import;
mod outage;
mod output;
mod replanning;
mod replay;
mod report;
mod rewrite;
mod schema;
mod sensitivity;
mod solution;
mod solve;
mod solvers;
mod sweep;
mod timeline;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::analysis::watchdog;
use crate::error::Error;
use crate::solve::Registry;

const AFTER_HELP: &str = "\
Example:
  streamgrid generate select-boxes --size 40 --seed 1 --out boxes.json
  streamgrid solve boxes.json --problem select-composable --out plan.json
  streamgrid check boxes.json plan.json

Exit status: 0 done; 1 no plan, or a plan that is not valid; 2 bad input or usage; 3 a fault of ours.";

/// Finds, proves and benchmarks optimal plans for standing queries on a network of stream processors.
#[derive(Parser)]
#[command(name = "streamgrid", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    encoding: encoding::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Find a plan for an instance, and prove it optimal if the solver can
    Solve(solve::Arguments),
    /// Hold a plan to the rules of its problem, and work out its cost
    Check(check::Arguments),
    /// List the solvers, with what each guarantees
    Solvers(solvers::Arguments),
    /// Show what a problem makes of the queries: their providers, their DAG, or the space of plans
    Explain(explain::Arguments),
    /// Find the exact trade-off of cost against latency, state moved, or changes
    Sweep(sweep::Arguments),
    /// Name the queries that are lost when a node fails, and plan the rest
    Outage(outage::Arguments),
    /// Show what a plan loses if a rate or a guess is off by a factor
    Sensitivity(sensitivity::Arguments),
    /// Score policies along a timeline of arrivals, departures and failures
    Timeline(timeline::Arguments),
    /// Run a plan on synthetic tuples, and set the measured cost beside the predicted
    Replay(replay::Arguments),
    /// Search for the small instance on which a solver is furthest from the optimum
    Hunt(hunt::Arguments),
    /// Write an instance of a seeded family, or all those of a suite
    Generate(Box<generate::Arguments>),
    /// Turn a file of another format into an instance
    Import(import::Arguments),
    /// Write the textbook integer program as MPS or LP, for another solver
    Export(export::Arguments),
    /// Run a suite, and write its results and its report
    Bench(bench::Arguments),
    /// Write the report for saved results
    Report(report::Arguments),
    /// Show what got better or worse from one set of results to another
    Compare(compare::Arguments),
    /// Write a plan of `joint` as Flink SQL, a script for each node
    Rewrite(rewrite::Arguments),
    /// Draw a plan on its network
    Draw(draw::Arguments),
    /// Write an instance with distances, bandwidths, cells and operators in place of SQL
    Compile(compile::Arguments),
    /// Print the JSON Schema of instances or of plans
    Schema(schema::Arguments),
    /// Print a script that completes commands in a shell
    Completions(completions::Arguments),
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Guard(worker::Guard),
}

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    NoPlan = 1,
    BadInput = 2,
    Fault = 3,
}

fn conclude(result: Result<Exit, Error>) -> Exit {
    result.unwrap_or_else(|error| {
        output::remark(format_args!("error: {error}"));
        if let Error::Fault(_) = error { Exit::Fault } else { Exit::BadInput }
    })
}

/// Runs the command that this process was started with.
///
/// `bench` starts the same executable as its workers, so call this first thing in `main`, with the same solvers
/// each time.
pub fn main(registry: &Registry) -> ExitCode {
    ExitCode::from(run(std::env::args_os(), registry))
}

/// As [`main`], with these words, of which the first names the program. Returns the exit status, but may also end the
/// process.
pub fn run(words: impl IntoIterator<Item = std::ffi::OsString>, registry: &Registry) -> u8 {
    let Arguments { command, encoding } = Arguments::parse_from(words);
    encoding.apply();
    let run = || match command {
        Command::Solve(arguments) => solve::run(arguments, registry),
        Command::Check(arguments) => check::run(arguments),
        Command::Solvers(arguments) => solvers::run(arguments, registry),
        Command::Explain(arguments) => explain::run(arguments, registry),
        Command::Sweep(arguments) => sweep::run(arguments, registry),
        Command::Outage(arguments) => outage::run(arguments, registry),
        Command::Sensitivity(arguments) => sensitivity::run(arguments, registry),
        Command::Timeline(arguments) => timeline::run(arguments, registry),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Hunt(arguments) => hunt::run(arguments, registry),
        Command::Generate(arguments) => generate::run(*arguments, registry),
        Command::Import(arguments) => import::run(arguments),
        Command::Export(arguments) => export::run(arguments, registry),
        Command::Bench(arguments) => bench::run(arguments, registry),
        Command::Report(arguments) => report::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Rewrite(arguments) => rewrite::run(arguments),
        Command::Draw(arguments) => draw::run(arguments),
        Command::Compile(arguments) => compile::run(arguments),
        Command::Schema(arguments) => schema::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
        Command::Guard(arguments) => worker::guard(arguments),
        Command::Worker => worker::run(registry),
    };
    let exit = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).map_or(Exit::Fault, conclude);
    if watchdog::has_abandoned() {
        output::exit_now(exit);
    }
    exit as u8
}
