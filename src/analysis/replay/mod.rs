//! Runs a plan on synthetic tuples. It counts the bytes that really cross each link, and compares what each query
//! receives with what evaluating it at the sources gives. No rate formula and no region is used.

mod joins;
mod projects;
mod selects;

use serde::Serialize;

use crate::algo::random::Random;
use crate::check::check;
use crate::error::{Error, InputError};
use crate::model::ids::{NodeId, QueryId};
use crate::model::plan::Body;
use crate::model::stream::{Domain, Position, real_position};
use crate::problem::Instance;
use crate::problem::Plan;

/// The most tuples, or steps of a join, in one replay.
const WORK_LIMIT: f64 = 3e8;
const DEFAULT_TUPLES: f64 = 20_000.0;

#[derive(Serialize)]
pub struct Replay {
    /// Whether every query received exactly its result.
    pub correct: bool,
    pub seconds: f64,
    pub predicted_cost: f64,
    pub measured_cost: f64,
    pub queries: Vec<Delivery>,
    /// Where the instance states what no tuples can realise, or what these tuples do not.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Delivery {
    pub query: String,
    pub expected: usize,
    pub received: usize,
    pub duplicates_dropped: usize,
    pub correct: bool,
}

struct Stage<'a> {
    instance: &'a Instance,
    seconds: f64,
    random: Random,
    /// Each link, and the bytes that crossed it.
    traffic: Vec<((NodeId, NodeId), f64)>,
    deliveries: Vec<Delivery>,
    notes: Vec<String>,
}

fn too_much() -> InputError {
    InputError::new("--seconds", "the replay would handle too many tuples; make it shorter")
}

impl Stage<'_> {
    /// How many tuples arrive at `rate`, if `copies` of each can be handled.
    fn count(&mut self, rate: f64, seconds: f64, copies: usize) -> Result<usize, InputError> {
        let count = (rate * seconds + self.random.real(0.0, 1.0)).floor();
        if count * (copies + 16) as f64 > WORK_LIMIT { Err(too_much()) } else { Ok(count as usize) }
    }

    fn value(&mut self, domain: Option<&Domain>) -> Position {
        match domain {
            Some(&Domain::Int { min, max }) => {
                Position::from(min)
                    + ((u128::from(self.random.word()) * (u128::from(max.abs_diff(min)) + 1)) >> 64) as Position
            }
            Some(&Domain::Real { min, max }) => real_position(self.random.real(min, max).min(max)),
            Some(Domain::Text { shares, .. }) => self.random.weighted(shares) as Position,
            None => self.random.word().into(),
        }
    }

    fn deliver<T: PartialEq>(&mut self, query: QueryId, expected: &[T], received: &[T], duplicates_dropped: usize) {
        let query = self.instance.queries[query].id.clone();
        self.deliveries.push(Delivery {
            query,
            expected: expected.len(),
            received: received.len(),
            duplicates_dropped,
            correct: expected == received,
        });
    }
}

/// Without `seconds`, it runs until the fastest stream has sent 20,000 tuples, or as much less as joins require.
pub fn replay(instance: &Instance, plan: &Plan, seconds: Option<f64>, seed: u64) -> Result<Replay, Error> {
    const SHORTENINGS: i32 = 6;
    if let Some(seconds) = seconds {
        return replay_for(instance, plan, seconds, seed);
    }
    let fastest = instance.streams.iter().map(|stream| stream.rate).fold(1e-9, f64::max);
    let mut attempts =
        (0..=SHORTENINGS).map(|step| replay_for(instance, plan, DEFAULT_TUPLES / fastest / 5f64.powi(step), seed));
    let cause = "even the shortest replay would handle too many tuples; the instance's rates × windows are too large";
    let fitting = attempts.find(|attempt| !matches!(attempt, Err(Error::Input(error)) if *error == too_much()));
    fitting.unwrap_or_else(|| Err(InputError::new("", cause).into()))
}

fn replay_for(instance: &Instance, plan: &Plan, seconds: f64, seed: u64) -> Result<Replay, Error> {
    let verdict = check(instance, plan)?;
    let predicted_cost =
        verdict.cost.ok_or_else(|| InputError::new("", format!("the plan is not valid: {}", verdict.violations[0])))?;
    let mut stage = Stage {
        instance,
        seconds,
        random: Random::new(seed),
        traffic: Vec::new(),
        deliveries: Vec::new(),
        notes: Vec::new(),
    };
    match &plan.body {
        Body::Trees(trees) => projects::by_attribute(&mut stage, instance.holdings(plan.problem)?, trees)?,
        Body::Feeds(feeds) if plan.problem.kind() == crate::model::statement::QueryKind::Project => {
            projects::by_query(&mut stage, instance.holdings(plan.problem)?, feeds)?
        }
        Body::Feeds(feeds) => selects::run(&mut stage, &feeds.iter().map(|&feed| (feed, None)).collect::<Vec<_>>())?,
        Body::Carvings(carvings) => {
            selects::run(&mut stage, &carvings.iter().map(|it| (it.feed, Some(&it.condition))).collect::<Vec<_>>())?
        }
        Body::Joins(trees) => joins::run(&mut stage, instance.joins()?, joins::transfers(instance, trees))?,
        Body::Transfers(transfers) => joins::run(&mut stage, instance.joins()?, transfers.clone())?,
        Body::Placement(_) | Body::Deployment(_) => {
            return Err(InputError::new("problem", "only project, select and join plans can be replayed").into());
        }
    }
    let latencies = instance.network.distances(&stage.traffic.iter().map(|link| link.0).collect::<Vec<_>>());
    let measured_cost =
        stage.traffic.iter().zip(latencies).map(|(link, latency)| link.1 * latency.0 / seconds).sum::<f64>() + 0.0;
    let correct = stage.deliveries.iter().all(|delivery| delivery.correct);
    Ok(Replay { correct, seconds, predicted_cost, measured_cost, queries: stage.deliveries, notes: stage.notes })
}
