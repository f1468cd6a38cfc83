//! The swap: a few renames under a journal, which lets anyone undo them.
//!
//! ```text
//! 1. write the journal
//! 2. put a marker into each folder whose files change
//! 3. move each new file from the staging folder to its place
//! 4. move each old file into the staging folder
//! 5. remove the markers
//! 6. remove the journal: the swap has now happened
//! ```
//!
//! A *marker* has the ending of a Parquet file but is none, so every reader fails on it, and its name says what to run.
//! Without it, a reader would see rows twice between steps 3 and 4. Undoing goes the other way, and can itself be cut
//! short and done again. Anyone may have written a journal, so undoing overwrites nothing, stays inside the folder, and
//! removes only files that bear the name of the journal's run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::{has_parquet_ending, leads_down, sync};
use super::{DataFile, Folder, RunId, Stamp};
use crate::error::{Context, Error, Result};
use crate::parquet_io::FileSystem;

pub const NAME: &str = "journal";
const VERSION: u32 = 1;
/// It sorts before other names, so that readers which look at only the first file fail too.
const MARKER_PREFIX: &str = "!unfinished-swap-run-lindel_optimize-";
/// Some readers pass over an empty file.
const MARKER_TEXT: &str = "lindel is swapping the files of this folder, or was killed doing so. If this file stays, run \
    PRAGMA lindel_optimize on the folder, which removes it. Until then some rows may be here twice.\n";
/// Room for a million files.
const MAX_BYTES: u64 = 256 << 20;

/// Paths are those of [`DataFile`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Journal {
    version: u32,
    added: Vec<String>,
    removed: Vec<String>,
}

impl Journal {
    /// `None` unless it is a journal that this run could have written.
    fn parse(json: &[u8], run: &RunId) -> Option<Self> {
        let journal: Self = serde_json::from_slice(json).ok()?;
        let is_data =
            |path: &str| has_parquet_ending(path) || Path::new(path).extension().is_none();
        let stays_inside =
            |path: &String| leads_down(path) && is_data(path) && !path.contains('\0');
        let is_of_run = |path: &String| {
            path.rsplit('/')
                .next()
                .is_some_and(|name| run.has_named(name))
        };
        let is_sound = journal.version == VERSION
            && journal
                .added
                .iter()
                .chain(&journal.removed)
                .all(stays_inside)
            && journal.added.iter().all(is_of_run)
            && !journal.removed.iter().any(is_of_run);
        is_sound.then_some(journal)
    }
}

/// Whether a file of this name is a marker.
pub fn is_marker(name: &str) -> bool {
    name.starts_with(MARKER_PREFIX)
}

/// The error for a file or folder that is no longer as it was listed.
pub fn changed(path: &Path) -> Error {
    Error::new(format_args!(
        "\"{}\" changed while the new files were written, so it was left as it is; run the statement again",
        path.display()
    ))
}

/// The error for a staging folder that cannot be cleared away.
pub fn unusable(staging: &Path, problem: &str) -> Error {
    Error::new(format_args!(
        "the journal in \"{}\" {problem}; check the files beside and in that folder, and then remove it",
        staging.display()
    ))
}

/// The swap of one run. Whoever makes this holds that run's lock.
pub struct Swap<'a> {
    pub files: &'a dyn FileSystem,
    pub folder: &'a Folder,
    pub run: &'a RunId,
}

impl Swap<'_> {
    /// Moves each staged file to its path in the folder, and takes the old files away. On failure nothing has changed.
    pub fn apply(&self, added: &[(PathBuf, String)], removed: &[&DataFile]) -> Result<()> {
        added
            .iter()
            .try_for_each(|(_, path)| self.folder.inside(path).map(drop))?;
        let journal = Journal {
            version: VERSION,
            added: added.iter().map(|(_, path)| path.clone()).collect(),
            removed: removed.iter().map(|file| file.path.clone()).collect(),
        };
        // One rename is atomic by itself.
        if added.len() <= 1 && removed.is_empty() {
            return self
                .move_files(added, removed)
                .inspect_err(|_| self.remove_empty_partitions(&journal));
        }
        let swap = || {
            self.write(&journal)?;
            self.markers(&journal)
                .iter()
                .try_for_each(|marker| place_marker(marker))?;
            self.sync_partitions(&journal)?;
            self.move_files(added, removed)?;
            self.sync_partitions(&journal)?;
            self.close(&journal)
        };
        if let Err(error) = swap() {
            self.restore_old_files(&journal)?;
            return self.remove_new_files(&journal).and(Err(error));
        }
        Ok(())
    }

    fn write(&self, journal: &Journal) -> Result<()> {
        let draft = self.staged("draft");
        let json = serde_json::to_vec(journal).expect("a journal is plain data");
        File::create_new(&draft)
            .and_then(|mut file| file.write_all(&json))
            .to("write", &draft)?;
        sync(&draft)?;
        self.rename(&draft, &self.staged(NAME))?;
        sync(&self.run.staging(self.folder))?;
        sync(self.folder.path())
    }

    /// The path of the marker in each folder whose files change.
    fn markers(&self, journal: &Journal) -> Vec<PathBuf> {
        let name = format!("{MARKER_PREFIX}{}.parquet", self.run);
        let paths: BTreeSet<PathBuf> = journal
            .added
            .iter()
            .chain(&journal.removed)
            .map(|path| Path::new(path).with_file_name(&name))
            .collect();
        paths
            .iter()
            .filter_map(|path| self.folder.inside(path.to_str()?).ok())
            .collect()
    }

    fn move_files(&self, added: &[(PathBuf, String)], removed: &[&DataFile]) -> Result<()> {
        added
            .iter()
            .try_for_each(|(staged, path)| self.move_in(staged, path))?;
        for (index, file) in removed.iter().enumerate() {
            let (path, aside) = (self.folder.inside(&file.path)?, self.aside(index));
            self.rename(&path, &aside)?;
            // Only now can nobody replace the file between the look at it and its removal.
            if Stamp::at(&aside) != Some(file.stamp) {
                return Err(changed(&path));
            }
        }
        Ok(())
    }

    /// Takes back as much of a dead run's swap as happened, if it left a journal.
    pub fn undo(&self) -> Result<()> {
        let Some(journal) = self.read()? else {
            return Ok(());
        };
        self.restore_old_files(&journal)?;
        // Someone who found rows twice may have removed an old file. The new ones then hold the only copy.
        let is_there = |path: &&String| Stamp::at(&self.folder.path().join(path)).is_some();
        match journal.removed.iter().find(|path| !is_there(path)) {
            Some(path) if journal.added.iter().any(|path| is_there(&path)) => Err(self.refusal(
                format!("names \"{path}\", which is gone, so its swap cannot be undone"),
            )),
            _ => self.remove_new_files(&journal),
        }
    }

    /// Whether there is a journal, and it names a file below these steps from the folder.
    pub fn reaches_into(&self, steps: &Path) -> bool {
        let Ok(Some(Journal { added, removed, .. })) = self.read() else {
            return false;
        };
        added
            .iter()
            .chain(&removed)
            .any(|path| Path::new(path).starts_with(steps))
    }

    fn restore_old_files(&self, journal: &Journal) -> Result<()> {
        let has_moved = journal
            .added
            .iter()
            .any(|path| Stamp::at(&self.folder.path().join(path)).is_some())
            || (0..journal.removed.len()).any(|index| Stamp::at(&self.aside(index)).is_some());
        for marker in self.markers(journal).iter().filter(|_| has_moved) {
            // On a full disk, the rows still have to come back.
            let _ = place_marker(marker);
        }
        for (index, path) in journal.removed.iter().enumerate() {
            let is_aside = self
                .aside(index)
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_file());
            match (is_aside, Stamp::at(&self.folder.inside(path)?).is_some()) {
                (true, false) => self.move_in(&self.aside(index), path)?,
                // Someone has used the name since. Both files stay.
                (true, true) => {
                    self.move_in(&self.aside(index), &format!("{path}.{}.parquet", self.run))?
                }
                (false, _) => {}
            }
        }
        // A disk that fails to sync must not keep the folder in the middle of a swap.
        let _ = self.sync_partitions(journal);
        Ok(())
    }

    fn remove_new_files(&self, journal: &Journal) -> Result<()> {
        for path in &journal.added {
            let path = self.folder.inside(path)?;
            self.remove(&path)?;
        }
        let _ = self.sync_partitions(journal);
        self.close(journal)
    }

    fn read(&self) -> Result<Option<Journal>> {
        let path = self.staged(NAME);
        let Ok(metadata) = path.symlink_metadata() else {
            return Ok(None);
        };
        let is_readable = metadata.is_file() && metadata.len() <= MAX_BYTES;
        let json = if is_readable {
            fs::read(&path).to("read", &path)?
        } else {
            Vec::new()
        };
        Journal::parse(&json, self.run)
            .map(Some)
            .ok_or_else(|| self.refusal("is not one that lindel wrote".into()))
    }

    /// Ends a swap or its undoing.
    fn close(&self, journal: &Journal) -> Result<()> {
        self.markers(journal)
            .iter()
            .try_for_each(|marker| self.remove(marker))?;
        self.sync_partitions(journal).or_else(|error| {
            if self.is_undone(journal) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        self.remove(&self.staged(NAME))?;
        self.remove_empty_partitions(journal);
        Ok(())
    }

    fn is_undone(&self, journal: &Journal) -> bool {
        journal
            .added
            .iter()
            .all(|path| Stamp::at(&self.folder.path().join(path)).is_none())
    }

    fn remove_empty_partitions(&self, journal: &Journal) {
        for partition in self.partitions(journal).iter().rev() {
            // This fails on a folder that holds anything.
            let _ = fs::remove_dir(partition);
        }
    }

    /// Like COPY, a run that destroys nothing leaves it to the operating system when its files reach the disk.
    fn sync_partitions(&self, journal: &Journal) -> Result<()> {
        if journal.removed.is_empty() {
            return Ok(());
        }
        self.partitions(journal)
            .iter()
            .filter(|partition| partition.is_dir())
            .try_for_each(|path| sync(path))?;
        sync(self.folder.path())
    }

    /// The folders between ours and the journal's files, each before those in it.
    fn partitions(&self, journal: &Journal) -> BTreeSet<PathBuf> {
        let above = journal
            .added
            .iter()
            .chain(&journal.removed)
            .flat_map(|path| Path::new(path).ancestors().skip(1));
        let relative: BTreeSet<&str> = above
            .filter_map(Path::to_str)
            .filter(|path| !path.is_empty())
            .collect();
        relative
            .into_iter()
            .filter_map(|path| self.folder.inside(path).ok())
            .collect()
    }

    fn move_in(&self, staged: &Path, path: &str) -> Result<()> {
        let path = self.folder.inside(path)?;
        let partition = path.parent().expect("it lies in the folder");
        fs::create_dir_all(partition).to("create", partition)?;
        if Stamp::at(&path).is_some() {
            Err(changed(&path))
        } else {
            self.rename(staged, &path)
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.files
            .rename(&from.to_string_lossy(), &to.to_string_lossy())
            .to("move", from)
    }

    fn remove(&self, path: &Path) -> Result<()> {
        self.files
            .remove(&path.to_string_lossy())
            .to("remove", path)
    }

    /// Where an old file waits until the swap is over.
    fn aside(&self, index: usize) -> PathBuf {
        self.staged(&format!("old-{index}"))
    }

    fn staged(&self, name: &str) -> PathBuf {
        self.run.staging(self.folder).join(name)
    }

    fn refusal(&self, problem: String) -> Error {
        unusable(&self.run.staging(self.folder), &problem)
    }
}

fn place_marker(path: &Path) -> Result<()> {
    if Stamp::at(path).is_some() {
        return Ok(());
    }
    let folder = path.parent().expect("it lies in the folder");
    fs::create_dir_all(folder).to("create", folder)?;
    File::create_new(path)
        .and_then(|mut file| file.write_all(MARKER_TEXT.as_bytes()))
        .to("write", path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzzing::{Tally, generators, mutated};

    const WRITTEN: &str = r#"{"version":1,"added":["k=1/part-0123456789abcdef-0.parquet"],
        "removed":["k=1/some/folders/deep/down/a.parquet","and a second file with a long name.parquet"]}"#;
    const HOSTILE: &str = r#"/../../b.parquet"],"removed":["/etc/a.parquet","../a.parquet"]}"#;

    #[test]
    fn fuzz_journal() {
        let (run, mut tally) = (
            RunId::try_from("0123456789abcdef".to_owned()).unwrap(),
            Tally::default(),
        );
        for mut rng in generators(20_000) {
            let json = mutated(&mut rng, WRITTEN.as_bytes(), HOSTILE.as_bytes());
            let Some(journal) = tally.count(Journal::parse(&json, &run).ok_or(())) else {
                continue;
            };
            for path in journal.added.iter().chain(&journal.removed) {
                assert!(
                    !path.starts_with('/') && path.split('/').all(|step| step != ".."),
                    "{path}"
                );
            }
            assert!(
                journal
                    .added
                    .iter()
                    .all(|path| path.contains("part-0123456789abcdef-"))
            );
        }
        tally.finish();
    }
}
