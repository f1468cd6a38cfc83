//! The user's filters in positions, so that they can be held against a sample's points.

use std::ops::Bound::Included;

use crate::layout::Locator;
use crate::model::Scale;
use crate::pruning::{Example, Filter, NAN, Ordinal, Position, Range, Term};

/// Quantiles are found among about this many rows.
const ROWS_FOR_QUANTILES: usize = 1 << 12;

/// One text of the user's. It reads what any of its scans does.
pub struct Question {
    pub scans: Vec<Filter<Position>>,
    pub weight: f64,
}

/// `columns` has the positions of the sampled rows on each of the scales.
pub fn in_positions(
    examples: &[Example],
    scales: &[Scale],
    columns: &[Vec<Position>],
) -> Vec<Question> {
    let locators: Vec<Locator> = scales.iter().map(Locator::new).collect();
    let sorted: Vec<Vec<Position>> = columns.iter().map(|column| some_in_order(column)).collect();
    let quantile = |axis: usize, share: f64| {
        locators[axis].knot_below(*sorted[axis].get((share * sorted[axis].len() as f64) as usize)?)
    };
    let term = |&Term {
                    axis,
                    ref ranges,
                    admits_null,
                }: &Term<Ordinal>| {
        let intervals = ranges.iter().map(|range| locators[axis].interval(range));
        let ranges = intervals
            .map(|[low, high]| Range {
                low: Included(low),
                high: Included(high),
            })
            .collect();
        Term {
            axis,
            ranges,
            admits_null,
        }
    };
    let filter = |example: &Example| Filter {
        terms: example
            .scan
            .with_typical_values(quantile)
            .terms
            .iter()
            .map(term)
            .collect(),
    };
    let question = |scans: &[Example]| Question {
        scans: scans.iter().map(filter).collect(),
        weight: scans[0].weight.into(),
    };
    examples
        .chunk_by(|a, b| a.text == b.text)
        .map(question)
        .collect()
}

/// The positions of some rows, ascending, without NaN and NULL.
fn some_in_order(column: &[Position]) -> Vec<Position> {
    let some = column
        .iter()
        .step_by((column.len() / ROWS_FOR_QUANTILES) | 1);
    let mut sorted: Vec<Position> = some.copied().filter(|&position| position < NAN).collect();
    sorted.sort_unstable();
    sorted
}
