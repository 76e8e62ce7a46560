//! Numbers and lists, as a reader wants them.

use std::fmt::{Display, Write};

/// Each after a space.
pub fn push_words(text: &mut String, words: impl IntoIterator<Item = impl Display>) {
    for word in words {
        write!(text, " {word}").expect("a string takes any text");
    }
}

/// With commas between thousands.
pub fn with_commas(number: usize) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (place, digit) in digits.chars().enumerate() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 run", "2 queries", "1,000 keys".
pub fn counted(number: usize, noun: &str) -> String {
    if number == 1 {
        return format!("1 {noun}");
    }
    let number = with_commas(number);
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{number} {stem}ies"),
        _ => format!("{number} {noun}s"),
    }
}

/// The nearest number that has `digits` significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// To `digits` significant digits. A very small or very large number gets an exponent.
pub fn figure(value: f64, digits: usize) -> String {
    const WRITTEN_OUT: std::ops::Range<f64> = 1e-4..1e12;
    let value = rounded(value, digits);
    if value != 0.0 && !WRITTEN_OUT.contains(&value.abs()) {
        format!("{value:e}")
    } else if value >= 1000.0 && value.fract() == 0.0 {
        with_commas(value as usize)
    } else {
        value.to_string()
    }
}

pub fn seconds(value: f64) -> String {
    if value < 0.1 {
        format!("{} ms", figure(1000.0 * value, 2))
    } else {
        format!("{} s", figure(value, if value < 1.0 { 2 } else { 3 }))
    }
}

pub fn percent(share: f64) -> String {
    match 100.0 * share {
        f64::INFINITY => "unbounded".into(),
        value if value.abs() < 1e-4 => "0%".into(),
        value if value.abs() < 0.01 => "<0.01%".into(),
        value => format!("{}%", figure(value, if value.abs() < 1.0 { 2 } else { 3 })),
    }
}

pub fn signed_percent(change: f64) -> String {
    // Below this, `percent` gives no digits for the sign to stand before.
    const SMALLEST_SHOWN: f64 = 1e-4;
    let sign = if change > SMALLEST_SHOWN { "+" } else { "" };
    format!("{sign}{}", percent(change))
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: &[String]) -> String {
    match items {
        [before @ .., last] if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => items.concat(),
    }
}

/// "a, b, c", and of a long list only its start.
pub fn abridged(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 40;
    let names: Vec<_> = names.into_iter().collect();
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_take_the_plural_and_figures_their_digits() {
        let counts = [counted(1, "query"), counted(2, "query"), counted(0, "day"), counted(1200, "link")];
        assert_eq!(counts, ["1 query", "2 queries", "0 days", "1,200 links"]);
        let figures = [0.0, 0.12345, 12345.0, -12345.0, 1.2345e20].map(|value| figure(value, 2));
        assert_eq!(figures, ["0", "0.12", "12,000", "-12000", "1.2e20"]);
    }
}
