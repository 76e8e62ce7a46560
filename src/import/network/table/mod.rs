//! Edge lists and latency tables.

mod numbers;
mod rows;
mod square;

use rustc_hash::FxHashMap;

use self::numbers::is_number;
use super::units::Unit;
use super::{Edge, Format, Listing, Settings};
use crate::error::InputError;
use crate::format::document::NodeDoc;
use crate::format::grid::{Grid, Line};

/// A grid with its titles set aside.
struct Table<'a> {
    header: Option<&'a Line>,
    body: &'a [Line],
    width: usize,
}

/// A latency as it is written.
struct Entry<'a> {
    from: usize,
    to: usize,
    text: &'a str,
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

impl<'a> Table<'a> {
    /// Also returns the titles.
    fn new(grid: &'a Grid) -> (Self, &'a [Line]) {
        let (lines, width) = (&grid.lines[..], grid.width);
        let is_data = |line: &Line| {
            line.cells.iter().skip(1).any(|cell| is_number(cell))
                && (line.cells.len() == width || is_number(&line.cells[0]))
        };
        let Some(first) = lines.iter().position(is_data) else {
            let (titles, rest) =
                lines.split_at(lines.iter().take_while(|line| line.filled() < 2 || line.cells.len() != width).count());
            let header = rest.first().filter(|line| rows::names_both_ends(line));
            return (Self { header, body: &rest[usize::from(header.is_some())..], width }, titles);
        };
        let fitting =
            (0..first).filter(|&at| (width - 1..=width).contains(&lines[at].cells.len()) && lines[at].filled() > 1);
        let header =
            fitting
                .max_by_key(|&at| lines[at].filled())
                .or(square::is_header(&lines[first], &lines[first + 1..]).then_some(first));
        let start = header.map_or(first, |at| at + 1);
        (Self { header: header.map(|at| &lines[at]), body: &lines[start..], width }, &lines[..header.unwrap_or(first)])
    }

    fn refuse_ragged(&self) -> Result<(), InputError> {
        self.body.iter().find(|line| line.cells.len() != self.width).map_or(Ok(()), |line| {
            Err(InputError::new(
                line.place(),
                format!("it has {} cells, and the other lines have {}", line.cells.len(), self.width),
            ))
        })
    }
}

/// NetworkX writes an edge's attributes as a Python dict. One number in it becomes a column.
fn without_dicts(text: &str, key: Option<&str>) -> Option<String> {
    let line = |line: &str| {
        let Some((ends, dict)) = line.split_once(" {").filter(|_| !line.starts_with('#')) else {
            return Some(line.to_owned() + "\n");
        };
        let fields = dict.trim_end().strip_suffix('}')?.split(", ").filter_map(|field| field.split_once(": "));
        let numeric: Vec<_> =
            fields.map(|(name, value)| (name.trim_matches('\''), value)).filter(|field| is_number(field.1)).collect();
        let named =
            numeric.iter().find(|field| key.map_or_else(|| super::units::names_latency(field.0), |key| key == field.0));
        Some(format!(
            "{ends} {}\n",
            named.or(numeric.first().filter(|_| numeric.len() == 1 && key.is_none())).map_or("-", |field| field.1)
        ))
    };
    text.contains(" {").then(|| text.lines().map(line).collect()).flatten()
}

pub(super) fn parse(text: &str, settings: &Settings) -> Result<Listing, InputError> {
    let flattened = without_dicts(text, settings.latency_key.as_deref());
    let settings =
        &Settings { latency_key: settings.latency_key.clone().filter(|_| flattened.is_none()), ..settings.clone() };
    let grid = Grid::new(flattened.as_deref().unwrap_or(text))?;
    let (table, titles) = Table::new(&grid);
    if table.body.is_empty() || table.width < 2 {
        let cause = "expected GraphML, GML, node-link JSON, an edge list or a table of latencies, but found no row with two nodes or more";
        return Err(InputError::new("", cause));
    }
    table.refuse_ragged()?;
    let is_square = settings.format.map_or_else(|| square::is_square(&table), |format| format == Format::Square);
    let mut reading = if is_square { square::read(&table) } else { rows::read(&table, settings) }?;
    let in_title = || {
        titles
            .iter()
            .flat_map(|line| &line.cells)
            .find_map(|cell| Unit::named_in(cell).filter(|_| cell.ends_with([')', ']']) || cell.contains(" in ")))
    };
    reading.unit = reading.unit.or_else(in_title);
    let amounts = numbers::read(&mut reading, grid.delimiter, settings)?;
    let Reading { mut listing, entries, doubts, is_measured, .. } = reading;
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
    listing.edges = edges.filter(|edge| edge.measured.is_some() || !is_measured || !has_any).collect();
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
