//! The first-order method against the simplex method.

use super::*;
use crate::algo::random::Random;

const COLUMNS: usize = 40;

/// Costs that differ by up to a factor of 1,000, with covers, implications, choices and a knapsack.
fn program(seed: u64) -> (Vec<f64>, Start) {
    let mut random = Random::new(seed);
    let costs = (0..COLUMNS).map(|_| libm::pow(10.0, random.real(0.0, 3.0))).collect();
    let mut columns = |count| random.sample(COLUMNS, count).into_iter().map(|it| it as u32).collect::<Vec<_>>();
    let mut rows: Vec<_> = (0..40).map(|_| Row::at_least_one(columns(3))).collect();
    rows.extend((0..10).map(|_| Row::at_least(columns(2).into_iter().zip([1, -1]).collect(), 0)));
    rows.extend((0..3).map(|_| Row::exactly(columns(5).into_iter().map(|column| (column, 1)).collect(), 1)));
    rows.push(Row::real_at_least(columns(12).into_iter().map(|column| (column, -0.3)), -1.0));
    (costs, Start::new(rows))
}

fn lp(costs: &[f64], start: &Start, is_first_order: bool) -> Lp<'static> {
    let pivoting = Pivoting { exact_edge_weights: true, pivots_of_probe: 1 };
    let limits = Limits { deadline: Deadline::after_work(u32::MAX), threads: 1, seed: 0 };
    let setup = Setup { costs: costs.to_vec(), typical_cost: 3000.0, is_first_order, pivoting, limits };
    Lp::new(setup, start, Arc::new(|| true)).unwrap()
}

#[test]
fn the_first_order_bound_nears_the_optimum_from_below_and_passes_any_cutoff_where_there_is_none() {
    const CUTOFF: f64 = 1e5;
    let (mut feasible, mut infeasible) = (0, 0);
    for seed in 0..60 {
        let (costs, start) = program(seed);
        let mut fixed = vec![None; COLUMNS];
        fixed[..seed as usize % 12].fill(Some(seed % 2 == 0));
        let optimum = lp(&costs, &start, false).solve(&fixed, CUTOFF).unwrap().bound;
        let mut first_order = lp(&costs, &start, true);
        let bounds = (0..20).map(|_| first_order.solve(&fixed, CUTOFF).unwrap().bound);
        let bound = bounds.fold(0.0, f64::max);
        if optimum < CUTOFF {
            assert!((0.99 * optimum..=optimum * (1.0 + 1e-9)).contains(&bound), "seed {seed}: {bound} {optimum}");
            let rough = first_order.solve(&fixed, CUTOFF).unwrap();
            let exact = first_order.solve_exactly(rough, &fixed, 1.001 * optimum + 1e3).unwrap().bound;
            assert!((exact / optimum - 1.0).abs() < 1e-7, "seed {seed}: {exact} {optimum}");
            feasible += 1;
        } else {
            assert!(bound >= CUTOFF, "seed {seed}: {bound}");
            infeasible += 1;
        }
    }
    assert!(feasible > 20 && infeasible > 3, "{feasible} {infeasible}");
}
