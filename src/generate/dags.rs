//! Random DAGs of operators, without SQL.

use super::tighten::tighten;
use super::{Draft, MIGRATION_HORIZON, rounded};
use crate::algo::random::Random;
use crate::error::InputError;
use crate::format::document::{MigrationDoc, OperatorDoc};
use crate::format::json::Pairs;

const OPERATOR_LIMIT: usize = 200_000;
const CPU_PER_TUPLE: f64 = 0.01;
/// Milliseconds, as in the default cost model.
const JOIN_LATENCY: f64 = 2.0;
const SELECT_LATENCY: f64 = 0.2;
/// An operator with several inputs keeps this many seconds of them as its state.
const WINDOW: f64 = 10.0;

struct Builder<'a> {
    fan_in: usize,
    selectivity: f64,
    overlap: f64,
    random: &'a mut Random,
    operators: Vec<OperatorDoc>,
    /// By depth, the longest path from a source: places in `operators`.
    layers: Vec<Vec<usize>>,
}

/// Four significant digits, however far the rates have fallen.
fn shortened(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

impl Builder<'_> {
    /// A source at depth 0. Otherwise an existing operator with chance `overlap`, or else a new one.
    fn input(&mut self, depth: usize) -> Result<usize, InputError> {
        let is_shared = depth == 0 || (!self.layers[depth].is_empty() && self.random.chance(self.overlap));
        if is_shared { Ok(*self.random.pick(&self.layers[depth])) } else { self.operator(depth) }
    }

    fn operator(&mut self, depth: usize) -> Result<usize, InputError> {
        if self.operators.len() > OPERATOR_LIMIT {
            let cause = format!("the DAG would have over {OPERATOR_LIMIT} operators; lower the size, depth or fan-in");
            return Err(InputError::new("", cause));
        }
        let mut inputs = vec![self.input(depth - 1)?];
        for _ in 1..self.random.between(1, self.fan_in) {
            let lower = self.random.below(depth);
            inputs.push(self.input(lower)?);
        }
        inputs.sort_unstable();
        inputs.dedup();
        let inputs: Vec<_> = inputs.into_iter().map(|input| &self.operators[input]).collect();
        let rate: f64 = inputs.iter().filter_map(|input| input.rate).sum();
        let flow: f64 = inputs.iter().filter_map(|input| Some(input.rate? * input.width?)).sum();
        let is_join = inputs.len() > 1;
        let operator = OperatorDoc {
            id: format!("op{}", self.operators.len() - self.layers[0].len()),
            op: if is_join { "join" } else { "select" }.into(),
            inputs: inputs.iter().map(|input| input.id.clone()).collect(),
            rate: Some(shortened(rate * self.selectivity * self.random.real(0.5, 1.5))),
            width: Some(rounded(flow / rate)),
            cpu: Some(shortened(rate * CPU_PER_TUPLE)),
            latency: Some(if is_join { JOIN_LATENCY } else { SELECT_LATENCY }),
            state: is_join.then(|| shortened(flow * WINDOW)),
            ..OperatorDoc::default()
        };
        self.layers[depth].push(self.operators.len());
        self.operators.push(operator);
        Ok(self.operators.len() - 1)
    }
}

/// Each sink reads an operator of its own, `depth` operators from the sources. An operator has 1 to `fan-in` inputs,
/// and sends on `selectivity` of the bytes that it gets, give or take a half.
pub fn random(draft: &mut Draft) -> Result<(), InputError> {
    let sites = draft.linked_sites()?;
    let knobs = draft.knobs;
    let depth = knobs.depth.unwrap_or(3);
    let fan_in = knobs.fan_in.unwrap_or(2);
    let streams = knobs.streams.unwrap_or((draft.size / 2).max(2 * fan_in));
    let random = &mut draft.random;
    let source = |index: usize| OperatorDoc {
        id: format!("S{index}"),
        op: "source".into(),
        at: Some(sites.pick(random)),
        rate: Some(random.between(20, 100) as f64),
        width: Some(*random.pick(&[16.0, 32.0, 64.0])),
        ..OperatorDoc::default()
    };
    let operators = (0..streams).map(source).collect();
    let mut layers = vec![Vec::new(); depth + 1];
    layers[0].extend(0..streams);
    let selectivity = knobs.selectivity.unwrap_or(0.6);
    let overlap = knobs.overlap.unwrap_or(0.3);
    let mut builder = Builder { fan_in, selectivity, overlap, random, operators, layers };
    let roots = (0..draft.size).map(|_| builder.operator(depth)).collect::<Result<Vec<_>, _>>()?;
    let mut operators = builder.operators;
    let current = operators[streams..].iter().map(|operator| (operator.id.clone(), sites.pick(random))).collect();
    for (index, root) in roots.into_iter().enumerate() {
        let inputs = vec![operators[root].id.clone()];
        let at = Some(sites.pick(random));
        operators.push(OperatorDoc {
            id: format!("q{index}"),
            op: "sink".into(),
            inputs,
            at,
            ..OperatorDoc::default()
        });
    }
    draft.doc.migration =
        Some(MigrationDoc { horizon: Some(MIGRATION_HORIZON), current: Pairs(current), ..MigrationDoc::default() });
    draft.doc.operators = operators;
    draft.doc.network = sites.network;
    tighten(draft)
}
