//! The LP of a node, over the choices and the flows that have been asked for so far.
//!
//! ```text
//! minimise  Σ cost(j) x(j)
//!           the rows of the program, and the cuts
//!           Σ f(k, a into v) − Σ f(k, a that reads v) ≥ 1 at the goal, else 0      for each commodity k and vertex v
//!           x(j) − Σ f(k, a with choice j) ≥ 0                                     for each link of k
//! ```
//!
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
const STRAND_LIMIT: usize = 8;
/// In all commodities together.
const ARC_LIMIT: usize = 40_000_000;

/// A row of the program, or a cut. The LP has it divided by `scale`.
pub struct Constraint {
    pub lemma: Rc<Lemma>,
    pub row: LpRow,
    pub scale: f64,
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
            fixings: Fixings::default(),
        };
        // HiGHS refuses an LP without a column.
        master.elastic_row(0.0);
        for (place, row) in program.rows.iter().enumerate() {
            master.add_constraint(Lemma { row: row.clone(), reason: Reason::Program(place) });
        }
        for commodity in commodities(program, deadline)? {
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
            if by > 0 || self.columns.contains_key(&choice) {
                let column = self.column(choice);
                self.lp.set(row, column, by as f64 / scale);
            } else {
                self.waiting_terms[choice as usize].push((row, by as f64 / scale));
            }
        }
        self.constraints.push(Constraint { lemma: Rc::new(lemma), row, scale });
    }

    /// Says whether the arc at `number` is new to the flow at `place`.
    pub fn add_arc(&mut self, place: usize, number: usize) -> bool {
        if !self.flows[place].arcs.insert(number) {
            return false;
        }
        let column = self.lp.column(0.0, f64::INFINITY);
        if let Some(link) = self.flows[place].commodity.arcs[number].link.map(|link| link as usize) {
            let choice = self.column(self.flows[place].commodity.links[link].choice);
            let row = *self.flows[place].links.entry(link).or_insert_with(|| {
                let row = self.lp.row(0.0);
                self.lp.set(row, choice, 1.0);
                row
            });
            self.lp.set(row, column, -1.0);
        }
        let Flow { commodity, balances, .. } = &mut self.flows[place];
        let arc = &commodity.arcs[number];
        for (vertex, by) in commodity.tails(arc).iter().map(|&tail| (tail, -1.0)).chain([(arc.head, 1.0)]) {
            let row = *balances.entry(vertex as usize).or_insert_with(|| self.lp.row(0.0));
            self.lp.set(row, column, by);
        }
        true
    }

    pub fn fixings(&self) -> &Fixings {
        &self.fixings
    }

    pub fn fix(&mut self, choice: Column, fixed: Option<bool>) -> Result<(), Error> {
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
