//! Where to draw each node: at its own coordinates, else by stress majorisation on the distances.

use crate::model::ids::NodeId;
use crate::model::network::Network;

/// About this many pairs are visited in all.
const EFFORT: usize = 200_000_000;

pub fn positions(network: &Network) -> Vec<[u16; 2]> {
    let points = network.positions.clone().unwrap_or_else(|| embed(network));
    let extreme =
        |axis: usize, pick: fn(f64, f64) -> f64| points.iter().map(|point| point[axis]).reduce(pick).unwrap_or(0.0);
    let [low, high] = [f64::min, f64::max].map(|pick| [0, 1].map(|axis| extreme(axis, pick)));
    let span = (high[0] - low[0]).max(high[1] - low[1]).max(1e-300);
    let centred = |point: &[f64; 2], axis: usize| 1000.0 * (point[axis] - (low[axis] + high[axis]) / 2.0) / span;
    points
        .iter()
        .map(|point| [500.0 + centred(point, 0), 500.0 - centred(point, 1)].map(|it| it.round() as u16))
        .collect()
}

fn embed(network: &Network) -> Vec<[f64; 2]> {
    let (count, nodes): (_, Vec<_>) = (network.len(), (0..network.len()).map(NodeId::new).collect());
    let table = network.table(&nodes, &nodes);
    let between = |at: usize| table.get(at / count, at % count).0.min(table.get(at % count, at / count).0);
    let longest = (0..count * count).map(between).filter(|it| it.is_finite()).fold(1e-300, f64::max);
    // The root and the floor keep near nodes apart, and nodes without a path go a little beyond the rest.
    let wanted: Vec<_> = (0..count * count).map(|at| 0.06 + (between(at) / longest).min(1.2).powf(0.7)).collect();
    let farthest = |from: &[usize]| {
        let nearest =
            |node: usize| from.iter().map(|&other| wanted[other * count + node]).fold(f64::INFINITY, f64::min);
        (0..count).max_by(|&a, &b| nearest(a).total_cmp(&nearest(b))).unwrap_or(0)
    };
    let west = farthest(&[0]);
    let east = farthest(&[west]);
    let north = farthest(&[west, east]);
    let from = |landmark: usize, node: usize| wanted[landmark * count + node];
    let start = |node: usize| {
        let (across, along) = libm::sincos(2.4 * node as f64);
        [(from(west, node) - from(east, node)) / 2.0 + 0.01 * along, 0.01 * across - from(north, node) / 2.0]
    };
    let mut points: Vec<_> = (0..count).map(start).collect();
    for _ in 0..(EFFORT / (count * count).max(1)).min(150) {
        for node in (0..count).filter(|_| count > 1) {
            let (mut sum, mut total) = ([0.0; 2], 0.0);
            for other in (0..count).filter(|&other| other != node) {
                let (length, apart) = (from(node, other), [0, 1].map(|axis| points[node][axis] - points[other][axis]));
                let (weight, stretch) =
                    (1.0 / (length * length), length / (apart[0].powi(2) + apart[1].powi(2)).sqrt().max(1e-9));
                (0..2).for_each(|axis| sum[axis] += weight * (points[other][axis] + stretch * apart[axis]));
                total += weight;
            }
            points[node] = sum.map(|part| part / total);
        }
    }
    points
}
