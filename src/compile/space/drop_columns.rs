//! The rule "drop columns": a result holds only the columns that its reader needs. Those that several readers need
//! together come from `containment`, which shares columns and filters in one step.

use super::builder::Builder;
use crate::compile::meaning::{Atom, Field, Term, sorted_set};
use crate::model::ids::{RowsId, TermId};
use crate::model::logical::{AggregateCall, Bound, Function};

impl Builder<'_> {
    /// The columns that the written DAG carries of the slots of `rows`.
    fn written_columns(&self, rows: RowsId) -> Vec<TermId> {
        let (meanings, slots) = (self.meanings, self.meanings.rows(rows).slots.clone());
        let carried = sorted_set(
            self.dag.drafts.iter().flat_map(|draft| &draft.step.output.columns).flat_map(|&it| meanings.columns_in(it)),
        );
        let in_slots = |column: TermId| {
            let Term::Column { atom, field, .. } = (*meanings.term(column)).clone() else { return Vec::new() };
            let own = slots.iter().enumerate().filter(|slot| slot.1.atom == atom && !matches!(field, Field::Bound(..)));
            own.map(|(slot, _)| meanings.column(slot, atom, field.clone())).collect()
        };
        carried.into_iter().flat_map(in_slots).collect()
    }

    /// The end of the window of an aggregate, if `column` is any bound of that window and follows from its end.
    pub fn end_for(&self, column: TermId) -> Option<TermId> {
        let meanings = self.meanings;
        let Term::Column { slot, atom, field: Field::Through(0, inner) } = *meanings.term(column) else { return None };
        let Term::Column { slot: inner_slot, atom: inner_atom, field: Field::Bound(_, window) } = *meanings.term(inner)
        else {
            return None;
        };
        let is_own = matches!(&*meanings.atom(atom), Atom::Aggregate(it) if it.window == Some(window));
        let end = meanings.column(inner_slot, inner_atom, Field::Bound(Bound::End, window));
        (is_own && meanings.window(window).window.extent.size_and_period().is_some())
            .then(|| meanings.column(slot, atom, Field::Through(0, end)))
    }

    /// The sum and the count, if `column` is an average.
    pub fn sum_and_count(&self, column: TermId) -> Option<[TermId; 2]> {
        let meanings = self.meanings;
        let Term::Column { slot, atom, field: Field::Made(call) } = *meanings.term(column) else { return None };
        let Term::Call(Function::Aggregate(function), arguments) = &*meanings.term(call) else { return None };
        let other = |name: &str| {
            let function = Function::Aggregate(Box::new(AggregateCall { name: name.into(), ..(**function).clone() }));
            meanings.column(slot, atom, Field::Made(meanings.call(&function, arguments.clone())))
        };
        (function.name == "AVG" && function.is_mergeable()).then(|| ["SUM", "COUNT"].map(other))
    }

    /// Whether a step that reads `columns`, which ascend, can work out `term`.
    pub fn can_compute(&self, term: TermId, columns: &[TermId]) -> bool {
        let (own, has) = (self.meanings.term(term), |column: &TermId| columns.binary_search(column).is_ok());
        has(&term)
            || match &*own {
                Term::Column { .. } => {
                    self.estimator.is_free(term, columns)
                        || self.end_for(term).as_ref().is_some_and(has)
                        || self.sum_and_count(term).is_some_and(|it| it.iter().all(has))
                }
                _ => own.arguments().iter().all(|&argument| self.can_compute(argument, columns)),
            }
    }

    /// The columns of `rows` that `terms` are worked out from.
    pub fn raw_columns(&self, rows: RowsId, terms: &[TermId]) -> Vec<TermId> {
        let columns = terms.iter().flat_map(|&term| self.meanings.columns_in(term));
        match self.rewrites.drop_columns {
            true => self.estimator.carried(columns.map(|column| self.end_for(column).unwrap_or(column))),
            false => self.estimator.carried(columns.chain(self.written_columns(rows))),
        }
    }

    /// `terms` themselves if they are narrower than what they are worked out from, and else that.
    pub fn narrowest(&self, rows: RowsId, terms: &[TermId]) -> Vec<TermId> {
        let raw = self.raw_columns(rows, terms);
        let worked_out =
            self.estimator.carried(terms.iter().copied().filter(|&term| !self.meanings.slots_of(term).is_empty()));
        if self.rewrites.drop_columns && self.estimator.width(&worked_out) < self.estimator.width(&raw) {
            worked_out
        } else {
            raw
        }
    }
}
