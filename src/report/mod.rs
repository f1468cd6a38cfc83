//! What statistics say about a layout: its score, and its picture.

mod axis;
mod plot;
mod round_times;
mod score;
mod shares;
mod ticks;

pub use axis::{Axis, Unit};
pub use plot::{Tile, plot};
pub use score::{Field, Gap, Layout, PLANNED_PAGE_ROWS, Scores, scores};
