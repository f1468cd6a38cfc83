//! The SQL types that plain keys are made of.

use std::borrow::Cow;
use std::fmt::Display;

use crate::curve::{Curve, Shape, ShapeError, Storage, Width, Word};
use crate::host::{Batch, Column, Error, Factory, Result, Type, TypeId};
use crate::{bail, with_word};

const SUPPORTED: &str = "integers of up to 64 bits, FLOAT, DOUBLE, DECIMAL of up to 18 digits, BOOLEAN, ENUM, dates, \
                         times and timestamps";

/// A type whose stored bits become the cell.
#[derive(Clone)]
pub struct Coordinate {
    pub of: Type,
    pub storage: Storage,
    pub width: Width,
}

impl Coordinate {
    /// Refuses a type that has no key.
    pub fn new(of: &Type) -> Result<Self> {
        let storage = match of.id() {
            TypeId::Float | TypeId::Double => Storage::Float,
            TypeId::Boolean | TypeId::Enum => Storage::Unsigned,
            id if id.is_unsigned() => Storage::Unsigned,
            _ => Storage::Signed,
        };
        match of.width()? {
            Some(width) if width <= Width::U64 => Ok(Self {
                of: of.clone(),
                storage,
                width,
            }),
            _ if of.id() == TypeId::Geometry => {
                bail!(
                    "a GEOMETRY needs a grid; use hilbert_encode_bounded or morton_encode_bounded"
                )
            }
            _ => bail!(
                "{of} is not a coordinate type; use {SUPPORTED}, or sort other types by lindel_key"
            ),
        }
    }

    /// The type that DuckDB casts all of `types` to.
    pub fn common(factory: Factory, types: &[Type]) -> Result<Self> {
        use TypeId::{
            Date, Timestamp, TimestampMs, TimestampNs, TimestampS, TimestampTz, TimestampTzNs,
        };
        let mut typed: Vec<Type> = types
            .iter()
            .filter(|of| of.id() != TypeId::Null)
            .cloned()
            .collect();
        typed.dedup();
        let names = || {
            typed
                .iter()
                .map(Type::to_string)
                .collect::<Vec<_>>()
                .join(" and ")
        };
        let has = |ids: &[TypeId]| typed.iter().any(|of| ids.contains(&of.id()));
        if has(&[TimestampTz, TimestampTzNs])
            && has(&[Date, TimestampS, TimestampMs, Timestamp, TimestampNs])
        {
            bail!(
                "mixing {} would make keys depend on the time zone setting; convert with AT TIME ZONE",
                names()
            );
        }
        let common = match &typed[..] {
            [] => return Self::new(&factory.plain(TypeId::Integer)?),
            [only] => return Self::new(only),
            _ => factory.common(&typed).and_then(|common| Self::new(&common)),
        };
        let Ok(common) = common else {
            bail!(
                "{} have no common coordinate type; cast them to one, or sort unlike types by lindel_key",
                names()
            );
        };
        Ok(common)
    }

    /// The shape of points with `dims` such coordinates.
    pub fn shape(&self, curve: Curve, dims: usize) -> Result<Shape> {
        Shape::new(dims, self.width.bits()).map_err(|error| match error {
            ShapeError::KeyTooWide { dims, bits } => Error::new(format_args!(
                "{dims} coordinates of {} need {} bits, past the limit of 128 a key; cast to a narrower type, or use \
                 {}_encode_bounded or lindel_key",
                self.of,
                dims * bits as usize,
                curve.name()
            )),
            error => error.into(),
        })
    }

    /// A column as this type. A FLOAT or DOUBLE would round some numbers to one value, and those are refused.
    pub fn cast<'a>(&self, batch: &Batch, column: Column<'a>) -> Result<Column<'a>> {
        let (cast, from) = (column.clone().cast(&self.of)?, column.sql_type());
        let (bits, digits) = match self.of.id() {
            TypeId::Float => (f32::MANTISSA_DIGITS, f32::DIGITS),
            TypeId::Double => (f64::MANTISSA_DIGITS, f64::DIGITS),
            _ => return Ok(cast),
        };
        // Every number below this keeps a value of its own.
        let safe = match from.id() {
            TypeId::Decimal => 10f64.powi(digits as i32 - from.decimal_digits()?.1 as i32),
            id if id.is_integer() => 2f64.powi(bits as i32),
            _ => return Ok(cast),
        };
        let first_large = match self.of.id() {
            TypeId::Float => batch.find_bad(&cast.values::<f32>()?, move |value| {
                value.abs() >= safe as f32
            }),
            _ => batch.find_bad(&cast.values::<f64>()?, move |value| value.abs() >= safe),
        };
        if first_large.is_none() {
            return Ok(cast);
        }
        let rounded = |what: &dyn Display| {
            Error::new(format_args!(
                "{what} would be rounded to {}, the common type of the coordinates, and share its key with other \
                 values; cast each coordinate to the type that you mean",
                self.of
            ))
        };
        let back = cast
            .clone()
            .cast(from)
            .map_err(|_| rounded(&format_args!("a value at the limit of {from}")))?;
        with_word!(from.width()?.expect("numbers have a width"), W => {
            let (before, after) = (column.values::<W>()?, back.values::<W>()?);
            match batch.live_rows().find(|&row| before[row] != after[row]) {
                Some(row) => Err(rounded(&format_args!("the {from} {}", column.value(row)?))),
                None => Ok(cast),
            }
        })
    }

    /// The cells of a column of this type; `C` is the word of its width.
    pub fn cells<'a, C: Word>(&self, column: &Column<'a>) -> Result<Cow<'a, [C]>> {
        let mut words = column.values()?;
        if self.storage != Storage::Unsigned {
            self.storage.to_cells(words.to_mut());
        }
        Ok(words)
    }

    /// The cells that are values of the type, if not all are.
    pub fn valid_cells<C: Word>(&self) -> Result<Option<ValidCells<C>>> {
        const DAY: i64 = 86_400;
        // DuckDB reads coarser timestamps through microseconds, which have to fit 64 bits.
        let coarse = |micros: i64| (i64::MIN / micros, i64::MAX / micros, true);
        let (first, last, has_infinities) = match self.of.id() {
            TypeId::Boolean => (0, 1, false),
            TypeId::Enum if self.of.member_count()? == 0 => (1, 0, false),
            TypeId::Enum => (0, self.of.member_count()? as i64 - 1, false),
            TypeId::Decimal => {
                let largest = 10i64.pow(self.of.decimal_digits()?.0) - 1;
                (-largest, largest, false)
            }
            // The one integer below -infinity is no time.
            TypeId::Date => (-i64::from(i32::MAX), i32::MAX.into(), false),
            TypeId::Timestamp
            | TypeId::TimestampNs
            | TypeId::TimestampTz
            | TypeId::TimestampTzNs => (-i64::MAX, i64::MAX, false),
            TypeId::Time => (0, DAY * 1_000_000, false),
            TypeId::TimeNs => (0, DAY * 1_000_000_000, false),
            TypeId::TimestampS => coarse(1_000_000),
            TypeId::TimestampMs => coarse(1_000),
            _ => return Ok(None),
        };
        let cell = |stored: i64| self.storage.cell(C::from_low_bits(stored as u128));
        let infinities = has_infinities.then(|| [cell(-i64::MAX), cell(i64::MAX)]);
        Ok(Some(ValidCells {
            first: cell(first),
            last: cell(last),
            infinities,
        }))
    }
}

#[derive(Clone, Copy)]
pub struct ValidCells<C> {
    first: C,
    last: C,
    infinities: Option<[C; 2]>,
}

impl<C: Word> ValidCells<C> {
    #[inline(always)]
    pub fn contains(&self, cell: C) -> bool {
        let infinite = self
            .infinities
            .is_some_and(|[low, high]| (cell == low) | (cell == high));
        (self.first <= cell) & (cell <= self.last) | infinite
    }
}
