//! The hot paths, each beside its plainer rival where it has one. Compare figures only within one run.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode};
use serde_json::Value;
use streamgrid::Problem::*;
use streamgrid::{Import, Instance, Maintainer, Options, Problem, Recipe, Registry, Status, view};

fn recipe(family: &str, size: usize, knobs: &[(&str, &str)]) -> Recipe {
    knobs.iter().fold(Recipe::new(family, size, 1), |recipe, (knob, value)| recipe.with(knob, value).unwrap())
}

/// Each contestant is a solver and its threads. A time includes checking the plan.
fn race(criterion: &mut Criterion, recipe: &Recipe, problem: Problem, contestants: &[(&str, usize)]) {
    let instance = recipe.instance().unwrap();
    let registry = Registry::default();
    let mut group = criterion.benchmark_group(format!("{problem}/{}", instance.name().unwrap()));
    group.sampling_mode(SamplingMode::Flat);
    for &(solver, threads) in contestants {
        let mut options = Options::new(problem).with_solver(solver);
        options.threads = threads;
        group.bench_function(format!("{solver}, threads {threads}"), |bencher| {
            bencher.iter(|| {
                assert_eq!(streamgrid::solve(&instance, &registry, &options).unwrap().summary.status, Status::Optimal)
            });
        });
    }
}

fn read_and_check(criterion: &mut Criterion, recipe: &Recipe, problem: Problem) {
    let text = recipe.to_json().unwrap();
    let instance = recipe.instance().unwrap();
    let plan = streamgrid::solve(&instance, &Registry::default(), &Options::new(problem)).unwrap().plan.unwrap();
    let mut group = criterion.benchmark_group(format!("model/{}", instance.name().unwrap()));
    group.bench_function("read", |bencher| bencher.iter(|| Instance::from_json(black_box(&text)).unwrap()));
    group.bench_function("check", |bencher| bencher.iter(|| streamgrid::check(&instance, black_box(&plan)).unwrap()));
}

/// A heuristic runs a fixed number of rounds, so this is the speed of its moves.
fn search(criterion: &mut Criterion, recipe: &Recipe, problem: Problem) {
    let instance = recipe.instance().unwrap();
    let registry = Registry::default();
    let mut options = Options::new(problem).with_solver("local-search");
    options.parameters = [("rounds".into(), "20".into())].into();
    let mut group = criterion.benchmark_group(format!("{problem}/{}", instance.name().unwrap()));
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("local-search, 20 rounds", |bencher| {
        bencher.iter(|| streamgrid::solve(&instance, &registry, &options).unwrap().plan.unwrap())
    });
}

/// A fresh solve, beside 1,000 events of a [`Maintainer`]. Queries leave and arrive in turns, so their number stays.
fn maintain(criterion: &mut Criterion, label: &str, recipe: &Recipe, problem: Problem) {
    const EVENTS: usize = 1000;
    let mut group = criterion.benchmark_group(format!("maintained/{problem}/{label}"));
    group.sampling_mode(SamplingMode::Flat);
    let registry = Registry::default();
    let instance = LazyCell::new(|| recipe.instance().unwrap());
    group.bench_function("a fresh solve", |bencher| {
        bencher.iter(|| streamgrid::solve(&instance, &registry, &Options::new(problem)).unwrap())
    });
    let mut state = None;
    group.bench_function("1,000 events", |bencher| {
        let (maintainer, queries) = state.get_or_insert_with(|| {
            let mut doc: Value = serde_json::from_str(&recipe.to_json().unwrap()).unwrap();
            let queries = VecDeque::from(doc["queries"].as_array().unwrap().clone());
            doc["queries"].as_array_mut().unwrap().drain(..EVENTS);
            (Maintainer::from_json(&doc.to_string(), problem).unwrap(), queries)
        });
        bencher.iter(|| {
            for _ in 0..EVENTS / 2 {
                let [id, at, sql] = ["id", "at", "sql"].map(|key| queries[0][key].as_str().unwrap());
                maintainer.arrive(id, at, sql).unwrap();
                maintainer.leave(queries[EVENTS]["id"].as_str().unwrap()).unwrap();
                queries.rotate_left(1);
            }
        })
    });
}

/// The 25 retail jobs, from their SQL to an instance, and from that to the operators of each problem.
fn compile_sql(criterion: &mut Criterion) {
    let file = |name: &str| format!("{}/examples/retail/{name}", env!("CARGO_MANIFEST_DIR"));
    let network = Import::network(file("network.json")).read().unwrap().builder;
    let import = Import::sql([file("schema.sql"), file("jobs.sql")], network).with("settings", file("settings.toml"));
    let builder = import.clone().read().unwrap().builder;
    let mut group = criterion.benchmark_group("sql/retail");
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("import", |bencher| bencher.iter(|| import.clone().read().unwrap()));
    // An instance keeps what it has compiled, so each run needs a new one.
    let fresh = || builder.build().unwrap();
    group.bench_function("the DAG of placement", |bencher| {
        bencher.iter_batched_ref(
            fresh,
            |instance| drop(view::Dag::new(instance, Placement).unwrap()),
            BatchSize::PerIteration,
        )
    });
    group.bench_function("the space of joint", |bencher| {
        bencher.iter_batched_ref(fresh, |instance| drop(view::Space::new(instance).unwrap()), BatchSize::PerIteration)
    });
}

fn main() {
    let brief = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    let criterion = &mut brief.configure_from_args();
    for (family, size) in [("join-flat", 16), ("join-tour", 16), ("join-chain", 64)] {
        race(criterion, &recipe(family, size, &[]), Join, &[("dp-plain", 1), ("dp", 1), ("dp", 2)]);
    }
    race(criterion, &recipe("join-shared", 20, &[]), Join, &[("ilp-textbook", 2), ("ilp-shared", 2)]);
    race(criterion, &recipe("select-boxes", 30, &[]), SelectComposable, &[("ilp-textbook", 2), ("ilp-cuts", 2)]);
    race(criterion, &recipe("select-cover", 90, &[]), SelectComposable, &[("ilp-textbook", 2), ("auto", 2)]);
    race(criterion, &recipe("select-nested", 4000, &[]), SelectNoncomposable, &[("poset-prim", 2), ("auto", 2)]);
    for topology in ["plane", "sparse"] {
        let projects = recipe("project-uniform", 20_000, &[("topology", topology)]);
        race(criterion, &projects, ProjectComposable, &[("arborescence", 2), ("mst-overlay", 2)]);
        read_and_check(criterion, &projects, ProjectComposable);
    }
    read_and_check(criterion, &recipe("select-mixed", 4000, &[]), SelectNoncomposable);

    let relays = [("ilp-textbook", 2), ("subset-dp", 1), ("pruned-dp", 1), ("ilp-cuts", 1), ("auto", 1), ("auto", 2)];
    race(criterion, &recipe("project-cube", 10, &[]), ProjectRelayed, &relays);
    let on_the_engine = [("ilp-textbook", 2), ("auto", 1), ("auto", 2)];
    let fog = recipe("placement-fog", 16, &[("tightness", "0.4")]);
    race(criterion, &fog, Placement, &on_the_engine);
    search(criterion, &fog, Placement);
    race(criterion, &recipe("joint-mixed", 4, &[("tightness", "1")]), Joint, &on_the_engine);
    let mixed = recipe("joint-mixed", 16, &[]);
    race(criterion, &mixed, Joint, &on_the_engine);
    search(criterion, &mixed, Joint);
    compile_sql(criterion);
    for (family, problem) in [
        ("project-uniform", ProjectComposable),
        ("project-uniform", ProjectNoncomposable),
        ("select-nested", SelectNoncomposable),
    ] {
        maintain(criterion, "plane", &recipe(family, 100_000, &[]), problem);
        let one_way = recipe(family, 2_000, &[("topology", "sparse"), ("asymmetry", "0.5")]);
        maintain(criterion, "one-way", &one_way, problem);
    }
    criterion.final_summary();
}
