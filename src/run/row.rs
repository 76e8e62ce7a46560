//! One line of `results.jsonl`. Reports are made from these alone.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::Summary;
use crate::generate::Variant;
use crate::model::problem::Problem;
use crate::timeline::Step;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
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

    pub fn is_proved(&self) -> bool {
        self.summary.status.is_proof()
    }

    pub fn is_heuristic(&self) -> bool {
        self.setting.guarantee.as_deref() == Some("heuristic")
    }
}
