//! Text in rows and columns, as people and spreadsheets save it.

use crate::error::InputError;

/// Lines that are looked at to tell the delimiter.
const SAMPLE: usize = 400;

pub struct Line {
    pub number: usize,
    /// Trimmed.
    pub cells: Vec<String>,
}

pub struct Grid {
    /// Without blank lines and comments.
    pub lines: Vec<Line>,
    /// The number of cells that most lines have, without columns that are empty throughout.
    pub width: usize,
    /// A space stands for any run of white space.
    pub delimiter: u8,
}

impl Line {
    pub fn place(&self) -> String {
        format!("line {}", self.number)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

fn split(line: &str, delimiter: u8) -> Vec<String> {
    if delimiter == b' ' && !line.contains('"') {
        return line.split_whitespace().map(String::from).collect();
    }
    if !line.contains('"') {
        return line.split(char::from(delimiter)).map(|cell| cell.trim().into()).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    // After a space, the reader takes quotes for text.
    let unquoted =
        |cell: &str| cell.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(cell).trim().to_owned();
    record.iter().map(|cell| unquoted(cell.trim())).filter(|cell| delimiter != b' ' || !cell.is_empty()).collect()
}

/// The most common of `counts`, and the larger of two that are as common.
fn mode(counts: impl Iterator<Item = usize>) -> usize {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map_or(0, |same| same[0])
}

fn delimiter_of(lines: &[(&str, usize)]) -> u8 {
    let sample = || lines.iter().rev().take(SAMPLE).map(|line| line.0);
    let width = |delimiter| mode(sample().map(|line| split(line, delimiter).len()));
    let is_decimal = |line: &str, at: usize| {
        line[..at].ends_with(|it: char| it.is_ascii_digit())
            && line[at + 1..].starts_with(|it: char| it.is_ascii_digit())
    };
    let commas_are_decimal = sample().all(|line| line.match_indices(',').all(|(at, _)| is_decimal(line, at)))
        && width(b' ') >= width(b',').max(2);
    // Rocketfuel writes `Paris,+France London,+UK 5`.
    let has_comma_names = |line: &&str| matches!(&split(line, b' ')[..], [a, b, c] if [a, b].iter().all(|name| name.trim_matches(',').contains(',')) && c.parse::<f64>().is_ok());
    let commas_are_text = commas_are_decimal || 2 * sample().filter(has_comma_names).count() > sample().count();
    let suits = |&delimiter: &u8| width(delimiter) > 1 && !(delimiter == b',' && commas_are_text);
    // Tabs that pad another delimiter are only white space.
    [b';', b'|', b'\t', b','].into_iter().find(suits).unwrap_or(b' ')
}

impl Grid {
    pub fn new(text: &str, delimiter: Option<u8>) -> Result<Self, InputError> {
        if text.starts_with("PK\u{3}") || text.contains('\0') {
            return Err(InputError::new("", "this is not text; from a spreadsheet, save it as CSV"));
        }
        let is_rule = |line: &str| line.contains("---") && line.chars().all(|letter| "|+-: ".contains(letter));
        let is_content = |line: &&str| {
            !["#", "%", "//", "sep=", "```"]
                .iter()
                .any(|start| line.trim_start().trim_start_matches('"').starts_with(start))
        };
        let numbered = text.lines().map(|line| line.trim_matches(['\u{1a}', '\u{feff}', '\r'])).zip(1..);
        let content: Vec<_> =
            numbered.filter(|line| is_content(&line.0) && !is_rule(line.0) && !line.0.trim().is_empty()).collect();
        let delimiter = delimiter.unwrap_or_else(|| delimiter_of(&content));
        let lines = content.into_iter().map(|(line, number)| Line { number, cells: split(line, delimiter) });
        let mut lines: Vec<_> = lines.filter(|line| line.filled() > 0).collect();
        let mut is_used = vec![false; lines.iter().map(|line| line.cells.len()).max().unwrap_or(0)];
        for line in &lines {
            is_used.iter_mut().zip(&line.cells).for_each(|(used, cell)| *used |= !cell.is_empty());
        }
        for line in &mut lines {
            let mut used = is_used.iter();
            line.cells.retain(|_| used.next() == Some(&true));
        }
        // Titles come first and can be many, so the later half decides.
        let width = mode(
            lines[lines.len() / 2..]
                .iter()
                .map(|line| line.cells.len())
                .chain(lines.iter().map(|line| line.cells.len())),
        );
        Ok(Self { lines, width, delimiter })
    }
}
