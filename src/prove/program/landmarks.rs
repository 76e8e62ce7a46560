//! Landmark rows: a goal cannot be derived in time without one of these choices. They cut off any integer point that flows let
//! through, because they drop inputs or know nothing of deadlines.

use super::commodity::{Commodity, Distances, GOAL};
use super::dual::Lemma;
use crate::algo::sorted_set;
use crate::certificate::grid::Units;
use crate::certificate::model::{Column, Combine, Program};
use crate::certificate::premises::Measure;

/// A row is wanted if the values of its choices add up to less.
const WORTH_ADDING: f64 = 0.95;
/// In a larger commodity, no time is spent on the choices at zero.
const SMALL: usize = 20_000;

/// Switches on ever more choices, for as long as the goal stays late.
struct Search<'a> {
    commodity: &'a Commodity,
    late: Units,
    values: &'a [f64],
    is_on: Vec<bool>,
    /// Of the choices that must stay off.
    weight: f64,
}

impl Search<'_> {
    fn arrivals(&self) -> Distances {
        let links = self.commodity.links.iter();
        let times: Vec<_> =
            links.map(|link| if self.is_on[link.choice as usize] { link.time } else { self.late }).collect();
        self.commodity.search(&times, Combine::Max, self.late)
    }

    fn switch(&mut self, choices: &[Column], is_on: bool) {
        for &choice in choices {
            self.is_on[choice as usize] = is_on;
        }
    }

    fn switch_on_most(&mut self, choices: &[Column]) {
        if self.weight >= WORTH_ADDING || choices.is_empty() {
            return;
        }
        self.switch(choices, true);
        if self.arrivals().of[GOAL] == self.late {
            return;
        }
        self.switch(choices, false);
        if let &[only] = choices {
            self.weight += self.values[only as usize];
        } else {
            let (first, second) = choices.split_at(choices.len() / 2);
            self.switch_on_most(first);
            self.switch_on_most(second);
        }
    }
}

pub fn separate(program: &Program, commodity: &Commodity, values: &[f64]) -> Option<Lemma> {
    let late = program.goals[commodity.goal].latest() + 1;
    let mut search = Search { commodity, late, values, is_on: vec![false; values.len()], weight: 0.0 };
    let mut choices = sorted_set(commodity.links.iter().map(|link| link.choice));
    // What comes last stays off. So the row holds the choices that are least used, and dearest.
    let value = |choice: Column| values[choice as usize];
    choices.sort_by(|&a, &b| {
        value(b).total_cmp(&value(a)).then(program.costs[a as usize].cmp(&program.costs[b as usize]))
    });
    let (used, unused) = choices.split_at(choices.partition_point(|&choice| value(choice) > 0.0));
    search.switch_on_most(used);
    if commodity.arcs.len() <= SMALL {
        search.switch_on_most(unused);
    }
    if search.weight >= WORTH_ADDING {
        return None;
    }
    Lemma::witnessed(program, Measure::Time, commodity.goal, commodity.listed(&search.arrivals().of))
}
