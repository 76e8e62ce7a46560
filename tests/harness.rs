//! Solvers that hang, lie, crash or eat memory, run through the real command line.
//!
//! This program is its own subject: started with `AS_COMMAND` set, it is `streamgrid` with those solvers added.

use std::io::Write;
use std::process::{Command, ExitCode, Output};
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};
use streamgrid::{Context, Error, Guarantee, Instance, Outcome, Plan, Problem, Recipe, Registry, Solver, SolverInfo};
use tempfile::TempDir;

const AS_COMMAND: &str = "STREAMGRID_HARNESS_COMMAND";
const FAULTS: [&str; 8] = ["hangs", "overclaims", "miscounts", "cheats", "denies", "panics", "aborts", "gorges"];

struct Faulty(&'static str);

impl Solver for Faulty {
    fn info(&self) -> SolverInfo {
        SolverInfo::new(self.0, Problem::Join, Guarantee::Exact, "misbehaves")
    }

    fn solve(&self, instance: &Instance, context: &Context) -> Result<Outcome, Error> {
        let plan = |sends: Value| {
            Plan::from_json(
                instance,
                &json!({"problem": "join", "joins": [{"query": "q0", "sends": sends}]}).to_string(),
            )
        };
        let ship_all = plan((0..6).map(|stream| (format!("R{stream}"), Value::Null)).collect())?;
        let cost = streamgrid::check(instance, &ship_all)?.cost.unwrap();
        std::io::stdout().write_all(b"stray output\n").unwrap();
        context.offer(ship_all.clone());
        context.raise_bound(1.0);
        let mut hoard = Vec::new();
        loop {
            match self.0 {
                "overclaims" => return Ok(Outcome::Optimal { plan: ship_all, cost }),
                "miscounts" => return Ok(Outcome::Optimal { plan: ship_all, cost: cost / 2.0 }),
                "cheats" => return plan(json!({})).map(Outcome::Feasible),
                "denies" => return Ok(Outcome::Infeasible("no reason".into())),
                "panics" => panic!("on purpose"),
                "aborts" => std::process::abort(),
                "gorges" if hoard.len() < 40 => hoard.push(std::hint::black_box(vec![1u8; 10 << 20])),
                _ => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }
}

fn run(folder: &TempDir, words: &str) -> Output {
    std::fs::write(folder.path().join("i.json"), Recipe::new("join-star", 6, 1).to_json().unwrap()).unwrap();
    Command::new(std::env::current_exe().unwrap())
        .env(AS_COMMAND, "1")
        .args(words.split(' '))
        .current_dir(folder)
        .output()
        .unwrap()
}

fn bench(limits: &str, solvers: &[&str]) -> (TempDir, Option<i32>, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let suite = format!("{limits}\n[[runs]]\nproblem = \"join\"\nfiles = [\"i.json\"]\nsolvers = {solvers:?}");
    std::fs::write(folder.path().join("suite.toml"), suite).unwrap();
    let status = run(&folder, "bench suite.toml --out out").status.code();
    let rows = std::fs::read_to_string(folder.path().join("out/results.jsonl")).unwrap();
    (folder, status, rows.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn outline(row: &Value) -> String {
    format!("{} {}", row["status"].as_str().unwrap(), row["ended"].as_str().unwrap())
}

fn a_killed_worker_leaves_its_plan_and_bound() {
    let (_, status, rows) = bench("time_limit = 0.5", &["hangs"]);
    assert_eq!((status, outline(&rows[0]), &rows[0]["bound"]), (Some(0), "feasible timeout".into(), &json!(1.0)));
    if cfg!(target_os = "linux") {
        assert_eq!(outline(&bench("memory_limit = \"200MiB\"", &["gorges"]).2[0]), "feasible memory");
    }
}

fn a_killed_worker_is_drawn_whether_or_not_plans_are_kept() {
    for plans in [true, false] {
        let (folder, _, rows) = bench(&format!("time_limit = 0.2\nplans = {plans}"), &["hangs"]);
        assert_eq!(outline(&rows[0]), "feasible timeout");
        assert!(!rows[0]["drawing"]["flows"].as_array().unwrap().is_empty());
        let page = std::fs::read_to_string(folder.path().join("out/index.html")).unwrap();
        assert!(page.contains("the best known, but unproved"));
    }
    assert!(bench("time_limit = 0.2\ndrawings = false", &["hangs"]).2[0]["drawing"].is_null());
}

fn each_failure_is_a_row() {
    let (folder, _, rows) = bench("", &["miscounts", "cheats", "denies", "panics", "aborts"]);
    let expected = ["unknown rejected", "unknown rejected", "unknown rejected", "feasible crashed", "feasible crashed"];
    assert_eq!(rows.iter().map(outline).collect::<Vec<_>>(), expected);
    assert!(std::fs::read_to_string(folder.path().join("out/index.html")).unwrap().contains("on purpose"));
}

fn exact_solvers_that_disagree_fail_the_run_and_save_the_instance() {
    let (folder, status, rows) = bench("", &["overclaims", "auto"]);
    let saved = folder.path().join(format!("out/disagreements/{}.json", rows[0]["instance_hash"].as_str().unwrap()));
    assert_eq!(status, Some(3));
    assert_eq!(std::fs::read(saved).unwrap(), std::fs::read(folder.path().join("i.json")).unwrap());
}

fn solve_stops_a_solver_that_hangs_and_keeps_its_output_clean() {
    let folder = tempfile::tempdir().unwrap();
    let output = run(&folder, "solve i.json --problem join --solver hangs --time-limit 0.5 --out plan.json --json");
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &summary["status"], &summary["bound"]),
        (Some(0), &json!("feasible"), &json!(1.0))
    );
    assert!(run(&folder, "check i.json plan.json").status.success());
}

fn solve_shows_nothing_of_a_faulty_answer() {
    let folder = tempfile::tempdir().unwrap();
    for solver in ["miscounts", "cheats", "denies", "panics"] {
        let output = run(&folder, &format!("solve i.json --problem join --solver {solver} --out plan.json --json"));
        assert!(
            output.status.code() == Some(3) && output.stdout.is_empty() && !folder.path().join("plan.json").exists(),
            "{solver}"
        );
    }
}

fn main() -> ExitCode {
    if std::env::var_os(AS_COMMAND).is_some() {
        let mut registry = Registry::default();
        for fault in FAULTS {
            registry.add(Faulty(fault)).unwrap();
        }
        return streamgrid::cli::main(&registry);
    }
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*] };
    }
    let trials = trials![
        a_killed_worker_leaves_its_plan_and_bound,
        a_killed_worker_is_drawn_whether_or_not_plans_are_kept,
        each_failure_is_a_row,
        exact_solvers_that_disagree_fail_the_run_and_save_the_instance,
        solve_stops_a_solver_that_hangs_and_keeps_its_output_clean,
        solve_shows_nothing_of_a_faulty_answer
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
