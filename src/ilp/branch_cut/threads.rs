//! The threads of a search. Each takes nodes from the tree, and the last one also watches whether it has stalled.

use super::Reduced;
use super::tree::Tree;
use super::worker::Worker;
use crate::algo::random::Random;
use crate::error::Error;
use crate::ilp::Limits;
use crate::ilp::lp::Start;

/// The tree has stalled if twice as many nodes, from this many on, leave this share of the gap.
const FIRST_REVIEW: usize = 128;
const STALLED_SHARE: f64 = 0.8;

/// Returns a lower bound. `start` and `bound` are those of the root.
pub fn search(reduced: &Reduced, start: &Start, bound: f64, limits: Limits) -> Result<f64, Error> {
    let tree = &Tree::new(reduced, &start.rows, bound, limits);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..limits.threads).map(|thread| scope.spawn(move || work(tree, thread, start, bound))).collect();
        for thread in threads {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok::<(), Error>(())
    })?;
    let bound = tree.bound();
    Ok(if bound >= reduced.cutoff() { reduced.program.best_cost() } else { bound })
}

fn work(tree: &Tree, thread: usize, start: &Start, root_bound: f64) -> Result<(), Error> {
    let Tree { reduced, limits, .. } = *tree;
    let lp = reduced.lp(start, root_bound, limits)?;
    let mut worker = Worker::new(tree, lp, Random::new(limits.seed.wrapping_add(thread as u64 + 1)));
    let mut children = Vec::new();
    let mut last_gap = f64::INFINITY;
    let mut nodes = 0usize;
    while let Some(node) = tree.exchange(thread, children) {
        children = worker.expand(node)?;
        nodes += 1;
        if nodes == reduced.program.style().most_nodes {
            break;
        }
        let is_last_thread = thread + 1 == limits.threads;
        if is_last_thread && nodes >= FIRST_REVIEW && nodes.is_power_of_two() {
            let gap = reduced.cutoff() - tree.bound();
            if gap > STALLED_SHARE * last_gap {
                tree.step_aside(thread, std::mem::take(&mut children));
            }
            last_gap = gap;
        }
    }
    Ok(())
}
