//! A folder of Parquet files: which files it holds, and whether it is ours to change.

use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::{Context, Error, FileSystem, Result};

/// An entry of one of these names shows that a log, and not the folder's listing, says which files count.
const LOGS: [(&str, &str); 4] = [
    ("_delta_log", "a Delta table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "a Spark stream"),
    ("_metadata", "a data set with a summary file"),
];

/// DuckLake keeps its log in a database, so only the names of its files show it.
const DUCKLAKE_PREFIX: &str = "ducklake-";
const DUCKLAKE: &str = "a DuckLake table";

/// A local folder that the user may read and write. It need not exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folder(PathBuf);

/// A Parquet file as it was when it was listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// From the folder, with `/` between the steps.
    pub path: String,
    pub stamp: Stamp,
}

/// Changes when a file is written to or replaced, but not when it is renamed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    /// In nanoseconds.
    pub modified: u64,
}

impl Stamp {
    /// `None` if nothing is at the path. A link is not followed.
    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }

    fn of(metadata: &Metadata) -> Self {
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self {
            bytes: metadata.len(),
            modified: modified.unwrap_or_default().as_nanos() as u64,
        }
    }
}

impl DataFile {
    /// The folders above the file, such as `year=2024/month=3`; empty at the top.
    pub fn partition(&self) -> &str {
        self.path
            .rsplit_once('/')
            .map_or_default(|(partition, _)| partition)
    }
}

impl Folder {
    /// Fails if the user may not touch what is in the folder.
    pub fn new(files: &dyn FileSystem, path: &Path) -> Result<Self> {
        let folder = Self(
            std::path::absolute(path)
                .to("find", path)?
                .components()
                .collect(),
        );
        folder.check_access(files).map(|()| folder)
    }

    /// Access is granted to whole trees, so one path inside speaks for all.
    pub(super) fn check_access(&self, files: &dyn FileSystem) -> Result<()> {
        files
            .check_access(&self.0.join(".lindel"))
            .to("use", &self.0)
    }

    /// The absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path of something inside. It fails if a link lies on the way there, or if the way leads out.
    pub(super) fn inside(&self, relative: &str) -> Result<PathBuf> {
        if !leads_down(relative) {
            return Err(Error::Outside(relative.into()));
        }
        let path = self.0.join(relative);
        match path
            .ancestors()
            .skip(1)
            .take_while(|&above| above != self.0)
            .find(|above| above.is_symlink())
        {
            Some(link) => Err(Error::Link(link.into())),
            None => Ok(path),
        }
    }

    /// The folders above, as far as the user may look, each with the steps from there to here.
    pub(super) fn ancestors(&self, files: &dyn FileSystem) -> Vec<(Self, PathBuf)> {
        let real = self.0.canonicalize().unwrap_or_else(|_| self.0.clone());
        let with_steps = |above: &Path| {
            Some((
                Self::new(files, above).ok()?,
                real.strip_prefix(above).ok()?.into(),
            ))
        };
        real.ancestors().skip(1).map_while(with_steps).collect()
    }

    /// The folders in this one, but for hidden ones and links.
    pub(super) fn subfolders(&self) -> Result<Vec<Self>> {
        Ok(folder_names(&self.0)?
            .iter()
            .filter(|name| !is_hidden(name))
            .map(|name| Self(self.0.join(name)))
            .collect())
    }

    /// Whether the folder has no entry but hidden ones.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(entries(&self.0)?
            .iter()
            .all(|(name, _)| name.starts_with('.')))
    }

    /// Fails if a table format owns the file of this name.
    pub fn refuse_table_file(&self, files: &dyn FileSystem, name: &str) -> Result<()> {
        if name.starts_with(DUCKLAKE_PREFIX) {
            return Err(Error::TableFormat {
                folder: self.0.clone(),
                format: DUCKLAKE,
            });
        }
        refuse_table_format(&self.0, |name| self.0.join(name).exists())?;
        self.refuse_table_above(files)
    }

    /// The folder may be one partition of a table.
    fn refuse_table_above(&self, files: &dyn FileSystem) -> Result<()> {
        let refuse =
            |(Self(above), _)| refuse_table_format(&above, |name| above.join(name).exists());
        self.ancestors(files).into_iter().try_for_each(refuse)
    }

    /// The Parquet files at any depth, by name. Links are passed over, and so is what readers take for hidden. It fails
    /// if a table format owns any of the files.
    pub fn list(&self, files: &dyn FileSystem) -> Result<Vec<DataFile>> {
        self.refuse_table_above(files)?;
        let (mut listed, mut prefixes) = (Vec::new(), vec![String::new()]);
        while let Some(prefix) = prefixes.pop() {
            let folder = self.0.join(&prefix);
            let entries = entries(&folder)?;
            refuse_table_format(&folder, |name| entries.iter().any(|entry| entry.0 == name))?;
            for (name, metadata) in entries.iter().filter(|(name, _)| !is_hidden(name)) {
                if metadata.is_dir() {
                    prefixes.push(format!("{prefix}{name}/"));
                } else if name.starts_with(DUCKLAKE_PREFIX) {
                    return Err(Error::TableFormat {
                        folder,
                        format: DUCKLAKE,
                    });
                } else if metadata.is_file() && name.ends_with(".parquet") {
                    listed.push(DataFile {
                        path: format!("{prefix}{name}"),
                        stamp: Stamp::of(metadata),
                    });
                }
            }
        }
        listed.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(listed)
    }
}

/// Whether a path has only names for steps: no root, and no `..`.
pub(super) fn leads_down(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|step| matches!(step, Component::Normal(_)))
}

/// As in Hive, Spark and Arrow. A partition's column may start with an underscore, though.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn refuse_table_format(folder: &Path, has_entry: impl Fn(&str) -> bool) -> Result<()> {
    let is_iceberg = || {
        let names = entries(&folder.join("metadata")).unwrap_or_default();
        names
            .iter()
            .any(|(name, _)| name.contains(".metadata.json"))
    };
    let logged = LOGS
        .into_iter()
        .find(|(name, _)| has_entry(name))
        .map(|(_, format)| format);
    match logged.or_else(|| (has_entry("metadata") && is_iceberg()).then_some("an Iceberg table")) {
        Some(format) => Err(Error::TableFormat {
            folder: folder.into(),
            format,
        }),
        None => Ok(()),
    }
}

/// The entries whose names SQL can spell. A missing folder has none.
fn named_entries(folder: &Path) -> Result<Vec<(String, DirEntry)>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing
            .and_then(Iterator::collect::<io::Result<Vec<_>>>)
            .to("list", folder)?,
    };
    Ok(listing
        .into_iter()
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
        .collect())
}

/// The names in a folder, with what each is. An entry that goes while we list is left out.
fn entries(folder: &Path) -> Result<Vec<(String, Metadata)>> {
    Ok(named_entries(folder)?
        .into_iter()
        .filter_map(|(name, entry)| Some((name, entry.metadata().ok()?)))
        .collect())
}

/// The names of the folders in a folder. This looks at no file, and follows no link.
pub(super) fn folder_names(folder: &Path) -> Result<Vec<String>> {
    let folders = named_entries(folder)?
        .into_iter()
        .filter(|(_, entry)| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Ok(folders.map(|(name, _)| name).collect())
}

/// Makes the folder's entries last through a loss of power. Windows has no such call, and needs none.
pub(super) fn sync_entries(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        fs::File::open(folder)
            .and_then(|opened| opened.sync_all())
            .to("sync", folder)
    } else {
        Ok(())
    }
}
