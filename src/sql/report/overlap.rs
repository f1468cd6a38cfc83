//! Holds the box of `lindel_overlap` against the row groups.

use super::lookup::Lookup;
use super::ordinals::{comparable, ordinals};
use super::table::Call;
use crate::bail;
use crate::geometry::{Bbox, Outline, outline};
use crate::host::{Column, Error, Factory, Result, Type, TypeId, Value};
use crate::report::{Axis, Ordinal, Range};
use crate::sql::keys::bounds::extent_fields;

/// Whether each group has to be read.
pub fn groups_read(call: &Call) -> Result<Vec<bool>> {
    let &Call { ref footers, factory, request: ref filter, request_type: of } = call;
    if of.id() != TypeId::Struct || filter.is_null() {
        bail!("the box is {filter} ({of}); name each column and its range, as in {{x: [1, 5], y: [NULL, 7]}}");
    }
    let mut is_read = vec![true; footers.groups.len()];
    for (name, value, of) in conditions("", filter, of)? {
        let lookup = Lookup::new(footers, factory, &name)?;
        let ranges = match lookup.first.sources.len() {
            1 => vec![value_range(&lookup, factory, &value, &of)?],
            _ => geometry_ranges(&lookup, factory, &value, &of)?,
        };
        for (axis, range) in ranges {
            is_read.iter_mut().zip(&axis.spans).for_each(|(is_read, span)| *is_read &= span.is_read_by(&range));
        }
    }
    Ok(is_read)
}

/// The fields of a struct, and those of the structs within it under dotted names.
fn conditions(prefix: &str, filter: &Value, of: &Type) -> Result<Vec<(String, Value, Type)>> {
    let mut found = Vec::new();
    for ((name, of), value) in of.fields()?.into_iter().zip(filter.children()?) {
        match of.id() {
            TypeId::Struct if as_box(&value, &of).is_none() => {
                found.extend(conditions(&format!("{prefix}{name}."), &value, &of)?)
            }
            _ => found.push((format!("{prefix}{name}"), value, of)),
        }
    }
    Ok(found)
}

/// A struct of four numbers such as `lindel_bbox` gives, which would otherwise read as four equalities.
fn as_box(value: &Value, of: &Type) -> Option<Bbox> {
    let numbers = value.children().ok()?;
    let [xmin, ymin, xmax, ymax] = extent_fields(of).ok()??.map(|at| numbers.get(at)?.double().ok());
    Some(Bbox { xmin: xmin?, ymin: ymin?, xmax: xmax?, ymax: ymax? })
}

fn value_range<'a>(lookup: &Lookup<'a>, factory: Factory, value: &Value, of: &Type) -> Result<(Axis<'a>, Range)> {
    let (name, column_type) = (&lookup.first.name, &lookup.common);
    let children =
        if matches!(of.id(), TypeId::List | TypeId::Array | TypeId::Tuple) { value.children()? } else { vec![] };
    let ends = match (of.id(), &children[..]) {
        _ if value.is_null() => return Ok((lookup.axis(0, column_type)?, Range { low: None, high: None })),
        (TypeId::List | TypeId::Array, [low, high]) => [(low, of.element()?), (high, of.element()?)],
        (TypeId::Tuple, [low, high]) => [(low, of.fields()?.remove(0).1), (high, of.fields()?.remove(1).1)],
        (TypeId::List | TypeId::Array | TypeId::Tuple, _) => {
            bail!("the range of \"{name}\" is {value}; give two ends, [low, high], with NULL for an open one")
        }
        _ => [(value, of.clone()), (value, of.clone())],
    };
    // As in a WHERE clause, a string is read as the column's type.
    let is_text = |of: &Type| matches!(of.id(), TypeId::Varchar | TypeId::Enum) && column_type.id() != TypeId::Null;
    let ends =
        ends.map(|(end, of)| (!end.is_null()).then(|| (end, if is_text(&of) { column_type.clone() } else { of })));
    let types: Vec<_> = ends.iter().flatten().map(|(_, of)| of).chain([column_type]).cloned().collect();
    let misfit = || {
        Error::new(format_args!(
            "the column \"{name}\" is {column_type}, which cannot be compared with {value} ({of}); give ends of its type"
        ))
    };
    let common = comparable(factory, &types).ok_or_else(misfit)?;
    let place = |(end, of): (&Value, Type)| match ordinals(factory, &[&end.to_string()], &of, &common) {
        Ok(mut placed) => Ok(placed.remove(0)),
        Err(_) => Err(misfit()),
    };
    let [low, high] = ends.map(|end| end.map(place).transpose());
    Ok((lookup.axis(0, &common)?, Range { low: low?, high: high? }))
}

fn geometry_ranges<'a>(
    lookup: &Lookup<'a>,
    factory: Factory,
    value: &Value,
    of: &Type,
) -> Result<Vec<(Axis<'a>, Range)>> {
    if value.is_null() {
        return Ok(Vec::new());
    }
    let read = |geometries: &Column| Ok(vec![geometries.bytes(0).map(outline).transpose()?.and_then(Outline::bbox)]);
    let boxes = match as_box(value, of) {
        Some(bbox) => Ok(vec![Some(bbox)]),
        None => factory.cast_texts(&[&value.to_string()], &[&factory.plain(TypeId::Geometry)?], read),
    };
    let Ok(boxes) = boxes else {
        let name = &lookup.first.name;
        bail!("the column \"{name}\" takes a geometry, not {value}; for ranges, name \"{name}.x\" and \"{name}.y\"");
    };
    // An empty geometry has a box that runs backwards, and so meets nothing.
    let bbox = boxes[0].unwrap_or(Bbox::EMPTY);
    let double = factory.plain(TypeId::Double)?;
    let range = |(axis, ends): (usize, [f64; 2])| {
        let [low, high] = ends.map(|end| Some(Ordinal::of_float(end)));
        Ok((lookup.axis(axis, &double)?, Range { low, high }))
    };
    [[bbox.xmin, bbox.xmax], [bbox.ymin, bbox.ymax]].into_iter().enumerate().map(range).collect()
}
