//! A certificate as a series of words. No count in it is trusted with memory before its items are read.

use std::fmt::Display;
use std::ops::RangeBounds;
use std::str::{FromStr, Lines, SplitAsciiWhitespace};

use dashu_int::{IBig, UBig};

use super::grid::{Exact, MOST_UNITS, Units};
use crate::error::InputError;

/// Enough for any figure as a fraction, and little enough that each step of arithmetic is quick.
const WORD_LIMIT: usize = 1000;

pub struct Reader<'t> {
    lines: Lines<'t>,
    words: SplitAsciiWhitespace<'t>,
    line_number: usize,
    pub bytes: usize,
    skips_comments: bool,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            lines: text.lines(),
            words: "".split_ascii_whitespace(),
            line_number: 0,
            bytes: text.len(),
            skips_comments: false,
        }
    }

    /// VIPR takes a line that begins with `%` for a comment. So our own lines, which come first, begin with that.
    pub fn skip_comments_from_here(&mut self) {
        self.skips_comments = true;
    }

    pub fn error(&self, cause: impl Display) -> InputError {
        InputError::new(format_args!("line {}", self.line_number.max(1)), cause)
    }

    pub fn require(&self, holds: bool, otherwise: impl Display) -> Result<(), InputError> {
        if holds { Ok(()) } else { Err(self.error(otherwise)) }
    }

    fn unexpected(&self, word: &str, expected: &str) -> InputError {
        self.error(format_args!("expected {expected}, but found `{word:.40}`"))
    }

    fn next(&mut self) -> Option<&'t str> {
        loop {
            if let Some(word) = self.words.next() {
                return Some(word);
            }
            let line = self.lines.next()?.trim_start();
            let content = line.strip_prefix('%').map_or(line, |comment| if self.skips_comments { "" } else { comment });
            self.words = content.split_ascii_whitespace();
            self.line_number += 1;
        }
    }

    pub fn word(&mut self) -> Result<&'t str, InputError> {
        let word = self.next().ok_or_else(|| self.error("it ends too soon"))?;
        self.require(word.len() <= WORD_LIMIT, format_args!("a word is longer than the limit of {WORD_LIMIT} bytes"))?;
        Ok(word)
    }

    pub fn one_of(&mut self, words: &[&str]) -> Result<&'t str, InputError> {
        let word = self.word()?;
        if words.contains(&word) { Ok(word) } else { Err(self.unexpected(word, &words.join(" or "))) }
    }

    pub fn expect(&mut self, word: &str) -> Result<(), InputError> {
        self.one_of(&[word]).map(drop)
    }

    pub fn expect_end(&mut self) -> Result<(), InputError> {
        self.next().map_or(Ok(()), |word| Err(self.unexpected(word, "the end")))
    }

    pub fn number<T: FromStr + PartialOrd>(&mut self, what: &str, range: impl RangeBounds<T>) -> Result<T, InputError> {
        let word = self.word()?;
        word.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| self.unexpected(word, what))
    }

    pub fn count(&mut self) -> Result<usize, InputError> {
        self.number("a count", ..)
    }

    pub fn units(&mut self) -> Result<Units, InputError> {
        self.number("a whole number from 0 to 2^60", 0..=MOST_UNITS)
    }

    pub fn fraction(&mut self) -> Result<Exact, InputError> {
        let word = self.word()?;
        let (numerator, denominator) = word.split_once('/').unwrap_or((word, "1"));
        match (numerator.parse::<IBig>(), denominator.parse::<UBig>()) {
            (Ok(numerator), Ok(denominator)) if denominator.count_ones() == 1 => {
                Ok(Exact::from_parts(numerator, denominator))
            }
            _ => Err(self.unexpected(word, "an integer, or a fraction over a power of two")),
        }
    }
}
