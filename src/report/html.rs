//! The report as one HTML page, with no script and nothing to fetch.

use super::document::{Block, Card, Grid, TITLE, Table, escape, slug};

const STYLE: &str = include_str!("page.css");

fn each<T>(items: impl IntoIterator<Item = T>, render: impl Fn(T) -> String) -> String {
    items.into_iter().map(render).collect()
}

pub fn page(blocks: &[Block]) -> String {
    let sections = blocks.iter().filter_map(|block| if let Block::Section(title) = block { Some(title) } else { None });
    let contents = each(sections, |title| format!("<a href=\"#{}\">{}</a>", slug(title), escape(title)));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>streamgrid: {TITLE}</title>\n\
         <style>\n{STYLE}</style>\n</head>\n<body>\n<h1>{TITLE}</h1>\n<nav>{contents}</nav>\n{}</body>\n</html>\n",
        each(blocks, |it| block(it) + "\n")
    )
}

fn block(block: &Block) -> String {
    match block {
        Block::Section(title) => format!("<h2 id=\"{}\">{}</h2>", slug(title), escape(title)),
        Block::Subsection(title) => format!("<h3>{}</h3>", escape(title)),
        Block::Text(text) => format!("<p>{}</p>", escape(text)),
        Block::Alert(title, items) => {
            let items = each(items, |item| format!("<li>{}</li>", escape(item)));
            format!("<div class=\"alert\" role=\"alert\"><strong>{}</strong><ul>{items}</ul></div>", escape(title))
        }
        Block::Grid(it) => grid(it),
        Block::Table(it) => table(it),
        Block::Figures(figures, caption) => {
            let panels = each(figures, |figure| figure.svg.clone());
            format!("<figure><div class=\"panels\">{panels}</div><figcaption>{}</figcaption></figure>", escape(caption))
        }
    }
}

fn card(card: &Card) -> String {
    let evidence = each(&card.evidence, |(label, finding)| format!("<dt>{label}</dt><dd>{}</dd>", escape(finding)));
    let (style, class, subject) = (slug(card.class), escape(card.class), escape(&card.subject));
    format!(
        "<td class=\"{style}\"><span class=\"class\">{class}</span> <span class=\"subject\">{subject}</span><dl>{evidence}</dl></td>"
    )
}

fn grid(grid: &Grid) -> String {
    let columns = each(grid.columns, |column| format!("<th scope=\"col\">{column}</th>"));
    let rows =
        each(&grid.rows, |(name, cards)| format!("<tr><th scope=\"row\">{name}</th>{}</tr>\n", each(cards, card)));
    format!(
        "<div class=\"wide\"><table class=\"grid\"><thead><tr><th></th>{columns}</tr></thead>\n<tbody>{rows}</tbody></table></div>"
    )
}

fn table(table: &Table) -> String {
    let cell = |tag: &str, text: &str, numeric: bool| {
        // A browser would break a name at its hyphens.
        let class = if numeric {
            " class=\"n\""
        } else if text.len() < 28 {
            " class=\"word\""
        } else {
            ""
        };
        format!("<{tag}{class}>{}</{tag}>", escape(text))
    };
    let headings = each(table.columns(), |(heading, numeric)| cell("th", heading, numeric));
    let row =
        |row: &Vec<String>| each(row.iter().zip(table.columns()), |(text, (_, numeric))| cell("td", text, numeric));
    let rows = each(&table.rows, |it| format!("<tr>{}</tr>\n", row(it)));
    format!("<div class=\"wide\"><table><thead><tr>{headings}</tr></thead>\n<tbody>{rows}</tbody></table></div>")
}
