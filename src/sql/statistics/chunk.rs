//! The statistics of one column in one row group or page, from a footer or from a table's storage.

use half::f16;
use parquet::basic::Type as Physical;
use serde::{Deserialize, Serialize};

use super::schema::Stored;
use crate::parquet_io::{self, Bounds, Unit, ValueType};
use crate::pruning::Data;

const DAY_NANOS: i128 = 86_400_000_000_000;

/// A minimum or a maximum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound<'a> {
    /// As DuckDB casts a value to text. A string is as it is, and may end in the middle of a character.
    Text(&'a [u8]),
    /// The bytes of a BLOB.
    Blob(&'a [u8]),
    /// The bits in which DuckDB holds a value of the SQL type that it reads this type as.
    #[serde(skip)]
    Bits(ValueType, i128),
}

/// How a leaf of a Parquet file holds its values.
#[derive(Clone, Copy)]
pub struct LeafType {
    pub value_type: ValueType,
    pub physical: Physical,
}

/// The statistics of one leaf in one row group or page.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk<'a> {
    #[serde(borrow)]
    pub min: Option<Bound<'a>>,
    pub max: Option<Bound<'a>>,
    pub is_all_null: bool,
    pub may_have_nulls: bool,
    /// NaN sorts last, but a Parquet maximum leaves it out. `None` if the writer did not count them.
    pub has_nan: Option<bool>,
    /// Otherwise the writer may have cut a long string short.
    pub max_is_exact: bool,
    /// The number of distinct values, which DuckDB writes where it uses a dictionary.
    pub distinct: Option<u64>,
}

impl Chunk<'_> {
    /// A chunk without statistics.
    pub const UNKNOWN: Self = Self {
        min: None,
        max: None,
        is_all_null: false,
        may_have_nulls: true,
        has_nan: Some(false),
        max_is_exact: true,
        distinct: None,
    };
    /// A chunk that holds nothing but NULL.
    pub const ALL_NULL: Self = Self {
        is_all_null: true,
        ..Self::UNKNOWN
    };

    /// Whether it says where its values lie.
    pub fn is_known(&self) -> bool {
        self.is_all_null || (self.min.is_some() && self.max.is_some())
    }
}

impl Bound<'_> {
    /// A DOUBLE.
    pub fn double(value: f64) -> Self {
        Self::Bits(ValueType::Float { bits: 64 }, value.to_bits().into())
    }

    /// Whether one cast can read both.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bits(own, _), Self::Bits(other, _)) => own == other,
            (Self::Text(_), Self::Text(_)) | (Self::Blob(_), Self::Blob(_)) => true,
            _ => false,
        }
    }
}

impl LeafType {
    /// One of the statistics of a row group.
    pub fn group_chunk(self, bounds: Bounds<'_>, stored: Stored) -> Chunk<'_> {
        let [min, max] = match stored {
            Stored::Values => return self.chunk(bounds),
            Stored::BoxX => bounds.extent.map(|extent| [extent.xmin, extent.xmax]),
            Stored::BoxY => bounds.extent.map(|extent| [extent.ymin, extent.ymax]),
        }
        .map_or_default(|sides| sides.map(|side| Some(Bound::double(side))));
        Chunk {
            min,
            max,
            is_all_null: bounds.is_all_null,
            // Some writers count no NULLs in a geometry. That says nothing against the layout.
            may_have_nulls: bounds.nulls.is_some_and(|nulls| nulls > 0),
            ..Chunk::UNKNOWN
        }
    }

    /// The statistics of a page. Only those of its group tell of NaN.
    pub fn page_chunk(self, bounds: Bounds<'_>) -> Chunk<'_> {
        Chunk {
            has_nan: Some(false),
            ..self.chunk(bounds)
        }
    }

    fn chunk(self, bounds: Bounds<'_>) -> Chunk<'_> {
        let [min, max] = bounds
            .ends
            .map_or_default(|ends| ends.map(|end| self.bound(end)));
        Chunk {
            min,
            max,
            is_all_null: bounds.is_all_null,
            may_have_nulls: bounds.nulls != Some(0),
            has_nan: bounds.nans.map(|count| count != 0),
            max_is_exact: bounds.max_is_exact,
            distinct: bounds.distinct,
        }
    }

    /// `None` for bytes that are no usable value of the type, as in a damaged file.
    fn bound(self, plain: &[u8]) -> Option<Bound<'_>> {
        use ValueType::*;
        let integer = || {
            self.value_type
                .integer(plain, &parquet_io::Stored::empty(self.physical))
        };
        let bits = match self.value_type {
            Text | Json => return Some(Bound::Text(plain)),
            Binary | Geometry => return Some(Bound::Blob(plain)),
            Null | Int96 | Interval => return None,
            Boolean => (*plain.first()? != 0).into(),
            Uuid => i128::from_be_bytes(plain.try_into().ok()?) ^ i128::MIN,
            // DuckDB's scan makes no use of an infinite bound.
            Float { bits: 16 } => Some(f16::from_le_bytes(plain.try_into().ok()?))
                .filter(|value| value.is_finite())?
                .to_f32()
                .to_bits()
                .into(),
            Float { bits: 32 } => Some(f32::from_le_bytes(*plain.first_chunk()?))
                .filter(|value| value.is_finite())?
                .to_bits()
                .into(),
            Float { .. } => Some(f64::from_le_bytes(*plain.first_chunk()?))
                .filter(|value| value.is_finite())?
                .to_bits()
                .into(),
            Decimal { digits: 39.., .. } => self.rounded(plain)?.to_bits().into(),
            Decimal { digits, .. } => {
                integer().filter(|value| value.unsigned_abs() < 10u128.pow(digits.max(0) as u32))?
            }
            Time { unit, .. } => {
                integer().filter(|time| (0..=DAY_NANOS / unit as i128).contains(time))?
                    * steps_read(unit)
            }
            // The ends of the range are the infinities.
            Timestamp { unit, .. } => {
                (integer()? * steps_read(unit)).clamp(-i128::from(i64::MAX), i64::MAX.into())
            }
            Integer { .. } | Date | Duration(_) => integer()?,
        };
        Some(Bound::Bits(self.value_type, bits))
    }

    /// A DECIMAL that is too wide for DuckDB, which reads it as a DOUBLE.
    fn rounded(self, plain: &[u8]) -> Option<f64> {
        let mut values = parquet_io::Stored::empty(self.physical);
        values.push_plain(plain);
        match self.value_type.ordered(&values)? {
            Data::Float(rounded) => Some(rounded.first()?.get()),
            _ => None,
        }
    }
}

/// DuckDB reads milliseconds as microseconds.
fn steps_read(unit: Unit) -> i128 {
    (unit as i128 / Unit::Micros as i128).max(1)
}
