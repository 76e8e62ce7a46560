//! From a document to a validated instance.

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::document::{DemandDoc, InstanceDoc};
use super::validate::{self, Range, distinct, numbers};
use super::{json, network, operators, streams};
use crate::error::{Error, InputError};
use crate::model::ids::StatementId;
use crate::model::network::Network;
use crate::model::statement::{Condition, Statement};
use crate::model::stream::{Domain, Stream};
use crate::model::world::{Demand, World};
use crate::problem::Instance;
use crate::sql::Catalog;

impl Instance {
    /// Reads and validates an instance file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::load_with_document(path.as_ref())?.1)
    }

    pub(crate) fn load_with_document(path: &Path) -> Result<(InstanceDoc, Self), Error> {
        let doc = InstanceDoc::read(path)?;
        let mut instance = Self::from_document(&doc).map_err(|error| error.in_file(path))?;
        instance.file = Some(path.to_owned());
        Ok((doc, instance))
    }

    /// Keeps the text of `doc`, from which it was made, if its solver is `external`.
    pub(crate) fn for_solver(mut self, doc: &InstanceDoc, external: bool) -> Self {
        self.text = external.then(|| json::to_string(doc));
        self
    }

    pub(crate) fn load_for(path: &Path, external: bool) -> Result<Self, Error> {
        let (doc, instance) = Self::load_with_document(path)?;
        let instance = instance.for_solver(&doc, external);
        rayon::spawn(|| drop(doc));
        Ok(instance)
    }

    /// Validates an instance in the format `streamgrid/1`.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        Ok(Self::from_document(&json::parse(text)?)?)
    }

    pub(crate) fn from_document(doc: &InstanceDoc) -> Result<Self, InputError> {
        let limits = doc.limits.clone().unwrap_or_default();
        numbers(
            &[
                ("latency", limits.latency, Range::NotNegative),
                ("stability", limits.stability, Range::NotNegative),
                ("state_moved", limits.state_moved, Range::NotNegative),
            ],
            "limits",
        )?;
        let network = network::network(&doc.network, limits.stability.unwrap_or(0.0))?;
        let streams = streams::streams(&doc.streams, &network)?;
        let spec = operators::spec(doc, &network)?;
        let mut texts = Texts::default();
        let queries = texts.demands(&doc.queries, ("queries", "query"), &network)?;
        let views = texts.demands(&doc.views, ("views", "view"), &network)?;
        let catalog = Catalog::new(&streams);
        let parsed: Vec<_> = texts.first_uses.par_iter().map(|(_, doc)| catalog.parse(&doc.sql)).collect();
        let (mut statements, mut warnings) = (Vec::with_capacity(parsed.len()), Vec::new());
        for (statement, (role, doc)) in parsed.into_iter().zip(&texts.first_uses) {
            let statement = statement.map_err(|cause| InputError::new(format_args!("{role} {:?}", doc.id), cause))?;
            if let Some(attribute) = unlisted_text(&statement, &streams) {
                warnings.push(format!(
                    "{role} {:?}: compares {attribute:?} with a text that is not among its `values`",
                    doc.id
                ));
            }
            statements.push(statement);
        }
        Ok(Self::new(World {
            name: doc.name.clone(),

            statistics: streams::statistics(doc, &streams)?,
            network,
            streams,
            statements,
            queries,
            views,
            spec,
            warnings,
        }))
    }
}

/// The distinct SQL texts, so that each is parsed once.
#[derive(Default)]
struct Texts<'a> {
    ids: FxHashMap<&'a str, StatementId>,
    first_uses: Vec<(&'static str, &'a DemandDoc)>,
}

impl<'a> Texts<'a> {
    fn demands(
        &mut self,
        docs: &'a [DemandDoc],
        (list, role): (&str, &'static str),
        network: &Network,
    ) -> Result<Vec<Demand>, InputError> {
        let find = |doc: &DemandDoc| network.by_name.get(&doc.at).copied();
        let (ids, nodes) = rayon::join(
            || distinct(docs.iter().map(|doc| doc.id.as_str()), list).map(drop),
            || docs.par_iter().map(find).collect::<Vec<_>>(),
        );
        ids?;
        let demand = |(doc, node): (&'a DemandDoc, Option<_>)| {
            let at = node
                .map_or_else(|| validate::node(network, &doc.at, format_args!("{role} {:?}, key `at`", doc.id)), Ok)?;
            let statement = *self.ids.entry(&doc.sql).or_insert_with(|| {
                self.first_uses.push((role, doc));
                StatementId::new(self.first_uses.len() - 1)
            });
            Ok(Demand { id: doc.id.clone(), at, statement })
        };
        docs.iter().zip(nodes).map(demand).collect()
    }
}

/// A text attribute that is compared with a value that it never takes, which is most likely a slip.
fn unlisted_text<'a>(statement: &Statement, streams: &'a [Stream]) -> Option<&'a str> {
    fn find<'a>(condition: &Condition, stream: &'a Stream) -> Option<&'a str> {
        match condition {
            Condition::Within(attribute, runs) => {
                let attribute = &stream.attributes[*attribute];
                let unlisted =
                    matches!(attribute.domain, Some(Domain::Text { .. })) && runs.iter().any(|run| run.0 == run.1);
                unlisted.then_some(&attribute.name)
            }
            Condition::All(parts) | Condition::Any(parts) => parts.iter().find_map(|part| find(part, stream)),
            Condition::Not(inner) => find(inner, stream),
        }
    }
    statement
        .inputs
        .iter()
        .find_map(|input| input.filters.iter().find_map(|it| find(it, &streams[input.stream.index()])))
}
