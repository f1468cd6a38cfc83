//! What the statistics of row groups say about a layout.

mod ordinal;
mod plot;
mod ranks;
mod reads;
mod schema;
mod score;
mod statistics;
mod ticks;

pub use ordinal::Ordinal;
pub use plot::plot;
pub use schema::{Element, Part, SchemaError, Source, Target, may_name, resolve};
pub use score::scores;
pub use statistics::{Axis, Bound, Field, Kind, Range, Span};
