//! Hilbert and Morton keys for DuckDB.

#![deny(unsafe_code)]

pub mod curve;
