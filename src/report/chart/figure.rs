//! A finished picture, and the pieces of SVG that all are made of. Classes let the page recolour them for a dark theme.

use crate::format::markup::{FONT, escape};
use crate::report::cell::Cell;

pub const FONT_SIZE: f64 = 12.0;
const TITLE_LINE: f64 = 17.0;
/// A letter of a title is about this much wider than others, being bold and larger.
const TITLE_STRETCH: f64 = 1.22;
const POINTS_PER_PIXEL: f64 = 72.0 / 96.0;

pub struct Figure {
    /// Of its files.
    pub name: String,
    pub title: String,
    /// In pixels, without the title.
    pub width: f64,
    pub height: f64,
    pub body: String,
    /// Of its lines or dots.
    pub names: Vec<String>,
}

impl Figure {
    /// With its title above it.
    pub fn titled_svg(&self) -> String {
        let lines = textwrap::wrap(&self.title, (self.width / (TITLE_STRETCH * text_width("x"))) as usize);
        let line = |(number, line): (usize, &std::borrow::Cow<str>)| {
            text(2.0, TITLE_LINE * number as f64 + 14.0, "font-weight=\"bold\" font-size=\"13\"", line)
        };
        let title: String = lines.iter().enumerate().map(line).collect();
        let top = TITLE_LINE * lines.len() as f64 + 3.0;
        self.frame(1.0, self.height + top, &format!("{title}<g transform=\"translate(0 {top})\">{}</g>", self.body))
    }

    /// For a paper, which has captions of its own. It is measured in points, as a PDF is.
    pub fn print_svg(&self) -> String {
        self.frame(POINTS_PER_PIXEL, self.height, &self.body)
    }

    fn frame(&self, scale: f64, height: f64, content: &str) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"chart\" width=\"{:.1}\" height=\"{:.1}\" viewBox=\"0 0 {:.1} {height:.1}\" \
             role=\"img\" {FONT} font-size=\"{FONT_SIZE}\" fill=\"#1c2430\"><title>{}</title>\
             <rect class=\"paper\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>{content}</svg>\n",
            scale * self.width,
            scale * height,
            self.width,
            escape(&self.title)
        )
    }
}

/// An estimate, on the wide side.
pub fn text_width(text: &str) -> f64 {
    0.55 * FONT_SIZE * unicode_width::UnicodeWidthStr::width(text) as f64
}

pub const MIDDLE: &str = "text-anchor=\"middle\"";
pub const END: &str = "text-anchor=\"end\"";
pub const MUTED: &str = "class=\"muted\" fill=\"#566170\"";

pub fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    cell_text(x, y, attributes, &content.into())
}

pub fn cell_text(x: f64, y: f64, attributes: &str, cell: &Cell) -> String {
    let raised = cell.exponent.as_ref().map(|it| format!("<tspan dy=\"-4\" font-size=\"9\">{}</tspan>", escape(it)));
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}{}</text>", escape(&cell.text), raised.unwrap_or_default())
}

/// Reading upwards, and centred on `y`.
pub fn upright_text(x: f64, y: f64, content: &str) -> String {
    text(-y, x, "text-anchor=\"middle\" transform=\"rotate(-90)\"", content)
}

pub fn gridlines(path: &str) -> String {
    format!("<path class=\"gridline\" d=\"{path}\" stroke=\"#e3e7ed\"/>")
}

pub fn rule(path: &str) -> String {
    format!("<path class=\"rule\" d=\"{path}\" fill=\"none\" stroke=\"#1c2430\"/>")
}

pub fn polyline(points: &[(f64, f64)]) -> String {
    points.iter().enumerate().map(|(at, (x, y))| format!("{}{x:.1} {y:.1}", if at == 0 { 'M' } else { 'L' })).collect()
}
