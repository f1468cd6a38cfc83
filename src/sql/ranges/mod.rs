//! The functions that cover a region with ranges of keys.

mod boxes;
mod grid;
pub mod lists;
mod plain;
mod plans;

use crate::curve::Curve;
use crate::host::{Registry, Result};

pub fn register(registry: &Registry, curve: Curve) -> Result<()> {
    plain::register(registry, curve)?;
    grid::register(registry, curve)
}
