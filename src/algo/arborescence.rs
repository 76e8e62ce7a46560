//! Trees that grow from a root along directed arcs.
//!
//! Both functions return, for each vertex but the root, the index of the arc that enters it, or `None` if the
//! root does not reach every vertex. The root is the last vertex.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use petgraph::unionfind::UnionFind;

use super::graph::{Arc, Digraph, heap_key};

/// Prim's rule: always take the shortest arc that leaves the tree. It is least only if lengths are symmetric.
pub fn prim(vertices: usize, arcs: &[Arc]) -> Option<Vec<usize>> {
    let root = vertices - 1;
    let graph = Digraph::new(vertices, arcs.iter().copied());
    let mut entering = vec![usize::MAX; vertices];
    // Joined vertices hold minus infinity, so that no arc improves on them.
    let mut offered = vec![f64::INFINITY; vertices];
    let mut heap = BinaryHeap::from([(heap_key(0.0), root as u32)]);
    let mut joined = 0;
    while let Some((_, vertex)) = heap.pop() {
        if std::mem::replace(&mut offered[vertex as usize], f64::NEG_INFINITY) == f64::NEG_INFINITY {
            continue;
        }
        joined += 1;
        for step in graph.steps(vertex) {
            if step.length < offered[step.to as usize] {
                offered[step.to as usize] = step.length;
                entering[step.to as usize] = step.arc as usize;
                heap.push((heap_key(step.length), step.to));
            }
        }
    }
    entering.pop();
    (joined == vertices).then_some(entering)
}

#[derive(PartialEq)]
struct Candidate {
    length: f64,
    arc: u32,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        other.length.total_cmp(&self.length).then(other.arc.cmp(&self.arc))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The arcs into a vertex or a contracted cycle. `paid` is still to be taken off each length.
#[derive(Default)]
struct Entering {
    heap: BinaryHeap<Candidate>,
    paid: f64,
}

impl Entering {
    fn merge(mut self, mut other: Self) -> Self {
        if self.heap.len() < other.heap.len() {
            std::mem::swap(&mut self, &mut other);
        }
        let shift = self.paid - other.paid;
        self.heap.extend(other.heap.into_iter().map(|it| Candidate { length: it.length + shift, arc: it.arc }));
        self
    }
}

/// A minimum arborescence (Chu-Liu/Edmonds with Tarjan's contraction), in O(m log² n).
pub fn minimum(vertices: usize, arcs: &[Arc]) -> Option<Vec<usize>> {
    const NONE: usize = usize::MAX;
    let root = vertices - 1;
    // A group is a vertex or a contracted cycle of groups.
    let mut groups: Vec<Entering> = (0..vertices).map(|_| Entering::default()).collect();
    for (index, arc) in arcs.iter().enumerate() {
        groups[arc.to as usize].heap.push(Candidate { length: arc.length, arc: index as u32 });
    }
    let mut merged = UnionFind::<usize>::new(2 * vertices);
    let mut group_of: Vec<usize> = (0..2 * vertices).collect();
    let (mut inside, mut chosen, mut walk) =
        (vec![NONE; 2 * vertices], vec![NONE; 2 * vertices], vec![NONE; 2 * vertices]);
    walk[root] = root;
    for start in 0..root {
        let mut path = Vec::new();
        let mut group = group_of[merged.find_mut(start)];
        while walk[group] == NONE {
            walk[group] = start;
            path.push(group);
            let tail = loop {
                let best = groups[group].heap.pop()?;
                let tail = group_of[merged.find_mut(arcs[best.arc as usize].from as usize)];
                if tail != group {
                    (groups[group].paid, chosen[group]) = (best.length, best.arc as usize);
                    break tail;
                }
            };
            group = tail;
            if walk[tail] == start {
                group = groups.len();
                let mut cycle = Entering::default();
                while let Some(member) = path.pop() {
                    cycle = cycle.merge(std::mem::take(&mut groups[member]));
                    inside[member] = group;
                    merged.union(member, group);
                    if member == tail {
                        break;
                    }
                }
                group_of[merged.find_mut(group)] = group;
                groups.push(cycle);
            }
        }
    }
    // The arc into a cycle replaces the arcs of the groups that hold its head.
    let mut entering = vec![NONE; root];
    for group in (0..groups.len()).rev() {
        let arc = chosen[group];
        if arc != NONE {
            let mut holder = arcs[arc].to as usize;
            entering[holder] = arc;
            while holder != group {
                chosen[holder] = NONE;
                holder = inside[holder];
            }
        }
    }
    Some(entering)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algo::random::Random;

    fn length(arcs: &[Arc], entering: &[usize]) -> Option<f64> {
        let root = entering.len();
        let up = |vertex: usize| if vertex == root { root } else { arcs[entering[vertex]].from as usize };
        let rooted = (0..root).all(|v| arcs[entering[v]].to as usize == v && (0..root).fold(v, |v, _| up(v)) == root);
        rooted.then(|| entering.iter().map(|&arc| arcs[arc].length).sum())
    }

    fn least_by_listing(arcs: &[Arc], root: usize, entering: &mut Vec<usize>) -> Option<f64> {
        let vertex = entering.len();
        if vertex == root {
            return length(arcs, entering);
        }
        let options = (0..arcs.len()).filter(|&arc| arcs[arc].to as usize == vertex).filter_map(|arc| {
            entering.push(arc);
            let least = least_by_listing(arcs, root, entering);
            entering.pop();
            least
        });
        options.min_by(f64::total_cmp)
    }

    #[test]
    fn minimum_matches_listing_every_choice_and_prim_never_beats_it() {
        let (mut unreachable, mut prim_lost) = (0, 0);
        for seed in 0..600 {
            let mut random = Random::new(seed);
            let vertices = random.between(1, 7);
            let mut vertex = || random.below(vertices) as u32;
            let ends: Vec<_> = (0..3 * vertices).map(|_| (vertex(), vertex())).collect();
            let arcs: Vec<_> =
                ends.into_iter().map(|(from, to)| Arc { from, to, length: random.below(6) as f64 }).collect();
            let least = least_by_listing(&arcs, vertices - 1, &mut Vec::new());
            assert_eq!(minimum(vertices, &arcs).map(|tree| length(&arcs, &tree).unwrap()), least, "seed {seed}");
            let greedy = prim(vertices, &arcs).map(|tree| length(&arcs, &tree).unwrap());
            assert!(greedy >= least && greedy.is_some() == least.is_some());
            unreachable += usize::from(least.is_none());
            prim_lost += usize::from(greedy > least);
        }
        assert!(unreachable > 0 && prim_lost > 0);
    }
}
