//! `lindel_optimize` and `lindel_optimize_plan`: keeping a folder or a table clustered.
//!
//! For files, both take the same steps:
//!
//! 1. The arguments and a listing give a [`task::Task`], before any statement runs.
//! 2. DuckDB reads the footers, and [`schedule::Schedule`] chooses the merges from them.
//! 3. The plan shows those. The pragma turns them into a job for the statements of `lindel_write`.

mod job;
mod plan;
mod pragma;
mod schedule;
mod table;
mod task;
mod wish;

use crate::host::{Registry, Result, Signature};

pub fn register(registry: &Registry) -> Result<()> {
    job::register(registry)?;
    table::register(registry)?;
    plan::register(registry)?;
    pragma::register(registry)
}

/// The signature of a function that only these two call.
fn internal(name: &str, job: &str) -> Signature {
    Signature::new(
        name,
        format!("Internal to lindel_optimize: {job}."),
        pragma::EXAMPLE,
    )
}
