//! The file or folder that `lindel_write` writes to, and what is there now.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::parts::Schemas;
use super::{Part, local_folder, read_footer};
use crate::bail;
use crate::footer::Footer;
use crate::host::{Bind, Factory, Result, TypeId};
use crate::sql::layout::folder::{Member, members, partition_keys};
use crate::sql::layout::source::name_list;
use crate::upkeep::{DataFile, Folder, Goal, Stamp, recover, recover_tree};

const REMOTE_CURE: &str = "write to a disk and upload the files, or COPY from lindel_cluster";

/// What to do about rows that the target has.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Create,
    Overwrite,
    Append,
}

/// Where the rows go, and what is there now.
pub struct Target {
    /// As the user wrote it.
    pub shown: String,
    pub folder: Folder,
    /// `None` if the target is the folder.
    pub file_name: Option<String>,
    /// The newest first.
    files: Vec<DataFile>,
}

impl Target {
    /// Undoes what a killed run left there, and refuses a target that the mode does not allow.
    pub fn open(bind: &Bind, argument: usize, mode: Mode) -> Result<Self> {
        let (factory, value) = (bind.factory, bind.constant(argument)?);
        let shown = value.to_string();
        if value.is_null() || bind.types[argument].id() != TypeId::Varchar || shown.is_empty() {
            bail!(
                "target is {shown:?}; pass a path, such as 'trips.parquet' or the folder 'trips'"
            );
        }
        let is_file = shown.to_lowercase().ends_with(".parquet");
        let (folder, file_name) = match is_file {
            true => locate_file(factory, &shown).map(|(folder, name)| (folder, Some(name)))?,
            false => (local_folder(factory, &shown, REMOTE_CURE)?, None),
        };
        if is_file {
            recover(&factory, &folder)
        } else {
            recover_tree(&factory, &folder)
        }?;
        let mut files = match &file_name {
            Some(name) if folder.path().join(name).is_dir() => {
                bail!("\"{shown}\" is a folder; end its name with a slash")
            }
            Some(name) => {
                Vec::from_iter(Stamp::at(&folder.path().join(name)).map(|stamp| DataFile {
                    path: name.clone(),
                    stamp,
                }))
            }
            None => folder.list(&factory)?,
        };
        if mode == Mode::Create && !(files.is_empty() && (is_file || folder.is_empty()?)) {
            bail!(
                "\"{shown}\" exists; pass overwrite = true to replace it, or append = true to add to it"
            );
        }
        let is_foreign = |file: &&DataFile| {
            file.partition()
                .split_terminator('/')
                .any(|step| !step.contains('='))
        };
        if let (Mode::Overwrite, Some(file)) = (mode, files.iter().find(is_foreign)) {
            bail!(
                "\"{shown}\" holds \"{}\", in a folder that is no partition; move it, or write elsewhere",
                file.path
            );
        }
        match &file_name {
            Some(name) if !files.is_empty() => folder.refuse_table_file(&factory, name)?,
            None if mode == Mode::Overwrite => refuse_links(factory, &shown)?,
            _ => {}
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.stamp.modified));
        Ok(Self {
            shown,
            folder,
            file_name,
            files,
        })
    }

    /// Of the files, the newest first.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files
            .iter()
            .map(|file| self.folder.path().join(&file.path))
    }

    /// The file that an append has to agree with, if there is one.
    pub fn newest_file(&self, factory: Factory, mode: Mode) -> Result<Option<(PathBuf, Footer)>> {
        let mut read = self
            .paths()
            .map(|path| read_footer(factory, &path).map(|footer| (path, footer)));
        match (mode, &self.file_name) {
            (Mode::Append, Some(_)) => read.next().transpose(),
            // Another program may be writing a file just now.
            (Mode::Append, None) => Ok(read.find_map(Result::ok)),
            _ => Ok(None),
        }
    }

    /// The files of a folder, by their columns and types.
    pub fn parts(&self, factory: Factory) -> Vec<Part> {
        let mut schemas = Schemas::default();
        for path in self.paths() {
            // Another program may be writing a file just now.
            if let Ok(footer) = read_footer(factory, &path) {
                schemas.add(&path, &footer);
            }
        }
        schemas.parts()
    }

    /// These files of a source, if there are some and all are the target's own.
    pub fn own_files(&self, paths: &[String]) -> Result<Option<Vec<Member>>> {
        let real = |(path, file): (PathBuf, &'_ DataFile)| {
            Some((path.canonicalize().ok()?, file.path.clone()))
        };
        let own: HashMap<PathBuf, String> = self
            .paths()
            .zip(&self.files)
            .filter(|_| !paths.is_empty())
            .filter_map(real)
            .collect();
        let member = |path: &String| {
            Some(Member {
                below: own.get(&Path::new(path).canonicalize().ok()?)?.clone(),
                path: path.clone(),
            })
        };
        let Some(members) = paths
            .iter()
            .map(member)
            .collect::<Option<Vec<_>>>()
            .filter(|found| !found.is_empty())
        else {
            return Ok(None);
        };
        // DuckDB would then read no partition's values at all.
        let (first, keys) = (&members[0].path, partition_keys(&members[0].below));
        if let Some(Member { path, .. }) = members
            .iter()
            .find(|member| partition_keys(&member.below) != keys)
        {
            bail!(
                "\"{first}\" and \"{path}\" are not partitioned by the same columns; move one out of the folder"
            );
        }
        Ok(Some(members))
    }

    /// The partition columns as the folders spell them.
    pub fn folder_names(&self) -> Vec<String> {
        let steps = self
            .files
            .first()
            .into_iter()
            .flat_map(|file| file.partition().split('/'));
        steps
            .filter_map(|step| Some(step.split_once('=')?.0.to_owned()))
            .collect()
    }

    /// Those that were named, or else the folder's own if it is appended to or `keeps_folders`.
    pub fn partition_columns(
        &self,
        bind: &Bind,
        argument: usize,
        is_append: bool,
        keeps_folders: bool,
    ) -> Result<Vec<String>> {
        let decoded = |name: &String| {
            percent_encoding::percent_decode_str(name)
                .decode_utf8_lossy()
                .into_owned()
        };
        let present: Vec<String> = self.folder_names().iter().map(decoded).collect();
        let value = bind.constant(argument)?;
        let named = match &*value.to_string() {
            _ if value.is_null() => {
                return Ok(if is_append || keeps_folders {
                    present
                } else {
                    Vec::new()
                });
            }
            "[]" => Vec::new(),
            _ => name_list(bind, argument, "['year', 'month']")?,
        };
        let folded = |names: &[String]| {
            names
                .iter()
                .map(|name| name.trim_matches('"').to_lowercase())
                .collect::<Vec<_>>()
        };
        if is_append && !self.files.is_empty() && folded(&named) != folded(&present) {
            bail!(
                "\"{}\" is partitioned by [{}], not by {value}; leave partition_by out",
                self.shown,
                present.join(", ")
            );
        }
        Ok(named)
    }

    /// What the new files are to do with those that are there.
    pub fn into_goal(mut self, mode: Mode) -> Goal {
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        match self.file_name {
            Some(name) => Goal::File {
                name,
                before: self.files.first().map(|file| file.stamp),
            },
            None if mode == Mode::Append => Goal::Batches,
            None => Goal::Folder { before: self.files },
        }
    }
}

/// Readers follow a link, but an overwrite would leave it, and its rows beside the new ones.
fn refuse_links(factory: Factory, folder: &str) -> Result<()> {
    if let Some(link) = members(factory, folder)
        .iter()
        .find(|member| Path::new(&member.path).is_symlink())
    {
        bail!(
            "\"{}\" is a link, which overwrite would not replace; remove it, or put the file itself there",
            link.path
        );
    }
    Ok(())
}

/// The folder and the name of a file. A link stands for the file that it leads to, as in other programs.
fn locate_file(factory: Factory, path: &str) -> Result<(Folder, String)> {
    let (above, name) = path
        .rfind(std::path::is_separator)
        .map_or((".", path), |last| path.split_at(last + 1));
    let folder = local_folder(factory, above, REMOTE_CURE)?;
    let link = folder.path().join(name);
    match link.canonicalize() {
        Ok(real) if link.is_symlink() => locate_file(factory, &real.to_string_lossy()),
        _ => Ok((folder, name.into())),
    }
}
