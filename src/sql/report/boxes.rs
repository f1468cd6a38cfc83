//! Turns a box such as `{x: [1, 5], geom: 'POINT (1 2)'}` into a filter.

use std::ops::Bound::{self, Included, Unbounded};

use super::scanner::Axes;
use crate::bail;
use crate::geometry::{Bbox, Outline, outline};
use crate::host::{Column, Error, Factory, Result, Type, TypeId, Value};
use crate::pruning::{Filter, Float, Ordinal, Range, Term};
use crate::sql::keys::bounds::extent_fields;
use crate::sql::statistics::{Dataset, Lookup, collation, comparable, is_binary, ordinals};

/// Adds the axes that the box restricts, which is a struct.
pub fn box_filter(
    dataset: &Dataset,
    axes: &mut Axes,
    value: &Value,
    logical_type: &Type,
) -> Result<Filter<Ordinal>> {
    let mut terms = Vec::new();
    for (name, value, logical_type) in conditions("", value, logical_type)? {
        let lookup = Lookup::new(dataset, &name)?;
        if value.is_null() {
            bail!(
                "the value of \"{name}\" is NULL, which equals nothing; for its NULLs pass the filter as text, as in \
                 'x IS NULL', and for any value give [NULL, NULL]"
            );
        }
        let restrictions = match lookup.dims() {
            1 => Vec::from_iter(value_range(
                &lookup,
                dataset.factory,
                &value,
                &logical_type,
            )?),
            _ => geometry_ranges(&lookup, dataset.factory, &value, &logical_type)?,
        };
        for (axis, (common, ranges)) in restrictions.into_iter().enumerate() {
            terms.push(Term {
                axis: axes.push(&lookup, axis, &common)?,
                ranges,
                admits_null: false,
            });
        }
    }
    Ok(Filter { terms })
}

/// The values that pass on one axis, and the type in whose order they are.
type Restriction = (Type, Vec<Range<Ordinal>>);

/// The fields of a struct, and those of the structs within it under dotted names.
fn conditions(
    prefix: &str,
    filter: &Value,
    logical_type: &Type,
) -> Result<Vec<(String, Value, Type)>> {
    let mut found = Vec::new();
    for ((name, field_type), value) in logical_type.fields()?.into_iter().zip(filter.children()?) {
        match field_type.id() {
            TypeId::Struct if !value.is_null() && as_box(&value, &field_type).is_none() => found
                .extend(conditions(
                    &format!("{prefix}{name}."),
                    &value,
                    &field_type,
                )?),
            _ => found.push((format!("{prefix}{name}"), value, field_type)),
        }
    }
    Ok(found)
}

/// A struct of four numbers such as `lindel_bbox` gives, which would otherwise read as four equalities.
fn as_box(value: &Value, logical_type: &Type) -> Option<Bbox> {
    let numbers = value.children().ok()?;
    let [xmin, ymin, xmax, ymax] = extent_fields(logical_type)
        .ok()??
        .map(|at| numbers.get(at)?.double().ok());
    Some(Bbox {
        xmin: xmin?,
        ymin: ymin?,
        xmax: xmax?,
        ymax: ymax?,
    })
}

/// `None` if both ends are open, or one has a collation of its own, under which statistics say nothing.
fn value_range(
    lookup: &Lookup,
    factory: Factory,
    value: &Value,
    given: &Type,
) -> Result<Option<Restriction>> {
    let (name, column_type) = (lookup.name(), &lookup.common);
    let is_pair = matches!(given.id(), TypeId::List | TypeId::Array | TypeId::Tuple);
    let children = if is_pair {
        value.children()?
    } else {
        Vec::new()
    };
    let ends = match (given.id(), &children[..]) {
        (TypeId::List | TypeId::Array, [low, high]) => {
            [(low, given.element()?), (high, given.element()?)]
        }
        (TypeId::Tuple, [low, high]) => [
            (low, given.fields()?.remove(0).1),
            (high, given.fields()?.remove(1).1),
        ],
        _ if is_pair => {
            bail!(
                "the range of \"{name}\" is {value}; give two ends, [low, high], with NULL for an open one"
            )
        }
        _ => [(value, given.clone()), (value, given.clone())],
    };
    let is_collated = [collation(&ends[0].1)?, collation(&ends[1].1)?]
        .iter()
        .flatten()
        .any(|name| !is_binary(name));
    if ends.iter().all(|(end, _)| end.is_null())
        || (is_collated && column_type.id() == TypeId::Varchar)
    {
        return Ok(None);
    }
    // As in a WHERE clause, a string is read as the column's type.
    let is_text = |own: &Type| {
        matches!(own.id(), TypeId::Varchar | TypeId::Enum) && column_type.id() != TypeId::Null
    };
    let ends = ends.map(|(end, own)| {
        (!end.is_null()).then(|| {
            (
                end,
                if is_text(&own) {
                    column_type.clone()
                } else {
                    own
                },
            )
        })
    });
    let types: Vec<_> = ends
        .iter()
        .flatten()
        .map(|(_, own)| own)
        .chain([column_type])
        .cloned()
        .collect();
    let misfit = || {
        Error::new(format_args!(
            "the column \"{name}\" is {column_type}, which cannot be compared with {value} ({given}); give ends of its type"
        ))
    };
    let common = comparable(factory, &types).ok_or_else(misfit)?;
    let place = |(end, own): (&Value, Type)| match ordinals(
        factory,
        &[end.to_string().as_bytes()],
        &own,
        &common,
    ) {
        Ok(mut placed) => Ok(Included(placed.remove(0))),
        Err(_) => Err(misfit()),
    };
    let [low, high] = ends.map(|end| end.map_or(Ok(Unbounded), place));
    let range = Range {
        low: low?,
        high: high?,
    };
    // Ends that run backwards hold nothing, even where there are no statistics.
    let is_empty =
        matches!(&range, Range { low: Included(low), high: Included(high) } if low > high);
    Ok(Some((
        common,
        if is_empty && lookup.collation().is_none() {
            Vec::new()
        } else {
            vec![range]
        },
    )))
}

/// One for x and one for y.
fn geometry_ranges(
    lookup: &Lookup,
    factory: Factory,
    value: &Value,
    given: &Type,
) -> Result<Vec<Restriction>> {
    let read = |geometries: &Column| {
        Ok(vec![
            geometries
                .bytes(0)
                .map(outline)
                .transpose()?
                .and_then(Outline::bbox),
        ])
    };
    let boxes = match as_box(value, given) {
        Some(bbox) => Ok(vec![Some(bbox)]),
        None => factory.cast_texts(
            &[&value.to_string()],
            &[&factory.plain(TypeId::Geometry)?],
            read,
        ),
    };
    let name = lookup.name();
    let Ok(boxes) = boxes else {
        bail!(
            "the column \"{name}\" takes a geometry, not {value}; for ranges, name \"{name}.x\" and \"{name}.y\""
        );
    };
    let end = |value: f64| -> Bound<Ordinal> { Included(Ordinal::Float(Float::new(value))) };
    let range = |low, high| Range {
        low: end(low),
        high: end(high),
    };
    let ranges = match boxes[0] {
        // An empty geometry meets nothing.
        None => [Vec::new(), Vec::new()],
        Some(Bbox { ymin, ymax, .. }) if ymin > ymax => {
            bail!(
                "the box for \"{name}\" is {value}, whose ymin is above its ymax; only x may wrap, at the antimeridian"
            )
        }
        Some(Bbox {
            xmin,
            ymin,
            xmax,
            ymax,
        }) if xmin > xmax => [
            vec![range(f64::NEG_INFINITY, xmax), range(xmin, f64::INFINITY)],
            vec![range(ymin, ymax)],
        ],
        Some(Bbox {
            xmin,
            ymin,
            xmax,
            ymax,
        }) => [vec![range(xmin, xmax)], vec![range(ymin, ymax)]],
    };
    let double = factory.plain(TypeId::Double)?;
    Ok(ranges.map(|ranges| (double.clone(), ranges)).into())
}
