//! A small safe layer over DuckDB's v2 C API, and the only place with FFI.
//!
//! A function is a [`Signature`] and a closure that turns the [`Bind`] of one call into a [`Plan`]. The plan reads a
//! [`Batch`] of [`Column`]s and fills an [`Output`]. Vector layouts, NULLs, panics and the function's name in error
//! messages are dealt with here.

#![allow(unsafe_code)]

#[macro_use]
mod ffi;

mod aggregate;
mod background;
mod batch;
mod bind;
mod column;
mod environment;
mod factory;
mod files;
mod inner_types;
mod interrupts;
mod nulls;
mod output;
mod pragma;
mod registry;
mod replacement;
mod rows;
mod scalar;
mod signature;
mod spill;
mod table;
mod texts;
mod type_id;
mod types;
mod value;

pub use aggregate::{Aggregate, States};
pub use background::Lease;
pub use batch::Batch;
pub use bind::Bind;
pub use column::Column;
pub use factory::Factory;
pub use interrupts::Interrupts;
pub use output::Output;
pub use registry::{ExtensionInput, Registry, load};
pub use scalar::Plan;
pub use signature::Signature;
pub use spill::SpilledBytes;
pub use type_id::TypeId;
pub use types::Type;
pub use value::Value;

pub use crate::error::{Error, Result};
