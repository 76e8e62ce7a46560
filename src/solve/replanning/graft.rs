//! A solver that knows nothing of the limit on changes solves a relaxation. Its bounds hold, and so does a plan of its that
//! happens to keep the limit. Onto any other plan of attributes, feeds or joins, the old supplies are *grafted*.

use std::collections::BTreeMap;

use crate::model::needs::{Need, Supplies, Supply};
use crate::model::plan::{Body, Feed, JoinTree, Provider, Tree};
use crate::problem::running::held_attributes;
use crate::problem::{Instance, Plan};
use crate::solve::Budget;
use crate::solve::{Attempt, Context, Judgement, Listener, Outcome, Stop};

/// The supply that depends on no other need.
fn direct(instance: &Instance, need: Need) -> Supply {
    match need {
        Need::Attribute(column, _) => Supply::Sender(instance.streams[column.stream].source),
        Need::Stream(..) => Supply::Parent(None),
        _ => Supply::Provider(Provider::Source),
    }
}

/// The body of the same form as `like`.
fn body_of(supplies: Supplies, like: &Body) -> Option<Body> {
    let mut trees = BTreeMap::<_, Vec<_>>::new();
    let mut feeds = Vec::new();
    let mut joins = BTreeMap::<_, Vec<_>>::new();
    for (need, list) in BTreeMap::from_iter(supplies.0) {
        for supply in list {
            match (need, supply) {
                (Need::Attribute(column, to), Supply::Sender(from)) => {
                    trees.entry(column).or_default().push((from, to))
                }
                (Need::Query(query), Supply::Provider(from)) => feeds.push(Feed { query, from }),
                (Need::Stream(query, stream), Supply::Parent(to)) => joins.entry(query).or_default().push((stream, to)),
                _ => return None,
            }
        }
    }
    match like {
        Body::Trees(_) => Some(Body::Trees(trees.into_iter().map(|(column, links)| Tree { column, links }).collect())),
        Body::Feeds(_) => Some(Body::Feeds(feeds)),
        Body::Joins(_) => {
            Some(Body::Joins(joins.into_iter().map(|(query, sends)| JoinTree { query, sends }).collect()))
        }
        _ => None,
    }
}

/// `plan` with the old supply of each need that has one. A free need that would then close a circle is served directly.
fn graft(instance: &Instance, budget: Budget, plan: &Plan) -> Option<Plan> {
    let mut supplies = plan.supplies(instance).ok()?;
    supplies.0.extend(budget.kept.0.iter().map(|(&need, old)| (need, old.clone())));
    let held = held_attributes(instance, plan.problem).ok()?;
    for need in supplies.in_circles(|need| held.contains(&need)) {
        if budget.kept.get(need).is_none() {
            supplies.0.insert(need, vec![direct(instance, need)]);
        }
    }
    Some(Plan::new(plan.problem, body_of(supplies, &plan.body)?))
}

/// Hands on only plans that keep the rules of re-planning.
struct Sieve<'a> {
    instance: &'a Instance,
    context: &'a Context<'a>,
}

impl Sieve<'_> {
    fn fits(&self, plan: &Plan) -> bool {
        self.context
            .budget
            .is_none_or(|budget| budget.changes_in(self.instance, plan).is_ok_and(|it| it <= budget.changes))
    }

    /// A plan that breaks any other rule goes on, so that its fault is found.
    fn passes(&self, plan: &Plan) -> bool {
        let moves_state = matches!(plan.body, Body::Deployment(_));
        self.fits(plan) && !(moves_state && (self.context.judge)(plan) == Judgement::StateCannotMove)
    }

    fn sifted(&self, plan: Plan) -> Option<Plan> {
        if self.passes(&plan) {
            return Some(plan);
        }
        let grafted = graft(self.instance, self.context.budget?, &plan)?;
        // The budget of this search may differ from the instance's limit.
        matches!((self.context.judge)(&grafted), Judgement::Valid(_) | Judgement::TooManyChanges).then_some(grafted)
    }
}

impl Listener for Sieve<'_> {
    fn offer(&self, plan: Plan) {
        if let Some(plan) = self.sifted(plan) {
            self.context.offer(plan);
        }
    }

    fn raise_bound(&self, bound: f64) {
        self.context.raise_bound(bound);
    }

    fn note(&self, note: String) {
        self.context.note(note);
    }
}

/// Runs a `method` that knows nothing of the running plan.
pub fn grafted(instance: &Instance, context: &Context, method: impl FnOnce(&Context) -> Attempt) -> Attempt {
    let sieve = Sieve { instance, context };
    let plan = match method(&Context { budget: None, listener: &sieve, ..*context })? {
        Outcome::Optimal { plan, cost } if sieve.passes(&plan) => return Ok(Outcome::Optimal { plan, cost }),
        Outcome::Optimal { plan, cost } => {
            context.raise_bound(cost);
            context.note("its bound holds for plans with any number of changes");
            plan
        }
        Outcome::Feasible(plan) => plan,
        other => return Ok(other),
    };
    Ok(match sieve.sifted(plan) {
        Some(plan) => Outcome::Feasible(plan),
        None => Outcome::Unknown("it takes no account of the running plan, and its plan passes a limit".into()),
    })
}

/// Runs `relaxed` for a `share` of the time, and `exact` unless that proves a plan optimal which keeps the limit.
pub fn relaxed_first(
    instance: &Instance,
    context: &Context,
    share: f64,
    relaxed: impl FnOnce(&Context) -> Attempt,
    exact: impl FnOnce() -> Attempt,
) -> Attempt {
    match grafted(instance, &context.for_share(share), relaxed) {
        Ok(optimal @ Outcome::Optimal { .. }) => return Ok(optimal),
        Ok(Outcome::Feasible(plan)) => context.offer(plan),
        Err(Stop::Failed(error)) => return Err(error.into()),
        _ => {}
    }
    context.note("");
    exact()
}
