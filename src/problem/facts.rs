//! The sets of rules under which an instance can be solved, and one table of facts about them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{InputError, unknown};
use crate::model::statement::QueryKind;

/// A set of rules for serving the queries of an instance. `docs/problems.md` defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "&'static str", try_from = "String")]
#[non_exhaustive]
pub enum Problem {
    /// Each attribute travels alone, through the nodes that ask for it. In P.
    ProjectComposable,
    /// Each query takes all its columns from one provider. In P.
    ProjectNoncomposable,
    /// Each query takes whole pieces that together cover its region. NP-hard.
    SelectComposable,
    /// Each query takes its region from one provider. In P for conjunctions, or a fixed number of attributes.
    SelectNoncomposable,
    /// Each query joins its streams along a tree of their sources. NP-hard.
    Join,
    /// As `ProjectComposable`, but any node may forward an attribute. NP-hard.
    ProjectRelayed,
    /// A provider may ship any part of what it holds. In P for a fixed number of attributes.
    SelectCarved,
    /// A join may run on any node, and any node may forward what it has. NP-hard.
    JoinRelayed,
    /// A DAG of operators gets nodes and routes, under limits. NP-hard.
    Placement,
    /// Placement, plus the price of moving operators' state from where they run now. NP-hard.
    Migration,
    /// What is shared, the order of joins and the placement are chosen together, under limits. NP-hard.
    Joint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Polynomial,
    /// Polynomial for conjunctions, or for a fixed number of attributes.
    PolynomialWithProviso,
    NpHard,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Self::Polynomial => "P",
            Self::PolynomialWithProviso => "P*",
            Self::NpHard => "NP-hard",
        }
    }
}

/// What the plans of a problem consist of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanForm {
    Trees,
    Feeds,
    Carvings,
    Joins,
    Transfers,
    Hosts,
    Runs,
}

impl PlanForm {
    /// The key that holds it in a plan file.
    pub fn key(self) -> &'static str {
        match self {
            Self::Trees => "trees",
            Self::Feeds | Self::Carvings => "feeds",
            Self::Joins => "joins",
            Self::Transfers => "transfers",
            Self::Hosts => "hosts",
            Self::Runs => "runs",
        }
    }
}

pub struct Facts {
    problem: Problem,
    name: &'static str,
    /// Its rules, in a sentence.
    pub rule: &'static str,
    pub kind: QueryKind,
    pub class: Class,
    pub form: PlanForm,
    /// Whether a query may put its result together from several providers.
    pub composes: bool,
    /// Whether any node may forward data.
    pub relays: bool,
}

/// In the order of [`Problem`].
#[rustfmt::skip]
const FACTS: [Facts; 11] = {
    use {Class::*, PlanForm::*, Problem::*, QueryKind as Kind};
    [
        Facts { problem: ProjectComposable, name: "project-composable", kind: Kind::Project, class: Polynomial, form: Trees, composes: true, relays: false,
            rule: "Each attribute travels alone, through the nodes that ask for it." },
        Facts { problem: ProjectNoncomposable, name: "project-noncomposable", kind: Kind::Project, class: Polynomial, form: Feeds, composes: false, relays: false,
            rule: "Each query takes all its columns from one provider." },
        Facts { problem: SelectComposable, name: "select-composable", kind: Kind::Select, class: NpHard, form: Feeds, composes: true, relays: false,
            rule: "Each query takes whole pieces that together cover its region." },
        Facts { problem: SelectNoncomposable, name: "select-noncomposable", kind: Kind::Select, class: PolynomialWithProviso, form: Feeds, composes: false, relays: false,
            rule: "Each query takes its region from one provider." },
        Facts { problem: Join, name: "join", kind: Kind::Join, class: NpHard, form: Joins, composes: true, relays: false,
            rule: "Each query joins its streams along a tree of their sources." },
        Facts { problem: ProjectRelayed, name: "project-relayed", kind: Kind::Project, class: NpHard, form: Trees, composes: true, relays: true,
            rule: "Each attribute travels alone, and any node may forward it." },
        Facts { problem: SelectCarved, name: "select-carved", kind: Kind::Select, class: PolynomialWithProviso, form: Carvings, composes: true, relays: false,
            rule: "A provider may ship any part of what it holds." },
        Facts { problem: JoinRelayed, name: "join-relayed", kind: Kind::Join, class: NpHard, form: Transfers, composes: true, relays: true,
            rule: "A join may run on any node, and any node may forward what it has." },
        Facts { problem: Placement, name: "placement", kind: Kind::Any, class: NpHard, form: Hosts, composes: true, relays: true,
            rule: "Each operator of the DAG as it was written gets one node, and each edge a route." },
        Facts { problem: Migration, name: "migration", kind: Kind::Any, class: NpHard, form: Hosts, composes: true, relays: true,
            rule: "Each operator gets a node and each edge a route, and moving state has a price." },
        Facts { problem: Joint, name: "joint", kind: Kind::Any, class: NpHard, form: Runs, composes: true, relays: true,
            rule: "A plan chooses among the ways to make each result, and puts those on nodes." },
    ]
};

impl Problem {
    /// Every problem.
    pub const ALL: &[Self] = &{
        let mut all = [Self::Join; FACTS.len()];
        let mut row = 0;
        while row < FACTS.len() {
            assert!(FACTS[row].problem as usize == row);
            all[row] = FACTS[row].problem;
            row += 1;
        }
        all
    };

    pub(crate) fn facts(self) -> &'static Facts {
        &FACTS[self as usize]
    }

    /// The name that files and the command line use.
    pub fn name(self) -> &'static str {
        self.facts().name
    }

    pub(crate) fn is_in_p(self) -> bool {
        self.facts().class != Class::NpHard
    }

    /// Whether it takes account of a running plan.
    pub(crate) fn replans(self) -> bool {
        !matches!(self, Self::ProjectRelayed | Self::SelectCarved | Self::JoinRelayed | Self::Placement)
    }

    /// Refuses a problem that does not. `lacking` is what the user has asked for at `place`.
    pub(crate) fn require_replanning(self, place: &str, lacking: &str) -> Result<(), InputError> {
        if self.replans() {
            return Ok(());
        }
        let names: Vec<_> = Self::ALL.iter().filter(|problem| problem.replans()).map(|it| it.name()).collect();
        Err(InputError::new(place, format!("{self} has no {lacking}; these problems have: {}", names.join(", "))))
    }

    pub(crate) fn kind(self) -> QueryKind {
        self.facts().kind
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Problem {
    type Err = InputError;

    fn from_str(name: &str) -> Result<Self, InputError> {
        let found = Self::ALL.iter().copied().find(|problem| problem.name() == name);
        found.ok_or_else(|| InputError::new("", unknown("problem", name, Self::ALL.iter().map(|it| it.name()))))
    }
}

impl TryFrom<String> for Problem {
    type Error = InputError;

    fn try_from(name: String) -> Result<Self, InputError> {
        name.parse()
    }
}

impl From<Problem> for &'static str {
    fn from(problem: Problem) -> Self {
        problem.name()
    }
}
