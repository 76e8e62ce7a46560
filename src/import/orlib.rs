//! OR-Library's set-cover files, as instances whose `select-composable` optimum is the file's.
//!
//! An element is a value of the one attribute, and a set is a view. Each element takes one byte a second, so a set
//! of k elements and cost c lies c / k away from the one query, which wants everything.

use std::path::Path;

use super::words::Words;
use super::{Imported, count};
use crate::error::{Error, InputError};
use crate::format::document::{AttributeDoc, DemandDoc, InstanceDoc, LinkDoc, NodeDoc, StreamDoc};
use crate::model::LARGEST;

pub fn read(path: &Path) -> Result<Imported, Error> {
    super::read(path, parse)
}

pub(super) fn parse(text: &str) -> Result<Imported, InputError> {
    let mut numbers = Words::new(text);
    let elements: usize = numbers.next(format_args!("the number of elements"), |&count| count > 0)?;
    let sets: usize = numbers.next(format_args!("the number of sets"), |&count| count > 0)?;
    let mut costs = Vec::new();
    for set in 1..=sets {
        costs.push(numbers.next(format_args!("the cost of set {set} of {sets}, zero or more"), |cost: &f64| {
            (0.0..LARGEST).contains(cost)
        })?);
    }
    let (mut members, mut dearest_needed) = (vec![Vec::new(); sets], 0.0);
    for element in 1..=elements {
        let covering: usize =
            numbers.next(format_args!("the number of sets that cover element {element} of {elements}"), |_| true)?;
        if covering == 0 {
            return Err(numbers.error(format!("no set covers element {element}, so there is no cover")));
        }
        let mut cheapest = f64::INFINITY;
        for _ in 0..covering {
            let set: usize = numbers
                .next(format_args!("a set from 1 to {sets} for element {element}"), |set| (1..=sets).contains(set))?;
            cheapest = cheapest.min(costs[set - 1]);
            if members[set - 1].last() != Some(&(element - 1)) {
                members[set - 1].push(element - 1);
            }
        }
        dearest_needed += cheapest;
    }
    numbers.end(&format!("the last of the {elements} elements"))?;
    let mut doc = InstanceDoc::default();
    let link = |from: &str, latency: f64| LinkDoc { directed: Some(true), ..LinkDoc::new(from, "query", latency) };
    // The source costs more than taking each element's cheapest set, so no optimum uses it.
    let mut links = vec![link("source", (2.0 * dearest_needed + 1.0) / elements as f64)];
    doc.network.nodes = vec![NodeDoc::new("query"), NodeDoc::new("source")];
    for ((members, cost), set) in members.iter().zip(costs).zip(1..).filter(|set| !set.0.0.is_empty()) {
        let (id, list) = (format!("set{set}"), members.iter().map(usize::to_string).collect::<Vec<_>>().join(", "));
        links.push(link(&id, cost / members.len() as f64));
        doc.network.nodes.push(NodeDoc::new(&id));
        doc.views.push(DemandDoc {
            at: id.clone(),
            id,
            sql: format!("SELECT * FROM S WHERE e IN ({list})"),
            ..DemandDoc::default()
        });
    }
    doc.network.links = Some(links);
    let attributes = vec![AttributeDoc::new("e", 1.0).counting(elements)];
    doc.streams = vec![StreamDoc {
        name: "S".into(),
        source: "source".into(),
        rate: elements as f64,
        window: None,
        attributes,
        ..StreamDoc::default()
    }];
    doc.queries = vec![DemandDoc::new("all", "query", "SELECT * FROM S")];
    let mut remarks =
        vec![format!("{} and {}; solve it as select-composable", count(elements, "element"), count(sets, "set"))];
    remarks
        .extend((doc.views.len() < sets).then(|| format!("left out {}", count(sets - doc.views.len(), "empty set"))));
    Ok(Imported { doc, remarks })
}
