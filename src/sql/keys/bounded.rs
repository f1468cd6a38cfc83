//! `*_encode_bounded` and `*_decode_bounded`: keys of the cells of a grid between given bounds.

use std::borrow::Cow;

use super::bounds::{Bounds, DEFAULT_BITS, OR_CORNERS, with_extent};
use super::key::{KeyArg, key_type, write_keys};
use super::point::{PointArg, refuse_surplus, with_surplus};
use crate::curve::{Curve, Kernel, Shape};
use crate::host::{Bind, Plan, Registry, Result, Signature, TypeId};
use crate::sql::geometry::centres;
use crate::{bail, with_word};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let (name, title) = (format!("{}_encode_bounded", curve.name()), curve.title());
    let between_corners = Signature::new(
        &name,
        format!(
            "The {title} key of a point's cell on a grid of 2^bits cells an axis; points outside the bounds clamp. The \
             point is a tuple, array or list of numbers, or a GEOMETRY, which stands for the centre of its box."
        ),
        format!("{name}((12.5, 40.25), [0, 0], [100, 100], 16)"),
    );
    let between_corners = between_corners.untyped(&["values", "min_values", "max_values", "bits"]);
    registry.scalar(with_surplus(between_corners), move |bind| {
        refuse_surplus(bind, 4, "(x, y), [xmin, ymin], [xmax, ymax], bits")?;
        let dims = match bind.types[0].id() {
            TypeId::Geometry => PointArg::numeric_dims(bind, &[1, 2], Some(2))?,
            _ => PointArg::numeric_dims(bind, &[0, 1, 2], None)?,
        };
        let shape = Shape::new(dims, bind.integer(3)?)?;
        plan_encode(
            bind,
            Kernel::new(curve, shape),
            Bounds::corners(bind, 1, shape)?,
        )
    })?;

    let within_extent = Signature::new(
        &name,
        format!(
            "The {title} key of the centre of a geometry's box, on a grid over an extent: a STRUCT(xmin, ymin, xmax, \
             ymax) such as lindel_extent gives, or a STRUCT(min_x, min_y, max_x, max_y). bits is 32 unless given."
        ),
        format!(
            "{name}('POINT (12.5 40.25)'::GEOMETRY, {{xmin: 0, ymin: 0, xmax: 100, ymax: 100}}, bits := 16)"
        ),
    );
    let within_extent =
        with_extent(within_extent.untyped(&["geom"])).optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.scalar(within_extent, move |bind| {
        // A point of separate numbers leaves one of them where the extent belongs, so the point is judged first.
        if bind.types[0].id().is_numeric() {
            PointArg::numeric_dims(bind, &[0], None)?;
        }
        let bounds = Bounds::extent(bind, 1, OR_CORNERS)?;
        if bind.types[0].id() != TypeId::Geometry {
            PointArg::xy(bind, &[0])?;
        }
        plan_encode(
            bind,
            Kernel::new(curve, Shape::new(2, bind.integer(2)?)?),
            bounds,
        )
    })?;

    let name = format!("{}_decode_bounded", curve.name());
    let between_corners = Signature::new(
        &name,
        format!(
            "The centre of the grid cell that a {title} key stands for, as an array of DOUBLE."
        ),
        format!("{name}(3237, [0, 0], [100, 100], 7)"),
    );
    registry.scalar(
        with_surplus(between_corners.untyped(&["key", "min_values", "max_values", "bits"])),
        move |bind| {
            refuse_surplus(bind, 4, "key, [xmin, ymin], [xmax, ymax], bits")?;
            let key = KeyArg::bind(bind)?;
            let shape = Shape::new(
                PointArg::numeric_dims(bind, &[1, 2], None)?,
                bind.integer(3)?,
            )?;
            plan_decode(
                bind,
                key,
                Kernel::new(curve, shape),
                Bounds::corners(bind, 1, shape)?,
            )
        },
    )?;

    let within_extent = Signature::new(
        &name,
        format!(
            "The centre [x, y] of the cell of a {title} key, on a grid over an extent. bits is 32 unless given."
        ),
        format!("{name}(3237, {{xmin: 0, ymin: 0, xmax: 100, ymax: 100}}, bits := 7)"),
    );
    let within_extent =
        with_extent(within_extent.untyped(&["key"])).optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.scalar(within_extent, move |bind| {
        let (key, bounds) = (KeyArg::bind(bind)?, Bounds::extent(bind, 1, OR_CORNERS)?);
        plan_decode(
            bind,
            key,
            Kernel::new(curve, Shape::new(2, bind.integer(2)?)?),
            bounds,
        )
    })
}

fn plan_encode(bind: &Bind, kernel: Kernel, bounds: Bounds) -> Result<Plan> {
    let shape = kernel.shape();
    let double = bind.factory.plain(TypeId::Double)?;
    let is_geometry = bind.types[0].id() == TypeId::Geometry;
    Ok(Plan::new(
        key_type(bind.factory, shape)?,
        move |batch, output| {
            let coordinates = if is_geometry {
                centres(&batch.arg(0)?, |empty| batch.set_null(empty))?
                    .map(Cow::Owned)
                    .into()
            } else {
                batch
                    .arg(0)?
                    .parts(shape.dims(), &double)?
                    .iter()
                    .map(|part| part.values())
                    .collect::<Result<Vec<_>>>()?
            };
            let axes = bounds.axes(batch, shape)?;
            with_word!(shape.cell_width(), C => {
                let cells: Vec<Vec<C>> = axes.iter().zip(&coordinates).map(|(axis, values)| axis.cells(values)).collect();
                write_keys(kernel, &cells, output)?;
            });
            // Checked last, when the values are in cache.
            if let Some(axis) = coordinates
                .iter()
                .position(|values| batch.find_bad(values, f64::is_nan).is_some())
            {
                let cure = if is_geometry {
                    "wrap the call in TRY"
                } else {
                    "use nullif(x, 'NaN'::DOUBLE)"
                };
                bail!(
                    "coordinate {} is NaN, which has no cell on a grid; for a NULL key {cure}, or sort by lindel_key",
                    axis + 1
                );
            }
            Ok(())
        },
    ))
}

fn plan_decode(bind: &Bind, key: KeyArg, kernel: Kernel, bounds: Bounds) -> Result<Plan> {
    let shape = kernel.shape();
    let result = bind
        .factory
        .array(&bind.factory.plain(TypeId::Double)?, shape.dims())?;
    Ok(Plan::new(result, move |batch, output| {
        with_word!(shape.cell_width(), C => {
            let cells = key.decode::<C>(batch, kernel)?;
            let axes = bounds.axes(batch, shape)?;
            output.set_arrays(&axes.iter().zip(&cells).map(|(axis, cells)| axis.centres(cells)).collect::<Vec<_>>())
        })
    }))
}
