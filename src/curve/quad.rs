//! A cursor over the key prefixes of a curve in two dimensions.

use super::Curve;

/// The quarters in the order that a curve visits them, each as 2 * its half of the first axis + its half of the
/// second. There is a row for each way that the Hilbert curve can lie: as is, with the axes exchanged, with both
/// reversed, and both.
const HILBERT_ORDER: [[u8; 4]; 4] = [[0, 1, 3, 2], [0, 2, 3, 1], [3, 2, 0, 1], [3, 1, 0, 2]];
/// The Hilbert curve exchanges the axes in its first quarter, and also reverses them in its last.
const HILBERT_TURNS: [u8; 4] = [1, 0, 0, 3];

/// The square of cells whose keys share a prefix.
#[derive(Clone, Copy)]
pub struct Quad {
    /// Its least cell on each axis.
    pub corner: [u64; 2],
    /// It has 2^height cells a side.
    pub height: u8,
    /// Its row of [`HILBERT_ORDER`].
    turn: u8,
}

impl Quad {
    /// The whole grid.
    pub fn root(bits: u32) -> Self {
        Self {
            corner: [0, 0],
            height: bits as u8,
            turn: 0,
        }
    }

    /// The first and last cell of its low and of its high half on an axis.
    #[inline(always)]
    pub fn halves(&self, axis: usize) -> [[u64; 2]; 2] {
        let (first, half) = (self.corner[axis], 1 << (self.height - 1));
        [
            [first, first + (half - 1)],
            [first + half, first + half + (half - 1)],
        ]
    }

    /// How many quarters the curve visits before this one.
    #[inline(always)]
    pub fn digit(&self, curve: Curve, which: usize) -> usize {
        (0..4)
            .map(|digit| digit * usize::from(self.quarter(curve, digit).1 == which))
            .sum()
    }

    /// The quarter that the curve visits after `digit` others, and which one that is.
    #[inline(always)]
    pub fn quarter(&self, curve: Curve, digit: usize) -> (Self, usize) {
        let which = match curve {
            Curve::Hilbert => HILBERT_ORDER[usize::from(self.turn % 4)][digit],
            Curve::Morton => digit as u8,
        };
        let height = self.height - 1;
        let corner = [
            self.corner[0] | u64::from(which / 2) << height,
            self.corner[1] | u64::from(which % 2) << height,
        ];
        (
            Self {
                corner,
                height,
                turn: self.turn ^ HILBERT_TURNS[digit],
            },
            usize::from(which % 4),
        )
    }
}
