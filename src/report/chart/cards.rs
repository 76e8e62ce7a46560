//! The cards of a table of complexity classes: their small curves, and the whole table as a picture.

use super::figure::{Figure, MUTED, cell_text, polyline, text, text_width};
use super::scale::{Scale, Spacing};
use super::style::Style;
use crate::report::cell::Cell;

const CURVE_WIDTH: f64 = 84.0;
const CURVE_HEIGHT: f64 = 58.0;
/// Between a curve and the edges of its card.
const CURVE_MARGIN: f64 = 8.0;
const CARD_WIDTH: f64 = 346.0;
const LINE: f64 = 17.0;
const ROW_HEADING: f64 = 124.0;
const GAP: f64 = 6.0;

/// A table of complexity classes.
pub struct Grid {
    pub columns: &'static [&'static str],
    pub rows: Vec<(&'static str, Vec<Card>)>,
}

#[derive(Default)]
pub struct Card {
    /// Empty where there is no such problem.
    pub class: &'static str,
    pub is_hard: bool,
    pub subject: String,
    pub lines: Vec<Cell>,
    /// Size and time.
    pub curve: Vec<(f64, f64)>,
}

impl Card {
    /// On linear axes, where an exponential is plain to see. The top left corner is at the origin.
    fn curve(&self) -> Option<String> {
        if self.curve.len() < 2 {
            return None;
        }
        let x = Scale::new(&Spacing::Linear, self.curve.iter().map(|&(size, _)| size), 0.0..CURVE_WIDTH);
        let y = Scale::new(&Spacing::Linear, self.curve.iter().map(|&(_, time)| time), CURVE_HEIGHT..0.0);
        let points: Vec<_> = self.curve.iter().map(|&(size, time)| (x.clamped(size), y.clamped(time))).collect();
        Some(format!(
            "<path d=\"M1 0V{}H{CURVE_WIDTH}\" fill=\"none\" stroke=\"#98a2b3\"/>\
             <path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\" stroke-linejoin=\"round\"/>",
            CURVE_HEIGHT - 1.0,
            polyline(&points),
            Style::default().colour()
        ))
    }

    pub fn curve_svg(&self) -> Option<String> {
        let curve = self.curve()?;
        Some(format!(
            "<svg class=\"curve\" width=\"{CURVE_WIDTH}\" height=\"{CURVE_HEIGHT}\" \
             viewBox=\"0 0 {CURVE_WIDTH} {CURVE_HEIGHT}\" role=\"img\">\
             <title>Time to a proof against size, on linear axes</title>{curve}</svg>"
        ))
    }

    fn draw(&self, height: f64) -> String {
        let (paper, ink) = match (self.class, self.is_hard) {
            ("", _) => ("#f3f4f6", "#566170"),
            (_, true) => ("#fdefe4", "#a84300"),
            (_, false) => ("#e7f3fb", "#0b5cad"),
        };
        let mut svg = format!("<rect width=\"{CARD_WIDTH}\" height=\"{height}\" rx=\"6\" fill=\"{paper}\"/>");
        svg += &text(10.0, 25.0, &format!("font-size=\"20\" font-weight=\"bold\" fill=\"{ink}\""), self.class);
        let indent = if self.class.is_empty() { 10.0 } else { 20.0 + 1.85 * text_width(self.class) };
        svg += &text(indent, 25.0, MUTED, &self.subject);
        for (at, line) in self.lines.iter().enumerate() {
            svg += &cell_text(10.0, 46.0 + LINE * at as f64, "", line);
        }
        if let Some(curve) = self.curve() {
            let left = CARD_WIDTH - CURVE_WIDTH - CURVE_MARGIN;
            let top = height - CURVE_HEIGHT - CURVE_MARGIN;
            svg += &format!("<g transform=\"translate({left} {top})\">{curve}</g>");
        }
        svg
    }
}

impl Grid {
    pub fn figure(&self, name: &str, title: &str) -> Figure {
        let lines = self.rows.iter().flat_map(|(_, cards)| cards).map(|card| card.lines.len()).fold(3, usize::max);
        let height = 41.0 + LINE * lines as f64;
        let left = |column: usize| ROW_HEADING + (CARD_WIDTH + GAP) * column as f64;
        let top = |row: usize| 22.0 + (height + GAP) * row as f64;
        let bold = "font-weight=\"bold\"";
        let mut body: String =
            self.columns.iter().enumerate().map(|(at, name)| text(left(at) + 10.0, 15.0, bold, name)).collect();
        for (row, (heading, cards)) in self.rows.iter().enumerate() {
            for (at, line) in textwrap::wrap(heading, 15).iter().enumerate() {
                body += &text(2.0, top(row) + 25.0 + 15.0 * at as f64, bold, line);
            }
            for (column, card) in cards.iter().enumerate() {
                body += &format!("<g transform=\"translate({} {})\">{}</g>", left(column), top(row), card.draw(height));
            }
        }
        Figure {
            name: name.into(),
            title: title.into(),
            width: left(self.columns.len()),
            height: top(self.rows.len()),
            body,
            names: Vec::new(),
        }
    }
}
