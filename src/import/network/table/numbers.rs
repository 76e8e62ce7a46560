//! The numbers of a table: their decimal sign, their unit, and what a zero means.

use super::{Entry, Reading};
use crate::error::InputError;
use crate::import::count;
use crate::import::network::units::Unit;
use crate::import::network::{Decimal, Settings, Zero};
use crate::model::LARGEST;
use unicode_normalization::UnicodeNormalization;

/// Where the median is outside this, the numbers are unlikely to be milliseconds.
const USUAL_MS: std::ops::Range<f64> = 1.0..2000.0;
/// A smaller table is more likely typed than measured.
const FEWEST_DOUBTED: usize = 50;

pub fn is_missing(cell: &str) -> bool {
    ["", "-", "--", "–", "—", "?", "x", "*", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "infinity", "timeout"]
        .iter()
        .any(|it| cell.eq_ignore_ascii_case(it))
}

/// The digits, and the unit that follows them.
fn parts(cell: &str) -> Option<(&str, Option<Unit>)> {
    let digits = cell.trim_end_matches(char::is_alphabetic);
    let unit = if digits.len() < cell.len() { Some(Unit::from_word(&cell[digits.len()..])?) } else { None };
    let is_sign = |letter: char| "+-−.,eE".contains(letter) || is_spacer(letter);
    let looks_numeric =
        digits.contains(|it: char| it.is_ascii_digit()) && digits.chars().all(|it| it.is_ascii_digit() || is_sign(it));
    looks_numeric.then_some((digits.trim_end(), unit))
}

fn is_spacer(letter: char) -> bool {
    matches!(letter, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’')
}

fn value(digits: &str, decimal: Decimal) -> Option<f64> {
    let (sign, grouping) = if decimal == Decimal::Comma { (',', '.') } else { ('.', ',') };
    if let Some(plain) = digits.parse().ok().filter(|_| !digits.contains(grouping)) {
        return Some(plain);
    }
    let (whole, fraction) = digits.split_once(sign).unwrap_or((digits, ""));
    let groups: Vec<_> = whole.split(|letter| letter == grouping || is_spacer(letter)).collect();
    let is_grouped_well =
        groups[1..].iter().all(|group| group.len() == 3) && (groups.len() == 1 || !groups[0].starts_with('0'));
    let text = if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
    text.replace('−', "-").parse().ok().filter(|_| is_grouped_well)
}

pub fn is_number(cell: &str) -> bool {
    parts(cell).is_some_and(|(digits, _)| {
        [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| value(digits, decimal).is_some())
    })
}

fn decimal_sign(reading: &mut Reading, delimiter: u8) -> Decimal {
    let digits = || reading.entries.iter().filter_map(|entry| Some(parts(entry.text)?.0));
    let only_as = |sign, other| {
        digits().filter(|it| it.contains(['.', ',']) && value(it, sign).is_some() && value(it, other).is_none()).count()
    };
    let Some(example) = digits().find(|it| it.contains(',')) else { return Decimal::Point };
    match only_as(Decimal::Comma, Decimal::Point).cmp(&only_as(Decimal::Point, Decimal::Comma)) {
        std::cmp::Ordering::Less => Decimal::Point,
        std::cmp::Ordering::Equal if delimiter != b';' => {
            let doubt = format!(
                "{example:?} could have a decimal comma or a thousands separator; give --decimal comma or --decimal point"
            );
            reading.doubts.push(doubt);
            Decimal::Comma
        }
        _ => Decimal::Comma,
    }
}

fn amount(entry: &Entry, decimal: Decimal, settings: &Settings) -> Result<Option<(f64, Option<Unit>)>, InputError> {
    let number = parts(entry.text).and_then(|(digits, unit)| Some((value(digits, decimal)?, unit.or(entry.unit))));
    let is_marked = |mark: &String| mark == entry.text || number.is_some_and(|it| mark.parse() == Ok(it.0));
    match number {
        _ if is_missing(entry.text) || settings.missing.as_ref().is_some_and(is_marked) => Ok(None),
        Some((amount, unit)) if (0.0..LARGEST).contains(&amount) => Ok(Some((amount + 0.0, unit))),
        _ => Err(InputError::new(
            format_args!("line {}, column {}", entry.line, entry.column),
            format!(
                "expected a latency of zero or more, found {:?}; if that means \"not measured\", give it to --missing",
                entry.text
            ),
        )),
    }
}

/// Each entry in milliseconds, or `None` where it was not measured.
pub fn read(reading: &mut Reading, delimiter: u8, settings: &Settings) -> Result<Vec<Option<f64>>, InputError> {
    let decimal = settings.decimal.unwrap_or_else(|| decimal_sign(reading, delimiter));
    let amounts =
        reading.entries.iter().map(|entry| amount(entry, decimal, settings)).collect::<Result<Vec<_>, _>>()?;
    let is_zero =
        |entry: &Entry, amount: Option<(f64, _)>| entry.from != entry.to && amount.is_some_and(|it| it.0 == 0.0);
    let zeros: Vec<_> =
        reading.entries.iter().zip(&amounts).filter(|it| is_zero(it.0, *it.1)).map(|it| it.0.line).collect();
    if let Some(line) = zeros.first().filter(|_| reading.is_measured && settings.zero.is_none()) {
        reading.doubts.push(format!(
            "the latency of {} of different nodes is 0, first on line {line}; give --zero missing if that means \"not measured\", or --zero zero",
            count(zeros.len(), "pair")
        ));
    }
    let mut bare: Vec<_> = amounts.iter().flatten().filter(|it| it.1.is_none() && it.0 > 0.0).map(|it| it.0).collect();
    bare.sort_by(f64::total_cmp);
    let (unit, median) = (settings.unit.or(reading.unit), bare.get(bare.len() / 2));
    if let Some(median) = median
        .filter(|&it| !USUAL_MS.contains(it) && unit.is_none() && reading.is_measured && bare.len() >= FEWEST_DOUBTED)
    {
        let likely = if *median < USUAL_MS.start { "s" } else { "us" };
        reading.doubts.push(format!(
            "no unit is named, and a median of {median} is unusual for milliseconds; give --unit {likely} or --unit ms"
        ));
    }
    let remarks = &mut reading.listing.remarks;
    remarks.extend(unit.map_or_else(
        || median.map(|_| "no unit is named, so latencies are taken as ms; --unit changes that".into()),
        Unit::remark,
    ));
    remarks.extend((decimal == Decimal::Comma).then(|| "numbers are read with a decimal comma".into()));
    let measured = |(entry, amount): (&Entry, Option<(f64, Option<Unit>)>)| {
        let amount = amount.filter(|_| !(is_zero(entry, amount) && settings.zero == Some(Zero::Missing)));
        amount.map(|(amount, own)| own.or(unit).unwrap_or(Unit::Ms).to_ms(amount))
    };
    Ok(reading.entries.iter().zip(amounts).map(measured).collect())
}

/// Headers are often typed apart from the rows.
pub fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase().nfc().collect()
}
