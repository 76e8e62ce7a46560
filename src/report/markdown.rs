//! The report as Markdown, with its figures as files beside it.

use super::FIGURE_FOLDER;
use super::document::{Block, Card, TITLE};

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

fn lines(block: &Block) -> Vec<String> {
    match block {
        Block::Section(title) => vec![format!("## {}", escape(title))],
        Block::Subsection(title) => vec![format!("### {}", escape(title))],
        Block::Text(text) => vec![escape(text)],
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
        Block::Table(table) => {
            let rule = row(table.columns().map(|(_, numeric)| if numeric { "---:" } else { "---" }));
            let rows = table.rows.iter().map(|cells| row(cells.iter().map(|cell| escape(cell))));
            [row(table.columns().map(|column| column.0)), rule].into_iter().chain(rows).collect()
        }
        Block::Figures(figures, caption) => {
            let images = figures
                .iter()
                .map(|figure| format!("![{}]({FIGURE_FOLDER}/{})", escape(&figure.title), figure.file_name()));
            images.chain([String::new(), escape(caption)]).collect()
        }
    }
}

pub fn page(blocks: &[Block]) -> String {
    blocks.iter().fold(format!("# {TITLE}\n"), |page, block| page + "\n" + &lines(block).join("\n") + "\n")
}
