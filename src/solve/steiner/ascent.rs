//! Wong's dual ascent, and the tests that remove arcs which no shorter tree uses.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::Steiner;
use super::{Best, insertion};
use crate::algo::graph::heap_key;
use crate::algo::paths::Paths;
use crate::algo::random::Random;
use crate::solve::Context;

/// Rounds that remove under this share of the arcs count as idle.
const IDLE_SHARE: f64 = 0.01;
const IDLE_ROUNDS: usize = 8;
const NEIGHBOURHOOD: usize = 40;

pub struct Ascent {
    /// Infinite if some terminal cannot be reached.
    pub bound: f64,
    pub reduced: Vec<f64>,
    /// The arcs of each cut whose price was raised.
    pub cuts: Vec<Vec<u32>>,
}

/// Raises the price of the cut around a terminal, the one with fewest arcs first, until the root reaches them all
/// over arcs that are paid in full. It may stop early: the bound holds at any point.
pub fn ascend(graph: &Steiner, root: usize, context: &Context) -> Ascent {
    const KEPT_ENTRIES: usize = 2_000_000;
    let mut ascent =
        Ascent { bound: 0.0, reduced: graph.arcs.iter().map(|arc| arc.length).collect(), cuts: Vec::new() };
    let mut is_active: Vec<_> =
        (0..graph.vertices()).map(|vertex| graph.is_terminal[vertex] && vertex != root).collect();
    let mut queue: BinaryHeap<_> =
        (0..graph.vertices()).filter(|&vertex| is_active[vertex]).map(|terminal| (Reverse(0), terminal)).collect();
    let (mut visited_in, mut round, mut entries) = (vec![0u32; graph.vertices()], 0, 0);
    while let Some((_, terminal)) = queue.pop().filter(|_| round % 256 != 255 || !context.deadline().passed()) {
        round += 1;
        visited_in[terminal] = round;
        let (mut open, mut cut, mut is_served) = (vec![terminal as u32], Vec::new(), false);
        while let Some(vertex) = open.pop().filter(|_| !is_served) {
            for step in graph.backward.steps(vertex) {
                if ascent.reduced[step.arc as usize] > 0.0 {
                    cut.push(step.arc);
                } else if std::mem::replace(&mut visited_in[step.to as usize], round) != round {
                    // Another active terminal's cut lies inside this one, and will be raised in its place.
                    is_served |= step.to as usize == root || is_active[step.to as usize];
                    open.push(step.to);
                }
            }
        }
        is_active[terminal] = !is_served;
        if is_served {
            continue;
        }
        cut.retain(|&arc| visited_in[graph.arcs[arc as usize].from as usize] != round);
        let size = cut.len();
        if queue.peek().is_none_or(|next| 10 * size <= 11 * next.0.0) {
            let raise = cut.iter().map(|&arc| ascent.reduced[arc as usize]).fold(f64::INFINITY, f64::min);
            ascent.bound += raise;
            if raise.is_infinite() {
                break;
            }
            cut.iter().for_each(|&arc| ascent.reduced[arc as usize] -= raise);
            entries += size;
            ascent.cuts.extend((entries < KEPT_ENTRIES).then_some(cut));
        }
        queue.push((Reverse(size), terminal));
    }
    ascent
}

/// No shorter tree has a bound above this.
pub fn cutoff(length: f64, unit: f64) -> f64 {
    length - (1e-8 * length).max(unit - 1e-8 * length).max(f64::MIN_POSITIVE)
}

/// The special-distance test, on a symmetric graph: an edge is in no least tree if its ends are joined by a path
/// whose stretches between terminals are all shorter than it.
fn bypassed(graph: &Steiner, context: &Context) -> Vec<bool> {
    let mut useless = vec![false; graph.arcs.len()];
    // By vertex: the longest stretch on the way to it, and the length of the last.
    let (mut labels, mut reached) = (vec![(f64::INFINITY, 0.0); graph.vertices()], Vec::new());
    for start in (0..graph.vertices()).take_while(|_| !context.deadline().passed()) {
        let mut heap = BinaryHeap::from([(heap_key(0.0), start)]);
        labels[start] = (0.0, 0.0);
        reached.push(start);
        for _ in 0..NEIGHBOURHOOD {
            let Some((_, vertex)) = heap.pop() else { break };
            let (longest, last) = labels[vertex];
            for step in graph.forward.steps(vertex as u32) {
                let (to, last) = (step.to as usize, step.length + if graph.is_terminal[vertex] { 0.0 } else { last });
                if longest.max(last) < labels[to].0 {
                    labels[to] = (longest.max(last), last);
                    reached.push(to);
                    heap.push((heap_key(labels[to].0), to));
                }
            }
        }
        for step in graph.forward.steps(start as u32).iter().filter(|step| labels[step.to as usize].0 < step.length) {
            (useless[step.arc as usize], useless[step.arc as usize ^ 1]) = (true, true);
        }
        reached.drain(..).for_each(|vertex| labels[vertex] = (f64::INFINITY, 0.0));
    }
    useless
}

/// A tree with an arc also has a path to it from the root, and one from it to a terminal, all at reduced costs.
fn priced_out(graph: &Steiner, root: usize, ascent: &Ascent, cutoff: f64) -> Vec<bool> {
    let before = Paths::from(&graph.forward, root, |arc| ascent.reduced[arc]).heights;
    let ends = (0..graph.vertices())
        .map(|vertex| if graph.is_terminal[vertex] && vertex != root { 0.0 } else { f64::INFINITY });
    let after = Paths::spread(&graph.backward, ends.collect(), |arc| ascent.reduced[arc]).heights;
    let is_dead_end = |vertex: u32| {
        graph.is_symmetric && !graph.is_terminal[vertex as usize] && graph.forward.steps(vertex).len() == 1
    };
    let useless = |(arc, reduced): (&crate::algo::graph::Arc, &f64)| {
        arc.to as usize == root
            || is_dead_end(arc.from)
            || is_dead_end(arc.to)
            || ascent.bound + before[arc.from as usize] + reduced + after[arc.to as usize] > cutoff
    };
    graph.arcs.iter().zip(&ascent.reduced).map(useless).collect()
}

/// Improves `best`, and returns a graph that holds every shorter optimum, with a bound on the optimum.
pub(super) fn reduce(mut graph: Steiner, best: &Best, context: &Context) -> (Steiner, f64) {
    let (context, unit) = (context.until(context.deadline().part(0.4)), graph.unit());
    let (mut random, mut bound, mut idle) = (Random::new(context.seed()), 0.0, 0);
    while idle < IDLE_ROUNDS && !context.deadline().passed() {
        let before = graph.arcs.len();
        if graph.is_symmetric {
            graph = graph.without(&bypassed(&graph, &context));
        }
        let root = if graph.is_symmetric { random.below(graph.terminals.len() + 1) } else { graph.root };
        let ascent = ascend(&graph, root, &context);
        // The arcs that are paid in full usually hold a very good tree.
        let guided = insertion::grow(&graph, root, |arc| graph.arcs[arc].length + 100.0 * ascent.reduced[arc]);
        best.offer(guided.map(|tree| graph.tree(insertion::polish(&graph, tree, &mut random, context.deadline()))));
        bound = ascent.bound.max(bound);
        if bound > cutoff(best.length(), unit) {
            return (graph, best.length());
        }
        graph = graph.without(&priced_out(&graph, root, &ascent, cutoff(best.length(), unit)));
        idle = if (graph.arcs.len() as f64) < (1.0 - IDLE_SHARE) * before as f64 { 0 } else { idle + 1 };
    }
    (graph, bound)
}
