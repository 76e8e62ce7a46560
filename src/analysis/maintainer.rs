//! The optimum of a problem in P, kept up to date and checked event by event.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::changes::{Change, Fate};
use crate::check::{Ledger, Posting, why_infeasible};
use crate::error::{Error, InputError};
use crate::format::document::{DemandDoc, InstanceDoc};
use crate::format::{json, queries};
use crate::model::ids::QueryId;
use crate::model::needs::{Need, Supply};
use crate::model::plan::Provider;
use crate::problem::holdings::Holdings;
use crate::problem::roster::{Holder, Roster, Update};
use crate::problem::{Instance, Problem};
use crate::solve::LiveOptimum;
use crate::sql::Script;

/// Keeps the optimum of `project-composable`, `project-noncomposable` or `select-noncomposable` while queries arrive and leave.
///
/// It works out only what an event touches, and the checker passes each change before it is returned.
///
/// ```
/// use streamgrid::{Fate, Maintainer, Problem, Recipe};
///
/// let instance = Recipe::new("project-uniform", 30, 1).to_json()?;
/// let mut optimum = Maintainer::from_json(&instance, Problem::ProjectNoncomposable)?;
/// let before = optimum.cost();
/// let changes = optimum.arrive("late", "n3", "SELECT a0, a1 FROM S")?;
/// assert!(changes.iter().any(|change| change.fate == Fate::Added && change.need == "query late"));
/// optimum.leave("late")?;
/// assert!((optimum.cost() - before).abs() < 1e-9 * before);
/// # Ok::<(), streamgrid::Error>(())
/// ```
pub struct Maintainer {
    problem: Problem,
    /// Its queries are by id, with those that have left.
    doc: InstanceDoc,
    script: Script,
    present: FxHashMap<String, QueryId>,
    roster: Roster,
    optimum: LiveOptimum,
    ledger: Ledger,
}

impl Maintainer {
    pub(crate) const PROBLEMS: [Problem; 3] =
        [Problem::ProjectComposable, Problem::ProjectNoncomposable, Problem::SelectNoncomposable];

    /// Solves an instance in the format `streamgrid/1`. Fails if it has no plan, or has `limits.changes`.
    pub fn from_json(instance: &str, problem: Problem) -> Result<Self, Error> {
        Self::new(json::parse(instance)?, problem)
    }

    pub(crate) fn new(mut doc: InstanceDoc, problem: Problem) -> Result<Self, Error> {
        if !Self::PROBLEMS.contains(&problem) {
            let names = Self::PROBLEMS.map(Problem::name).join(", ");
            return Err(Error::input(
                "problem",
                format!("the optimum of {problem} is not maintained; that of {names} is"),
            ));
        }
        if doc.limits.as_ref().is_some_and(|limits| limits.changes.is_some()) {
            return Err(Error::input(
                "limits.changes",
                "the optimum is kept whatever that changes; `solve` keeps a limit",
            ));
        }
        doc.migration = None;
        let instance = Instance::from_document(&doc)?;
        if let Some(reason) = why_infeasible(&instance, problem)? {
            return Err(Error::input("queries", format!("there is no plan: {reason}")));
        }
        let holdings = Holdings::new(&instance, problem.kind())?;
        let present = doc.queries.iter().map(|query| query.id.clone()).zip(instance.query_ids()).collect();
        let roster = Roster::new(instance, holdings);
        let (optimum, updates) = LiveOptimum::new(&roster, problem)?;
        let mut ledger = Ledger::new(&roster, problem);
        let mut needs = Vec::new();
        for (&own, query) in roster.queries.iter().flatten().zip((0..).map(QueryId)) {
            needs.extend(ledger.count(&roster, query, own, 1));
        }
        let mut maintainer = Self { problem, script: doc.script()?, doc, present, roster, optimum, ledger };
        maintainer.checked(needs, updates)?;
        Ok(maintainer)
    }

    /// That of the optimal plan for the present queries, by the checker.
    pub fn cost(&self) -> f64 {
        self.ledger.cost()
    }

    /// Adds a query, and returns what that does to the plan. After an [`Error::Input`], all is as before.
    pub fn arrive(&mut self, id: &str, at: &str, sql: &str) -> Result<Vec<Change>, Error> {
        self.add(DemandDoc::new(id, at, sql))
    }

    pub(crate) fn add(&mut self, doc: DemandDoc) -> Result<Vec<Change>, Error> {
        let id = doc.id.clone();
        let blame = |error: InputError| InputError::new(format_args!("query {id:?}"), error.cause());
        let own = self.read(&doc).map_err(blame)?;
        let query = QueryId::new(self.roster.queries.len());
        let updates = self.optimum.arrive(&self.roster, query, own).map_err(|error| match error {
            Error::Input(error) => blame(error).into(),
            other => other,
        })?;
        self.roster.queries.push(Some(own));
        self.doc.queries.push(doc);
        self.present.insert(id, query);
        let needs = self.ledger.count(&self.roster, query, own, 1);
        let postings = self.checked(needs, updates)?;
        Ok(self.describe(postings))
    }

    fn read(&mut self, doc: &DemandDoc) -> Result<Holder, InputError> {
        let refusal = |cause: &dyn std::fmt::Display| InputError::new("", cause);
        if self.present.contains_key(&doc.id) {
            return Err(refusal(&"a query of this id is there already"));
        }
        let Roster { instance, holdings, .. } = &mut self.roster;
        let alone = InstanceDoc { queries: vec![doc.clone()], ..InstanceDoc::default() };
        let workload = queries::workload(&alone, &instance.network, &instance.streams, &self.script)?;
        let query = &workload.queries[0];
        let statement = &workload.statements[query.statement];
        let foreign = instance
            .foreign_part(statement, self.problem.kind())
            .or(doc.among.as_ref().map(|_| "it has `among`".into()));
        let (Ok(statement), None) = (statement, &foreign) else {
            return Err(refusal(&format_args!(
                "{}, which {} does not take",
                foreign.unwrap_or_default(),
                self.problem
            )));
        };
        if !instance.network.available[query.at] {
            return Err(refusal(&"its node is unavailable"));
        }
        let content = holdings.content_of(instance, statement).map_err(|cause| refusal(&cause))?;
        Ok(Holder { at: query.at, content })
    }

    /// Takes a query out, and returns what that does to the plan.
    pub fn leave(&mut self, id: &str) -> Result<Vec<Change>, Error> {
        let query = self.present.remove(id).and_then(|query| Some((query, self.roster.queries[query].take()?)));
        let (query, own) = query.ok_or_else(|| InputError::new("", format!("there is no query {id:?}")))?;
        let updates = self.optimum.leave(&self.roster, query, own)?;
        let needs = self.ledger.count(&self.roster, query, own, -1);
        let postings = self.checked(needs, updates)?;
        Ok(self.describe(postings))
    }

    fn checked(&mut self, touched: Vec<Need>, updates: Vec<Update>) -> Result<Vec<Posting>, Error> {
        let posted = self.ledger.post(&self.roster, touched, updates);
        posted.map_err(|why| Error::fault(format!("the maintained plan fails the check: {why}")))
    }

    /// As in a plan file.
    fn provider_name(&self, provider: Provider) -> String {
        match provider {
            Provider::Source => "source".into(),
            Provider::View(view) => format!("view:{}", self.doc.views[view].id),
            Provider::Query(query) => format!("query:{}", self.doc.queries[query].id),
        }
    }

    fn describe(&self, postings: Vec<Posting>) -> Vec<Change> {
        let instance = &self.roster.instance;
        let words = |supply: Supply| match supply {
            Supply::Provider(provider) => format!("from {}", self.provider_name(provider)),
            other => instance.supply_name(other).unwrap_or_default(),
        };
        let change = |Posting { need, before, after }: Posting| {
            let fate = match (before, after) {
                (None, _) => Fate::Added,
                (_, None) => Fate::Dropped,
                (Some(old), _) if self.ledger.still_exists(need, old) => Fate::Switched,
                _ => Fate::Replaced,
            };
            let need = match need {
                Need::Query(query) => format!("query {}", self.doc.queries[query].id),
                other => instance.need_name(other).unwrap_or_default(),
            };
            Change { fate, need, before: before.map(words), after: after.map(words) }
        };
        let mut changes: Vec<_> = postings.into_iter().map(change).collect();
        changes.sort_by_key(|change| change.fate);
        changes
    }

    /// The instance with the present queries, in the format `streamgrid/1`.
    pub fn instance_json(&self) -> String {
        let mut doc = self.doc.clone();
        let mut slots = self.roster.queries.iter();
        doc.queries.retain(|_| slots.next().is_some_and(Option::is_some));
        json::to_string(&doc)
    }

    /// Its optimal plan, in the format `streamgrid-plan/1`.
    pub fn plan_json(&self) -> String {
        let instance = &self.roster.instance;
        let mut trees = BTreeMap::<_, Vec<_>>::new();
        let mut feeds = Vec::new();
        for (need, supply) in BTreeMap::from_iter(self.ledger.supplies()) {
            match (need, supply) {
                (Need::Attribute(column, to), Supply::Sender(from)) => {
                    trees.entry(column).or_default().push([from, to].map(|node| instance.network.name(node)));
                }
                (Need::Query(query), Supply::Provider(from)) => {
                    feeds.push(json!({"query": self.doc.queries[query].id, "from": self.provider_name(from)}));
                }
                _ => {}
            }
        }
        let mut parts: Vec<Value> = feeds;
        for (column, links) in trees {
            let stream = &instance.streams[column.stream];
            parts.push(
                json!({"stream": stream.name, "attribute": stream.attributes[column.attribute].name, "links": links}),
            );
        }
        json::to_string(
            &json!({"format": "streamgrid-plan/1", "problem": self.problem, self.problem.facts().form.key(): parts}),
        )
    }
}
