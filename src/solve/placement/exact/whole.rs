//! The flow model, solved whole by HiGHS.

use std::sync::Mutex;

use good_lp::{Expression, Variable, constraint};

use super::flow_model::FlowModel;
use crate::algo::lock;
use crate::error::Error;
use crate::ilp::branch_cut::Role;
use crate::ilp::{Event, Model, Solved};
use crate::model::placement::LIMIT_TOLERANCE;
use crate::solve::Context;
use crate::solve::placement::layout::Layout;
use crate::solve::placement::task::Limit;

/// HiGHS closes a branch whose solution is whole to within its tolerance, even if rounding it then breaks a row. At
/// this scale a row's own tolerance is the wider one, so what passes a limit by a hair is returned, and we rule it out.
const ROW_SCALE: f64 = 0.125;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Cost,
    /// Any plan. Costs still guide the search.
    AnyPlan,
    /// The least load on a limit that the task has lifted.
    Load(Limit),
}

impl FlowModel<'_> {
    /// Returns the variable of each column too.
    pub fn for_highs(&self, goal: Goal) -> (Model, Vec<Variable>) {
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
            let load: Expression = shares.map(|(column, share)| ROW_SCALE * share * variables[column as usize]).sum();
            model.add(constraint!(load <= ROW_SCALE * (1.0 + LIMIT_TOLERANCE)));
        }
        (model, variables)
    }

    /// Tells `found` each valid layout, and returns the last with what was proved.
    pub fn solve_whole(
        &mut self,
        goal: Goal,
        context: &Context,
        found: &(dyn Fn(&Layout) + Sync),
        bounded: &(dyn Fn(f64) + Sync),
    ) -> Result<(Solved, Option<Layout>), Error> {
        let best = Mutex::new(None);
        loop {
            let ((model, variables), objections) = (self.for_highs(goal), Mutex::new(Vec::new()));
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
            if solved == Solved::Infeasible || objections.is_empty() || context.deadline().passed() {
                return Ok((solved, lock(&best).take()));
            }
            self.rows.extend(objections);
        }
    }
}
