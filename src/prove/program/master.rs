//! The LP of a node, over the choices and the flows that have been asked for so far.
//!
//! ```text
//! minimise  Σ cost(j) x(j)
//!           the rows of the program, and the cuts
//!           Σ f(k, a into v) − Σ f(k, a that reads v) ≥ 1 at the goal, else 0      for each commodity k and vertex v
//!           x(j) − Σ f(k, a with choice j) ≥ 0                                     for each link of k
//! ```
//!
//! A choice that only one arc has serves as that arc's flow too, until something other than the flow may switch it on.
//! Any row may be missed at a steep price. So the LP always has a solution, and what is infeasible gets a high bound.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::commodity::{Commodity, GOAL};
use super::dual::{Fixings, Lemma, Reason};
use crate::algo::deadline::Deadline;
use crate::certificate::model::{Column, Combine, Goal, Program};
use crate::error::Error;
use crate::ilp::growing::{GrowingLp, LpColumn, LpRow, Point};
use crate::prove::{Halt, in_time};

/// So many units of cost are one to the LP, whose tolerances are absolute.
pub const LP_UNIT: f64 = (1 << 20) as f64;
/// For missing a row by all of its side: about a hundred times the target.
const PENALTY: f64 = (1 << 22) as f64;
const RETIRED_TOGETHER: usize = 50;
const STRAND_LIMIT: usize = 8;
/// In all commodities together.
const ARC_LIMIT: usize = 40_000_000;

/// A row of the program, or a cut. The LP has it divided by `scale`.
pub struct Constraint {
    pub lemma: Rc<Lemma>,
    pub row: LpRow,
    pub scale: f64,
    /// The solves since it last had a price.
    idle: u32,
}

pub struct Flow {
    pub commodity: Commodity,
    /// The rows of the vertices and the links that the LP has, and its arcs.
    pub balances: FxHashMap<usize, LpRow>,
    pub links: FxHashMap<usize, LpRow>,
    arcs: FxHashSet<usize>,
}

pub struct Master<'p> {
    pub program: &'p Program,
    pub lp: GrowingLp,
    pub constraints: Vec<Constraint>,
    pub flows: Vec<Flow>,
    /// The choices that the LP has. Any other is zero.
    pub columns: FxHashMap<Column, LpColumn>,
    /// By choice: its coefficients in the rows that were there before it.
    waiting_terms: Vec<Vec<(LpRow, f64)>>,
    /// By choice: the arcs that have it, in all commodities.
    users: Vec<u32>,
    /// The choices that serve as flows, each with the coefficients of that flow.
    merged: FxHashMap<Column, Vec<(LpRow, f64)>>,
    fixings: Fixings,
}

/// Whether `goal` is a query that needs each of its cells. Cuts serve it better than flows.
pub fn is_cover(program: &Program, goal: &Goal) -> bool {
    matches!(&program.arcs_into[goal.vertex as usize][..], [arc] if arc.combine == Combine::Max && arc.choice.is_none())
}

fn commodities(program: &Program, deadline: Deadline) -> Result<Vec<Commodity>, Halt> {
    let mut commodities = Vec::new();
    let mut shapes = FxHashSet::default();
    let mut arcs = 0;
    for goal in (0..program.goals.len()).filter(|&goal| !is_cover(program, &program.goals[goal])) {
        let mut strands = 1;
        for strand in 0..STRAND_LIMIT {
            if strand == strands {
                break;
            }
            in_time(deadline)?;
            let commodity = Commodity::new(program, goal, Some(strand));
            strands = strands.max(commodity.widest_max);
            if shapes.insert(FxBuildHasher.hash_one(commodity.shape())) {
                arcs += commodity.arcs.len();
                commodities.push(commodity);
            }
        }
        if arcs > ARC_LIMIT {
            return Err(Halt::Obstacle("the instance is too large: its flows have over 40 million arcs".into()));
        }
    }
    Ok(commodities)
}

impl<'p> Master<'p> {
    pub fn new(program: &'p Program, deadline: Deadline) -> Result<Self, Halt> {
        let mut master = Self {
            program,
            lp: GrowingLp::new(deadline)?,
            constraints: Vec::new(),
            flows: Vec::new(),
            columns: FxHashMap::default(),
            waiting_terms: vec![Vec::new(); program.costs.len()],
            users: vec![0; program.costs.len()],
            merged: FxHashMap::default(),
            fixings: Fixings::default(),
        };
        // HiGHS refuses an LP without a column.
        master.elastic_row(0.0);
        for (place, row) in program.rows.iter().enumerate() {
            master.add_constraint(Lemma { row: row.clone(), reason: Reason::Program(place) });
        }
        for commodity in commodities(program, deadline)? {
            for link in commodity.arcs.iter().filter_map(|arc| arc.link) {
                master.users[commodity.links[link as usize].choice as usize] += 1;
            }
            let balances = FxHashMap::from_iter([(GOAL, master.elastic_row(1.0))]);
            master.flows.push(Flow { commodity, balances, links: FxHashMap::default(), arcs: FxHashSet::default() });
        }
        Ok(master)
    }

    fn elastic_row(&mut self, side: f64) -> LpRow {
        let row = self.lp.row(side);
        let shortfall = self.lp.column(PENALTY, f64::INFINITY);
        self.lp.set(row, shortfall, 1.0);
        row
    }

    fn column(&mut self, choice: Column) -> LpColumn {
        *self.columns.entry(choice).or_insert_with(|| {
            let column = self.lp.column((self.program.costs[choice as usize] as f64 / LP_UNIT).min(PENALTY), 1.0);
            for (row, by) in std::mem::take(&mut self.waiting_terms[choice as usize]) {
                self.lp.set(row, column, by);
            }
            column
        })
    }

    /// The LP gets each choice that can help to meet the row.
    pub fn add_constraint(&mut self, lemma: Lemma) {
        let scale = lemma.row.side.abs().max(1) as f64;
        let row = self.elastic_row(lemma.row.side as f64 / scale);
        for &(choice, by) in &lemma.row.terms {
            if by > 0 {
                self.unmerge(choice);
            }
            if by > 0 || self.columns.contains_key(&choice) {
                let column = self.column(choice);
                self.lp.set(row, column, by as f64 / scale);
            } else {
                self.waiting_terms[choice as usize].push((row, by as f64 / scale));
            }
        }
        self.constraints.push(Constraint { lemma: Rc::new(lemma), row, scale, idle: 0 });
    }

    /// Deletes the cuts that have had no price for so many solves, once there are enough to be worth it.
    pub fn retire_cuts(&mut self, prices: &[f64], patience: u32) -> Result<(), Error> {
        for cut in self.constraints.iter_mut().filter(|it| !matches!(it.lemma.reason, Reason::Program(_))) {
            cut.idle = if prices[cut.row.0] > 0.0 { 0 } else { cut.idle + 1 };
        }
        let retired: Vec<_> = self.constraints.iter().filter(|cut| cut.idle > patience).map(|cut| cut.row).collect();
        if retired.len() >= RETIRED_TOGETHER {
            self.constraints.retain(|cut| cut.idle <= patience);
            self.lp.delete(&retired)?;
        }
        Ok(())
    }

    /// Says whether the arc at `number` is new to the flow at `place`.
    pub fn add_arc(&mut self, place: usize, number: usize) -> bool {
        if !self.flows[place].arcs.insert(number) {
            return false;
        }
        let Flow { commodity, balances, .. } = &mut self.flows[place];
        let arc = &commodity.arcs[number];
        let ends = commodity.tails(arc).iter().map(|&tail| (tail, -1.0)).chain([(arc.head, 1.0)]);
        let balance =
            |(vertex, by): (u32, f64)| (*balances.entry(vertex as usize).or_insert_with(|| self.lp.row(0.0)), by);
        let mut terms: Vec<_> = ends.map(balance).collect();
        let flow = match arc.link.map(|link| (link as usize, commodity.links[link as usize].choice)) {
            Some((_, choice)) if self.users[choice as usize] == 1 && !self.columns.contains_key(&choice) => {
                self.merged.insert(choice, terms.clone());
                self.column(choice)
            }
            Some((link, choice)) => {
                let column = self.column(choice);
                let row = *self.flows[place].links.entry(link).or_insert_with(|| {
                    let row = self.lp.row(0.0);
                    self.lp.set(row, column, 1.0);
                    row
                });
                terms.push((row, -1.0));
                self.lp.column(0.0, f64::INFINITY)
            }
            None => self.lp.column(0.0, f64::INFINITY),
        };
        for (row, by) in terms {
            self.lp.set(row, flow, by);
        }
        true
    }

    /// A new column takes back some of the flow, so that the choice can be made without being used.
    fn unmerge(&mut self, choice: Column) {
        let Some(terms) = self.merged.remove(&choice) else { return };
        let unused = self.lp.column(0.0, f64::INFINITY);
        let within_choice = self.lp.row(0.0);
        self.lp.set(within_choice, self.columns[&choice], 1.0);
        for (row, by) in terms.into_iter().chain([(within_choice, 1.0)]) {
            self.lp.set(row, unused, -by);
        }
    }

    pub fn fixings(&self) -> &Fixings {
        &self.fixings
    }

    pub fn fix(&mut self, choice: Column, fixed: Option<bool>) -> Result<(), Error> {
        if fixed == Some(true) {
            self.unmerge(choice);
        }
        match fixed {
            Some(is_on) => self.fixings.insert(choice, is_on),
            None => self.fixings.remove(&choice),
        };
        self.lp.fix(self.columns[&choice], fixed)
    }

    pub fn set_fixings(&mut self, wanted: &Fixings) -> Result<(), Error> {
        let all = self.fixings.keys().chain(wanted.keys()).copied();
        let changed: Vec<_> = all.filter(|choice| self.fixings.get(choice) != wanted.get(choice)).collect();
        changed.into_iter().try_for_each(|choice| self.fix(choice, wanted.get(&choice).copied()))
    }

    /// By choice.
    pub fn values(&self, point: &Point) -> Vec<f64> {
        let mut values = vec![0.0; self.program.costs.len()];
        for (&choice, column) in &self.columns {
            values[choice as usize] = point.values.get(column.0).copied().unwrap_or(0.0);
        }
        values
    }
}
