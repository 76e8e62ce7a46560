//! What SQL does not say: sites, rates and the defaults behind each guess. `docs/importing.md` describes the side file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Number;

use crate::error::{Error, InputError};
use crate::format::document::{AttributeType, SelectivityDoc};
use crate::format::validate::{Range, number, numbers};
use crate::format::{file, json};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Flags {
    /// Where a stream enters the network; without a name, every other stream. A node goes by its id or its label
    pub source: Vec<String>,
    /// Where a query's result is wanted; without a name, every other query's
    pub at: Vec<String>,
    /// Put the streams and queries that have no site at nodes drawn with this seed
    pub spread: Option<u64>,
    /// Tuples a second
    pub rate: Vec<String>,
    /// The text that ${NAME} stands for
    pub define: Vec<String>,
    /// A TOML file of sites, rates, value ranges and corrections to guesses; a flag replaces its entry of the same name
    pub settings: Option<PathBuf>,
    /// Leave out the queries that cannot be taken, and list them
    pub skip: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Defaults {
    pub source: Option<String>,
    pub at: Option<String>,
    pub rate: Option<f64>,
    /// The share of tuples that a condition keeps.
    pub selectivity: f64,
    /// The partners that a tuple finds in a join or a lookup.
    pub matches: f64,
    /// The distinct values of a key.
    pub groups: f64,
    /// Seconds for which state without a window is kept.
    pub horizon: f64,
    /// Bytes of a value whose type has no fixed size.
    pub text_width: f64,
}

impl Default for Defaults {
    fn default() -> Self {
        let (source, at, rate) = (None, None, None);
        Self { source, at, rate, selectivity: 0.25, matches: 1.0, groups: 1000.0, horizon: 60.0, text_width: 32.0 }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttributeSettings {
    pub width: Option<f64>,
    pub r#type: Option<AttributeType>,
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub values: Option<Vec<String>>,
    pub weights: Option<Vec<f64>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct StreamSettings {
    pub source: Option<String>,
    pub rate: Option<f64>,
    pub window: Option<f64>,
    pub attributes: BTreeMap<String, AttributeSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuerySettings {
    pub at: String,
}

/// The user's figures for one operator.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Correction {
    /// Tuples out for each tuple of its first input.
    pub selectivity: Option<f64>,
    pub rate: Option<f64>,
    pub width: Option<f64>,
    pub state: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub defaults: Defaults,
    pub define: BTreeMap<String, String>,
    pub streams: BTreeMap<String, StreamSettings>,
    pub queries: BTreeMap<String, QuerySettings>,
    pub operators: BTreeMap<String, Correction>,
    pub selectivities: Vec<SelectivityDoc>,
    #[serde(skip)]
    file: Option<PathBuf>,
}

fn split(flag: &str) -> (Option<&str>, &str) {
    flag.split_once('=').map_or((None, flag.trim()), |(name, value)| (Some(name.trim()), value.trim()))
}

fn once_each<'a>(mut names: impl Iterator<Item = &'a str>, place: &str) -> Result<(), InputError> {
    let mut seen = std::collections::BTreeSet::new();
    let twice = names.find(|name| !seen.insert(name.to_lowercase()));
    twice.map_or(Ok(()), |name| Err(InputError::new(place, format!("{name} is given twice"))))
}

impl Settings {
    pub fn new(flags: &Flags) -> Result<Self, Error> {
        let read = |path| file::read_with(path, |text| json::parse_toml::<Self>(&text).and_then(Self::checked));
        let mut settings = flags.settings.as_deref().map(read).transpose()?.unwrap_or_default();
        settings.file = flags.settings.clone();
        for (flag, values) in
            [("--source", &flags.source), ("--at", &flags.at), ("--rate", &flags.rate), ("--define", &flags.define)]
        {
            once_each(values.iter().map(|value| split(value).0.unwrap_or("a value for all others")), flag)?;
        }
        for flag in &flags.define {
            let (Some(name), text) = split(flag) else {
                return Err(InputError::new("--define", format!("expected NAME=TEXT, found {flag:?}")).into());
            };
            settings.define.insert(name.into(), text.into());
        }
        for (name, node) in flags.source.iter().map(|flag| split(flag)) {
            match name {
                Some(name) => settings.stream(name).source = Some(node.into()),
                None => settings.defaults.source = Some(node.into()),
            }
        }
        for (name, node) in flags.at.iter().map(|flag| split(flag)) {
            match name {
                Some(name) => {
                    settings.queries.retain(|known, _| !super::script::same(known, name));
                    settings.queries.insert(name.into(), QuerySettings { at: node.into() });
                }
                None => settings.defaults.at = Some(node.into()),
            }
        }
        for (name, text) in flags.rate.iter().map(|flag| split(flag)) {
            let rate =
                text.parse().map_err(|_| InputError::new("--rate", format!("expected a number, found {text:?}")))?;
            let rate = Some(number(rate, Range::NotNegative, format_args!("--rate"))?);
            match name {
                Some(name) => settings.stream(name).rate = rate,
                None => settings.defaults.rate = rate,
            }
        }
        Ok(settings)
    }

    fn stream(&mut self, name: &str) -> &mut StreamSettings {
        let known = self.streams.keys().find(|known| super::script::same(known, name)).cloned();
        self.streams.entry(known.unwrap_or(name.into())).or_default()
    }

    fn checked(self) -> Result<Self, InputError> {
        let Defaults { rate, selectivity, matches, groups, horizon, text_width, .. } = self.defaults;
        let defaults = [
            ("rate", rate, Range::NotNegative),
            ("selectivity", Some(selectivity), Range::Fraction),
            ("matches", Some(matches), Range::NotNegative),
            ("groups", Some(groups), Range::Positive),
            ("horizon", Some(horizon), Range::Positive),
            ("text_width", Some(text_width), Range::NotNegative),
        ];
        numbers(&defaults, "defaults")?;
        once_each(self.streams.keys().map(String::as_str), "streams")?;
        once_each(self.queries.keys().map(String::as_str), "queries")?;
        for (id, &Correction { selectivity, rate, width, state }) in &self.operators {
            let (place, figures) = (format!("operators.{id}"), [selectivity, rate, width, state]);
            let keys = ["selectivity", "rate", "width", "state"].into_iter().zip(figures);
            numbers(&keys.map(|(key, value)| (key, value, Range::NotNegative)).collect::<Vec<_>>(), &place)?;
            if selectivity.and(rate).is_some() {
                return Err(InputError::new(place, "give `selectivity` or `rate`, not both"));
            }
        }
        for (stated, at) in self.selectivities.iter().zip(0..) {
            number(stated.selectivity, Range::Fraction, format_args!("selectivities[{at}].selectivity"))?;
        }
        Ok(self)
    }

    /// An error in the side file, or in a flag that stands for a part of it.
    pub fn error(&self, place: impl std::fmt::Display, cause: impl std::fmt::Display) -> InputError {
        self.file.iter().fold(InputError::new(place, cause), |error, file| error.in_file(file))
    }
}

/// The entry for `name`, in any letter case.
pub fn entry<'a, T>(entries: &'a BTreeMap<String, T>, name: &str) -> Option<&'a T> {
    entries.get(name).or_else(|| Some(entries.iter().find(|entry| super::script::same(entry.0, name))?.1))
}
