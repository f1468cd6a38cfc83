//! What a boolean expression says about the columns of one scan, as far as DuckDB 2.0 prunes by it.
//!
//! DuckDB sees through `year`, `date_trunc` and a cast to DATE, but not before IN. test/test_filters.py holds the rules
//! here to real scans.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use chrono::NaiveDateTime;
use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator};

use super::calendar::{Interval, Moment};
use super::constants::{Constant, evaluate};
use super::operands::{Function, Operand, Scope};
use super::schema::{Domain, Fit};
use super::syntax::{call, chained, unbracketed};
use super::{Axis, Placeholder};
use crate::pruning::Part;

/// Deeper alternations of AND, OR and NOT are passed over.
const MAX_DEPTH: usize = 48;

/// A condition without NOT, whose constants are texts that are yet to be cast.
#[derive(Clone, Debug)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Range(Axis, [Bound<String>; 2]),
    Null(Axis),
    /// No row passes, as with `x = NULL`.
    Nothing(Axis),
    Placeholder(Axis, Placeholder),
}

impl Condition {
    /// What cannot prune admits every row.
    const UNKNOWN: Self = Self::All(Vec::new());

    /// The same, less the tests for NULL. An outer join makes NULLs that the scan below it knows nothing of.
    pub fn above_outer_join(self) -> Self {
        match self {
            Self::All(parts) => Self::All(parts.into_iter().map(Self::above_outer_join).collect()),
            Self::Any(parts) => Self::Any(parts.into_iter().map(Self::above_outer_join).collect()),
            Self::Null(_) => Self::UNKNOWN,
            other => other,
        }
    }
}

/// Which values pass a comparison: those below the constant, the constant itself, and those above it.
#[derive(Clone, Copy, PartialEq)]
struct Comparison([bool; 3]);

impl Comparison {
    const EQUAL: Self = Self([false, true, false]);
    const AT_LEAST: Self = Self([false, true, true]);
    const AT_MOST: Self = Self([true, true, false]);

    fn of(operator: &BinaryOperator) -> Option<Self> {
        Some(match operator {
            BinaryOperator::Eq => Self::EQUAL,
            BinaryOperator::GtEq => Self::AT_LEAST,
            BinaryOperator::LtEq => Self::AT_MOST,
            BinaryOperator::NotEq => Self::EQUAL.negated_if(true),
            BinaryOperator::Lt => Self::AT_LEAST.negated_if(true),
            BinaryOperator::Gt => Self::AT_MOST.negated_if(true),
            _ => return None,
        })
    }

    fn negated_if(self, is_negated: bool) -> Self {
        Self(self.0.map(|passes| passes != is_negated))
    }

    /// With its two sides swapped.
    fn mirrored(self) -> Self {
        let [below, at, above] = self.0;
        Self([above, at, below])
    }
}

/// Where an expression stands.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    is_negated: bool,
}

impl Place {
    fn negated_if(self, is_negated: bool) -> Self {
        Self {
            is_negated: self.is_negated != is_negated,
            ..self
        }
    }

    /// Joins by AND or by OR, which change places under NOT.
    fn join(self, is_and: bool, parts: impl IntoIterator<Item = Option<Condition>>) -> Condition {
        let parts = parts.into_iter();
        match is_and != self.is_negated {
            true => Condition::All(parts.flatten().collect()),
            false => parts
                .collect::<Option<_>>()
                .map_or(Condition::UNKNOWN, Condition::Any),
        }
    }
}

/// Reads conditions for one scan. Its methods give `None` for what cannot prune.
pub struct Reader<'a> {
    pub scope: Scope<'a>,
    pub now: NaiveDateTime,
}

impl Reader<'_> {
    /// A condition that every row passes which passes `expr`.
    pub fn read(&self, expr: &Expr) -> Condition {
        self.condition(expr, Place::default())
            .unwrap_or(Condition::UNKNOWN)
    }

    fn condition(&self, expr: &Expr, place: Place) -> Option<Condition> {
        let place = Place {
            depth: Some(place.depth + 1).filter(|&depth| depth < MAX_DEPTH)?,
            ..place
        };
        match unbracketed(expr) {
            Expr::BinaryOp {
                op: op @ (BinaryOperator::And | BinaryOperator::Or),
                ..
            } => {
                let is_and = *op == BinaryOperator::And;
                Some(
                    place.join(
                        is_and,
                        chained(expr, op)
                            .into_iter()
                            .map(|part| self.condition(part, place)),
                    ),
                )
            }
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => self.condition(expr, place.negated_if(true)),
            Expr::BinaryOp {
                left,
                op: BinaryOperator::Overlaps,
                right,
            } => self.meets(left, right, place),
            Expr::BinaryOp {
                left,
                op: BinaryOperator::PGLikeMatch,
                right,
            } => self.like(left, right, place),
            Expr::BinaryOp { left, op, right } => {
                let comparison = Comparison::of(op)?.negated_if(place.is_negated);
                self.comparison(left, comparison, right)
                    .or_else(|| self.truth(expr, place))
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let place = place.negated_if(*negated);
                let end = |comparison: Comparison, end| {
                    self.comparison(expr, comparison.negated_if(place.is_negated), end)
                };
                Some(place.join(
                    true,
                    [
                        end(Comparison::AT_LEAST, low),
                        end(Comparison::AT_MOST, high),
                    ],
                ))
            }
            Expr::In {
                expr,
                negated,
                target: InTarget::List(list),
                ..
            } => self.among(expr, list, place.negated_if(*negated)),
            Expr::AnyOp {
                left,
                compare_op: BinaryOperator::Eq,
                right,
                ..
            } => self.among(left, std::slice::from_ref(right), place),
            Expr::Like {
                negated,
                expr,
                pattern,
                escape_char: None,
                ..
            } => self.like(expr, pattern, place.negated_if(*negated)),
            Expr::IsNull(expr) => self.is(expr, Constant::Null, place),
            Expr::IsNotNull(expr) => self.is(expr, Constant::Null, place.negated_if(true)),
            Expr::IsTrue(expr) => self.is(expr, Constant::Boolean(true), place),
            Expr::IsNotTrue(expr) => self.is(expr, Constant::Boolean(true), place.negated_if(true)),
            Expr::IsFalse(expr) => self.is(expr, Constant::Boolean(false), place),
            Expr::IsNotFalse(expr) => {
                self.is(expr, Constant::Boolean(false), place.negated_if(true))
            }
            Expr::IsNotDistinctFrom(left, right) => {
                self.is(left, evaluate(right, self.now)?, place)
            }
            Expr::IsDistinctFrom(left, right) => {
                self.is(left, evaluate(right, self.now)?, place.negated_if(true))
            }
            Expr::Function(function) => {
                match call(function)
                    .as_ref()
                    .map(|(name, arguments)| (&**name, &arguments[..]))?
                {
                    ("starts_with" | "prefix", [text, prefix]) => {
                        self.starts_with(text, evaluate(prefix, self.now)?, place)
                    }
                    ("st_intersects_extent", [left, right]) => self.meets(left, right, place),
                    ("list_contains" | "contains", [Expr::Array(list), value]) => {
                        self.among(value, &list.elem, place)
                    }
                    _ => None,
                }
            }
            expr => self.truth(expr, place),
        }
    }

    /// A BOOLEAN column or constant that stands alone.
    fn truth(&self, expr: &Expr, place: Place) -> Option<Condition> {
        match evaluate(expr, self.now) {
            Some(Constant::Boolean(value)) => Some(place.join(value, [])),
            _ => self.compare(
                self.axis(expr)?,
                Comparison::EQUAL,
                &Constant::Boolean(!place.is_negated),
            ),
        }
    }

    /// The axis of an expression that is a field itself.
    fn axis(&self, expr: &Expr) -> Option<Axis> {
        self.axis_below(
            &self
                .scope
                .operand(expr)
                .filter(|operand| operand.function.is_none())?,
        )
    }

    fn axis_below(&self, operand: &Operand) -> Option<Axis> {
        let axis = Axis {
            field: self.scope.schema.find(&operand.path)?,
            part: Part::Value,
        };
        (!matches!(self.domain(axis), Domain::Geometry | Domain::Unordered)).then_some(axis)
    }

    fn domain(&self, axis: Axis) -> Domain {
        self.scope.schema.fields[axis.field].domain
    }

    fn comparison(&self, left: &Expr, comparison: Comparison, right: &Expr) -> Option<Condition> {
        let (operand, comparison, other) = match self.scope.operand(left) {
            Some(operand) => (operand, comparison, right),
            None => (self.scope.operand(right)?, comparison.mirrored(), left),
        };
        let (axis, constant) = (self.axis_below(&operand)?, evaluate(other, self.now)?);
        let (unit, start) = match operand.function {
            None => return self.compare(axis, comparison, &constant),
            Some(_) if comparison == Comparison::EQUAL.negated_if(true) => return None,
            Some(Function::Year) => (
                Interval::YEAR,
                constant
                    .as_number()
                    .and_then(|year| Moment::date(year.as_integer()?, 1, 1)),
            ),
            Some(Function::Truncate(unit)) => (unit, constant.as_moment()),
            Some(Function::Date) => (Interval::DAY, constant.as_moment()),
        };
        // The values that truncate to the constant run from `first` to just before `beyond`, and may be none.
        let [first, beyond] = match start {
            None if constant == Constant::Unknown => [Constant::Unknown, Constant::Unknown],
            start => {
                let (start, floor) = (start.clone()?, start?.truncated(unit)?);
                let beyond = floor.plus(unit)?;
                [
                    if floor == start {
                        floor
                    } else {
                        beyond.clone()
                    },
                    beyond,
                ]
                .map(Constant::Moment)
            }
        };
        let [below, at, above] = comparison.0;
        let low = (!below).then(|| {
            self.compare(
                axis,
                Comparison::AT_LEAST,
                if at { &first } else { &beyond },
            )
        });
        let before = Comparison::AT_LEAST.negated_if(true);
        let high = (!above).then(|| self.compare(axis, before, if at { &beyond } else { &first }));
        low.into_iter()
            .chain(high)
            .collect::<Option<_>>()
            .map(Condition::All)
    }

    fn compare(
        &self,
        axis: Axis,
        comparison: Comparison,
        constant: &Constant,
    ) -> Option<Condition> {
        let [below, at, above] = comparison.0;
        if self.domain(axis) == Domain::Enum && comparison != Comparison::EQUAL {
            return None;
        }
        let (value, up_to, from) = match constant {
            Constant::Null => return Some(Condition::Nothing(axis)),
            Constant::Unknown => {
                let placeholder = match (below, above) {
                    (false, false) => Placeholder::Values(1),
                    (false, true) => Placeholder::AtLeast,
                    (true, false) => Placeholder::AtMost,
                    (true, true) => return None,
                };
                return Some(Condition::Placeholder(axis, placeholder));
            }
            // Whether the value itself passes along with those below it, and along with those above it.
            known => match self.domain(axis).fit(known)? {
                Fit::Exactly(value) => (value, at, at),
                Fit::After(value) => (value, true, false),
            },
        };
        let end = |is_included| {
            if is_included {
                Included(value.clone())
            } else {
                Excluded(value.clone())
            }
        };
        let [lower, upper] = [[Unbounded, end(up_to)], [end(from), Unbounded]]
            .map(|ends| Condition::Range(axis, ends));
        Some(match (below, above) {
            (false, false) => Condition::Range(axis, [end(from), end(up_to)]),
            (false, true) => upper,
            (true, false) => lower,
            (true, true) => Condition::Any(vec![lower, upper]),
        })
    }

    fn among(&self, expr: &Expr, list: &[Expr], place: Place) -> Option<Condition> {
        let list = if let [Expr::Array(array)] = list {
            &array.elem
        } else {
            list
        };
        let (axis, comparison) = (
            self.axis(expr)?,
            Comparison::EQUAL.negated_if(place.is_negated),
        );
        let constants: Vec<Constant> = list
            .iter()
            .map(|item| evaluate(item, self.now))
            .collect::<Option<_>>()?;
        if place.is_negated && constants.contains(&Constant::Null) {
            return None;
        }
        Some(
            place.join(
                false,
                constants
                    .iter()
                    .map(|constant| self.compare(axis, comparison, constant)),
            ),
        )
    }

    /// `IS NOT DISTINCT FROM`, which holds NULL to be a value like any other.
    fn is(&self, expr: &Expr, constant: Constant, place: Place) -> Option<Condition> {
        if let Some(value) = evaluate(expr, self.now) {
            let is_known = constant == Constant::Null && value != Constant::Unknown;
            return is_known.then(|| place.join(value == constant, []));
        }
        let axis = self.axis(expr)?;
        let compared = || {
            self.compare(
                axis,
                Comparison::EQUAL.negated_if(place.is_negated),
                &constant,
            )
        };
        match (constant == Constant::Null, place.is_negated) {
            (true, false) => Some(Condition::Null(axis)),
            (true, true) => Some(Condition::Range(axis, [Unbounded, Unbounded])),
            (false, false) => compared(),
            (false, true) => Some(Condition::Any(vec![compared()?, Condition::Null(axis)])),
        }
    }

    fn like(&self, expr: &Expr, pattern: &Expr, place: Place) -> Option<Condition> {
        // A pattern that is not known may well begin with `%`.
        let Constant::Text(pattern) = evaluate(pattern, self.now)? else {
            return None;
        };
        match pattern.split_once(['%', '_']) {
            Some((prefix, _)) => self.starts_with(expr, Constant::Text(prefix.into()), place),
            None => {
                let axis = self
                    .axis(expr)
                    .filter(|&axis| self.domain(axis) == Domain::Text)?;
                self.compare(
                    axis,
                    Comparison::EQUAL.negated_if(place.is_negated),
                    &Constant::Text(pattern),
                )
            }
        }
    }

    fn starts_with(&self, expr: &Expr, prefix: Constant, place: Place) -> Option<Condition> {
        let axis = self
            .axis(expr)
            .filter(|&axis| self.domain(axis) == Domain::Text && !place.is_negated)?;
        let Constant::Text(prefix) = prefix else {
            return self.compare(axis, Comparison::EQUAL, &prefix);
        };
        // The first text that lacks the prefix ends in the next letter.
        let mut beyond = prefix.trim_end_matches(char::MAX).to_owned();
        let next = (beyond.pop()?..=char::MAX).nth(1)?;
        beyond.push(next);
        Some(Condition::Range(axis, [Included(prefix), Excluded(beyond)]))
    }

    /// `&&`. Each end of the two ranges is the same geometry, whose cast gives the ends of its box.
    fn meets(&self, left: &Expr, right: &Expr, place: Place) -> Option<Condition> {
        let sides = [(left, right), (right, left)];
        let (operand, other) = sides
            .into_iter()
            .find_map(|(side, other)| Some((self.scope.operand(side)?, other)))?;
        let (field, geometry) = (
            self.scope.schema.find(&operand.path)?,
            evaluate(other, self.now)?,
        );
        if place.is_negated || self.scope.schema.fields[field].domain != Domain::Geometry {
            return None;
        }
        let on = |part| match &geometry {
            Constant::Text(text) => Some(Condition::Range(
                Axis { field, part },
                [text, text].map(|end| Included(end.clone())),
            )),
            Constant::Unknown => Some(Condition::Placeholder(
                Axis { field, part },
                Placeholder::Between,
            )),
            _ => None,
        };
        Some(Condition::All(vec![on(Part::X)?, on(Part::Y)?]))
    }
}
