//! Line and point charts as SVG that stands alone, so that a figure can go straight into a paper.

use super::document::Figure;
use super::numbers::figure;
use crate::format::markup::{FONT, escape, shortened};

const WIDTH: f64 = 540.0;
const PLOT: [f64; 4] = [62.0, 30.0, 526.0, 270.0];
const LEGEND_ROW: f64 = 17.0;
const LETTER_WIDTH: f64 = 6.6;
/// Okabe and Ito's colours, which stay apart under colour blindness. Shapes differ too, for print.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b88600", "#56b4e9", "#555555"];
const SHAPES: [&str; 4] =
    ["m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0z", "m-3-3h6v6h-6z", "m0-4l3.8 6.6h-7.6z", "m0-4l4 4l-4 4l-4-4z"];

pub struct Axis {
    pub label: String,
    pub logarithmic: bool,
}

#[derive(Clone, Default)]
pub struct Trace {
    pub name: String,
    /// Picks the colour and the shape.
    pub style: usize,
    pub dashes: &'static str,
    /// A fitted curve does not widen the axes.
    pub is_fitted: bool,
    pub line: Vec<(f64, f64)>,
    pub points: Vec<(f64, f64)>,
    /// Drawn hollow: the true value is higher.
    pub censored: Vec<(f64, f64)>,
}

pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub traces: Vec<Trace>,
}

/// Maps values to pixels.
struct Scale {
    logarithmic: bool,
    range: (f64, f64),
    pixels: (f64, f64),
    ticks: Vec<f64>,
}

impl Scale {
    fn new(axis: &Axis, values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let logarithmic = axis.logarithmic;
        let mapped =
            values.map(|value| if logarithmic { value.log10() } else { value }).filter(|value| value.is_finite());
        let (low, high) = mapped
            .fold(None, |range, value| {
                Some(range.map_or((value, value), |(low, high)| (value.min(low), value.max(high))))
            })
            .unwrap_or((0.0, 1.0));
        let low = if logarithmic { low } else { low.min(0.0) };
        let margin = 0.04 * if high > low { high - low } else { 10.0 };
        let range = (low - margin, high + margin);
        let span = range.1 - range.0;
        let ticks: Vec<f64> = if logarithmic {
            let (multiples, stride): (&[f64], _) =
                (if span < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] }, (span / 8.0).ceil() as usize);
            let decades = (range.0.floor() as i32..=range.1.ceil() as i32).step_by(stride.max(1));
            let ticks = decades.flat_map(|decade| multiples.iter().map(move |multiple| multiple * 10f64.powi(decade)));
            ticks.filter(|tick| (range.0..=range.1).contains(&tick.log10())).collect()
        } else {
            let magnitude = 10f64.powf((span / 7.0).log10().floor());
            let step =
                [1.0, 2.0, 5.0].into_iter().find(|multiple| span / (multiple * magnitude) <= 7.0).unwrap_or(10.0)
                    * magnitude;
            ((range.0 / step).ceil() as i64..=(range.1 / step).floor() as i64)
                .take(12)
                .map(|count| count as f64 * step)
                .collect()
        };
        Self { logarithmic, range, pixels, ticks }
    }

    /// `None` outside the range.
    fn pixel(&self, value: f64) -> Option<f64> {
        let along =
            (if self.logarithmic { value.log10() } else { value } - self.range.0) / (self.range.1 - self.range.0);
        (0.0..=1.0).contains(&along).then_some(self.pixels.0 + along * (self.pixels.1 - self.pixels.0))
    }
}

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>", escape(content))
}

impl Axis {
    pub fn linear(label: &str) -> Self {
        Self { label: label.into(), logarithmic: false }
    }

    pub fn logarithmic(label: &str) -> Self {
        Self { label: label.into(), logarithmic: true }
    }
}

/// A line that keeps each height until the next point, and ends at `until`. Of very many points, some are left out.
pub fn staircase(points: &[(f64, f64)], until: f64) -> Vec<(f64, f64)> {
    const STEPS: usize = 200;
    let stride = points.len() / STEPS + 1;
    let mut line = Vec::<(f64, f64)>::new();
    for &(x, y) in points.iter().step_by(stride).chain(points.last()) {
        line.extend(line.last().map(|last| (x, last.1)).into_iter().chain([(x, y)]));
    }
    line.extend(line.last().map(|last| (until, last.1)));
    line.dedup();
    line
}

impl Trace {
    /// The places are in pixels.
    fn draw(&self, line: &[(f64, f64)], points: &[(f64, f64)], censored: &[(f64, f64)]) -> String {
        let (colour, shape) = (COLOURS[self.style % COLOURS.len()], SHAPES[self.style % SHAPES.len()]);
        let path = |data: String, look: String| {
            if data.is_empty() { data } else { format!("<path d=\"{data}\" stroke=\"{colour}\" {look}/>") }
        };
        let marks = |places: &[(f64, f64)]| places.iter().map(|(x, y)| format!("M{x:.1} {y:.1}{shape}")).collect();
        let joined = line
            .iter()
            .enumerate()
            .map(|(at, (x, y))| format!("{}{x:.1} {y:.1}", if at == 0 { 'M' } else { 'L' }))
            .collect();
        let dashes = if self.dashes.is_empty() { "none" } else { self.dashes };
        path(joined, format!("fill=\"none\" stroke-width=\"1.6\" stroke-dasharray=\"{dashes}\""))
            + &path(marks(points), format!("fill=\"{colour}\" stroke-width=\"0\" opacity=\"0.8\""))
            + &path(marks(censored), "fill=\"#fff\" stroke-width=\"1.4\"".into())
    }
}

impl Chart {
    pub fn figure(self) -> Figure {
        let [left, top, right, bottom] = PLOT;
        let data = || {
            self.traces
                .iter()
                .filter(|it| !it.is_fitted)
                .flat_map(|it| it.points.iter().chain(&it.censored).chain(&it.line))
        };
        let x = Scale::new(&self.x, data().map(|point| point.0), (left, right));
        let y = Scale::new(&self.y, data().map(|point| point.1), (bottom, top));
        let mut body = text(left, 18.0, "font-weight=\"bold\" font-size=\"13\"", &shortened(&self.title, 66));
        let ticks = |scale: &Scale| {
            scale.ticks.iter().filter_map(|&tick| Some((scale.pixel(tick)?, figure(tick, 6)))).collect::<Vec<_>>()
        };
        for (at, label) in ticks(&x) {
            body += &(format!("<path d=\"M{at:.1} {top}V{bottom}\" stroke=\"#e6e9ee\"/>")
                + &text(at, bottom + 15.0, "text-anchor=\"middle\"", &label));
        }
        for (at, label) in ticks(&y) {
            body += &(format!("<path d=\"M{left} {at:.1}H{right}\" stroke=\"#e6e9ee\"/>")
                + &text(left - 5.0, at + 4.0, "text-anchor=\"end\"", &label));
        }
        body += &format!("<path d=\"M{left} {top}V{bottom}H{right}\" fill=\"none\" stroke=\"#1c2430\"/>");
        body += &text((left + right) / 2.0, bottom + 32.0, "text-anchor=\"middle\"", &self.x.label);
        body += &text(-(top + bottom) / 2.0, 12.0, "text-anchor=\"middle\" transform=\"rotate(-90)\"", &self.y.label);
        let place = |points: &[(f64, f64)]| {
            points.iter().filter_map(|point| x.pixel(point.0).zip(y.pixel(point.1))).collect::<Vec<_>>()
        };
        let (mut column, mut row) = (left, bottom + 52.0);
        for trace in &self.traces {
            body += &trace.draw(&place(&trace.line), &place(&trace.points), &place(&trace.censored));
            let name = shortened(&trace.name, 60);
            let width = 38.0 + LETTER_WIDTH * name.chars().count() as f64;
            if column + width > WIDTH && column > left {
                (column, row) = (left, row + LEGEND_ROW);
            }
            let sample = [(column, row - 4.0), (column + 22.0, row - 4.0), (column + 11.0, row - 4.0)];
            let has_marks = !trace.points.is_empty() || !trace.censored.is_empty();
            body += &trace.draw(&sample[..2], if has_marks { &sample[2..] } else { &[] }, &[]);
            body += &text(column + 27.0, row, "", &name);
            column += width;
        }
        let height = row + 10.0;
        let svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" \
             {FONT} font-size=\"12\" fill=\"#1c2430\"><title>{}</title>\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>{body}</svg>\n",
            escape(&self.title)
        );
        Figure { title: self.title, svg }
    }
}
