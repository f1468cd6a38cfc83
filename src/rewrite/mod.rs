//! Executes a [`Task`]: takes rows in, puts them in their planned order, and writes them as new files. It commits nothing.
//!
//! ```text
//! 1. intake   Rows come from files or from DuckDB, on all threads, and are brought to the new schema. They stay in
//!             memory as far as they fit, and DuckDB spills the rest. A sample of them gives the profile.
//! 2. split    A pile that does not fit in memory is dealt out by partition, or by cuts planned on its sample, until
//!             each part does.
//! 3. place    The planner cuts a part into files, row groups and pages. Each row is sent to its page, with no sort.
//! 4. output   The column chunks are gathered and encoded on all threads, and written in order.
//! 5. check    If the new files replace those that their rows came from, they are read back.
//! ```

mod axes;
mod check;
mod intake;
mod output;
mod page_order;
mod pile;
mod place;
mod split;
mod task;

use std::sync::Arc;

pub use axes::AxisSource;
pub use intake::{Inlet, Intake, PartitionValue};
pub use output::NewFile;
pub use task::{InputFile, Sizes, Task};

use crate::error::{Error, Result};
use crate::layout::{Profile, check_not_wkb};
use crate::parquet_io::{FileSystem, ValueType};
use crate::pruning::Values;

/// What execution needs of the database. Any thread may call it.
pub trait Host: FileSystem {
    /// Keeps bytes within the database's limit on memory, or else in its temporary files.
    fn spill(&self, bytes: &[u8]) -> Result<Box<dyn Spilled>>;
    /// The bytes that [`Self::spill`] was given.
    fn reload(&self, spilled: &dyn Spilled) -> Result<Vec<u8>>;
    /// The values as SQL would show them; `None` for NULL.
    fn texts(&self, value_type: ValueType, values: &Values) -> Result<Vec<Option<Vec<u8>>>>;
    /// Counts some rows as read, written or checked. It fails once the statement has been interrupted.
    fn advance(&self, rows: usize) -> Result<()>;
}

/// Bytes that a [`Host`] keeps until this is dropped.
pub trait Spilled: std::any::Any + Send + Sync {}

/// The files of a task that could not be read, each with the reason. Nothing has been written.
pub type Unreadable = Vec<(String, Error)>;

impl Intake {
    /// Reads the task's files, and writes all rows as files whose paths start with `prefix`. It runs on the caller's pool
    /// of threads.
    pub fn execute(
        self,
        host: &dyn Host,
        prefix: &str,
    ) -> Result<std::result::Result<Vec<NewFile>, Unreadable>> {
        let unreadable = self.read_files(host)?;
        if !unreadable.is_empty() {
            return Ok(Err(unreadable));
        }
        let (context, pile, checksums) = self.finish()?;
        let sample = pile.sample.axes();
        let (profile, kept) = Profile::learn(
            &context.task.workload,
            &context.task.examples,
            &context.task.axis_types,
            &sample,
        );
        kept.iter()
            .try_for_each(|&axis| check_not_wkb(&context.task.axis_types[axis], &sample[axis]))?;
        let run = Run {
            host,
            context: &context,
            profile: Arc::new(profile),
            kept,
        };
        let mut output = output::Output::new(&run, prefix);
        let file_rows = output.file_rows(&pile)?;
        run.write_pile(pile, file_rows, split::Files::Own, &mut output)?;
        let files = output.finish()?;
        if let Some(checksums) = checksums {
            check::read_back(&run, &files, &checksums)?;
        }
        Ok(Ok(files))
    }
}

/// What all steps after the intake share.
struct Run<'a> {
    host: &'a dyn Host,
    context: &'a intake::Context,
    profile: Arc<Profile>,
    /// For each of the profile's axes, its index among the task's.
    kept: Vec<usize>,
}
