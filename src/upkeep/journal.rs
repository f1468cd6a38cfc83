//! The swap: a few renames under a journal, which lets anyone undo them.
//!
//! ```text
//! 1. write the journal
//! 2. move each new file from the staging folder to its place
//! 3. move each old file into the staging folder
//! 4. remove the journal: the swap has now happened
//! ```
//!
//! New files come first, so that every row is in a visible file at every moment. Undoing goes the other way, and can
//! itself be cut short and done again. Anyone may have written a journal, so undoing overwrites nothing, stays inside
//! the folder, and removes only files that bear the name of the journal's run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::{leads_down, sync_entries};
use super::{Context, DataFile, Error, FileSystem, Folder, Result, RunId, Stamp};

pub const NAME: &str = "journal";
const VERSION: u32 = 1;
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
        let stays_inside =
            |path: &String| leads_down(path) && path.ends_with(".parquet") && !path.contains('\0');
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

/// The swap of one run. Whoever makes this holds that run's lock.
pub struct Swap<'a> {
    pub files: &'a dyn FileSystem,
    pub folder: &'a Folder,
    pub run: &'a RunId,
}

impl Swap<'_> {
    /// Moves each staged file to its path in the folder, and takes the old files away. On failure nothing has changed.
    pub fn apply(&self, added: &[(PathBuf, String)], removed: &[&DataFile]) -> Result<()> {
        let journal = Journal {
            version: VERSION,
            added: added.iter().map(|(_, path)| path.clone()).collect(),
            removed: removed.iter().map(|file| file.path.clone()).collect(),
        };
        let swapped = self
            .write(&journal)
            .and_then(|()| self.move_files(added, removed));
        if let Err(error) = swapped.and_then(|()| self.close(&journal)) {
            self.restore_old_files(&journal)?;
            return self.remove_new_files(&journal).and(Err(error));
        }
        // The old files may go only once no loss of power can bring the journal back.
        sync_entries(&self.run.staging(self.folder))
    }

    fn write(&self, journal: &Journal) -> Result<()> {
        let (draft, json) = (
            self.staged("draft"),
            serde_json::to_vec(journal).expect("a journal is plain data"),
        );
        File::create_new(&draft)
            .and_then(|mut file| file.write_all(&json).and_then(|()| file.sync_all()))
            .to("write", &draft)?;
        self.rename(&draft, &self.staged(NAME))?;
        sync_entries(&self.run.staging(self.folder))?;
        sync_entries(self.folder.path())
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
                return Err(Error::Changed(path));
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
        self.sync_partitions(journal)
    }

    fn remove_new_files(&self, journal: &Journal) -> Result<()> {
        for path in &journal.added {
            let path = self.folder.inside(path)?;
            self.files.remove(&path).to("remove", &path)?;
        }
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

    /// Ends a swap or its undoing, and removes the partitions that it left empty.
    fn close(&self, journal: &Journal) -> Result<()> {
        self.sync_partitions(journal)?;
        self.files
            .remove(&self.staged(NAME))
            .to("remove", &self.staged(NAME))?;
        for partition in self.partitions(journal).iter().rev() {
            // This fails on a folder that holds anything.
            let _ = fs::remove_dir(partition);
        }
        Ok(())
    }

    /// Like COPY, a run that destroys nothing leaves it to the operating system when its files reach the disk.
    fn sync_partitions(&self, journal: &Journal) -> Result<()> {
        if journal.removed.is_empty() {
            return Ok(());
        }
        self.partitions(journal)
            .iter()
            .filter(|partition| partition.is_dir())
            .try_for_each(|path| sync_entries(path))?;
        sync_entries(self.folder.path())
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
            Err(Error::Changed(path))
        } else {
            self.rename(staged, &path)
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.files.rename(from, to).to("move", from)
    }

    /// Where an old file waits until the swap is over.
    fn aside(&self, index: usize) -> PathBuf {
        self.staged(&format!("old-{index}"))
    }

    fn staged(&self, name: &str) -> PathBuf {
        self.run.staging(self.folder).join(name)
    }

    fn refusal(&self, problem: String) -> Error {
        Error::Journal {
            staging: self.run.staging(self.folder),
            problem,
        }
    }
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
