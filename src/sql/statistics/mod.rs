//! Reads what is known of rows without reading them: the footers of Parquet files, or a table's storage.
//!
//! A [`Dataset`] is made of footers, or of the BLOB that [`table_query`] selects. It has files, row groups and
//! partitions. [`Dataset::statistics`] gives the row groups' statistics on the axes of a workload. A [`Lookup`] does that
//! for one name, and gives its pages too.

mod chunk;
mod dataset;
mod digest;
mod file;
mod lookup;
mod ordinals;
mod partitions;
mod records;
mod schema;
mod storage;

pub use dataset::{Dataset, ScanSettings};
pub use lookup::Lookup;
pub use ordinals::{collation, comparable, is_binary, ordinals};
pub use partitions::Partitions;

use super::names::quote_literal;
use crate::host::{Registry, Result, Signature, TypeId};

/// Registers the internal function that [`table_query`] calls.
pub fn register(registry: &Registry) -> Result<()> {
    let storage = Signature::new(
        "__lindel_storage",
        "Internal to the reports: digests a table's statistics.",
        "FROM lindel_score('cities', ['lon', 'lat'])",
    );
    let storage = storage
        .untyped(&["row"])
        .required("name", TypeId::Varchar)
        .required("rows", TypeId::BigInt)
        .untyped(&["segments"]);
    registry.scalar(storage.returns(TypeId::Blob), storage::plan)
}

/// The query of one BLOB, `__lindel_digest`, given a table's quoted name and the one that reports are to show.
pub fn table_query(table: &str, name: &str) -> String {
    format!(
        include_str!("storage.sql"),
        table = table,
        quoted = quote_literal(table),
        name = quote_literal(name)
    )
}
