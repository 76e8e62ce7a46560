//! An index of the contents of one stream, by which may contain which.
//!
//! Each content is a point: its columns, and the corners of its bounding box with the lower ends negated. It can contain
//! only those that it dominates. The points lie in two static trees, one for each direction, and the latest in a short list.

use crate::algo::dominance::{DominanceTree, dominates};
use crate::model::ids::{AttributeId, ContentId, StreamId};
use crate::model::stream::Position;
use crate::problem::holdings::Holdings;

const BOXED_ATTRIBUTES: usize = 6;
const COLUMNS: usize = 16;
/// The trees are built again once the list has this many contents, and one for so many of theirs.
const LEAST_BACKLOG: usize = 64;
const INDEXED_PER_RECENT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Containing,
    Contained,
}

pub struct Containment {
    stream: StreamId,
    contents: Vec<ContentId>,
    /// The attributes that most conditions name, each with the extent of each region. Without any, columns count.
    extents: Vec<(AttributeId, Vec<(Position, Position)>)>,
    /// By content, end to end.
    points: Vec<f64>,
    /// So many of the contents are in the trees.
    indexed: usize,
    trees: Option<[DominanceTree; 2]>,
}

fn negated(coordinates: &[f64]) -> Vec<f64> {
    coordinates.iter().map(|coordinate| -coordinate).collect()
}

impl Containment {
    pub fn new(holdings: &Holdings, stream: StreamId, contents: Vec<ContentId>) -> Self {
        let attributes = holdings.regions[stream].attributes_by_use().into_iter().take(BOXED_ATTRIBUTES);
        let extents = attributes.map(|attribute| (attribute, Vec::new())).collect();
        let mut index =
            Self { stream, contents: Vec::new(), extents, points: Vec::new(), indexed: contents.len(), trees: None };
        for content in contents {
            index.push(holdings, content);
        }
        if let Some(dimensions) = index.points.len().checked_div(index.indexed).filter(|&dimensions| dimensions > 0) {
            index.trees =
                Some([&index.points, &negated(&index.points)].map(|points| DominanceTree::new(dimensions, points)));
        }
        index
    }

    fn point(&mut self, holdings: &Holdings, content: ContentId) -> Vec<f64> {
        let content = &holdings.contents[content];
        if self.extents.is_empty() {
            return (0..content.columns.len().min(COLUMNS))
                .map(|column| content.columns.contains(column).into())
                .collect();
        }
        let mut point = Vec::new();
        for (attribute, extents) in &mut self.extents {
            holdings.regions[self.stream].add_extents(*attribute, extents);
            let (low, high) = extents[content.region];
            point.extend([-low as f64, high as f64]);
        }
        point
    }

    fn push(&mut self, holdings: &Holdings, content: ContentId) {
        let point = self.point(holdings, content);
        self.points.extend(point);
        self.contents.push(content);
    }

    pub fn add(&mut self, holdings: &Holdings, content: ContentId) {
        self.push(holdings, content);
        if self.contents.len() - self.indexed > LEAST_BACKLOG.max(self.indexed / INDEXED_PER_RECENT) {
            *self = Self::new(holdings, self.stream, std::mem::take(&mut self.contents));
        }
    }

    /// The other contents that may be on this `side` of `content`.
    pub fn candidates(&mut self, holdings: &Holdings, content: ContentId, side: Side) -> Vec<ContentId> {
        let point = self.point(holdings, content);
        let mut places = Vec::new();
        match (&self.trees, side) {
            (Some([above, _]), Side::Containing) => above.for_each_above(&point, |place| places.push(place)),
            (Some([_, below]), Side::Contained) => below.for_each_above(&negated(&point), |place| places.push(place)),
            (None, _) => places.extend(0..self.indexed),
        }
        for place in self.indexed..self.contents.len() {
            let own = &self.points[place * point.len()..][..point.len()];
            if if side == Side::Containing { dominates(own, &point) } else { dominates(&point, own) } {
                places.push(place);
            }
        }
        places.into_iter().map(|place| self.contents[place]).filter(|&other| other != content).collect()
    }
}
