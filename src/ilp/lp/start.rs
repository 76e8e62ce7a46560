//! Where an LP can start: some rows, and the state that a method had with them.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::ilp::Row;
use crate::ilp::highs::Basis;

/// Something for each column and for each row.
#[derive(Clone)]
pub struct Both<T> {
    pub columns: Vec<T>,
    pub rows: Vec<T>,
}

impl<T: Copy> Both<T> {
    fn picked(&self, columns: &[usize], rows: &[Option<usize>], of_new_row: T) -> Self {
        Self {
            columns: columns.iter().map(|&column| self.columns[column]).collect(),
            rows: rows.iter().map(|row| row.map_or(of_new_row, |row| self.rows[row])).collect(),
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.columns[..]) + size_of_val(&self.rows[..])
    }
}

#[derive(Clone)]
pub enum State {
    /// The statuses of the simplex method.
    Basis(Both<u8>),
    /// The values and the prices of the first-order method.
    Point(Both<f32>),
}

impl State {
    /// Whether the state would change without this row.
    pub fn binds(&self, row: usize) -> bool {
        match self {
            Self::Basis(basis) => basis.rows[row] != Basis::BASIC as u8,
            Self::Point(point) => point.rows[row] != 0.0,
        }
    }

    /// Of the columns that `keeps` accepts, and of `rows`: each is the place of an old row, or a new one that does not bind.
    pub fn picked(&self, keeps: impl Fn(usize) -> bool, rows: &[Option<usize>]) -> Self {
        let kept = |count: usize| (0..count).filter(|&column| keeps(column)).collect::<Vec<_>>();
        match self {
            Self::Basis(basis) => Self::Basis(basis.picked(&kept(basis.columns.len()), rows, Basis::BASIC as u8)),
            Self::Point(point) => Self::Point(point.picked(&kept(point.columns.len()), rows, 0.0)),
        }
    }
}

#[derive(Clone, Default)]
pub struct Start {
    pub rows: Vec<Arc<Row>>,
    pub(super) state: Option<State>,
}

impl Start {
    pub fn new(rows: Vec<Row>) -> Self {
        Self { rows: rows.into_iter().map(Arc::new).collect(), state: None }
    }

    /// The same without the columns that have no new number, and without the rows that then say nothing.
    pub fn renumbered(&self, number: impl Fn(u32) -> Option<u32>) -> Self {
        let mut rows = Vec::new();
        let mut places = Vec::new();
        let mut seen = FxHashSet::default();
        for (place, row) in self.rows.iter().enumerate() {
            let Some(row) = row.renumbered(&number).map(Arc::new) else { continue };
            if seen.insert(row.clone()) {
                rows.push(row);
                places.push(Some(place));
            }
        }
        let state = self.state.as_ref().map(|state| state.picked(|column| number(column as u32).is_some(), &places));
        Self { rows, state }
    }

    pub fn bytes(&self) -> usize {
        let of_state = match &self.state {
            Some(State::Basis(basis)) => basis.bytes(),
            Some(State::Point(point)) => point.bytes(),
            None => 0,
        };
        of_state + size_of_val(&self.rows[..])
    }
}
