//! The textbook models, for other solvers to read.

use std::time::Duration;

use super::{Context, Listener, Stop, forest, join, placement, select, steiner};
use crate::algo::deadline::Deadline;
use crate::error::Error;
use crate::ilp::{Limits, Model};
use crate::problem::Instance;
use crate::problem::Problem;

struct Nobody;

impl Listener for Nobody {}

/// The model whose optimum is that of `problem`, or why it is too large. Each query can be reached.
pub fn textbook_model(instance: &Instance, problem: Problem) -> Result<Result<Model, String>, Error> {
    let limits = Limits { deadline: Deadline::after(Duration::MAX), threads: 1, seed: 0 };
    let context = &Context { problem, limits, parameters: &Default::default(), explains: false, listener: &Nobody };
    let model = match problem {
        Problem::ProjectComposable
        | Problem::ProjectNoncomposable
        | Problem::SelectNoncomposable
        | Problem::SelectCarved => forest::textbook::model(instance, context),
        Problem::SelectComposable => select::textbook::model(instance, context),
        Problem::Join => join::textbook::model(instance),
        Problem::ProjectRelayed => steiner::textbook::model(instance, context),
        Problem::JoinRelayed => join::relayed::ilp::model(instance, context),
        Problem::Placement | Problem::Migration => placement::textbook::model(instance, context),
    };
    model.map(Ok).or_else(|stop| match stop {
        Stop::TooLarge(reason) => Ok(Err(format!("too large: {reason}"))),
        Stop::OutOfTime => Ok(Err("time ran out".into())),
        Stop::Failed(error) => Err(error),
    })
}
