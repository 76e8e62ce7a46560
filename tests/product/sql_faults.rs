//! The scripts of `tests/faults/sql`. Each has a file `expected`, with its import command and its right result in
//! words.

use serde_json::Value;

use crate::support::{Folder, in_project, same};

/// For each script: its operators but sinks, as `kind rate width`, with `×n` for equal ones in a row.
#[rustfmt::skip]
const OUTLINES: [(&str, &str); 42] = [
    ("array-and-computed", "source 1000 68; project 1000 32"),
    ("as-of-time", "source 1000 12; source 1000 20; lookup 1000 32; project 1000 4; lookup 1000 32; project 1000 4"),
    ("catalog-names", "source 1000 8"),
    ("column-named-hour", "source 1000 16 ×2; join 1000 32; project 1000 4"),
    ("comma-and-outer-join", "source 1000 20 ×2; source 1000 8; join 1000 28; join 1000 48; project 1000 4"),
    ("define", "source 1000 8; project 1000 4"),
    ("emit-changes", "source 1000 44; window 1000 44; aggregate 1000 12; aggregate 0.278 12"),
    ("execute-insert", "source 1000 20; project 1000 4"),
    ("explode-as-map", "source 1000 44; expand 5000 76; map 5000 40"),
    ("group-without-window-key", "source 1000 20; window 1000 36; aggregate 1000 12"),
    ("hop-argument-order", "source 1000 20; window 1000 20; aggregate 0 8; window 1000 20; aggregate 0.017 8"),
    ("housekeeping-statement", "source 1000 20; project 1000 4"),
    ("insert-with-computed", "source 1000 20; project 1000 8; project 1000 4"),
    ("interval-join-spelling", "source 1000 20 ×2; join 1000 40; project 1000 8"),
    ("istream-dstream", "source 1000 8; window 1000 8; project 1000 4; dstream 1000 4; rstream 1000 8"),
    ("join-then-window", "source 1000 8 ×2; lookup 1000 16; window 1000 16; aggregate 1000 12"),
    ("key-only-schema", "source 1000 40"),
    ("ksql-made-names", "source 1000 44; source 1000 12; lookup 1000 56; project 1000 4"),
    ("lambda", "source 1000 44; map 1000 32"),
    ("minute-to-second", "source 1000 20 ×2; join 1000 40; project 1000 4"),
    ("named-arguments", "source 1000 20; window 1000 20; aggregate 0.002 16"),
    ("negative-offset", "source 1000 20; window 1000 20; aggregate 0 16"),
    ("no-column-list", "source 1000 8"),
    ("now-window", "source 1000 8; project 1000 4; distinct 1000 4; project 1000 4; distinct 1000 4"),
    ("options-hint", "source 1000 8; project 1000 4; source 1000 8; project 1000 4"),
    ("overlapping-window-rows", "source 1000 20; window 10000 36; project 10000 16"),
    ("qualified-rowtime", "source 1000 44; project 1000 16"),
    ("range-without-slide", "source 1000 8; window 1000 8; aggregate 1000 12; window 1000 8; aggregate 0.028 12"),
    ("replaced-query-kept", "source 1000 44; project 1000 4"),
    ("second-insert-site", "source 1000 20; project 1000 8; source 1000 20; project 1000 8"),
    ("self-join-sides", "source 1000 20; join 1000 40; select 250 40; project 250 4; select 250 40; project 250 4"),
    ("stream-table-join", "source 10 44; source 500 12; lookup 10 56; project 10 12"),
    ("topic-chain", "source 1000 44; select 250 44; project 250 8"),
    ("union-columns", "source 1000 20; map 1000 8; source 1000 20; project 1000 12; union 2000 12; select 250 12; \
        project 250 4; select 250 12; project 250 4; project 2000 8"),
    ("use-database", "source 1000 8; project 1000 4; source 1000 8; project 1000 4"),
    ("view-precedence", "source 1000 20; project 1000 12; select 250 12 ×2"),
    ("window-arguments", "source 1000 20; window 1000 20; aggregate 0.017 8"),
    ("window-by-alias", "source 1000 20; window 1000 20; aggregate 3.333 28"),
    ("window-join", "source 100 20; window 100 36; source 100 20; window 100 36; join 100 72; project 100 8"),
    ("window-struct", "source 1000 20; window 1000 20; aggregate 0.017 24; project 0.017 16"),
    ("within-direction", "source 1000 8 ×2; join 1000 16; project 1000 4; join 1000 16; project 1000 4; join 1000 16; project 1000 4"),
    ("within-grace", "source 1000 8 ×2; join 1000 16; project 1000 4"),
];

/// The folder with its instance, what the import said, and the operators.
fn imported(case: &str) -> (Folder, String, Vec<Value>) {
    let folder = Folder::copy_of(&format!("tests/faults/sql/{case}"));
    let remarks =
        folder.succeed(folder.read("expected").lines().next().unwrap().strip_prefix("streamgrid ").unwrap()).stderr;
    let operators = folder.succeed("explain i.json --json").json()["operators"].as_array().unwrap().clone();
    (folder, remarks, operators)
}

fn figure(case: &str, kind: &str, key: &str) -> f64 {
    imported(case).2.iter().find(|operator| operator["op"] == kind).unwrap()[key].as_f64().unwrap()
}

#[test]
fn each_script_gives_its_operators() {
    assert_eq!(in_project("tests/faults/sql").read_dir().unwrap().count(), OUTLINES.len());
    let outline = |case: &str| {
        let number = |value: &Value| (value.as_f64().unwrap() * 1e3).round() / 1e3;
        let figures =
            |it: &Value| format!("{} {} {}", it["op"].as_str().unwrap(), number(&it["rate"]), number(&it["width"]));
        let all: Vec<_> = imported(case).2.iter().filter(|it| it["op"] != "sink").map(figures).collect();
        let run = |run: &[String]| if run.len() > 1 { format!("{} ×{}", run[0], run.len()) } else { run[0].clone() };
        all.chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>().join("; ")
    };
    let wrong: Vec<_> =
        OUTLINES.iter().map(|&(case, wanted)| (case, wanted, outline(case))).filter(|it| it.1 != it.2).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn small_rates_states_costs_and_guesses_are_right_too() {
    assert!(same(figure("hop-argument-order", "aggregate", "rate"), 1.0 / 3600.0));
    assert!(same(figure("named-arguments", "aggregate", "rate"), 1.0 / 600.0));
    assert!(same(figure("negative-offset", "aggregate", "rate"), 1.0 / 86_400.0));
    assert!(same(figure("interval-join-spelling", "join", "state"), 72e6));
    assert!(same(figure("minute-to-second", "join", "state"), 1000.0 * 90.0 * 20.0));
    for (case, cost) in [("replaced-query-kept", 40_000.0), ("second-insert-site", 160_000.0)] {
        assert_eq!(imported(case).0.succeed("solve i.json --problem placement --json").json()["cost"], cost);
    }
    assert!(imported("array-and-computed").1.contains("32 bytes a value in 2 columns of no fixed size"));
    assert!(imported("key-only-schema").1.contains("guessed for stream trips: its schema registry holds"));
}
