//! The workload that naming columns stands for: boxes round rows on all of them, filters on each alone, and filters for
//! each one's rare values, tails and NULLs.
//!
//! Halving what any of these filters reads counts the same, whether it reads much or little. So each is weighted by
//! one over what it would read if all axes were cut alike. Without that, the widest filters would decide everything.

mod boxes;

use fastrand::Rng;

use super::ranks::AxisRanks;
use super::{Interval, NAN, NULL, Position, Probes, Ranks, UNFILTERED};
use boxes::Boxes;

/// Beside the boxes, which together weigh 1: the filters for one value of one axis, all together; each rare range; and
/// the tails of an axis, if they span its whole range of values.
const SINGLE_VALUES_WEIGHT: f32 = 0.15;
const RARE_RANGE_WEIGHT: f32 = 0.2;
const TAILS_WEIGHT: f32 = 0.25;
/// Nobody asks for NaN. But a unit that holds one has no statistics, so every filter gains if they share a unit.
const NAN_WEIGHT: f32 = 0.6;
/// Values are common if each has this share of the rows, and rare if all between two common ones have at most this.
const COMMON_SHARE: f32 = 0.1;
const RARE_SHARE: f32 = 0.04;
/// A tail holds at most this share of the rows.
const TAIL_SHARE: f32 = 0.015;
/// It reaches to this share of the rows from the end. The few rows beyond lie in few units wherever they are.
const OUTLIER_SHARE: f64 = 0.0002;
/// The thresholds that are tried for the tails of an axis.
const THRESHOLDS: usize = 64;

/// Adds about `count` probes. `weights` has the say of each axis, and `units` is the number of row groups or pages.
pub fn add_probes(probes: &mut Probes, ranks: &Ranks, weights: &[f32], units: usize, count: usize) {
    let named: Vec<usize> = (0..weights.len())
        .filter(|&axis| weights[axis] > 0.0)
        .collect();
    if named.is_empty() {
        return;
    }
    let (dims, units_count) = (named.len() as f32, units as f32);
    let slabs = units_count.powf(1.0 / dims);
    // The slabs that a filter reads on an axis of which it admits this share.
    let slabs_read = |share: f32| 1.0 + (slabs - 1.0) * share;
    let (mut rng, mut intervals) = (Rng::with_seed(0), vec![UNFILTERED; weights.len()]);

    let (boxes, box_count) = (
        Boxes::new(ranks, weights, &named, units),
        (count * 3).div_ceil(4),
    );
    for _ in 0..box_count {
        let mut units_read = 1.0;
        let held = boxes.draw(&mut rng, |axis, interval, share| {
            intervals[axis] = interval;
            units_read *= slabs_read(share);
        });
        probes.push(
            &intervals,
            1.0 / box_count as f32 / units_read.max(1.0 + held * units_count),
        );
    }

    let mean_weight = weights.iter().sum::<f32>() / dims;
    for &axis in &named {
        let (on_axis, say) = (&ranks.axes[axis], weights[axis] / mean_weight);
        let mut add = |interval: Interval, weight: f32| {
            intervals.fill(UNFILTERED);
            intervals[axis] = interval;
            let units_read = slabs_read(on_axis.share_within(interval)) * units_count / slabs;
            probes.push(&intervals, weight * say / units_read);
        };
        let values = single_values(&mut rng, on_axis, (count / 4 / named.len()).max(2));
        values.iter().for_each(|&position| {
            add(
                [position; 2],
                SINGLE_VALUES_WEIGHT / dims / values.len() as f32,
            )
        });
        rare_ranges(on_axis)
            .into_iter()
            .for_each(|interval| add(interval, RARE_RANGE_WEIGHT));
        add([NAN; 2], NAN_WEIGHT);
        tails(on_axis).for_each(|interval| add(interval, TAILS_WEIGHT / THRESHOLDS as f32));
    }
}

/// Values to ask for: by turns that of a random row, and a random distinct one, so that seldom ones have a say too.
fn single_values(rng: &mut Rng, axis: &AxisRanks, count: usize) -> Vec<Position> {
    let present = &axis.sorted[..axis.present];
    let mut distinct = present.to_vec();
    distinct.dedup();
    [present, &distinct]
        .into_iter()
        .cycle()
        .take(count)
        .filter_map(|values| rng.choice(values).copied())
        .collect()
}

/// Each run of rare values beside common ones, such as the errors in a log or the amounts that are not zero.
///
/// And NULL, unless it is common: a sample may miss a few. If the table has none, that probe reads nothing.
fn rare_ranges(axis: &AxisRanks) -> Vec<Interval> {
    let (present, rows) = (&axis.sorted[..axis.present], axis.sorted.len() as f32);
    let runs: Vec<&[Position]> = present.chunk_by(Position::eq).collect();
    let between_common = runs.split(|run| run.len() as f32 >= COMMON_SHARE * rows);
    let ranges = between_common.filter_map(|runs| Some([runs.first()?[0], runs.last()?[0]]));
    ranges
        .chain([[NULL; 2]])
        .filter(|&interval| axis.share_within(interval) <= RARE_SHARE)
        .collect()
}

/// The rare values beyond thresholds that lie evenly over the range of values. The longer a tail, the more there are.
fn tails(axis: &AxisRanks) -> impl Iterator<Item = Interval> {
    let beyond = |step: usize| {
        let values = axis.values.as_ref()?;
        let last = values.len().checked_sub(1)?;
        let outliers = ((last as f64 * OUTLIER_SHARE) as usize + 2).min(last / 2);
        let (least, greatest) = (values[outliers], values[last - outliers]);
        let threshold = least + (greatest - least) * (step as f64 + 0.5) / THRESHOLDS as f64;
        let below = values.partition_point(|&value| value < threshold);
        Some(if below > last / 2 {
            [axis.sorted[below.min(last)], NAN - 1]
        } else {
            [0, axis.sorted[below.max(1) - 1]]
        })
    };
    (0..THRESHOLDS)
        .filter_map(beyond)
        .filter(|&interval| axis.share_within(interval) <= TAIL_SHARE)
}
