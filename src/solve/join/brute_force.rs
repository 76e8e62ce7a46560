//! `brute-force` for `join`: every parent for every stream, and every combination of the trees of queries that
//! share streams. Exact, in O((n + 1)ⁿ) a query, multiplied over those queries.

use rustc_hash::FxHashMap;

use super::forest::Forest;
use super::link_index::LinkIndex;
use super::proof::prove_groups;
use super::task::{self, Parents, Task};
use crate::algo::with_stack;
use crate::problem::Instance;
use crate::solve::budget::{Budget, too_few_changes};
use crate::solve::replanning::{Served, share_changes};
use crate::solve::{Attempt, BRUTE_FORCE_LIMIT, Context, Outcome, Stop};

const STREAM_LIMIT: f64 = 8.0;
const STEPS_PER_LOOK_AT_CLOCK: usize = 1 << 14;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let tasks = task::tasks(instance)?;
    Stop::if_above(tasks.iter().map(Task::len).max().unwrap_or(0) as f64, STREAM_LIMIT, "streams in a query")?;
    // Cayley's formula counts the trees of a clique. Others have fewer.
    let trees = |&index: &usize| (tasks[index].sites.len() as f64).powi(tasks[index].len() as i32 - 1);
    let combinations = task::groups(&tasks).into_iter().map(|group| group.iter().map(trees).product::<f64>());
    Stop::if_above(combinations.sum(), BRUTE_FORCE_LIMIT, "combinations of trees")?;
    match context.budget {
        Some(budget) => within_budget(&tasks, budget, context),
        None => prove_groups(&mut Forest::ship_all(&tasks), context, prove),
    }
}

fn prove(forest: &mut Forest, group: &[usize], context: &Context) -> Result<f64, Stop> {
    let (best, listed) = list(forest.tasks, group, 0, context)?;
    let cost = best.cost;
    // A listing that was cut short may not have come as far as the trees that the group has.
    if listed.is_ok() || cost < forest.cost_of(group) {
        for (&index, tree) in group.iter().zip(best.way) {
            forest.trees[index] = tree;
        }
    }
    listed.map(|()| cost)
}

fn within_budget(tasks: &[Task], budget: Budget, context: &Context) -> Attempt {
    let groups = task::groups(tasks);
    let kept_of = |&index: &usize| tasks[index].kept_parents(Some(budget)).into_iter().flatten().count();
    let kept_needs: Vec<usize> = groups.iter().map(|group| group.iter().map(kept_of).sum()).collect();
    let served = share_changes(&kept_needs, budget.changes, |group, changes| {
        let (best, listed) = list(tasks, &groups[group], changes, context)?;
        listed.map(|()| best.cost.is_finite().then_some(best))
    })?;
    let Some(Served { cost, way }) = served else { return Ok(too_few_changes()) };
    let mut forest = Forest::ship_all(tasks);
    for (&index, tree) in groups.iter().flatten().zip(way.into_iter().flatten()) {
        forest.trees[index] = tree;
    }
    Ok(Outcome::Optimal { plan: forest.plan(context), cost })
}

/// The best trees that were met, and whether all were.
type Listed = (Served<Vec<Parents>>, Result<(), Stop>);

/// Lists the trees of `group` that make at most so many `changes` together.
fn list(tasks: &[Task], group: &[usize], changes: usize, context: &Context) -> Result<Listed, Stop> {
    let mut link_index = LinkIndex::default();
    let mut options = Vec::new();
    for &index in group {
        options.push(all_trees(&tasks[index], &mut link_index, context)?);
    }
    let mut listing = Listing {
        options: &options,
        link_costs: &link_index.costs,
        context,
        users: vec![0; link_index.costs.len()],
        picks: vec![0; group.len()],
        best_picks: Vec::new(),
        best_cost: f64::INFINITY,
        steps: 0,
    };
    let listed = listing.extend(0, 0.0, changes);
    let parents = |(trees, &pick): (&Trees, &usize)| trees.get(pick).iter().map(|edge| edge.parent as usize).collect();
    let way = options.iter().zip(&listing.best_picks).map(parents).collect();
    Ok((Served { cost: listing.best_cost, way }, listed))
}

/// Where one member of a tree sends, and over which link.
#[derive(Clone, Copy)]
struct Edge {
    parent: u32,
    link: u32,
}

/// The valid trees of a task, one after another, each with an edge for each member.
struct Trees {
    members: usize,
    /// By member: where it sent, if to send elsewhere is a change.
    kept: Vec<Option<usize>>,
    edges: Vec<Edge>,
}

impl Trees {
    fn count(&self) -> usize {
        self.edges.len() / self.members
    }

    fn get(&self, index: usize) -> &[Edge] {
        &self.edges[index * self.members..][..self.members]
    }
}

fn all_trees(task: &Task, link_index: &mut LinkIndex, context: &Context) -> Result<Trees, Stop> {
    let connected = (1..=task.all()).filter(|&set| task.is_connected(set));
    let links: FxHashMap<_, _> = connected.flat_map(|set| link_index.shipments(task, set)).collect();
    // `None` if the tree ships a set that is not connected, or where there is no path.
    let edges_of = |parents: &Parents| -> Option<Vec<Edge>> {
        let shipments = task.shipments(parents).into_iter();
        shipments.map(|shipment| Some(Edge { parent: shipment.to as u32, link: *links.get(&shipment)? })).collect()
    };
    let mut trees = Trees { members: task.len(), kept: task.kept_parents(context.budget), edges: Vec::new() };
    let mut parents: Parents = vec![0; task.len()];
    for count in 0..task.sites.len().pow(task.len() as u32) {
        if count.is_multiple_of(STEPS_PER_LOOK_AT_CLOCK) {
            context.in_time()?;
        }
        if has_no_cycle(&parents)
            && let Some(edges) = edges_of(&parents)
        {
            trees.edges.extend(edges);
        }
        // The parents count up like the digits of a number.
        for parent in &mut parents {
            *parent = (*parent + 1) % task.sites.len();
            if *parent != 0 {
                break;
            }
        }
    }
    Ok(trees)
}

fn has_no_cycle(parents: &[usize]) -> bool {
    let path = |member: usize| std::iter::successors(Some(member), |&site| parents.get(site).copied());
    (0..parents.len()).all(|member| path(member).nth(parents.len() + 1).is_none())
}

struct Listing<'a> {
    /// By task of the group.
    options: &'a [Trees],
    link_costs: &'a [f64],
    context: &'a Context<'a>,
    /// By link: how many of the trees picked so far use it.
    users: Vec<u32>,
    picks: Vec<usize>,
    best_picks: Vec<usize>,
    best_cost: f64,
    steps: usize,
}

impl Listing<'_> {
    /// Tries every tree for `task` and for those after it. The trees before it have this `cost`, and leave so
    /// many `changes`.
    fn extend(&mut self, task: usize, cost: f64, changes: usize) -> Result<(), Stop> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_LOOK_AT_CLOCK) {
            self.context.in_time()?;
        }
        let Some(trees) = self.options.get(task) else {
            if cost < self.best_cost {
                self.best_cost = cost;
                self.best_picks.clone_from(&self.picks);
            }
            return Ok(());
        };
        for pick in 0..trees.count() {
            let is_change = |&(edge, old): &(&Edge, &Option<usize>)| old.is_some_and(|old| old != edge.parent as usize);
            let Some(left) = changes.checked_sub(trees.get(pick).iter().zip(&trees.kept).filter(is_change).count())
            else {
                continue;
            };
            let links = || trees.get(pick).iter().map(|edge| edge.link as usize);
            let extra: f64 = links().filter(|&link| self.users[link] == 0).map(|link| self.link_costs[link]).sum();
            self.picks[task] = pick;
            for link in links() {
                self.users[link] += 1;
            }
            with_stack(|| self.extend(task + 1, cost + extra, left))?;
            for link in links() {
                self.users[link] -= 1;
            }
        }
        Ok(())
    }
}
