//! Cover rows: of some choices that pass a limit together, not all can be made. Each follows from its limit by rounding.

use std::rc::Rc;

use super::dual::{Lemma, ROUNDING_BITS, Reason};
use crate::certificate::grid::Units;
use crate::certificate::model::{Column, Row};

/// A row that is violated by less is not worth its place in the LP.
const WORTH_ADDING: f64 = 0.05;

/// The choices with the highest values that pass the limit, without any that are not needed for that.
fn cover(limit: &Row, values: &[f64]) -> Option<Vec<(Column, Units)>> {
    let value = |choice: Column| values[choice as usize];
    let mut items: Vec<_> = limit.terms.iter().map(|&(choice, by)| (choice, -by)).collect();
    items.retain(|&(choice, _)| value(choice) > 0.0);
    let regret = |&(choice, load): &(Column, Units)| (1.0 - value(choice)) / load as f64;
    items.sort_by(|a, b| regret(a).total_cmp(&regret(b)));
    let mut excess = limit.side;
    let last = items.iter().position(|&(_, load)| {
        excess += load;
        excess > 0
    })?;
    items.truncate(last + 1);
    items.sort_by(|a, b| value(a.0).total_cmp(&value(b.0)).then(a.1.cmp(&b.1)));
    items.retain(|&(_, load)| {
        let is_needed = load >= excess;
        if !is_needed {
            excess -= load;
        }
        is_needed
    });
    Some(items)
}

/// The limit is divided by the largest load of a cover. Loads are then rounded down, but those of the cover up to 1.
pub fn separate(limit: &Rc<Lemma>, values: &[f64]) -> Option<Lemma> {
    let is_limit = limit.row.side < 0 && limit.row.terms.iter().all(|&(_, by)| by < 0);
    if !is_limit || !matches!(limit.reason, Reason::Program(_)) {
        return None;
    }
    let cover = cover(&limit.row, values)?;
    let one: i128 = 1 << ROUNDING_BITS;
    let largest = cover.iter().map(|&(_, load)| load).max()?;
    let multiplier = (one as u128).div_ceil(largest as u128) as i128;
    let mut room = multiplier * i128::from(-limit.row.side);
    let mut terms = Vec::new();
    for &(choice, by) in &limit.row.terms {
        let load = multiplier * i128::from(-by);
        if load >= one {
            terms.push((choice, -(load / one) as Units));
        } else if cover.contains(&(choice, -by)) {
            terms.push((choice, -1));
            room += one - load;
        }
    }
    let row = Row { terms, side: -(room / one) as Units };
    let left: f64 = row.terms.iter().map(|&(choice, by)| by as f64 * values[choice as usize]).sum();
    (left + WORTH_ADDING < row.side as f64)
        .then(|| Lemma { row, reason: Reason::Rounding { of: limit.clone(), multiplier } })
}
