//! A graph whose nodes and edges have named attributes, as GraphML, GML and node-link JSON hold it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::units::{Unit, names_latency};
use super::{Edge, Listing, Settings, Zero};
use crate::error::{InputError, unknown};
use crate::format::document::NodeDoc;
use crate::import::count;
use crate::model::LARGEST;

const LATENCY_NAMES: [&str; 4] = ["latency", "delay", "latency_ms", "delay_ms"];

/// A node or an edge.
#[derive(Default)]
pub struct Item {
    pub place: String,
    /// A node's id, or an edge's two ends.
    pub ids: Vec<String>,
    pub directed: bool,
    pub attributes: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Attributed {
    pub nodes: Vec<Item>,
    pub edges: Vec<Item>,
    /// Edge attributes that the file declares as numbers, even if no edge has them.
    pub declared: Vec<String>,
}

impl Item {
    pub fn error(&self, cause: impl std::fmt::Display) -> InputError {
        InputError::new(&self.place, cause)
    }

    /// The first of `names` that it has, in any letter case.
    fn get(&self, names: &[&str]) -> Option<(&str, &str)> {
        let filled =
            || self.attributes.iter().map(|(name, text)| (name.as_str(), text.trim())).filter(|it| !it.1.is_empty());
        names.iter().find_map(|wanted| filled().find(|it| it.0.eq_ignore_ascii_case(wanted)))
    }

    fn number(&self, names: &[&str], (least, most): (f64, f64), meaning: &str) -> Result<Option<f64>, InputError> {
        let parse = |(name, text): (&str, &str)| {
            let value = text.parse().ok().filter(|value| (least..=most).contains(value));
            value.ok_or_else(|| self.error(format_args!("`{name}` is {text:?}, but must be {meaning}")))
        };
        self.get(names).map(parse).transpose()
    }

    fn node(&self) -> Result<NodeDoc, InputError> {
        let position = |axis| self.get(&[axis]).and_then(|it| it.1.parse().ok()).filter(|it: &f64| it.abs() < LARGEST);
        Ok(NodeDoc {
            label: self.get(&["label", "name"]).map(|it| it.1.into()),
            lat: self.number(&["latitude", "lat"], (-90.0, 90.0), "a number of degrees from -90 to 90")?,
            lon: self.number(
                &["longitude", "lon", "lng", "long"],
                (-360.0, 360.0),
                "a number of degrees from -360 to 360",
            )?,
            x: position("x"),
            y: position("y"),
            ..NodeDoc::new(&self.ids[0])
        })
    }

    /// A value may carry its own unit, as `10ms` does.
    fn latency(&self, key: &str, unit: Unit) -> Result<Option<f64>, InputError> {
        let Some((_, text)) = self.get(&[key]) else { return Ok(None) };
        let digits = text.trim_end_matches(char::is_alphabetic);
        let own = Unit::from_word(&text[digits.len()..])
            .zip(digits.trim().parse().ok().filter(|it| (0.0..LARGEST).contains(it)));
        let plain =
            || Ok(self.number(&[key], (0.0, LARGEST), "a number, zero or more")?.map(|amount| unit.to_ms(amount)));
        own.map_or_else(plain, |(unit, amount)| Ok(Some(unit.to_ms(amount))))
    }
}

impl Attributed {
    fn latency_key(&self, settings: &Settings) -> Result<Option<&str>, InputError> {
        let used: BTreeSet<&str> =
            self.edges.iter().flat_map(|edge| &edge.attributes).map(|it| it.0.as_str()).collect();
        let named = |wanted: &str| used.iter().copied().find(|name| name.eq_ignore_ascii_case(wanted));
        if let Some(wanted) = &settings.latency_key {
            return named(wanted).map(Some).ok_or_else(|| {
                InputError::new("--latency-key", unknown("edge attribute", wanted, used.iter().copied()))
            });
        }
        match (
            LATENCY_NAMES.into_iter().find_map(named),
            &used.iter().copied().filter(|name| names_latency(name)).collect::<Vec<_>>()[..],
        ) {
            (None, several @ [_, _, ..]) => Err(InputError::new(
                "",
                format!("the latency could be any of {}; name one with --latency-key", several.join(", ")),
            )),
            (exact, near) => Ok(exact.or(near.first().copied())),
        }
    }

    pub(super) fn interpret(self, format: &str, settings: &Settings) -> Result<Listing, InputError> {
        let (mut listing, mut places) =
            (Listing { remarks: vec![format!("read as {format}")], ..Listing::default() }, FxHashMap::default());
        for node in &self.nodes {
            if places.insert(node.ids[0].as_str(), listing.nodes.len()).is_some() {
                return Err(node.error(format_args!("duplicate node id {:?}", node.ids[0])));
            }
            listing.nodes.push(node.node()?);
        }
        let key = self.latency_key(settings)?;
        let unit = settings.unit.or(key.and_then(Unit::named_in)).unwrap_or(Unit::Ms);
        listing.remarks.extend(
            key.into_iter()
                .flat_map(|key| [format!("latency is the attribute {key:?}")].into_iter().chain(unit.remark())),
        );
        let mut zeros = 0;
        for edge in &self.edges {
            let end = |at: usize| {
                places
                    .get(edge.ids[at].as_str())
                    .copied()
                    .ok_or_else(|| edge.error(unknown("node", &edge.ids[at], places.keys().copied())))
            };
            let measured = key.map_or(Ok(None), |key| edge.latency(key, unit))?;
            let is_zero = measured == Some(0.0) && edge.ids[0] != edge.ids[1];
            let measured = measured.filter(|_| !(is_zero && settings.zero == Some(Zero::Missing)));
            zeros += usize::from(is_zero && settings.zero.is_none());
            listing.edges.push(Edge { from: end(0)?, to: end(1)?, directed: edge.directed, measured });
        }
        listing.remarks.extend((zeros > 0).then(|| {
            format!("{} with a latency of 0; --zero missing takes that for \"not measured\"", count(zeros, "link"))
        }));
        let numeric = self
            .edges
            .iter()
            .flat_map(|edge| &edge.attributes)
            .filter(|it| it.1.trim().parse::<f64>().is_ok())
            .map(|it| &it.0);
        let candidates = numeric.chain(&self.declared).filter(|name| !["key", "id"].contains(&name.as_str()));
        listing.numeric_keys = candidates.collect::<BTreeSet<_>>().into_iter().cloned().collect();
        Ok(listing)
    }
}
