//! The order inside a leaf, which is chosen to make the file small.
//!
//! Sorting a column within a page saves about as many bits a row as its values differ by there, up to the logarithm of
//! the page's rows: runs and small deltas take the place of random values. So a leaf is sorted by the axis with the most
//! distinct values in it. If that has few, the runner-up sorts its ties.

use bytemuck::{Pod, Zeroable};

use super::points::{Points, fold_by_axis};
use crate::pruning::{AxisType, Kind, MAX_AXES, NAN, Position};

/// The distinct values are counted among this many sampled rows.
const COUNTED_ROWS: usize = 64;
/// An axis with few values is told apart by this many bits, and leaves the rest to the second.
const BITS_FOR_FEW_VALUES: u32 = 11;

/// A page's worth of rows.
pub struct Leaf {
    pub rows: usize,
    /// The least and the greatest position on each axis, leaving out NaN and NULL.
    extents: [[Position; 2]; MAX_AXES],
    sort_axes: [usize; 2],
    has_few_values: bool,
}

/// Gives each row of a leaf its place in it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LeafOrder(pub [Digit; 2]);

/// The bits of a place that come from one axis.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Digit {
    /// Scales the distance from the origin, with 32 bits after the point.
    slope: u64,
    pub axis: u32,
    origin: Position,
    greatest: u32,
    /// The value of a step of this digit.
    step: u32,
}

impl Leaf {
    /// `sample` holds some of the leaf's points, in random order.
    pub fn new(positions: &[Position], sample: &Points, types: &[&AxisType]) -> Self {
        let least = fold_by_axis(positions, sample.stride, NAN, |at| at, Position::min);
        let greatest = fold_by_axis(
            positions,
            sample.stride,
            0,
            |at| if at < NAN { at } else { 0 },
            Position::max,
        );
        let extents = std::array::from_fn(|axis| [least[axis], greatest[axis]]);
        let counted = sample.len().min(COUNTED_ROWS);
        let rate = |(axis, mut column): (usize, Vec<Position>)| {
            column.sort_unstable();
            column.dedup();
            // Counts that are this close tell nothing. Delta encoding serves integers best.
            let is_integer = types[axis].kind == Kind::Integer;
            (
                column.len()
                    + if is_integer && column.len() > 1 {
                        counted / 8
                    } else {
                        0
                    },
                column.len(),
                axis,
            )
        };
        let mut ratings: Vec<_> = sample
            .columns(types.len(), counted)
            .into_iter()
            .enumerate()
            .map(rate)
            .collect();
        ratings.sort_by_key(|&(rating, ..)| std::cmp::Reverse(rating));
        let [(_, distinct, first), (.., second)] =
            [ratings[0], *ratings.get(1).unwrap_or(&ratings[0])];
        let has_few_values = first != second && distinct < counted - counted / 8;
        Self {
            rows: positions.len() / sample.stride,
            extents,
            sort_axes: [first, second],
            has_few_values,
        }
    }

    /// The middle of the leaf's box.
    pub fn centre(&self) -> [f32; MAX_AXES] {
        self.extents
            .map(|[least, greatest]| least.midpoint(greatest) as f32)
    }

    /// An order whose places have `bits` bits, at most 31.
    pub fn order(&self, bits: u32) -> LeafOrder {
        let second_bits = if self.has_few_values {
            bits.saturating_sub(BITS_FOR_FEW_VALUES)
        } else {
            0
        };
        let digit = |axis: usize, bits: u32, step: u32| {
            let ([origin, end], greatest) = (self.extents[axis], (1 << bits) - 1);
            // NaN and NULL lie beyond the end, and have the greatest digit to themselves.
            let slope = ((u64::from(greatest) << 32) / (u64::from(end.saturating_sub(origin)) + 1))
                .min(1 << 32);
            Digit {
                slope,
                axis: axis as u32,
                origin,
                greatest,
                step,
            }
        };
        let [first, second] = self.sort_axes;
        LeafOrder([
            digit(first, bits - second_bits, 1 << second_bits),
            digit(second, second_bits, 1),
        ])
    }
}

impl LeafOrder {
    /// The place of a point of the leaf.
    #[inline(always)]
    pub fn place(&self, point: &[Position]) -> u32 {
        let value = |digit: &Digit| {
            let distance = u64::from(point[digit.axis as usize].saturating_sub(digit.origin));
            ((distance.wrapping_mul(digit.slope) >> 32) as u32)
                .min(digit.greatest)
                .wrapping_mul(digit.step)
        };
        value(&self.0[0]) | value(&self.0[1])
    }
}
