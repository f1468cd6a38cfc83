//! Hilbert and Morton keys for DuckDB.

#![deny(unsafe_code)]

pub mod curve;
pub mod host;
mod sql;
