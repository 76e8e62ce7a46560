//! `streamgrid` with one more solver: `cargo run --release --example own_solver -- solvers --problem select-composable`.

use std::process::ExitCode;

use streamgrid::{Context, Error, Guarantee, Instance, Options, Outcome, Plan, Problem, Registry, Solver, SolverInfo};

/// Never composes: a plan with one provider a query is valid where pieces are allowed.
struct OneProvider;

impl Solver for OneProvider {
    fn info(&self) -> SolverInfo {
        SolverInfo::new("one-provider", Problem::SelectComposable, Guarantee::Heuristic, "the noncomposable optimum")
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let mut options = Options::new(Problem::SelectNoncomposable);
        (options.time_limit, options.threads) = (context.time_left(), context.threads());
        let Some(plan) = streamgrid::solve(instance, &Registry::default(), &options)?.plan else {
            return Ok(Outcome::Unknown("some query has no single provider".into()));
        };
        let text = plan.to_json(instance)?.replacen("select-noncomposable", "select-composable", 1);
        Plan::from_json(instance, &text).map(Outcome::Feasible)
    }
}

fn main() -> Result<ExitCode, Error> {
    let mut registry = Registry::default();
    registry.add(OneProvider)?;
    Ok(streamgrid::cli::main(&registry))
}
