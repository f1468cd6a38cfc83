//! One cell of the lattice and its relatives.

use super::HexError;
use crate::vectorised;

/// The greatest |q|, |r| and |q + r|.
pub const MAX_AXIS: i32 = (1 << 18) - 1;

/// The steps (q, r) to a cell's neighbours, in the store's order.
pub(super) const DIRECTIONS: [[i32; 2]; 6] = [[1, 0], [1, -1], [0, -1], [-1, 0], [-1, 1], [0, 1]];

/// Axial coordinates that lie on the lattice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    q: i32,
    r: i32,
}

/// Has no branches, so that a loop over it vectorises.
#[inline(always)]
fn on_lattice(q: i64, r: i64) -> bool {
    let within =
        |axis: i64| axis.wrapping_add(MAX_AXIS.into()).cast_unsigned() <= 2 * MAX_AXIS as u64;
    within(q) & within(r) & within(q.wrapping_add(r))
}

impl Cell {
    /// Refuses a cell that is off the lattice.
    #[inline]
    pub fn new(q: i64, r: i64) -> Result<Self, HexError> {
        if on_lattice(q, r) {
            Ok(Self {
                q: q as i32,
                r: r as i32,
            })
        } else {
            Err(HexError::OffLattice { q, r })
        }
    }

    /// Checks whole columns at once, which leaves the loop over their cells free to vectorise.
    #[inline(always)]
    pub fn column<T: Copy + Into<i64>>(
        q: &[T],
        r: &[T],
    ) -> Result<impl Iterator<Item = Self>, HexError> {
        let pairs = || q.iter().zip(r).map(|(&q, &r)| (q.into(), r.into()));
        if !vectorised!(pairs().fold(true, |valid, (q, r)| valid & on_lattice(q, r))) {
            pairs().try_for_each(|(q, r)| Self::new(q, r).map(drop))?;
        }
        Ok(pairs().map(|(q, r)| Self {
            q: q as i32,
            r: r as i32,
        }))
    }

    /// Its q and r.
    #[inline]
    pub fn axial(self) -> [i32; 2] {
        [self.q, self.r]
    }

    /// q, r and s, which sum to zero.
    #[inline]
    pub(super) fn cube(self) -> [i32; 3] {
        [self.q, self.r, -self.q - self.r]
    }

    /// The steps from one cell to the other.
    #[inline]
    pub fn distance(self, other: Self) -> i32 {
        let (q, r) = (self.q - other.q, self.r - other.r);
        (q.abs() + r.abs() + (q + r).abs()) / 2
    }

    /// Inverts the map to the central child. The other children land within 3/7 of it, so rounding finds it too.
    #[inline]
    pub fn parent(self) -> Self {
        let sevenths = |value: i32| (value + 3).div_euclid(7);
        Self {
            q: sevenths(3 * self.q + self.r),
            r: sevenths(2 * self.r - self.q),
        }
    }

    /// The central child and then its ring, as far as they lie on the lattice.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let (q, r) = (2 * self.q - self.r, self.q + 3 * self.r);
        let steps = [[0, 0]].into_iter().chain(DIRECTIONS);
        steps.filter_map(move |[dq, dr]| Self::new((q + dq).into(), (r + dr).into()).ok())
    }
}
