//! What must hold on any instance.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use streamgrid::Problem::*;
use streamgrid::{Guarantee, Problem, Recipe, Registry, Status, Summary};

use crate::support::{
    assert_true_of, hold_to_guarantees, instance, is_proof, is_too_large, optimum, options, proved_by, same, solve,
    solve_with, stopping_after,
};
use crate::worlds::{World, node_of};

const SLOW: [&str; 2] = ["ilp-textbook", "brute-force"];

fn agreed(world: &World, problem: Problem, except: &[&str]) -> (f64, Vec<Summary>) {
    let instance = instance(&world.doc);
    // Where brute force is out of reach, the oracle is a method that `auto` does not use there.
    let oracle = match problem {
        _ if except.is_empty() => "brute-force",
        SelectComposable => "order-dp",
        Join => "dp-plain",
        _ => "arborescence",
    };
    let optimum = proved_by(oracle, &instance, problem);
    let summaries = hold_to_guarantees(&instance, problem, optimum, except);
    for summary in
        summaries.iter().filter(|it| world.is_symmetric && ["mst-overlay", "poset-prim"].contains(&it.solver.as_str()))
    {
        assert!(matches!(summary.status, Status::Optimal | Status::Infeasible), "{summary:?}");
    }
    (optimum, summaries)
}

/// Also checks that the looser rules cost no more, and that the seeds meet savings and infeasibility.
fn hold_pair(build: impl Fn(u64) -> World, composable: Problem, noncomposable: Problem) {
    let mut saved = 0;
    let mut infeasible = 0;
    for world in (0..200).map(build) {
        let loose = agreed(&world, composable, &[]).0;
        let strict = agreed(&world, noncomposable, &[]).0;
        assert!(loose < strict || same(loose, strict), "{}", world.doc);
        saved += usize::from(!same(loose, strict));
        infeasible += usize::from(loose.is_infinite());
    }
    assert!(saved > 10 && infeasible > 10, "{saved} {infeasible}");
}

#[test]
fn project_solvers_keep_their_guarantees() {
    hold_pair(
        |seed| World::new(seed, 6, seed % 3 == 0).with_projects(seed as usize % 4, 7),
        ProjectComposable,
        ProjectNoncomposable,
    );
}

#[test]
fn select_solvers_keep_their_guarantees() {
    hold_pair(
        |seed| World::new(seed, 7, seed % 3 == 0).with_selects(seed as usize % 4, 6),
        SelectComposable,
        SelectNoncomposable,
    );
}

#[test]
fn join_solvers_keep_their_guarantees() {
    let mut shared = 0;
    for seed in 0..120 {
        let (streams, queries) = [(6, 1), (4, 2), (3, 4), (2, 3)][seed as usize % 4];
        let (optimum, summaries) = agreed(&World::new(seed, 6, seed % 7 == 0).with_joins(streams, queries), Join, &[]);
        let of = |solver: &str| summaries.iter().find(|summary| summary.solver == solver).unwrap();
        assert!(
            queries > 1
                || ["dp", "dp-plain"].iter().all(|dp| matches!(of(dp).status, Status::Optimal | Status::Infeasible))
        );
        shared += usize::from(of("each-alone").cost.is_some_and(|alone| !same(alone, optimum)));
    }
    assert!(shared > 2, "{shared}");
}

/// The first stream's attributes that a project query or view lists.
fn columns(demand: &Value) -> BTreeSet<char> {
    let (list, stream) = demand["sql"].as_str().unwrap()[7..].split_once(" FROM ").unwrap();
    "abc".chars().filter(|&name| stream == "S0" && (list == "*" || list.contains(name))).collect()
}

#[test]
fn infeasible_is_said_exactly_when_some_attribute_cannot_arrive() {
    let mut saved_by_a_view = 0;
    for seed in 0..400 {
        let mut world = World::new(seed, 5, true).with_projects(4, 2);
        world.doc["queries"].as_array_mut().unwrap().retain(|query| !columns(query).is_empty());
        let list = |key: &str| world.doc[key].as_array().unwrap().iter();
        let reaches = |from: &Value, query: &Value| world.distance[node_of(from)][node_of(&query["at"])].is_finite();
        let cut_off: Vec<_> =
            list("queries").filter(|query| !reaches(&world.doc["streams"][0]["source"], query)).collect();
        let near =
            |query: &Value| list("views").filter(|view| reaches(&view["at"], query)).map(columns).collect::<Vec<_>>();
        let by_parts = cut_off
            .iter()
            .all(|query| columns(query).iter().all(|name| near(query).iter().any(|held| held.contains(name))));
        let by_one = cut_off.iter().all(|query| near(query).iter().any(|held| held.is_superset(&columns(query))));
        let instance = instance(&world.doc);
        assert_eq!(agreed(&world, ProjectComposable, &[]).0.is_finite(), by_parts, "{}", world.doc);
        assert_eq!(optimum(&instance, ProjectNoncomposable).is_finite(), by_one, "{}", world.doc);
        assert!(by_parts || solve(&instance, ProjectComposable, "auto").note.unwrap().starts_with("query \"queries"));
        saved_by_a_view += usize::from(by_parts && !cut_off.is_empty());
    }
    assert!(saved_by_a_view > 5);
}

/// Prim over the whole table, from the nodes in `tree`.
fn spanning_length(distance: &[Vec<f64>], mut tree: Vec<usize>, mut rest: Vec<usize>) -> f64 {
    let mut length = 0.0;
    while !rest.is_empty() {
        let pairs =
            tree.iter().flat_map(|&from| rest.iter().enumerate().map(move |(place, &to)| (distance[from][to], place)));
        let (step, place) = pairs.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        tree.push(rest.swap_remove(place));
        length += step;
    }
    length
}

#[test]
fn the_sparse_methods_for_large_groups_match_prim_on_the_whole_table() {
    for seed in 0..20 {
        let mut world = World::new(seed, 130, false).with_projects(3, 600);
        world.doc["queries"].as_array_mut().unwrap().retain(|query| !columns(query).is_empty());
        let by_attribute = agreed(&world, ProjectComposable, &SLOW).0;
        let by_query = agreed(&world, ProjectNoncomposable, &SLOW).0;
        let stream = &world.doc["streams"][0];
        let nodes = |key: &str, keep: &dyn Fn(BTreeSet<char>) -> bool| {
            world.doc[key]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| keep(columns(it)))
                .map(|it| node_of(&it["at"]))
                .collect::<Vec<_>>()
        };
        let usage = |wanted: &BTreeSet<char>, holders: Vec<usize>, askers: Vec<usize>| {
            let width: f64 = wanted
                .iter()
                .map(|&name| stream["attributes"][name as usize - 'a' as usize]["width"].as_f64().unwrap())
                .sum();
            let holders =
                [holders, nodes("views", &|held| held.is_superset(wanted)), vec![node_of(&stream["source"])]].concat();
            let distinct = |nodes: Vec<usize>| BTreeSet::from_iter(nodes).into_iter().collect();
            stream["rate"].as_f64().unwrap()
                * width
                * spanning_length(&world.distance, distinct(holders), distinct(askers))
        };
        let attributes =
            "abc".chars().map(|name| usage(&[name].into(), Vec::new(), nodes("queries", &|it| it.contains(&name))));
        let classes = ["a", "b", "c", "ab", "bc", "ac", "abc"].map(|class| class.chars().collect::<BTreeSet<_>>());
        let above = |class: &BTreeSet<char>| nodes("queries", &|it| it.is_superset(class) && it != *class);
        let classes = classes.iter().map(|class| usage(class, above(class), nodes("queries", &|it| it == *class)));
        for (found, naive) in [(by_attribute, attributes.sum::<f64>()), (by_query, classes.sum())] {
            assert!(
                same(found, naive) || (found < naive && !world.is_symmetric),
                "seed {seed}: {found} against {naive}"
            );
        }
    }
}

#[test]
fn branch_and_cut_matches_the_order_dp_where_it_must_cut_and_branch() {
    for seed in 0..30 {
        agreed(&World::new(seed, 14, false).with_selects(2, 13), SelectComposable, &SLOW);
        let family = ["select-boxes", "select-nested", "select-mixed"][seed as usize % 3];
        let recipe = Recipe::new(family, 13, seed).with("overlap", "0.8").unwrap().with("asymmetry", "0.5").unwrap();
        let instance = recipe.instance().unwrap();
        hold_to_guarantees(&instance, SelectComposable, proved_by("order-dp", &instance, SelectComposable), &SLOW);
        let instance = Recipe::new("select-cover", 60, seed).instance().unwrap();
        hold_to_guarantees(
            &instance,
            SelectComposable,
            proved_by("ilp-textbook", &instance, SelectComposable),
            &["brute-force"],
        );
    }
}

#[test]
fn pruning_keeps_the_optimum_of_larger_joins() {
    const NO_DP: [&str; 3] = ["ilp-textbook", "ilp-shared", "brute-force"];
    for seed in 0..30 {
        agreed(&World::new(seed, 12, false).with_joins(11, 1), Join, &NO_DP);
        let family = ["join-flat", "join-star", "join-clique", "join-cycle", "join-chain"][seed as usize % 5];
        let wide = Recipe::new(family, if seed % 5 < 3 { 13 } else { 30 }, seed)
            .with("asymmetry", "0.5")
            .unwrap()
            .instance()
            .unwrap();
        hold_to_guarantees(&wide, Join, proved_by("dp-plain", &wide, Join), &NO_DP);
        let many = Recipe::new("join-shared", 10, seed)
            .with("streams", "6")
            .unwrap()
            .with("overlap", "0.67")
            .unwrap()
            .instance()
            .unwrap();
        hold_to_guarantees(&many, Join, proved_by("ilp-textbook", &many, Join), &["brute-force"]);
    }
}

#[test]
fn optima_scale_with_latency_from_tiny_to_huge() {
    for (seed, factor) in (0..24).map(|seed| (5 * seed + 4, [1e-12, 1e15][seed as usize % 2])) {
        let world = || World::new(seed, 6, false);
        let worlds = [
            (world().with_projects(1, 6), ProjectComposable),
            (world().with_selects(2, 6), SelectComposable),
            (world().with_joins(4, 2), Join),
        ];
        for (mut world, problem) in worlds {
            let unscaled = optimum(&instance(&world.doc), problem);
            for link in world.doc["network"]["links"].as_array_mut().unwrap() {
                link["latency"] = json!(link["latency"].as_f64().unwrap() * factor);
            }
            hold_to_guarantees(&instance(&world.doc), problem, unscaled * factor, &[]);
        }
    }
}

#[test]
fn an_instance_without_queries_costs_nothing() {
    let empty = instance(&json!({"format": "streamgrid/1", "network": {"nodes": []}}));
    for &problem in Problem::ALL {
        assert!(hold_to_guarantees(&empty, problem, 0.0, &[]).iter().all(|summary| summary.cost == Some(0.0)));
    }
}

/// Whenever the limit strikes, the plan is valid and the bound is true. How far a solver gets is not tested.
#[test]
fn a_solver_that_is_stopped_keeps_a_plan_and_a_true_bound() {
    let tight = |family, size, tightness| Recipe::new(family, size, 1).with("tightness", tightness).unwrap();
    let cases: [(Recipe, Problem, &[&str]); 14] = [
        (Recipe::new("project-skewed", 30, 1), ProjectComposable, &["brute-force"]),
        (Recipe::new("project-skewed", 30, 1), ProjectNoncomposable, &["brute-force"]),
        (Recipe::new("select-nested", 30, 1), SelectNoncomposable, &["brute-force"]),
        (Recipe::new("select-boxes", 40, 1), SelectComposable, &["brute-force", "order-dp"]),
        (Recipe::new("select-boxes", 9, 1), SelectComposable, &[]),
        (Recipe::new("select-cover", 100, 1), SelectComposable, &["brute-force"]),
        (Recipe::new("join-flat", 14, 1), Join, &["brute-force", "ilp-textbook"]),
        (Recipe::new("join-shared", 30, 1), Join, &["brute-force"]),
        (Recipe::new("join-shared", 4, 1), JoinRelayed, &["brute-force"]),
        (Recipe::new("project-cube", 12, 1), ProjectRelayed, &["brute-force"]),
        (Recipe::new("select-boxes", 12, 1), SelectCarved, &["brute-force"]),
        (tight("placement-fog", 12, "0.4"), Placement, &["brute-force"]),
        (tight("placement-sensor", 12, "0.4"), Migration, &["brute-force"]),
        (tight("joint-mixed", 4, "1"), Joint, &["brute-force"]),
    ];
    assert_eq!(BTreeSet::from_iter(cases.iter().map(|case| case.1)).len(), Problem::ALL.len());
    let registry = Registry::default();
    for (recipe, problem, too_large) in cases {
        let instance = recipe.instance().unwrap();
        let optimum = proved_by("auto", &instance, problem);
        // Under limits, finding any plan is hard itself.
        let always_has_a_plan = ![Placement, Migration, Joint].contains(&problem);
        let mut stopped_with_a_plan = 0;
        for info in registry.solvers().filter(|info| info.problem == problem && !too_large.contains(&&*info.name)) {
            for work in [0, 3, 30, 300, 3000] {
                let summary = solve_with(&instance, &stopping_after(work, problem, &info.name));
                assert_true_of(&summary, optimum);
                assert!(!is_too_large(&summary) && (summary.cost.is_some() || !always_has_a_plan), "{summary:?}");
                stopped_with_a_plan +=
                    usize::from(info.guarantee == Guarantee::Exact && summary.status == Status::Feasible);
            }
        }
        assert!(stopped_with_a_plan > 0, "{problem}");
    }
}

#[test]
fn a_budget_of_work_stops_a_solver_at_the_same_step_each_time() {
    let instance = Recipe::new("placement-fog", 30, 1).with("tightness", "0.1").unwrap().instance().unwrap();
    let [first, second] = [(); 2].map(|()| solve_with(&instance, &stopping_after(1500, Placement, "auto")));
    assert_eq!(first.status, Status::Feasible);
    assert_eq!((first.cost, first.bound), (second.cost, second.bound));
}

/// With its threshold at zero, `auto` takes the path that is meant for instances too large for brute force.
#[test]
fn the_methods_above_each_size_threshold_are_held_to_brute_force() {
    type Build = fn(u64) -> World;
    let worlds: [(Problem, &str, &str, Build); 3] = [
        (Join, "step_limit", "too many ways", |seed| World::new(seed, 6, false).with_joins(3, 4)),
        (Placement, "flow_limit", "Lagrangian", |seed| World::new(seed, 4, false).with_operators(3)),
        (Migration, "flow_limit", "Lagrangian", |seed| World::new(seed, 4, false).with_operators(3)),
    ];
    for (problem, threshold, note, world) in worlds {
        let mut options = stopping_after(3000, problem, "auto");
        options.parameters = [(threshold.into(), "0".into())].into();
        let mut noted = 0;
        let mut proved = 0;
        for instance in (0..60).map(|seed| instance(&world(seed).doc)) {
            let summary = solve_with(&instance, &options);
            assert_true_of(&summary, proved_by("brute-force", &instance, problem));
            noted += usize::from(summary.note.is_some_and(|own| own.contains(note)));
            proved += usize::from(summary.status == Status::Optimal);
        }
        assert!(noted > 2 && proved > 5, "{problem}: {noted} {proved}");
    }
}

/// With its threshold at zero, every LP of the exact engine goes to the first-order method.
#[test]
fn the_first_order_tree_of_placement_is_held_to_brute_force() {
    for (problem, seed) in [Placement, Migration].into_iter().flat_map(|problem| (0..80).map(move |it| (problem, it))) {
        let instance = instance(&World::new(seed, 4, false).with_operators(4).doc);
        let mut options = options(problem, "auto");
        options.parameters = [("first_order_rows".into(), "0".into())].into();
        let summary = solve_with(&instance, &options);
        assert!(is_proof(&summary), "{summary:?}");
        assert_true_of(&summary, proved_by("brute-force", &instance, problem));
    }
}

/// `auto` gives large groups to that method, and `ilp-wide` all.
#[test]
fn the_first_order_root_of_composable_selects_is_held_to_brute_force() {
    for seed in 0..60 {
        let instance = instance(&World::new(seed, 7, false).with_selects(2, 6).doc);
        let mut options = options(SelectComposable, "auto");
        options.parameters = [("first_order_from".into(), "0".into())].into();
        let summary = solve_with(&instance, &options);
        assert!(is_proof(&summary), "{summary:?}");
        assert_true_of(&summary, proved_by("brute-force", &instance, SelectComposable));
    }
}
