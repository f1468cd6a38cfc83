//! What the physical values of a leaf mean, and their order.

use std::fmt;

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};

use super::Stored;
use crate::pruning::{Data, Float};

/// The Julian day of 1970-01-01, from which INT96 timestamps count.
const EPOCH_DAY: i128 = 2_440_588;
const DAY_NANOS: i128 = 86_400_000_000_000;
const SIGN: u64 = 1 << 63;
/// DuckDB reads a wider DECIMAL as a DOUBLE.
pub const MAX_DECIMAL_DIGITS: i32 = 38;

/// The step in which a time counts, as a number of nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Nanos = 1,
    Micros = 1_000,
    Millis = 1_000_000,
    Seconds = 1_000_000_000,
}

/// The meaning of a leaf, however its schema spells that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// It holds nothing but NULL.
    Null,
    Boolean,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Decimal {
        digits: i32,
        scale: i32,
    },
    Float {
        bits: u8,
    },
    Date,
    Time {
        unit: Unit,
        is_utc: bool,
    },
    Timestamp {
        unit: Unit,
        is_utc: bool,
    },
    /// The old timestamps of Spark and Impala.
    Int96,
    /// Only Arrow's schema can say this of an integer.
    Duration(Unit),
    Interval,
    Text,
    Json,
    Uuid,
    Geometry,
    Binary,
}

impl From<TimeUnit> for Unit {
    fn from(unit: TimeUnit) -> Self {
        match unit {
            TimeUnit::MILLIS => Self::Millis,
            TimeUnit::MICROS => Self::Micros,
            TimeUnit::NANOS => Self::Nanos,
        }
    }
}

impl ValueType {
    /// By Parquet's own annotations. `decimal` is the precision and the scale.
    pub(super) fn of_parquet(
        physical: Physical,
        logical: Option<&LogicalType>,
        converted: ConvertedType,
        decimal: [i32; 2],
    ) -> Self {
        use ConvertedType::*;
        let integer = |bits, is_signed| Self::Integer { bits, is_signed };
        match (logical, converted, physical) {
            (Some(LogicalType::Unknown), ..) => Self::Null,
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::Float { bits: 16 },
            (Some(LogicalType::Geometry(_) | LogicalType::Geography(_)), ..) => Self::Geometry,
            (Some(LogicalType::Time(time)), ..) => Self::Time {
                unit: time.unit.into(),
                is_utc: time.is_adjusted_to_u_t_c,
            },
            (Some(LogicalType::Timestamp(time)), ..) => Self::Timestamp {
                unit: time.unit.into(),
                is_utc: time.is_adjusted_to_u_t_c,
            },
            (_, UTF8 | ENUM, _) => Self::Text,
            (_, JSON, _) => Self::Json,
            (_, DECIMAL, _) => Self::Decimal {
                digits: decimal[0],
                scale: decimal[1],
            },
            (_, DATE, _) => Self::Date,
            (_, TIME_MILLIS, _) => Self::Time {
                unit: Unit::Millis,
                is_utc: true,
            },
            (_, TIME_MICROS, _) => Self::Time {
                unit: Unit::Micros,
                is_utc: true,
            },
            (_, TIMESTAMP_MILLIS, _) => Self::Timestamp {
                unit: Unit::Millis,
                is_utc: true,
            },
            (_, TIMESTAMP_MICROS, _) => Self::Timestamp {
                unit: Unit::Micros,
                is_utc: true,
            },
            (_, INTERVAL, _) => Self::Interval,
            (_, INT_8, _) => integer(8, true),
            (_, INT_16, _) => integer(16, true),
            (_, UINT_8, _) => integer(8, false),
            (_, UINT_16, _) => integer(16, false),
            (_, UINT_32, _) => integer(32, false),
            (_, UINT_64, _) => integer(64, false),
            (.., Physical::BOOLEAN) => Self::Boolean,
            (.., Physical::INT32) => integer(32, true),
            (.., Physical::INT64) => integer(64, true),
            (.., Physical::INT96) => Self::Int96,
            (.., Physical::FLOAT) => Self::Float { bits: 32 },
            (.., Physical::DOUBLE) => Self::Float { bits: 64 },
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Self::Binary,
        }
    }

    /// The SQL type whose values [`Self::ordered`] gives. It is the one that DuckDB reads, but for a time in UTC.
    pub fn sql_name(self) -> String {
        let name = match self {
            Self::Integer { bits, is_signed } => {
                let size = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT"][bits.ilog2() as usize - 3];
                return format!("{}{size}", if is_signed { "" } else { "U" });
            }
            Self::Decimal {
                digits: digits @ ..=MAX_DECIMAL_DIGITS,
                scale,
            } => return format!("DECIMAL({digits},{scale})"),
            Self::Decimal { .. } | Self::Float { bits: 64 } => "DOUBLE",
            Self::Float { .. } => "FLOAT",
            Self::Null => "\"NULL\"",
            Self::Boolean => "BOOLEAN",
            Self::Date => "DATE",
            Self::Time {
                unit: Unit::Nanos, ..
            } => "TIME_NS",
            Self::Time { .. } => "TIME",
            Self::Timestamp {
                unit: Unit::Nanos,
                is_utc: true,
            } => "TIMESTAMPTZ_NS",
            Self::Timestamp {
                unit: Unit::Nanos, ..
            } => "TIMESTAMP_NS",
            Self::Timestamp { is_utc: true, .. } => "TIMESTAMP WITH TIME ZONE",
            Self::Timestamp { .. } | Self::Int96 => "TIMESTAMP",
            Self::Duration(_) => "BIGINT",
            Self::Interval => "INTERVAL",
            Self::Text | Self::Json => "VARCHAR",
            Self::Uuid => "UUID",
            Self::Geometry => "GEOMETRY",
            Self::Binary => "BLOB",
        };
        name.into()
    }

    /// The values in a form that sorts as they do; `None` for a type without an order.
    pub fn ordered(self, values: &Stored) -> Option<Data<'_>> {
        let all = || (0..values.len()).map(|index| values.get(index));
        let exact = || all().map(|bytes| self.integer(bytes, values).unwrap_or_default());
        let micros = |nanos: i128| {
            (nanos / 1000).clamp(-i128::from(i64::MAX), i64::MAX.into()) as u64 ^ SIGN
        };
        Some(match (self, values) {
            (Self::Interval | Self::Geometry, _) => return None,
            (Self::Text | Self::Json | Self::Binary, _) => {
                Data::Text(all().map(Into::into).collect())
            }
            (Self::Uuid, _) => Data::Wide(
                all()
                    .map(|bytes| bytes.try_into().map_or_default(u128::from_be_bytes))
                    .collect(),
            ),
            (Self::Float { .. }, Stored::Bits64(words)) => Data::Float(
                words
                    .iter()
                    .map(|&word| Float::new(f64::from_bits(word)))
                    .collect(),
            ),
            (Self::Float { .. }, _) => {
                Data::Float(all().map(|bytes| Float::new(float(bytes))).collect())
            }
            (Self::Decimal { digits: ..=18, .. }, Stored::Bytes { .. }) => {
                Data::Integer(exact().map(|value| value as u64 ^ SIGN).collect())
            }
            (
                Self::Decimal {
                    digits: 19..=MAX_DECIMAL_DIGITS,
                    ..
                },
                _,
            ) => Data::Wide(exact().map(|value| value as u128 ^ 1 << 127).collect()),
            (
                Self::Decimal {
                    digits: 39..,
                    scale,
                },
                _,
            ) => Data::Float(
                all()
                    .map(|bytes| Float::new(rounded_decimal(bytes, scale)))
                    .collect(),
            ),
            (Self::Int96, _) => Data::Integer(exact().map(micros).collect()),
            (
                Self::Time {
                    unit: Unit::Millis, ..
                }
                | Self::Timestamp {
                    unit: Unit::Millis, ..
                },
                _,
            ) => Data::Integer(
                exact()
                    .map(|millis| micros(millis * Unit::Millis as i128))
                    .collect(),
            ),
            (
                Self::Integer {
                    is_signed: false, ..
                },
                Stored::Bits64(words),
            ) => Data::Integer(words.clone()),
            (
                Self::Integer {
                    is_signed: false, ..
                },
                Stored::Bits32(words),
            ) => Data::Integer(words.iter().map(|&word| u64::from(word) ^ SIGN).collect()),
            (_, Stored::Bits32(words)) => Data::Integer(
                words
                    .iter()
                    .map(|&word| word as i32 as u64 ^ SIGN)
                    .collect(),
            ),
            (_, Stored::Bits64(words)) => {
                Data::Integer(words.iter().map(|&word| word ^ SIGN).collect())
            }
            (_, Stored::Bytes { .. }) => Data::Integer(vec![0; values.len()]),
        })
    }

    /// One of `values` as the integer that it stores: a count of the type's unit, or of nanoseconds for INT96.
    /// `None` if that has over 128 bits.
    pub fn integer(self, bytes: &[u8], values: &Stored) -> Option<i128> {
        let is_signed = !matches!(
            self,
            Self::Integer {
                is_signed: false,
                ..
            }
        );
        Some(match (values, self) {
            (Stored::Bits32(_), _) if is_signed => i32::from_le_bytes(*bytes.first_chunk()?).into(),
            (Stored::Bits32(_), _) => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            (Stored::Bits64(_), _) if is_signed => i64::from_le_bytes(*bytes.first_chunk()?).into(),
            (Stored::Bits64(_), _) => u64::from_le_bytes(*bytes.first_chunk()?).into(),
            (_, Self::Int96) => {
                let day = i128::from(i32::from_le_bytes(*bytes.last_chunk()?));
                (day - EPOCH_DAY) * DAY_NANOS
                    + i128::from(i64::from_le_bytes(*bytes.first_chunk()?))
            }
            _ => {
                let sign = -i128::from(bytes.first()? >> 7);
                bytes.iter().try_fold(sign, |number, &byte| {
                    number.checked_mul(256)?.checked_add(byte.into())
                })?
            }
        })
    }

    /// The nanoseconds that a step of its integers stands for, if it is a time of some kind.
    pub fn step_nanos(self) -> Option<i128> {
        match self {
            Self::Date => Some(DAY_NANOS),
            Self::Int96 => Some(1),
            Self::Time { unit, .. } | Self::Timestamp { unit, .. } | Self::Duration(unit) => {
                Some(unit as i128)
            }
            _ => None,
        }
    }
}

/// The INT96 of so many nanoseconds since 1970; `None` if its day is out of range.
pub(super) fn int96(nanos: i128) -> Option<Vec<u8>> {
    let day = i32::try_from(nanos.div_euclid(DAY_NANOS) + EPOCH_DAY).ok()?;
    Some(
        [
            &(nanos.rem_euclid(DAY_NANOS) as i64).to_le_bytes()[..],
            &day.to_le_bytes(),
        ]
        .concat(),
    )
}

/// A float of 2, 4 or 8 bytes.
pub(super) fn float(bytes: &[u8]) -> f64 {
    match *bytes {
        [a, b] => f16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.try_into().map_or_default(f64::from_le_bytes),
    }
}

fn rounded_decimal(bytes: &[u8], scale: i32) -> f64 {
    let sign = -f64::from(bytes.first().map_or_default(|first| first >> 7));
    bytes
        .iter()
        .fold(sign, |number, &byte| number * 256.0 + f64::from(byte))
        / 10f64.powi(scale)
}

/// For errors, in which two types that differ must not look alike.
impl fmt::Display for ValueType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = |is_utc| if is_utc { " in UTC" } else { "" };
        let step = |unit: Unit| format!("{unit:?}").to_lowercase();
        match *self {
            Self::Time { unit, is_utc } => {
                write!(formatter, "TIME({}){}", step(unit), zone(is_utc))
            }
            Self::Timestamp { unit, is_utc } => {
                write!(formatter, "TIMESTAMP({}){}", step(unit), zone(is_utc))
            }
            Self::Duration(unit) => write!(formatter, "a duration in {}", step(unit)),
            Self::Decimal { digits, scale } => write!(formatter, "DECIMAL({digits},{scale})"),
            Self::Float { bits: 16 } => formatter.write_str("FLOAT16"),
            Self::Int96 => formatter.write_str("INT96"),
            Self::Json => formatter.write_str("JSON"),
            other => formatter.write_str(&other.sql_name()),
        }
    }
}
