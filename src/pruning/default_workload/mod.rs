//! The workload that naming columns stands for: boxes round rows on all of them, filters on each alone, and filters for
//! each one's rare values, tails and NULLs.
//!
//! Halving what any of these filters reads counts the same, whether it reads much or little. So each is weighted by
//! one over what it would read if all axes were cut alike. Without that, the widest filters would decide everything.

mod boxes;

use fastrand::Rng;

use super::ranks::AxisRanks;
use super::{Interval, NAN, NULL, Probes, Ranks, UNFILTERED};
use crate::knob;
use boxes::Boxes;

/// A tail reaches to this share of the rows from the end. A few rows beyond lie in few units wherever they are.
const OUTLIER_SHARE: f64 = 0.0002;

/// The kinds of filter on one axis.
#[derive(Clone, Copy)]
enum Single {
    /// Equality with the value of a random row.
    Typical,
    /// Equality with a random distinct value, so that a rare one is asked for as often as a common one.
    Rare,
    /// Everything beyond a random threshold. In a long tail most thresholds leave very few rows.
    Tail,
    Null,
    /// A unit with a NaN has no statistics, and so every filter on the axis reads it. It pays to keep those rows together.
    Nan,
}

/// Adds about `count` probes. `weights` has the say of each axis, and `units` is the number of row groups or pages.
pub fn add_probes(probes: &mut Probes, ranks: &Ranks, weights: &[f32], units: usize, count: usize) {
    let named: Vec<usize> = (0..weights.len()).filter(|&axis| weights[axis] > 0.0).collect();
    let slabs = (units as f32).powf(1.0 / named.len().max(1) as f32);
    // The slabs that a filter reads on an axis of which it admits this share.
    let slabs_read = |share: f32| 1.0 + (slabs - 1.0) * share;
    let (mut rng, mut intervals) = (Rng::with_seed(0), vec![UNFILTERED; weights.len()]);
    let box_share = knob("BOX", 0.7);

    if !named.is_empty() {
        let (boxes, count) = (Boxes::new(ranks, weights, &named, units), (count as f32 * box_share).ceil());
        for _ in 0..count as usize {
            let mut units_read = 1.0;
            let held = boxes.draw(&mut rng, |axis, interval, share| {
                intervals[axis] = interval;
                units_read *= slabs_read(share);
            });
            probes.push(&intervals, box_share / count / units_read.max(1.0 + held * units as f32));
        }
    }

    let all_weights: f32 = weights.iter().sum();
    let kinds = [
        (Single::Typical, knob("TYP", 0.15)),
        (Single::Rare, knob("RARE", 0.05)),
        (Single::Tail, knob("TAIL", 0.05)),
        (Single::Null, knob("NUL", 0.03)),
        (Single::Nan, knob("NAN", 0.05)),
    ];
    for &axis in &named {
        let on_axis = &ranks.axes[axis];
        let mut distinct = on_axis.sorted[..on_axis.present].to_vec();
        distinct.dedup();
        intervals.fill(UNFILTERED);
        for (kind, share) in kinds {
            let share = share * weights[axis] / all_weights;
            let count = if matches!(kind, Single::Null | Single::Nan) { 1.0 } else { (count as f32 * share).ceil() };
            for _ in 0..count as usize {
                let Some(interval) = kind.draw(&mut rng, on_axis, &distinct) else { break };
                intervals[axis] = interval;
                let units_read = slabs_read(on_axis.share_within(interval)) * units as f32 / slabs;
                probes.push(&intervals, share / count / units_read);
            }
        }
    }
}

impl Single {
    /// `None` if the axis has no filters of this kind. `distinct` has each of its positions once.
    fn draw(self, rng: &mut Rng, axis: &AxisRanks, distinct: &[u32]) -> Option<Interval> {
        match self {
            Self::Typical => rng.choice(&axis.sorted[..axis.present]).map(|&position| [position; 2]),
            Self::Rare => rng.choice(distinct).map(|&position| [position; 2]),
            Self::Tail => tail(rng, axis),
            // A sample may miss a few such rows. If the table has none, these probes read nothing and change nothing.
            Self::Null => Some([NULL; 2]),
            Self::Nan => Some([NAN; 2]),
        }
    }
}

/// The values beyond a threshold that is drawn evenly from the range of values, on the side away from the median.
fn tail(rng: &mut Rng, axis: &AxisRanks) -> Option<Interval> {
    let values = axis.values.as_ref()?;
    let last = values.len().checked_sub(1)?;
    let outliers = ((last as f64 * OUTLIER_SHARE) as usize + 2).min(last / 2);
    let (least, greatest) = (values[outliers], values[last - outliers]);
    let threshold = least + (greatest - least) * rng.f64();
    if threshold > values[last / 2] {
        Some([axis.sorted[values.partition_point(|&value| value < threshold).min(last)], NAN - 1])
    } else {
        Some([0, axis.sorted[values.partition_point(|&value| value <= threshold).saturating_sub(1)]])
    }
}
