//! The rows that a proof about an integer program may start from. Each holds for every plan.
//!
//! Beside those of the program, there is one for each *witness*: a table of lower bounds on how dear, or how late, vertices
//! are. An arc *undercuts* the table if it gives its head for less than the table says.
//!
//! - **Cost.** Let each choice weigh the most by which one of its arcs undercuts the table, summed over the layers. Then by
//!   induction the choices of any derivation of the goal weigh at least the goal's bound.
//! - **Time.** If the goal's bound is past its deadline, a derivation that is in time has an arc that undercuts the table.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::grid::Units;
use super::model::{Column, Combine, Program, Row, Vertex};
use super::reader::Reader;
use crate::error::InputError;

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Cost,
    Time,
}

pub struct Witness {
    pub measure: Measure,
    /// Its place among the goals of the program.
    pub goal: usize,
    /// Any other vertex has the bound zero.
    pub bounds: FxHashMap<Vertex, Units>,
}

impl Witness {
    /// `None` if an arc without a choice undercuts the table, or if the goal is in time.
    pub fn row(&self, program: &Program) -> Option<Row> {
        let goal = &program.goals[self.goal];
        let bound = |vertex: &Vertex| i128::from(self.bounds.get(vertex).copied().unwrap_or(0));
        let mut by_layer = FxHashMap::<(Column, u32), i128>::default();
        for head in self.bounds.keys() {
            for arc in &program.arcs_into[*head as usize] {
                let tails = arc.tails.iter().map(bound);
                let given = match (self.measure, arc.combine) {
                    (Measure::Cost, Combine::Sum) => tails.sum(),
                    (Measure::Cost, Combine::Max) => tails.max().unwrap_or(0),
                    (Measure::Time, _) => tails.max().unwrap_or(0) + i128::from(program.time(goal, arc)),
                };
                if given < bound(head) {
                    let weight = by_layer.entry((arc.choice?, program.layers[*head as usize])).or_default();
                    *weight = (bound(head) - given).max(*weight);
                }
            }
        }
        let side = match self.measure {
            Measure::Cost => bound(&goal.vertex),
            Measure::Time if bound(&goal.vertex) > goal.latest().into() => 1,
            Measure::Time => return None,
        };
        let mut weights = BTreeMap::<Column, i128>::new();
        for ((column, _), weight) in by_layer {
            *weights.entry(column).or_default() += weight;
        }
        // A choice that meets the row alone needs no more weight than that.
        let terms = weights.into_iter().map(|(column, weight)| (column, weight.min(side) as Units));
        Some(Row { terms: terms.collect(), side: side as Units })
    }
}

pub struct Premises<'p> {
    pub program: &'p Program,
    witnesses: Vec<Witness>,
}

impl<'p> Premises<'p> {
    pub fn read(reader: &mut Reader, program: &'p Program) -> Result<Self, InputError> {
        let mut witnesses = Vec::new();
        reader.expect("witnesses")?;
        for _ in 0..reader.count()? {
            let measure = if reader.one_of(&["cost", "time"])? == "cost" { Measure::Cost } else { Measure::Time };
            let goal = reader.number("a goal", ..program.goals.len())?;
            let mut bounds = FxHashMap::default();
            for _ in 0..reader.count()? {
                let vertex = reader.number("a vertex", ..program.arcs_into.len() as Vertex)?;
                let earlier = bounds.insert(vertex, reader.units()?);
                reader.require(earlier.is_none(), format_args!("vertex {vertex} is listed twice"))?;
            }
            witnesses.push(Witness { measure, goal, bounds });
        }
        Ok(Self { program, witnesses })
    }

    /// The row of this name, if there is one.
    pub fn row(&self, name: &str) -> Option<Row> {
        let (kind, number) = name.split_once('_')?;
        let number: u32 = number.parse().ok()?;
        match kind {
            "lower" => Some(Row { terms: vec![(number, 1)], side: 0 }),
            "upper" => Some(Row { terms: vec![(number, -1)], side: -1 }),
            "row" => self.program.rows.get(number as usize).cloned(),
            "witness" => self.witnesses.get(number as usize)?.row(self.program),
            _ => None,
        }
    }
}
