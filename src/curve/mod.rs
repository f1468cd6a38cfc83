//! Space-filling curves over columns of cells. Nothing here knows of DuckDB.

pub mod cover;
mod grid;
mod instructions;
mod kernel;
mod ordered;
#[cfg(test)]
pub mod reference;
mod shape;
mod word;

pub use grid::{GridAxis, GridError};
pub use instructions::{InstructionSet, prefetch};
pub use kernel::Kernel;
pub use ordered::{Float, Storage};
pub use shape::{Curve, MAX_DIMS, Shape, ShapeError};
pub use word::{Width, Word};
