//! From a bound, or the text of a value, to its place in the order of a SQL type.

use super::chunk::Bound;
use crate::host::{Column, Factory, Result, Type, TypeId};
use crate::parquet_io::ValueType;
use crate::pruning::Ordinal;
use crate::sql::values::{axis_type, read_values};

/// Whether values of this type have a minimum and a maximum. So has a column that can hold only NULL.
pub fn is_ordered(logical_type: &Type) -> bool {
    logical_type.id() == TypeId::Null
        || (logical_type.id() != TypeId::Geometry && axis_type(logical_type).is_ok())
}

/// The type in which DuckDB would compare these, if there is one that keeps the order of each.
pub fn comparable(factory: Factory, types: &[Type]) -> Option<Type> {
    let common = factory.common(types).ok()?;
    let keeps_order =
        |own: &Type| own.id() == TypeId::Null || own.id().is_bytes() == common.id().is_bytes();
    (types.iter().all(keeps_order) && is_ordered(&common)).then_some(common)
}

/// Reads texts as their own type, and places them in the order of `common`.
pub fn ordinals(
    factory: Factory,
    texts: &[&[u8]],
    own: &Type,
    common: &Type,
) -> Result<Vec<Ordinal>> {
    if own.id() == TypeId::Varchar && common.id().is_bytes() {
        // No cast, since a string that was cut short is not valid as JSON, say.
        return Ok(texts
            .iter()
            .map(|&text| Ordinal::Text(text.into()))
            .collect());
    }
    let texts = texts
        .iter()
        .map(|text| str::from_utf8(text))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    factory.cast_texts(&texts, &[own, common], read_ordinals)
}

/// The same for bounds. `own` is the type of those that are texts.
pub fn bound_ordinals(
    factory: Factory,
    bounds: &[Bound],
    own: &Type,
    common: &Type,
) -> Result<Vec<Ordinal>> {
    let mut placed = Vec::with_capacity(bounds.len());
    for run in bounds.chunk_by(Bound::is_like) {
        let bytes = run.iter().filter_map(|bound| match *bound {
            Bound::Text(bytes) | Bound::Blob(bytes) => Some(bytes),
            Bound::Bits(..) => None,
        });
        match run[0] {
            Bound::Text(_) => {
                placed.extend(ordinals(factory, &bytes.collect::<Vec<_>>(), own, common)?)
            }
            Bound::Blob(_) => placed.extend(bytes.map(|bytes| Ordinal::Text(bytes.into()))),
            Bound::Bits(from, _) => {
                placed.extend(cast_bits(factory, run, from, common, read_ordinals)?)
            }
        }
    }
    Ok(placed)
}

/// Bounds as DuckDB casts them to text.
pub fn bound_texts(factory: Factory, bounds: &[Bound]) -> Result<Vec<String>> {
    let varchar = factory.plain(TypeId::Varchar)?;
    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let read = |column: &Column| {
        Ok((0..column.len())
            .map(|row| column.bytes(row).map_or_default(lossy))
            .collect())
    };
    let mut texts = Vec::with_capacity(bounds.len());
    for run in bounds.chunk_by(|a, b| matches!(a, Bound::Bits(..)) && a.is_like(b)) {
        match run[0] {
            Bound::Text(text) => texts.push(lossy(text)),
            Bound::Blob(bytes) => texts.push(blob_text(bytes)),
            // An instant is shown in UTC, whatever the connection's time zone.
            Bound::Bits(ValueType::Timestamp { unit, is_utc: true }, _) => {
                let times = cast_bits(
                    factory,
                    run,
                    ValueType::Timestamp {
                        unit,
                        is_utc: false,
                    },
                    &varchar,
                    read,
                )?;
                texts.extend(times.into_iter().map(|time| {
                    if time.ends_with("infinity") {
                        time
                    } else {
                        time + "+00"
                    }
                }));
            }
            Bound::Bits(from, _) => texts.extend(cast_bits(factory, run, from, &varchar, read)?),
        }
    }
    Ok(texts)
}

/// Casts a run of [`Bound::Bits`] of one type.
fn cast_bits<T>(
    factory: Factory,
    run: &[Bound],
    from: ValueType,
    to: &Type,
    read: impl Fn(&Column) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let bits = run.iter().filter_map(|bound| {
        if let Bound::Bits(_, bits) = *bound {
            Some(bits)
        } else {
            None
        }
    });
    factory.cast_stored(
        &bits.collect::<Vec<_>>(),
        &factory.parse(&from.sql_name())?,
        to,
        read,
    )
}

fn read_ordinals(column: &Column) -> Result<Vec<Ordinal>> {
    let values = read_values(column)?;
    (0..values.len())
        .map(|row| values.get(row).ok_or_else(super::digest::misuse))
        .collect()
}

fn blob_text(bytes: &[u8]) -> String {
    let spelt = |&byte: &u8| match byte {
        b' '..=b'~' if !br#"\'""#.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02X}"),
    };
    bytes.iter().map(spelt).collect()
}

/// The collation that a VARCHAR type was declared with.
pub fn collation(logical_type: &Type) -> Result<Option<String>> {
    Ok(if logical_type.id() == TypeId::Varchar {
        logical_type.labels()?.pop()
    } else {
        None
    })
}

/// Whether strings sort by their bytes under this collation, as their statistics do.
pub fn is_binary(collation: &str) -> bool {
    ["", "binary", "c", "posix"]
        .iter()
        .any(|binary| collation.eq_ignore_ascii_case(binary))
}
