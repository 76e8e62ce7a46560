//! The network of an import, with the limits and the prices that the settings give it.

use super::settings::Settings;
use crate::error::{Error, InputError};
use crate::format::document::{InstanceDoc, LimitsDoc};
use crate::import::Imported;
use crate::import::limits::{LimitReader, Overlay};
use crate::import::names::{NodeNames, Spelling};
use crate::import::network::SideTable;

fn overlay(base: &InstanceDoc, settings: &Settings, reader: &mut LimitReader) -> Result<Overlay, Error> {
    let names = NodeNames::new(&base.network.nodes);
    let mut overlay = Overlay::default();
    let within = |place: &str, error: InputError| {
        InputError::new(format!("{place} {}", error.place()).trim_end(), error.cause())
    };
    for (index, rule) in settings.links.iter().enumerate() {
        let place = format!("links[{index}]");
        reader.use_flags(rule.flags(&place)?).map_err(|error| within(&place, error))?;
        match rule.table.as_ref().map(|table| settings.beside(table)) {
            Some(path) => SideTable { path: &path, names: &names, decimal: rule.decimal }.add_links(
                &mut overlay,
                reader,
                rule.others.as_deref(),
                rule.directed == Some(true),
            )?,
            None => overlay.layers.push((place.clone(), rule.layer(&names, reader, &place)?)),
        }
        overlay.check_others(rule.others.as_deref(), index, reader.spelling).map_err(|error| within(&place, error))?;
        reader.check_flags().map_err(|error| within(&place, error))?;
    }
    for (index, rule) in settings.nodes.iter().enumerate() {
        let place = format!("nodes[{index}]");
        reader.use_flags(rule.flags(&place)?).map_err(|error| within(&place, error))?;
        match rule.table.as_ref().map(|table| settings.beside(table)) {
            Some(path) => {
                SideTable { path: &path, names: &names, decimal: rule.decimal }.add_nodes(&mut overlay, reader)?
            }
            None => rule.add_to(&mut overlay, &names, reader, &place)?,
        }
        reader.check_flags().map_err(|error| within(&place, error))?;
    }
    Ok(overlay)
}

/// `None` if the settings say nothing of the network, which may be too large to copy.
pub fn with_settings(base: &InstanceDoc, settings: &Settings) -> Result<Option<Imported>, Error> {
    if settings.links.is_empty()
        && settings.nodes.is_empty()
        && settings.cost_unit.is_none()
        && settings.limits.is_none()
    {
        return Ok(None);
    }
    let mut network = base.network.clone();
    let mut reader = LimitReader::default();
    reader.spelling = Spelling::Key;
    reader.note_prices_of(&network);
    let remarks = overlay(base, settings, &mut reader)
        .and_then(|overlay| Ok(overlay.finish(&mut network, reader, settings.cost_unit.as_deref())?));
    let remarks = remarks.map_err(|error| match error {
        Error::Input(error) if error.file().is_none() => settings.error(error.place(), error.cause()).into(),
        other => other,
    })?;
    let limits = settings.limits.iter().chain(&base.limits).cloned().reduce(|own, other| LimitsDoc {
        state_moved: own.state_moved.or(other.state_moved),
        latency: own.latency.or(other.latency),
        stability: own.stability.or(other.stability),
        changes: own.changes.or(other.changes),
    });

    Ok(Some(Imported::new(InstanceDoc { network, limits, ..InstanceDoc::default() }, remarks)))
}
