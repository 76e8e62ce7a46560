//! The textbook models, for other solvers to read.

use super::{Budget, Context, Stop, forest, join, joint, placement, select, steiner};
use crate::error::Error;
use crate::ilp::Model;
use crate::problem::{Instance, Problem};

/// The model whose optimum is that of `problem`, or why it is too large. Each query can be reached.
pub fn textbook_model(instance: &Instance, problem: Problem) -> Result<Result<Model, String>, Error> {
    instance.prepare(problem)?;
    let context = &Context { budget: Budget::of(instance, problem)?, ..Context::detached(problem) };
    let model = match problem {
        Problem::ProjectComposable
        | Problem::ProjectNoncomposable
        | Problem::SelectNoncomposable
        | Problem::SelectCarved => forest::textbook::model(instance, context),
        Problem::SelectComposable => select::textbook::model(instance, context),
        Problem::Join => join::textbook::model(instance, context),
        Problem::ProjectRelayed => steiner::textbook::model(instance, context),
        Problem::JoinRelayed => join::relayed::ilp::model(instance, context),
        Problem::Placement | Problem::Migration => placement::textbook::model(instance, context),
        Problem::Joint => joint::textbook::model(instance, context),
    };
    match model {
        Ok(model) => Ok(Ok(model)),
        Err(Stop::TooLarge(reason)) => Ok(Err(format!("too large: {reason}"))),
        Err(Stop::OutOfTime) => Ok(Err("time ran out".into())),
        Err(Stop::Failed(error)) => Err(error),
    }
}
