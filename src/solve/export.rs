//! The textbook models, for other solvers to read.

use super::{Context, Stop, forest, join, joint, placement, select, steiner};
use crate::error::Error;
use crate::ilp::Model;
use crate::problem::Instance;
use crate::problem::Problem;

/// The model whose optimum is that of `problem`, or why it is too large. Each query can be reached.
pub fn textbook_model(instance: &Instance, problem: Problem) -> Result<Result<Model, String>, Error> {
    let context = &Context::detached(problem);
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
        Problem::Joint => joint::textbook::model(instance, context),
    };
    model.map(Ok).or_else(|stop| match stop {
        Stop::TooLarge(reason) => Ok(Err(format!("too large: {reason}"))),
        Stop::OutOfTime => Ok(Err("time ran out".into())),
        Stop::Failed(error) => Err(error),
    })
}
