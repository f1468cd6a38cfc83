//! All that a pragma has settled, as it travels between statements in JSON.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Part;
use crate::footer::geo::{self, Geo};
use crate::footer::{Footer, Keys};
use crate::host::Result;
use crate::sql::layout::request::Request;
use crate::sql::names::quote_literal;
use crate::upkeep::record::{self, Settings};
use crate::upkeep::{DataFile, Folder, Goal, RunId};

/// Other programs describe a file's columns under these keys, and would misread a file that has other ones.
const SCHEMA_KEYS: [&str; 4] = [
    "ARROW:schema",
    "pandas",
    "org.apache.spark.sql.parquet.row.metadata",
    "parquet.avro.schema",
];

/// Names a run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    /// The pragma that the user called, which errors name.
    pub caller: String,
    pub folder: Folder,
    pub id: RunId,
}

/// What to write, and in place of what.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub ticket: Ticket,
    /// To stand after FROM.
    pub source: String,
    /// The source's columns that are clustered by but not written.
    pub implied: Vec<String>,
    /// Those parts of the source whose types may be wider in the whole.
    pub parts: Vec<Part>,
    /// The files that an append leaves as they are. They are read only if it widens one of their columns.
    pub kept_parts: Vec<Part>,
    pub request: Request,
    pub settings: Settings,
    pub group_rows: u32,
    /// SQL; NULL for one file.
    pub groups_per_file: String,
    /// The columns whose values name Hive folders, or the one that holds the index of each row's merge.
    pub partition_by: Vec<String>,
    /// How the folders that are there spell those columns; empty if the new ones need not match any.
    pub folder_names: Vec<String>,
    pub goal: Goal,
    /// `None` for `lindel_write`.
    pub merges: Option<Vec<Merge>>,
    /// The footer keys that the source hands on, and what it declares of its geometries.
    pub keys: Vec<(Vec<u8>, Vec<u8>)>,
    pub geo: Option<Geo>,
}

/// Files of one partition that are rewritten together.
#[derive(Serialize, Deserialize)]
pub struct Merge {
    pub replaces: Vec<DataFile>,
    pub keys: Vec<(Vec<u8>, Vec<u8>)>,
    /// For the record of the new files.
    pub settled: Option<u32>,
    /// By how much it lowers the expected share of the folder's rows that a query reads.
    pub gain: f64,
}

impl Ticket {
    /// For a new run.
    pub fn new(caller: &str, folder: Folder) -> Self {
        Self {
            caller: caller.into(),
            folder,
            id: RunId::new(),
        }
    }

    /// The name of a column that the run adds to the rows. No source has one of that name.
    pub fn column(&self, role: &str) -> String {
        format!("__lindel_{role}_{}", self.id)
    }

    /// The path of a file in the staging folder.
    pub fn staged(&self, name: &str) -> PathBuf {
        self.id.staging(&self.folder).join(name)
    }

    /// A call of `__lindel_step`.
    pub fn step(&self, step: &str, input: &str) -> String {
        let ticket = serde_json::to_string(self).expect("a ticket is plain data");
        format!(
            "__lindel_step({}, '{step}', {input})",
            quote_literal(&ticket)
        )
    }
}

/// The keys that a file with the rows of all these should have. Where they differ, the last file's value wins.
pub fn carried_keys<'a>(
    footers: impl IntoIterator<Item = &'a Footer>,
    keeps_schema: bool,
) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut keys: Keys = footers.into_iter().flat_map(Footer::keys).collect();
    let describes_schema = |key: &[u8]| SCHEMA_KEYS.iter().any(|known| known.as_bytes() == key);
    keys.retain(|key, _| {
        key != geo::KEY && key != record::KEY.as_bytes() && (keeps_schema || !describes_schema(key))
    });
    keys.into_iter().collect()
}

/// What holds of the geometries of all these files.
pub fn combined_geo(declared: impl IntoIterator<Item = Geo>) -> Result<Option<Geo>> {
    let mut declared = declared.into_iter();
    Ok(declared
        .next()
        .map(|first| declared.try_fold(first, Geo::merge))
        .transpose()?)
}
