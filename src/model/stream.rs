//! Streams, their attributes, and the line on which the values of an attribute lie.

use super::ids::{AttributeId, NodeId};
use super::logical::{Origin, Type, TypeKind};
use super::units::{Bandwidth, Seconds};

/// How the watermark of a stream follows its event time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Watermark {
    Undeclared,
    Trailing(Seconds),
    /// By any other formula.
    Computed,
}

#[derive(Debug)]
pub struct Stream {
    pub name: String,
    /// The node of the first of `sources`, which is the only one in the problems of single-kind queries.
    pub source: NodeId,
    pub sources: Vec<Source>,
    /// All the nodes from which the whole stream can be read, if it has mirrors.
    pub among: Option<Vec<NodeId>>,
    /// Tuples a second.
    pub rate: f64,
    /// Seconds.
    pub window: Option<f64>,
    pub attributes: Vec<Attribute>,
    /// Its primary key, if it is a table that declares one.
    pub key: Vec<AttributeId>,
    /// The attribute that has its watermark, if one does.
    pub event_time: Option<AttributeId>,
    pub watermark: Watermark,
    /// Whether its rows are changed or taken back.
    pub is_changelog: bool,
    /// The ROWs whose fields are its attributes, by their names.
    pub nested_rows: Vec<String>,
    /// Where its table is declared.
    pub origin: Option<Origin>,
}

/// Where a share of a stream's tuples enters the network.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub node: NodeId,
    pub share: f64,
}

#[derive(Debug)]
pub struct Attribute {
    pub name: String,
    /// Bytes.
    pub width: f64,
    pub domain: Option<Domain>,
    /// As its table declares it.
    pub sql_type: Option<Type>,
    /// The nodes that its values may not leave, ascending.
    pub within: Option<Vec<NodeId>>,
    /// The aggregates, in capitals, whose final values are free of `within`.
    pub releases: Vec<String>,
}

impl Attribute {
    pub fn new(name: impl Into<String>, width: f64, domain: Option<Domain>) -> Self {
        Self { name: name.into(), width, domain, sql_type: None, within: None, releases: Vec::new() }
    }

    pub fn value_type(&self) -> Type {
        self.sql_type.clone().unwrap_or_else(|| match self.domain {
            Some(Domain::Int { .. }) => TypeKind::BigInt.nullable(),
            Some(Domain::Real { .. }) => TypeKind::Double.nullable(),
            Some(Domain::Text { .. }) => TypeKind::STRING.nullable(),
            None => Type::UNKNOWN,
        })
    }
}

impl Stream {
    pub fn new(name: impl Into<String>, source: NodeId, rate: f64, attributes: Vec<Attribute>) -> Self {
        let sources = vec![Source { node: source, share: 1.0 }];
        Self {
            name: name.into(),
            source,
            sources,
            among: None,
            rate,
            window: None,
            attributes,
            key: Vec::new(),
            event_time: None,
            watermark: Watermark::Undeclared,
            is_changelog: false,
            nested_rows: Vec::new(),
            origin: None,
        }
    }

    pub fn width(&self) -> f64 {
        self.attributes.iter().map(|attribute| attribute.width).sum()
    }

    pub fn attribute_bandwidth(&self, attribute: AttributeId) -> Bandwidth {
        Bandwidth(self.rate * self.attributes[attribute].width)
    }
}

/// A place on an attribute's line, so that every set of values is a union of half-open runs of positions.
///
/// An integer is its own position, and a text has that of its place in the list. On the reals, each float has an
/// even position and the open gap after it the odd one, so `a < 4.5` and `a > 4.5` leave exactly one position out.
pub type Position = i128;

#[derive(Clone, Debug)]
pub enum Domain {
    Int {
        min: i64,
        max: i64,
    },
    Real {
        min: f64,
        max: f64,
    },
    /// The shares sum to 1.
    Text {
        values: Vec<String>,
        shares: Vec<f64>,
    },
}

pub fn real_position(value: f64) -> Position {
    let steps_from_zero = Position::from(value.abs().to_bits());
    if value < 0.0 { -2 * steps_from_zero } else { 2 * steps_from_zero }
}

/// The float at `position`, or just before it.
pub fn real_at(position: Position) -> f64 {
    let steps_from_zero = position.div_euclid(2);
    let magnitude = f64::from_bits(steps_from_zero.unsigned_abs() as u64);
    if steps_from_zero < 0 { -magnitude } else { magnitude }
}

impl Domain {
    /// The first position, and the one after the last.
    pub fn span(&self) -> (Position, Position) {
        match self {
            Self::Int { min, max } => (Position::from(*min), Position::from(*max) + 1),
            Self::Real { min, max } => (real_position(*min), real_position(*max) + 1),
            Self::Text { values, .. } => (0, values.len() as Position),
        }
    }

    /// The share of tuples whose value lies in `start..end`.
    pub fn share(&self, start: Position, end: Position) -> f64 {
        match self {
            Self::Int { min, max } => (end - start) as f64 / (Position::from(*max) + 1 - Position::from(*min)) as f64,
            Self::Real { min, max } => (real_at(end) - real_at(start)) / (max - min),
            Self::Text { shares, .. } => shares[start as usize..end as usize].iter().sum(),
        }
    }

    pub fn distinct_values(&self) -> Option<f64> {
        if matches!(self, Self::Real { .. }) {
            return None;
        }
        let (start, end) = self.span();
        Some((end - start) as f64)
    }
}
