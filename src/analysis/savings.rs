//! What an instance costs without sharing.

use std::time::Instant;

use serde::Serialize;

use crate::engine::{self, Options};
use crate::error::Error;
use crate::format::document::{DemandDoc, InstanceDoc};
use crate::generate::Variant;
use crate::model::statement::QueryKind;
use crate::problem::Instance;
use crate::solve::Registry;

#[derive(Serialize)]
pub struct Unshared {
    pub meaning: &'static str,
    /// `None` if no plan was found.
    pub cost: Option<f64>,
    /// Whether nothing that is unshared in this sense costs less.
    pub proved: bool,
}

impl Unshared {
    /// The share of this cost that a plan of `cost` saves.
    pub fn saving(&self, cost: Option<f64>) -> Option<f64> {
        let (unshared, cost) = self.cost.zip(cost)?;
        if unshared > 0.0 { Some(1.0 - cost / unshared) } else { (cost == 0.0).then_some(0.0) }
    }
}

pub fn unshared(doc: &InstanceDoc, registry: &Registry, asked: &Options) -> Result<Unshared, Error> {
    let (started, options) =
        (Instant::now(), Options { parameters: Default::default(), ..asked.clone().without_explanation() });
    let solve = |doc: &InstanceDoc, solver: &str, runs_left: usize| {
        let time_limit = options.time_limit.saturating_sub(started.elapsed()).div_f64(runs_left as f64);
        let options = Options { time_limit, ..options.clone().with_solver(solver) };
        Ok::<_, Error>(engine::solve(&Instance::from_document(doc)?, registry, &options)?.summary)
    };
    match options.problem.kind() {
        QueryKind::Project | QueryKind::Select => Ok(Unshared {
            meaning: "each query fed by the source",
            cost: solve(doc, "no-sharing", 1)?.cost,
            proved: true,
        }),
        QueryKind::Join => {
            let (mut cost, mut proved, mut alone) = (Some(0.0), true, doc.clone());
            for (done, query) in doc.queries.iter().enumerate() {
                alone.queries = vec![DemandDoc::clone(query)];
                let summary = solve(&alone, "auto", doc.queries.len() - done)?;
                (cost, proved) = (cost.zip(summary.cost).map(|(a, b)| a + b), proved && summary.status.is_proof());
            }
            Ok(Unshared { meaning: "each query planned and paid for alone", cost, proved })
        }
        QueryKind::Any => {
            let mut unmerged = doc.clone();
            Variant::NoMerging.apply(&mut unmerged);
            let summary = solve(&unmerged, "auto", 1)?;
            Ok(Unshared {
                meaning: "each query with operators of its own",
                cost: summary.cost,
                proved: summary.status.is_proof(),
            })
        }
    }
}
