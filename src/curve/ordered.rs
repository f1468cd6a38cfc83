//! Maps the stored bits of a value to a cell that sorts as the value does.

use bytemuck::{Pod, Zeroable};

use super::Word;
use crate::vectorised;

/// How a type's stored bits are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Unsigned,
    Signed,
    /// IEEE 754, of 32 or 64 bits.
    Float,
}

impl Storage {
    /// The cell of a value's stored bits.
    #[inline(always)]
    pub fn cell<W: Word>(self, stored: W) -> W {
        let sign = sign_bit::<W>();
        match self {
            Self::Unsigned => stored,
            Self::Signed => stored ^ sign,
            Self::Float => {
                let (infinity, quiet_nan) = float_limits::<W>();
                // DuckDB sorts every NaN last, whatever its sign and payload.
                let stored = if stored & !sign > infinity {
                    quiet_nan
                } else {
                    stored
                };
                if stored >= sign {
                    !stored
                } else {
                    stored | sign
                }
            }
        }
    }

    /// The inverse of [`Self::cell`].
    #[inline(always)]
    pub fn stored<W: Word>(self, cell: W) -> W {
        let sign = sign_bit::<W>();
        match self {
            Self::Unsigned => cell,
            Self::Float if cell < sign => !cell,
            Self::Signed | Self::Float => cell ^ sign,
        }
    }

    /// [`Self::cell`] for a column.
    pub fn cells<W: Word>(self, stored: &[W]) -> Vec<W> {
        let mut cells = stored.to_vec();
        self.to_cells(&mut cells);
        cells
    }

    /// [`Self::cell`] in place.
    pub fn to_cells<W: Word>(self, words: &mut [W]) {
        self.map(words, Self::cell);
    }

    /// [`Self::stored`] in place.
    pub fn to_stored<W: Word>(self, words: &mut [W]) {
        self.map(words, Self::stored);
    }

    /// The match stands outside the loops, so that each loop is compiled for one storage.
    #[inline(always)]
    fn map<W: Word>(self, words: &mut [W], convert: impl Fn(Self, W) -> W) {
        match self {
            Self::Unsigned => {}
            Self::Signed => vectorised!(for word in words {
                *word = convert(Self::Signed, *word);
            }),
            Self::Float => vectorised!(for word in words {
                *word = convert(Self::Float, *word);
            }),
        }
    }
}

/// The order-preserving bits of a double.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Float(u64);

impl Float {
    /// All NaNs become one.
    #[inline(always)]
    pub fn new(value: f64) -> Self {
        // The addition turns -0.0 into 0.0, which SQL holds equal.
        Self(Storage::Float.cell((value + 0.0).to_bits()))
    }

    /// The double itself.
    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(Storage::Float.stored(self.0))
    }
}

#[inline(always)]
fn sign_bit<W: Word>() -> W {
    W::from_low_bits(1 << (W::WIDTH.bits() - 1))
}

/// The bits of infinity and of the positive quiet NaN.
#[inline(always)]
fn float_limits<W: Word>() -> (W, W) {
    let (infinity, quiet_nan) = if W::WIDTH.bits() == 32 {
        (0x7f80_0000, 0x7fc0_0000)
    } else {
        (0x7ff0 << 48, 0x7ff8 << 48)
    };
    (W::from_low_bits(infinity), W::from_low_bits(quiet_nan))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_cells_count_up_from_the_minimum() {
        let stored: Vec<u16> = (i16::MIN..=i16::MAX).map(i16::cast_unsigned).collect();
        let mut cells = Storage::Signed.cells(&stored);
        assert!(cells.iter().copied().eq(0..=u16::MAX));
        Storage::Signed.to_stored(&mut cells);
        assert!(cells == stored);
    }

    #[test]
    fn float_cells_sort_and_round_trip() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut values: Vec<f64> = (0..5000)
            .map(|_| f64::from_bits(rng.u64(..)))
            .filter(|v| !v.is_nan())
            .collect();
        values.extend([
            0.0,
            -0.0,
            f64::INFINITY,
            f64::NEG_INFINITY,
            5e-324,
            -5e-324,
            1.0,
            1.0f64.next_up(),
        ]);
        values.sort_by(f64::total_cmp);
        let stored: Vec<u64> = values.iter().map(|value| value.to_bits()).collect();
        let mut cells = Storage::Float.cells(&stored);
        assert!(cells.is_sorted_by(|a, b| a < b));
        Storage::Float.to_stored(&mut cells);
        assert!(cells == stored);
    }

    #[test]
    fn every_nan_shares_one_cell_above_infinity() {
        assert_eq!(
            Storage::Float.cells(&[0x7f80_0001u32, 0xffc0_0000, u32::MAX]),
            [0xffc0_0000; 3]
        );
        assert_eq!(
            Storage::Float.cells(&[0xfff8u64 << 48, (0x7ff0 << 48) + 1]),
            [0xfff8 << 48; 2]
        );
    }
}
