//! One Steiner problem: the network's own links, with all holders merged into a root.

use crate::algo::arborescence;
use crate::algo::graph::{Arc, Digraph};
use crate::model::ids::NodeId;
use crate::problem::Instance;
use crate::solve::Stop;

#[derive(Clone)]
pub struct Tree {
    pub length: f64,
    pub links: Vec<(NodeId, NodeId)>,
}

pub struct Steiner {
    pub root: usize,
    /// Without the root.
    pub terminals: Vec<usize>,
    pub is_terminal: Vec<bool>,
    /// On a symmetric network, arcs 2k and 2k + 1 are twins.
    pub arcs: Vec<Arc>,
    pub is_symmetric: bool,
    pub forward: Digraph,
    pub backward: Digraph,
    /// By arc: its ends in the network.
    pub ends: Vec<(NodeId, NodeId)>,
}

impl Steiner {
    pub fn new(instance: &Instance, holders: &[NodeId], askers: &[NodeId]) -> Result<Self, Stop> {
        let (network, root) = (&instance.network, holders[0].0);
        let vertex = |node: u32| if holders.binary_search(&NodeId(node)).is_ok() { root } else { node };
        let mut links = network.arcs().map_err(Stop::TooLarge)?;
        if network.is_symmetric() {
            links =
                links.into_iter().filter(|link| link.from < link.to).flat_map(|link| [link, link.reversed()]).collect();
        }
        let merged = |link: Arc| {
            (Arc { from: vertex(link.from), to: vertex(link.to), ..link }, (NodeId(link.from), NodeId(link.to)))
        };
        let terminals: Vec<_> = askers.iter().map(|node| node.index()).collect();
        Ok(Self::build(
            network.len(),
            root as usize,
            &terminals,
            links.into_iter().map(merged).filter(|arc| arc.0.from != arc.0.to),
            network.is_symmetric(),
        ))
    }

    /// Numbers afresh the vertices that are still needed.
    fn build(
        vertices: usize,
        root: usize,
        terminals: &[usize],
        arcs: impl Iterator<Item = (Arc, (NodeId, NodeId))>,
        is_symmetric: bool,
    ) -> Self {
        let (mut numbers, mut count) = (vec![None; vertices], 0);
        let mut number = |vertex: usize| {
            *numbers[vertex].get_or_insert_with(|| {
                count += 1;
                count - 1
            })
        };
        let (root, terminals): (usize, Vec<usize>) =
            (number(root), terminals.iter().map(|&terminal| number(terminal)).collect());
        let (arcs, ends): (Vec<_>, _) = arcs
            .map(|(arc, ends)| {
                (Arc { from: number(arc.from as usize) as u32, to: number(arc.to as usize) as u32, ..arc }, ends)
            })
            .unzip();
        let (forward, backward) =
            (Digraph::new(count, arcs.iter().copied()), Digraph::new(count, arcs.iter().map(|arc| arc.reversed())));
        Self {
            root,
            is_terminal: (0..count).map(|vertex| vertex <= terminals.len()).collect(),
            terminals,
            arcs,
            is_symmetric,
            forward,
            backward,
            ends,
        }
    }

    pub fn vertices(&self) -> usize {
        self.is_terminal.len()
    }

    /// Without the arcs that are `useless`. On a symmetric network, twins go only together.
    pub fn without(&self, useless: &[bool]) -> Self {
        let kept = (0..self.arcs.len()).filter(|&arc| !(useless[arc] && (!self.is_symmetric || useless[arc ^ 1])));
        Self::build(
            self.vertices(),
            self.root,
            &self.terminals,
            kept.map(|arc| (self.arcs[arc], self.ends[arc])),
            self.is_symmetric,
        )
    }

    /// Every tree's length is a multiple of this, or it is zero.
    pub fn unit(&self) -> f64 {
        f64::from(self.arcs.iter().all(|arc| arc.length.fract() == 0.0 && arc.length < 1e12))
    }

    /// The arcs of the least arborescence on the vertices `used`, less the branches that lead to no terminal.
    pub fn span(&self, used: &[bool]) -> Option<Vec<usize>> {
        let members: Vec<_> =
            (0..self.vertices()).filter(|&vertex| used[vertex] && vertex != self.root).chain([self.root]).collect();
        let mut places = vec![u32::MAX; self.vertices()];
        members.iter().zip(0..).for_each(|(&vertex, place)| places[vertex] = place);
        let steps = members
            .iter()
            .flat_map(|&vertex| self.forward.steps(vertex as u32))
            .filter(|step| places[step.to as usize] != u32::MAX);
        let inner: Vec<usize> = steps.map(|step| step.arc as usize).collect();
        let arcs: Vec<_> = inner
            .iter()
            .map(|&arc| self.arcs[arc])
            .map(|arc| Arc { from: places[arc.from as usize], to: places[arc.to as usize], ..arc })
            .collect();
        let entering = if self.is_symmetric {
            arborescence::prim(members.len(), &arcs)
        } else {
            arborescence::minimum(members.len(), &arcs)
        }?;
        let mut needed = vec![false; members.len()];
        for mut place in self.terminals.iter().map(|&terminal| places[terminal] as usize) {
            while place < entering.len() && !std::mem::replace(&mut needed[place], true) {
                place = arcs[entering[place]].from as usize;
            }
        }
        Some(entering.iter().zip(needed).filter(|entry| entry.1).map(|(&arc, _)| inner[arc]).collect())
    }

    /// The terminals, and the ends of `arcs`.
    pub fn touched(&self, arcs: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut used = self.is_terminal.clone();
        arcs.into_iter()
            .flat_map(|arc| [self.arcs[arc].from, self.arcs[arc].to])
            .for_each(|vertex| used[vertex as usize] = true);
        used
    }

    pub fn length(&self, arcs: &[usize]) -> f64 {
        arcs.iter().map(|&arc| self.arcs[arc].length).sum::<f64>() + 0.0
    }

    pub fn tree(&self, arcs: Vec<usize>) -> Tree {
        Tree { length: self.length(&arcs), links: arcs.into_iter().map(|arc| self.ends[arc]).collect() }
    }
}
