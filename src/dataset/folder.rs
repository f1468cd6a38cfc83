//! A local folder of Parquet files: which files it holds, and whether it is ours to change.

use std::collections::HashSet;
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::journal::is_marker;
use super::table_format::{Purpose, refuse_entry, refuse_folder};
use crate::bail;
use crate::error::{Context, Result};
use crate::parquet_io::FileSystem;

/// In any letter case.
const PARQUET_ENDINGS: [&str; 3] = [".parquet", ".parq", ".pq"];

/// A local folder that the user may read and write. It need not exist.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

/// A Parquet file as it was when it was listed.
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    /// From the folder, with `/` between the steps.
    pub path: String,
    pub stamp: Stamp,
    /// Whether it is a link, or lies behind one. Readers follow those, but a run changes nothing through them.
    pub is_linked: bool,
}

/// Changes when a file is written to or replaced, but not when it is renamed.
#[derive(Clone, Copy, Debug, PartialEq)]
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

    /// The folder at a path as users write them. `cure` says what to do about one that is not on a disk.
    pub fn to_change(files: &dyn FileSystem, path: &str, cure: &str) -> Result<Self> {
        let expanded = files.expand(path)?;
        if expanded.contains("://") {
            bail!(
                "\"{path}\" is on a file system that cannot rename, so a failure could leave it half changed; {cure}"
            );
        }
        let folder = Self::new(files, Path::new(&expanded))?;
        if folder.0.exists() && !folder.0.is_dir() {
            bail!(
                "\"{path}\" is a file; name a folder, or give lindel_write a target that ends in .parquet"
            );
        }
        if !std::path::is_separator('\\') && folder.0.to_string_lossy().contains('\\') {
            bail!(
                "the path of \"{path}\" has a backslash, which DuckDB would take for a slash; rename the folder"
            );
        }
        Ok(folder)
    }

    /// Access is granted to whole trees, so one path inside speaks for all.
    pub(super) fn check_access(&self, files: &dyn FileSystem) -> Result<()> {
        files.check_access(&self.join(".lindel")).to("use", &self.0)
    }

    /// The absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The absolute path of something inside, as DuckDB takes it.
    pub fn join(&self, relative: &str) -> String {
        self.0.join(relative).to_string_lossy().into()
    }

    /// The path of something inside. It fails if a link lies on the way there, or if the way leads out.
    pub(super) fn inside(&self, relative: &str) -> Result<PathBuf> {
        if !leads_down(relative) {
            bail!("\"{relative}\" lies outside the folder");
        }
        let path = self.0.join(relative);
        match path
            .ancestors()
            .skip(1)
            .take_while(|&above| above != self.0)
            .find(|above| above.is_symlink())
        {
            Some(link) => bail!(
                "\"{}\" is a link, which may lead out of the folder; put the folder itself there",
                link.display()
            ),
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
    pub(super) fn refuse_table_file(&self, files: &dyn FileSystem, name: &str) -> Result<()> {
        refuse_entry(&self.0, name, Purpose::Changing)?;
        refuse_folder(&self.0, Purpose::Changing)?;
        self.refuse_table_above(files, Purpose::Changing)
    }

    /// The folder may be one partition of a table.
    fn refuse_table_above(&self, files: &dyn FileSystem, purpose: Purpose) -> Result<()> {
        self.ancestors(files)
            .into_iter()
            .try_for_each(|(Self(above), _)| refuse_folder(&above, purpose))
    }

    /// The Parquet files at any depth, by name, but for what readers take for hidden. It fails if a table format owns
    /// any of them. The marker of a swap is listed only for reading.
    pub(super) fn list(&self, files: &dyn FileSystem, purpose: Purpose) -> Result<Vec<DataFile>> {
        self.refuse_table_above(files, purpose)?;
        let mut listed = Vec::new();
        let mut pending = vec![(String::new(), false)];
        let mut followed = HashSet::from_iter(self.0.canonicalize());
        while let Some((prefix, is_behind_link)) = pending.pop() {
            let folder = self.0.join(&prefix);
            for (name, entry) in entries(&folder)? {
                refuse_entry(&folder, &name, purpose)?;
                let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
                // An entry that goes while we list is left out.
                let Ok(metadata) = (if is_link {
                    entry.path().metadata()
                } else {
                    entry.metadata()
                }) else {
                    continue;
                };
                let is_linked = is_behind_link || is_link;
                if is_hidden(&name)
                    || (is_marker(&name) && purpose == Purpose::Changing)
                    || (is_link && !may_follow(files, &entry, &metadata, &mut followed))
                {
                    continue;
                } else if metadata.is_dir() {
                    pending.push((format!("{prefix}{name}/"), is_linked));
                } else if metadata.is_file()
                    && (has_parquet_ending(&name)
                        || !name.contains('.') && starts_as_parquet(&entry.path()))
                {
                    listed.push(DataFile {
                        path: format!("{prefix}{name}"),
                        stamp: Stamp::of(&metadata),
                        is_linked,
                    });
                }
            }
        }
        listed.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(listed)
    }
}

/// Whether a link leads where the user may look, and is no way round in a circle.
fn may_follow(
    files: &dyn FileSystem,
    link: &DirEntry,
    target: &Metadata,
    followed: &mut HashSet<PathBuf>,
) -> bool {
    let is_allowed = |real: &PathBuf| files.check_access(&real.to_string_lossy()).is_ok();
    link.path()
        .canonicalize()
        .ok()
        .filter(is_allowed)
        .is_some_and(|real| !target.is_dir() || followed.insert(real))
}

/// Whether a path ends as those of Parquet files do.
pub(super) fn has_parquet_ending(path: &str) -> bool {
    let path = path.to_lowercase();
    PARQUET_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Hive's and Impala's files have no ending.
fn starts_as_parquet(path: &Path) -> bool {
    let mut start = [0; 4];
    fs::File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"PAR1"
}

/// Whether a path has only names for steps: no root, and no `..`.
pub(super) fn leads_down(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|step| matches!(step, Component::Normal(_)))
}

/// As in Hive, Spark and Arrow. A partition's column may start with an underscore, though.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

/// The entries whose names SQL can spell. A missing folder has none.
fn entries(folder: &Path) -> Result<Vec<(String, DirEntry)>> {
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

/// The names of the folders in a folder. This looks at no file, and follows no link.
pub(super) fn folder_names(folder: &Path) -> Result<Vec<String>> {
    let folders = entries(folder)?
        .into_iter()
        .filter(|(_, entry)| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Ok(folders.map(|(name, _)| name).collect())
}

/// Makes a file, or the entries of a folder, last through a loss of power. Some file systems have no such call.
pub(super) fn sync(path: &Path) -> Result<()> {
    let is_folder = path.is_dir();
    match fs::File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path)
        .and_then(|opened| opened.sync_all())
    {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::Unsupported | ErrorKind::InvalidInput
            ) || cfg!(windows) && is_folder =>
        {
            Ok(())
        }
        result => result.to("sync", path),
    }
}
