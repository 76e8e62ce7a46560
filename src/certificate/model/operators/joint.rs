//! `joint`. A vertex is a result on a node, within one layer. Runs and sends are the arcs, and sinks the goals.
//!
//! Two inputs of an operator may depend on one result, which a plan pays for once. The operator then either combines them by
//! `Max`, or takes each but the first from a layer of its own, where a choice can be weighed again. Each sink is a goal twice:
//! in a layer that always does the former, and in one that does the latter while there is room.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Choices;
use crate::certificate::model::program::{Column, Combine, Program, Vertex};
use crate::error::InputError;
use crate::model::ids::{NodeId, OperatorId, ResultId};
use crate::model::limits::Link;
use crate::model::needs::{Need, Supply};
use crate::model::space::Space;
use crate::problem::{Instance, Problem};

const FLAT_LAYER: u32 = 0;
const COPYING_LAYER: u32 = 1;
/// No new layer is begun once all layers together hold each result so many times, and so many results in any case.
const COPIES_PER_RESULT: usize = 8;
const LEAST_COPIES: usize = 2000;
const RESULT_LIMIT: usize = 50_000;

pub fn add_joint(program: &mut Program, instance: &Instance, cap: f64) -> Result<(), InputError> {
    let data = instance.joint()?;
    let space = &data.space;
    let network = &instance.network;
    let running = instance.running(Problem::Joint)?;
    if space.makers.len() > RESULT_LIMIT {
        return Err(InputError::new("", format!("its space has over {RESULT_LIMIT} results")));
    }
    program.make_room(space.operators.len() * network.len() + space.makers.len() * data.graph.links.len())?;
    let mut choices = Choices::new(instance, &data.graph.links, cap);

    let mut runs = Vec::new();
    for (operator, id) in space.operators.iter().zip(space.ids()) {
        let origin = |node: NodeId| running?.origin_of_state(network, &data.graph, operator, (id, node));
        // State on a node that is down is lost, at no charge.
        let fetch = |node: NodeId| origin(node).filter(|&(old, _)| network.available[old]).map(|(_, route)| route);
        let own = choices.runs(program, operator, fetch);
        if operator.runs_once {
            program.at_most(1, own.iter().map(|&(_, run)| run));
        }
        for &(node, run) in &own {
            match space.output[id] {
                Some(result) => program.supply(Need::Result(result, node), Supply::Run(id), run),
                None => program.supply(Need::Sink(id), Supply::Host(node), run),
            }
        }
        runs.push(own);
    }
    let mut sends = Vec::new();
    for result in space.results() {
        let own = choices.sends(program, space.maker(result));
        for &(link, send) in &own {
            program.supply(Need::Result(result, link.to), Supply::Sender(link.from), send);
        }
        sends.push(own);
    }

    let mut layers = Layers {
        space,
        nodes: network.len(),
        runs,
        sends,
        upstream: space.results().map(|result| upstream(space, result)).collect(),
        firsts: FxHashMap::default(),
        unfinished: VecDeque::new(),
        copies: FxHashMap::default(),
    };
    for sink in space.sinks() {
        let operator = &space.operators[sink];
        let forgo = operator.value.map(|value| program.choice(value));
        for layer in [FLAT_LAYER, COPYING_LAYER] {
            let goal = program.vertices(1, layer);
            program.goal(goal, choices.deadline(operator));
            layers.add_runs(program, layer, sink, |_| goal);
            if forgo.is_some() {
                program.arc(goal, &[], forgo);
            }
        }
    }
    layers.finish(program)?;
    choices.add_limits(program);
    Ok(())
}

/// `result`, and all that it may be made from.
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

struct Layers<'a> {
    space: &'a Space,
    nodes: usize,
    /// By operator.
    runs: Vec<Vec<(NodeId, Column)>>,
    /// By result.
    sends: Vec<Vec<(&'a Link, Column)>>,
    upstream: Vec<FixedBitSet>,
    /// By layer and result: its vertex on the first node.
    firsts: FxHashMap<(u32, ResultId), Vertex>,
    unfinished: VecDeque<(u32, ResultId)>,
    /// The layer of an input, by the layer that reads it, the result that is made of it, and its place. Within a layer, a
    /// derivation makes a result at most once from inputs that cannot depend on it. So it enters each layer at most once.
    copies: FxHashMap<(u32, Option<ResultId>, usize), u32>,
}

impl Layers<'_> {
    fn first(&mut self, program: &mut Program, layer: u32, result: ResultId) -> Vertex {
        *self.firsts.entry((layer, result)).or_insert_with(|| {
            self.unfinished.push_back((layer, result));
            program.vertices(self.nodes, layer)
        })
    }

    fn add_runs(&mut self, program: &mut Program, layer: u32, id: OperatorId, head: impl Fn(NodeId) -> Vertex) {
        let space = self.space;
        let inputs = &space.inputs[id];
        let output = space.output[id];
        let overlaps = |place: usize| {
            inputs[..place].iter().any(|&earlier| !self.upstream[earlier].is_disjoint(&self.upstream[inputs[place]]))
        };
        let overlapping: Vec<_> = (0..inputs.len()).map(overlaps).collect();
        let is_in_cycle = output.is_some_and(|made| inputs.iter().any(|&it| self.upstream[it].contains(made.index())));
        let has_room = self.firsts.len() < LEAST_COPIES.max(COPIES_PER_RESULT * space.makers.len());
        // Replicas are many, and copies of all that they read would say little.
        let may_copy = layer != FLAT_LAYER && !is_in_cycle && has_room && space.gathered_by(id).is_empty();
        let combine = if overlapping.contains(&true) && !may_copy { Combine::Max } else { Combine::Sum };
        let mut firsts = Vec::new();
        for (place, &input) in inputs.iter().enumerate() {
            let mut own_layer = layer;
            if overlapping[place] && may_copy {
                let new_layer = COPYING_LAYER + 1 + self.copies.len() as u32;
                own_layer = *self.copies.entry((layer, output, place)).or_insert(new_layer);
            }
            firsts.push(self.first(program, own_layer, input));
        }
        for &(node, run) in &self.runs[id] {
            let tails: Vec<_> = firsts.iter().map(|first| first + node.0).collect();
            program.combining_arc(head(node), &tails, combine, Some(run));
        }
    }

    fn finish(mut self, program: &mut Program) -> Result<(), InputError> {
        while let Some((layer, result)) = self.unfinished.pop_front() {
            program.make_room(self.sends[result].len())?;
            let first = self.firsts[&(layer, result)];
            for &maker in &self.space.makers[result] {
                self.add_runs(program, layer, maker, |node| first + node.0);
            }
            for &(link, send) in &self.sends[result] {
                program.arc(first + link.to.0, &[first + link.from.0], Some(send));
            }
        }
        Ok(())
    }
}
