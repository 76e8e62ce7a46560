//! The plan format. `docs/formats.md` describes it.

use std::borrow::Cow;
use std::path::Path;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file;
use super::json::{self, Pairs};
use crate::error::{Error, InputError, unknown};
use crate::model::ids::{AttributeId, NodeId, OperatorId, QueryId, StreamId, ViewId};
use crate::model::plan::Provider;
use crate::model::plan::{Body, Carving, Feed, JoinTree, Placement, Route, Transfer, Tree};
use crate::model::region::{Regions, TooIntricate};
use crate::model::region_text::to_sql;
use crate::model::statement::{Column, Condition};
use crate::problem::Instance;
use crate::problem::Plan;
use crate::problem::PlanForm;
use crate::problem::Problem;
use crate::sql::{self, Catalog, Dialect, Script};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
enum PlanFormat {
    #[default]
    #[serde(rename = "streamgrid-plan/1")]
    First,
}

// Borrowed where it can be: a plan can hold millions.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

fn name(text: &str) -> Name<'_> {
    Name(text.into())
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(rename = "Plan")]
struct PlanDoc<'a> {
    #[serde(default)]
    format: PlanFormat,
    #[schemars(schema_with = "problem_schema")]
    problem: Problem,
    /// For the reader only. The checker works out its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Value>,
    /// An exact external solver's claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    bound: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trees: Option<Vec<TreeDoc<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    feeds: Option<Vec<FeedDoc<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    joins: Option<Vec<JoinDoc<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transfers: Option<Vec<TransferDoc<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hosts: Option<Pairs<Name<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    routes: Option<Vec<RouteDoc<'a>>>,
    /// For the reader only.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(rename = "Route")]
struct RouteDoc<'a> {
    from: Name<'a>,
    to: Name<'a>,
    path: Vec<Name<'a>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(rename = "Tree")]
struct TreeDoc<'a> {
    stream: Name<'a>,
    attribute: Name<'a>,
    links: Vec<[Name<'a>; 2]>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(rename = "Feed")]
struct FeedDoc<'a> {
    query: Name<'a>,
    from: Name<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    r#where: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(rename = "Transfer")]
struct TransferDoc<'a> {
    query: Name<'a>,
    streams: Vec<Name<'a>>,
    from: Name<'a>,
    to: Name<'a>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields, bound(deserialize = "'de: 'a"))]
#[schemars(rename = "Join")]
struct JoinDoc<'a> {
    query: Name<'a>,
    sends: Pairs<Option<Name<'a>>>,
}

fn problem_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"enum": Problem::ALL})
}

pub fn schema() -> schemars::Schema {
    schemars::schema_for!(PlanDoc)
}

/// Looks names up, and notes those that the instance does not have.
struct Names<'a> {
    instance: &'a Instance,
    streams: FxHashMap<&'a str, usize>,
    queries: FxHashMap<&'a str, usize>,
    views: FxHashMap<&'a str, usize>,
    unknown: Vec<String>,
}

/// Each suggestion compares with every known name, so only the first few misses get one.
const SUGGESTIONS: usize = 10;

fn note<'a, T>(misses: &mut Vec<String>, kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Option<T> {
    misses.push(unknown(kind, name, known.take(if misses.len() < SUGGESTIONS { usize::MAX } else { 0 })));
    None
}

fn find(misses: &mut Vec<String>, kind: &str, name: &str, known: &FxHashMap<&str, usize>) -> Option<usize> {
    known.get(name).copied().or_else(|| note(misses, kind, name, known.keys().copied()))
}

impl<'a> Names<'a> {
    fn new(instance: &'a Instance) -> Self {
        Self {
            instance,
            streams: instance.streams.iter().map(|stream| stream.name.as_str()).zip(0..).collect(),
            queries: instance.queries.iter().map(|query| query.id.as_str()).zip(0..).collect(),
            views: instance.views.iter().map(|view| view.id.as_str()).zip(0..).collect(),
            unknown: Vec::new(),
        }
    }

    fn node(&mut self, name: &str) -> Option<NodeId> {
        let network = &self.instance.network;
        let known = network.names.iter().map(String::as_str);
        network.by_name.get(name).copied().or_else(|| note(&mut self.unknown, "node", name, known))
    }

    fn stream(&mut self, name: &str) -> Option<StreamId> {
        find(&mut self.unknown, "stream", name, &self.streams).map(StreamId::new)
    }

    fn query(&mut self, name: &str) -> Option<QueryId> {
        find(&mut self.unknown, "query", name, &self.queries).map(QueryId::new)
    }

    fn operator(&mut self, id: &str) -> Option<OperatorId> {
        let known = &self.instance.placement().ok()?.dag.by_id;
        known.get(id).copied().or_else(|| note(&mut self.unknown, "operator", id, known.keys().map(String::as_str)))
    }

    fn route(&mut self, doc: &RouteDoc) -> Option<Route> {
        let path = doc.path.iter().map(|node| self.node(&node.0)).collect::<Option<_>>()?;
        Some(Route { from: self.operator(&doc.from.0)?, to: self.operator(&doc.to.0)?, path })
    }

    fn provider(&mut self, name: &str) -> Option<Provider> {
        match name.split_once(':') {
            Some(("query", id)) => self.query(id).map(Provider::Query),
            Some(("view", id)) => {
                find(&mut self.unknown, "view", id, &self.views).map(|view| Provider::View(ViewId::new(view)))
            }
            _ if name == "source" => Some(Provider::Source),
            _ => note(&mut self.unknown, "provider", name, ["source", "view:ID", "query:ID"].into_iter()),
        }
    }

    fn tree(&mut self, doc: &TreeDoc) -> Option<Tree> {
        let stream = self.stream(&doc.stream.0)?;
        let mut known = self.instance.streams[stream].attributes.iter().map(|attribute| attribute.name.as_str());
        let all = known.clone();
        let found = known.position(|name| name == doc.attribute.0);
        let attribute =
            AttributeId::new(found.or_else(|| note(&mut self.unknown, "attribute", &doc.attribute.0, all))?);
        let links = doc.links.iter().filter_map(|[from, to]| self.node(&from.0).zip(self.node(&to.0))).collect();
        Some(Tree { column: Column { stream, attribute }, links })
    }

    fn feed(&mut self, doc: &FeedDoc) -> Option<Feed> {
        Some(Feed { query: self.query(&doc.query.0)?, from: self.provider(&doc.from.0)? })
    }

    /// Without a condition, a feed carries all that its query wants.
    fn carving(&mut self, catalog: &Catalog, doc: &FeedDoc, index: usize) -> Option<Result<Carving, InputError>> {
        let (instance, feed) = (self.instance, self.feed(doc)?);
        let whole = || Ok(Condition::All(instance.statement(&instance.queries[feed.query]).inputs[0].filters.clone()));
        let condition = doc
            .r#where
            .as_ref()
            .map_or_else(whole, |text| sql::condition(catalog, instance.stream_of(feed.query), text));
        Some(
            condition
                .map(|condition| Carving { feed, condition })
                .map_err(|cause| InputError::new(format_args!("feeds[{index}].where"), cause)),
        )
    }

    fn transfer(&mut self, doc: &TransferDoc) -> Option<Transfer> {
        let mut streams = doc.streams.iter().map(|stream| self.stream(&stream.0)).collect::<Option<Vec<_>>>()?;
        streams.sort_unstable();
        streams.dedup();
        Some(Transfer {
            query: self.query(&doc.query.0)?,
            streams,
            from: self.node(&doc.from.0)?,
            to: self.node(&doc.to.0)?,
        })
    }

    fn join(&mut self, doc: &JoinDoc) -> Option<JoinTree> {
        let query = self.query(&doc.query.0)?;
        let send = |(stream, parent): &(String, Option<Name>)| match parent {
            Some(parent) => Some((self.stream(stream)?, Some(self.stream(&parent.0)?))),
            None => Some((self.stream(stream)?, None)),
        };
        Some(JoinTree { query, sends: doc.sends.0.iter().filter_map(send).collect() })
    }
}

impl Plan {
    /// Reads a plan file for `instance`.
    pub fn load(instance: &Instance, path: impl AsRef<Path>) -> Result<Self, Error> {
        file::read_with(path.as_ref(), |text| Self::parse(instance, &text))
    }

    /// Reads a plan in the format `streamgrid-plan/1`. Whether it is valid is for [`check`](crate::check()) to say.
    pub fn from_json(instance: &Instance, text: &str) -> Result<Self, Error> {
        Ok(Self::parse(instance, text)?)
    }

    fn parse(instance: &Instance, text: &str) -> Result<Self, InputError> {
        let doc: PlanDoc = json::parse(text)?;
        let wanted = doc.problem.facts().form.key();
        let present = [
            ("trees", doc.trees.is_some()),
            ("feeds", doc.feeds.is_some()),
            ("joins", doc.joins.is_some()),
            ("transfers", doc.transfers.is_some()),
            ("hosts", doc.hosts.is_some()),
            ("routes", doc.routes.is_some() && wanted != "hosts"),
        ];
        if let Some((stray, _)) = present.into_iter().find(|&(key, present)| present && key != wanted) {
            return Err(InputError::new(stray, format!("a plan for {} has `{wanted}`, not `{stray}`", doc.problem)));
        }
        let conditional = doc.feeds.iter().flatten().position(|feed| feed.r#where.is_some());
        if let Some(index) = conditional.filter(|_| doc.problem.facts().form != PlanForm::Carvings) {
            return Err(InputError::new(
                format_args!("feeds[{index}].where"),
                "only a plan for select-carved has conditions",
            ));
        }
        let mut names = Names::new(instance);
        let body = match doc {
            PlanDoc { trees: Some(trees), .. } => {
                Body::Trees(trees.iter().filter_map(|tree| names.tree(tree)).collect())
            }
            PlanDoc { hosts: Some(hosts), routes, .. } => Body::Placement(Placement {
                hosts: hosts
                    .0
                    .iter()
                    .filter_map(|(operator, node)| names.operator(operator).zip(names.node(&node.0)))
                    .collect(),
                routes: routes.iter().flatten().filter_map(|route| names.route(route)).collect(),
            }),
            PlanDoc { feeds: Some(feeds), problem: Problem::SelectCarved, .. } => {
                instance.prepare(doc.problem)?;
                let script = Script::default();
                let catalog = Catalog::new(&instance.streams, &script, Dialect::Model);
                Body::Carvings(
                    feeds
                        .iter()
                        .enumerate()
                        .filter_map(|(index, feed)| names.carving(&catalog, feed, index))
                        .collect::<Result<_, _>>()?,
                )
            }
            PlanDoc { transfers: Some(transfers), .. } => {
                Body::Transfers(transfers.iter().filter_map(|it| names.transfer(it)).collect())
            }
            PlanDoc { feeds: Some(feeds), .. } => {
                Body::Feeds(feeds.iter().filter_map(|feed| names.feed(feed)).collect())
            }
            PlanDoc { joins: Some(joins), .. } => {
                Body::Joins(joins.iter().filter_map(|join| names.join(join)).collect())
            }
            _ => {
                return Err(InputError::new(
                    "",
                    format!("missing key `{wanted}`, which a plan for {} needs", doc.problem),
                ));
            }
        };
        Ok(Self { problem: doc.problem, body, unknown_names: names.unknown })
    }

    /// The plan in the format `streamgrid-plan/1`. Fails if it was not made for `instance`.
    pub fn to_json(&self, instance: &Instance) -> Result<String, Error> {
        Ok(json::to_string(&self.document(instance)?))
    }

    pub(crate) fn save(
        &self,
        instance: &Instance,
        cost: Option<f64>,
        usage: Option<&impl Serialize>,
        path: &Path,
    ) -> Result<(), Error> {
        let doc = PlanDoc {
            cost: cost.map(Value::from),
            usage: usage.and_then(|usage| serde_json::to_value(usage).ok()),
            ..self.document(instance)?
        };
        file::write_whole(path, |out| json::write(out, &doc))
    }

    fn document<'a>(&self, instance: &'a Instance) -> Result<PlanDoc<'a>, InputError> {
        if let Some(unknown_id) = self.unknown_ids(instance).first() {
            return Err(InputError::new("plan", unknown_id));
        }
        let stream = |stream: StreamId| name(&instance.streams[stream].name);
        let query = |query: QueryId| name(&instance.queries[query].id);
        let tree = |tree: &Tree| TreeDoc {
            stream: stream(tree.column.stream),
            attribute: name(&instance.streams[tree.column.stream].attributes[tree.column.attribute].name),
            links: tree
                .links
                .iter()
                .map(|&(from, to)| [from, to].map(|node| name(instance.network.name(node))))
                .collect(),
        };
        let feed = |feed: &Feed| FeedDoc {
            r#where: None,
            query: query(feed.query),
            from: match feed.from {
                Provider::Source => name("source"),
                Provider::View(view) => Name(format!("view:{}", instance.views[view].id).into()),
                Provider::Query(other) => Name(format!("query:{}", instance.queries[other].id).into()),
            },
        };
        let join = |join: &JoinTree| JoinDoc {
            query: query(join.query),
            sends: Pairs(join.sends.iter().map(|&(from, to)| (stream(from).0.into_owned(), to.map(stream))).collect()),
        };
        let mut doc = PlanDoc {
            format: PlanFormat::First,
            problem: self.problem,
            cost: None,
            bound: None,
            trees: None,
            feeds: None,
            joins: None,
            transfers: None,
            hosts: None,
            routes: None,
            usage: None,
        };
        match &self.body {
            Body::Trees(trees) => doc.trees = Some(trees.iter().map(tree).collect()),
            Body::Placement(Placement { hosts, routes }) => {
                let (operators, node) =
                    (&instance.placement()?.dag.operators, |node: NodeId| name(instance.network.name(node)));
                let route = |it: &Route| RouteDoc {
                    from: name(&operators[it.from].id),
                    to: name(&operators[it.to].id),
                    path: it.path.iter().copied().map(node).collect(),
                };
                doc.hosts = Some(Pairs(
                    hosts.iter().map(|&(operator, host)| (operators[operator].id.clone(), node(host))).collect(),
                ));
                doc.routes = Some(routes.iter().map(route).collect());
            }
            Body::Carvings(carvings) => {
                let mut regions: Vec<_> = instance.streams.iter().map(Regions::new).collect();
                let carving = |it: &Carving| {
                    let stream = instance.stream_of(it.feed.query);
                    let region = regions[stream].of(&it.condition)?;
                    Ok(FeedDoc {
                        r#where: Some(to_sql(&instance.streams[stream], &regions[stream], region).ok_or(TooIntricate)?),
                        ..feed(&it.feed)
                    })
                };
                doc.feeds = Some(
                    carvings
                        .iter()
                        .map(carving)
                        .collect::<Result<_, TooIntricate>>()
                        .map_err(|cause| InputError::new("plan", cause))?,
                );
            }
            Body::Transfers(transfers) => {
                let node = |node: NodeId| name(instance.network.name(node));
                let transfer = |it: &Transfer| TransferDoc {
                    query: query(it.query),
                    streams: it.streams.iter().copied().map(stream).collect(),
                    from: node(it.from),
                    to: node(it.to),
                };
                doc.transfers = Some(transfers.iter().map(transfer).collect());
            }
            Body::Feeds(feeds) => doc.feeds = Some(feeds.iter().map(feed).collect()),
            Body::Joins(joins) => doc.joins = Some(joins.iter().map(join).collect()),
        }
        Ok(doc)
    }
}

json::objects!(TransferDoc<'a>, PlanDoc<'a>, RouteDoc<'a>, TreeDoc<'a>, FeedDoc<'a>, JoinDoc<'a>);
