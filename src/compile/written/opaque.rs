//! The operators that no rule looks into.

use super::spelling::{self, Name};
use super::wish::{TimeUse, Wish};
use super::{Lowering, Typed};
use crate::algo::sorted_set;
use crate::compile::drafts::{Flow, Request, operator_id};
use crate::compile::estimate::Subject;
use crate::compile::meaning::{Clock, Field, OpaqueKind};
use crate::compile::step::Action;
use crate::model::ids::{AtomId, StreamId, TermId};
use crate::model::logical::{Changes, Expansion, Expr, Logical, Node, Opaque, Pattern, SetOperator, StoredTable};
use crate::model::stream::Watermark;

impl Lowering<'_, '_> {
    /// An operator that hands on the columns of its first input, as rows of an opaque `atom`.
    pub(super) fn through(&self, atom: AtomId, inputs: &[&Flow], name: &'static str, label: &str) -> Request {
        let id = operator_id(name, label, &inputs.iter().map(|input| &*input.lineage).collect::<Vec<_>>());
        let outer = inputs[0].reframed(self.meanings.all_rows_of(atom), |term| self.meanings.through(atom, 0, term));
        Request {
            action: Action::Build,
            inputs: inputs.iter().map(|&input| input.clone()).collect(),
            input_rows: inputs.iter().map(|input| input.rows).collect(),
            subject: Subject::Atom(atom),
            ..Request::after(&outer, name, id)
        }
    }

    pub(super) fn set_operation(
        &mut self,
        node: &Node,
        operator: SetOperator,
        all: bool,
        inputs: &[Logical; 2],
    ) -> Typed {
        let [left, right] = inputs.each_ref().map(|input| self.with_all_columns(input));
        let mut pairs = Vec::new();
        for (&own, &other) in left.flow.columns.iter().zip(&right.flow.columns) {
            let parts = [own, other].map(|column| self.meanings.row_parts(column));
            if parts[0].len() == parts[1].len() {
                pairs.extend(parts[0].iter().copied().zip(parts[1].iter().copied()));
            } else {
                pairs.push((own, other));
            }
        }
        pairs.sort_unstable();
        let (left_reads, right_reads) = pairs.into_iter().unzip();
        let reads = vec![left_reads, right_reads];
        let atom =
            self.meanings.opaque(OpaqueKind::Set { operator, all }, vec![left.flow.rows, right.flow.rows], reads);
        let order: Vec<_> =
            spelling::leaves(&left.names).chain(spelling::leaves(&right.names)).map(|name| &*name.lineage).collect();
        let label =
            format!("{}{} of {}", operator.name().to_uppercase(), if all { " ALL" } else { "" }, order.join(", "));
        let request = Request {
            correlation: self.drafts.buried([&left.flow, &right.flow]),
            ..self.through(atom, &[&left.flow, &right.flow], operator.name(), &label)
        };
        Typed { flow: self.add(node, request), ..left }
    }

    fn expand(
        &mut self,
        node: &Node,
        mut input: Typed,
        calls: &[Expr],
        expansion: Expansion,
        in_select: bool,
    ) -> Typed {
        let meanings = self.meanings;
        let elements = &node.types[input.names.len()..];
        let terms = calls.iter().map(|call| self.term(call, &input.flow.columns)).collect();
        let atom = meanings.opaque(OpaqueKind::Expand(elements.len(), expansion), vec![input.flow.rows], vec![terms]);
        let texts: Vec<_> = calls.iter().map(|call| self.text(call, &input.names, &[])).collect();
        let kind = if expansion.is_outer { "left: " } else { "" };
        let mut request = self.through(atom, &[&input.flow], "expand", &format!("{kind}{}", texts.join(", ")));
        for (place, element) in elements.iter().enumerate() {
            let column = meanings.column(0, atom, Field::Element(place, element.clone()));
            request.carried.push(column);
            request.columns.push(column);
            let lineage = if in_select { texts[place].clone() } else { format!("{}[{place}]", texts.join(", ")) };
            input.names.push(Name { is_call: in_select, ..Name::new(lineage) });
        }
        let flow = self.add(node, request);
        Typed { flow: if in_select { Flow { lineage: input.flow.lineage, ..flow } } else { flow }, ..input }
    }

    fn matched(&mut self, node: &Node, input: Typed, pattern: &Pattern, values: &[Expr]) -> Typed {
        let meanings = self.meanings;
        let reads = values.iter().map(|value| self.term(value, &input.flow.columns)).collect();
        let atom = meanings.opaque(OpaqueKind::Match(pattern.clone()), vec![input.flow.rows], vec![reads]);
        let columns: Vec<_> = node
            .types
            .iter()
            .enumerate()
            .map(|(place, own)| meanings.column(0, atom, Field::Element(place, own.clone())))
            .collect();
        let label = pattern.clause.split_whitespace().collect::<Vec<_>>().join(" ");
        let request = self.through(atom, &[&input.flow], "match", &label);
        let flow = self.add(
            node,
            Request { carried: columns.clone(), columns, correlation: self.drafts.buried([&input.flow]), ..request },
        );
        let names = (0..node.types.len()).map(|place| Name::new(format!("{}[{place}]", flow.lineage))).collect();
        Typed { flow, names, needs_both_bounds: false }
    }

    /// Whether the rows that are written into `table` bring a watermark on its time that trails at least as far as its own.
    fn brings_watermark(&self, node: &Node, flow: &Flow, table: &StoredTable) -> bool {
        let meanings = self.meanings;
        let Some(&Expr::Column(place)) = table.event_time.as_ref() else { return false };
        let time = flow.columns[place];
        let trails = |stream: StreamId| matches!((meanings.world.streams[stream].watermark, table.delay), (Watermark::Trailing(own), Some(wanted)) if own >= wanted);
        meanings.clock_of(flow.rows, time) == Some(Clock::Event)
            && (meanings.end_behind(time).is_some() || node.streams().into_iter().all(trails))
    }

    /// A table is an operator only where it changes what its reader sees: by its key, or by its watermark.
    pub(super) fn stored(&mut self, node: &Node, input: &Logical, table: &StoredTable, wish: &Wish) -> Typed {
        let meanings = self.meanings;
        let needed = if table.key.is_empty() && wish.time == TimeUse::None {
            wish.needed.clone()
        } else {
            Self::needs(input.types.len(), &wish.needed, node.exprs())
        };
        let time = if wish.time == TimeUse::Lookup { TimeUse::None } else { wish.time };
        let input = self.lower(input, Wish { time, ..Wish::of(needed) });
        let flow = &input.flow;
        let key: Vec<_> = table.key.iter().map(|key| self.term(key, &flow.columns)).collect();
        let is_among = |own: &TermId| key.iter().any(|&column| meanings.uncast(column) == *own);
        let has_key_already = meanings.properties(flow.rows).key.as_ref().is_some_and(|own| own.iter().all(is_among));
        let needs_key =
            !key.is_empty() && !has_key_already && (table.keeps_last_of_key || wish.time == TimeUse::Versions);
        let event_time = table.event_time.as_ref().filter(|_| time != TimeUse::None);
        let needs_watermark = event_time.is_some() && !self.brings_watermark(node, flow, table);
        if !needs_key && !needs_watermark && wish.time != TimeUse::Lookup {
            return input;
        }
        let kind = OpaqueKind::Stored {
            place: table.place,
            key_length: key.len(),
            keeps_last_of_key: table.keeps_last_of_key,
        };
        let reads: Vec<_> = key.into_iter().chain(event_time.map(|time| self.term(time, &flow.columns))).collect();
        let label =
            spelling::sorted_list(table.key.iter().chain(event_time).map(|it| self.text(it, &input.names, &[])));
        let atom = meanings.opaque(kind, vec![flow.rows], vec![reads]);
        meanings.note_stored_columns(atom, &flow.columns);
        let flow = if wish.time == TimeUse::Lookup {
            // The join asks the table itself, so nothing is made of its rows here.
            flow.reframed(meanings.all_rows_of(atom), |term| meanings.through(atom, 0, term))
        } else {
            self.add(node, self.through(atom, &[flow], "table", &label))
        };
        Typed { flow, ..input }
    }

    /// `keys` come with their directions, as they were typed.
    fn sort(&self, input: &Typed, keys: &[(Expr, String)], limit: &str) -> Request {
        let flow = &input.flow;
        let mut clauses = Vec::new();
        let mut directions = Vec::new();
        let mut reads = Vec::new();
        for (key, direction) in keys {
            clauses.push(format!("BY {}{direction}", self.text(key, &input.names, &[])));
            directions.push(if direction.trim() == "ASC" { String::new() } else { direction.clone() });
            reads.push(self.term(key, &flow.columns));
        }
        clauses.push(limit.to_owned());
        let kind = OpaqueKind::Sort { directions, limit: limit.to_owned() };
        let atom = self.meanings.opaque(kind, vec![flow.rows], vec![reads]);
        Request {
            correlation: self.drafts.buried([flow]),
            ..self.through(atom, &[flow], "sort", clauses.join(" ").trim())
        }
    }

    pub(super) fn opaque(&mut self, node: &Node, input: &Logical, kind: &Opaque, wish: &Wish) -> Typed {
        let count = input.types.len();
        let wish = match kind {
            Opaque::Distinct => wish.beneath(vec![true; count]),
            Opaque::Match(..) => Wish::of(Self::needs(count, &[], node.exprs())).with_time(),
            Opaque::Sort { limit, .. } if limit.is_empty() => {
                wish.beneath(Self::needs(count, &wish.needed, node.exprs())).with_time()
            }
            _ => wish.beneath(Self::needs(count, &wish.needed, node.exprs())),
        };
        let input = self.lower(input, wish);
        let meanings = self.meanings;
        let flow = &input.flow;
        let atom = |kind: OpaqueKind, reads: Vec<TermId>| meanings.opaque(kind, vec![flow.rows], vec![reads]);
        let request = match kind {
            Opaque::Expand { calls, expansion, in_select } => {
                return self.expand(node, input, calls, *expansion, *in_select);
            }
            Opaque::Match(pattern, values) => return self.matched(node, input, pattern, values),
            Opaque::TemporalFilter(conditions) => {
                let tests = conditions.iter().map(|it| self.term(&it.expr, &flow.columns)).collect();
                let label = spelling::sorted_list(conditions.iter().map(|it| self.text(&it.expr, &input.names, &[])));
                self.through(atom(OpaqueKind::TemporalFilter, tests), &[flow], "select", &label)
            }
            Opaque::Distinct => {
                let correlated =
                    flow.correlation.conditions.iter().flat_map(|&condition| meanings.columns_in(condition));
                let keys =
                    sorted_set(flow.columns.iter().flat_map(|&column| meanings.row_parts(column)).chain(correlated));
                Request {
                    keys: Some(keys.clone()),
                    ..self.through(atom(OpaqueKind::Distinct, keys), &[flow], "distinct", "DISTINCT")
                }
            }
            Opaque::Sort { keys, limit } => self.sort(&input, keys, limit),
            Opaque::Changes(changes) => {
                let atom = atom(OpaqueKind::Changes(*changes), Vec::new());
                let name = changes.name();
                let is_idle = *changes == Changes::Istream
                    || (*changes == Changes::Rstream && self.life(flow).is_none_or(|life| life == 0.0));
                if is_idle {
                    return Typed {
                        flow: flow.reframed(meanings.all_rows_of(atom), |term| meanings.through(atom, 0, term)),
                        ..input
                    };
                }
                self.through(atom, &[flow], name, &name.to_uppercase())
            }
        };
        Typed { flow: self.add(node, request), ..input }
    }
}
