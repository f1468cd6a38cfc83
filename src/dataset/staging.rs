//! The hidden folder in which a run prepares its files, and how runs keep out of each other's way.
//!
//! A run holds an operating-system lock on a file in its staging folder for as long as it lives, so a folder whose lock
//! can be taken is a dead run's. Runs do their slow work side by side. To swap, a run raises a flag in its staging
//! folder and then looks for the flags of others: if it sees one, it lowers its own and tries again a little later.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::Folder;
use super::folder::{folder_names, sync};
use super::journal::{self, Swap};
use crate::bail;
use crate::error::{Context, Result};
use crate::parquet_io::FileSystem;

const PREFIX: &str = ".lindel-";
const LOCK: &str = "lock";
const FLAG: &str = "swapping";
/// A swap is a rename for each file, so this is time for many thousands.
const PATIENCE: Duration = Duration::from_secs(10);

/// Sixteen hexadecimal digits: a *generation*, and 32 random bits. The names of the run's files start with it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RunId(String);

impl RunId {
    /// The generation is the second, but above that of the newest file, whatever the clocks of other machines say.
    pub(super) fn after(generation: u32) -> Self {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        // A forked process inherits the hasher's keys.
        let random = RandomState::new().hash_one((now, std::process::id()));
        Self(format!(
            "{:08x}{:08x}",
            generation.saturating_add(1).max(now.as_secs() as u32),
            random as u32
        ))
    }

    /// The generation of the run that wrote a file; 0 if its name is not one that a run gives.
    pub fn generation_of(path: &str) -> u32 {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let run = name
            .strip_prefix("part-")
            .and_then(|rest| Self::try_from(rest.split_once('-')?.0.to_owned()).ok());
        run.map_or_default(|run| u32::from_str_radix(&run.0[..8], 16).unwrap_or(0))
    }

    /// The run's staging folder.
    pub fn staging(&self, folder: &Folder) -> PathBuf {
        folder.path().join(format!("{PREFIX}{self}"))
    }

    /// The name of one of the run's new files.
    pub(super) fn file_name(&self, number: usize) -> String {
        format!("part-{self}-{number:04}.parquet")
    }

    pub(super) fn has_named(&self, name: &str) -> bool {
        name.starts_with(&format!("part-{self}-"))
    }
}

impl TryFrom<String> for RunId {
    type Error = &'static str;

    fn try_from(digits: String) -> std::result::Result<Self, Self::Error> {
        let is_id = digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_id
            .then_some(Self(digits))
            .ok_or("that is not the name of a run")
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A locked staging folder. Dropping it removes it, unless its journal is still to be undone.
pub struct Staging {
    pub(super) folder: Folder,
    pub(super) run: RunId,
    /// The folders that were made for it, the deepest first. They go too if they stay empty.
    created: Vec<PathBuf>,
    _lock: File,
}

impl Staging {
    /// Makes the staging folder of a new run, and the folders above it.
    pub fn create(files: &dyn FileSystem, folder: Folder, run: RunId) -> Result<Self> {
        folder.check_access(files)?;
        let created: Vec<_> = folder
            .path()
            .ancestors()
            .take_while(|path| !path.exists())
            .map(PathBuf::from)
            .collect();
        // Until the folder is locked, another run may take it for a dead one's and remove it.
        let lock = patiently(&folder, || {
            fs::create_dir_all(run.staging(&folder)).to("write to", folder.path())?;
            try_lock(&run.staging(&folder))
        })
        .inspect_err(|_| {
            let _ = fs::remove_dir_all(run.staging(&folder));
            let _ = created.iter().try_for_each(fs::remove_dir);
        })?;
        Ok(Self {
            folder,
            run,
            created,
            _lock: lock,
        })
    }

    /// The path of a file in the staging folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.run.staging(&self.folder).join(name)
    }

    /// The folders that were made for it stay, even if they are empty.
    pub(super) fn keep_created_folders(&mut self) {
        self.created.clear();
    }

    /// Waits until no other run is swapping, and keeps it so until this is dropped.
    pub(super) fn take_turn<'a>(&'a self, files: &'a dyn FileSystem) -> Result<Swap<'a>> {
        let flag = self.path(FLAG);
        patiently(&self.folder, || {
            File::create_new(&flag).to("create", &flag)?;
            if clear_dead_runs(files, &self.folder, Some(&self.run))? {
                return Ok(Some(self.swap(files)));
            }
            fs::remove_file(&flag).to("remove", &flag).map(|()| None)
        })
    }

    fn swap<'a>(&'a self, files: &'a dyn FileSystem) -> Swap<'a> {
        Swap {
            files,
            folder: &self.folder,
            run: &self.run,
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be removed now is a dead run's folder to the next run.
        let staging = self.run.staging(&self.folder);
        // Old files may go only once no loss of power can bring the journal back, which would then ask for them.
        let may_go = || !self.path("old-0").exists() || sync(&staging).is_ok();
        if self.path(journal::NAME).symlink_metadata().is_err() && may_go() {
            let _ = fs::remove_dir_all(&staging);
            let _ = self.created.iter().try_for_each(fs::remove_dir);
        }
    }
}

/// Undoes the swaps of dead runs and removes their files. It returns when no swap is under way.
pub(super) fn recover(files: &dyn FileSystem, folder: &Folder) -> Result<()> {
    patiently(folder, || {
        Ok(clear_dead_runs(files, folder, None)?.then_some(()))
    })
}

/// Whether a run has begun to swap the folder's files, and neither ended nor been undone.
pub(super) fn has_unfinished_swap(folder: &Folder) -> bool {
    runs_in(folder)
        .unwrap_or_default()
        .iter()
        .any(|run| run.staging(folder).join(journal::NAME).exists())
}

/// A swap on a folder above or below shows some of our rows twice until it ends. We may undo only those below.
pub(super) fn recover_other_levels(files: &dyn FileSystem, folder: &Folder) -> Result<()> {
    for (above, steps) in folder.ancestors(files) {
        // What cannot be listed or read is someone else's, and so was not written by a run on our files.
        for run in runs_in(&above).unwrap_or_default() {
            if (Swap {
                files,
                folder: &above,
                run: &run,
            })
            .reaches_into(&steps)
            {
                bail!(
                    "a run on \"{}\" is swapping files here, or was killed doing so; run lindel_optimize on that folder first",
                    above.path().display()
                );
            }
        }
    }
    let mut pending = folder.subfolders()?;
    while let Some(below) = pending.pop() {
        recover(files, &below)?;
        pending.extend(below.subfolders()?);
    }
    Ok(())
}

/// The runs that have a staging folder here.
fn runs_in(folder: &Folder) -> Result<Vec<RunId>> {
    let run = |name: String| RunId::try_from(name.strip_prefix(PREFIX)?.to_owned()).ok();
    Ok(folder_names(folder.path())?
        .into_iter()
        .filter_map(run)
        .collect())
}

/// Whether no live run but our own is swapping.
fn clear_dead_runs(files: &dyn FileSystem, folder: &Folder, own: Option<&RunId>) -> Result<bool> {
    let mut is_quiet = true;
    for run in runs_in(folder)?.into_iter().filter(|run| Some(run) != own) {
        let staging = run.staging(folder);
        match try_lock(&staging)? {
            // With the lock taken, others see a live run that swaps, and wait for us.
            Some(lock) => Staging {
                folder: folder.clone(),
                run,
                created: Vec::new(),
                _lock: lock,
            }
            .swap(files)
            .undo()?,
            None => {
                is_quiet &= !staging.join(FLAG).exists() && !staging.join(journal::NAME).exists()
            }
        }
    }
    Ok(is_quiet)
}

/// `None` if someone else holds the staging folder, or has just removed it.
fn try_lock(staging: &Path) -> Result<Option<File>> {
    let path = staging.join(LOCK);
    if path
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        return Err(journal::unusable(
            staging,
            "has a lock that is no plain file",
        ));
    }
    let file = match File::options()
        .append(true)
        .read(true)
        .create(true)
        .open(&path)
    {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file.to("open", &path)?,
    };
    match file.try_lock() {
        Ok(()) => Ok(path.exists().then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(error) => Err(io::Error::from(error)).to("lock", &path),
    }
}

/// Repeats an attempt until it gives something. The pauses are random, so that two runs fall out of step.
fn patiently<T>(folder: &Folder, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(result) = attempt()? {
            return Ok(result);
        }
        std::thread::sleep(Duration::from_millis(
            1 + RandomState::new().hash_one(Instant::now()) % 20,
        ));
    }
    bail!(
        "another run has been swapping the files of \"{}\" for too long; try again when it has ended",
        folder.path().display()
    )
}
