//! `*_ranges`: the key ranges that cover a box of plain keys.

use super::lists::{
    check_budget, inverted, not_a_number, ranges_type, with_untyped_budget, write_ranges,
};
use crate::curve::{Curve, MAX_DIMS, Storage, Word};
use crate::host::{Bind, Column, Plan, Registry, Result, Signature, TypeId};
use crate::sql::keys::area::is_area;
use crate::sql::keys::coordinate::Coordinate;
use crate::sql::keys::point::{PointArg, check_field_order, refuse_surplus, with_surplus};
use crate::{bail, with_word};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let name = format!("{}_ranges", curve.name());
    let signature = Signature::new(
        &name,
        format!(
            "The smallest cover of a box by at most max_ranges (default 64) inclusive ranges (lo, hi) of the keys of \
             {}_encode. The corners have the type that was encoded; write numbers as fixed-size arrays.",
            curve.name()
        ),
        format!("{name}([2, 3]::UTINYINT[2], [5, 6]::UTINYINT[2])"),
    );
    let signature = with_surplus(with_untyped_budget(
        signature.untyped(&["min_point"]).omissible("max_point"),
    ));
    registry.list_and_table(signature, move |bind| plan(bind, curve))
}

fn plan(bind: &Bind, curve: Curve) -> Result<Plan> {
    const CORNERS: &str =
        "two corners of the type that was encoded, as in [2, 3]::INTEGER[2], [5, 6]::INTEGER[2]";
    refuse_surplus(bind, 3, CORNERS)?;
    if is_area(&bind.types[0])? {
        let curve = curve.name();
        bail!(
            "an area needs a grid; use {curve}_ranges_bounded, {curve}_ranges_latlon or {curve}_ranges_shape"
        );
    } else if bind.given_types()?[1].is_none() {
        bail!("max_point is missing; pass {CORNERS}");
    }
    let (coordinate, dims) = bind_corners(bind)?;
    check_budget(bind, 2)?;
    let shape = coordinate.shape(curve, dims)?;
    Ok(Plan::new(
        ranges_type(bind.factory, shape.key_width())?,
        move |batch, output| {
            let [minima, maxima] = [
                batch.arg(0)?.parts(dims, &coordinate.of)?,
                batch.arg(1)?.parts(dims, &coordinate.of)?,
            ];
            let sides = minima
                .into_iter()
                .zip(maxima)
                .map(|(min, max)| Side::read(&coordinate, [min, max]));
            let sides = sides.collect::<Result<Vec<_>>>()?;
            with_word!(shape.key_width(), K => write_ranges::<K>(batch, 2, output, |row, budget, covers| {
                let (mut min, mut max) = ([0; MAX_DIMS], [0; MAX_DIMS]);
                for (axis, side) in sides.iter().enumerate() {
                    [min[axis], max[axis]] = side.cells(row, axis)?;
                }
                Ok(covers.add_box(curve, shape, [&min[..dims], &max[..dims]], budget)?)
            }))
        },
    ))
}

/// The one type and length of both corners. Corners of another type than the keys' would silently match nothing.
fn bind_corners(bind: &Bind) -> Result<(Coordinate, usize)> {
    check_field_order(bind, &[0, 1])?;
    let [min, max] = [bind_corner(bind, 0)?, bind_corner(bind, 1)?];
    let differ = |what: &str| {
        bail!(
            "min_point is {} and max_point is {}, with different {what}; cast both to the type that was encoded",
            bind.types[0],
            bind.types[1]
        )
    };
    if min.dims.zip(max.dims).is_some_and(|(min, max)| min != max) {
        return differ("lengths");
    }
    let coordinate = Coordinate::common(
        bind.factory,
        if min.part_types.is_empty() {
            &max
        } else {
            &min
        }
        .part_types
        .as_slice(),
    )?;
    if !max.part_types.is_empty()
        && Coordinate::common(bind.factory, &max.part_types)?.of != coordinate.of
    {
        return differ("types");
    }
    match min.dims.or(max.dims) {
        Some(dims) => Ok((coordinate, dims)),
        // Both are NULL.
        None if bind.try_constant(0)?.is_some() && bind.try_constant(1)?.is_some() => {
            Ok((coordinate, 1))
        }
        None => bail!(
            "the length of the corners is not known before the query runs; cast them to a fixed-size array, such as \
             ::{}[2]",
            coordinate.of
        ),
    }
}

/// Leaves out the types of untyped NULLs.
fn bind_corner(bind: &Bind, index: usize) -> Result<PointArg> {
    let of = &bind.types[index];
    let Some(mut corner) = PointArg::bind(bind, index)? else {
        bail!(
            "{} is {of}; pass an array of the type that was encoded, such as [x]::{of}[1]",
            bind.name(index)?
        );
    };
    corner.part_types.retain(|part| part.id() != TypeId::Null);
    if of.id() != TypeId::Array && corner.part_types.iter().any(|part| part.id().is_numeric()) {
        let dims = corner.dims.unwrap_or(2);
        bail!(
            "{} is {of}, whose type of number may only be a guess; write both corners as fixed-size arrays of the \
             type that was encoded: [...]::USMALLINT[{dims}] for USMALLINT coordinates, [...]::DOUBLE[{dims}] for \
             DOUBLE ones, and so on",
            bind.name(index)?
        );
    }
    Ok(corner)
}

/// One axis of every row's box.
struct Side<'a> {
    columns: [Column<'a>; 2],
    cells: [Vec<u64>; 2],
    floats: Option<FloatCells>,
}

/// The cells of the floats that need care.
struct FloatCells {
    zero: u64,
    nan: u64,
}

impl<'a> Side<'a> {
    fn read(coordinate: &Coordinate, columns: [Column<'a>; 2]) -> Result<Self> {
        with_word!(coordinate.width, C => {
            let wide = |cell: C| cell.to_u128() as u64;
            let read = |column| coordinate.cells::<C>(column).map(|cells| cells.iter().copied().map(wide).collect());
            let cell = |stored: C| wide(coordinate.storage.cell(stored));
            let floats = (coordinate.storage == Storage::Float).then(|| FloatCells { zero: cell(0), nan: cell(C::MAX) });
            Ok(Self { cells: [read(&columns[0])?, read(&columns[1])?], columns, floats })
        })
    }

    fn cells(&self, row: usize, axis: usize) -> Result<[u64; 2]> {
        let [mut min, mut max] = [self.cells[0][row], self.cells[1][row]];
        if let Some(FloatCells { zero, nan }) = self.floats {
            if min == nan || max == nan {
                return Err(not_a_number(axis));
            }
            // -0.0 lies just below 0.0, and BETWEEN holds the two equal.
            (min, max) = (
                min - u64::from(min == zero),
                max + u64::from(max == zero - 1),
            );
        }
        if min > max {
            return Err(inverted(
                axis,
                self.columns[0].value(row)?,
                self.columns[1].value(row)?,
            ));
        }
        Ok([min, max])
    }
}
