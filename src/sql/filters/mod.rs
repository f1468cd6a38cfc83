//! Reads filters against the columns of a source, with DuckDB's own casts for their constants.

use chrono::{DateTime, NaiveDateTime, Utc};

use crate::bail;
use crate::filters::{self, Axis, Domain, Field, Log, Names, Source};
use crate::geometry::{Outline, outline};
use crate::host::{Bind, Column, Error, Factory, Result, Type, TypeId};
use crate::pruning::{Float, Ordinal, Part};
use crate::sql::values::{axis_type, read_values};

/// A log, and the columns that it was read against.
pub struct Filters {
    /// The columns, with each struct replaced by its fields. The log's axes refer to these.
    pub fields: Vec<Field>,
    /// The type of each. Terms hold values as [`read_values`] gives them for it, or DOUBLEs for a geometry.
    pub types: Vec<Type>,
    pub log: Log,
}

/// Reads conditions and statements. `columns` has the path and the type of each column, or of each field of a struct.
pub fn read_filters(
    factory: Factory,
    texts: &[&str],
    names: &Names,
    columns: &[(Vec<String>, Type)],
) -> Result<Filters> {
    let (mut fields, mut types) = (Vec::new(), Vec::new());
    let mut pending: Vec<_> = columns.iter().rev().cloned().collect();
    while let Some((path, logical_type)) = pending.pop() {
        if logical_type.id() == TypeId::Struct {
            let members = logical_type.fields()?.into_iter().rev();
            pending.extend(members.map(|(name, member)| ([&path[..], &[name]].concat(), member)));
        } else {
            fields.push(Field {
                path,
                domain: domain(&logical_type)?,
            });
            types.push(logical_type);
        }
    }
    let source = Source {
        names,
        fields: &fields,
        now: local_time(factory)?,
        threads: threads(factory)?,
    };
    let log = filters::read(texts, &source, |axis, texts| {
        cast(factory, texts, axis, &types[axis.field])
    })?;
    Ok(Filters { fields, types, log })
}

/// The texts in one row of an argument that is a text or a list of them. NULLs, which logs have, stand as empty texts.
pub fn filter_texts<'a>(argument: &Column<'a>, row: usize) -> Result<Vec<&'a str>> {
    let text = |column: &Column<'a>, row| {
        let bytes = if column.is_null(row) {
            None
        } else {
            column.bytes(row)
        };
        Ok::<_, Error>(std::str::from_utf8(bytes.unwrap_or_default())?)
    };
    if !is_list_of_texts(argument.sql_type())? {
        return Ok(vec![text(argument, row)?]);
    }
    let list = argument.list(row)?;
    list.iter()
        .flat_map(|list| (0..list.len()).map(|row| text(list, row)))
        .collect()
}

/// The same for an argument that is a constant.
pub fn constant_filter_texts(bind: &Bind, index: usize) -> Result<Vec<String>> {
    let argument = bind.constant(index)?;
    let values = if is_list_of_texts(&bind.types[index])? {
        argument.children()?
    } else {
        vec![argument]
    };
    Ok(values
        .iter()
        .map(|value| {
            if value.is_null() {
                String::new()
            } else {
                value.to_string()
            }
        })
        .collect())
}

/// Refuses anything but such a list or one text.
fn is_list_of_texts(given: &Type) -> Result<bool> {
    let is_list = given.id() == TypeId::List;
    if !matches!(
        if is_list {
            given.element()?.id()
        } else {
            given.id()
        },
        TypeId::Varchar | TypeId::Null
    ) {
        bail!(
            "the filters are {given}; pass SQL as a text or a list of texts, such as ['shop = 7']"
        );
    }
    Ok(is_list)
}

fn domain(logical_type: &Type) -> Result<Domain> {
    let timestamp = |digits, is_zoned| Domain::Timestamp { digits, is_zoned };
    Ok(match logical_type.id() {
        id if id.is_integer() => Domain::Exact { scale: 0 },
        TypeId::Decimal => Domain::Exact {
            scale: logical_type.decimal_digits()?.1,
        },
        TypeId::Boolean => Domain::Boolean,
        TypeId::Float => Domain::Float,
        TypeId::Double => Domain::Double,
        TypeId::Date => Domain::Date,
        TypeId::TimestampS => timestamp(0, false),
        TypeId::TimestampMs => timestamp(3, false),
        TypeId::Timestamp => timestamp(6, false),
        TypeId::TimestampNs => timestamp(9, false),
        TypeId::TimestampTz => timestamp(6, true),
        TypeId::TimestampTzNs => timestamp(9, true),
        TypeId::Varchar => Domain::Text,
        TypeId::Enum => Domain::Enum,
        TypeId::Geometry => Domain::Geometry,
        _ if axis_type(logical_type).is_ok() => Domain::Other,
        _ => Domain::Unordered,
    })
}

/// The threads that the user lets DuckDB have.
pub fn threads(factory: Factory) -> Result<usize> {
    Ok(usize::try_from(factory.setting("threads")?.integer()?)?)
}

/// The time now, as a clock in the session's time zone shows it.
fn local_time(factory: Factory) -> Result<NaiveDateTime> {
    let now = format!("{}+00", Utc::now().naive_utc());
    let types = [
        &factory.plain(TypeId::TimestampTz)?,
        &factory.plain(TypeId::Timestamp)?,
    ];
    let microseconds = factory.cast_texts(&[&now], &types, |column| {
        Ok(column.values::<i64>()?.into_owned())
    })?;
    Ok(DateTime::from_timestamp_micros(microseconds[0])
        .unwrap_or_default()
        .naive_utc())
}

fn cast(
    factory: Factory,
    texts: &[&str],
    axis: Axis,
    logical_type: &Type,
) -> Result<Vec<Option<[Ordinal; 2]>>> {
    // A constant may lie beyond the column's own type. The widest of its family gives the same ordinals.
    let widest = match logical_type.id() {
        id if id.is_integer() || id == TypeId::Decimal => {
            factory.parse(&axis_type(logical_type)?.name)?
        }
        TypeId::Geometry => factory.plain(TypeId::Geometry)?,
        // A constant need not be valid as a whole, if the column is JSON say.
        TypeId::Varchar => factory.plain(TypeId::Varchar)?,
        _ => logical_type.clone(),
    };
    let read = |column: &Column| {
        if axis.part == Part::Value {
            let values = read_values(column)?;
            return Ok((0..values.len())
                .map(|row| values.get(row).map(|value| [value.clone(), value]))
                .collect());
        }
        let ends = |row| {
            let bbox = column
                .bytes(row)
                .and_then(|wkb| outline(wkb).ok())
                .and_then(Outline::bbox)?;
            let ends = if axis.part == Part::X {
                [bbox.xmin, bbox.xmax]
            } else {
                [bbox.ymin, bbox.ymax]
            };
            Some(ends.map(|end| Ordinal::Float(Float::new(end))))
        };
        Ok((0..column.len()).map(ends).collect())
    };
    // One text that does not cast fails its whole batch, whose texts are then tried one by one.
    let together = |texts: &[&str]| factory.cast_texts(texts, &[&widest], read).ok();
    let alone = |text: &&str| together(&[text])?.pop()?;
    Ok(texts
        .chunks(256)
        .flat_map(|texts| together(texts).unwrap_or_else(|| texts.iter().map(alone).collect()))
        .collect())
}
