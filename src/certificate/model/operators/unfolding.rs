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
/// No copy is begun once all together hold each result so many times, and so many results in any case.
const COPIES_PER_RESULT: usize = 8;
const LEAST_COPIES: usize = 2000;
const RESULT_LIMIT: usize = 50_000;

struct Duplicate {
    parent: usize,
    shared: FixedBitSet,
    /// Whether the shared results are free here. Replicas are many, and would each copy all that they read.
    is_shallow: bool,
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
    duplicates: Vec<Option<Duplicate>>,
    /// The copy of an input, by the copy that reads it, the first of its reader's peers, and its place.
    copies: FxHashMap<(usize, OperatorId, usize), usize>,
    /// By copy and result: its vertex on the first node.
    firsts: FxHashMap<(usize, ResultId), Vertex>,
    unfinished: VecDeque<(usize, ResultId)>,
}

fn upstream(space: &Space, result: ResultId) -> FixedBitSet {
    let mut seen = FixedBitSet::with_capacity(space.makers.len());
    let mut open = vec![result];
    while let Some(result) = open.pop() {
        if !seen.put(result.index()) {
            open.extend(space.makers[result].iter().flat_map(|&maker| &space.inputs[maker]));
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
            upstream: space.results().map(|result| upstream(space, result)).collect(),
            duplicates: vec![None, None],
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

    fn gathers(&self, id: OperatorId) -> bool {
        !self.space.gathered_by(id).is_empty()
    }

    /// Makers of one result are *peers*, and share their copies. Within a copy, a derivation makes a result at most once from
    /// inputs that cannot depend on it. So it enters each copy at most once.
    fn copy_of_input(&mut self, parent: usize, id: OperatorId, place: usize) -> usize {
        let is_shallow = self.gathers(id);
        let peers = match self.space.output[id] {
            Some(made) if !is_shallow => {
                self.space.makers[made].iter().copied().filter(|&it| !self.gathers(it)).collect()
            }
            _ => vec![id],
        };
        let copy = *self.copies.entry((parent, peers[0], place)).or_insert(self.duplicates.len());
        if copy == self.duplicates.len() {
            let mut shared = FixedBitSet::with_capacity(self.upstream.len());
            for peer in peers {
                shared.union_with(&self.overlap(&self.inputs(peer), place));
            }
            self.duplicates.push(Some(Duplicate { parent, shared, is_shallow }));
        }
        copy
    }

    /// The first vertex of `result` in `copy`. `None` if it is free there.
    fn first(&mut self, program: &mut Program, copy: usize, result: ResultId) -> Option<Vertex> {
        let mut layer = copy;
        while let Some(Duplicate { parent, shared, is_shallow }) = &self.duplicates[layer] {
            match (shared.contains(result.index()), is_shallow) {
                (true, true) => return None,
                (true, false) => break,
                (false, _) => layer = *parent,
            }
        }
        Some(*self.firsts.entry((copy, result)).or_insert_with(|| {
            self.unfinished.push_back((copy, result));
            program.vertices(self.nodes, layer as u32)
        }))
    }

    fn add_runs(&mut self, program: &mut Program, copy: usize, id: OperatorId, head: impl Fn(NodeId) -> Vertex) {
        let inputs = self.inputs(id);
        let depends_on = |made: ResultId| inputs.iter().any(|&input| self.upstream[input].contains(made.index()));
        let has_room = self.firsts.len() < LEAST_COPIES.max(COPIES_PER_RESULT * self.upstream.len());
        let may_copy = copy != FLAT && has_room && !self.space.output[id].is_some_and(depends_on);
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
            firsts.extend(self.first(program, own_copy, input));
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
