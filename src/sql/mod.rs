//! The SQL functions, a folder for each family.

mod filters;
mod geometry;
mod hex;
mod jobs;
mod keys;
mod layout;
mod names;
mod optimize;
mod ranges;
mod report;
mod statistics;
mod values;
mod write;

use crate::curve::Curve;
use crate::host::{Registry, Result};

pub fn register(registry: &Registry) -> Result<()> {
    for curve in Curve::ALL {
        keys::register(registry, curve)?;
        ranges::register(registry, curve)?;
    }
    hex::register(registry)?;
    layout::register(registry)?;
    let jobs = jobs::register(registry)?;
    write::register(registry, &jobs)?;
    geometry::register(registry)?;
    optimize::register(registry, &jobs)?;
    statistics::register(registry)?;
    report::register(registry)
}
