//! Covers an area with key ranges.
//!
//! Most keys are no cell and cost a scan nothing. So the search runs on ranks, the number of cells with a lower key,
//! and the ends of its ranges are turned into keys afterwards.

use super::area::Bounds;
use super::key::KEY_BITS;
use super::{Area, MAX_AXIS};
use crate::curve::cover::{Budget, CoverError, Covers, End, Halves, Region};

/// The sign is the lowest bit of each axis, so the keys of an area interleave with those of its mirror image and its
/// runs stay short. Measured, a run has just under six cells whose mirror image is outside the area.
const MOST_UNMIRRORED_CELLS_PER_RANGE: u64 = 7;

/// A key prefix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Prefix {
    first_key: u64,
    /// The zigzag-encoded q, r and s of that key.
    zigzags: [i32; 3],
    free_bits: u32,
    cells: u64,
}

impl Prefix {
    fn empty() -> Self {
        Self { first_key: 0, zigzags: [0; 3], free_bits: KEY_BITS, cells: Bounds::LATTICE.cells() }
    }

    /// On each axis the prefix holds one interval of each sign. Visits the combinations that could hold a cell.
    #[inline(always)]
    fn for_each_piece(&self, mut visit: impl FnMut(Bounds)) {
        let [q, r, s] = std::array::from_fn(|axis| {
            let first = self.zigzags[axis];
            let end = first + (1 << ((self.free_bits + 2 - axis as u32) / 3));
            [[(first + 1) >> 1, (end - 1) >> 1], [-(end >> 1).min(MAX_AXIS), -(first >> 1) - 1]]
        });
        for signs in 0..7 {
            let piece = [q[signs & 1], r[signs >> 1 & 1], s[signs >> 2]];
            let sum = |end: usize| piece[0][end] + piece[1][end] + piece[2][end];
            if (sum(0) <= 0) & (sum(1) >= 0) {
                visit(Bounds(piece));
            }
        }
    }

    /// `also` sees the pieces of the early half.
    #[inline(always)]
    fn halves(&self, mut also: impl FnMut(Bounds)) -> [Self; 2] {
        let free_bits = self.free_bits - 1;
        let (mut early, mut cells) = (Self { free_bits, ..*self }, 0);
        early.for_each_piece(|piece| {
            cells += piece.cells();
            also(piece);
        });
        early.cells = cells;
        let zigzags =
            std::array::from_fn(|axis| self.zigzags[axis] | i32::from(axis as u32 == free_bits % 3) << (free_bits / 3));
        [early, Self { first_key: self.first_key | 1 << free_bits, zigzags, free_bits, cells: self.cells - cells }]
    }
}

/// The cells of an area under a prefix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Part {
    area: Area,
    prefix: Prefix,
    members: u64,
}

impl Region for Part {
    fn free_bits(&self) -> u32 {
        self.prefix.free_bits
    }

    #[inline]
    fn halves(&self) -> Halves<Self> {
        let mut members = 0;
        let [early, late] = self.prefix.halves(|piece| members += self.area.cells_within(piece));
        let part = |prefix, members| (members > 0).then_some(Self { area: self.area, prefix, members });
        Halves { early: part(early, members), late: part(late, self.members - members), middle: early.cells.into() }
    }

    fn members(&self) -> u128 {
        self.members.into()
    }

    fn end(&self, end: End) -> u128 {
        let (mut part, mut start) = (*self, 0);
        while part.members < part.prefix.cells {
            match (part.halves(), end) {
                (Halves { early: Some(early), .. }, End::First)
                | (Halves { early: Some(early), late: None, .. }, _) => part = early,
                (Halves { late, middle, .. }, _) => (part, start) = (late.expect("a part has members"), start + middle),
            }
        }
        start + if end == End::First { 0 } else { u128::from(part.members - 1) }
    }

    fn fewest_ranges(&self) -> u128 {
        (self.area.unmirrored_cells() / MOST_UNMIRRORED_CELLS_PER_RANGE).into()
    }
}

/// Replaces ascending ranks with their keys. Each descent starts where the one before left its path.
fn ranks_to_keys<'a>(ranks: impl Iterator<Item = &'a mut u64>) {
    let mut path = Vec::with_capacity(KEY_BITS as usize);
    path.push((Prefix::empty(), 0));
    for rank in ranks {
        let (mut prefix, mut start) = path.pop().expect("the last prefix on the path ends with the last cell");
        while *rank >= start + prefix.cells {
            (prefix, start) = path.pop().expect("a rank is below the number of cells");
        }
        while prefix.free_bits > 0 {
            let [early, late] = prefix.halves(|_| {});
            if *rank < start + early.cells {
                path.push((late, start + early.cells));
                prefix = early;
            } else {
                (prefix, start) = (late, start + early.cells);
            }
        }
        path.push((prefix, start));
        *rank = prefix.first_key;
    }
}

impl Area {
    /// Appends ranges that start and end at cells of the area and take in as few other cells as the budget allows.
    pub fn cover(self, budget: Budget, covers: &mut Covers<u64>) -> Result<(), CoverError> {
        let (members, start) = (self.cells_within(Bounds::LATTICE), covers.lo.len());
        if members > 0 {
            covers.add_region(Part { area: self, prefix: Prefix::empty(), members }, budget)?;
            ranks_to_keys(covers.lo[start..].iter_mut().zip(&mut covers.hi[start..]).flat_map(|(lo, hi)| [lo, hi]));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hex::Cell;

    #[test]
    fn the_quick_bound_stays_below_the_exact_number_of_ranges() {
        let mut rng = fastrand::Rng::with_seed(60);
        for _ in 0..100 {
            let reach = 1 << rng.u32(..17);
            let centre = Cell::new(rng.i64(-reach..=reach), rng.i64(-reach..=reach)).unwrap();
            let radius = rng.i64(..).rem_euclid(60);
            let area = Area::new(centre, rng.i64(-radius..=radius).max(0), radius).unwrap();
            let mut covers = Covers::default();
            area.cover(Budget::new(u64::MAX).unwrap(), &mut covers).unwrap();
            let bound = Part { area, prefix: Prefix::empty(), members: 1 }.fewest_ranges();
            assert!(bound <= covers.lo.len() as u128, "{area:?}");
        }
    }
}
