//! The file or folder that `lindel_write` writes to, and what the new files do to those that are there.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::Partitioning;
use crate::bail;
use crate::dataset::{Change, DataFile, Folder, Goal, Snapshot, hive};
use crate::error::Result;
use crate::parquet_io::{Field, FileSystem};
use crate::rewrite::NewFile;

const REMOTE_CURE: &str = "write to a disk and upload the files, or COPY from lindel_cluster";

/// What to do about rows that the target has.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Create,
    Overwrite,
    /// Replaces the partitions that the source has rows for.
    OverwritePartitions,
    Append,
}

/// Where the rows go, and what is there now.
pub struct Target {
    /// As the user wrote it.
    pub shown: String,
    pub mode: Mode,
    /// `None` if the target is the folder.
    pub file_name: Option<String>,
    pub snapshot: Snapshot,
}

impl Target {
    /// Undoes what a killed run left there, and refuses a target that the mode does not allow.
    pub fn open(files: &dyn FileSystem, shown: String, mode: Mode) -> Result<Self> {
        let (snapshot, file_name) = if shown.to_lowercase().ends_with(".parquet") {
            let (folder, name) = locate_file(files, &shown)?;
            (Snapshot::of_file(files, folder, &name)?, Some(name))
        } else {
            (
                Snapshot::of_folder(files, Folder::to_change(files, &shown, REMOTE_CURE)?)?,
                None,
            )
        };
        if mode == Mode::Create
            && !(snapshot.files.is_empty()
                && (file_name.is_some() || snapshot.folder.is_empty()?))
        {
            bail!(
                "\"{shown}\" exists; pass overwrite = true to replace it, or append = true to add to it"
            );
        }
        let is_foreign = |file: &&DataFile| {
            file.partition()
                .split_terminator('/')
                .any(|step| !step.contains('='))
        };
        if let (Mode::Overwrite, Some(file)) = (mode, snapshot.files.iter().find(is_foreign)) {
            bail!(
                "\"{shown}\" holds \"{}\", in a folder that is no partition; move it, or write elsewhere",
                file.path
            );
        }
        let target = Self {
            shown,
            mode,
            file_name,
            snapshot,
        };
        if mode == Mode::Overwrite {
            target.refuse_links(&target.snapshot.files)?;
        }
        Ok(target)
    }

    /// The absolute path of the file or the folder.
    pub fn path(&self) -> PathBuf {
        self.snapshot
            .folder
            .path()
            .join(self.file_name.as_deref().unwrap_or_default())
    }

    /// Whether new rows join those that stay, and so have to fit them.
    pub fn keeps_rows(&self) -> bool {
        matches!(self.mode, Mode::Append | Mode::OverwritePartitions)
    }

    /// Whether the new files take the place of old ones with other rows.
    pub fn overwrites(&self) -> bool {
        matches!(self.mode, Mode::Overwrite | Mode::OverwritePartitions)
    }

    /// The partition keys in its own path, as columns. The clustering of its siblings may name them.
    pub fn own_key_fields(&self) -> Vec<Field> {
        hive::key_fields([&*self.snapshot.folder.join("_")])
    }

    /// The files that some changes replace, and the rows in those that can be read.
    pub fn count_replaced(&self, files: &dyn FileSystem, changes: &[Change]) -> (usize, u64) {
        let replaced: HashSet<&str> = changes
            .iter()
            .flat_map(|change| &change.replaces)
            .map(|file| &*file.path)
            .collect();
        let indices = (0..self.snapshot.files.len())
            .filter(|&index| replaced.contains(&*self.snapshot.files[index].path));
        (
            replaced.len(),
            indices
                .filter_map(|index| self.snapshot.footer(files, index).ok())
                .map(|footer| footer.rows())
                .sum(),
        )
    }

    /// For each of these paths, its index in the snapshot if it leads to a file of the target.
    pub fn indices_of(&self, paths: &[&str]) -> Vec<Option<usize>> {
        let real = |path: &str| Path::new(path).canonicalize().ok();
        let files = self
            .snapshot
            .files
            .iter()
            .enumerate()
            .filter(|_| !paths.is_empty());
        let own: HashMap<PathBuf, usize> = files
            .filter_map(|(index, file)| {
                Some((real(&self.snapshot.folder.join(&file.path))?, index))
            })
            .collect();
        paths
            .iter()
            .map(|path| own.get(&real(path).filter(|_| !own.is_empty())?).copied())
            .collect()
    }

    /// The columns that were named, or else the folder's own if rows stay there or it `keeps_folders`.
    pub fn partitioning(
        &self,
        named: Option<Vec<String>>,
        keeps_folders: bool,
    ) -> Result<Partitioning> {
        let newest = self
            .snapshot
            .files
            .first()
            .map_or_default(|file| hive::pairs(&file.path));
        let present =
            Partitioning::of_folders(newest.into_iter().map(|(key, _)| key.into()).collect());
        let folded = |names: &[String]| {
            names
                .iter()
                .map(|name| name.trim_matches('"').to_lowercase())
                .collect::<Vec<_>>()
        };
        let partitioning = match named {
            None if self.keeps_rows() || keeps_folders => present,
            Some(named) if self.keeps_rows() && !self.snapshot.files.is_empty() => {
                if folded(&named) != folded(&present.names) {
                    bail!(
                        "\"{}\" is partitioned by [{}], not by [{}]; leave partition_by out",
                        self.shown,
                        present.names.join(", "),
                        named.join(", ")
                    );
                }
                present
            }
            named => Partitioning::named(named.unwrap_or_default()),
        };
        if self.mode == Mode::OverwritePartitions && partitioning.names.is_empty() {
            bail!(
                "overwrite is 'partitions', but \"{}\" has none; pass partition_by, or overwrite = true",
                self.shown
            );
        }
        Ok(partitioning)
    }

    /// What to commit. A partition that is there keeps the name of its folder, however that is escaped.
    pub fn changes(&self, new_files: &[NewFile]) -> Result<(Goal, Vec<Change>)> {
        let mut present = HashMap::<_, Vec<&DataFile>>::new();
        for file in &self.snapshot.files {
            present
                .entry(hive::identity(file.partition()))
                .or_default()
                .push(file);
        }
        let mut changes = IndexMap::<&str, Change>::new();
        for NewFile {
            partition, written, ..
        } in new_files
        {
            let old = present
                .get(&hive::identity(partition))
                .map_or_default(Vec::as_slice);
            let is_there = old.iter().any(|file| file.partition() == partition);
            let folder = old
                .first()
                .filter(|_| !is_there)
                .map_or(&**partition, |file| file.partition());
            let change = changes.entry(folder).or_insert_with(|| Change {
                partition: folder.into(),
                added: Vec::new(),
                replaces: Vec::new(),
            });
            change.added.push(written.path.clone());
        }
        let mut changes: Vec<Change> = changes.into_values().collect();
        let goal = match (&self.file_name, self.mode) {
            (Some(name), _) => Goal::File(name.clone()),
            (None, Mode::Append) => return Ok((Goal::Changes, changes)),
            (None, Mode::OverwritePartitions) => Goal::Partitions,
            (None, Mode::Create | Mode::Overwrite) => Goal::Folder,
        };
        if let Goal::Partitions = goal {
            for change in &mut changes {
                change.replaces.extend(
                    present
                        .remove(&hive::identity(&change.partition))
                        .into_iter()
                        .flatten()
                        .cloned(),
                );
                self.refuse_links(&change.replaces)?;
            }
        } else {
            // Rows may have moved between partitions, so any old file may be one that a new file takes the place of.
            changes.push(Change {
                partition: String::new(),
                added: Vec::new(),
                replaces: self.snapshot.files.clone(),
            });
        }
        Ok((goal, changes))
    }

    /// Readers follow a link, but an overwrite would leave it, and its rows beside the new ones.
    fn refuse_links<'a>(&self, replaced: impl IntoIterator<Item = &'a DataFile>) -> Result<()> {
        match replaced.into_iter().find(|file| file.is_linked) {
            Some(link) => bail!(
                "\"{}\" is a link, or lies behind one, which overwrite would not replace; remove it, or put the file itself there",
                self.snapshot.folder.join(&link.path)
            ),
            None => Ok(()),
        }
    }
}

/// The folder and the name of a file. A link stands for the file that it leads to, as in other programs.
fn locate_file(files: &dyn FileSystem, path: &str) -> Result<(Folder, String)> {
    let (above, name) = path
        .rfind(std::path::is_separator)
        .map_or((".", path), |last| path.split_at(last + 1));
    let folder = Folder::to_change(files, above, REMOTE_CURE)?;
    let link = folder.path().join(name);
    match link.canonicalize() {
        Ok(real) if link.is_symlink() => locate_file(files, &real.to_string_lossy()),
        _ => Ok((folder, name.into())),
    }
}
