//! The hypergraph of `joint`. A vertex is a result on a node, within one *copy* of the space.
//!
//! Two inputs of an operator *overlap* if they may depend on one result, which a plan pays for once. The operator then either
//! combines its inputs by `Max`, or takes the later one from a new copy. There, the results that the two share lie in a layer of
//! their own, where a choice can be weighed again. All other results stay in the layer that they had.
//!
//! Each sink is a goal twice: in the copy that always uses `Max`, and in one that makes new copies while there is room.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::certificate::model::program::{Column, Combine, Program, Vertex};
use crate::error::InputError;
use crate::model::ids::{NodeId, OperatorId, ResultId};
use crate::model::limits::Link;
use crate::model::space::Space;

const FLAT: usize = 0;
const COPYING: usize = 1;
/// No copy is begun once the copies hold this many results for each of the space. A small space may reach the least number.
const COPIES_PER_RESULT: usize = 8;
const LEAST_COPIES: usize = 2000;
const RESULT_LIMIT: usize = 50_000;

/// The copy that reads another, and the results that the two may both need.
struct Origin {
    parent: usize,
    shared: FixedBitSet,
}

pub struct Unfolding<'a> {
    space: &'a Space,
    nodes: usize,
    /// By operator.
    runs: &'a [Vec<(NodeId, Column)>],
    /// By result.
    sends: &'a [Vec<(&'a Link, Column)>],
    /// By result: itself, and all that it may be made from.
    upstream: Vec<FixedBitSet>,
    /// By copy, of which the first two have none.
    origins: Vec<Option<Origin>>,
    /// The copy of an input, by the copy that reads it, the first of its reader's peers, and its place.
    copies: FxHashMap<(usize, OperatorId, usize), usize>,
    /// By copy and result: its vertex on the first node.
    firsts: FxHashMap<(usize, ResultId), Vertex>,
    unfinished: VecDeque<(usize, ResultId)>,
}

fn upstream(space: &Space, runs: &[Vec<(NodeId, Column)>], result: ResultId) -> FixedBitSet {
    let mut seen = FixedBitSet::with_capacity(space.makers.len());
    let mut open = vec![result];
    while let Some(result) = open.pop() {
        if !seen.put(result.index()) {
            let makers = space.makers[result].iter().filter(|&&maker| !runs[maker].is_empty());
            open.extend(makers.flat_map(|&maker| &space.inputs[maker]));
        }
    }
    seen
}

impl<'a> Unfolding<'a> {
    pub fn new(
        space: &'a Space,
        nodes: usize,
        runs: &'a [Vec<(NodeId, Column)>],
        sends: &'a [Vec<(&'a Link, Column)>],
    ) -> Result<Self, InputError> {
        if space.makers.len() > RESULT_LIMIT {
            return Err(InputError::new("", "its space has over 50,000 results"));
        }
        Ok(Self {
            space,
            nodes,
            runs,
            sends,
            upstream: space.results().map(|result| upstream(space, runs, result)).collect(),
            origins: vec![None, None],
            copies: FxHashMap::default(),
            firsts: FxHashMap::default(),
            unfinished: VecDeque::new(),
        })
    }

    /// Portions come in their own order, so that the same place means the same portion in each alternative.
    fn inputs(&self, id: OperatorId) -> Vec<ResultId> {
        let mut inputs = self.space.inputs[id].clone();
        inputs.sort_by_key(|&input| self.space.maker(input).provenance.portion);
        inputs
    }

    /// The results on which both the input at `place` and an earlier one may depend.
    fn overlap(&self, inputs: &[ResultId], place: usize) -> FixedBitSet {
        let mut shared = FixedBitSet::with_capacity(self.upstream.len());
        if let Some(&input) = inputs.get(place) {
            for &earlier in &inputs[..place] {
                shared.union_with(&self.upstream[earlier]);
            }
            shared.intersect_with(&self.upstream[input]);
        }
        shared
    }

    /// Makers of one result are *peers*, and share their copies. Within a copy, a derivation makes a result at most once from
    /// inputs that cannot depend on it. So it enters each copy at most once.
    fn copy_of_input(&mut self, parent: usize, id: OperatorId, place: usize) -> usize {
        let peers = self.space.output[id].map_or(vec![id], |made| self.space.makers[made].clone());
        let copy = *self.copies.entry((parent, peers[0], place)).or_insert(self.origins.len());
        if copy == self.origins.len() {
            let mut shared = FixedBitSet::with_capacity(self.upstream.len());
            for peer in peers {
                shared.union_with(&self.overlap(&self.inputs(peer), place));
            }
            self.origins.push(Some(Origin { parent, shared }));
        }
        copy
    }

    /// The first vertex of `result` in `copy`.
    fn first(&mut self, program: &mut Program, copy: usize, result: ResultId) -> Vertex {
        let mut layer = copy;
        while let Some(origin) = self.origins[layer].as_ref().filter(|it| !it.shared.contains(result.index())) {
            layer = origin.parent;
        }
        *self.firsts.entry((copy, result)).or_insert_with(|| {
            self.unfinished.push_back((copy, result));
            program.vertices(self.nodes, layer as u32)
        })
    }

    fn add_runs(&mut self, program: &mut Program, copy: usize, id: OperatorId, head: impl Fn(NodeId) -> Vertex) {
        if self.runs[id].is_empty() {
            return;
        }
        let inputs = self.inputs(id);
        let depends_on = |made: ResultId| inputs.iter().any(|&input| self.upstream[input].contains(made.index()));
        let has_room = self.firsts.len() < LEAST_COPIES.max(COPIES_PER_RESULT * self.upstream.len());
        // Portions are many, and would each copy all that they read.
        let gathers = !self.space.gathered_by(id).is_empty();
        let may_copy = copy != FLAT && has_room && !gathers && !self.space.output[id].is_some_and(depends_on);
        let mut combine = Combine::Sum;
        let mut firsts = Vec::new();
        for (place, &input) in inputs.iter().enumerate() {
            let mut own_copy = copy;
            if !self.overlap(&inputs, place).is_clear() {
                if may_copy {
                    own_copy = self.copy_of_input(copy, id, place);
                } else {
                    combine = Combine::Max;
                }
            }
            firsts.push(self.first(program, own_copy, input));
        }
        for &(node, run) in &self.runs[id] {
            let tails: Vec<_> = firsts.iter().map(|first| first + node.0).collect();
            program.combining_arc(head(node), &tails, combine, Some(run));
        }
    }

    /// Returns its two goals.
    pub fn add_sink(&mut self, program: &mut Program, sink: OperatorId) -> [Vertex; 2] {
        [FLAT, COPYING].map(|copy| {
            let goal = program.vertices(1, copy as u32);
            self.add_runs(program, copy, sink, |_| goal);
            goal
        })
    }

    pub fn finish(mut self, program: &mut Program) -> Result<(), InputError> {
        while let Some((copy, result)) = self.unfinished.pop_front() {
            program.make_room(self.sends[result].len())?;
            let first = self.firsts[&(copy, result)];
            for &maker in &self.space.makers[result] {
                self.add_runs(program, copy, maker, |node| first + node.0);
            }
            for &(link, send) in &self.sends[result] {
                program.arc(first + link.to.0, &[first + link.from.0], Some(send));
            }
        }
        Ok(())
    }
}
