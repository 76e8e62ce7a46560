//! The best valid solution so far, shared between threads.

use std::sync::Mutex;

use super::solution::Solution;
use super::task::{ArcId, Task};
use crate::algo::lock;

pub struct Incumbent<'a> {
    pub task: &'a Task<'a>,
    best: Mutex<Option<Solution>>,
    found: &'a (dyn Fn(&Solution) + Sync),
}

impl<'a> Incumbent<'a> {
    pub fn new(task: &'a Task<'a>, found: &'a (dyn Fn(&Solution) + Sync)) -> Self {
        Self { task, best: Mutex::new(None), found }
    }

    pub fn cost(&self) -> f64 {
        lock(&self.best).as_ref().map_or(f64::INFINITY, |best| best.cost)
    }

    pub fn solution(&self) -> Option<Solution> {
        lock(&self.best).clone()
    }

    /// Keeps the solution within `arcs`, if that is valid and the cheapest. Says whether it is valid.
    pub fn offer(&self, arcs: &[ArcId]) -> bool {
        let Some(solution) = self.task.valid_within(arcs) else { return false };
        let mut best = lock(&self.best);
        if best.as_ref().is_none_or(|best| solution.cost < best.cost) {
            (self.found)(best.insert(solution));
        }
        true
    }
}
