//! A row for each sender and a column for each receiver. They are matched by name, and need not be the same nodes.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::numbers::folded;
use super::numbers::{is_missing, is_number};
use super::{Entry, Reading, Table, rows};
use crate::error::InputError;
use crate::format::grid::Line;
use crate::import::count;
use crate::import::network::Settings;
use crate::import::network::units::names_latency;

/// Whether a row or a column of this name sums up the others.
fn is_summary(name: &str) -> bool {
    ["average", "avg", "mean", "median", "total", "grand total", "sum", "min", "max"].contains(&&*folded(name))
}

/// For each column, the row with which it shares a word that no other row or column has, as `us-east-1` does with
/// `us-east-1 (Virginia)`.
fn matched_by_word(rows: &[String], columns: &[String]) -> Option<Vec<String>> {
    let owners = |names: &[String]| {
        let mut owners = FxHashMap::<String, Option<usize>>::default();
        for (at, name) in names.iter().enumerate() {
            for word in folded(name).split([' ', '(', ')', ',', '/']).filter(|word| !word.is_empty()) {
                owners.entry(word.into()).and_modify(|owner| *owner = owner.filter(|&it| it == at)).or_insert(Some(at));
            }
        }
        owners
    };
    let (in_rows, in_columns) = (owners(rows), owners(columns));
    let pairs: BTreeSet<_> =
        in_columns.iter().filter_map(|(word, column)| Some(((*column)?, (*in_rows.get(word)?)?))).collect();
    let is_one_to_one = pairs.iter().map(|pair| pair.0).eq(0..columns.len())
        && FxHashSet::from_iter(pairs.iter().map(|pair| pair.1)).len() == pairs.len();
    is_one_to_one.then(|| pairs.iter().map(|pair| rows[pair.1].clone()).collect())
}

fn is_value(cell: &str) -> bool {
    is_number(cell) || is_missing(cell)
}

pub fn mostly_name_rows(names: &[String], body: &[Line]) -> bool {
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
        Some(header) if mostly_name_rows(&header.cells[1..], body) => true,
        _ if !holds_values(1) => false,
        Some(header) if rows::names_both_ends(header) || header.cells[1..].iter().any(|name| names_latency(name)) => {
            false
        }
        Some(header) => width > 3 || header.cells[0].is_empty() || !holds_values(0) || diagonal_is_blank(0),
        None => {
            diagonal_is_blank(0)
                || (diagonal_is_blank(1) && !holds_values(0))
                || width > 5
                || (width > 3 && body.len() == width)
        }
    }
}

pub fn read<'a>(table: &Table<'a>, settings: &Settings) -> Result<Reading<'a>, InputError> {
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
    let mut named_columns = header.map(|cells| cells[cells.len().saturating_sub(columns)..].to_vec());
    let (mut reading, is_matched) =
        (Reading { is_measured: true, ..Reading::default() }, names_rows && header.is_some());
    let column_keys: FxHashSet<_> = named_columns.iter().flatten().map(|name| folded(name)).collect();
    let is_label =
        |line: &Line| line.filled() == 1 && !line.cells[0].is_empty() && !column_keys.contains(&folded(&line.cells[0]));
    let (dropped, body): (Vec<_>, Vec<_>) =
        body.iter().partition(|line| is_matched && (is_summary(&line.cells[0]) || is_label(line)));
    let kept: Vec<_> = (0..columns)
        .filter(|&at| {
            !is_matched || named_columns.as_ref().is_none_or(|it| !it.get(at).is_some_and(|it| is_summary(it)))
        })
        .collect();
    let dropped = dropped
        .iter()
        .map(|line| &line.cells[0])
        .chain(named_columns.iter().flatten().filter(|name| is_matched && is_summary(name)));
    let mut remarks = Vec::from_iter(
        BTreeSet::from_iter(dropped).iter().take(5).map(|name| format!("{name:?} is left out: it is not a node")),
    );
    named_columns.iter_mut().for_each(|names| names.retain(|name| !(is_matched && is_summary(name))));
    let named_rows: Option<Vec<_>> = names_rows.then(|| body.iter().map(|line| line.cells[0].clone()).collect());
    if let (Some(rows), Some(columns)) = (&named_rows, &mut named_columns)
        && settings.format.is_none()
        && !rows.iter().any(|name| column_keys.contains(&folded(name)))
    {
        let cause = "no row has the name of a column; give --format square if senders and receivers are different nodes, or --format rows";
        *columns = matched_by_word(rows, columns).ok_or_else(|| InputError::new("", cause))?;
        remarks.push(format!(
            "rows and columns are matched by a word that they share, and named as the rows, such as {:?}",
            rows[0]
        ));
    }
    let numbered = || (0..columns).map(|at| at.to_string()).collect();
    let senders = named_rows.clone().or(named_columns.clone()).unwrap_or_else(numbered);
    let receivers = named_columns.or(named_rows).unwrap_or_else(numbered);
    let is_distinct = |names: &[String], key: fn(&str) -> String| {
        names.iter().map(|name| key(name)).collect::<FxHashSet<_>>().len() == names.len()
    };
    let key = if is_distinct(&senders, folded) && is_distinct(&receivers, folded) { folded } else { str::to_owned };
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
    let receivers = nodes(&receivers, "column", &|_| table.header.unwrap_or(&table.body[0]).place())?;
    for (line, &from) in body.iter().zip(&senders) {
        let cells = kept.iter().map(|at| at + first).zip(&receivers).filter(|cell| *cell.1 != from);
        let entry = |(at, &to): (usize, _)| Entry {
            from,
            to,
            text: &line.cells[at],
            unit: None,
            line: line.number,
            column: at + 1,
        };
        reading.entries.extend(cells.map(entry));
    }
    let how =
        if header.is_some() || names_rows { "matched by name" } else { "without names, so nodes are numbered from 0" };
    reading.listing.remarks.push(format!(
        "read as a table of {} and {}, {how}",
        count(body.len(), "row"),
        count(kept.len(), "column")
    ));
    reading.listing.remarks.extend(remarks);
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
