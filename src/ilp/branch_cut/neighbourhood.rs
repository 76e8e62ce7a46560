//! A short search of its own among few columns: those of the best solution, and those that an LP uses or hardly prices.
//! It looks for better solutions, and proves nothing.

use std::sync::Arc;

use super::{Effort, Program, Reduced, Role, Style, VIOLATION, drop_implied, solve_from};
use crate::algo::random::Random;
use crate::error::Error;
use crate::ilp::lp::{Relaxation, Start};
use crate::ilp::{Limits, Row};

pub const FEWEST_NODES: usize = 40;
/// A column that the LP does not use is taken if its tension is below a share of the gap, which is drawn up to this.
const LARGEST_SHARE_OF_GAP: f64 = 0.01;

/// The program with an infinite cost on all other columns.
struct Neighbourhood<'a> {
    program: &'a dyn Program,
    costs: Vec<f64>,
    most_nodes: usize,
}

impl Program for Neighbourhood<'_> {
    fn costs(&self) -> &[f64] {
        &self.costs
    }

    fn separate(&self, values: &[f64], _: Effort, random: &mut Random) -> Vec<Row> {
        self.program.separate(values, Effort::Node, random)
    }

    fn round(&self, values: &[f64], _: Effort, random: &mut Random) {
        let is_decided = |column: usize| values[column].fract() == 0.0 || self.role(column) == Role::Implied;
        if (0..values.len()).all(is_decided) {
            self.program.round(values, Effort::Node, random);
        }
    }

    fn best_cost(&self) -> f64 {
        self.program.best_cost()
    }

    fn unit(&self) -> f64 {
        self.program.unit()
    }

    fn bounded(&self, _: f64) {}

    fn is_proved(&self) -> bool {
        self.program.is_proved()
    }

    fn importance(&self, column: usize) -> f64 {
        self.program.importance(column)
    }

    /// It dives, and probes nothing.
    fn style(&self) -> Style {
        Style {
            dive_share: 1.0,
            root_patience: 1,
            most_nodes: self.most_nodes,
            probed_columns: 1,
            trusted_after: 0,
            ..self.program.style()
        }
    }

    fn role(&self, column: usize) -> Role {
        self.program.role(column)
    }
}

/// `relaxation` is that of an LP of `reduced` with these `rows`.
pub fn search(
    reduced: &Reduced,
    rows: &[Arc<Row>],
    relaxation: &Relaxation,
    most_nodes: usize,
    limits: Limits,
    random: &mut Random,
) -> Result<(), Error> {
    let program = reduced.program;
    let (Some(values), Some(best)) = (&relaxation.values, program.best_values()) else { return Ok(()) };
    let reach = (reduced.cutoff() - relaxation.bound) * LARGEST_SHARE_OF_GAP * random.real(0.0, 1.0).powi(2);
    let is_kept = |column: usize| {
        let is_favoured = values[column] > VIOLATION || relaxation.tension[column] < reach;
        is_favoured || best[reduced.original[column] as usize] > 0.5 || reduced.roles[column] == Role::Implied
    };
    let mut kept: Vec<bool> = (0..values.len()).map(is_kept).collect();
    drop_implied(rows, &mut kept);
    if 2 * kept.iter().filter(|&&is_kept| is_kept).count() > kept.len() {
        // It would be about as hard as the tree itself.
        return Ok(());
    }
    let mut costs = vec![f64::INFINITY; program.costs().len()];
    for column in (0..kept.len()).filter(|&column| kept[column]) {
        costs[reduced.original[column] as usize] = reduced.costs[column];
    }
    let original = |column: u32| kept[column as usize].then(|| reduced.original[column as usize]);
    let start = Start::new(rows.iter().filter_map(|row| row.renumbered(original)).collect());
    let limits = Limits { threads: 1, seed: random.word(), ..limits };
    solve_from(&Neighbourhood { program, costs, most_nodes }, &start, limits)?;
    Ok(())
}
