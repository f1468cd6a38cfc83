//! Writes Parquet. [`encoding`] chooses how to store each column chunk, [`chunk`] has the `parquet` crate encode it page
//! by page, on any thread, and a [`FileWriter`] puts the chunks of a file together.

mod chunk;
mod compression;
pub mod encoding;
mod file;
mod options;

pub use chunk::{Chunk, ChunkEncoder};
pub use file::{FileWriter, Written};
pub use options::EncodingOptions;
