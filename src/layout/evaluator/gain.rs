//! Judges cuts by the rows that they let the probes skip at once, for the share of the tree that they use up.
//!
//! The forecast takes the axes to be independent, and a box to end up as a grid. A user's own filters range over many
//! columns that are neither: dates that follow each other, a region and its nations, flags with two values. There the
//! true boxes of a cut's two sides say more than the forecast does. An even cut uses up one bit of the tree and an
//! uneven one its entropy, so that gains for each bit can be compared, as when a decision tree is grown.

use super::{Candidate, Grid, MAX_AXES, Order, RankBox, SplitEvaluator};

/// The box of a few sampled rows is tight by chance. A side with this many is credited with half of its gain.
const DOUBTFUL_ROWS: f32 = 60.0;
/// Below 1, this leans towards even cuts. Many thin slices in a row would each look cheap.
const BITS_EXPONENT: f32 = 0.8;
/// Cuts are tried where probes with this share of the weight begin or end, at the weightiest few such places.
const COMMON_END_SHARE: f32 = 0.004;
const MOST_COMMON_ENDS: usize = 10;

impl SplitEvaluator {
    /// For each candidate, ascending in `order`, a cost that falls as its gain for each bit rises.
    pub fn costs_by_gain(&self, order: Order, candidates: &[Candidate]) -> Vec<f32> {
        let [below, _, above] = self.boxes_around(&self.rows_in_order(order), candidates);
        let mut reads = self.probes.weights.clone();
        let mut weight_meeting = |part: &RankBox| {
            self.probes
                .units_read(&self.sides(part), Grid([0.0; MAX_AXES]), &mut reads)
        };
        let whole = weight_meeting(&above[0]).max(f32::MIN_POSITIVE);
        let cost = |(index, &Candidate { low_share, .. }): (usize, &Candidate)| {
            let high_share = 1.0 - low_share;
            let read = low_share * weight_meeting(&below[index])
                + high_share * weight_meeting(&above[index + 1]);
            let bits = -(low_share * low_share.log2() + high_share * high_share.log2());
            let fewer_rows = low_share.min(high_share) * self.uniform_rows as f32;
            let gain = (1.0 - read / whole) * fewer_rows / (fewer_rows + DOUBTFUL_ROWS);
            (-gain / bits.powf(BITS_EXPONENT)).exp()
        };
        candidates.iter().enumerate().map(cost).collect()
    }

    /// The shares of the rows below the places where many probes begin or end, such as the first day of a year.
    pub fn common_ends(&self, axis: usize) -> Vec<f32> {
        let (rows, intervals) = (&self.axes[axis].rows, &self.probes.axes[axis]);
        let mut weights = vec![0.0; rows.len() + 1];
        for ends in [&intervals.firsts, &intervals.ends] {
            ends.iter()
                .zip(&self.probes.weights)
                .for_each(|(&rank, weight)| weights[rank as usize] += weight);
        }
        let least = COMMON_END_SHARE * self.probes.weights.iter().sum::<f32>();
        let mut ranks: Vec<usize> = (1..rows.len())
            .filter(|&rank| weights[rank] > least)
            .collect();
        ranks.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        let uniform_below = |rank: usize| {
            rows[..rank]
                .iter()
                .filter(|&&row| (row as usize) < self.uniform_rows)
                .count()
        };
        let share = |rank: usize| uniform_below(rank) as f32 / self.uniform_rows as f32;
        ranks
            .into_iter()
            .take(MOST_COMMON_ENDS)
            .map(share)
            .collect()
    }
}
