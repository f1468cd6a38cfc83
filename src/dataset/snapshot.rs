//! What a target holds when a run begins. It is listed once, and each footer is read at most once.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::record::{self, Record};
use super::staging::{recover, recover_other_levels};
use super::table_format::Purpose;
use super::{DataFile, Folder, RunId, Stamp};
use crate::bail;
use crate::error::{Error, Result};
use crate::parquet_io::{FileSystem, Footer};

/// Where the user names the columns, this many files are searched for the other settings.
const SEARCHED_FILES: usize = 64;
/// Threads are not worth starting for fewer footers each.
const FOOTERS_PER_THREAD: usize = 16;

/// The files of a target.
pub struct Snapshot {
    pub folder: Folder,
    /// The newest first: by the generation in their names, which copying a folder does not change, and then by time.
    pub files: Vec<DataFile>,
    /// The footer of each, or why it has none.
    footers: Vec<OnceLock<std::result::Result<Arc<Footer>, String>>>,
    /// Those that [`Self::narrow`] took out of `files`.
    left_out: Vec<DataFile>,
}

impl Snapshot {
    /// Of a whole folder, after undoing what killed runs left there.
    pub fn of_folder(files: &dyn FileSystem, folder: Folder) -> Result<Self> {
        recover(files, &folder)?;
        recover_other_levels(files, &folder)?;
        Self::as_it_lies(files, folder)
    }

    /// The same, but it changes nothing.
    pub fn as_it_lies(files: &dyn FileSystem, folder: Folder) -> Result<Self> {
        let listed = folder.list(files, Purpose::Changing)?;
        Ok(Self::new(folder, listed))
    }

    /// Of one file, which need not exist.
    pub fn of_file(files: &dyn FileSystem, folder: Folder, name: &str) -> Result<Self> {
        recover(files, &folder)?;
        let path = folder.path().join(name);
        if path.is_dir() {
            bail!(
                "\"{}\" is a folder; end its name with a slash",
                path.display()
            );
        }
        let file = Stamp::at(&path).map(|stamp| DataFile {
            path: name.into(),
            stamp,
            is_linked: false,
        });
        if file.is_some() {
            folder.refuse_table_file(files, name)?;
        }
        Ok(Self::new(folder, Vec::from_iter(file)))
    }

    fn new(folder: Folder, mut files: Vec<DataFile>) -> Self {
        files.sort_by_cached_key(|file| {
            Reverse((
                RunId::generation_of(&file.path),
                file.stamp.modified,
                file.path.clone(),
            ))
        });
        Self {
            folder,
            footers: files.iter().map(|_| OnceLock::new()).collect(),
            files,
            left_out: Vec::new(),
        }
    }

    /// The name of a new run, whose files will be the newest.
    pub fn next_run(&self) -> RunId {
        RunId::after(
            self.files
                .first()
                .map_or_default(|file| RunId::generation_of(&file.path)),
        )
    }

    /// The footer of the file at `index`.
    pub fn footer(&self, files: &dyn FileSystem, index: usize) -> Result<Arc<Footer>> {
        let read = || {
            Footer::read(files, &self.folder.join(&self.files[index].path))
                .map(Arc::new)
                .map_err(|error| error.message)
        };
        self.footers[index]
            .get_or_init(read)
            .clone()
            .map_err(Error::new)
    }

    /// The footers of the files at these indices.
    pub fn footers(
        &self,
        files: &dyn FileSystem,
        indices: &[usize],
        threads: usize,
    ) -> Result<Vec<Result<Arc<Footer>>>> {
        side_by_side(indices, threads, |&index| self.footer(files, index))
    }

    /// Leaves out the files whose absolute paths are not kept. Their footers are read only if no other has a record.
    pub fn narrow(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.left_out = self
            .files
            .extract_if(.., |file| !is_kept(&self.folder.join(&file.path)))
            .collect();
        self.footers = self.files.iter().map(|_| OnceLock::new()).collect();
    }

    /// The record of the newest file that has one. If one `is_needed`, a partition without any has that of its siblings.
    pub fn record(&self, files: &dyn FileSystem, is_needed: bool) -> Result<Option<Record>> {
        let read = |file: &DataFile| {
            Footer::read(files, &self.folder.join(&file.path))
                .ok()
                .map(Arc::new)
        };
        let left_out = self.left_out.iter().filter(|_| is_needed).filter_map(read);
        match newest_record(self.readable_footers(files).chain(left_out), is_needed)? {
            None if is_needed => Self::record_of_siblings(files, &self.folder),
            record => Ok(record),
        }
    }

    /// The newest record in the folder above, if this one is a partition.
    pub fn record_of_siblings(files: &dyn FileSystem, folder: &Folder) -> Result<Option<Record>> {
        let is_partition = folder
            .path()
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        let above = folder.path().parent().filter(|_| is_partition);
        let siblings =
            above.and_then(|above| Self::as_it_lies(files, Folder::new(files, above).ok()?).ok());
        siblings.map_or(Ok(None), |siblings| siblings.record(files, true))
    }

    /// The footers that can be read, the newest first. Another program may be writing a file just now.
    pub fn readable_footers<'a>(
        &'a self,
        files: &'a dyn FileSystem,
    ) -> impl Iterator<Item = Arc<Footer>> + 'a {
        (0..self.files.len()).filter_map(|index| self.footer(files, index).ok())
    }
}

/// The footers of some files that are no target.
pub fn read_footers(
    files: &dyn FileSystem,
    paths: &[&str],
    threads: usize,
) -> Result<Vec<Arc<Footer>>> {
    try_footers(files, paths, threads)?.into_iter().collect()
}

/// The same, with the error of each file that has none.
pub fn try_footers(
    files: &dyn FileSystem,
    paths: &[&str],
    threads: usize,
) -> Result<Vec<Result<Arc<Footer>>>> {
    side_by_side(paths, threads, |path| {
        Footer::read(files, path).map(Arc::new)
    })
}

fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    read: impl Fn(&T) -> R + Send + Sync,
) -> Result<Vec<R>> {
    match threads.min(items.len() / FOOTERS_PER_THREAD) {
        0 | 1 => Ok(items.iter().map(read).collect()),
        threads => Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()?
            .install(|| items.par_iter().map(read).collect())),
    }
}

/// The clustering record of the newest file that has one. Unless it `is_needed`, one that cannot be used is passed over.
pub fn newest_record(
    newest_first: impl Iterator<Item = Arc<Footer>>,
    is_needed: bool,
) -> Result<Option<Record>> {
    for footer in newest_first.take(if is_needed {
        usize::MAX
    } else {
        SEARCHED_FILES
    }) {
        match footer
            .keys
            .get(record::KEY.as_bytes())
            .map(|json| Record::parse(json))
        {
            Some(Ok(record)) => return Ok(Some(record)),
            Some(Err(error)) if is_needed => bail!("\"{}\": {error}", footer.path),
            _ => {}
        }
    }
    Ok(None)
}
