//! A plan drawn on its network.

mod dot;
mod layout;
mod svg;

use serde::{Deserialize, Serialize};

use crate::check::check_with_traffic;
use crate::error::{Error, InputError};
use crate::model::ids::NodeId;
use crate::problem::Instance;
use crate::problem::Plan;

pub const NODE_LIMIT: usize = 3000;

/// All that a picture needs, small enough for a row of results. Nodes go by their places in the list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drawing {
    /// Each name, with a position from 0 to 1000.
    nodes: Vec<(String, u16, u16)>,
    links: Vec<(u32, u32)>,
    sources: Vec<u32>,
    /// Those with a query or a sink.
    sinks: Vec<u32>,
    /// Those with a view or another operator.
    hosts: Vec<u32>,
    /// Sender, receiver, and bytes a second.
    flows: Vec<(u32, u32, f32)>,
}

impl Drawing {
    /// Refuses a plan that is not valid.
    pub fn new(instance: &Instance, plan: Option<&Plan>) -> Result<(Self, Option<f64>), Error> {
        let network = &instance.network;
        if network.len() > NODE_LIMIT {
            let cause = format!("it has {} nodes, and a drawing may have {NODE_LIMIT}", network.len());
            return Err(instance.locate(InputError::new("network", cause)).into());
        }
        let checked = plan.map(|plan| check_with_traffic(instance, plan)).transpose()?;
        if let Some(violation) = checked.as_ref().and_then(|it| it.0.violations.first()) {
            return Err(InputError::new("", format!("the plan is not valid: {violation}")).into());
        }
        let set = |nodes: &mut dyn Iterator<Item = NodeId>| {
            Vec::from_iter(nodes.map(|node| node.0).collect::<std::collections::BTreeSet<_>>())
        };
        let pinned = |kind: &'static str| {
            instance.spec.operators.iter().filter(move |it| it.kind == kind).filter_map(|it| it.at)
        };
        let working = checked
            .iter()
            .flat_map(|it| &it.0.usage)
            .flat_map(|usage| &usage.nodes)
            .map(|it| network.by_name[&it.node]);
        let mut links: Vec<_> =
            network.links.iter().flatten().map(|link| (link.from.min(link.to).0, link.from.max(link.to).0)).collect();
        links.sort_unstable();
        links.dedup();
        let flows = checked.iter().flat_map(|it| &it.1).filter(|flow| flow.0.0 != flow.0.1);
        let drawing = Self {
            nodes: network
                .names
                .iter()
                .zip(layout::positions(network))
                .map(|(name, [x, y])| (name.clone(), x, y))
                .collect(),
            links,
            sources: set(&mut instance.streams.iter().map(|stream| stream.source).chain(pinned("source"))),
            sinks: set(&mut instance.queries.iter().map(|query| query.at).chain(pinned("sink"))),
            hosts: set(&mut instance.views.iter().map(|view| view.at).chain(working)),
            flows: flows.map(|(&(from, to), &bytes)| (from.0, to.0, bytes.min(1e38) as f32)).collect(),
        };
        Ok((drawing, checked.and_then(|it| it.0.cost)))
    }

    pub fn size(&self) -> usize {
        self.nodes.len() + self.links.len() + self.flows.len()
    }

    pub fn heaviest_flow(&self) -> f32 {
        self.flows.iter().map(|flow| flow.2).fold(0.0, f32::max)
    }

    fn role(&self, node: u32) -> Role {
        let listed = [(&self.sources, Role::Source), (&self.sinks, Role::Sink), (&self.hosts, Role::Host)];
        listed.into_iter().find(|it| it.0.contains(&node)).map_or(Role::Plain, |it| it.1)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Source,
    Sink,
    Host,
    Plain,
}

const FLOW_COLOUR: &str = "#0072b2";
const LINK_COLOUR: &str = "#cfd5de";

impl Role {
    fn colour(self) -> &'static str {
        ["#d55e00", "#009e73", "#cc79a7", "#98a2b3"][self as usize]
    }
}

/// The area of a stroke, not its width, grows with the bandwidth, or light flows would vanish.
fn stroke_width(bytes: f32, heaviest: f32) -> f32 {
    0.7 + 4.3 * if heaviest > 0.0 { (bytes / heaviest).clamp(0.0, 1.0).sqrt() } else { 0.0 }
}
