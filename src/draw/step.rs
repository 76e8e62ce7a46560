//! One thing that a plan does on one node.

use serde::{Deserialize, Serialize};

use crate::model::ids::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Source,
    View,
    Operator,
    Query,
    /// It only has data, or forwards it.
    Relay,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub role: Role,
    pub node: u32,
    pub name: String,
    /// The id of the operator that it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// What it holds, does or asks for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// Of its output, in bytes a second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<f32>,
    /// Places in the list of steps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<u32>,
}

impl Step {
    pub fn new(role: Role, node: NodeId, name: &str) -> Self {
        Self {
            role,
            node: node.0,
            name: name.into(),
            operator: None,
            detail: String::new(),
            bandwidth: None,
            inputs: Vec::new(),
        }
    }

    /// The number and the kind of an operator, whose name is such as `#7 join`.
    pub fn numbered(&self) -> Option<(u32, &str)> {
        if self.role != Role::Operator {
            return None;
        }
        let (number, kind) = self.name.strip_prefix('#')?.split_once(' ')?;
        Some((number.parse().ok()?, kind))
    }

    /// Equal for the same work on the same node in two plans. Two operators that make one result have one number.
    pub fn identity(&self) -> (Role, u32, &str) {
        (self.role, self.node, self.operator.as_ref().unwrap_or(&self.name))
    }

    pub fn caption(&self) -> String {
        if self.detail.is_empty() { self.name.clone() } else { format!("{}: {}", self.name, self.detail) }
    }
}

/// A row of results stores it, and JSON has no infinity.
pub fn narrowed(value: f64) -> f32 {
    const LARGEST: f64 = 1e38;
    value.min(LARGEST) as f32
}
