//! The columns of CREATE TABLE, CREATE STREAM and STREAM's `register`. sqlparser reads few of these dialects whole.

use sqlparser::tokenizer::Token;

use super::text::{Text, Tokens, closing, reads, reads_any, word};
use crate::error::InputError;

const ROW_DEPTH_LIMIT: usize = 20;

#[derive(Clone, PartialEq)]
pub struct Field {
    /// `person.id` for a field of a ROW.
    pub name: String,
    /// Bytes, if the type fixes them.
    pub width: Option<f64>,
}

/// The width of the type that `tokens` start with.
pub fn width(tokens: &Tokens) -> Option<f64> {
    let length = tokens.get(2).filter(|_| reads(tokens, 1, "(")).and_then(|it| it.to_string().parse::<u32>().ok());
    match &*word(tokens, 0)?.to_ascii_lowercase() {
        "boolean" | "bool" | "byte" | "tinyint" => Some(1.0),
        "smallint" | "short" | "int2" => Some(2.0),
        "int" | "integer" | "int4" | "float" | "float4" | "real" | "date" | "time" => Some(4.0),
        "bigint" | "long" | "int8" | "double" | "float8" | "datetime" | "interval" => Some(8.0),
        "timestamp" | "timestamp_ltz" | "timestamptz" => Some(8.0),
        "decimal" | "numeric" | "dec" => Some(if length.is_some_and(|digits| digits > 18) { 16.0 } else { 8.0 }),
        "uuid" => Some(16.0),
        "char" | "character" | "binary" if !reads(tokens, 1, "varying") => Some(length.map_or(1.0, f64::from)),
        _ => None,
    }
}

/// Splits at the commas outside `(…)` and the `<…>` of types, and stops at a `>` or `)` that closes neither.
fn entries(tokens: &Tokens) -> Vec<&Tokens> {
    let (mut entries, mut start, mut parentheses, mut angles) = (Vec::new(), 0, 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        let in_type = !reads(tokens, start + 1, "as") && parentheses == 0;
        match token.token {
            Token::LParen => parentheses += 1,
            Token::RParen => parentheses -= 1,
            Token::Lt if in_type => angles += 1,
            Token::Gt if in_type => angles -= 1,
            Token::ShiftRight if in_type => angles -= 2,
            _ => {}
        }
        let ends = parentheses < 0 || angles < 0;
        if ends || (token.token == Token::Comma && parentheses == 0 && angles == 0) {
            entries.push(&tokens[start..at]);
            start = at + 1;
        }
        if ends {
            return entries;
        }
    }
    entries.push(&tokens[start..]);
    entries
}

/// The place after the `>` that ends the type at `at`.
pub fn end_of_type(tokens: &Tokens, at: usize) -> usize {
    let mut depth = 0;
    let ends = |token: &sqlparser::tokenizer::TokenWithSpan| {
        depth += [(Token::Lt, 1), (Token::Gt, -1), (Token::ShiftRight, -2)]
            .iter()
            .find(|it| it.0 == token.token)
            .map_or(0, |it| it.1);
        depth <= 0
    };
    tokens[at + 1..].iter().position(ends).map_or(tokens.len(), |length| at + length + 2)
}

/// The place of a second column in `entry`, which a missing comma would hide.
fn run_on(entry: &Tokens) -> Option<usize> {
    const MODIFIERS: [&str; 7] = ["with", "without", "local", "default", "as", "from", "to"];
    let is_type = |at: usize| {
        width(&entry[at..]).is_some()
            || reads_any(entry, at, &["string", "varchar", "text", "bytes", "row", "struct", "array <", "map <"])
    };
    let start =
        if reads(entry, 2, "<") { end_of_type(entry, 1) } else { closing(entry, 2).map_or(2, |close| close + 1) };
    (start..entry.len() - 1)
        .find(|&at| word(entry, at).is_some() && !reads_any(entry, at, &MODIFIERS) && is_type(at + 1))
}

fn collect(text: &Text, tokens: &Tokens, prefix: &str, fields: &mut Vec<Field>) -> Result<(), InputError> {
    const NOT_COLUMNS: [&str; 7] =
        ["watermark for", "primary key", "foreign key", "period for", "constraint", "unique (", "check ("];
    for entry in entries(tokens).into_iter().filter(|entry| !entry.is_empty() && !reads_any(entry, 0, &NOT_COLUMNS)) {
        let refuse = |cause: String| Err(text.error(entry[0].span.start, cause));
        let Some(name) = word(entry, 0).filter(|_| !reads(entry, 0, "like")).map(|name| format!("{prefix}{name}"))
        else {
            return refuse(format!("expected the name of a column, found `{}`", entry[0]));
        };
        if let Some(at) = run_on(entry).filter(|_| !reads(entry, 1, "as")) {
            return Err(text.error(entry[at].span.start, format!("expected a comma before `{}`", entry[at])));
        }
        if reads_any(entry, 1, &["row <", "row (", "struct <"]) {
            if prefix.matches('.').count() >= ROW_DEPTH_LIMIT {
                return refuse(format!("rows nest deeper than the limit of {ROW_DEPTH_LIMIT}"));
            }
            collect(text, &entry[3..], &format!("{name}."), fields)?;
        } else {
            let is_computed = reads(entry, 1, "as");
            fields.push(Field { name, width: if is_computed { Some(8.0) } else { width(&entry[1..]) } });
        }
    }
    Ok(())
}

/// The columns in the parentheses that open at `open`.
pub fn fields(text: &Text, open: usize) -> Result<Vec<Field>, InputError> {
    let (tokens, mut fields) = (&text.tokens, Vec::new());
    let at = tokens[open.min(tokens.len() - 1)].span.start;
    let close = closing(tokens, open).ok_or_else(|| text.error(at, "expected a list of columns, from `(` to `)`"))?;
    let is_statement = |&at: &usize| reads_any(tokens, at, &["select", "insert into", "create"]);
    if let Some(token) = (close..tokens.len()).find(is_statement).map(|at| &tokens[at]) {
        return Err(
            text.error(token.span.start, format!("`{token}` after the columns is not supported; is a `;` missing?"))
        );
    }
    collect(text, &tokens[open + 1..close], "", &mut fields)?;
    let mut seen = std::collections::BTreeSet::new();
    match fields.iter().find(|field| !seen.insert(&field.name)) {
        Some(field) => Err(text.error(at, format!("the column {:?} is listed twice", field.name))),
        None if fields.is_empty() => Err(text.error(at, "the list of columns is empty")),
        None => Ok(fields),
    }
}
