//! Limits on any network, under which an instance is feasible by construction. A [`Witness`] raises those that leave it no way,
//! and its delays set the deadlines.

use std::collections::BTreeMap;

use super::Draft;
use super::knobs::LEAST_HEADROOM;
use super::witness::{Amounts, Witness};
use crate::algo::random::Random;
use crate::error::InputError;
use crate::format::document::{InstanceDoc, LinkDoc};
use crate::model::dag::Operator;
use crate::model::ids::NodeId;
use crate::model::resources::CPU;
use crate::problem::Instance;
use crate::problem::placement::PlacementData;

/// A table or a plane is rewritten as a link for each pair, since only links have a bandwidth.
const MESH_LIMIT: usize = 300;
/// Keeps limits above zero where the workload needs nothing.
const LEAST_NEED: f64 = 1e-3;
/// At tightness 0, a deadline allows this share more than the witness takes.
const DEADLINE_SLACK: f64 = 0.25;
/// From the workload's needs, the lower the tighter. Nothing is drawn for a limit that is stated.
fn drawn_limits(instance: &Instance, data: &PlacementData, tightness: f64, random: &mut Random) -> Amounts {
    let network = &instance.network;
    let operators = &data.dag.operators;
    // From 16 times the room near tightness 0, down to just enough on average at 1.
    let room = if tightness > 0.0 { libm::pow(16.0, 1.0 - tightness) } else { f64::INFINITY };
    let mut drawn = |typical: f64| room * typical.max(LEAST_NEED) * random.real(0.5, 1.5);
    let mean_cpu = operators.iter().map(|operator| operator.needs.of(CPU)).sum::<f64>() / network.len() as f64;
    let mut cpu: Vec<_> = (0..network.len()).map(|node| network.host(NodeId::new(node)).limit(CPU)).collect();
    for limit in cpu.iter_mut().filter(|limit| limit.is_infinite()) {
        *limit = drawn(mean_cpu);
    }
    let sources: Vec<_> = operators.iter().filter(|operator| operator.is_source()).map(Operator::flow).collect();
    let mean_flow = sources.iter().sum::<f64>() / sources.len() as f64;
    let mut by_ends = BTreeMap::new();
    let mut bandwidth = Vec::new();
    for link in &data.graph.links {
        let ends = (link.from.min(link.to), link.from.max(link.to));
        let is_stated = link.bandwidth.is_finite();
        bandwidth.push(if is_stated {
            link.bandwidth
        } else {
            *by_ends.entry(ends).or_insert_with(|| drawn(mean_flow / 2.0))
        });
    }
    Amounts { cpu, bandwidth }
}

/// `headroom` times each of `loads`. What has little or none gets the mean of those that have any, so that plans have somewhere
/// else to go.
fn limits_from(loads: &Amounts, headroom: f64) -> Amounts {
    let scaled = |loads: &[f64]| {
        let loaded = loads.iter().filter(|&&load| load > 0.0).count().max(1);
        let mean = (loads.iter().sum::<f64>() / loaded as f64).max(LEAST_NEED);
        loads.iter().map(|load| headroom * load.max(mean)).collect()
    };
    Amounts { cpu: scaled(&loads.cpu), bandwidth: scaled(&loads.bandwidth) }
}

fn scale_rates(doc: &mut InstanceDoc, factor: f64) {
    for stream in &mut doc.streams {
        stream.rate *= factor;
    }
    for operator in &mut doc.operators {
        for figure in [&mut operator.rate, &mut operator.cpu, &mut operator.state].into_iter().flatten() {
            *figure *= factor;
        }
    }
}

/// Gives a table or a plane the links that it stands for.
fn list_links(doc: &mut InstanceDoc, knob: &str) -> Result<(), InputError> {
    if doc.network.nodes.len() > MESH_LIMIT {
        let cause = format!(
            "a table or a plane gets a link for each pair, so it may have {MESH_LIMIT} nodes; use a list of links"
        );
        return Err(InputError::new(knob, cause));
    }
    let bare = Instance::from_document(&InstanceDoc { network: doc.network.clone(), ..InstanceDoc::default() })?;
    let network = &bare.network;
    let is_symmetric = bare.network.is_symmetric();
    let arcs = network.arcs().map_err(|cause| InputError::new("network", cause))?;
    let links = arcs.iter().filter(|arc| !is_symmetric || arc.from < arc.to).map(|arc| LinkDoc {
        directed: (!is_symmetric).then_some(true),
        ..LinkDoc::new(network.name(NodeId(arc.from)), network.name(NodeId(arc.to)), arc.length)
    });
    doc.network.latency = None;
    doc.network.links = Some(links.collect());
    Ok(())
}

/// Applies the knobs `rate-scale`, `headroom`, `tightness` and `deadlines`. The last two add nothing at 0.
pub fn tighten(draft: &mut Draft) -> Result<(), InputError> {
    let Draft { knobs, doc, random, .. } = draft;
    if let Some(factor) = knobs.rate_scale {
        scale_rates(doc, factor);
    }
    let tightness = knobs.tightness.unwrap_or(0.0);
    let deadlines = knobs.deadlines.unwrap_or(0.0);
    let knob = match knobs.headroom {
        Some(_) if tightness > 0.0 => {
            return Err(InputError::new("headroom", "`tightness` sets the same limits; give one"));
        }
        Some(_) => "headroom",
        None if tightness > 0.0 => "tightness",
        None if deadlines > 0.0 => "deadlines",
        None => return Ok(()),
    };
    let sets_limits = tightness > 0.0 || knobs.headroom.is_some();
    if sets_limits && doc.network.links.is_none() {
        list_links(doc, knob)?;
    }
    let instance = Instance::from_document(doc)?;
    let data = instance.placement()?;
    let within = |limits: &Amounts| {
        let cause = "no plan was found within the limits that the network states; remove those, or ask for less";
        Witness::within(&instance.network, data, limits).ok_or_else(|| InputError::new(knob, cause))
    };
    let mut witness = within(&drawn_limits(&instance, data, tightness, random))?;
    let unlimited_loads = witness.loads();
    if knobs.headroom.is_some() {
        // One witness serves each headroom, so that more of it never takes a plan away.
        witness = within(&limits_from(&unlimited_loads, LEAST_HEADROOM))?;
    }
    witness.write_deadlines(doc, deadlines, 1.0 + DEADLINE_SLACK * (1.0 - tightness), random);
    if let Some(headroom) = knobs.headroom {
        witness.set_limits(&limits_from(&unlimited_loads, headroom));
    }
    if sets_limits && !witness.write_limits(doc) {
        return Err(InputError::new(
            knob,
            "the network already states a cpu for each node and a bandwidth for each link",
        ));
    }
    Ok(())
}
