//! A minimum arborescence with at most so many *marked* arcs.
//!
//! A price on each marked arc gives a Lagrangian bound, for one run of Chu-Liu/Edmonds. The best price lies where a tree
//! with too many marks and one with few enough cost the same. If that leaves a gap, the search branches on a vertex that
//! only the first of them enters by a marked arc. Exact; polynomial if no arc may be marked, and exponential at worst.

use std::collections::BinaryHeap;

use super::arborescence;
use super::deadline::Deadline;
use super::graph::{Arc, heap_key};

/// Lengths that differ by less than this share count as equal.
const TOLERANCE: f64 = 1e-9;

/// Sums in another order differ by less than this share.
const ROUNDING: f64 = 1e-12;

/// The root is the last vertex.
pub struct MarkedGraph {
    pub vertices: usize,
    pub arcs: Vec<Arc>,
    /// By arc.
    pub is_marked: Vec<bool>,
}

#[derive(Clone)]
pub struct Tree {
    /// By vertex but the root: the arc that enters it.
    pub arcs: Vec<usize>,
    pub length: f64,
    marks: usize,
}

impl Tree {
    fn length_at(&self, price: f64) -> f64 {
        self.length + price * self.marks as f64
    }
}

pub struct Found {
    pub tree: Option<Tree>,
    /// Infinite if there is no tree.
    pub bound: f64,
}

/// Each is a vertex, with whether its arc is marked.
type Fixings = Vec<(u32, bool)>;

struct Search<'a> {
    graph: &'a MarkedGraph,
    most: usize,
    best: Option<Tree>,
    deadline: Deadline,
}

impl Search<'_> {
    fn cutoff(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.length * (1.0 - TOLERANCE))
    }

    /// The least tree of the `open` arcs, each of which counts its length times `weight`, and `price` if it is marked.
    fn least(&mut self, open: &[usize], weight: f64, price: f64) -> Option<Tree> {
        let MarkedGraph { vertices, arcs, is_marked } = self.graph;
        let priced =
            |&arc: &usize| Arc { length: weight * arcs[arc].length + price * f64::from(is_marked[arc]), ..arcs[arc] };
        let entering = arborescence::minimum(*vertices, &Vec::from_iter(open.iter().map(priced)))?;
        let own: Vec<usize> = entering.into_iter().map(|place| open[place]).collect();
        let length = own.iter().map(|&arc| arcs[arc].length).sum();
        let tree = Tree { marks: own.iter().filter(|&&arc| is_marked[arc]).count(), length, arcs: own };
        if tree.marks <= self.most && self.best.as_ref().is_none_or(|best| tree.length < best.length) {
            self.best = Some(tree.clone());
        }
        Some(tree)
    }

    /// The bound under `fixings`, and a vertex to branch on. `None` if nothing better is to be found there.
    fn relax(&mut self, fixings: &Fixings) -> Option<(f64, u32)> {
        let graph = self.graph;
        let spent = fixings.iter().filter(|&&(_, is_marked)| is_marked).count();
        let mut fixed = vec![(spent >= self.most).then_some(false); graph.vertices];
        for &(vertex, is_marked) in fixings {
            fixed[vertex as usize] = Some(is_marked);
        }
        let is_open = |&arc: &usize| fixed[graph.arcs[arc].to as usize].is_none_or(|mark| mark == graph.is_marked[arc]);
        let open: Vec<usize> = (0..graph.arcs.len()).filter(is_open).collect();

        let mut over = self.least(&open, 1.0, 0.0).filter(|tree| tree.marks > self.most)?;
        let mut within = self.least(&open, 0.0, 1.0).filter(|tree| tree.marks <= self.most)?;
        let mut bound = over.length;
        while bound < self.cutoff() && !self.deadline.passed() {
            let price = ((within.length - over.length) / (over.marks - within.marks) as f64).max(0.0);
            let tree = self.least(&open, 1.0, price)?;
            bound = bound.max(tree.length + price * (tree.marks as f64 - self.most as f64));
            if tree.length_at(price) >= over.length_at(price) * (1.0 - ROUNDING) {
                break;
            }
            if tree.marks > self.most {
                over = tree;
            } else {
                within = tree;
            }
        }
        let differing =
            over.arcs.iter().zip(&within.arcs).filter(|&(&a, &b)| graph.is_marked[a] && !graph.is_marked[b]);
        let saving = |&(&a, &b): &(&usize, &usize)| graph.arcs[b].length - graph.arcs[a].length;
        let (&arc, _) = differing.max_by(|a, b| saving(a).total_cmp(&saving(b)))?;
        Some((bound, graph.arcs[arc].to))
    }
}

/// Searches best bound first, until the `deadline`.
pub fn minimum(graph: &MarkedGraph, most: usize, deadline: Deadline) -> Found {
    let mut search = Search { graph, most, best: None, deadline };
    let mut open = BinaryHeap::from([(heap_key(0.0), Fixings::new())]);
    while let Some((key, fixings)) = open.pop() {
        let bound = f64::from_bits(key.0);
        if bound >= search.cutoff() {
            break;
        }
        if search.best.is_some() && deadline.passed() {
            return Found { tree: search.best, bound };
        }
        if let Some((own, vertex)) = search.relax(&fixings) {
            for is_marked in [false, true] {
                open.push((heap_key(own.max(bound)), [&fixings[..], &[(vertex, is_marked)]].concat()));
            }
        }
    }
    Found { bound: search.best.as_ref().map_or(f64::INFINITY, |best| best.length), tree: search.best }
}
