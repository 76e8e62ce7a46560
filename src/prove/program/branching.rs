//! The choice to branch on: by what its branches have gained before, and by a few pivots on each while that is little known.

use rustc_hash::FxHashMap;

use super::master::Master;
use crate::certificate::model::Column;
use crate::error::Error;
use crate::ilp::growing::{Corner, Point};

/// A value this near to 0 or 1 counts as that.
const INTEGRALITY: f64 = 1e-9;
const PROBED_CHOICES: usize = 6;
const PIVOTS_OF_PROBE: i32 = 20;
/// What a choice gains is taken on trust after so many trials.
const TRUSTED_AFTER: u32 = 2;
/// Each branch counts as closing at least this share of the gap, so that the other still matters.
const LEAST_SHARE: f64 = 1e-4;

pub fn is_fractional(value: f64) -> bool {
    value.min(1.0 - value) > INTEGRALITY
}

/// The gains of the branches to 0 and to 1, for each unit by which the value had to move.
#[derive(Clone, Copy, Default)]
struct Record {
    totals: [f64; 2],
    trials: u32,
}

#[derive(Default)]
pub struct Brancher {
    records: FxHashMap<Column, Record>,
}

/// A node whose LP is solved. Figures are the LP's.
pub struct Solved<'a> {
    pub point: &'a Point,
    pub values: &'a [f64],
    pub corner: Option<&'a Corner>,
    pub objective: f64,
    /// From there to the cutoff.
    pub gap: f64,
}

impl Solved<'_> {
    fn score(&self, gains: [f64; 2]) -> f64 {
        gains.iter().map(|gain| (gain / self.gap).clamp(LEAST_SHARE, 1.0)).product()
    }
}

/// By choice: the prices that pull it up or down. One that has none plays no part in the bound.
fn tensions(master: &Master, prices: &[f64]) -> Vec<f64> {
    let mut tensions = vec![0.0; master.program.costs.len()];
    for constraint in master.constraints.iter().filter(|constraint| prices[constraint.row.0] > 0.0) {
        for &(choice, by) in &constraint.lemma.row.terms {
            tensions[choice as usize] += prices[constraint.row.0] * by.abs() as f64 / constraint.scale;
        }
    }
    for flow in &master.flows {
        for (&link, row) in &flow.links {
            tensions[flow.commodity.links[link].choice as usize] += prices[row.0];
        }
    }
    tensions
}

impl Brancher {
    pub fn learn(&mut self, choice: Column, value: f64, gains: [f64; 2]) {
        let record = self.records.entry(choice).or_default();
        record.totals[0] += gains[0].max(0.0) / value;
        record.totals[1] += gains[1].max(0.0) / (1.0 - value);
        record.trials += 1;
    }

    fn probe(master: &mut Master, node: &Solved, choice: Column) -> Result<[f64; 2], Error> {
        let mut gains = [0.0; 2];
        for is_on in [false, true] {
            master.fix(choice, Some(is_on))?;
            gains[usize::from(is_on)] = (master.lp.solve(PIVOTS_OF_PROBE)? - node.objective).min(node.gap);
            master.lp.go_to(node.corner)?;
        }
        master.fix(choice, None)?;
        Ok(gains)
    }

    /// `None` if no value is fractional.
    pub fn choose(&mut self, master: &mut Master, node: &Solved) -> Result<Option<Column>, Error> {
        let tensions = tensions(master, &node.point.prices);
        let mut candidates = Vec::new();
        for (choice, &value) in (0..).zip(node.values) {
            if is_fractional(value) && !master.fixings().contains_key(&choice) {
                let slopes = match self.records.get(&choice) {
                    Some(record) => record.totals.map(|total| total / f64::from(record.trials)),
                    None => [tensions[choice as usize].min(node.gap); 2],
                };
                let balance = value * (1.0 - value);
                candidates.push((choice, node.score([slopes[0] * value, slopes[1] * (1.0 - value)]), balance));
            }
        }
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.2.total_cmp(&a.2)));
        let mut best = None;
        for (choice, mut score, _) in candidates.into_iter().take(PROBED_CHOICES) {
            if self.records.get(&choice).is_none_or(|record| record.trials < TRUSTED_AFTER) {
                let gains = Self::probe(master, node, choice)?;
                self.learn(choice, node.values[choice as usize], gains);
                score = node.score(gains);
            }
            if best.is_none_or(|(_, highest)| score > highest) {
                best = Some((choice, score));
            }
        }
        Ok(best.map(|(choice, _)| choice))
    }
}
