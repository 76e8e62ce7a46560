//! The shortcuts of `auto` keep the optimum, on instances that are large or hard enough to take them.

use streamgrid::Problem::*;
use streamgrid::{Instance, Recipe};

use crate::support::{in_project, proved_by, same};

fn generated(family: &str, size: usize, seed: u64, knobs: &[(&str, &str)]) -> Instance {
    let with = |recipe: Recipe, (knob, value): &(&str, &str)| recipe.with(knob, value).unwrap();
    knobs.iter().fold(Recipe::new(family, size, seed), with).instance().unwrap()
}

#[test]
fn the_index_of_bounding_boxes_finds_the_providers_that_the_poset_does() {
    for (seed, family) in (0..6).zip(["select-nested", "select-boxes", "select-mixed"].into_iter().cycle()) {
        let instance = generated(family, 300, seed, &[("views", "20")]);
        let [auto, poset] = ["auto", "poset-prim"].map(|solver| proved_by(solver, &instance, SelectNoncomposable));
        assert!(same(auto, poset), "{family} {seed}");
    }
}

#[test]
fn cells_that_share_a_table_of_distances_cost_what_each_does_alone() {
    for (seed, topology) in (0..4).zip(["plane", "sparse"].into_iter().cycle()) {
        let instance =
            generated("select-boxes", 25, seed, &[("views", "4"), ("resolution", "1000"), ("topology", topology)]);
        let [auto, alone] = ["auto", "arborescence"].map(|solver| proved_by(solver, &instance, SelectCarved));
        assert!(same(auto, alone), "{topology} {seed}");
    }
}

#[test]
fn the_bound_on_the_rest_of_a_join_keeps_the_optimum_of_a_tour() {
    for (seed, asymmetry) in (0..8).zip(["0", "0.5"].into_iter().cycle()) {
        let instance = generated("join-tour", 10, seed, &[("asymmetry", asymmetry)]);
        assert!(same(proved_by("dp", &instance, Join), proved_by("dp-plain", &instance, Join)), "seed {seed}");
    }
}

#[test]
fn limits_that_many_plans_miss_by_a_hair_do_not_stall_a_tiny_instance() {
    let load = |name: &str| Instance::load(in_project("tests/faults/speed").join(name)).unwrap();
    assert!(same(proved_by("auto", &load("tiny-migration.json"), Migration), 256_844_000.792_245));
    assert_eq!(proved_by("auto", &load("tiny-infeasible.json"), Placement), f64::INFINITY);
}
