//! What each source, view and query holds, in the project and select problems.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::error::InputError;
use crate::model::ids::{ContentId, QueryId, RegionId, StreamId, ViewId};
use crate::model::plan::Provider;
use crate::model::region::{EMPTY, FULL, Regions, TooIntricate};
use crate::model::statement::{Output, QueryKind, Statement};
use crate::model::units::Bandwidth;
use crate::model::world::{Demand, World};

const SKETCH_BITS: usize = u64::BITS as usize;
/// A content cannot hold one whose bandwidth passes its own by this factor and this amount. Both are far above
/// rounding, so only the sets decide a close case.
const RELATIVE_SLACK: f64 = 1.001;
const ABSOLUTE_SLACK: f64 = 1e-250;

/// Some columns of some rows of a stream. A project keeps all rows, and a select all columns.
#[derive(Debug)]
pub struct Content {
    pub stream: StreamId,
    pub columns: FixedBitSet,
    pub region: RegionId,
    pub bandwidth: Bandwidth,
    /// Column `c` sets bit `c % 64`, which refutes most containments in one step.
    column_sketch: u64,
}

/// The queries and the available views of one stream.
#[derive(Clone, Debug, Default)]
pub struct Readers {
    /// Without those whose region is empty: they need nothing and hold nothing.
    pub queries: Vec<QueryId>,
    pub views: Vec<ViewId>,
}

#[derive(Debug)]
pub struct Holdings {
    /// Distinct. The whole of stream `s` is content `s`.
    pub contents: Vec<Content>,
    pub of_query: Vec<ContentId>,
    pub of_view: Vec<ContentId>,
    /// By stream.
    pub regions: Vec<Regions>,
    pub readers: Vec<Readers>,
    ids: FxHashMap<(StreamId, FixedBitSet, RegionId), ContentId>,
}

impl Holdings {
    pub fn new(world: &World, kind: QueryKind) -> Result<Self, InputError> {
        world.require_kind(kind)?;
        let streams = &world.streams;
        let mut holdings = Self {
            contents: Vec::new(),
            of_query: Vec::new(),
            of_view: Vec::new(),
            regions: streams.iter().map(Regions::new).collect(),
            readers: vec![Readers::default(); streams.len()],
            ids: FxHashMap::default(),
        };
        for stream in world.stream_ids() {
            holdings.intern(world, stream, &Output::All, FULL);
        }
        let mut of_statement = vec![None; world.statements.len()];
        let mut contents_of = |role: &str, demands: &[Demand]| -> Result<Vec<ContentId>, InputError> {
            let content_of = |demand: &Demand| {
                if let Some(known) = of_statement[demand.statement] {
                    return Ok(known);
                }
                let content =
                    holdings.content_of(world, world.statement(demand)).map_err(|cause| demand.error(role, cause))?;
                of_statement[demand.statement] = Some(content);
                Ok(content)
            };
            demands.iter().map(content_of).collect()
        };
        let of_query = contents_of("query", &world.queries)?;
        let of_view = contents_of("view", &world.views)?;
        let Self { contents, readers, .. } = &mut holdings;
        for (query, &id) in of_query.iter().enumerate() {
            let Content { stream, region, .. } = contents[id];
            if region != EMPTY {
                readers[stream].queries.push(QueryId::new(query));
            }
        }
        for (view, &id) in of_view.iter().enumerate() {
            let Content { stream, region, .. } = contents[id];
            if region != EMPTY && world.network.available[world.views[view].at] {
                readers[stream].views.push(ViewId::new(view));
            }
        }
        Ok(Self { of_query, of_view, ..holdings })
    }

    fn intern(&mut self, world: &World, id: StreamId, output: &Output, region: RegionId) -> ContentId {
        let stream = &world.streams[id];
        let mut columns = FixedBitSet::with_capacity(stream.attributes.len());
        match output {
            Output::Columns(listed) => {
                for column in listed {
                    columns.insert(column.attribute.index());
                }
            }
            _ => columns.insert_range(..),
        }
        *self.ids.entry((id, columns.clone(), region)).or_insert_with(|| {
            let width: f64 = columns.ones().map(|column| stream.attributes[column].width).sum();
            let column_sketch = columns.ones().fold(0, |sketch, column| sketch | 1 << (column % SKETCH_BITS));
            let share = if region == FULL { 1.0 } else { self.regions[id].share(region) };
            let bandwidth = Bandwidth(stream.rate * share * width);
            self.contents.push(Content { stream: id, columns, region, bandwidth, column_sketch });
            ContentId::new(self.contents.len() - 1)
        })
    }

    /// `statement` is a project or a select. Its content is added if it is new.
    pub fn content_of(&mut self, world: &World, statement: &Statement) -> Result<ContentId, TooIntricate> {
        let input = &statement.inputs[0];
        let region = self.regions[input.stream].of_all(&input.filters)?;
        Ok(self.intern(world, input.stream, &statement.output, region))
    }

    pub fn wanted(&self, query: QueryId) -> &Content {
        &self.contents[self.of_query[query]]
    }

    pub fn held_id(&self, provider: Provider, stream: StreamId) -> ContentId {
        match provider {
            Provider::Source => ContentId(stream.0),
            Provider::View(view) => self.of_view[view],
            Provider::Query(query) => self.of_query[query],
        }
    }

    pub fn held(&self, provider: Provider, stream: StreamId) -> &Content {
        &self.contents[self.held_id(provider, stream)]
    }

    /// The source, then the views, then the queries of `stream`.
    pub fn providers(&self, stream: StreamId) -> impl Iterator<Item = Provider> {
        let Readers { queries, views } = &self.readers[stream];
        let views = views.iter().copied().map(Provider::View);
        std::iter::once(Provider::Source).chain(views).chain(queries.iter().copied().map(Provider::Query))
    }

    pub fn contains(&self, outer: &Content, inner: &Content) -> bool {
        inner.column_sketch & !outer.column_sketch == 0
            && outer.stream == inner.stream
            && outer.bandwidth.0 * RELATIVE_SLACK + ABSOLUTE_SLACK >= inner.bandwidth.0
            && (inner.columns.len() <= SKETCH_BITS || inner.columns.is_subset(&outer.columns))
            && self.regions[inner.stream].contains(outer.region, inner.region)
    }

    /// Subtracts each provider's region from the query's, in a copy of its `regions`.
    pub fn is_covered(
        &self,
        regions: &mut [Regions],
        query: QueryId,
        providers: impl Iterator<Item = Provider>,
    ) -> Result<bool, InputError> {
        let wanted = self.wanted(query);
        let regions = &mut regions[wanted.stream];
        let mut missing = wanted.region;
        for provider in providers {
            let held = self.held(provider, wanted.stream);
            if held.stream == wanted.stream {
                missing = regions.without(missing, held.region).map_err(|cause| InputError::new("queries", cause))?;
            }
        }
        Ok(missing == EMPTY)
    }

    /// The bandwidth of the rows that two selects share, or `None` if they share none.
    pub fn piece(&self, a: &Content, b: &Content) -> Option<Bandwidth> {
        if a.stream != b.stream {
            return None;
        }
        let share = self.regions[a.stream].overlap(a.region, b.region)?;
        Some(Bandwidth(self.held(Provider::Source, a.stream).bandwidth.0 * share))
    }
}
