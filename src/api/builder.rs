//! An instance built in code.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::error::{Error, InputError};
use crate::format::document::InstanceDoc;
use crate::format::json;
use crate::problem::{Instance, Plan};

/// Builds an instance entry by entry. Each method takes the keys that its entry must have, and [`Entry::with`] sets any
/// other key of `docs/formats.md`. All is validated at the end, with the messages that a file would get.
///
/// ```
/// use streamgrid::{InstanceBuilder, Options, Problem, Registry};
///
/// let mut builder = InstanceBuilder::new();
/// builder.node("plant").with("cpu", 4);
/// builder.node("office");
/// builder.link("plant", "office", 20.0).with("bandwidth", 1e6);
/// builder.stream("S", "plant", 100.0).attribute("heat", 8.0).with("type", "real").with("min", 0).with("max", 100);
/// builder.query("alarm", "office", "SELECT * FROM S WHERE heat > 75");
///
/// let solution = streamgrid::solve(&builder.build()?, &Registry::default(), &Options::new(Problem::SelectComposable))?;
/// assert_eq!(solution.summary.cost, Some(100.0 * 0.25 * 8.0 * 20.0));
/// # Ok::<(), streamgrid::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct InstanceBuilder {
    document: Value,
    /// The first mistake that the document cannot show.
    mistake: Option<InputError>,
}

/// A node, a link, a stream or another entry of an [`InstanceBuilder`].
#[derive(Debug)]
pub struct Entry<'a> {
    keys: &'a mut Value,
    place: String,
    mistake: &'a mut Option<InputError>,
}

impl<'a> Entry<'a> {
    /// Sets a key. Leave out a limit that is infinite.
    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        // JSON turns NaN and infinity into null, which would read as "not given".
        if value.is_null() {
            let place = format!("{}.{key}", self.place);
            self.mistake.get_or_insert(InputError::new(place.trim_start_matches('.'), "must be a finite number"));
        }
        self.keys[key] = value;
        self
    }

    /// Adds an attribute of `width` bytes to a stream.
    pub fn attribute(&mut self, name: &str, width: f64) -> Entry<'_> {
        let stream = Entry { keys: self.keys, place: self.place.clone(), mistake: self.mistake };
        stream.push("attributes").with("name", name).with("width", width)
    }

    fn inside(self, key: &str, empty: Value) -> Self {
        let keys = &mut self.keys[key];
        if std::mem::discriminant(keys) != std::mem::discriminant(&empty) {
            if !keys.is_null() {
                self.mistake.get_or_insert(InputError::new(key, "it was set to a value that takes no entries"));
            }
            *keys = empty;
        }
        Self { keys, place: format!("{}.{key}", self.place), mistake: self.mistake }
    }

    fn push(self, key: &str) -> Self {
        let Self { keys, place, mistake } = self.inside(key, json!([]));
        let list = keys.as_array_mut().expect("it has just been made a list");
        let index = list.len();
        list.push(Map::new().into());
        Self { keys: &mut list[index], place: format!("{place}[{index}]"), mistake }
    }
}

impl Default for InstanceBuilder {
    fn default() -> Self {
        Self::from_document(&InstanceDoc::default())
    }
}

impl InstanceBuilder {
    /// An instance without nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Goes on from an instance in the format `streamgrid/1`, such as [`Recipe::to_json`](crate::Recipe::to_json) gives.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        Ok(Self::from_document(&json::parse(text)?))
    }

    /// Goes on from an instance file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::from_document(&InstanceDoc::read(path.as_ref())?))
    }

    pub(super) fn from_document(document: &InstanceDoc) -> Self {
        Self { document: json!(document), mistake: None }
    }

    /// The instance itself, for keys such as `name` and `selectivities`.
    pub fn top(&mut self) -> Entry<'_> {
        Entry { keys: &mut self.document, place: String::new(), mistake: &mut self.mistake }
    }

    /// One of the sections `network`, `limits`, `rules`, `migration` and `compile`.
    pub fn section(&mut self, name: &str) -> Entry<'_> {
        self.top().inside(name, json!({}))
    }

    /// Adds a node.
    pub fn node(&mut self, id: &str) -> Entry<'_> {
        self.section("network").push("nodes").with("id", id)
    }

    /// Adds a link of `latency` milliseconds, which runs both ways unless it is `directed`.
    pub fn link(&mut self, from: &str, to: &str, latency: f64) -> Entry<'_> {
        self.section("network").push("links").with("from", from).with("to", to).with("latency", latency)
    }

    /// Adds a stream of `rate` tuples a second that enters at the node `source`.
    pub fn stream(&mut self, name: &str, source: &str, rate: f64) -> Entry<'_> {
        let stream = self.top().push("streams").with("name", name).with("source", source);
        stream.with("rate", rate).with("attributes", json!([]))
    }

    /// Adds a standing query whose result is wanted at the node `at`.
    pub fn query(&mut self, id: &str, at: &str, sql: &str) -> Entry<'_> {
        self.top().push("queries").with("id", id).with("at", at).with("sql", sql)
    }

    /// Adds a result that the node `at` holds already.
    pub fn view(&mut self, id: &str, at: &str, sql: &str) -> Entry<'_> {
        self.top().push("views").with("id", id).with("at", at).with("sql", sql)
    }

    /// Adds an operator of a DAG that is given in place of queries. `kind` is `source`, `sink` or any other word.
    pub fn operator(&mut self, id: &str, kind: &str, inputs: &[&str]) -> Entry<'_> {
        self.top().push("operators").with("id", id).with("op", kind).with("inputs", inputs)
    }

    /// Sets `migration.plan` to `plan`, which was made for `instance`, and `limits.changes` if `changes` is given.
    pub fn running_plan(&mut self, instance: &Instance, plan: &Plan, changes: Option<u32>) -> Result<(), Error> {
        self.section("migration").with("plan", plan.to_value(instance)?);
        if let Some(changes) = changes {
            self.section("limits").with("changes", changes);
        }
        Ok(())
    }

    pub(super) fn to_document(&self) -> Result<InstanceDoc, InputError> {
        match &self.mistake {
            Some(mistake) => Err(mistake.clone()),
            None => json::from_value(&self.document, ""),
        }
    }

    /// Validates the instance.
    pub fn build(&self) -> Result<Instance, Error> {
        Ok(Instance::from_document(&self.to_document()?)?)
    }

    /// The instance in the format `streamgrid/1`, if it is valid.
    pub fn to_json(&self) -> Result<String, Error> {
        let document = self.to_document()?;
        Instance::from_document(&document)?;
        Ok(json::to_string(&document))
    }
}
