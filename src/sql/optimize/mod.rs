//! `lindel_optimize` and `lindel_optimize_plan`: keeping a folder or a table clustered.
//!
//! For files, both take the same steps:
//!
//! 1. The arguments give a [`call::Call`], and a listing gives the files. [`partitions`] keeps those that are asked for.
//! 2. A [`survey::Survey`] reads their footers, and chooses the merges.
//! 3. The plan shows those. The pragma's [`job`] rewrites them, and commits.

mod call;
mod job;
mod partitions;
mod plan;
mod pragma;
mod survey;
mod table;

use super::jobs::Jobs;
use crate::host::{Registry, Result, Signature};

pub fn register(registry: &Registry, jobs: &Jobs) -> Result<()> {
    table::register(registry)?;
    plan::register(registry)?;
    pragma::register(registry, jobs)
}

/// The signature of a function that only these two call.
fn internal(name: &str, job: &str) -> Signature {
    Signature::new(
        name,
        format!("Internal to lindel_optimize: {job}."),
        pragma::EXAMPLE,
    )
}
