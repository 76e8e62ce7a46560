//! WHERE and ON clauses: conditions on one stream, and equalities between two.

use sqlparser::ast::{BinaryOperator as Op, Expr, InTarget, Spanned, UnaryOperator, Value, ValueWithSpan};

use super::SqlError;
use super::constant::Constant;
use super::scope::Scope;
use crate::model::ids::StreamId;
use crate::model::statement::{Column, Condition, Equality};
use crate::model::stream::{Domain, Position};

pub enum Conjunct {
    /// The stream is `None` if the condition names no attribute.
    Filter(Option<StreamId>, Condition),
    Join(Equality),
}

/// The operands of a chain of one operator, without recursion: chains can be very long.
pub fn operands<'e>(expr: &'e Expr, operator: &Op) -> Vec<&'e Expr> {
    let (mut open, mut found) = (vec![expr], Vec::new());
    while let Some(expr) = open.pop() {
        match expr {
            Expr::Nested(inner) => open.push(inner),
            Expr::BinaryOp { left, op, right } if op == operator => open.extend([&**right, &**left]),
            operand => found.push(operand),
        }
    }
    found
}

pub fn conjuncts(scope: &Scope, expr: &Expr) -> Result<Vec<Conjunct>, SqlError> {
    let conjunct = |expr: &Expr| {
        if let Expr::BinaryOp { left, op: Op::Eq, right } = expr
            && let (Some(Ok(a)), Some(Ok(b))) = (scope.column(left), scope.column(right))
            && a.stream != b.stream
        {
            return Ok(Conjunct::Join(Equality::new(a, b)));
        }
        let mut reader = Reader { scope, stream: None };
        let condition = reader.condition(expr)?;
        Ok(Conjunct::Filter(reader.stream, condition))
    };
    operands(expr, &Op::And).into_iter().map(conjunct).collect()
}

pub fn on_one_stream(scope: &Scope, expr: &Expr) -> Result<Condition, SqlError> {
    Reader { scope, stream: None }.condition(expr)
}

struct Reader<'a> {
    scope: &'a Scope<'a>,
    stream: Option<StreamId>,
}

fn refuse(expr: &Expr) -> SqlError {
    let mut error = SqlError::unsupported(expr.span().start, format_args!("`{expr}`"));
    error.cause += ": a condition compares an attribute with constants, or joins two streams with `=`";
    error
}

impl Reader<'_> {
    fn chain(&mut self, expr: &Expr, operator: &Op) -> Result<Vec<Condition>, SqlError> {
        operands(expr, operator).into_iter().map(|operand| self.condition(operand)).collect()
    }

    fn condition(&mut self, expr: &Expr) -> Result<Condition, SqlError> {
        let negate = |negated: bool, condition| if negated { Condition::Not(Box::new(condition)) } else { condition };
        match expr {
            Expr::Nested(inner) => self.condition(inner),
            Expr::Value(ValueWithSpan { value: Value::Boolean(truth), .. }) => {
                Ok(negate(!truth, Condition::All(Vec::new())))
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => Ok(negate(true, self.condition(expr)?)),
            Expr::BinaryOp { op: Op::And, .. } => self.chain(expr, &Op::And).map(Condition::All),
            Expr::BinaryOp { op: Op::Or, .. } => self.chain(expr, &Op::Or).map(Condition::Any),
            Expr::BinaryOp { left, op: op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq), right } => {
                let flipped = Constant::of(left).is_some()
                    && !matches!(self.scope.column(left), Some(Ok(_)))
                    && self.scope.column(right).is_some();
                let (name, constant) = if flipped { (right, left) } else { (left, right) };
                let column = self.column(expr, name, !matches!(op, Op::Eq | Op::NotEq))?;
                let (start, end) = self.run(expr, column, constant)?;
                let run = match (op, flipped) {
                    (Op::Lt, false) | (Op::Gt, true) => (Position::MIN, start),
                    (Op::LtEq, false) | (Op::GtEq, true) => (Position::MIN, end),
                    (Op::Gt, false) | (Op::Lt, true) => (end, Position::MAX),
                    (Op::GtEq, false) | (Op::LtEq, true) => (start, Position::MAX),
                    _ => (start, end),
                };
                Ok(negate(*op == Op::NotEq, Condition::Within(column.attribute, vec![run])))
            }
            Expr::Between { expr: name, negated, low, high } => {
                let column = self.column(expr, name, true)?;
                let run = (self.run(expr, column, low)?.0, self.run(expr, column, high)?.1);
                Ok(negate(*negated, Condition::Within(column.attribute, vec![run])))
            }
            Expr::In { expr: name, target: InTarget::List(list), negated, global: false } => {
                let column = self.column(expr, name, false)?;
                let runs = list.iter().map(|item| self.run(expr, column, item)).collect::<Result<_, _>>()?;
                Ok(negate(*negated, Condition::Within(column.attribute, runs)))
            }
            _ => Err(refuse(expr)),
        }
    }

    fn column(&mut self, comparison: &Expr, name: &Expr, ordered: bool) -> Result<Column, SqlError> {
        let column = self.scope.column(name).ok_or_else(|| refuse(comparison))??;
        if *self.stream.get_or_insert(column.stream) != column.stream {
            return Err(SqlError::unsupported(name.span().start, "an OR or a NOT over more than one stream"));
        }
        let attribute = self.scope.attribute(column);
        if ordered && matches!(attribute.domain, Some(Domain::Text { .. })) {
            let cause = format!("{:?} is text, which has no order; use =, <> or IN", attribute.name);
            return Err(SqlError::new(name.span().start, cause));
        }
        Ok(column)
    }

    fn run(&self, comparison: &Expr, column: Column, constant: &Expr) -> Result<(Position, Position), SqlError> {
        let attribute = self.scope.attribute(column);
        let value = match (self.scope.column(constant), Constant::of(constant)) {
            (None | Some(Err(_)), Some(value)) => value,
            (Some(Err(unknown)), None) => return Err(unknown),
            _ => return Err(refuse(comparison)),
        };
        let untyped = || "it has no `type`; give it one: int, real or text".to_owned();
        attribute.domain.as_ref().ok_or_else(untyped).and_then(|domain| value.run(domain)).map_err(|why| {
            SqlError::new(comparison.span().start, format!("attribute {:?} cannot be compared: {why}", attribute.name))
        })
    }
}
