//! Lays the lattice over the plane: pointy-top hexagons, with the cell (0, 0) centred on an origin.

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

/// Where the hexagons lie.
#[derive(Clone, Copy)]
pub struct Lattice {
    /// From a hexagon's centre to its corners.
    pub size: f64,
    /// The centre of the cell (0, 0).
    pub origin: [f64; 2],
}

impl Lattice {
    /// The lattice whose origin is that of the plane.
    #[inline(always)]
    pub fn at_zero(size: f64) -> Self {
        Self {
            size,
            origin: [0.0; 2],
        }
    }

    /// The x and y of a cell's centre.
    #[inline(always)]
    pub fn centre(self, cell: Cell) -> [f64; 2] {
        self.near(cell, [0, 0])
    }

    /// Anticlockwise from the top. Neighbours get the very same numbers for a corner that they share.
    #[inline]
    pub fn corners(self, cell: Cell) -> [[f64; 2]; 6] {
        [[0, 2], [-1, 1], [-1, -1], [0, -2], [1, -1], [1, 1]].map(|offset| self.near(cell, offset))
    }

    /// Every centre and corner lies a whole number of half widths across, and of half sizes up, from the origin.
    #[inline(always)]
    fn near(self, cell: Cell, [across, up]: [i32; 2]) -> [f64; 2] {
        let [q, r] = cell.axial();
        let (widths, sizes) = (
            f64::from(2 * q + r + across) / 2.0,
            f64::from(3 * r + up) / 2.0,
        );
        [
            SQRT_3 * widths * self.size + self.origin[0],
            sizes * self.size + self.origin[1],
        ]
    }

    #[inline(always)]
    fn nearest(self, x: f64, y: f64) -> ([i32; 2], bool) {
        nearest(x - self.origin[0], y - self.origin[1], self.size)
    }
}

/// For each point, the cell of its lattice with the nearest centre.
pub fn bin(
    [x, y]: [&[f64]; 2],
    lattices: impl Iterator<Item = Lattice> + Clone,
    q: &mut [i32],
    r: &mut [i32],
) -> Result<(), HexError> {
    let points = || {
        x.iter()
            .zip(y)
            .zip(lattices.clone())
            .map(|((&x, &y), lattice)| (x, y, lattice))
    };
    let all_valid = vectorised!({
        let mut all_valid = true;
        for ((x, y, lattice), (q, r)) in points().zip(q.iter_mut().zip(r)) {
            let (cell, valid) = lattice.nearest(x, y);
            [*q, *r] = cell;
            all_valid &= valid;
        }
        all_valid
    });
    if !all_valid
        && let Some((x, y, lattice)) = points().find(|&(x, y, lattice)| !lattice.nearest(x, y).1)
    {
        return Err(HexError::PointOffLattice {
            x,
            y,
            size: lattice.size,
        });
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
    let (q, r) = (
        if move_q { -r - s } else { q },
        if !move_q & (r_error > s_error) {
            -q - s
        } else {
            r
        },
    );
    let within = |axis: f64| axis.abs() <= MAX_AXIS.into();
    let integer = |axis: f64| (axis + ROUNDER).to_bits() as i32;
    (
        [integer(q), integer(r)],
        within(q) & within(r) & within(q + r),
    )
}
