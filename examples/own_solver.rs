//! `streamgrid` with one more solver:
//!
//!     cargo run --release --example own_solver -- solve instances/cases/one-way-latency.json \
//!         --problem project-noncomposable --solver nearest --parameter reach=2

use std::process::ExitCode;

use streamgrid::plan::{Feed, Parts};
use streamgrid::view::{self, Network, Provider, Sharing};
use streamgrid::{Context, Error, Guarantee, Instance, Outcome, Plan, Problem, Registry, Solver, SolverInfo};

/// Serves the widest queries first, each from the nearest provider among the source, the views and the last few served.
pub struct Nearest;

impl Solver for Nearest {
    fn info(&self) -> SolverInfo {
        SolverInfo::new("nearest", Problem::ProjectNoncomposable, Guarantee::Heuristic, "the nearest earlier provider")
            .with_parameter("reach", 100)
            // Change this with the code, and `bench` repeats the solver's runs instead of resuming them.
            .with_version("1")
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let (sharing, network) = (Sharing::new(instance, context.problem())?, Network::new(instance));
        let (reach, mut feeds): (usize, _) = (context.parameter("reach")?, Vec::new());
        for stream in sharing.streams() {
            let holders: Vec<_> =
                sharing.providers(stream).filter(|from| !matches!(from, Provider::Query(_))).collect();
            let mut queries = sharing.queries(stream).to_vec();
            let bandwidth = |query| sharing.bandwidth(stream, Provider::Query(query));
            queries.sort_by(|&a, &b| bandwidth(b).total_cmp(&bandwidth(a)));
            for (served, &query) in queries.iter().enumerate() {
                if context.time_left().is_zero() {
                    return Ok(Outcome::Unknown("the time limit was reached".into()));
                }
                let recent = queries[served.saturating_sub(reach)..served].iter().copied().map(Provider::Query);
                let offers: Vec<_> =
                    holders.iter().copied().chain(recent).filter(|&from| sharing.contains(from, query)).collect();
                let here = sharing.node(stream, Provider::Query(query));
                let pairs: Vec<_> = offers.iter().map(|&from| (sharing.node(stream, from), here)).collect();
                let reachable = offers.into_iter().zip(network.distances(&pairs)).filter(|offer| offer.1.is_finite());
                let Some((from, _)) = reachable.min_by(|a, b| a.1.total_cmp(&b.1)) else {
                    return Ok(Outcome::Unknown(format!("nothing reaches {}", view::queries(instance)[query].name)));
                };
                feeds.push(Feed { query, from });
            }
        }
        Plan::from_parts(instance, context.problem(), Parts::Feeds(feeds)).map(Outcome::Feasible)
    }
}

fn main() -> Result<ExitCode, Error> {
    let mut registry = Registry::default();
    registry.add(Nearest)?;
    Ok(streamgrid::cli::main(&registry))
}
