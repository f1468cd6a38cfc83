//! `*_encode_shape`: one key for a shape of any size.

use std::borrow::Cow;

use super::area::AreaArg;
use super::bounds::{Bounds, EXTENT, with_extent};
use super::point::{refuse_surplus, with_surplus};
use crate::curve::{Curve, shape_key};
use crate::geometry::{Bbox, outline};
use crate::host::{Batch, Bind, Column, Plan, Registry, Result, Signature, TypeId};
use crate::{bail, vectorised};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let name = format!("{}_encode_shape", curve.name());
    let signature = Signature::new(
        &name,
        format!(
            "The key of a shape of any size, made from its box, so that {}_ranges_shape finds it wherever it reaches. \
             The shape is a GEOMETRY or a STRUCT(xmin, ymin, xmax, ymax). The grid lies over {EXTENT}.",
            curve.name()
        ),
        format!(
            "{name}('LINESTRING (10 40, 80 41)'::GEOMETRY, {{xmin: 0, ymin: 0, xmax: 100, ymax: 100}})"
        ),
    );
    registry.scalar(
        with_surplus(with_extent(signature.untyped(&["geom"]))).returns(TypeId::UBigInt),
        move |bind| plan(bind, curve),
    )
}

fn plan(bind: &Bind, curve: Curve) -> Result<Plan> {
    refuse_surplus(
        bind,
        2,
        "a geometry and {xmin: 0, ymin: 0, xmax: 1, ymax: 1}; shape keys have no bits to choose",
    )?;
    let (area, bounds) = (AreaArg::bind(bind, "")?, Bounds::extent(bind, 1, "")?);
    let double = bind.factory.plain(TypeId::Double)?;
    Ok(Plan::new(
        bind.factory.plain(TypeId::UBigInt)?,
        move |batch, output| {
            let shapes = batch.arg(0)?;
            let edges: Vec<Cow<[f64]>> = match &area {
                AreaArg::Geometry(of) => boxes(batch, &shapes.cast(of)?)?.map(Cow::Owned).into(),
                AreaArg::Box(fields) => fields
                    .iter()
                    .map(|&at| shapes.field(at, &double)?.values())
                    .collect::<Result<_>>()?,
            };
            let axes = bounds.axes(batch, shape_key::grid())?;
            check_boxes(batch, &edges)?;
            let [xmin, ymin, xmax, ymax] =
                [0, 1, 2, 3].map(|edge| axes[edge % 2].cells::<u32>(&edges[edge]));
            shape_key::encode(curve, [&xmin, &ymin], [&xmax, &ymax], output.values()?);
            Ok(())
        },
    ))
}

/// The xmin, ymin, xmax and ymax of each geometry. An empty one makes its row NULL; one that lacks an axis gets NaN.
fn boxes(batch: &Batch, geometries: &Column) -> Result<[Vec<f64>; 4]> {
    const NO_BOX: Bbox = Bbox {
        xmin: f64::NAN,
        ymin: f64::NAN,
        xmax: f64::NAN,
        ymax: f64::NAN,
    };
    let [mut xmin, mut ymin, mut xmax, mut ymax] = [(); 4].map(|()| vec![0.0; batch.len()]);
    geometries.for_each_bytes(|row, wkb| {
        let outline = outline(wkb)?;
        let bbox = outline.bbox().unwrap_or_else(|| {
            if outline.centre().is_none() {
                batch.set_null(row);
            }
            NO_BOX
        });
        (xmin[row], ymin[row], xmax[row], ymax[row]) = (bbox.xmin, bbox.ymin, bbox.xmax, bbox.ymax);
        Ok(())
    })?;
    Ok([xmin, ymin, xmax, ymax])
}

fn check_boxes(batch: &Batch, edges: &[Cow<[f64]>]) -> Result<()> {
    for (axis, minima, maxima) in [("x", &edges[0], &edges[2]), ("y", &edges[1], &edges[3])] {
        if vectorised!(
            minima
                .iter()
                .zip(&**maxima)
                .fold(true, |valid, (min, max)| valid & (min <= max))
        ) {
            continue;
        }
        for (min, max) in batch.live_rows().map(|row| (minima[row], maxima[row])) {
            if min.is_nan() || max.is_nan() {
                bail!(
                    "the shape's {axis} is NaN, which has no cell on a grid; for a NULL key wrap the call in TRY"
                );
            } else if min > max {
                bail!(
                    "{axis}min {min:?} is above {axis}max {max:?}; swap them, or split a box that crosses 180 degrees"
                );
            }
        }
    }
    Ok(())
}
