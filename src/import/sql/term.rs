//! An expression, reduced to what its cost depends on: its columns, its calls and its subqueries.
//!
//! It is read from its printed tokens, so that every kind of expression that sqlparser knows is covered.

use sqlparser::ast::Expr;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::dialect::{Extent, duration, unmark};
use super::flow::{Column, Context, Flow, Planner};
use super::script::same;
use super::text::{Tokens, closing, path, reads, reads_any, tokenize};
use crate::error::{InputError, unknown};

const AGGREGATES: [&str; 40] = [
    "COUNT_IF",
    "COUNTIF",
    "SUM0",
    "MIN_BY",
    "MAX_BY",
    "ANY_VALUE",
    "CORR",
    "HISTOGRAM",
    "TOPKDISTINCT",
    "PERCENTILE_CONT",
    "JSON_ARRAYAGG",
    "JSON_OBJECTAGG",
    "COUNT",
    "SUM",
    "AVG",
    "MIN",
    "MAX",
    "STDDEV",
    "STDDEV_POP",
    "STDDEV_SAMP",
    "VARIANCE",
    "VAR_POP",
    "VAR_SAMP",
    "MEDIAN",
    "COLLECT",
    "COLLECT_LIST",
    "COLLECT_SET",
    "LISTAGG",
    "STRING_AGG",
    "ARRAY_AGG",
    "FIRST_VALUE",
    "LAST_VALUE",
    "COUNT_DISTINCT",
    "APPROX_COUNT_DISTINCT",
    "PERCENTILE",
    "TOPK",
    "LATEST_BY_OFFSET",
    "EARLIEST_BY_OFFSET",
    "BOOL_AND",
    "BOOL_OR",
];
/// Words that may stand before `(` without being functions.
const CONNECTIVES: [&str; 17] = [
    "AND", "OR", "NOT", "IN", "EXISTS", "ANY", "ALL", "SOME", "OVER", "FILTER", "WHERE", "WHEN", "THEN", "ELSE",
    "BETWEEN", "BY", "DISTINCT",
];
/// Names that stand for a value without being columns.
const VALUES: [&str; 8] = [
    "current_timestamp",
    "current_date",
    "current_time",
    "localtime",
    "localtimestamp",
    "current_user",
    "rowtime",
    "proctime",
];

#[derive(Clone)]
enum Piece {
    Text(String),
    /// A place in the scope.
    Column(usize),
}

#[derive(Clone, Default)]
pub struct Term {
    pieces: Vec<Piece>,
    /// Places in the scope.
    pub columns: Vec<usize>,
    /// Those that are neither aggregates nor window functions.
    pub functions: Vec<String>,
    pub aggregates: usize,
    pub distinct_aggregates: usize,
    /// For each OVER, its frame if that is bounded.
    pub frames: Vec<Option<Extent>>,
    pub subqueries: Vec<Flow>,
    /// It uses a column of a query around its own.
    pub is_correlated: bool,
}

impl Term {
    pub fn column(place: usize) -> Self {
        Self { pieces: vec![Piece::Column(place)], columns: vec![place], ..Self::default() }
    }

    pub fn equation([a, b]: [usize; 2]) -> Self {
        Self {
            pieces: vec![Piece::Column(a), Piece::Text("=".into()), Piece::Column(b)],
            columns: vec![a, b],
            ..Self::default()
        }
    }

    pub fn is_constant(&self) -> bool {
        self.columns.is_empty() && !self.is_correlated
    }

    pub fn bare(&self) -> Option<usize> {
        if let [Piece::Column(place)] = self.pieces[..] { Some(place) } else { None }
    }

    pub fn render(&self, name: impl Fn(usize) -> String) -> String {
        let mut text = String::new();
        for piece in &self.pieces {
            let piece = match piece {
                Piece::Text(text) => text.clone(),
                Piece::Column(place) => name(*place),
            };
            let is_tight = text.is_empty() || text.ends_with('(') || piece == ")" || piece == ",";
            text.extend([if is_tight { "" } else { " " }, &piece]);
        }
        text
    }

    /// In words that do not depend on aliases or letter case.
    pub fn text(&self, scope: &[Column]) -> String {
        self.render(|place| scope[place].unique_lineage())
    }
}

impl Column {
    pub fn unique_lineage(&self) -> String {
        if self.twin == 0 { self.lineage.clone() } else { format!("{}#{}", self.lineage, self.twin + 1) }
    }
}

pub fn tokens(expr: &Expr, context: &Context) -> Result<Vec<TokenWithSpan>, InputError> {
    tokenize(&expr.to_string()).map_err(|_| context.unsupported(Location::empty(), format_args!("`{expr}`")))
}

/// The places that `path` may mean: one column, or the fields of one ROW. The exact spelling goes first.
pub fn resolve(scope: &[Column], path: &[&str]) -> Result<Vec<usize>, String> {
    let readings = (1..path.len()).map(|cut| (Some(path[cut - 1]), cut)).chain([(None, 0)]);
    for ((qualifier, cut), exact) in readings.flat_map(|reading| [(reading, true), (reading, false)]) {
        let (name, agree) = (path[cut..].join("."), |a: &str, b: &str| if exact { a == b } else { same(a, b) });
        let fits = |column: &Column| {
            let in_part =
                qualifier.map_or(!column.is_merged, |it| column.qualifier.as_deref().is_some_and(|own| same(own, it)));
            let mut rows = column.name.match_indices('.').map(|dot| &column.name[..dot.0]);
            in_part && (agree(&column.name, &name) || rows.any(|row| agree(row, &name)))
        };
        let found: Vec<_> = (0..scope.len()).filter(|&place| fits(&scope[place])).collect();
        let Some(&first) = found.first() else { continue };
        let clash =
            |&place: &usize| scope[place].part != scope[first].part || same(&scope[place].name, &scope[first].name);
        if found[1..].iter().any(clash) {
            return Err(format!("{:?} could be more than one column; put its stream's name before it", path.join(".")));
        }
        return Ok(found);
    }
    Ok(Vec::new())
}

pub fn unknown_column(scope: &[Column], path: &[&str], context: &Context) -> InputError {
    let name = |column: &Column| match &column.qualifier {
        Some(qualifier) if path.len() > 1 => format!("{qualifier}.{}", column.name),
        _ => column.name.clone(),
    };
    let names: Vec<_> = scope.iter().map(name).collect();
    context.text.error_near(path, unknown("column", &path.join("."), names.iter().map(String::as_str)))
}

/// Whether the word at `at`, which names no column, is a part of the syntax. sqlparser prints keywords in capitals.
fn is_syntax(tokens: &Tokens, at: usize) -> bool {
    let Token::Word(word) = &tokens[at].token else { return false };
    let is_keyword = word.keyword != Keyword::NoKeyword && word.value == word.value.to_ascii_uppercase();
    let takes_unit =
        at > 1 && reads_any(tokens, at - 2, &["timestampadd (", "timestampdiff (", "dateadd (", "datediff ("]);
    is_keyword
        || takes_unit
        || reads_any(tokens, at, &VALUES)
        || (at > 0 && reads_any(tokens, at - 1, &["as", "::", "over"]))
}

/// How far back `OVER (…)` looks.
fn frame(over: &Tokens) -> Option<Extent> {
    let units = (0..over.len()).find(|&at| reads_any(over, at, &["rows", "range"]))?;
    let (size, _) = duration(over, units + 1 + usize::from(reads(over, units + 1, "between")))?;
    Some(match (reads(over, units, "rows"), reads(over, 2, "partition by")) {
        (false, _) => Extent::Range { size, slide: size },
        (true, false) => Extent::Rows(size + 1.0),
        (true, true) => Extent::RowsOfEachKey(size + 1.0),
    })
}

impl Planner<'_> {
    /// A name that is no column may be one of `aliases`, the items of the same SELECT.
    pub fn term(
        &mut self,
        expr: &Expr,
        scope: &[Column],
        aliases: &[(String, Term)],
        context: &Context,
    ) -> Result<Term, InputError> {
        let (tokens, mut term, mut at) = (tokens(expr, context)?, Term::default(), 0);
        while let Some(token) = tokens.get(at) {
            let (parts, after) = path(&tokens, at);
            let subquery = closing(&tokens, at).filter(|_| reads_any(&tokens, at + 1, &["select", "with"]));
            let text = if let Some(close) = subquery {
                let outer = scope.iter().chain(&context.outer).cloned().collect();
                // These places are those of the printed text, not of the file.
                let inner = tokens[at + 1..close].iter().map(|it| TokenWithSpan::wrap(it.token.clone())).collect();
                let flow = self.tokens(inner, &Context { outer, ..context.clone() })?.flow;
                let text = format!("({})", flow.output.lineage);
                term.subqueries.push(flow);
                at = close;
                text
            } else if parts.is_empty() {
                token.to_string()
            } else if let Some(marked) = parts.iter().find(|part| unmark(part).1.next().is_some()) {
                return Err(context.text.error_near(&[unmark(marked).0], "a window must follow a stream in FROM"));
            } else if reads(&tokens, after, "(") && !reads_any(&tokens, at, &CONNECTIVES) {
                at = after;
                term.call(parts.join(".").to_uppercase(), &tokens, after)
            } else {
                term.frames.extend(
                    reads(&tokens, at, "over").then(|| frame(&tokens[at..=closing(&tokens, at + 1).unwrap_or(at)])),
                );
                let text = term.name(&tokens, at, scope, aliases, context)?;
                at = after;
                term.pieces.extend(text.map(Piece::Text));
                continue;
            };
            term.pieces.push(Piece::Text(text));
            at += 1;
        }
        match expr {
            Expr::Identifier(name)
                if name.quote_style != Some('"')
                    && term.is_constant()
                    && !reads_any(&tokens, 0, &VALUES)
                    && aliases.is_empty() =>
            {
                Err(unknown_column(scope, &[&name.value], context))
            }
            _ => Ok(term),
        }
    }
}

impl Term {
    fn call(&mut self, name: String, tokens: &Tokens, open: usize) -> String {
        let mut end = closing(tokens, open).unwrap_or(open);
        if reads(tokens, end + 1, "filter (") {
            end = closing(tokens, end + 2).unwrap_or(end);
        }
        if reads_any(tokens, end + 1, &["over", "ignore nulls over", "respect nulls over"]) {
            return name + "(";
        }
        let is_type = open > 1 && reads(tokens, open - 2, "as");
        if AGGREGATES.contains(&&*name) {
            self.aggregates += 1;
            self.distinct_aggregates += usize::from(reads(tokens, open + 1, "distinct"));
        } else if !is_type && !self.functions.contains(&name) {
            self.functions.push(name.clone());
        }
        name + "("
    }

    /// Takes in the name at `at`, or returns its text if it is not a column of `scope`.
    fn name(
        &mut self,
        tokens: &Tokens,
        at: usize,
        scope: &[Column],
        aliases: &[(String, Term)],
        context: &Context,
    ) -> Result<Option<String>, InputError> {
        let path = path(tokens, at).0;
        let look = |scope| resolve(scope, &path).map_err(|cause| context.text.error_near(&path, cause));
        let found = if reads_any(tokens, at, &CONNECTIVES) { Vec::new() } else { look(scope)? };
        if !found.is_empty() {
            self.pieces.extend(found.iter().copied().map(Piece::Column));
            self.columns.extend(found);
            return Ok(None);
        }
        if let Some((_, alias)) = aliases.iter().find(|alias| path.len() == 1 && same(&alias.0, path[0])) {
            self.pieces.extend(alias.pieces.iter().cloned());
            self.columns.extend(&alias.columns);
            return Ok(None);
        }
        if let Some(&place) = look(&context.outer)?.first() {
            self.is_correlated = true;
            return Ok(Some(format!("outer {}", context.outer[place].unique_lineage())));
        }
        match &tokens[at].token {
            // CQL writes text in double quotes.
            Token::Word(word) if word.quote_style == Some('"') && path.len() == 1 => {
                Ok(Some(format!("'{}'", word.value.replace('\'', "''"))))
            }
            _ if path.len() == 1 && is_syntax(tokens, at) => Ok(Some(path[0].to_uppercase())),
            _ => Err(unknown_column(scope, &path, context)),
        }
    }
}
