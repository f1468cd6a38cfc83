//! From the constants of a filter to positions.

use std::ops::Bound::{Excluded, Included, Unbounded};

use crate::model::Scale;
use crate::pruning::{Interval, NAN, Ordinal, Range, Values};

/// Finds ranges of values on one scale.
pub struct Locator<'a> {
    scale: &'a Scale,
    knots: Values<'a>,
}

impl<'a> Locator<'a> {
    /// Copies the scale's knots.
    pub fn new(scale: &'a Scale) -> Self {
        Self {
            scale,
            knots: Values::new(scale.knots.clone(), []),
        }
    }

    /// The positions of the values in a range, or one that lies beside it if it is too narrow to have any.
    pub fn interval(&self, Range { low, high }: &Range<Ordinal>) -> Interval {
        let position = |value: &Ordinal| self.scale.positions_of(&Values::of_one(value))[0];
        // A value beyond the outermost knot has that knot's position, and leaving it out must not leave out the knot.
        let low = match low {
            Excluded(end) if self.knots.get(0).is_some_and(|first| first <= *end) => {
                position(end).saturating_add(1)
            }
            Included(end) | Excluded(end) => position(end),
            Unbounded => 0,
        };
        let last_knot = || self.knots.get(self.knots.len() - 1);
        let high = match high {
            Excluded(end) if last_knot().is_some_and(|last| *end <= last) => {
                position(end).saturating_sub(1)
            }
            Included(end) | Excluded(end) => position(end),
            Unbounded => NAN - 1,
        };
        [low.min(high), high]
    }

    /// The value of the last knot up to a position.
    pub fn knot_below(&self, position: u32) -> Option<Ordinal> {
        self.knots.get(
            self.scale
                .positions
                .partition_point(|&knot| knot <= position)
                .saturating_sub(1),
        )
    }
}
