//! Disks and rings: counting their cells, and listing them in the store's order.

use std::array::from_fn;

use super::cell::DIRECTIONS;
use super::{Cell, HexError, MAX_AXIS};

/// The most cells that one [`Cells`] holds.
pub const MAX_CELLS: u64 = 10_000_000;
/// No two cells are this far apart, so a greater radius changes nothing.
const BEYOND_LATTICE: i64 = 2 * MAX_AXIS as i64 + 1;

/// The least and greatest q, r and s.
#[derive(Clone, Copy)]
pub(super) struct Bounds(pub [[i32; 2]; 3]);

impl Bounds {
    /// Every cell that has a key.
    pub const LATTICE: Self = Self([[-MAX_AXIS, MAX_AXIS]; 3]);

    /// The part within `radius` of `centre`: a disk, too, is a bound on each axis.
    #[inline(always)]
    fn near(self, centre: [i32; 3], radius: i32) -> Self {
        Self(from_fn(|axis| {
            [
                self.0[axis][0].max(centre[axis] - radius),
                self.0[axis][1].min(centre[axis] + radius),
            ]
        }))
    }

    /// Whether any cell lies within these bounds.
    #[inline(always)]
    pub fn has_cells(self) -> bool {
        let [[a, b], [c, d], [e, f]] = self.0;
        (a <= b) & (c <= d) & (e <= f) & (a + c + e <= 0) & (b + d + f >= 0)
    }

    /// The cells above the lower bounds form a triangle; inclusion and exclusion cuts the upper bounds from it.
    #[inline(always)]
    pub fn cells(self) -> u64 {
        if !self.has_cells() {
            return 0;
        }
        let [a, b, c] = from_fn(|axis| i64::from(self.0[axis][1] - self.0[axis][0] + 1));
        let side = i64::from(1 - self.0[0][0] - self.0[1][0] - self.0[2][0]);
        let doubled = |cut: i64| (side - cut).max(0) * (side - cut + 1);
        let corners =
            doubled(a) + doubled(b) + doubled(c) - doubled(a + b) - doubled(a + c) - doubled(b + c);
        (doubled(0) - corners) as u64 / 2
    }
}

/// The cells of the lattice from `min_radius` to `radius` steps away from a centre.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    centre: [i32; 3],
    min_radius: i32,
    radius: i32,
}

impl Area {
    /// The cells from `min_radius` to `radius` steps away from the centre.
    pub fn new(centre: Cell, min_radius: i64, radius: i64) -> Result<Self, HexError> {
        for (name, value) in [("radius", radius), ("min_radius", min_radius)] {
            if value < 0 {
                return Err(HexError::NegativeRadius { name, value });
            }
        }
        if min_radius > radius {
            return Err(HexError::InvertedRadii { min_radius, radius });
        }
        let [min_radius, radius] =
            [min_radius, radius].map(|radius| radius.min(BEYOND_LATTICE) as i32);
        Ok(Self {
            centre: centre.cube(),
            min_radius,
            radius,
        })
    }

    #[inline(always)]
    pub(super) fn cells_within(&self, bounds: Bounds) -> u64 {
        let [outer, hole] = self.disks(bounds);
        outer.cells() - if self.min_radius > 0 { hole.cells() } else { 0 }
    }

    /// What the outer disk and the hole in it leave of `bounds`.
    #[inline(always)]
    pub(super) fn disks(&self, bounds: Bounds) -> [Bounds; 2] {
        [
            bounds.near(self.centre, self.radius),
            bounds.near(self.centre, self.min_radius - 1),
        ]
    }

    /// The steps along one side of a ring that stay on the lattice.
    fn side(&self, radius: i32, side: usize) -> impl Iterator<Item = [i32; 2]> {
        let cube = |[q, r]: [i32; 2]| [q, r, -q - r];
        let (outward, along) = (cube(DIRECTIONS[side]), cube(DIRECTIONS[(side + 2) % 6]));
        let corner: [i32; 3] = from_fn(|axis| self.centre[axis] + radius * outward[axis]);
        let (mut first, mut last) = (0, radius - 1);
        for (start, step) in corner.into_iter().zip(along) {
            if step != 0 {
                (first, last) = (
                    first.max(-MAX_AXIS - start * step),
                    last.min(MAX_AXIS - start * step),
                );
            } else if start.abs() > MAX_AXIS {
                last = -1;
            }
        }
        (first..last + 1).map(move |steps| from_fn(|axis| corner[axis] + steps * along[axis]))
    }
}

/// The cells of one list after another.
#[derive(Debug, Default)]
pub struct Cells {
    pub q: Vec<i32>,
    pub r: Vec<i32>,
}

impl Cells {
    /// Appends the rings from the inside out.
    pub fn add_area(&mut self, area: Area) -> Result<(), HexError> {
        let count = area.cells_within(Bounds::LATTICE);
        if count > MAX_CELLS {
            return Err(HexError::TooManyCells(count));
        }
        if count + self.q.len() as u64 > MAX_CELLS {
            return Err(HexError::TooManyInAll);
        }
        if area.min_radius == 0 {
            self.push([area.centre[0], area.centre[1]]);
        }
        for radius in area.min_radius..=area.radius {
            (0..6)
                .flat_map(|side| area.side(radius, side))
                .for_each(|cell| self.push(cell));
        }
        Ok(())
    }

    /// Appends the cells that make up a parent.
    pub fn add_children(&mut self, parent: Cell) {
        parent.children().for_each(|child| self.push(child.axial()));
    }

    fn push(&mut self, [q, r]: [i32; 2]) {
        self.q.push(q);
        self.r.push(r);
    }
}
