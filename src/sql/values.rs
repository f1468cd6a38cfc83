//! The one map from a SQL type to ordered values.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::curve::{Storage, Width, Word};
use crate::host::{Column, Result, Type, TypeId};
use crate::pruning::{AxisType, Data, Float, Kind, Values};
use crate::{bail, vectorised, with_word};

/// What an axis of this type is like, or why there can be none. The names are stored in models, so they are lindel's own and never change.
pub fn axis_type(logical_type: &Type) -> Result<AxisType> {
    use TypeId::*;
    let (name, kind): (Cow<str>, _) = match logical_type.id() {
        TinyInt | SmallInt | Integer | BigInt | UTinyInt | USmallInt | UInteger => {
            ("BIGINT".into(), Kind::Integer)
        }
        UBigInt => ("UBIGINT".into(), Kind::Integer),
        HugeInt => ("HUGEINT".into(), Kind::Wide),
        UHugeInt => ("UHUGEINT".into(), Kind::Wide),
        Float | Double => ("DOUBLE".into(), Kind::Float),
        Decimal => match logical_type.decimal_digits()? {
            (..=18, scale) => (format!("DECIMAL(18,{scale})").into(), Kind::Integer),
            (_, scale) => (format!("DECIMAL(38,{scale})").into(), Kind::Wide),
        },
        Boolean => ("BOOLEAN".into(), Kind::Integer),
        Enum => {
            let hash = logical_type
                .labels()?
                .iter()
                .fold(0, |hash, label| xxh3_64_with_seed(label.as_bytes(), hash));
            (format!("ENUM#{hash:016x}").into(), Kind::Integer)
        }
        Date => ("DATE".into(), Kind::Integer),
        Time => ("TIME".into(), Kind::Integer),
        TimeNs => ("TIME_NS".into(), Kind::Integer),
        TimestampS => ("TIMESTAMP_S".into(), Kind::Integer),
        TimestampMs => ("TIMESTAMP_MS".into(), Kind::Integer),
        Timestamp => ("TIMESTAMP".into(), Kind::Integer),
        TimestampNs => ("TIMESTAMP_NS".into(), Kind::Integer),
        TimestampTz => ("TIMESTAMPTZ".into(), Kind::Integer),
        TimestampTzNs => ("TIMESTAMPTZ_NS".into(), Kind::Integer),
        Uuid => ("UUID".into(), Kind::Wide),
        Varchar => ("VARCHAR".into(), Kind::Text),
        Blob => ("BLOB".into(), Kind::Text),
        Geometry => ("GEOMETRY".into(), Kind::Float),
        _ => bail!(
            "cannot cluster by {logical_type}; derive a column from it that is a number, DATE, TIME, timestamp, BOOLEAN, ENUM, \
             UUID, VARCHAR, BLOB or GEOMETRY"
        ),
    };
    Ok(AxisType {
        name: name.into_owned(),
        kind,
        is_categorical: matches!(logical_type.id(), Enum | Uuid | Varchar | Blob),
    })
}

/// A column of a type that [`axis_type`] accepts, other than GEOMETRY.
pub fn read_values<'a>(column: &Column<'a>) -> Result<Values<'a>> {
    Ok(Values::new(read_data(column)?, column.null_rows()))
}

fn read_data<'a>(column: &Column<'a>) -> Result<Data<'a>> {
    let id = column.sql_type().id();
    let is_signed = !(id.is_unsigned() || matches!(id, TypeId::Boolean | TypeId::Enum));
    Ok(match (id, column.sql_type().width()?) {
        (_, None) => Data::Text(
            (0..column.len())
                .map(|row| column.bytes(row).unwrap_or_default().into())
                .collect(),
        ),
        (TypeId::Float, _) => Data::Float(convert(&column.values()?, |value: f32| {
            Float::new(value.into())
        })),
        (TypeId::Double, _) => Data::Float(convert(&column.values()?, Float::new)),
        (TypeId::UBigInt, _) => Data::Integer(column.values()?.into_owned()),
        (TypeId::UHugeInt, _) => Data::Wide(column.values()?.into_owned()),
        (_, Some(Width::U128)) => Data::Wide(Storage::Signed.cells(&column.values()?)),
        (_, Some(width)) => {
            // Shifting up and back extends the sign.
            let spare = if is_signed {
                u64::BITS - width.bits()
            } else {
                0
            };
            let as_bigint =
                move |word: u64| Storage::Signed.cell(((word << spare) as i64 >> spare) as u64);
            Data::Integer(
                with_word!(width, W => convert(&column.values()?, move |word: W| as_bigint(word.to_u128() as u64))),
            )
        }
    })
}

/// Maps a slice with vector instructions.
pub fn convert<A: Copy, B: Clone + Default>(
    values: &[A],
    convert: impl Fn(A) -> B + Copy,
) -> Vec<B> {
    let mut converted = vec![B::default(); values.len()];
    vectorised!(
        converted
            .iter_mut()
            .zip(values)
            .for_each(|(slot, &value)| *slot = convert(value))
    );
    converted
}
