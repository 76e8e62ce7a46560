//! What is left of the running plan in this instance: the supplies that still exist and are allowed.
//!
//! Each supply is judged alone. Neither capacity nor a failure further upstream rules it out.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::holdings::Holdings;
use super::{Instance, PlanForm, Problem};
use crate::algo::{bits, sorted_set};
use crate::error::InputError;
use crate::model::ids::{AttributeId, NodeId, QueryId, StreamId, ViewId};
use crate::model::needs::{Need, Running, Supply};
use crate::model::plan::{Provider, Shipment};
use crate::model::region::EMPTY;
use crate::model::running::{NamedDeployment, NamedSend, NamedTree, RunningPlan};
use crate::model::statement::Column;
use crate::model::world::PlacementSpec;

pub const KEY: &str = "migration.plan";

/// The links of a supply that is there if each has a path.
struct Pending {
    need: Need,
    supplies: Vec<Supply>,
    links: Vec<(NodeId, NodeId)>,
    words: String,
}

fn places<'a, T>(items: &'a [T], name: impl Fn(&'a T) -> &'a str) -> FxHashMap<&'a str, usize> {
    items.iter().map(name).zip(0..).collect()
}

/// Each attribute with each node on which one of `providers` has it.
fn attributes_on_nodes(
    instance: &Instance,
    holdings: &Holdings,
    is_meant: impl Fn(Provider) -> bool,
) -> FxHashSet<Need> {
    let mut needs = FxHashSet::default();
    for stream in instance.stream_ids() {
        for provider in holdings.providers(stream).filter(|&provider| is_meant(provider)) {
            for attribute in holdings.held(provider, stream).columns.ones().map(AttributeId::new) {
                needs.insert(Need::Attribute(Column { stream, attribute }, instance.node_of(provider, stream)));
            }
        }
    }
    needs
}

/// The attributes that a source or a view holds, on its node.
pub fn held_attributes(instance: &Instance, problem: Problem) -> Result<FxHashSet<Need>, InputError> {
    if problem != Problem::ProjectComposable {
        return Ok(FxHashSet::default());
    }
    Ok(attributes_on_nodes(instance, instance.holdings(problem)?, |provider| provider.query().is_none()))
}

/// Whether `problem` re-plans, and the instance has a plan of its form. Under a limit, `current` serves as one.
pub(super) fn applies(spec: &PlacementSpec, problem: Problem) -> bool {
    let form = match spec.running {
        Some(RunningPlan::Trees(_)) => PlanForm::Trees,
        Some(RunningPlan::Feeds(_)) => PlanForm::Feeds,
        Some(RunningPlan::Joins(_)) => PlanForm::Joins,
        Some(RunningPlan::Hosts(_)) => PlanForm::Hosts,
        Some(RunningPlan::Runs(_)) => PlanForm::Runs,
        None if spec.change_limit.is_some() => PlanForm::Hosts,
        Some(RunningPlan::Other) | None => return false,
    };
    problem.replans() && problem.facts().form == form
}

pub(super) fn read(instance: &Instance, problem: Problem) -> Result<Option<Running>, InputError> {
    let spec = &instance.spec;
    if spec.change_limit.is_some() {
        problem.require_replanning("limits.changes", "re-planning")?;
    }
    if !applies(spec, problem) {
        let is_counted_on = spec.running.is_some() && spec.change_limit.is_some();
        return if is_counted_on { Err(other_form(problem)) } else { Ok(None) };
    }
    let mut reader = Reader::default();
    match &spec.running {
        Some(RunningPlan::Trees(trees)) => reader.read_trees(instance, trees)?,
        Some(RunningPlan::Feeds(feeds)) => reader.read_feeds(instance, problem, feeds)?,
        Some(RunningPlan::Joins(sends)) => reader.read_joins(instance, sends)?,
        Some(RunningPlan::Hosts(hosts)) => reader.read_hosts(instance, hosts)?,
        Some(RunningPlan::Runs(deployment)) => reader.read_runs(instance, deployment)?,
        Some(RunningPlan::Other) | None => reader.read_hosts(instance, &[])?,
    }
    let Reader { running } = reader;
    let held = held_attributes(instance, problem)?;
    if let Some(need) = running.kept.in_circles(|need| held.contains(&need)).first() {
        let cause = format!("no such plan can run: the supply of {} goes in a circle", instance.need_name(*need)?);
        return Err(InputError::new(KEY, cause));
    }
    Ok(Some(running))
}

#[derive(Default)]
struct Reader {
    running: Running,
}

impl Reader {
    fn keep_those_with_paths(&mut self, instance: &Instance, pending: Vec<Pending>) {
        let links: Vec<_> = pending.iter().flat_map(|own| &own.links).copied().collect();
        let mut distances = instance.network.distances(&links).into_iter();
        for Pending { need, supplies, links, words } in pending {
            let failed = distances.by_ref().take(links.len()).filter(|distance| !distance.has_path()).count();
            if supplies.is_empty() || failed > 0 {
                self.running.lapsed.insert(need, words);
            } else {
                self.running.kept.0.insert(need, sorted_set(supplies));
            }
        }
    }

    fn read_trees(&mut self, instance: &Instance, trees: &[NamedTree]) -> Result<(), InputError> {
        let holdings = instance.holdings(Problem::ProjectComposable)?;
        let asked = attributes_on_nodes(instance, holdings, |provider| provider.query().is_some());
        let held = held_attributes(instance, Problem::ProjectComposable)?;
        let streams = places(&instance.streams, |stream| &stream.name);
        let mut pending = Vec::new();
        for NamedTree { stream, attribute, links } in trees {
            let column = streams.get(stream.as_str()).and_then(|&stream| {
                let place = instance.streams[stream].attributes.iter().position(|own| own.name == *attribute)?;
                Some(Column { stream: StreamId::new(stream), attribute: AttributeId::new(place) })
            });
            let on = |name: &String| {
                let node = *instance.network.by_name.get(name)?;
                Some((Need::Attribute(column?, node), node))
            };
            for [from, to] in links {
                let words = format!("from {from}");
                let Some((need, receiver)) = on(to).filter(|(need, _)| asked.contains(need)) else {
                    self.running.vanished.push((format!("{stream}.{attribute} on {to}"), words));
                    continue;
                };
                let sender =
                    on(from).filter(|(own, _)| asked.contains(own) || held.contains(own)).map(|(_, node)| node);
                let supplies = sender.map(Supply::Sender).into_iter().collect();
                pending.push(Pending { need, supplies, links: Vec::from_iter(sender.zip(Some(receiver))), words });
            }
        }
        refuse_repeats(instance, &pending)?;
        self.keep_those_with_paths(instance, pending);
        Ok(())
    }

    fn read_feeds(
        &mut self,
        instance: &Instance,
        problem: Problem,
        feeds: &[(String, String)],
    ) -> Result<(), InputError> {
        let holdings = instance.holdings(problem)?;
        let mut regions = holdings.regions.clone();
        let queries = places(&instance.queries, |query| &query.id);
        let views = places(&instance.views, |view| &view.id);
        let mut by_query = BTreeMap::<&str, Vec<Option<Provider>>>::new();
        let mut names = FxHashMap::<&str, Vec<&str>>::default();
        for (index, (query, from)) in feeds.iter().enumerate() {
            let provider = match from.split_once(':') {
                Some(("query", id)) => queries.get(id).map(|&place| Provider::Query(QueryId::new(place))),
                Some(("view", id)) => views.get(id).map(|&place| Provider::View(ViewId::new(place))),
                _ if from == "source" => Some(Provider::Source),
                _ => {
                    let cause = format!("{from:?} is none of source, view:ID and query:ID");
                    return Err(InputError::new(format_args!("{KEY}.feeds[{index}].from"), cause));
                }
            };
            by_query.entry(query).or_default().push(provider);
            names.entry(query).or_default().push(from);
        }
        let mut pending = Vec::new();
        for (id, providers) in by_query {
            let words = format!("from {}", names[id].join(", "));
            if providers.len() > 1 && !problem.facts().composes {
                return Err(InputError::new(
                    KEY,
                    format!("query {id} is fed {words}, and {problem} allows one provider"),
                ));
            }
            let query = queries.get(id).map(|&place| QueryId::new(place));
            let Some(query) = query.filter(|&query| holdings.wanted(query).region != EMPTY) else {
                self.running.vanished.push((format!("query {id}"), words));
                continue;
            };
            let mut providers = sorted_set(providers.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default());
            let wanted = holdings.wanted(query);
            let held = |&provider: &Provider| holdings.held(provider, wanted.stream);
            let serves = if problem.facts().composes {
                providers.iter().all(|provider| holdings.piece(held(provider), wanted).is_some())
                    && holdings.is_covered(&mut regions, query, providers.iter().copied())?
            } else {
                matches!(&providers[..], [only] if holdings.contains(held(only), wanted))
            };
            if !serves {
                providers.clear();
            }
            let link = |&provider: &Provider| (instance.node_of(provider, wanted.stream), instance.queries[query].at);
            let links = providers.iter().map(link).collect();
            let supplies = providers.into_iter().map(Supply::Provider).collect();
            pending.push(Pending { need: Need::Query(query), supplies, links, words });
        }
        self.keep_those_with_paths(instance, pending);
        Ok(())
    }

    fn read_joins(&mut self, instance: &Instance, sends: &[NamedSend]) -> Result<(), InputError> {
        let joins = instance.joins()?;
        let queries = places(&instance.queries, |query| &query.id);
        let streams = places(&instance.streams, |stream| &stream.name);
        let mut pending = Vec::new();
        for NamedSend { query, stream, parent } in sends {
            let words = format!("to {}", parent.as_deref().unwrap_or("the query"));
            let place = queries.get(query.as_str()).copied();
            let member = |name: &str| joins[place?].member(StreamId::new(*streams.get(name)?));
            let (Some(place), Some(sender)) = (place, member(stream)) else {
                self.running.vanished.push((format!("{stream} for query {query}"), words));
                continue;
            };
            let join = &joins[place];
            let is_joined =
                |&other: &usize| join.components().any(|set| bits::has(set, sender) && bits::has(set, other));
            let receiver = match parent {
                None => Some((None, join.at)),
                Some(name) => {
                    let receiver = member(name).filter(is_joined).map(|other| &join.members[other]);
                    receiver.map(|receiver| (Some(receiver.stream), receiver.source))
                }
            };
            let sender = &join.members[sender];
            pending.push(Pending {
                need: Need::Stream(QueryId::new(place), sender.stream),
                supplies: receiver.iter().map(|&(parent, _)| Supply::Parent(parent)).collect(),
                links: receiver.iter().map(|&(_, node)| (sender.source, node)).collect(),
                words,
            });
        }
        refuse_repeats(instance, &pending)?;
        self.keep_those_with_paths(instance, pending);
        Ok(())
    }

    /// The nodes come from `current`, which follows the plan if there is one.
    fn read_hosts(&mut self, instance: &Instance, hosts: &[(String, String)]) -> Result<(), InputError> {
        let data = instance.placement()?;
        let network = &instance.network;
        for (id, node) in hosts {
            match data.dag.find(id) {
                None => self.running.vanished.push((id.clone(), format!("on {node}"))),
                Some(id) if data.current[id].is_none() => {
                    self.running.lapsed.insert(Need::Operator(id), format!("on {node}"));
                }
                Some(_) => {}
            }
        }
        for id in data.dag.ids() {
            let Some(node) = data.current[id] else { continue };
            if data.dag.operators[id].may_run_on(network, node) {
                self.running.kept.add(Need::Operator(id), Supply::Host(node));
            } else {
                self.running.lapsed.insert(Need::Operator(id), format!("on {}", network.name(node)));
            }
        }
        Ok(())
    }

    fn read_runs(&mut self, instance: &Instance, plan: &NamedDeployment) -> Result<(), InputError> {
        let data = instance.joint()?;
        let space = &data.space;
        let network = &instance.network;
        let mut operators = FxHashMap::default();
        let mut results = FxHashMap::default();
        for id in space.ids() {
            if let Some(identity) = &space.operators[id].provenance.identity {
                operators.insert(&identity.operator, id);
                results.extend(space.output[id].map(|result| (&identity.result, result)));
            }
        }
        // A name that the lineage has may stand for something else by now, so only the others count as names.
        let is_by_meaning = instance.has_rewrites();
        for (name, node) in &plan.runs {
            let id = match data.lineage.operators.get(name).filter(|_| is_by_meaning) {
                Some(identity) => operators.get(identity),
                None => space.by_id.get(name),
            };
            let (Some(&id), Some(&host)) = (id, network.by_name.get(node)) else {
                self.running.vanished.push((name.clone(), format!("on {node}")));
                continue;
            };
            self.running.runs.entry(id).or_default().push(host);
            let (need, supply) = match space.output[id] {
                Some(result) => (Need::Result(result, host), Supply::Run(id)),
                None => (Need::Sink(id), Supply::Host(host)),
            };
            if space.operators[id].may_run_on(network, host) {
                self.running.kept.add(need, supply);
                self.running.deployment.runs.push((id, host));
            } else {
                self.running.lapsed.insert(need, instance.supply_name(supply)?);
            }
        }
        for shipment in &plan.transfers {
            let words = format!("from {}", shipment.from);
            let result = match data.lineage.results.get(&shipment.result).filter(|_| is_by_meaning) {
                Some(identity) => results.get(identity),
                None => space.by_name.get(&shipment.result),
            };
            let (Some(&result), Some(&to)) = (result, network.by_name.get(&shipment.to)) else {
                self.running.vanished.push((format!("{} on {}", shipment.result, shipment.to), words));
                continue;
            };
            let is_open = |&from: &NodeId| {
                data.graph.link(from, to).is_some_and(|link| space.maker(result).may_cross(&data.graph.links[link]))
            };
            match network.by_name.get(&shipment.from).copied().filter(is_open) {
                Some(from) => {
                    self.running.kept.add(Need::Result(result, to), Supply::Sender(from));
                    self.running.deployment.transfers.push(Shipment { result, from, to });
                }
                None => {
                    self.running.lapsed.insert(Need::Result(result, to), words);
                }
            }
        }
        self.running.lapsed.retain(|&need, _| self.running.kept.get(need).is_none());
        Ok(())
    }
}

pub fn other_form(problem: Problem) -> InputError {
    let cause = format!(
        "{problem} cannot start from it: that takes a plan with `{}`, as its own have",
        problem.facts().form.key()
    );
    InputError::new(KEY, cause)
}

fn refuse_repeats(instance: &Instance, pending: &[Pending]) -> Result<(), InputError> {
    let mut seen = FxHashSet::default();
    match pending.iter().find(|own| !seen.insert(own.need)) {
        Some(own) => Err(InputError::new(KEY, format!("{} has two supplies", instance.need_name(own.need)?))),
        None => Ok(()),
    }
}
