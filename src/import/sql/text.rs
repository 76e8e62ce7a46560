//! A file of SQL as statements of tokens, each of which knows its place.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use crate::error::InputError;

pub type Tokens = [TokenWithSpan];

#[derive(Clone)]
pub struct Text {
    pub file: PathBuf,
    /// Never empty, and without spaces or comments.
    pub tokens: Vec<TokenWithSpan>,
}

fn error(file: &Path, Location { line, column }: Location, cause: impl Display) -> InputError {
    InputError::new(format_args!("line {line}, column {column}"), cause).in_file(file)
}

impl Text {
    /// An error at `at`, or at the start if that is not known.
    pub fn error(&self, at: Location, cause: impl Display) -> InputError {
        error(&self.file, if at.line == 0 { self.tokens[0].span.start } else { at }, cause)
    }

    /// An error at the first use of these dotted words.
    pub fn error_near(&self, path: &[&str], cause: impl Display) -> InputError {
        let starts = |at: &usize| (0..).zip(path).all(|(step, part)| word(&self.tokens, at + 2 * step) == Some(part));
        self.error(
            (0..self.tokens.len()).find(starts).map_or(Location::empty(), |at| self.tokens[at].span.start),
            cause,
        )
    }

    pub fn place(&self) -> String {
        format!("{}, line {}", self.file.display(), self.tokens[0].span.start.line)
    }

    /// On one line, with a space wherever the file has a gap.
    pub fn sql(&self) -> String {
        let gap =
            |at: usize| if at > 0 && self.tokens[at - 1].span.end != self.tokens[at].span.start { " " } else { "" };
        self.tokens.iter().enumerate().map(|(at, token)| format!("{}{token}", gap(at))).collect()
    }
}

pub fn word(tokens: &Tokens, at: usize) -> Option<&str> {
    if let Token::Word(word) = &tokens.get(at)?.token { Some(&word.value) } else { None }
}

/// Whether the tokens from `at` spell `phrase`: keywords in any case, and signs.
pub fn reads(tokens: &Tokens, at: usize, phrase: &str) -> bool {
    phrase.split(' ').zip(at..).all(|(part, at)| match tokens.get(at).map(|it| &it.token) {
        Some(Token::Word(word)) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(part),
        Some(sign) => !part.starts_with(char::is_alphabetic) && sign.to_string() == part,
        None => false,
    })
}

pub fn reads_any(tokens: &Tokens, at: usize, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| reads(tokens, at, phrase))
}

/// The place of the `)` that closes the `(` at `open`.
pub fn closing(tokens: &Tokens, open: usize) -> Option<usize> {
    let mut depth = 0;
    tokens.get(open).filter(|first| first.token == Token::LParen)?;
    (open..tokens.len()).find(|&at| {
        depth += i64::from(tokens[at].token == Token::LParen) - i64::from(tokens[at].token == Token::RParen);
        depth == 0
    })
}

/// The words of `a.b.c` from `at`, and the place after them.
pub fn path(tokens: &Tokens, mut at: usize) -> (Vec<&str>, usize) {
    let mut parts = Vec::from_iter(word(tokens, at));
    at += parts.len();
    while let Some(part) = word(tokens, at + 1).filter(|_| !parts.is_empty() && tokens[at].token == Token::Period) {
        parts.push(part);
        at += 2;
    }
    (parts, at)
}

pub fn tokenize(sql: &str) -> Result<Vec<TokenWithSpan>, (Location, String)> {
    let tokens = Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| (error.location, error.message))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    Ok(tokens)
}

/// STREAM's `source : PATH` is dropped, and its `dest : PATH` becomes a statement.
fn script_line(line: &str) -> Option<String> {
    let (key, value) = line.split_once(':').filter(|split| !split.1.starts_with(':'))?;
    match &*key.trim().to_ascii_lowercase() {
        "source" => Some(";".into()),
        "dest" => Some(format!(";dest:`{}`;", value.trim().replace('`', ""))),
        _ => None,
    }
}

/// Blanks comments and fills in `${NAME}`. Lines keep their numbers.
fn plain(file: &Path, text: &str, defined: &BTreeMap<String, String>) -> Result<String, InputError> {
    let (mut plain, mut quote, mut comment) = (String::new(), None, None);
    for (whole, line) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let replaced = script_line(whole).filter(|_| quote.is_none() && comment.is_none());
        let (mut rest, mut column) = (replaced.as_deref().unwrap_or(whole), 1);
        while let Some(letter) = rest.chars().next() {
            let (here, mut length) = (Location { line, column }, letter.len_utf8());
            let variable = rest.strip_prefix("${").and_then(|after| {
                let end = after.find(|letter: char| !letter.is_alphanumeric() && !"_.-".contains(letter))?;
                after[end..].starts_with('}').then(|| &after[..end])
            });
            match (letter, variable.map(|name| (name, defined.get(name)))) {
                _ if rest.starts_with(if comment.is_some() { "*/" } else { "/*" }) && quote.is_none() => {
                    (comment, length) = (comment.xor(Some(here)), 2);
                    plain += "  ";
                }
                _ if comment.is_some() => plain.push(' '),
                (_, Some((name, Some(value)))) => {
                    length = name.len() + 3;
                    plain += value;
                }
                _ if quote.is_some() => {
                    quote = quote.filter(|&open| open != letter);
                    plain.push(letter);
                }
                (_, Some((name, None))) => {
                    return Err(error(
                        file,
                        here,
                        format!("${{{name}}} has no value; give one with --define {name}=…"),
                    ));
                }
                _ if letter == '#' || rest.starts_with("--") => break,
                ('\u{feff}' | '\u{200b}', _) => plain.push(' '),
                _ => {
                    quote = Some(letter).filter(|letter| "'\"`".contains(*letter));
                    plain.push(letter);
                }
            }
            (rest, column) = (&rest[length..], column + rest[..length].chars().count() as u64);
        }
        plain.push('\n');
    }
    comment.map_or(Ok(plain), |start| Err(error(file, start, "this comment is never closed")))
}

pub fn statements(file: &Path, text: &str, defined: &BTreeMap<String, String>) -> Result<Vec<Text>, InputError> {
    let tokens = tokenize(&plain(file, text, defined)?).map_err(|(at, cause)| error(file, at, cause))?;
    let statements = tokens.split(|token| token.token == Token::SemiColon).filter(|tokens| !tokens.is_empty());
    Ok(statements.map(|tokens| Text { file: file.to_owned(), tokens: tokens.to_vec() }).collect())
}
