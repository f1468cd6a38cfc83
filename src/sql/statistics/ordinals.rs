//! From the text of a value to its place in the order of a SQL type.

use crate::host::{Factory, Result, Type, TypeId};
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
    factory.cast_texts(&texts, &[own, common], |column| {
        let values = read_values(column)?;
        (0..values.len())
            .map(|row| values.get(row).ok_or_else(super::digest::misuse))
            .collect()
    })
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
