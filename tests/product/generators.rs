//! Families are reproducible, feasible on every network, and not trivial.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use streamgrid::Problem::*;
use streamgrid::{Problem, Recipe};

use crate::support::{Folder, proved_by, same, solve};

const FAMILIES: [(&str, Problem); 13] = [
    ("project-uniform", ProjectComposable),
    ("project-skewed", ProjectComposable),
    ("select-boxes", SelectComposable),
    ("select-nested", SelectComposable),
    ("select-mixed", SelectComposable),
    ("select-cover", SelectComposable),
    ("join-chain", Join),
    ("join-cycle", Join),
    ("join-star", Join),
    ("join-clique", Join),
    ("join-flat", Join),
    ("join-tour", Join),
    ("join-shared", Join),
];

#[test]
fn every_family_is_feasible_on_every_topology_and_the_same_everywhere() {
    let mut digest = Sha256::new();
    for (family, problem) in FAMILIES {
        for topology in ["plane", "scale-free", "transit-stub", "sparse"] {
            for (size, asymmetry, overlap) in [(2, "0", "0"), (3, "1", "1"), (9, "0.5", "0.5")] {
                let knobs = [("topology", topology), ("asymmetry", asymmetry), ("overlap", overlap)];
                let recipe = knobs
                    .iter()
                    .fold(Recipe::new(family, size, 7), |recipe, knob| recipe.with(knob.0, knob.1).unwrap());
                assert!(solve(&recipe.instance().unwrap(), problem, "auto").cost.is_some(), "{recipe:?}");
                digest.update(recipe.to_json().unwrap());
            }
        }
    }
    for family in ["project-cube", "select-slabs", "placement-sensor", "placement-fog"] {
        (4..12).for_each(|size| digest.update(Recipe::new(family, size, 7).to_json().unwrap()));
    }
    // Published results name instances by their recipes, so a change here breaks them.
    let hex: String = digest.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hex, "d4d84937b22cbc5c");
}

#[test]
fn composition_sometimes_saves_and_heuristics_sometimes_lose() {
    for (family, problem) in FAMILIES {
        let instances: Vec<_> = (1..=8)
            .map(|seed| Recipe::new(family, if problem == Join { 9 } else { 30 }, seed).instance().unwrap())
            .collect();
        let rivals: &[_] = match problem {
            ProjectComposable => &[(ProjectNoncomposable, "auto")],
            SelectComposable => &[(SelectNoncomposable, "auto"), (SelectComposable, "greedy")],
            _ => &[(Join, "greedy")],
        };
        for &(rules, solver) in rivals {
            let loses =
                |instance| !same(solve(instance, rules, solver).cost.unwrap(), proved_by("auto", instance, problem));
            assert!(instances.iter().any(loses), "{solver} of {rules} never loses on {family}");
        }
    }
}

#[test]
fn a_workload_keeps_the_users_network_and_stays_in_its_largest_component() {
    let nodes: Vec<_> =
        ["lone", "a", "b", "c", "down"].iter().map(|&id| json!({"id": id, "available": id != "down"})).collect();
    let link = |from, to| json!({"from": from, "to": to, "latency": 2.5});
    let network =
        json!({"nodes": nodes, "links": [link("a", "b"), link("b", "c"), link("c", "down"), link("down", "lone")]});
    let folder = Folder::new();
    folder.write("net.json", json!({"format": "streamgrid/1", "network": network}));
    for (family, problem) in FAMILIES {
        folder.succeed(&format!("generate {family} --size 6 --seed 1 --network net.json --out i.json"));
        assert_eq!(serde_json::from_str::<Value>(&folder.read("i.json")).unwrap()["network"], network);
        folder.succeed(&format!("solve i.json --problem {problem}"));
    }
}

#[test]
fn every_problem_keeps_its_optimum_from_tiny_costs_to_huge() {
    let families =
        [("project", "project-skewed"), ("select", "select-mixed"), ("join", "join-star"), ("", "placement-fog")];
    for &problem in streamgrid::Problem::ALL {
        let (kind, family) = families.into_iter().find(|it| problem.name().starts_with(it.0)).unwrap();
        let (knob, value, key) =
            if kind.is_empty() { ("tightness", "0.2", "cost") } else { ("topology", "sparse", "latency") };
        let text = Recipe::new(family, 7, 1).with(knob, value).unwrap().to_json().unwrap();
        let scaled = |factor: f64| {
            let mut doc: serde_json::Value = serde_json::from_str(&text).unwrap();
            for link in doc["network"]["links"].as_array_mut().unwrap() {
                link[key] = (link[key].as_f64().unwrap() * factor).into();
            }
            crate::support::proved_by("auto", &crate::support::instance(&doc), problem)
        };
        let plain = scaled(1.0);
        assert!([1e-9, 1e15].into_iter().all(|cost| same(scaled(cost / plain), cost)), "{problem}");
    }
}
