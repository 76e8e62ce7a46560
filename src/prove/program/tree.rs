//! The search. Each leaf has an exact bound at all times, and the lowest is split next. So it can stop whenever it must.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use super::branching::{Brancher, Solved, is_fractional};
use super::commodity::Commodity;
use super::dual::{Dual, Fixings, Lemma};
use super::master::{LP_UNIT, Master};
use super::pricing::{Priced, price};
use super::{clusters, covers, landmarks};
use crate::algo::deadline::Deadline;
use crate::certificate::grid::Units;
use crate::certificate::model::{Column, Program};
use crate::error::Error;
use crate::ilp::growing::Corner;
use crate::prove::{CHEAPER_POINT, Halt, OUT_OF_TIME, TOO_LONG};

#[derive(Clone, Copy)]
struct Effort {
    /// Of cuts at a fractional point.
    rounds: usize,
    /// A cut is kept for so many rounds without a price. In the tree, another node may still want it.
    patience: u32,
}

const AT_ROOT: Effort = Effort { rounds: 300, patience: 8 };
const AT_NODE: Effort = Effort { rounds: 3, patience: 100 };
/// Pricing ends once it can raise the bound by only this share of the gap.
const PRICED_ENOUGH: f64 = 0.02;
/// The most numbers in a certificate, which keeps it below the checker's limit, and the time to write and check each.
const SIZE_LIMIT: usize = 30_000_000;
const TIME_OF_NUMBER: Duration = Duration::from_nanos(700);
/// A node takes on each assumption above it twice, and the checker allows a third as many of those as of numbers.
const SIZE_OF_ASSUMPTION: usize = 8;

pub enum Node {
    Leaf {
        dual: Dual,
        bound: i128,
    },
    /// The places of the branches in which the choice is off and on.
    Fork {
        choice: Column,
        branches: [usize; 2],
    },
}

pub struct Tree {
    /// The root is the first.
    pub nodes: Vec<Node>,
    pub obstacle: &'static str,
}

impl Tree {
    pub fn bound(&self) -> i128 {
        let bounds =
            self.nodes.iter().filter_map(|node| if let Node::Leaf { bound, .. } = node { Some(*bound) } else { None });
        bounds.min().expect("a tree has a leaf")
    }
}

/// What it takes to go on from a leaf.
struct Place {
    fixings: Fixings,
    corner: Option<Corner>,
}

struct Search<'p> {
    master: Master<'p>,
    /// By goal, with all tails, once a landmark is sought.
    whole_commodities: Vec<Option<Commodity>>,
    brancher: Brancher,
    cutoff: Units,
    deadline: Deadline,
    nodes: Vec<Node>,
    places: Vec<Option<Place>>,
    /// The leaves below the cutoff. Of equal bounds, the newest comes first.
    open: BinaryHeap<(Reverse<i128>, usize)>,
    size: usize,
}

impl Search<'_> {
    fn cuts(&mut self, values: &[f64], is_integral: bool) -> Vec<Lemma> {
        let program = self.master.program;
        let mut cuts = clusters::separate(program, values);
        cuts.extend(self.master.constraints.iter().filter_map(|limit| covers::separate(&limit.lemma, values)));
        let is_last_resort = is_integral && cuts.is_empty();
        for (goal, whole) in self.whole_commodities.iter_mut().enumerate() {
            if (is_last_resort || program.goals[goal].deadline.is_some()) && !self.deadline.passed() {
                let whole = whole.get_or_insert_with(|| Commodity::new(program, goal, None));
                let cut = landmarks::separate(program, whole, values);
                cuts.extend(cut.filter(|new| cuts.iter().all(|known| known.row.terms != new.row.terms)));
            }
        }
        cuts
    }

    /// The best bound that pricing and cuts give under the present fixings.
    fn evaluate(&mut self, effort: Effort) -> Result<(Dual, i128), Error> {
        let mut rounds = effort.rounds;
        let mut best = (Dual::default(), 0);
        loop {
            let objective = self.master.lp.solve(i32::MAX)? * LP_UNIT;
            let point = self.master.lp.point();
            let Priced { dual, bound, has_new_arcs } = price(&mut self.master, &point.prices);
            if bound > best.1 {
                best = (dual, bound);
            }
            if best.1 >= self.cutoff.into() || self.deadline.passed() {
                return Ok(best);
            }
            let gap = self.cutoff as f64 - objective;
            if gap <= 0.0 && !has_new_arcs {
                return Ok(best);
            }
            if has_new_arcs && objective - best.1 as f64 > PRICED_ENOUGH * gap {
                continue;
            }
            let values = self.master.values(&point);
            let is_integral = !values.iter().copied().any(is_fractional);
            let cuts = if rounds > 0 || is_integral { self.cuts(&values, is_integral) } else { Vec::new() };
            rounds = rounds.saturating_sub(1);
            if cuts.is_empty() && !(is_integral && has_new_arcs) {
                return Ok(best);
            }
            self.master.retire_cuts(&point.prices, effort.patience)?;
            for cut in cuts {
                self.master.add_constraint(cut);
            }
        }
    }

    fn size_of(&self, dual: &Dual) -> usize {
        // Each leaf also lists what is left of each cost.
        dual.size() + dual.multipliers.len() + self.master.columns.len()
    }

    fn set_leaf(&mut self, place: usize, dual: Dual, bound: i128) {
        self.size += self.size_of(&dual);
        if bound < self.cutoff.into() {
            self.places[place] =
                Some(Place { fixings: self.master.fixings().clone(), corner: self.master.lp.corner() });
            self.open.push((Reverse(bound), place));
        }
        self.nodes[place] = Node::Leaf { dual, bound };
    }

    fn add_leaf(&mut self, dual: Dual, bound: i128) -> usize {
        self.nodes.push(Node::Leaf { dual: Dual::default(), bound: 0 });
        self.places.push(None);
        self.size += SIZE_OF_ASSUMPTION * (self.master.fixings().len() + 1);
        self.set_leaf(self.nodes.len() - 1, dual, bound);
        self.nodes.len() - 1
    }

    /// Splits the leaf at `place`, or else raises its bound. Says whether either could be done.
    fn advance(&mut self, place: usize, old_bound: i128) -> Result<bool, Error> {
        let Place { fixings, corner } = self.places[place].take().expect("an open leaf has its place");
        self.master.set_fixings(&fixings)?;
        self.master.lp.go_to(corner.as_ref())?;
        let objective = self.master.lp.solve(i32::MAX)?;
        let point = self.master.lp.point();
        let values = self.master.values(&point);
        let corner = self.master.lp.corner();
        let gap = self.cutoff as f64 / LP_UNIT - objective;
        let node = Solved { point: &point, values: &values, corner: corner.as_ref(), objective, gap };
        // The LP has grown since the leaf was made, and may now be past the cutoff, or integral.
        let choice = if gap > 0.0 { self.brancher.choose(&mut self.master, &node)? } else { None };
        let Some(choice) = choice else {
            let (dual, bound) = self.evaluate(AT_NODE)?;
            let point = self.master.lp.point();
            let can_branch = self.master.values(&point).into_iter().any(is_fractional) && gap > 0.0;
            if bound > old_bound {
                self.set_leaf(place, dual, bound);
            } else if can_branch {
                self.places[place] = Some(Place { fixings, corner: self.master.lp.corner() });
                self.open.push((Reverse(old_bound), place));
            }
            return Ok(bound > old_bound || can_branch);
        };

        let Node::Leaf { dual: old_dual, .. } =
            std::mem::replace(&mut self.nodes[place], Node::Fork { choice, branches: [0; 2] })
        else {
            unreachable!("an open node is a leaf")
        };
        self.size = self.size.saturating_sub(self.size_of(&old_dual));
        let mut branches = [0; 2];
        let mut gains = [0.0; 2];
        for is_on in [false, true] {
            self.master.fix(choice, Some(is_on))?;
            self.master.lp.go_to(corner.as_ref())?;
            let (dual, bound) = self.evaluate(AT_NODE)?;
            gains[usize::from(is_on)] = (bound as f64 / LP_UNIT - objective).min(gap);
            // What held for the whole holds for each branch.
            let (dual, bound) = if bound >= old_bound { (dual, bound) } else { (old_dual.clone(), old_bound) };
            branches[usize::from(is_on)] = self.add_leaf(dual, bound);
        }
        self.brancher.learn(choice, values[choice as usize], gains);
        self.nodes[place] = Node::Fork { choice, branches };
        Ok(true)
    }

    /// Returns why it has stopped, in case that is before each leaf has reached the cutoff.
    fn run(&mut self) -> Result<&'static str, Error> {
        let (dual, bound) = self.evaluate(AT_ROOT)?;
        self.add_leaf(dual, bound);
        while let Some((Reverse(bound), place)) = self.open.pop() {
            if self.size > SIZE_LIMIT {
                return Ok(TOO_LONG);
            }
            if self.deadline.left() <= TIME_OF_NUMBER * self.size as u32 {
                break;
            }
            if !self.advance(place, bound)? && !self.deadline.passed() {
                return Ok(CHEAPER_POINT);
            }
        }
        Ok(OUT_OF_TIME)
    }
}

pub fn grow(program: &Program, cutoff: Units, deadline: Deadline) -> Result<Tree, Halt> {
    let mut search = Search {
        master: Master::new(program, deadline)?,
        whole_commodities: program.goals.iter().map(|_| None).collect(),
        brancher: Brancher::default(),
        cutoff,
        deadline,
        nodes: Vec::new(),
        places: Vec::new(),
        open: BinaryHeap::new(),
        size: 0,
    };
    let obstacle = search.run()?;
    Ok(Tree { nodes: search.nodes, obstacle })
}
