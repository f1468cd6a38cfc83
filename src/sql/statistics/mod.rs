//! Reads what is known of rows without reading them: the footers of Parquet files, or a table's storage.
//!
//! 1. A query of DuckDB's own metadata functions, from [`files_query`] or [`table_query`], packs what they show into
//!    two BLOBs: `__lindel_footers` and `__lindel_pages`.
//! 2. A function that is given those makes a [`Dataset`] of them: files, row groups and partitions.
//! 3. [`Dataset::statistics`] gives the row groups' owned statistics on the axes of a workload. A [`Lookup`] does that
//!    for one name, and gives its pages too.

mod dataset;
mod digest;
mod footers;
mod lookup;
mod ordinals;
mod page_index;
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

/// Registers the internal functions that the queries call.
pub fn register(registry: &Registry) -> Result<()> {
    let internal = |name, job| {
        let example = "FROM lindel_score('cities.parquet', ['lon', 'lat'])";
        Signature::new(
            name,
            format!("Internal to the reports: digests {job}."),
            example,
        )
    };
    let footers =
        internal("__lindel_footers", "footers").untyped(&["file", "chunks", "schema", "pairs"]);
    registry.aggregate::<footers::Footers>(footers.returns(TypeId::Blob))?;
    let pages = page_index::Pages::parameters(internal("__lindel_pages", "page indexes"));
    registry.aggregate::<page_index::Pages>(pages.returns(TypeId::Blob))?;
    let storage = internal("__lindel_storage", "a table's statistics").untyped(&["row"]);
    let storage = storage
        .required("name", TypeId::Varchar)
        .required("rows", TypeId::BigInt)
        .untyped(&["segments"]);
    registry.scalar(storage.returns(TypeId::Blob), storage::plan)
}

/// The query of one row with both BLOBs. `files` is a SQL constant: a file, a glob or a folder, or a list of those.
pub fn files_query(files: &str, with_pages: bool) -> String {
    let pages = if with_pages {
        format!(include_str!("page_index.sql"), files = files)
    } else {
        "NULL::BLOB".into()
    };
    format!(include_str!("footers.sql"), files = files, pages = pages)
}

/// The same for a table, given its quoted name and the one that reports are to show. A table has no pages.
pub fn table_query(table: &str, name: &str) -> String {
    format!(
        include_str!("storage.sql"),
        table = table,
        quoted = quote_literal(table),
        name = quote_literal(name)
    )
}
