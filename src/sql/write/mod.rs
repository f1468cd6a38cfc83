//! `lindel_write`: its arguments, its job, and the way in for rows that DuckDB reads.
//!
//! Parquet files are read by [`crate::rewrite`] itself. Any other source is a [`table::Table`], whose rows come through
//! `__lindel_take` and are turned into Parquet's columns by [`vectors`].

mod job;
mod json;
mod options;
mod pragma;
mod receiver;
mod table;
mod types;
mod vectors;

pub use json::{constant_texts, decode};
pub use options::{GivenOptions, bytes_argument, flag_argument, parse_bytes};
pub use pragma::EXAMPLE;

use super::jobs::Jobs;
use crate::host::{Registry, Result};

pub fn register(registry: &Registry, jobs: &Jobs) -> Result<()> {
    receiver::register(registry, jobs)?;
    pragma::register(registry, jobs)
}
