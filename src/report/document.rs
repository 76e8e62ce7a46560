//! The report before it has a format. All text here is plain; each renderer escapes it.

use crate::format::markup::slug;

pub const TITLE: &str = "Optimal plans for stream grids, measured";
/// Of a table, at one time. The page holds the rest as data, and the exports hold all.
pub const SHOWN_ROWS: usize = 300;

pub enum Block {
    Section(String),
    Subsection(String),
    Text(String),
    List(Vec<String>),
    /// What a reader must not miss.
    Alert(String, Vec<String>),
    Grid(Grid),
    Table(Table),
    /// Side by side, with one caption.
    Figures(Vec<Figure>, String),
    /// A table whose rows may open an exhibit of the gallery, by its number.
    Catalogue(Table, Vec<Option<usize>>),
    Gallery(Vec<Exhibit>),
}

impl Block {
    pub fn table(&self) -> Option<&Table> {
        if let Self::Table(table) | Self::Catalogue(table, _) = self { Some(table) } else { None }
    }
}

/// Each block, with a file name that tells its table from all others.
pub fn named(blocks: &[Block]) -> impl Iterator<Item = (&Block, String)> {
    let (mut section, mut subsection, mut counts) = ("", "", std::collections::BTreeMap::new());
    blocks.iter().map(move |block| {
        match block {
            Block::Section(title) => (section, subsection) = (title, ""),
            Block::Subsection(title) => subsection = title,
            _ => {}
        }
        let name = slug(&format!("{section} {subsection}"));
        let count = counts.entry(name.clone()).or_insert(0);
        *count += usize::from(block.table().is_some());
        (block, if *count > 1 { format!("{name}_{count}") } else { name })
    })
}

/// Drawings of one instance.
pub struct Exhibit {
    pub title: String,
    pub svgs: Vec<String>,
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
    pub fn file_stem(&self) -> String {
        format!("{}-{}", slug(&self.title), crate::algo::digest(&self.title, 3))
    }
}
