//! What the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use streamgrid::{Guarantee, Instance, Options, Plan, Problem, Registry, Status, Summary};

pub fn instance(doc: &Value) -> Instance {
    Instance::from_json(&doc.to_string()).unwrap_or_else(|error| panic!("{error}\n{doc}"))
}

/// Far more than any test needs. A solver that has gone wrong still ends.
const AMPLE_WORK: u32 = 100_000_000;

/// With a budget of work and a fixed number of threads, so that neither the machine's speed nor its cores decide a test.
pub fn options(problem: Problem, solver: &str) -> Options {
    let mut options = Options::new(problem).with_solver(solver);
    options.work_limit = Some(AMPLE_WORK);
    // On a tiny model, a second thread of HiGHS only spins.
    options.threads = if solver == "ilp-textbook" { 1 } else { 2 };
    options
}

/// On one thread, a run that `work` stops always stops at the same step.
pub fn stopping_after(work: u32, problem: Problem, solver: &str) -> Options {
    let mut options = options(problem, solver).without_explanation();
    options.work_limit = Some(work);
    options.threads = 1;
    options
}

/// Also sends the plan through its file format and the checker.
pub fn solve_with(instance: &Instance, options: &Options) -> Summary {
    let solution = streamgrid::solve(instance, &Registry::default(), options);
    let solution = solution.unwrap_or_else(|error| panic!("{:?}: {error}", instance.name()));
    let reread = solution.plan.map(|plan| Plan::from_json(instance, &plan.to_json(instance).unwrap()).unwrap());
    assert_eq!(reread.map(|plan| streamgrid::check(instance, &plan).unwrap().cost.unwrap()), solution.summary.cost);
    solution.summary
}

pub fn solve(instance: &Instance, problem: Problem, solver: &str) -> Summary {
    solve_with(instance, &options(problem, solver))
}

/// Naming the limits that conflict takes far longer than proving that they do.
fn solve_unexplained(instance: &Instance, problem: Problem, solver: &str) -> Summary {
    solve_with(instance, &options(problem, solver).without_explanation())
}

fn solve_on_one_thread(instance: &Instance, problem: Problem, solver: &str) -> Summary {
    solve_with(instance, &stopping_after(AMPLE_WORK, problem, solver))
}

pub fn is_proof(summary: &Summary) -> bool {
    matches!(summary.status, Status::Optimal | Status::Infeasible)
}

pub fn is_too_large(summary: &Summary) -> bool {
    summary.note.as_ref().is_some_and(|note| note.starts_with("too large"))
}

/// What `solver` proves: infinity if there is no plan.
#[track_caller]
pub fn proved_by(solver: &str, instance: &Instance, problem: Problem) -> f64 {
    let summary = solve_unexplained(instance, problem, solver);
    assert!(is_proof(&summary), "{:?}: {summary:?}", instance.name());
    summary.cost.unwrap_or(f64::INFINITY)
}

/// What brute force proves, and `auto` too.
#[track_caller]
pub fn optimum(instance: &Instance, problem: Problem) -> f64 {
    let listed = proved_by("brute-force", instance, problem);
    let found = proved_by("auto", instance, problem);
    assert!(same(listed, found), "{:?}: brute force gives {listed}, and auto {found}", instance.name());
    listed
}

pub fn same(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 2e-6 * a.min(b)
}

/// Whatever a run claims is true of an instance with this optimum.
#[track_caller]
pub fn assert_true_of(summary: &Summary, optimum: f64) {
    let cost = summary.cost.unwrap_or(f64::INFINITY);
    let bound = summary.bound.unwrap_or(0.0);
    assert!(same(cost, optimum) || (cost > optimum && !is_proof(summary)), "the optimum is {optimum}: {summary:?}");
    assert!(bound < optimum || same(bound, optimum), "the optimum is {optimum}: {summary:?}");
}

/// What the best certificate toward `target` proves. Infinity stands for no plan.
#[track_caller]
pub fn certified_toward(instance: &Instance, problem: Problem, target: f64) -> f64 {
    let Some(text) = streamgrid::certificate_toward(instance, problem, target, AMPLE_WORK).unwrap() else { return 0.0 };
    let checked = streamgrid::certified_bound(instance, &text);
    checked.unwrap_or_else(|error| panic!("{:?} as {problem}: {error}", instance.name())).1
}

/// A certificate reaches the optimum, and none goes beyond it. A model that lost a plan would show only in the latter.
#[track_caller]
pub fn hold_certificates(instance: &Instance, problem: Problem, optimum: f64) {
    let reached = certified_toward(instance, problem, optimum);
    assert!(same(reached, optimum), "{:?} as {problem}: {reached} is certified, of {optimum}", instance.name());
    let beyond_optimum =
        if optimum.is_finite() { &[1.001 * optimum + f64::MIN_POSITIVE, f64::INFINITY][..] } else { &[] };
    for &target in beyond_optimum {
        let beyond = certified_toward(instance, problem, target);
        assert!(
            beyond < optimum || same(beyond, optimum),
            "{:?} as {problem}: {beyond} is above {optimum}",
            instance.name()
        );
    }
}

/// Holds each registered solver but those in `except` to its guarantee, and returns what they said. None may say that the
/// instance is too large. `auto` takes other paths on one thread, so it runs on one as well. So are certificates held.
pub fn hold_to_guarantees(instance: &Instance, problem: Problem, optimum: f64, except: &[&str]) -> Vec<Summary> {
    hold_certificates(instance, problem, optimum);
    let registry = Registry::default();
    let mut summaries = Vec::new();
    for info in registry.solvers().filter(|info| info.problem == problem && !except.contains(&info.name.as_str())) {
        let hold = |summary: &Summary| {
            assert_true_of(summary, optimum);
            let keeps_its_guarantee = match info.guarantee {
                Guarantee::Exact => is_proof(summary),
                Guarantee::Heuristic => !is_proof(summary) && !is_too_large(summary),
                _ => is_proof(summary) || summary.status == Status::Feasible,
            };
            assert!(keeps_its_guarantee, "{:?}, whose optimum is {optimum}: {summary:?}", instance.name());
        };
        let summary = if info.name == "auto" {
            hold(&solve_on_one_thread(instance, problem, "auto"));
            solve(instance, problem, "auto")
        } else {
            solve_unexplained(instance, problem, &info.name)
        };
        hold(&summary);
        summaries.push(summary);
    }
    summaries
}

/// D is the source, A and B are near each other, and nothing leads to X.
pub fn tiny(queries: &[(&str, &str, &str)]) -> Value {
    let digit = |name: &str| json!({"name": name, "width": 1, "type": "int", "min": 0, "max": 9});
    let stream = |name: &str, source: &str| json!({"name": name, "source": source, "rate": 10, "window": 1, "attributes": [digit("a"), digit("b")]});
    json!({
        "format": "streamgrid/1",
        "network": {
            "nodes": [{"id": "D"}, {"id": "A"}, {"id": "B"}, {"id": "X"}, {"id": "off", "available": false}],
            "links": [
                {"from": "D", "to": "A", "latency": 10},
                {"from": "A", "to": "B", "latency": 1},
                {"from": "X", "to": "B", "latency": 2, "directed": true},
                {"from": "off", "to": "B", "latency": 1}
            ]
        },
        "streams": [stream("S", "D"), stream("R", "A"), stream("T", "X"), stream("U", "B")],
        "queries": queries.iter().map(|(id, at, sql)| json!({"id": id, "at": at, "sql": sql})).collect::<Vec<_>>()
    })
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }
}

/// A scratch folder in which the program runs.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the files of a folder of the project.
    pub fn copy_of(path: &str) -> Self {
        fn copy(from: &Path, to: &Path) {
            for entry in from.read_dir().unwrap().map(Result::unwrap) {
                let target = to.join(entry.file_name());
                if entry.path().is_dir() {
                    std::fs::create_dir(&target).unwrap();
                    copy(&entry.path(), &target);
                } else {
                    std::fs::copy(entry.path(), target).unwrap();
                }
            }
        }
        let folder = Self::new();
        copy(&in_project(path), folder.0.path());
        folder
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// The results in the folder `out`.
    pub fn rows(&self, out: &str) -> Vec<Value> {
        self.read(&format!("{out}/results.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_streamgrid"));
        command.args(words.split(' ')).current_dir(self.0.path());
        command
    }

    pub fn run(&self, words: &str) -> Output {
        let output = self.command(words).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn succeed(&self, words: &str) -> Output {
        let output = self.run(words);
        assert_eq!(output.status, 0, "{words}: {}", output.stderr);
        output
    }

    /// Exit status 2, nothing on standard output, and a message with all of `parts`.
    #[track_caller]
    pub fn refuse(&self, words: &str, parts: &[&str]) {
        let output = self.run(words);
        assert_eq!((output.status, output.stdout.as_str()), (2, ""), "{words}: {}", output.stderr);
        assert!(parts.iter().all(|part| output.stderr.contains(part)), "{words}: {}", output.stderr);
    }
}

/// Waits, far longer than any machine needs.
#[track_caller]
pub fn eventually(what: &str, has_come: impl Fn() -> bool) {
    let came = (0..12_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        has_come()
    });
    assert!(came, "{what} never came");
}

pub fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
