//! The search tree: its open nodes, taken best bound first with dives, and all else that its threads share.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::sync::{Arc, Condvar, Mutex, RwLock};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::branching::{Branch, PseudoCosts};
use super::{Reduced, VIOLATION};
use crate::algo::graph::heap_key;
use crate::algo::lock;
use crate::ilp::lp::Start;
use crate::ilp::{Limits, Row};

/// An idle thread looks at the deadline this often.
const IDLE_WAIT: Duration = Duration::from_millis(20);

/// The columns that a node fixes beyond those of its parent.
pub struct Fixings {
    pub parent: Option<Arc<Fixings>>,
    pub columns: Vec<(u32, bool)>,
}

pub struct Node {
    pub bound: f64,
    pub fixings: Arc<Fixings>,
    /// The branching that made this node, unless a probe has measured its gain already.
    pub branch: Option<Branch>,
    /// Where its LP starts: at the end of its parent's, or of its probe's.
    pub start: Option<Arc<Start>>,
}

impl Node {
    fn key(&self) -> Reverse<u64> {
        heap_key(self.bound)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Node {}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

struct Frontier {
    open: BinaryHeap<Node>,
    /// By thread: the bound of the node that it holds.
    held: Vec<Option<f64>>,
}

impl Frontier {
    fn bound(&self) -> f64 {
        self.held.iter().flatten().copied().chain(self.open.peek().map(|node| node.bound)).fold(f64::INFINITY, f64::min)
    }
}

#[derive(Default)]
struct Pool {
    rows: Vec<Arc<Row>>,
    known: FxHashSet<Arc<Row>>,
}

pub struct Tree<'a> {
    pub reduced: &'a Reduced<'a>,
    pub limits: Limits,
    pub pseudo_costs: Mutex<PseudoCosts>,
    frontier: Mutex<Frontier>,
    changed: Condvar,
    pool: RwLock<Pool>,
}

impl<'a> Tree<'a> {
    /// With the root alone, whose LP has these `rows`.
    pub fn new(reduced: &'a Reduced<'a>, rows: &[Arc<Row>], bound: f64, limits: Limits) -> Self {
        let fixings = Arc::new(Fixings { parent: None, columns: Vec::new() });
        let root = Node { bound, fixings, branch: None, start: None };
        let tree = Self {
            reduced,
            limits,
            frontier: Mutex::new(Frontier { open: BinaryHeap::from([root]), held: vec![None; limits.threads] }),
            changed: Condvar::new(),
            pool: RwLock::default(),
            pseudo_costs: Mutex::new(PseudoCosts::new(reduced.costs.len())),
        };
        tree.remember(rows);
        tree
    }

    pub fn bound(&self) -> f64 {
        lock(&self.frontier).bound()
    }
    pub fn open_nodes(&self) -> usize {
        lock(&self.frontier).open.len()
    }

    pub fn remember(&self, rows: &[Arc<Row>]) {
        if let Ok(mut pool) = self.pool.write() {
            let Pool { rows: kept, known } = &mut *pool;
            for row in rows {
                if known.insert(row.clone()) {
                    kept.push(row.clone());
                }
            }
        }
    }

    /// The rows of the pool that `values` violate.
    pub fn recall(&self, values: &[f64]) -> Vec<Arc<Row>> {
        let violated =
            |pool: &Pool| pool.rows.iter().filter(|row| row.shortfall(values) > VIOLATION).cloned().collect();
        self.pool.read().map(|pool| violated(&pool)).unwrap_or_default()
    }

    /// Hands in the children of this thread's node, and gives it the next, or `None` when the search is over.
    pub fn exchange(&self, thread: usize, mut children: Vec<Node>) -> Option<Node> {
        let mut frontier = lock(&self.frontier);
        let cutoff = self.reduced.cutoff();
        children.retain(|child| child.bound < cutoff);
        let least = frontier.bound();
        let deepest_dive = least + self.reduced.program.style().dive_share * (cutoff - least);
        let mut next = children.pop_if(|child| child.bound <= deepest_dive);
        frontier.open.extend(children);
        self.changed.notify_all();
        loop {
            next = next.or_else(|| frontier.open.pop().filter(|node| node.bound < self.reduced.cutoff()));
            frontier.held[thread] = next.as_ref().map(|node| node.bound);
            if self.limits.deadline.passed() || frontier.held.iter().all(Option::is_none) {
                self.changed.notify_all();
                return None;
            }
            if next.is_some() {
                let bound = frontier.bound();
                drop(frontier);
                self.reduced.program.bounded(bound.min(self.reduced.program.best_cost()));
                return next;
            }
            (frontier, _) = self.changed.wait_timeout(frontier, IDLE_WAIT).ok()?;
        }
    }

    /// Leaves the children of this thread's node to the others, while it tries another method.
    pub fn step_aside(&self, thread: usize, children: Vec<Node>) {
        let mut frontier = lock(&self.frontier);
        frontier.open.extend(children);
        frontier.held[thread] = None;
        drop(frontier);
        let wanted = || self.bound() < self.reduced.cutoff();
        self.reduced.program.try_another_method(thread > 0, &wanted);
    }
}
