//! Learns a scale from the sampled values of its axis.
//!
//! Filters may be narrow in rank or narrow in value. So most of the axis goes by the geometric mean of the two
//! measures, which suits both, and some by each alone, so that neither crowds nor tails lose all their room.

use std::borrow::Cow;

use super::number::{self, Number};
use super::{Scale, text};
use crate::pruning::{AxisType, Data, Float, Values};

/// The share of the axis that goes by rank alone, and that which goes by value alone.
const PURE_SHARE: f64 = 0.2;
/// The share of the axis at each end that is kept for values outside the sample.
const MARGIN: f64 = 1.0 / 128.0;
/// No gap between two values counts for more than one part in this many, so outliers cannot squeeze the rest.
const GAP_PARTS: usize = 128;
/// Mostly leaves at most 512 knots, which take one step less to search. More would give no better keys.
const KNOT_SPACING: f64 = 1.0 / 400.0;
/// The least share of the axis for NaN and for NULL, which need a place even if the sample has none.
const MIN_MISSING_SHARE: f64 = 1.0 / 256.0;

/// What the model grants one scale.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The share of all positions that it may use.
    pub length: f64,
    /// For its knots and their positions.
    pub bytes: usize,
    /// How many times the usual number of knots it may have.
    pub detail: f64,
}

/// Where things lie along an axis that runs from 0 to 1.
struct Draft<T> {
    knots: Vec<(T, f64)>,
    nan: f64,
    null: f64,
}

impl Scale {
    /// The scale for a sample of the axis's values.
    pub fn learn(axis_type: AxisType, sample: &Values, allowance: Allowance) -> Self {
        fn present<T: Clone>(values: &[T], nulls: &[bool]) -> Vec<T> {
            values
                .iter()
                .zip(nulls)
                .filter(|(_, null)| !**null)
                .map(|(value, _)| value.clone())
                .collect()
        }
        let nulls = sample.nulls.iter().filter(|&&null| null).count();
        let learner = Learner {
            is_categorical: axis_type.is_categorical,
            rows: sample.nulls.len(),
            nulls,
            nans: 0,
            allowance,
        };
        match &sample.data {
            Data::Integer(values) => learner.numbers(present(values, &sample.nulls)).finish(
                axis_type,
                Data::Integer,
                allowance,
            ),
            Data::Wide(values) => learner.numbers(present(values, &sample.nulls)).finish(
                axis_type,
                Data::Wide,
                allowance,
            ),
            Data::Float(values) => {
                let mut values = present(values, &sample.nulls);
                let nans = values.iter().filter(|value| value.get().is_nan()).count();
                values.retain(|value| value.get().is_finite());
                let mut draft = Learner { nans, ..learner }.numbers(values);
                draft.knots.push((Float::new(f64::NAN), draft.nan));
                draft.finish(axis_type, Data::Float, allowance)
            }
            Data::Text(values) => {
                let stored_bytes = |text: &Cow<[u8]>| size_of::<u16>() + text.len();
                let draft = learner.draft(
                    present(values, &sample.nulls),
                    Cow::default(),
                    |_, _| 1.0,
                    text::tails,
                    stored_bytes,
                );
                draft.finish(
                    axis_type,
                    |knots| Data::Text(knots.iter().map(|text| text.to_vec().into()).collect()),
                    allowance,
                )
            }
        }
    }
}

impl<T> Draft<T> {
    fn finish(
        self,
        axis_type: AxisType,
        data: impl Fn(Vec<T>) -> Data<'static>,
        allowance: Allowance,
    ) -> Scale {
        let position = |place: f64| (place * allowance.length * f64::from(u32::MAX)) as u32;
        let (knots, positions) = self
            .knots
            .into_iter()
            .map(|(knot, place)| (knot, position(place)))
            .unzip();
        Scale::new(axis_type, data(knots), positions, position(self.null))
            .expect("learnt knots ascend")
    }
}

#[derive(Clone, Copy)]
struct Learner {
    is_categorical: bool,
    rows: usize,
    nulls: usize,
    nans: usize,
    allowance: Allowance,
}

impl Learner {
    fn numbers<N: Number>(self, values: Vec<N>) -> Draft<N> {
        let gap = |low: &N, high: &N| {
            if self.is_categorical {
                1.0
            } else {
                high.distance_from(*low)
            }
        };
        self.draft(values, N::zero(), gap, number::tails, |_| size_of::<N>())
    }

    fn draft<T: Ord + Clone>(
        self,
        mut values: Vec<T>,
        stand_in: T,
        gap: impl Fn(&T, &T) -> f64,
        tails: impl Fn(&[T]) -> [Vec<T>; 2],
        stored_bytes: impl Fn(&T) -> usize,
    ) -> Draft<T> {
        if values.is_empty() {
            values.push(stand_in);
        }
        values.sort_unstable();
        let counts: Vec<f64> = values.chunk_by(T::eq).map(|run| run.len() as f64).collect();
        values.dedup();

        // NaN and then NULL follow the values, in the order of a SQL sort.
        let share = |count: usize| MIN_MISSING_SHARE + count as f64 / self.rows.max(1) as f64 / 3.0;
        let (nan_share, null_share) = (share(self.nans), share(self.nulls));
        let top = 1.0 - nan_share - null_share;
        let mut places = blend(
            &counts,
            values
                .array_windows()
                .map(|[low, high]| gap(low, high))
                .collect(),
        );
        places
            .iter_mut()
            .for_each(|place| *place = MARGIN + *place * (top - 2.0 * MARGIN));

        let [below, above] = tails(&values);
        let last = values.len() - 1;
        let below = spread_tail(below, &values[0], places[0], 0.0);
        let above = spread_tail(above, &values[last], places[last], top);
        let mut spacing = KNOT_SPACING / self.allowance.detail;
        loop {
            let body = thin(&places, spacing).map(|index| (values[index].clone(), places[index]));
            let knots: Vec<_> = below
                .iter()
                .rev()
                .cloned()
                .chain(body)
                .chain(above.iter().cloned())
                .collect();
            let bytes: usize = knots
                .iter()
                .map(|(knot, _)| stored_bytes(knot) + size_of::<u32>())
                .sum();
            if bytes <= self.allowance.bytes || spacing > 1.0 {
                return Draft {
                    knots,
                    nan: top + nan_share / 2.0,
                    null: 1.0 - null_share / 2.0,
                };
            }
            spacing *= 1.5;
        }
    }
}

/// The place from 0 to 1 of each distinct value, given how often each occurs and the gaps between them.
fn blend(counts: &[f64], mut gaps: Vec<f64>) -> Vec<f64> {
    cap(&mut gaps);
    if !gaps.iter().sum::<f64>().is_normal() {
        gaps.fill(1.0);
    }
    // Ties stand in the middle of their ranks.
    let rank = |step: usize| (counts[step] + counts[step + 1]) / 2.0;
    let all_gaps: f64 = gaps.iter().sum();
    gaps.iter_mut().for_each(|gap| *gap /= all_gaps);
    let means: Vec<f64> = gaps
        .iter()
        .enumerate()
        .map(|(step, gap)| (rank(step) * gap).sqrt())
        .collect();
    let per_row = PURE_SHARE / counts.iter().sum::<f64>();
    let per_mean = (1.0 - 2.0 * PURE_SHARE) / means.iter().sum::<f64>();
    let mut place = if gaps.is_empty() {
        0.5
    } else {
        counts[0] / 2.0 * per_row
    };
    let first = [place];
    let rest = (0..gaps.len()).map(|step| {
        place += rank(step) * per_row + gaps[step] * PURE_SHARE + means[step] * per_mean;
        place
    });
    first.into_iter().chain(rest).collect()
}

/// Shortens the widest gaps until none is more than its part of their sum.
fn cap(gaps: &mut [f64]) {
    // Between few values, gaps of several times the mean are no outliers.
    let parts = GAP_PARTS.min(gaps.len() / 4);
    if parts < 2 {
        return;
    }
    let mut sorted = gaps.to_vec();
    let (narrow, widest) = (gaps.len() - parts, gaps.len() - 1);
    sorted.select_nth_unstable_by(narrow, f64::total_cmp);
    sorted[narrow..].sort_unstable_by(f64::total_cmp);
    let mut uncapped: f64 = sorted[..narrow].iter().sum();
    for index in narrow..widest {
        uncapped += sorted[index];
        let limit = uncapped / (parts - (widest - index)) as f64;
        if sorted[index + 1] > limit {
            return gaps.iter_mut().for_each(|gap| *gap = gap.min(limit));
        }
    }
}

/// The indices of as few places as leave none further than `spacing` from a knot on both sides.
fn thin(places: &[f64], spacing: f64) -> impl Iterator<Item = usize> {
    let mut kept = f64::NEG_INFINITY;
    (0..places.len()).filter(move |&index| {
        let needed = places
            .get(index + 1)
            .is_none_or(|next| next - kept > spacing);
        kept = if needed { places[index] } else { kept };
        needed
    })
}

/// Gives the knots that lead away from `end` their places, with the most room for the nearest.
fn spread_tail<T: Ord + Clone>(mut knots: Vec<T>, end: &T, from: f64, to: f64) -> Vec<(T, f64)> {
    // A string that ends in 0xFF bytes can lie beyond some of its own tail.
    knots.retain(|knot| knot != end && (knot > end) == (to > from));
    knots.dedup();
    let progress = |count: usize| count as f64 / (count + 3) as f64;
    let whole = progress(knots.len());
    knots
        .into_iter()
        .zip(1..)
        .map(|(knot, count)| (knot, from + (to - from) * (progress(count) / whole)))
        .collect()
}
