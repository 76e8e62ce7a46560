//! Small charts on the same logarithmic axes, in groups with a line between them.

use std::ops::Range;

use super::figure::{Figure, MIDDLE, MUTED, text};
use super::legend::legend;
use super::lines::{frame, y_labels};
use super::scale::{Scale, Spacing};
use super::trace::Trace;

const LEFT: f64 = 58.0;
const GAP: f64 = 12.0;
/// Above a plot for its headings, and below it for its axis.
const ABOVE: f64 = 38.0;
const BELOW: f64 = 36.0;

pub struct Panel {
    pub title: String,
    /// What its horizontal axis counts.
    pub unit: String,
    pub traces: Vec<Trace>,
}

pub struct Panels {
    pub name: &'static str,
    pub title: &'static str,
    pub y_label: &'static str,
    pub groups: Vec<(&'static str, Vec<Panel>)>,
    pub key: Vec<Trace>,
}

impl Panels {
    fn data(&self) -> impl Iterator<Item = (f64, f64)> {
        self.groups.iter().flat_map(|(_, panels)| panels).flat_map(|panel| &panel.traces).flat_map(Trace::data)
    }

    fn y_scale(&self, top: f64, height: f64) -> Scale {
        Scale::new(&Spacing::Logarithmic, self.data().map(|(_, time)| time), top + ABOVE + height..top + ABOVE)
    }

    fn draw(&self, panel: &Panel, across: Range<f64>, y: &Scale) -> String {
        let middle = (across.start + across.end) / 2.0;
        let sizes = self.data().map(|(size, _)| size).chain([1.0]);
        let x = Scale::new(&Spacing::Logarithmic, sizes, across);
        let Range { start: bottom, end: top } = y.pixels;
        frame(&x, y)
            + &text(middle, top - 6.0, MIDDLE, &panel.title)
            + &text(middle, bottom + 28.0, &format!("{MIDDLE} {MUTED}"), &panel.unit)
            + &String::from_iter(panel.traces.iter().rev().map(|trace| trace.draw(&x, y, 0.0)))
    }

    fn finish(&self, name: String, width: f64, height: f64, body: String) -> Figure {
        let (key, key_height) = legend(&self.key, width, height);
        // The key says what each of its solvers is.
        Figure {
            name,
            title: self.title.into(),
            width,
            height: height + key_height,
            body: body + &key,
            names: Vec::new(),
        }
    }

    /// All in one row.
    pub fn wide(&self) -> Figure {
        const PLOT_WIDTH: f64 = 196.0;
        const PLOT_HEIGHT: f64 = 150.0;
        // With few panels, the title and the key still need this much.
        const LEAST_WIDTH: f64 = 420.0;
        let y = self.y_scale(0.0, PLOT_HEIGHT);
        let height = ABOVE + PLOT_HEIGHT + BELOW;
        let mut body = y_labels(&y, LEFT, self.y_label);
        let mut left = LEFT;
        for (number, (heading, panels)) in self.groups.iter().enumerate() {
            if number > 0 {
                body += &divider(&format!("M{:.1} 2V{:.1}", left + GAP / 2.0, height - 4.0));
                left += 2.0 * GAP;
            }
            body += &text(left, 14.0, "font-weight=\"bold\"", heading);
            for panel in panels {
                body += &self.draw(panel, left..left + PLOT_WIDTH, &y);
                left += PLOT_WIDTH + GAP;
            }
        }
        self.finish(self.name.into(), left.max(LEAST_WIDTH), height, body)
    }

    /// Two to a row, for a phone or one column of a paper.
    pub fn narrow(&self) -> Figure {
        const PLOT_WIDTH: f64 = 150.0;
        const PLOT_HEIGHT: f64 = 96.0;
        let width = LEFT + 2.0 * (PLOT_WIDTH + GAP);
        let mut body = String::new();
        let mut top = 0.0;
        for (number, (heading, panels)) in self.groups.iter().enumerate() {
            if number > 0 {
                body += &divider(&format!("M2 {:.1}H{:.1}", top + 3.0, width - 2.0));
                top += 10.0;
            }
            body += &text(2.0, top + 14.0, "font-weight=\"bold\"", heading);
            for (row, pair) in panels.chunks(2).enumerate() {
                // Only a group's first row has a heading to make room for.
                if row > 0 {
                    top -= 18.0;
                }
                let y = self.y_scale(top, PLOT_HEIGHT);
                body += &y_labels(&y, LEFT, self.y_label);
                for (panel, left) in pair.iter().zip([LEFT, LEFT + PLOT_WIDTH + GAP]) {
                    body += &self.draw(panel, left..left + PLOT_WIDTH, &y);
                }
                top += ABOVE + PLOT_HEIGHT + BELOW;
            }
        }
        self.finish(format!("{} narrow", self.name), width, top, body)
    }
}

fn divider(path: &str) -> String {
    format!("<path class=\"rule\" d=\"{path}\" stroke=\"#1c2430\" stroke-width=\"2\" stroke-dasharray=\"7 4\"/>")
}
