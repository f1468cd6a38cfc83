//! Folders and footers, through DuckDB's file system.

use std::io;
use std::path::Path;

use crate::bail;
use crate::footer::Footer;
use crate::host::{self, Error, Factory, Result};
use crate::sql::layout::folder::escaped;
use crate::sql::names::quote_literal;
use crate::upkeep::record::{self, Record};
use crate::upkeep::{Context, FileSystem, Folder, Readable};

/// Where the user names the columns, this many files are searched for the other settings.
const SEARCHED_FILES: usize = 64;

impl FileSystem for Factory<'_> {
    fn check_access(&self, path: &Path) -> io::Result<()> {
        self.is_file(&path.to_string_lossy())
            .map(drop)
            .map_err(as_io)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Readable + '_>> {
        Ok(Box::new(
            self.open_file(&path.to_string_lossy()).map_err(as_io)?,
        ))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.move_file(&from.to_string_lossy(), &to.to_string_lossy())
            .map_err(as_io)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.remove_file(&path.to_string_lossy())
            .map(drop)
            .map_err(as_io)
    }
}

fn as_io(error: host::Error) -> io::Error {
    io::Error::other(error.to_string())
}

/// The folder at a path as users write them. `cure` says what to do about one that is not on a disk.
pub fn local_folder(factory: Factory, path: &str, cure: &str) -> Result<Folder> {
    let expanded = factory.expand_path(path)?;
    if expanded.contains("://") {
        bail!(
            "\"{path}\" is on a file system that cannot rename, so a failure could leave it half changed; {cure}"
        );
    }
    if Path::new(&expanded).exists() && !Path::new(&expanded).is_dir() {
        Folder::new(&factory, Path::new(&expanded))?;
        bail!(
            "\"{path}\" is a file; name a folder, or give lindel_write a target that ends in .parquet"
        );
    }
    let folder = Folder::new(&factory, Path::new(&expanded))?;
    if !std::path::is_separator('\\') && folder.path().to_string_lossy().contains('\\') {
        bail!(
            "the path of \"{path}\" has a backslash, which DuckDB would take for a slash; rename the folder"
        );
    }
    Ok(folder)
}

/// The footer of a local or remote file.
pub fn read_footer(factory: Factory, path: &Path) -> Result<Footer> {
    Ok(factory
        .open(path)
        .and_then(|mut file| Footer::read(&mut *file))
        .to("read", path)?)
}

/// The record of the first of these files that has one. Unless it `is_needed`, one that cannot be used is passed over.
pub fn newest_record(
    factory: Factory,
    newest_first: impl Iterator<Item = impl AsRef<Path>>,
    is_needed: bool,
) -> Result<Option<Record>> {
    for path in newest_first.take(if is_needed {
        usize::MAX
    } else {
        SEARCHED_FILES
    }) {
        // Another program may be writing the file just now.
        let keys = read_footer(factory, path.as_ref())
            .map(|footer| footer.keys())
            .unwrap_or_default();
        match keys
            .get(record::KEY.as_bytes())
            .map(|json| Record::parse(json))
        {
            Some(Ok(record)) => return Ok(Some(record)),
            Some(Err(error)) if is_needed => {
                return Err(Error::new(format_args!(
                    "\"{}\": {error}",
                    path.as_ref().display()
                )));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// A scan of exactly these files and of the columns stored in them. `options` starts with a comma, or is empty.
pub fn read_parquet(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: &str) -> String {
    let patterns: Vec<String> = paths
        .into_iter()
        .map(|path| quote_literal(&escaped(&path.as_ref().to_string_lossy())))
        .collect();
    format!(
        "read_parquet([{}], hive_partitioning := false{options})",
        patterns.join(", ")
    )
}

/// The glob that matches this path and no other.
pub fn only_match(path: &Path) -> String {
    path.to_string_lossy()
        .replace('[', "[[]")
        .replace('*', "[*]")
        .replace('?', "[?]")
}
