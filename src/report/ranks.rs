//! Estimates where the rows of an axis lie, from nothing but each group's minimum and maximum.
//!
//! Shares of the extent would mislead: one outlier makes every other group look narrow. So the rows of each group are
//! first spread evenly between its bounds, and then again in proportion to where all rows were found to be.

use std::ops::RangeInclusive;

use super::{Ordinal, Span};

/// More rounds follow skew better, but draw too many rows into the places where neighbours overlap.
const ROUNDS: usize = 2;

/// For each group, the shares of all rows that lie below its minimum and up to its maximum; `None` with only NULLs.
pub fn rank_intervals(spans: &[Span], weights: &[f64]) -> Vec<Option<[f64; 2]>> {
    let mut values: Vec<&Ordinal> = spans.iter().filter_map(Span::bounds).flatten().map(|end| &end.value).collect();
    values.sort_unstable();
    values.dedup();
    // Even cells are the values, and odd cells the gaps between them.
    let cell = |value: &Ordinal| 2 * values.partition_point(|&other| other < value);
    let cells: Vec<_> =
        spans.iter().map(|span| span.bounds().map(|[min, max]| cell(&min.value)..=cell(&max.value))).collect();
    let gaps = values.windows(2).map(|pair| pair[0].distance(pair[1]));
    let widest = gaps.clone().fold(f64::MIN_POSITIVE, f64::max);
    let mut masses: Vec<f64> = gaps.flat_map(|gap| [0.0, (gap / widest).max(1e-200)]).chain([0.0]).collect();
    for _ in 0..ROUNDS {
        masses =
            spread(&masses, cells.iter().zip(weights).filter_map(|(cells, &weight)| Some((cells.clone()?, weight))));
    }

    let mut below = vec![0.0];
    masses.iter().for_each(|mass| below.push(below[below.len() - 1] + mass));
    let total = below[masses.len()];
    let interval = |(span, cells): (&Span, Option<RangeInclusive<usize>>)| match (span, cells) {
        (Span::Null, _) => None,
        (_, Some(cells)) if total > 0.0 => Some([below[*cells.start()] / total, below[cells.end() + 1] / total]),
        _ => Some([0.0, 1.0]),
    };
    spans.iter().zip(cells).map(interval).collect()
}

/// Shares each group's weight among its cells in proportion to `masses`.
///
/// Sums go through a binary tree over the cells: differences of running sums would lose the small ones.
fn spread(masses: &[f64], groups: impl Iterator<Item = (RangeInclusive<usize>, f64)>) -> Vec<f64> {
    let len = masses.len();
    let mut sums = masses.repeat(2);
    (1..len).rev().for_each(|node| sums[node] = sums[2 * node] + sums[2 * node + 1]);
    let (mut factors, mut spread) = (vec![0.0; 2 * len], vec![0.0; len]);
    for (cells, weight) in groups.filter(|&(_, weight)| weight > 0.0) {
        if cells.start() == cells.end() {
            spread[*cells.start()] += weight;
        } else {
            let mut mass = 0.0;
            visit_nodes(&cells, len, |node| mass += sums[node]);
            visit_nodes(&cells, len, |node| factors[node] += weight / mass);
        }
    }
    (2..2 * len).for_each(|node| factors[node] += factors[node / 2]);
    (0..len).for_each(|cell| spread[cell] += masses[cell] * factors[len + cell]);
    spread
}

/// Visits the fewest nodes that cover the cells, in a tree whose leaves start at `len`.
fn visit_nodes(cells: &RangeInclusive<usize>, len: usize, mut visit: impl FnMut(usize)) {
    let (mut start, mut end) = (len + cells.start(), len + cells.end() + 1);
    while start < end {
        if start % 2 == 1 {
            visit(start);
        }
        if end % 2 == 1 {
            visit(end - 1);
        }
        (start, end) = (start.div_ceil(2), end / 2);
    }
}
