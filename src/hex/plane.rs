//! Lays the lattice over the plane: pointy-top hexagons, with the cell (0, 0) at the origin.

use super::{Cell, HexError, MAX_AXIS};
use crate::vectorised;

const SQRT_3: f64 = 1.732_050_807_568_877_2;
/// Adding 1.5 x 2^52 rounds a small double of either sign to an integer, and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// From a hexagon's centre to a corner.
    size: f64,
}

impl Plane {
    #[inline]
    pub fn new(size: f64) -> Result<Self, HexError> {
        if is_size(size) { Ok(Self { size }) } else { Err(HexError::Size(size)) }
    }

    #[inline]
    pub fn centre(self, cell: Cell) -> [f64; 2] {
        let [q, r] = cell.axial().map(f64::from);
        [SQRT_3 * (q + r / 2.0) * self.size, 1.5 * r * self.size]
    }

    /// The cell with the nearest centre.
    pub fn cell(self, x: f64, y: f64) -> Result<Cell, HexError> {
        match nearest(x, y, self.size) {
            ([q, r], true) => Cell::new(q.into(), r.into()),
            _ => Err(HexError::PointOffLattice { x, y, size: self.size }),
        }
    }

    /// [`Self::cell`] for columns, with a size for each row. Gives whether every row had a cell.
    pub fn cells([x, y, size]: [&[f64]; 3], q: &mut [i32], r: &mut [i32]) -> bool {
        vectorised!({
            let mut all_valid = true;
            for (((&x, &y), &size), (q, r)) in x.iter().zip(y).zip(size).zip(q.iter_mut().zip(r)) {
                let (cell, valid) = nearest(x, y, size);
                [*q, *r] = cell;
                all_valid &= valid & is_size(size);
            }
            all_valid
        })
    }
}

#[inline(always)]
fn is_size(size: f64) -> bool {
    (size > 0.0) & size.is_finite()
}

/// The axial coordinates, and whether they lie on the lattice. Has no branches, so that a loop over it vectorises.
#[inline(always)]
fn nearest(x: f64, y: f64, size: f64) -> ([i32; 2], bool) {
    let r = y / size * (2.0 / 3.0);
    let q = x / size * (1.0 / SQRT_3) - r / 2.0;
    let round = |axis: f64| {
        let whole = axis + ROUNDER - ROUNDER;
        (whole, (whole - axis).abs())
    };
    let ((q, q_error), (r, r_error), (s, s_error)) = (round(q), round(r), round(-q - r));
    // Rounding may break q + r + s = 0; the axis that it moved furthest then gives way.
    let move_q = (q_error > r_error) & (q_error > s_error);
    let (q, r) = (if move_q { -r - s } else { q }, if !move_q & (r_error > s_error) { -q - s } else { r });
    let within = |axis: f64| axis.abs() <= MAX_AXIS.into();
    let integer = |axis: f64| (axis + ROUNDER).to_bits() as i32;
    ([integer(q), integer(r)], within(q) & within(r) & within(q + r))
}
