//! Puts the new files of a run in their places, all at once as far as a reader can tell.

use std::collections::BTreeSet;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use super::folder::sync;
use super::journal::changed;
use super::staging::recover_other_levels;
use super::table_format::Purpose;
use super::{DataFile, Staging, Stamp};
use crate::error::{Context, Result};
use crate::parquet_io::FileSystem;

/// What the new files are for.
pub enum Goal {
    /// The one new file takes this name.
    File(String),
    /// They take the place of all files in the folder.
    Folder,
    /// They take the place of all files in their partitions.
    Partitions,
    /// Each change stands for itself, and is left out if one of its old files has changed.
    Changes,
}

/// Some new files of one partition, and the old ones that they replace.
pub struct Change {
    /// As [`DataFile::partition`].
    pub partition: String,
    /// Their paths in the staging folder.
    pub added: Vec<String>,
    /// As they were when the run began.
    pub replaces: Vec<DataFile>,
}

impl Staging {
    /// Readies the new files to be the only copy of their rows. This is the slow part of a commit, and changes nothing.
    pub fn secure(&self, goal: &Goal, changes: &[Change]) -> Result<()> {
        let are_apart = matches!(goal, Goal::Changes | Goal::Partitions);
        for together in changes.chunks(if are_apart { 1 } else { changes.len().max(1) }) {
            let replaced = together.iter().flat_map(|change| &change.replaces);
            let old: Vec<fs::Metadata> = replaced
                .filter_map(|file| self.folder.path().join(&file.path).metadata().ok())
                .collect();
            // Like COPY, a run that destroys nothing leaves it to the operating system when its files reach the disk.
            let Some(access) = Access::common(&old) else {
                continue;
            };
            for path in together
                .iter()
                .flat_map(|change| &change.added)
                .map(Path::new)
            {
                sync(path)?;
                access.grant(path).to("set the permissions of", path)?;
            }
        }
        Ok(())
    }

    /// Returns whether each change was made. If it fails, none was.
    pub fn commit(
        mut self,
        files: &dyn FileSystem,
        goal: &Goal,
        changes: &[Change],
    ) -> Result<Vec<bool>> {
        let swap = self.take_turn(files)?;
        let folder = &self.folder;
        let is_unchanged =
            |file: &DataFile| Stamp::at(&folder.path().join(&file.path)) == Some(file.stamp);
        let are_current: Vec<bool> = changes
            .iter()
            .map(|change| change.replaces.iter().all(is_unchanged))
            .collect();
        let current = || {
            changes
                .iter()
                .zip(&are_current)
                .filter(|(_, is_current)| **is_current)
                .map(|(change, _)| change)
        };
        let mut removed: Vec<&DataFile> = current().flat_map(|change| &change.replaces).collect();
        removed.sort_unstable_by_key(|file| &file.path);

        if let Goal::File(name) = goal {
            let path = folder.inside(name)?;
            if are_current.contains(&false) || removed.is_empty() && Stamp::at(&path).is_some() {
                return Err(changed(&path));
            }
            files
                .rename(&changes[0].added[0], &folder.join(name))
                .to("move", &changes[0].added[0])?;
            if !removed.is_empty() {
                // The file is replaced, so this must not fail the run. At worst a loss of power brings the old one back.
                let _ = sync(folder.path());
            }
        } else {
            if !removed.is_empty() {
                recover_other_levels(files, folder)?;
            }
            if !matches!(goal, Goal::Changes) {
                // The rows of a file that has arrived since may or may not be among the new ones.
                let partitions: BTreeSet<&str> = changes
                    .iter()
                    .map(|change| &*change.partition)
                    .chain(removed.iter().map(|file| file.partition()))
                    .collect();
                let mut listed = folder.list(files, Purpose::Changing)?;
                listed.retain(|file| {
                    matches!(goal, Goal::Folder) || partitions.contains(file.partition())
                });
                if are_current.contains(&false) || !listed.iter().eq(removed.iter().copied()) {
                    return Err(changed(folder.path()));
                }
            }
            let added = current().flat_map(|change| {
                change
                    .added
                    .iter()
                    .map(|staged| (staged, &change.partition))
            });
            let with_path = |(number, (staged, partition)): (usize, (&String, &String))| {
                let separator = if partition.is_empty() { "" } else { "/" };
                (
                    staged.into(),
                    format!("{partition}{separator}{}", self.run.file_name(number)),
                )
            };
            swap.apply(&Vec::from_iter(added.enumerate().map(with_path)), &removed)?;
        }
        self.keep_created_folders();
        Ok(are_current)
    }
}

/// Who owns some files, and who may use them.
#[cfg_attr(not(unix), allow(dead_code))]
struct Access {
    user: u32,
    group: u32,
    mode: u32,
    /// Whether all have that group.
    is_one_group: bool,
}

#[cfg(unix)]
impl Access {
    /// What all of the files allow, with the owner of the strictest; `None` if there are none.
    fn common(files: &[fs::Metadata]) -> Option<Self> {
        let strictest = files
            .iter()
            .min_by_key(|file| (file.mode() & 0o777).count_ones())?;
        let mode = files.iter().fold(0o777, |mode, file| mode & file.mode());
        Some(Self {
            user: strictest.uid(),
            group: strictest.gid(),
            mode,
            is_one_group: files.iter().all(|file| file.gid() == strictest.gid()),
        })
    }

    fn grant(&self, path: &Path) -> std::io::Result<()> {
        let new = path.metadata()?;
        // Only root may give a file away, and others only to a group of theirs.
        let has_group = (new.uid(), new.gid()) == (self.user, self.group)
            || chown(path, Some(self.user), Some(self.group))
                .or_else(|_| chown(path, None, Some(self.group)))
                .is_ok();
        // Another group gets no more than everyone had.
        let mode = if has_group && self.is_one_group {
            self.mode
        } else {
            self.mode & (!0o070 | (self.mode & 0o007) << 3)
        };
        if new.mode() & 0o777 == mode {
            Ok(())
        } else {
            fs::set_permissions(path, fs::Permissions::from_mode(mode))
        }
    }
}

/// There, a new file has the access list of its folder.
#[cfg(not(unix))]
impl Access {
    fn common(files: &[fs::Metadata]) -> Option<Self> {
        files.first().map(|_| Self {
            user: 0,
            group: 0,
            mode: 0,
            is_one_group: true,
        })
    }

    fn grant(&self, _: &Path) -> std::io::Result<()> {
        Ok(())
    }
}
