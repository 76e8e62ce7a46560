//! What a problem makes of an instance, before anything is solved.

mod dag;
mod queries;
mod space;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::choice::Threads;
use super::output::{self, Diversion};
use super::{Exit, solve};
use crate::algo::deadline::Deadline;
use crate::analysis::watchdog;
use crate::engine::{Options, Summary};
use crate::error::{Error, InputError};
use crate::format::document::{InstanceDoc, OperatorDoc};
use crate::model::statement::QueryKind;
use crate::problem::{Instance, Problem};
use crate::solve::Registry;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  streamgrid explain instances/air-patrol.json --problem placement --compare")]
pub struct Arguments {
    /// The instance file
    instance: PathBuf,
    /// The rules [default: the first that take the queries; placement with --json, --out or --compare]
    #[arg(long)]
    problem: Option<Problem>,
    /// Also write the instance with its operators in place of its queries
    #[arg(long, value_name = "INSTANCE")]
    out: Option<PathBuf>,
    /// Also place the DAG with each switch of `compile` set the other way, and compare the costs; joint always does so for its rules
    #[arg(long)]
    compare: bool,
    /// For all those comparisons together
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = solve::time_limit)]
    time_limit: Duration,
    #[command(flatten)]
    threads: Threads,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

struct Inquiry<'a> {
    arguments: &'a Arguments,
    registry: &'a Registry,
    doc: &'a InstanceDoc,
    instance: &'a Instance,
    deadline: Deadline,
}

impl Inquiry<'_> {
    /// With an equal share of the time that is left for `runs_left` runs.
    fn solve(&self, instance: &Arc<Instance>, problem: Problem, runs_left: usize) -> Result<Summary, Error> {
        let time_limit = self.deadline.left().div_f64(runs_left as f64);
        let options = Options { time_limit, ..self.arguments.threads.options(problem).without_explanation() };
        Diversion::start().and_then(|_quiet| Ok(watchdog::solve(instance, self.registry, &options)?.summary))
    }

    fn write(&self, operators: &[OperatorDoc]) -> Result<(), Error> {
        let Some(out) = &self.arguments.out else { return Ok(()) };
        let mut doc = InstanceDoc {
            operators: operators.to_vec(),
            queries: Vec::new(),
            views: Vec::new(),
            compile: None,
            sql: None,
            ..self.doc.clone()
        };
        if let Some(migration) = doc.migration.as_mut().filter(|_| !self.instance.spec.current_jobs.is_empty()) {
            // Jobs are stated by query, and the queries go.
            let data = self.instance.placement()?;
            let current = data
                .dag
                .operators
                .iter()
                .zip(&data.current)
                .filter_map(|(it, node)| Some((it.id.clone(), self.instance.network.name((*node)?).into())));
            *migration = crate::format::document::MigrationDoc {
                horizon: migration.horizon,
                current: crate::format::json::Pairs(current.collect()),
                ..Default::default()
            };
        }
        doc.write(out)
    }
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Exit, Error> {
    arguments.out.iter().try_for_each(|out| output::check_target(out, Some(&arguments.instance)))?;
    let (doc, instance) = Instance::load_with_document(&arguments.instance)?;
    let wants_operators = arguments.out.is_some() || arguments.compare;
    let suits = |problem: &Problem| {
        let may_be_plain = !(wants_operators
            || arguments.json
            || doc.limits.is_some()
            || doc.migration.is_some()
            || doc.sql.is_some());
        (may_be_plain || problem.kind() == QueryKind::Any) && instance.prepare(*problem).is_ok()
    };
    let problem = arguments.problem.or_else(|| Problem::ALL.iter().copied().find(suits)).unwrap_or(Problem::Placement);
    if wants_operators && problem.kind() != QueryKind::Any {
        return Err(InputError::new(
            "--problem",
            format!("{problem} has no operators, which --out and --compare are about"),
        )
        .into());
    }
    instance.prepare(problem)?;
    output::warnings(&arguments.instance, &instance.warnings(problem));
    if !arguments.json {
        output::paragraph(&format!("{problem} ({}): {}\n", problem.facts().class.name(), problem.facts().rule))?;
    }
    let inquiry = Inquiry {
        arguments: &arguments,
        registry,
        doc: &doc,
        instance: &instance,
        deadline: Deadline::after(arguments.time_limit),
    };
    match problem {
        Problem::Joint => space::explain(&inquiry),
        Problem::Placement | Problem::Migration => dag::explain(&inquiry),
        _ => queries::explain(&inquiry, problem),
    }
    .map(|()| Exit::Done)
}
