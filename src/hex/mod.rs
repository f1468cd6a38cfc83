//! The hexagonal lattice of HexxlaDB and its keys. Nothing here knows of DuckDB.

mod area;
mod cell;
mod key;
pub mod plane;
mod prefix;
mod ranges;
pub mod store;
#[cfg(test)]
mod tests;

pub use area::{Area, Cells, MAX_CELLS};
pub use cell::{Cell, MAX_AXIS};
pub use key::{CellKey, decode, encode};

/// Why a cell, key or area is refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum HexError {
    #[error(
        "the cell ({q}, {r}) is off the lattice; keep q, r and q + r within -{MAX_AXIS} to {MAX_AXIS}"
    )]
    OffLattice { q: i64, r: i64 },
    #[error("the key {0} is not a cell; pass a key made by hexcell_encode")]
    NotACell(i128),
    #[error("{name} is {value}; pass 0 or more")]
    NegativeRadius { name: &'static str, value: i64 },
    #[error("min_radius {min_radius} is above the radius {radius}; swap them")]
    InvertedRadii { min_radius: i64, radius: i64 },
    #[error("{0} cells pass the limit of {MAX_CELLS}; lower the radius, or scan hexcell_ranges")]
    TooManyCells(u64),
    #[error("the lists of one chunk of rows pass the limit of {MAX_CELLS} cells; lower the radius")]
    TooManyInAll,
    #[error("size is {0:?}; pass a finite number above 0")]
    Size(f64),
    #[error("a coordinate of the origin is {0:?}; pass finite numbers")]
    Origin(f64),
    #[error(
        "the point ({x:?}, {y:?}) is off the lattice at size {size:?}; pass a finite point, and origin := (x, y) near \
         your points or a larger size"
    )]
    PointOffLattice { x: f64, y: f64, size: f64 },
}
