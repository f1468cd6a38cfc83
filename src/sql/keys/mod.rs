//! The encoders and decoders of plain, grid, latlon and shape keys, and the kinds of argument that they share.

pub mod area;
mod bounded;
pub mod bounds;
pub mod coordinate;
mod decode;
mod encode;
mod grid_axis;
mod key;
pub mod latlon;
pub mod point;
mod shape;

use crate::curve::Curve;
use crate::host::{Registry, Result};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    encode::register(registry, curve)?;
    decode::register(registry, curve)?;
    bounded::register(registry, curve)?;
    latlon::register(registry, curve)?;
    shape::register(registry, curve)
}
