//! The report before it has a format. All text here is plain; each renderer escapes it.

pub const TITLE: &str = "P versus NP-hard in stream grids, measured";

pub enum Block {
    Section(String),
    Subsection(String),
    Text(String),
    /// What a reader must not miss.
    Alert(String, Vec<String>),
    Grid(Grid),
    Table(Table),
    /// Side by side, with one caption.
    Figures(Vec<Figure>, String),
}

pub struct Table {
    /// A heading that starts with `>` is that of a column of numbers.
    pub headings: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Each heading, and whether its column is aligned to the right.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, bool)> {
        self.headings.iter().map(|heading| (heading.trim_start_matches('>'), heading.starts_with('>')))
    }
}

/// The table of complexity classes.
pub struct Grid {
    pub columns: &'static [&'static str],
    pub rows: Vec<(&'static str, Vec<Card>)>,
}

#[derive(Default)]
pub struct Card {
    pub class: &'static str,
    pub subject: String,
    /// Each a label and its finding.
    pub evidence: Vec<(&'static str, String)>,
}

pub struct Figure {
    pub title: String,
    pub svg: String,
}

impl Figure {
    /// Titles hold users' text, so the name is a safe outline of the title plus a hash of all of it.
    pub fn file_name(&self) -> String {
        format!("{}-{}.svg", slug(&self.title), crate::algo::digest(&self.title, 3))
    }
}

pub fn slug(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase().chars().take(70).collect()
}

/// Escapes text for HTML and SVG, in content and in attributes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            // XML forbids these even when escaped.
            _ if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') => escaped.push(' '),
            _ => escaped.push(letter),
        }
    }
    escaped
}
