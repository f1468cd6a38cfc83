//! What is kept of a table's storage on its way from `pragma_storage_info` to a report.
//!
//! A digest only passes between the steps of a query, and is no stored format. The statistics of each column are a run
//! of records, which is decoded only if the column is named.

use serde::{Deserialize, Serialize};

use super::schema::Schema;
use crate::host::{Error, Result};

/// The digest of a table.
#[derive(Serialize, Deserialize)]
pub struct Table<'a> {
    pub name: &'a str,
    /// The rows that are deleted but still stored. They are among `group_rows`.
    pub deleted_rows: u64,
    pub schema: Schema<'a>,
    pub group_rows: Vec<u64>,
    /// For each leaf of the schema, and each of its `Stored` statistics, a `Chunk` for each row group.
    #[serde(borrow)]
    pub leaves: Vec<[&'a [u8]; 3]>,
}

/// Adds a record to a digest.
pub fn append(digest: &mut Vec<u8>, record: &impl Serialize) -> Result<()> {
    *digest = postcard::to_extend(record, std::mem::take(digest))?;
    Ok(())
}

/// All records of a digest.
pub fn decode<'a, T: Deserialize<'a>>(mut digest: &'a [u8]) -> Result<Vec<T>> {
    let mut records = Vec::new();
    while !digest.is_empty() {
        let (record, rest) = postcard::take_from_bytes(digest).map_err(|_| misuse())?;
        records.push(record);
        digest = rest;
    }
    Ok(records)
}

/// The error for a direct call of an internal function.
pub fn misuse() -> Error {
    Error::new(
        "these are not the statistics that lindel gathers; call the report with a path or a table's name",
    )
}
