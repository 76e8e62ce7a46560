//! Tables as LaTeX that fits the line and the page of any document class, and the whole report as an article.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::report::cell::Cell;
use crate::report::chart::Figure;
use crate::report::document::{Block, Document, FIGURE_FOLDER, Section, TABLE_FOLDER, TITLE, Table, Term};

/// A longer table is set in parts, each with the headings.
const LINES_ON_A_PAGE: usize = 44;
/// Text is wrapped until a table is this many letters wide, or its columns are down to `NARROWEST`.
const LETTERS_IN_A_LINE: usize = 92;
const NARROWEST: usize = 14;
/// A table that is too wide even so is shrunk, and its columns then get this many letters.
const SHRUNK_WIDTH: usize = 20;
const NARROWEST_HEADING: usize = 8;
/// Between two columns, in letters.
const COLUMN_GAP: usize = 2;
const LINES_IN_A_CELL: usize = 12;
/// Shrinks what is wider than the line, and leaves the rest alone.
const FITTED: &str = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}";

/// Whether pdfLaTeX has the letter in its default fonts.
fn is_in_every_font(letter: char) -> bool {
    const ACCENTS: &str = "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}";
    let is_accented = letter < '\u{180}' && letter.nfd().all(|part| part.is_ascii() || ACCENTS.contains(part));
    is_accented || "ßæÆøØœŒłŁ…".contains(letter)
}

fn escape(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        // After the end of a row, these two would be read as its options. Hyphens would join into dashes.
        '[' | '*' => format!("{{{letter}}}"),
        '-' if text.contains("--") => "-{}".into(),
        '`' => "{`}".into(),
        '"' => "\\texttt{\"}".into(),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' | '>' | '|' => format!("${letter}$"),
        '×' => "$\\times$".into(),
        '−' => "$-$".into(),
        '≥' => "$\\geq$".into(),
        '≤' => "$\\leq$".into(),
        '²' => "$^2$".into(),
        '–' => "--".into(),
        _ if letter.is_control() => " ".into(),
        _ if is_in_every_font(letter) => letter.into(),
        // XeLaTeX and LuaLaTeX take any letter, and pdfLaTeX would stop at this one.
        _ => format!("{{\\ifdefined\\Umathcode {letter}\\else[U+{:04X}]\\fi}}", u32::from(letter)),
    };
    text.nfc().map(letter).collect()
}

/// Only our own formulas and numbers have exponents.
fn number(cell: &Cell) -> String {
    match &cell.exponent {
        Some(exponent) => {
            format!("${}^{{{}}}$", cell.text.replace('×', "\\times"), exponent.replace('−', "-").replace(',', "{,}"))
        }
        None => escape(&cell.text.replace('-', "−")),
    }
}

fn wrapped(text: &str, letters: usize) -> Vec<String> {
    let mut lines: Vec<_> = textwrap::wrap(text, letters).iter().map(|line| escape(line)).collect();
    if lines.len() > LINES_IN_A_CELL {
        lines.splice(LINES_IN_A_CELL - 1.., ["\\dots".into()]);
    }
    lines
}

/// Lines above each other in one cell. `position` says which of them is on the row's line.
fn stacked(lines: &[String], position: char, alignment: char) -> String {
    match lines {
        [only] => only.clone(),
        _ => format!("\\begin{{tabular}}[{position}]{{@{{}}{alignment}@{{}}}}{}\\end{{tabular}}", lines.join("\\\\")),
    }
}

/// In letters.
fn column_widths(table: &Table) -> Vec<usize> {
    let length = |text: &str| text.chars().count();
    let widest = |(column, heading): (usize, &&str)| {
        table.rows.iter().map(|row| length(&row[column].text)).chain(heading.split(' ').map(length)).max().unwrap_or(0)
    };
    let natural: Vec<_> = table.headings.iter().enumerate().map(widest).collect();
    let capped = |cap: usize| -> Vec<_> {
        natural
            .iter()
            .zip(table.columns())
            .map(|(&width, (_, numeric))| if numeric { width } else { width.min(cap) })
            .collect()
    };
    let fits = |widths: &Vec<usize>| widths.iter().sum::<usize>() + COLUMN_GAP * widths.len() <= LETTERS_IN_A_LINE;
    (NARROWEST..LETTERS_IN_A_LINE).rev().map(capped).find(fits).unwrap_or_else(|| capped(SHRUNK_WIDTH))
}

/// The rows of each part, given the lines that each row takes.
fn parts(heights: &[usize]) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut lines = 0;
    for (row, height) in heights.iter().enumerate() {
        if lines + height > LINES_ON_A_PAGE {
            parts.push(start..row);
            start = row;
            lines = 0;
        }
        lines += height;
    }
    parts.push(start..heights.len());
    parts
}

pub fn table(table: &Table) -> String {
    let widths = column_widths(table);
    let alignments: Vec<_> = table.columns().map(|(_, numeric)| if numeric { 'r' } else { 'l' }).collect();
    let line = |cells: &[Vec<String>], position: char| {
        let cells: Vec<_> =
            cells.iter().zip(&alignments).map(|(lines, &side)| stacked(lines, position, side)).collect();
        cells.join(" & ") + " \\\\\n"
    };
    let lines_of = |(cell, &width): (&Cell, &usize)| {
        if cell.is_numeric() { vec![number(cell)] } else { wrapped(&cell.text, width) }
    };
    let rows: Vec<Vec<_>> = table.rows.iter().map(|row| row.iter().zip(&widths).map(lines_of).collect()).collect();
    let headings: Vec<_> = table
        .headings
        .iter()
        .zip(&widths)
        .map(|(heading, &width)| wrapped(heading, width.max(NARROWEST_HEADING)))
        .collect();
    let heights: Vec<_> = rows.iter().map(|row| row.iter().map(Vec::len).max().unwrap_or(1)).collect();
    let part = |range: Range<usize>| {
        format!(
            "\\par\\noindent{FITTED}{{%\n\\begin{{tabular}}{{@{{}}{}@{{}}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}}}\\par\\medskip\n",
            String::from_iter(&alignments),
            line(&headings, 'b'),
            String::from_iter(rows[range].iter().map(|row| line(row, 't')))
        )
    };
    let parts: String = parts(&heights).into_iter().map(part).collect();
    format!(
        "% Needs \\usepackage{{booktabs,graphicx}}\n{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}%\n{parts}}}\n"
    )
}

/// Running text, in which a long name may be broken anywhere.
fn prose(text: &str) -> String {
    const LONGEST_WORD: usize = 24;
    let word = |word: &str| {
        let letters: Vec<_> = word.chars().collect();
        let pieces: Vec<_> = letters.chunks(LONGEST_WORD).map(|piece| escape(&String::from_iter(piece))).collect();
        pieces.join("\\allowbreak{}")
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// `share` is of the line.
fn picture(figure: &Figure, share: f64) -> String {
    format!(
        "\\begin{{minipage}}[t]{{{share}\\linewidth}}\\raggedright{{\\small\\bfseries {}\\par}}\\smallskip\n\
         {FITTED}{{\\includegraphics{{{FIGURE_FOLDER}/{}.pdf}}}}\\end{{minipage}}",
        prose(&figure.title),
        figure.name
    )
}

fn list(items: &[String]) -> String {
    format!(
        "\\begin{{itemize}}\n{}\\end{{itemize}}",
        String::from_iter(items.iter().map(|item| format!("\\item {}\n", prose(item))))
    )
}

fn block(block: &Block) -> String {
    let small = |text: &str| format!("{{\\footnotesize {}\\par}}", prose(text));
    match block {
        Block::Heading(title) => format!("\\subsection*{{{}}}", escape(title)),
        Block::Text(text) => prose(text),
        Block::Note(text) => small(text),
        Block::List(items) => list(items),
        Block::Terms(terms) => {
            let line = |term: &Term| format!("\\textbf{{{}}}: {}", prose(&term.name), prose(&term.meaning));
            format!(
                "{{\\footnotesize\\setlength{{\\parskip}}{{0pt}}{}\\par}}",
                Vec::from_iter(terms.iter().map(line)).join("\\par\n")
            )
        }
        Block::Alert(title, items) => format!("\\textbf{{{}}}\n{}", prose(title), list(items)),
        Block::Grid(_, figure) => picture(figure, 1.0),
        Block::Table(table) => format!("\\input{{{TABLE_FOLDER}/{}.tex}}", table.name),
        Block::Banner([wide, _], caption) => format!("{}\n\n{}", picture(wide, 1.0), small(caption)),
        Block::Figures(figures, caption) => {
            let row = |pair: &[Figure]| {
                pair.iter().map(|figure| picture(figure, 0.48)).collect::<Vec<_>>().join("\\hfill\n") + "\n\n"
            };
            figures.chunks(2).map(row).collect::<String>() + &small(caption)
        }
    }
}

pub fn article(document: &Document) -> String {
    let blocks = |blocks: &[Block]| blocks.iter().map(|it| block(it) + "\n\n").collect::<String>();
    let section = |section: &Section| format!("\\section{{{}}}\n\n{}", escape(section.title), blocks(&section.blocks));
    let sections = document.sections.iter().map(section);
    format!(
        "\\documentclass{{article}}\n\\usepackage[margin=20mm]{{geometry}}\n\\usepackage{{booktabs,graphicx}}\n\
         \\setlength{{\\parindent}}{{0pt}}\n\\setlength{{\\parskip}}{{6pt}}\n\\raggedright\n\\begin{{document}}\n\n\
         \\section*{{{TITLE}}}\n\n{}{}\\end{{document}}\n",
        blocks(&document.opening),
        String::from_iter(sections)
    )
}
