//! `ilp-cuts`: branch and cut, with x(p, q) = 1 if query q takes the piece of provider p.
//!
//! A *provider* is the source, a view or another query, and its *piece* for q is the part of q's region that it holds. A
//! *cell* is a part of a region that each provider holds in full or not at all. Queries may not feed each other in a cycle.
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
//! and cut-set rows are its special cases. The LP starts with a few rows, and the others are added as they are
//! violated. Local search improves the first plan and rounds LP solutions; `ilp-wide` dives instead. Exact, and exponential at worst.

use super::first_order::FirstOrder;
use super::incumbents::{Incumbent, Incumbents};
use super::layout::Layout;
use super::order_search::{OrderSearch, Schedule, order_of};
use super::separation::Support;
use super::{pieces, replan};
use crate::algo::deadline::Deadline;
use crate::algo::random::Random;
use crate::ilp::Row;
use crate::ilp::branch_cut::{self, Effort, Program};
use crate::problem::Instance;
use crate::solve::{Attempt, Context, Stop};

/// The shares of the time for finding the cells of the cut-set rows, and for the first local search.
const CELLS_SHARE: f64 = 0.1;
const START_SHARE: f64 = 0.2;
/// The local search from the greedy plan, from an LP solution at the root, and from one at a node.
const AT_START: Schedule = Schedule::descent(2);
const AT_ROOT: Schedule = Schedule { sweeps: 6, temperature: 0.02 };
const AT_NODE: Schedule = Schedule::descent(1);
const NO_SEARCH: Schedule = Schedule::descent(0);
/// At a node, only an order within this factor of the best plan is searched from.
const PROMISING: f64 = 1.02;
/// Costs within this factor differ only by rounding.
const SAME_COST: f64 = 1.0 + 1e-9;
/// The most by which a dive on a spare thread perturbs the costs, as a share of them.
const DIVE_NOISE: f64 = 0.01;

pub fn solve(instance: &Instance, context: &Context) -> Attempt {
    if let Some(budget) = context.budget {
        return replan::solve(instance, budget, context, solve);
    }
    let groups = pieces::groups(instance, context)?;
    Incumbents::new(&groups, context)
        .prove_each(|incumbent, context| prove(instance, incumbent, Root::Simplex, context))
}

/// `ilp-wide`: the same, after a first-order method has found the root's rows and ruled out columns.
pub fn solve_first_order(instance: &Instance, context: &Context) -> Attempt {
    if let Some(budget) = context.budget {
        return replan::solve(instance, budget, context, solve_first_order);
    }
    let groups = pieces::groups(instance, context)?;
    Incumbents::new(&groups, context)
        .prove_each(|incumbent, context| prove(instance, incumbent, Root::FirstOrder, context))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Simplex,
    FirstOrder,
}

pub fn prove(instance: &Instance, incumbent: Incumbent, root: Root, context: &Context) -> Result<(), Stop> {
    let holdings = instance.holdings(context.problem)?;
    let layout = Layout::new(holdings, incumbent.group, context.deadline().part(CELLS_SHARE));
    let (costs, first_rows, first_order) = match root {
        Root::Simplex => {
            let mut search = OrderSearch::new(incumbent.group, context.deadline().part(START_SHARE));
            search.start_from(&order_of(incumbent.group, &incumbent.covers()));
            search.anneal(AT_START, &mut Random::new(context.seed()), |covers| incumbent.improve(covers));
            (layout.costs.clone(), layout.entry_rows().into_iter().map(Row::at_least_one).collect(), None)
        }
        Root::FirstOrder => {
            let first_order = FirstOrder::new(incumbent, &layout, context);
            (first_order.useful_costs(), first_order.priced_rows(), Some(first_order))
        }
    };
    context.in_time()?;
    let covering = Covering { incumbent, layout: &layout, costs, first_order, deadline: context.deadline() };
    let bound = branch_cut::solve(&covering, first_rows, context.limits)?;
    incumbent.raise_bound(bound);
    Ok(())
}

struct Covering<'a> {
    incumbent: Incumbent<'a>,
    layout: &'a Layout<'a>,
    costs: Vec<f64>,
    first_order: Option<FirstOrder<'a>>,
    deadline: Deadline,
}

impl Covering<'_> {
    /// Skips the columns at zero: one that is ruled out has an infinite cost, and 0 × ∞ is NaN.
    fn cost_of(&self, values: &[f64]) -> f64 {
        let used = values.iter().zip(&self.costs).filter(|&(&value, _)| value > 0.0);
        used.map(|(value, cost)| value * cost).sum()
    }
}

impl Program for Covering<'_> {
    fn costs(&self) -> &[f64] {
        &self.costs
    }

    fn separate(&self, values: &[f64], effort: Effort, random: &mut Random) -> Vec<Row> {
        let cover_rows = self.layout.cover_rows(values);
        let are_many = cover_rows.len() > self.incumbent.group.needs.len();
        if are_many || (effort == Effort::Node && !cover_rows.is_empty()) {
            return cover_rows;
        }
        let mut support = Support::new(self.layout, values);
        [cover_rows, support.cycle_rows(), support.cluster_rows(effort, random, self.deadline)].concat()
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        let order = Support::new(self.layout, values).serving_order();
        if let Some(covers) = self.layout.covers_within(values, &order) {
            self.incumbent.improve(covers);
            // No order can beat a plan that costs what the relaxation does.
            if effort == Effort::Root && self.incumbent.cost() <= self.cost_of(values) * SAME_COST {
                return;
            }
        }
        let mut search = OrderSearch::new(self.incumbent.group, self.deadline);
        search.start_from(&order);
        let schedule = match effort {
            _ if self.first_order.is_some() => NO_SEARCH,
            Effort::Root => AT_ROOT,
            Effort::Node if search.cost() < PROMISING * self.incumbent.cost() => AT_NODE,
            Effort::Node => NO_SEARCH,
        };
        search.anneal(schedule, random, |covers| self.incumbent.improve(covers));
    }

    fn assist(&self, wanted: &dyn Fn() -> bool, random: &mut Random) {
        let Some(first_order) = &self.first_order else { return };
        while wanted() {
            // A negative draw becomes zero, so half the dives use the true costs.
            first_order.dive(random.real(-DIVE_NOISE, DIVE_NOISE).max(0.0), random);
        }
    }

    fn best_cost(&self) -> f64 {
        self.incumbent.cost()
    }

    fn best_values(&self) -> Option<Vec<f64>> {
        let mut values = vec![0.0; self.costs.len()];
        for (cover, first) in self.incumbent.covers().iter().zip(&self.layout.first_column) {
            for &column in &cover.columns {
                values[first + column as usize] = 1.0;
            }
        }
        Some(values)
    }

    fn bounded(&self, bound: f64) {
        self.incumbent.raise_bound(bound);
    }
}
