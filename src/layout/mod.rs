//! The planner: it orders rows so that a workload reads as few of them as possible. Nothing here knows of DuckDB.
//!
//! Three steps compose, each a pass over the rows:
//!
//! 1. **Sample.** A [`Profile`] holds the workload, and a scale for each axis that turns a row into a *point*.
//! 2. **Plan.** The points of each partition are cut into a k-d tree: first into files, those into row groups, and those
//!    into pages. A cut that missed the edge of a group by one row would stretch that group across its neighbour, so a
//!    sample only chooses where to cut, and all points then settle the cut exactly.
//! 3. **Assign.** The [`Layout`] sends each row down the tree, and gives it a sort key.
//!
//! In the order in which a row meets them: [`profile`] and [`points`] make it a point, and [`chunks`] collects it.
//! [`planner`] cuts at the edges that [`levels`] allows, asks [`evaluator`] which cut is best, and has [`select`] make it.
//! [`tree`] orders the leaves, and [`leaf`] the rows within each. [`flat`] packs the tree for [`assign`] to walk.
//!
//! The tiles of a model are cut by the same evaluator, from a sample alone.

mod assign;
mod chunks;
mod evaluator;
mod flat;
mod forecast;
mod guide;
mod intervals;
mod leaf;
mod levels;
mod planner;
mod points;
mod probe_set;
mod profile;
mod repeats;
mod select;
#[cfg(test)]
mod tests;
mod tiles;
mod tree;
mod wkb_check;

pub use assign::Layout;
pub use chunks::{Collector, SortedStream, fits_in_memory};
pub use forecast::{RankedIntervals, RankedProbes, Side};
pub use intervals::Locator;
pub use levels::{DEFAULT_GROUP_ROWS, Level, Levels, PAGE_ROWS};
pub use planner::Planner;
pub use points::{Points, stride};
pub use profile::{PROFILE_SAMPLE_ROWS, Profile, Tally, digests};
pub use tiles::{MODEL_SAMPLE_ROWS, fit_model};
pub use wkb_check::check_not_wkb;
