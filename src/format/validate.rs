//! Checks that every part of an instance needs. A place is formatted only if there is an error.

use std::fmt::Display;

use rustc_hash::FxHashMap;

use crate::error::{InputError, unknown};
use crate::model::ids::NodeId;
use crate::model::network::Network;

/// No number may be larger, so that no product of a rate, a width and a distance overflows.
pub const LARGEST: f64 = 1e50;

#[derive(Clone, Copy)]
pub enum Range {
    Any,
    NotNegative,
    Positive,
    Fraction,
    Degrees(f64),
}

pub fn number(value: f64, range: Range, place: impl Display) -> Result<f64, InputError> {
    let demand = match range {
        _ if !value.is_finite() || value.abs() > LARGEST => "at most 1e50 in size".to_owned(),
        Range::NotNegative if value < 0.0 => "zero or more".to_owned(),
        Range::Positive if value <= 0.0 => "above zero".to_owned(),
        Range::Positive if value < 1.0 / LARGEST => "at least 1e-50".to_owned(),
        Range::Fraction if !(0.0..=1.0).contains(&value) => "between 0 and 1".to_owned(),
        Range::Degrees(limit) if value.abs() > limit => format!("between -{limit} and {limit} degrees"),
        // Adding zero turns -0 into 0.
        _ => return Ok(value + 0.0),
    };
    Err(InputError::new(place, format!("must be {demand}, but is {value:?}")))
}

/// Checks the optional numbers of the object at `place`.
pub fn numbers(fields: &[(&str, Option<f64>, Range)], place: impl Display) -> Result<(), InputError> {
    let present = fields.iter().filter_map(|&(key, value, range)| Some((key, value?, range)));
    present
        .into_iter()
        .try_for_each(|(key, value, range)| number(value, range, format_args!("{place}.{key}")).map(drop))
}

/// Maps each name of the list at `list` to its index. Names must be distinct.
pub fn distinct<'a>(
    names: impl ExactSizeIterator<Item = &'a str>,
    list: impl Display,
) -> Result<FxHashMap<&'a str, usize>, InputError> {
    let mut indices = FxHashMap::with_capacity_and_hasher(names.len(), Default::default());
    for (index, name) in names.enumerate() {
        if let Some(first) = indices.insert(name, index) {
            return Err(duplicate(name, &list, first, index));
        }
    }
    Ok(indices)
}

pub fn duplicate(name: &str, list: impl Display, first: usize, second: usize) -> InputError {
    InputError::new(format_args!("{list}[{second}]"), format!("duplicate {name:?}: {list}[{first}] has it too"))
}

pub fn node(network: &Network, name: &str, place: impl Display) -> Result<NodeId, InputError> {
    let known = network.names.iter().map(String::as_str);
    network.by_name.get(name).copied().ok_or_else(|| InputError::new(place, unknown("node", name, known)))
}
