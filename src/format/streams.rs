//! Streams, their attributes, and what is stated about their joins.

use rustc_hash::FxHashMap;
use serde_json::Number;

use super::document::{AttributeDoc, AttributeType, InstanceDoc, StreamDoc};
use super::json::Pairs;
use super::validate::{self, Range, distinct, number, numbers};
use crate::algo::unsigned_zero;
use crate::error::{InputError, unknown};
use crate::model::ids::{AttributeId, NodeId, StreamId};
use crate::model::logical::{Type, TypeKind};
use crate::model::network::Network;
use crate::model::statement::{Column, Equality};
use crate::model::statistics::Statistics;
use crate::model::stream::{Attribute, Domain, Source, Stream, Watermark};
use crate::sql::{AGGREGATES, Directory, Part, ROW_TIME, Schema, Script, Table, same};

/// Regions recurse once for each attribute with a type.
const TYPED_ATTRIBUTE_LIMIT: usize = 2000;
/// How far the shares of a stream's sources may miss 1, since people round them.
const SHARE_TOLERANCE: f64 = 1e-6;

/// A float below this in size fits an `i64`.
const INTEGER_LIMIT: f64 = 9e18;

/// `script` may declare their types and keys.
pub fn streams(docs: &[StreamDoc], network: &Network, script: &Script) -> Result<Vec<Stream>, InputError> {
    distinct(docs.iter().map(|doc| doc.name.as_str()), "streams")?;
    let directory = Directory::new(script);
    let read = |(index, doc): (usize, &StreamDoc)| {
        let place = format!("streams[{index}]");
        check_releases(doc, script, &place)?;
        located(stream(doc, directory.table_of(&doc.name), &place)?, doc, network, &place)
    };
    docs.iter().enumerate().map(read).collect()
}

pub fn check_shares(shares: &Pairs<f64>, place: &str) -> Result<(), InputError> {
    let checked = shares.0.iter().map(|(name, share)| number(*share, Range::Fraction, format_args!("{place}.{name}")));
    let total = unsigned_zero(checked.sum::<Result<f64, _>>()?);
    if (total - 1.0).abs() > SHARE_TOLERANCE {
        return Err(InputError::new(place, format!("the shares must add up to 1, but add up to {total}")));
    }
    Ok(())
}

fn sources(shares: &Pairs<f64>, network: &Network, place: &str) -> Result<Vec<Source>, InputError> {
    check_shares(shares, place)?;
    let mut sources = Vec::new();
    for (name, share) in &shares.0 {
        sources.push(Source { node: validate::node(network, name, place)?, share: unsigned_zero(*share) });
    }
    Ok(sources)
}

/// `stream` with the nodes that `doc` names.
fn located(mut stream: Stream, doc: &StreamDoc, network: &Network, place: &str) -> Result<Stream, InputError> {
    if let Some(shares) = &doc.sources {
        if !doc.source.is_empty() || doc.among.is_some() {
            return Err(InputError::new(place, "`sources` stands in place of `source` and `among`"));
        }
        stream.sources = sources(shares, network, &format!("{place}.sources"))?;
    } else {
        let own = format!("{place}.source");
        let among = format!("{place}.among");
        let (node, mirrors) = validate::site(network, &doc.source, doc.among.as_deref(), &own, &among)?;
        stream.sources[0].node = node;
        stream.among = mirrors;
    }
    stream.source = stream.sources[0].node;
    let within = |names: &Option<Vec<String>>, place: &str| {
        names.as_ref().map(|names| validate::nodes(network, names, format_args!("{place}.within"))).transpose()
    };
    let of_all = within(&doc.within, place)?;
    for (index, (attribute, doc)) in stream.attributes.iter_mut().zip(&doc.attributes).enumerate() {
        let own = within(&doc.within, &format!("{place}.attributes[{index}]"))?;
        attribute.within = match (own, &of_all) {
            (Some(own), Some(of_all)) => Some(own.into_iter().filter(|node| of_all.contains(node)).collect()),
            (own, _) => own.or_else(|| of_all.clone()),
        };
    }
    Ok(stream)
}

/// It has no nodes yet.
pub fn stream(doc: &StreamDoc, table: Option<&Table>, place: &str) -> Result<Stream, InputError> {
    let schema = table.and_then(|table| table.schema.as_ref().ok());
    numbers(&[("rate", Some(doc.rate), Range::NotNegative), ("window", doc.window, Range::Positive)], place)?;
    let list = format!("{place}.attributes");
    if doc.attributes.is_empty() {
        return Err(InputError::new(list, "a stream needs at least one attribute"));
    }
    if doc.attributes.iter().filter(|attribute| attribute.r#type.is_some()).count() > TYPED_ATTRIBUTE_LIMIT {
        return Err(InputError::new(
            list,
            format!("at most {TYPED_ATTRIBUTE_LIMIT} attributes of a stream may have a type"),
        ));
    }
    distinct(doc.attributes.iter().map(|attribute| attribute.name.as_str()), &list)?;
    let parts = schema.map(Schema::parts).unwrap_or_default();
    let types = declared_types(&parts);
    let attribute = |(index, doc): (usize, &AttributeDoc)| {
        let place = format!("{list}[{index}]");
        let width = number(doc.width, Range::NotNegative, format_args!("{place}.width"))?;
        let domain = domain(doc, &place)?;
        let sql_type = types
            .get(&doc.name)
            .cloned()
            .or_else(|| (table.is_some() && doc.name == ROW_TIME).then_some(TypeKind::INSTANT.not_null()));
        let releases = doc.releases.iter().map(|name| name.to_uppercase()).collect();
        Ok(Attribute { sql_type, releases, ..Attribute::new(&doc.name, width, domain) })
    };
    let attributes = doc.attributes.iter().enumerate().map(attribute).collect::<Result<_, InputError>>()?;
    let place_of =
        |name: &String| doc.attributes.iter().position(|attribute| same(&attribute.name, name)).map(AttributeId::new);
    let key = schema.and_then(|schema| schema.primary_key.iter().map(place_of).collect()).unwrap_or_default();
    let origin = table.map(|table| table.columns.origin.clone());
    let watermark = schema.and_then(|schema| schema.watermark.as_ref());
    let event_time = table.and_then(|_| place_of(&watermark.map_or(ROW_TIME.into(), |it| it.column.clone())));
    Ok(Stream {
        window: doc.window,
        key,
        event_time,
        watermark: watermark
            .map_or(Watermark::Undeclared, |it| it.delay.map_or(Watermark::Computed, Watermark::Trailing)),
        is_changelog: table.is_some_and(Table::is_changelog),
        nested_rows: parts.iter().filter(|part| part.is_row()).map(Part::name).collect(),
        origin,
        ..Stream::new(&doc.name, NodeId(0), unsigned_zero(doc.rate), attributes)
    })
}

/// By the names of the attributes. A field is NULL where its ROW is.
fn declared_types(parts: &[Part]) -> FxHashMap<String, Type> {
    let known = parts.iter().filter(|part| part.value_type.kind != TypeKind::Unknown);
    known
        .map(|part| {
            (part.name(), if part.path.len() > 1 { part.value_type.or_null() } else { part.value_type.clone() })
        })
        .collect()
}

/// Refuses an entry of `releases` that is no aggregate.
fn check_releases(doc: &StreamDoc, script: &Script, place: &str) -> Result<(), InputError> {
    let own = script.functions.iter().filter(|(_, signature)| signature.is_aggregate).map(|(name, _)| name.as_str());
    let known = || AGGREGATES.iter().copied().chain(own.clone());
    for (index, attribute) in doc.attributes.iter().enumerate() {
        if let Some(stray) = attribute.releases.iter().find(|name| !known().any(|known| same(known, name))) {
            return Err(InputError::new(
                format_args!("{place}.attributes[{index}].releases"),
                unknown("aggregate", stray, known()),
            ));
        }
    }
    Ok(())
}

fn domain(doc: &AttributeDoc, place: &str) -> Result<Option<Domain>, InputError> {
    let error = |cause: &str| InputError::new(place, format!("attribute {:?}: {cause}", doc.name));
    let integer = |number: &Number| {
        let exact_float = number.as_f64().filter(|value| value.fract() == 0.0 && value.abs() < INTEGER_LIMIT);
        let value = number.as_i64().or(exact_float.map(|value| value as i64));
        value.ok_or_else(|| error("`min` and `max` of an int must be whole numbers of at most 64 bits"))
    };
    let real =
        |value: &Number, key| number(value.as_f64().unwrap_or(f64::NAN), Range::Any, format_args!("{place}.{key}"));
    match (doc.r#type, &doc.min, &doc.max, &doc.values, &doc.weights) {
        (None, None, None, None, None) => Ok(None),
        (None, ..) => Err(error("`min`, `max`, `values` and `weights` need a `type`")),
        (Some(AttributeType::Int), Some(min), Some(max), None, None) => match (integer(min)?, integer(max)?) {
            (min, max) if min <= max => Ok(Some(Domain::Int { min, max })),
            _ => Err(error("`min` is above `max`")),
        },
        (Some(AttributeType::Real), Some(min), Some(max), None, None) => match (real(min, "min")?, real(max, "max")?) {
            (min, max) if min < max => Ok(Some(Domain::Real { min, max })),
            _ => Err(error("`min` of a real must be below `max`")),
        },
        (Some(AttributeType::Text), None, None, Some(values), weights) => {
            distinct(values.iter().map(String::as_str), format_args!("{place}.values"))?;
            let weights = weights.clone().unwrap_or_else(|| vec![1.0; values.len()]);
            if weights.len() != values.len() {
                return Err(error(&format!("there are {} `weights` for {} `values`", weights.len(), values.len())));
            }
            let mut total = 0.0;
            for (at, &weight) in weights.iter().enumerate() {
                total += number(weight, Range::NotNegative, format_args!("{place}.weights[{at}]"))?;
            }
            if total <= 0.0 {
                return Err(error("a text needs at least one value with a weight above zero"));
            }
            Ok(Some(Domain::Text {
                values: values.clone(),
                shares: weights.iter().map(|weight| weight / total).collect(),
            }))
        }
        (Some(AttributeType::Text), ..) => {
            Err(error("a text takes `values` and optional `weights`, and no `min` or `max`"))
        }
        _ => Err(error("an int or a real takes `min` and `max`, and no `values` or `weights`")),
    }
}

pub fn statistics(doc: &InstanceDoc, streams: &[Stream]) -> Result<Statistics, InputError> {
    let cross_products = doc.rules.as_ref().is_some_and(|rules| rules.cross_products == Some(true));
    Ok(Statistics { selectivities: selectivities(doc, streams)?, rates: join_rates(doc, streams)?, cross_products })
}

/// By `stream.attribute`. Names with dots can collide; such a name then stands for nothing.
fn columns_by_name(streams: &[Stream]) -> FxHashMap<String, Option<Column>> {
    let mut columns = FxHashMap::default();
    for (stream, id) in streams.iter().zip(0..) {
        for (attribute, at) in stream.attributes.iter().zip(0..) {
            let column = Column { stream: StreamId(id), attribute: AttributeId(at) };
            let name = format!("{}.{}", stream.name, attribute.name);
            columns.entry(name).and_modify(|known| *known = None).or_insert(Some(column));
        }
    }
    columns
}

fn selectivities(doc: &InstanceDoc, streams: &[Stream]) -> Result<FxHashMap<Equality, f64>, InputError> {
    let mut selectivities = FxHashMap::default();
    if doc.selectivities.is_empty() {
        return Ok(selectivities);
    }
    let columns = columns_by_name(streams);
    for (index, stated) in doc.selectivities.iter().enumerate() {
        let error = |cause: String| InputError::new(format_args!("selectivities[{index}]"), cause);
        let column = |name: &String| match columns.get(name) {
            Some(column) => column.ok_or_else(|| error(format!("{name:?} could be more than one attribute"))),
            None => Err(error(unknown("attribute", name, columns.keys().map(String::as_str)))),
        };
        let [left_name, right_name] = &stated.on;
        let (left, right) = (column(left_name)?, column(right_name)?);
        if left.stream == right.stream && doc.sql.is_none() {
            return Err(error("`on` must name attributes of two different streams".into()));
        }
        let value = number(stated.selectivity, Range::Fraction, format_args!("selectivities[{index}].selectivity"))?;
        if let Some(earlier) = selectivities.insert(Equality::new(left, right), value)
            && earlier != value
        {
            return Err(error(format!("{left_name} = {right_name} is listed twice, as {earlier} and as {value}")));
        }
    }
    Ok(selectivities)
}

fn join_rates(doc: &InstanceDoc, streams: &[Stream]) -> Result<Vec<(Vec<StreamId>, f64)>, InputError> {
    let mut rates = Vec::new();
    let ids: FxHashMap<_, _> =
        streams.iter().zip(0..).map(|(stream, id)| (stream.name.as_str(), StreamId(id))).collect();
    let mut listed = FxHashMap::default();
    for (index, stated) in doc.join_rates.iter().enumerate() {
        let error = |cause: String| InputError::new(format_args!("join_rates[{index}]"), cause);
        distinct(stated.streams.iter().map(String::as_str), format_args!("join_rates[{index}].streams"))?;
        let id = |name: &String| {
            ids.get(name.as_str()).copied().ok_or_else(|| error(unknown("stream", name, ids.keys().copied())))
        };
        let mut set = stated.streams.iter().map(id).collect::<Result<Vec<_>, _>>()?;
        set.sort_unstable();
        let rate = number(stated.rate, Range::NotNegative, format_args!("join_rates[{index}].rate"))?;
        if set.is_empty() {
            return Err(error("`streams` is empty".into()));
        }
        if let Some((first, other)) = listed.insert(set.clone(), (index, rate))
            && other != rate
        {
            return Err(error(format!("join_rates[{first}] gives these streams another rate")));
        }
        rates.push((set, rate));
    }
    Ok(rates)
}
