//! The Parquet field that holds the values of a SQL type. It is the one that DuckDB's own COPY would choose.

use crate::bail;
use crate::host::{Result, Type, TypeId};
use crate::parquet_io::{Field, Unit, ValueType};
use crate::sql::names::quote_identifier;

/// For a column of this name. A type that Parquet would round is refused.
pub fn field_of(name: &str, sql_type: &Type) -> Result<Field> {
    match sql_type.id() {
        // GeoParquet's key declares it, which more readers know than Parquet's own type.
        TypeId::Geometry => Ok(Field::leaf(name, ValueType::Geometry)),
        _ => part_of(name, sql_type, (name, sql_type)),
    }
}

/// `column` is the whole, for errors.
fn part_of(name: &str, sql_type: &Type, column: (&str, &Type)) -> Result<Field> {
    let inner = |name, index: usize| part_of(name, &sql_type.inner_types()?[index], column);
    Ok(match sql_type.id() {
        TypeId::HugeInt | TypeId::UHugeInt => bail!(
            "the column \"{}\" is {}, and Parquet would round such integers to DOUBLE; cast it in a view, to DECIMAL(38, 0) \
             or VARCHAR, or a key to UUID",
            column.0,
            column.1
        ),
        TypeId::List | TypeId::Array => Field::list(name, inner("element", 0)?),
        TypeId::Map => Field::map(name, inner("key", 0)?, inner("value", 1)?),
        TypeId::Variant => Field::variant(name, None),
        TypeId::Geometry => Field::native_geometry(name, crs_of(sql_type)),
        TypeId::Struct | TypeId::Tuple | TypeId::Union => {
            let tag = ValueType::Integer {
                bits: 8,
                is_signed: false,
            };
            let mut fields = Vec::from_iter(
                (sql_type.id() == TypeId::Union).then(|| Field::leaf("element1", tag)),
            );
            for (own, field_type) in sql_type.fields()? {
                let own = if own.is_empty() {
                    format!("element{}", fields.len() + 1)
                } else {
                    own
                };
                fields.push(part_of(&own, &field_type, column)?);
            }
            if fields.is_empty() {
                bail!(
                    "the column \"{}\" is {}, and Parquet has no struct without fields; leave it out in a view",
                    column.0,
                    column.1
                );
            }
            Field::group(name, fields)
        }
        _ => Field::leaf(name, value_type_of(sql_type)?),
    })
}

/// What Parquet has no type for is stored as its text.
fn value_type_of(sql_type: &Type) -> Result<ValueType> {
    let timestamp = |unit, is_utc| ValueType::Timestamp { unit, is_utc };
    Ok(match sql_type.id() {
        TypeId::Null => ValueType::Null,
        TypeId::Boolean => ValueType::Boolean,
        id if id.is_integer() => ValueType::Integer {
            bits: sql_type.width()?.map_or_default(|width| width.bits() as u8),
            is_signed: id.is_signed(),
        },
        TypeId::Float => ValueType::Float { bits: 32 },
        TypeId::Double => ValueType::Float { bits: 64 },
        TypeId::Decimal => sql_type
            .decimal_digits()
            .map(|(digits, scale)| ValueType::Decimal {
                digits: digits as i32,
                scale: scale as i32,
            })?,
        TypeId::Date => ValueType::Date,
        TypeId::Time => ValueType::Time {
            unit: Unit::Micros,
            is_utc: false,
        },
        TypeId::TimeTz => ValueType::Time {
            unit: Unit::Micros,
            is_utc: true,
        },
        TypeId::TimeNs => ValueType::Time {
            unit: Unit::Nanos,
            is_utc: false,
        },
        TypeId::TimestampS | TypeId::Timestamp => timestamp(Unit::Micros, false),
        TypeId::TimestampMs => timestamp(Unit::Millis, false),
        TypeId::TimestampNs => timestamp(Unit::Nanos, false),
        TypeId::TimestampTz => timestamp(Unit::Micros, true),
        TypeId::TimestampTzNs => timestamp(Unit::Nanos, true),
        TypeId::Interval => ValueType::Interval,
        TypeId::Uuid => ValueType::Uuid,
        TypeId::Blob => ValueType::Binary,
        TypeId::Varchar if sql_type.to_string() == "JSON" => ValueType::Json,
        _ => ValueType::Text,
    })
}

/// SQL for a value with each VARIANT in it in Parquet's form; `None` if it holds none.
pub fn with_parquet_variants(value: &str, sql_type: &Type) -> Result<Option<String>> {
    let each = |list: String, index: usize| -> Result<(String, bool)> {
        let changed = with_parquet_variants("__lindel_member", &sql_type.inner_types()?[index])?;
        Ok(changed.map_or((list.clone(), false), |member| {
            (
                format!("list_transform({list}, lambda __lindel_member: {member})"),
                true,
            )
        }))
    };
    let changed = match sql_type.id() {
        TypeId::Variant => Some(format!("variant_to_parquet_variant({value})")),
        TypeId::List | TypeId::Array => {
            each(value.into(), 0).map(|(list, is_changed)| is_changed.then_some(list))?
        }
        TypeId::Map => {
            let ((keys, has_keys), (values, has_values)) = (
                each(format!("map_keys({value})"), 0)?,
                each(format!("map_values({value})"), 1)?,
            );
            (has_keys || has_values).then(|| format!("map({keys}, {values})"))
        }
        id @ (TypeId::Struct | TypeId::Tuple | TypeId::Union) => {
            let mut members = Vec::from_iter(
                (id == TypeId::Union).then(|| format!("enum_code(union_tag({value}))::UTINYINT")),
            );
            let mut is_changed = false;
            for (place, (name, field_type)) in (1..).zip(sql_type.fields()?) {
                let member = match id {
                    TypeId::Union => format!("({value}).{}", quote_identifier(&name)),
                    _ => format!("struct_extract_at({value}, {place})"),
                };
                let changed = with_parquet_variants(&member, &field_type)?;
                is_changed |= changed.is_some();
                members.push(changed.unwrap_or(member));
            }
            is_changed.then(|| format!("row({})", members.join(", ")))
        }
        _ => None,
    };
    Ok(changed.map(|changed| format!("CASE WHEN {value} IS NOT NULL THEN {changed} END")))
}

/// DuckDB spells the type `GEOMETRY('…')`, with the CRS's id if it knows that, and otherwise with its definition.
pub fn crs_of(geometry: &Type) -> Option<String> {
    Some(
        geometry
            .to_string()
            .strip_prefix("GEOMETRY('")?
            .strip_suffix("')")?
            .replace("''", "'"),
    )
}
