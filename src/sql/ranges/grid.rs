//! `*_ranges_bounded` and `*_ranges_latlon`: the key ranges that cover a box on a grid.

use super::lists::{inverted, not_a_number, ranges_type, with_budget, write_ranges};
use crate::curve::{Curve, GridAxis, MAX_DIMS, Shape};
use crate::host::{Bind, Plan, Registry, Result, Signature, TypeId};
use crate::sql::keys::bounds::Bounds;
use crate::sql::keys::latlon::{DEFAULT_BITS, LATITUDE, LONGITUDE};
use crate::sql::keys::point::PointArg;
use crate::with_word;

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let signature = |grid: &str, remark: &str, arguments: &str| {
        let (name, curve) = (format!("{}_ranges_{grid}", curve.name()), curve.name());
        let description = format!(
            "The smallest cover of a box by at most max_ranges (default 64) inclusive ranges (lo, hi) of the keys of \
             {curve}_encode_{grid}. {remark}"
        );
        Signature::new(&name, description, format!("{name}({arguments})"))
    };

    let bounded = signature(
        "bounded",
        "The bounds and bits are those of the keys.",
        "[10, 20], [30, 45], [0, 0], [100, 100], 16",
    )
    .untyped(&["min_point", "max_point", "min_values", "max_values", "bits"]);
    registry.list_and_table(with_budget(bounded), move |bind| plan_bounded(bind, curve))?;

    let latlon = signature(
        "latlon",
        "bits is 32 by default. A box with min_lon > max_lon crosses 180 degrees.",
        "52.3, 13.1, 52.7, 13.8",
    )
    .typed(&["min_lat", "min_lon", "max_lat", "max_lon"], TypeId::Double)
    .optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.list_and_table(with_budget(latlon), move |bind| plan_latlon(bind, curve))
}

fn plan_bounded(bind: &Bind, curve: Curve) -> Result<Plan> {
    let dims = PointArg::numeric_dims(bind, &[0, 1, 2, 3], None)?;
    let shape = Shape::new(dims, bind.integer(4)?)?;
    let (bounds, double) = (Bounds::corners(bind, 2, shape)?, bind.factory.plain(TypeId::Double)?);
    Ok(Plan::new(ranges_type(bind.factory, shape.key_width())?, move |batch, output| {
        let corner = |index| -> Result<Vec<_>> {
            batch.arg(index)?.parts(dims, &double)?.iter().map(|part| part.values::<f64>()).collect()
        };
        let (minima, maxima) = (corner(0)?, corner(1)?);
        let axes = bounds.axes(batch, shape)?;
        with_word!(shape.key_width(), K => write_ranges::<K>(batch, 5, output, |row, budget, covers| {
            let (mut min, mut max) = ([0; MAX_DIMS], [0; MAX_DIMS]);
            for (axis, grid) in axes.iter().enumerate() {
                [min[axis], max[axis]] = side(grid.at(row), axis, minima[axis][row], maxima[axis][row])?;
            }
            Ok(covers.add_box(curve, shape, [&min[..dims], &max[..dims]], budget)?)
        }))
    }))
}

fn plan_latlon(bind: &Bind, curve: Curve) -> Result<Plan> {
    let shape = Shape::new(2, bind.integer(4)?)?;
    let (latitudes, longitudes) = (LATITUDE.axis(shape), LONGITUDE.axis(shape));
    Ok(Plan::new(ranges_type(bind.factory, shape.key_width())?, move |batch, output| {
        let edges = (0..4).map(|index| batch.arg(index)?.values::<f64>()).collect::<Result<Vec<_>>>()?;
        edges
            .iter()
            .zip([LATITUDE, LONGITUDE].iter().cycle())
            .try_for_each(|(edge, angle)| angle.check(batch, edge))?;
        with_word!(shape.key_width(), K => write_ranges::<K>(batch, 5, output, |row, budget, covers| {
            let [south, north] = side(latitudes, 0, edges[0][row], edges[2][row])?;
            let (west, east) = (edges[1][row], edges[3][row]);
            let (min, max) = ([south, longitudes.cell(west)], [north, longitudes.cell(east)]);
            if west > east {
                Ok(covers.add_wrapped_box(curve, shape, [min, max], budget)?)
            } else {
                Ok(covers.add_box(curve, shape, [&min, &max], budget)?)
            }
        }))
    }))
}

/// The first and last cell of a box on one axis. A corner outside the bounds clamps, as the points there did.
fn side(grid: GridAxis, axis: usize, min: f64, max: f64) -> Result<[u64; 2]> {
    if min.is_nan() || max.is_nan() {
        Err(not_a_number(axis))
    } else if min > max {
        Err(inverted(axis, format_args!("{min:?}"), format_args!("{max:?}")))
    } else {
        Ok([grid.cell(min), grid.cell(max)])
    }
}
