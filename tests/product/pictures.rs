//! Pictures say all that a plan does, in text that can be read; and the pages that show them stay true.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};
use streamgrid::Problem;
use svg2pdf::usvg::{self, fontdb};

use crate::support::{Folder, in_project, tiny};

fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .map(|node| node.text().unwrap_or("").into())
        .collect()
}

/// Sets the text in DejaVu Sans, the widest common font. No two lines may overlap, and none may leave the page.
#[track_caller]
fn assert_readable(svg: &str) {
    fn collect(group: &usvg::Group, found: &mut Vec<(String, usvg::Rect)>) {
        for node in group.children() {
            match node {
                usvg::Node::Group(inner) => collect(inner, found),
                usvg::Node::Text(text) => found.push((text.chunks()[0].text().into(), text.abs_bounding_box())),
                _ => {}
            }
        }
    }
    let mut fonts = fontdb::Database::new();
    for face in [dejavu::sans::regular(), dejavu::sans::bold()] {
        fonts.load_font_source(fontdb::Source::Binary(Arc::new(face)));
    }
    fonts.set_sans_serif_family("DejaVu Sans");
    let tree = usvg::Tree::from_str(svg, &usvg::Options { fontdb: Arc::new(fonts), ..Default::default() }).unwrap();
    let mut lines = Vec::new();
    let page = tree.size();
    collect(tree.root(), &mut lines);
    assert_eq!(lines.len(), texts(svg).iter().filter(|text| !text.is_empty()).count());
    for (at, (text, own)) in lines.iter().enumerate() {
        assert!(
            own.left() >= 0.0 && own.top() >= 0.0 && own.right() <= page.width() && own.bottom() <= page.height(),
            "{text} is cut"
        );
        for (other_text, other) in &lines[..at] {
            assert!(own.intersect(other).is_none(), "{text} overlaps {other_text}");
        }
    }
}

/// The cost in the hint of each arrow.
fn arrow_costs(svg: &str) -> Vec<f64> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let hints = document.descendants().filter(|node| node.has_tag_name("title")).filter_map(|node| node.text());
    let cost = |hint: &str| {
        let figure = hint
            .lines()
            .find_map(|line| line.strip_prefix("costs ").or(line.split_once(" ms = ").map(|parts| parts.1)));
        Some(figure?.replace(',', "").parse::<f64>().unwrap())
    };
    BTreeSet::from_iter(hints).into_iter().filter_map(cost).collect()
}

#[test]
fn every_problem_is_drawn_readably_in_both_views_with_arrows_that_add_up_to_its_cost() {
    let folder = Folder::new();
    for problem in Problem::ALL {
        let recipe = match problem.name().split('-').next().unwrap() {
            "project" => "project-skewed --size 6 --attributes 4 --views 1 --topology sparse",
            "select" => "select-boxes --size 6 --views 1 --overlap 0.8",
            "join" => "join-star --size 4 --queries 2",
            "joint" => "joint-mixed --size 3",
            _ => "placement-fog --size 8 --tightness 0.2",
        };
        folder.succeed(&format!("generate {recipe} --out i.json"));
        let cost =
            folder.succeed(&format!("solve i.json --problem {problem} --json --out p.json")).json()["cost"].as_f64();
        let instance: Value = serde_json::from_str(&folder.read("i.json")).unwrap();
        for flags in ["--view operators", "--detail names", "--detail full"] {
            folder.succeed(&format!("draw i.json p.json {flags} --out d.svg"));
            let svg = folder.read("d.svg");
            assert_readable(&svg);
            let words = texts(&svg).join(" ");
            let is_named = |query: &Value| words.split([' ', ',', ':']).any(|word| word == query["id"]);
            assert!(instance["queries"].as_array().unwrap().iter().all(is_named), "{problem} {flags}: {words}");
        }
        let drawn: f64 = arrow_costs(&folder.read("d.svg")).iter().sum();
        assert!((drawn / cost.unwrap() - 1.0).abs() < 1e-3, "{problem}: {drawn} against {cost:?}");
    }
}

#[test]
fn long_labels_on_crowded_nodes_are_wrapped_and_kept_apart() {
    let folder = Folder::new();
    let label = "The WAREHOUSE at the far end of <Mühlenweg> & its annex, hall number";
    let node = |at: usize| json!({"id": format!("n{at}"), "label": format!("{label} {at}"), "x": at % 2, "y": 0});
    let mut doc = tiny(&[]);
    doc["network"] = json!({"nodes": (0..8).map(node).collect::<Vec<_>>()});
    doc["streams"] = json!([{"name": "S", "source": "n0", "rate": 1, "attributes": [{"name": "a", "width": 1}]}]);
    doc["queries"] =
        (1..8).map(|at| json!({"id": format!("q{at}"), "at": format!("n{at}"), "sql": "SELECT a FROM S"})).collect();
    folder.write("i.json", doc);
    folder.succeed("solve i.json --problem project-composable --solver no-sharing --out p.json");
    for words in ["i.json", "i.json p.json", "i.json p.json --view operators", "i.json p.json p.json --detail nodes"] {
        folder.succeed(&format!("draw {words} --out d.svg"));
        assert_readable(&folder.read("d.svg"));
        let all = texts(&folder.read("d.svg")).join(" ");
        assert!((0..8).all(|at| all.contains(&format!("{label} {at}"))), "{words}: {all}");
    }
}

#[test]
fn a_far_source_leaves_the_other_nodes_most_of_the_picture() {
    let folder = Folder::new();
    for topology in ["plane", "sparse"] {
        folder.succeed(&format!("generate select-boxes --size 40 --topology {topology} --out i.json"));
        folder.succeed("draw i.json --detail marks --out d.dot");
        let across = |line: &str| line.split_once("pos=\"")?.1.split(',').next()?.parse::<f64>().ok();
        let places: Vec<_> = folder.read("d.dot").lines().filter_map(across).collect();
        let span = |places: &[f64]| {
            places.iter().fold(f64::MIN, |a, &b| a.max(b)) - places.iter().fold(f64::MAX, |a, &b| a.min(b))
        };
        assert!(places.len() == 41 && span(&places[..40]) > 0.7 * span(&places), "{places:?}");
    }
}

#[test]
fn a_comparison_marks_just_what_differs() {
    let folder = Folder::copy_of("examples/worked");
    folder.succeed("solve join.json --problem join --out best.json");
    folder.succeed("solve join.json --problem join --solver greedy --out greedy.json");
    let marked = |plans: &str, flags: &str, mark: &str| {
        folder.succeed(&format!("draw join.json {plans}{flags} --out d.dot"));
        folder.read("d.dot").lines().filter(|line| line.contains(mark)).count()
    };
    // Only B → C is in both plans. They have no join in common, since the last runs at C in one and at A in the other.
    for (flags, mark, count) in [("", "#d55e00", 4), ("", "* ", 4), (" --view operators", "#d55e00", 4)] {
        assert_eq!(
            (marked("best.json greedy.json", flags, mark), marked("best.json best.json", flags, mark)),
            (count, 0)
        );
    }
    folder.succeed("draw join.json best.json greedy.json --out d.svg");
    assert_readable(&folder.read("d.svg"));
}

/// Each operator's number in the table that a command prints, with the first words of what it does.
fn printed_numbers(output: &str) -> BTreeMap<String, String> {
    let rows = output.lines().filter(|line| line.starts_with('#')).map(|line| Vec::from_iter(line.split_whitespace()));
    rows.map(|words| (words[0].to_owned(), words[2..].join(" "))).collect()
}

#[test]
fn an_operator_has_one_number_in_every_plan_command_and_picture() {
    let folder = Folder::new();
    folder.succeed("generate placement-fog --size 10 --queries 8 --tightness 0 --out i.json");
    let mut known = BTreeMap::new();
    let mut pictures = BTreeSet::new();
    for solver in ["local-search", "top-down", "bottom-up"] {
        let brief = folder.succeed(&format!("solve i.json --problem placement --solver {solver} --out p.json")).stdout;
        let all = printed_numbers(&folder.succeed("check i.json p.json --all").stdout);
        assert!(all.len() > printed_numbers(&brief).len(), "the brief list must be an excerpt");
        for (number, does) in printed_numbers(&brief).into_iter().chain(all.clone()) {
            assert_eq!(known.entry(number).or_insert(does.clone()), &does, "{solver}");
        }
        folder.succeed("draw i.json p.json --view operators --out d.svg");
        let drawn = texts(&folder.read("d.svg"));
        let operators: Vec<_> = drawn.iter().filter(|text| text.starts_with('#')).collect();
        assert!(operators.len() > 10);
        for (number, kind) in operators.iter().filter_map(|text| text.split_once(' ')) {
            assert!(all[number].starts_with(kind), "{number} {kind} is {}", all[number]);
        }
        pictures.insert(drawn);
    }
    assert!(pictures.len() > 1, "the plans must differ");
}

#[test]
fn a_legend_has_one_order_whichever_plan_comes_first() {
    let folder = Folder::copy_of("examples/worked");
    folder.succeed("solve selects.json --problem select-noncomposable --solver no-sharing --out a.json");
    folder.succeed("solve selects.json --problem select-carved --out b.json");
    for view in ["network", "operators"] {
        let legends = ["a.json b.json", "b.json a.json"].map(|plans| {
            folder.succeed(&format!("draw selects.json {plans} --view {view} --out d.svg"));
            let all = texts(&folder.read("d.svg"));
            all[all.iter().rposition(|text| text == "source").unwrap()..].to_vec()
        });
        assert!(legends[0].len() > 3 && legends[0] == legends[1], "{legends:?}");
    }
}

#[test]
fn the_operators_view_can_follow_one_query_and_no_flag_is_ignored() {
    let folder = Folder::copy_of("examples/worked");
    folder.succeed("solve selects.json --problem select-noncomposable --out p.json");
    folder.succeed("draw selects.json p.json --view operators --query q2 --out d.svg");
    let shown = texts(&folder.read("d.svg"));
    assert_eq!(["S", "q1", "q2", "q3"].map(|name| shown.iter().any(|text| text == name)), [true, true, true, false]);
    for (words, cause) in [
        ("p.json --view operators --query q22", "did you mean \"q2\""),
        ("p.json --query q2", "--view operators"),
        ("p.json --view operators --detail full", "--view network"),
        ("--view operators", "needs a plan"),
        ("p.json missing.json", "missing.json"),
    ] {
        folder.refuse(&format!("draw selects.json {words} --out e.svg"), &[cause]);
    }
    assert!(!folder.has("e.svg"));
}

/// What a command prints, without the time that it took.
fn printed(folder: &Folder, words: &str) -> String {
    let output = folder.succeed(words).stdout;
    output.lines().filter(|line| !line.starts_with("seconds")).map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Runs the commands of each page. In a `console` block, what follows a command must be what it prints. Each picture
/// must be the one that a command wrote to `out`. With `REWRITE_DOCS` set, the test writes both instead.
#[test]
fn the_pages_show_what_their_commands_give() {
    let is_rewriting = std::env::var_os("REWRITE_DOCS").is_some();
    let check = |path: &str, text: &str| {
        if is_rewriting {
            std::fs::write(in_project(path), text).unwrap();
        }
        let is_true = std::fs::read_to_string(in_project(path)).unwrap() == text;
        assert!(is_true, "{path} is out of date; run this test with REWRITE_DOCS=1, and read what changes");
    };
    for (path, least_pictures) in [("docs/examples.md", 3), ("docs/drawings.md", 3), ("docs/choices.md", 1)] {
        let folder = Folder::new();
        let mut page = String::new();
        let mut block = "";
        let mut pictures = 0;
        std::os::unix::fs::symlink(in_project("examples"), folder.0.path().join("examples")).unwrap();
        let old = std::fs::read_to_string(in_project(path)).unwrap();
        for line in old.lines() {
            block = line.strip_prefix("```").unwrap_or(block);
            if block != "console" || line.starts_with(['$', '`']) {
                page += &format!("{line}\n");
            }
            if let Some(words) = line.strip_prefix("$ streamgrid ") {
                page += &printed(&folder, words);
            } else if let Some(words) = line.strip_prefix("streamgrid ").filter(|_| block == "sh") {
                folder.succeed(words);
            } else if let Some((_, name)) = line.strip_suffix(')').and_then(|line| line.split_once("](pictures/")) {
                let path = format!("docs/pictures/{name}");
                let drawn = folder.read(&format!("out/{name}"));
                assert_readable(&drawn);
                // The shop has many optimal plans, and a solver may return any of them.
                if is_rewriting || !name.starts_with("shop") {
                    check(&path, &drawn);
                }
                pictures += 1;
            }
        }
        check(path, &page);
        assert!(pictures >= least_pictures, "{path}");
    }
}

#[test]
fn a_shrunk_instance_keeps_its_ratio_and_a_hunt_without_time_ends_with_none() {
    let folder = Folder::copy_of("examples/worked");
    let hunt = "hunt --problem select-composable --solver greedy --shrink cover.json --out small.json --json";
    let spent = folder.run(&format!("{hunt} --time-limit 0.000001"));
    assert_eq!((spent.status, spent.json(), folder.has("small.json")), (1, Value::Null, false));
    assert!(folder.succeed(hunt).json()["ratio"].as_f64().unwrap() > 28.0 / 24.0 - 0.01);
    assert!(folder.read("small.json").len() < folder.read("cover.json").len());
}
