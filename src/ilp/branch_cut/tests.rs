//! Branch and cut against listing every point, on programs whose rows it learns only by asking.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::*;
use crate::algo::deadline::Deadline;

const COLUMNS: usize = 13;

struct Hidden {
    costs: Vec<f64>,
    rows: Vec<Row>,
    best: Mutex<f64>,
    bounds: Mutex<Vec<f64>>,
    asked_below_root: AtomicUsize,
    style: Style,
}

impl Hidden {
    /// Covering rows, conflicts and a knapsack. Costs are integers for even seeds.
    fn new(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let costs = (0..COLUMNS)
            .map(|_| if seed.is_multiple_of(2) { random.between(4, 9) as f64 } else { random.real(4.0, 9.0) });
        let costs: Vec<_> = costs.collect();
        let mut columns = |count| random.sample(COLUMNS, count).into_iter().map(|it| it as u32).collect::<Vec<_>>();
        let mut rows: Vec<_> = (0..30).map(|_| Row::at_least_one(columns(3))).collect();
        rows.extend((0..seed % 12).map(|_| Row::not_all(&columns(2))));
        rows.push(Row::real_at_least(columns(6).into_iter().map(|column| (column, -0.3)), -1.0));
        let best = Mutex::new(1000.0);
        let style = match seed % 3 {
            0 => Style::SPARSE,
            1 => Style { first_order_from: 0, ..Style::SPARSE },
            _ => Style::DENSE,
        };
        Self { costs, rows, best, bounds: Mutex::default(), asked_below_root: AtomicUsize::new(0), style }
    }

    fn cost(&self, values: &[f64]) -> Option<f64> {
        self.rows
            .iter()
            .all(|row| row.shortfall(values) < 1e-9)
            .then(|| values.iter().zip(&self.costs).map(|(a, b)| a * b).sum())
    }

    fn by_listing(&self) -> f64 {
        let point = |set: u32| (0..COLUMNS).map(|column| f64::from(set >> column & 1)).collect::<Vec<_>>();
        (0..1 << COLUMNS).filter_map(|set| self.cost(&point(set))).fold(1000.0, f64::min)
    }
}

impl Program for Hidden {
    fn costs(&self) -> &[f64] {
        &self.costs
    }

    fn separate(&self, values: &[f64], effort: Effort, _: &mut Random) -> Vec<Row> {
        self.asked_below_root.fetch_add(usize::from(effort == Effort::Node), Ordering::Relaxed);
        self.rows.iter().filter(|row| row.shortfall(values) > VIOLATION).take(3).cloned().collect()
    }

    /// The least that the contract allows, so that the search must find each solution itself.
    fn round(&self, values: &[f64], _: Effort, _: &mut Random) {
        let mut best = self.best.lock().unwrap();
        if values.iter().all(|value| value.fract() == 0.0)
            && let Some(cost) = self.cost(values)
        {
            *best = best.min(cost);
        }
    }

    fn best_cost(&self) -> f64 {
        *self.best.lock().unwrap()
    }

    /// Any values serve as the middle of a neighbourhood.
    fn best_values(&self) -> Option<Vec<f64>> {
        Some(vec![0.0; self.costs.len()])
    }

    fn unit(&self) -> f64 {
        f64::from(self.costs.iter().all(|cost| cost.fract() == 0.0))
    }

    fn bounded(&self, bound: f64) {
        self.bounds.lock().unwrap().push(bound);
    }

    fn style(&self) -> Style {
        self.style
    }
}

fn limits(work: u32, threads: usize) -> Limits {
    Limits { deadline: Deadline::after_work(work), threads, seed: 0 }
}

#[test]
fn finds_and_proves_what_listing_finds() {
    let mut branched = 0;
    let mut infeasible = 0;
    for seed in 0..180 {
        let program = Hidden::new(seed);
        let bound = solve(&program, Vec::new(), limits(u32::MAX, 1 + seed as usize % 2)).unwrap();
        let optimum = program.by_listing();
        assert!(
            (program.best_cost() - optimum).abs() < 1e-9 && (bound - optimum).abs() < 1e-9,
            "{seed}: {bound} {optimum}"
        );
        assert!(program.bounds.lock().unwrap().iter().all(|&bound| bound <= optimum + 1e-9), "{seed}");
        branched += usize::from(program.asked_below_root.load(Ordering::Relaxed) > 2);
        infeasible += usize::from(optimum == 1000.0);
    }
    assert!(branched > 30 && infeasible > 3, "{branched} {infeasible}");
}

#[test]
fn a_neighbourhood_finds_a_better_solution_and_claims_no_bound() {
    let mut improved = 0;
    for seed in (1..60).step_by(2) {
        let mut program = Hidden::new(seed);
        // The columns that are in no row leave the neighbourhood small.
        program.costs.resize(3 * COLUMNS, 500.0);
        let reduced = Reduced::new(&program, (0..3 * COLUMNS as u32).collect());
        let start = Start::new(program.rows.clone());
        let limits = limits(u32::MAX, 1);
        let mut lp = reduced.lp(&start, 0.0, limits).unwrap();
        let root = lp.solve(&[None; 3 * COLUMNS], reduced.cutoff()).unwrap();
        neighbourhood::search(&reduced, &start.rows, &root, 40, limits, &mut Random::new(seed)).unwrap();
        assert!(program.best_cost() >= program.by_listing() - 1e-9 && program.bounds.lock().unwrap().is_empty());
        improved += usize::from(program.best_cost() < 1000.0);
    }
    assert!(improved > 15, "{improved}");
}

#[test]
fn without_time_it_claims_no_proof() {
    let program = Hidden::new(1);
    assert!(solve(&program, Vec::new(), limits(0, 1)).unwrap() < program.by_listing());
}

/// Twice the sum of its columns must be odd. Every LP has a solution until half of the columns are fixed, so the tree stalls.
struct Parity {
    costs: Vec<f64>,
    /// For each hand-over, whether its thread was spare.
    hand_overs: Mutex<Vec<bool>>,
    is_proved: AtomicBool,
}

impl Program for Parity {
    fn costs(&self) -> &[f64] {
        &self.costs
    }

    fn separate(&self, _: &[f64], _: Effort, _: &mut Random) -> Vec<Row> {
        Vec::new()
    }

    fn round(&self, _: &[f64], _: Effort, _: &mut Random) {}

    fn best_cost(&self) -> f64 {
        1000.0
    }

    fn bounded(&self, _: f64) {}

    fn is_proved(&self) -> bool {
        self.is_proved.load(Ordering::Relaxed)
    }

    fn try_another_method(&self, is_spare: bool, wanted: &(dyn Fn() -> bool + Sync)) {
        assert!(wanted());
        self.hand_overs.lock().unwrap().push(is_spare);
        self.is_proved.store(true, Ordering::Relaxed);
    }
}

#[test]
fn a_tree_that_stalls_hands_over_and_ends_with_the_other_proof() {
    const COUNT: i32 = 41;
    for threads in [1, 2] {
        let program = Parity {
            costs: vec![1.0; COUNT as usize],
            hand_overs: Mutex::default(),
            is_proved: AtomicBool::new(false),
        };
        let odd = Row::exactly((0..COUNT as u32).map(|column| (column, 2)).collect(), COUNT);
        assert_eq!(solve(&program, vec![odd], limits(u32::MAX, threads)).unwrap(), 1000.0);
        assert_eq!(*program.hand_overs.lock().unwrap(), [threads > 1]);
    }
}
