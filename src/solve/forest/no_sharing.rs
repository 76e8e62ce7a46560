//! `no-sharing`: everything comes from the source. The baseline against which sharing is measured.

use super::attributes::{columns, nodes_with, without_empty};
use crate::model::ids::QueryId;
use crate::model::plan::Provider;
use crate::model::plan::{Body, Carving, Feed, Tree};
use crate::model::statement::{Column, Condition};
use crate::problem::Instance;
use crate::problem::Problem;
use crate::solve::{Attempt, Context, Outcome, Stop};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let holdings = instance.holdings(context.problem)?;
    for (stream, readers) in instance.streams.iter().zip(&holdings.readers).filter(|pair| !pair.1.queries.is_empty()) {
        let reached = instance.network.reached_from(stream.source);
        if let Some(&query) = readers.queries.iter().find(|&&query| !reached[instance.queries[query].at]) {
            return Ok(Outcome::Unknown(format!("the source does not reach {}", instance.query_name(query))));
        }
    }
    let tree = |column: Column| {
        let source = instance.streams[column.stream].source;
        let queries = holdings.readers[column.stream].queries.iter().copied().map(Provider::Query);
        let askers = nodes_with(instance, holdings, column, queries).into_iter().filter(|&node| node != source);
        Tree { column, links: askers.map(|node| (source, node)).collect() }
    };
    let queries = holdings.readers.iter().flat_map(|readers| &readers.queries);
    Ok(Outcome::Feasible(context.plan(match context.problem {
        Problem::SelectCarved => {
            let filters = |query: QueryId| instance.statement(&instance.queries[query]).inputs[0].filters.clone();
            Body::Carvings(
                queries
                    .map(|&query| Carving {
                        feed: Feed { query, from: Provider::Source },
                        condition: Condition::All(filters(query)),
                    })
                    .collect(),
            )
        }
        Problem::ProjectComposable | Problem::ProjectRelayed => {
            without_empty(columns(instance).into_iter().map(tree).collect())
        }
        _ => Body::Feeds(queries.map(|&query| Feed { query, from: Provider::Source }).collect()),
    })))
}

/// Hands in this plan, for a solver that has run out of time with no whole plan of its own.
pub fn offer(instance: &Instance, context: &Context) -> Result<(), Stop> {
    if let Outcome::Feasible(plan) = solve(instance, context)? {
        context.offer(plan);
    }
    Ok(())
}
