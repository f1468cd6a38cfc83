//! `lindel_write`, and the statements that it shares with `lindel_optimize`.
//!
//! A pragma expands into a fixed list of statements before any of them runs. So what depends on the source's columns is
//! written as SQL by `__lindel_prepare`, handed on in a variable, and run by `query()`. The files are looked after by
//! `__lindel_step`, which keeps one [`crate::upkeep::Run`] alive from statement to statement.

mod append;
mod files;
mod geometry;
mod inherited;
mod job;
mod json;
mod losses;
mod options;
mod parts;
mod pragma;
mod prepare;
mod statements;
mod steps;
mod target;

pub use files::{local_folder, newest_record, only_match, read_footer, read_parquet};
pub use job::{Job, Merge, Ticket, carried_keys, combined_geo};
pub use json::{constant_texts, decode};
pub use options::{Options, bytes_argument, default_page_bytes, flag_argument, written_group_rows};
pub use parts::{Part, check_decimals};
pub use prepare::SMALL_GROUP_ROWS;
pub use statements::{ROW, SELECT_LAYOUT, Statements, swap_statement};

use crate::host::{Registry, Result, Signature};

pub fn register(registry: &Registry) -> Result<()> {
    prepare::register(registry)?;
    steps::register(registry)?;
    pragma::register(registry)
}

/// The signature of a function that only the two pragmas call.
pub fn internal(name: &str, job: &str) -> Signature {
    Signature::new(
        name,
        format!("Internal to lindel_write and lindel_optimize: {job}."),
        pragma::EXAMPLE,
    )
}
