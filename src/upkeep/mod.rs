//! Which files of a folder to rewrite, from their footers alone.
//!
//! [`kinds`] sorts the files into those that can be merged without a cast. For each kind, [`schedule`] holds them
//! against the [`target`] clustering, and has [`choice`] pick the merges that pay.

mod choice;
mod kinds;
mod schedule;
mod target;

pub use kinds::{Kind, sort_into_kinds};
pub use schedule::{Goals, Schedule, folder_of};
pub use target::TargetClustering;
