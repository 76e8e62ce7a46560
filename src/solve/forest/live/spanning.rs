//! The least forest of one group, while its members and their entrances change.
//!
//! In the plane it is a dynamic minimum spanning tree. A new edge replaces the longest on the cycle that it closes. A subtree
//! that loses its edge takes the shortest that leaves it. Elsewhere the forest is grown again after an event that touches it.

use rustc_hash::FxHashMap;

use super::mesh::Mesh;
use crate::algo::kdtree::Point;
use crate::algo::sorted_set;
use crate::model::ids::NodeId;
use crate::model::network::{Network, Shape};
use crate::model::units::Latency;
use crate::problem::Problem;
use crate::solve::forest::span::{self, FEW, Growth, NearestProvider, Workspace};
use crate::solve::{Context, Stop};

/// The nearest provider outside the group.
#[derive(Clone, Copy)]
pub struct Entrance<P> {
    pub provider: P,
    pub distance: f64,
}

pub enum Sender<P> {
    Provider(P),
    Member(NodeId),
}

struct Site<P> {
    node: NodeId,
    point: Point,
    entrance: Entrance<P>,
    /// `None` if it takes its entrance, or is cut off for the moment.
    parent: Option<u32>,
    children: Vec<u32>,
    /// The last walk that came by.
    visited: u64,
}

pub struct LiveForest<P> {
    sites: Vec<Site<P>>,
    /// The places among those that are not in use.
    vacant: Vec<u32>,
    places: FxHashMap<NodeId, u32>,
    /// Without it, all members count as neighbours.
    mesh: Option<Box<Mesh>>,
    is_plane: bool,
    /// Whether it must be grown again.
    is_stale: bool,
    /// The members whose senders may have changed.
    touched: Vec<NodeId>,
    walks: u64,
}

impl<P: Copy> LiveForest<P> {
    /// [`Self::settle`] grows it.
    pub fn new(network: &Network, members: impl IntoIterator<Item = (NodeId, Entrance<P>)>) -> Self {
        let mut forest = Self {
            sites: Vec::new(),
            vacant: Vec::new(),
            places: FxHashMap::default(),
            mesh: None,
            is_plane: matches!(network.shape, Shape::Plane(_)),
            is_stale: true,
            touched: Vec::new(),
            walks: 0,
        };
        for (node, entrance) in members {
            forest.insert(network, node, entrance);
        }
        forest
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.places.contains_key(&node)
    }

    fn used(&self) -> impl Iterator<Item = u32> {
        self.places.values().copied()
    }

    pub fn members(&self) -> impl Iterator<Item = (NodeId, Entrance<P>)> {
        self.used().map(|place| self.site(place)).map(|site| (site.node, site.entrance))
    }

    pub fn entrance(&self, node: NodeId) -> Option<Entrance<P>> {
        Some(self.site(*self.places.get(&node)?).entrance)
    }

    /// `None` unless `node` is a member.
    pub fn sender(&self, node: NodeId) -> Option<Sender<P>> {
        let site = self.site(*self.places.get(&node)?);
        Some(
            site.parent
                .map_or(Sender::Provider(site.entrance.provider), |parent| Sender::Member(self.site(parent).node)),
        )
    }

    fn site(&self, place: u32) -> &Site<P> {
        &self.sites[place as usize]
    }

    fn is_dynamic(&self) -> bool {
        self.is_plane && !self.is_stale
    }

    /// Of the edge from `place` to another site, or else of its entrance.
    fn length(&self, place: u32, other: Option<u32>) -> f64 {
        let site = self.site(place);
        other.map_or(site.entrance.distance, |other| site.point.distance(self.site(other).point))
    }

    fn for_each_neighbour(&self, place: u32, visit: impl FnMut(u32)) {
        match &self.mesh {
            Some(mesh) => mesh.for_each_neighbour(place, visit),
            None => self.used().filter(|&other| other != place).for_each(visit),
        }
    }

    fn add_to_mesh(&mut self, place: u32) {
        let pending = if self.mesh.is_some() { vec![place] } else { sorted_set(self.used()) };
        let mut mesh = self.mesh.take().unwrap_or_default();
        if pending.into_iter().all(|place| mesh.insert(place, self.site(place).point).is_some()) {
            self.mesh = Some(mesh);
        } else {
            self.is_plane = false;
        }
    }

    pub fn insert(&mut self, network: &Network, node: NodeId, entrance: Entrance<P>) {
        let point = if let Shape::Plane(points) = &network.shape { points[node] } else { Point::default() };
        let site = Site { node, point, entrance, parent: None, children: Vec::new(), visited: 0 };
        let place = match self.vacant.pop() {
            Some(place) => {
                self.sites[place as usize] = site;
                place
            }
            None => {
                self.sites.push(site);
                self.sites.len() as u32 - 1
            }
        };
        self.places.insert(node, place);
        self.touched.push(node);
        if self.is_plane && (self.mesh.is_some() || self.places.len() > FEW) {
            self.add_to_mesh(place);
        }
        if !self.is_dynamic() {
            self.is_stale = true;
            return;
        }
        let mut neighbours = Vec::new();
        self.for_each_neighbour(place, |other| neighbours.push(other));
        neighbours.sort_by(|&a, &b| self.length(place, Some(a)).total_cmp(&self.length(place, Some(b))));
        for other in neighbours {
            self.offer(place, Some(other));
        }
    }

    pub fn remove(&mut self, node: NodeId) {
        let Some(place) = self.places.remove(&node) else { return };
        let orphans = self.site(place).children.clone();
        for &site in orphans.iter().chain([&place]) {
            self.set_parent(site, None);
        }
        if let Some(mesh) = &mut self.mesh {
            mesh.remove(place);
        }
        self.vacant.push(place);
        self.rejoin(orphans);
    }

    pub fn set_entrance(&mut self, node: NodeId, entrance: Entrance<P>) {
        let place = self.places[&node];
        let old = std::mem::replace(&mut self.sites[place as usize].entrance, entrance);
        self.touched.push(node);
        let is_in_use = self.site(place).parent.is_none();
        if is_in_use && entrance.distance > old.distance {
            self.rejoin(vec![place]);
        } else if !is_in_use && entrance.distance < old.distance {
            if self.is_dynamic() {
                self.offer(place, None);
            } else {
                self.is_stale = true;
            }
        }
    }

    /// Marks `node` and those that it sends to as touched.
    pub fn touch(&mut self, node: NodeId) {
        let children = &self.site(self.places[&node]).children;
        let nodes: Vec<_> = children.iter().map(|&child| self.site(child).node).chain([node]).collect();
        self.touched.extend(nodes);
    }

    fn set_parent(&mut self, place: u32, parent: Option<u32>) {
        if let Some(old) = std::mem::replace(&mut self.sites[place as usize].parent, parent) {
            self.sites[old as usize].children.retain(|&child| child != place);
        }
        if let Some(parent) = parent {
            self.sites[parent as usize].children.push(place);
        }
        self.touched.push(self.site(place).node);
    }

    /// Cuts the edge above `top`, and hangs that subtree from `parent` by its site `place`.
    fn rehang(&mut self, top: u32, mut place: u32, mut parent: Option<u32>) {
        loop {
            let next = self.site(place).parent;
            self.set_parent(place, parent);
            let Some(next) = next.filter(|_| place != top) else { return };
            parent = Some(place);
            place = next;
        }
    }

    /// The lowest site above both, unless they meet only at the providers. Both climb in turn, so near sites meet soon.
    fn meeting(&mut self, ends: [Option<u32>; 2]) -> Option<u32> {
        self.walks += 1;
        let mut climbers = ends;
        while climbers != [None; 2] {
            for climber in &mut climbers {
                let Some(place) = *climber else { continue };
                let site = &mut self.sites[place as usize];
                if site.visited == self.walks {
                    return Some(place);
                }
                site.visited = self.walks;
                *climber = site.parent;
            }
        }
        None
    }

    /// Takes the edge from `place` to `other`, or else its entrance, if that is shorter than one on the cycle that it closes.
    fn offer(&mut self, place: u32, other: Option<u32>) {
        let ends = [Some(place), other];
        let meeting = self.meeting(ends);
        let mut longest = self.length(place, other);
        let mut best = None;
        for side in 0..2 {
            let way = std::iter::successors(ends[side], |&site| self.site(site).parent);
            for site in way.take_while(|&site| Some(site) != meeting) {
                let length = self.length(site, self.site(site).parent);
                if length > longest {
                    longest = length;
                    best = ends[side].map(|end| (site, end, ends[1 - side]));
                }
            }
        }
        if let Some((top, end, parent)) = best {
            self.rehang(top, end, parent);
        }
    }

    /// Borůvka's rule for the subtrees of `orphans`. One that joins another is then part of that.
    fn rejoin(&mut self, orphans: Vec<u32>) {
        if !self.is_dynamic() {
            self.is_stale = true;
            return;
        }
        for top in orphans {
            self.walks += 1;
            let mut subtree = vec![top];
            let mut next = 0;
            while let Some(&place) = subtree.get(next) {
                self.sites[place as usize].visited = self.walks;
                subtree.extend(&self.site(place).children);
                next += 1;
            }
            let mut best = (top, None);
            let mut least = self.length(top, None);
            for place in subtree {
                let mut consider = |other: Option<u32>| {
                    let length = self.length(place, other);
                    if length < least {
                        least = length;
                        best = (place, other);
                    }
                };
                consider(None);
                self.for_each_neighbour(place, |other| {
                    if self.site(other).visited != self.walks {
                        consider(Some(other));
                    }
                });
            }
            self.rehang(top, best.0, best.1);
        }
    }

    fn grow(&mut self, network: &Network, space: &mut Workspace) -> Result<(), Stop> {
        let nodes = sorted_set(self.places.keys().copied());
        let places: Vec<u32> = nodes.iter().map(|node| self.places[node]).collect();
        let entry = |&place: &u32| Some(NearestProvider { place: 0, latency: Latency(self.length(place, None)) });
        let entries: Vec<_> = places.iter().map(entry).collect();
        let context = Context::detached(Problem::ProjectComposable);
        let (senders, _) = space.forest(network, &nodes, &entries, Growth::exact_on(network), &context)?;
        for (&place, sender) in places.iter().zip(senders) {
            let parent = if let span::Sender::Member(member) = sender { Some(places[member]) } else { None };
            if parent != self.site(place).parent {
                self.set_parent(place, parent);
            }
        }
        Ok(())
    }

    /// Makes it least, and returns the nodes whose senders may have changed since the last call.
    pub fn settle(&mut self, network: &Network, space: &mut Workspace) -> Result<Vec<NodeId>, Stop> {
        if self.is_stale && !self.places.is_empty() {
            self.grow(network, space)?;
        }
        self.is_stale = false;
        Ok(sorted_set(self.touched.drain(..)))
    }
}
