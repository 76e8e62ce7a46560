//! The columns of a result in a script, and what its readers on a node ask of it.

use std::cell::RefMut;
use std::collections::BTreeSet;

use super::{Spot, Unwritable, Writer};
use crate::compile::meaning::{Clock, Naming};
use crate::model::ids::{AttributeId, QueryId, StreamId, TermId};
use crate::model::logical::{Bound, Type, TypeKind, quoted};
use crate::model::units::Seconds;

/// A column is named by so many words of its label at most.
const NAME_WORDS: usize = 5;
/// The column of a result that has none.
pub const FILLER: &str = "`present`";
/// The columns that scripts add to a result.
const ADDED: [&str; 9] = ["present", "rank", "tick", "ticks", "watermark", "arrival", "arrivals", "arrived", "late"];

/// Names that differ by more than their case.
#[derive(Default)]
pub struct Names {
    lower_case: BTreeSet<String>,
}

impl Names {
    pub fn reserve(&mut self, name: &str) {
        self.lower_case.insert(name.to_lowercase());
    }

    pub fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut copy = 1;
        while !self.lower_case.insert(name.to_lowercase()) {
            copy += 1;
            name = format!("{wanted}_{copy}");
        }
        name
    }
}

/// What the readers of a result on one node ask of it.
#[derive(Clone, Default)]
pub struct Demand {
    /// The terms that must be time attributes.
    pub clocks: Vec<(TermId, Clock)>,
    /// By how many ways an INSERT on its node reads it.
    pub readings: usize,
    /// How many of those look up its versions, and so need its key.
    pub lookups: usize,
    /// Those that it serves.
    pub queries: BTreeSet<QueryId>,
    /// The results on its node from which its event time comes.
    pub clock_inputs: BTreeSet<Spot>,
    /// The longest window that is rolled up from it. Rows that are late by less must reach that.
    pub roll_up_length: Option<Seconds>,
}

pub struct Column {
    pub term: TermId,
    /// Quoted.
    pub name: String,
    pub clock: Option<Clock>,
}

/// A name for the column with this `label`, which no window function takes.
fn column_name(label: &str) -> String {
    let words = label.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.take(NAME_WORDS).collect::<Vec<_>>().join("_").to_lowercase();
    match name.strip_prefix("window_") {
        Some(bound) => format!("{bound}_of_window"),
        None if name.starts_with(|letter: char| letter.is_ascii_alphabetic()) => name,
        None => format!("value_{name}"),
    }
}

/// `own` as a script declares it. `label` names its value.
pub fn declarable(own: &Type, label: impl Fn() -> String) -> Result<Type, Unwritable> {
    let lacking = own.find(&|kind| {
        matches!(kind, TypeKind::Unknown | TypeKind::Numeric | TypeKind::Interval) || is_foreign_name(kind)
    });
    match lacking.map(|part| &part.kind) {
        None => Ok(own.clone()),
        Some(TypeKind::Unknown) => Err(format!(
            "the type of {} is not known, and a table needs it; declare its function under [functions], or put a CAST around it",
            label()
        )),
        Some(TypeKind::Numeric) => {
            Err(format!("{} is a NUMERIC of any scale, and Flink's decimals each have one", label()))
        }
        Some(kind) => Err(format!("{} is of the type {kind}, which no table of Flink holds", label())),
    }
}

fn is_foreign_name(kind: &TypeKind) -> bool {
    matches!(kind, TypeKind::Other(name) if name != "VARIANT" && !name.to_uppercase().starts_with("RAW"))
}

impl Writer<'_> {
    pub fn demand(&self, spot: Spot) -> RefMut<'_, Demand> {
        RefMut::map(self.demands.borrow_mut(), |demands| demands.entry(spot).or_default())
    }

    /// The columns of a result, then the time attributes that are none of them.
    pub fn columns(&self, spot: Spot) -> Vec<Column> {
        let result = self.output(spot.result);
        let clocks = self.demand(spot).clocks.clone();
        let mut names = Names::default();
        for name in Bound::ALL.map(Bound::name).into_iter().chain(ADDED) {
            names.reserve(name);
        }
        let extras = clocks.iter().map(|&(term, _)| term).filter(|term| !result.columns.contains(term));
        let column = |term: TermId| {
            let label = if result.columns.contains(&term) {
                self.meanings.label(term, Naming::Bare)
            } else {
                "row time".into()
            };
            let clock = clocks.iter().find(|&&(own, _)| own == term).map(|&(_, clock)| clock);
            Column { term, name: quoted(&names.unique(&column_name(&label))), clock }
        };
        result.columns.iter().copied().chain(extras).map(column).collect()
    }

    /// The type in which a table holds `term`.
    pub fn stored_type(&self, term: TermId) -> Result<Type, Unwritable> {
        let meanings = self.meanings;
        let own = meanings.value_type(term);
        let is_untyped = |&(stream, attribute): &(StreamId, AttributeId)| {
            meanings.world.streams[stream].origin.is_none()
                && meanings.world.streams[stream].attributes[attribute].domain.is_none()
        };
        let origins = meanings.origins(term);
        // An attribute of the model may have only a width.
        if own.kind == TypeKind::Unknown && !origins.is_empty() && origins.iter().all(is_untyped) {
            return Ok(TypeKind::BYTES.nullable());
        }
        Ok(declarable(&own, || meanings.label(term, Naming::Bare))?.loosened())
    }
}
