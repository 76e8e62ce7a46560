//! A plan of any problem as steps on nodes: sources, views, operators and queries, each with the steps that it reads.

use std::collections::{BTreeMap, BTreeSet};

use super::step::{Role, Step, narrowed};
use crate::algo::bits;
use crate::analysis::account::Account;
use crate::check::{Item, Trace};
use crate::error::Error;
use crate::model::dag::Operator;
use crate::model::ids::{AttributeId, NodeId, QueryId, RegionId, StreamId};
use crate::model::plan::{Body, Feed, JoinTree, Provider, Transfer, Tree};
use crate::model::region::{FULL, Regions};
use crate::model::region_text::to_sql;
use crate::model::statement::{Column, QueryKind};
use crate::problem::holdings::{Content, Holdings};
use crate::problem::join::{JoinContent, JoinQuery, Members};
use crate::problem::{Instance, Plan, Problem};
use crate::report::numbers::percent;

/// A condition with more letters is given as the share of the stream that meets it.
const LONGEST_CONDITION: usize = 160;

#[derive(Default)]
pub struct Steps {
    pub list: Vec<Step>,
    /// The short name of each result: its operator, and the streams that it comes from.
    pub result_names: BTreeMap<String, String>,
    /// What each feed between two nodes carries, and the id of its query.
    pub feeds: BTreeMap<(NodeId, NodeId), Vec<(String, String)>>,
}

impl Steps {
    /// What the instance fixes: the streams' sources, then the views, then the queries.
    pub fn of_instance(instance: &Instance) -> Self {
        let sources = instance
            .streams
            .iter()
            .flat_map(|stream| stream.sources.iter().map(|source| Step::new(Role::Source, source.node, &stream.name)));
        let views = instance.views.iter().map(|view| Step::new(Role::View, view.at, &view.id));
        let queries = instance.queries.iter().map(|query| Step::new(Role::Query, query.at, &query.id));
        let listed = instance.spec.operators.iter().filter(|_| instance.queries.is_empty());
        let pinned = listed.filter_map(|operator| Some(operator_step(operator, operator.at?, None)));
        Self { list: sources.chain(views).chain(queries).chain(pinned).collect(), ..Self::default() }
    }

    /// `plan` is valid, and `trace` is the checker's.
    pub fn of_plan(instance: &Instance, plan: &Plan, trace: &Trace) -> Result<Self, Error> {
        let mut reader = Reader { instance, kind: plan.problem.kind(), steps: Self::of_instance(instance) };
        match &plan.body {
            Body::Placement(_) | Body::Deployment(_) => return Self::of_operators(instance, plan, trace),
            Body::Trees(trees) => reader.trees(instance.holdings(plan.problem)?, trees),
            Body::Feeds(feeds) => reader.feeds(instance.holdings(plan.problem)?, feeds, |regions, _, wanted, held| {
                regions.both(wanted, held).ok()
            }),
            Body::Carvings(carvings) => {
                let feeds: Vec<_> = carvings.iter().map(|carving| carving.feed).collect();
                let part = |regions: &mut Regions, feed: usize, _, _| regions.of(&carvings[feed].condition).ok();
                reader.feeds(instance.holdings(plan.problem)?, &feeds, part);
            }
            Body::Joins(trees) => {
                let queries = instance.joins()?;
                reader.joins(queries, trees.iter().flat_map(|tree| transfers(&queries[tree.query], tree)).collect());
            }
            Body::Transfers(transfers) => reader.joins(instance.joins()?, transfers.clone()),
        }
        Ok(reader.steps)
    }

    /// Operators have the numbers that `solve --all` and `check --all` print.
    fn of_operators(instance: &Instance, plan: &Plan, trace: &Trace) -> Result<Self, Error> {
        let operators = match plan.problem {
            Problem::Joint => &instance.joint()?.space.operators,
            _ => &instance.placement()?.dag.operators,
        };
        let runs = Account::new(instance, plan, usize::MAX)?.and_then(|account| account.operators);
        let mut numbers = BTreeMap::new();
        for (run, number) in runs.iter().flat_map(|runs| &runs.listed).zip(1..) {
            numbers.entry(run.result.as_str()).or_insert(number);
        }
        // By step of the trace: the step that made its result. A copy on a link has one input, which comes earlier.
        let (mut steps, mut makers, mut streams) = (Self::default(), Vec::<u32>::new(), Vec::<BTreeSet<String>>::new());
        for traced in &trace.0 {
            let inputs: Vec<_> = traced.inputs.iter().map(|&input| makers[input]).collect();
            let Item::Run(id, node) = traced.item else {
                makers.push(inputs[0]);
                continue;
            };
            let step =
                Step { inputs, ..operator_step(&operators[id], node, numbers.get(operators[id].result()).copied()) };
            let read = BTreeSet::from_iter(step.inputs.iter().flat_map(|&input| &streams[input as usize]).cloned());
            let name = match read.len() {
                0 => step.name.clone(),
                1 | 2 => format!("{} of {}", step.name, Vec::from_iter(read.iter().cloned()).join(" and ")),
                count => format!("{} of {count} streams", step.name),
            };
            steps.result_names.entry(operators[id].result().into()).or_insert(name);
            streams.push(if read.is_empty() { BTreeSet::from([step.name.clone()]) } else { read });
            makers.push(steps.list.len() as u32);
            steps.list.push(step);
        }
        Ok(steps)
    }
}

fn operator_step(operator: &Operator, node: NodeId, number: Option<usize>) -> Step {
    let label = operator.label.clone();
    let (role, name, detail): (_, String, _) = match operator.id.split_once(':') {
        _ if operator.is_sink() => (Role::Query, operator.query().into(), label),
        Some(("source", stream)) => (Role::Source, stream.into(), label),
        Some(("view", view)) => (Role::View, view.into(), label),
        _ if operator.is_source() => (Role::Source, operator.result().into(), label),
        _ => {
            let number = number.map(|number| format!("#{number} ")).unwrap_or_default();
            (Role::Operator, number + &operator.kind, label.or_else(|| Some(operator.id.clone())))
        }
    };
    let bandwidth = (!operator.is_sink()).then(|| narrowed(operator.flow()));
    let id = (role == Role::Operator).then(|| operator.id.clone());
    Step { operator: id, detail: detail.unwrap_or_default(), bandwidth, ..Step::new(role, node, &name) }
}

/// Each source sends on the join of all the streams that pass through it.
fn transfers(query: &JoinQuery, tree: &JoinTree) -> Vec<Transfer> {
    let parents: BTreeMap<_, _> = tree.sends.iter().copied().collect();
    let node = |stream: Option<StreamId>| {
        stream.and_then(|stream| query.member(stream)).map_or(query.at, |member| query.members[member].source)
    };
    let transfer = |&(sender, parent): &(StreamId, Option<StreamId>)| {
        let passes = |&start: &StreamId| std::iter::successors(Some(start), |at| parents[at]).any(|at| at == sender);
        let streams = parents.keys().copied().filter(passes).collect();
        Transfer { query: tree.query, streams, from: node(Some(sender)), to: node(parent) }
    };
    tree.sends.iter().map(transfer).collect()
}

/// Adds to the steps of an instance, whose streams have one source each.
struct Reader<'a> {
    instance: &'a Instance,
    kind: QueryKind,
    steps: Steps,
}

/// By node: the contents that have arrived there, each with the step that made it.
type Stock = BTreeMap<NodeId, BTreeMap<JoinContent, u32>>;

impl Reader<'_> {
    fn place(&self, provider: Provider, stream: StreamId) -> u32 {
        let (streams, views) = (self.instance.streams.len() as u32, self.instance.views.len() as u32);
        match provider {
            Provider::Source => stream.0,
            Provider::View(view) => streams + view.0,
            Provider::Query(query) => streams + views + query.0,
        }
    }

    fn step(&mut self, provider: Provider, stream: StreamId) -> &mut Step {
        let place = self.place(provider, stream);
        &mut self.steps.list[place as usize]
    }

    fn push(&mut self, step: Step) -> u32 {
        self.steps.list.push(step);
        self.steps.list.len() as u32 - 1
    }

    /// The columns of `content` for a project, and the condition of `region` for a select.
    fn describe(&self, content: &Content, regions: &Regions, region: RegionId) -> String {
        let stream = &self.instance.streams[content.stream];
        let text = match self.kind {
            _ if region == FULL && content.columns.is_full() => return format!("all of {}", stream.name),
            QueryKind::Project => {
                content.columns.ones().map(|column| &*stream.attributes[column].name).collect::<Vec<_>>().join(", ")
            }
            _ => match to_sql(stream, regions, region).filter(|text| text.len() <= LONGEST_CONDITION) {
                Some(condition) => condition,
                None => return format!("{} of {}", percent(regions.share(region)), stream.name),
            },
        };
        if self.instance.streams.len() > 1 { format!("{text} of {}", stream.name) } else { text }
    }

    fn describe_providers(&mut self, holdings: &Holdings) {
        for stream in self.instance.stream_ids() {
            for provider in holdings.providers(stream) {
                let content = holdings.held(provider, stream);
                if provider != Provider::Source {
                    self.step(provider, stream).detail =
                        self.describe(content, &holdings.regions[stream], content.region);
                }
                self.step(provider, stream).bandwidth = Some(narrowed(content.bandwidth.0));
            }
        }
    }

    /// `shipped` gives the region of the feed at a place, from those of its query and its provider.
    fn feeds(
        &mut self,
        holdings: &Holdings,
        feeds: &[Feed],
        shipped: impl Fn(&mut Regions, usize, RegionId, RegionId) -> Option<RegionId>,
    ) {
        self.describe_providers(holdings);
        let mut regions = holdings.regions.clone();
        for (at, &Feed { query, from }) in feeds.iter().enumerate() {
            let wanted = holdings.wanted(query);
            let (regions, input) = (&mut regions[wanted.stream], self.place(from, wanted.stream));
            let region = shipped(regions, at, wanted.region, holdings.held(from, wanted.stream).region);
            let what = region.map(|region| self.describe(wanted, regions, region));
            let link = (self.instance.node_of(from, wanted.stream), self.instance.queries[query].at);
            self.steps
                .feeds
                .entry(link)
                .or_default()
                .extend(what.map(|what| (what, self.instance.queries[query].id.clone())));
            let inputs = &mut self.step(Provider::Query(query), wanted.stream).inputs;
            inputs.extend((!inputs.contains(&input)).then_some(input));
        }
    }

    fn trees(&mut self, holdings: &Holdings, trees: &[Tree]) {
        self.describe_providers(holdings);
        let (instance, links) =
            (self.instance, BTreeMap::from_iter(trees.iter().map(|tree| (tree.column, &tree.links))));
        for stream in instance.stream_ids() {
            for (attribute, own) in instance.streams[stream].attributes.iter().enumerate() {
                let column = Column { stream, attribute: AttributeId::new(attribute) };
                let with_column =
                    holdings.providers(stream).filter(|&it| holdings.held(it, stream).columns.contains(attribute));
                let (askers, holders): (Vec<_>, Vec<_>) = with_column.partition(|it| matches!(it, Provider::Query(_)));
                let mut present: BTreeMap<_, _> =
                    holders.iter().rev().map(|&it| (instance.node_of(it, stream), self.place(it, stream))).collect();
                let links = links.get(&column).map_or(&[][..], |links| links);
                let bandwidth = Some(narrowed(instance.streams[stream].rate * own.width));
                let arrivals: Vec<_> = links
                    .iter()
                    .map(|&(_, to)| {
                        self.push(Step { bandwidth, ..Step::new(Role::Relay, to, &instance.column_name(column)) })
                    })
                    .collect();
                links.iter().zip(&arrivals).for_each(|(link, &arrival)| _ = present.entry(link.1).or_insert(arrival));
                for (link, &arrival) in links.iter().zip(&arrivals) {
                    self.steps.list[arrival as usize].inputs.extend(present.get(&link.0));
                }
                for asker in askers {
                    let (input, inputs) =
                        (present.get(&instance.node_of(asker, stream)), &mut self.step(asker, stream).inputs);
                    inputs.extend(input.filter(|input| !inputs.contains(input)));
                }
            }
        }
    }

    fn join_name(&self, query: &JoinQuery, set: Members) -> String {
        let names = bits::members(set).map(|member| &*self.instance.streams[query.members[member].stream].name);
        names.collect::<Vec<_>>().join(" ⋈ ")
    }

    /// The steps whose outputs make up `set` on `node`.
    fn parts(query: &JoinQuery, set: Members, node: NodeId, stock: &Stock) -> Option<Vec<u32>> {
        let arrived = stock.get(&node);
        let step = |part: Members| {
            let made = arrived.and_then(|arrived| arrived.get(&query.content(part)).copied());
            made.unwrap_or(query.members[bits::lowest(part)].stream.0)
        };
        Some(query.assemble(set, node, arrived.into_iter().flat_map(BTreeMap::keys))?.into_iter().map(step).collect())
    }

    fn joins(&mut self, queries: &[JoinQuery], mut waiting: Vec<Transfer>) {
        for (stream, id) in self.instance.streams.iter().zip(0..) {
            let width: f64 = stream.attributes.iter().map(|attribute| attribute.width).sum();
            self.step(Provider::Source, StreamId(id)).bandwidth = Some(narrowed(stream.rate * width));
        }
        let (mut stock, mut before) = (Stock::new(), usize::MAX);
        waiting.sort_by_key(|transfer| transfer.streams.len());
        while std::mem::replace(&mut before, waiting.len()) > waiting.len() {
            waiting.retain(|transfer| self.send(&queries[transfer.query], transfer, &mut stock).is_none());
        }
        for (query, id) in queries.iter().zip((0..).map(QueryId)) {
            let parts = query.components().flat_map(|set| Self::parts(query, set, query.at, &stock)).flatten();
            let (inputs, detail) = (BTreeSet::from_iter(parts), self.join_name(query, query.all()));
            let step = self.step(Provider::Query(id), StreamId(0));
            (step.inputs, step.detail) = (inputs.into_iter().collect(), detail);
        }
    }

    /// `None` if the sender does not have all the parts yet.
    fn send(&mut self, query: &JoinQuery, transfer: &Transfer, stock: &mut Stock) -> Option<()> {
        let set = query.set_of(&transfer.streams)?;
        let made = stock.get(&transfer.from).and_then(|arrived| arrived.get(&query.content(set)).copied());
        let inputs = made.map(|made| vec![made]).or_else(|| Self::parts(query, set, transfer.from, stock))?;
        let step = match inputs[..] {
            [only] => only,
            _ => {
                let join = Step::new(Role::Operator, transfer.from, &self.join_name(query, set));
                self.push(Step { bandwidth: Some(narrowed(query.bandwidth(set).0)), inputs, ..join })
            }
        };
        for node in [transfer.from, transfer.to] {
            stock.entry(node).or_default().entry(query.content(set)).or_insert(step);
        }
        Some(())
    }
}
