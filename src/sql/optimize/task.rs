//! What a call asks for, and the files that it is about.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::bail;
use crate::footer::Footer;
use crate::host::{Bind, Factory, Result};
use crate::sql::layout::request::Request;
use crate::sql::layout::source::Source;
use crate::sql::names::quote_literal;
use crate::sql::statistics::files_query;
use crate::sql::write::{Options, bytes_argument, flag_argument, newest_record, only_match};
use crate::upkeep::record::{Record, Settings};
use crate::upkeep::{DataFile, FileSystem, Folder};

/// The parameters after the first, which the pragma and the plan share.
pub const PARAMETERS: [&str; 7] = [
    "columns",
    "filters",
    "row_group_size",
    "file_size",
    "options",
    "max_bytes",
    "rewrite_all",
];

/// The indices of the arguments.
pub const TARGET: usize = 0;
pub const COLUMNS: usize = 1;
pub const FILTERS: usize = 2;
pub const SIZES: usize = 3;
pub const MAX_BYTES: usize = 6;
pub const REWRITE_ALL: usize = 7;

/// It travels as JSON to the function that is given the footers.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub request: Request,
    /// That of the newest file that has one.
    pub recorded: Option<Record>,
    pub settings: Settings,
    pub group_rows: u32,
    pub file_bytes: u64,
    pub writes_page_index: bool,
    pub max_bytes: Option<u64>,
    pub rewrites_all: bool,
}

/// The Parquet files of a folder.
pub struct Listing {
    /// The newest first.
    pub files: Vec<DataFile>,
    /// The paths of those that do not end in a footer, such as one that is still being written.
    pub unreadable: Vec<String>,
}

impl Task {
    /// `newest_first` has at least one file. `names` is what the user calls them.
    pub fn bind(
        bind: &Bind,
        caller: &str,
        names: Vec<String>,
        newest_first: &[PathBuf],
    ) -> Result<(Self, Options)> {
        let needs_record = bind.constant(COLUMNS)?.is_null() && bind.constant(FILTERS)?.is_null();
        let recorded = newest_record(bind.factory, newest_first.iter(), needs_record)?;
        if needs_record && recorded.is_none() {
            bail!(
                "no file of \"{}\" says how to cluster; pass columns, such as ['day', 'shop'], or filters",
                names[0]
            );
        }
        let source = Source {
            sql: quote_literal(&names[0]),
            names,
        };
        let (workload, settings) = recorded
            .clone()
            .map(|record| (record.workload, record.settings))
            .unzip();
        let request = Request::bind(
            bind,
            caller,
            Some(&source),
            [Some(COLUMNS), Some(FILTERS)],
            workload,
        )?;
        let options = Options::bind(bind, SIZES, settings.unwrap_or_default())?;
        let (max_bytes, rewrites_all) = (
            bytes_argument(bind, MAX_BYTES)?,
            flag_argument(bind, REWRITE_ALL)?,
        );
        if rewrites_all && max_bytes.is_some() {
            bail!(
                "rewrite_all and max_bytes are both given, so each run would start over; choose one"
            );
        }
        let task = Self {
            request,
            recorded,
            settings: options.settings.clone(),
            group_rows: options.group_rows(),
            file_bytes: options.file_bytes(),
            writes_page_index: options
                .settings
                .options
                .get("write_page_index")
                .is_none_or(|flag| flag == "true"),
            max_bytes,
            rewrites_all,
        };
        Ok((task, options))
    }
}

impl Listing {
    /// Fails if there is no such folder, or if a table format owns it.
    pub fn new(factory: Factory, folder: &Folder, shown: &str) -> Result<Self> {
        if !folder.path().is_dir() {
            bail!("there is no folder \"{shown}\"; name a folder of Parquet files");
        }
        let has_footer = |file: &DataFile| {
            factory
                .open(&folder.path().join(&file.path))
                .and_then(|mut file| Footer::length(&mut *file))
                .is_ok()
        };
        let (mut files, unreadable): (Vec<_>, Vec<_>) =
            folder.list(&factory)?.into_iter().partition(has_footer);
        // Where the clock is coarse, the name of a later run sorts last.
        files.reverse();
        files.sort_by_key(|file| Reverse(file.stamp.modified));
        Ok(Self {
            files,
            unreadable: unreadable.into_iter().map(|file| file.path).collect(),
        })
    }

    /// The absolute paths, the newest first.
    pub fn paths(&self, folder: &Folder) -> Vec<PathBuf> {
        self.files
            .iter()
            .map(|file| folder.path().join(&file.path))
            .collect()
    }
}

/// A query of one row, whose column `__lindel_footers` digests the footers of exactly these files.
pub fn footers_query(paths: &[impl AsRef<Path>]) -> String {
    files_query(
        &text_list(paths.iter().map(|path| only_match(path.as_ref()))),
        false,
    )
}

/// A constant list of texts. DuckDB parses one long literal much faster than thousands of short ones.
pub fn text_list(texts: impl Iterator<Item = impl AsRef<str>>) -> String {
    let element = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let elements: Vec<String> = texts.map(|text| element(text.as_ref())).collect();
    format!(
        "{}::VARCHAR[]",
        quote_literal(&format!("[{}]", elements.join(",")))
    )
}
