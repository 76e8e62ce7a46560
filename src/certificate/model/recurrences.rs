//! A join query, or an attribute with relays, as the ways to have a set of its members at a site.
//!
//! A member alone starts at its home. A set *hops* from one site to another, or is merged from two parts at one site. For an
//! attribute the members are the nodes that ask for it, and hops go against the data, as in Dreyfus and Wagner's recurrence.

use super::forests::{Cargo, Forest, attribute_forests};
use crate::algo::bits::{self, Bits};
use crate::algo::graph::Arc;
use crate::error::InputError;
use crate::model::ids::NodeId;
use crate::model::units::{Bandwidth, Latency};
use crate::problem::join::JoinQuery;
use crate::problem::{Instance, Problem};

pub struct Hop {
    pub from: usize,
    pub to: usize,
    pub cost: f64,
}

pub struct Recurrence<'a> {
    /// By member. Only connected sets are made.
    pub neighbours: Vec<Bits>,
    /// By member, unless its node is down.
    homes: Vec<Option<usize>>,
    pub sites: usize,
    pub goal_site: usize,
    links: Vec<Arc>,
    bandwidth: Box<dyn Fn(Bits) -> Bandwidth + 'a>,
    /// With relays the sites are the nodes. Without, they are the members and then the query.
    has_relays: bool,
}

pub fn links_of(instance: &Instance) -> Result<Vec<Arc>, InputError> {
    instance.network.arcs().map_err(|cause| InputError::new("network", cause))
}

impl<'a> Recurrence<'a> {
    pub fn of_join(instance: &Instance, query: &'a JoinQuery, has_relays: bool) -> Result<Self, InputError> {
        let network = &instance.network;
        let nodes = query.sites();
        let site = |place: usize| if has_relays { nodes[place].index() } else { place };
        let mut links = Vec::new();
        if has_relays {
            links = links_of(instance)?;
        } else {
            let distances = network.table(&nodes, &nodes);
            for (from, to) in (0..query.len()).flat_map(|from| (0..nodes.len()).map(move |to| (from, to))) {
                links.push(Arc { from: from as u32, to: to as u32, length: distances.get(from, to).0 });
            }
            links.retain(|link| Latency(link.length).has_path());
        }
        Ok(Self {
            neighbours: query.neighbours.clone(),
            homes: (0..query.len()).map(|member| network.available[nodes[member]].then(|| site(member))).collect(),
            sites: if has_relays { network.len() } else { nodes.len() },
            goal_site: site(query.len()),
            links,
            bandwidth: Box::new(|set| query.bandwidth(set)),
            has_relays,
        })
    }

    /// One more site, which each holder reaches for nothing, is the goal.
    fn of_attribute(instance: &Instance, forest: &Forest, bandwidth: Bandwidth) -> Result<Self, InputError> {
        let (askers, holders) = forest.members.split_at(forest.receivers);
        if askers.len() > bits::CAPACITY {
            return Err(InputError::new("", format!("over {} nodes ask for one attribute", bits::CAPACITY)));
        }
        let goal_site = instance.network.len();
        let to_goal = |NodeId(from)| Arc { from, to: goal_site as u32, length: 0.0 };
        let against_data = links_of(instance)?.into_iter().map(Arc::reversed);
        Ok(Self {
            neighbours: (0..askers.len()).map(|member| bits::first(askers.len()) & !bits::single(member)).collect(),
            homes: askers.iter().map(|asker| Some(asker.node.index())).collect(),
            sites: goal_site + 1,
            goal_site,
            links: against_data.chain(holders.iter().map(|holder| to_goal(holder.node))).collect(),
            bandwidth: Box::new(move |_| bandwidth),
            has_relays: true,
        })
    }

    fn all(&self) -> Bits {
        bits::first(self.neighbours.len())
    }

    /// The connected sets, smallest first.
    pub fn sets(&self) -> Result<Vec<Bits>, InputError> {
        const STATE_LIMIT: usize = 20_000_000;
        bits::connected_sets(&self.neighbours, self.all(), STATE_LIMIT / self.sites)
            .ok_or_else(|| InputError::new("", "its recurrence has over 20 million pairs of set and site"))
    }

    /// The sets that must reach the goal's site.
    pub fn goals(&self) -> impl Iterator<Item = Bits> {
        bits::components(&self.neighbours, self.all())
    }

    /// The site that has `set` for nothing.
    pub fn start(&self, set: Bits) -> Option<usize> {
        self.homes[bits::lowest(set)].filter(|_| set.is_power_of_two())
    }

    fn is_own_site(&self, set: Bits, site: usize) -> bool {
        site != self.goal_site && bits::has(set, site)
    }

    /// Without relays, a set goes from the source of one of its members to a site outside it.
    pub fn hops(&self, set: Bits) -> impl Iterator<Item = Hop> {
        let bandwidth = (self.bandwidth)(set);
        let hop = move |link: &Arc| Hop {
            from: link.from as usize,
            to: link.to as usize,
            cost: (bandwidth * Latency(link.length)).0,
        };
        let leaves = move |hop: &Hop| self.is_own_site(set, hop.from) && !self.is_own_site(set, hop.to);
        self.links.iter().map(hop).filter(move |hop| self.has_relays || leaves(hop))
    }

    /// Where a set may be merged from two connected parts. Any number of parts can be merged two at a time.
    pub fn merging_sites(&self, set: Bits) -> Vec<usize> {
        let may_merge = |&site: &usize| self.has_relays || site == self.goal_site || self.is_own_site(set, site);
        (0..self.sites).filter(may_merge).collect()
    }
}

/// Those whose costs add up to the cost of a plan, or to less.
pub fn independent_recurrences(instance: &Instance, problem: Problem) -> Result<Vec<Recurrence<'_>>, InputError> {
    let mut recurrences = Vec::new();
    match problem {
        Problem::ProjectRelayed => {
            for forest in attribute_forests(instance, instance.holdings(problem)?) {
                let Cargo::Attribute(column) = forest.cargo else { continue };
                let bandwidth = instance.streams[column.stream].attribute_bandwidth(column.attribute);
                recurrences.push(Recurrence::of_attribute(instance, &forest, bandwidth)?);
            }
        }
        Problem::Join | Problem::JoinRelayed => {
            let mut is_read = vec![false; instance.streams.len()];
            for query in instance.joins()? {
                for member in &query.members {
                    if is_read[member.stream] {
                        return Err(InputError::new("", "two queries read one stream, so their costs do not add up"));
                    }
                    is_read[member.stream] = true;
                }
                recurrences.push(Recurrence::of_join(instance, query, problem.facts().relays)?);
            }
        }
        _ => return Err(InputError::new("", format!("{problem} has no recurrence"))),
    }
    Ok(recurrences)
}
