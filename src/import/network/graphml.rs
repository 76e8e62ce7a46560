//! GraphML. Key ids differ from file to file, so attributes are found by `attr.name` and `for`.

use roxmltree::{Document, Node, ParsingOptions};

use super::attributed::{Attributed, Item};
use crate::error::InputError;

const NESTING_LIMIT: usize = 100;

struct Key<'a> {
    id: &'a str,
    name: &'a str,
    default: Option<&'a str>,
    numeric: bool,
}

fn children<'a>(parent: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |child| child.tag_name().name() == tag)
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

/// Its own values come first, and then the defaults.
fn item(element: Node, place: String, ids: &[&str], keys: &[Key]) -> Result<Item, InputError> {
    let missing = |id| InputError::new(&place, format!("<{}> has no `{id}`", element.tag_name().name()));
    let ids = ids
        .iter()
        .map(|&id| element.attribute(id).map(String::from).ok_or_else(|| missing(id)))
        .collect::<Result<_, _>>()?;
    let own = children(element, "data").filter_map(|data| {
        let key = keys.iter().find(|key| data.attribute("key") == Some(key.id))?;
        // A comment can split the text.
        Some((key.name.into(), data.children().filter(Node::is_text).filter_map(|part| part.text()).collect()))
    });
    let defaults = keys.iter().filter_map(|key| Some((key.name.into(), key.default?.into())));
    Ok(Item { attributes: own.chain(defaults).collect(), place, ids, directed: false })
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

pub fn parse(text: &str) -> Result<Attributed, InputError> {
    if nests_too_deeply(text) {
        return Err(InputError::new("", format!("the XML nests deeper than the limit of {NESTING_LIMIT}")));
    }
    // Blank lines before the XML declaration are not allowed, but are harmless.
    let text =
        if text.trim_start().starts_with("<?xml") { text.replacen("<?xml", "<?was", 1) } else { text.to_owned() };
    let document = Document::parse_with_options(&text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() });
    let document = document.map_err(|why| InputError::new("", format!("bad XML: {why}")))?;
    let (root, line_ends): (_, Vec<_>) = (document.root_element(), text.match_indices('\n').map(|end| end.0).collect());
    let place = |element: Node| format!("line {}", line_ends.partition_point(|&end| end < element.range().start) + 1);
    let graph = match children(root, "graph").collect::<Vec<_>>()[..] {
        [graph] if root.tag_name().name() == "graphml" => graph,
        [_, second, ..] => return Err(InputError::new(place(second), "the file holds more than one graph")),
        _ => return Err(InputError::new(place(root), "expected <graphml> with a <graph> in it")),
    };
    let in_a_graph = |element: &Node| element.parent().is_some_and(|parent| parent.tag_name().name() == "graph");
    let all = |tag: &'static str| graph.descendants().filter(move |it| it.tag_name().name() == tag).filter(in_a_graph);
    if let Some(hyperedge) = all("hyperedge").next() {
        return Err(InputError::new(
            place(hyperedge),
            "<hyperedge> is not supported; replace it by a node with an edge to each end",
        ));
    }
    let (node_keys, edge_keys) = (keys_for(root, "node"), keys_for(root, "edge"));
    let edge = |element: Node| {
        let edge = item(element, place(element), &["source", "target"], &edge_keys)?;
        match element
            .attribute("directed")
            .or_else(|| element.ancestors().find_map(|graph| graph.attribute("edgedefault")))
        {
            Some("true" | "1" | "directed") => Ok(Item { directed: true, ..edge }),
            Some("false" | "0" | "undirected") | None => Ok(edge),
            Some(other) => Err(edge.error(format_args!("{other:?} does not say whether this edge is directed"))),
        }
    };
    Ok(Attributed {
        nodes: all("node")
            .map(|element| item(element, place(element), &["id"], &node_keys))
            .collect::<Result<_, _>>()?,
        edges: all("edge").map(edge).collect::<Result<_, _>>()?,
        declared: edge_keys.iter().filter(|key| key.numeric).map(|key| key.name.into()).collect(),
    })
}
