//! Units of latency.

use serde::Deserialize;

/// About the speed of light in fibre.
pub const KM_PER_MS: f64 = 200.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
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

/// Whether a column of this name holds a number that is no latency.
pub fn names_something_else(name: &str) -> bool {
    const OTHERS: [&str; 19] = [
        "bandwidth",
        "bw",
        "capacity",
        "throughput",
        "mbps",
        "gbps",
        "distance",
        "length",
        "hops",
        "count",
        "samples",
        "stddev",
        "stdev",
        "std",
        "mdev",
        "variance",
        "jitter",
        "loss",
        "lost",
    ];
    words(name).iter().any(|word| OTHERS.contains(&word.as_str()))
}

pub fn names_latency(name: &str) -> bool {
    let is_latency = |word: &String| ["latency", "delay", "rtt", "ping", "owd"].contains(&word.as_str());
    words(name).iter().any(is_latency) && !names_something_else(name)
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

    /// The unit with which the name of a column or an attribute ends, but for words such as `avg` or `p50`.
    pub fn named_in(name: &str) -> Option<Self> {
        let is_statistic = |word: &&String| {
            ["avg", "mean", "median", "min", "max"].contains(&word.as_str())
                || word.strip_prefix('p').is_some_and(|rank| rank.parse::<u32>().is_ok())
        };
        words(name).iter().rfind(|word| !is_statistic(word)).and_then(|word| Self::from_word(word))
    }

    /// The unit that a title or a corner states. `US` is a country, and `Region(s)` a plural.
    pub fn stated_in(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split([' ', '_', '/', ',', ':', '.']).filter(|word| !word.is_empty()).collect();
        let stated = |(at, word): (usize, &&str)| {
            let bracketed =
                word.split_once(['(', '[']).map(|(before, inside)| (before, inside.trim_end_matches([')', ']'])));
            let is_placed = at + 1 == words.len() || (at > 0 && words[at - 1] == "in");
            let word = bracketed
                .filter(|it| it.0.is_empty() || it.1 != "s" || names_latency(it.0))
                .map(|it| it.1)
                .or(is_placed.then_some(*word))?;
            Self::from_word(word).filter(|_| !["US", "S", "NS"].contains(&word))
        };
        words.iter().enumerate().find_map(stated)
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
