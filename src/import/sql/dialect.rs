//! Takes the streaming syntax of CQL, Flink and ksqlDB out of a query, so that sqlparser can read the rest.
//!
//! A window leaves a mark in the name or alias of its stream. The mark survives printing and parsing again.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::text::{Text, Tokens, closing, path, reads, reads_any, word};
use crate::error::InputError;
use crate::sql::seconds_in;

const MARK: char = '\u{1}';

/// Lengths are in seconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Now,
    Unbounded,
    Range {
        size: f64,
        slide: f64,
    },
    Rows(f64),
    RowsOfEachKey(f64),
    Session {
        gap: f64,
    },
    /// It meets the tuples of the other side that are this near in time.
    Within(f64),
    /// A table that the other side looks up.
    Lookup,
}

#[derive(Clone)]
pub struct Window {
    pub extent: Extent,
    /// Its time column, or its keys.
    pub columns: Vec<String>,
    /// The names of the columns that it adds for its start and end.
    pub bounds: &'static [&'static str],
    /// What else sets it apart from windows of the same extent.
    pub detail: String,
}

impl From<Extent> for Window {
    fn from(extent: Extent) -> Self {
        Self { extent, columns: Vec::new(), bounds: &[], detail: String::new() }
    }
}

/// A name without its marks, and the places of their windows.
pub fn unmark(name: &str) -> (&str, impl Iterator<Item = usize>) {
    let mut parts = name.split(MARK);
    (parts.next().unwrap_or_default(), parts.filter_map(|place| place.parse().ok()))
}

pub fn without_marks(text: &str) -> String {
    let mut parts = text.split(MARK);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + part.trim_start_matches(|it: char| it.is_ascii_digit()))
}

/// `10 SECONDS`, `INTERVAL '10' SECOND` or `INTERVAL '10 seconds'` at `at`, and the place after it.
pub fn duration(tokens: &Tokens, mut at: usize) -> Option<(f64, usize)> {
    at += usize::from(reads(tokens, at, "interval"));
    let (Token::Number(text, _) | Token::SingleQuotedString(text)) = &tokens.get(at)?.token else { return None };
    let (amount, unit, after) = match (text.trim().split_once(' '), word(tokens, at + 1).and_then(seconds_in)) {
        (Some((amount, unit)), _) => (amount, seconds_in(unit.trim())?, at + 1),
        (None, Some(unit)) => (text.trim(), unit, closing(tokens, at + 2).unwrap_or(at + 1) + 1),
        (None, None) if matches!(tokens[at].token, Token::Number(..)) => (text.as_str(), 1.0, at + 1),
        (None, None) => return None,
    };
    let seconds = amount.parse::<f64>().ok()? * unit;
    ((0.0..1e50).contains(&seconds) && !reads(tokens, after, "to")).then_some((seconds, after))
}

/// TUMBLE, HOP, CUMULATE or SESSION, from the intervals among its `arguments`.
pub fn called(function: &str, arguments: &Tokens) -> Option<Window> {
    let intervals = (0..arguments.len()).filter(|&at| reads(arguments, at, "interval"));
    let lengths = intervals.map(|at| Some(duration(arguments, at)?.0)).collect::<Option<Vec<_>>>()?;
    let function = function.to_ascii_lowercase();
    let (extent, offsets) = match (&*function, &lengths[..]) {
        ("tumble", &[size, ref rest @ ..]) if size > 0.0 => (Extent::Range { size, slide: size }, rest),
        // Named arguments come in either order, and no slide is longer than its window.
        ("hop" | "cumulate", &[a, b, ref rest @ ..]) if a.min(b) > 0.0 => {
            (Extent::Range { size: a.max(b), slide: a.min(b) }, rest)
        }
        ("session", &[gap]) if gap > 0.0 => (Extent::Session { gap }, &[][..]),
        _ => return None,
    };
    let start = if function == "cumulate" { " CUMULATING" } else { "" };
    let detail = offsets.iter().fold(start.into(), |detail, offset| format!("{detail} OFFSET {offset} SECONDS"));
    Some(Window { detail, ..extent.into() })
}

/// What CQL has between `[` and `]`.
fn bracketed(inner: &Tokens) -> Option<Window> {
    let (mut columns, mut at) = (Vec::new(), 0);
    if reads(inner, 0, "partition by") {
        at = 1;
        while at == 1 || reads(inner, at, ",") {
            let (parts, after) = path(inner, at + 1);
            columns.push(parts.last()?.to_string());
            at = after;
        }
    }
    let (extent, end) = if reads(inner, at, "now") {
        (Extent::Now, at + 1)
    } else if reads_any(inner, at, &["range unbounded", "rows unbounded", "unbounded"]) {
        (Extent::Unbounded, at + 2 - usize::from(reads(inner, at, "unbounded")))
    } else if reads(inner, at, "rows") {
        let rows = inner.get(at + 1)?.to_string().parse::<u64>().ok().filter(|&rows| rows > 0)? as f64;
        (if columns.is_empty() { Extent::Rows(rows) } else { Extent::RowsOfEachKey(rows) }, at + 2)
    } else {
        let (size, after) = duration(inner, at + 1).filter(|_| reads(inner, at, "range"))?;
        let (slide, end) = if reads(inner, after, "slide") { duration(inner, after + 1)? } else { (size, after) };
        (Some(Extent::Range { size, slide }).filter(|_| size.min(slide) > 0.0)?, end)
    };
    (end == inner.len()).then_some(Window { columns, ..extent.into() })
}

/// ksqlDB's `TUMBLING (SIZE 1 MINUTE)`, `HOPPING (SIZE …, ADVANCE BY …)` or `SESSION (…)`.
fn ksql(clause: &Tokens) -> Option<Window> {
    let (size, after) = duration(clause, 2 + usize::from(reads(clause, 2, "size")))?;
    let slide = if reads(clause, after, ", advance by") { duration(clause, after + 3)?.0 } else { size };
    let extent =
        if reads(clause, 0, "session") { Extent::Session { gap: size } } else { Extent::Range { size, slide } };
    (size.min(slide) > 0.0).then_some(Window { bounds: &["windowstart", "windowend"], ..extent.into() })
}

struct Rewriter<'a> {
    text: &'a Text,
    kept: Vec<TokenWithSpan>,
    windows: Vec<Window>,
    /// A window on a subquery, which waits for its alias.
    waiting: Option<Window>,
}

impl Rewriter<'_> {
    fn push(&mut self, token: Token, near: &TokenWithSpan) {
        self.kept.push(TokenWithSpan::new(token, near.span));
    }

    /// Puts `window` on the stream that was kept last.
    fn attach(&mut self, window: Window) {
        match self.kept.last_mut().map(|last| &mut last.token) {
            Some(last @ Token::Word(_)) => {
                let Token::Word(name) = &*last else { return };
                *last = Token::make_word(&format!("{}{MARK}{}", name.value, self.windows.len()), Some('`'));
                self.windows.push(window);
            }
            _ => self.waiting = Some(window),
        }
    }

    fn refuse(&self, clause: &Tokens, advice: &str) -> InputError {
        let shown: String =
            Text { file: Default::default(), tokens: clause.to_vec() }.sql().chars().take(100).collect();
        self.text.error(clause[0].span.start, format!("the window `{shown}` is not supported; {advice}"))
    }

    /// `TUMBLE(TABLE s, DESCRIPTOR(t), INTERVAL …)`, whose `)` is the last of `call`.
    fn table_function(&mut self, call: &Tokens) -> Result<(), InputError> {
        let mut at = if reads(call, 2, "data =>") { 4 } else { 2 };
        at += usize::from(reads(call, at, "table"));
        let after = closing(call, at).map_or(path(call, at).1, |close| close + 1);
        let window = word(call, 0).and_then(|function| called(function, &call[after..])).filter(|_| after > at);
        let window =
            window.ok_or_else(|| self.refuse(call, "write TUMBLE(TABLE s, DESCRIPTOR(t), INTERVAL '10' SECOND)"))?;
        let time = (after..call.len()).find(|&at| reads(call, at, "descriptor (")).map_or(after + 1, |at| at + 2);
        let keys = (after..time)
            .filter(|_| reads(call, after, "partition by"))
            .skip(2)
            .filter(|&at| !reads_any(call, at, &["descriptor (", "timecol"]));
        let columns = keys.chain([time]).filter_map(|at| word(call, at)).map(String::from).collect();
        self.rewrite(&call[at..after])?;
        self.attach(Window { columns, bounds: &["window_start", "window_end", "window_time"], ..window });
        Ok(())
    }

    /// Handles the streaming syntax at `at`, if there is any, and returns the place after it.
    fn streaming(&mut self, tokens: &Tokens, at: usize) -> Result<Option<usize>, InputError> {
        const FUNCTIONS: [&str; 4] = ["tumble (", "hop (", "cumulate (", "session ("];
        let text = self.text;
        let close = |open: usize| {
            closing(tokens, open).ok_or_else(|| text.error(tokens[open].span.start, "this `(` is never closed"))
        };
        let follows = |phrases: &[&str]| at > 0 && reads_any(tokens, at - 1, phrases);
        let after = if reads_any(tokens, at, &["[ now", "[ rows", "[ range", "[ partition", "[ unbounded"]) {
            let end = (at..tokens.len()).find(|&end| tokens[end].token == Token::RBracket);
            let end = end.ok_or_else(|| text.error(tokens[at].span.start, "this `[` is never closed"))?;
            let advice = "write [NOW], [RANGE n UNITS], [RANGE … SLIDE …], [ROWS n] or [PARTITION BY k ROWS n]";
            let window = bracketed(&tokens[at + 1..end]).ok_or_else(|| self.refuse(&tokens[at..=end], advice))?;
            self.attach(window);
            end + 1
        } else if reads(tokens, at, "table (") && reads_any(tokens, at + 2, &FUNCTIONS) {
            self.table_function(&tokens[at + 2..=close(at + 3)?])?;
            close(at + 1)? + 1
        } else if reads_any(tokens, at, &FUNCTIONS) && (follows(&["from", "join"]) || reads(tokens, at + 2, "table")) {
            self.table_function(&tokens[at..=close(at + 1)?])?;
            close(at + 1)? + 1
        } else if reads_any(tokens, at, &["window tumbling (", "window hopping (", "window session ("]) {
            let clause = &tokens[at + 1..=close(at + 2)?];
            let window = ksql(clause).ok_or_else(|| self.refuse(clause, "write TUMBLING (SIZE 10 SECONDS)"))?;
            self.attach(window);
            at + 1 + clause.len()
        } else if let Some((seconds, after)) = duration(tokens, at + 1).filter(|_| reads(tokens, at, "within")) {
            self.attach(Extent::Within(seconds).into());
            duration(tokens, after + 2).filter(|_| reads(tokens, after, "grace period")).map_or(after, |grace| grace.1)
        } else if let Some((before, comma)) = duration(tokens, at + 2).filter(|_| reads(tokens, at, "within (")) {
            let after = duration(tokens, comma + 1).map_or(before, |after| after.0);
            self.attach(Extent::Within((before + after) / 2.0).into());
            close(at + 1)? + 1
        } else if reads(tokens, at, "match_recognize (") {
            return Err(text.error(tokens[at].span.start, "MATCH_RECOGNIZE is not supported"));
        } else if reads(tokens, at, "emit on window close") {
            at + 4
        } else if reads(tokens, at, "partition by")
            && (0..at).all(|open| !reads(tokens, open, "(") || closing(tokens, open) < Some(at))
        {
            // A new key changes no rate.
            tokens.len()
        } else if reads(tokens, at, "for system_time as of") {
            self.attach(Extent::Lookup.into());
            let after = path(tokens, at + 4).1;
            closing(tokens, after).map_or(after, |close| close + 1)
        } else if reads_any(tokens, at, &["emit changes", "emit final"]) {
            at + 2
        } else if reads_any(tokens, at, &["istream (", "rstream (", "dstream ("]) {
            // Each is costed as the changes of its relation.
            at + 1
        } else if reads(tokens, at, "lateral table (") {
            at + 1
        } else if reads(tokens, at, "select stream") && !reads_any(tokens, at + 2, &["from", ",", "."]) {
            self.kept.push(tokens[at].clone());
            at + 2
        } else {
            return Ok(None);
        };
        Ok(Some(after))
    }

    /// Handles what other dialects write in expressions at `at`, if there is any, and returns the place after it.
    fn expression(&mut self, tokens: &Tokens, at: usize) -> Option<usize> {
        let (is_word, is_text) = (
            |at| word(tokens, at).is_some(),
            |at: usize| tokens.get(at).is_some_and(|it| matches!(it.token, Token::SingleQuotedString(_))),
        );
        if reads(tokens, at, "->") && is_word(at + 1) {
            self.push(Token::Period, &tokens[at]);
            Some(at + 1)
        } else if reads(tokens, at, "(") && is_word(at + 1) && reads(tokens, at + 2, ") .") {
            self.kept.push(tokens[at + 1].clone());
            Some(at + 3)
        } else if is_word(at) && reads(tokens, at + 1, ":=") {
            Some(at + 2)
        } else if reads(tokens, at, "key") && is_text(at + 1) && reads(tokens, at + 2, "value") {
            Some(at + 1)
        } else if at > 0 && reads_any(tokens, at - 1, &["as row <", "as map <", "as struct <", "as multiset <"]) {
            self.push(Token::make_keyword("VARCHAR"), &tokens[at]);
            Some(super::schema::end_of_type(tokens, at))
        } else {
            None
        }
    }

    fn rewrite(&mut self, tokens: &Tokens) -> Result<(), InputError> {
        const SET_OPERATORS: [&str; 3] = ["union", "except", "intersect"];
        const CLAUSES: [&str; 15] = [
            "where", "group", "having", "order", "limit", "join", "inner", "left", "right", "full", "cross", "on",
            "using", "union", "except",
        ];
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            if let Some(after) = self.streaming(tokens, at)?.or_else(|| self.expression(tokens, at)) {
                at = after;
                let Some(window) = self.waiting.take() else { continue };
                at += usize::from(reads(tokens, at, "as"));
                let alias = word(tokens, at).filter(|_| !reads_any(tokens, at, &CLAUSES));
                self.push(Token::make_word(alias.unwrap_or("subquery"), None), token);
                self.attach(window);
                at += usize::from(alias.is_some());
                continue;
            }
            // CQL's `A UNION B` names its relations without selecting from them.
            let is_first = at == 0 && reads_any(tokens, 1, &SET_OPERATORS);
            let is_later = at > 0 && reads_any(tokens, at - 1, &SET_OPERATORS);
            let is_query = reads_any(tokens, at, &["select", "all", "distinct", "with", "values", "table"]);
            if (is_first || is_later) && word(tokens, at).is_some() && !is_query {
                let select = [Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")];
                select.into_iter().for_each(|added| self.push(added, token));
            }
            self.kept.push(token.clone());
            at += 1;
        }
        Ok(())
    }
}

/// Standard SQL, and the windows that its marks stand for.
pub fn standard(text: &Text) -> Result<(Vec<TokenWithSpan>, Vec<Window>), InputError> {
    crate::sql::within_limits(&text.tokens).map_err(|error| text.error(error.at, error.cause))?;
    let mut rewriter = Rewriter { text, kept: Vec::new(), windows: Vec::new(), waiting: None };
    rewriter.rewrite(&text.tokens)?;
    Ok((rewriter.kept, rewriter.windows))
}
