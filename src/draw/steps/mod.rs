//! A plan of any problem as steps on nodes: sources, views, operators and queries, each with the steps that it reads.

mod single_kind;

use std::collections::{BTreeMap, BTreeSet};

use self::single_kind::Reader;
use super::step::{Role, Step, narrowed};
use crate::analysis::account::result_numbers;
use crate::check::{Item, Trace};
use crate::error::Error;
use crate::model::dag::Operator;
use crate::model::ids::NodeId;
use crate::model::plan::Body;
use crate::model::region::Regions;
use crate::problem::{Instance, Plan, Problem};

#[derive(Default)]
pub struct Steps {
    pub list: Vec<Step>,
    /// The short name of each result: its operator, and the streams that it comes from.
    pub result_names: BTreeMap<String, String>,
    /// What each feed between two nodes carries, and the id of its query.
    pub feeds: BTreeMap<(NodeId, NodeId), Vec<(String, String)>>,
}

impl Steps {
    /// What the instance fixes: the streams' sources, then the views, then the queries.
    pub fn of_instance(instance: &Instance) -> Self {
        let sources = instance
            .streams
            .iter()
            .flat_map(|stream| stream.sources.iter().map(|source| Step::new(Role::Source, source.node, &stream.name)));
        let views = instance.views.iter().map(|view| Step::new(Role::View, view.at, &view.id));
        let queries = instance.queries.iter().map(|query| Step::new(Role::Query, query.at, &query.id));
        let listed = if instance.queries.is_empty() { &instance.spec.operators[..] } else { &[] };
        let pinned = listed.iter().filter_map(|operator| Some(operator_step(operator, operator.at?, None)));
        Self { list: sources.chain(views).chain(queries).chain(pinned).collect(), ..Self::default() }
    }

    /// `plan` is valid, and `trace` is the checker's.
    pub fn of_plan(instance: &Instance, plan: &Plan, trace: &Trace) -> Result<Self, Error> {
        let mut reader = Reader { instance, kind: plan.problem.kind(), steps: Self::of_instance(instance) };
        match &plan.body {
            Body::Placement(_) | Body::Deployment(_) => return Self::of_operators(instance, plan, trace),
            Body::Trees(trees) => reader.trees(instance.holdings(plan.problem)?, trees),
            Body::Feeds(feeds) => reader.feeds(instance.holdings(plan.problem)?, feeds, |regions, _, wanted, held| {
                regions.both(wanted, held).ok()
            }),
            Body::Carvings(carvings) => {
                let feeds: Vec<_> = carvings.iter().map(|carving| carving.feed).collect();
                let part = |regions: &mut Regions, feed: usize, _, _| regions.of(&carvings[feed].condition).ok();
                reader.feeds(instance.holdings(plan.problem)?, &feeds, part);
            }
            Body::Joins(trees) => {
                let queries = instance.joins()?;
                reader.joins(queries, trees.iter().flat_map(|tree| queries[tree.query].transfers(tree)).collect());
            }
            Body::Transfers(transfers) => reader.joins(instance.joins()?, transfers.clone()),
        }
        Ok(reader.steps)
    }

    /// Operators have the numbers that `solve` and `check` print.
    fn of_operators(instance: &Instance, plan: &Plan, trace: &Trace) -> Result<Self, Error> {
        let operators = match plan.problem {
            Problem::Joint => &instance.joint()?.space.operators,
            _ => &instance.placement()?.dag.operators,
        };
        let numbers = result_numbers(operators);
        // By step of the trace: the step that made its result. A copy on a link has one input, which comes earlier.
        let mut steps = Self::default();
        let mut makers = Vec::<u32>::new();
        let mut streams = Vec::<BTreeSet<String>>::new();
        for traced in &trace.0 {
            let inputs: Vec<_> = traced.inputs.iter().map(|&input| makers[input]).collect();
            let Item::Run(id, node) = traced.item else {
                makers.push(inputs[0]);
                continue;
            };
            let step =
                Step { inputs, ..operator_step(&operators[id], node, numbers.get(operators[id].result()).copied()) };
            let read = BTreeSet::from_iter(step.inputs.iter().flat_map(|&input| &streams[input as usize]).cloned());
            let name = match read.len() {
                0 => step.name.clone(),
                1 | 2 => format!("{} of {}", step.name, Vec::from_iter(read.iter().cloned()).join(" and ")),
                count => format!("{} of {count} streams", step.name),
            };
            steps.result_names.entry(operators[id].result().into()).or_insert(name);
            streams.push(if read.is_empty() { BTreeSet::from([step.name.clone()]) } else { read });
            makers.push(steps.list.len() as u32);
            steps.list.push(step);
        }
        Ok(steps)
    }
}

fn operator_step(operator: &Operator, node: NodeId, number: Option<usize>) -> Step {
    let label = operator.label.clone();
    let (role, name, detail): (_, String, _) = match operator.id.split_once(':') {
        _ if operator.is_sink() => (Role::Query, operator.query().into(), label),
        Some(("source", stream)) => (Role::Source, stream.into(), label),
        Some(("view", view)) => (Role::View, view.into(), label),
        _ if operator.is_source() => (Role::Source, operator.result().into(), label),
        _ => {
            let number = number.map(|number| format!("#{number} ")).unwrap_or_default();
            (Role::Operator, number + &operator.kind, label.or_else(|| Some(operator.id.clone())))
        }
    };
    let bandwidth = (!operator.is_sink()).then(|| narrowed(operator.flow()));
    let id = (role == Role::Operator).then(|| operator.id.clone());
    Step { operator: id, detail: detail.unwrap_or_default(), bandwidth, ..Step::new(role, node, &name) }
}
