//! What lindel needs of the database's file system, whose settings say which paths a user may touch.

use crate::error::Result;

/// Local and remote files. It has no folders, links or locks, so on a disk those are the operating system's.
pub trait FileSystem: Sync {
    /// Fails unless the path may be read and written. Access is granted to whole trees.
    fn check_access(&self, path: &str) -> Result<()>;
    /// The path with a leading `~` spelt out.
    fn expand(&self, path: &str) -> Result<String>;
    /// The folders in which a relative path is looked for first.
    fn search_path(&self) -> Result<Vec<String>>;
    /// The paths that match a pattern, in order.
    fn glob(&self, pattern: &str) -> Result<Vec<String>>;
    fn open(&self, path: &str) -> Result<Box<dyn ReadAt>>;
    /// Empties a file that is there.
    fn create(&self, path: &str) -> Result<Box<dyn Sink>>;
    /// Replaces a file at `to`, in one step.
    fn rename(&self, from: &str, to: &str) -> Result<()>;
    /// It is no error if there is no such file.
    fn remove(&self, path: &str) -> Result<()>;
}

/// A file that is open for reading, from any thread.
pub trait ReadAt: Send + Sync {
    fn size(&self) -> u64;
    /// Fills the whole buffer, or fails.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;
}

/// A file that is being written.
pub trait Sink: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<()>;
    /// An object store reports most failures only here.
    fn close(self: Box<Self>) -> Result<()>;
}
