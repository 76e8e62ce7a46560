//! The report as Markdown, with its figures as files beside it.

use super::document::{Block, Card, SHOWN_ROWS, TITLE, named};
use super::{FIGURE_FOLDER, TABLE_FOLDER};

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => escaped.extend(['\\', letter]),
            _ => escaped.push(if letter.is_control() { ' ' } else { letter }),
        }
    }
    escaped
}

fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    cells.into_iter().fold("|".to_owned(), |row, cell| format!("{row} {} |", cell.as_ref()))
}

fn card(card: &Card) -> String {
    let class = if card.class.is_empty() { String::new() } else { format!("**{}** ", escape(card.class)) };
    let evidence = card.evidence.iter().map(|(label, finding)| format!("<br>*{label}:* {}", escape(finding)));
    format!("{class}{}{}", escape(&card.subject), evidence.collect::<String>())
}

fn lines(block: &Block, name: &str) -> Vec<String> {
    match block {
        Block::Section(title) => vec![format!("## {}", escape(title))],
        Block::Subsection(title) => vec![format!("### {}", escape(title))],
        Block::Text(text) => vec![escape(text)],
        Block::List(items) => items.iter().map(|item| format!("- {}", escape(item))).collect(),
        Block::Gallery(_) => Vec::new(),
        Block::Alert(title, items) => std::iter::once(format!("> **{}**\n>", escape(title)))
            .chain(items.iter().map(|item| format!("> - {}", escape(item))))
            .collect(),
        Block::Grid(grid) => {
            let rows = grid
                .rows
                .iter()
                .map(|(name, cards)| row(std::iter::once(format!("**{name}**")).chain(cards.iter().map(card))));
            [row([""].into_iter().chain(grid.columns.iter().copied())), row(vec!["---"; grid.columns.len() + 1])]
                .into_iter()
                .chain(rows)
                .collect()
        }
        Block::Table(table) | Block::Catalogue(table, _) => {
            let rule = row(table.columns().map(|(_, numeric)| if numeric { "---:" } else { "---" }));
            let rows = table.rows.iter().take(SHOWN_ROWS).map(|cells| row(cells.iter().map(|cell| escape(cell))));
            let rest = (table.rows.len() > SHOWN_ROWS)
                .then(|| format!("\n[All {} rows]({TABLE_FOLDER}/{name}.csv)", table.rows.len()));
            [row(table.columns().map(|column| column.0)), rule].into_iter().chain(rows).chain(rest).collect()
        }
        Block::Figures(figures, caption) => {
            let images = figures
                .iter()
                .map(|figure| format!("![{}]({FIGURE_FOLDER}/{}.svg)", escape(&figure.title), figure.file_stem()));
            images.chain([String::new(), escape(caption)]).collect()
        }
    }
}

pub fn page(blocks: &[Block]) -> String {
    named(blocks)
        .fold(format!("# {TITLE}\n"), |page, (block, name)| page + "\n" + &lines(block, &name).join("\n") + "\n")
}
