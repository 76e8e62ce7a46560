//! `placement` and `migration`. Each operator runs at most once, and each edge of the DAG is a goal of its own: a path from a
//! run of its sender to a run of its receiver, which passes no link twice.

use super::{Choices, Loads};
use crate::certificate::model::program::{Column, Program};
use crate::error::InputError;
use crate::model::dag::Dag;
use crate::model::ids::{NodeId, OperatorId};
use crate::model::needs::{Need, Supply};
use crate::problem::{Instance, Problem};

/// The paths into one sink that get a row for its deadline.
const PATH_LIMIT: usize = 1000;

/// Where one operator can be.
struct Hosts {
    runs: Vec<(NodeId, Column)>,
    /// If it may run nowhere, because no sink that reads it is served.
    nowhere: Option<Column>,
}

pub fn add_placement(program: &mut Program, instance: &Instance, problem: Problem, cap: f64) -> Result<(), InputError> {
    let data = instance.placement()?;
    let dag = &data.dag;
    let mut choices = Choices::new(instance, &data.graph.links, cap);
    program.make_room((dag.operators.len() + dag.edges.len()) * (instance.network.len() + data.graph.links.len()))?;

    let mut hosts = Vec::new();
    for ((operator, id), is_optional) in dag.operators.iter().zip(dag.ids()).zip(dag.optional()) {
        // State on a node that is down is lost, at no charge.
        let has_state =
            |&old: &NodeId| problem == Problem::Migration && operator.state > 0.0 && instance.network.available[old];
        let origin = data.current[id].filter(has_state).map(|old| (old, data.graph.costs_from(old)));
        let fetch = |node: NodeId| origin.as_ref().filter(|(old, _)| *old != node).map(|(_, routes)| routes[node]);
        let runs = choices.runs(program, operator, fetch);
        let nowhere = is_optional.then(|| program.choice(operator.value.unwrap_or(0.0)));
        let own = Hosts { runs, nowhere };
        add_operator(program, dag, id, &own);
        hosts.push(own);
    }

    let is_timed = instance.spec.latency_limit.is_finite()
        || dag.operators.iter().any(|operator| operator.is_sink() && choices.deadline(operator).is_finite());
    let mut delays = vec![Loads::new(); dag.edges.len()];
    for sender in dag.ids() {
        let operator = &dag.operators[sender];
        let is_shared = !instance.spec.unicast && dag.outgoing[sender].len() > 1;
        let shared = is_shared.then(|| choices.sends(program, operator));
        for &edge in &dag.outgoing[sender] {
            let first = program.vertices(instance.network.len(), 0);
            for &(node, run) in &hosts[sender].runs {
                program.arc(first + node.0, &[], Some(run));
            }
            for (link, send) in shared.clone().unwrap_or_else(|| choices.sends(program, operator)) {
                // A send that serves another edge does not delay this one, so this route needs a choice of its own.
                let route = if is_shared && is_timed { program.choice(0.0) } else { send };
                let tail = if route == send { first + link.from.0 } else { program.behind(first + link.from.0, route) };
                program.arc(first + link.to.0, &[tail], Some(send));
                delays[edge].push((route, link.delay(operator.width)));
            }
            let receiver = &hosts[dag.edges[edge].to];
            let goal = program.vertices(1, 0);
            program.goal(goal, f64::INFINITY);
            for &(node, run) in &receiver.runs {
                program.arc(goal, &[first + node.0], Some(run));
            }
            if receiver.nowhere.is_some() {
                program.arc(goal, &[], receiver.nowhere);
            }
        }
    }

    let work_of = |id: OperatorId| {
        hosts[id].runs.iter().map(|&(node, run)| (run, choices.work(&dag.operators[id], node))).collect()
    };
    let times = Times { dag, work: dag.ids().map(work_of).collect(), delays };
    program.limit(instance.spec.latency_limit, &times.weighted(), None);
    for sink in dag.ids().filter(|&id| dag.operators[id].is_sink()) {
        times.add_deadline(program, sink, choices.deadline(&dag.operators[sink]), hosts[sink].nowhere)?;
    }
    choices.add_limits(program);
    Ok(())
}

fn add_operator(program: &mut Program, dag: &Dag, id: OperatorId, hosts: &Hosts) {
    let all = || hosts.runs.iter().map(|&(_, run)| run).chain(hosts.nowhere);
    program.at_most(1, all());
    if dag.neighbours(id).next().is_none() {
        let goal = program.vertices(1, 0);
        program.goal(goal, f64::INFINITY);
        for choice in all() {
            program.arc(goal, &[], Some(choice));
        }
    }
    let need = Need::Operator(id);
    for &(node, run) in &hosts.runs {
        program.supply(need, Supply::Host(node), run);
    }
    if let (Some(nowhere), Some(&[old, ..])) = (hosts.nowhere, program.kept(need)) {
        // To leave a sink unserved is a change. The need of any other operator vanishes, which is as good as to keep it.
        program.supply(need, if dag.operators[id].is_sink() { Supply::Host(NodeId::NOWHERE) } else { old }, nowhere);
    }
}

/// The milliseconds that each choice adds.
struct Times<'a> {
    dag: &'a Dag,
    /// By operator.
    work: Vec<Loads>,
    /// By edge.
    delays: Vec<Loads>,
}

impl Times<'_> {
    fn weighted(&self) -> Loads {
        let of_edges = self.delays.iter().zip(self.dag.edges.iter().map(|edge| edge.weight));
        let mut loads = Loads::new();
        for (times, weight) in self.work.iter().zip(self.dag.weights.iter().copied()).chain(of_edges) {
            loads.extend(times.iter().map(|&(choice, time)| (choice, weight * time)));
        }
        loads
    }

    /// A row for each path from a source to `sink`.
    fn add_deadline(
        &self,
        program: &mut Program,
        sink: OperatorId,
        deadline: f64,
        unserved: Option<Column>,
    ) -> Result<(), InputError> {
        let mut open = vec![(sink, Loads::new())];
        let mut paths = 0;
        while let Some((id, mut loads)) = open.pop().filter(|_| deadline.is_finite() && paths < PATH_LIMIT) {
            loads.extend(&self.work[id]);
            for &edge in &self.dag.incoming[id] {
                open.push((self.dag.edges[edge].from, [&loads[..], &self.delays[edge]].concat()));
            }
            if self.dag.incoming[id].is_empty() {
                program.make_room(loads.len())?;
                program.limit(deadline, &loads, unserved);
                paths += 1;
            }
        }
        Ok(())
    }
}
