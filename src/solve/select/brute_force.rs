//! `brute-force` for `select-composable`: every order of a stream's queries, and for each query every set of the
//! providers before it. Covering is decided by subtracting regions, so this also tests the cells that others use.
//!
//! Exact, in O(n! + n 2ᵖ) for n queries and p providers.

use crate::model::ids::{QueryId, RegionId, StreamId};
use crate::model::needs::{Need, Supply};
use crate::model::plan::{Body, Feed, Provider};
use crate::model::region::EMPTY;
use crate::problem::Instance;
use crate::problem::holdings::Holdings;
use crate::solve::budget::too_few_changes;
use crate::solve::replanning::{Served, share_changes};
use crate::solve::{Attempt, BRUTE_FORCE_LIMIT, Context, Outcome, Stop, forest};

const PROVIDER_LIMIT: f64 = 20.0;
/// The clock is read when so many queries are left to order, which is once in 720 orders.
const QUERIES_PER_LOOK_AT_CLOCK: usize = 6;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let holdings = instance.holdings(context.problem)?;
    let streams = || instance.stream_ids().filter(|&stream| !holdings.readers[stream].queries.is_empty());
    for stream in streams() {
        Stop::if_above(holdings.providers(stream).count() as f64, PROVIDER_LIMIT, "providers")?;
        let orders = (1..=holdings.readers[stream].queries.len()).map(|count| count as f64).product();
        Stop::if_above(orders, BRUTE_FORCE_LIMIT, "orders")?;
    }
    if context.budget.is_none() {
        forest::no_sharing::offer(instance, context)?;
    }
    let streams: Vec<_> = streams().collect();
    let options: Vec<_> =
        streams.iter().map(|&stream| options_of(instance, holdings, stream, context)).collect::<Result<_, _>>()?;
    let kept_needs: Vec<_> = options.iter().map(|all| all.iter().filter(|own| own.kept.is_some()).count()).collect();
    let changes = context.budget.map_or(0, |budget| budget.changes);
    let served = share_changes(&kept_needs, changes, |stream, changes| {
        let options = &options[stream];
        let picks = vec![0; options.len()];
        let mut listing = Listing { options, context, picks, best_picks: Vec::new(), best_cost: f64::INFINITY };
        listing.extend(0, 0.0, changes)?;
        Ok(listing.best_cost.is_finite().then_some(Served { cost: listing.best_cost, way: listing.best_picks }))
    })?;
    let Some(Served { cost, way }) = served else { return Ok(too_few_changes()) };
    let mut feeds = Vec::new();
    for (&stream, sets) in streams.iter().zip(way) {
        for (&query, set) in holdings.readers[stream].queries.iter().zip(sets) {
            for (place, from) in holdings.providers(stream).enumerate() {
                if set >> place & 1 == 1 {
                    feeds.push(Feed { query, from });
                }
            }
        }
    }
    Ok(Outcome::Optimal { plan: context.plan(Body::Feeds(feeds)), cost })
}

/// The ways to serve one query.
struct Options {
    /// By set of served queries.
    cheapest: Vec<Covering>,
    /// Its old supply, if to leave that is a change, with the set of queries that this needs.
    kept: Option<(Covering, usize)>,
}

/// By query of `stream`.
fn options_of(
    instance: &Instance,
    holdings: &Holdings,
    stream: StreamId,
    context: &Context,
) -> Result<Vec<Options>, Stop> {
    let queries = &holdings.readers[stream].queries;
    let providers: Vec<_> = holdings.providers(stream).collect();
    let of_query = |&query: &QueryId| {
        let subsets = subsets(instance, holdings, stream, &providers, query, context)?;
        let kept = context.budget.and_then(|budget| budget.kept.get(Need::Query(query))).map(|old| {
            let places = (0..providers.len()).filter(|&place| old.contains(&Supply::Provider(providers[place])));
            let set: usize = places.map(|place| 1 << place).sum();
            (Covering { providers: set, cost: subsets[set].cost }, set >> (providers.len() - queries.len()))
        });
        Ok(Options { cheapest: best_by_served(&subsets, providers.len(), queries.len()), kept })
    };
    queries.iter().map(of_query).collect()
}

/// What a set of providers leaves out of a query's region, and the cost of their pieces.
#[derive(Clone, Copy)]
struct Subset {
    missing: RegionId,
    cost: f64,
}

/// By set of providers, as bits.
fn subsets(
    instance: &Instance,
    holdings: &Holdings,
    stream: StreamId,
    providers: &[Provider],
    query: QueryId,
    context: &Context,
) -> Result<Vec<Subset>, Stop> {
    let wanted = holdings.wanted(query);
    let nodes: Vec<_> = providers.iter().map(|&provider| instance.node_of(provider, stream)).collect();
    let table = instance.network.table(&nodes, &[instance.queries[query].at]);
    let mut regions = holdings.regions[stream].clone();
    let mut subsets = vec![Subset { missing: wanted.region, cost: 0.0 }];
    for (place, &provider) in providers.iter().enumerate() {
        let held = holdings.held(provider, stream);
        let piece = holdings.piece(held, wanted).map_or(f64::INFINITY, |bandwidth| (bandwidth * table.get(place, 0)).0);
        for set in 0..subsets.len() {
            context.in_time()?;
            let Subset { missing, cost } = subsets[set];
            subsets.push(Subset { missing: regions.without(missing, held.region)?, cost: cost + piece });
        }
    }
    Ok(subsets)
}

/// A set of providers, as bits, that covers a query.
#[derive(Clone, Copy)]
struct Covering {
    providers: usize,
    cost: f64,
}

/// For each set of served queries, the cheapest cover among `subsets`. The queries are the last of the providers.
fn best_by_served(subsets: &[Subset], providers: usize, queries: usize) -> Vec<Covering> {
    let mut best = vec![Covering { providers: 0, cost: f64::INFINITY }; 1 << queries];
    for (set, subset) in subsets.iter().enumerate() {
        let feeders = set >> (providers - queries);
        if subset.missing == EMPTY && subset.cost < best[feeders].cost {
            best[feeders] = Covering { providers: set, cost: subset.cost };
        }
    }
    // A cover need not use every query that is served.
    for feeder in 0..queries {
        for served in 0..best.len() {
            let without = best[served & !(1 << feeder)];
            if without.cost < best[served].cost {
                best[served] = without;
            }
        }
    }
    best
}

struct Listing<'a> {
    /// By query.
    options: &'a [Options],
    context: &'a Context<'a>,
    /// By query: its set of providers.
    picks: Vec<usize>,
    best_picks: Vec<usize>,
    best_cost: f64,
}

impl Listing<'_> {
    /// Tries every order of the queries that are not `served`. Those that are have this `cost`, and leave so many
    /// `changes`.
    fn extend(&mut self, served: usize, cost: f64, changes: usize) -> Result<(), Stop> {
        let waiting = self.picks.len() - served.count_ones() as usize;
        if waiting == QUERIES_PER_LOOK_AT_CLOCK {
            self.context.in_time()?;
        }
        if waiting == 0 && cost < self.best_cost {
            self.best_cost = cost;
            self.best_picks.clone_from(&self.picks);
        }
        for query in (0..self.picks.len()).filter(|query| served >> query & 1 == 0) {
            let Options { cheapest, kept } = &self.options[query];
            let anew = changes.checked_sub(kept.is_some().into()).map(|left| (cheapest[served], left));
            let as_before =
                kept.filter(|&(_, feeders)| feeders & !served == 0).map(|(covering, _)| (covering, changes));
            for (covering, left) in anew.into_iter().chain(as_before) {
                self.picks[query] = covering.providers;
                self.extend(served | 1 << query, cost + covering.cost, left)?;
            }
        }
        Ok(())
    }
}
