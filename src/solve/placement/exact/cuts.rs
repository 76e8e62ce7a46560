//! Branch and cut on the flow model with configurations. Local search rounds its LP solutions.

use std::ops::ControlFlow;

use super::Incumbent;
use super::configurations::Configurations;
use super::flow_model::FlowModel;
use super::overflow;
use super::reduced_costs::Forest;
use crate::algo::packing;
use crate::algo::random::Random;
use crate::error::Error;
use crate::ilp::branch_cut::{self, Effort, Program, Role, Style, VIOLATION};
use crate::ilp::{Row, Solved};
use crate::model::limits::{LIMIT_TOLERANCE, fits};
use crate::solve::Context;
use crate::solve::limits::Limit;
use crate::solve::placement::layout::Layout;
use crate::solve::placement::local_search::{self, Schedule};

struct Placing<'a> {
    model: FlowModel<'a>,
    configurations: Vec<Configurations>,
    forest: Forest,
    best: &'a Incumbent<'a>,
    /// More than any plan costs.
    ceiling: f64,
    bounded: &'a (dyn Fn(f64) + Sync),
    context: &'a Context<'a>,
}

/// Improves `best`, or finds a first plan.
pub fn prove(
    mut model: FlowModel,
    configurations: Vec<Configurations>,
    best: &Incumbent,
    bounded: &(dyn Fn(f64) + Sync),
    context: &Context,
) -> Result<Solved, Error> {
    let within = |shares| Row::real_at_least(shares, -1.0 - LIMIT_TOLERANCE);
    let limits: Vec<_> = model
        .shares()
        .map(|shares| within(shares.map(|(column, share)| (column, -share)).collect::<Vec<_>>()))
        .collect();
    model.rows.extend(limits);
    let first_rows = model.rows.clone();
    let ceiling = 2.0 * model.costs.iter().sum::<f64>() + f64::MIN_POSITIVE.sqrt();
    let placing = Placing { forest: Forest::new(&model), model, configurations, best, ceiling, bounded, context };
    let bound = branch_cut::solve(&placing, first_rows, context.limits)?;
    Ok(if bound >= ceiling && best.cost().is_infinite() {
        Solved::Infeasible
    } else {
        Solved::Bound(bound.min(best.cost()))
    })
}

impl Placing<'_> {
    /// A row about flows that cannot all be on one link, or moves that cannot all be made.
    fn packing_row(&self, limit: Limit, loads: &[(u32, f64)], values: &[f64]) -> Option<Row> {
        let amount = self.model.task.amount(limit);
        let in_use = loads.iter().filter(|load| values[load.0 as usize] > VIOLATION).map(|load| load.1);
        if !matches!(limit, Limit::Bandwidth(_) | Limit::StateMoved) || fits(in_use.sum(), amount) {
            return None;
        }
        let can_join = |set: &[usize], joiner: usize| {
            fits(set.iter().chain([&joiner]).map(|&at| loads[at].1).sum::<f64>() * (1.0 - 1e-12), amount)
        };
        let found =
            packing::violated(&loads.iter().map(|load| values[load.0 as usize]).collect::<Vec<_>>(), &can_join)?;
        Some(Row::at_least(
            loads.iter().zip(found.weights).map(|(load, weight)| (load.0, -weight)).collect(),
            -found.most,
        ))
    }

    fn decided(&self, values: &[f64]) -> Option<Layout> {
        let is_settled = |(value, role): (&f64, &Role)| value.fract() == 0.0 || *role == Role::Implied;
        values
            .iter()
            .zip(&self.model.roles)
            .all(is_settled)
            .then(|| self.model.read(|column| values[column as usize] > 0.5))
    }

    fn search(&self, start: Option<Layout>, schedule: Schedule, random: &mut Random, wanted: &dyn Fn() -> bool) {
        local_search::search(self.model.task, start, schedule, random.word(), &|| !wanted(), |layout| {
            self.best.offer(layout);
            ControlFlow::Continue(())
        });
    }
}

impl Program for Placing<'_> {
    fn costs(&self) -> &[f64] {
        &self.model.costs
    }

    fn separate(&self, values: &[f64], _: Effort, _: &mut Random) -> Vec<Row> {
        let mut rows: Vec<_> =
            self.model.rows.iter().filter(|row| row.shortfall(values) > VIOLATION).cloned().collect();
        if let Some(layout) = self.decided(values) {
            rows.extend(self.model.row_for_more_links(&layout, |column| values[column as usize] > 0.5));
            return [rows, self.model.rows_against(&layout)].concat();
        }
        for configurations in &self.configurations {
            rows.extend(configurations.packing_row(self.model.task, values));
            if !configurations.complete {
                rows.extend(overflow::rows(&self.model, configurations.node, values));
            }
        }
        rows.extend(self.model.loads.iter().filter_map(|(&limit, loads)| self.packing_row(limit, loads, values)));
        rows
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        let task = self.model.task;
        if let Some(layout) = self.decided(values).filter(|layout| task.is_valid(layout)) {
            return self.best.offer(&layout);
        }
        let threshold = random.real(0.5, 0.9);
        let host =
            |hosts: &Vec<Option<u32>>| hosts.iter().position(|it| it.is_some_and(|it| values[it as usize] > threshold));
        let start = Layout { hosts: self.model.hosts.iter().map(host).collect(), ..Layout::empty(task) };
        let rounds_per_operator = if effort == Effort::Root { 20 } else { 3 };
        self.search(Some(start), Schedule { rounds_per_operator, temperature: 0.05 }, random, &|| {
            !self.context.deadline().passed()
        });
    }

    fn best_cost(&self) -> f64 {
        self.best.cost().min(self.ceiling)
    }

    fn bounded(&self, bound: f64) {
        (self.bounded)(bound);
    }

    fn style(&self) -> Style {
        Style::SPARSE
    }

    fn role(&self, column: usize) -> Role {
        self.model.roles[column]
    }

    fn sharpen(&self, reduced_costs: &mut [f64]) {
        self.forest.sharpen(&self.model, reduced_costs);
        for configurations in &self.configurations {
            for (column, members) in configurations.columns() {
                let hosts = members.iter().filter_map(|&id| self.model.hosts[id][configurations.node]);
                reduced_costs[column as usize] += hosts.map(|host| reduced_costs[host as usize]).fold(0.0, f64::max);
            }
        }
    }

    fn assist(&self, wanted: &dyn Fn() -> bool, random: &mut Random) {
        let mut rounds_per_operator = 20;
        while wanted() && self.best.cost() > 0.0 {
            self.search(
                self.best.layout(),
                Schedule { rounds_per_operator, temperature: random.real(0.05, 0.6) },
                random,
                wanted,
            );
            rounds_per_operator += rounds_per_operator / 4;
        }
    }
}
