//! Rows that the flow model lacks. In its LP, neighbours that do not fit on one node each spread over the same few
//! nodes, and nothing flows between them. With c(e, n) = 1 if both ends of edge e = (u, v) are on n:
//!
//! ```text
//! Σ f(e, out of n) ≥ x(u, n) − c(e, n)
//! Σ_{e in T} c(e, n) ≤ Σ_{o in T} (degree of o in T − 1) x(o, n)     for each tree T of operators that does not fit on n
//! ```

use std::collections::{BTreeMap, BTreeSet};

use good_lp::{Expression, Variable, constraint};

use super::flow_model::Variables;
use crate::ilp::Model;
use crate::model::ids::OperatorId;
use crate::model::placement::fits;
use crate::solve::placement::layout::Layout;
use crate::solve::placement::task::Task;

const MOST_EDGES: usize = 4;
const TREES_PER_NODE: usize = 400;

/// Each operator of the tree with these edges, and its degree.
fn degrees(task: &Task, edges: &[usize]) -> BTreeMap<OperatorId, usize> {
    let mut degrees = BTreeMap::new();
    edges
        .iter()
        .flat_map(|&edge| [task.dag.edges[edge].from, task.dag.edges[edge].to])
        .for_each(|operator| *degrees.entry(operator).or_default() += 1);
    degrees
}

/// The small trees, by their edges, that do not fit on `node` although each part of them does.
fn misfits(task: &Task, variables: &Variables, node: usize) -> Vec<Vec<usize>> {
    let dag = task.dag;
    let pinned: Vec<_> = dag.ids().filter(|&id| dag.operators[id].at.is_some_and(|at| at.index() == node)).collect();
    let fit = |operators: &mut dyn Iterator<Item = OperatorId>| {
        let all: BTreeSet<_> = operators.chain(pinned.iter().copied()).collect();
        (0..3).all(|resource| {
            fits(all.iter().map(|&id| dag.operators[id].needs[resource]).sum(), task.capacity[node][resource])
        })
    };
    let is_here = |&edge: &usize| {
        [dag.edges[edge].from, dag.edges[edge].to]
            .iter()
            .all(|&id| variables.hosts[id].contains_key(&node) && dag.operators[id].needs != [0.0; 3])
    };
    let (mut trees, mut found): (BTreeSet<Vec<usize>>, _) =
        ((0..dag.edges.len()).filter(is_here).map(|edge| vec![edge]).collect(), Vec::new());
    for size in 1..=MOST_EDGES {
        let mut larger = BTreeSet::new();
        for tree in &trees {
            let degrees = degrees(task, tree);
            if !fit(&mut degrees.keys().copied()) {
                let mut leaves = degrees.iter().filter(|entry| *entry.1 == 1);
                if size == 1 || leaves.all(|(leaf, _)| fit(&mut degrees.keys().copied().filter(|id| id != leaf))) {
                    found.push(tree.clone());
                }
            } else if size < MOST_EDGES && larger.len() < 10 * TREES_PER_NODE {
                let touching = degrees
                    .keys()
                    .flat_map(|&id| dag.incoming[id].iter().chain(&dag.outgoing[id]))
                    .copied()
                    .filter(is_here);
                let outward = touching.filter(|&edge| {
                    degrees.contains_key(&dag.edges[edge].from) != degrees.contains_key(&dag.edges[edge].to)
                });
                larger.extend(outward.map(|edge| {
                    BTreeSet::from_iter(tree.iter().copied().chain([edge])).into_iter().collect::<Vec<_>>()
                }));
            }
        }
        trees = larger;
    }
    found.truncate(TREES_PER_NODE);
    found
}

/// Returns the new variables that are 1 in `start`.
pub fn add(task: &Task, variables: &Variables, model: &mut Model, start: Option<&Layout>) -> Vec<Variable> {
    let mut on = Vec::new();
    for node in (0..task.nodes).filter(|&node| task.capacity[node].iter().any(|limit| limit.is_finite())) {
        let host = |id: OperatorId| variables.hosts[id][&node];
        let outflow = |edge: usize| {
            task.fabric
                .forward
                .steps(node as u32)
                .iter()
                .filter_map(|step| variables.links[edge].get(&(step.arc as usize)))
                .map(|pair| pair.0)
                .sum::<Expression>()
        };
        let mut together = BTreeMap::new();
        for tree in misfits(task, variables, node) {
            if let [edge] = tree[..] {
                model.add(constraint!(outflow(edge) >= host(task.dag.edges[edge].from)));
                continue;
            }
            let both_here = |&edge: &usize| {
                *together.entry(edge).or_insert_with(|| {
                    let (both, ends) = (model.continuous(1.0), [task.dag.edges[edge].from, task.dag.edges[edge].to]);
                    model.add(constraint!(outflow(edge) + both >= host(ends[0])));
                    on.extend(start.filter(|start| ends.iter().all(|&id| start.hosts[id] == Some(node))).map(|_| both));
                    both
                })
            };
            let joined: Expression = tree.iter().map(both_here).sum();
            let inner: Expression =
                degrees(task, &tree).into_iter().map(|(id, degree)| (degree - 1) as f64 * host(id)).sum();
            model.add(constraint!(joined <= inner));
        }
    }
    on
}
