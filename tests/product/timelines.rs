//! Plans over time: the maintained optimum, and policies along timelines.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use streamgrid::{Error, Fate, Instance, Maintainer, Plan, Problem, Recipe};

use crate::support::{Folder, instance, proved_by, same};
use crate::worlds::{Dice, World};

/// Half of the queries of `doc` are there at first. After each event, a fresh solve and the checker must agree with the
/// maintainer, on the cost and on the number of changes.
fn hold_to_fresh_solves(mut doc: Value, problem: Problem, events: usize, seed: u64) -> usize {
    let mut dice = Dice::new(seed);
    let queries = doc["queries"].as_array_mut().unwrap();
    let mut waiting = queries.split_off(queries.len() / 2);
    let mut present = queries.clone();
    let mut maintainer = match Maintainer::from_json(&doc.to_string(), problem) {
        Err(Error::Input(_)) if proved_by("auto", &instance(&doc), problem).is_infinite() => return 0,
        made => made.unwrap(),
    };
    let mut switched = 0;
    for _ in 0..events {
        let before: Value = serde_json::from_str(&maintainer.plan_json()).unwrap();
        let changes = if waiting.is_empty() || (!present.is_empty() && dice.one_in(2)) {
            waiting.push(present.swap_remove(dice.below(present.len())));
            maintainer.leave(waiting.last().unwrap()["id"].as_str().unwrap()).unwrap()
        } else {
            let place = dice.below(waiting.len());
            let [id, at, sql] = ["id", "at", "sql"].map(|key| waiting[place][key].as_str().unwrap());
            let Ok(changes) = maintainer.arrive(id, at, sql) else {
                doc["queries"] = json!([waiting[place]]);
                assert!(proved_by("auto", &instance(&doc), problem).is_infinite(), "seed {seed}");
                continue;
            };
            present.push(waiting.swap_remove(place));
            changes
        };
        let mut now: Value = serde_json::from_str(&maintainer.instance_json()).unwrap();
        assert!(same(maintainer.cost(), proved_by("auto", &instance(&now), problem)), "{problem}, seed {seed}");
        now["migration"]["plan"] = before;
        let now: Instance = instance(&now);
        let verdict = streamgrid::check(&now, &Plan::from_json(&now, &maintainer.plan_json()).unwrap()).unwrap();
        let own = changes.iter().filter(|change| change.fate == Fate::Switched).count();
        assert!(
            same(verdict.cost.unwrap(), maintainer.cost()) && verdict.changes == Some(own),
            "{problem}, seed {seed}"
        );
        switched += own;
    }
    switched
}

const IN_P: [(Problem, &str); 4] = [
    (Problem::ProjectComposable, "project-uniform"),
    (Problem::ProjectNoncomposable, "project-skewed"),
    (Problem::SelectNoncomposable, "select-nested"),
    (Problem::SelectNoncomposable, "select-mixed"),
];

#[test]
fn the_maintained_optimum_is_that_of_a_fresh_solve_on_small_worlds_with_faults() {
    for (problem, family) in IN_P {
        let world = |seed| {
            let world = World::new(seed, 7, seed % 2 == 0);
            if family.starts_with("project") { world.with_projects(1, 12) } else { world.with_selects(1, 12) }.doc
        };
        let switched: usize = (0..25).map(|seed| hold_to_fresh_solves(world(seed), problem, 20, seed)).sum();
        assert!(switched > 0, "{problem}");
    }
}

/// Groups are large enough for a triangulation, and the index of containment is built again. On a coarse grid, nodes
/// coincide and lie on common circles.
#[test]
fn the_maintained_optimum_is_that_of_a_fresh_solve_in_the_plane() {
    for ((problem, family), seed) in IN_P.into_iter().flat_map(|entry| [(entry, 1), (entry, 2)]) {
        let mut recipe = Recipe::new(family, 400, seed).with("views", "2").unwrap();
        if family.starts_with("project") {
            recipe = recipe.with("attributes", "3").unwrap();
        }
        let mut doc: Value = serde_json::from_str(&recipe.to_json().unwrap()).unwrap();
        let mut dice = Dice::new(seed);
        for node in doc["network"]["nodes"].as_array_mut().unwrap().iter_mut().filter(|_| seed == 2) {
            node["x"] = json!(dice.below(12));
            node["y"] = json!(dice.below(12));
        }
        assert!(hold_to_fresh_solves(doc, problem, 220, seed) > 0, "{problem}");
    }
}

#[test]
fn a_query_that_is_refused_changes_nothing() {
    let mut maintainer =
        Maintainer::from_json(&Recipe::new("project-uniform", 9, 1).to_json().unwrap(), Problem::ProjectComposable)
            .unwrap();
    let before = (maintainer.instance_json(), maintainer.plan_json());
    for (id, at, sql, cause) in [
        ("q0", "n1", "SELECT a0 FROM S", "already"),
        ("new", "nowhere", "SELECT a0 FROM S", "nowhere"),
        ("new", "n1", "SELECT DISTINCT a0 FROM S", "DISTINCT"),
        ("new", "n1", "SELECT nothing FROM S", "nothing"),
    ] {
        let error = maintainer.arrive(id, at, sql).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(maintainer.leave("new").is_err());
    assert_eq!((maintainer.instance_json(), maintainer.plan_json()), before);
}

#[test]
fn each_policy_keeps_its_limit_under_each_problem() {
    let folder = Folder::new();
    for (family, size, problem) in [
        ("project-uniform", 10, "project-composable"),
        ("project-uniform", 10, "project-noncomposable"),
        ("select-nested", 10, "select-noncomposable"),
        ("select-boxes", 8, "select-composable"),
        ("join-shared", 4, "join"),
        ("placement-crowded", 2, "migration"),
        ("joint-mixed", 3, "joint"),
    ] {
        folder.succeed(&format!("generate {family} --size {size} --steps 5 --arrivals 0.7 --departures 0.3 --problem {problem} --out {problem}.json"));
        let policies = "--policy stay --policy swaps:2 --policy every:3 --policy auto --policy auto:9999 --changes 1";
        let lines = folder.succeed(&format!("timeline {problem}.json {policies} --json")).json();
        assert_eq!(lines.as_array().unwrap().len(), 5 * 6);
        for line in lines.as_array().unwrap().iter().filter(|line| line["index"] != 0 && !line["cost"].is_null()) {
            let most = match line["policy"].as_str().unwrap() {
                "every:3" if line["index"] == 3 => u64::MAX,
                "stay" | "every:3" => 0,
                "auto" => 1,
                "swaps:2" => 2,
                _ => u64::MAX,
            };
            assert!(line["changes"].as_u64().unwrap() <= most, "{problem}: {line}");
            let [cost, optimum] = ["cost", "optimum"].map(|key| line[key].as_f64().unwrap());
            let is_free = most == u64::MAX && !["migration", "joint"].contains(&problem);
            assert!(same(cost, optimum) || (cost > optimum && !is_free), "{problem}: {line}");
        }
    }
    folder.refuse("timeline join.json --problem join-relayed", &["join-relayed has no timelines"]);
    folder.succeed("generate placement-fog --size 6 --queries 2 --steps 2 --problem joint --out fog.json");
    folder.succeed("timeline fog.json --policy stay");
    folder.refuse("timeline join.json --policy stay --changes 2", &["--changes"]);
    folder.refuse("timeline join.json --policy swaps:x", &["swaps:x"]);
    folder.refuse("generate join-star --size 3 --arrivals 2 --out i.json", &["arrivals", "steps"]);
}

#[test]
fn a_bad_order_of_arrivals_is_found_and_can_be_run_again() {
    let folder = Folder::new();
    let catch = folder
        .succeed("hunt --problem project-composable --policy stay --symmetric --steps 300 --out worst.json --json")
        .json();
    assert!(catch["ratio"].as_f64().unwrap() > 1.05, "{catch}");
    let lines = folder.succeed("timeline worst.json --policy stay --json").json();
    let last = lines.as_array().unwrap().last().unwrap();
    assert!(["cost", "optimum"].iter().all(|&key| same(last[key].as_f64().unwrap(), catch[key].as_f64().unwrap())));
}

#[test]
fn a_policy_of_ones_own_reaches_the_figure() {
    let folder = Folder::copy_of("examples/policy");
    folder.succeed("bench suite.toml --out out");
    let table = folder.read("out/tables/policies-over-time.csv");
    assert!(["mine:1", "stay", "swaps:1"].iter().all(|policy| table.contains(policy)), "{table}");
    let figure = folder.read("out/figures/excess-against-changes-select-noncomposable.svg");
    let marks = figure.split("fill=\"#").filter(|rest| rest[6..].starts_with("\" stroke-width=\"0\""));
    assert_eq!(BTreeSet::from_iter(marks.map(|rest| &rest[..6])).len(), 4, "each policy has its own colour");
    assert!(folder.rows("out").iter().all(|row| row["ended"] == "finished" && !row["cost"].is_null()));
}
