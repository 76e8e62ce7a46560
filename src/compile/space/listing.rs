//! The ways of a space as operators, with names that depend on what they mean.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Way};
use crate::algo::{digest, sorted_set};
use crate::compile::Refusal;
use crate::compile::drafts::ID_BYTES;
use crate::compile::meaning::{Atom, Meanings, Naming, OpaqueKind, Slot};
use crate::compile::operators::sink;
use crate::compile::step::{Action, Input, Output, Portion, Step};
use crate::model::dag::{Identity, Operator};
use crate::model::estimates::Correction;
use crate::model::ids::{OperatorId, RowsId};
use crate::model::logical::Literal;
use crate::model::running::Lineage;
use crate::model::world::Demand;

/// The ids of results are digests of these, and plan files hold them, so this must not change.
const FINGERPRINT_BYTES: usize = 8;

/// By the identity of a result. No two are the same.
pub type KeptNames = FxHashMap<String, String>;

/// The operators of a space. The sinks come last, in the order of the queries.
#[derive(Default)]
pub struct Listing {
    pub operators: Vec<Operator>,
    /// By operator: what it does, unless it is a sink or a view.
    pub steps: Vec<Option<Step>>,
    /// By operator: what it makes, unless it is a sink.
    pub outputs: Vec<Option<Output>>,
    /// By query: its result.
    pub answers: Vec<Input>,
    pub cuts: Vec<String>,
    /// Of the running plan: what its file says, or else what its names meant in the space of its queries.
    pub lineage: Lineage,
}

/// Digests of rows that do not depend on the order in which they were met.
struct Fingerprints<'m> {
    meanings: &'m Meanings<'m>,
    known: RefCell<FxHashMap<RowsId, String>>,
}

impl Fingerprints<'_> {
    fn of(&self, rows: RowsId) -> String {
        if let Some(known) = self.known.borrow().get(&rows) {
            return known.clone();
        }
        let meanings = self.meanings;
        let own = meanings.rows(rows);
        let window =
            |window: Option<_>| window.map(|it| meanings.window_label(&meanings.window(it).window)).unwrap_or_default();
        let slot = |slot: &Slot| {
            let atom = meanings.atom(slot.atom);
            let detail = match &*atom {
                Atom::Source { stream, part } => format!("{} {part}", meanings.world.streams[*stream].name),
                Atom::Union(_) => "union".into(),
                Atom::Aggregate(aggregation) => {
                    let keys = meanings.labels(&aggregation.keys, Naming::Qualified, ",");
                    format!(
                        "by {keys} {} {:?}{}",
                        window(aggregation.window),
                        aggregation.emit,
                        aggregation.state_ttl.as_deref().unwrap_or_default()
                    )
                }
                Atom::OuterJoin(join) => {
                    format!("{} {}", join.is_full, meanings.labels(&join.on, Naming::Qualified, ","))
                }
                Atom::Opaque(opaque) => {
                    let draw = opaque.draw.map(|number| meanings.literal(Literal::Number(number.to_string())));
                    let reads: Vec<_> = opaque.reads.concat().into_iter().chain(draw).collect();
                    format!("{} {}", kind_text(&opaque.kind, meanings), meanings.labels(&reads, Naming::Qualified, ","))
                }
            };
            (detail, window(slot.window), sorted_set(atom.inputs().iter().map(|&input| self.of(input))))
        };
        let text = format!(
            "{:?} {}",
            sorted_set(own.slots.iter().map(slot)),
            meanings.labels(&own.predicates, Naming::Qualified, ",")
        );
        let fingerprint = digest(text, FINGERPRINT_BYTES);
        self.known.borrow_mut().insert(rows, fingerprint.clone());
        fingerprint
    }

    fn of_portion(&self, portion: &Portion) -> String {
        let meanings = self.meanings;
        match *portion {
            Portion::Replica { ref key, place, count } => {
                format!(" replica {place} of {count} by {}", meanings.labels(key, Naming::Qualified, ","))
            }
            Portion::Branch { union, place } => {
                let branch = meanings.atom(union).inputs()[place];
                format!(" branch {} of {}", self.of(branch), self.of(meanings.all_rows_of(union)))
            }
        }
    }
}

/// The ids of results are digests of these, so they must not change.
fn kind_text(kind: &OpaqueKind, meanings: &Meanings) -> String {
    match kind {
        OpaqueKind::Over { .. } => "Over".into(),
        OpaqueKind::Expand(columns, _) => format!("Expand({columns})"),
        OpaqueKind::Subquery { correlations, .. } => {
            let conditions: Vec<_> = correlations.iter().flat_map(|it| it.conditions.iter().copied()).collect();
            format!("Subquery{}", meanings.labels(&conditions, Naming::Qualified, ","))
        }
        other => format!("{other:?}"),
    }
}

/// `wanted`, or a variant of it if it is taken.
fn unique(taken: &mut FxHashSet<String>, wanted: String) -> String {
    let mut name = wanted.clone();
    let mut copy = 1;
    while !taken.insert(name.clone()) {
        copy += 1;
        name = format!("{wanted}-{copy}");
    }
    name
}

/// An operator before it has names.
struct Entry {
    operator: Operator,
    inputs: Vec<Output>,
    output: Output,
    step: Option<Step>,
}

/// What the operators of a listing know a result by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NamedResult {
    name: String,
    /// It gives the result its figures.
    first_maker: OperatorId,
    identity: String,
}

/// Those of `entries` that can run and that some of `sinks` can use.
fn useful(entries: Vec<Entry>, sinks: &[Input]) -> Vec<Entry> {
    let mut readers = FxHashMap::<_, Vec<_>>::default();
    let mut makers = FxHashMap::<_, Vec<_>>::default();
    for (place, entry) in entries.iter().enumerate() {
        for input in &entry.inputs {
            readers.entry(input).or_default().push(place);
        }
    }
    let mut missing: Vec<_> = entries.iter().map(|entry| entry.inputs.len()).collect();
    let mut ready: Vec<_> = (0..entries.len()).filter(|&place| missing[place] == 0).collect();
    while let Some(place) = ready.pop() {
        makers.entry(&entries[place].output).or_default().push(place);
        for reader in readers.remove(&entries[place].output).unwrap_or_default() {
            missing[reader] -= 1;
            if missing[reader] == 0 {
                ready.push(reader);
            }
        }
    }
    let mut open: Vec<_> = sinks.iter().map(|sink| &sink.output).collect();
    let mut is_kept = vec![false; entries.len()];
    while let Some(result) = open.pop() {
        for place in makers.remove(result).unwrap_or_default() {
            is_kept[place] = true;
            open.extend(&entries[place].inputs);
        }
    }
    entries.into_iter().zip(is_kept).filter(|&(_, is_kept)| is_kept).map(|(entry, _)| entry).collect()
}

impl Builder<'_> {
    /// The written steps that the user has corrected, each with its correction.
    fn corrected_steps(&self) -> Vec<(&Step, Correction)> {
        self.ways.iter().filter_map(|way| Some((&way.step, *self.dag.corrections.get(&way.draft?)?))).collect()
    }

    /// Whatever makes a corrected result, or a portion of it, has the stated figures too. Else to split it would change them.
    fn inherited_correction(&self, step: &Step, corrected: &[(&Step, Correction)]) -> Correction {
        let whole = step.output.with_portion(None);
        let stated =
            corrected.iter().find(|(own, _)| own.output == whole).map(|&(_, stated)| stated).unwrap_or_default();
        Correction {
            rate: stated.rate.map(|rate| rate * self.estimator.fraction(&step.output)),
            width: stated.width,
            state: self.part_of_stated_state(step, corrected),
            ..Correction::default()
        }
    }

    /// If `step` is a copy of a `corrected` one.
    fn part_of_stated_state(&self, step: &Step, corrected: &[(&Step, Correction)]) -> Option<f64> {
        step.output.portion.as_ref()?;
        let whole = step.undivided();
        let inputs = |step: &Step| sorted_set(step.inputs.iter().map(|input| input.output.clone()));
        let (_, stated) =
            corrected.iter().find(|(own, _)| own.output == whole.output && inputs(own) == inputs(&whole))?;
        let [(own, _), (of_whole, _)] = [step, &whole].map(|step| self.estimator.state(step));
        let part = if of_whole > 0.0 { own / of_whole } else { self.estimator.fraction(&step.output) };
        Some(stated.state? * part)
    }

    /// `None` if its figures are not known and may not be guessed.
    fn entry(&self, way: &Way, corrected: &[(&Step, Correction)]) -> Option<Entry> {
        let Way { step, rule, draft, borrowed_from } = way;
        let estimator = self.estimator;
        let mut operator = match draft {
            Some(draft) => self.dag.operator(*draft, |input| estimator.rate(self.dag.drafts[input].step.output.rows)),
            None => {
                let arriving = match step.action {
                    // The splits of one input together route each row once.
                    Action::Split { .. } => estimator.rate_of(&step.output),
                    _ => step.inputs.iter().map(|input| estimator.rate_of(&input.output)).sum(),
                };
                let correction = self.inherited_correction(step, corrected);
                estimator.operator(step, self.meanings.step_label(step), arriving, correction)
            }
        }
        .ok()?;
        operator.provenance.rule = *rule;
        operator.provenance.portion = step.output.portion.as_ref().map(Portion::place);
        operator.provenance.borrowed_from.clone_from(borrowed_from);
        let inputs = sorted_set(step.inputs.iter().map(|input| input.output.clone()));
        Some(Entry { operator, inputs, output: step.output.clone(), step: Some(step.clone()) })
    }

    fn view_entries(&self, views: &[Option<Output>]) -> Vec<Entry> {
        let entry = |(view, result): (&Demand, &Option<Output>)| {
            let output = result.clone()?;
            let step = Step::making(&output, Action::Empty, "source");
            let operator = self.estimator.operator(&step, String::new(), 0.0, Default::default()).ok()?;
            let operator = Operator { id: format!("view:{}", view.id), at: Some(view.at), ..operator };
            Some(Entry { operator, inputs: Vec::new(), output, step: None })
        };
        self.meanings.world.views.iter().zip(views).filter_map(entry).collect()
    }

    /// A result is named after its first maker if that was written, and else after what it means. One that a plan has named
    /// keeps that name, which its links and their topics bear.
    fn name_results<'e>(
        &self,
        entries: &'e [Entry],
        kept_names: &KeptNames,
        taken: &mut FxHashSet<String>,
    ) -> FxHashMap<&'e Output, NamedResult> {
        let meanings = self.meanings;
        let fingerprints = Fingerprints { meanings, known: RefCell::default() };
        let mut results = FxHashMap::default();
        let mut identities = FxHashSet::default();
        let kept: FxHashSet<&String> = kept_names.values().collect();
        taken.extend(kept_names.values().cloned());
        for (Entry { operator, output, .. }, first_maker) in entries.iter().zip((0..).map(OperatorId)) {
            if results.contains_key(output) {
                continue;
            }
            let meaning = format!(
                "{} {}{}",
                fingerprints.of(output.rows),
                meanings.labels(&output.columns, Naming::Qualified, ","),
                output.portion.as_ref().map(|portion| fingerprints.of_portion(portion)).unwrap_or_default()
            );
            let identity = unique(&mut identities, digest(&meaning, FINGERPRINT_BYTES));
            let name = match kept_names.get(&identity) {
                Some(name) => name.clone(),
                None if operator.id.is_empty() => unique(taken, format!("result-{}", digest(meaning, ID_BYTES))),
                None if kept.contains(&operator.id) => unique(taken, operator.id.clone()),
                None => operator.id.clone(),
            };
            results.insert(output, NamedResult { name, first_maker, identity });
        }
        results
    }

    pub fn listing(
        &self,
        answers: Vec<Input>,
        views: &[Option<Output>],
        kept_names: &KeptNames,
    ) -> Result<Listing, Refusal> {
        let world = self.meanings.world;
        let corrected = self.corrected_steps();
        let entries =
            self.ways.iter().filter_map(|way| self.entry(way, &corrected)).chain(self.view_entries(views)).collect();
        let entries = useful(entries, &answers);
        let mut listing = Listing::default();
        let mut taken: FxHashSet<_> = entries.iter().map(|entry| entry.operator.id.clone()).collect();
        let results = self.name_results(&entries, kept_names, &mut taken);
        for Entry { operator, inputs, output, step } in &entries {
            let NamedResult { name, first_maker, identity } = &results[output];
            let inputs: BTreeSet<_> = inputs.iter().map(|input| &results[input]).collect();
            let id = if operator.id.is_empty() {
                let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
                unique(&mut taken, format!("{}-{}", operator.kind, digest(format!("{name} of {names:?}"), ID_BYTES)))
            } else {
                operator.id.clone()
            };
            let Operator { rate, width, within, .. } = entries[*first_maker].operator.clone();
            let makes = (*name != id).then(|| name.clone());
            // A source and a view may make the same result.
            let read =
                if inputs.is_empty() { vec![&id] } else { sorted_set(inputs.iter().map(|input| &input.identity)) };
            let own = digest(format!("{identity} of {read:?}"), FINGERPRINT_BYTES);
            let inputs = inputs.iter().map(|input| input.first_maker).collect();
            let mut operator = Operator { id, makes, inputs, rate, width, within, ..operator.clone() };
            operator.provenance.identity = Some(Identity { operator: own, result: identity.clone() });
            listing.operators.push(operator);
            listing.steps.push(step.clone());
            listing.outputs.push(Some(output.clone()));
        }
        for (&id, answer) in self.dag.queries.iter().zip(&answers) {
            let result = results
                .get(&answer.output)
                .ok_or_else(|| Refusal::of_query(id, "no operator can make its result".into()))?;
            listing.operators.push(Operator { inputs: vec![result.first_maker], ..sink(world, &world.queries[id]) });
            listing.steps.push(None);
            listing.outputs.push(None);
        }
        Ok(Listing { answers, cuts: self.cuts.iter().cloned().collect(), ..listing })
    }
}
