//! A cell of a table: what a reader sees, and the plain number that a CSV file gets.

use crate::problem::Problem;
use crate::wording;

/// Stands for a figure that is not known.
pub const NONE: &str = "–";
pub const MEBIBYTE: f64 = 1_048_576.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    /// Set above the line, after the text.
    pub exponent: Option<String>,
    pub data: Data,
}

/// `None` is a number that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Data {
    #[default]
    Text,
    Number(Option<f64>),
    Seconds(Option<f64>),
    Interval(Option<[f64; 2]>),
}

/// A row of cells, from anything that becomes one.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($crate::report::cell::Cell::from($cell)),*] };
}
pub(crate) use cells;

impl Cell {
    pub fn new(text: Option<String>, data: Data) -> Self {
        Self { text: text.unwrap_or_else(|| NONE.into()), exponent: None, data }
    }

    /// To `digits` significant digits.
    pub fn number(value: impl Into<Option<f64>>, digits: usize) -> Self {
        let value = value.into();
        let cell = Self::new(value.map(|value| wording::figure(value, digits)), Data::Number(value));
        match cell.text.split_once('e') {
            Some((mantissa, exponent)) => {
                Self { text: format!("{mantissa} × 10"), exponent: Some(exponent.replace('-', "−")), ..cell }
            }
            None => cell,
        }
    }

    pub fn count(count: Option<usize>) -> Self {
        Self::new(count.map(wording::with_commas), Data::Number(count.map(|count| count as f64)))
    }

    pub fn seconds(value: impl Into<Option<f64>>) -> Self {
        let value = value.into();
        Self::new(value.map(wording::seconds), Data::Seconds(value))
    }

    /// To `digits` significant digits.
    pub fn mebibytes(bytes: Option<u64>, digits: usize) -> Self {
        Self::number(bytes.map(|bytes| bytes as f64 / MEBIBYTE), digits)
    }

    /// Shown in percent.
    pub fn share(value: impl Into<Option<f64>>) -> Self {
        let value = value.into();
        Self::new(value.map(wording::percent), Data::Number(value))
    }

    /// Shown in percent, with its sign.
    pub fn change(value: Option<f64>) -> Self {
        Self::new(value.map(wording::signed_percent), Data::Number(value))
    }

    pub fn interval(ends: Option<[f64; 2]>, show: impl Fn(f64) -> String) -> Self {
        Self::new(ends.map(|[low, high]| format!("{} to {}", show(low), show(high))), Data::Interval(ends))
    }

    #[must_use]
    pub fn prefixed(self, prefix: &str) -> Self {
        Self { text: format!("{prefix}{}", self.text), ..self }
    }

    pub fn is_numeric(&self) -> bool {
        self.data != Data::Text
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Option<String>> for Cell {
    fn from(text: Option<String>) -> Self {
        Self::new(text, Data::Text)
    }
}

impl From<Problem> for Cell {
    fn from(problem: Problem) -> Self {
        problem.name().into()
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::count(Some(count))
    }
}
