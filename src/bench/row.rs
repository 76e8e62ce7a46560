//! One line of `results.jsonl`. Reports are made from these alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use super::history::Moment;
use crate::analysis::timeline::Step;
use crate::engine::{OPTIMALITY_TOLERANCE, Summary};
use crate::generate::Variant;
use crate::problem::Problem;
use crate::report::draw::Drawing;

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
        ["finished", "timeout", "memory", "crashed", "rejected"][self as usize]
    }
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
}

/// The best plan and the best bound that the library holds for an instance.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub cost: f64,
    pub bound: f64,
}

impl Known {
    pub fn optimum(self) -> Option<f64> {
        (self.bound >= self.cost * (1.0 - OPTIMALITY_TOLERANCE)).then_some(self.cost)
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
    /// Whether the solver goes no further in its series if it does not finish this run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub frontier: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
    pub generated: Option<Origin>,
    /// The heading under which the report lists this run, for input that is not generated.
    pub collection: Option<String>,
    /// The optimum that others have published.
    pub published: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub varied: Option<Varied>,
    pub machine: Option<Machine>,
}

impl Row {
    /// Rows with equal keys are about the same question.
    pub fn question(&self) -> (Problem, &str) {
        (self.summary.problem, self.setting.instance_hash.as_deref().unwrap_or(&self.instance))
    }

    /// The solver with its parameters.
    pub fn entrant(&self) -> String {
        self.setting
            .parameters
            .iter()
            .fold(self.summary.solver.clone(), |label, (name, value)| format!("{label} {name}={value}"))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.ended, Ended::Crashed | Ended::Rejected)
    }

    /// Whether a frontier lets the solver go on.
    pub fn is_complete(&self) -> bool {
        match self.setting.guarantee.as_deref() {
            Some("exact") => self.is_proved(),
            _ => self.ended == Ended::Finished && self.summary.cost.is_some(),
        }
    }

    pub fn is_proved(&self) -> bool {
        self.summary.status.is_proof()
    }

    pub fn is_heuristic(&self) -> bool {
        self.setting.guarantee.as_deref() == Some("heuristic")
    }
}
