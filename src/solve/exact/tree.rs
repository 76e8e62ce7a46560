//! Branch and cut on a flow model, with the rows of its nodes. Local search rounds its LP solutions.
//!
//! If the tree stalls, it hands over: a tiny instance is finished by listing its plans, and a small one also goes to HiGHS
//! on a spare thread. They all share one incumbent, so the first proof stops the others.

use std::sync::atomic::{AtomicBool, Ordering};

use super::formulation::{FlowModel, Formulation, Occasion, Reading, Until};
use super::incumbent::Incumbent;
use super::mip::{Goal, Mip};
use super::working_model::WorkingModel;
use crate::algo::random::Random;
use crate::error::Error;
use crate::ilp::branch_cut::{self, Effort, Program, Role, Style};
use crate::ilp::{Row, Solved};
use crate::solve::Context;
use crate::solve::parameter::Parameter;

/// A few tenths of a second.
const LISTING_STEPS: usize = 1_000_000;
/// On a model with more columns, HiGHS gains less than a second thread of the tree.
const HAND_OVER_COLUMNS: usize = 12_000;

/// An LP with so many rows goes to the first-order method.
pub const FIRST_ORDER_ROWS: Parameter = Parameter::integer("first_order_rows", Style::SPARSE.first_order_from);

pub(super) struct Tree<'a, F: Formulation, M> {
    task: &'a F,
    working: WorkingModel<'a, M>,
    best: &'a Incumbent<'a, F::Solution>,
    /// More than any plan of the model costs. It stands in for the best cost while that is higher.
    ceiling: f64,
    /// By column: a guess at what branching on it gains.
    importance: Vec<f64>,
    has_listed: AtomicBool,
    style: Style,
    /// A tree that only looks for plans has this: whether more are wanted.
    wants_plans: Option<&'a (dyn Fn() -> bool + Sync)>,
    context: &'a Context<'a>,
}

/// Improves `best`, or finds a first plan. `working` has every plan that is better than `best`.
pub fn prove<F: Formulation, M: FlowModel<Solution = F::Solution>>(
    task: &F,
    working: WorkingModel<M>,
    best: &Incumbent<F::Solution>,
    context: &Context,
) -> Result<(), Error> {
    let tree = Tree::new(task, working, best, context);
    let bound = branch_cut::solve(&tree, tree.working.program.rows.clone(), context.limits)?;
    // At the ceiling, the model holds no plan at all. It may have lost the best plan itself.
    best.raise_bound_after_fixing(if bound >= tree.ceiling { f64::INFINITY } else { bound });
    Ok(())
}

/// Looks for better plans for as long as that is `wanted`. `working` may lack any plan, so this yields no bound.
pub fn search<F: Formulation, M: FlowModel<Solution = F::Solution>>(
    task: &F,
    working: WorkingModel<M>,
    best: &Incumbent<F::Solution>,
    most_nodes: usize,
    wanted: &(dyn Fn() -> bool + Sync),
    context: &Context,
) -> Result<(), Error> {
    let mut tree = Tree { wants_plans: Some(wanted), ..Tree::new(task, working, best, context) };
    tree.style = tree.style.brief(most_nodes);
    branch_cut::solve(&tree, tree.working.program.rows.clone(), context.limits).map(drop)
}

impl<'a, F: Formulation, M: FlowModel<Solution = F::Solution>> Tree<'a, F, M> {
    pub fn new(
        task: &'a F,
        mut working: WorkingModel<'a, M>,
        best: &'a Incumbent<'a, F::Solution>,
        context: &'a Context<'a>,
    ) -> Self {
        let limit_rows = working.program.limit_rows();
        working.program.rows.extend(limit_rows);
        let mut importance = working.model.importance();
        importance.resize(working.program.costs.len(), 0.0);
        let ceiling = working.program.ceiling();
        let mut style = Style::SPARSE;
        style.first_order_from = FIRST_ORDER_ROWS.count(context);
        let has_listed = AtomicBool::new(false);
        Self { task, working, best, ceiling, importance, has_listed, style, wants_plans: None, context }
    }

    /// For a local search, which is of no more use once the tree is done.
    fn search_until_done(&self, search: impl FnOnce(Until)) {
        search(Until { deadline: self.context.deadline(), is_enough: &|| self.is_proved() });
    }

    /// Ends the proof, if the instance is tiny.
    pub fn hand_over_to_listing(&self) {
        if self.task.list_plans(self.best, LISTING_STEPS, self.context.deadline()).is_ok() {
            self.best.raise_bound(self.best.cost());
        }
    }

    /// HiGHS has cuts and heuristics that the tree lacks. It gets the model without the rows of nodes.
    pub fn hand_over_to_highs(&self, wanted: &(dyn Fn() -> bool + Sync)) {
        let model = self.working.model;
        let Some(start) = self.best.solution() else { return };
        if model.program().costs.len() > HAND_OVER_COLUMNS {
            return;
        }
        let mut plain = WorkingModel::plain(model);
        let mut mip = Mip::new(&mut plain, Goal::LeastCost);
        mip.start_from(&start);
        let has_start = mip.has_start();
        let on_solution = |solution: &F::Solution| self.best.offer(solution);
        let on_bound = |bound| self.best.raise_bound_after_fixing(bound);
        match mip.solve(wanted, &on_solution, &on_bound, &self.context.with_threads(1)) {
            Ok(Solved::Bound(bound)) => on_bound(bound),
            Ok(Solved::Infeasible) if !has_start => on_bound(f64::INFINITY),
            // HiGHS has failed, and the tree goes on without it.
            Ok(Solved::Infeasible) | Err(_) => {}
        }
    }
}

impl<F: Formulation, M: FlowModel<Solution = F::Solution>> Program for Tree<'_, F, M> {
    fn costs(&self) -> &[f64] {
        &self.working.program.costs
    }

    fn separate(&self, values: &[f64], _: Effort, _: &mut Random) -> Vec<Row> {
        self.working.separate(values)
    }

    fn round(&self, values: &[f64], effort: Effort, random: &mut Random) {
        if let Some(Reading::Valid(solution)) = self.working.read_if_decided(values) {
            self.best.offer(&solution);
        } else if self.wants_plans.is_none() {
            // In a core, a local search on the whole network would take far longer than the tree.
            self.search_until_done(|until| self.working.model.round_to_plan(values, effort, self.best, random, until));
        }
    }

    fn best_cost(&self) -> f64 {
        self.best.cost().min(self.ceiling)
    }

    fn best_values(&self) -> Option<Vec<f64>> {
        self.best.solution().map(|solution| self.working.values_of(&solution))
    }

    fn bounded(&self, bound: f64) {
        if self.wants_plans.is_none() {
            self.best.raise_bound_after_fixing(bound);
        }
    }

    fn is_proved(&self) -> bool {
        self.best.is_proved() || self.wants_plans.is_some_and(|wanted| !wanted())
    }

    fn try_another_method(&self, is_spare: bool, wanted: &(dyn Fn() -> bool + Sync)) {
        if self.wants_plans.is_some() {
            return;
        }
        let has_listed = self.has_listed.swap(true, Ordering::Relaxed);
        if !has_listed {
            self.hand_over_to_listing();
        }
        if is_spare && !self.best.is_proved() {
            self.hand_over_to_highs(wanted);
        }
    }

    fn importance(&self, column: usize) -> f64 {
        self.importance[column]
    }

    fn style(&self) -> Style {
        self.style
    }

    fn role(&self, column: usize) -> Role {
        self.working.program.roles[column]
    }

    fn sharpen(&self, reduced_costs: &mut [f64]) {
        self.working.model.sharpen(reduced_costs);
        self.working.node_rows.sharpen(reduced_costs);
    }

    fn improve(&self, values: &[f64], random: &mut Random) {
        self.search_until_done(|until| self.working.model.search_near(values, self.best, random, until));
    }

    fn assist(&self, wanted: &dyn Fn() -> bool, random: &mut Random) {
        let until = Until { deadline: self.context.deadline(), is_enough: &|| !wanted() || self.best.is_proved() };
        let mut turn = 0;
        while !until.has_come() {
            self.task.search(self.best, Occasion::SpareThread { turn }, random.word(), until);
            turn = turn.saturating_add(1);
        }
    }
}
