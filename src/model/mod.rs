//! Models: what `lindel_fit` learns, and what `lindel_key` and `lindel_tile` apply.
//!
//! A [`Sample`] of the rows gives each axis a [`Scale`], which turns its values into positions. A row's key is the
//! Hilbert key of its positions, and its tile follows from a tree of [`TileCut`]s.
//!
//! Users store models, so everything from a model's bytes to its keys and tiles is frozen, and uses only integers and
//! floating-point operations that IEEE 754 rounds exactly. How scales and cuts are chosen may improve.

mod buffer;
mod bytes;
mod format;
mod format_1;
mod keys;
mod sample;
mod scale;
#[cfg(test)]
pub mod tests;
mod tiles;
mod tree;

pub use bytes::{FormatError, Reader, checksum_of, seal, write_scale};
pub use keys::{MAX_COLUMNS, Model, check_types, hilbert_keys, positions};
pub use sample::{Sample, priorities};
pub use scale::{Allowance, Scale, text};
pub use tiles::{MAX_TILES, TileCount, TileCut, Tiles};
pub use tree::{Link, Walker};
