//! SQL text to [`Statement`]s. Whatever is not understood is refused by name, never skipped.

mod condition;
mod constant;
mod scope;
mod select;
mod window;

use std::fmt;

use rustc_hash::FxHashMap;
use sqlparser::ast::Query;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

pub use self::condition::operands;
pub use self::window::seconds_in;
use crate::model::ids::{AttributeId, StreamId};
use crate::model::region_text::is_plain_name;
use crate::model::statement::{Column, Condition, Input, Output, Statement};
use crate::model::stream::Stream;

const NESTING_LIMIT: usize = 200;
/// Words and operators. The constants of an IN list do not count.
const TOKEN_LIMIT: usize = 200_000;
/// A chain of operators is a deep tree, which sqlparser walks and drops by recursion.
const STACK_PER_TOKEN: usize = 2048;

#[derive(Debug, PartialEq)]
pub struct SqlError {
    pub at: Location,
    pub cause: String,
}

impl SqlError {
    fn new(at: Location, cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into() }
    }

    pub fn unsupported(at: Location, construct: impl fmt::Display) -> Self {
        let text = construct.to_string();
        let cut = text.char_indices().nth(80).map(|(end, _)| format!("{}…", &text[..end]));
        Self::new(at, format!("{} is not supported", cut.unwrap_or(text)))
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at {
            Location { line: 0, .. } => f.write_str(&self.cause),
            Location { line, column } => write!(f, "line {line}, column {column} of its SQL: {}", self.cause),
        }
    }
}

impl From<ParserError> for SqlError {
    fn from(error: ParserError) -> Self {
        let cause = match error {
            ParserError::TokenizerError(message) | ParserError::ParserError(message) => format!("bad SQL: {message}"),
            ParserError::RecursionLimitExceeded => format!("the SQL nests deeper than the limit of {NESTING_LIMIT}"),
        };
        Self::new(Location::empty(), cause)
    }
}

/// The names that SQL may use.
pub struct Catalog<'a> {
    streams: &'a [Stream],
    stream_ids: FxHashMap<&'a str, StreamId>,
    /// By stream: each attribute, and whether SQL can read its name only as that of a column.
    attribute_ids: Vec<FxHashMap<&'a str, (AttributeId, bool)>>,
}

impl<'a> Catalog<'a> {
    pub fn new(streams: &'a [Stream]) -> Self {
        let attributes = |stream: &'a Stream| {
            let names = stream.attributes.iter().map(|attribute| attribute.name.as_str());
            names.zip(0..).map(|(name, id)| (name, (AttributeId(id), is_plain_name(name)))).collect()
        };
        Self {
            streams,
            stream_ids: streams.iter().zip(0..).map(|(stream, id)| (stream.name.as_str(), StreamId(id))).collect(),
            attribute_ids: streams.iter().map(attributes).collect(),
        }
    }

    pub fn parse(&self, sql: &str) -> Result<Statement, SqlError> {
        self.plain_project(sql).map_or_else(|| self.parse_in_full(sql), Ok)
    }

    /// A condition on the attributes of one stream.
    pub fn parse_condition(&self, stream: StreamId, sql: &str) -> Result<Condition, SqlError> {
        with_room_for(tokenize(sql)?, |parser| {
            let (expr, mut scope) = (parser.parse_expr()?, scope::Scope::new(self));
            expect_end(parser)?;
            scope.add(&sqlparser::ast::Ident::new(&self.streams[stream].name), None)?;
            condition::on_one_stream(&scope, &expr)
        })
    }

    /// `SELECT a, b FROM S`, spelt just so. Large instances hold a million of these, and need no parser.
    fn plain_project(&self, sql: &str) -> Option<Statement> {
        let (list, name) = sql.strip_prefix("SELECT ")?.split_once(" FROM ")?;
        let stream = *self.stream_ids.get(name).filter(|_| is_plain_name(name))?;
        let column = |name: &str| {
            let &(attribute, plain) = self.attribute_ids[stream].get(name.trim_start_matches(' '))?;
            plain.then_some(Column { stream, attribute })
        };
        let mut columns = list.split(',').map(column).collect::<Option<Vec<_>>>()?;
        columns.sort_unstable();
        columns.dedup();
        let inputs = vec![Input { stream, window: None, filters: Vec::new() }];
        Some(Statement { inputs, equalities: Vec::new(), output: Output::Columns(columns) })
    }

    fn parse_in_full(&self, sql: &str) -> Result<Statement, SqlError> {
        let (tokens, windows) = window::extract(tokenize(sql)?)?;
        with_room_for(tokens, |parser| {
            let query: Box<Query> = parser.parse_query()?;
            while parser.consume_token(&Token::SemiColon) {}
            expect_end(parser)?;
            select::statement(self, &query, windows)
        })
    }
}

fn tokenize(sql: &str) -> Result<Vec<TokenWithSpan>, SqlError> {
    // sqlparser would run what is inside.
    let is_outside_text = |at: usize| sql[..at].matches('\'').count().is_multiple_of(2);
    if sql.match_indices("/*!").take(100).any(|(at, _)| is_outside_text(at)) {
        return Err(SqlError::unsupported(Location::empty(), "a comment that starts with `/*!`"));
    }
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location();
    tokens.map_err(|error| SqlError::new(error.location, error.message))
}

pub fn expect_end(parser: &Parser) -> Result<(), SqlError> {
    match parser.peek_token_ref() {
        TokenWithSpan { token: Token::EOF, .. } => Ok(()),
        extra => Err(SqlError::new(extra.span.start, format!("expected the end of the SQL, found `{extra}`"))),
    }
}

/// Refuses SQL that is too long or too deep, and returns its number of words and operators.
pub fn within_limits(tokens: &[TokenWithSpan]) -> Result<usize, SqlError> {
    let is_light = |token: &Token| {
        matches!(token, Token::Whitespace(_) | Token::Comma | Token::Number(..) | Token::SingleQuotedString(_))
    };
    let weight = tokens.iter().filter(|token| !is_light(&token.token)).count();
    if weight > TOKEN_LIMIT {
        let cause =
            format!("the SQL has {weight} words and operators, and the limit is {TOKEN_LIMIT}; use IN for long lists");
        return Err(SqlError::new(Location::empty(), cause));
    }
    let mut depths = tokens.iter().scan(0usize, |depth, it| {
        *depth =
            (*depth + usize::from(it.token == Token::LParen)).saturating_sub(usize::from(it.token == Token::RParen));
        Some(*depth)
    });
    if depths.any(|depth| depth > NESTING_LIMIT) {
        return Err(ParserError::RecursionLimitExceeded.into());
    }
    Ok(weight)
}

/// Runs `read` on a parser over `tokens`, with enough stack for the deepest tree that they can make.
pub fn with_room_for<T>(
    tokens: Vec<TokenWithSpan>,
    read: impl FnOnce(&mut Parser) -> Result<T, SqlError>,
) -> Result<T, SqlError> {
    let room = (within_limits(&tokens)? + 64) * STACK_PER_TOKEN;
    stacker::maybe_grow(room, 2 * room, || {
        read(
            &mut Parser::new(&GenericDialect)
                .with_recursion_limit(5 * NESTING_LIMIT)
                .with_tokens_with_locations(tokens),
        )
    })
}

#[cfg(test)]
mod tests;
