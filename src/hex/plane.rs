//! Lays the lattice over the plane: pointy-top hexagons, with the cell (0, 0) at the origin.

use super::{Cell, HexError, MAX_AXIS};
use crate::vectorised;

const SQRT_3: f64 = 1.732_050_807_568_877_2;
/// Adding 1.5 x 2^52 rounds a small double of either sign to an integer, and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// Whether hexagons can measure this from centre to corner.
#[inline(always)]
pub fn is_size(size: f64) -> bool {
    (size > 0.0) & size.is_finite()
}

#[inline(always)]
pub fn centre(cell: Cell, size: f64) -> [f64; 2] {
    let [q, r] = cell.axial();
    [SQRT_3 * (f64::from(q) + f64::from(r) / 2.0) * size, 1.5 * f64::from(r) * size]
}

/// For each point, the cell with the nearest centre.
pub fn bin([x, y, sizes]: [&[f64]; 3], q: &mut [i32], r: &mut [i32]) -> Result<(), HexError> {
    let points = || x.iter().zip(y).zip(sizes).map(|((&x, &y), &size)| (x, y, size));
    let all_valid = vectorised!({
        let mut all_valid = true;
        for ((x, y, size), (q, r)) in points().zip(q.iter_mut().zip(r)) {
            let (cell, valid) = nearest(x, y, size);
            [*q, *r] = cell;
            all_valid &= valid;
        }
        all_valid
    });
    if !all_valid && let Some((x, y, size)) = points().find(|&(x, y, size)| !nearest(x, y, size).1) {
        return Err(HexError::PointOffLattice { x, y, size });
    }
    Ok(())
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
