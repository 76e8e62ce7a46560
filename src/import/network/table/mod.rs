//! Edge lists and latency tables.

mod flatten;
mod layout;
mod numbers;
mod rows;
mod square;

use rustc_hash::FxHashMap;

pub use self::flatten::from_nested_json;
use self::layout::Table;
use super::units::Unit;
use super::{Edge, Format, Listing, Settings};
use crate::error::InputError;
use crate::format::document::NodeDoc;
use crate::format::grid::Grid;

/// A latency as it is written.
struct Entry<'a> {
    from: usize,
    to: usize,
    text: &'a str,
    /// From a column of units.
    unit: Option<Unit>,
    line: usize,
    column: usize,
}

/// What a table says, before its numbers are read.
#[derive(Default)]
struct Reading<'a> {
    listing: Listing,
    places: FxHashMap<String, usize>,
    entries: Vec<Entry<'a>>,
    unit: Option<Unit>,
    /// Whether it holds measurements, whose zeros and units are open to doubt, and is not just a list of links.
    is_measured: bool,
    /// Each names a flag. They are reported together, so that one more try is enough.
    doubts: Vec<String>,
}

impl Reading<'_> {
    /// Names with the same `key` are one node.
    fn node(&mut self, name: &str, key: String) -> usize {
        *self.places.entry(key).or_insert_with(|| {
            self.listing.nodes.push(NodeDoc::new(name));
            self.listing.nodes.len() - 1
        })
    }
}

pub(super) fn parse(text: &str, settings: &Settings) -> Result<Listing, InputError> {
    let mut grid = match flatten::from_dicts(text) {
        Some(rows) => {
            let mut grid = Grid::new(&rows, Some(b'\t'))?;
            // The header is not in the file.
            grid.lines.iter_mut().for_each(|line| line.number -= 1);
            grid
        }
        None => Grid::new(text, settings.delimiter.map(|delimiter| delimiter as u8))?,
    };
    layout::tidy(&mut grid);
    let table = Table::new(&grid);
    if table.body.is_empty() || table.width < 2 {
        let cause = "expected GraphML, GML, node-link JSON, an edge list or a table of latencies, but found no row with two nodes or more";
        return Err(InputError::new("", cause));
    }
    table.refuse_ragged()?;
    let names_columns = settings.from_key.is_some() || settings.to_key.is_some() || settings.latency_key.is_some();
    let is_square =
        settings.format.map_or_else(|| !names_columns && square::is_square(&table), |it| it == Format::Square);
    let table = if is_square { table } else { table.without_false_header(&grid) };
    table.refuse_ragged()?;
    let mut reading = if is_square { square::read(&table, settings) } else { rows::read(&table, settings) }?;
    let (titles, corner) = (table.titles, table.header.filter(|it| is_square && it.cells.len() == table.width));
    let texts = corner.map(|it| it.cells[0].clone()).into_iter().chain(titles.iter().map(|line| line.cells.join(" ")));
    if let Some((unit, text)) = texts
        .filter_map(|text| Some((Unit::stated_in(&text)?, text)))
        .find(|_| reading.unit.or(settings.unit).is_none())
    {
        reading.unit = Some(unit);
        reading.listing.remarks.extend((unit != Unit::Ms).then(|| format!("the unit is taken from {:?}", text.trim())));
    }
    let amounts = numbers::read(&mut reading, grid.delimiter, settings)?;
    let Reading { mut listing, entries, doubts, .. } = reading;
    if !doubts.is_empty() {
        return Err(InputError::new("", doubts.join(". Also, ")));
    }
    let edges = entries.iter().zip(amounts).map(|(entry, measured)| Edge {
        from: entry.from,
        to: entry.to,
        directed: true,
        measured,
    });
    let (listed, has_any) = (edges.len(), edges.clone().any(|edge| edge.measured.is_some()));
    listing.edges = edges
        .filter(|edge| edge.measured.is_some() || !has_any || (!is_square && settings.default_latency.is_some()))
        .collect();
    listing.remarks.extend(
        (listed > listing.edges.len())
            .then(|| format!("{} without a measurement", crate::import::count(listed - listing.edges.len(), "pair"))),
    );
    listing.remarks.extend(
        titles
            .iter()
            .map(|title| format!("{} is taken for a title: {:?}", title.place(), title.cells.join(" ").trim()))
            .take(5),
    );
    Ok(Listing { mirrors: !settings.directed, ..listing })
}
