//! Plans of runs and transfers.

use std::collections::{BTreeMap, BTreeSet};

use super::loads::{add_arrival, add_copies, add_move, add_runs, check_host, forgo, hold_moves, missing_link};
use super::usage::Usage;
use super::{Audit, Item, Rule, Trace};
use crate::model::ids::{NodeId, OperatorId, ResultId};
use crate::model::limits::Link;
use crate::model::needs::Running;
use crate::model::plan::{Deployment, Shipment};
use crate::model::supply::{Supply, in_turns};
use crate::model::units::Cost;
use crate::problem::joint::JointData;

/// When each result is first present on each node, in milliseconds.
type Presence = BTreeMap<(ResultId, NodeId), f64>;

/// When a run has its output, or `None` if an input is not present.
fn done(audit: &Audit, data: &JointData, present: &Presence, (id, node): (OperatorId, NodeId)) -> Option<f64> {
    let mut last: f64 = 0.0;
    for &input in &data.space.inputs[id] {
        last = last.max(*present.get(&(input, node))?);
    }
    Some(last + data.space.operators[id].latency / audit.instance.network.host(node).speed)
}

/// Starts from nothing, and adds what the runs and transfers give until nothing changes.
fn presence(
    audit: &Audit,
    data: &JointData,
    runs: &[(OperatorId, NodeId)],
    transfers: &[(ResultId, &Link)],
) -> Presence {
    let mut present = Presence::new();
    loop {
        let mut changed = false;
        let mut offer = |present: &mut Presence, place, time: Option<f64>| {
            if let Some(time) = time
                && present.get(&place).is_none_or(|&known| time < known)
            {
                present.insert(place, time);
                changed = true;
            }
        };
        for &(id, node) in runs {
            let time = done(audit, data, &present, (id, node));
            if let Some(result) = data.space.output[id] {
                offer(&mut present, (result, node), time);
            }
        }
        for &(result, link) in transfers {
            let time = present.get(&(result, link.from)).map(|sent| sent + link.delay(data.space.maker(result).width));
            offer(&mut present, (result, link.to), time);
        }
        if !changed {
            return present;
        }
    }
}

fn check_runs(audit: &mut Audit, data: &JointData, runs: &[(OperatorId, NodeId)], usage: &mut Usage) {
    let space = &data.space;
    let network = &audit.instance.network;
    let mut seen = BTreeSet::new();
    let mut counts = vec![0; space.operators.len()];
    for &(id, node) in runs {
        check_host(audit, &space.operators[id], node);
        counts[id] += 1;
        if !seen.insert((id, node)) {
            audit.breach(
                Rule::Duplicate,
                format_args!("{:?} runs on {:?} twice", space.operators[id].id, network.name(node)),
            );
        }
    }
    for id in space.ids().filter(|&id| space.operators[id].runs_once && counts[id] > 1) {
        let name = &space.operators[id].id;
        audit.breach(
            Rule::Duplicate,
            format_args!("{name:?} draws values, so it may run once, but has {} runs", counts[id]),
        );
    }
    for sink in space.sinks().filter(|&sink| counts[sink] != 1) {
        if counts[sink] == 0 && forgo(usage, &space.operators[sink]).is_some() {
            continue;
        }
        let rule = if counts[sink] == 0 { Rule::Unserved } else { Rule::Duplicate };
        audit.breach(
            rule,
            format_args!("sink {:?} must run once, but has {} runs", space.operators[sink].id, counts[sink]),
        );
    }
}

fn links_of<'d>(audit: &mut Audit, data: &'d JointData, transfers: &[Shipment]) -> Vec<(ResultId, &'d Link)> {
    let network = &audit.instance.network;
    let mut seen = BTreeSet::new();
    let mut links = Vec::new();
    for &Shipment { result, from, to } in transfers {
        let name = data.space.maker(result).result();
        if !seen.insert((result, from, to)) {
            let (from, to) = (network.name(from), network.name(to));
            audit.breach(Rule::Duplicate, format_args!("{name:?} goes from {from:?} to {to:?} twice"));
        } else if let Some(link) = data.graph.link(from, to) {
            links.push((result, &data.graph.links[link]));
        } else {
            let (rule, link) = missing_link(audit, from, to);
            audit.breach(rule, format_args!("{name:?} takes {link}"));
        }
    }
    links
}

/// Each result on a node comes by a way that brings it there first.
fn trace(audit: &Audit, data: &JointData, present: &Presence, plan: &Deployment) -> Trace {
    let space = &data.space;
    let link = |from, to| data.graph.link(from, to).expect("a valid plan has its links");
    let finish = |supply| match supply {
        Supply::Run(id, node) => done(audit, data, present, (id, node)).unwrap_or(0.0),
        Supply::Transfer(Shipment { result, from, to }) => {
            present[&(result, from)] + data.graph.links[link(from, to)].delay(space.maker(result).width)
        }
    };
    let is_first = |supply: Supply| supply.gives(space).is_some_and(|given| finish(supply) <= present[&given]);
    let mut supplies = Supply::all(plan);
    supplies.sort_by(|&a, &b| finish(a).total_cmp(&finish(b)));
    let mut trace = Trace::default();
    for turn in in_turns(space, supplies, is_first) {
        let item = match turn.supply {
            Supply::Run(id, node) => Item::Run(id, node),
            Supply::Transfer(Shipment { result, from, to }) => {
                Item::Copy { sender: space.makers[result][0], link: link(from, to), copy: 0 }
            }
        };
        trace.push(item, turn.inputs, finish(turn.supply));
    }
    trace
}

pub fn check(audit: &mut Audit, data: &JointData, running: Option<&Running>, plan: &Deployment) -> Usage {
    let Deployment { runs, transfers } = plan;
    let space = &data.space;
    let network = &audit.instance.network;
    let mut usage = Usage::default();
    check_runs(audit, data, runs, &mut usage);
    let transfers = links_of(audit, data, transfers);
    let present = presence(audit, data, runs, &transfers);
    for &(id, node) in runs {
        let operator = &space.operators[id];
        let name = network.name(node);
        for &input in space.inputs[id].iter().filter(|&&input| !present.contains_key(&(input, node))) {
            let rule = if operator.is_sink() { Rule::Unserved } else { Rule::NotHeld };
            let input = space.maker(input).result();
            audit.breach(rule, format_args!("{:?} runs on {name:?}, where {input:?} is not present", operator.id));
        }
        if operator.is_sink()
            && let Some(done) = done(audit, data, &present, (id, node))
        {
            add_arrival(audit, &mut usage, operator, done);
        }
    }
    for &(result, link) in &transfers {
        if !present.contains_key(&(result, link.from)) {
            let name = space.maker(result).result();
            let sender = network.name(link.from);
            audit.breach(Rule::NotHeld, format_args!("{name:?} is sent from {sender:?}, where it is not present"));
        }
    }
    if audit.parts.is_some() && audit.violations.is_empty() {
        audit.trace = trace(audit, data, &present, plan);
    }
    add_runs(audit, &mut usage, runs.iter().map(|&(id, node)| (&space.operators[id], node)));
    add_copies(audit, &mut usage, transfers.iter().map(|&(result, link)| (space.maker(result), link)));
    usage.latency.limit = f64::INFINITY;
    usage.state_moved.limit = f64::INFINITY;
    if let Some(running) = running {
        for &(id, node) in runs {
            let operator = &space.operators[id];
            if let Some((origin, distance)) = running.origin_of_state(network, &data.graph, operator, (id, node)) {
                add_move(audit, &mut usage, operator, [origin, node], distance);
            }
        }
        hold_moves(audit, &mut usage);
    }
    audit.cost += Cost(usage.cost(audit.instance.spec.objective));
    usage
}
