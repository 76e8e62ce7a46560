//! The flow model, solved whole by HiGHS.

use std::sync::Mutex;

use good_lp::{Expression, Variable, constraint};

use super::flow_model::FlowModel;
use crate::algo::lock;
use crate::error::Error;
use crate::ilp::branch_cut::Role;
use crate::ilp::{Event, Model, Solved};
use crate::model::limits::LIMIT_TOLERANCE;
use crate::solve::Context;
use crate::solve::limits::Limit;
use crate::solve::placement::layout::Layout;

/// Where a plan misses a limit by about its tolerance, HiGHS can drop other plans too, and claim a wrong optimum. So
/// it gets each load rounded down to whole units, this many to the limit. That loses no plan, and leaves none in doubt.
const UNITS: f64 = 65_536.0;
/// Of solving again, after ruling out a plan that only the rounding let in.
const ROUNDS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Cost,
    /// Any plan. Costs still guide the search.
    AnyPlan,
    /// The least load on a limit that the task has lifted.
    Load(Limit),
}

impl FlowModel<'_> {
    /// With the limits as they are, for other solvers.
    pub fn for_export(&self) -> Model {
        self.with_limits(Goal::Cost, |share| UNITS * share, UNITS * (1.0 + LIMIT_TOLERANCE)).0
    }

    /// Returns the variable of each column too.
    fn with_limits(&self, goal: Goal, units: impl Fn(f64) -> f64, most: f64) -> (Model, Vec<Variable>) {
        let (mut model, mut costs) = (Model::default(), self.costs.clone());
        model.stops_at_first_solution = goal == Goal::AnyPlan;
        if let Goal::Load(limit) = goal {
            costs.fill(0.0);
            self.loads.get(&limit).into_iter().flatten().for_each(|&(column, load)| costs[column as usize] = load);
        }
        let variable =
            |(cost, &role)| if role == Role::Implied { model.implied_binary(cost) } else { model.binary(cost) };
        let variables: Vec<_> = costs.into_iter().zip(&self.roles).map(variable).collect();
        for row in &self.rows {
            let sum: Expression = row.terms().map(|(column, by)| by * variables[column]).sum();
            model.add(if row.is_equation() { constraint!(sum == row.side()) } else { constraint!(sum >= row.side()) });
        }
        for shares in self.shares() {
            let load: Expression = shares.map(|(column, share)| units(share) * variables[column as usize]).sum();
            model.add(constraint!(load <= most));
        }
        (model, variables)
    }

    /// Tells `found` each valid layout, and returns the last with what was proved. Where many plans miss a limit by a
    /// hair, it returns early with only a bound.
    pub fn solve_whole(
        &mut self,
        goal: Goal,
        context: &Context,
        found: &(dyn Fn(&Layout) + Sync),
        bounded: &(dyn Fn(f64) + Sync),
    ) -> Result<(Solved, Option<Layout>), Error> {
        let (best, mut rounds) = (Mutex::new(None), 0..ROUNDS);
        loop {
            let ((model, variables), objections) =
                (self.with_limits(goal, |share| (UNITS * share).floor(), UNITS + 0.5), Mutex::new(Vec::new()));
            let solved = model.minimise(None, context.limits, &|event| match event {
                Event::Solution(values) => {
                    let is_on = |column: u32| values.is_on(variables[column as usize]);
                    let layout = self.read(is_on);
                    *lock(&objections) = self.rows_against(&layout);
                    lock(&objections).extend(self.row_for_more_links(&layout, is_on));
                    if self.task.is_valid(&layout) {
                        found(lock(&best).insert(layout));
                    }
                }
                Event::Bound(bound) => bounded(bound),
            })?;
            let objections = std::mem::take(&mut *lock(&objections));
            if solved == Solved::Infeasible
                || objections.is_empty()
                || context.deadline().passed()
                || rounds.next().is_none()
            {
                return Ok((solved, lock(&best).take()));
            }
            self.rows.extend(objections);
        }
    }
}
