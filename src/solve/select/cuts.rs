//! `ilp-cuts`: branch and cut, with x(p, q) = 1 if query q takes the piece of provider p.
//!
//! ```text
//! minimise  Σ cost(p, q) x(p, q)
//! cover     Σ_{p holds c} x(p, q) ≥ 1                        for each query q and cell c of its region
//! cut set   Σ_{q in S} Σ_{p not in S, holds c} x(p, q) ≥ 1       for each cell c and set S of queries that want it
//! cluster   Σ_{q in S} Σ_{p not in S, holds c(q)} x(p, q) ≥ 1    for each set S, and a cell c(q) of each member
//! cycle     Σ_{(p, q) in C} x(p, q) ≤ |C| − 1                  for each cycle C of queries
//! ```
//!
//! The member of S that is served first gets all its cells from outside S, which is why a cluster row holds; cover
//! and cut-set rows are its special cases. All rows are added as they are violated. Local search gives the start,
//! and rounds LP solutions along the way. Exact, and exponential at worst.

use super::first_order::FirstOrder;
use super::incumbents::{Component, Incumbents};
use super::local_search::{OrderSearch, order_of};
use super::pieces;
use super::separation::{Layout, Support};
use crate::algo::deadline::Deadline;
use crate::algo::random::Random;
use crate::ilp::Row;
use crate::ilp::branch_cut::{self, Effort, Program};
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Stop};

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    let groups = pieces::groups(instance, context)?;
    Incumbents::new(&groups, context)
        .prove_each(|component, context| prove(instance, component, Root::Simplex, context))
}

/// `ilp-wide`: the same, after a first-order method has found the root's rows and ruled out columns.
pub fn solve_first_order(instance: &Instance, context: &Context) -> Attempt {
    let groups = pieces::groups(instance, context)?;
    Incumbents::new(&groups, context)
        .prove_each(|component, context| prove(instance, component, Root::FirstOrder, context))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Simplex,
    FirstOrder,
}

pub fn prove(instance: &Instance, component: Component, root: Root, context: &Context) -> Result<(), Stop> {
    let layout = Layout::new(instance.holdings(context.problem)?, component.group, context.deadline().part(0.1));
    let first_order = (root == Root::FirstOrder).then(|| FirstOrder::new(component, &layout, context));
    let (costs, first_rows) = first_order.as_ref().map_or_else(
        || {
            let mut search = OrderSearch::new(component.group, context.deadline().part(0.2));
            search.start_from(&order_of(component.group, &component.covers()));
            search.anneal(2, 0.0, &mut Random::new(context.seed()), |covers| component.improve(covers));
            (layout.costs.clone(), layout.entry_rows().into_iter().map(Row::at_least_one).collect())
        },
        |first_order| (first_order.useful_costs(), first_order.priced_rows()),
    );
    context.in_time()?;
    let covering = Covering { component, layout: &layout, costs, first_order, deadline: context.deadline() };
    let bound = branch_cut::solve(&covering, first_rows, context.limits)?;
    component.raise_bound(bound);
    Ok(())
}

struct Covering<'a> {
    component: Component<'a>,
    layout: &'a Layout<'a>,
    costs: Vec<f64>,
    first_order: Option<FirstOrder<'a>>,
    deadline: Deadline,
}

impl Program for Covering<'_> {
    fn costs(&self) -> &[f64] {
        &self.costs
    }

    fn separate(&self, values: &[f64], effort: Effort, random: &mut Random) -> Vec<Row> {
        let covers = self.layout.cover_rows(values);
        if !covers.is_empty() && (effort == Effort::Node || covers.len() > self.component.group.needs.len()) {
            return covers;
        }
        let mut support = Support::new(self.layout, values);
        [covers, support.cycle_rows(), support.cluster_rows(effort, random, self.deadline)].concat()
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        let order = Support::new(self.layout, values).serving_order();
        if let Some(covers) = self.layout.covers_within(values, &order) {
            self.component.improve(covers);
            // No order can beat a plan that costs what the relaxation does.
            let relaxed: f64 =
                values.iter().zip(&self.costs).filter(|it| *it.0 > 0.0).map(|(value, cost)| value * cost).sum();
            if effort == Effort::Root && self.component.cost() <= relaxed * (1.0 + 1e-9) {
                return;
            }
        }
        let mut search = OrderSearch::new(self.component.group, self.deadline);
        search.start_from(&order);
        let (sweeps, temperature) = match effort {
            _ if self.first_order.is_some() => (0, 0.0),
            Effort::Root => (6, 0.02),
            Effort::Node if search.cost() < 1.02 * self.component.cost() => (1, 0.0),
            Effort::Node => (0, 0.0),
        };
        search.anneal(sweeps, temperature, random, |covers| self.component.improve(covers));
    }

    fn assist(&self, wanted: &dyn Fn() -> bool, random: &mut Random) {
        while let Some(first_order) = self.first_order.as_ref().filter(|_| wanted()) {
            first_order.dive(random.real(-0.01, 0.01).max(0.0), random);
        }
    }

    fn best_cost(&self) -> f64 {
        self.component.cost()
    }

    fn bounded(&self, bound: f64) {
        self.component.raise_bound(bound);
    }
}
