//! The sets of rules under which an instance can be solved.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{InputError, unknown};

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
}

/// The kind of query that a problem takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    Project,
    Select,
    Join,
    Any,
}

impl Problem {
    /// Every problem.
    pub const ALL: &[Self] = &[
        Self::ProjectComposable,
        Self::ProjectNoncomposable,
        Self::SelectComposable,
        Self::SelectNoncomposable,
        Self::Join,
        Self::ProjectRelayed,
        Self::SelectCarved,
        Self::JoinRelayed,
        Self::Placement,
        Self::Migration,
    ];

    /// The name that files and the command line use.
    pub fn name(self) -> &'static str {
        match self {
            Self::ProjectComposable => "project-composable",
            Self::ProjectNoncomposable => "project-noncomposable",
            Self::SelectComposable => "select-composable",
            Self::SelectNoncomposable => "select-noncomposable",
            Self::Join => "join",
            Self::ProjectRelayed => "project-relayed",
            Self::SelectCarved => "select-carved",
            Self::JoinRelayed => "join-relayed",
            Self::Placement => "placement",
            Self::Migration => "migration",
        }
    }

    pub(crate) fn kind(self) -> QueryKind {
        match self {
            Self::ProjectComposable | Self::ProjectNoncomposable | Self::ProjectRelayed => QueryKind::Project,
            Self::SelectComposable | Self::SelectNoncomposable | Self::SelectCarved => QueryKind::Select,
            Self::Join | Self::JoinRelayed => QueryKind::Join,
            Self::Placement | Self::Migration => QueryKind::Any,
        }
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
