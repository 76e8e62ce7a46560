//! Units of latency.

use serde::Deserialize;

/// About the speed of light in fibre.
pub const KM_PER_MS: f64 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    S,
    Ms,
    Us,
    Ns,
    /// A length, at 200 km per ms
    Km,
}

/// The words of a name such as `avgRTT (ms)`, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in name.chars() {
        spaced.extend((letter.is_uppercase() && std::mem::replace(&mut last, letter).is_lowercase()).then_some(' '));
        spaced.push(letter);
        last = letter;
    }
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub fn names_latency(name: &str) -> bool {
    words(name).iter().any(|word| ["latency", "delay", "rtt", "ping", "owd"].contains(&word.as_str()))
}

impl Unit {
    pub fn from_word(word: &str) -> Option<Self> {
        Some(match word.to_lowercase().as_str() {
            "s" | "sec" | "secs" | "second" | "seconds" => Self::S,
            "ms" | "msec" | "millis" | "millisecond" | "milliseconds" => Self::Ms,
            "us" | "µs" | "μs" | "usec" | "micros" | "microsecond" | "microseconds" => Self::Us,
            "ns" | "nsec" | "nanos" | "nanosecond" | "nanoseconds" => Self::Ns,
            "km" => Self::Km,
            _ => return None,
        })
    }

    /// The unit with which the name of a column or an attribute ends.
    pub fn named_in(name: &str) -> Option<Self> {
        words(name).last().and_then(|word| Self::from_word(word))
    }

    pub fn to_ms(self, amount: f64) -> f64 {
        match self {
            Self::S => amount * 1000.0,
            Self::Ms => amount,
            Self::Us => amount / 1000.0,
            Self::Ns => amount / 1e6,
            Self::Km => amount / KM_PER_MS,
        }
    }

    pub fn remark(self) -> Option<String> {
        let name = ["seconds", "", "microseconds", "nanoseconds", "kilometres, at 200 km per ms"][self as usize];
        (self != Self::Ms).then(|| format!("latencies converted to ms from {name}"))
    }
}
