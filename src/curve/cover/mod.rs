//! Covers a set of keys with a few ranges.
//!
//! One [`Search`] finds the widest gaps of any [`Region`]. A box of cells is a region in closed form (`clipped`). A
//! circle or a polygon is an [`Area`], which only tells how it meets a rectangle; `quadtree` narrows
//! it down to a list of `runs`, which is a region too.

mod area;
mod clipped;
mod quadtree;
mod region;
mod runs;
mod search;
mod span;
#[cfg(test)]
pub mod tests;

use super::{Curve, Shape, Word};
pub use area::{Area, Interval, Quarters, Rect, Relation, quarters_where};
use clipped::Clipped;
pub use quadtree::{Keyed, Plane};
use region::Union;
pub use region::{End, Halves, Region};
use runs::Runs;
use search::Search;

/// The budget of a cover unless the user gives one.
pub const DEFAULT_MAX_RANGES: i32 = 64;
/// The most ranges that one [`Covers`] holds.
pub const MAX_RANGES: u64 = 10_000_000;

/// Why a cover is refused.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CoverError {
    #[error("max_ranges is {0}; pass 1 or more")]
    NoBudget(i128),
    #[error(
        "with max_ranges {0} the cover passes the limit of {MAX_RANGES} ranges; lower max_ranges"
    )]
    TooManyRanges(u64),
    #[error(
        "with max_ranges {0} the covers of one chunk of rows pass the limit of {MAX_RANGES} ranges; lower max_ranges"
    )]
    TooManyInAll(u64),
}

/// The most ranges that a cover may have.
#[derive(Clone, Copy, Debug)]
pub struct Budget(u64);

impl Budget {
    /// Refuses a budget that is out of range.
    pub fn new(max_ranges: impl Into<i128>) -> Result<Self, CoverError> {
        match max_ranges.into() {
            max_ranges @ ..1 => Err(CoverError::NoBudget(max_ranges)),
            max_ranges => Ok(Self(max_ranges.try_into().unwrap_or(u64::MAX))),
        }
    }
}

/// The ranges of one cover after another. Those of a cover are inclusive, sorted, disjoint and never adjacent.
#[derive(Debug, Default)]
pub struct Covers<K> {
    pub lo: Vec<K>,
    pub hi: Vec<K>,
}

impl<K: Word> Covers<K> {
    /// Appends the cover of the cells from `min` to `max`, where `min <= max` on every axis.
    pub fn add_box(
        &mut self,
        curve: Curve,
        shape: Shape,
        [min, max]: [&[u64]; 2],
        budget: Budget,
    ) -> Result<(), CoverError> {
        // The more axes, the fewer bits each can have.
        match shape.dims() {
            1 => self.add_region(Clipped::<u64, 1>::new(curve, shape, min, max), budget),
            2 => self.add_region(Clipped::<u64, 2>::new(curve, shape, min, max), budget),
            3 => self.add_region(Clipped::<u64, 3>::new(curve, shape, min, max), budget),
            4 => self.add_region(Clipped::<u32, 4>::new(curve, shape, min, max), budget),
            5..=8 => self.add_region(Clipped::<u32, 8>::new(curve, shape, min, max), budget),
            _ => self.add_region(Clipped::<u16, 16>::new(curve, shape, min, max), budget),
        }
    }

    /// As [`Self::add_box`] in two dimensions, for a box whose second axis runs from `min` past the last cell and on
    /// from the first to `max`.
    pub fn add_wrapped_box(
        &mut self,
        curve: Curve,
        shape: Shape,
        [min, max]: [[u64; 2]; 2],
        budget: Budget,
    ) -> Result<(), CoverError> {
        let (start, end) = ([min[0], 0], [max[0], shape.max_cell()]);
        if min[1] <= max[1] {
            return self.add_box(curve, shape, [&start, &end], budget);
        }
        let piece = |min: [u64; 2], max: [u64; 2]| Clipped::<u64, 2>::new(curve, shape, &min, &max);
        self.add_region(Union::Both(piece(start, max), piece(min, end)), budget)
    }

    /// Appends the cover of the keys that may meet an area; nothing if the area is empty.
    pub fn add_area(
        &mut self,
        plane: Plane,
        area: impl Area,
        budget: Budget,
    ) -> Result<(), CoverError> {
        let runs = quadtree::runs(plane, area, budget);
        if runs.is_empty() {
            Ok(())
        } else {
            self.add_region(Runs(&runs), budget)
        }
    }

    /// Appends the cover of any region, as its positions.
    pub fn add_region(
        &mut self,
        region: impl Region,
        Budget(max_ranges): Budget,
    ) -> Result<(), CoverError> {
        let room = MAX_RANGES - self.lo.len() as u64;
        if max_ranges > MAX_RANGES && region.fewest_ranges() > MAX_RANGES.into() {
            return Err(CoverError::TooManyRanges(max_ranges));
        }
        let search = Search::run(region, max_ranges.min(MAX_RANGES + 1));
        if max_ranges > room {
            match search.count() {
                count if count > MAX_RANGES => return Err(CoverError::TooManyRanges(max_ranges)),
                count if count > room => return Err(CoverError::TooManyInAll(max_ranges)),
                _ => {}
            }
        }
        search.ranges(&mut |lo, hi| {
            self.lo.push(K::from_low_bits(lo));
            self.hi.push(K::from_low_bits(hi));
        });
        Ok(())
    }
}
