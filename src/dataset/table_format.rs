//! Recognises the folders of table formats. Their logs say which files count, and a listing does not.

use std::path::Path;

use crate::error::{Error, Result};

/// An entry of one of these names shows such a log.
const LOGS: [(&str, &str); 3] = [
    ("_delta_log", "a Delta table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "a Spark stream"),
];
/// DuckLake keeps its log in a database, so only the names of its files show it.
const DUCKLAKE_PREFIX: &str = "ducklake-";
/// A summary file lists all files, so they can be read without it, but not changed.
const SUMMARY: &str = "_metadata";

/// What is to be done with a folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Reading,
    Changing,
}

/// Fails if the entry of this name shows that a table format owns the folder.
pub fn refuse_entry(folder: &Path, name: &str, purpose: Purpose) -> Result<()> {
    let is_iceberg = || {
        let entries = folder.join(name).read_dir().into_iter().flatten().flatten();
        entries
            .into_iter()
            .any(|entry| is_iceberg_metadata(&entry.file_name().to_string_lossy()))
    };
    let format = match LOGS.into_iter().find(|&(log, _)| log == name) {
        Some((_, format)) => format,
        None if name.starts_with(DUCKLAKE_PREFIX) => "a DuckLake table",
        None if name == SUMMARY && purpose == Purpose::Changing => "a data set with a summary file",
        None if is_iceberg_metadata(name) || name == "metadata" && is_iceberg() => {
            "an Iceberg table"
        }
        None => return Ok(()),
    };
    let cure = match purpose {
        Purpose::Reading => "read it through that format in a view, or pass the list of its files",
        Purpose::Changing => {
            "give lindel_optimize_plan a list of the table's files, and commit through the table format"
        }
    };
    Err(Error::new(format_args!(
        "\"{}\" belongs to {format}, whose own log lists its files; {cure}",
        folder.display()
    )))
}

/// The same for a local folder that is not listed, such as one above a partition.
pub fn refuse_folder(folder: &Path, purpose: Purpose) -> Result<()> {
    let names = LOGS
        .iter()
        .map(|&(log, _)| log)
        .chain([SUMMARY, "metadata"]);
    names
        .filter(|name| folder.join(name).exists())
        .try_for_each(|name| refuse_entry(folder, name, purpose))
}

fn is_iceberg_metadata(name: &str) -> bool {
    name.contains(".metadata.json")
        && name.starts_with(|first: char| first == 'v' || first.is_ascii_digit())
}
