//! Lays the lattice over the plane: pointy-top hexagons, with the cell (0, 0) at the origin.

use super::{Cell, HexError};

const SQRT_3: f64 = 1.732_050_807_568_877_2;

#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// From a hexagon's centre to a corner.
    size: f64,
}

impl Plane {
    #[inline]
    pub fn new(size: f64) -> Result<Self, HexError> {
        if size > 0.0 && size.is_finite() { Ok(Self { size }) } else { Err(HexError::Size(size)) }
    }

    #[inline]
    pub fn centre(self, cell: Cell) -> [f64; 2] {
        let [q, r] = cell.axial().map(f64::from);
        [SQRT_3 * (q + r / 2.0) * self.size, 1.5 * r * self.size]
    }

    /// The cell with the nearest centre.
    #[inline]
    pub fn cell(self, x: f64, y: f64) -> Result<Cell, HexError> {
        let r = y / self.size / 1.5;
        let q = x / self.size / SQRT_3 - r / 2.0;
        // Rounding may break q + r + s = 0; the axis that it moved furthest then gives way.
        let [(q, q_error), (r, r_error), (s, s_error)] = [q, r, -q - r].map(|axis| {
            let nearest = (axis + 0.5f64.copysign(axis)) as i32;
            (i64::from(nearest), (f64::from(nearest) - axis).abs())
        });
        let move_q = (q_error > r_error) & (q_error > s_error);
        let move_r = !move_q & (r_error > s_error);
        let excess = q + r + s;
        let cell = Cell::new(q - excess * i64::from(move_q), r - excess * i64::from(move_r));
        // NaN, and whatever the cast above clamped, is left far from its integer.
        cell.ok().filter(|_| q_error + r_error + s_error < 2.0).ok_or(HexError::PointOffLattice {
            x,
            y,
            size: self.size,
        })
    }
}
