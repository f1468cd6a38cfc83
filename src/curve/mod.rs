//! Space-filling curves over columns of cells. Nothing here knows of DuckDB.

pub mod cover;
mod grid;
mod instructions;
mod kernel;
mod ordered;
mod quad;
#[cfg(test)]
pub mod reference;
mod shape;
pub mod shape_key;
mod word;

pub use grid::{GridAxis, GridError, Ruler};
pub use instructions::{InstructionSet, prefetch};
pub use kernel::Kernel;
pub use ordered::{Float, Storage};
pub use shape::{Curve, MAX_DIMS, Shape, ShapeError};
pub use word::{Width, Word};
