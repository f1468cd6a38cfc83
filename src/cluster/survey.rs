//! Prices the ways to cut a box of rows in two.
//!
//! A filter reads one more row group for each cut that it straddles. So a cut costs as much as the number of rows whose
//! own small filter would reach across it: cheap in gaps and between labels, dear through a crowd.

use super::gauge::{BY_RANK, Gauge};

/// The filters that are planned for hold this share of a part.
const FILTER_SHARE: f64 = 0.5;
/// An axis is not cut while another is this many times as wide in rank, or a filter on that one would skip nothing.
const MAX_ASPECT: i64 = 4;
/// How many sizes are tried on each axis, less one.
const STEPS: usize = 16;

pub struct Survey {
    axes: Vec<Axis>,
    /// How far a filter reaches from its row, by rank and by value.
    reach: [i64; 2],
    widest: i64,
}

struct Axis {
    /// Ascending.
    cells: Vec<u16>,
    lines: [Line; 2],
    is_label: bool,
}

/// The ascending readings of the rows on one axis.
struct Line {
    readings: Vec<i64>,
    /// The sum of the readings before each.
    sums: Vec<i64>,
    /// The width of an even spread with the same mean deviation.
    width: i64,
}

impl Line {
    fn new(readings: Vec<i64>) -> Self {
        let (mut sums, mut sum) = (vec![0; readings.len() + 1], 0);
        for (slot, reading) in sums[1..].iter_mut().zip(&readings) {
            sum += reading;
            *slot = sum;
        }
        let rows = readings.len() as i64;
        let mut line = Self { readings, sums, width: 0 };
        line.width = 4 * line.near(sum / rows, i64::from(i32::MAX)).1 / rows;
        line
    }

    /// The number of rows within `reach` of `place`, and the sum of their distances from it.
    fn near(&self, place: i64, reach: i64) -> (i64, i64) {
        let [first, middle, end] = [place - reach, place, place + reach]
            .map(|place| self.readings.partition_point(|&reading| reading < place));
        let (below, above) = ((middle - first) as i64, (end - middle) as i64);
        let sums = &self.sums;
        (below + above, (below - above) * place + (sums[end] - sums[middle]) - (sums[middle] - sums[first]))
    }

    /// The rows around the cut before row `at`, each counting less the further off it is.
    fn crowd(&self, at: usize, reach: i64) -> f64 {
        let (rows, distances) = self.near((self.readings[at - 1] + self.readings[at]) / 2, reach);
        rows as f64 - distances as f64 / reach as f64
    }
}

impl Survey {
    /// `columns` has the coarse positions of one or more rows of a box that is to become `parts` parts.
    pub fn new(gauges: &[Gauge], columns: impl Iterator<Item = Vec<u16>>, parts: usize) -> Self {
        let axis = |(gauge, mut cells): (&Gauge, Vec<u16>)| {
            cells.sort_unstable();
            let line = |by: usize| cells.iter().map(|&cell| gauge.readings[usize::from(cell)][by].into()).collect();
            Axis { lines: [0, 1].map(line).map(Line::new), cells, is_label: gauge.is_label }
        };
        let axes: Vec<Axis> = gauges.iter().zip(columns).map(axis).collect();

        // What a filter's equalities leave out, its ranges need not.
        let mut share = FILTER_SHARE / parts as f64;
        for Axis { cells, .. } in axes.iter().filter(|axis| axis.is_label) {
            let equal_pairs: u64 = cells.chunk_by(u16::eq).map(|run| (run.len() as u64).pow(2)).sum();
            share *= (cells.len() as u64).pow(2) as f64 / equal_pairs as f64;
        }
        let widths = |by: usize| axes.iter().filter(|axis| !axis.is_label).map(|axis| axis.lines[by].width).collect();
        let reach = [0, 1].map(|by| cube_side(widths(by), share));
        let widest = axes.iter().map(|axis| axis.lines[BY_RANK].width).max().unwrap_or(0);
        Self { axes, reach, widest }
    }

    pub fn sorted(&self, axis: usize) -> &[u16] {
        &self.axes[axis].cells
    }

    /// Whether other axes should be cut first.
    pub fn is_thin(&self, axis: usize) -> bool {
        self.axes[axis].lines[BY_RANK].width * MAX_ASPECT < self.widest
    }

    /// The price of a cut before the sorted row `at`, which is not the first, for the progress that it makes.
    pub fn price(&self, axis: usize, at: usize) -> f64 {
        let Axis { cells, lines, is_label } = &self.axes[axis];
        let straddling = if !is_label {
            lines[0].crowd(at, self.reach[0]) + lines[1].crowd(at, self.reach[1])
        } else if cells[at - 1] == cells[at] {
            2.0 * self.run_around(axis, at).len() as f64
        } else {
            0.0
        };
        // The half makes the more even of two free cuts win.
        (straddling + 0.5) / (at as f64 * (cells.len() - at) as f64)
    }

    /// The sorted rows that tie with row `at`.
    pub fn run_around(&self, axis: usize, at: usize) -> std::ops::Range<usize> {
        let cells = self.sorted(axis);
        cells.partition_point(|&cell| cell < cells[at])..cells.partition_point(|&cell| cell <= cells[at])
    }
}

/// The numbers of parts worth trying on one side of a cut: from a quarter to three quarters of them.
pub fn shares(parts: usize) -> impl Iterator<Item = usize> {
    let least = parts.div_ceil(4).min(parts / 2);
    let range = parts - 2 * least;
    let steps = range.min(STEPS);
    (0..=steps).map(move |step| least + range * step / steps.max(1))
}

/// The side of the smallest cube that covers `share` of a box, or all of it.
fn cube_side(widths: Vec<i64>, share: f64) -> i64 {
    let covered = |side: i64| {
        widths.iter().filter(|&&width| width > side).map(|&width| side as f64 / width as f64).product::<f64>()
    };
    let (mut low, mut high) = (1, widths.iter().copied().max().unwrap_or(1));
    while low < high {
        let side = low.midpoint(high);
        (low, high) = if covered(side) < share { (side + 1, high) } else { (low, side) };
    }
    low
}
