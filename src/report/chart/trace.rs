//! One solver's line and marks in a chart.

use super::figure::polyline;
use super::scale::Scale;
use super::style::Style;
use crate::report::cell::Cell;

/// Of whatever is measured against a bound.
pub const BOUND_DASHES: &str = "2 2.5";
/// The bar at a bound reaches so many pixels to each side.
const BAR_REACH: f64 = 4.0;

pub(super) type Point = (f64, f64);

#[derive(Clone, Default)]
pub struct Trace {
    /// Without one, the legend leaves it out.
    pub name: Cell,
    /// In the order of all legends. Those without one come last.
    pub place: Option<usize>,
    pub style: Style,
    pub dashes: &'static str,
    /// A fitted curve does not widen the axes.
    pub is_fitted: bool,
    pub line: Vec<Point>,
    pub points: Vec<Point>,
    /// Drawn hollow: the true value is higher.
    pub censored: Vec<Point>,
    /// An abscissa, with the ends of its interval.
    pub intervals: Vec<(f64, [f64; 2])>,
    /// Of a point that rests on unproved instances: its abscissa, its height, and the most that this can be.
    pub bounds: Vec<(f64, [f64; 2])>,
}

impl Trace {
    pub(super) fn data(&self) -> impl Iterator<Item = Point> {
        self.points.iter().chain(&self.censored).chain(&self.line).copied().filter(|_| !self.is_fitted)
    }

    /// Whether it is a solver's, and has nothing to draw.
    pub(super) fn is_without_result(&self) -> bool {
        self.place.is_some() && self.data().next().is_none()
    }

    /// The places are in pixels.
    pub(super) fn paint(&self, line: &[Point], points: &[Point], censored: &[Point]) -> String {
        let colour = self.style.colour();
        let shape = self.style.shape();
        let path = |data: String, look: String| {
            if data.is_empty() { data } else { format!("<path d=\"{data}\" stroke=\"{colour}\" {look}/>") }
        };
        let marks = |places: &[Point]| places.iter().map(|(x, y)| format!("M{x:.1} {y:.1}{shape}")).collect();
        let dashes = if self.dashes.is_empty() { "none" } else { self.dashes };
        path(polyline(line), format!("fill=\"none\" stroke-width=\"1.6\" stroke-dasharray=\"{dashes}\""))
            + &path(marks(points), format!("fill=\"{colour}\" stroke-width=\"0\" opacity=\"0.85\""))
            + &path(marks(censored), "class=\"paper\" fill=\"#fff\" stroke-width=\"1.4\"".into())
    }

    /// A level or upright dotted line from a mark to its bound, in pixels. Without a bound, it has no bar at its end.
    pub(super) fn paint_bound(&self, mark: Point, end @ (x, y): Point, has_bar: bool) -> String {
        let stroke = format!("stroke=\"{}\" stroke-width=\"1.4\"", self.style.colour());
        let line = polyline(&[mark, end]);
        let mut svg = format!("<path class=\"bound\" d=\"{line}\" {stroke} stroke-dasharray=\"{BOUND_DASHES}\"/>");
        if has_bar {
            let (_, mark_y) = mark;
            let (across, down) = if mark_y == y { (0.0, BAR_REACH) } else { (BAR_REACH, 0.0) };
            svg += &format!("<path d=\"{}\" {stroke}/>", polyline(&[(x - across, y - down), (x + across, y + down)]));
        }
        svg
    }

    /// `shift` pixels to the right of its true place.
    pub(super) fn draw(&self, x: &Scale, y: &Scale, shift: f64) -> String {
        let place = |points: &[Point]| -> Vec<Point> {
            points.iter().filter_map(|&(at, height)| Some((x.pixel(at)? + shift, y.pixel(height)?))).collect()
        };
        let whisker = |&(at, [low, high]): &(f64, [f64; 2])| {
            Some(format!("M{:.1} {:.1}V{:.1}", x.pixel(at)? + shift, y.clamped(low), y.clamped(high)))
        };
        let mut svg: String = self.intervals.iter().filter_map(whisker).collect();
        if !svg.is_empty() {
            svg =
                format!("<path d=\"{svg}\" stroke=\"{}\" stroke-width=\"1.2\" opacity=\"0.7\"/>", self.style.colour());
        }
        for &(at, [height, bound]) in &self.bounds {
            let at = x.clamped(at) + shift;
            svg += &self.paint_bound((at, y.clamped(height)), (at, y.clamped(bound)), bound.is_finite());
        }
        svg + &self.paint(&place(&self.line), &place(&self.points), &place(&self.censored))
    }
}
