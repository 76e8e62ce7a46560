//! What a picture shows, and where: both views are built as a scene, and both formats are written from one.

use super::geometry::{Curve, Point, Rect};
use super::step::Role;
use super::text::{Line, extent};

pub const INK: &str = "#1c2430";
pub const MUTED: &str = "#566070";
pub const BORDER: &str = "#98a2b3";
pub const LINK: &str = "#d5dae2";
pub const FLOW: &str = "#0072b2";
pub const MOVE: &str = "#8a4fb0";
/// In a comparison: an arrow that the other plan lacks, and the ground of a line that it lacks.
pub const DIFFERENCE: &str = "#d55e00";
/// Against a running plan: an arrow for a need that is new, or has lost its supply.
pub const ADDED: &str = "#009e73";
pub const HIGHLIGHT: &str = "#ffe2a8";

const MARK_SIZE: Point = Point::new(7.0, 7.0);
pub const CARD_PADDING: Point = Point::new(7.0, 4.0);
pub const LABEL_PADDING: Point = Point::new(4.0, 1.5);

/// A box of text. Without text, it is the bare mark of its role.
#[derive(Clone, Debug)]
pub struct Card {
    pub lines: Vec<Line>,
    pub role: Role,
    pub fill: &'static str,
    pub border: Stroke,
    /// Shown when the pointer rests on it.
    pub hint: String,
    pub centre: Point,
}

impl Card {
    pub fn frame(&self) -> Rect {
        let size = if self.lines.is_empty() { MARK_SIZE } else { extent(&self.lines) + CARD_PADDING * 2.0 };
        Rect { centre: self.centre, size }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stroke {
    pub colour: &'static str,
    pub width: f64,
    pub is_dashed: bool,
}

impl Stroke {
    pub const fn solid(colour: &'static str, width: f64) -> Self {
        Self { colour, width, is_dashed: false }
    }
}

#[derive(Clone, Debug)]
pub struct Arrow {
    /// Places in `cards`.
    pub from: usize,
    pub to: usize,
    pub stroke: Stroke,
    pub label: Vec<Line>,
    pub hint: String,
    pub path: Vec<Curve>,
    pub label_centre: Point,
    /// The point of the path that a thin line ties the label to, if there was no room on the path.
    pub anchor: Option<Point>,
}

impl Arrow {
    pub fn new(from: usize, to: usize, stroke: Stroke) -> Self {
        Self {
            from,
            to,
            stroke,
            label: Vec::new(),
            hint: String::new(),
            path: Vec::new(),
            label_centre: Point::default(),
            anchor: None,
        }
    }

    pub fn label_frame(&self) -> Option<Rect> {
        let size = extent(&self.label) + LABEL_PADDING * 2.0;
        (!self.label.is_empty()).then_some(Rect { centre: self.label_centre, size })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Sample {
    Mark(Role),
    Arrow(Stroke),
    /// The fill of the steps on a node.
    Node(u32, &'static str),
    /// The ground of a line that the other plan lacks.
    Highlight,
    Border(Stroke),
}

impl Sample {
    /// In the order of every legend.
    pub fn place(self) -> (usize, usize) {
        const ARROWS: [&str; 8] = [INK, FLOW, BORDER, DIFFERENCE, ADDED, MUTED, MOVE, LINK];
        match self {
            Self::Mark(role) => (0, role as usize),
            Self::Node(node, _) => (1, node as usize),
            Self::Arrow(stroke) => (2, ARROWS.iter().position(|&colour| colour == stroke.colour).unwrap_or(0)),
            Self::Highlight | Self::Border(_) => (3, 0),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub title: String,
    pub cards: Vec<Card>,
    /// The network's links, between cards.
    pub links: Vec<(usize, usize)>,
    pub arrows: Vec<Arrow>,
    pub legend: Vec<(Sample, String)>,
    /// Whether it is laid out in columns, from left to right.
    pub is_layered: bool,
}

impl Scene {
    pub fn bounds(&self) -> Rect {
        let frames = self.cards.iter().map(Card::frame).chain(self.arrows.iter().filter_map(Arrow::label_frame));
        let curves = self.arrows.iter().flat_map(|arrow| &arrow.path).flat_map(|curve| curve.samples(40.0));
        Rect::around(frames.flat_map(|frame| [frame.top_left(), frame.bottom_right()]).chain(curves))
    }
}

impl Role {
    pub(super) fn colour(self) -> &'static str {
        match self {
            Self::Source => "#d55e00",
            Self::View => "#cc79a7",
            Self::Operator => "#0072b2",
            Self::Query => "#009e73",
            Self::Relay => BORDER,
        }
    }
}
