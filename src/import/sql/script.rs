//! Sorts statements into tables, views and queries.

use std::collections::BTreeSet;
use std::path::Path;

use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::schema::{self, Field};
use super::text::{Text, Tokens, closing, path, reads, reads_any, word};
use crate::error::{InputError, unknown};

pub struct Table {
    pub name: String,
    pub text: Text,
    /// A fault counts only if a query reads the table.
    pub fields: Result<Vec<Field>, InputError>,
}

/// A query under a name.
pub struct Named {
    pub name: String,
    pub text: Text,
    /// The names that its columns get, if any.
    pub columns: Vec<String>,
    /// The table that it is inserted into.
    pub target: Option<String>,
}

#[derive(Default)]
pub struct Script {
    pub tables: Vec<Table>,
    pub views: Vec<Named>,
    pub queries: Vec<Named>,
    /// Statements that move no data, such as SET.
    pub ignored: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Definition {
    Table(usize),
    View(usize),
}

/// Whether two names are the same but for letter case.
pub fn same(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// Whether two dotted names agree as far as both go, from the right.
pub fn agree(a: &str, b: &str) -> bool {
    a.rsplit('.').zip(b.rsplit('.')).all(|(a, b)| same(a, b))
}

/// The part of `text` from `at`, as a query.
fn named(name: &str, text: &Text, at: usize, columns: Vec<String>) -> Result<Named, InputError> {
    let tokens = text.tokens.get(at..).filter(|rest| !rest.is_empty());
    let tokens = tokens.ok_or_else(|| text.error(Location::empty(), "the statement ends before its query"))?;
    Ok(Named {
        name: name.into(),
        text: Text { file: text.file.clone(), tokens: tokens.to_vec() },
        columns,
        target: None,
    })
}

/// The dotted name at `at`, and the place after it.
fn name_at(text: &Text, at: usize) -> Result<(String, usize), InputError> {
    let (parts, after) = path(&text.tokens, at);
    let place = text.tokens[at.min(text.tokens.len() - 1)].span.start;
    if parts.is_empty() { Err(text.error(place, "expected a name")) } else { Ok((parts.join("."), after)) }
}

/// The first place from `at`, outside parentheses, that reads one of `phrases`; or else at least the end.
fn outermost(tokens: &Tokens, mut at: usize, phrases: &[&str]) -> usize {
    while at < tokens.len() && !reads_any(tokens, at, phrases) {
        at = closing(tokens, at).unwrap_or(if reads(tokens, at, "(") { tokens.len() } else { at }) + 1;
    }
    at
}

fn column_names(text: &Text, open: usize) -> Result<Vec<String>, InputError> {
    let fields = if reads(&text.tokens, open, "(") { schema::fields(text, open)? } else { Vec::new() };
    Ok(fields.into_iter().map(|field| field.name).collect())
}

impl Script {
    /// Adds the statements of one file.
    pub fn add(&mut self, file: &Path, statements: Vec<Text>) -> Result<(), InputError> {
        const IDLE: [&str; 12] =
            ["set", "reset", "use", "add", "load", "drop", "show", "describe", "begin", "end", "commit", "comment on"];
        let (first, mut unnamed_view) = (self.queries.len(), None::<Named>);
        let never_named = |view: Named| view.text.error(Location::empty(), "this `vquery` needs a `vtable` to name it");
        for mut text in statements {
            for (prefix, length) in [("execute statement set begin", 4), ("table :", 2), ("query :", 2)] {
                if reads(&text.tokens, 0, prefix) && text.tokens.len() > length {
                    text.tokens.drain(..length);
                }
            }
            let tokens = &text.tokens;
            if reads(tokens, 0, "vtable : register") {
                let view = unnamed_view.take();
                let view = view.ok_or_else(|| text.error(Location::empty(), "this `vtable` follows no `vquery`"))?;
                let (name, after) = name_at(&text, 4)?;
                self.views.push(Named { name, columns: column_names(&text, after)?, ..view });
            } else if let Some(view) = unnamed_view.take() {
                return Err(never_named(view));
            } else if reads(tokens, 0, "vquery :") {
                unnamed_view = Some(named("", &text, 2, Vec::new())?);
            } else if reads(tokens, 0, "dest :") {
                let name = word(tokens, 2).and_then(|path| path.rsplit('/').next()).unwrap_or_default();
                self.queries[first..].last_mut().into_iter().for_each(|query| query.name = name.into());
            } else if reads_any(tokens, 0, &["create", "register"]) {
                self.create(&text)?;
            } else if reads_any(tokens, 0, &["insert into", "insert overwrite"]) {
                self.insert(&text)?;
            } else if reads_any(tokens, 0, &IDLE) {
                self.ignore(&text)?;
            } else {
                self.queries.push(named("", &text, 0, Vec::new())?);
            }
        }
        self.name_queries(file, first);
        unnamed_view.map_or(Ok(()), |view| Err(never_named(view)))
    }

    fn insert(&mut self, text: &Text) -> Result<(), InputError> {
        let tokens = &text.tokens;
        let (name, mut at) = name_at(text, 2 + usize::from(reads(tokens, 2, "table")))?;
        at = closing(tokens, at + 1).filter(|_| reads(tokens, at, "partition")).map_or(at, |close| close + 1);
        let list = closing(tokens, at).filter(|_| !reads_any(tokens, at + 1, &["select", "with", "("]));
        let columns = (at..list.unwrap_or(at)).filter_map(|at| word(tokens, at)).map(String::from).collect();
        at = list.map_or(at, |close| close + 1);
        if reads(tokens, at, "values") {
            return self.ignore(text);
        }
        self.queries.push(Named { target: Some(name.clone()), ..named(&name, text, at, columns)? });
        Ok(())
    }

    /// RisingWave's `CREATE SINK name FROM view WITH (…)`, or with `AS` and a query.
    fn sink(&mut self, text: &Text, name: &str, after: usize) -> Result<(), InputError> {
        let (mut query, is_view) = (named(name, text, after, Vec::new())?, reads(&text.tokens, after, "from"));
        let tokens = &mut query.text.tokens;
        tokens.truncate(outermost(tokens, 2, &["with ("]));
        let select = [Token::make_keyword("SELECT"), Token::Mul].map(|token| TokenWithSpan::new(token, tokens[0].span));
        let replaced = usize::from(!is_view && tokens.len() > 1);
        tokens.splice(..replaced, select.into_iter().filter(|_| is_view));
        self.queries.push(query);
        Ok(())
    }

    /// The columns that follow the name, after those of the table that it is `LIKE`.
    fn fields(&self, text: &Text, after: usize) -> Result<Vec<Field>, InputError> {
        let like = outermost(&text.tokens, after, &["like"]);
        let Some(token) = text.tokens.get(like) else { return schema::fields(text, after) };
        let Definition::Table(model) = self.find(&name_at(text, like + 1)?.0, text, token.span.start)? else {
            return Err(text.error(token.span.start, "LIKE must name a table"));
        };
        let own =
            if reads(&text.tokens, after, "(") { schema::fields(text, after).unwrap_or_default() } else { Vec::new() };
        Ok([self.tables[model].fields.clone()?, own].concat())
    }

    /// A missing `;` must not hide the next statement.
    fn ignore(&mut self, text: &Text) -> Result<(), InputError> {
        self.ignored += 1;
        let hidden =
            (1..text.tokens.len()).find(|&at| reads_any(&text.tokens, at, &["select", "insert into", "create"]));
        hidden.map_or(Ok(()), |at| Err(text.error(text.tokens[at].span.start, "expected a `;` before this")))
    }

    fn create(&mut self, text: &Text) -> Result<(), InputError> {
        const MODIFIERS: [&str; 7] = ["or", "replace", "temporary", "temp", "external", "system", "materialized"];
        let (tokens, mut at) = (&text.tokens, 1);
        while reads_any(tokens, at, &MODIFIERS) || reads_any(tokens, at, &["source stream", "source table"]) {
            at += 1;
        }
        let is_view = reads(tokens, at, "view");
        const IDLE: [&str; 10] = [
            "function",
            "catalog",
            "database",
            "schema",
            "index",
            "type",
            "connection",
            "secret",
            "sink connector",
            "source connector",
        ];
        if reads_any(tokens, at, &IDLE) {
            return self.ignore(text);
        } else if !is_view && !reads_any(tokens, at, &["table", "stream", "relation", "source", "sink"]) {
            self.queries.push(named("", text, 0, Vec::new())?);
            return Ok(());
        }
        let runs = !is_view || reads(tokens, at - 1, "materialized");
        let (name, after) = name_at(text, at + if reads(tokens, at + 1, "if not exists") { 4 } else { 1 })?;
        let (name, body) = (name.as_str(), outermost(tokens, after, &["as"]));
        if reads(tokens, at, "sink") {
            return self.sink(text, name, after);
        }
        if !is_view && !reads_any(tokens, body + 1, &["select", "with", "("]) {
            let fields = self.fields(text, after);
            // A table that is cut short or runs into a query is a fault of the file, whoever reads it.
            let hides_more = (after..tokens.len()).any(|at| reads_any(tokens, at, &["select", "create"]));
            if hides_more || (reads(tokens, after, "(") && body > tokens.len()) {
                fields.clone()?;
            }
            self.tables.push(Table { name: name.into(), text: text.clone(), fields });
            return Ok(());
        }
        let head = Text { file: text.file.clone(), tokens: tokens[..body.min(tokens.len())].to_vec() };
        self.views.push(named(name, text, body + 1, column_names(&head, after)?)?);
        self.queries.extend(runs.then(|| named(name, text, body + 1, Vec::new())).transpose()?);
        Ok(())
    }

    /// A query without a name takes its file's, with a number if there are several.
    fn name_queries(&mut self, file: &Path, first: usize) {
        let (stem, alone) = (file.file_stem().unwrap_or_default().to_string_lossy(), self.queries.len() == first + 1);
        let mut taken: BTreeSet<_> = self.queries[..first].iter().map(|query| query.name.clone()).collect();
        for (query, number) in self.queries[first..].iter_mut().zip(1..) {
            if query.name.is_empty() {
                query.name = if alone { stem.to_string() } else { format!("{stem}-{number}") };
            }
            let wanted = query.name.clone();
            for copy in number.max(2).. {
                if taken.insert(query.name.clone()) {
                    break;
                }
                query.name = format!("{wanted}-{copy}");
            }
        }
    }

    /// What `name` means in `user`. A view of the same file goes first.
    pub fn find(&self, name: &str, user: &Text, at: Location) -> Result<Definition, InputError> {
        let views = self.views.iter().zip(0..).map(|(it, at)| (&it.name, &it.text, Definition::View(at)));
        let all = views.chain(self.tables.iter().zip(0..).map(|(it, at)| (&it.name, &it.text, Definition::Table(at))));
        let mut found: Vec<_> = all.clone().filter(|it| agree(it.0, name)).collect();
        let rank = |it: &(&String, &Text, _)| {
            (it.0 == name, same(it.0, name), it.1.file == user.file && matches!(it.2, Definition::View(_)))
        };
        let best = found.iter().map(rank).max();
        found.retain(|it| Some(rank(it)) == best);
        let Some(first) = found.first() else {
            let cause = unknown("stream", name, all.map(|it| it.0.as_str()));
            let hint = if self.tables.is_empty() { "; no file has a CREATE TABLE or CREATE STREAM" } else { "" };
            return Err(user.error(at, format!("{cause}{hint}")));
        };
        let is_twin = |other: &(&String, &Text, _)| match (first.2, other.2) {
            _ if !agree(first.0, other.0) => false,
            (Definition::Table(a), Definition::Table(b)) => self.tables[a].fields == self.tables[b].fields,
            _ => first.1.sql() == other.1.sql(),
        };
        match found.iter().find(|other| !is_twin(other)) {
            Some(other) => {
                Err(user
                    .error(at, format!("{name:?} is defined twice: in {} and in {}", first.1.place(), other.1.place())))
            }
            None => Ok(first.2),
        }
    }
}
