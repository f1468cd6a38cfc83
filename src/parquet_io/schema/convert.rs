//! Converts the values of a leaf to another type, where that changes none of them.

use std::collections::HashSet;

use half::f16;
use parquet::basic::Type as Physical;

use super::{Body, Field};
use crate::parquet_io::value_type::{MAX_DECIMAL_DIGITS, float, int96};
use crate::parquet_io::{Column, Stored, Unit, ValueType};

/// The type that holds the values of both, as far as any does. No instant and no text is ever made of another value.
pub(super) fn wider_type(first: ValueType, second: ValueType) -> Option<ValueType> {
    use ValueType::*;
    Some(match (first, second) {
        _ if first == second => first,
        (
            Integer { bits, is_signed },
            Integer {
                bits: other_bits,
                is_signed: other_is_signed,
            },
        ) => {
            let any_is_signed = is_signed || other_is_signed;
            let needed = |bits: u8, is_signed: bool| {
                if any_is_signed && !is_signed {
                    2 * bits
                } else {
                    bits
                }
            };
            match needed(bits, is_signed).max(needed(other_bits, other_is_signed)) {
                128 => Decimal {
                    digits: 20,
                    scale: 0,
                },
                bits => Integer {
                    bits,
                    is_signed: any_is_signed,
                },
            }
        }
        (Float { bits }, Float { bits: other }) => Float {
            bits: bits.max(other),
        },
        (Float { .. }, Integer { .. } | Decimal { .. })
        | (Integer { .. } | Decimal { .. }, Float { .. }) => Float { bits: 64 },
        (Integer { .. } | Decimal { .. }, Integer { .. } | Decimal { .. }) => {
            let [whole, scale] =
                [0, 1].map(|side| decimal_digits(first)[side].max(decimal_digits(second)[side]));
            Decimal {
                digits: (whole + scale).min(MAX_DECIMAL_DIGITS),
                scale: scale.min(MAX_DECIMAL_DIGITS),
            }
        }
        (
            Time { unit, is_utc },
            Time {
                unit: other,
                is_utc: other_is_utc,
            },
        ) if is_utc == other_is_utc => Time {
            unit: unit.min(other),
            is_utc,
        },
        (
            Timestamp { unit, is_utc },
            Timestamp {
                unit: other,
                is_utc: other_is_utc,
            },
        ) if is_utc == other_is_utc => Timestamp {
            unit: unit.min(other),
            is_utc,
        },
        (Date, wider @ Timestamp { is_utc: false, .. })
        | (wider @ Timestamp { is_utc: false, .. }, Date) => wider,
        (Int96, Date | Timestamp { is_utc: false, .. })
        | (Date | Timestamp { is_utc: false, .. }, Int96) => Int96,
        (Duration(unit), Duration(other)) => Duration(unit.min(other)),
        (Text | Json, Text | Json) => Text,
        (Binary, Text | Json) | (Text | Json, Binary) => Binary,
        _ => return None,
    })
}

/// The digits before and after the point.
fn decimal_digits(number: ValueType) -> [i32; 2] {
    match number {
        ValueType::Decimal { digits, scale } => [digits - scale, scale],
        ValueType::Integer { bits, .. } => [(u64::MAX >> (64 - bits)).ilog10() as i32 + 1, 0],
        _ => [0, 0],
    }
}

/// From the values of one leaf to those of another.
#[derive(Clone)]
pub(super) struct Conversion {
    from: ValueType,
    to: ValueType,
    physical: Physical,
    /// The bytes of each new value, if that is fixed.
    length: Option<usize>,
    /// The only values that the new leaf may hold.
    categories: Option<HashSet<Vec<u8>>>,
}

impl Conversion {
    /// `None` if the values stay as they are.
    pub fn new(from: &Field, to: &Field) -> Option<Self> {
        let storage = |field: &Field| match field.body {
            Body::Leaf {
                physical: physical @ Physical::FIXED_LEN_BYTE_ARRAY,
                length,
                ..
            } => (physical, Some(length as usize)),
            Body::Leaf { physical, .. } => (physical, None),
            Body::Group(_) => unreachable!("only leaves have values"),
        };
        let categories = to
            .enum_values()
            .filter(|values| from.enum_values().as_ref() != Some(values));
        let (physical, length) = storage(to);
        let is_same = from.value_type() == to.value_type()
            && storage(from) == storage(to)
            && categories.is_none();
        (!is_same).then_some(Self {
            from: from.value_type()?,
            to: to.value_type()?,
            physical,
            length,
            categories: categories.map(HashSet::from_iter),
        })
    }

    /// The new values, or the first entry whose value would change.
    pub fn apply(&self, column: &Column, max_definition: i16) -> Result<Stored, usize> {
        let mut converted = Stored::empty(self.physical);
        for entry in 0..column.values.len() {
            if column.definition(entry, max_definition) < max_definition {
                converted.push_plain(&[]);
            } else {
                self.push(column.values.get(entry), &column.values, &mut converted)
                    .ok_or(entry)?;
            }
        }
        Ok(converted)
    }

    fn push(&self, value: &[u8], all: &Stored, converted: &mut Stored) -> Option<()> {
        use ValueType::*;
        let integer = || self.from.integer(value, all);
        let scale = |number| decimal_digits(number)[1];
        let number = match (self.from, self.to) {
            (Text | Json | Binary, Binary)
            | (Text | Json, Text)
            | (Geometry, Binary)
            | (Binary, Geometry) => {
                let is_category = self
                    .categories
                    .as_ref()
                    .is_none_or(|categories| categories.contains(value));
                let fits = is_category && self.length.is_none_or(|length| length == value.len());
                return fits.then(|| converted.push_plain(value));
            }
            (Float { .. }, Float { .. }) => return self.push_float(float(value), converted),
            (Integer { .. } | Decimal { .. }, Float { .. }) => {
                let (whole, unit) = (integer()?, 10f64.powi(scale(self.from)));
                let number = whole as f64 / unit;
                return ((number * unit).round() as i128 == whole)
                    .then(|| self.push_float(number, converted))?;
            }
            (Float { .. }, Integer { .. } | Decimal { .. }) => {
                let (number, unit) = (float(value), 10f64.powi(scale(self.to)));
                let whole = (number * unit).round() as i128;
                ((whole as f64 / unit).to_bits() == number.to_bits()).then_some(whole)?
            }
            (Integer { .. } | Decimal { .. }, Integer { .. } | Decimal { .. }) => {
                let [from, to] =
                    [self.from, self.to].map(|number| 10i128.checked_pow(scale(number) as u32));
                rescaled(integer()?, to?, from?)?
            }
            // DuckDB reads a duration as its integer, so that is how rows come back.
            (Integer { .. }, Duration(_)) => integer()?,
            (Interval, Duration(unit)) => {
                let [months, days, millis] =
                    bytemuck::pod_read_unaligned::<[u32; 3]>(value).map(i128::from);
                let nanos = days * Date.step_nanos()? + millis * Unit::Millis as i128;
                rescaled((months == 0).then_some(nanos)?, 1, unit as i128)?
            }
            (from, to) if is_same_clock(from, to) => {
                rescaled(integer()?, from.step_nanos()?, to.step_nanos()?)?
            }
            _ => return None,
        };
        self.push_integer(number, converted)
    }

    fn push_float(&self, number: f64, converted: &mut Stored) -> Option<()> {
        let bytes = match self.to {
            ValueType::Float { bits: 16 } => &f16::from_f64(number).to_le_bytes()[..],
            ValueType::Float { bits: 32 } => &(number as f32).to_le_bytes(),
            _ => &number.to_le_bytes(),
        };
        (float(bytes) == number || number.is_nan()).then(|| converted.push_plain(bytes))
    }

    fn push_integer(&self, number: i128, converted: &mut Stored) -> Option<()> {
        let signed = |bits: u8| -(1 << (bits - 1))..1 << (bits - 1);
        let range = match (self.to, self.physical) {
            (ValueType::Int96, _) => {
                return int96(number).map(|bytes| converted.push_plain(&bytes));
            }
            (
                ValueType::Integer {
                    bits,
                    is_signed: true,
                },
                _,
            ) => signed(bits),
            (ValueType::Integer { bits, .. }, _) => 0..1 << bits,
            (ValueType::Decimal { digits, .. }, _) => {
                let limit = 10i128.checked_pow(digits as u32).unwrap_or(i128::MAX);
                1 - limit..limit
            }
            (_, Physical::INT32) => signed(32),
            _ => signed(64),
        };
        range.contains(&number).then(|| match converted {
            Stored::Bytes { .. } => {
                let length = self.length.unwrap_or(16);
                let sign = std::iter::repeat_n((number >> 127) as u8, length.saturating_sub(16));
                let digits = number
                    .to_be_bytes()
                    .into_iter()
                    .skip(16usize.saturating_sub(length));
                converted.push_plain(&Vec::from_iter(sign.chain(digits)));
            }
            _ => converted.push_plain(&number.to_le_bytes()),
        })
    }

    /// A value that would change, for an error.
    pub fn shown(&self, values: &Stored, entry: usize) -> String {
        let value = values.get(entry);
        match self.from {
            ValueType::Float { .. } => float(value).to_string(),
            ValueType::Text | ValueType::Json => {
                format!("'{:.100}'", String::from_utf8_lossy(value))
            }
            ValueType::Integer { .. } => self
                .from
                .integer(value, values)
                .unwrap_or_default()
                .to_string(),
            _ => "a value".into(),
        }
    }
}

/// Whether two times count on one clock, so that only their units differ. INT96 does not say which it is on.
fn is_same_clock(from: ValueType, to: ValueType) -> bool {
    use ValueType::*;
    match (from, to) {
        (Time { is_utc, .. }, Time { is_utc: other, .. })
        | (Timestamp { is_utc, .. }, Timestamp { is_utc: other, .. }) => is_utc == other,
        (Date | Int96, Timestamp { is_utc, .. }) | (Timestamp { is_utc, .. }, Date) => !is_utc,
        (Date | Timestamp { .. }, Int96) | (Duration(_), Duration(_)) => true,
        _ => false,
    }
}

/// `number * times / over`, if that is whole. One of the two divides the other.
fn rescaled(number: i128, times: i128, over: i128) -> Option<i128> {
    if times >= over {
        return number.checked_mul(times / over);
    }
    (number % (over / times) == 0).then_some(number / (over / times))
}
