//! Where each stream enters and each result is wanted.

use super::settings::{Settings, entry};
use crate::error::{InputError, unknown};
use crate::format::document::{InstanceDoc, NodeDoc};
use crate::generate::scatter;
use crate::import::count;

/// A node by its id, or by a label that only it has.
fn node(nodes: &[NodeDoc], name: &str) -> Result<String, String> {
    let mut found: Vec<_> = nodes.iter().filter(|node| node.id == name).map(|node| node.id.as_str()).collect();
    if found.is_empty() {
        found = nodes.iter().filter(|node| node.label.as_deref() == Some(name)).map(|node| node.id.as_str()).collect();
    }
    match found[..] {
        [id] => Ok(id.into()),
        [] => {
            Err(unknown("node", name, nodes.iter().flat_map(|node| [Some(&*node.id), node.label.as_deref()]).flatten()))
        }
        _ => Err(format!("the nodes {} all have the label {name:?}; give an id", found.join(", "))),
    }
}

/// The nodes of `streams` and then of `queries`, and a remark if some were drawn.
pub fn assign(
    network: &InstanceDoc,
    [streams, queries]: [&[&str]; 2],
    settings: &Settings,
    spread: Option<u64>,
) -> Result<(Vec<String>, Option<String>), InputError> {
    let source =
        |name| entry(&settings.streams, name).and_then(|it| it.source.as_ref()).or(settings.defaults.source.as_ref());
    let at = |name| entry(&settings.queries, name).map(|it| &it.at).or(settings.defaults.at.as_ref());
    let wanted: Vec<_> = (streams.iter().map(|&name| ("stream", "--source", name, source(name))))
        .chain(queries.iter().map(|&name| ("query", "--at", name, at(name))))
        .collect();
    let drawn = spread.map(|seed| scatter(Some(network), wanted.len(), seed)).transpose()?.map(|drawn| drawn.1);
    let open = wanted.iter().filter(|it| it.3.is_none()).count();
    let site = |(index, (kind, flag, name, stated)): (usize, (_, _, _, Option<&String>))| match (stated, &drawn) {
        (Some(stated), _) => {
            node(&network.network.nodes, stated).map_err(|why| settings.error(format_args!("{kind} {name:?}"), why))
        }
        (None, Some(drawn)) => Ok(drawn[index].clone()),
        (None, None) => Err(InputError::new(
            format_args!("{kind} {name:?}"),
            format!("it has no site; give {flag} {name}=NODE, or {flag} NODE for all, or --spread SEED to draw them"),
        )),
    };
    let sites = wanted.into_iter().enumerate().map(site).collect::<Result<_, _>>()?;
    Ok((sites, spread.filter(|_| open > 0).map(|seed| format!("drew {} with the seed {seed}", count(open, "site")))))
}
