//! A workload as a weighted sample of filters, each of them one box of positions.

/// Stands for a value on one axis, and sorts as it does. Values that lie close may share a position.
pub type Position = u32;
/// NULL sorts last.
pub const NULL: Position = u32::MAX;
/// NaN sorts after all numbers.
pub const NAN: Position = u32::MAX - 1;

/// The least and the greatest position that pass on one axis.
pub type Interval = [Position; 2];
/// The interval of an axis that a probe does not filter.
pub const UNFILTERED: Interval = [0, NULL];

/// The measure of a layout is the sum, over the probes, of the weight times the rows read.
#[derive(Clone, Debug)]
pub struct Probes {
    dims: usize,
    /// Probe after probe.
    intervals: Vec<Interval>,
    weights: Vec<f32>,
}

impl Probes {
    /// No probes yet, on `dims` axes.
    pub fn new(dims: usize) -> Self {
        Self {
            dims,
            intervals: Vec::new(),
            weights: Vec::new(),
        }
    }

    /// Adds a probe, which has an interval for each axis.
    pub fn push(&mut self, intervals: &[Interval], weight: f32) {
        debug_assert!(
            intervals.len() == self.dims && intervals.iter().all(|[low, high]| low <= high)
        );
        self.intervals.extend_from_slice(intervals);
        self.weights.push(weight);
    }

    /// The weight of each probe.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// One probe's interval on each axis.
    #[inline]
    pub fn intervals(&self, probe: usize) -> &[Interval] {
        &self.intervals[probe * self.dims..][..self.dims]
    }

    /// One probe as a filter, to hold against statistics.
    #[cfg(test)]
    pub fn filter(&self, probe: usize) -> super::Filter<Position> {
        use std::ops::Bound;

        use super::{Filter, Range, Term};
        let term = |(axis, &[low, high]): (usize, &Interval)| {
            let values = (low != NULL).then_some(Range {
                low: Bound::Included(low),
                high: Bound::Included(high),
            });
            Term {
                axis,
                ranges: values.into_iter().collect(),
                admits_null: high == NULL,
            }
        };
        let filtered = self
            .intervals(probe)
            .iter()
            .enumerate()
            .filter(|&(_, &interval)| interval != UNFILTERED);
        Filter {
            terms: filtered.map(term).collect(),
        }
    }
}
