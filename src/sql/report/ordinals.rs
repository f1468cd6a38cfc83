//! From the text of a value to its place in the order of a SQL type.

use crate::curve::Width;
use crate::host::{Column, Factory, Result, Type, TypeId};
use crate::report::Ordinal;

pub fn is_ordered(of: &Type) -> Result<bool> {
    Ok(of.width()?.is_some() || matches!(of.id(), TypeId::Varchar | TypeId::Blob))
}

/// The type in which DuckDB would compare these, if there is one that keeps the order of each.
pub fn comparable(factory: Factory, types: &[Type]) -> Option<Type> {
    let common = factory.common(types).ok()?;
    let keeps_order = |of: &Type| of.id() == TypeId::Null || of.id().is_bytes() == common.id().is_bytes();
    (types.iter().all(keeps_order) && is_ordered(&common).ok()?).then_some(common)
}

/// Reads texts as their own type, and places them in the order of `common`.
pub fn ordinals(factory: Factory, texts: &[&str], own: &Type, common: &Type) -> Result<Vec<Ordinal>> {
    if common.id() == TypeId::Varchar {
        // No cast, since a string that was cut short is not valid as JSON, say.
        return Ok(texts.iter().map(|text| Ordinal::Bytes(text.as_bytes().into())).collect());
    }
    factory.cast_texts(texts, &[own, common], read)
}

fn read(column: &Column) -> Result<Vec<Ordinal>> {
    use TypeId::{
        Blob, Date, Double, Float, Timestamp, TimestampMs, TimestampNs, TimestampS, TimestampTz, TimestampTzNs,
    };
    let id = column.sql_type().id();
    let (integers, infinity) = match (id, column.sql_type().width()?, id.is_unsigned()) {
        (Float, ..) => return Ok(widened::<f32, f64>(column)?.into_iter().map(Ordinal::of_float).collect()),
        (Double, ..) => return Ok(widened::<f64, f64>(column)?.into_iter().map(Ordinal::of_float).collect()),
        (Blob, ..) | (_, None, _) => {
            return Ok((0..column.len())
                .map(|row| Ordinal::Bytes(column.bytes(row).unwrap_or_default().into()))
                .collect());
        }
        (Date, ..) => (widened::<i32, _>(column)?, Some(i32::MAX.into())),
        (TimestampS | TimestampMs | Timestamp | TimestampNs | TimestampTz | TimestampTzNs, ..) => {
            (widened::<i64, _>(column)?, Some(i64::MAX.into()))
        }
        (_, Some(Width::U128), true) => {
            (column.values::<u128>()?.iter().map(|&value| i128::MIN.wrapping_add_unsigned(value)).collect(), None)
        }
        (_, Some(Width::U128), false) => (widened::<i128, _>(column)?, None),
        (_, Some(Width::U64), true) => (widened::<u64, _>(column)?, None),
        (_, Some(Width::U64), false) => (widened::<i64, _>(column)?, None),
        (_, Some(Width::U32), true) => (widened::<u32, _>(column)?, None),
        (_, Some(Width::U32), false) => (widened::<i32, _>(column)?, None),
        (_, Some(Width::U16), true) => (widened::<u16, _>(column)?, None),
        (_, Some(Width::U16), false) => (widened::<i16, _>(column)?, None),
        (_, Some(Width::U8), true) => (widened::<u8, _>(column)?, None),
        (_, Some(Width::U8), false) => (widened::<i8, _>(column)?, None),
    };
    let ordinal = |value: i128| match infinity {
        Some(infinity) if value == infinity => Ordinal::Infinity,
        Some(infinity) if -value == infinity => Ordinal::MinusInfinity,
        _ => Ordinal::Integer(value),
    };
    Ok(integers.into_iter().map(ordinal).collect())
}

fn widened<Stored: bytemuck::Pod + Into<Wide>, Wide>(column: &Column) -> Result<Vec<Wide>> {
    Ok(column.values::<Stored>()?.iter().map(|&value| value.into()).collect())
}
