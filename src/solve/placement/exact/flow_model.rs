//! The flow model. With x(o, n) = 1 if operator o runs on node n, f(e, l) = 1 if edge e = (u, v) takes link l, and
//! y(o, l) = 1 if l carries a copy of o's output (under unicast, each edge has a copy of its own):
//!
//! ```text
//! minimise  Σ flow(o) cost(l) y(o, l) + Σ move(o, n) x(o, n)
//! Σ_n x(o, n) = 1
//! Σ f(e, out of n) − Σ f(e, into n) = x(u, n) − x(v, n)
//! f(e, l) ≤ y(u, l)
//! Σ_o flow(o) y(o, l) ≤ bandwidth(l)          Σ_o need(o) x(o, n) ≤ capacity(n)
//! Σ delay(e, l) f(e, l) + Σ delay(o, n) x(o, n) ≤ latency limit
//! ```

use std::collections::BTreeMap;
use std::sync::Mutex;

use good_lp::{Expression, Variable, constraint};

use super::covers;
use crate::algo::lock;
use crate::algo::paths::Paths;
use crate::error::Error;
use crate::ilp::{Event, Model, Solved, Values};
use crate::model::placement::{LIMIT_TOLERANCE, fits};
use crate::solve::Context;
use crate::solve::placement::layout::Layout;
use crate::solve::placement::task::{Limit, Task};

/// Each limit's row is scaled to this, which puts HiGHS's tolerance below that of the limits.
const ROW_SCALE: f64 = 1024.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Cost,
    /// Any plan. Costs still guide the search.
    AnyPlan,
    /// The least load on a limit that the task has lifted.
    Load(Limit),
}

pub struct Options {
    pub goal: Goal,
    /// By operator, and by edge: what it may use, ascending.
    pub hosts: Vec<Vec<usize>>,
    pub links: Vec<Vec<usize>>,
    pub start: Option<Layout>,
    pub covers: bool,
}

impl Options {
    pub fn plain(task: &Task) -> Self {
        let usable = |edge: usize| {
            let suits = |&link: &usize| {
                task.link_cost(task.dag.edges[edge].from, link).is_finite()
                    && fits(task.link_delay(edge, link), task.latency_limit)
            };
            (0..task.links.len()).filter(suits).collect()
        };
        Self {
            goal: Goal::Cost,
            hosts: task.candidates.clone(),
            links: (0..task.dag.edges.len()).map(usable).collect(),
            start: None,
            covers: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Bound(f64),
    Infeasible,
}

/// A variable that loads a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Host(usize, usize),
    Link(usize, usize),
}

pub struct Variables {
    /// By operator and node.
    pub hosts: Vec<BTreeMap<usize, Variable>>,
    /// By edge and link: f, and the y that pays for it, which is f itself where no other edge shares it.
    pub links: Vec<BTreeMap<usize, (Variable, Variable)>>,
}

pub fn build(task: &Task, options: &Options, model: &mut Model) -> Variables {
    let dag = task.dag;
    let mut rows = BTreeMap::<Limit, Vec<(f64, Variable)>>::new();
    let mut add = |model: &mut Model, binary: bool, cost: f64, loads: &[(Limit, f64)]| {
        let cost = if let Goal::Load(goal) = options.goal {
            loads.iter().filter(|load| load.0 == goal).map(|load| load.1).sum::<f64>() + 0.0
        } else {
            cost
        };
        let variable = if binary { model.binary(cost) } else { model.implied_binary(cost) };
        loads
            .iter()
            .filter(|load| load.1 > 0.0 && task.amount(load.0).is_finite())
            .for_each(|load| rows.entry(load.0).or_default().push((load.1, variable)));
        variable
    };
    let mut variables = Variables { hosts: Vec::new(), links: vec![BTreeMap::new(); dag.edges.len()] };
    for id in dag.ids() {
        let host = |&node: &usize| {
            let [cpu, memory, power] =
                std::array::from_fn(|resource| (Limit::Capacity(node, resource), dag.operators[id].needs[resource]));
            let loads = [
                cpu,
                memory,
                power,
                (Limit::Latency, task.host_delay(id, node)),
                (Limit::StateMoved, task.state_moved(id, node)),
            ];
            (node, add(model, true, task.move_price[id][node], &loads))
        };
        variables.hosts.push(options.hosts[id].iter().map(host).collect());
        model.add(constraint!(variables.hosts[id].values().sum::<Expression>() == 1));
        let mut copies = BTreeMap::new();
        for (edge, link) in
            dag.outgoing[id].iter().flat_map(|&edge| options.links[edge].iter().map(move |&link| (edge, link)))
        {
            let (cost, carried, delay) = (
                task.link_cost(id, link),
                (Limit::Bandwidth(link), task.flow(id)),
                (Limit::Latency, task.link_delay(edge, link)),
            );
            let pair = if task.is_multicast(id) {
                let copy = *copies.entry(link).or_insert_with(|| add(model, true, cost, &[carried]));
                let flow = add(model, false, 0.0, &[delay]);
                model.add(constraint!(flow <= copy));
                (flow, copy)
            } else {
                let flow = add(model, true, cost, &[carried, delay]);
                (flow, flow)
            };
            variables.links[edge].insert(link, pair);
        }
    }
    for (edge, links) in dag.edges.iter().zip(&variables.links) {
        let mut outflow = BTreeMap::<usize, Expression>::new();
        for (&link, &(flow, _)) in links {
            *outflow.entry(task.links[link].from.index()).or_default() += flow;
            *outflow.entry(task.links[link].to.index()).or_default() -= flow;
        }
        variables.hosts[edge.from].iter().for_each(|(&node, &host)| *outflow.entry(node).or_default() -= host);
        variables.hosts[edge.to].iter().for_each(|(&node, &host)| *outflow.entry(node).or_default() += host);
        outflow.into_values().for_each(|outflow| model.add(constraint!(outflow == 0)));
    }
    for (limit, terms) in rows {
        // A term above the whole limit is cut down to what still forbids it.
        let scaled = terms
            .iter()
            .map(|&(load, variable)| (ROW_SCALE * load / task.amount(limit)).min(2.0 * ROW_SCALE) * variable);
        model.add(constraint!(scaled.sum::<Expression>() <= ROW_SCALE * (1.0 + LIMIT_TOLERANCE)));
    }
    variables
}

impl Variables {
    /// Each edge takes the quickest path among the links that are paid for it.
    fn read(&self, task: &Task, values: &Values) -> Layout {
        let hosts: Vec<_> = self
            .hosts
            .iter()
            .map(|hosts| hosts.iter().find(|host| values.is_on(*host.1)).map(|host| *host.0))
            .collect();
        let route = |(index, edge): (usize, &crate::model::placement::dag::Edge)| {
            let is_paid = |link: usize| self.links[index].get(&link).is_some_and(|pair| values.is_on(pair.1));
            let paths = Paths::from(&task.fabric.forward, hosts[edge.from]?, |link| {
                if is_paid(link) { task.link_delay(index, link) } else { f64::INFINITY }
            });
            hosts[edge.to].filter(|&end| paths.heights[end].is_finite()).map(|end| paths.path_to(end).1)
        };
        Layout { routes: task.dag.edges.iter().enumerate().map(route).collect(), hosts }
    }

    fn on_in(&self, layout: &Layout) -> Option<Vec<Variable>> {
        let hosts =
            layout.hosts.iter().zip(&self.hosts).map(|(node, hosts)| hosts.get(&(*node)?).map(|&host| vec![host]));
        let links = layout.routes.iter().zip(&self.links).flat_map(|(route, links)| {
            route.iter().flatten().map(|link| links.get(link).map(|pair| vec![pair.0, pair.1]))
        });
        hosts.chain(links).collect::<Option<Vec<_>>>().map(|on| on.concat())
    }

    /// Forbids these uses together.
    fn forbid(&self, model: &mut Model, uses: &[Use]) {
        let variable = |it: &Use| match *it {
            Use::Host(operator, node) => self.hosts[operator][&node],
            Use::Link(edge, link) => self.links[edge][&link].1,
        };
        let together: rustc_hash::FxHashSet<Variable> = uses.iter().map(variable).collect();
        model.add(constraint!(together.iter().sum::<Expression>() <= together.len() as f64 - 1.0));
    }
}

/// The uses that together pass a limit, for each limit that `layout` passes.
fn overloads(task: &Task, layout: &Layout) -> Vec<Vec<Use>> {
    let hosts = || layout.hosts.iter().enumerate().filter_map(|(operator, node)| Some((operator, (*node)?)));
    let links = || {
        layout.routes.iter().enumerate().flat_map(|(edge, route)| route.iter().flatten().map(move |&link| (edge, link)))
    };
    let uses = |limit: Limit| {
        let hosts = hosts().filter(|&(_, node)| {
            matches!(limit, Limit::Latency | Limit::StateMoved)
                || matches!(limit, Limit::Capacity(full, _) if full == node)
        });
        let links = links().filter(|&(_, link)| limit == Limit::Latency || limit == Limit::Bandwidth(link));
        hosts
            .map(|(operator, node)| Use::Host(operator, node))
            .chain(links.map(|(edge, link)| Use::Link(edge, link)))
            .collect()
    };
    task.passed_limits(layout).into_iter().map(uses).collect()
}

/// Tells `found` each valid layout, and returns the last with what was proved.
pub fn solve(
    task: &Task,
    options: &Options,
    context: &Context,
    found: &(dyn Fn(&Layout) + Sync),
    bounded: &(dyn Fn(f64) + Sync),
) -> Result<(Ending, Option<Layout>), Error> {
    let (mut forbidden, best) = (Vec::<Vec<Use>>::new(), Mutex::new(None));
    loop {
        let mut model = Model::default();
        model.stops_at_first_solution = options.goal == Goal::AnyPlan;
        let variables = build(task, options, &mut model);
        let mut on = options.start.as_ref().and_then(|start| variables.on_in(start));
        if options.covers {
            let together = covers::add(task, &variables, &mut model, options.start.as_ref());
            on.iter_mut().for_each(|on| on.extend(&together));
        }
        forbidden.iter().for_each(|uses| variables.forbid(&mut model, uses));
        on.into_iter().for_each(|on| model.start_from(on));
        let last_overloads = Mutex::new(Vec::new());
        let solved =
            model.minimise(options.start.as_ref().map(|start| task.loads(start).cost), context.limits, &|event| {
                match event {
                    Event::Solution(values) => {
                        let layout = variables.read(task, values);
                        *lock(&last_overloads) = overloads(task, &layout);
                        if task.is_valid(&layout) {
                            found(lock(&best).insert(layout));
                        }
                    }
                    Event::Bound(bound) => bounded(bound),
                }
            })?;
        // Within its tolerances, HiGHS can accept what passes a limit by a hair. That is then ruled out by name.
        let overloads = std::mem::take(&mut *lock(&last_overloads));
        match solved {
            Solved::Infeasible if options.start.is_some() => {
                return Err(Error::fault("HiGHS calls a placement infeasible that has a plan"));
            }
            Solved::Infeasible => return Ok((Ending::Infeasible, None)),
            Solved::Bound(bound) if overloads.is_empty() || context.deadline().passed() => {
                return Ok((Ending::Bound(bound), lock(&best).take()));
            }
            Solved::Bound(_) => forbidden.extend(overloads),
        }
    }
}
