//! Rows that are read together with others, and the check that none of their values is rounded on the way.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::read_parquet;
use super::statements::{ROW, null_row};
use crate::bail;
use crate::footer::Footer;
use crate::host::Result;
use crate::sql::names::quote_literal;

/// Rows that must keep their values when they are read together with others.
#[derive(Serialize, Deserialize)]
pub struct Part {
    /// For errors.
    name: String,
    /// To stand after FROM.
    source: String,
    /// The scan by which the rows are really read, if that is what may round them.
    read_as: Option<String>,
}

impl Part {
    /// `source` stands after FROM.
    pub fn new(name: String, source: String) -> Self {
        Self {
            name,
            source,
            read_as: None,
        }
    }

    /// Files with timestamps in the old form, whose nanoseconds DuckDB drops.
    pub fn of_int96(paths: &[impl AsRef<Path>]) -> Self {
        Self {
            name: format!("\"{}\"", paths[0].as_ref().display()),
            source: read_parquet(paths, ", union_by_name := true, int96_as := 'timestamp_ns'"),
            read_as: Some(read_parquet(paths, ", union_by_name := true")),
        }
    }
}

/// Parquet files by their columns and types.
#[derive(Default)]
pub struct Schemas {
    files: IndexMap<Vec<u8>, Vec<PathBuf>>,
    int96: Vec<PathBuf>,
}

impl Schemas {
    /// Takes note of a file.
    pub fn add(&mut self, path: &Path, footer: &Footer) {
        self.files
            .entry(footer.schema())
            .or_default()
            .push(path.into());
        self.int96.extend(footer.has_int96().then(|| path.into()));
    }

    /// One part for each schema.
    pub fn parts(&self) -> Vec<Part> {
        let part = |paths: &Vec<PathBuf>| {
            Part::new(
                format!("\"{}\"", paths[0].display()),
                read_parquet(paths, ""),
            )
        };
        self.files.values().map(part).collect()
    }

    /// The parts that may be rounded when just these files are read together.
    pub fn parts_at_risk(&self) -> Vec<Part> {
        let mut parts = if self.files.len() > 1 {
            self.parts()
        } else {
            Vec::new()
        };
        parts.extend((!self.int96.is_empty()).then(|| Part::of_int96(&self.int96)));
        parts
    }
}

/// Refuses a file whose decimals DuckDB reads as DOUBLE.
pub fn check_decimals(path: &Path, footer: &Footer) -> Result<()> {
    if let Some(column) = footer.too_wide_decimal() {
        bail!(
            "DuckDB would round the decimals of \"{column}\" in \"{}\", which have over 38 digits; store them as text, \
             or with fewer digits",
            path.display()
        );
    }
    Ok(())
}

/// A query that fails if some row changes on the way to the types of the whole source and back.
pub fn rounding_check(caller: &str, parts: &[Part]) -> String {
    let check = |Part {
                     name,
                     source,
                     read_as,
                 }: &Part| {
        let (action, cure, row, beside) = match read_as {
            None => (
                format!("merging {name} with other rows"),
                "cast the column to one type in all",
                ROW,
                String::new(),
            ),
            Some(scan) => (
                format!("reading the INT96 timestamps of {name}"),
                "give lindel_write a view that reads them with int96_as := ''timestamp_ns''",
                "as_read",
                format!(", (SELECT {} AS as_read)", null_row(scan)),
            ),
        };
        let start = quote_literal(&format!("{caller}: {action} would round a value in "));
        format!(
            " UNION ALL SELECT error({start} || left(stored::VARCHAR, 300) || '; {cure}') \
             FROM (SELECT struct_pack(*COLUMNS(*)) AS stored FROM {source}){beside} \
             WHERE typeof(stored) <> typeof({row}) AND TRY(cast_to_type(cast_to_type(stored, {row}), stored)) IS DISTINCT FROM stored"
        )
    };
    format!(
        "SELECT max(failed) FROM (SELECT NULL::INTEGER AS failed{})",
        parts.iter().map(check).collect::<String>()
    )
}
