//! The Delaunay triangulation of some sites while they come and go. Its edges hold a minimum spanning tree, and a least edge
//! across each cut.

use spade::handles::FixedVertexHandle;
use spade::{DelaunayTriangulation, HasPosition, HierarchyHintGenerator, Point2, Triangulation, mitigate_underflow};

use crate::algo::kdtree::Point;

/// The sites that lie on one point.
struct Place {
    point: Point2<f64>,
    sites: Vec<u32>,
}

impl HasPosition for Place {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        self.point
    }
}

#[derive(Default)]
pub struct Mesh {
    triangulation: DelaunayTriangulation<Place, (), (), (), HierarchyHintGenerator<f64>>,
    /// By site.
    handles: Vec<Option<FixedVertexHandle>>,
}

impl Mesh {
    /// Fails for a point that is too far out for exact tests.
    pub fn insert(&mut self, site: u32, point: Point) -> Option<()> {
        let point = mitigate_underflow(Point2::new(point.x, point.y));
        spade::validate_vertex(&point).ok()?;
        let handle = match self.triangulation.locate_vertex(point) {
            Some(vertex) => vertex.fix(),
            None => self.triangulation.insert(Place { point, sites: Vec::new() }).ok()?,
        };
        self.triangulation.vertex_data_mut(handle).sites.push(site);
        self.handles.resize(self.handles.len().max(site as usize + 1), None);
        self.handles[site as usize] = Some(handle);
        Some(())
    }

    pub fn remove(&mut self, site: u32) {
        let Some(handle) = self.handles[site as usize].take() else { return };
        let sites = &mut self.triangulation.vertex_data_mut(handle).sites;
        sites.retain(|&other| other != site);
        if !sites.is_empty() {
            return;
        }
        self.triangulation.remove(handle);
        // The last vertex has taken its handle.
        if handle.index() < self.triangulation.num_vertices() {
            for &moved in &self.triangulation.vertex(handle).data().sites {
                self.handles[moved as usize] = Some(handle);
            }
        }
    }

    pub fn for_each_neighbour(&self, site: u32, mut visit: impl FnMut(u32)) {
        let Some(handle) = self.handles[site as usize] else { return };
        let vertex = self.triangulation.vertex(handle);
        for &twin in vertex.data().sites.iter().filter(|&&twin| twin != site) {
            visit(twin);
        }
        for edge in vertex.out_edges() {
            visit(edge.to().data().sites[0]);
        }
    }
}
