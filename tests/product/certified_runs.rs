//! Suites that certify what their solvers claim, and reports that say which answers are certified.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Folder, in_project, same, tiny};

const OPTIMUM: f64 = 110.0;
/// Its arguments are a plan, a bound to claim, and the plan's file. The plan `star` costs 210.
const SCRIPT: &str = r#"
import json, sys
shape, bound, path = sys.argv[1:]
links = {"best": [["D", "A"], ["A", "B"]], "star": [["D", "A"], ["D", "B"]]}[shape]
trees = [{"stream": "S", "attribute": "a", "links": links}]
json.dump({"problem": "project-composable", "trees": trees, "bound": float(bound)}, open(path, "w"))
"#;
const EXTERNALS: [(&str, &str, u32); 4] =
    [("honest", "best", 110), ("lies", "star", 210), ("overbounds", "star", 150), ("modest", "star", 50)];

fn suite(settings: &str, solvers: &[&str]) -> String {
    let mut text =
        format!("{settings}\n[[runs]]\nproblem = 'project-composable'\nfiles = ['i.json']\nsolvers = {solvers:?}\n");
    for (name, shape, bound) in EXTERNALS {
        let command = format!("['python3', 'solver.py', '{shape}', '{bound}', '{{plan}}']");
        text += &format!("[[external]]\nname = '{name}'\ncommand = {command}\nexact = true\n");
    }
    text
}

fn prepared(settings: &str, solvers: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.write("suite.toml", suite(settings, solvers));
    folder.write("solver.py", SCRIPT);
    folder.write("i.json", tiny(&[("q1", "A", "SELECT a FROM S"), ("q2", "B", "SELECT a FROM S")]));
    folder
}

fn bench(folder: &Folder) -> Vec<Value> {
    folder.succeed("bench suite.toml --out out");
    folder.rows("out")
}

/// The lines of `runs.csv`, by heading.
fn runs_table(folder: &Folder) -> Vec<BTreeMap<String, String>> {
    let text = folder.read("out/tables/runs.csv");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn number(row: &Value, key: &str) -> f64 {
    row[key].as_f64().unwrap_or_else(|| panic!("no {key} in {row}"))
}

#[test]
fn a_true_claim_is_certified_and_a_heuristic_is_left_alone() {
    let folder = prepared("certify = true", &["auto", "honest", "no-sharing"]);
    let rows = bench(&folder);
    for row in &rows[..2] {
        assert_eq!((&row["status"], &row["ended"]), (&json!("optimal"), &json!("finished")), "{row}");
        assert!(row["certified_optimal"] == true && row["certified_infeasible"] == false, "{row}");
        assert!(same(number(row, "certified_bound"), OPTIMUM) && row["certificate_seconds"].is_number(), "{row}");
        assert!(row["note"].is_null() && row.get("certificate_note").is_none(), "{row}");
    }
    assert!(!rows[2].to_string().contains("certifi"), "{}", rows[2]);

    let report = folder.read("out/report.md");
    assert!(report.contains("proved for 1 of 1 instance, and certified for 1."), "{report}");
    assert!(folder.read("out/tables/instances.csv").contains(", certified\""));
    let table = runs_table(&folder);
    assert!(table.iter().all(|run| run["certified"] == "run"), "{table:?}");
    assert!(same(table[0]["certified_bound"].parse().unwrap(), OPTIMUM) && table[2]["certified_bound"].is_empty());
    assert_eq!(bench(&folder), rows, "a second command makes no run and no proof again");
}

#[test]
fn an_external_solver_keeps_only_the_bound_that_is_certified() {
    let folder = prepared("certify = true", &["lies", "overbounds", "modest"]);
    let rows = bench(&folder);
    for (row, claim) in rows.iter().zip(["its plan is optimal", "no plan costs less than 150"]) {
        assert!(row["status"] == "feasible" && row["ended"] == "finished" && row["cost"] == 210.0, "{row}");
        assert!(row["certified_optimal"] == false && row["certificate_note"].is_string(), "{row}");
        assert!(same(number(row, "bound"), OPTIMUM) && same(number(row, "gap"), 100.0 / 210.0), "{row}");
        assert_eq!(row["note"], format!("its claim that {claim} is not certified"));
        let history = row["history"].as_array().unwrap();
        assert!(history.iter().all(|moment| moment["bound"].as_f64() <= row["bound"].as_f64()), "{row}");
    }
    assert!(rows[2]["bound"] == 50.0 && rows[2]["note"].is_null(), "{}", rows[2]);
    assert!(runs_table(&folder).iter().all(|run| run["optimum"].is_empty() && run["certified"].is_empty()));
    assert!(folder.read("out/tables/not-certified.csv").contains("i.json,project-composable,lies,feasible,210,"));
}

#[test]
fn adding_the_key_repeats_the_runs_and_ends_the_trust_in_their_claims() {
    let folder = prepared("", &["lies"]);
    assert_eq!(bench(&folder)[0]["status"], "optimal");
    assert_eq!(runs_table(&folder)[0]["optimum"], "210");
    for file in ["results.jsonl", "index.html", "report.md", "tables/runs.csv"] {
        assert!(!folder.read(&format!("out/{file}")).to_lowercase().contains("certifi"), "{file}");
    }
    folder.write("suite.toml", suite("certify = false", &["lies"]));
    assert_eq!(bench(&folder).len(), 1);

    folder.write("suite.toml", suite("certify = true", &["lies", "auto"]));
    assert_eq!(bench(&folder).len(), 3);
    assert!(runs_table(&folder).iter().all(|run| run["optimum"] == "110"));
    assert!(!folder.read("out/report.md").contains("contradict"));
}

#[test]
fn the_key_is_inherited_and_each_part_may_replace_it() {
    let folder = prepared("include = 'base.toml'", &["auto"]);
    let runs = "[[runs]]\nproblem = 'project-noncomposable'\nfiles = ['i.json']\nsolvers = ['auto']\n";
    let certified = |base: String| {
        folder.write("base.toml", base);
        folder.succeed("bench suite.toml --out out --fresh");
        folder.rows("out").iter().map(|row| row["certified_optimal"] == true).collect::<Vec<_>>()
    };
    assert_eq!(certified(format!("certify = true\n{runs}certify = false")), [false, true]);
    assert_eq!(certified(format!("{runs}certify = true")), [true, false]);
    folder.write("suite.toml", suite("certify = 'yes'", &["auto"]));
    folder.refuse("bench suite.toml --out out", &["suite.toml", "line 1", "expected a boolean"]);
}

#[test]
fn infeasibility_is_certified() {
    let folder = Folder::new();
    folder.write("i.json", std::fs::read_to_string(in_project("instances/cases/placement-6x3-146.json")).unwrap());
    folder
        .write("suite.toml", "certify = true\n[[runs]]\nproblem = 'placement'\nfiles = ['i.json']\nsolvers = ['auto']");
    let row = &bench(&folder)[0];
    assert!(row["status"] == "infeasible" && row["certified_infeasible"] == true, "{row}");
    assert_eq!(runs_table(&folder)[0]["certified"], "run");
}

/// A solver that at once calls a poor plan optimal, on an instance that nobody can prove. It leaves the id of its worker.
fn with_endless_proof(time_limit: u32) -> Folder {
    let folder = Folder::new();
    folder.succeed("generate select-cover --size 200 --seed 1 --out i.json");
    folder.succeed("solve i.json --problem select-composable --solver no-sharing --out plan.json");
    let mut plan: Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    plan["bound"] = plan["cost"].clone();
    folder.write("plan.json", plan);
    folder.write("solver.sh", "cp plan.json \"$1\"; cut -d ' ' -f 4 /proc/$PPID/stat > id; mv id worker");
    let external = "[[external]]\nname = 'copies'\ncommand = ['sh', 'solver.sh', '{plan}']\nexact = true";
    let runs = "[[runs]]\nproblem = 'select-composable'\nfiles = ['i.json']\nsolvers = ['copies']";
    folder.write("suite.toml", format!("certify = true\ntime_limit = {time_limit}\n{runs}\n{external}"));
    folder
}

fn assert_run_is_kept(folder: &Folder, row: &Value) {
    assert!(row["status"] == "feasible" && row["ended"] == "finished", "{row}");
    assert!(row["bound"] == row["certified_bound"] && row["certificate_note"].is_string(), "{row}");
    let verdict = folder.succeed(&format!("check i.json out/{} --json", row["plan"].as_str().unwrap())).json();
    assert_eq!(verdict["cost"], row["cost"]);
}

#[test]
fn a_proof_that_runs_out_of_time_is_no_time_out_of_the_run() {
    let folder = with_endless_proof(3);
    assert_run_is_kept(&folder, &bench(&folder)[0]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_proof_does_not_lose_the_run() {
    use crate::support::eventually;

    let folder = with_endless_proof(600);
    let mut bench = folder.command("bench suite.toml --out out").spawn().unwrap();
    eventually("the run", || folder.has("worker"));
    let first_worker = folder.read("worker");
    let parent = format!("\nPPid:\t{}\n", bench.id());
    let second_worker = || {
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        let found = processes.find(|process| {
            let status = std::fs::read_to_string(process.path().join("status")).unwrap_or_default();
            status.contains(&parent) && process.file_name() != first_worker.trim()
        });
        found.map(|process| process.file_name().into_string().unwrap())
    };
    eventually("the proof", || second_worker().is_some());
    let kill = format!("kill -KILL {}", second_worker().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(bench.wait().unwrap().success());
    let row = &folder.rows("out")[0];
    assert_run_is_kept(&folder, row);
    assert!(row["bound"].is_null() && row["certificate_note"].as_str().unwrap().contains("SIGKILL"), "{row}");
}

#[test]
fn the_marks_of_the_library_reach_the_rows_and_the_report() {
    let folder = Folder::new();
    folder
        .write("suite.toml", "[[runs]]\nlibrary = 'smoke-2'\nproblem = 'project-composable'\nsolvers = ['no-sharing']");
    let mut rows = bench(&folder);
    let shelf = std::fs::read_to_string(in_project("instances/library/smoke-2.json")).unwrap();
    let shelf: Value = serde_json::from_str(&shelf).unwrap();
    let entries =
        shelf["instances"].as_array().unwrap().iter().filter(|entry| entry["problem"] == "project-composable");
    let marks: Vec<_> = entries.map(|entry| &entry["certified"]).collect();
    assert_eq!(rows.iter().map(|row| &row["known_certified"]).collect::<Vec<_>>(), marks);

    rows[0]["known_certified"] = json!(true);
    rows[1]["known_certified"] = json!(false);
    folder.write("out/results.jsonl", format!("{}\n{}\n", rows[0], rows[1]));
    folder.succeed("report out");
    assert_eq!(runs_table(&folder).iter().map(|run| &*run["certified"]).collect::<Vec<_>>(), ["library", ""]);
    assert_eq!(folder.read("out/index.html").matches("a stored optimum, certified by the library").count(), 1);
}
