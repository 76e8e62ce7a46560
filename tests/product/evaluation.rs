//! What a paper's evaluation takes from a results folder: scores, pairs, figures, tidy tables and the record of the run.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Folder, same, tiny};

pub type Record = BTreeMap<String, String>;

pub fn records(folder: &Folder, name: &str) -> Vec<Record> {
    csv::Reader::from_reader(folder.read(name).as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub fn number(record: &Record, column: &str) -> f64 {
    record[column].parse().unwrap_or_else(|_| panic!("{column} of {record:?}"))
}

pub fn columns<const N: usize>(records: &[Record], names: [&str; N]) -> Vec<String> {
    records.iter().map(|record| names.map(|name| record[name].as_str()).join(" ")).collect()
}

/// Each optimum is 100. `flaky` is optimal wherever it has a plan, and `steady` pays 110 or 121.
fn scored() -> Folder {
    let mut lines = String::new();
    for (size, seed) in [10, 20].into_iter().flat_map(|size| (1..=4).map(move |seed| (size, seed))) {
        let steady = if seed % 2 == 0 { 121.0 } else { 110.0 };
        for (solver, cost) in [("auto", Some(100.0)), ("flaky", (seed > 1).then_some(100.0)), ("steady", Some(steady))]
        {
            let is_exact = solver == "auto";
            let row = json!({
                "instance": format!("i-{size}-{seed}"), "problem": "placement", "solver": solver, "cost": cost,
                "status": if is_exact { "optimal" } else if cost.is_some() { "feasible" } else { "unknown" },
                "guarantee": if is_exact { "exact" } else { "heuristic" }, "bound": is_exact.then_some(100), "gap": null,
                "seconds": f64::from(size) / 100.0, "ended": "finished",
                "generated": {"family": "made-up", "size": size, "unit": "nodes", "seed": seed, "knobs": {"tightness": (seed + 1) / 2}}
            });
            lines += &format!("{row}\n");
        }
    }
    let folder = Folder::new();
    folder.write("results.jsonl", lines);
    folder
}

#[test]
fn a_plan_missed_on_an_unproved_instance_is_named_beside_the_rank_that_it_costs() {
    let folder = scored();
    let row = |solver: &str, cost: Option<f64>| {
        json!({
            "instance": "unproved", "problem": "placement", "solver": solver, "cost": cost, "guarantee": "heuristic",
            "status": if cost.is_some() { "feasible" } else { "unknown" }, "bound": null, "gap": null, "seconds": 0.1,
            "ended": "finished"
        })
    };
    let rows = format!("{}{}\n{}\n", folder.read("results.jsonl"), row("flaky", Some(100.0)), row("steady", None));
    folder.write("results.jsonl", rows);
    folder.succeed("report .");
    assert!(folder.read("report.md").contains("steady (no plan in 1 of 9 runs"));
    assert!(folder.read("figures/gaps.svg").contains("no plan in 1 of 9 runs"));
}

#[test]
fn missing_a_plan_ranks_last_and_every_mean_excess_is_geometric() {
    let folder = scored();
    folder.succeed("report .");
    let ranking = records(&folder, "tables/gap-placement.csv");
    assert_eq!(columns(&ranking, ["solver", "runs", "optimal", "no_plan"]), ["steady 8 0 0", "flaky 8 6 2"]);
    let geometric = (1.1_f64 * 1.21).sqrt() - 1.0;
    assert!(same(number(&ranking[0], "mean_excess"), geometric));
    // The logarithms are 1.5 ± 0.5 times ln 1.1, and t is 2.3646 at seven degrees of freedom.
    let high = 1.1_f64.powf(1.5 + 2.364_624 * 0.5 / 7f64.sqrt()) - 1.0;
    assert!(same(number(&ranking[0], "interval_high"), high));
    let text = folder.read("report.md");
    assert!(
        text.contains("the best heuristic is steady (15.4% above the optimum), then flaky (no plan in 2 of 8 runs"),
        "{text}"
    );
    let paired = records(&folder, "tables/paired-placement.csv");
    assert_eq!(columns(&paired, ["solver", "against", "wins", "ties", "losses"]), ["steady flaky 2 0 6"]);
    // The wins have the top ranks, 7.5 twice. The losses have 1.5 twice and 4.5 four times.
    let ranks = [1.5, 1.5, 4.5, 4.5, 4.5, 4.5, 7.5, 7.5];
    let sum = |subset: u32| (0..8).filter(|bit| subset >> bit & 1 == 1).map(|bit| ranks[bit]).sum::<f64>();
    assert!(same(number(&paired[0], "p"), (0..256).filter(|&subset| sum(subset) <= 15.0).count() as f64 / 128.0));
    let sweeps = records(&folder, "tables/gap-by-size-and-knob-placement.csv");
    let steady: Vec<_> = sweeps.into_iter().filter(|record| record["solver"] == "steady").collect();
    assert_eq!(
        columns(&steady, ["against", "value", "runs"]),
        ["size 10 4", "size 20 4", "tightness 1 4", "tightness 2 4"]
    );
    assert!(steady.iter().all(|record| same(number(record, "mean_excess"), geometric)));
    assert!(same(number(&steady[1], "mean_time_seconds"), 0.2));
    for figure in ["gap-by-size", "gap-by-tightness", "time-by-size"] {
        assert!(folder.has(&format!("figures/{figure}-placement-on-made-up.pdf")), "{figure}");
    }
}

#[test]
fn flags_choose_the_solvers_their_labels_and_the_size_of_figures() {
    let folder = scored();
    let colour_of_steady = || {
        let svg = folder.read("figures/gap-by-size-placement-on-made-up.svg");
        svg.rsplit("stroke=\"").next().unwrap()[..7].to_owned()
    };
    folder.succeed("report . --pair flaky,auto");
    let colour = colour_of_steady();
    assert_eq!(
        columns(&records(&folder, "tables/paired-placement.csv"), ["solver", "against", "losses"]),
        ["flaky auto 2"]
    );
    folder.write("tables/my-own.csv", "");
    folder.succeed("report . --solvers steady --label steady=<Ours>_k=3 --figure-size 3x2in");
    let ranking = records(&folder, "tables/gap-placement.csv");
    assert_eq!(columns(&ranking, ["solver", "runs"]), ["<Ours>_k=3 8"]);
    assert!(folder.read("tables/gap-placement.tex").contains(r"$<$Ours$>$\_k=3"));
    assert!(!folder.read("index.html").contains("flaky") && colour_of_steady() == colour);
    let pdf = std::fs::read(folder.0.path().join("figures/gap-by-size-placement-on-made-up.pdf")).unwrap();
    assert!(String::from_utf8_lossy(&pdf).contains("/MediaBox [0 0 216 144]"));
    assert!(!folder.has("tables/paired-placement.csv") && folder.has("tables/my-own.csv"));
    folder.refuse("report . --solvers stedy", &["did you mean \"steady\""]);
    folder.refuse("report . --figure-size 85x60", &["85x60mm"]);
}

const SUITE: &str = "threads = 1
[[external]]
name = 'mine'
command = ['sh', 'mine.sh', '{plan}']
files = ['plan-*.txt']
parameters = { depth = 3 }
[[runs]]
problem = 'select-composable'
files = ['i.json']
solvers = ['auto', 'mine', 'local-search']
";

fn with_own_solver() -> Folder {
    let folder = Folder::new();
    folder.write("suite.toml", SUITE);
    folder.write("i.json", tiny(&[("p", "A", "SELECT * FROM S"), ("q", "B", "SELECT * FROM S")]));
    folder.write("mine.sh", "cp plan-1.txt \"$1\"");
    write_plan(&folder, "source");
    folder.succeed("bench suite.toml --out out");
    folder
}

fn write_plan(folder: &Folder, provider: &str) {
    let feeds = [json!({"query": "p", "from": "source"}), json!({"query": "q", "from": provider})];
    folder.write("plan-1.txt", json!({"problem": "select-composable", "feeds": feeds}));
}

#[test]
fn editing_a_declared_file_repeats_the_runs_and_the_old_ones_leave_the_tables() {
    let folder = with_own_solver();
    write_plan(&folder, "query:p");
    assert!(folder.succeed("bench suite.toml --out out").stderr.contains("1 run made"));
    let runs = columns(&records(&folder, "out/tables/runs.csv"), ["solver", "cost", "optimum", "excess"]);
    assert_eq!(runs, ["auto 220 220 0", "mine 220 220 0", "local-search 220 220 0"]);
    assert!(folder.rows("out").len() == 4 && folder.read("out/report.md").contains("Of 3 runs"));
    assert_eq!(folder.read("out/setup/suite.toml"), SUITE);
    let setup: Value = serde_json::from_str(&folder.read("out/setup/setup.json")).unwrap();
    let mine = &setup["solvers"][1];
    let built_in = &setup["solvers"][2];
    assert_eq!((&mine["command"][1], &mine["parameters"]["depth"]), (&json!("mine.sh"), &json!("3")));
    assert!(mine["files"]["plan-1.txt"].is_string() && built_in["parameters"]["rounds"].is_string(), "{setup}");
    folder.write("suite.toml", SUITE.replace("plan-*", "absent-*"));
    folder.refuse("bench suite.toml --out out", &["external[0]", "files", "no file matches"]);
}

#[test]
fn times_from_two_machines_draw_a_warning() {
    let folder = with_own_solver();
    assert!(!folder.succeed("report out").stderr.contains("machine"));
    let mut first = folder.rows("out").remove(0);
    first["machine"]["processor"] = json!("Other chip");
    folder.write("out/results.jsonl", format!("{first}\n"));
    assert!(folder.succeed("bench suite.toml --out out").stderr.contains("Other chip"));
    assert!(folder.read("out/report.md").contains("> - The runs were made on 2 machines"));
}

#[test]
fn the_report_lists_missing_runs_but_not_those_beyond_a_frontier() {
    let folder = Folder::new();
    let runs = "[[runs]]\nproblem = 'join'\nfamily = 'join-star'\n";
    let frontier = format!("{runs}sizes = [3, 9, 10]\nsolvers = ['brute-force']\nfrontier = true\n");
    folder.write("base.toml", frontier);
    folder.write(
        "suite.toml",
        format!("include = 'base.toml'\n{runs}sizes = [4]\nsolvers = ['greedy']\nvariants = ['one-way-latency']"),
    );
    for (shard, missing) in [(1, &["join-star-4-1", "join-star-4-1, with simulated"][..]), (2, &["join-star-3-1"])] {
        let output = folder.succeed(&format!("bench suite.toml --out part{shard} --shard {shard}/2"));
        assert!(output.stderr.contains("The suite is not complete"), "{}", output.stderr);
        let listed = columns(&records(&folder, &format!("part{shard}/tables/missing-runs.csv")), ["instance"]);
        assert!(listed.len() == missing.len() && listed[0] == missing[0], "{listed:?}");
        assert_eq!(folder.run(&format!("report part{shard} --fail-if-missing")).status, 1);
    }
    assert_eq!(folder.succeed("report part1 part2 --out both --fail-if-missing").stderr, "");
    assert!(folder.has("both/setup/base.toml"));
}

#[test]
fn generate_proves_the_optima_and_a_suite_scores_by_them() {
    let folder = Folder::new();
    let runs = "[[runs]]\nproblem = 'join'\nsolvers = ['ship-all']\n";
    let family = format!("{runs}family = 'join-star'\nsizes = [4, 5]\nknobs.topology = 'sparse'\n");
    folder.write("family.toml", family.clone() + "optima = 'made/optima.csv'");
    assert!(folder.succeed("generate family.toml --out made").stderr.contains("2 of its 2 lines are proved"));
    folder.write("family.toml", &family);
    assert!(folder.succeed("generate family.toml --out made").stderr.starts_with("wrote"), "it proved them again");
    let table = records(&folder, "made/optima.csv");
    for line in &table {
        let proof =
            folder.succeed(&format!("solve made/{} --problem join --solver brute-force --json", line["file"])).json();
        assert!(same(number(line, "optimum"), proof["cost"].as_f64().unwrap()));
    }
    for (out, suite) in [("a", family), ("b", format!("{runs}files = ['made/*.json']\n"))] {
        folder.write("suite.toml", &suite);
        folder.succeed(&format!("bench suite.toml --out {out}"));
        folder.write("suite.toml", suite + "optima = 'made/optima.csv'");
        assert!(folder.succeed(&format!("bench suite.toml --out {out}")).stderr.starts_with("0 runs made"));
        let runs = records(&folder, &format!("{out}/tables/runs.csv"));
        assert_eq!(columns(&runs, ["optimum", "size", "knobs"]), columns(&table, ["optimum", "size", "knobs"]));
        assert!(runs.iter().all(|run| same(1.0 + number(run, "excess"), number(run, "cost") / number(run, "optimum"))));
    }
    let edited = format!("made/{}", table[0]["file"]);
    folder.write(&edited, folder.read(&edited).replacen("\"rate\": ", "\"rate\": 1", 1));
    assert!(folder.succeed("bench suite.toml --out b").stderr.contains("`optima` has another hash"));
    assert_eq!(records(&folder, "b/tables/runs.csv").iter().filter(|run| run["optimum"].is_empty()).count(), 1);
}

#[test]
fn generate_never_calls_an_unproved_cost_the_optimum() {
    let folder = Folder::new();
    folder.write(
        "suite.toml",
        "time_limit = 1e-6\n[[runs]]\nproblem = 'select-composable'\nfamily = 'select-cover'\nsizes = [600]",
    );
    assert!(folder.succeed("generate suite.toml --out made").stderr.contains("0 of its 1 lines are proved"));
    let optimum = records(&folder, "made/optima.csv").remove(0).remove("optimum").unwrap();
    assert!(optimum.is_empty() || optimum.starts_with("<="), "{optimum}");
    folder.refuse("generate suite.toml --seed 2 --out made", &["its own sizes, seeds"]);
    folder.refuse("generate join-star --size 3 --time-limit 2 --out i.json", &["for a suite"]);
}

#[test]
fn an_instance_of_two_collections_runs_once_and_counts_in_both() {
    let folder = Folder::new();
    let runs = |collection: &str, sizes: &str| {
        format!(
            "[[runs]]\nproblem = 'join'\nfamily = 'join-star'\nsolvers = ['auto', 'greedy']\ncollection = '{collection}'\nsizes = {sizes}\n"
        )
    };
    folder.write("suite.toml", runs("small", "[3, 4]") + &runs("large", "[4, 5, 6]"));
    folder.succeed("bench suite.toml --out out");
    assert_eq!(folder.rows("out").len(), 8);
    assert_eq!(
        columns(&records(&folder, "out/tables/collections.csv"), ["collection", "instances"]),
        ["large 3", "small 2"]
    );
    assert_eq!(
        columns(&records(&folder, "out/tables/gap-by-source-join.csv"), ["instances_from", "runs"]),
        ["small 2", "large 3"]
    );
}

#[test]
fn the_report_shows_what_choosing_together_saves() {
    let folder = Folder::new();
    let row = |(problem, solver, cost): (&str, &str, f64)| {
        let is_exact = solver == "auto";
        let row = json!({"instance": "i", "problem": problem, "solver": solver, "cost": cost, "bound": is_exact.then_some(cost),
            "status": if is_exact { "optimal" } else { "feasible" }, "gap": null, "seconds": 1, "ended": "finished"});
        format!("{row}\n")
    };
    let rows = [
        ("joint", "auto", 60.0),
        ("joint", "rewrite-then-place", 80.0),
        ("joint", "incremental", 75.0),
        ("placement", "auto", 120.0),
    ];
    folder.write("results.jsonl", rows.map(row).concat());
    folder.succeed("report .");
    let text = folder.read("report.md");
    assert!(
        text.contains(
            "25% over rewriting each query and then placing it and 20% over adding the queries one at a time"
        )
    );
    assert!(text.contains("| placement as written | files | 1 | 1 | 0 | 1 | 0 | 50% | 50% |"), "{text}");
}

#[test]
fn a_patient_frontier_stops_after_that_many_unfinished_instances() {
    let folder = Folder::new();
    let suite = "[[runs]]\nproblem = 'join'\nfamily = 'join-star'\nsizes = [3, 9, 10, 11]\nsolvers = ['brute-force']\npatience = 2\n";
    folder.write("suite.toml", suite);
    folder.refuse("bench suite.toml --out out", &["patience", "needs `frontier = true`"]);
    folder.write("suite.toml", format!("{suite}frontier = true"));
    folder.succeed("bench suite.toml --out out");
    assert_eq!(columns(&records(&folder, "out/tables/runs.csv"), ["size"]), ["3", "9", "10"]);
    folder.succeed("report out --fail-if-missing");
}
