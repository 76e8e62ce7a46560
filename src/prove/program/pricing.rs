//! From the prices of the LP to an exact bound on the whole program.
//!
//! The prices share out the cost of each choice among the flows that the LP has. Each commodity in turn may also take what is
//! left of any choice. If its shortest derivation then costs less than the LP has it pay, the LP gets that derivation.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::commodity::GOAL;
use super::dual::{Dual, FRACTION_BITS, Lemma, ONE, Reason};
use super::master::{LP_UNIT, Master};
use crate::certificate::grid::{MOST_UNITS, Units};
use crate::certificate::model::{Column, Combine, Row};
use crate::certificate::premises::Measure;
use crate::ilp::growing::LpRow;

/// Far above any price of a solved LP. It keeps the sums of one that has failed within their type.
const MOST_PRICE: f64 = (1u64 << 44) as f64;
/// Rounding shortens a derivation by up to a unit for each arc.
const ROUNDING: Units = 64;

pub struct Priced {
    pub dual: Dual,
    pub bound: i128,
    pub has_new_arcs: bool,
}

pub fn price(master: &mut Master, prices: &[f64]) -> Priced {
    let program = master.program;
    let price = |row: LpRow| (prices[row.0] * LP_UNIT).clamp(0.0, MOST_PRICE);
    let mut dual = Dual::default();
    for constraint in &master.constraints {
        let multiplier = (price(constraint.row) / constraint.scale * ONE as f64) as i128;
        if multiplier > 0 {
            dual.multipliers.push((constraint.lemma.clone(), multiplier));
        }
    }
    let whole = |reduced: i128| (reduced >> FRACTION_BITS).clamp(0, MOST_UNITS.into()) as Units;
    let mut spare: Vec<_> = dual.reduced_costs(program).into_iter().map(whole).collect();
    for flow in &master.flows {
        for (&link, &row) in &flow.links {
            let spare = &mut spare[flow.commodity.links[link].choice as usize];
            *spare = (*spare - price(row) as Units).max(0);
        }
    }
    for (&choice, &is_on) in master.fixings() {
        // One that is on is paid in full anyway, and one that is off can have any weight.
        spare[choice as usize] = if is_on { 0 } else { MOST_UNITS };
    }

    let mut has_new_arcs = false;
    for place in 0..master.flows.len() {
        let flow = &master.flows[place];
        let commodity = &flow.commodity;
        let paid = price(flow.balances[&GOAL]) as Units;
        if paid == 0 {
            continue;
        }
        let mut lengths: Vec<_> =
            commodity.links.iter().map(|link| spare[link.choice as usize] / link.layers).collect();
        for (&link, &row) in &flow.links {
            lengths[link] += price(row) as Units;
            spare[commodity.links[link].choice as usize] += price(row) as Units;
        }
        let distances = commodity.search(&lengths, Combine::Sum, paid);
        let bounds = commodity.least_bounds(&lengths, &distances);
        let mut terms = BTreeMap::<Column, Units>::new();
        for (link, weight) in commodity.links.iter().zip(commodity.weights(&bounds)).filter(|&(_, weight)| weight > 0) {
            spare[link.choice as usize] -= weight;
            *terms.entry(link.choice).or_default() += weight;
        }
        if bounds[GOAL] > 0 {
            let row = Row { terms: terms.into_iter().collect(), side: bounds[GOAL] };
            let reason =
                Reason::Witness { measure: Measure::Cost, goal: commodity.goal, bounds: commodity.listed(&bounds) };
            dual.multipliers.push((Rc::new(Lemma { row, reason }), ONE));
        }
        if bounds[GOAL] + ROUNDING < paid {
            for number in commodity.derivation(&distances) {
                has_new_arcs |= master.add_arc(place, number);
            }
        }
    }
    let bound = dual.bound(&dual.reduced_costs(program), master.fixings());
    Priced { dual, bound, has_new_arcs }
}
