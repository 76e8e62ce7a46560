//! GraphML. Key ids differ from file to file, so attributes are found by `attr.name` and `for`.

use roxmltree::{Document, Node, ParsingOptions};
use rustc_hash::FxHashMap;

use super::{Drawing, Edge};
use crate::error::{InputError, unknown};
use crate::format::LARGEST;
use crate::format::document::NodeDoc;

const NESTING_LIMIT: usize = 100;
const LATENCY_NAMES: [&str; 4] = ["latency", "delay", "latency_ms", "delay_ms"];

#[derive(Clone, Copy)]
struct Key<'a> {
    id: &'a str,
    name: &'a str,
    default: Option<&'a str>,
    numeric: bool,
}

fn error(element: Node, cause: impl std::fmt::Display) -> InputError {
    InputError::new(format_args!("line {}", element.document().text_pos_at(element.range().start).row), cause)
}

fn children<'a>(parent: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |child| child.tag_name().name() == tag)
}

fn required<'a>(element: Node<'a, 'a>, attribute: &str) -> Result<&'a str, InputError> {
    element
        .attribute(attribute)
        .ok_or_else(|| error(element, format_args!("<{}> has no `{attribute}`", element.tag_name().name())))
}

fn keys_for<'a>(root: Node<'a, 'a>, kind: &str) -> Vec<Key<'a>> {
    let key = |key: Node<'a, 'a>| {
        let (id, default) = (key.attribute("id")?, children(key, "default").next().and_then(|default| default.text()));
        let numeric = matches!(key.attribute("attr.type"), Some("int" | "long" | "float" | "double"));
        Some(Key { id, name: key.attribute("attr.name").unwrap_or(id), default, numeric })
    };
    children(root, "key")
        .filter(|key| key.attribute("for").is_none_or(|it| it == kind || it == "all"))
        .filter_map(key)
        .collect()
}

/// NetworkX declares a name once for each type of value that it has, so a name can have several keys.
fn named<'a>(keys: &[Key<'a>], names: &[&str]) -> Vec<Key<'a>> {
    let with_name =
        |name: &&str| keys.iter().filter(|key| key.name.eq_ignore_ascii_case(name)).copied().collect::<Vec<_>>();
    names.iter().map(with_name).find(|found| !found.is_empty()).unwrap_or_default()
}

fn text<'a>(element: Node<'a, 'a>, keys: &[Key<'a>]) -> Option<String> {
    let own = children(element, "data").find(|data| keys.iter().any(|key| data.attribute("key") == Some(key.id)));
    // A comment can split the text.
    let own = own.map(|data| data.children().filter(Node::is_text).filter_map(|part| part.text()).collect::<String>());
    own.as_deref()
        .or_else(|| keys.iter().find_map(|key| key.default))
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(String::from)
}

fn number(element: Node, keys: &[Key], (least, most): (f64, f64), meaning: &str) -> Result<Option<f64>, InputError> {
    let parse = |text: String| {
        let value = text.parse().ok().filter(|value| (least..=most).contains(value));
        value.ok_or_else(|| error(element, format_args!("`{}` is {text:?}, but must be {meaning}", keys[0].name)))
    };
    text(element, keys).map(parse).transpose()
}

/// The XML parser recurses, so depth is limited before it runs.
fn nests_too_deeply(text: &str) -> bool {
    let mut depth = 0usize;
    text.split('<').skip(1).any(|tag| {
        let is_empty_element = tag.rsplit_once('>').is_some_and(|(inside, _)| inside.ends_with('/'));
        match tag.chars().next() {
            Some('/') => depth = depth.saturating_sub(1),
            Some('!' | '?') => {}
            _ => depth += usize::from(!is_empty_element),
        }
        depth > NESTING_LIMIT
    })
}

pub fn parse(text: &str, latency_key: Option<&str>) -> Result<Drawing, InputError> {
    if !text.trim_start().starts_with('<') {
        return Err(InputError::new(
            "",
            "this is not GraphML, the only network format that can be imported; it must start with `<`",
        ));
    }
    if nests_too_deeply(text) {
        return Err(InputError::new("", format!("the XML nests deeper than the limit of {NESTING_LIMIT}")));
    }
    // Blank lines before the XML declaration are not allowed, but are harmless.
    let text =
        if text.trim_start().starts_with("<?xml") { text.replacen("<?xml", "<?was", 1) } else { text.to_owned() };
    let document = Document::parse_with_options(&text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() });
    let document = document.map_err(|why| InputError::new("", format!("bad XML: {why}")))?;
    let root = document.root_element();
    let graph = match children(root, "graph").collect::<Vec<_>>()[..] {
        [graph] if root.tag_name().name() == "graphml" => graph,
        [_, second, ..] => return Err(error(second, "the file holds more than one graph")),
        _ => return Err(error(root, "expected <graphml> with a <graph> in it")),
    };
    let in_a_graph = |element: &Node| element.parent().is_some_and(|parent| parent.tag_name().name() == "graph");
    let all = |tag: &'static str| graph.descendants().filter(move |it| it.tag_name().name() == tag).filter(in_a_graph);
    if let Some(hyperedge) = all("hyperedge").next() {
        return Err(error(hyperedge, "<hyperedge> is not supported; replace it by a node with an edge to each end"));
    }
    let (node_keys, edge_keys) = (keys_for(root, "node"), keys_for(root, "edge"));
    let latency = latency_key.map_or_else(|| named(&edge_keys, &LATENCY_NAMES), |name| named(&edge_keys, &[name]));
    if let Some(name) = latency_key.filter(|_| latency.is_empty()) {
        return Err(InputError::new(
            "--latency-key",
            unknown("edge attribute", name, edge_keys.iter().map(|key| key.name)),
        ));
    }
    let [label, latitude, longitude] =
        [&["label", "name"][..], &["latitude", "lat"], &["longitude", "lon", "lng", "long"]]
            .map(|it| named(&node_keys, it));
    let (mut drawing, mut places) = (Drawing::default(), FxHashMap::default());
    for element in all("node") {
        let id = required(element, "id")?;
        if places.insert(id, drawing.nodes.len()).is_some() {
            return Err(error(element, format_args!("duplicate node id {id:?}")));
        }
        let lat = number(element, &latitude, (-90.0, 90.0), "a number of degrees from -90 to 90")?;
        let lon = number(element, &longitude, (-360.0, 360.0), "a number of degrees from -360 to 360")?;
        drawing.nodes.push(NodeDoc { label: self::text(element, &label), lat, lon, ..NodeDoc::new(id) });
    }
    if drawing.nodes.is_empty() {
        return Err(error(graph, "the graph has no nodes"));
    }
    for element in all("edge") {
        let end = |attribute| {
            let id = required(element, attribute)?;
            places.get(id).copied().ok_or_else(|| error(element, unknown("node", id, places.keys().copied())))
        };
        let directed = match element
            .attribute("directed")
            .or_else(|| element.ancestors().find_map(|graph| graph.attribute("edgedefault")))
        {
            Some("true" | "1" | "directed") => true,
            Some("false" | "0" | "undirected") | None => false,
            Some(other) => {
                return Err(error(element, format_args!("{other:?} does not say whether this edge is directed")));
            }
        };
        let measured = number(element, &latency, (0.0, LARGEST), "a number of milliseconds, zero or more")?;
        drawing.edges.push(Edge { from: end("source")?, to: end("target")?, directed, measured });
    }
    drawing.numeric_keys = edge_keys
        .iter()
        .filter(|key| key.numeric && !["key", "id"].contains(&key.name))
        .map(|key| key.name.into())
        .collect();
    Ok(drawing)
}
