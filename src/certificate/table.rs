//! A table of lower bounds on what it costs to have each connected set at each site.
//!
//! If no step of the recurrence gives less than the table says, then by induction no series of steps does.

use rustc_hash::FxHashMap;

use super::grid::{Grid, Units};
use super::model::Recurrence;
use super::reader::Reader;
use crate::algo::bits::{self, Bits};
use crate::error::InputError;

/// Returns the bound on the cost of the goals.
pub fn check(reader: &mut Reader, recurrence: &Recurrence, grid: Grid) -> Result<i128, InputError> {
    let mut table = FxHashMap::<Bits, Vec<Units>>::default();
    reader.expect("table")?;
    for set in recurrence.sets()? {
        reader.number("the next connected set", set..=set)?;
        let bounds = (0..recurrence.sites).map(|_| reader.units()).collect::<Result<Vec<_>, _>>()?;
        let mut holds = recurrence.start(set).is_none_or(|site| bounds[site] == 0);
        for hop in recurrence.hops(set) {
            holds &= bounds[hop.to] <= bounds[hop.from] + grid.floor(hop.cost);
        }
        let merging_sites = recurrence.merging_sites(set);
        bits::for_each_split(&recurrence.neighbours, set, &mut |part| {
            let [left, right] = [part, set & !part].map(|part| &table[&part]);
            holds &= merging_sites.iter().all(|&site| bounds[site] <= left[site] + right[site]);
        });
        reader.require(holds, "a step of the recurrence gives less than this line says")?;
        table.insert(set, bounds);
    }
    Ok(recurrence.goals().map(|set| i128::from(table[&set][recurrence.goal_site])).sum())
}
