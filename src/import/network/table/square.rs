//! A row for each sender and a column for each receiver. They are matched by name, and need not be the same nodes.

use rustc_hash::FxHashSet;

use super::numbers::{is_missing, is_number};
use super::{Entry, Reading, Table, rows};
use crate::error::InputError;
use crate::format::grid::Line;
use crate::import::count;
use crate::import::network::units::Unit;

/// Headers are often typed apart from the rows.
fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn is_value(cell: &str) -> bool {
    is_number(cell) || is_missing(cell)
}

fn mostly_name_rows(names: &[String], body: &[Line]) -> bool {
    let rows: FxHashSet<_> = body.iter().map(|line| folded(&line.cells[0])).collect();
    2 * rows.len() > body.len() && 2 * names.iter().filter(|name| rows.contains(&folded(name))).count() > names.len()
}

/// Whether a line of numbers names the columns, as pandas writes it.
pub fn is_header(line: &Line, body: &[Line]) -> bool {
    let names = &line.cells[usize::from(!is_number(&line.cells[0]))..];
    let is_in_order = names.len() == body.len() && names.iter().zip(body).all(|(name, row)| *name == row.cells[0]);
    let has_corner = names.len() < line.cells.len();
    body.first().is_some_and(|row| row.cells.len() == names.len() + 1)
        && (is_in_order || (has_corner && names.len() > 2 && mostly_name_rows(names, body)))
}

pub fn is_square(table: &Table) -> bool {
    let (body, width) = (table.body, table.width);
    let holds_values =
        |column: usize| 2 * body.iter().filter(|line| is_value(&line.cells[column])).count() > body.len();
    let diagonal_is_blank = |offset: usize| {
        let is_blank = |cell: &String| is_missing(cell) || cell.chars().all(|letter| "0.,".contains(letter));
        body.len() + offset == width && body.iter().enumerate().all(|(at, line)| is_blank(&line.cells[at + offset]))
    };
    match table.header {
        _ if !holds_values(1) => false,
        Some(header) if rows::names_both_ends(header) => false,
        Some(header) => width > 3 || mostly_name_rows(&header.cells[1..], body) || diagonal_is_blank(0),
        None => {
            diagonal_is_blank(0)
                || (diagonal_is_blank(1) && !holds_values(0))
                || width > 5
                || (width > 3 && body.len() == width)
        }
    }
}

pub fn read<'a>(table: &Table<'a>) -> Result<Reading<'a>, InputError> {
    let (body, header) = (table.body, table.header.map(|line| &line.cells[..]));
    let has_corner =
        |cells: &[String]| cells.len() < table.width || cells[0].is_empty() || mostly_name_rows(&cells[1..], body);
    let names_rows = body.iter().all(|line| !is_number(&line.cells[0]))
        && body.iter().any(|line| !is_missing(&line.cells[0]))
        || header.is_some_and(has_corner);
    let (first, columns) = (usize::from(names_rows), table.width - usize::from(names_rows));
    if (!names_rows || header.is_none()) && body.len() != columns {
        let cause = format!(
            "it has {} and {} of numbers, without names to match them by; if it lists links, give --format rows",
            count(body.len(), "row"),
            count(columns, "column")
        );
        return Err(InputError::new("", cause));
    }
    let named_rows: Option<Vec<_>> = names_rows.then(|| body.iter().map(|line| line.cells[0].clone()).collect());
    let named_columns = header.map(|cells| cells[cells.len().saturating_sub(columns)..].to_vec());
    let numbered = || (0..columns).map(|at| at.to_string()).collect();
    let senders = named_rows.clone().or(named_columns.clone()).unwrap_or_else(numbered);
    let receivers = named_columns.or(named_rows).unwrap_or_else(numbered);
    let is_distinct = |names: &[String], key: fn(&str) -> String| {
        names.iter().map(|name| key(name)).collect::<FxHashSet<_>>().len() == names.len()
    };
    let key = if is_distinct(&senders, folded) && is_distinct(&receivers, folded) { folded } else { str::to_owned };
    let mut reading = Reading {
        is_measured: true,
        unit: header
            .filter(|_| names_rows)
            .and_then(|cells| Unit::named_in(&cells[0]).filter(|_| cells.len() == table.width)),
        ..Reading::default()
    };
    let mut nodes = |names: &[String], kind: &str, line: &dyn Fn(usize) -> String| {
        let mut seen = FxHashSet::default();
        let node = |(at, name): (usize, &String)| match reading.node(name, key(name)) {
            _ if name.is_empty() => Err(InputError::new(line(at), format!("{kind} {} has no name", at + 1))),
            node if seen.insert(node) => Ok(node),
            _ => Err(InputError::new(line(at), format!("two {kind}s are named {name:?}"))),
        };
        names.iter().enumerate().map(node).collect::<Result<Vec<_>, _>>()
    };
    let senders = nodes(&senders, "row", &|at| body[at].place())?;
    let receivers = nodes(&receivers, "column", &|_| table.header.unwrap_or(&body[0]).place())?;
    for (line, &from) in body.iter().zip(&senders) {
        let cells = line.cells.iter().zip(1..).skip(first).zip(&receivers).filter(|cell| *cell.1 != from);
        reading.entries.extend(cells.map(|((text, column), &to)| Entry { from, to, text, line: line.number, column }));
    }
    let how =
        if header.is_some() || names_rows { "matched by name" } else { "without names, so nodes are numbered from 0" };
    reading.listing.remarks.push(format!(
        "read as a table of {} and {}, {how}",
        count(body.len(), "row"),
        count(columns, "column")
    ));
    for (kind, listed) in [("column", &receivers), ("row", &senders)] {
        let lacking = reading
            .listing
            .nodes
            .iter()
            .enumerate()
            .filter(|node| !listed.contains(&node.0))
            .map(|node| node.1.id.as_str());
        let lacking: Vec<_> = lacking.collect();
        let remark = format!(
            "{} without a {kind}: {}",
            count(lacking.len(), "node"),
            lacking[..lacking.len().min(8)].join(", ")
        );
        reading.listing.remarks.extend((!lacking.is_empty()).then_some(remark));
    }
    Ok(reading)
}
