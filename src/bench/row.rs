//! One line of `results.jsonl`. Reports are made from these alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use super::history::Moment;
use crate::algo::digest;
use crate::analysis::timeline::Step;
use crate::draw::Drawing;
use crate::generate::Variant;
use crate::problem::Problem;
use crate::solving::{Certificate, OPTIMALITY_TOLERANCE, Summary};

/// How a run stopped. Its status says what is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ended {
    Finished,
    Timeout,
    Memory,
    Crashed,
    Rejected,
}

impl Ended {
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Crashed => "crashed",
            Self::Rejected => "rejected",
        }
    }
}

/// The length in bytes of the hashes that name instances, files and runs.
pub const HASH_BYTES: usize = 8;

pub fn content_hash(content: impl AsRef<[u8]>) -> String {
    digest(content, HASH_BYTES)
}

/// A solver with its parameters, as in `local-search rounds=5`.
pub fn entrant_name(solver: &str, parameters: &BTreeMap<String, String>) -> String {
    let mut name = solver.to_owned();
    for (parameter, value) in parameters {
        name += &format!(" {parameter}={value}");
    }
    name
}

/// Where a generated instance came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub family: String,
    pub size: usize,
    /// What the size counts.
    pub unit: String,
    pub seed: u64,
    #[serde(default)]
    pub knobs: Map<String, Value>,
    /// The user's network, by name.
    #[serde(default)]
    pub network: Option<String>,
    /// Whether the family's shape makes its problem polynomial.
    #[serde(default)]
    pub easy: bool,
}

impl Origin {
    /// `knob=value` for each knob that is set.
    pub fn settings(&self) -> impl Iterator<Item = String> {
        self.knobs.iter().map(|(knob, value)| format!("{knob}={}", value.to_string().trim_matches('"')))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub processor: String,
    pub cores: usize,
    #[serde(default)]
    pub memory: Option<u64>,
    pub system: String,
    pub streamgrid: String,
    pub highs: String,
}

impl Machine {
    /// Times from machines that differ in this cannot be compared. A scheduler changes the cores from job to job.
    pub fn kind(&self) -> String {
        format!("{} under {}", self.processor, self.system)
    }
}

/// Only `instance`, the summary and `ended` are required, so that other programs can write rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub instance: String,
    #[serde(flatten)]
    pub summary: Summary,
    pub ended: Ended,
    #[serde(flatten)]
    pub setting: Setting,
    #[serde(default)]
    pub peak_memory: Option<u64>,
    /// Of the whole worker, with reading and checking, and with all that it started.
    #[serde(default)]
    pub wall_seconds: Option<f64>,
    #[serde(default)]
    pub cpu_seconds: Option<f64>,
    /// The plan's file, relative to the results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Moment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drawing: Option<Drawing>,
    /// Only if the suite asks for certificates, and the run made a claim.
    #[serde(flatten)]
    pub certificate: Option<Certificate>,
}

/// The best plan and the best bound that the library or a table of optima holds for an instance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub cost: f64,
    pub bound: f64,
}

impl Known {
    pub fn optimum(self) -> Option<f64> {
        (self.bound >= self.cost * (1.0 - OPTIMALITY_TOLERANCE)).then_some(self.cost)
    }

    /// Whether the bound is above the cost, by more than both may be rounded.
    pub fn is_crossed(self) -> bool {
        self.bound > self.cost * (1.0 + 2.0 * OPTIMALITY_TOLERANCE)
    }
}

/// How an instance differs from the one whose hash is `of`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Varied {
    pub variant: Variant,
    pub of: String,
}

/// What was fixed before the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setting {
    /// A hash of the instance's content, the solver and the limits.
    pub run: Option<String>,
    pub instance_hash: Option<String>,
    pub guarantee: Option<String>,
    pub time_limit: Option<f64>,
    pub memory_limit: Option<u64>,
    pub threads: Option<usize>,
    pub seed: u64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// A hash of an external solver's command and files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Whether the solver may go no further in its series if it does not finish this run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub frontier: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
    /// Whether a table of optima says that there is no plan.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known_infeasible: bool,
    /// Whether the library says that a certificate proves the optimum in `known`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub known_certified: bool,
    pub generated: Option<Origin>,
    /// The heading under which the report lists this run, for input that is not generated.
    pub collection: Option<String>,
    /// The further collections that hold the instance.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<String>,
    /// The optimum that the suite's table of optima states.
    pub published: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub varied: Option<Varied>,
    pub machine: Option<Machine>,
}

impl Setting {
    pub fn collections(&self) -> impl Iterator<Item = &str> {
        self.collection.iter().chain(&self.also_in).map(String::as_str)
    }

    /// The same, with all that `other` says about the instance. A change in that is no reason to run again.
    #[must_use]
    pub fn annotated_like(self, other: &Self) -> Self {
        let Self { known, known_infeasible, known_certified, generated, collection, also_in, published, .. } =
            other.clone();
        Self { known, known_infeasible, known_certified, generated, collection, also_in, published, ..self }
    }
}

impl Row {
    /// The same for each copy of a row, and different for a run that was made again, since that has another time.
    pub fn measurement(&self) -> Option<(&str, u64)> {
        Some((self.setting.run.as_deref()?, self.summary.seconds.to_bits()))
    }

    /// The instance's hash, or its name if the row has no hash.
    pub fn instance_key(&self) -> &str {
        self.setting.instance_hash.as_deref().unwrap_or(&self.instance)
    }

    /// Rows with equal keys are about the same question.
    pub fn question(&self) -> (Problem, &str) {
        (self.summary.problem, self.instance_key())
    }

    /// The solver with its parameters.
    pub fn entrant(&self) -> String {
        entrant_name(&self.summary.solver, &self.setting.parameters)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.ended, Ended::Crashed | Ended::Rejected)
    }

    /// Whether a frontier lets the solver go on.
    pub fn is_complete(&self) -> bool {
        if self.is_exact() { self.is_proved() } else { self.has_finished_with_plan() }
    }

    pub fn has_finished_with_plan(&self) -> bool {
        self.ended == Ended::Finished && self.summary.cost.is_some()
    }

    pub fn is_proved(&self) -> bool {
        self.summary.status.is_proof()
    }

    pub fn is_certified(&self) -> bool {
        self.certificate.as_ref().is_some_and(Certificate::settles)
    }

    pub fn is_exact(&self) -> bool {
        self.setting.guarantee.as_deref() == Some("exact")
    }

    pub fn is_conditional(&self) -> bool {
        self.setting.guarantee.as_deref() == Some("conditional")
    }

    pub fn is_heuristic(&self) -> bool {
        self.setting.guarantee.as_deref() == Some("heuristic")
    }
}
