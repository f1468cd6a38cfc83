//! Maps the values of one axis to 32-bit positions, along straight lines between knots.

mod abbreviation;
mod learn;
mod number;
mod search;
pub mod text;

use std::borrow::Cow;

use crate::curve::InstructionSet;
use crate::pruning::{AxisType, Data, Kind, NAN, NULL, Position, Values};
use crate::vectorised;
use abbreviation::Abbreviation;
pub use learn::Allowance;
use number::Number;
use search::SearchTree;

/// The values of one axis and their positions.
#[derive(Debug)]
pub struct Scale {
    pub axis_type: AxisType,
    /// At least one, strictly ascending.
    pub knots: Data<'static>,
    /// One for each knot, ascending.
    pub positions: Vec<u32>,
    pub null_position: u32,
    /// From each knot to the next.
    segments: Vec<Segment>,
    abbreviation: Abbreviation,
    /// Over the abbreviated keys of the knots.
    tree: SearchTree,
}

#[derive(Clone, Copy, Debug)]
struct Segment {
    start: u32,
    length: u32,
    slope: f64,
}

impl Segment {
    #[inline(always)]
    fn position(self, distance: f64) -> u32 {
        // Beside an infinite or NaN knot the product can be NaN, which casts to 0.
        self.start + ((distance * self.slope) as u32).min(self.length)
    }
}

impl Scale {
    /// `None` unless the knots and their positions ascend.
    pub fn new(
        axis_type: AxisType,
        knots: Data<'static>,
        positions: Vec<u32>,
        null_position: u32,
    ) -> Option<Self> {
        let widths = match &knots {
            Data::Integer(knots) => widths(knots, |low, high| high.distance_from(*low)),
            Data::Float(knots) => widths(knots, |low, high| high.distance_from(*low)),
            Data::Wide(knots) => widths(knots, |low, high| high.distance_from(*low)),
            Data::Text(knots) => widths(knots, |low, high| text::distance(low, high, high)),
        }?;
        let last = Segment {
            start: *positions.last()?,
            length: 0,
            slope: 0.0,
        };
        let segment = |(ends, width): (&[u32], f64)| {
            let length = ends[1].checked_sub(ends[0])?;
            Some(Segment {
                start: ends[0],
                length,
                slope: f64::from(length) / width,
            })
        };
        let segments = positions
            .windows(2)
            .zip(widths)
            .map(segment)
            .chain([Some(last)])
            .collect::<Option<_>>()?;
        let mut scale = Self {
            axis_type,
            knots,
            positions,
            null_position,
            segments,
            abbreviation: Abbreviation::default(),
            tree: SearchTree::default(),
        };
        scale.abbreviation = Abbreviation::around(&scale.knots, &scale.positions);
        scale.tree = SearchTree::new(&scale.abbreviation.keys(&scale.knots));
        Some(scale)
    }

    /// The values are of this scale's kind.
    pub fn positions_of(&self, values: &Values) -> Vec<u32> {
        let mut positions = self.tree.search(
            InstructionSet::current(),
            &self.abbreviation.keys(&values.data),
        );
        match (&self.knots, &values.data) {
            (Data::Integer(knots), Data::Integer(values)) => {
                self.place_numbers(knots, values, &mut positions)
            }
            (Data::Float(knots), Data::Float(values)) => {
                self.place_numbers(knots, values, &mut positions)
            }
            (Data::Wide(knots), Data::Wide(values)) => {
                self.place_numbers(knots, values, &mut positions)
            }
            (Data::Text(knots), Data::Text(values)) => {
                self.place_texts(knots, values, &mut positions)
            }
            _ => unreachable!("the model has checked the types"),
        }
        let null_position = self.null_position;
        vectorised!(
            for (position, &is_null) in positions.iter_mut().zip(&values.nulls) {
                *position = if is_null { null_position } else { *position };
            }
        );
        positions
    }

    /// The same scale with NaN and NULL at the positions that the planner expects them at.
    pub fn with_missing_last(&self) -> Self {
        let mut positions = self.positions.clone();
        if self.axis_type.kind == Kind::Float {
            *positions
                .last_mut()
                .expect("a learnt scale of floats ends with a knot for NaN") = NAN;
        }
        Self::new(self.axis_type.clone(), self.knots.clone(), positions, NULL)
            .expect("the positions still ascend")
    }

    /// The inverse of the scale, up to a constant: a finite value for each position. `None` on a categorical axis.
    pub fn inverse(&self) -> Option<impl Fn(Position) -> f64 + use<>> {
        let finite = self
            .positions
            .iter()
            .zip(self.knot_offsets()?)
            .filter(|(_, offset)| offset.is_finite());
        let (positions, offsets): (Vec<Position>, Vec<f64>) = finite.unzip();
        Some(
            move |position: Position| match positions.partition_point(|&knot| knot <= position) {
                0 => offsets.first().copied().unwrap_or(0.0),
                next if next == positions.len() => offsets[next - 1],
                next => {
                    let share = f64::from(position - positions[next - 1])
                        / f64::from(positions[next] - positions[next - 1]);
                    offsets[next - 1] + (offsets[next] - offsets[next - 1]) * share
                }
            },
        )
    }

    /// How far each knot lies above the middle one; NaN for a NaN knot, and `None` on a categorical axis.
    pub fn knot_offsets(&self) -> Option<Vec<f64>> {
        fn offsets<N: Number>(knots: &[N]) -> Option<Vec<f64>> {
            let middle = knots[knots.len() / 2];
            let offset = |&knot: &N| {
                if knot < middle {
                    -middle.distance_from(knot)
                } else {
                    knot.distance_from(middle)
                }
            };
            Some(knots.iter().map(offset).collect())
        }
        match &self.knots {
            Data::Integer(knots) if !self.axis_type.is_categorical => offsets(knots),
            Data::Float(knots) if !self.axis_type.is_categorical => offsets(knots),
            Data::Wide(knots) if !self.axis_type.is_categorical => offsets(knots),
            _ => None,
        }
    }

    /// Turns the knots that were found by abbreviated key into positions.
    fn place_numbers<N: Number>(&self, knots: &[N], values: &[N], slots: &mut [u32]) {
        let segments = &self.segments[..knots.len()];
        vectorised!(for (slot, &(mut value)) in slots.iter_mut().zip(values) {
            let mut knot = *slot as usize;
            if value < knots[knot] {
                knot = knot_below(&knots[..knot], &value);
                value = value.max(knots[knot]);
            }
            *slot = segments[knot].position(value.distance_from(knots[knot]));
        });
    }

    fn place_texts(&self, knots: &[Cow<[u8]>], values: &[Cow<[u8]>], slots: &mut [u32]) {
        for (slot, text) in slots.iter_mut().zip(values) {
            let mut knot = *slot as usize;
            let mut order = text::compare(text, &knots[knot]);
            if order.is_lt() {
                knot = knot_below(&knots[..knot], text);
                order = text::compare(text, &knots[knot]);
            }
            *slot = match knots.get(knot + 1) {
                Some(high) if order.is_gt() => {
                    self.segments[knot].position(text::distance(&knots[knot], text, high))
                }
                _ => self.segments[knot].start,
            };
        }
    }
}

/// For a value that shares its abbreviated key with a greater knot, or lies below them all.
#[cold]
fn knot_below<T: Ord>(knots: &[T], value: &T) -> usize {
    knots
        .partition_point(|knot| knot <= value)
        .saturating_sub(1)
}

fn widths<T: Ord>(knots: &[T], width: impl Fn(&T, &T) -> f64) -> Option<Vec<f64>> {
    knots
        .array_windows()
        .map(|[low, high]| (low < high).then(|| width(low, high)))
        .collect()
}
