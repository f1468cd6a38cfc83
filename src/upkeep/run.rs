//! One run from the moment that DuckDB has written its pieces: finishing the new files, and swapping them in.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::sync_entries;
use super::staging::{Staging, recover_other_levels};
use super::{Context, DataFile, Error, FileSystem, Folder, Result, RunId, Stamp};
use crate::footer::geo::{self, Geo};
use crate::footer::{Footer, Joiner, Keys};

/// What the new files are for, with what was there when the run began.
#[derive(Clone, Serialize, Deserialize)]
pub enum Goal {
    /// The one new file takes this name.
    File { name: String, before: Option<Stamp> },
    /// They take the place of all files in the folder.
    Folder { before: Vec<DataFile> },
    /// Each batch takes the place of its own old files, if it has any and they are unchanged.
    Batches,
}

/// New files that were clustered together.
pub struct Batch {
    /// As [`DataFile::partition`].
    pub partition: String,
    pub files: Vec<NewFile>,
    pub replaces: Vec<DataFile>,
    /// For the footers. Those that COPY wrote win.
    pub keys: Keys,
    pub geo: Option<Geo>,
}

/// A file in the making. Its parts are named by their files in the staging folder.
pub enum NewFile {
    /// It lacks only its footer keys.
    Whole(String),
    /// Its row groups, for a [`Joiner`].
    Pieces(Vec<String>),
}

/// What a swap did.
#[derive(Default)]
pub struct Outcome {
    /// The indices of the batches that were swapped in.
    pub batches: Vec<usize>,
    pub files: u64,
    pub rows: u64,
    pub bytes: u64,
}

/// A new file that is ready in the staging folder.
struct Finished {
    batch: usize,
    staged: PathBuf,
    rows: u64,
    bytes: u64,
}

/// Dropping a run at any point leaves the folder as it was, or else as [`Self::swap`] made it.
pub struct Run {
    staging: Staging,
    goal: Goal,
    batches: Vec<Batch>,
    /// The batch and the index in it of each new file. They are finished in this order.
    order: Vec<(usize, usize)>,
    finished: Vec<Finished>,
}

impl Run {
    /// Makes the staging folder.
    pub fn start(files: &dyn FileSystem, folder: Folder, id: RunId) -> Result<Self> {
        let staging = Staging::create(files, folder, id)?;
        Ok(Self {
            staging,
            goal: Goal::Batches,
            batches: Vec::new(),
            order: Vec::new(),
            finished: Vec::new(),
        })
    }

    /// The name under which a batch's file waits for the swap. DuckDB reads the batch's number back from it.
    pub fn finished_name(batch: usize, file: usize) -> String {
        format!("new-{batch}-{file}")
    }

    /// The paths, in the folder, that the files of each batch will have.
    pub fn paths(id: &RunId, batches: &[Batch]) -> Vec<Vec<String>> {
        let mut numbers = 0..;
        let path = |batch: &Batch, number| match &*batch.partition {
            "" => id.file_name(number),
            partition => format!("{partition}/{}", id.file_name(number)),
        };
        batches
            .iter()
            .map(|batch| {
                numbers
                    .by_ref()
                    .take(batch.files.len())
                    .map(|n| path(batch, n))
                    .collect()
            })
            .collect()
    }

    /// Takes on what DuckDB wrote.
    pub fn stage(&mut self, goal: Goal, batches: Vec<Batch>) {
        let files_of =
            |(index, batch): (usize, &Batch)| (0..batch.files.len()).map(move |file| (index, file));
        self.order = batches.iter().enumerate().flat_map(files_of).collect();
        (self.goal, self.batches, self.finished) = (goal, batches, Vec::new());
    }

    /// Finishes one more file, or returns false if none is left. A caller can be interrupted in between.
    pub fn finish_next(&mut self) -> Result<bool> {
        let Some(&(index, file)) = self.order.get(self.finished.len()) else {
            return Ok(false);
        };
        let (batch, staged) = (
            &self.batches[index],
            self.staging.path(&Self::finished_name(index, file)),
        );
        let (rows, bytes) = self
            .finish(batch, &batch.files[file], &staged)
            .to("write", &staged)?;
        self.finished.push(Finished {
            batch: index,
            staged,
            rows,
            bytes,
        });
        Ok(true)
    }

    /// Returns the file's rows and bytes.
    fn finish(&self, batch: &Batch, new: &NewFile, staged: &Path) -> io::Result<(u64, u64)> {
        let (mut file, mut footer) = match new {
            NewFile::Whole(name) => {
                fs::rename(self.staging.path(name), staged)?;
                let mut file = File::options().read(true).write(true).open(staged)?;
                let footer = Footer::read(&mut file)?;
                file.seek(SeekFrom::Start(footer.offset))?;
                (BufWriter::new(file), footer)
            }
            NewFile::Pieces(names) => {
                let mut joiner = Joiner::new(BufWriter::new(File::create_new(staged)?))?;
                for piece in names.iter().map(|name| self.staging.path(name)) {
                    joiner.add(&mut File::open(&piece)?)?;
                    fs::remove_file(piece)?;
                }
                joiner.finish()?
            }
        };
        let mut keys = batch.keys.clone();
        keys.extend(footer.keys());
        keys.extend(
            batch
                .geo
                .as_ref()
                .map(|geo| (geo::KEY.to_vec(), geo.to_json(&footer))),
        );
        footer.set_keys(keys);
        footer.write(&mut file)?;
        file.flush()?;
        let bytes = file.stream_position()?;
        let file = file.get_ref();
        file.set_len(bytes)?;
        if let Some(old) = self.first_replaced(batch) {
            // A private file must not become a public one.
            if let Ok(metadata) = self.staging.folder.path().join(old).metadata() {
                file.set_permissions(metadata.permissions())?;
            }
            file.sync_all()?;
        }
        Ok((footer.rows(), bytes))
    }

    fn first_replaced<'a>(&'a self, batch: &'a Batch) -> Option<&'a str> {
        match &self.goal {
            Goal::File { name, before } => before.map(|_| &**name),
            Goal::Folder { before } => before.first().map(|file| &*file.path),
            Goal::Batches => batch.replaces.first().map(|file| &*file.path),
        }
    }

    /// Whether the files that a batch replaces are still as they were listed.
    pub fn is_current(&self, batch: usize) -> bool {
        let is_unchanged = |file: &DataFile| {
            Stamp::at(&self.staging.folder.path().join(&file.path)) == Some(file.stamp)
        };
        self.batches
            .get(batch)
            .is_some_and(|batch| batch.replaces.iter().all(is_unchanged))
    }

    /// Puts the new files in their places, all at once as far as a file system allows.
    pub fn swap(mut self, files: &dyn FileSystem) -> Result<Outcome> {
        while self.finish_next()? {}
        let (folder, swap) = (&self.staging.folder, self.staging.take_turn(files)?);
        if !matches!(self.goal, Goal::File { .. })
            && self
                .batches
                .iter()
                .any(|batch| self.first_replaced(batch).is_some())
        {
            recover_other_levels(files, folder)?;
        }
        let batches: Vec<usize> = (0..self.batches.len())
            .filter(|&batch| self.is_current(batch))
            .collect();
        let paths = Self::paths(&self.staging.run, &self.batches)
            .into_iter()
            .flatten();
        let (new, added): (Vec<&Finished>, Vec<_>) = (self.finished.iter().zip(paths))
            .filter(|(file, _)| batches.binary_search(&file.batch).is_ok())
            .map(|(file, path)| (file, (file.staged.clone(), path)))
            .unzip();
        match (&self.goal, &added[..]) {
            (Goal::File { name, before }, [(staged, _)])
                if Stamp::at(&folder.path().join(name)) == *before =>
            {
                files
                    .rename(staged, &folder.inside(name)?)
                    .to("move", staged)?;
                before.map_or(Ok(()), |_| sync_entries(folder.path()))?;
            }
            (Goal::File { name, .. }, _) => return Err(Error::Changed(folder.path().join(name))),
            // The rows of a file that has arrived since may or may not be among the new ones.
            (Goal::Folder { before }, _) if folder.list(files)? != *before => {
                return Err(Error::Changed(folder.path().into()));
            }
            (Goal::Folder { before }, _) => {
                swap.apply(&added, &before.iter().collect::<Vec<_>>())?
            }
            (Goal::Batches, _) => {
                let removed: Vec<_> = batches
                    .iter()
                    .flat_map(|&batch| &self.batches[batch].replaces)
                    .collect();
                if !(added.is_empty() && removed.is_empty()) {
                    swap.apply(&added, &removed)?;
                }
            }
        }
        let (rows, bytes) = (
            new.iter().map(|file| file.rows).sum(),
            new.iter().map(|file| file.bytes).sum(),
        );
        let outcome = Outcome {
            batches,
            files: new.len() as u64,
            rows,
            bytes,
        };
        self.staging.created.clear();
        Ok(outcome)
    }
}
