use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};

use super::{Exit, output, report};
use crate::error::{Error, InputError};
use crate::run::bench::{Bench, Progress};
use crate::run::suite::Suite;
use crate::solve::{Registry, SolverInfo};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  streamgrid bench instances/smoke.toml --out out/smoke\n\nThe same command resumes a run that was stopped."
)]
pub struct Arguments {
    /// The suite file
    suite: PathBuf,
    /// The folder for results.jsonl and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The folder that {data} stands for in the suite; without it, those runs are left out
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Discard the results that are in the folder, instead of resuming
    #[arg(long)]
    fresh: bool,
}

/// A bar on a terminal, and a line for each twentieth of the work in a log.
struct Bar(ProgressBar);

impl Progress for Bar {
    fn starting(&self, instance: &str, solver: &SolverInfo) {
        self.0.set_message(format!("{} {} on {instance}", solver.problem, solver.name));
    }

    fn advanced(&self, runs: usize) {
        let total = self.0.length().unwrap_or(0).max(1);
        let before = 20 * self.0.position() / total;
        self.0.inc(runs as u64);
        if self.0.is_hidden() && 20 * self.0.position() / total > before {
            output::remark(format_args!(
                "{}/{total} runs, {} s: {}",
                self.0.position(),
                self.0.elapsed().as_secs(),
                self.0.message()
            ));
        }
    }
}

pub fn run(arguments: Arguments, registry: &Registry) -> Result<Exit, Error> {
    if let Some(data) = arguments.data.as_ref().filter(|data| !data.is_dir()) {
        return Err(InputError::new("", "--data must name a folder").in_file(data).into());
    }
    let suite = Suite::load(&arguments.suite, arguments.data.as_deref(), registry)?;
    output::warnings(&arguments.suite, &suite.warnings);
    let mut bench = Bench::new(&suite, &arguments.out, registry, arguments.fresh)?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let (bar, earlier) = (Bar(ProgressBar::new(suite.runs() as u64).with_style(style)), bench.rows().len());
    bar.0.enable_steady_tick(std::time::Duration::from_millis(500));
    let finished = bench.run(&bar);
    bar.0.finish_and_clear();
    finished?;
    let (made, seconds) = (bench.rows().len() - earlier, bar.0.elapsed().as_secs());
    output::remark(format_args!("{made} runs made in {seconds} s; {earlier} were there already"));
    let contradictions = report::write(bench.rows(), &arguments.out)?;
    Ok(report::fail_on(if bench.faults.is_empty() { &contradictions } else { &bench.faults }))
}
