//! Tables as CSV and LaTeX.

use super::document::Table;
use crate::bench::row::Row;

/// A spreadsheet would run a cell that starts like a formula.
fn inert(cell: &str) -> String {
    let is_number = cell.trim_end_matches('%').replace(',', "").parse::<f64>().is_ok();
    if cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number { format!("'{cell}") } else { cell.into() }
}

fn csv_of<'a>(headings: impl Iterator<Item = &'a str>, rows: impl Iterator<Item = impl AsRef<[String]>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    // Memory takes every write.
    _ = writer.write_record(headings);
    rows.for_each(|row| _ = writer.write_record(row.as_ref().iter().map(|cell| inert(cell))));
    writer.into_inner().unwrap_or_default()
}

pub fn csv(table: &Table) -> Vec<u8> {
    csv_of(table.columns().map(|column| column.0), table.rows.iter())
}

/// Every run, with its numbers unrounded.
pub fn runs_csv(rows: &[Row]) -> Vec<u8> {
    let headings = "instance,problem,solver,seed,status,ended,cost,bound,gap,seconds,cpu_seconds,peak_memory,time_limit,family,size";
    let row = |row: &Row| {
        let (Row { summary, setting, .. }, origin) = (row, row.setting.generated.as_ref());
        let names =
            [row.instance.clone(), summary.problem.to_string(), summary.solver.clone(), setting.seed.to_string()];
        let states = [summary.status.name(), row.ended.name()].map(String::from);
        let memory = row.peak_memory.map(|bytes| bytes as f64);
        let figures = [
            summary.cost,
            summary.bound,
            summary.gap,
            Some(summary.seconds),
            row.cpu_seconds,
            memory,
            setting.time_limit,
        ];
        let rest = figures
            .map(|it| it.map(|it| it.to_string()))
            .into_iter()
            .chain([origin.map(|it| it.family.clone()), origin.map(|it| it.size.to_string())]);
        names.into_iter().chain(states).chain(rest.map(Option::unwrap_or_default)).collect::<Vec<_>>()
    };
    csv_of(headings.split(','), rows.iter().map(row))
}

fn latex_text(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        // After the end of a row, these two would be read as its options. Hyphens would join into dashes.
        '[' | '*' => format!("{{{letter}}}"),
        '-' if text.contains("--") => "-{}".into(),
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
        _ => letter.into(),
    };
    text.chars().map(letter).collect()
}

pub fn latex(table: &Table) -> String {
    let row = |cells: &mut dyn Iterator<Item = &str>| cells.map(latex_text).collect::<Vec<_>>().join(" & ") + " \\\\\n";
    let alignment: String = table.columns().map(|(_, numeric)| if numeric { 'r' } else { 'l' }).collect();
    let body: String = table.rows.iter().map(|cells| row(&mut cells.iter().map(String::as_str))).collect();
    format!(
        "% Needs \\usepackage{{booktabs}}\n\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n",
        row(&mut table.columns().map(|column| column.0))
    )
}
