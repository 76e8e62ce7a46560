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
    if value < 0.1 { format!("{} ms", figure(1000.0 * value, 2)) } else { format!("{} s", figure(value, 2)) }
}

pub fn percent(share: f64) -> String {
    match 100.0 * share {
        f64::INFINITY => "unbounded".into(),
        value if value.abs() < 1e-4 => "0%".into(),
        value if value.abs() < 0.01 => "<0.01%".into(),
        value => format!("{}%", figure(value, if value < 1.0 { 2 } else { 3 })),
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some((sorted.get(values.len().checked_sub(1)? / 2)? + sorted[values.len() / 2]) / 2.0)
}

/// The geometric mean of `seconds` + 1, less 1. The shift keeps the shortest runs from ruling it.
pub fn shifted_mean(seconds: &[f64]) -> Option<f64> {
    mean(&seconds.iter().map(|time| time.ln_1p()).collect::<Vec<_>>()).map(f64::exp_m1)
}

pub fn largest(values: &[f64]) -> Option<f64> {
    values.iter().copied().reduce(f64::max)
}

pub fn or_none<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| NONE.into(), show)
}
