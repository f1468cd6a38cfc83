//! Narrows an [`Area`] down to the few runs of keys among which the search chooses.
//!
//! An area cannot count its cells, nor name its first one. So it is followed down a quadtree, a level at a time:
//!
//! ```text
//! pieces = [the root]
//! repeat:
//!     replace each square that the border crosses by its quarters that are not outside
//!     threshold = the narrowest of the gaps that the budget can leave out so far
//!     count a crossed square as full unless a gap beside it could still reach the threshold
//! until the squares are small beside the threshold
//! ```
//!
//! Once squares are smaller than the threshold, only about two for each range are still split.

use std::hint::select_unpredictable as select;

use super::Budget;
use super::area::{Area, EMPTY, quarters_where};
use super::runs::Run;
use crate::curve::quad::Quad;
use crate::curve::shape_key::{self, LEAF_HEIGHT, SLOTS};
use crate::curve::{Curve, GridAxis, Ruler, Shape};

/// The last squares are this many times smaller than a gap that is left out. Each end of a range is loose by one.
const SQUARES_PER_GAP: u128 = 64;
/// They are also this many times smaller than the mean range.
const SQUARES_PER_RANGE: u128 = 256;
/// A border of at most this many cells is followed cell by cell, whatever the budget.
const SHORT_BORDER: f64 = 1024.0;
/// An area may grow by this share of the border for each range, to be simpler.
const TOLERANCE: f64 = 1.0 / 512.0;
/// The squares that one level may split, how many more for each range, and the most in all, which take about 70 MB.
const BASE_SPLITS: u64 = 4096;
const SPLITS_PER_RANGE: u64 = 32;
const MAX_SPLITS: u64 = 1 << 17;
/// What a circle needs for a dozen ranges.
const USUAL_PIECES: usize = 256;

/// What the keys stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyed {
    /// The cells of points.
    Points,
    /// The boxes of shapes, as in [`shape_key`].
    Shapes,
}

/// A grid in two dimensions, with its keys.
#[derive(Clone, Copy)]
pub struct Plane {
    pub curve: Curve,
    pub shape: Shape,
    pub axes: [GridAxis; 2],
    pub keyed: Keyed,
}

/// Consecutive keys that may meet the area.
#[derive(Clone, Copy)]
struct Piece<F> {
    keys: Run,
    /// Whether it is a square that is still to be split. The other fields matter only for such.
    is_crossed: bool,
    quad: Quad,
    focus: F,
}

impl<F> Piece<F> {
    /// The keys between this piece and a later one.
    #[inline(always)]
    fn gap_to(&self, later: &Self) -> u128 {
        later.keys.first - self.keys.last - 1
    }
}

/// An area on a grid.
struct Quadtree<A: Area> {
    plane: Plane,
    rulers: [Ruler; 2],
    area: A,
    /// The first and last cell of the area's bounds on each axis. These are exact, where an area allows for rounding.
    bounds: [[u64; 2]; 2],
    /// The squares of shapes that were split, with their first keys. A square's own keys precede those of its quarters.
    ancestors: Vec<(u128, Quad, A::Focus)>,
}

/// Sorted runs that hold every key which may meet the area. Their widest gaps are those of the area's keys, or nearly.
pub fn runs<A: Area>(plane: Plane, area: A, Budget(max_ranges): Budget) -> Vec<Run> {
    let Some(rect) = area.bounds() else {
        return Vec::new();
    };
    let bounds = [0, 1].map(|axis| rect[axis].map(|value| plane.axes[axis].cell(value)));
    let mut tree = Quadtree {
        plane,
        rulers: plane.axes.map(|axis| axis.ruler()),
        area,
        bounds,
        ancestors: Vec::new(),
    };
    let border = tree.border_cells();
    let is_short = border <= SHORT_BORDER;
    let tolerance = if is_short {
        0.0
    } else {
        border * TOLERANCE / max_ranges as f64
    };
    let root = tree.root(plane.axes.map(|axis| tolerance * axis.step().min(f64::MAX)));

    let max_splits = max_ranges
        .saturating_mul(SPLITS_PER_RANGE)
        .saturating_add(BASE_SPLITS)
        .min(MAX_SPLITS);
    let leaf_height = if plane.keyed == Keyed::Shapes {
        LEAF_HEIGHT
    } else {
        0
    };
    let [mut pieces, mut finer] = [(); 2].map(|()| Vec::with_capacity(USUAL_PIECES));
    let mut gaps = Vec::with_capacity(USUAL_PIECES);
    pieces.push(root);
    for height in (leaf_height..root.quad.height).rev() {
        let square_keys = tree.keys_under(height);
        finer.clear();
        for piece in &pieces {
            if piece.is_crossed {
                tree.split(piece, square_keys, &mut finer)
            } else {
                finer.push(*piece)
            }
        }
        let threshold = threshold(&finer, max_ranges, &mut gaps);
        let crossed = settle(&finer, square_keys, threshold, &mut pieces);
        // A few wide gaps, as between the parts of an area, say nothing of the size of its ranges.
        let covered = || {
            pieces
                .iter()
                .map(|piece| piece.keys.last - piece.keys.first)
                .sum::<u128>()
        };
        let is_fine = square_keys <= threshold / SQUARES_PER_GAP
            && square_keys <= covered() / SQUARES_PER_RANGE / u128::from(max_ranges);
        if crossed == 0 || crossed > max_splits || !is_short && is_fine {
            break;
        }
    }

    let mut runs: Vec<Run> = Vec::with_capacity(pieces.len());
    let threshold = threshold(&pieces, max_ranges, &mut gaps);
    for group in pieces.chunk_by(|piece, next| piece.gap_to(next) < threshold) {
        runs.push(Run {
            first: group[0].keys.first,
            last: group[group.len() - 1].keys.last,
        });
    }
    tree.skip_empty_slots(&mut runs);
    runs
}

/// The narrowest gap that a cover of these pieces would leave out, and 1 if it could leave out all.
fn threshold<F>(pieces: &[Piece<F>], max_ranges: u64, gaps: &mut Vec<u128>) -> u128 {
    let left_out = max_ranges - 1;
    if left_out == 0 {
        return u128::MAX;
    } else if left_out >= pieces.len() as u64 {
        return 1;
    }
    gaps.clear();
    gaps.extend(
        pieces
            .array_windows()
            .map(|[before, after]| before.gap_to(after)),
    );
    let narrowest = gaps.len() - left_out as usize;
    (*gaps.select_nth_unstable(narrowest).1).max(1)
}

/// Counts as full, and joins, the pieces that no wide gap can come beside. Gives the number of squares still crossed.
///
/// A crossed square holds a key of the area, so a gap can grow into the square on either side, but not past it.
fn settle<F: Copy>(
    pieces: &[Piece<F>],
    square_keys: u128,
    threshold: u128,
    settled: &mut Vec<Piece<F>>,
) -> u64 {
    let growth = |piece: &Piece<F>| select(piece.is_crossed, square_keys - 1, 0);
    let may_be_wide = |piece: &Piece<F>, next: &Piece<F>| {
        piece.gap_to(next) + growth(piece) + growth(next) >= threshold
    };
    // Both ends of the cover count as wide gaps.
    let (mut is_wide_before, mut is_full_before) = (true, false);
    let (mut first, mut crossed) = (0, 0);
    settled.clear();
    for (index, piece) in pieces.iter().enumerate() {
        let is_wide_after = pieces
            .get(index + 1)
            .is_none_or(|next| may_be_wide(piece, next));
        let is_crossed = piece.is_crossed & (is_wide_before | is_wide_after);
        // A piece that joins the one before takes its place, and its first key.
        let joins = is_full_before & !is_wide_before & !is_crossed;
        first = select(joins, first, piece.keys.first);
        settled.truncate(settled.len() - usize::from(joins));
        settled.push(Piece {
            keys: Run {
                first,
                ..piece.keys
            },
            is_crossed,
            ..*piece
        });
        (is_wide_before, is_full_before) = (is_wide_after, !is_crossed);
        crossed += u64::from(is_crossed);
    }
    crossed
}

impl<A: Area> Quadtree<A> {
    /// Roughly the cells along the border. A winding border counts as no longer than that of its bounds.
    fn border_cells(&self) -> f64 {
        let travel = self.area.border();
        let cells = |axis: usize| {
            let [first, last] = self.bounds[axis];
            (travel[axis] / self.plane.axes[axis].step()).min(2.0 * (last - first) as f64)
        };
        cells(0) + cells(1)
    }

    /// The square to start from.
    fn root(&mut self, tolerance: [f64; 2]) -> Piece<A::Focus> {
        let Plane {
            curve,
            shape,
            keyed,
            ..
        } = self.plane;
        let (mut quad, focus) = (Quad::root(shape.bits()), self.area.start(tolerance));
        if keyed == Keyed::Shapes {
            return Piece {
                keys: Run {
                    first: 0,
                    last: self.keys_under(quad.height) - 1,
                },
                is_crossed: true,
                quad,
                focus,
            };
        }
        // The levels above the area's own size hold nothing but the way to it.
        let ([x, y], mut first) = (self.bounds, 0);
        let height = ((x[0] ^ x[1]) | (y[0] ^ y[1])).bit_width().max(1);
        while u32::from(quad.height) > height {
            let which = [x[0], y[0]].map(|cell| (cell >> (quad.height - 1)) as usize % 2);
            let digit = quad.digit(curve, 2 * which[0] + which[1]);
            quad = quad.quarter(curve, digit).0;
            first += digit as u128 * self.keys_under(quad.height);
        }
        Piece {
            keys: Run {
                first,
                last: first + (u128::MAX >> (128 - 2 * height)),
            },
            is_crossed: true,
            quad,
            focus,
        }
    }

    /// The keys of a square of this height.
    #[inline(always)]
    fn keys_under(&self, height: u8) -> u128 {
        match self.plane.keyed {
            Keyed::Points => 1 << (2 * height),
            Keyed::Shapes => shape_key::subtree_keys(height).into(),
        }
    }

    /// Appends the quarters of a square that are not outside the area.
    #[inline(always)]
    fn split(
        &mut self,
        square: &Piece<A::Focus>,
        quarter_keys: u128,
        finer: &mut Vec<Piece<A::Focus>>,
    ) {
        let Piece {
            quad,
            focus,
            keys: Run { mut first, .. },
            ..
        } = *square;
        // The cells that the rows of each half can have.
        let mut cells = [quad.halves(0), quad.halves(1)];
        if self.plane.keyed == Keyed::Shapes {
            self.ancestors.push((first, quad, focus));
            finer.push(Piece {
                keys: Run {
                    first,
                    last: first + u128::from(SLOTS - 1),
                },
                is_crossed: false,
                quad,
                focus,
            });
            first += u128::from(SLOTS);
            for half in cells.as_flattened_mut() {
                *half = shape_key::reach(half[0], quad.height - 1, SLOTS - 1);
            }
        }
        let values = |axis: usize| {
            [
                self.rulers[axis].values(cells[axis][0]),
                self.rulers[axis].values(cells[axis][1]),
            ]
        };
        let relation = self.area.relate(focus, &[values(0), values(1)]);
        let met =
            relation.met & quarters_where(|axis, half| self.is_in_bounds(axis, cells[axis][half]));
        for digit in 0..4 {
            let (quad, quarter) = quad.quarter(self.plane.curve, digit);
            let first = first + digit as u128 * quarter_keys;
            let (keys, is_crossed) = (
                Run {
                    first,
                    last: first + (quarter_keys - 1),
                },
                relation.inside >> quarter & 1 == 0,
            );
            // Pushing and taking back is faster than a branch that cannot be predicted.
            finer.push(Piece {
                keys,
                is_crossed,
                quad,
                focus: relation.foci[quarter],
            });
            finer.truncate(finer.len() - usize::from(met >> quarter & 1 == 0));
        }
    }

    #[inline(always)]
    fn is_in_bounds(&self, axis: usize, [first, last]: [u64; 2]) -> bool {
        (first <= self.bounds[axis][1]) & (self.bounds[axis][0] <= last)
    }

    /// Where a run starts with a square's own shapes, moves its start past those that cannot reach the area. Later
    /// slots reach further, and the last one does.
    fn skip_empty_slots(&mut self, runs: &mut [Run]) {
        for (first, quad, focus) in std::mem::take(&mut self.ancestors) {
            let Ok(run) = runs.binary_search_by_key(&first, |run| run.first) else {
                continue;
            };
            let mut empty = 0;
            for step in (0..LEAF_HEIGHT).rev().map(|bit| 1 << bit) {
                let reach = |axis: usize| {
                    shape_key::reach(quad.corner[axis], quad.height, empty + step - 1)
                };
                let side = |axis: usize| [self.rulers[axis].values(reach(axis)), EMPTY];
                if !(self.is_in_bounds(0, reach(0)) && self.is_in_bounds(1, reach(1)))
                    || self.area.relate(focus, &[side(0), side(1)]).met & 1 == 0
                {
                    empty += step;
                }
            }
            runs[run].first += u128::from(empty);
        }
    }
}
