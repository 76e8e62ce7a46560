//! Network files, as instances with only a network.

mod attributed;
mod gml;
mod graphml;
mod latency;
mod links;
mod node_link;
mod table;
mod units;

use std::path::Path;

use serde::Deserialize;

pub use self::units::Unit;
use super::Imported;
use crate::error::{Error, InputError};
use crate::format::document::{InstanceDoc, NodeDoc};
use crate::format::json;
use crate::model::LARGEST;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Graphml,
    Gml,
    /// NetworkX's JSON
    NodeLink,
    /// An edge list, or one measurement a row
    Rows,
    /// A row for each sender and a column for each receiver
    Square,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Zero {
    /// The pair was not measured
    Missing,
    /// The two nodes are at no distance
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    Comma,
    Point,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Delimiter {
    Comma = b',' as isize,
    Semicolon = b';' as isize,
    Tab = b'\t' as isize,
    Bar = b'|' as isize,
    Space = b' ' as isize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Repeats {
    #[default]
    Min,
    Median,
    Mean,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub format: Option<Format>,
    /// The file's latencies are round trips: halve them
    pub round_trip: bool,
    /// The attribute or column that holds the latency; a column without a name goes by its number, from 1
    pub latency_key: Option<String>,
    /// The column that holds the sender
    pub from_key: Option<String>,
    /// The column that holds the receiver
    pub to_key: Option<String>,
    /// The unit of the latencies
    pub unit: Option<Unit>,
    /// What a zero between two nodes of a table means
    pub zero: Option<Zero>,
    /// Another text that stands for "not measured" in a table, such as -1
    pub missing: Option<String>,
    /// What separates the cells of a table
    pub delimiter: Option<Delimiter>,
    /// The decimal sign of a table
    pub decimal: Option<Decimal>,
    /// How several latencies of one link become one
    pub repeats: Repeats,
    /// Do not mirror a pair that a table lists in one direction only
    pub directed: bool,
    /// The latency of a link that has neither a measurement nor coordinates at both ends
    pub default_latency: Option<f64>,
}

/// A network as a file states it.
#[derive(Default)]
struct Listing {
    nodes: Vec<NodeDoc>,
    edges: Vec<Edge>,
    /// Edge attributes with numbers in them, any of which could be the latency.
    numeric_keys: Vec<String>,
    /// Whether a pair that is listed in one direction only is the same in the other.
    mirrors: bool,
    remarks: Vec<String>,
}

#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    to: usize,
    directed: bool,
    /// Milliseconds.
    measured: Option<f64>,
}

pub fn read(path: &Path, settings: &Settings) -> Result<Imported, Error> {
    if let Some(latency) = settings.default_latency.filter(|latency| !(0.0..LARGEST).contains(latency)) {
        return Err(InputError::new("--default-latency", format!("must be zero or more, but is {latency}")).into());
    }
    super::read(path, |text| parse(text, settings))
}

pub(super) fn parse(text: &str, settings: &Settings) -> Result<Imported, InputError> {
    let start = text.trim_start();
    let listing = match settings.format {
        _ if start.is_empty() => return Err(InputError::new("", "the file is empty")),
        None if start.starts_with('{') && node_link::is_instance(text) => {
            let InstanceDoc { name, network, limits, .. } = json::parse(text)?;
            return Ok(Imported {
                doc: InstanceDoc { name, network, limits, ..InstanceDoc::default() },
                remarks: Vec::new(),
            });
        }
        None if start.starts_with('<') => graphml::parse(text)?.interpret("GraphML", settings),
        None if start.starts_with('{')
            && let Some(rows) = table::from_nested_json(text) =>
        {
            table::parse(&rows, settings)
        }
        None if start.starts_with('{') => node_link::parse(text)?.interpret("node-link JSON", settings),
        None if gml::is_gml(text) => gml::parse(text)?.interpret("GML", settings),
        Some(Format::Graphml) => graphml::parse(text)?.interpret("GraphML", settings),
        Some(Format::NodeLink) => node_link::parse(text)?.interpret("node-link JSON", settings),
        Some(Format::Gml) => gml::parse(text)?.interpret("GML", settings),
        None | Some(Format::Rows | Format::Square) => table::parse(text, settings),
    };
    links::finish(listing?, settings)
}
