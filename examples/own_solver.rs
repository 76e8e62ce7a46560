//! `streamgrid` with one more solver:
//!
//!     cargo run --release --example own_solver -- solve instances/cases/one-way-latency.json \
//!         --problem project-noncomposable --solver nearest --parameter reach=2

use std::collections::HashMap;
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::json;
use streamgrid::{Context, Error, Guarantee, Instance, Outcome, Plan, Problem, Registry, Solver, SolverInfo};

#[derive(Deserialize)]
struct Compiled {
    streams: Vec<Stream>,
    distance: HashMap<String, HashMap<String, f64>>,
}

#[derive(Deserialize)]
struct Stream {
    holders: Vec<Provider>,
    queries: Vec<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    id: Option<String>,
    name: String,
    at: String,
    parts: Vec<usize>,
}

/// Serves the widest queries first, each from the nearest provider among the holders and the last few served.
struct Nearest;

impl Solver for Nearest {
    fn info(&self) -> SolverInfo {
        SolverInfo::new("nearest", Problem::ProjectNoncomposable, Guarantee::Heuristic, "the nearest earlier provider")
            .with_parameter("reach", 100)
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let text = instance.compiled_json(context.problem())?;
        let Compiled { streams, distance } = serde_json::from_str(&text).expect("the format is documented");
        let (reach, mut feeds): (usize, _) = (context.parameter("reach")?, Vec::new());
        for Stream { holders, mut queries } in streams {
            queries.sort_by_key(|query| std::cmp::Reverse(query.parts.len()));
            for (served, query) in queries.iter().enumerate() {
                let providers = holders.iter().chain(&queries[served.saturating_sub(reach)..served]);
                let offers = providers
                    .filter(|provider| query.parts.iter().all(|part| provider.parts.contains(part)))
                    .filter_map(|provider| Some((distance[&provider.at].get(&query.at)?, &provider.name)));
                let Some((_, nearest)) = offers.min_by(|a, b| a.0.total_cmp(b.0)) else {
                    return Ok(Outcome::Unknown(format!("nothing reaches {}", query.name)));
                };
                feeds.push(json!({"query": query.id, "from": nearest}));
            }
        }
        Plan::from_json(instance, &json!({"problem": context.problem(), "feeds": feeds}).to_string())
            .map(Outcome::Feasible)
    }
}

fn main() -> Result<ExitCode, Error> {
    let mut registry = Registry::default();
    registry.add(Nearest)?;
    Ok(streamgrid::cli::main(&registry))
}
