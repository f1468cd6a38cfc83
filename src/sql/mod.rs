//! The SQL functions, a file for each family, and the kinds of argument that they share.

mod bounded;
mod bounds;
mod cluster;
mod coordinate;
mod decode;
mod encode;
mod geometry;
mod grid_axis;
mod grid_ranges;
mod hex;
mod key;
mod latlon;
mod names;
mod point;
mod range_lists;
mod ranges;
mod report;

use crate::curve::Curve;
use crate::host::{Registry, Result};

pub fn register(registry: &Registry) -> Result<()> {
    for curve in Curve::ALL {
        encode::register(registry, curve)?;
        decode::register(registry, curve)?;
        bounded::register(registry, curve)?;
        latlon::register(registry, curve)?;
        ranges::register(registry, curve)?;
        grid_ranges::register(registry, curve)?;
    }
    hex::register(registry)?;
    cluster::register(registry)?;
    geometry::register(registry)?;
    report::register(registry)?;
    Ok(())
}
