//! Sets of Parquet files: which files a name stands for, what a target holds, and how new files take their place.
//!
//! A *run* is one `lindel_write` or `lindel_optimize`. It takes a [`Snapshot`] of its target, writes new files into a
//! hidden [`Staging`] folder, and only then commits: it swaps them in, under a journal. A run that is killed leaves its
//! staging folder behind, and the next one undoes what that journal names.

mod commit;
mod folder;
pub mod hive;
mod journal;
pub mod record;
mod snapshot;
mod source;
mod staging;
mod table_format;
pub mod write_options;

pub use commit::{Change, Goal};
pub use folder::{DataFile, Folder, Stamp};
pub use snapshot::{Snapshot, newest_record, read_footers, try_footers};
pub use source::{
    ParquetFiles, Part, Source, SourceFile, escaped, folder_files, is_plainly_a_path, reader_for,
};
pub use staging::{RunId, Staging};
