//! Boxes round random rows that hold a chosen share of the table.
//!
//! A box asks for equality on categorical axes. On the others it is square, either in rank or in value, since people
//! write both kinds: "the top tenth" and "between 10 and 20". Its size follows the density of rows round its centre.
//! A search for nearest neighbours would tell that exactly; the neighbours along a Hilbert curve are near enough.

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::curve::{Curve, Kernel, Shape};
use crate::pruning::ranks::AxisRanks;
use crate::pruning::{Interval, NAN, Ranks};

/// The largest boxes hold this share of the table.
const LARGEST_SHARE: f32 = 0.01;
/// The smallest hold this share of the table, or this share of a unit if that is less.
const SMALLEST_SHARE: f32 = 0.0001;
const SMALLEST_SHARE_OF_A_UNIT: f32 = 0.05;
/// The density round a row is measured over at least this many of its neighbours on each side.
const FEWEST_NEIGHBOURS: usize = 2;
/// Whoever filters on a column wants only a part of it: a box reaches at most this share of the rows each way.
const WIDEST_REACH: f32 = 0.4;

/// Draws boxes.
pub struct Boxes<'a> {
    categorical: Vec<(usize, &'a AxisRanks)>,
    numeric: Vec<Numeric<'a>>,
    /// The sampled rows along the curve, within each combination of categorical values.
    along_curve: Vec<Stop>,
    smallest_share: f32,
}

/// An axis that is filtered by range.
struct Numeric<'a> {
    axis: usize,
    ranks: &'a AxisRanks,
    /// By rank, with the bulk of the values spread over a length of 1.
    values: Vec<f32>,
    /// A box is narrower on an axis that has more say.
    stretch: f32,
}

/// A row's place on the curve.
#[derive(Clone, Copy)]
struct Stop {
    row: u32,
    /// The stops with the same categorical values: the first, and one past the last.
    category: [u32; 2],
}

impl<'a> Boxes<'a> {
    /// Boxes on the `named` axes, of which there is at least one.
    pub fn new(ranks: &'a Ranks, weights: &[f32], named: &[usize], units: usize) -> Self {
        let mean_weight =
            (named.iter().map(|&axis| weights[axis].ln()).sum::<f32>() / named.len() as f32).exp();
        let (mut categorical, mut numeric) = (Vec::new(), Vec::new());
        for &axis in named {
            let ranks = &ranks.axes[axis];
            match &ranks.values {
                Some(values) => numeric.push(Numeric {
                    axis,
                    ranks,
                    values: scaled(values),
                    stretch: mean_weight / weights[axis],
                }),
                None => categorical.push((axis, ranks)),
            }
        }
        let along_curve = along_curve(ranks.rows(), &categorical, &numeric);
        let smallest_share = SMALLEST_SHARE.min(SMALLEST_SHARE_OF_A_UNIT / units as f32);
        Self {
            categorical,
            numeric,
            along_curve,
            smallest_share,
        }
    }

    /// Calls `set` with each named axis, the interval of a new box on it, and the share of the rows in that interval.
    /// Returns the share of the rows that the box is meant to hold.
    pub fn draw(&self, rng: &mut Rng, mut set: impl FnMut(usize, Interval, f32)) -> f32 {
        let rows = self.along_curve.len() as f32;
        let (stop, is_by_value) = (rng.usize(..self.along_curve.len()), rng.bool());
        let held = LARGEST_SHARE * (self.smallest_share / LARGEST_SHARE).powf(rng.f32());
        let row = self.along_curve[stop].row as usize;
        let mut set_ranks = |axis, ranks: &AxisRanks, [first, end]: [usize; 2]| {
            set(
                axis,
                [ranks.sorted[first], ranks.sorted[end - 1]],
                (end - first) as f32 / rows,
            );
        };
        for &(axis, ranks) in &self.categorical {
            set_ranks(axis, ranks, ranks.ties[row].map(|rank| rank as usize));
        }
        let radius = self.radius(stop, held * rows, is_by_value);
        for numeric in &self.numeric {
            set_ranks(
                numeric.axis,
                numeric.ranks,
                numeric.ranks_within(row, radius * numeric.stretch, is_by_value),
            );
        }
        held
    }

    /// Half the side of a square round a stop that holds about `wanted` sampled rows.
    fn radius(&self, stop: usize, wanted: f32, is_by_value: bool) -> f32 {
        let [first, end] = self.along_curve[stop].category.map(|stop| stop as usize);
        let reach = ((wanted / 2.0) as usize).max(FEWEST_NEIGHBOURS);
        let (first, last) = (
            stop.saturating_sub(reach).max(first),
            (stop + reach).min(end - 1),
        );
        let neighbours = [
            first,
            first.midpoint(stop),
            stop,
            stop.midpoint(last + 1),
            last,
        ];
        // The volume of the box round the neighbours, over the axes on which they differ.
        let (mut volume, mut dims) = (1.0, 0.0);
        for numeric in &self.numeric {
            let places = neighbours
                .map(|stop| numeric.place(self.along_curve[stop].row as usize, is_by_value));
            let side = places.into_iter().fold(f32::NAN, f32::max)
                - places.into_iter().fold(f32::NAN, f32::min);
            if side > 0.0 {
                (volume, dims) = (volume * f64::from(side), dims + 1.0);
            }
        }
        let found = (last - first + 1) as f32;
        match dims {
            0.0 if found < wanted => f32::INFINITY,
            0.0 => 0.0,
            _ => (volume * f64::from(wanted / found)).powf(1.0 / dims) as f32 / 2.0,
        }
    }
}

impl Numeric<'_> {
    /// Where a row lies, by rank or by value; NaN if it has no value.
    fn place(&self, row: usize, is_by_value: bool) -> f32 {
        let [first, end] = self.ranks.ties[row];
        match self.values.get(first as usize) {
            None => f32::NAN,
            Some(&value) if is_by_value => value,
            Some(_) => (first + end) as f32 / 2.0 / self.ranks.sorted.len() as f32,
        }
    }

    /// The ranks within `radius` of a row: the first, and one past the last. Round NULL or NaN there is only the same.
    fn ranks_within(&self, row: usize, radius: f32, is_by_value: bool) -> [usize; 2] {
        let [first, end] = self.ranks.ties[row].map(|rank| rank as usize);
        if self.ranks.positions[row] >= NAN {
            return [first, end];
        }
        let (centre, rows) = (self.place(row, is_by_value), self.ranks.sorted.len() as f32);
        let [low, high] = [centre - radius, centre + radius].map(|edge| match is_by_value {
            true => self.values.partition_point(|&value| value < edge),
            false => (edge * rows) as usize,
        });
        let (middle, widest) = (first.midpoint(end), (rows * WIDEST_REACH) as usize);
        [
            low.max(middle.saturating_sub(widest)).min(first),
            high.min(middle + widest).min(self.values.len()).max(end),
        ]
    }
}

/// Ascending values, moved to a median of 0 and scaled by the distance from the 1st to the 99th percentile.
fn scaled(values: &[f64]) -> Vec<f32> {
    let Some(last) = values.len().checked_sub(1) else {
        return Vec::new();
    };
    let spreads = [last / 100, 0].map(|outer| values[last - outer] - values[outer]);
    let spread = spreads
        .into_iter()
        .find(|&spread| spread > 0.0)
        .unwrap_or(1.0);
    values
        .iter()
        .map(|value| ((value - values[last / 2]) / spread).clamp(-1e30, 1e30) as f32)
        .collect()
}

fn along_curve(rows: usize, categorical: &[(usize, &AxisRanks)], numeric: &[Numeric]) -> Vec<Stop> {
    let mut keys = vec![0u32; rows];
    if let Ok(shape) = Shape::new(
        numeric.len(),
        (u32::BITS / numeric.len().max(1) as u32).min(16),
    ) {
        let cell = |&[first, end]: &[u32; 2]| {
            ((u64::from(first.midpoint(end)) << shape.bits()) / rows as u64) as u16
        };
        let cells: Vec<Vec<u16>> = numeric
            .iter()
            .map(|axis| axis.ranks.ties.iter().map(cell).collect())
            .collect();
        Kernel::new(Curve::Hilbert, shape).encode(&cells, &mut keys);
    }
    let category = |row: usize| {
        let mix = |hash, (_, ranks): &(usize, &AxisRanks)| {
            xxh3_64_with_seed(&ranks.positions[row].to_le_bytes(), hash)
        };
        categorical.iter().fold(0, mix) >> 32
    };
    let mut order: Vec<(u64, u32)> = (0..rows)
        .map(|row| (category(row) << 32 | u64::from(keys[row]), row as u32))
        .collect();
    order.sort_unstable_by_key(|&(key, _)| key);
    let mut stops = Vec::with_capacity(rows);
    for run in order.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32) {
        let category = [stops.len() as u32, (stops.len() + run.len()) as u32];
        stops.extend(run.iter().map(|&(_, row)| Stop { row, category }));
    }
    stops
}
