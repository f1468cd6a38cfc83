//! Clusters rows by columns of any type. Nothing here knows of DuckDB.
//!
//! A [`Sample`] of the rows becomes a [`Model`], whose scales turn values into positions. From positions come Hilbert
//! keys, [`Tiles`], and a [`Layout`] that is cut exactly at the edges of row groups.
//!
//! Users store models, so everything from a model's bytes to its keys and tiles is frozen, and uses only integers and
//! floating-point operations that IEEE 754 rounds exactly. How a model is learnt, and the layout, may improve.

mod format;
mod gauge;
mod kept;
mod layout;
mod model;
mod sample;
mod scale;
mod survey;
#[cfg(test)]
mod tests;
mod tiles;
mod tree;

pub use crate::pruning::{AxisType, Data, Float, Kind, Values};
pub use format::checksum_of;
pub use layout::{GroupSize, Layout, Planner};
pub use model::{MAX_COLUMNS, Model};
pub use sample::{Lottery, Sample};
pub use tiles::{MAX_TILES, TileCount, Tiles};
