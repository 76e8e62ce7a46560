//! Numbers as a reader wants them.

pub const NONE: &str = "–";

/// With commas between thousands.
pub fn whole(number: usize) -> String {
    let digits = number.to_string();
    let with_comma = |(place, digit): (usize, char)| {
        (place > 0 && (digits.len() - place).is_multiple_of(3)).then_some(',').into_iter().chain([digit])
    };
    digits.chars().enumerate().flat_map(with_comma).collect()
}

/// "1 run", "1,000 runs".
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", whole(number), if number == 1 { "" } else { "s" })
}

/// To `digits` significant digits.
pub fn figure(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match rounded.abs() {
        size if size != 0.0 && !(1e-4..1e12).contains(&size) => format!("{rounded:e}"),
        size if size >= 1000.0 && rounded.fract() == 0.0 && rounded > 0.0 => whole(size as usize),
        _ => rounded.to_string(),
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
    format!("{}{}", if change > 1e-4 { "+" } else { "" }, percent(change))
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: &[String]) -> String {
    match items {
        [before @ .., last] if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => items.concat(),
    }
}
