//! The members of all classes in the plane, in one flat list.
//!
//! Where a query contains a good share of all others, or lies within them, a pass over this list is quicker than a visit to
//! each of their classes: the distance rules out nearly all.

use rustc_hash::FxHashMap;

use crate::algo::kdtree::Point;
use crate::model::ids::{ContentId, NodeId};
use crate::model::network::{Network, Shape};
use crate::problem::roster::Holder;

/// A visit to a class takes as long as passing so many members.
const MEMBERS_PER_VISIT: usize = 64;

struct Member {
    holder: Holder,
    point: Point,
    /// The distance of its entrance.
    reach: f64,
}

/// Empty unless the network is a plane.
#[derive(Default)]
pub struct Census {
    members: Vec<Member>,
    places: FxHashMap<(ContentId, NodeId), usize>,
}

fn point_of(network: &Network, node: NodeId) -> Option<Point> {
    if let Shape::Plane(points) = &network.shape { Some(points[node]) } else { None }
}

impl Census {
    /// Adds `holder`, or gives it another `reach`.
    pub fn set(&mut self, network: &Network, holder: Holder, reach: f64) {
        let Some(point) = point_of(network, holder.at) else { return };
        let place = *self.places.entry((holder.content, holder.at)).or_insert(self.members.len());
        match self.members.get_mut(place) {
            Some(member) => member.reach = reach,
            None => self.members.push(Member { holder, point, reach }),
        }
    }

    pub fn remove(&mut self, holder: Holder) {
        let Some(place) = self.places.remove(&(holder.content, holder.at)) else { return };
        self.members.swap_remove(place);
        if let Some(Member { holder: moved, .. }) = self.members.get(place) {
            self.places.insert((moved.content, moved.at), place);
        }
    }

    /// The point of `node`, if a pass is quicker than a visit to so many `classes`.
    pub fn start_of_pass(&self, network: &Network, node: NodeId, classes: usize) -> Option<Point> {
        point_of(network, node).filter(|_| classes * MEMBERS_PER_VISIT > self.members.len())
    }

    pub fn nearest(&self, to: Point, is_meant: impl Fn(ContentId) -> bool) -> Option<Holder> {
        let mut nearest = None;
        let mut least = f64::INFINITY;
        for member in &self.members {
            let distance = member.point.distance(to);
            if distance < least && is_meant(member.holder.content) {
                nearest = Some(member.holder);
                least = distance;
            }
        }
        nearest
    }

    /// The members to which `from` is nearer than their entrance, each with the distance of that.
    pub fn within_reach(&self, from: Point) -> impl Iterator<Item = (Holder, f64)> {
        let is_nearer = move |member: &&Member| from.distance(member.point) < member.reach;
        self.members.iter().filter(is_nearer).map(|member| (member.holder, member.reach))
    }
}
