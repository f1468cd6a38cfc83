//! Looks ahead: how many units of a box the probes will read once the box has been cut all the way down.
//!
//! Suppose that the box ends up as a grid, with `k[a]` slabs on axis `a`, whose product is its number of units. A probe
//! that meets the box and admits the share `r[a]` of its rows on that axis then reads about
//!
//! ```text
//! product over the axes of  1 + (k[a] - 1) * r[a]
//! ```
//!
//! units: one slab for an equality, and all of them on an axis that it does not filter. The forecast is the weighted sum
//! of that over the probes, for the grid that makes it least.

use crate::pruning::MAX_AXES;
use crate::vectorised;

/// A probe is hot if it makes up this share of the forecast, and a range is narrow up to this share of the rows.
const HOT_SHARE: f32 = 0.05;
const NARROW_SHARE: f32 = 0.2;

/// The search for the best grid: its rounds, how far each moves, and a floor that keeps the logarithm finite.
const ROUNDS: usize = 6;
const STEP: f32 = 1.3;
const LEAST_GROWTH: f32 = 0.02;

/// The logarithm of the number of slabs on each axis.
#[derive(Clone, Copy)]
pub struct Grid(pub [f32; MAX_AXES]);

/// The probes of a node, with their intervals as ranks among the node's sampled rows.
pub struct RankedProbes {
    pub weights: Vec<f32>,
    pub axes: Vec<RankedIntervals>,
    /// The number of ranks.
    pub rows: f32,
}

/// For each probe, the first rank that passes on one axis, and one past the last. Equal ends lie between two rows.
pub struct RankedIntervals {
    pub firsts: Vec<f32>,
    pub ends: Vec<f32>,
}

/// One axis of a part of the node, in the node's ranks.
#[derive(Clone, Copy)]
pub struct Side {
    /// The ranks of its values. This is what statistics show.
    pub values: [f32; 2],
    /// The first rank of NULL, or infinity if the part has none.
    pub nulls_from: f32,
    /// The ranks that its slabs divide.
    pub divided: [f32; 2],
}

impl Grid {
    /// This grid with as many units as `units`, by the same factor on the logarithm of each of the `free` axes. The
    /// other axes stay.
    pub fn resized(mut self, units: f32, free: impl Iterator<Item = usize> + Clone) -> Self {
        let (count, present) = free.clone().fold((0.0, 0.0), |(count, sum), axis| {
            (count + 1.0, sum + self.0[axis])
        });
        let wanted = (units.ln() - (self.0.iter().sum::<f32>() - present)).max(0.0);
        for axis in free {
            self.0[axis] = if present > 1e-3 {
                self.0[axis] * wanted / present
            } else {
                wanted / count
            };
        }
        self
    }
}

impl RankedProbes {
    /// The best grid of `units` units that cuts only the `free` axes.
    ///
    /// The forecast is convex in the logarithms. At its minimum, one more slab in a hundred raises it by the same share
    /// on every axis that is cut at all. So each round moves slabs from the axes where that share is high to the others.
    pub fn best_grid(&self, units: f32, free: &[usize]) -> Grid {
        let mut grid = Grid([0.0; MAX_AXES]).resized(units, free.iter().copied());
        let mut reads = self.weights.clone();
        for _ in 0..if free.len() > 1 { ROUNDS } else { 0 } {
            let total = self
                .units_read(&self.whole_node(), grid, &mut reads)
                .max(f32::MIN_POSITIVE);
            let mut logs = [0.0; MAX_AXES];
            for &axis in free {
                let growth = self.axes[axis].growth(grid.0[axis].exp(), self.rows, &reads) / total;
                logs[axis] = grid.0[axis] - STEP * (growth + LEAST_GROWTH).ln();
            }
            grid = nearest_grid(logs, units, free);
        }
        grid
    }

    /// The narrow ranges of ranks, each with its axis, of the probes that make up much of the forecast on their own.
    pub fn hot_ranges(&self, grid: Grid) -> Vec<(usize, [usize; 2])> {
        let mut reads = self.weights.clone();
        let total = self.units_read(&self.whole_node(), grid, &mut reads);
        let hot = (0..reads.len()).filter(|&probe| reads[probe] > HOT_SHARE * total);
        let ranges = |probe: usize| {
            self.axes
                .iter()
                .map(move |axis| [axis.firsts[probe], axis.ends[probe]])
                .enumerate()
        };
        let narrow = hot
            .flat_map(ranges)
            .filter(|(_, [first, end])| first < end && end - first < NARROW_SHARE * self.rows);
        narrow
            .map(|(axis, ranks)| (axis, ranks.map(|rank| rank as usize)))
            .collect()
    }

    fn whole_node(&self) -> [Side; MAX_AXES] {
        [Side {
            values: [-1.0, f32::INFINITY],
            nulls_from: 0.0,
            divided: [0.0, self.rows],
        }; MAX_AXES]
    }

    /// The forecast for a box with these sides. Leaves each probe's part of it in `reads`.
    pub fn units_read(&self, sides: &[Side], grid: Grid, reads: &mut [f32]) -> f32 {
        reads.copy_from_slice(&self.weights);
        vectorised!({
            for ((axis, side), log_slabs) in self.axes.iter().zip(sides).zip(grid.0) {
                let ([least, end_of_values], [from, to]) = (side.values, side.divided);
                let slabs_per_rank = (log_slabs.exp() - 1.0) / (to - from);
                for ((read, &first), &end) in reads.iter_mut().zip(&axis.firsts).zip(&axis.ends) {
                    let meets = ((first < end_of_values) & (end > least)) | (end > side.nulls_from);
                    let admitted = greater(lesser(end, to) - greater(first, from), 0.0);
                    *read *= if meets {
                        1.0 + slabs_per_rank * admitted
                    } else {
                        0.0
                    };
                }
            }
            sum(reads)
        })
    }
}

impl RankedIntervals {
    /// The derivative of the forecast by the logarithm of this axis's slabs.
    fn growth(&self, slabs: f32, rows: f32, reads: &[f32]) -> f32 {
        let mut parts = reads.to_vec();
        vectorised!({
            for ((part, first), end) in parts.iter_mut().zip(&self.firsts).zip(&self.ends) {
                *part *= slabs * (end - first) / (rows + (slabs - 1.0) * (end - first));
            }
            sum(&parts)
        })
    }
}

/// Shifts the logarithms alike, stopping each at zero, until the grid has `units` units.
fn nearest_grid(logs: [f32; MAX_AXES], units: f32, free: &[usize]) -> Grid {
    let mut descending: Vec<f32> = free.iter().map(|&axis| logs[axis]).collect();
    descending.sort_unstable_by(|a, b| b.total_cmp(a));
    // Were only the first few above zero, the shift would be this. The least of those shifts is the right one.
    let (mut shift, mut sum) = (f32::INFINITY, 0.0);
    for (log, count) in descending.into_iter().zip(1u8..) {
        sum += log;
        shift = shift.min((units.ln() - sum) / f32::from(count));
    }
    let mut grid = Grid([0.0; MAX_AXES]);
    free.iter()
        .for_each(|&axis| grid.0[axis] = (logs[axis] + shift).max(0.0));
    grid
}

/// Eight sums side by side, since the compiler may not reorder the additions of one.
#[inline(always)]
fn sum(values: &[f32]) -> f32 {
    let (eights, rest) = values.as_chunks::<8>();
    let sums = eights.iter().fold([0.0; 8], |sums, eight| {
        std::array::from_fn(|lane| sums[lane] + eight[lane])
    });
    sums.iter().chain(rest).sum()
}

/// Unlike `f32::min`, which minds NaN, this is one instruction.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}
