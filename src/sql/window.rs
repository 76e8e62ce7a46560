//! CQL's windows, `S [RANGE 1 MINUTE]`, which sqlparser does not know.

use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

use super::SqlError;
use crate::model::statement::Window;

/// A window, and where the token before it starts. That must be a stream's name or alias.
pub struct Attached {
    pub after: Location,
    pub window: Window,
}

/// Takes the windows out of `tokens`.
pub fn extract(tokens: Vec<TokenWithSpan>) -> Result<(Vec<TokenWithSpan>, Vec<Attached>), SqlError> {
    let (mut kept, mut windows) = (Vec::with_capacity(tokens.len()), Vec::new());
    let mut tokens = tokens.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
    while let Some(token) = tokens.next() {
        if token.token != Token::LBracket {
            kept.push(token);
            continue;
        }
        let mut words = Vec::new();
        loop {
            match tokens.next() {
                Some(TokenWithSpan { token: Token::RBracket, .. }) => break,
                Some(inner) => words.push(inner.to_string()),
                None => return Err(SqlError::new(token.span.start, "this `[` is never closed")),
            }
        }
        let window = read(&words).ok_or_else(|| {
            let mut error = SqlError::unsupported(token.span.start, format_args!("the window [{}]", words.join(" ")));
            error.cause +=
                "; write [RANGE n SECONDS] (or MILLISECONDS, MINUTES, HOURS, DAYS) or, for placement, [ROWS n], with n above zero";
            error
        })?;
        windows.push(Attached { after: kept.last().map_or(token.span.start, |last| last.span.start), window });
    }
    Ok((kept, windows))
}

fn read(words: &[String]) -> Option<Window> {
    let words: Vec<String> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
    let (amount, unit) = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["rows", count] => return count.parse().ok().filter(|&count| count > 0).map(Window::Rows),
        ["range", amount] => (amount, "second"),
        ["range", amount, unit] => (amount, unit),
        _ => return None,
    };
    let (amount, unit): (f64, _) = (amount.parse().ok()?, seconds_in(unit)?);
    // Dividing keeps 300 ms at exactly 0.3 s.
    let seconds = if unit < 1.0 { amount / unit.recip() } else { amount * unit };
    (1e-50..=1e50).contains(&seconds).then_some(Window::Seconds(seconds))
}

pub fn seconds_in(unit: &str) -> Option<f64> {
    match &*unit.to_ascii_lowercase() {
        "ms" | "millisecond" | "milliseconds" => Some(0.001),
        "s" | "sec" | "secs" | "second" | "seconds" => Some(1.0),
        "min" | "mins" | "minute" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        "day" | "days" => Some(86_400.0),
        _ => None,
    }
}
