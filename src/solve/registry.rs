//! The list of solvers. A new solver is one file and one line here, and the agreement tests find it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::parameter::Parameter;
use super::replanning::SWAPS;
use super::{
    Attempt, Context, Outcome, Solver, Stop, exact, forest, join, joint, placement, plugins, replanning, select,
    steiner, unserved,
};
use crate::error::{Error, InputError, unknown};
use crate::model::statement::QueryKind;
use crate::problem::Instance;
use crate::problem::Problem;

/// What a solver promises, given enough time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "guarantee", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Guarantee {
    /// It proves an optimum, or says that the instance is too large for it.
    Exact,
    /// It is exact on some instances, and a heuristic on the others.
    Conditional {
        /// On which it is exact.
        exact_when: String,
    },
    /// It promises only that a plan which it returns is valid.
    Heuristic,
}

impl Guarantee {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Conditional { .. } => "conditional",
            Self::Heuristic => "heuristic",
        }
    }
}

/// How a solver is listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SolverInfo {
    /// Its name, which is unique within its problem.
    pub name: String,
    /// The problem that it solves.
    pub problem: Problem,
    /// What it promises.
    #[serde(flatten)]
    pub guarantee: Guarantee,
    /// Its method, in a line.
    pub summary: String,
    /// What a suite or the command line may set, with the defaults.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// Whether it is a program of its own.
    #[serde(skip)]
    pub(crate) external: bool,
    #[serde(skip)]
    pub(crate) version: Option<String>,
}

impl SolverInfo {
    /// Describes a solver.
    pub fn new(name: impl Into<String>, problem: Problem, guarantee: Guarantee, summary: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            problem,
            guarantee,
            summary: summary.into(),
            parameters: BTreeMap::new(),
            external: false,
            version: None,
        }
    }

    /// Names the state of its code. When that changes, `bench` repeats its runs instead of resuming them.
    #[must_use]
    pub fn with_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into());
        self
    }

    /// Lists a parameter, which [`Context::parameter`] then reads.
    #[must_use]
    pub fn with_parameter(mut self, name: impl Into<String>, default: impl ToString) -> Self {
        self.parameters.insert(name.into(), default.to_string());
        self
    }

    /// Refuses a parameter that the solver lacks, and a value that a built-in one cannot take.
    pub(crate) fn check(&self, values: &BTreeMap<String, String>) -> Result<(), InputError> {
        for (name, value) in values {
            if !self.parameters.contains_key(name) {
                let known = self.parameters.keys().map(String::as_str);
                return Err(InputError::new("", unknown(&format!("parameter of {}", self.name), name, known)));
            }
            if let Some(parameter) = parameters(self.problem, if is_swaps(self) { "auto" } else { &self.name })
                .iter()
                .find(|it| it.name == name)
            {
                parameter.check(value)?;
            }
        }
        Ok(())
    }
}

/// It is the oracle of the tests, so it takes nothing on trust.
pub const BRUTE_FORCE: &str = "brute-force";

type Method = fn(&Instance, &Context) -> Attempt;

struct BuiltIn {
    info: SolverInfo,
    method: Method,
}

impl BuiltIn {
    fn attempt(&self, instance: &Instance, context: &Context) -> Attempt {
        // The other solvers of these problems are not even asked where the checker finds a query that cannot be served.
        if self.info.name == BRUTE_FORCE
            && context.problem.kind() != QueryKind::Any
            && let Some(query) = unserved::find(instance, context)?
        {
            return Ok(Outcome::Infeasible(format!("nothing can serve {}", instance.query_name(query))));
        }
        let name = self.info.name.as_str();
        let is_exact = self.info.guarantee == Guarantee::Exact || name == SWAPS;
        let method = |context: &Context| {
            let method = |context: &Context| (self.method)(instance, context);
            if context.problem == Problem::Joint {
                return joint::once::solve(instance, context, is_exact, method);
            }
            method(context)
        };
        if name == SWAPS {
            replanning::swaps::solve(instance, context, method)
        } else if instance.running(context.problem)?.is_none() {
            method(context)
        } else if !knows_running_plan(context.problem, name) {
            replanning::grafted(instance, context, method)
        } else if is_exact {
            replanning::with_fewest_changes(instance, context, method)
        } else {
            method(context)
        }
    }
}

/// Whether a built-in solver keeps the limit on changes by itself, and pays for the state that moves.
fn knows_running_plan(problem: Problem, solver: &str) -> bool {
    match problem {
        Problem::Migration | Problem::Joint => solver != "best-order",
        _ => ["auto", "arborescence", "ilp-cuts", "ilp-wide", "ilp-shared", "ilp-textbook", BRUTE_FORCE]
            .contains(&solver),
    }
}

impl Solver for BuiltIn {
    fn info(&self) -> SolverInfo {
        self.info.clone()
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let SolverInfo { name, guarantee, .. } = &self.info;
        match self.attempt(instance, context) {
            Ok(outcome) => Ok(outcome),
            Err(Stop::TooLarge(reason)) => {
                // A fallback plan would be taken for this solver's work. `auto` may use any method.
                if name != "auto" {
                    context.listener.withdraw();
                }
                Ok(Outcome::Unknown(format!("too large for {name}: {reason}")))
            }
            Err(Stop::OutOfTime) => {
                if *guarantee == Guarantee::Exact {
                    context.raise_bound(0.0);
                }
                Ok(Outcome::Unknown("the time limit was reached".into()))
            }
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

/// A row has the problems, the name, the guarantee, the method and a summary.
#[rustfmt::skip]
fn built_in() -> Vec<(&'static [Problem], &'static str, Guarantee, Method, &'static str)> {
    use Guarantee::{Exact, Heuristic};
    use Problem::*;
    const FORESTS: &[Problem] = &[ProjectComposable, ProjectNoncomposable, SelectNoncomposable, SelectCarved];
    const WHOLE_RESULTS: &[Problem] = &[ProjectNoncomposable, SelectNoncomposable];
    const OPERATORS: &[Problem] = &[Placement, Migration];
    use placement::heuristics::{distributed, migration, one_pass, paper, spring};
    let when = |condition: &str| Guarantee::Conditional { exact_when: condition.into() };
    let symmetric = when("distances are symmetric");
let unshared = when("no two queries read the same stream");
    vec![
        (FORESTS, "auto", Exact, forest::auto, "spanning trees if distances are symmetric, else arborescences"),
        (&[ProjectComposable], "mst-overlay", symmetric.clone(), forest::overlay::solve, "the paper's overlay: one spanning tree an attribute"),
        (&[SelectCarved], "cell-prim", symmetric.clone(), forest::carved::prim, "one spanning tree a cell"),
        (WHOLE_RESULTS, "poset-prim", symmetric, forest::poset::solve, "the paper's containment poset, then Prim within each class"),
        (FORESTS, "arborescence", Exact, forest::arborescence, "minimum arborescences by Chu-Liu/Edmonds"),
        (&[ProjectComposable], "first-come", Heuristic, |instance, context| Ok(plugins::first_come_projects::solve(instance, context)?), "admits the queries in their order, each from the nearest nodes that have its attributes"),
        (FORESTS, "no-sharing", Heuristic, forest::no_sharing::solve, "everything from the source"),
        (FORESTS, "ilp-textbook", Exact, forest::textbook::solve, "one sender for each receiver, and a flow that rules out cycles"),
        (FORESTS, "brute-force", Exact, forest::brute_force::solve, "every choice of senders"),

        (&[SelectComposable], "auto", Exact, select::auto, "set-cover search for a query on its own, else branch and cut"),
        (&[SelectComposable], "ilp-cuts", Exact, select::cuts::solve, "branch and cut with cover, cut-set, cluster and cycle rows"),
        (&[SelectComposable], "ilp-wide", Exact, select::cuts::solve_first_order, "the same, with the root's LP solved by a first-order method"),
        (&[SelectComposable], "order-dp", Exact, select::order_dp::solve, "dynamic program over the orders of the queries"),
        (&[SelectComposable], "local-search", Heuristic, select::local_search::solve, "greedy set cover, then local search over orders"),
        (&[SelectComposable], "greedy", Heuristic, select::greedy::solve, "greedy set covers, serving first the query that has least to gain by waiting"),
        (&[SelectComposable], "first-come", Heuristic, |instance, context| Ok(plugins::first_come_selects::solve(instance, context)?), "admits the queries in their order, each with a greedy cover from those before it"),
        (&[SelectComposable], "no-sharing", Heuristic, forest::no_sharing::solve, "everything from the source"),
        (&[SelectComposable], "ilp-textbook", Exact, select::textbook::solve, "cover rows, and big-M ranks that rule out cycles"),
        (&[SelectComposable], "brute-force", Exact, select::brute_force::solve, "every order, and every set of providers"),

        (&[Join], "auto", Exact, join::auto, "the dynamic program for a query on its own, else the shared-link ILP"),
        (&[Join], "dp", unshared.clone(), join::dp::solve, "pruned dynamic program over connected sets, with vector instructions and threads"),
        (&[Join], "dp-plain", unshared.clone(), join::dp_plain::solve, "the same recurrence, unpruned and on one thread"),
        (&[Join], "ilp-shared", Exact, join::shared::solve, "Lagrangian pruning, then an ILP over each query's derivations"),
        (&[Join], "each-alone", Heuristic, join::dp::each_alone, "each query's own optimum; links that coincide are paid once"),
        (&[Join], "greedy", Heuristic, join::greedy::solve, "merges the pair of subtrees that saves most, reusing paid links"),
        (&[Join], "first-come", Heuristic, |instance, context| Ok(plugins::first_come_joins::solve(instance, context)?), "admits the queries in their order, each improving its own tree and reusing paid links"),
        (&[Join], "ship-all", Heuristic, join::ship_all, "every stream straight to the query"),
        (&[Join], "ilp-textbook", Exact, join::textbook::solve, "a variable for each set, sender and receiver"),
        (&[Join], "brute-force", Exact, join::brute_force::solve, "every combination of in-trees"),

        (&[ProjectRelayed], "auto", Exact, steiner::auto, "reduction tests, then the pruned DP and branch and cut side by side"),
        (&[ProjectRelayed], "subset-dp", Exact, steiner::subset_dp::solve, "Dreyfus and Wagner's dynamic program"),
        (&[ProjectRelayed], "pruned-dp", Exact, steiner::pruned_dp::solve, "reduction tests, then that program pruned by dual ascent and separators"),
        (&[ProjectRelayed], "ilp-cuts", Exact, steiner::cuts::solve, "reduction tests, dual ascent, then branch and cut with directed cuts"),
        (&[ProjectRelayed], "path-insertion", Heuristic, steiner::insertion::solve, "shortest-path insertion, with local search"),
        (&[ProjectRelayed], "mst-overlay", Heuristic, steiner::overlay, "the paper's overlay, which uses no relay"),
        (&[ProjectRelayed], "no-sharing", Heuristic, forest::no_sharing::solve, "everything from the source"),
        (&[ProjectRelayed], "ilp-textbook", Exact, steiner::textbook::solve, "a flow for each node that asks"),
        (&[ProjectRelayed], "brute-force", Exact, steiner::brute_force::solve, "every set of relays"),

        (&[JoinRelayed], "auto", Exact, join::relayed::auto, "the dynamic program for a query on its own, else the shared-link ILP"),
        (&[JoinRelayed], "dp", unshared, join::relayed::dp::solve, "dynamic program over connected sets and all nodes"),
        (&[JoinRelayed], "ilp-shared", Exact, join::relayed::ilp::shared, "Lagrangian pruning, then an ILP over each query's derivations"),
        (&[JoinRelayed], "greedy", Heuristic, join::relayed::greedy::solve, "merges the cheapest pair of parts, reusing what is flowing"),
        (&[JoinRelayed], "ship-all", Heuristic, join::relayed::ship_all, "every stream straight to the query"),
        (&[JoinRelayed], "ilp-textbook", Exact, join::relayed::ilp::textbook, "a flow of each connected set over each link, for each query"),
        (&[JoinRelayed], "brute-force", Exact, join::relayed::brute_force::solve, "every join tree, with every node for each join"),

        (OPERATORS, "auto", Exact, placement::auto::solve, "local search and a Lagrangian bound, then branch and cut on the pruned flow model"),
        (OPERATORS, "local-search", Heuristic, placement::local_search::solve, "lifts a few operators at a time, and puts them back by dynamic programming"),
        (&[Placement], "single-move", Heuristic, |instance, context| Ok(plugins::single_move::solve(instance, context)?), "simulated annealing that moves one operator at a time"),
        (&[Placement], "paper", Heuristic, paper::solve, "the paper's mapping along the paths from sources to sinks"),
        (&[Placement], "distributed", Heuristic, distributed::solve, "the same, with each cluster head planning only its own partition"),
        (&[Placement], "bottom-up", Heuristic, one_pass::bottom_up, "one greedy pass from the sources"),
        (&[Placement], "top-down", Heuristic, one_pass::top_down, "one greedy pass from the sinks"),
        (&[Placement], "spring", Heuristic, spring::solve, "spring relaxation in a space of network coordinates"),
        (&[Migration], "paper-rules", Heuristic, migration::paper_rules, "reducing operators upstream, growing joins downstream, blocking operators stay"),
        (&[Migration], "repair", Heuristic, migration::repair, "moves only what broke"),
        (&[Migration], "from-scratch", Heuristic, migration::from_scratch, "the best placement as if moves were free"),
        (OPERATORS, "ilp-textbook", Exact, placement::textbook::solve, "a variable for each operator and node, and a flow for each edge"),
        (OPERATORS, "brute-force", Exact, placement::brute_force::solve, "every node for each operator, and every path for each edge"),
        (&[Joint], "auto", Exact, joint::auto::solve, "local search and a Lagrangian bound, then branch and cut on the pruned flow model"),
        (&[Joint], "local-search", Heuristic, joint::local_search::solve, "takes a few derivations apart at a time, and rebuilds each as a shortest hyperpath"),
        (&[Joint], "incremental", Heuristic, joint::incremental::solve, "adds the queries one at a time, each reusing what already flows"),
        (&[Joint], "best-order", Heuristic, |instance, context| Ok(plugins::best_order::solve(instance, context)?), "admits the queries in several random orders, each by its cheapest derivation"),
        (&[Joint], "rewrite-then-place", Heuristic, joint::in_turn::solve, "gives each query its own best operators, merges equal ones, then places them"),
        (&[Joint], "ilp-textbook", Exact, joint::textbook::solve, "a variable for each run and transfer, and a flow for each sink"),
        (&[Joint], "brute-force", Exact, joint::brute_force::solve, "every run and every transfer for each result that is needed"),
    ]
}

/// Those of a built-in solver.
fn parameters(problem: Problem, solver: &str) -> &'static [Parameter] {
    use Problem::*;
    match (problem, solver) {
        (SelectComposable, "auto") => &[select::FIRST_ORDER_FROM],
        (SelectComposable, "local-search") => &select::local_search::PARAMETERS,
        (Join | JoinRelayed, "auto" | "ilp-shared") => &[join::shared::STEP_LIMIT],
        (Placement | Migration, "auto") => &[placement::FLOW_LIMIT, exact::FIRST_ORDER_ROWS],
        (Placement | Migration, "local-search") => &placement::local_search::PARAMETERS,
        (Joint, "auto") => &[joint::FLOW_LIMIT, exact::FIRST_ORDER_ROWS],
        (Placement, "single-move") => &[const { Parameter::integer("moves", 40) }],
        (Joint, "best-order") => &[const { Parameter::integer("orders", 10) }],
        (Joint, "local-search") => &joint::local_search::PARAMETERS,
        _ => &[],
    }
}

const SWAPS_SUMMARY: &str = "serves what is new, and then makes the best single change again and again";

fn is_swaps(info: &SolverInfo) -> bool {
    info.name == SWAPS && info.summary == SWAPS_SUMMARY
}

/// The solvers that can be asked for by name. [`Registry::default`] holds the built-in ones.
#[derive(Clone)]
pub struct Registry {
    solvers: Vec<(SolverInfo, Arc<dyn Solver>)>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut solvers: Vec<(SolverInfo, Arc<dyn Solver>)> = Vec::new();
        for (problems, name, guarantee, method, summary) in built_in() {
            for &problem in problems {
                let mut infos = vec![SolverInfo::new(name, problem, guarantee.clone(), summary)];
                if name == "auto" && problem.replans() {
                    infos.push(SolverInfo::new(SWAPS, problem, Guarantee::Heuristic, SWAPS_SUMMARY));
                }
                for mut info in infos {
                    for parameter in parameters(problem, name) {
                        info = info.with_parameter(parameter.name, parameter.default);
                    }
                    solvers.push((info.clone(), Arc::new(BuiltIn { info, method })));
                }
            }
        }
        solvers.sort_by_key(|(info, _)| info.problem);
        Self { solvers }
    }
}

impl Registry {
    /// Adds a solver. Fails if its problem has one of that name.
    pub fn add(&mut self, solver: impl Solver + 'static) -> Result<(), Error> {
        let info = solver.info();
        // A user's own `swaps` takes the place of ours.
        self.solvers.retain(|(own, _)| !(is_swaps(own) && info.name == SWAPS && own.problem == info.problem));
        if self.find(info.problem, &info.name).is_ok() {
            let cause = format!("{} already has a solver named {:?}", info.problem, info.name);
            return Err(InputError::new("", cause).into());
        }
        self.solvers.push((info, Arc::new(solver)));
        Ok(())
    }

    /// Every solver of every problem. The policy `swaps` is not among them, since it needs a running plan.
    pub fn solvers(&self) -> impl Iterator<Item = &SolverInfo> {
        self.solvers.iter().map(|(info, _)| info).filter(|info| !is_swaps(info))
    }

    pub(crate) fn find(&self, problem: Problem, name: &str) -> Result<&(SolverInfo, Arc<dyn Solver>), InputError> {
        let of_problem = || self.solvers.iter().filter(|(info, _)| info.problem == problem);
        of_problem().find(|(info, _)| info.name == name).ok_or_else(|| {
            let known = of_problem().map(|(info, _)| info.name.as_str());
            InputError::new("", unknown(&format!("{problem} solver"), name, known))
        })
    }
}
