//! Time attributes: the values of some rows that a watermark or the wall clock goes with.

use petgraph::unionfind::UnionFind;

use super::{Atom, Field, Meanings, Opaque, OpaqueKind, OuterJoin, Rows, Slot, Term};
use crate::model::ids::{AtomId, RowsId, StreamId, TermId, WindowId};
use crate::model::logical::{Bound, Extent, Function};
use crate::model::stream::Watermark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Event,
    Processing,
}

/// One thing that holds a watermark behind the latest time of its rows.
#[derive(Clone, Copy, PartialEq)]
enum Lag {
    Source(Watermark),
    /// Nothing says how far the formula of this stream trails.
    Formula(StreamId),
    /// The table at this place in the script, which queries write, has a watermark of its own.
    Table(usize),
    /// A join by an interval with these ends.
    Band(f64, f64),
}

impl Meanings<'_> {
    /// Whether the watermarks of `a` and `b` trail equally far.
    pub fn lag_alike(&self, a: RowsId, b: RowsId) -> bool {
        let [a, b] = [a, b].map(|rows| self.lags(rows));
        a.iter().all(|lag| b.contains(lag)) && b.iter().all(|lag| a.contains(lag))
    }

    fn lags(&self, rows: RowsId) -> Vec<Lag> {
        let mut lags = Vec::new();
        for rows in self.rows_behind(rows) {
            let own = self.rows(rows);
            let mut predicates = own.predicates.clone();
            for slot in &own.slots {
                match &*self.atom(slot.atom) {
                    &Atom::Source { stream, .. } => lags.push(match self.world.streams[stream].watermark {
                        Watermark::Computed => Lag::Formula(stream),
                        other => Lag::Source(other),
                    }),
                    Atom::Opaque(Opaque { kind: OpaqueKind::Stored { place, key_length, .. }, reads, .. })
                        if reads[0].len() > *key_length =>
                    {
                        lags.push(Lag::Table(*place));
                    }
                    Atom::OuterJoin(join) => predicates.extend(&join.on),
                    _ => {}
                }
            }
            let bands = predicates.into_iter().filter_map(|predicate| self.band(predicate));
            lags.extend(bands.map(|band| Lag::Band(band.low, band.high)));
        }
        lags
    }

    pub fn is_processing_time(&self, term: TermId) -> bool {
        match &*self.term(term) {
            Term::Call(Function::Computed { .. }, inner) => self.is_processing_time(inner[0]),
            Term::Call(function, _) => *function == Function::ProcessingTime,
            Term::Column { field: Field::Through(_, inner), .. } => self.is_processing_time(*inner),
            _ => false,
        }
    }

    /// The other `bound` of the window of which `term` is one.
    pub fn sibling_bound(&self, term: TermId, bound: Bound) -> Option<TermId> {
        let Term::Column { slot, atom, ref field } = *self.term(term) else { return None };
        let field = match field {
            Field::Bound(_, window) => Field::Bound(bound, *window),
            Field::Through(input, inner) => Field::Through(*input, self.sibling_bound(*inner, bound)?),
            Field::Made(inner) => Field::Made(self.sibling_bound(*inner, bound)?),
            Field::Choice(terms) => {
                Field::Choice(terms.iter().map(|&it| self.sibling_bound(it, bound)).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some(self.column(slot, atom, field))
    }

    /// The time attribute of the window of which `bound` is one, as a function of that window's end.
    pub fn window_time(&self, bound: TermId) -> Option<TermId> {
        let own = self.value_type(self.sibling_bound(bound, Bound::Time)?).or_null();
        Some(self.call(&Function::WindowTime(own), vec![self.sibling_bound(bound, Bound::End)?]))
    }

    /// `term`, or the same as [`Self::window_time`] gives it if it is the time of a window.
    pub fn canonical_time(&self, term: TermId) -> TermId {
        if self.sibling_bound(term, Bound::Time) == Some(term) { self.window_time(term).unwrap_or(term) } else { term }
    }

    /// The end of the window, if `term` is its time.
    pub fn end_behind(&self, term: TermId) -> Option<TermId> {
        if let Term::Call(Function::WindowTime(_), end) = &*self.term(self.canonical_time(term)) {
            Some(end[0])
        } else {
            None
        }
    }

    pub fn window_clock(&self, window: WindowId) -> Clock {
        let time = self.window(window).window.time;
        let is_of_processing = |time: TermId| {
            self.is_processing_time(time)
                || self.window_of(time).is_some_and(|inner| self.window_clock(inner) == Clock::Processing)
        };
        if time.is_some_and(is_of_processing) { Clock::Processing } else { Clock::Event }
    }

    /// The window of which `term` is a bound. Those of a union are alike.
    pub fn window_of(&self, term: TermId) -> Option<WindowId> {
        let Term::Column { field, .. } = &*self.term(term) else { return None };
        match field {
            Field::Bound(_, window) => Some(*window),
            Field::Through(_, inner) | Field::Made(inner) => self.window_of(*inner),
            Field::Choice(terms) => {
                let first = self.window_of(terms[0])?;
                let shape = |window: WindowId| self.window(window).window.map(|_| ());
                terms.iter().all(|&it| self.window_of(it).map(shape) == Some(shape(first))).then_some(first)
            }
            _ => None,
        }
    }

    /// Whether `term` is a time attribute of `rows`, and of which kind.
    pub fn clock_of(&self, rows: RowsId, term: TermId) -> Option<Clock> {
        if self.is_processing_time(term) {
            return Some(Clock::Processing);
        }
        if self.properties(rows).keeps_time { self.clock_in(&self.rows(rows).slots, term) } else { None }
    }

    /// The same, for a term of one of the `slots` before they are joined.
    pub fn clock_in(&self, slots: &[Slot], term: TermId) -> Option<Clock> {
        if self.is_processing_time(term) {
            return Some(Clock::Processing);
        }
        let [place] = self.slots_of(term)[..] else { return None };
        let Slot { atom, window } = slots[place];
        let term = self.canonical_time(self.moved(term, &vec![0; slots.len()]));
        let end = self.end_behind(term);
        match window.filter(|&window| self.window(window).window.extent.has_bounds()) {
            Some(window) if end.is_some_and(|end| self.is_bound_of(end, window)) => Some(self.window_clock(window)),
            // A window function leaves no time attribute but its own.
            Some(window) if !self.window(window).is_sliced() => None,
            _ => self.clock_of_atom(atom, term),
        }
    }

    fn clock_of_atom(&self, atom: AtomId, term: TermId) -> Option<Clock> {
        let of_input = |place: usize| self.clock_of(self.atom(atom).inputs()[place], self.inside(term, place)?);
        match (&*self.atom(atom), &*self.term(term)) {
            (Atom::Source { .. }, Term::Call(Function::Computed { has_watermark, .. }, _)) => {
                has_watermark.then_some(Clock::Event)
            }
            (Atom::Source { stream, .. }, Term::Column { field: Field::Attribute(attribute), .. }) => {
                (self.world.streams[*stream].event_time == Some(*attribute)).then_some(Clock::Event)
            }
            (Atom::Source { .. }, _) => None,
            (Atom::Union(branches), _) => {
                of_input(0).filter(|&first| (1..branches.len()).all(|place| of_input(place) == Some(first)))
            }
            (Atom::Aggregate(aggregation), _) => {
                let end = self.lowered(self.end_behind(term)?);
                match aggregation.window {
                    _ if self.properties(self.all_rows_of(atom)).is_updating => None,
                    Some(window) => self.is_bound_of(end, window).then(|| self.window_clock(window)),
                    None => of_input(0),
                }
            }
            (Atom::OuterJoin(join), _) if self.is_timed_outer_join(join) => of_input(0).or_else(|| of_input(1)),
            (Atom::OuterJoin(_), _) => None,
            (Atom::Opaque(opaque), _) => self.clock_of_opaque(opaque, term),
        }
    }

    fn clock_of_opaque(&self, opaque: &Opaque, term: TermId) -> Option<Clock> {
        let Opaque { kind, inputs, reads, .. } = opaque;
        let inner = self.lowered(term);
        let is_handed_on = self.inside(term, 0).is_some();
        let passes = match kind {
            OpaqueKind::Stored { key_length, .. } => {
                return (reads[0].get(*key_length) == Some(&inner)).then_some(Clock::Event);
            }
            OpaqueKind::Match(pattern) => {
                let is_time = matches!(*self.term(term), Term::Column { field: Field::Element(place, _), .. } if Some(place) == pattern.time_column);
                return self.clock_of(inputs[0], reads[0][0]).filter(|_| is_time);
            }
            OpaqueKind::Nested
            | OpaqueKind::Corrected(_)
            | OpaqueKind::Over { .. }
            | OpaqueKind::Volatile
            | OpaqueKind::Computed
            | OpaqueKind::Expand(..) => is_handed_on,
            OpaqueKind::Sort { limit, .. } => limit.is_empty(),
            OpaqueKind::Rank(_) => {
                is_handed_on && (self.closed_by(opaque).is_some() || self.deduplication(opaque).is_some())
            }
            OpaqueKind::Distinct | OpaqueKind::GroupingSets(_) => {
                self.closed_by(opaque).is_some() && self.end_behind(inner).is_some()
            }
            OpaqueKind::Subquery { .. }
            | OpaqueKind::Set { .. }
            | OpaqueKind::Changes(_)
            | OpaqueKind::TemporalFilter => false,
        };
        if passes { self.clock_of(inputs[0], inner) } else { None }
    }

    /// The time of the window that a grouping of `rows` by `keys` closes, if one of them is the bound of such a window.
    pub fn closed_window_time(&self, rows: RowsId, keys: &[TermId]) -> Option<TermId> {
        let ends =
            keys.iter().filter(|&&key| self.sibling_bound(key, Bound::Start) != Some(key) || self.has_fixed_size(key));
        ends.filter_map(|&key| self.window_time(key)).find(|&time| self.clock_of(rows, time).is_some())
    }

    fn has_fixed_size(&self, bound: TermId) -> bool {
        matches!(self.extent_of(bound), Some(Extent::Hop { .. }))
    }

    /// The two times that `predicate` ties: those of a band, or those of two like windows whose ends it equates.
    pub fn tied_times(&self, predicate: TermId) -> Option<[TermId; 2]> {
        if self.band(predicate).is_some() {
            return self.term(self.term(predicate).arguments()[0]).arguments().try_into().ok();
        }
        let [a, b] = self.equation(predicate)?;
        let shape =
            |end: TermId| Some(self.window(self.window_of(end)?).window.clone()).map(|own| (own.extent, own.offset));
        let are_ends = [a, b].into_iter().all(|side| self.sibling_bound(side, Bound::End) == Some(side));
        (are_ends && shape(a) == shape(b)).then_some([self.window_time(a)?, self.window_time(b)?])
    }

    /// The two slots that `predicate` joins by time, so that the join need not keep their rows for ever.
    pub fn timed_pair(&self, slots: &[Slot], predicate: TermId) -> Option<[usize; 2]> {
        if let Some(pair) = self.lookup(predicate) {
            return Some(pair);
        }
        let times = self.tied_times(predicate)?;
        let [a, b] = times.map(|time| self.clock_in(slots, time));
        (a.is_some() && a == b).then(|| times.map(|time| self.slots_of(time)[0]))
    }

    /// Whether joins by time connect all the slots. Any other join leaves no time attribute.
    pub(super) fn is_timed_join(&self, Rows { slots, predicates }: &Rows) -> bool {
        let mut joined = UnionFind::new(slots.len());
        let pairs = predicates.iter().filter_map(|&predicate| self.timed_pair(slots, predicate));
        pairs.filter(|&[a, b]| joined.union(a, b)).count() + 1 == slots.len()
    }

    pub fn is_timed_outer_join(&self, join: &OuterJoin) -> bool {
        let (both, _) = self.side_by_side(join.inputs[0], join.inputs[1]);
        let keeps_time = join.inputs.iter().all(|&input| self.properties(input).keeps_time);
        join.on
            .iter()
            .any(|&it| self.lookup(it).is_some() || (keeps_time && self.timed_pair(&both.slots, it).is_some()))
    }

    /// The slot whose versions `predicate` looks up by event time. It must see each version, so no filter goes before it.
    pub fn versioned_slot(&self, predicate: TermId) -> Option<usize> {
        let [_, table] = self.lookup(predicate)?;
        let time = self.term(predicate).arguments()[0];
        let is_of_arrival = self.has_part(time, |part| matches!(part, Term::Column { field: Field::Arrival, .. }));
        (!is_of_arrival && !self.is_processing_time(time)).then_some(table)
    }
}
