//! Hilbert and Morton keys for DuckDB.

#![deny(unsafe_code)]

pub mod cluster;
pub mod curve;
pub mod geometry;
pub mod hex;
pub mod host;
mod report;
mod sql;
