//! Space-filling curves over columns of cells. Nothing here knows of DuckDB.

#[cfg(test)]
pub mod reference;
mod shape;
mod word;

pub use shape::{Curve, MAX_DIMS, Shape, ShapeError};
pub use word::{Width, Word};
