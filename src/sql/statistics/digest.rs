//! What is kept of footers, page indexes and a table's storage on their way from DuckDB's functions to a report.
//!
//! A digest is a BLOB of records, one after another. It only passes between the steps of a query, and is no stored
//! format. The statistics of each column are a run of records of their own, which is decoded only if the column is named.

use serde::{Deserialize, Serialize};

use super::schema::{Schema, Stored};
use crate::host::{Error, Result};

/// A Parquet file, or a table.
#[derive(Serialize, Deserialize)]
pub struct File<'a> {
    pub name: &'a str,
    /// 0 for a table.
    pub bytes: u64,
    /// The rows of a table that are deleted but still stored. They are among `group_rows`.
    pub deleted_rows: u64,
    /// What the footer holds under the key `lindel`.
    pub record: Option<&'a str>,
    pub schema: Schema<'a>,
    pub group_rows: Vec<u64>,
    /// For each leaf of the schema, and each of its [`Stored`] statistics, a [`Chunk`] for each row group.
    #[serde(borrow)]
    pub leaves: Vec<[&'a [u8]; 3]>,
}

/// The statistics of one leaf in one row group or page.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk<'a> {
    /// As DuckDB casts values to text. A string is as it is, and may end in the middle of a character.
    pub min: Option<&'a [u8]>,
    pub max: Option<&'a [u8]>,
    pub is_all_null: bool,
    pub may_have_nulls: bool,
    /// NaN sorts last, but a Parquet maximum leaves it out. `None` if the writer did not count them.
    pub has_nan: Option<bool>,
    /// Otherwise the writer may have cut a long string short.
    pub max_is_exact: bool,
    /// The number of distinct values, which DuckDB writes where it uses a dictionary.
    pub distinct: Option<u64>,
}

/// Some pages of one leaf of one file.
#[derive(Serialize, Deserialize)]
pub struct PageRun<'a> {
    pub file: &'a str,
    pub leaf: usize,
    /// [`IndexEntry`] records.
    pub entries: &'a [u8],
}

/// One page in a page index.
#[derive(Serialize, Deserialize)]
pub struct IndexEntry<'a> {
    /// Counts within the file.
    pub group: usize,
    pub first_row: u64,
    #[serde(borrow)]
    pub chunk: Chunk<'a>,
}

impl Chunk<'_> {
    /// A chunk without statistics.
    pub const UNKNOWN: Self = Self {
        min: None,
        max: None,
        is_all_null: false,
        may_have_nulls: true,
        has_nan: Some(false),
        max_is_exact: true,
        distinct: None,
    };
    /// A chunk that holds nothing but NULL.
    pub const ALL_NULL: Self = Self {
        is_all_null: true,
        ..Self::UNKNOWN
    };

    /// Whether it says where its values lie.
    pub fn is_known(&self) -> bool {
        self.is_all_null || (self.min.is_some() && self.max.is_some())
    }
}

impl<'a> File<'a> {
    /// One for each row group.
    pub fn chunks(&self, leaf: usize, stored: Stored) -> Result<Vec<Chunk<'a>>> {
        let mut chunks = decode(
            self.leaves
                .get(leaf)
                .map_or(&[], |runs| runs[stored as usize]),
        )?;
        chunks.resize(self.group_rows.len(), Chunk::UNKNOWN);
        Ok(chunks)
    }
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
