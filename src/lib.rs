//! Hilbert and Morton keys for DuckDB.

#![deny(unsafe_code)]

mod cluster;
// Public for the benchmarks.
pub mod curve;
#[cfg(test)]
mod fuzzing;
mod geometry;
mod hex;
mod host;
mod report;
mod sql;
