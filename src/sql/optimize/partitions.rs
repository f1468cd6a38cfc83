//! The argument `partitions`: DuckDB holds a condition against the names of the folders, and no file is opened.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::bail;
use crate::dataset::hive;
use crate::host::{Result, Type, Value};
use crate::sql::jobs::{list_text, quoted_text};
use crate::sql::names::{quote_identifier, quote_literal};
use crate::sql::write::decode;
use crate::upkeep::folder_of;

/// A SELECT of one list: the folders of these files whose partitions meet the condition.
pub fn question(condition: &str, paths: &[String], shown: &str) -> Result<String> {
    let folders: IndexSet<&str> = paths.iter().map(|path| folder_of(path)).collect();
    let folders: Vec<String> = folders.iter().map(|folder| format!("{folder}/")).collect();
    let keys = hive::key_fields(folders.iter().map(String::as_str));
    if keys.is_empty() {
        bail!(
            "partitions is '{condition}', but \"{shown}\" has no folders such as dt=2024-01-31; leave it out"
        );
    }
    let as_column = |texts: Vec<Option<String>>, sql_type: &str, name: &str| {
        let list = list_text(
            texts
                .iter()
                .map(|text| text.as_deref().map_or("NULL".into(), quoted_text)),
        );
        format!(
            "unnest({}::VARCHAR[]::{sql_type}[]) AS {}",
            quote_literal(&list),
            quote_identifier(name)
        )
    };
    let mut columns = vec![as_column(
        folders.iter().cloned().map(Some).collect(),
        "VARCHAR",
        "__lindel_folder",
    )];
    for key in &keys {
        let is_key = |(own, _): &(&str, &str)| hive::decode(own).as_ref() == Some(&key.name);
        let value = |folder: &String| hive::decode(hive::pairs(folder).into_iter().find(is_key)?.1);
        columns.push(as_column(
            folders.iter().map(value).collect(),
            &key.sql_name(),
            &key.name,
        ));
    }
    // The line ends a comment in the condition.
    Ok(format!(
        "SELECT list(__lindel_folder) FROM (SELECT {}) AS partitions WHERE ({condition}\n)",
        columns.join(", ")
    ))
}

/// The answer to a [`question`].
pub struct Chosen(HashSet<String>);

impl Chosen {
    pub fn new(answer: &Value, answer_type: &Type) -> Result<Self> {
        Ok(Self(
            decode::<Option<_>>(answer, answer_type)?.unwrap_or_default(),
        ))
    }

    /// Whether a file's folder is among them.
    pub fn holds(&self, path: &str) -> bool {
        self.0.contains(&format!("{}/", folder_of(path)))
    }
}
