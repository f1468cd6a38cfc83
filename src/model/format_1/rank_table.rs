//! Where each coarse position of an axis lies by rank and by value: the two ways in which a filter can be narrow.

use std::ops::Range;

use crate::model::Scale;

const CELLS: usize = 1 << u16::BITS;
/// All ranks span this much, and so do the values from the 1st to the 99th percentile.
const UNIT: f64 = (1 << 20) as f64;
/// How far from the median an outlier may lie.
const MAX_OFFSET: f64 = 256.0 * UNIT;
/// A tail is long if it starts this many spreads from the median: a normal one is at 0.66, an exponential at 1.35.
const LONG_TAIL: f64 = 1.25;

/// The index of the measure by rank.
pub const BY_RANK: usize = 0;
/// By rank, then by value.
pub type Place = [i32; 2];

/// The rank and value table of one axis.
pub struct RankTable {
    /// For each coarse position; both parts ascend.
    pub places: Vec<Place>,
    pub is_categorical: bool,
    /// The coarse positions of the lowest and the highest thousandth of the values, where those lie far out, and then
    /// of the NaN and NULL beyond a high tail.
    pub tails: [Range<usize>; 3],
}

impl RankTable {
    /// From the coarse positions of the sampled rows.
    pub fn new(scale: &Scale, sample: &[u16]) -> Self {
        let mut below = vec![0u32; CELLS + 1];
        sample
            .iter()
            .for_each(|&cell| below[usize::from(cell) + 1] += 1);
        (1..=CELLS).for_each(|cell| below[cell] += below[cell - 1]);
        let per_row = UNIT / 2.0 / sample.len().max(1) as f64;
        let rank = |ends: &[u32]| [(f64::from(ends[0] + ends[1]) * per_row) as i32; 2];
        let places: Vec<Place> = below.windows(2).map(rank).collect();
        let offsets = scale.knot_offsets();
        let mut table = Self {
            places,
            is_categorical: offsets.is_none(),
            tails: Default::default(),
        };
        if let Some(offsets) = &offsets {
            table.read_values(&cell_offsets(&scale.positions, offsets), &below);
        }
        table
    }

    /// Leaves the ranks in place if the values have no spread. NaN and NULL count as the greatest value sampled.
    fn read_values(&mut self, offsets: &[f64], below: &[u32]) {
        let Some(last) = below[offsets.len()].checked_sub(1) else {
            return;
        };
        let cell =
            |per_mille: u32| below.partition_point(|&rows| rows <= last * per_mille / 1000) - 1;
        let [low, first, median, last, high, greatest] =
            [1, 10, 500, 990, 999, 1000].map(|at| offsets[cell(at)]);
        let spread = last - first;
        if !(spread > 0.0 && spread.is_finite()) {
            return;
        }
        for (cell, [_, value]) in self.places.iter_mut().enumerate() {
            let offset = offsets
                .get(cell)
                .map_or(greatest, |offset| offset.min(greatest));
            *value = ((offset - median) / spread * UNIT).clamp(-MAX_OFFSET, MAX_OFFSET) as i32;
        }
        if median - low > LONG_TAIL * spread {
            self.tails[0] = 0..cell(1) + 1;
        }
        if high - median > LONG_TAIL * spread {
            (self.tails[1], self.tails[2]) = (cell(999)..offsets.len(), offsets.len()..CELLS);
        }
    }
}

/// The offset of the value at the middle of each coarse position, up to the last finite knot.
fn cell_offsets(positions: &[u32], offsets: &[f64]) -> Vec<f64> {
    let mut cells = Vec::with_capacity(CELLS);
    let finite = positions
        .iter()
        .zip(offsets)
        .filter(|(_, offset)| offset.is_finite());
    let mut previous = None;
    for (&end, &high) in finite {
        let (start, low) = previous.replace((end, high)).unwrap_or((0, high));
        let middles = (cells.len() as u64..)
            .map(|cell| cell << 16 | 1 << 15)
            .take_while(|&middle| middle < end.into());
        let share = |middle: u64| (middle - u64::from(start)) as f64 / f64::from(end - start);
        cells.extend(middles.map(|middle| (low + (high - low) * share(middle)).min(high)));
    }
    cells
}
