//! A table, with what the settings say of it, as a stream.

use super::script::{Table, same};
use super::settings::{AttributeSettings, Settings, entry};
use crate::error::{InputError, unknown};
use crate::format::document::{AttributeDoc, StreamDoc};
use crate::format::streams;
use crate::import::count;
use crate::model::ids::NodeId;
use crate::model::region::Regions;
use crate::model::stream::Stream;

const RATE: f64 = 1000.0;

pub struct Source {
    /// Its `source` is filled in last.
    pub doc: StreamDoc,
    pub stream: Stream,
    pub regions: Regions,
    pub guesses: Vec<String>,
}

pub fn source(table: &Table, settings: &Settings) -> Result<Source, InputError> {
    let (name, fields) = (&table.name, table.fields.as_ref().map_err(Clone::clone)?);
    let stated = entry(&settings.streams, name).cloned().unwrap_or_default();
    let place = format!("streams.{name}");
    if let Some(stray) = stated.attributes.keys().find(|key| !fields.iter().any(|field| same(&field.name, key))) {
        return Err(settings.error(place, unknown("attribute", stray, fields.iter().map(|field| field.name.as_str()))));
    }
    let (mut attributes, mut unsized_columns) = (Vec::new(), 0);
    for field in fields {
        let AttributeSettings { width, r#type, min, max, values, weights } =
            entry(&stated.attributes, &field.name).cloned().unwrap_or_default();
        unsized_columns += usize::from(width.or(field.width).is_none());
        let width = width.or(field.width).unwrap_or(settings.defaults.text_width);
        attributes.push(AttributeDoc { name: field.name.clone(), width, r#type, min, max, values, weights });
    }
    let (rate, width) = (stated.rate.or(settings.defaults.rate), settings.defaults.text_width);
    let guesses = [
        rate.is_none().then(|| format!("{RATE} tuples a second (--rate {name}=…)")),
        (unsized_columns > 0)
            .then(|| format!("{width} bytes a value in {} of no fixed size", count(unsized_columns, "column"))),
    ];
    let doc = StreamDoc {
        name: name.clone(),
        source: String::new(),
        rate: rate.unwrap_or(RATE),
        window: stated.window,
        attributes,
    };
    let stream =
        streams::stream(&doc, NodeId(0), &place).map_err(|error| settings.error(error.place(), error.cause()))?;
    let guesses = guesses.into_iter().flatten().map(|guess| format!("guessed for stream {name}: {guess}")).collect();
    Ok(Source { doc, regions: Regions::new(&stream), stream, guesses })
}
