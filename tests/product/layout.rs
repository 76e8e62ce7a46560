//! The layers of `docs/development.md`, read off the source.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::in_project;

/// Each module, with all that it may use besides `error`.
fn may_use(module: &str) -> Vec<&'static str> {
    const LAYERS: [&[&str]; 14] = [
        &["algo", "older", "wording"],
        &["model", "ilp"],
        &["sql"],
        &["compile"],
        &["problem"],
        &["view"],
        &["check", "certificate", "solve", "prove", "format", "import", "generate"],
        &["solving"],
        &["analysis"],
        &["draw"],
        &["bench"],
        &["report"],
        &["cli"],
        &["api"],
    ];
    let layer = LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or_else(|| panic!("{module}"));
    let beside: &[&str] = match module {
        "prove" => &["certificate"],
        "generate" => &["format"],
        "import" => &["format", "generate"],
        _ => &[],
    };
    [&LAYERS[..layer].concat(), beside, &["error"]].concat()
}

/// `a::{b, c::{d}}` as `a::b` and `a::c::d`.
fn paths(tree: &str) -> Vec<String> {
    let mut open = Vec::new();
    let mut current = String::new();
    let mut found = Vec::new();
    for letter in tree.chars().chain([',']) {
        match letter {
            '{' => open.push(current.clone()),
            ',' | '}' => {
                found.push(current);
                open.truncate(open.len() - usize::from(letter == '}'));
                current = open.last().cloned().unwrap_or_default();
            }
            _ => current.push(letter),
        }
    }
    found.iter().map(|path| path.trim().replace(":: ", "::")).filter(|path| !path.ends_with("::")).collect()
}

/// By module path: its source without unit tests.
fn sources() -> BTreeMap<String, String> {
    let root = in_project("src");
    let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap();
    let source = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().replace("/mod", "/~");
        let name = name.strip_suffix("/~").unwrap_or(&name).replace("/~", "/mod").replace('/', "::");
        let text = std::fs::read_to_string(&file).unwrap();
        let end = ["mod tests {", "#![cfg(test)]"].iter().filter_map(|mark| text.find(mark)).min();
        (name, text[..end.unwrap_or(text.len())].lines().filter(|line| !line.trim().starts_with("//")).collect())
    };
    let is_library = |name: &str| !["lib", "main", "error"].contains(&name) && !name.ends_with("tests");
    files.map(|file| source(file.unwrap())).filter(|(name, _)| is_library(name)).collect()
}

/// The files that `module` names, other than its own ancestors and descendants.
fn imports(module: &str, sources: &BTreeMap<String, String>) -> BTreeSet<String> {
    let text = &sources[module];
    let mut found = BTreeSet::new();
    for (at, _) in text.match_indices("crate::").chain(text.match_indices("super::")) {
        let (before, rest) = text.split_at(at);
        let is_path = |letter: char| letter.is_alphanumeric() || "_:".contains(letter);
        let end = if before.ends_with("use ") { rest.find(';') } else { rest.find(|letter| !is_path(letter)) };
        for path in paths(&rest[..end.unwrap()]).iter().filter(|_| !before.ends_with("::")) {
            let mut parts: Vec<_> = module.split("::").collect();
            for part in path.split("::") {
                match part {
                    "crate" => parts.clear(),
                    "super" => {
                        parts.pop();
                    }
                    _ => parts.push(part.split(' ').next().unwrap()),
                }
            }
            found
                .extend((1..=parts.len()).rev().map(|end| parts[..end].join("::")).find(|it| sources.contains_key(it)));
        }
    }
    let is_within = |inner: &str, outer: &str| inner == outer || inner.starts_with(&format!("{outer}::"));
    found.retain(|other| !is_within(module, other) && !is_within(other, module));
    found
}

type Imports = BTreeMap<String, BTreeSet<String>>;

fn all_imports() -> Imports {
    let sources = sources();
    sources.keys().map(|module| (module.clone(), imports(module, &sources))).collect()
}

/// Each import, as one between the two siblings that hold its ends: `a::x::y` using `a::z` is `a::x` using `a::z`.
/// A circle of files is then a circle of siblings too.
fn between_siblings(imports: &Imports) -> Imports {
    let mut lifted = Imports::new();
    for (module, used) in imports {
        for other in used {
            let shared = module.split("::").zip(other.split("::")).take_while(|(a, b)| a == b).count();
            let sibling = |path: &str| path.split("::").take(shared + 1).collect::<Vec<_>>().join("::");
            lifted.entry(sibling(module)).or_default().insert(sibling(other));
        }
    }
    lifted
}

/// The modules that lie on a circle, or between two.
fn in_circles(mut left: Imports) -> Vec<String> {
    loop {
        let before = left.clone();
        left.retain(|module, used| {
            used.iter().any(|other| before.contains_key(other)) && before.values().any(|used| used.contains(module))
        });
        if left.len() == before.len() {
            return left.into_keys().collect();
        }
    }
}

#[test]
fn each_layer_uses_only_those_below() {
    let imports = all_imports();
    assert!(imports.values().map(BTreeSet::len).sum::<usize>() > 1000);
    assert!(between_siblings(&imports)["solving"].contains("check"));
    let top = |module: &str| module.split("::").next().unwrap().to_owned();
    for (module, used) in &imports {
        for other in used.iter().filter(|other| top(other) != top(module)) {
            assert!(may_use(&top(module)).contains(&&*top(other)), "{module} uses {other}");
        }
    }
}

#[test]
fn no_sibling_modules_form_a_circle() {
    assert_eq!(in_circles(between_siblings(&all_imports())), [""; 0]);
}

#[test]
fn a_circle_through_a_folder_is_found() {
    let uses = |module: &str, other: &str| (module.to_owned(), BTreeSet::from([other.to_owned()]));
    let imports = Imports::from([uses("a::x", "a::y::z"), uses("a::y::w", "a::x"), uses("b", "a::x")]);
    assert_eq!(in_circles(between_siblings(&imports)), ["a::x", "a::y"]);
}

#[test]
fn each_library_has_one_door() {
    let doors =
        [("clap", "cli"), ("highs::", "ilp"), ("highs_sys", "ilp"), ("sqlparser", "sql"), ("io::stdout", "cli")];
    // The crate's own name leads round its layers, and is for the solvers that stand in for a user's.
    let names_itself = |text: &str| text.contains("use streamgrid::");
    assert!(sources().iter().all(|(module, text)| !names_itself(text) || module.starts_with("solve::plugins")));
    for (module, text) in sources() {
        for (library, door) in doors {
            // It must know which names to quote.
            let is_excused = module == "model::region_text" && library == "sqlparser";
            assert!(
                !text.contains(library) || is_excused || module.split("::").next() == Some(door),
                "{module} uses {library}"
            );
        }
    }
}
