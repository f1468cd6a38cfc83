//! Reads and writes Parquet, on the `parquet` crate. No value passes through a SQL type here.
//!
//! Rows are held as Parquet itself stores them: a [`Column`] of physical values and levels for each leaf of the
//! [`Schema`]. So whatever a file holds can be put in another order and written again, known to DuckDB or not.

mod column;
mod files;
mod footer;
pub mod geo;
mod keys;
mod reader;
pub mod schema;
mod statistics;
mod thrift;
mod value_type;
pub mod writer;

pub use column::{Batch, Column, RowId, Stored};
pub use files::{FileSystem, ReadAt, Sink};
pub use footer::Footer;
pub use keys::{Calendar, FooterKeys, Keys};
pub use reader::GroupReader;
pub use schema::{Field, Leaf, Schema};
pub use statistics::{Bounds, ColumnStatistics};
pub use value_type::{Unit, ValueType};
