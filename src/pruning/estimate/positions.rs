//! Estimates where the rows of an axis lie, from nothing but each unit's minimum and maximum.
//!
//! The distinct bounds divide the axis into *cells*: each bound is one, and so is each gap between two.
//!
//! ```text
//! bounds   1     4     5     9
//! cells    0  1  2  3  4  5  6
//! ```
//!
//! Shares of the whole extent would mislead: one outlier makes every other unit look narrow. So the rows of each unit
//! are first spread evenly over its cells' values, and then again in proportion to where all rows were found to be.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::pruning::{Extent, Float, NAN, NULL, Ordinal, Position, Span};

/// More rounds follow skew better, but draw too many rows into the places where neighbours overlap.
const ROUNDS: usize = 2;

/// The cells of one axis.
pub struct Cells {
    /// The first position of each, and then one past the last. That of a bound stands for its value.
    starts: Vec<Position>,
    /// How many values each can hold, which is infinite in a gap between floats or strings.
    capacities: Vec<f64>,
    /// How far above the middle bound each bound lies.
    offsets: Vec<f64>,
}

impl Cells {
    /// The cells, and the spans in their positions. `shares` has each unit's share of the rows.
    pub fn new(spans: &[Span<Ordinal>], shares: &[f64]) -> (Self, Vec<Span<Position>>) {
        let extents: Vec<_> = spans
            .iter()
            .map(|span| span.extent.map(Ordinal::as_stored))
            .collect();
        let nan = Ordinal::Float(Float::new(f64::NAN));
        let mut bounds: Vec<_> = extents
            .iter()
            .flat_map(Extent::pieces)
            .flatten()
            .filter(|&end| *end != nan)
            .collect();
        bounds.sort_unstable();
        bounds.dedup();
        // NaN comes after the last cell.
        let len = if bounds.is_empty() {
            3
        } else {
            2 * bounds.len() - 1
        };
        let cell_of = |value: &Ordinal| {
            if *value == nan {
                len
            } else {
                2 * bounds.partition_point(|&end| end < value)
            }
        };
        let in_cells: Vec<_> = extents.iter().map(|extent| extent.map(cell_of)).collect();
        let mut loads = Vec::new();
        for (extent, &share) in in_cells.iter().zip(shares) {
            let pieces = extent.pieces().filter(|[first, _]| **first < len);
            loads.extend(pieces.map(|[&first, &last]| {
                (
                    first..=last.min(len - 1),
                    share / extent.pieces().count() as f64,
                )
            }));
        }

        let mut gaps: Vec<f64> = bounds
            .array_windows()
            .map(|[low, high]| low.distance_to(high))
            .collect();
        if loads.iter().all(|&(_, share)| share == 0.0) {
            // Nothing is known, so the rows are taken to lie evenly.
            gaps.resize(len / 2, 1.0);
            loads = vec![(0..=len - 1, 1.0)];
        }
        let is_whole = matches!(bounds.first(), Some(Ordinal::Integer(_) | Ordinal::Wide(_)));
        let (capacities, mut masses) = even_masses(&gaps, is_whole, has_only_bounds(&loads, len));
        for _ in 0..ROUNDS {
            masses = spread(&masses, loads.iter().cloned());
        }
        let cells = Self {
            starts: starts(&masses),
            capacities,
            offsets: offsets(&gaps),
        };
        let position = |&cell: &usize| if cell < len { cells.starts[cell] } else { NAN };
        let placed = |(extent, span): (&Extent<usize>, &Span<Ordinal>)| Span {
            extent: extent.map(position),
            may_have_nulls: span.may_have_nulls,
        };
        let spans = in_cells.iter().zip(spans).map(placed).collect();
        (cells, spans)
    }

    /// The position of a row that could lie in this span.
    pub fn draw(&self, span: &Span<Position>, rng: &mut Rng) -> Position {
        let [min, max] = match &span.extent {
            Extent::Empty => return NULL,
            Extent::Unknown => [0, NAN],
            &Extent::Known { min, max } => [min, max],
            Extent::Split(pieces) => pieces[usize::from(pieces[1][0] < NAN && rng.bool())],
        };
        if min == NAN {
            return NAN;
        }
        let drawn = rng.u32(min..self.starts[self.cell_at(max) + 1]);
        // Rows with the same value have to get the same position.
        let cell = self.cell_at(drawn);
        let (start, width) = (
            self.starts[cell],
            f64::from(self.starts[cell + 1] - self.starts[cell]),
        );
        let step = (width / self.capacities[cell].max(1.0)).ceil().max(1.0) as Position;
        drawn - (drawn - start) % step
    }

    /// The value at a position, in any unit.
    pub fn value_at(&self, position: Position) -> f64 {
        let cell = self.cell_at(position);
        let (below, above) = (self.offsets[cell / 2], self.offsets[cell.div_ceil(2)]);
        let passed = f64::from(position - self.starts[cell])
            / f64::from(self.starts[cell + 1] - self.starts[cell]);
        (below + (above - below) * passed).min(above)
    }

    /// The last cell for NaN.
    fn cell_at(&self, position: Position) -> usize {
        self.starts[..self.starts.len() - 1].partition_point(|&start| start <= position) - 1
    }
}

/// Whether the axis seems to have no values but its bounds: most rows lie in units of one value, and all other units
/// start and end on those values. `loads` has the cells and the share of each unit.
fn has_only_bounds(loads: &[(RangeInclusive<usize>, f64)], len: usize) -> bool {
    let (mut fills_a_unit, mut tied, mut total) = (vec![false; len], 0.0, 0.0);
    for (cells, share) in loads {
        total += share;
        if cells.start() == cells.end() {
            (fills_a_unit[*cells.start()], tied) = (true, tied + share);
        }
    }
    tied > total / 2.0 && fills_a_unit.iter().step_by(2).all(|&fills| fills)
}

/// How many values each cell can hold, and its mass if all values were equally frequent.
fn even_masses(gaps: &[f64], is_whole: bool, has_only_bounds: bool) -> (Vec<f64>, Vec<f64>) {
    let widest = gaps.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let bound = (
        1.0,
        if is_whole || has_only_bounds {
            1.0
        } else {
            0.0
        },
    );
    let gap = |&distance: &f64| match distance {
        _ if has_only_bounds => (0.0, 0.0),
        _ if is_whole => (distance - 1.0, distance - 1.0),
        _ => (f64::INFINITY, (distance / widest).max(1e-200)),
    };
    gaps.iter()
        .flat_map(|distance| [bound, gap(distance)])
        .chain([bound])
        .unzip()
}

/// Gives each cell one position, and shares out the rest below [`NAN`] by mass.
fn starts(masses: &[f64]) -> Vec<Position> {
    let total: f64 = masses.iter().sum();
    let spare = f64::from(NAN - 1) - masses.len() as f64;
    let (mut starts, mut below) = (vec![0], 0.0);
    for (mass, cells) in masses.iter().zip(1..) {
        below += mass;
        starts.push((below / total * spare) as Position + cells);
    }
    starts
}

/// Adds up the gaps from the middle outwards, so that an outlier does not round the others away.
fn offsets(gaps: &[f64]) -> Vec<f64> {
    let (middle, mut offsets) = (gaps.len() / 2, vec![0.0; gaps.len() + 1]);
    (middle..gaps.len()).for_each(|gap| offsets[gap + 1] = offsets[gap] + gaps[gap]);
    (0..middle)
        .rev()
        .for_each(|gap| offsets[gap] = offsets[gap + 1] - gaps[gap]);
    offsets
}

/// Shares each unit's weight among its cells in proportion to `masses`.
///
/// Sums go through a binary tree over the cells: differences of running sums would lose the small ones.
fn spread(masses: &[f64], units: impl Iterator<Item = (RangeInclusive<usize>, f64)>) -> Vec<f64> {
    let len = masses.len();
    let mut sums = masses.repeat(2);
    (1..len)
        .rev()
        .for_each(|node| sums[node] = sums[2 * node] + sums[2 * node + 1]);
    let (mut factors, mut spread) = (vec![0.0; 2 * len], vec![0.0; len]);
    for (cells, weight) in units.filter(|&(_, weight)| weight > 0.0) {
        if cells.start() == cells.end() {
            spread[*cells.start()] += weight;
        } else {
            let mut mass = 0.0;
            visit_nodes(&cells, len, |node| mass += sums[node]);
            visit_nodes(&cells, len, |node| factors[node] += weight / mass);
        }
    }
    (2..2 * len).for_each(|node| factors[node] += factors[node / 2]);
    (0..len).for_each(|cell| spread[cell] += masses[cell] * factors[len + cell]);
    spread
}

/// Visits the fewest nodes that cover the cells, in a tree whose leaves start at `len`.
fn visit_nodes(cells: &RangeInclusive<usize>, len: usize, mut visit: impl FnMut(usize)) {
    let (mut start, mut end) = (len + cells.start(), len + cells.end() + 1);
    while start < end {
        if start % 2 == 1 {
            visit(start);
        }
        if end % 2 == 1 {
            visit(end - 1);
        }
        (start, end) = (start.div_ceil(2), end / 2);
    }
}
