//! `select-carved`: a provider may ship any part of what it holds, so each cell is a forest problem of its own.
//!
//! Exact by arborescences, and by Prim's algorithm if distances are symmetric. With k attributes, n queries make
//! O(nᵏ) cells: polynomial in the queries, and exponential in the attributes.

use std::collections::BTreeMap;

use super::classes::Class;
use super::span::Growth;
use super::{Served, serve_all};
use crate::algo::deadline::Deadline;
use crate::model::cells::cells;
use crate::model::ids::{QueryId, RegionId, StreamId};
use crate::model::plan::Provider;
use crate::model::plan::{Body, Carving, Feed};
use crate::model::region::{EMPTY, FULL, Regions, TooIntricate};
use crate::model::units::{Bandwidth, Cost};
use crate::problem::Instance;
use crate::problem::holdings::Holdings;
use crate::solve::{Attempt, Context, Stop};

const CONDITION_LIMIT: usize = 50_000_000;

/// A cell that some query wants.
#[derive(Clone)]
pub struct Cell {
    pub stream: StreamId,
    /// The source and the views that hold it, then the queries that want it.
    pub holders: Vec<Provider>,
    pub bandwidth: Bandwidth,
}

impl Cell {
    pub fn queries(&self) -> Vec<QueryId> {
        self.holders
            .iter()
            .filter_map(|holder| if let Provider::Query(query) = holder { Some(*query) } else { None })
            .collect()
    }
}

impl From<TooIntricate> for Stop {
    fn from(why: TooIntricate) -> Self {
        Self::TooLarge(why.to_string())
    }
}

pub fn prim(instance: &Instance, context: &Context) -> Attempt {
    super::solve_by(instance, context, Growth::Prim)
}

pub fn wanted_cells(holdings: &Holdings, context: &Context) -> Result<Vec<Cell>, Stop> {
    let mut found = Vec::new();
    for stream in (0..holdings.readers.len()).map(StreamId::new) {
        let providers: Vec<_> = holdings.providers(stream).collect();
        let regions: Vec<_> = providers.iter().map(|&provider| holdings.held(provider, stream).region).collect();
        let cells = cells(&holdings.regions[stream], FULL, &regions, context.deadline());
        let cells = cells.map_err(|why| context.in_time().err().unwrap_or(Stop::TooLarge(why.to_string())))?;
        let whole = holdings.held(Provider::Source, stream).bandwidth.0;
        let cells = cells.into_iter().map(|cell| Cell {
            stream,
            holders: cell.holders.iter().map(|&at| providers[at as usize]).collect(),
            bandwidth: Bandwidth(whole * cell.share),
        });
        found.extend(cells.filter(|cell| matches!(cell.holders.last(), Some(Provider::Query(_)))));
    }
    Ok(found)
}

fn serve(instance: &Instance, context: &Context, cells: &[Cell], growth: Growth) -> Served<Vec<Vec<Feed>>> {
    serve_all(cells, context, |cell, space| {
        let class = Class::new(instance, cell.queries());
        let outsiders = cell
            .holders
            .iter()
            .take_while(|holder| !matches!(holder, Provider::Query(_)))
            .map(|&it| (it, instance.node_of(it, cell.stream)));
        let (providers, nodes): (Vec<_>, Vec<_>) =
            outsiders.filter(|provider| instance.network.available[provider.1]).unzip();
        let entries = space.entries(&instance.network, &nodes, &class.nodes);
        class
            .serve((instance, context, space), &entries, growth, |place| providers[place])
            .map(|(feeds, length)| (feeds, cell.bandwidth * length))
    })
}

/// What the cells served in time cost. No plan of whole pieces is cheaper.
pub fn lower_bound(instance: &Instance, context: &Context) -> Option<Cost> {
    let cells = wanted_cells(instance.holdings(context.problem).ok()?, context).ok()?;
    Some(serve(instance, context, &cells, Growth::exact_on(&instance.network)).cost)
}

pub(super) fn carvings(instance: &Instance, context: &Context, growth: Growth) -> Result<Served, Stop> {
    super::no_sharing::offer(instance, context)?;
    let holdings = instance.holdings(context.problem)?;
    let cells = wanted_cells(holdings, context)?;
    let served = serve(instance, context, &cells, growth);
    let body = if served.stop.is_none() {
        body(holdings, &cells, &served.body, Some(context.deadline()))?
    } else {
        Body::Carvings(Vec::new())
    };
    Ok(served.map(|_| body))
}

/// Gives each of `cells`, which lie in `within` and agree on the `providers` before these, its region.
fn locate(
    regions: &mut Regions,
    within: RegionId,
    providers: &[(Provider, RegionId)],
    cells: Vec<(usize, &Cell)>,
    found: &mut [RegionId],
) -> Result<(), TooIntricate> {
    let mut open = vec![(within, 0, cells)];
    while let Some((within, done, cells)) = open.pop() {
        let Some(&(provider, held)) = providers.get(done).filter(|_| !cells.is_empty()) else {
            cells.iter().for_each(|cell| found[cell.0] = within);
            continue;
        };
        let (inside, outside): (Vec<_>, Vec<_>) =
            cells.into_iter().partition(|cell| cell.1.holders.binary_search(&provider).is_ok());
        if !inside.is_empty() {
            open.push((regions.both(within, held)?, done + 1, inside));
        }
        if !outside.is_empty() {
            open.push((regions.without(within, held)?, done + 1, outside));
        }
    }
    Ok(())
}

/// Gathers the cells of each feed into one condition. `feeds` are by cell.
pub fn body(
    holdings: &Holdings,
    cells: &[Cell],
    feeds: &[Vec<Feed>],
    deadline: Option<Deadline>,
) -> Result<Body, Stop> {
    let (mut regions, mut located) = (holdings.regions.clone(), vec![EMPTY; cells.len()]);
    for of_stream in cells.iter().enumerate().collect::<Vec<_>>().chunk_by(|a, b| a.1.stream == b.1.stream) {
        let stream = of_stream[0].1.stream;
        let providers: Vec<_> =
            holdings.providers(stream).map(|provider| (provider, holdings.held(provider, stream).region)).collect();
        locate(&mut regions[stream], FULL, &providers, of_stream.to_vec(), &mut located)?;
    }
    let (mut parts, mut budget) = (BTreeMap::<Feed, Vec<RegionId>>::new(), CONDITION_LIMIT);
    feeds
        .iter()
        .zip(located)
        .for_each(|(feeds, region)| feeds.iter().for_each(|&feed| parts.entry(feed).or_default().push(region)));
    let carving = |(feed, parts): (Feed, Vec<RegionId>)| {
        if deadline.is_some_and(Deadline::passed) {
            return Err(Stop::OutOfTime);
        }
        let regions = &mut regions[holdings.wanted(feed.query).stream];
        let region = regions.union(&parts)?;
        Ok(Carving { feed, condition: regions.condition(region, &mut budget).ok_or(TooIntricate)? })
    };
    parts.into_iter().map(carving).collect::<Result<_, _>>().map(Body::Carvings)
}
