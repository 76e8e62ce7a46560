//! Constants, and where they fall on an attribute's line.

use sqlparser::ast::{Expr, Ident, UnaryOperator, Value};

use crate::model::stream::{Domain, Position, real_position};

#[derive(Clone, Copy, Debug)]
pub enum Constant<'a> {
    Number { negative: bool, digits: &'a str },
    Text(&'a str),
}

impl<'a> Constant<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        match expr {
            Expr::Nested(inner) => Self::of(inner),
            Expr::Value(value) => match &value.value {
                Value::Number(digits, _) => Some(Self::Number { negative: false, digits }),
                Value::SingleQuotedString(text) => Some(Self::Text(text)),
                _ => None,
            },
            // CQL writes text in double quotes.
            Expr::Identifier(Ident { value, quote_style: Some('"'), .. }) => Some(Self::Text(value)),
            Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => match Self::of(expr)? {
                Self::Number { negative, digits } => {
                    Some(Self::Number { negative: negative != (*sign == UnaryOperator::Minus), digits })
                }
                Self::Text(_) => None,
            },
            _ => None,
        }
    }

    /// The half-open run of positions that equal this constant. If none does, it is empty, and lies between the
    /// smaller values and the larger.
    pub fn run(self, domain: &Domain) -> Result<(Position, Position), String> {
        match (self, domain) {
            (Self::Text(text), Domain::Text { values, .. }) => Ok(values
                .iter()
                .position(|value| value == text)
                .map_or((0, 0), |at| (at as Position, at as Position + 1))),
            (Self::Number { negative, digits }, Domain::Real { .. }) => {
                let value: f64 = digits.parse().map_err(|_| format!("{digits} is not a decimal number"))?;
                let position = real_position(if negative { -value } else { value });
                Ok((position, position + 1))
            }
            (Self::Number { negative, digits }, Domain::Int { .. }) => {
                let (whole, exact) = whole_part(digits).ok_or_else(|| format!("{digits} is not a decimal number"))?;
                let floor = if negative { -whole - Position::from(!exact) } else { whole };
                Ok((floor + Position::from(!exact), floor + 1))
            }
            (Self::Text(text), _) => Err(format!("it is a number, and {text:?} is text")),
            (Self::Number { digits, .. }, _) => {
                Err(format!("it is text, and {digits} is a number; put it in single quotes"))
            }
        }
    }
}

/// The whole part of an unsigned decimal, and whether that is all of it. A float would round past 2^53.
fn whole_part(number: &str) -> Option<(Position, bool)> {
    const BEYOND_ANY_DOMAIN: Position = 1 << 80;
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (before, after) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let point = (before.len() as i64).saturating_add(exponent.parse().ok()?);
    let (mut whole, mut exact) = (0, true);
    let padding = std::iter::repeat_n('0', 30);
    for (place, digit) in (0..).zip(before.chars().chain(after.chars()).chain(padding)) {
        let digit = Position::from(digit.to_digit(10)?);
        if place < point {
            whole = BEYOND_ANY_DOMAIN.min(whole * 10 + digit);
        } else {
            exact &= digit == 0;
        }
    }
    Some((whole, exact))
}
