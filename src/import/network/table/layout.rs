//! Which lines of a grid are titles, which is the header, and which hold data.

use super::numbers::{is_missing, is_number};
use super::{rows, square};
use crate::error::InputError;
use crate::format::grid::{Grid, Line};

pub struct Table<'a> {
    pub titles: &'a [Line],
    pub header: Option<&'a Line>,
    pub body: &'a [Line],
    pub width: usize,
}

/// Gives a lower triangle the empty cells that its lines leave out, and drops the index that pandas writes.
pub fn tidy(grid: &mut Grid) {
    let lines = &mut grid.lines;
    let steps = lines.windows(2).rev().take_while(|pair| pair[0].cells.len() + 1 == pair[1].cells.len()).count();
    let longest = lines.last().map_or(0, |line| line.cells.len());
    let header = lines
        .len()
        .checked_sub(steps + 2)
        .filter(|&at| steps > 0 && (longest..=longest + 1).contains(&lines[at].cells.len()));
    if let Some(header) = header.filter(|&at| {
        lines[at + 1].cells.len() <= 2 && square::mostly_name_rows(&lines[at].cells[1..], &lines[at + 1..])
    }) {
        grid.width = lines[header].cells.len();
        lines[header..].iter_mut().for_each(|line| line.cells.resize(grid.width, String::new()));
    }
    let Some(header) = lines.iter().position(|line| line.cells.len() == grid.width && line.filled() > 1) else {
        return;
    };
    let is_indexed = |(index, line): (usize, &Line)| {
        line.cells[0] == index.to_string() && line.cells.get(1).is_some_and(|it| !is_number(it) && !is_missing(it))
    };
    if grid.width > 2 && lines[header].cells[0].is_empty() && lines[header + 1..].iter().enumerate().all(is_indexed) {
        lines[header..].iter_mut().for_each(|line| _ = line.cells.remove(0));
        grid.width -= 1;
    }
}

impl<'a> Table<'a> {
    pub fn new(grid: &'a Grid) -> Self {
        let (lines, width) = (&grid.lines[..], grid.width);
        let split = |header: Option<usize>, first: usize| Self {
            titles: &lines[..header.unwrap_or(first)],
            header: header.map(|at| &lines[at]),
            body: &lines[header.map_or(first, |at| at + 1)..],
            width,
        };
        let is_data = |line: &Line| {
            line.cells.iter().skip(1).any(|cell| is_number(cell))
                && (line.cells.len() == width || is_number(&line.cells[0]))
        };
        let Some(first) = lines.iter().position(is_data) else {
            let first = lines.iter().take_while(|line| line.filled() < 2 || line.cells.len() != width).count();
            return split(lines.get(first).filter(|line| rows::names_both_ends(line)).map(|_| first), first);
        };
        let fitting =
            || (0..first).filter(|&at| (width - 1..=width).contains(&lines[at].cells.len()) && lines[at].filled() > 1);
        // Rows without a number may follow the header, so the earliest of the fullest lines is taken.
        let names = |at: usize| lines[at].cells.iter().filter(|cell| !is_missing(cell)).count();
        let header =
            fitting().find(|&at| rows::names_both_ends(&lines[at])).or(fitting().rev().max_by_key(|&at| names(at)));
        split(header.or(square::is_header(&lines[first], &lines[first + 1..]).then_some(first)), first)
    }

    /// In a list of links, a first line that names nodes is a link, whatever stands for its latency.
    pub fn without_false_header(self, grid: &'a Grid) -> Self {
        let is_node = |name: &String| self.body.iter().any(|line| line.cells[..2].contains(name));
        let is_amount = |cell: &String| {
            cell.starts_with(|first: char| first.is_ascii_digit() || first == '<')
                || (!cell.is_empty() && is_missing(cell))
        };
        let is_link = |line: &Line| {
            line.cells.iter().take(2).any(is_node) || (self.width == 3 && line.cells.get(2).is_some_and(is_amount))
        };
        match self.header {
            Some(header) if !rows::names_both_ends(header) && is_link(header) => {
                Self { header: None, body: &grid.lines[self.titles.len()..], ..self }
            }
            _ => self,
        }
    }

    pub fn refuse_ragged(&self) -> Result<(), InputError> {
        let has_numbers = |line: &&Line| line.cells.iter().skip(1).any(|cell| is_number(cell));
        let false_title = self
            .titles
            .iter()
            .find(has_numbers)
            .filter(|_| self.titles.iter().filter(has_numbers).count() >= self.body.len().max(2));
        false_title.or(self.body.iter().find(|line| line.cells.len() != self.width)).map_or(Ok(()), |line| {
            Err(InputError::new(
                line.place(),
                format!("it has {} cells, and the other lines have {}", line.cells.len(), self.width),
            ))
        })
    }
}
