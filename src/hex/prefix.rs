//! The cells under a key prefix, and the way from a cell's rank among all cells to its key.

use std::array::from_fn;

use super::MAX_AXIS;
use super::area::Bounds;
use super::key::KEY_BITS;

/// The keys that start with the same bits.
#[derive(Clone, Copy)]
pub struct Prefix {
    first_key: u64,
    /// For q, r and s: the interval of values from zero up, and that of the negative ones.
    intervals: [[[i32; 2]; 2]; 3],
    /// A bit for each combination of signs that may still hold a cell.
    live_signs: u8,
    pub free_bits: u32,
    pub cells: u64,
}

/// The cells under a prefix that have the same signs.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Bit 0 for q, 1 for r and 2 for s; set where negative.
    pub signs: u32,
    pub bounds: Bounds,
}

impl Prefix {
    /// The prefix that all keys have.
    pub fn empty() -> Self {
        // The one value too many, -2^18, keeps the intervals' lengths powers of two. `pieces` leaves it out.
        let intervals = [[[0, MAX_AXIS], [-MAX_AXIS - 1, -1]]; 3];
        Self {
            first_key: 0,
            intervals,
            live_signs: 0x7f,
            free_bits: KEY_BITS,
            cells: Bounds::LATTICE.cells(),
        }
    }

    #[inline(always)]
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        let mut live = self.live_signs;
        std::iter::from_fn(move || {
            let signs = (live != 0).then(|| live.trailing_zeros())?;
            live &= live - 1;
            let side = |axis: usize| self.intervals[axis][(signs >> axis & 1) as usize];
            Some(Piece {
                signs,
                bounds: Bounds(from_fn(|axis| {
                    [side(axis)[0].max(-MAX_AXIS), side(axis)[1]]
                })),
            })
        })
    }

    /// The corner of a piece that is nearest the origin and has its lowest key.
    #[inline(always)]
    pub fn corner(&self, piece: Piece) -> [i32; 3] {
        from_fn(|axis| {
            let sign = (piece.signs >> axis & 1) as usize;
            self.intervals[axis][sign][sign]
        })
    }

    /// `also` sees the pieces of the early half.
    #[inline(always)]
    pub fn halves(&self, mut also: impl FnMut(Bounds)) -> [Self; 2] {
        let free_bits = self.free_bits - 1;
        let (axis, level) = ((free_bits % 3) as usize, free_bits / 3);
        let mut early = Self { free_bits, ..*self };
        let mut late = Self {
            first_key: self.first_key | 1 << free_bits,
            ..early
        };
        if level == 0 {
            // The last bit of an axis is its sign.
            let negative = [0b1010_1010, 0b1100_1100, 0b1111_0000][axis];
            early.live_signs &= !negative;
            late.live_signs &= negative;
        } else {
            let ([[a, b], [c, d]], half) = (self.intervals[axis], 1 << (level - 1));
            early.intervals[axis] = [[a, b - half], [c + half, d]];
            late.intervals[axis] = [[a + half, b], [c, d - half]];
        }
        let (mut cells, mut dead_signs) = (0, 0);
        for piece in early.pieces() {
            let piece_cells = piece.bounds.cells();
            cells += piece_cells;
            dead_signs |= u8::from(piece_cells == 0) << piece.signs;
            also(piece.bounds);
        }
        (early.cells, late.cells, early.live_signs) =
            (cells, self.cells - cells, early.live_signs & !dead_signs);
        [early, late]
    }
}

/// Replaces ascending ranks with their keys. Each descent starts where the one before left its path.
pub fn ranks_to_keys<'a>(ranks: impl Iterator<Item = &'a mut u64>) {
    let mut path = Vec::with_capacity(KEY_BITS as usize);
    path.push((Prefix::empty(), 0));
    for rank in ranks {
        let (mut prefix, mut start) = path
            .pop()
            .expect("the last prefix on the path ends with the last cell");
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
