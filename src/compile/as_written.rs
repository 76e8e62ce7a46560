//! All queries of an instance as one DAG, as they were written, with the user's corrections in force.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::drafts::{Draft, Drafts, Flow, Signature};
use super::estimate::{Estimator, Site, Subject};
use super::meaning::Meanings;
use super::operators::sink;
use super::{Refusal, paper, written};
use crate::algo::digest;
use crate::model::dag::Operator;
use crate::model::estimates::Correction;
use crate::model::ids::{DraftId, OperatorId, QueryId, RowsId};
use crate::model::statement::{Column, Equality};
use crate::model::world::Demand;

pub struct AsWritten<'m> {
    pub estimator: Estimator<'m>,
    pub drafts: Vec<Draft>,
    /// All those of the instance, unless this is the DAG of an earlier time.
    pub queries: Vec<QueryId>,
    /// For each of those, what reaches its sink.
    pub results: Vec<Flow>,
    /// By view: what it holds, unless it joins or aggregates without a window.
    pub views: Vec<Option<Flow>>,
    /// By draft. One that no query reads has none.
    pub ids: Vec<String>,
    pub labels: Vec<String>,
    pub corrections: FxHashMap<DraftId, Correction>,
    /// The ids of corrections that name no operator.
    pub unused: Vec<String>,
}

/// What the DAG is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Placement,
    /// Views count too.
    Joint,
}

/// Bytes of the digest that tells apart operators whose ids would be the same.
const SUFFIX_BYTES: usize = 2;
/// Bytes of the digest that names the query of an operator that is not shared.
const QUERY_BYTES: usize = 5;

/// The drafts, and what reaches each query and each view.
struct Lowered {
    drafts: Vec<Draft>,
    results: Vec<Flow>,
    views: Vec<Option<Flow>>,
}

fn lower(
    meanings: &Meanings,
    queries: &[QueryId],
    purpose: Purpose,
    opaque_steps: &FxHashSet<Signature>,
) -> Result<Lowered, Refusal> {
    let world = meanings.world;
    let estimator = Estimator::new(meanings);
    let model = world.spec.cost_model;
    let mut demands: Vec<_> = queries.iter().map(|&query| &world.queries[query]).collect();
    if purpose == Purpose::Joint {
        demands.extend(&world.views);
    }
    let mut drafts = Drafts::new(&estimator, opaque_steps);
    let plan = |demand: &Demand| world.plans.get(&demand.statement);

    // Queries in the model's own SQL go first, so that those with a logical plan can merge with them.
    let statements =
        demands[..queries.len()].iter().filter(|query| plan(query).is_none()).map(|query| world.statement(query));
    let mut compiler = paper::Compiler::new(&mut drafts, model, statements);
    let mut flows = vec![None; demands.len()];
    for (flow, demand) in flows.iter_mut().zip(&demands) {
        if plan(demand).is_none() {
            *flow = Some(compiler.statement(world.statement(demand)));
        }
    }
    let mut lowering = written::Lowering::new(&mut drafts, model);
    for (flow, demand) in flows.iter_mut().zip(&demands) {
        if let Some(planned) = plan(demand) {
            *flow = Some(Ok(lowering.query(&planned.plan)));
        }
    }

    let mut flows = flows.into_iter().flatten();
    let mut results = Vec::new();
    for (&query, flow) in queries.iter().zip(&mut flows) {
        results.push(flow.map_err(|cause| Refusal::of_query(query, cause))?);
    }
    let views = flows.map(Result::ok).collect();
    Ok(Lowered { drafts: drafts.all, results, views })
}

/// The drafts that `root` depends on and `seen` lacks, each after its inputs.
pub fn upstream(drafts: &[Draft], root: DraftId, seen: &mut FxHashSet<DraftId>) -> Vec<DraftId> {
    let mut order = Vec::new();
    let mut open = vec![(root, false)];
    while let Some((draft, is_finished)) = open.pop() {
        if is_finished {
            order.push(draft);
        } else if seen.insert(draft) {
            open.push((draft, true));
            open.extend(drafts[draft].inputs.iter().rev().map(|&input| (input, false)));
        }
    }
    order
}

/// An operator's id is the least of its spellings'. Where that is another's too, each gets a suffix.
fn ids(drafts: &[Draft], labels: &[String], used: &FxHashSet<DraftId>) -> Vec<String> {
    let least = |draft: &Draft| {
        draft.paper_name.as_ref().map(|name| &name.id).or(draft.spellings.keys().next()).cloned().unwrap_or_default()
    };
    let mut uses = FxHashMap::<String, usize>::default();
    for &draft in used {
        *uses.entry(least(&drafts[draft])).or_default() += 1;
    }
    let mut ids = vec![String::new(); drafts.len()];
    let mut taken = FxHashSet::default();
    for (place, draft) in drafts.iter().enumerate() {
        if !used.contains(&DraftId::new(place)) {
            continue;
        }
        let mut id = least(draft);
        if uses[&id] > 1 && draft.paper_name.is_none() {
            let inputs: BTreeSet<_> = draft.inputs.iter().map(|&input| &ids[input]).collect();
            let description = format!("{:?} {} of {inputs:?}", labels[place], draft.step.output.columns.len());
            let mut suffix = digest(description, SUFFIX_BYTES);
            while !taken.insert(format!("{id}-{suffix}")) {
                suffix = digest(suffix, SUFFIX_BYTES);
            }
            id = format!("{id}-{suffix}");
        }
        ids[place] = id;
    }
    ids
}

/// Why `correction` cannot be of this operator, if it cannot.
fn misfit(draft: &Draft, correction: &Correction) -> Option<String> {
    let name = draft.step.name;
    match correction {
        Correction { selectivity: Some(share), .. } if *share > 1.0 && matches!(draft.subject, Subject::Filter(_)) => {
            Some(format!("a filter cannot add tuples, so its selectivity must be between 0 and 1, but is {share}"))
        }
        Correction { groups: Some(_), .. } if draft.keys.is_none() => {
            Some(format!("`groups` is for an aggregate or a DISTINCT, and this is a {name}"))
        }
        Correction { matches: Some(_), .. } if !["join", "lookup", "expand"].contains(&name) => {
            Some(format!("`matches` is for a join, a lookup or an expand, and this is a {name}"))
        }
        _ => None,
    }
}

/// The names by which a correction can mean `draft`, each with the rows of its inputs. Its `id` comes first if that is
/// no spelling's, as when it has a suffix.
fn names_of<'d>(draft: &'d Draft, id: &'d String) -> Vec<(&'d String, &'d Vec<RowsId>)> {
    let mut names = Vec::new();
    if !draft.spellings.contains_key(id)
        && let Some(inputs) = draft.spellings.values().next()
    {
        names.push((id, inputs));
    }
    names.extend(&draft.spellings);
    names
}

impl<'m> AsWritten<'m> {
    pub fn new(meanings: &'m Meanings<'m>, purpose: Purpose) -> Result<Self, Refusal> {
        Self::of_queries(meanings, &Vec::from_iter(meanings.world.query_ids()), purpose)
    }

    pub fn of_queries(meanings: &'m Meanings<'m>, queries: &[QueryId], purpose: Purpose) -> Result<Self, Refusal> {
        // A step whose correction no factor can serve is made opaque, and everything is lowered again.
        let mut opaque_steps = FxHashSet::default();
        loop {
            let mut dag = Self::uncorrected(meanings, queries, lower(meanings, queries, purpose, &opaque_steps)?);
            let Some(draft) = dag.correct()? else { return Ok(dag) };
            if !opaque_steps.insert(dag.drafts[draft].signature.clone()) {
                return Ok(dag);
            }
        }
    }

    fn uncorrected(
        meanings: &'m Meanings<'m>,
        queries: &[QueryId],
        Lowered { drafts, results, views }: Lowered,
    ) -> Self {
        let mut used = FxHashSet::default();
        for result in &results {
            upstream(&drafts, result.draft, &mut used);
        }
        let label = |draft: &Draft| match &draft.paper_name {
            Some(name) => name.label.clone(),
            None => meanings.step_label(&draft.step),
        };
        let labels: Vec<_> = drafts.iter().map(label).collect();
        let ids = ids(&drafts, &labels, &used);
        let estimator = Estimator::new(meanings);
        Self {
            estimator,
            drafts,
            queries: queries.to_vec(),
            results,
            views,
            ids,
            labels,
            corrections: FxHashMap::default(),
            unused: Vec::new(),
        }
    }

    /// Puts the corrections in force. Returns the first operator that needs figures of its own for that.
    fn correct(&mut self) -> Result<Option<DraftId>, Refusal> {
        let stated = &self.estimator.meanings.world.spec.corrections;
        let mut sites = Vec::new();
        let mut unused: BTreeSet<_> = stated.keys().collect();
        for (draft, id) in (0..).map(DraftId).zip(&self.ids) {
            let own = &self.drafts[draft];
            if id.is_empty() || own.step.kind().is_none() || own.is_repeated_limit {
                continue;
            }
            let mut named = names_of(own, id);
            named.retain(|&(name, _)| stated.contains_key(name));
            let Some(&(name, inputs)) = named.first() else { continue };
            let correction = stated[name];
            let refuse = |cause| Refusal { query: None, place: format!("operators.{name}"), cause };
            if own.spellings.contains_key(name)
                && let Some((other, _)) = named.iter().find(|&&(other, _)| stated[other] != correction)
            {
                return Err(refuse(format!("{other} is another spelling of the same operator, and has other figures")));
            }
            if let Some(cause) = misfit(own, &correction) {
                return Err(refuse(cause));
            }
            for &(name, _) in &named {
                unused.remove(name);
            }
            self.corrections.insert(draft, correction);
            sites.push(Site {
                draft,
                correction,
                inputs: inputs.clone(),
                output: own.step.made.clone(),
                subject: own.subject.clone(),
                keys: own.keys.clone(),
                opaque_atom: own.opaque_atom,
            });
        }
        self.unused = unused.into_iter().cloned().collect();
        let narrowed = sites.iter().find(|site| site.opaque_atom.is_none() && site.correction.width.is_some());
        let missed = self.estimator.calibrate(&sites);
        Ok(narrowed.into_iter().chain(missed).map(|site| site.draft).min())
    }

    pub fn equated(&self) -> FxHashSet<Equality> {
        let meanings = self.estimator.meanings;
        let mut equated = FxHashSet::default();
        let columns = |term| meanings.origins(term).into_iter().map(|(stream, attribute)| Column { stream, attribute });
        for draft in &self.drafts {
            let Subject::Join { pairs, .. } = draft.subject else { continue };
            for [a, b] in meanings.rows(pairs).predicates.iter().filter_map(|&predicate| meanings.equation(predicate)) {
                equated.extend(columns(a).flat_map(|a| columns(b).map(move |b| Equality::new(a, b))));
            }
        }
        equated
    }

    /// `draft` as an operator without inputs. `rate_of` gives the rates of those.
    pub fn operator(&self, draft: DraftId, rate_of: impl Fn(DraftId) -> f64) -> Result<Operator, String> {
        let own = &self.drafts[draft];
        let id = &self.ids[draft];
        let correction = self.corrections.get(&draft).copied().unwrap_or_default();
        let arriving = own.inputs.iter().map(|&input| rate_of(input)).sum();
        let mut operator = self.estimator.operator(&own.step, self.labels[draft].clone(), arriving, correction)?;
        operator.provenance.origin.clone_from(&own.origin);
        operator.provenance.aliases = own.spellings.keys().filter(|&alias| alias != id).cloned().collect();
        Ok(Operator { id: id.clone(), ..operator })
    }

    /// Without `merge`, each query gets its own copy of all that it needs.
    pub fn operators(&self, merge: bool) -> Result<Vec<Operator>, Refusal> {
        let world = self.estimator.meanings.world;
        let mut operators = Vec::<Operator>::new();
        let mut places = FxHashMap::<DraftId, OperatorId>::default();
        for (&id, result) in self.queries.iter().zip(&self.results) {
            let query = &world.queries[id];
            if !merge {
                places.clear();
            }
            for draft in upstream(&self.drafts, result.draft, &mut FxHashSet::default()) {
                if !places.contains_key(&draft) {
                    let mut operator = self
                        .operator(draft, |input| operators[places[&input]].rate)
                        .map_err(|cause| Refusal::of_query(id, cause))?;
                    // A stream that is joined with itself arrives once.
                    for input in &self.drafts[draft].inputs {
                        if !operator.inputs.contains(&places[input]) {
                            operator.inputs.push(places[input]);
                        }
                    }
                    if !merge {
                        operator.id = format!("{}@{}", operator.id, digest(&query.id, QUERY_BYTES));
                    }
                    places.insert(draft, OperatorId::new(operators.len()));
                    operators.push(operator);
                }
                operators[places[&draft]].provenance.queries.push(query.id.clone());
            }
            operators.push(Operator { inputs: vec![places[&result.draft]], ..sink(world, query) });
        }
        Ok(operators)
    }
}
