//! Fills the table of a recurrence in integers: each set is first merged from its parts, and then spread by its hops.

use rustc_hash::FxHashMap;

use super::{CHEAPER_POINT, Derivation, Halt, in_time};
use crate::algo::bits::{self, Bits};
use crate::algo::deadline::Deadline;
use crate::certificate::grid::{Grid, Units};
use crate::certificate::model::Recurrence;
use crate::wording::push_words;

/// No bound is above `most`.
fn bounds_of(
    recurrence: &Recurrence,
    set: Bits,
    table: &FxHashMap<Bits, Vec<Units>>,
    grid: Grid,
    most: Units,
) -> Vec<Units> {
    let mut merged = vec![most; recurrence.sites];
    bits::for_each_split(&recurrence.neighbours, set, &mut |part| {
        for ((least, left), right) in merged.iter_mut().zip(&table[&part]).zip(&table[&(set & !part)]) {
            *least = (left + right).min(*least);
        }
    });
    let mut bounds = vec![most; recurrence.sites];
    for site in recurrence.merging_sites(set) {
        bounds[site] = merged[site];
    }
    if let Some(site) = recurrence.start(set) {
        bounds[site] = 0;
    }
    let hops: Vec<_> = recurrence.hops(set).map(|hop| (hop.from, hop.to, grid.floor(hop.cost))).collect();
    let mut has_fallen = true;
    while has_fallen {
        has_fallen = false;
        for &(from, to, cost) in &hops {
            if bounds[from] + cost < bounds[to] {
                bounds[to] = bounds[from] + cost;
                has_fallen = true;
            }
        }
    }
    bounds
}

pub fn derive(
    recurrences: &[Recurrence],
    grid: Grid,
    target: Option<Units>,
    deadline: Deadline,
) -> Result<Derivation, Halt> {
    let mut text = String::new();
    let mut bound = 0;
    for recurrence in recurrences {
        let mut table = FxHashMap::default();
        text += "% table\n";
        for set in recurrence.sets()? {
            in_time(deadline)?;
            let bounds = bounds_of(recurrence, set, &table, grid, target.unwrap_or(1));
            text += &format!("% {set}");
            push_words(&mut text, &bounds);
            text.push('\n');
            table.insert(set, bounds);
        }
        bound += recurrence.goals().map(|set| i128::from(table[&set][recurrence.goal_site])).sum::<i128>();
    }
    Ok(Derivation { bound, text, obstacle: CHEAPER_POINT })
}
