//! What statistics say about a layout: its score, and its picture.

mod axis;
mod layout;
mod plot;
mod round_times;
mod score;
mod shares;
mod ticks;
mod verdict;

pub use axis::{Axis, Unit};
pub use layout::{Gap, JudgedAxis, JudgedLayout};
pub use plot::{Tile, plot};
pub use score::{Field, Scores, scores};
