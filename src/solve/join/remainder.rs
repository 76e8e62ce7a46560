//! A lower bound on the rest of a join tree, once a set S of streams is joined at some site.
//!
//! The source of each other stream still sends once, and so does that site if it is in S. Those links form a tree with
//! the query's node. Each carries either a superset of S or a set outside S, and the bandwidth of both kinds has a lower
//! bound. So the rest costs at least a minimum spanning tree under those bandwidths.

use super::task::Task;
use crate::algo::bits;
use crate::model::units::{Bandwidth, Latency};
use crate::problem::join::Members;

/// The bound takes quadratic time for each set, and queries with more streams have few sets or far too many.
const MOST_STREAMS: usize = 48;
/// Keeps the bound below the truth in spite of rounding.
const SAFELY: f64 = 1.0 - 1e-12;

/// A site that must still send, in the order in which Prim's algorithm joins them.
#[derive(Clone, Copy, Default)]
struct Sender {
    site: usize,
    /// The least bandwidth of what it may send, and of that without S.
    any: f64,
    aside: f64,
    /// The place of its neighbour in the spanning tree, and the cost of that edge.
    parent: usize,
    cost: f64,
}

pub struct Remainders<'a> {
    task: &'a Task<'a>,
    /// By member: its own bandwidth, and a bound on that of any set with it.
    alone: Vec<f64>,
    in_company: Vec<f64>,
}

/// The bound for one set.
pub struct Remainder<'a> {
    task: &'a Task<'a>,
    /// The least bandwidth of a superset.
    onward: f64,
    /// The query's node comes first.
    senders: [Sender; MOST_STREAMS + 1],
    count: usize,
    /// For the set at a site outside it.
    pub from_outside: f64,
}

fn cost(bandwidth: f64, latency: Latency) -> f64 {
    (Bandwidth(bandwidth) * latency).0
}

impl<'a> Remainders<'a> {
    pub fn new(task: &'a Task) -> Option<Self> {
        let singles = || (0..task.len()).map(bits::single);
        (task.len() <= MOST_STREAMS).then(|| Self {
            task,
            alone: singles().map(|single| task.bandwidth(single).0 * SAFELY).collect(),
            in_company: singles().map(|single| task.least_bandwidth_above(single).0 * SAFELY).collect(),
        })
    }

    pub fn after(&self, set: Members) -> Remainder<'a> {
        let (task, others) = (self.task, self.task.all() & !set);
        let (onward, mut count) = (task.least_bandwidth_above(set).0 * SAFELY, 1);
        let mut senders = [Sender { site: task.sink(), ..Sender::default() }; MOST_STREAMS + 1];
        for site in bits::members(others) {
            let aside = if task.neighbours[site] & others == 0 { self.alone[site] } else { self.in_company[site] };
            let any = aside.min(onward).max(self.in_company[site]);
            senders[count] = Sender { site, any, aside, parent: 0, cost: cost(any, task.latency(site, task.sink())) };
            count += 1;
        }
        for place in 1..count {
            let nearest = (place..count).min_by(|&a, &b| senders[a].cost.total_cmp(&senders[b].cost)).unwrap_or(place);
            senders.swap(place, nearest);
            let joined = senders[place];
            for other in &mut senders[place + 1..count] {
                let there = cost(other.any, task.latency(other.site, joined.site));
                let edge = there.min(cost(joined.any, task.latency(joined.site, other.site)));
                if edge < other.cost {
                    (other.parent, other.cost) = (place, edge);
                }
            }
        }
        let from_outside = senders[1..count].iter().map(|sender| sender.cost).sum();
        Remainder { task, onward, senders, count, from_outside }
    }
}

impl Remainder<'_> {
    /// For the set at the source of one of its members. That site joins the spanning tree in one pass from the leaves.
    pub fn from_member(&self, site: usize) -> f64 {
        // By sender: the dearest edge on its way to `site`, which is not counted yet.
        let mut open = [0.0; MOST_STREAMS + 1];
        for (place, sender) in self.senders[..self.count].iter().enumerate() {
            let inward =
                if place > 0 { cost(sender.aside, self.task.latency(sender.site, site)) } else { f64::INFINITY };
            open[place] = inward.min(cost(self.onward, self.task.latency(site, sender.site)));
        }
        let mut total = 0.0;
        for (place, sender) in self.senders[..self.count].iter().enumerate().skip(1).rev() {
            total += open[place].min(sender.cost);
            open[sender.parent] = open[sender.parent].min(open[place].max(sender.cost));
        }
        total + open[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Recipe;
    use crate::solve::join::task::tasks;

    #[test]
    fn no_tree_costs_less_than_any_of_its_subtrees_and_the_bound_on_the_rest() {
        let mut close = 0;
        for (seed, family) in (0..24).zip(["join-tour", "join-flat", "join-chain", "join-clique"].into_iter().cycle()) {
            let recipe =
                Recipe::new(family, 5, seed).with("asymmetry", ["0", "0.5", "0.9"][seed as usize % 3]).unwrap();
            let instance = recipe.instance().unwrap();
            let task = &tasks(&instance).unwrap()[0];
            let remainders = Remainders::new(task).unwrap();
            for code in 0..6usize.pow(5) {
                let parents: Vec<_> = (0..5).map(|member| code / 6usize.pow(member) % 6).collect();
                let up = |site: usize| parents.get(site).copied().unwrap_or(site);
                if (0..5).any(|member| (0..5).fold(member, |site, _| up(site)) != task.sink()) {
                    continue;
                }
                let shipments = task.shipments(&parents);
                for part in shipments.iter().filter(|_| shipments.iter().all(|sent| task.is_connected(sent.set))) {
                    let others = shipments.iter().filter(|sent| !bits::has(part.set, sent.from));
                    let (rest, bound) = (others.map(|&sent| task.cost(sent)).sum::<f64>(), remainders.after(part.set));
                    assert!(bound.from_outside <= rest, "{family} {seed}");
                    assert!(bound.from_member(part.from) <= rest + task.cost(*part), "{family} {seed}");
                    close += usize::from(bound.from_outside > 0.8 * rest);
                }
            }
        }
        assert!(close > 100);
    }
}
