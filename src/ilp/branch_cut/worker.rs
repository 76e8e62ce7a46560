//! One node of the tree: its LP, the rows that it adds, and the heuristics that start from it.

use std::sync::Arc;

use super::branching::{Branch, Brancher, Choice};
use super::tree::{Fixings, Node, Tree};
use super::{Effort, is_integral, neighbourhood};
use crate::algo::lock;
use crate::algo::random::Random;
use crate::error::Error;
use crate::ilp::lp::{Lp, Relaxation, Start};

/// For the starts of all open nodes.
const START_BYTES: usize = 400 << 20;
const NODES_PER_ROUNDING: usize = 16;
/// The fewest nodes between two turns of a dearer heuristic.
const SHORTEST_PAUSE: usize = 6;
/// A local search takes no longer for a larger LP, so it comes sooner: after nodes with so many columns in all.
const COLUMNS_PER_SEARCH: usize = 100_000;
/// A node has stalled if its solutions are integral, and are cut off this many times in a row.
const STALLED_CUT_ROUNDS: usize = 25;
/// A node drops a row that has been slack in so many solves.
const SLACK_AGE: u32 = 12;
/// A search that only looks for solutions turns a column off first if its value is below this.
const UNLIKELY: f64 = 0.3;

/// When a heuristic runs: soon again after it has found a better solution, and ever more seldom while it does not.
struct Turns {
    /// In nodes.
    shortest_pause: usize,
    pause: usize,
    next_node: usize,
}

impl Turns {
    fn new(shortest_pause: usize) -> Self {
        Self { shortest_pause, pause: shortest_pause, next_node: shortest_pause }
    }

    fn take_turn(&mut self, has_found: bool) {
        self.pause = if has_found { self.shortest_pause } else { self.pause + self.pause.div_ceil(2) };
        self.next_node += self.pause;
    }
}

pub struct Worker<'a> {
    tree: &'a Tree<'a>,
    lp: Lp<'a>,
    random: Random,
    fixed: Vec<Option<bool>>,
    nodes: usize,
    neighbourhoods: Turns,
    local_searches: Turns,
    /// What its LP is at or near.
    start: Option<Arc<Start>>,
}

impl<'a> Worker<'a> {
    pub fn new(tree: &'a Tree<'a>, lp: Lp<'a>, random: Random) -> Self {
        let fixed = vec![None; tree.reduced.costs.len()];
        let search_pause = (COLUMNS_PER_SEARCH / fixed.len().max(1)).clamp(1, SHORTEST_PAUSE);
        Self {
            tree,
            lp,
            random,
            fixed,
            nodes: 0,
            neighbourhoods: Turns::new(SHORTEST_PAUSE),
            local_searches: Turns::new(search_pause),
            start: None,
        }
    }

    fn solve(&mut self) -> Result<Relaxation, Error> {
        let reduced = self.tree.reduced;
        let cutoff = reduced.cutoff();
        let relaxation = self.lp.solve(&self.fixed, cutoff)?;
        if self.lp.is_first_order() && relaxation.bound < cutoff && reduced.is_narrow(relaxation.bound) {
            return self.lp.solve_exactly(relaxation, &self.fixed, cutoff);
        }
        Ok(relaxation)
    }

    /// Solves the LP, adding rows while that pays.
    fn relax(&mut self, node: &Node) -> Result<Relaxation, Error> {
        let reduced = self.tree.reduced;
        let mut cut_rounds = 0;
        let mut branch = node.branch;
        loop {
            let relaxation = self.solve()?;
            if let Some(branch) = branch.take() {
                lock(&self.tree.pseudo_costs).learn(branch, relaxation.bound.min(reduced.cutoff()) - node.bound);
            }
            let Some(values) = relaxation.values.as_ref().filter(|_| relaxation.bound < reduced.cutoff()) else {
                return Ok(relaxation);
            };
            let is_decided = reduced.is_decided(values);
            // The first-order method leaves the new rows to the children.
            let solves_again = is_decided || !self.lp.is_first_order();
            if self.lp.add(&self.tree.recall(values))? > 0 && solves_again {
                continue;
            }
            cut_rounds += 1;
            if cut_rounds == STALLED_CUT_ROUNDS {
                if reduced.program.style().only_seeks_solutions() {
                    return Ok(relaxation);
                }
                reduced.program.try_another_method(false, &|| true);
            }
            if cut_rounds > reduced.program.style().cut_rounds && !is_decided {
                return Ok(relaxation);
            }
            let rows = reduced.separate(values, Effort::Node, &mut self.random);
            self.tree.remember(&rows);
            if self.lp.add(&rows)? == 0 || !solves_again {
                return Ok(relaxation);
            }
        }
    }

    /// Takes on the fixings and the start of `node`.
    fn go_to(&mut self, node: &Node) -> Result<(), Error> {
        self.fixed.fill(None);
        for fixings in std::iter::successors(Some(&node.fixings), |fixings| fixings.parent.as_ref()) {
            for &(column, on) in &fixings.columns {
                self.fixed[column as usize] = Some(on);
            }
        }
        self.lp.drop_slack_rows(SLACK_AGE)?;
        let own = self.start.take();
        match &node.start {
            Some(start) if !own.is_some_and(|own| Arc::ptr_eq(&own, start)) => self.lp.go_to(start),
            _ => Ok(()),
        }
    }

    /// Fixes each column that cannot leave its value without lifting the bound to `cutoff`, and returns those.
    fn fix_by_reduced_costs(&mut self, relaxation: &Relaxation, values: &[f64], cutoff: f64) -> Vec<(u32, bool)> {
        let rises = self.tree.reduced.reduced_costs(relaxation, |column| self.fixed[column]);
        let mut columns = Vec::new();
        for (column, (&slope, rise)) in relaxation.reduced.iter().zip(rises).enumerate() {
            let must_be_on = relaxation.bound - slope >= cutoff;
            let must_be_off = relaxation.bound + rise >= cutoff;
            if self.fixed[column].is_none() && (must_be_on || must_be_off) && is_integral(values[column]) {
                self.fixed[column] = Some(must_be_on);
                columns.push((column as u32, must_be_on));
            }
        }
        columns
    }

    /// Runs each heuristic whose turn it is.
    fn look_for_solutions(&mut self, relaxation: &Relaxation, values: &[f64]) -> Result<(), Error> {
        let Tree { reduced, limits, .. } = self.tree;
        let program = reduced.program;
        if self.nodes % NODES_PER_ROUNDING == 1 || reduced.is_decided(values) {
            reduced.round(values, Effort::Node, &mut self.random);
        }
        if self.nodes == self.neighbourhoods.next_node {
            let before = program.best_cost();
            let most_nodes = self.neighbourhoods.pause.max(neighbourhood::FEWEST_NODES);
            neighbourhood::search(reduced, self.lp.rows(), relaxation, most_nodes, *limits, &mut self.random)?;
            self.neighbourhoods.take_turn(program.best_cost() < before);
        }
        if self.nodes == self.local_searches.next_node {
            let before = program.best_cost();
            program.improve(&reduced.in_full(values), &mut self.random);
            self.local_searches.take_turn(program.best_cost() < before);
        }
        Ok(())
    }

    /// The children of `node`, the one to dive into last.
    pub fn expand(&mut self, node: Node) -> Result<Vec<Node>, Error> {
        let Tree { reduced, limits, .. } = self.tree;
        self.go_to(&node)?;
        let relaxation = self.relax(&node)?;
        let bound = relaxation.bound.max(node.bound);
        if limits.deadline.passed() || bound >= reduced.cutoff() {
            return Ok(vec![Node { bound, ..node }]);
        }
        // If the LP failed, any point serves to branch from.
        let middle = || self.fixed.iter().map(|fixed| fixed.map_or(0.5, f64::from)).collect();
        let values = relaxation.values.clone().unwrap_or_else(middle);
        self.nodes += 1;
        self.look_for_solutions(&relaxation, &values)?;
        let cutoff = reduced.cutoff();
        if bound >= cutoff {
            return Ok(Vec::new());
        }

        let columns = self.fix_by_reduced_costs(&relaxation, &values, cutoff);
        let parent = Arc::new(Fixings { parent: Some(node.fixings), columns });
        let open_nodes = self.tree.open_nodes();
        self.start = self.lp.binding_start().filter(|start| open_nodes * start.bytes() < START_BYTES).map(Arc::new);
        let mut brancher = Brancher {
            reduced,
            pseudo_costs: &self.tree.pseudo_costs,
            lp: &mut self.lp,
            fixed: &mut self.fixed,
            values: &values,
            relaxation: &relaxation,
            bound,
            gap: cutoff - bound,
        };
        let Some(Choice { column, bounds, starts }) = brancher.choose()? else {
            // Every column is fixed, so one point is left.
            let point: Vec<f64> = self.fixed.iter().map(|&fixed| f64::from(fixed == Some(true))).collect();
            reduced.round(&point, Effort::Node, &mut self.random);
            return Ok(Vec::new());
        };
        let child = |up: bool| Node {
            bound: bounds[usize::from(up)],
            fixings: Arc::new(Fixings { parent: Some(parent.clone()), columns: vec![(column as u32, up)] }),
            branch: (bounds == [bound; 2]).then(|| Branch::new(column, up, &values)),
            start: self.start.clone().map(|own| starts[usize::from(up)].clone().unwrap_or(own)),
        };
        let dives_up = values[column] > UNLIKELY || !reduced.program.style().only_seeks_solutions();
        Ok(vec![child(!dives_up), child(dives_up)])
    }
}
