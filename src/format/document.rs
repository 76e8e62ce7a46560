//! The instance format, key for key. `docs/formats.md` says what each means.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::file;
use super::json::{self, Pairs};
use super::script::SqlDoc;
use crate::algo::digest;
use crate::error::{Error, InputError};
use crate::model::cost_model::CostModel;
use crate::model::objective::Objective;
use crate::sql::Script;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum InstanceFormat {
    #[default]
    #[serde(rename = "streamgrid/1")]
    First,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AttributeType {
    Int,
    Real,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    Multicast,
    Unicast,
}

/// An instance as its file holds it. Latencies are in ms, rates in tuples a second, and widths in bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Instance")]
pub struct InstanceDoc {
    pub format: InstanceFormat,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    pub network: NetworkDoc,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streams: Vec<StreamDoc>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub views: Vec<DemandDoc>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<DemandDoc>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selectivities: Vec<SelectivityDoc>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub join_rates: Vec<JoinRateDoc>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operators: Vec<OperatorDoc>,
    /// For a kind of operator, or for `*`: what each of them needs of its node, unless it states that itself.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub needs: Pairs<Pairs<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<LimitsDoc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<RulesDoc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub migration: Option<MigrationDoc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "json::optional_object")]
    pub compile: Option<CostModel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<SqlDoc>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Network")]
pub struct NetworkDoc {
    /// What the costs of links and the prices of nodes are in, such as "$/month".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_unit: Option<String>,
    pub nodes: Vec<NodeDoc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<Vec<Vec<Option<f64>>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub links: Option<Vec<LinkDoc>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Node")]
pub struct NodeDoc {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub x: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub y: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lat: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lon: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operators: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<f64>,
    /// Further limits, by any names.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub resources: Pairs<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Link")]
pub struct LinkDoc {
    pub from: String,
    pub to: String,
    pub latency: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stability: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Stream")]
pub struct StreamDoc {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub source: String,
    /// In place of `source`: for each node, its share of the tuples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Pairs<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub among: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Vec<String>>,
    pub rate: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<f64>,
    pub attributes: Vec<AttributeDoc>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Attribute")]
pub struct AttributeDoc {
    pub name: String,
    pub width: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<AttributeType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Vec<String>>,
    /// The aggregates, such as `SUM`, whose final values are free of `within`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Demand")]
pub struct DemandDoc {
    pub id: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub at: String,
    pub sql: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub among: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    /// What a plan pays if it leaves the query out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Selectivity")]
pub struct SelectivityDoc {
    pub on: [String; 2],
    pub selectivity: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "JoinRate")]
pub struct JoinRateDoc {
    pub streams: Vec<String>,
    pub rate: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Operator")]
pub struct OperatorDoc {
    pub id: String,
    pub op: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub makes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub among: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<f64>,
    /// What a plan pays if it leaves this sink unserved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// What it takes of its node's `resources`.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub needs: Pairs<f64>,
    /// Whether it draws values that differ from run to run. A plan of `joint` then runs it on one node at most.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub once: bool,
    /// The queries that it serves. Like `label`, `file` and `line`, this is for the reader.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Limits")]
pub struct LimitsDoc {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_moved: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stability: Option<f64>,
    /// The most needs of `migration.plan` that may get another supply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Rules")]
pub struct RulesDoc {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_products: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Migration")]
pub struct MigrationDoc {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizon: Option<f64>,
    #[serde(default)]
    pub current: Pairs<String>,
    /// The plan that runs now, as in a plan file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Value>,
    /// What has happened since that plan was made, as in a timeline. It is for a policy to read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Value>,
    /// For each query that runs today as one job, the node of that job.
    #[serde(default, skip_serializing_if = "Pairs::is_empty")]
    pub jobs: Pairs<String>,
}

impl InstanceDoc {
    /// Whether its `operators` are a listing of its imported queries.
    pub fn mirrors_operators(&self) -> bool {
        !self.operators.is_empty()
            && !self.queries.is_empty()
            && self.sql.as_ref().is_some_and(|sql| !sql.listed.is_empty())
    }

    /// Whether its `operators` stand in place of queries.
    pub fn states_operators(&self) -> bool {
        !self.operators.is_empty() && !self.mirrors_operators()
    }

    /// Makes `plan`, as in a plan file, the one that runs now.
    /// Tells instances apart, but not two ways to write one, nor two names for it.
    pub fn fingerprint(&self) -> String {
        const BYTES: usize = 16;
        let mut value = serde_json::to_value(self).expect("a document is JSON");
        if let Value::Object(keys) = &mut value {
            keys.remove("name");
        }
        value.sort_all_objects();
        digest(value.to_string(), BYTES)
    }

    pub fn set_running_plan(&mut self, plan: Value) {
        self.migration.get_or_insert_default().plan = Some(plan);
    }

    pub fn set_change_limit(&mut self, changes: Option<u32>) {
        if changes.is_some() || self.limits.is_some() {
            self.limits.get_or_insert_default().changes = changes;
        }
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        file::read_with(path, |text| json::parse(&text))
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        file::write_atomically(path, |out| json::write(out, self))
    }
}

impl MigrationDoc {
    pub fn says_what_runs(&self) -> bool {
        self.plan.is_some() || !self.current.is_empty() || !self.jobs.is_empty()
    }
}

impl DemandDoc {
    pub fn new(id: impl Into<String>, at: impl Into<String>, sql: impl Into<String>) -> Self {
        Self { id: id.into(), at: at.into(), sql: sql.into(), ..Self::default() }
    }

    /// Whether it states more than its node and its SQL.
    pub fn has_rules(&self) -> bool {
        self.among.is_some() || self.deadline.is_some() || self.value.is_some()
    }
}

impl NodeDoc {
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

impl LinkDoc {
    pub fn new(from: &str, to: &str, latency: f64) -> Self {
        Self { from: from.into(), to: to.into(), latency, ..Self::default() }
    }
}

impl AttributeDoc {
    pub fn new(name: impl Into<String>, width: f64) -> Self {
        Self { name: name.into(), width, ..Self::default() }
    }

    /// Makes it an int that is uniform on `0..values`.
    pub fn counting(self, values: usize) -> Self {
        Self { r#type: Some(AttributeType::Int), min: Some(0.into()), max: Some((values - 1).into()), ..self }
    }
}

json::objects!(
    InstanceDoc,
    NetworkDoc,
    NodeDoc,
    LinkDoc,
    StreamDoc,
    AttributeDoc,
    DemandDoc,
    SelectivityDoc,
    JoinRateDoc,
    OperatorDoc,
    LimitsDoc,
    RulesDoc,
    MigrationDoc
);

impl InstanceDoc {
    /// That of its key `sql`, which is empty if it has none.
    pub fn script(&self) -> Result<Script, InputError> {
        let queries = self.queries.iter().map(|query| (&*query.id, &*query.sql));
        Ok(self.sql.as_ref().map(|sql| sql.script(queries)).transpose()?.unwrap_or_default())
    }
}
