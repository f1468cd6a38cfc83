//! GeoParquet: its footer key, the statistics of geometries, and the column that holds the box of each.

mod covering;
mod key;
mod shapes;

pub use covering::Covering;
pub use key::{Column, Geo, KEY, SIDES};
pub use shapes::{Shapes, type_and_box};
