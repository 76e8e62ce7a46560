//! The ILP of `ilp-shared`, over the steps that pruning has left.

use std::collections::BTreeMap;
use std::sync::Mutex;

use good_lp::{Expression, Variable, constraint};

use super::prices::{Buyer, Market};
use crate::algo::lock;
use crate::error::Error;
use crate::ilp::{Event, Model, Solved, Values};
use crate::solve::Context;
use crate::solve::join::derivations::{Action, Costs, GIVEN};
use crate::solve::join::ledger::Forest;
use crate::solve::join::task::Parents;

/// The best tree of `buyer` over the links that are `open`, and the steps that it takes.
fn tree_over(buyer: &Buyer, open: impl Fn(usize) -> bool) -> Option<(Parents, Vec<usize>)> {
    let prices: Vec<_> =
        buyer.derivations.links.iter().map(|&link| if open(link as usize) { 0.0 } else { f64::INFINITY }).collect();
    let mut costs = Costs::default();
    buyer
        .derivations
        .run(&prices, &mut costs)
        .is_finite()
        .then(|| (buyer.derivations.tree(&costs).0, buyer.derivations.steps_taken(&costs)))
}

fn add_buyer(model: &mut Model, buyer: &Buyer, paid: &[Option<Variable>]) -> Vec<Variable> {
    let derivations = &buyer.derivations;
    let (mut surplus, mut loads) =
        (vec![Expression::default(); derivations.states], BTreeMap::<u32, Expression>::new());
    let takes: Vec<_> = derivations.steps.iter().map(|_| model.implied_binary(0.0)).collect();
    for (step, &taken) in derivations.steps.iter().zip(&takes) {
        surplus[step.output as usize] += taken;
        surplus[step.input as usize] -= taken;
        match step.action {
            Action::Merge(other) => surplus[other as usize] -= taken,
            Action::Ship { link, .. } => *loads.entry(derivations.links[link as usize]).or_default() += taken,
        }
    }
    for (surplus, state) in surplus.into_iter().zip(0..).filter(|state| state.1 != GIVEN) {
        model.add(constraint!(surplus == f64::from(state == derivations.goal)));
    }
    for (load, paid) in loads.into_iter().filter_map(|(link, load)| Some((load, paid[link as usize]?))) {
        model.add(constraint!(load <= paid));
    }
    takes
}

/// Improves the trees of the market's tasks, and returns a bound.
pub fn solve(market: &Market, forest: &mut Forest, context: &Context) -> Result<f64, Error> {
    let mut model = Model::default();
    let links = market.takers.iter().zip(&market.link_costs);
    let paid: Vec<_> = links.map(|(takers, &cost)| (!takers.is_empty()).then(|| model.binary(cost))).collect();
    let takes: Vec<_> = market.buyers.iter().map(|buyer| add_buyer(&mut model, buyer, &paid)).collect();
    let start = market.buyers.iter().zip(&takes).map(|(buyer, takes)| {
        let steps = tree_over(buyer, |link| market.best_links.binary_search(&link).is_ok())?.1;
        Some(steps.into_iter().map(|step| takes[step]).collect::<Vec<_>>())
    });
    if let Some(steps) = start.collect::<Option<Vec<_>>>() {
        model.start_from(steps.concat().into_iter().chain(market.best_links.iter().filter_map(|&link| paid[link])));
    }
    let group: Vec<_> = market.buyers.iter().map(|buyer| buyer.task).collect();
    let best = Mutex::new((market.best_cost, forest));
    let adopt = |values: &Values| {
        let mut best = lock(&best);
        let mut candidate = best.1.clone();
        for buyer in &market.buyers {
            candidate.trees[buyer.task] = tree_over(buyer, |link| paid[link].is_some_and(|paid| values.is_on(paid)))?.0;
        }
        let cost = Some(candidate.cost_of(&group)).filter(|&cost| cost < best.0)?;
        context.offer(candidate.plan(context));
        (best.0, *best.1) = (cost, candidate);
        Some(())
    };
    let solved = model.minimise(Some(market.best_cost), context.limits, &|event| match event {
        Event::Solution(values) => _ = adopt(values),
        Event::Bound(bound) if market.is_everything => context.raise_bound(bound.min(market.best_cost)),
        Event::Bound(_) => {}
    })?;
    // Pruning keeps an optimal plan, so the model has a solution.
    match solved {
        Solved::Bound(bound) => Ok(bound),
        Solved::Infeasible => Err(Error::fault("HiGHS calls the pruned join model infeasible")),
    }
}
