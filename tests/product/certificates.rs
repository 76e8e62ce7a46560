//! Certificates: the commands, and proofs, instances and claims that are tampered with. `hold_to_guarantees` also certifies each
//! of its instances.

use serde_json::{Value, json};
use streamgrid::Problem::{self, *};
use streamgrid::{Instance, Recipe, certificate_toward, certified_bound};

use crate::support::{Folder, certified_toward, hold_certificates, in_project, instance, proved_by, same};
use crate::worlds::Dice;

struct Sample {
    doc: Value,
    problem: Problem,
    optimum: f64,
    text: String,
}

fn case(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(in_project(&format!("instances/{name}.json"))).unwrap()).unwrap()
}

/// Between them they have each kind of proof, of witness and of step.
fn samples() -> Vec<Sample> {
    let cases = [
        ("cases/project-asymmetric-41", ProjectComposable),
        ("cases/select-directed-52", SelectCarved),
        ("cases/relay-saves", ProjectRelayed),
        ("cases/join-chain4x1-85", Join),
        ("cases/join-chain3x3-87", JoinRelayed),
        ("cases/no-feeding-in-circles", SelectComposable),
        ("cases-replan/project-plane-1-changes-1", ProjectComposable),
        ("cases/placement-6x3-109", Migration),
        ("cases/placement-6x3-146", Placement),
        ("cases-joint/joint-4x3-tight-13", Joint),
        ("cases-joint/joint-4x3-free-205-deadline", Joint),
        ("cases-choices/joint-4x2-tight-12-load", Joint),
    ];
    let sample = |(name, problem)| {
        let doc = case(name);
        let optimum = proved_by("auto", &instance(&doc), problem);
        let text = certificate_toward(&instance(&doc), problem, optimum, u32::MAX).unwrap().unwrap();
        Sample { doc, problem, optimum, text }
    };
    let samples = Vec::from(cases.map(sample));
    for part in ["proof sets", "proof tables", "% cost", "% time", "{ rnd", "{ uns", "claim infeasible", "RTP range"] {
        assert!(samples.iter().any(|sample| sample.text.contains(part)), "no sample has {part:?}");
    }
    samples
}

/// Says whether `text` is accepted. If so, what it certifies must be true.
#[track_caller]
fn is_accepted(instance: &Instance, text: &str) -> bool {
    let Ok((problem, bound)) = certified_bound(instance, text) else { return false };
    let optimum = proved_by("auto", instance, problem);
    assert!(bound <= optimum * (1.0 + 1e-9), "{bound} is certified, but the optimum is {optimum}:\n{text}");
    true
}

fn with_claim(text: &str, claim: &str) -> String {
    let line = text.lines().find(|line| line.starts_with("% claim")).unwrap();
    text.replacen(line, &format!("% claim {claim}"), 1)
}

const SPRINKLES: [&str; 22] = [
    "",
    "0",
    "1",
    "-1",
    "2",
    "1/2",
    "1/3",
    "1/0",
    "-0",
    "1e308",
    "NaN",
    "inf",
    "G",
    "L",
    "E",
    "asm",
    "sol",
    "%",
    "\n",
    "é",
    "1152921504606846976",
    "18446744073709551615",
];

/// Changes a word: to a nearby number, to another word of the text, or to what readers stumble on. Or it drops or repeats a line.
fn corrupted(text: &str, dice: &mut Dice) -> String {
    let mut lines: Vec<Vec<String>> = text.lines().map(|line| line.split(' ').map(String::from).collect()).collect();
    let line = dice.below(lines.len());
    let place = dice.below(lines[line].len());
    let other = &lines[dice.below(lines.len())];
    let other = other[dice.below(other.len())].clone();
    let number = lines[line][place].parse::<i128>().unwrap_or(0);
    match dice.below(9) {
        0 => drop(lines.remove(line)),
        1 => lines.insert(line, lines[line].clone()),
        2 => lines[line][place] = other,
        3 | 4 => lines[line][place] = dice.pick(&SPRINKLES).into(),
        _ => lines[line][place] = dice.pick(&[number + 1, number - 1, -number, number.saturating_mul(2)]).to_string(),
    }
    lines.iter().map(|words| words.join(" ") + "\n").collect()
}

/// `STREAMGRID_FUZZ=N` tries N cases a sample.
#[test]
fn fuzzed_proofs_are_rejected_or_still_true() {
    let rounds = std::env::var("STREAMGRID_FUZZ").map_or(250, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for Sample { doc, problem, optimum, text } in samples() {
        let instance = instance(&doc);
        let mut dice = Dice::new(rounds);
        for _ in 0..rounds {
            let mut text = corrupted(&text, &mut dice);
            while dice.one_in(4) {
                text = corrupted(&text, &mut dice);
            }
            if let Ok((named, bound)) = certified_bound(&instance, &text) {
                assert!(named == problem && bound <= optimum * (1.0 + 1e-9), "{text}");
                accepted += 1;
            }
            let cut = text.floor_char_boundary(dice.below(text.len()));
            assert!(!certified_bound(&instance, &text[..cut]).is_ok_and(|(_, bound)| bound > optimum * (1.0 + 1e-9)));
        }
    }
    assert!(0 < accepted && accepted < 4 * rounds, "{accepted}");
}

#[test]
fn a_higher_claim_is_rejected_and_a_lower_bound_on_usage_holds() {
    for Sample { doc, optimum, text, .. } in samples().into_iter().filter(|sample| sample.optimum.is_finite()) {
        let instance = instance(&doc);
        assert!(is_accepted(&instance, &text));
        for claim in [format!("bound {:?}", optimum * 1.00001), "infeasible".into()] {
            assert!(!is_accepted(&instance, &with_claim(&text, &claim)), "{claim}");
        }
        let without_unit: String =
            text.lines().filter(|it| !it.starts_with("% unit")).map(|it| format!("{it}\n")).collect();
        assert!(!is_accepted(&instance, &with_claim(&without_unit, "infeasible")));
        if doc.get("objective").is_none() {
            assert!(is_accepted(&instance, &with_claim(&text, &format!("bound {:?}", optimum / 2.0))));
        }
        for problem in Problem::ALL {
            let line = text.lines().nth(1).unwrap();
            is_accepted(&instance, &text.replacen(line, &format!("% problem {problem}"), 1));
        }
    }
}

fn numbers_in<'v>(value: &'v mut Value, numbers: &mut Vec<&'v mut Value>) {
    match value {
        Value::Array(items) => {
            for item in items {
                numbers_in(item, numbers);
            }
        }
        Value::Object(keys) => {
            for item in keys.values_mut() {
                numbers_in(item, numbers);
            }
        }
        Value::Number(_) => numbers.push(value),
        _ => {}
    }
}

/// No fingerprint protects these proofs, so it is the checker's own model that must tell.
#[test]
fn a_proof_of_a_changed_instance_is_rejected_or_still_true() {
    let mut verdicts = [0; 2];
    for Sample { doc, text, .. } in samples() {
        let mut dice = Dice::new(1);
        for _ in 0..60 {
            let mut doc = doc.clone();
            let mut numbers = Vec::new();
            numbers_in(&mut doc, &mut numbers);
            let number = numbers.swap_remove(dice.below(numbers.len()));
            let changed = number.as_f64().unwrap() * dice.pick(&[0.0, 0.5, 0.9, 2.0, 10.0]);
            *number = if number.is_u64() { json!(changed as u64) } else { json!(changed) };
            if let Ok(instance) = Instance::from_json(&doc.to_string()) {
                verdicts[usize::from(is_accepted(&instance, &text))] += 1;
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 50), "{verdicts:?}");
}

/// One query that needs one cell, from a source or a view. Choice 0 costs 8, and choice 1 costs 2.
fn verdict_on(witnesses: &str, rows: &str, derivations: &str) -> Result<f64, String> {
    let doc = json!({
        "format": "streamgrid/1",
        "network": {"nodes": [{"id": "D", "x": 0, "y": 0}, {"id": "V", "x": 6, "y": 0}, {"id": "Q", "x": 8, "y": 0}]},
        "streams": [{"name": "S", "source": "D", "rate": 1, "attributes": [{"name": "a", "width": 1}]}],
        "views": [{"id": "v", "at": "V", "sql": "SELECT * FROM S"}],
        "queries": [{"id": "q", "at": "Q", "sql": "SELECT * FROM S"}]
    });
    let text = format!(
        "% streamgrid-certificate/1\n% problem select-composable\n% instance any\n% claim bound 2\n% unit 0\n% proof program\n\
         % witnesses 1\n% {witnesses}\nVER 1.0\nVAR 2 x0 x1\nINT 2 0 1\nOBJ min 2 0 8 1 2\nCON 2 1\nlower_0 G 0 1 0 1\n{rows}\n\
         RTP range 2 inf\nSOL 0\nDER {}\n{derivations}\n",
        derivations.lines().count()
    );
    certified_bound(&instance(&doc), &text).map(|(_, bound)| bound).map_err(|error| error.to_string())
}

#[test]
fn each_rule_of_the_checker_stops_a_proof_that_breaks_only_it() {
    let witness = "cost 0 2 0 1 1 1";
    let row = "witness_0 G 1 2 0 1 1 1";
    let sum = "d G 2 2 0 8 1 2 { lin 2 0 6 1 2 } -1";
    assert_eq!(verdict_on(witness, row, sum), Ok(2.0));
    let branches = |low: &str, high: &str| {
        format!(
            "a L {low} {{ asm }} 5\nb G {high} {{ asm }} 5\nc G 2 2 0 8 1 2 {{ lin 2 0 6 1 2 }} 5\n\
             d G 2 2 0 8 1 2 {{ uns 4 2 4 3 }} -1"
        )
    };
    assert_eq!(verdict_on(witness, row, &branches("0 1 1 1", "1 1 1 1")), Ok(2.0));
    let long = format!("d G 2 2 0 8 1 2 {{ lin 2 0 6 1 {}2 }} -1", "0".repeat(1000));
    let assumed = "a G 0 0 { asm } 9999\n".repeat(3000);
    let all: String = (2..3002).map(|row| format!(" {row} 1")).collect();
    let inherited =
        format!("{assumed}b G 0 0 {{ lin 3000{all} }} 9999\nc G 0 0 {{ lin 4000{} }} -1", " 3002 1".repeat(4000));
    for (witness, row, derivations, cause) in [
        ("cost 0 1 0 1", row, sum, "no valid row"),
        ("time 0 0", row, sum, "no valid row"),
        ("cost 0 2 0 1 0 1", row, sum, "listed twice"),
        ("cost 1 2 0 1 1 1", row, sum, "expected a goal"),
        (witness, "witness_0 G 1 1 0 1", sum, "does not follow from the instance"),
        (witness, "witness_0 G 2 2 0 1 1 1", sum, "does not follow from the instance"),
        (witness, "witness_0 L 1 2 0 1 1 1", sum, "does not follow from the instance"),
        (witness, "row_0 G 1 2 0 1 1 1", sum, "no valid row"),
        (witness, row, "d G 3 2 0 8 1 2 { lin 2 0 6 1 2 } -1", "does not follow from its reason"),
        (witness, row, "d G 2 2 0 8 1 2 { lin 2 0 5 1 2 } -1", "does not follow from its reason"),
        (witness, row, "d G 8 2 0 2 1 8 { lin 2 0 -6 1 8 } -1", "wrong sign"),
        (witness, row, "d G 1 2 0 1/2 1 1/2 { rnd 1 1 1/2 } -1", "does not follow from its reason"),
        (witness, row, "d G 2 2 0 8 1 2 { lin 1 2 1 } -1", "an earlier row"),
        (witness, row, "d G 2 2 0 8 1 2 { asm } -1", "without assumptions"),
        (witness, row, "d G 1 2 0 8 1 2 { lin 2 0 6 1 2 } -1", "does not prove the claim"),
        (witness, row, "d G 2 2 0 8 1 2 { sol } -1", "expected asm"),
        (witness, row, "d G 2 2 0 8 1 2 { lin 2 0 18/3 1 2 } -1", "a power of two"),
        (witness, row, &format!("% {sum}"), "ends too soon"),
        (witness, row, &inherited, "10 million assumptions"),
        (witness, row, &long, "1000 bytes"),
        (witness, row, &format!("{sum} more"), "expected the end"),
        (witness, row, &format!("{sum}\nd G 2 2 0 8 1 2 {{ lin 1 2 1 }} -1"), "after its last use"),
        (witness, row, &branches("0 1 1 1", "2 1 1 1"), "does not follow from its reason"),
        (witness, row, &branches("0 1 1 1", "1 1 0 1"), "does not follow from its reason"),
        (witness, row, &branches("1/2 1 1 1", "3/2 1 1 1"), "does not follow from its reason"),
        (witness, row, &branches("0 1 1 1/2", "1 1 1 1/2"), "does not follow from its reason"),
    ] {
        let error = verdict_on(witness, row, derivations).expect_err(derivations);
        assert!(error.starts_with("line ") && error.contains(cause), "{witness}; {row}; {derivations}: {error}");
    }
}

#[test]
fn a_price_on_an_empty_set_is_rejected() {
    let doc = crate::support::tiny(&[("q", "A", "SELECT a FROM S")]);
    let verdict = |claim: u32, sets: &str| {
        let head = "% streamgrid-certificate/1\n% problem project-composable\n% instance any";
        certified_bound(
            &instance(&doc),
            &format!("{head}\n% claim bound {claim}\n% unit 0\n% proof sets\n% forest {sets}"),
        )
    };
    assert_eq!(verdict(100, "2 60 1 40 2"), Ok((ProjectComposable, 100.0)));
    assert!(verdict(101, "2 60 1 41 2").unwrap_err().cause().contains("costs less than the sets"));
    assert!(verdict(101, "2 100 2 1 2").unwrap_err().cause().contains("set 1 is empty"));
}

#[test]
fn larger_instances_are_certified_by_each_method() {
    for (family, size, problem) in [
        ("project-uniform", 300, ProjectComposable),
        ("select-boxes", 25, SelectComposable),
        ("project-cube", 8, ProjectRelayed),
        ("project-skewed", 60, ProjectRelayed),
        ("join-clique", 8, Join),
        ("join-shared", 12, Join),
        ("placement-fog", 12, Migration),
        ("joint-mixed", 8, Joint),
        ("joint-aggregates", 4, Joint),
    ] {
        let instance = Recipe::new(family, size, 1).instance().unwrap();
        hold_certificates(&instance, problem, proved_by("auto", &instance, problem));
    }
}

#[test]
fn a_proof_that_is_stopped_at_any_step_holds_as_far_as_it_goes() {
    let instance = instance(&case("cases-joint/joint-4x3-tight-13"));
    let optimum = certified_toward(&instance, Joint, 1e9);
    let bound_after = |work: u32| {
        let text = certificate_toward(&instance, Joint, optimum, work).unwrap();
        text.map_or(0.0, |text| certified_bound(&instance, &text).unwrap().1)
    };
    let bounds: Vec<_> = (0..60).map(|step| bound_after((1.2f64).powi(step) as u32)).collect();
    assert!(bounds[0] == 0.0 && same(bounds[59], optimum), "{bounds:?}");
    assert!(bounds.iter().any(|&bound| 0.0 < bound && bound < 0.999 * optimum), "{bounds:?}");
}

fn with_case(name: &str) -> Folder {
    let folder = Folder::new();
    folder.write("i.json", case(name));
    folder
}

#[test]
fn two_commands_lead_to_a_checked_optimum() {
    let folder = with_case("cases/composition-saves");
    let solved =
        folder.succeed("solve i.json --problem project-composable --out p.json --certificate c.txt --json").json();
    let checked = folder.succeed("check i.json p.json --certificate c.txt --json").json();
    for answer in [&solved, &checked] {
        assert!(answer["certified_bound"] == 26.0 && answer["certified_optimal"] == true, "{answer}");
        assert!(answer["cost"] == 26.0 && answer.get("certificate_note").is_none(), "{answer}");
    }
    let said = folder.succeed("check i.json p.json --certificate c.txt").stdout;
    assert!(said.contains("certified optimal: no plan costs less than 26\n"), "{said}");
    assert!(!folder.succeed("check i.json p.json --json").stdout.contains("certifi"));

    // The same instance, as another program would save it.
    let mut doc = case("cases/composition-saves");
    doc["name"] = json!("renamed");
    folder.write("i.json", format!("\u{feff}{doc:#}").replace('\n', "\r\n"));
    folder.write("c.txt", folder.read("c.txt").replace('\n', "\r\n"));
    assert_eq!(
        folder.succeed("check i.json --certificate c.txt").stdout,
        "under project-composable, certified that no plan costs less than 26\n"
    );
}

#[test]
fn a_heuristic_plan_gets_the_true_bound_and_is_not_called_optimal() {
    let folder = with_case("cases/one-way-latency");
    let command =
        "solve i.json --problem project-composable --solver mst-overlay --out p.json --certificate c.txt --json";
    let solved = folder.succeed(command).json();
    assert!(
        solved["status"] == "feasible" && solved["certificate_note"].as_str().unwrap().contains("cheaper"),
        "{solved}"
    );
    let checked = folder.succeed("check i.json p.json --certificate c.txt --json").json();
    assert!(checked["cost"] == 5.0 && checked["certified_bound"] == 4.0 && checked["certified_optimal"] == false);
    assert!(checked["certificate_note"].as_str().unwrap().contains("a gap of 20"), "{checked}");

    let instance = instance(&case("cases-choices/joint-4x2-tight-11-latency"));
    let least = proved_by("auto", &instance, Joint);
    assert!(same(certified_toward(&instance, Joint, 3.0 * least), least));
}

#[test]
fn infeasibility_is_checked_without_a_plan() {
    let folder = with_case("cases/placement-6x3-146");
    let solved = folder.run("solve i.json --problem placement --out p.json --certificate c.txt --json");
    assert!(solved.status == 1 && solved.json()["certified_infeasible"] == true && !folder.has("p.json"));
    assert_eq!(
        folder.succeed("check i.json --certificate c.txt").stdout,
        "under placement, certified infeasible: there is no plan\n"
    );
}

#[test]
fn a_certificate_of_something_else_gives_status_1() {
    let folder = with_case("cases/composition-saves");
    folder.succeed("solve i.json --problem project-composable --out p.json --certificate c.txt");
    folder.succeed("solve i.json --problem project-noncomposable --out other.json");
    let mut dearer = case("cases/composition-saves");
    dearer["streams"][0]["rate"] = json!(1000);
    folder.write("dearer.json", dearer);
    folder.write("half.txt", &folder.read("c.txt")[..150]);
    folder.write("binary.txt", "\0");
    for (files, cause) in [
        ("dearer.json p.json --certificate c.txt", "c.txt: line 3: it is of another instance"),
        ("i.json other.json --certificate c.txt", "is about project-composable"),
        ("i.json p.json --certificate half.txt", "half.txt: line"),
        ("i.json p.json --certificate p.json", "expected streamgrid-certificate/1"),
        ("i.json p.json --certificate binary.txt", "not text"),
    ] {
        let output = folder.run(&format!("check {files} --json"));
        let answer = output.json();
        assert!(output.status == 1 && answer["valid"] == true && answer["certified_bound"].is_null(), "{answer}");
        assert!(
            answer["certified_optimal"] == false && answer["certificate_note"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }
    folder.refuse("check i.json p.json --certificate missing.txt", &["missing.txt"]);
    folder.refuse("check i.json", &["PLAN"]);
}

#[test]
fn a_certificate_overwrites_no_other_file_of_the_command() {
    let folder = with_case("cases/composition-saves");
    for path in ["i.json", "./p.json", "."] {
        let command = format!("solve i.json --problem project-composable --out p.json --certificate {path}");
        folder.refuse(&command, &["--certificate names"]);
    }
    folder.refuse("solve i.json --problem project-composable --savings --certificate c.txt", &["--savings"]);
}

#[test]
fn an_unfinished_proof_says_so_and_keeps_the_plan() {
    let folder = Folder::new();
    folder.succeed("generate select-cover --size 200 --seed 1 --out i.json");
    let command = "solve i.json --problem select-composable --solver greedy --time-limit 3 --out p.json --certificate c.txt --json";
    let solved = folder.succeed(command).json();
    assert!(
        solved["certificate_note"].as_str().unwrap().contains("not finished") && solved["certified_optimal"] == false
    );
    assert_eq!(folder.succeed("check i.json p.json --json").json()["cost"], solved["cost"]);
    assert_eq!(folder.has("c.txt"), solved["certified_bound"].is_number());
}

#[test]
fn the_flags_of_a_re_plan_belong_to_the_instance() {
    let folder = Folder::new();
    folder.succeed("generate joint-mixed --size 3 --nodes 4 --seed 1 --out i.json");
    folder.succeed("solve i.json --problem joint --solver all-at-sink --out old.json");
    let flags = "--from old.json --changes 1 --horizon 60";
    folder.succeed(&format!("solve i.json --problem joint {flags} --out p.json --certificate c.txt"));
    let checked = folder.succeed(&format!("check i.json p.json {flags} --certificate c.txt --json")).json();
    assert_eq!(checked["certified_optimal"], true);
    assert_eq!(folder.run("check i.json p.json --certificate c.txt").status, 1);
}

/// They pin the format, the fingerprint and the numbers of choices and vertices.
#[test]
fn stored_certificates_still_hold() {
    let folder = Folder::copy_of("tests/released/certificates");
    let mut count = 0;
    for line in folder.read("instances.txt").lines() {
        let (certificate, name) = line.split_once(' ').unwrap();
        folder.write("i.json", case(name));
        folder.succeed(&format!("check i.json --certificate {certificate}"));
        count += 1;
    }
    assert_eq!(count, 6);
}
