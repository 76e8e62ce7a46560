//! The part of the hypergraph that one goal depends on, numbered afresh, and shortest derivations in it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::certificate::grid::Units;
use crate::certificate::model::{Column, Combine, Program, Vertex};

/// The number of the goal's own vertex.
pub const GOAL: usize = 0;

#[derive(PartialEq, Eq, Hash)]
pub struct Arc {
    pub head: u32,
    tails: Range<u32>,
    /// Its place among the links.
    pub link: Option<u32>,
}

/// A choice within one layer. The arcs that have it carry no more flow together than the choice has.
#[derive(PartialEq, Eq, Hash)]
pub struct Link {
    pub choice: Column,
    /// The number of layers that have this choice.
    pub layers: Units,
    pub time: Units,
}

pub struct Commodity {
    pub goal: usize,
    pub vertices: Vec<Vertex>,
    /// In the order of their heads.
    pub arcs: Vec<Arc>,
    first_arcs: Vec<u32>,
    tails: Vec<u32>,
    /// By vertex: the arcs that have it as a tail. The last list has those without any.
    readers: Vec<Vec<u32>>,
    pub links: Vec<Link>,
    /// The most tails of any arc that combines by `Max`.
    pub widest_max: usize,
}

/// The result of a search.
pub struct Distances {
    /// By vertex. None is above that of the goal, nor above the search's horizon.
    pub of: Vec<Units>,
    last_arcs: Vec<u32>,
}

impl Commodity {
    /// A *strand* follows only one tail of each arc that combines by `Max`, so that all lengths add up.
    pub fn new(program: &Program, goal: usize, strand: Option<usize>) -> Self {
        let mut own = Self {
            goal,
            vertices: vec![program.goals[goal].vertex],
            arcs: Vec::new(),
            first_arcs: vec![0],
            tails: Vec::new(),
            readers: Vec::new(),
            links: Vec::new(),
            widest_max: 0,
        };
        let mut numbers = FxHashMap::from_iter([(own.vertices[GOAL], GOAL as u32)]);
        let mut links = FxHashMap::default();
        let mut layers = FxHashMap::<Column, Units>::default();
        while let Some(&vertex) = own.vertices.get(own.first_arcs.len() - 1) {
            for arc in &program.arcs_into[vertex as usize] {
                let mut tails = &arc.tails[..];
                if arc.combine == Combine::Max && !tails.is_empty() {
                    own.widest_max = own.widest_max.max(tails.len());
                    tails = strand.map_or(tails, |strand| &tails[strand % tails.len()..][..1]);
                }
                let first_tail = own.tails.len() as u32;
                for &tail in tails {
                    own.tails.push(*numbers.entry(tail).or_insert_with(|| {
                        own.vertices.push(tail);
                        own.vertices.len() as u32 - 1
                    }));
                }
                let link = arc.choice.map(|choice| {
                    *links.entry((choice, program.layers[vertex as usize])).or_insert_with(|| {
                        *layers.entry(choice).or_default() += 1;
                        own.links.push(Link { choice, layers: 1, time: program.time(&program.goals[goal], arc) });
                        own.links.len() as u32 - 1
                    })
                });
                own.arcs.push(Arc { head: numbers[&vertex], tails: first_tail..own.tails.len() as u32, link });
            }
            own.first_arcs.push(own.arcs.len() as u32);
        }
        for link in &mut own.links {
            link.layers = layers[&link.choice];
        }
        own.readers = own.index_readers();
        own
    }

    fn index_readers(&self) -> Vec<Vec<u32>> {
        let mut readers = vec![Vec::new(); self.vertices.len() + 1];
        for (arc, number) in self.arcs.iter().zip(0..) {
            for &tail in self.tails(arc) {
                readers[tail as usize].push(number);
            }
            if arc.tails.is_empty() {
                readers[self.vertices.len()].push(number);
            }
        }
        readers
    }

    /// Equal for commodities whose flows would say the same.
    pub fn shape(&self) -> (&[Arc], &[u32], &[Link]) {
        (&self.arcs, &self.tails, &self.links)
    }

    pub fn tails(&self, arc: &Arc) -> &[u32] {
        &self.tails[arc.tails.start as usize..arc.tails.end as usize]
    }

    fn arcs_into(&self, vertex: usize) -> &[Arc] {
        &self.arcs[self.first_arcs[vertex] as usize..self.first_arcs[vertex + 1] as usize]
    }

    /// Knuth's algorithm, up to the goal or the `horizon`. `lengths` are by link.
    pub fn search(&self, lengths: &[Units], combine: Combine, horizon: Units) -> Distances {
        let mut found = Distances { of: vec![horizon; self.vertices.len()], last_arcs: vec![0; self.vertices.len()] };
        let mut missing: Vec<_> = self.arcs.iter().map(|arc| arc.tails.len() as u32).collect();
        let mut heap = BinaryHeap::new();
        let mut settled = self.vertices.len();
        while settled != GOAL {
            for &number in &self.readers[settled] {
                missing[number as usize] = missing[number as usize].saturating_sub(1);
                if missing[number as usize] > 0 {
                    continue;
                }
                let arc = &self.arcs[number as usize];
                let tails = self.tails(arc).iter().map(|&tail| found.of[tail as usize]);
                let before: Units = if combine == Combine::Sum { tails.sum() } else { tails.max().unwrap_or(0) };
                let distance = before + arc.link.map_or(0, |link| lengths[link as usize]);
                if distance < found.of[arc.head as usize] {
                    found.of[arc.head as usize] = distance;
                    found.last_arcs[arc.head as usize] = number;
                    heap.push(Reverse((distance, arc.head as usize)));
                }
            }
            let mut queued = std::iter::from_fn(|| heap.pop());
            let Some(Reverse((_, next))) = queued.find(|&Reverse((distance, vertex))| distance == found.of[vertex])
            else {
                break;
            };
            settled = next;
        }
        let most = found.of[GOAL];
        for distance in &mut found.of {
            *distance = most.min(*distance);
        }
        found
    }

    /// The numbers of the arcs by which a search has reached the goal.
    pub fn derivation(&self, distances: &Distances) -> Vec<usize> {
        let mut arcs = vec![distances.last_arcs[GOAL] as usize];
        let mut next = 0;
        while let Some(&number) = arcs.get(next) {
            arcs.extend(self.tails(&self.arcs[number]).iter().map(|&tail| distances.last_arcs[tail as usize] as usize));
            next += 1;
        }
        arcs
    }

    /// By vertex: bounds that give the goal its distance, and are otherwise as low as `lengths` allow. They are above zero only
    /// near the goal, so they make a short witness, and leave most costs to other goals.
    pub fn least_bounds(&self, lengths: &[Units], distances: &Distances) -> Vec<Units> {
        let mut bounds = vec![0; self.vertices.len()];
        bounds[GOAL] = distances.of[GOAL];
        let mut heap = BinaryHeap::from([(bounds[GOAL], GOAL)]);
        while let Some((bound, head)) = heap.pop() {
            if bound < bounds[head] {
                continue;
            }
            for arc in self.arcs_into(head) {
                let tails = self.tails(arc).iter().map(|&tail| tail as usize);
                let length = arc.link.map_or(0, |link| lengths[link as usize]);
                let mut lacking = bound - length - tails.clone().map(|tail| bounds[tail]).sum::<Units>();
                let mut room: Units = tails.clone().map(|tail| distances.of[tail] - bounds[tail]).sum();
                // Each tail takes its share of what is lacking, by the room that it has.
                for tail in tails {
                    let own_room = distances.of[tail] - bounds[tail];
                    if lacking > 0 && own_room > 0 {
                        let share = (lacking as u128 * own_room as u128).div_ceil(room as u128) as Units;
                        bounds[tail] += share;
                        heap.push((bounds[tail], tail));
                        lacking -= share;
                        room -= own_room;
                    }
                }
            }
        }
        bounds
    }

    /// By link: the most by which one of its arcs undercuts `bounds`.
    pub fn weights(&self, bounds: &[Units]) -> Vec<Units> {
        let mut weights = vec![0; self.links.len()];
        for (head, &bound) in bounds.iter().enumerate().filter(|&(_, &bound)| bound > 0) {
            for arc in self.arcs_into(head) {
                if let Some(link) = arc.link {
                    let given: Units = self.tails(arc).iter().map(|&tail| bounds[tail as usize]).sum();
                    weights[link as usize] = weights[link as usize].max(bound - given);
                }
            }
        }
        weights
    }

    /// Those that are above zero, by the vertices of the program.
    pub fn listed(&self, bounds: &[Units]) -> Vec<(Vertex, Units)> {
        self.vertices.iter().copied().zip(bounds.iter().copied()).filter(|&(_, bound)| bound > 0).collect()
    }
}
