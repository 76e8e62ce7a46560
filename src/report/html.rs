//! The report as one HTML page, with nothing to fetch. Its script only sorts, filters and opens.

use super::document::{Block, Card, Exhibit, Figure, Grid, SHOWN_ROWS, TITLE, Table, named};
use super::{FIGURE_FOLDER, TABLE_FOLDER};
use crate::format::markup::{escape, slug};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

fn each<T>(items: impl IntoIterator<Item = T>, render: impl Fn(T) -> String) -> String {
    items.into_iter().map(render).collect()
}

pub fn page(blocks: &[Block]) -> String {
    let sections = blocks.iter().filter_map(|block| if let Block::Section(title) = block { Some(title) } else { None });
    let contents = each(sections, |title| format!("<a href=\"#{}\">{}</a>", slug(title), escape(title)));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<link rel=\"icon\" href=\"data:,\">\n\
         <title>streamgrid: {TITLE}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<h1>{TITLE}</h1>\n<nav>{contents}</nav>\n\
         {}<script>\n{SCRIPT}</script>\n</body>\n</html>\n",
        each(named(blocks), |(it, name)| block(it, &name) + "\n")
    )
}

fn downloads(folder: &str, stem: &str, formats: [(&str, &str); 2]) -> String {
    let links = each(formats, |(ending, name)| format!("<a href=\"{folder}/{stem}.{ending}\">{name}</a>"));
    format!("<span class=\"downloads\">{links}</span>")
}

fn list(items: &[String]) -> String {
    format!("<ul>{}</ul>", each(items, |item| format!("<li>{}</li>", escape(item))))
}

fn panel(figure: &Figure) -> String {
    format!(
        "<div>{}{}</div>",
        figure.svg,
        downloads(FIGURE_FOLDER, &figure.file_stem(), [("svg", "SVG"), ("pdf", "PDF")])
    )
}

fn exhibit((number, Exhibit { title, svgs }): (usize, &Exhibit)) -> String {
    format!(
        "<details id=\"drawing-{number}\"><summary>{}</summary><div class=\"panels\">{}</div></details>\n",
        escape(title),
        svgs.concat()
    )
}

fn block(block: &Block, name: &str) -> String {
    match block {
        Block::Section(title) => format!("<h2 id=\"{}\">{}</h2>", slug(title), escape(title)),
        Block::Subsection(title) => format!("<h3>{}</h3>", escape(title)),
        Block::Text(text) => format!("<p>{}</p>", escape(text)),
        Block::List(items) => list(items),
        Block::Alert(title, items) => {
            format!("<div class=\"alert\" role=\"alert\"><strong>{}</strong>{}</div>", escape(title), list(items))
        }
        Block::Grid(it) => grid(it),
        Block::Table(it) => table(it, name, &[]),
        Block::Catalogue(it, exhibits) => table(it, name, exhibits),
        Block::Gallery(exhibits) => {
            format!("<div class=\"gallery\">{}</div>", each(exhibits.iter().enumerate(), exhibit))
        }
        Block::Figures(figures, caption) => {
            format!(
                "<figure><div class=\"panels\">{}</div><figcaption>{}</figcaption></figure>",
                each(figures, panel),
                escape(caption)
            )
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

fn table(table: &Table, name: &str, exhibits: &[Option<usize>]) -> String {
    let exhibit = |row: usize| exhibits.get(row).copied().flatten();
    let cell = |text: &str, numeric: bool, opens: Option<usize>| {
        // A browser would break a name at its hyphens.
        let class = [(numeric, " class=\"n\""), (text.len() < 28, " class=\"word\"")]
            .into_iter()
            .find(|it| it.0)
            .map_or("", |it| it.1);
        let content =
            opens.map_or_else(|| escape(text), |number| format!("<a href=\"#drawing-{number}\">{}</a>", escape(text)));
        format!("<td{class}>{content}</td>")
    };
    let headings = each(table.columns(), |(heading, numeric)| {
        format!("<th{}>{}</th>", if numeric { " class=\"n\"" } else { "" }, escape(heading))
    });
    let row = |(number, row): (usize, &Vec<String>)| {
        let cells = row.iter().zip(table.columns()).enumerate();
        format!(
            "<tr>{}</tr>\n",
            each(cells, |(at, (text, (_, numeric)))| cell(text, numeric, exhibit(number).filter(|_| at == 0)))
        )
    };
    let rows = each(table.rows.iter().enumerate().take(SHOWN_ROWS), row);
    let rest: Vec<_> =
        table.rows.iter().enumerate().skip(SHOWN_ROWS).map(|(number, row)| (row, exhibit(number))).collect();
    let rest = serde_json::to_string(&rest).unwrap_or_default().replace('<', "\\u003c");
    format!(
        "<div class=\"table\"><div class=\"wide\"><table><thead><tr>{headings}</tr></thead>\n<tbody>{rows}</tbody></table></div>\
         <script type=\"application/json\">{rest}</script>{}</div>",
        downloads(TABLE_FOLDER, name, [("csv", "CSV"), ("tex", "LaTeX")])
    )
}
