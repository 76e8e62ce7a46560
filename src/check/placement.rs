//! Plans that put operators on nodes and route their outputs.

use std::collections::{BTreeMap, BTreeSet};

use super::usage::{LinkUsage, Load, Move, NodeUsage, Usage};
use super::{Audit, Rule};
use crate::model::ids::{NodeId, OperatorId};
use crate::model::limits::{RESOURCES, fits};
use crate::model::plan::Placement;
use crate::model::units::Cost;
use crate::problem::Problem;
use crate::problem::placement::PlacementData;

/// `None` if the plan is too broken to have loads.
pub fn check(audit: &mut Audit, data: &PlacementData, problem: Problem, plan: &Placement) -> Option<Usage> {
    let hosts = hosts(audit, data, plan)?;
    let routes = routes(audit, data, plan, &hosts)?;
    let (instance, dag) = (audit.instance, &data.dag);
    let mut usage = Usage { nodes: node_loads(audit, data, &hosts), ..Usage::default() };
    let mut carried = BTreeMap::<usize, f64>::new();
    let mut copies = BTreeSet::new();
    for (index, (edge, route)) in dag.edges.iter().zip(&routes).enumerate() {
        let sender = &dag.operators[edge.from];
        let copy = if instance.spec.unicast { index } else { edge.from.index() };
        route
            .iter()
            .filter(|&&link| copies.insert((copy, link)))
            .for_each(|&link| *carried.entry(link).or_default() += sender.flow());
        if edge.weight > 0.0 {
            usage.latency.used +=
                edge.weight * route.iter().map(|&link| data.graph.links[link].delay(sender.width)).sum::<f64>();
        }
    }
    for (link, used) in carried.into_iter().map(|(link, used)| (&data.graph.links[link], used)) {
        let [from, to] = [link.from, link.to].map(|node| instance.network.name(node).to_owned());
        let bandwidth = Load { used, limit: link.bandwidth };
        hold(audit, Rule::Bandwidth, bandwidth, format_args!("the load of the link from {from:?} to {to:?}"));
        usage.network_usage += used * link.cost;
        usage.links.push(LinkUsage { from, to, bandwidth });
    }
    usage.latency.used += dag
        .ids()
        .map(|id| dag.weights[id] * dag.operators[id].latency / instance.network.host(hosts[id]).speed)
        .sum::<f64>();
    (usage.latency.limit, usage.state_moved.limit) = (instance.spec.latency_limit, f64::INFINITY);
    hold(audit, Rule::Latency, usage.latency, "the weighted tuple latency");
    if problem == Problem::Migration {
        moves(audit, data, &hosts, &mut usage);
    }
    audit.cost += Cost(usage.network_usage + usage.moves.iter().map(|it| it.cost).sum::<f64>());
    Some(usage)
}

fn hold(audit: &mut Audit, rule: Rule, Load { used, limit }: Load, what: impl std::fmt::Display) {
    if !fits(used, limit) {
        audit.breach(rule, format_args!("{what} is {used}, above its limit of {limit}"));
    }
}

fn hosts(audit: &mut Audit, data: &PlacementData, plan: &Placement) -> Option<Vec<NodeId>> {
    let network = &audit.instance.network;
    let mut hosts: Vec<_> = data.dag.operators.iter().map(|operator| operator.at).collect();
    plan.hosts.iter().for_each(|&(operator, node)| hosts[operator] = Some(node));
    let mut usable = true;
    for (operator, host) in data.dag.operators.iter().zip(&hosts) {
        let (id, kind) = (&operator.id, &operator.kind);
        let Some((node, name)) = host.map(|node| (node, network.name(node))) else {
            audit.breach(Rule::Unserved, format_args!("operator {id:?} has no node"));
            continue;
        };
        if let Some(at) = operator.at.filter(|&at| at != node) {
            audit
                .breach(Rule::Pinned, format_args!("operator {id:?} must run on {:?}, not {name:?}", network.name(at)));
        }
        if !network.available[node] {
            audit.breach(Rule::Availability, format_args!("operator {id:?} is on the unavailable node {name:?}"));
            usable = false;
        }
        if !network.host(node).supports(&operator.kind) {
            audit.breach(Rule::Support, format_args!("node {name:?} does not run {kind:?} operators, such as {id:?}"));
        }
    }
    hosts.into_iter().collect::<Option<_>>().filter(|_| usable)
}

/// The links of each edge.
fn routes(audit: &mut Audit, data: &PlacementData, plan: &Placement, hosts: &[NodeId]) -> Option<Vec<Vec<usize>>> {
    let (network, dag) = (&audit.instance.network, &data.dag);
    let name = |from: OperatorId, to: OperatorId| {
        format!("the route from {:?} to {:?}", dag.operators[from].id, dag.operators[to].id)
    };
    let mut stated = vec![None; dag.edges.len()];
    for route in &plan.routes {
        match dag.edge(route.from, route.to) {
            None => audit.breach(Rule::Route, format_args!("{} is for no edge of the DAG", name(route.from, route.to))),
            Some(edge) if stated[edge].replace(&route.path).is_some() => {
                audit.breach(Rule::Duplicate, format_args!("{} is given twice", name(route.from, route.to)))
            }
            Some(_) => {}
        }
    }
    let links_of = |(edge, path): (&crate::model::dag::Edge, Option<&Vec<NodeId>>)| {
        let (start, end, name) = (hosts[edge.from], hosts[edge.to], || name(edge.from, edge.to));
        let ends = || format!("from {:?} to {:?}", network.name(start), network.name(end));
        let Some(path) = path else {
            return data
                .graph
                .cheapest_route(start, end)
                .ok_or_else(|| (Rule::NoPath, format!("no path leads {}, for {}", ends(), name())));
        };
        if (path.first(), path.last()) != (Some(&start), Some(&end)) {
            return Err((Rule::Route, format!("{} must lead {}", name(), ends())));
        }
        if BTreeSet::from_iter(path).len() < path.len() {
            return Err((Rule::Cycle, format!("{} passes a node twice", name())));
        }
        let link = |hop: &[NodeId]| {
            data.graph.link(hop[0], hop[1]).ok_or_else(|| {
                let is_down = !network.available[hop[1]] || network.links_down.binary_search(&(hop[0], hop[1])).is_ok();
                let (rule, state) = if is_down {
                    (Rule::Availability, "is unavailable or unstable")
                } else {
                    (Rule::Route, "does not exist")
                };
                (
                    rule,
                    format!(
                        "{} takes the link from {:?} to {:?}, which {state}",
                        name(),
                        network.name(hop[0]),
                        network.name(hop[1])
                    ),
                )
            })
        };
        path.windows(2).map(link).collect()
    };
    let checked: Vec<_> = dag
        .edges
        .iter()
        .zip(stated)
        .map(links_of)
        .map(|links| links.map_err(|(rule, message)| audit.breach(rule, message)).ok())
        .collect();
    checked.into_iter().collect()
}

fn node_loads(audit: &mut Audit, data: &PlacementData, hosts: &[NodeId]) -> Vec<NodeUsage> {
    let (network, mut hosted) = (&audit.instance.network, BTreeMap::<NodeId, Vec<_>>::new());
    data.dag.operators.iter().zip(hosts).for_each(|(operator, &node)| hosted.entry(node).or_default().push(operator));
    let usage = |(id, operators): (NodeId, Vec<&crate::model::dag::Operator>)| {
        let node = network.name(id).to_owned();
        let [cpu, memory, power] = std::array::from_fn(|resource| {
            let load = Load {
                used: operators.iter().map(|it| it.needs[resource]).sum(),
                limit: network.host(id).capacity[resource],
            };
            hold(audit, Rule::Capacity, load, format_args!("the {} load of node {node:?}", RESOURCES[resource]));
            load
        });
        NodeUsage { node, operators: operators.iter().map(|it| it.id.clone()).collect(), cpu, memory, power }
    };
    hosted.into_iter().map(usage).collect()
}

fn moves(audit: &mut Audit, data: &PlacementData, hosts: &[NodeId], usage: &mut Usage) {
    let (network, spec) = (&audit.instance.network, &audit.instance.spec);
    for ((operator, old), &new) in data.dag.operators.iter().zip(&data.current).zip(hosts) {
        let Some(old) = old.filter(|&old| old != new) else { continue };
        let (state, lost, [from, to]) =
            (operator.state, !network.available[old], [old, new].map(|node| network.name(node).to_owned()));
        let distance = if lost || state == 0.0 { 0.0 } else { data.graph.costs_from(old)[new] };
        if distance.is_infinite() {
            audit.breach(
                Rule::NoPath,
                format_args!("the state of operator {:?} cannot move from {from:?} to {to:?}", operator.id),
            );
        }
        *if lost { &mut usage.state_lost } else { &mut usage.state_moved.used } += state;
        usage.moves.push(Move {
            operator: operator.id.clone(),
            from,
            to,
            state,
            lost: lost && state > 0.0,
            cost: state * distance / spec.horizon,
        });
    }
    usage.state_moved.limit = spec.state_limit;
    hold(audit, Rule::StateMoved, usage.state_moved, "the state that moves");
}

/// A pinned operator that is down, or that the pinned operators before it cannot reach.
pub fn why_infeasible(instance: &crate::Instance, data: &PlacementData) -> Option<String> {
    let (network, dag) = (&instance.network, &data.dag);
    let pinned = || dag.ids().filter_map(|id| Some((id, dag.operators[id].at?)));
    let place = |id: OperatorId, at: NodeId| format!("operator {:?} at {:?}", dag.operators[id].id, network.name(at));
    if let Some((id, at)) = pinned().find(|pin| !network.available[pin.1]) {
        return Some(format!("{}: its node is unavailable", place(id, at)));
    }
    pinned().filter(|pin| !dag.outgoing[pin.0].is_empty()).find_map(|(origin, start)| {
        let (reached, mut downstream) = (network.reached_from(start), vec![false; dag.operators.len()]);
        dag.order.iter().for_each(|&id| {
            downstream[id] = id == origin || dag.operators[id].inputs.iter().any(|&input| downstream[input])
        });
        let (id, at) = pinned().find(|&(id, at)| downstream[id] && !reached[at])?;
        Some(format!("{}: no path leads to it from {}", place(id, at), place(origin, start)))
    })
}
