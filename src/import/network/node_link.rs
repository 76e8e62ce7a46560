//! The JSON of NetworkX's `node_link_data`, and of D3.

use serde::Deserialize;
use serde_json::Value;

use super::attributed::{Attributed, Item};
use crate::error::InputError;
use crate::format::json::{self, Pairs};

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    directed: bool,
    nodes: Vec<Pairs<Value>>,
    #[serde(alias = "edges")]
    links: Vec<Pairs<Value>>,
}

pub fn is_instance(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        network: Option<serde::de::IgnoredAny>,
        nodes: Option<serde::de::IgnoredAny>,
    }
    serde_json::from_str(text)
        .map_or_else(|_| text.contains("\"streamgrid/"), |it: Marks| it.network.is_some() && it.nodes.is_none())
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn item(fields: &Pairs<Value>, place: String, keys: &[&str]) -> Result<Item, InputError> {
    let field = |key: &str| fields.0.iter().find(|field| field.0 == key).map(|field| as_text(&field.1));
    let id = |&key: &&str| field(key).ok_or_else(|| InputError::new(&place, format!("missing key `{key}`")));
    let others = fields.0.iter().filter(|field| !keys.contains(&field.0.as_str()) && !field.1.is_null());
    let attributes = others.map(|(name, value)| (name.clone(), as_text(value))).collect();
    Ok(Item { ids: keys.iter().map(id).collect::<Result<_, _>>()?, attributes, directed: false, place })
}

pub fn parse(text: &str) -> Result<Attributed, InputError> {
    let Document { directed, nodes, links } = json::parse(text).map_err(|error| {
        let hint = error
            .cause()
            .starts_with("missing key")
            .then_some("; expected `nodes` and `links`, or latencies by sender and receiver");
        InputError::new(error.place(), format!("{}{}", error.cause(), hint.unwrap_or_default()))
    })?;
    let has = |items: &[Pairs<Value>], key: &str| {
        items.iter().flat_map(|it| &it.0).any(|field| field.0 == key && (key == "id" || field.1.is_string()))
    };
    let key =
        if has(&nodes, "id") { Some("id") } else { (has(&nodes, "name") && has(&links, "source")).then_some("name") };
    let node = |(at, fields): (usize, &Pairs<Value>)| {
        let node = item(fields, format!("nodes[{at}]"), key.as_slice())?;
        Ok(if key.is_some() { node } else { Item { ids: vec![at.to_string()], ..node } })
    };
    let edge = |(at, fields)| Ok(Item { directed, ..item(fields, format!("links[{at}]"), &["source", "target"])? });
    let mut graph = Attributed {
        nodes: nodes.iter().enumerate().map(node).collect::<Result<_, InputError>>()?,
        edges: links.iter().enumerate().map(edge).collect::<Result<_, InputError>>()?,
        declared: Vec::new(),
    };
    // Before version 2, NetworkX wrote the places of nodes in their list.
    if graph.nodes.iter().all(|node| node.ids[0].parse::<usize>().is_err()) {
        for end in graph.edges.iter_mut().flat_map(|edge| &mut edge.ids) {
            *end = end
                .parse()
                .ok()
                .and_then(|at: usize| graph.nodes.get(at))
                .map_or(end.clone(), |node| node.ids[0].clone());
        }
    }
    Ok(graph)
}
