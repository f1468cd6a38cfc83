//! The user's filters in positions, so that they can be held against a sample's points.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use crate::model::Scale;
use crate::pruning::{Example, Filter, NAN, Ordinal, Position, Range, Term, Values};

/// Quantiles are found among about this many rows.
const ROWS_FOR_QUANTILES: usize = 1 << 12;

/// One text of the user's. It reads what any of its scans does.
pub struct Question {
    pub scans: Vec<Filter<Position>>,
    pub weight: f64,
}

/// Turns the values of one axis into positions.
struct Translator<'a> {
    scale: &'a Scale,
    knots: Values<'a>,
    /// Of some rows, ascending, without NaN and NULL.
    sorted: Vec<Position>,
}

/// `columns` has the positions of the sampled rows on each of the scales.
pub fn in_positions(examples: &[Example], scales: &[Scale], columns: &[Vec<Position>]) -> Vec<Question> {
    let axes: Vec<Translator> =
        scales.iter().zip(columns).map(|(scale, column)| Translator::new(scale, column)).collect();
    let filter = |example: &Example| {
        let filter = example.scan.with_typical_values(|axis, share| axes[axis].quantile(share));
        Filter { terms: filter.terms.iter().map(|term| axes[term.axis].term(term)).collect() }
    };
    let question =
        |scans: &[Example]| Question { scans: scans.iter().map(filter).collect(), weight: scans[0].weight.into() };
    examples.chunk_by(|a, b| a.text == b.text).map(question).collect()
}

impl<'a> Translator<'a> {
    fn new(scale: &'a Scale, column: &[Position]) -> Self {
        let some = column.iter().step_by((column.len() / ROWS_FOR_QUANTILES) | 1);
        let mut sorted: Vec<Position> = some.copied().filter(|&position| position < NAN).collect();
        sorted.sort_unstable();
        Self { scale, knots: Values::new(scale.knots.clone(), []), sorted }
    }

    /// The knot that has about this share of the rows below it.
    fn quantile(&self, share: f64) -> Option<Ordinal> {
        let position = self.sorted.get((share * self.sorted.len() as f64) as usize)?;
        self.knots.get(self.scale.positions.partition_point(|knot| knot <= position).saturating_sub(1))
    }

    fn term(&self, term: &Term<Ordinal>) -> Term<Position> {
        let range = |Range { low, high }: &Range<Ordinal>| Range { low: self.end(low), high: self.end(high) };
        Term { axis: term.axis, ranges: term.ranges.iter().map(range).collect(), admits_null: term.admits_null }
    }

    fn end(&self, end: &Bound<Ordinal>) -> Bound<Position> {
        let position = |value: &Ordinal| self.scale.positions_of(&Values::of_one(value))[0];
        // A value beyond the outermost knot has that knot's position, and leaving it out must not leave out the knot.
        let is_beyond = |value: &Ordinal| {
            Some(value) < self.knots.get(0).as_ref() || Some(value) > self.knots.get(self.knots.len() - 1).as_ref()
        };
        match end {
            Excluded(value) if !is_beyond(value) => Excluded(position(value)),
            Included(value) | Excluded(value) => Included(position(value)),
            Unbounded => Unbounded,
        }
    }
}
