//! The key below a chart. Each sample is drawn as its trace is.

use super::figure::{cell_text, text_width};
use super::style::Style;
use super::trace::Trace;
use crate::format::markup::shortened;
use crate::report::cell::Cell;

const ROW: f64 = 16.0;
const SAMPLE: f64 = 22.0;
/// From the start of a sample to its name.
const LEAD: f64 = 26.0;
const MARGIN: f64 = 4.0;

fn sample(trace: &Trace, left: f64, y: f64) -> String {
    let ends = [(left, y), (left + SAMPLE, y)];
    let mark = [(left + SAMPLE / 2.0, y)];
    let line: &[_] = if trace.line.len() > 1 { &ends } else { &[] };
    if !trace.points.is_empty() {
        trace.paint(line, &mark, &[])
    } else if !trace.censored.is_empty() {
        trace.paint(line, &[], &mark)
    } else if let Some((_, [_, bound])) = trace.bounds.first() {
        trace.paint_bound(ends[0], ends[1], bound.is_finite())
    } else if trace.is_without_result() {
        String::new()
    } else {
        trace.paint(&ends, &[], &[])
    }
}

/// What explains the marks for `bounds`: a finite one has this `meaning`, and an infinite one is no bound.
pub(super) fn bound_keys(bounds: impl Iterator<Item = f64>, meaning: &str) -> Vec<Trace> {
    let (finite, infinite): (Vec<_>, Vec<_>) = bounds.partition(|bound| bound.is_finite());
    let mut keys = Vec::new();
    for (bounds, name) in [(finite, meaning), (infinite, "unproved, with no bound")] {
        if let Some(&bound) = bounds.first() {
            let bounds = vec![(0.0, [0.0, bound])];
            keys.push(Trace { name: name.into(), style: Style::GREY, bounds, ..Trace::default() });
        }
    }
    keys
}

/// The key to those of `traces` that have a name, from `top` down, and its height.
pub(super) fn legend(traces: &[Trace], width: f64, top: f64) -> (String, f64) {
    let mut svg = String::new();
    let mut x = MARGIN;
    let mut y = 12.0;
    for trace in traces.iter().filter(|trace| !trace.name.text.is_empty()) {
        let letters = ((width - LEAD - MARGIN) / text_width("x")) as usize;
        let remark = if trace.is_without_result() { " (none)" } else { "" };
        let name = Cell { text: shortened(&trace.name.text, letters - remark.len()) + remark, ..trace.name.clone() };
        let taken = LEAD + text_width(&name.text) + text_width(name.exponent.as_deref().unwrap_or(""));
        if x + taken > width && x > MARGIN {
            x = MARGIN;
            y += ROW;
        }
        svg += &sample(trace, x, y - 4.0);
        svg += &cell_text(x + LEAD, y, "", &name);
        x += taken + 10.0;
    }
    if svg.is_empty() {
        return (svg, 0.0);
    }
    (format!("<g class=\"legend\" transform=\"translate(0 {top:.1})\">{svg}</g>"), y + 5.0)
}
