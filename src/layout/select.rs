//! Cuts points at an exact count, and says of any later point which side it belongs to.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};

use super::points::with_stride;
use crate::pruning::{MAX_AXES, Position};

/// Up to this many points go to the standard library's selection at once.
const FEW_POINTS: usize = 1024;

/// Sorts points by one axis, its ties by a second, and theirs by all axes in turn.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Order {
    pub axis: u32,
    pub tie_axis: u32,
    /// All ones if the ties descend, and otherwise zero.
    pub tie_mask: u32,
}

impl Order {
    /// With ties that ascend or descend on their axis.
    pub fn new(axis: usize, tie_axis: usize, ties_descend: bool) -> Self {
        Self {
            axis: axis as u32,
            tie_axis: tie_axis as u32,
            tie_mask: if ties_descend { u32::MAX } else { 0 },
        }
    }

    /// The first two criteria in one word, which nearly always settles a comparison.
    #[inline(always)]
    pub fn key(self, point: &[Position]) -> u64 {
        u64::from(point[self.axis as usize]) << 32
            | u64::from(point[self.tie_axis as usize] ^ self.tie_mask)
    }
}

/// Of `all` rows that nothing tells apart, `low` belong below a cut.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ties {
    pub low: u64,
    pub all: u64,
}

impl Ties {
    /// Distributes such rows in turn, counting them in `seen`. Any `all` calls in a row give the planned numbers, so a
    /// second pass over the table does too.
    pub fn next_is_high(self, seen: &AtomicU64) -> bool {
        self.low < self.all && seen.fetch_add(1, Relaxed) % self.all >= self.low
    }
}

/// The last point below a cut.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Pivot {
    pub point: [Position; MAX_AXES],
    pub ties: Ties,
}

impl Pivot {
    /// Whether a point that has the same [`Order::key`] as the pivot belongs above the cut. `seen` counts its equals.
    #[cold]
    pub fn is_high(&self, point: &[Position], seen: &AtomicU64) -> bool {
        match point.cmp(&self.point[..point.len()]) {
            Ordering::Equal => self.ties.next_is_high(seen),
            order => order.is_gt(),
        }
    }
}

/// Moves the lowest `low_rows` points to the front, which are at least one and not all.
pub fn select(positions: &mut [Position], stride: usize, order: Order, low_rows: usize) -> Pivot {
    with_stride!(stride, STRIDE => select_points(positions.as_chunks_mut::<STRIDE>().0, order, low_rows))
}

/// Floyd and Rivest's selection. A sample brackets the pivot, and two passes set aside the points below and above the
/// bracket, which are nearly all. The search goes on among the rest.
fn select_points<const STRIDE: usize>(
    mut points: &mut [[Position; STRIDE]],
    order: Order,
    low_rows: usize,
) -> Pivot {
    let key = move |point: &[Position; STRIDE]| order.key(point);
    let mut last_low = low_rows - 1;
    while points.len() > FEW_POINTS {
        let (len, [least, greatest]) = (points.len(), bracket(points, key, last_low));
        // The second pass is the shorter if the first sets the larger side aside.
        let (start, end) = if last_low < len / 2 {
            let end = partition(points, |point| key(point) <= greatest);
            (
                partition(&mut points[..end], |point| key(point) < least),
                end,
            )
        } else {
            let start = partition(points, |point| key(point) < least);
            (
                start,
                start + partition(&mut points[start..], |point| key(point) <= greatest),
            )
        };
        // Now and then the bracket misses.
        let kept = [0..start, start..end, end..len]
            .into_iter()
            .find(|part| part.contains(&last_low));
        let kept = kept.expect("the parts cover all points");
        last_low -= kept.start;
        points = &mut points[kept];
        // Ties may fill the bracket.
        if points.len() > len / 2 {
            break;
        }
    }

    // Points with equal keys have stayed together, so all of the pivot's ties are among these.
    let pivot = *points
        .select_nth_unstable_by_key(last_low, |point| (key(point), *point))
        .1;
    let equals = |points: &[[Position; STRIDE]]| {
        points.iter().filter(|&&point| point == pivot).count() as u64
    };
    let low = equals(&points[..=last_low]);
    let point = std::array::from_fn(|axis| pivot.get(axis).copied().unwrap_or(0));
    Pivot {
        point,
        ties: Ties {
            low,
            all: low + equals(&points[last_low + 1..]),
        },
    }
}

/// Two keys between which that of the point with this rank very likely lies.
fn bracket<P>(points: &[P], key: impl Fn(&P) -> u64, rank: usize) -> [u64; 2] {
    let count = 2 * points.len().isqrt();
    // At even steps, the sample could miss all but one phase of a column that repeats.
    let mut rng = fastrand::Rng::with_seed(rank as u64);
    let mut keys: Vec<u64> = (0..count)
        .map(|_| key(&points[rng.usize(..points.len())]))
        .collect();
    // The rank in the sample has a standard deviation of at most half the root of its size.
    let (expected, margin) = (rank * count / points.len(), count.isqrt());
    let (below, &mut greatest, _) = keys.select_nth_unstable((expected + margin).min(count - 1));
    let least = expected
        .checked_sub(margin)
        .map_or_default(|rank| *below.select_nth_unstable(rank).1);
    [
        least,
        if expected + margin < count {
            greatest
        } else {
            u64::MAX
        },
    ]
}

/// Moves the points that pass to the front and counts them, without a branch that could be mispredicted.
#[inline(always)]
fn partition<P: Copy>(points: &mut [P], passes: impl Fn(&P) -> bool) -> usize {
    let mut passed = 0;
    for index in 0..points.len() {
        let is_passing = passes(&points[index]);
        points.swap(index, passed);
        passed += usize::from(is_passing);
    }
    passed
}
