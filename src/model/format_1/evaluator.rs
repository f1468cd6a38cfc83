//! Gives the cost of the ways to cut a box of rows in two.
//!
//! A filter reads one more row group for each cut that it straddles. So a cut costs as much as the number of rows whose
//! own small filter would reach across it: cheap in gaps and between categories, dear where rows are dense.

use super::rank_table::{BY_RANK, RankTable};

/// The filters that are planned for hold this share of a part.
const FILTER_SHARE: f64 = 0.5;
/// An axis is not cut while another is this many times as wide in rank, or a filter on that one would skip nothing.
const MAX_ASPECT: i64 = 4;
/// A tail that would take a larger share of the parts is cut like the rest.
const MIN_PARTS_PER_TAIL: usize = 16;
/// How many sizes are tried on each axis, less one.
const STEPS: usize = 16;

/// The sampled rows of one box, sorted on each axis.
pub struct SplitEvaluator {
    axes: Vec<Axis>,
    /// How far a filter reaches from its row, by rank and by value.
    reach: [i64; 2],
    widest: i64,
    parts: usize,
}

/// Which axes to cut first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A long tail gets parts of its own, or a filter for extreme values would read a whole face of the box.
    Tail,
    Plain,
    Thin,
}

struct Axis {
    /// Ascending.
    cells: Vec<u16>,
    lines: [Line; 2],
    is_categorical: bool,
    /// The rows in each of the table's tails.
    tails: [usize; 3],
}

/// The ascending places of the rows on one axis.
struct Line {
    places: Vec<i64>,
    /// The sum of the places before each.
    sums: Vec<i64>,
    /// The width of an even spread with the same mean deviation.
    width: i64,
}

impl Line {
    fn new(places: Vec<i64>) -> Self {
        let (mut sums, mut sum) = (vec![0; places.len() + 1], 0);
        for (slot, place) in sums[1..].iter_mut().zip(&places) {
            sum += place;
            *slot = sum;
        }
        let rows = places.len() as i64;
        let mut line = Self {
            places,
            sums,
            width: 0,
        };
        line.width = 4 * line.near(sum / rows, i64::from(i32::MAX)).1 / rows;
        line
    }

    /// The number of rows within `reach` of `place`, and the sum of their distances from it.
    fn near(&self, place: i64, reach: i64) -> (i64, i64) {
        let [first, middle, end] = [place - reach, place, place + reach]
            .map(|edge| self.places.partition_point(|&place| place < edge));
        let (below, above) = ((middle - first) as i64, (end - middle) as i64);
        let sums = &self.sums;
        (
            below + above,
            (below - above) * place + (sums[end] - sums[middle]) - (sums[middle] - sums[first]),
        )
    }

    /// The rows around the cut before row `at`, each counting less the further off it is.
    fn straddling_rows(&self, at: usize, reach: i64) -> f64 {
        let (rows, distances) = self.near((self.places[at - 1] + self.places[at]) / 2, reach);
        rows as f64 - distances as f64 / reach as f64
    }
}

impl SplitEvaluator {
    /// `columns` has the coarse positions of one or more rows of a box that is to become `parts` parts.
    pub fn new(
        tables: &[RankTable],
        columns: impl Iterator<Item = Vec<u16>>,
        parts: usize,
    ) -> Self {
        let axis = |(table, mut cells): (&RankTable, Vec<u16>)| {
            cells.sort_unstable();
            let line = |by: usize| {
                cells
                    .iter()
                    .map(|&cell| table.places[usize::from(cell)][by].into())
                    .collect()
            };
            let below = |end: usize| cells.partition_point(|&cell| usize::from(cell) < end);
            let tails = table
                .tails
                .each_ref()
                .map(|tail| below(tail.end) - below(tail.start));
            Axis {
                lines: [0, 1].map(line).map(Line::new),
                cells,
                tails,
                is_categorical: table.is_categorical,
            }
        };
        let axes: Vec<Axis> = tables.iter().zip(columns).map(axis).collect();

        // What a filter's equalities leave out, its ranges need not.
        let mut share = FILTER_SHARE / parts as f64;
        for Axis { cells, .. } in axes.iter().filter(|axis| axis.is_categorical) {
            let equal_pairs: u64 = cells
                .chunk_by(u16::eq)
                .map(|run| (run.len() as u64).pow(2))
                .sum();
            share *= (cells.len() as u64).pow(2) as f64 / equal_pairs as f64;
        }
        let widths = |by: usize| {
            axes.iter()
                .filter(|axis| !axis.is_categorical)
                .map(|axis| axis.lines[by].width)
                .collect()
        };
        let reach = [0, 1].map(|by| cube_side(widths(by), share));
        let widest = axes
            .iter()
            .map(|axis| axis.lines[BY_RANK].width)
            .max()
            .unwrap_or(0);
        Self {
            axes,
            reach,
            widest,
            parts,
        }
    }

    /// The coarse positions of the rows, ascending.
    pub fn sorted(&self, axis: usize) -> &[u16] {
        &self.axes[axis].cells
    }

    /// The numbers of parts worth trying below a cut.
    pub fn shares(&self, axis: usize) -> (Priority, Vec<usize>) {
        if let Some(share) = self.tail_share(axis) {
            return (Priority::Tail, vec![share]);
        }
        let is_thin = self.axes[axis].lines[BY_RANK].width * MAX_ASPECT < self.widest;
        let least = self.parts.div_ceil(4);
        let range = self.parts - 2 * least;
        let steps = range.min(STEPS);
        let middle_half = (0..=steps)
            .map(|step| least + range * step / steps.max(1))
            .collect();
        (
            if is_thin {
                Priority::Thin
            } else {
                Priority::Plain
            },
            middle_half,
        )
    }

    fn tail_share(&self, axis: usize) -> Option<usize> {
        let ([low, high, missing], rows, parts) =
            (self.axes[axis].tails, self.sorted(axis).len(), self.parts);
        // With half as much again, lest the sample has missed some of the tail.
        let needed =
            |tail: usize, beyond: usize| ((3 * tail + 2 * beyond) * parts).div_ceil(2 * rows);
        let is_worth_it = |tail: usize| tail > 0 && needed(tail, 0) * MIN_PARTS_PER_TAIL <= parts;
        if is_worth_it(high) {
            // Whole parts of NaN and NULL go first.
            let missing_parts = missing * parts / rows;
            Some(
                parts
                    - if missing_parts > 0 {
                        missing_parts
                    } else {
                        needed(high, missing)
                    },
            )
        } else {
            is_worth_it(low).then(|| needed(low, 0))
        }
    }

    /// The cost of a cut before the sorted row `at`, which is not the first, for the progress that it makes.
    pub fn cost(&self, axis: usize, at: usize) -> f64 {
        let Axis {
            cells,
            lines,
            is_categorical,
            ..
        } = &self.axes[axis];
        let straddling = if !is_categorical {
            lines[0].straddling_rows(at, self.reach[0])
                + lines[1].straddling_rows(at, self.reach[1])
        } else if cells[at - 1] == cells[at] {
            // Near the edge of a run, the few rows that are cut off end up together.
            let run = self.run_around(axis, at);
            (run.len() + 2 * (at - run.start).min(run.end - at)) as f64
        } else {
            0.0
        };
        // The half makes the more even of two free cuts win.
        (straddling + 0.5) / (at as f64 * (cells.len() - at) as f64)
    }

    /// The sorted rows that tie with row `at`.
    pub fn run_around(&self, axis: usize, at: usize) -> std::ops::Range<usize> {
        let cells = self.sorted(axis);
        cells.partition_point(|&cell| cell < cells[at])
            ..cells.partition_point(|&cell| cell <= cells[at])
    }
}

/// The side of the smallest cube that covers `share` of a box, or all of it.
fn cube_side(widths: Vec<i64>, share: f64) -> i64 {
    let covered = |side: i64| {
        widths
            .iter()
            .filter(|&&width| width > side)
            .map(|&width| side as f64 / width as f64)
            .product::<f64>()
    };
    let (mut low, mut high) = (1, widths.iter().copied().max().unwrap_or(1));
    while low < high {
        let side = low.midpoint(high);
        (low, high) = if covered(side) < share {
            (side + 1, high)
        } else {
            (low, side)
        };
    }
    low
}
