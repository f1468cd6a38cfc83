//! Hilbert and Morton keys for DuckDB.

#![deny(unsafe_code)]

mod advice;
// Public for the benchmarks.
pub mod curve;
mod dataset;
mod error;
mod filters;
#[cfg(test)]
mod fuzzing;
mod geometry;
mod hex;
mod host;
mod layout;
mod model;
mod parquet_io;
mod pruning;
mod report;
mod rewrite;
mod sql;
mod upkeep;
mod write_plan;

/// The entry point.
///
/// # Safety
/// Only DuckDB calls this, while it loads the extension.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
unsafe extern "C" fn lindel_init_c_api_v2(input: &host::ExtensionInput) {
    // SAFETY: promised by the caller.
    unsafe { host::load(input, sql::register) }
}
