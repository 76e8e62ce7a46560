use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::Exit;
use super::choice::{self, Externals, Threads};
use super::output::{self, brief};
use crate::analysis::policy::{Allowance, Policy};
use crate::analysis::timeline::{Score, Step, Timeline, excess};
use crate::analysis::walk::{Stride, Walk};
use crate::analysis::watchdog;
use crate::error::Error;
use crate::model::statement::QueryKind;
use crate::problem::Problem;
use crate::solve::Registry;
use crate::solving::{Options, Status};
use crate::wording::{percent, seconds};

/// The steps of a longer timeline are listed only if that is asked for.
const LISTED_STAGES: usize = 12;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  streamgrid timeline instances/air-patrol.timeline.json --policy auto --policy repair\n  \
    streamgrid timeline arrivals.json --problem join --policy stay --policy swaps:1 --policy auto:2"
)]
pub struct Arguments {
    /// The timeline file
    timeline: PathBuf,
    /// The rules [default: the timeline's, or else migration]
    #[arg(long)]
    problem: Option<Problem>,
    /// A solver; SOLVER:K, with at most K changes a step; stay, with none; swaps:K, with one at a time; or every:N, which
    /// solves again at each Nth step. Repeat the flag for several [default: five that suit the problem]
    #[arg(long = "policy", value_name = "POLICY")]
    policies: Vec<String>,
    /// The most changes a step, for a policy that states none
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    changes: Option<u32>,
    #[command(flatten)]
    externals: Externals,
    /// For each step
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = choice::time_limit)]
    time_limit: Duration,
    #[command(flatten)]
    threads: Threads,
    /// List each step, also of a long timeline
    #[arg(long)]
    all: bool,
    /// Print one JSON list, with an item for each policy and step
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    status: Status,
    #[serde(flatten)]
    step: Step,
    cost: Option<f64>,
    /// Of the stage, as if nothing ran. Only if it is proved.
    optimum: Option<f64>,
    excess: Option<f64>,
    seconds: f64,
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Exit, Error> {
    let registry = &arguments.externals.added_to(registry)?;
    let mut timeline = Timeline::load(&arguments.timeline, arguments.problem)?;
    timeline.changes = arguments.changes.or(timeline.changes);
    let problem = timeline.problem;
    let mut names: Vec<&str> = arguments.policies.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.extend(Policy::usual(problem));
    }
    let policies = names.iter().map(|name| Policy::new(name, problem, registry)).collect::<Result<Vec<_>, _>>()?;
    if arguments.changes.is_some() && policies.iter().all(|policy| policy.allowance != Allowance::Usual) {
        return Err(Error::input("--changes", "each of these policies has a limit of its own"));
    }
    let options = &Options { time_limit: arguments.time_limit, ..arguments.threads.options(problem) };
    let name = &arguments.timeline.display().to_string();
    let walk = Walk { name, timeline: &timeline, registry, options, solve: watchdog::solve };
    let walks = output::quietly(|| lines_of(&walk, &policies))?;
    if arguments.json {
        output::json(&Vec::from_iter(walks.iter().flatten()))?;
        return Ok(Exit::Done);
    }
    if arguments.all || timeline.stages.len() <= LISTED_STAGES {
        print_steps(&walks, problem)?;
        output::line("")?;
    }
    print_scores(&walks)?;
    Ok(Exit::Done)
}

/// By policy.
fn lines_of(walk: &Walk, policies: &[Policy]) -> Result<Vec<Vec<Line>>, Error> {
    let proved = |stride: Stride| stride.step.cost().filter(|_| stride.status == Status::Optimal);
    let optima: Vec<_> = walk.of(&Policy::optimum())?.into_iter().map(proved).collect();
    let line = |(Stride { step, status, seconds, failure }, &optimum): (Stride, &Option<f64>)| {
        if let Some(why) = failure {
            output::remark(format_args!("warning: {}, step {}: {why}", step.policy, step.index));
        }
        let cost = step.cost();
        Line {
            status,
            step,
            cost,
            optimum,
            excess: cost.zip(optimum).and_then(|(cost, least)| excess(cost, least)),
            seconds,
        }
    };
    policies.iter().map(|policy| Ok(walk.of(policy)?.into_iter().zip(&optima).map(line).collect())).collect()
}

fn print_steps(walks: &[Vec<Line>], problem: Problem) -> Result<(), Error> {
    let has_state = problem.kind() == QueryKind::Any;
    let mut rows = Vec::new();
    for lines in walks {
        let mut cumulative = Some(0.0);
        for Line { status, step, optimum, .. } in lines {
            // A stage without a plan has no cost that could be compared.
            cumulative = cumulative.zip(step.total()).map(|(sum, total)| sum + total);
            let mut figures = vec![step.cost(), *optimum, step.changes.map(|changes| changes as f64)];
            if has_state {
                figures.extend([step.state_moved, step.state_lost]);
            }
            figures.push(cumulative);
            let words = [step.policy.clone(), brief(step.time), status.name().into()];
            rows.push(words.into_iter().chain(figures.into_iter().map(brief)).collect());
        }
    }
    let of_state: &[&str] = if has_state { &["state moved", "state lost"] } else { &[] };
    let headings =
        [&["policy", "time", "status", "cost", "optimum", "changes"], of_state, &["cumulative cost"]].concat();
    output::headed_table(&headings, rows)
}

fn print_scores(walks: &[Vec<Line>]) -> Result<(), Error> {
    let row = |lines: &Vec<Line>| {
        let score = Score::new(lines.iter().map(|line| (&line.step, line.optimum)));
        let later = &lines[1..];
        let mean_seconds =
            (!later.is_empty()).then(|| later.iter().map(|line| line.seconds).sum::<f64>() / later.len() as f64);
        vec![
            lines[0].step.policy.clone(),
            score.excess.map_or("-".into(), percent),
            brief(score.changes_per_event),
            mean_seconds.map_or("-".into(), seconds),
            lines.iter().filter(|line| line.cost.is_none()).count().to_string(),
        ]
    };
    let headings = ["policy", "above the optimum", "changes a step", "time a step", "steps without a plan"];
    output::headed_table(&headings, walks.iter().map(row).collect())?;
    let unproved = walks[0].iter().filter(|line| line.optimum.is_none()).count();
    if unproved > 0 {
        output::line(format_args!("Steps without a proved optimum do not count in the second column: {unproved}."))?;
    }
    Ok(())
}
