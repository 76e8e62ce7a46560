//! The jobs into which a plan of `joint` splits the work of each node.
//!
//! A first plan has one job on each node. Later, each *outlet*, a sink or a transfer, stays in its job. New outlets form a
//! new job, unless they read a result that an old job computes. So a job restarts only if its own work changes.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::plan::{Deployment, Shipment};
use super::running::NamedDeployment;
use super::space::Space;
use super::supply::{Supply, in_turns};
use super::world::World;

/// Among the jobs of its node, from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobNumber(pub u32);

fn sink_name(sink: &str, node: &str) -> String {
    format!("{sink} on {node}")
}

fn transfer_name(result: &str, from: &str, to: &str) -> String {
    format!("{result} from {from} to {to}")
}

/// `None` unless `supply` is an outlet.
pub fn outlet_name(world: &World, space: &Space, supply: Supply) -> Option<String> {
    let name = |node| world.network.name(node);
    match supply {
        Supply::Run(id, node) => space.output[id].is_none().then(|| sink_name(&space.operators[id].id, name(node))),
        Supply::Transfer(Shipment { result, from, to }) => {
            Some(transfer_name(space.maker(result).result(), name(from), name(to)))
        }
    }
}

/// The node and the job of each outlet of `plan`, by name. Its other runs are among them, in the first job.
fn old_outlets(plan: &NamedDeployment) -> BTreeMap<String, (&str, JobNumber)> {
    let runs = plan.runs.iter().map(|(operator, node)| (sink_name(operator, node), node));
    let transfers = plan.transfers.iter().map(|it| (transfer_name(&it.result, &it.from, &it.to), &it.from));
    let job = |name: &String| JobNumber(plan.lineage.jobs.get(name).copied().unwrap_or(0));
    runs.chain(transfers).map(|(name, node)| (name.clone(), (node.as_str(), job(&name)))).collect()
}

/// The job of each run and transfer of `plan`, which follows `earlier`. Any job may read a source or a link for itself.
pub fn jobs(
    world: &World,
    space: &Space,
    plan: &Deployment,
    earlier: Option<&NamedDeployment>,
) -> BTreeMap<Supply, JobNumber> {
    let turns = in_turns(space, Supply::all(plan), |_| true);
    let computes = |supply: Supply| matches!(supply, Supply::Run(id, _) if !space.inputs[id].is_empty());
    let mut together = UnionFind::new(turns.len());
    for (place, turn) in turns.iter().enumerate() {
        for &input in turn.inputs.iter().filter(|&&input| computes(turns[input].supply)) {
            together.union(place, input);
        }
    }
    let old = earlier.map(old_outlets).unwrap_or_default();
    let mut unused = BTreeMap::<&str, JobNumber>::new();
    for &(node, JobNumber(number)) in old.values() {
        let next = unused.entry(node).or_default();
        *next = JobNumber(number.saturating_add(1)).max(*next);
    }
    let mut numbers = BTreeMap::<usize, JobNumber>::new();
    for (place, turn) in turns.iter().enumerate() {
        let known = outlet_name(world, space, turn.supply).and_then(|name| old.get(&name)).map(|&(_, number)| number);
        let own = known.or(unused.get(world.network.name(turn.supply.node())).copied()).unwrap_or_default();
        let number = numbers.entry(together.find(place)).or_insert(own);
        *number = own.min(*number);
    }
    turns.iter().enumerate().map(|(place, turn)| (turn.supply, numbers[&together.find(place)])).collect()
}

/// The plan whose jobs a plan of `world` continues: itself if its file names any, and else the one that runs.
pub fn earlier_plan(world: &World) -> Option<&NamedDeployment> {
    world.spec.adopted.iter().find(|plan| !plan.lineage.jobs.is_empty()).or(world.spec.running_deployment())
}
