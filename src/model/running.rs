//! The plan that runs now, by the names in its file. Any of them may be gone from the instance.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum RunningPlan {
    Trees(Vec<NamedTree>),
    /// Each query with one of its providers.
    Feeds(Vec<(String, String)>),
    Joins(Vec<NamedSend>),
    /// Each operator with its node.
    Hosts(Vec<(String, String)>),
    Runs(NamedDeployment),
    /// That of a problem which has no re-planning.
    Other,
}

#[derive(Clone, Debug)]
pub struct NamedTree {
    pub stream: String,
    pub attribute: String,
    /// Each from sender to receiver.
    pub links: Vec<[String; 2]>,
}

#[derive(Clone, Debug)]
pub struct NamedSend {
    pub query: String,
    pub stream: String,
    /// `None` for the query itself.
    pub parent: Option<String>,
}

#[derive(Clone, Debug)]
pub struct NamedShipment {
    pub result: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Debug)]
pub struct NamedDeployment {
    /// Each operator with its node.
    pub runs: Vec<(String, String)>,
    pub transfers: Vec<NamedShipment>,
    pub lineage: Lineage,
}

/// What it takes to find the operators of a plan in the space of other queries, where they have other names or are missing.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// By id, a digest of what each means.
    pub operators: BTreeMap<String, String>,
    /// The same, by name.
    pub results: BTreeMap<String, String>,
    /// Sets of queries whose spaces hold those operators that the space of the plan's own queries lacks.
    pub spaces: Vec<Vec<String>>,
    /// By the name of a sink or a transfer: the job of its node that writes it, unless that is the first.
    pub jobs: BTreeMap<String, u32>,
}
