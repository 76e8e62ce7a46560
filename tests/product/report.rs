//! Suites, and the report that is made from their rows.

use serde_json::{Value, json};

use crate::support::{Folder, in_project, tiny};

const SUITE: &str = r#"
time_limit = 60
[[runs]]
problem = "project-composable"
files = ["i*.json"]
solvers = ["auto", "no-sharing"]
[[runs]]
problem = "join"
family = "join-star"
sizes = [9, 3, 10]
knobs = { topology = ["plane", "sparse"] }
solvers = ["brute-force"]
frontier = true
[[runs]]
problem = "join"
files = ["{data}/absent/*.json"]
"#;

#[test]
fn a_suite_leaves_a_row_a_run_and_resumes_after_a_torn_line() {
    let folder = Folder::new();
    folder.write("suite.toml", SUITE);
    folder.write("i.json", tiny(&[("q1", "A", "SELECT a FROM S"), ("q2", "B", "SELECT a FROM S")]));
    folder.succeed("bench suite.toml --out out");
    let first = folder.rows("out");
    let outline =
        |row: &Value| ["instance", "solver", "status", "ended"].map(|key| row[key].as_str().unwrap()).join(" ");
    let expected = [
        "i.json auto optimal finished",
        "i.json no-sharing feasible finished",
        "join-star-3-1 topology=plane brute-force optimal finished",
        "join-star-9-1 topology=plane brute-force unknown finished",
    ];
    assert_eq!(
        (first.len(), first[..4].iter().map(outline).collect::<Vec<_>>()),
        (6, expected.map(String::from).into())
    );
    assert!(folder.read("out/report.md").contains("| no-sharing | 1 | 1 | 1 | 1 | 0 | 0 | 90.9% |"));
    let text = folder.read("out/results.jsonl");
    folder.write("out/results.jsonl", &text[..text.len() - 30]);
    folder.succeed("report out");
    assert!(folder.succeed("bench suite.toml --out out --data .").stderr.contains("so it is left out"));
    assert!(folder.rows("out").len() == 6 && folder.rows("out")[..5] == first[..5]);
    folder.write("suite.toml", SUITE.replace("60", "50"));
    folder.succeed("bench suite.toml --out out");
    assert_eq!(folder.rows("out").len(), 12);
    folder.succeed("bench suite.toml --out out --fresh");
    assert_eq!(folder.rows("out").len(), 6);
}

#[test]
fn a_bad_suite_is_refused_before_any_run() {
    let folder = Folder::new();
    folder.write("i.json", tiny(&[("q", "A", "SELECT a FROM S")]));
    let slips = [
        ("time_limit", "time_limt", "did you mean \"time_limit\""),
        ("time_limit = 60", "memory_limit = \"4 parsecs\"", "memory_limit"),
        ("no-sharing", "no-shering", "runs[0]"),
        ("i*.json", "x*.json", "no file matches"),
        ("join-star", "select-boxes", "does not take"),
        ("topology", "topolgy", "did you mean \"topology\""),
        ("[9, 3, 10]", "[0]", "runs[1]"),
        ("\"join\"", "\"jion\"", "line 8"),
    ];
    for (right, wrong, cause) in slips {
        folder.write("suite.toml", SUITE.replacen(right, wrong, 1));
        folder.refuse("bench suite.toml --out out", &["suite.toml", cause]);
    }
    folder.write("suite.toml", "[[runs]]\nproblem = \"join\"\nfiles = [\"i.json\"]");
    folder.refuse("bench suite.toml --out out", &["i.json", "query \"q\""]);
    assert!(!folder.has("out"));
}

fn row(size: u32, solver: &str, status: &str, cost: f64, seconds: f64) -> Value {
    json!({
        "instance": format!("<script>|{size}"), "problem": "join", "solver": solver, "status": status, "cost": cost,
        "bound": (status == "optimal").then_some(cost), "gap": null, "seconds": seconds, "guarantee": "exact", "time_limit": 9,
        "ended": if status == "optimal" { "finished" } else { "timeout" },
        "generated": {"family": "</svg><img src=x>*[a](b)", "size": size, "unit": "streams", "seed": 1}
    })
}

fn report_on(rows: &[Value]) -> (Folder, i32) {
    let folder = Folder::new();
    folder.write("results.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    let status = folder.run("report .").status;
    (folder, status)
}

#[test]
fn the_table_states_what_the_rows_show_and_users_text_stays_text() {
    let mut rows: Vec<_> =
        (4..=9).map(|size| row(size, "auto", "optimal", 5.0, 3f64.powi(size as i32) / 1e4)).collect();
    rows.push(row(10, "auto", "feasible", 5.0, 5.0));
    rows.extend(
        [(4, "ilp-textbook"), (5, "ilp-textbook"), (4, "brute-force")]
            .map(|(size, solver)| row(size, solver, "optimal", 5.0, 1.0)),
    );
    let (folder, status) = report_on(&rows);
    let page = folder.read("index.html");
    let twin = folder.read("report.md");
    assert_eq!(status, 0);
    for finding in ["each of the 1 small instance", "2<sup>n/0.63</sup>", "time-out at 10", "does not prove it"] {
        assert!(page.replace("&#x2f;", "/").contains(finding) && twin.contains(finding), "{finding}");
    }
    for line in ["9 streams proved in 1.97 s", "textbook ILP: 5 streams"] {
        assert!(page.contains(line) && folder.read("figures/complexity-classes.svg").contains(line), "{line}");
    }
    assert!(["<script>|", "<img", "[a](b)</td> ", " src=\"", "href=\"http"].iter().all(|raw| !page.contains(raw)));
    assert!(!twin.contains("<img") && twin.contains(r"\*\[a\](b)"));
    for figure in std::fs::read_dir(folder.0.path().join("figures")).unwrap().map(Result::unwrap) {
        if figure.path().extension() == Some("pdf".as_ref()) {
            continue;
        }
        assert!(page.contains(figure.file_name().to_str().unwrap()));
        roxmltree::Document::parse(&std::fs::read_to_string(figure.path()).unwrap()).unwrap();
    }
}

#[test]
fn a_contradiction_heads_the_report_and_fails_it() {
    let mut published = row(4, "auto", "optimal", 5.0, 1.0);
    published["published"] = json!(6);
    for rows in [vec![row(4, "auto", "optimal", 5.0, 1.0), row(4, "other", "feasible", 4.0, 1.0)], vec![published]] {
        let (folder, status) = report_on(&rows);
        let page = folder.read("index.html");
        assert!(status == 3 && page.find("contradict each other").unwrap() < page.find("<table").unwrap());
    }
}

#[test]
fn the_committed_report_is_what_its_rows_give() {
    let folder = Folder::new();
    let committed = |name: &str| std::fs::read_to_string(in_project("reports/reference").join(name)).unwrap();
    folder.write("results.jsonl", committed("results.jsonl"));
    std::fs::create_dir(folder.0.path().join("setup")).unwrap();
    folder.write("setup/setup.json", committed("setup/setup.json"));
    folder.succeed("report . --fail-if-missing");
    assert!(folder.read("report.md") == committed("report.md"), "run `streamgrid report reports/reference`");
}
