//! The part of a WHERE clause that statistics can rule out.

use std::ops::Bound;

/// A row passes if it passes every term. `V` is an exact value or a position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filter<V> {
    pub terms: Vec<Term<V>>,
}

/// A condition on one axis: the value lies in one of the ranges, or is NULL if that is admitted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term<V> {
    pub axis: usize,
    pub ranges: Vec<Range<V>>,
    pub admits_null: bool,
}

/// The values between two ends.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Range<V> {
    pub low: Bound<V>,
    pub high: Bound<V>,
}

impl<V: Ord> Range<V> {
    /// Whether the range shares a value with the one from `min` to `max`, both included.
    pub fn meets(&self, min: &V, max: &V) -> bool {
        let is_in_order = |low: Bound<&V>, high: Bound<&V>| match (low, high) {
            (Bound::Unbounded, _) | (_, Bound::Unbounded) => true,
            (Bound::Included(low), Bound::Included(high)) => low <= high,
            (
                Bound::Included(low) | Bound::Excluded(low),
                Bound::Included(high) | Bound::Excluded(high),
            ) => low < high,
        };
        let (low, high) = (self.low.as_ref(), self.high.as_ref());
        is_in_order(low, high)
            && is_in_order(low, Bound::Included(max))
            && is_in_order(Bound::Included(min), high)
    }
}
