//! The one measure of a layout: the rows that a workload cannot skip, going by minima and maxima.
//!
//! A reader skips a *unit* (a file, a row group or a page) if its [`Statistics`] show that no row passes the
//! [`Filter`]. Take three row groups of 100 rows:
//!
//! ```text
//! group   day        shop
//! 0       1 .. 10    1 .. 9
//! 1       11 .. 20   1 .. 4
//! 2       11 .. 20   5 .. 9
//! ```
//!
//! `day = 15 AND shop = 7` reads group 2 alone, and `shop = 7` reads groups 0 and 2. A workload in which the two are
//! equally frequent thus reads 150 of 300 rows. The planner lowers that number, the reports show it, and upkeep
//! rewrites the files where it falls most.
//!
//! Filters and statistics hold exact values ([`Ordinal`]) where they come from SQL text and footers. To plan and to
//! estimate, values become [`Position`]s, and a [`Workload`] becomes [`Probes`]: a sample of the filters that it
//! stands for, each a box of positions.

mod default_workload;
mod distance;
mod estimate;
mod filter;
mod names;
mod pages;
mod patterns;
mod probes;
mod ranks;
mod scan;
mod statistics;
mod values;
mod workload;

pub use estimate::{Estimate, systematic_sample};
pub use filter::{Filter, Range, Term};
pub use names::{may_name, no_such_column, no_such_stored_column, resolve, unquoted_steps};
pub use pages::{Page, Slices};
pub use patterns::{Example, learn, thin};
pub use probes::{Interval, NAN, NULL, Position, Probes, UNFILTERED};
pub use ranks::{Ranks, sort_with_ties};
pub use scan::{Placeholder, Scan};
pub use statistics::{Extent, Span, Statistics};
pub(crate) use values::with_vector;
pub use values::{AxisType, Data, Float, Kind, Ordinal, Values};
pub use workload::{Axis, MAX_AXES, Part, Workload};
