//! What is known of an operator's output, and the making of operators with the user's corrections.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use sqlparser::tokenizer::Location;

use super::dialect::{Window, without_marks};
use super::script::{Definition, Script};
use super::settings::Settings;
use super::streams::Source;
use super::text::Text;
use crate::compile::builder::{Builder, Output, Step};
use crate::error::InputError;
use crate::model::cost_model::Kind;
use crate::model::ids::{AttributeId, RegionId};

/// A place in [`Planner::sources`].
pub type SourceIndex = usize;

#[derive(Clone)]
pub struct Flow {
    pub output: Output,
    pub rate: f64,
    pub width: f64,
    /// The tuples that count at one time, if a window or a grouping bounds them.
    pub held: Option<f64>,
    /// Seconds from one window to the next.
    pub period: Option<f64>,
    /// The part of one stream that it carries, while it is that simple.
    pub region: Option<(SourceIndex, RegionId)>,
}

#[derive(Clone, Default)]
pub struct Column {
    pub qualifier: Option<String>,
    pub name: String,
    /// What it is computed from, whatever it is called.
    pub lineage: String,
    pub width: f64,
    pub origin: Option<(SourceIndex, AttributeId)>,
    /// The start or the end of a window.
    pub is_bound: bool,
    /// The item of FROM that it comes from.
    pub part: usize,
    /// How many earlier items have a column of the same lineage.
    pub twin: usize,
    /// USING or NATURAL has made it one with an earlier column.
    pub is_merged: bool,
}

#[derive(Clone)]
pub struct Relation {
    pub flow: Flow,
    pub columns: Vec<Column>,
}

/// What surrounds the part of a statement that is being planned.
#[derive(Clone)]
pub struct Context<'a> {
    pub text: &'a Text,
    pub windows: &'a [Window],
    pub common_tables: Vec<(String, std::rc::Rc<Relation>)>,
    /// The columns of the queries around a subquery.
    pub outer: Vec<Column>,
}

impl Context<'_> {
    pub fn unsupported(&self, at: Location, construct: impl std::fmt::Display) -> InputError {
        self.text.error(at, without_marks(&crate::sql::SqlError::unsupported(at, construct).cause))
    }
}

/// An operator that is about to be made.
pub struct Draft<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub label: String,
    pub rate: f64,
    pub width: f64,
    pub state: f64,
    /// The assumptions behind its figures.
    pub guesses: Vec<String>,
}

impl<'a> Draft<'a> {
    /// One that passes on what it gets.
    pub fn after(flow: &Flow, kind: Kind, name: &'a str, label: String) -> Self {
        Self { kind, name, label, rate: flow.rate, width: flow.width, state: 0.0, guesses: Vec::new() }
    }
}

pub struct Planner<'a> {
    pub script: &'a Script,
    pub settings: &'a Settings,
    pub builder: Builder,
    pub sources: Vec<Source>,
    /// `None` while it is being planned.
    pub planned: FxHashMap<Definition, Option<Relation>>,
    /// By operator id.
    pub guesses: BTreeMap<String, String>,
    pub used_selectivities: BTreeSet<usize>,
}

impl Planner<'_> {
    /// The flow keeps the window and the region of its first input.
    pub fn add(&mut self, inputs: &[&Flow], draft: Draft) -> Flow {
        let Draft { kind, name, label, rate, width, state, guesses } = draft;
        let outputs: Vec<_> = inputs.iter().map(|input| &input.output).collect();
        let id = Builder::id(&outputs, name, &label);
        let stated = self.settings.operators.get(&id).copied();
        if !guesses.is_empty() && stated.is_none() {
            let cut = label.char_indices().nth(70).map(|(end, _)| format!("{}…", &label[..end]));
            self.guesses.insert(id, format!("({}): {}", cut.as_ref().unwrap_or(&label), guesses.join("; ")));
        }
        let (first, stated) = (inputs[0], stated.unwrap_or_default());
        let rate = stated.rate.or(stated.selectivity.map(|share| share * first.rate)).unwrap_or(rate);
        let (width, state) = (stated.width.unwrap_or(width), stated.state.unwrap_or(state));
        let output = self.builder.add(&outputs, Step { kind, name, label, rate, width, state });
        Flow { output, rate, width, ..first.clone() }
    }

    /// The tuples of `flow` that a stateful operator keeps.
    pub fn held(&self, flow: &Flow, guesses: &mut Vec<String>) -> f64 {
        let horizon = self.settings.defaults.horizon;
        let guess = format!("state without a window is kept for {horizon} s");
        if flow.held.is_none() && !guesses.contains(&guess) {
            guesses.push(guess);
        }
        flow.held.unwrap_or(flow.rate * horizon)
    }

    /// How many values `column` takes, if the settings say.
    pub fn distinct(&self, column: &Column) -> Option<f64> {
        let (source, attribute) = column.origin?;
        self.sources[source].stream.attributes[attribute].domain.as_ref()?.distinct_values()
    }
}
