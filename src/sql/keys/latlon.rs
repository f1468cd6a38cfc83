//! `*_encode_latlon` and `*_decode_latlon`: the grid over the whole globe, latitude first.

use super::bounds::DEFAULT_BITS;
use super::grid_axis::Axis;
use super::key::{KeyArg, key_type, write_keys};
use crate::curve::{Curve, GridAxis, Kernel, Shape};
use crate::host::{Batch, Bind, Output, Plan, Registry, Result, Signature, TypeId};
use crate::sql::geometry::centres;
use crate::{bail, with_word};

/// An angle that runs from `-limit` to `limit` degrees.
#[derive(Clone, Copy)]
pub struct Angle {
    name: &'static str,
    limit: f64,
}

pub const LATITUDE: Angle = Angle {
    name: "latitude",
    limit: 90.0,
};
pub const LONGITUDE: Angle = Angle {
    name: "longitude",
    limit: 180.0,
};

/// The order of the angles in arguments, and in a geometry or a box.
pub const LATITUDE_FIRST: &str = "latitude first";
pub const LONGITUDE_AS_X: &str = "with the longitude as x and the latitude as y";
/// The cure for a place that is written in some other way.
const PLACE: &str = "the latitude and the longitude as two numbers, or one GEOMETRY";

impl Angle {
    pub fn axis(self, shape: Shape) -> GridAxis {
        GridAxis::between(-self.limit, self.limit, shape)
    }

    /// Refuses NaN and angles past the limit. `order` tells the caller where each angle goes.
    pub fn check(self, batch: &Batch, degrees: &[f64], order: &str) -> Result<()> {
        let Self { name, limit } = self;
        if let Some(row) =
            batch.find_bad(degrees, move |value| value.is_nan() | (value.abs() > limit))
        {
            bail!(
                "the {name} {:?} is outside -{limit} to {limit}; pass degrees, {order}",
                degrees[row]
            );
        }
        Ok(())
    }
}

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    let (name, title) = (format!("{}_encode_latlon", curve.name()), curve.title());
    let encode = Signature::new(
        &name,
        format!(
            "The {title} key of a place, on a grid over the globe with 2^bits cells each of latitude and longitude. \
             bits is {DEFAULT_BITS} unless given."
        ),
        format!("{name}(52.52, 13.405)"),
    );
    let encode =
        encode
            .untyped(&["latitude", "longitude"])
            .optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.scalar(encode, move |bind| {
        // Untyped parameters win, so a geometry with its bits by position ends up here too.
        if bind.types[0].id() == TypeId::Geometry {
            return plan_geometry(bind, curve);
        }
        check_numbers(bind, 2, PLACE)?;
        let (kernel, double) = (
            Kernel::new(curve, Shape::new(2, bind.integer(2)?)?),
            bind.factory.plain(TypeId::Double)?,
        );
        Ok(Plan::new(
            key_type(bind.factory, kernel.shape())?,
            move |batch, output| {
                let degrees = |index| batch.arg(index)?.cast(&double)?.values();
                write_places(
                    batch,
                    kernel,
                    [&degrees(0)?, &degrees(1)?],
                    LATITUDE_FIRST,
                    output,
                )
            },
        ))
    })?;

    let of_geometry = Signature::new(
        &name,
        "The same key for the centre of a geometry's box, whose x is the longitude and y the latitude.",
        format!("{name}('POINT (13.405 52.52)'::GEOMETRY)"),
    );
    let of_geometry =
        of_geometry
            .untyped(&["geom"])
            .optional("bits", TypeId::HugeInt, DEFAULT_BITS);
    registry.scalar(of_geometry, move |bind| plan_geometry(bind, curve))?;

    let name = format!("{}_decode_latlon", curve.name());
    let decode = Signature::new(
        &name,
        format!(
            "The centre of the cell of the globe that a {title} key stands for, as STRUCT(lat, lon). \
             bits is {DEFAULT_BITS} unless given."
        ),
        format!("{name}(47654, bits := 8)"),
    );
    let decode = decode
        .untyped(&["key"])
        .optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.scalar(decode, move |bind| plan_decode(bind, curve))
}

/// Refuses a call unless its first `count` arguments can be cast to DOUBLE.
pub fn check_numbers(bind: &Bind, count: usize, cure: &str) -> Result<()> {
    let is_number = |id: TypeId| id.is_numeric() || matches!(id, TypeId::Null | TypeId::Varchar);
    if let Some(index) = (0..count).find(|&index| !is_number(bind.types[index].id())) {
        bail!(
            "{} is {}; pass {cure}",
            bind.name(index)?,
            bind.types[index]
        );
    }
    Ok(())
}

fn plan_geometry(bind: &Bind, curve: Curve) -> Result<Plan> {
    if !matches!(bind.types[0].id(), TypeId::Geometry | TypeId::Null) {
        bail!("geom is {}; pass {PLACE}", bind.types[0]);
    }
    let (kernel, geometry) = (
        Kernel::new(curve, Shape::new(2, bind.integer(1)?)?),
        bind.factory.plain(TypeId::Geometry)?,
    );
    let is_null = bind.types[0].id() == TypeId::Null;
    Ok(Plan::new(
        key_type(bind.factory, kernel.shape())?,
        move |batch, output| {
            let geometries = if is_null {
                batch.arg(0)?.cast(&geometry)?
            } else {
                batch.arg(0)?
            };
            let [x, y] = centres(&geometries, |empty| batch.set_null(empty))?;
            write_places(batch, kernel, [&y, &x], LONGITUDE_AS_X, output)
        },
    ))
}

fn write_places(
    batch: &Batch,
    kernel: Kernel,
    [lats, lons]: [&[f64]; 2],
    order: &str,
    output: Output,
) -> Result<()> {
    let (shape, angles) = (kernel.shape(), [(LATITUDE, lats), (LONGITUDE, lons)]);
    with_word!(shape.cell_width(), C => {
        let cells = angles.map(|(angle, degrees)| Axis::Shared(angle.axis(shape)).cells::<C>(degrees));
        write_keys(kernel, &cells, output)?;
    });
    // Checked last, when the values are in cache.
    angles
        .iter()
        .try_for_each(|(angle, degrees)| angle.check(batch, degrees, order))
}

fn plan_decode(bind: &Bind, curve: Curve) -> Result<Plan> {
    let key = KeyArg::bind(bind)?;
    let shape = Shape::new(2, bind.integer(1)?)?;
    let kernel = Kernel::new(curve, shape);
    let result = bind
        .factory
        .record(&[("lat", TypeId::Double), ("lon", TypeId::Double)])?;
    Ok(Plan::new(result, move |batch, output| {
        with_word!(shape.cell_width(), C => {
            let axes = key.decode::<C>(batch, kernel)?;
            for ((angle, cells), field) in [LATITUDE, LONGITUDE].iter().zip(&axes).zip(output.fields::<2>()?) {
                field.values()?.copy_from_slice(&Axis::Shared(angle.axis(shape)).centres(cells));
            }
        });
        Ok(())
    }))
}
