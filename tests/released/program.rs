//! A program written against release b8c31b5: its example solver as it was, and a use of each public item.
//! Do not change it to suit a later release.

use std::collections::HashMap;
use std::process::ExitCode;

use serde::Deserialize;
use serde_json::json;
use streamgrid::{Context, Error, Guarantee, Instance, Outcome, Plan, Problem, Registry, Solver, SolverInfo};

#[derive(Deserialize)]
struct Compiled {
    streams: Vec<Stream>,
    distance: HashMap<String, HashMap<String, f64>>,
}

#[derive(Deserialize)]
struct Stream {
    holders: Vec<Provider>,
    queries: Vec<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    id: Option<String>,
    name: String,
    at: String,
    parts: Vec<usize>,
}

/// Serves the widest queries first, each from the nearest provider among the holders and the last few served.
struct Nearest;

impl Solver for Nearest {
    fn info(&self) -> SolverInfo {
        SolverInfo::new("nearest", Problem::ProjectNoncomposable, Guarantee::Heuristic, "the nearest earlier provider")
            .with_parameter("reach", 100)
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let text = instance.compiled_json(context.problem())?;
        let Compiled { streams, distance } = serde_json::from_str(&text).expect("the format is documented");
        let (reach, mut feeds): (usize, _) = (context.parameter("reach")?, Vec::new());
        for Stream { holders, mut queries } in streams {
            queries.sort_by_key(|query| std::cmp::Reverse(query.parts.len()));
            for (served, query) in queries.iter().enumerate() {
                let providers = holders.iter().chain(&queries[served.saturating_sub(reach)..served]);
                let offers = providers
                    .filter(|provider| query.parts.iter().all(|part| provider.parts.contains(part)))
                    .filter_map(|provider| Some((distance[&provider.at].get(&query.at)?, &provider.name)));
                let Some((_, nearest)) = offers.min_by(|a, b| a.0.total_cmp(b.0)) else {
                    return Ok(Outcome::Unknown(format!("nothing reaches {}", query.name)));
                };
                feeds.push(json!({"query": query.id, "from": nearest}));
            }
        }
        Plan::from_json(instance, &json!({"problem": context.problem(), "feeds": feeds}).to_string())
            .map(Outcome::Feasible)
    }
}

struct Claimant;

impl Solver for Claimant {
    fn info(&self) -> SolverInfo {
        let guarantee = Guarantee::Conditional { exact_when: "there is one query".into() };
        SolverInfo::new("claimant", Problem::SelectComposable, guarantee, "feeds q0 from the source")
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let copy: Context = *context;
        if copy.time_left().is_zero() || (context.threads(), context.seed()) != (1, 7) {
            return Ok(Outcome::Infeasible("the options did not arrive".into()));
        }
        let text = r#"{"problem": "select-composable", "feeds": [{"query": "q0", "from": "source"}]}"#;
        let plan = Plan::from_json(instance, text)?;
        let cost = streamgrid::check(instance, &plan)?.cost.ok_or(Error::Fault("not valid".into()))?;
        context.offer(plan.clone());
        context.raise_bound(0.0);
        Ok(Outcome::Optimal { plan, cost })
    }
}

fn crosses_threads<T: Send + Sync + 'static>() {}

pub fn run(case: &std::path::Path) -> Result<(), Error> {
    use streamgrid::{InputError, Options, Recipe, Rule, Solution, Status, Summary, Verdict, Violation};
    crosses_threads::<(Instance, Plan, Options, Registry, Solution, Recipe, Verdict, Error)>();
    let _command_line: fn(&Registry) -> ExitCode = streamgrid::cli::main;

    let mut registry = Registry::default();
    registry.add(Nearest)?;
    registry.add(Claimant)?;
    let listed = registry.solvers().find(|info| info.name == "nearest").unwrap();
    let SolverInfo { problem, guarantee, summary, parameters, .. } = listed.clone();
    assert_eq!((guarantee, summary.len(), &*parameters["reach"]), (Guarantee::Heuristic, 28, "100"));
    assert!(Problem::ALL.contains(&problem) && problem.name().parse() == Ok(problem));

    let instance = Instance::load(case)?;
    assert!(instance.warnings(problem).is_empty());
    let mut options = Options::new(problem).with_solver("nearest");
    options.parameters.insert("reach".into(), "2".into());
    let Solution { summary, plan, .. } = streamgrid::solve(&instance, &registry, &options)?;
    let Summary { status, cost, bound, gap, note, seconds, solver, .. } = summary;
    assert_eq!((status.name(), bound, gap, note, &*solver), ("feasible", None, None, None, "nearest"));
    assert!(cost >= Some(4.0) && seconds >= 0.0);
    let reread = Plan::from_json(&instance, &plan.unwrap().to_json(&instance)?)?;
    assert_eq!((reread.problem(), streamgrid::check(&instance, &reread)?.cost), (problem, cost));

    let recipe = Recipe::new("select-boxes", 1, 1).with("views", "0")?;
    let instance = Instance::from_json(&recipe.to_json()?)?;
    assert_eq!(instance.name(), recipe.instance()?.name());
    let mut options = Options::new(Problem::SelectComposable).with_solver("claimant");
    (options.threads, options.seed, options.time_limit) = (1, 7, std::time::Duration::from_secs(600));
    assert_eq!(streamgrid::solve(&instance, &registry, &options)?.summary.status, Status::Optimal);

    let empty = Plan::from_json(&instance, r#"{"problem": "select-composable", "feeds": []}"#)?;
    let Verdict { valid, violations, .. } = streamgrid::check(&instance, &empty)?;
    let Violation { rule, message, .. } = &violations[0];
    assert!(!valid && *rule == Rule::Unserved && rule.name() == "unserved" && message.contains("q0"));
    let Err(Error::Input(error)) = Instance::from_json("[]") else { panic!("a list is no instance") };
    let error: InputError = error;
    assert_eq!((error.file(), error.place(), error.cause().is_empty()), (None, "", false));
    assert!(matches!(Plan::load(&instance, case.join("none")), Err(Error::Io { path: _, source: _ })));
    Ok(())
}
