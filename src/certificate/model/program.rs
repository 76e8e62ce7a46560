//! A problem as an integer program. Each *choice* is a column that is 1 if a plan makes it, and 0 otherwise.
//!
//! Rows state the limits. What a plan must achieve is stated by a hypergraph: an arc gives its head to a plan that has all its
//! tails and makes its choice, and each goal needs a *derivation*, without a circular argument.
//!
//! Unroll a derivation into a tree, and follow only one tail of each arc that combines by `Max`. A model sees to it that this
//! tree never has one choice twice within a *layer*.

use std::collections::BTreeMap;

use crate::certificate::grid::{Grid, Limit, Units};
use crate::error::InputError;
use crate::model::needs::{Need, Supplies, Supply};

/// About 1 GiB.
const SIZE_LIMIT: usize = 10_000_000;

pub type Column = u32;
pub type Vertex = u32;

/// Σ coefficient × column ≥ side. No column comes twice.
#[derive(Clone)]
pub struct Row {
    pub terms: Vec<(Column, Units)>,
    pub side: Units,
}

/// Whether the costs of an arc's tails add up, or may be paid once for all of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Combine {
    Sum,
    Max,
}

pub struct Arc {
    pub tails: Box<[Vertex]>,
    pub combine: Combine,
    /// `None` if the arc is free.
    pub choice: Option<Column>,
}

pub struct Goal {
    pub vertex: Vertex,
    /// On the times along any path of its derivation.
    pub deadline: Option<Limit>,
}

impl Goal {
    /// Without a deadline, arcs take no time. To be late is then to have no derivation.
    pub fn latest(&self) -> Units {
        self.deadline.map_or(0, |deadline| deadline.most)
    }
}

pub struct Program {
    pub grid: Grid,
    /// By column.
    pub costs: Vec<Units>,
    milliseconds: Vec<f64>,
    /// Whether it exceeds a limit all by itself.
    is_too_heavy: Vec<bool>,
    pub rows: Vec<Row>,
    /// By vertex.
    pub arcs_into: Vec<Vec<Arc>>,
    pub layers: Vec<u32>,
    pub goals: Vec<Goal>,
    size: usize,
    /// Those of the running plan, if changes are limited, and the choices that supply each of their needs.
    kept: Supplies,
    supplies: BTreeMap<Need, Vec<(Supply, Column)>>,
    changes: BTreeMap<Need, Column>,
}

impl Program {
    pub(super) fn new(grid: Grid, kept: Supplies) -> Self {
        Self {
            grid,
            costs: Vec::new(),
            milliseconds: Vec::new(),
            is_too_heavy: Vec::new(),
            rows: Vec::new(),
            arcs_into: Vec::new(),
            layers: Vec::new(),
            goals: Vec::new(),
            size: 0,
            kept,
            supplies: BTreeMap::new(),
            changes: BTreeMap::new(),
        }
    }

    pub fn time(&self, goal: &Goal, arc: &Arc) -> Units {
        let timed = goal.deadline.zip(arc.choice);
        timed.map_or(0, |(deadline, choice)| deadline.grid.floor(self.milliseconds[choice as usize]))
    }

    /// Refuses to grow by so many choices, vertices, arcs or terms, if that is too much.
    pub(super) fn make_room(&self, more: usize) -> Result<(), InputError> {
        if self.size.saturating_add(more) > SIZE_LIMIT {
            return Err(InputError::new("", "its program has over 10 million choices, vertices and arcs"));
        }
        Ok(())
    }

    pub(super) fn choice(&mut self, cost: f64) -> Column {
        self.timed_choice(cost, 0.0)
    }

    pub(super) fn timed_choice(&mut self, cost: f64, milliseconds: f64) -> Column {
        self.size += 1;
        self.costs.push(self.grid.floor(cost));
        self.milliseconds.push(milliseconds);
        self.is_too_heavy.push(false);
        self.costs.len() as Column - 1
    }

    /// Returns the first of them.
    pub(super) fn vertices(&mut self, count: usize, layer: u32) -> Vertex {
        let first = self.layers.len();
        self.size += count;
        self.layers.resize(first + count, layer);
        self.arcs_into.resize_with(first + count, Vec::new);
        first as Vertex
    }

    pub(super) fn goal(&mut self, vertex: Vertex, deadline: f64) {
        self.goals.push(Goal { vertex, deadline: Limit::new(deadline) });
    }

    pub(super) fn arc(&mut self, head: Vertex, tails: &[Vertex], choice: Option<Column>) {
        self.combining_arc(head, tails, Combine::Sum, choice);
    }

    pub(super) fn combining_arc(&mut self, head: Vertex, tails: &[Vertex], combine: Combine, choice: Option<Column>) {
        self.size += 1;
        self.arcs_into[head as usize].push(Arc { tails: tails.into(), combine, choice });
    }

    /// A vertex that a plan has if it has `tail` and makes `choice`. An arc from there needs two choices.
    pub(super) fn behind(&mut self, tail: Vertex, choice: Column) -> Vertex {
        let vertex = self.vertices(1, self.layers[tail as usize]);
        self.arc(vertex, &[tail], Some(choice));
        vertex
    }

    pub(super) fn at_most(&mut self, most: usize, choices: impl IntoIterator<Item = Column>) {
        self.rows.push(Row { terms: choices.into_iter().map(|choice| (choice, -1)).collect(), side: -(most as Units) });
    }

    /// The `loads` of the choices add up to at most `amount`, unless the choice `waiver` is made.
    pub(super) fn limit(&mut self, amount: f64, loads: &[(Column, f64)], waiver: Option<Column>) {
        let Some(Limit { grid, most }) = Limit::new(amount) else { return };
        let mut terms = Vec::new();
        let mut total: Units = 0;
        for &(choice, load) in loads {
            let load = grid.floor(load).min(2 * most);
            self.is_too_heavy[choice as usize] |= load > most && waiver.is_none();
            total = total.saturating_add(load);
            if load > 0 {
                terms.push((choice, -load));
            }
        }
        // A row that is left out loses no plan.
        if most < total && total < Units::MAX {
            terms.extend(waiver.map(|waiver| (waiver, total - most)));
            self.size += terms.len();
            self.rows.push(Row { terms, side: -most });
        }
    }

    /// The old supplies of `need`, if it counts toward the limit on changes.
    pub(super) fn kept(&self, need: Need) -> Option<&[Supply]> {
        self.kept.get(need)
    }

    /// A model names each choice by which a plan can meet `need`.
    pub(super) fn supply(&mut self, need: Need, supply: Supply, choice: Column) {
        if self.kept(need).is_some() {
            self.supplies.entry(need).or_default().push((supply, choice));
        }
    }

    /// The choice to meet `need` otherwise than before.
    pub(super) fn change(&mut self, need: Need) -> Column {
        let change = self.changes.get(&need).copied().unwrap_or_else(|| self.choice(0.0));
        self.changes.insert(need, change);
        change
    }

    /// To use another supply is a change. So is to drop an old one, except for a result, which no plan has to bring anywhere.
    fn limit_changes(&mut self, most: usize) {
        for (need, supplies) in std::mem::take(&mut self.supplies) {
            let change = self.change(need);
            let old = &self.kept.0[&need];
            for &(_, other) in supplies.iter().filter(|(supply, _)| !old.contains(supply)) {
                self.rows.push(Row { terms: vec![(other, -1), (change, 1)], side: 0 });
            }
            for old in old.iter().filter(|_| !matches!(need, Need::Result(..))) {
                let keeping = supplies.iter().filter(|(supply, _)| supply == old).map(|&(_, choice)| choice);
                self.rows.push(Row { terms: keeping.chain([change]).map(|choice| (choice, 1)).collect(), side: 1 });
            }
        }
        let changes = std::mem::take(&mut self.changes);
        self.at_most(most, changes.into_values());
    }

    pub(super) fn finish(mut self, change_limit: Option<usize>) -> Self {
        if let Some(most) = change_limit {
            self.limit_changes(most);
        }
        for arcs in &mut self.arcs_into {
            arcs.retain(|arc| arc.choice.is_none_or(|choice| !self.is_too_heavy[choice as usize]));
        }
        self
    }
}
