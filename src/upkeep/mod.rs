//! Putting new files in place of old ones without losing a row, and choosing which files are worth rewriting.
//!
//! A *run* is one `lindel_write` or `lindel_optimize`. It lists its [`Folder`], has DuckDB write new files into a
//! hidden staging folder, finishes their footers, and only then swaps them in, under a journal. A run that is killed
//! leaves its staging folder behind, and the next one undoes what that journal names.

pub mod arrow_schema;
pub mod choice;
mod folder;
mod journal;
pub mod record;
mod run;
mod staging;

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

pub use folder::{DataFile, Folder, Stamp, is_hidden};
pub use run::{Batch, Goal, NewFile, Run};
pub use staging::{RunId, recover, recover_tree};

pub type Result<T> = std::result::Result<T, Error>;

/// Why a run stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} \"{}\": {source}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        source: io::Error,
    },
    #[error("\"{}\" belongs to {format}, whose own log lists its files; {cure}", folder.display(), cure = TABLE_CURE)]
    TableFormat {
        folder: PathBuf,
        format: &'static str,
    },
    #[error("\"{}\" is a link, which may lead out of the folder; put the folder itself there", .0.display())]
    Link(PathBuf),
    #[error("\"{}\" lies outside the folder", .0.display())]
    Outside(PathBuf),
    #[error("\"{}\" changed while the new files were written, so it was left as it is; run the statement again", .0.display())]
    Changed(PathBuf),
    #[error("another run has been swapping the files of \"{}\" for too long; try again when it has ended", .0.display())]
    Busy(PathBuf),
    #[error("a run on \"{}\" is swapping files here, or was killed doing so; run lindel_optimize on that folder first", .0.display())]
    SwapAbove(PathBuf),
    #[error("the journal in \"{}\" {problem}; check the files beside and in that folder, and then remove it", staging.display())]
    Journal { staging: PathBuf, problem: String },
}

const TABLE_CURE: &str =
    "give lindel_optimize_plan a list of the table's files, and commit through the table format";

/// The database's file system, whose settings say which paths a user may touch.
///
/// It opens, renames and removes users' files. It has no folders, links or locks, so those are the operating system's,
/// and are used only below a folder that passed [`Self::check_access`].
pub trait FileSystem {
    /// Fails unless the path may be read and written.
    fn check_access(&self, path: &Path) -> io::Result<()>;
    fn open(&self, path: &Path) -> io::Result<Box<dyn Readable + '_>>;
    /// Replaces a file at `to`, in one step.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// It is no error if there is no such file.
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// An open file.
pub trait Readable: Read + Seek {}
impl<T: Read + Seek> Readable for T {}

/// Adds the action and the path to an error of the operating system.
pub trait Context<T> {
    fn to(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn to(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io {
            action,
            path: path.into(),
            source,
        })
    }
}
