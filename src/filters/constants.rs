//! Works out expressions that name no column, such as `DATE '2024-03-01' - INTERVAL 7 DAY`.
//!
//! Nothing here is handed to DuckDB to run. A call that this file does not know stays [`Constant::Unknown`].

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};
use sqlparser::ast::{
    self, BinaryOperator, DataType, ExactNumberInfo, Expr, TimezoneInfo, UnaryOperator, Value,
};

use super::calendar::{Interval, Moment};
use super::number::Number;
use super::syntax::{call, unbracketed};

/// Deeper expressions are passed over.
const MAX_DEPTH: usize = 64;
/// Functions with a new value for each row, and aggregates, which may stand in HAVING.
const NOT_CONSTANT: [&str; 12] = [
    "random",
    "uuid",
    "uuidv4",
    "uuidv7",
    "gen_random_uuid",
    "nextval",
    "currval",
    "error",
    "count",
    "sum",
    "columns",
    "unnest",
];

/// The value of an expression that is the same for all rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    Null,
    /// A parameter, a variable, or the result of a function that only DuckDB could work out.
    Unknown,
    Boolean(bool),
    Number(Number),
    /// As in SQL, it is read as the type of the column that it meets. A geometry is its WKT.
    Text(String),
    Moment(Moment),
    Interval(Interval),
}

/// The kinds of type that casts tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Exact { scale: u32 },
    Float,
    Double,
    Date,
    Timestamp,
    ZonedTimestamp,
    Interval,
    Other,
}

impl Target {
    /// The kind of a type.
    pub fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Decimal(digits) | Numeric(digits) => Self::Exact {
                scale: match *digits {
                    ExactNumberInfo::None => 3,
                    ExactNumberInfo::Precision(_) => 0,
                    ExactNumberInfo::PrecisionAndScale(_, scale) => scale.clamp(0, 38) as u32,
                },
            },
            TinyInt(_) | SmallInt(_) | Int(_) | Integer(_) | BigInt(_) | Int2(_) | Int4(_)
            | Int8(_) | HugeInt | UTinyInt | USmallInt | UBigInt | UHugeInt => {
                Self::Exact { scale: 0 }
            }
            Float(_) | Float4 | Real => Self::Float,
            Double(_) | DoublePrecision | Float8 => Self::Double,
            Date => Self::Date,
            Timestamp(_, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => Self::ZonedTimestamp,
            Timestamp(..) | Datetime(_) => Self::Timestamp,
            Interval { .. } => Self::Interval,
            _ => Self::Other,
        }
    }
}

/// `None` if the expression may differ from row to row. `now` is the time in the session's zone.
pub fn evaluate(expr: &Expr, now: NaiveDateTime) -> Option<Constant> {
    evaluate_at(expr, now, 0)
}

fn evaluate_at(expr: &Expr, now: NaiveDateTime, depth: usize) -> Option<Constant> {
    let inner = |expr: &Expr| {
        evaluate_at(
            expr,
            now,
            Some(depth + 1).filter(|&depth| depth < MAX_DEPTH)?,
        )
    };
    let value = match unbracketed(expr) {
        Expr::Value(value) => literal(&value.value),
        Expr::TypedString(typed) => {
            cast(literal(&typed.value.value)?, Target::of(&typed.data_type))
        }
        Expr::Cast {
            expr, data_type, ..
        } => cast(inner(expr)?, Target::of(data_type)),
        Expr::Interval(ast::Interval {
            value,
            leading_field,
            ..
        }) => match (inner(value)?, leading_field) {
            (text, None) => cast(text, Target::Interval),
            (count, Some(unit)) => function(&format!("to_{unit}"), &[count], now),
        },
        Expr::UnaryOp {
            op: UnaryOperator::Plus,
            expr,
        } => Some(inner(expr)?),
        Expr::UnaryOp {
            op: UnaryOperator::Minus,
            expr,
        } => negated(inner(expr)?),
        Expr::BinaryOp { left, op, right } => arithmetic(inner(left)?, op, inner(right)?),
        Expr::AtTimeZone { timestamp, .. } => inner(timestamp).map(|_| None)?,
        Expr::Function(called) => {
            let (name, arguments) =
                call(called).filter(|(name, _)| !NOT_CONSTANT.contains(&&**name))?;
            function(
                &name,
                &arguments
                    .into_iter()
                    .map(inner)
                    .collect::<Option<Vec<_>>>()?,
                now,
            )
        }
        _ => return None,
    };
    Some(value.unwrap_or(Constant::Unknown))
}

// From here on, `None` is a constant whose value is not known.

fn literal(value: &Value) -> Option<Constant> {
    match value {
        Value::Null => Some(Constant::Null),
        Value::Boolean(value) => Some(Constant::Boolean(*value)),
        Value::Number(text, _) => Number::parse(text).map(Constant::Number),
        value => value.clone().into_string().map(Constant::Text),
    }
}

fn cast(value: Constant, target: Target) -> Option<Constant> {
    match (target, &value) {
        (_, Constant::Null) | (Target::Other, Constant::Text(_) | Constant::Boolean(_)) => {
            Some(value)
        }
        (Target::Exact { scale }, _) => value.as_number()?.round(scale).map(Constant::Number),
        (Target::Float, _) => Some(Constant::Number(Number::Double(
            (value.as_number()?.as_double() as f32).into(),
        ))),
        (Target::Double, _) => Some(Constant::Number(Number::Double(
            value.as_number()?.as_double(),
        ))),
        (Target::Interval, Constant::Text(text)) => Interval::parse(text).map(Constant::Interval),
        (Target::Date | Target::Timestamp | Target::ZonedTimestamp, _) => {
            // DuckDB reads more spellings than ISO's, and gets its chance when the text meets a column.
            let Some(mut moment) = value.as_moment() else {
                return matches!(value, Constant::Text(_)).then_some(value);
            };
            moment.zone =
                (target == Target::ZonedTimestamp).then(|| moment.zone.unwrap_or_default());
            if target == Target::Date {
                moment.truncated(Interval::DAY)
            } else {
                Some(moment)
            }
            .map(Constant::Moment)
        }
        _ => None,
    }
}

fn negated(value: Constant) -> Option<Constant> {
    arithmetic(
        value,
        &BinaryOperator::Multiply,
        Constant::Number(Number::integer(-1)),
    )
}

fn arithmetic(left: Constant, operator: &BinaryOperator, right: Constant) -> Option<Constant> {
    use BinaryOperator::{Divide, Eq, Minus, Multiply, Plus, StringConcat};
    use Constant as C;
    match (left, operator, right) {
        (left, Minus, right) => arithmetic(left, &Plus, negated(right)?),
        (C::Number(a), Plus, C::Number(b)) => a.plus(b).map(C::Number),
        (C::Number(a), Multiply, C::Number(b)) => a.times(b).map(C::Number),
        (C::Number(a), Divide, C::Number(b)) => {
            Some(C::Number(Number::Double(a.as_double() / b.as_double())))
        }
        (C::Interval(a), Plus, C::Interval(b)) => a.plus(b).map(C::Interval),
        (C::Interval(interval), Multiply, C::Number(count))
        | (C::Number(count), Multiply, C::Interval(interval)) => {
            interval.times(count.as_integer()?).map(C::Interval)
        }
        (C::Interval(interval), Plus, moment) | (moment, Plus, C::Interval(interval)) => {
            moment.as_moment()?.plus(interval).map(C::Moment)
        }
        (C::Moment(date), Plus, C::Number(days)) | (C::Number(days), Plus, C::Moment(date)) => date
            .plus(Interval::DAY.times(days.as_integer()?)?)
            .map(C::Moment),
        (C::Text(a), StringConcat, C::Text(b)) => Some(C::Text(a + &b)),
        (C::Text(a), Eq, C::Text(b)) => Some(C::Boolean(a == b)),
        (C::Number(a), Eq, C::Number(b)) => Some(C::Boolean(a.as_double() == b.as_double())),
        _ => None,
    }
}

fn function(name: &str, arguments: &[Constant], now: NaiveDateTime) -> Option<Constant> {
    let integer = |value: &Constant| value.as_number()?.as_integer();
    let moment = match (name, arguments) {
        ("now" | "current_timestamp" | "get_current_timestamp" | "transaction_timestamp", []) => {
            Moment {
                clock: now,
                zone: Some(String::new()),
            }
        }
        ("localtimestamp" | "current_localtimestamp", []) => Moment::plain(now),
        ("today" | "current_date", []) => Moment::plain(now.date().into()),
        ("make_date", [year, month, day]) => {
            Moment::date(integer(year)?, integer(month)?, integer(day)?)?
        }
        ("date_trunc" | "datetrunc", [Constant::Text(unit), moment]) => {
            moment.as_moment()?.truncated(Interval::unit(unit)?)?
        }
        ("strptime", [Constant::Text(text), Constant::Text(format)]) => {
            let midnight = |_| NaiveDate::parse_from_str(text, format).map(NaiveDateTime::from);
            Moment::plain(
                NaiveDateTime::parse_from_str(text, format)
                    .or_else(midnight)
                    .ok()?,
            )
        }
        ("to_timestamp", [seconds]) => {
            let instant =
                DateTime::from_timestamp_micros((seconds.as_number()?.as_double() * 1e6) as i64)?;
            Moment {
                clock: instant.naive_utc(),
                zone: Some("+00".into()),
            }
        }
        ("date", [value]) => return cast(value.clone(), Target::Date),
        ("date_add", [moment, length]) => {
            return arithmetic(moment.clone(), &BinaryOperator::Plus, length.clone());
        }
        ("year", [moment]) => {
            return Some(Constant::Number(Number::integer(
                moment.as_moment()?.clock.year().into(),
            )));
        }
        ("st_geomfromtext", [text @ Constant::Text(_)]) => return Some(text.clone()),
        ("st_point", [x, y]) => {
            return Some(Constant::Text(format!(
                "POINT ({} {})",
                x.as_number()?,
                y.as_number()?
            )));
        }
        ("st_makeenvelope", [_, _, _, _]) => {
            let [left, bottom, right, top] = [0, 1, 2, 3].map(|at| arguments[at].as_number());
            return Some(Constant::Text(format!(
                "LINESTRING ({} {}, {} {})",
                left?, bottom?, right?, top?
            )));
        }
        (_, [count]) => {
            return Interval::unit(name.strip_prefix("to_")?)?
                .times(integer(count)?)
                .map(Constant::Interval);
        }
        _ => return None,
    };
    Some(Constant::Moment(moment))
}

impl Constant {
    /// A number, or a text that is one.
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => Number::parse(text),
            _ => None,
        }
    }

    /// A date or a timestamp, or a text that is one.
    pub fn as_moment(&self) -> Option<Moment> {
        match self {
            Self::Moment(moment) => Some(moment.clone()),
            Self::Text(text) => Moment::parse(text),
            _ => None,
        }
    }
}
