//! An edge list, or one measurement a row.

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::numbers::folded;
use super::numbers::is_number;
use super::{Entry, Reading, Table};
use crate::error::{InputError, unknown};
use crate::format::grid::Line;
use crate::import::network::Settings;
use crate::import::network::units::{Unit, names_latency, names_something_else, words};

const SENDERS: [&str; 12] =
    ["from", "sending", "source", "src", "origin", "sender", "client", "start", "node1", "site1", "host1", "region1"];
const RECEIVERS: [&str; 13] = [
    "to",
    "receiving",
    "target",
    "dst",
    "dest",
    "destination",
    "receiver",
    "server",
    "end",
    "node2",
    "site2",
    "host2",
    "region2",
];

fn has_word(name: &str, known: &[&str]) -> bool {
    let words = words(name);
    words.iter().chain([&words.concat()]).any(|word| known.contains(&word.as_str()))
}

/// One cell that names both, such as `from \ to`, is the corner of a square table.
pub fn names_both_ends(header: &Line) -> bool {
    let names_only =
        |own: &[&str], other: &[&str]| header.cells.iter().any(|cell| has_word(cell, own) && !has_word(cell, other));
    names_only(&SENDERS, &RECEIVERS) && names_only(&RECEIVERS, &SENDERS)
}

impl Table<'_> {
    fn name(&self, column: usize) -> String {
        self.header
            .and_then(|line| line.cells.get(column))
            .filter(|name| !name.is_empty())
            .cloned()
            .unwrap_or_else(|| (column + 1).to_string())
    }

    fn column(&self, flag: &str, wanted: &str) -> Result<usize, InputError> {
        let names: Vec<_> = (0..self.width).map(|column| self.name(column)).collect();
        let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < self.width);
        let found = names.iter().position(|name| name.eq_ignore_ascii_case(wanted)).or_else(by_number);
        found.ok_or_else(|| InputError::new(flag, unknown("column", wanted, names.iter().map(String::as_str))))
    }

    /// Of several columns about one end, the node is the one with the most distinct values.
    fn end(
        &self,
        flag: &str,
        given: Option<&String>,
        known: &[&str],
        default: usize,
        doubts: &mut Vec<String>,
    ) -> Result<usize, InputError> {
        if let Some(wanted) = given {
            return self.column(flag, wanted);
        }
        let distinct = |column: usize| self.body.iter().map(|line| &line.cells[column]).collect::<FxHashSet<_>>().len();
        let named = (0..self.width)
            .filter(|&column| self.header.is_some_and(names_both_ends) && has_word(&self.name(column), known));
        let mut ranked: Vec<_> =
            named.map(|column| (words(&self.name(column)).len() == 1, distinct(column), column)).collect();
        ranked.sort_unstable_by(|a, b| b.cmp(a));
        if let [first, second, ..] = ranked[..]
            && (first.0, first.1) == (second.0, second.1)
        {
            doubts.push(format!(
                "a node could be named by {:?} or by {:?}; choose with {flag} NAME",
                self.name(second.2),
                self.name(first.2)
            ));
        }
        Ok(ranked.first().map_or(default, |best| best.2))
    }

    fn latency(
        &self,
        settings: &Settings,
        ends: [usize; 2],
        doubts: &mut Vec<String>,
    ) -> Result<Option<usize>, InputError> {
        if let Some(wanted) = &settings.latency_key {
            return self.column("--latency-key", wanted).map(Some);
        }
        let others = (0..self.width).filter(|column| !ends.contains(column));
        let numeric: Vec<_> = others
            .filter(|&column| self.width == 3 || self.body.iter().any(|line| is_number(&line.cells[column])))
            .collect();
        let is_named = |name: &str| {
            names_latency(name)
                || (Unit::named_in(name).is_some_and(|it| it != Unit::Km)
                    && !names_something_else(name)
                    && !has_word(name, &["timestamp", "epoch", "ts"]))
        };
        let named: Vec<_> = numeric.iter().copied().filter(|&column| is_named(&self.name(column))).collect();
        let candidates = if named.is_empty() { numeric } else { named };
        let is_something_else = |&column: &usize| names_something_else(&self.name(column));
        if candidates.len() > 1 || candidates.iter().any(is_something_else) {
            let names: Vec<_> = candidates.iter().map(|&column| self.name(column)).collect();
            doubts.push(format!(
                "it is not clear which column holds the latency; name it with --latency-key, from: {}",
                names.join(", ")
            ));
        }
        Ok(candidates.first().copied())
    }
}

pub fn read<'a>(table: &Table<'a>, settings: &Settings) -> Result<Reading<'a>, InputError> {
    let mut reading = Reading::default();
    // pandas writes its index as a first column without a name.
    let first = usize::from(table.width > 3 && table.header.is_some_and(|line| line.cells[0].is_empty()));
    let from = table.end("--from-key", settings.from_key.as_ref(), &SENDERS, first, &mut reading.doubts)?;
    let to = table.end("--to-key", settings.to_key.as_ref(), &RECEIVERS, first + 1, &mut reading.doubts)?;
    let latency = table.latency(settings, [from, to], &mut reading.doubts)?;
    let units = (0..table.width).find(|&column| ["unit", "units"].contains(&&*table.name(column).to_lowercase()));
    let is_named =
        table.header.is_some_and(names_both_ends) || (settings.from_key.is_some() && settings.to_key.is_some());
    let values = |column: usize| table.body.iter().map(move |line| &line.cells[column]);
    let has_more_names = || {
        (0..table.width).any(|it| {
            ![Some(from), Some(to), latency, units].contains(&Some(it)) && values(it).all(|cell| !is_number(cell))
        })
    };
    let are_alike =
        || table.body.len() < 2 || !FxHashSet::from_iter(values(from)).is_disjoint(&FxHashSet::from_iter(values(to)));
    if !is_named && table.width > 3 && (has_more_names() && table.header.is_some() || !are_alike()) {
        let names: Vec<_> = (0..table.width).map(|column| table.name(column)).collect();
        reading.doubts.push(format!(
            "it is not clear which columns hold the nodes; name them with --from-key and --to-key, from: {}",
            names.join(", ")
        ));
    }
    if from == to || latency.is_some_and(|latency| latency == from || latency == to) {
        return Err(InputError::new(
            "",
            "the sender, the receiver and the latency must be three columns; see --from-key, --to-key and --latency-key",
        ));
    }
    for line in table.body {
        let [from, to] = [from, to].map(|column| match &line.cells[column] {
            name if name.is_empty() => {
                Err(InputError::new(line.place(), format!("column {:?} names no node", table.name(column))))
            }
            name => Ok(reading.node(name, name.nfc().collect())),
        });
        let (text, column) = latency.map_or(("", 0), |column| (&line.cells[column], column + 1));
        let unit = units.map(|column| &line.cells[column]).filter(|word| !word.is_empty());
        let unit = unit.map(|word| {
            Unit::from_word(word)
                .ok_or_else(|| InputError::new(line.place(), unknown("unit", word, ["s", "ms", "us", "ns", "km"])))
        });
        reading.entries.push(Entry { from: from?, to: to?, text, unit: unit.transpose()?, line: line.number, column });
    }
    reading.unit = latency.and_then(|column| Unit::named_in(&table.name(column)));
    reading.is_measured = table.header.is_some() && latency.is_some();
    let columns = [("from", Some(from)), ("to", Some(to)), ("latency", latency)]
        .map(|(role, column)| Some(format!("{role} is column {:?}", table.name(column?))));
    reading
        .listing
        .remarks
        .push(format!("read as one link a row: {}", columns.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    let mut spellings = FxHashMap::default();
    let twins =
        reading.listing.nodes.iter().find_map(|node| Some((spellings.insert(folded(&node.id), &node.id)?, &node.id)));
    let remark = twins.map(|(a, b)| format!("{a:?} and {b:?} are taken as two nodes"));
    reading.listing.remarks.extend(remark);
    Ok(reading)
}
