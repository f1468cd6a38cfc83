//! `*_encode_latlon` and `*_decode_latlon`: the grid over the whole globe, latitude first.

use super::grid_axis::Axis;
use super::key::{KeyArg, key_type, write_keys};
use crate::curve::{Curve, GridAxis, Kernel, Shape};
use crate::host::{Batch, Bind, Plan, Registry, Result, Signature, TypeId};
use crate::{bail, with_word};

pub const DEFAULT_BITS: i32 = 32;

/// An angle that runs from `-limit` to `limit` degrees.
#[derive(Clone, Copy)]
pub struct Angle {
    name: &'static str,
    limit: f64,
}

pub const LATITUDE: Angle = Angle { name: "latitude", limit: 90.0 };
pub const LONGITUDE: Angle = Angle { name: "longitude", limit: 180.0 };

impl Angle {
    pub fn axis(self, shape: Shape) -> GridAxis {
        GridAxis::between(-self.limit, self.limit, shape)
    }

    /// Refuses NaN and angles past the limit.
    pub fn check(self, batch: &Batch, degrees: &[f64]) -> Result<()> {
        let Self { name, limit } = self;
        if let Some(row) = batch.find_bad(degrees, move |value| value.is_nan() | (value.abs() > limit)) {
            bail!("the {name} {:?} is outside -{limit} to {limit}; pass degrees, latitude first", degrees[row]);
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
    let encode = encode.required("latitude", TypeId::Double).required("longitude", TypeId::Double);
    registry.scalar(encode.optional("bits", TypeId::Any, DEFAULT_BITS), move |bind| plan_encode(bind, curve))?;

    let name = format!("{}_decode_latlon", curve.name());
    let decode = Signature::new(
        &name,
        format!(
            "The centre of the cell of the globe that a {title} key stands for, as STRUCT(lat, lon). \
             bits is {DEFAULT_BITS} unless given."
        ),
        format!("{name}(47654, bits := 8)"),
    );
    let decode = decode.untyped(&["key"]).optional("bits", TypeId::Any, DEFAULT_BITS);
    registry.scalar(decode, move |bind| plan_decode(bind, curve))
}

fn plan_encode(bind: &Bind, curve: Curve) -> Result<Plan> {
    let shape = Shape::new(2, bind.integer(2)?)?;
    let kernel = Kernel::new(curve, shape);
    Ok(Plan::new(key_type(bind.factory, shape)?, move |batch, output| {
        let angles = [(LATITUDE, batch.arg(0)?.values()?), (LONGITUDE, batch.arg(1)?.values()?)];
        with_word!(shape.cell_width(), C => {
            let cells = angles.each_ref().map(|(angle, degrees)| Axis::Shared(angle.axis(shape)).cells::<C>(degrees));
            write_keys(kernel, &cells, output)?;
        });
        // Checked last, when the values are in cache.
        angles.iter().try_for_each(|(angle, degrees)| angle.check(batch, degrees))
    }))
}

fn plan_decode(bind: &Bind, curve: Curve) -> Result<Plan> {
    let key = KeyArg::bind(bind)?;
    let shape = Shape::new(2, bind.integer(1)?)?;
    let kernel = Kernel::new(curve, shape);
    let result = bind.factory.record(&[("lat", TypeId::Double), ("lon", TypeId::Double)])?;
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
