//! Nested notations, as tab-separated rows under a header.

use serde_json::Value;

use crate::format::json::{self, Pairs};

/// NetworkX writes an edge's attributes as a Python dict. Each key becomes a column.
pub fn from_dicts(text: &str) -> Option<String> {
    let (mut keys, mut edges) = (Vec::new(), Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let (ends, dict) = line.trim_end().strip_suffix('}')?.split_once('{')?;
        let fields = dict.split(", ").filter_map(|field| field.split_once(": "));
        let plain = |value: &str| value.rsplit('(').next().unwrap_or(value).trim_matches([')', '\'', '"']).to_owned();
        let fields: Vec<_> = fields.map(|(key, value)| (plain(key), plain(value))).collect();
        for (key, _) in fields.iter().take(100) {
            keys.extend((keys.len() < 100 && !keys.contains(key)).then(|| key.clone()));
        }
        let ends = ends.trim().trim_end_matches([',', ';']);
        let (from, to) =
            ends.split_once('\t').or_else(|| ends.split_once([',', ';'])).or_else(|| ends.split_once(' '))?;
        edges.push((format!("{from}\t{to}"), fields));
    }
    let row = |(ends, fields): &(String, Vec<(String, String)>)| {
        let cell = |key: &String| fields.iter().find(|field| field.0 == *key).map_or("", |field| &field.1);
        keys.iter().fold(ends.clone(), |row, key| format!("{row}\t{}", cell(key))) + "\n"
    };
    let header = keys.iter().fold("from\tto".to_owned(), |header, key| format!("{header}\t{key}"));
    (!edges.is_empty()).then(|| format!("{header}\n{}", edges.iter().map(row).collect::<String>()))
}

/// `{"a": {"b": 20}}`, as latency services publish it.
pub fn from_nested_json(text: &str) -> Option<String> {
    let senders: Pairs<Pairs<Option<f64>>> = json::parse(text).ok()?;
    let row = |from: &str, (to, latency): &(String, Option<f64>)| {
        let [from, to] = [from, to].map(|name| format!("\"{}\"", name.replace('"', "\"\"").replace(['\n', '\r'], " ")));
        format!("{from}\t{to}\t{}\n", Value::from(*latency))
    };
    let rows: String =
        senders.0.iter().flat_map(|(from, receivers)| receivers.0.iter().map(|it| row(from, it))).collect();
    (!rows.is_empty()).then(|| format!("from\tto\tlatency\n{rows}"))
}
