//! Small cuts in a network with fractional capacities, for finding violated rows.

/// Flows below this are rounding noise of the LP solver.
const NOISE: f64 = 1e-9;

pub struct FlowNetwork {
    /// Arc `2k` is the k-th arc added, and `2k + 1` is its reverse.
    heads: Vec<u32>,
    capacities: Vec<f64>,
    leaving: Vec<Vec<u32>>,
}

impl FlowNetwork {
    pub fn new(vertices: usize) -> Self {
        Self { heads: Vec::new(), capacities: Vec::new(), leaving: vec![Vec::new(); vertices] }
    }

    pub fn add(&mut self, from: usize, to: usize, capacity: f64) {
        for (tail, head, capacity) in [(from, to, capacity), (to, from, 0.0)] {
            self.leaving[tail].push(self.heads.len() as u32);
            self.heads.push(head as u32);
            self.capacities.push(capacity);
        }
    }

    /// The sink's side of a least cut, as small as it can be, if less than `enough` can flow from `source`.
    pub fn cut_below(&self, source: usize, sink: usize, enough: f64) -> Option<Vec<usize>> {
        let mut residual = self.capacities.clone();
        let mut flow = 0.0;
        while flow < enough {
            // Search backwards from the sink, so that a failed search lists the sink's side.
            let mut onward = vec![None; self.leaving.len()];
            let (mut side, mut next) = (vec![sink], 0);
            while next < side.len() && onward[source].is_none() {
                for &arc in &self.leaving[side[next]] {
                    let (tail, toward_sink) = (self.heads[arc as usize] as usize, arc as usize ^ 1);
                    if tail != sink && onward[tail].is_none() && residual[toward_sink] > NOISE {
                        onward[tail] = Some(toward_sink);
                        side.push(tail);
                    }
                }
                next += 1;
            }
            if onward[source].is_none() {
                return Some(side);
            }
            let path = || std::iter::successors(onward[source], |&arc| onward[self.heads[arc] as usize]);
            let added = path().map(|arc| residual[arc]).fold(f64::INFINITY, f64::min);
            for arc in path() {
                residual[arc] -= added;
                residual[arc ^ 1] += added;
            }
            flow += added;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algo::random::Random;

    #[test]
    fn finds_a_least_cut_exactly_when_one_is_small() {
        for seed in 0..200 {
            let mut random = Random::new(seed);
            let arcs: Vec<_> =
                (0..14).map(|_| (random.below(6), random.below(6), random.below(4) as f64 / 4.0)).collect();
            let mut network = FlowNetwork::new(6);
            arcs.iter().for_each(|&(from, to, capacity)| network.add(from, to, capacity));
            let into = |side: usize| -> f64 {
                arcs.iter().filter(|arc| side >> arc.0 & 1 == 0 && side >> arc.1 & 1 == 1).map(|arc| arc.2).sum()
            };
            let least = (32..64).step_by(2).map(into).fold(f64::INFINITY, f64::min);
            let found = network.cut_below(0, 5, 0.6).map(|side| into(side.iter().map(|vertex| 1 << vertex).sum()));
            assert_eq!(found, (least < 0.6).then_some(least));
        }
    }
}
