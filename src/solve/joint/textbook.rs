//! `ilp-textbook` for `joint`: the flow model, solved whole by HiGHS. Exact.

use std::sync::Mutex;

use good_lp::{Expression, Variable, constraint};

use super::commodities::Commodities;
use super::exact::conclude;
use super::flow_model::FlowModel;
use super::incumbent::Incumbent;
use super::solution::Solution;
use super::task::{Choice, Task};
use crate::algo::lock;
use crate::error::Error;
use crate::ilp::branch_cut::Role;
use crate::ilp::{Event, Model, Solved};
use crate::model::limits::LIMIT_TOLERANCE;
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Stop, TEXTBOOK_LIMIT};

/// HiGHS can claim a wrong optimum where a plan misses a limit by about its tolerance. So it gets each load rounded down
/// to whole units, this many to the limit, and a plan that only the rounding lets in is ruled out afterwards.
const UNITS: f64 = 65_536.0;

fn commodities(task: &Task, context: &Context) -> Result<Commodities, Stop> {
    let commodities = Commodities::new(task, TEXTBOOK_LIMIT as usize, &|| context.deadline().passed());
    context.in_time()?;
    let reason = || Stop::TooLarge(format!("more than {TEXTBOOK_LIMIT} flow variables"));
    Some(commodities).filter(|commodities| commodities.has_all_sinks).ok_or_else(reason)
}

/// Returns the variable of each column too.
fn whole(flows: &FlowModel, mut model: Model, units: impl Fn(f64) -> f64, most: f64) -> (Model, Vec<Variable>) {
    let variable = |(&cost, &role)| if role == Role::Implied { model.implied_binary(cost) } else { model.binary(cost) };
    let variables: Vec<_> = flows.costs.iter().zip(&flows.roles).map(variable).collect();
    for row in &flows.rows {
        let sum: Expression = row.terms().map(|(column, by)| by * variables[column]).sum();
        model.add(if row.is_equation() { constraint!(sum == row.side()) } else { constraint!(sum >= row.side()) });
    }
    for shares in flows.limits() {
        let load: Expression = shares.iter().map(|&(column, share)| units(share) * variables[column as usize]).sum();
        model.add(constraint!(load <= most));
    }
    (model, variables)
}

pub fn model(instance: &Instance, context: &Context) -> Result<Model, Stop> {
    let task = Task::new(instance)?;
    let commodities = commodities(&task, context)?;
    if commodities.list.iter().any(|commodity| !commodity.is_whole) {
        return Err(Stop::TooLarge("some derivation needs a result too many times for one flow to describe it".into()));
    }
    let flows = FlowModel::new(&task, &commodities.list, false);
    let (mut model, variables) =
        whole(&flows, Model::with_names(), |share| UNITS * share, UNITS * (1.0 + LIMIT_TOLERANCE));
    for (&variable, &(arc, sink)) in variables.iter().zip(&flows.meanings) {
        let (space, names) = (task.space, &task.network.names);
        let (verb, ids) = match task.choice(arc) {
            Choice::Run(operator, node) => ("run", format!("{},{}", space.operators[operator].id, names[node])),
            Choice::Transfer(result, link) => (
                "send",
                format!(
                    "{},{},{}",
                    space.maker(result).result(),
                    names[task.links[link].from],
                    names[task.links[link].to]
                ),
            ),
        };
        model.name(variable, || {
            sink.map_or(format!("{verb}({ids})"), |sink| format!("{verb}_for({},{ids})", space.operators[sink].id))
        });
    }
    Ok(model)
}

/// Solves `flows` again and again, until what HiGHS returns is a valid plan.
pub(super) fn solve_whole(
    flows: &mut FlowModel,
    best: &Incumbent,
    wants_any_plan: bool,
    bounded: &(dyn Fn(f64) + Sync),
    context: &Context,
) -> Result<Solved, Error> {
    loop {
        let ((mut model, variables), objections) =
            (whole(flows, Model::default(), |share| (UNITS * share).floor(), UNITS + 0.5), Mutex::new(Vec::new()));
        model.stops_at_first_solution = wants_any_plan;
        let solved = model.minimise(None, context.limits, &|event| match event {
            Event::Solution(values) => {
                let arcs = flows.read(|column| values.is_on(variables[column as usize]));
                *lock(&objections) = if best.offer(&arcs) { Vec::new() } else { flows.rows_against(&arcs) };
            }
            Event::Bound(bound) => bounded(bound),
        })?;
        let objections = std::mem::take(&mut *lock(&objections));
        if solved == Solved::Infeasible || objections.is_empty() || context.deadline().passed() {
            return Ok(solved);
        }
        flows.rows.extend(objections);
    }
}

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let task = Task::new(instance)?;
    let mut flows = FlowModel::new(&task, &commodities(&task, context)?.list, false);
    let offer = |solution: &Solution| context.offer(task.plan(&solution.arcs, context));
    let best = Incumbent::new(&task, &offer);
    let solved = solve_whole(&mut flows, &best, false, &|bound| context.raise_bound(bound), context)?;
    conclude(&task, solved, best.solution(), context)
}
