//! The key of a cell: the Morton key of its zigzag-encoded (s, r, q).

use super::{Cell, HexError};
use crate::curve::{Curve, Kernel, Shape};
use crate::vectorised;

const AXIS_BITS: u32 = 19;
pub(super) const KEY_BITS: u32 = 3 * AXIS_BITS;
/// Every third bit: one axis, with room for a sign and a carry.
const LANE: u64 = 0x1249_2492_4924_9249;

/// A number that is the key of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CellKey(u64);

impl CellKey {
    /// Refuses a number that is the key of no cell.
    pub fn new(key: impl Into<i128>) -> Result<Self, HexError> {
        let key = key.into();
        u64::try_from(key)
            .ok()
            .filter(|&key| is_cell(key))
            .map(Self)
            .ok_or(HexError::NotACell(key))
    }

    /// The key as a number.
    pub fn get(self) -> u64 {
        self.0
    }
}

/// Adds the axes where they lie in the key: ones in the other lanes pass each carry along.
#[inline(always)]
fn is_cell(key: u64) -> bool {
    let axis = |shift: u32| ((key >> (shift + 3)) ^ (key >> shift & 1).wrapping_neg()) & LANE;
    let add = |a: u64, b: u64| (a | !LANE).wrapping_add(b) & LANE;
    // The one value that the bits of an axis can hold and the lattice cannot: -2^18.
    let lowest = LANE << (KEY_BITS - 3) & LANE;
    let (q, r, s) = (axis(0), axis(1), axis(2));
    (key >> KEY_BITS == 0)
        & (add(add(q, r), s) == 0)
        & (q != lowest)
        & (r != lowest)
        & (s != lowest)
}

fn kernel() -> Kernel {
    Kernel::new(
        Curve::Morton,
        Shape::new(3, AXIS_BITS).expect("57 bits fit a key"),
    )
}

/// The keys of a column of cells.
pub fn encode<T: Copy + Into<i64>>(q: &[T], r: &[T], keys: &mut [u64]) -> Result<(), HexError> {
    const BATCH: usize = 2048;
    let zigzag = |axis: i32| ((axis << 1) ^ (axis >> 31)).cast_unsigned();
    let mut axes = [[0u32; BATCH]; 3];
    for ((q, r), keys) in q
        .chunks(BATCH)
        .zip(r.chunks(BATCH))
        .zip(keys.chunks_mut(BATCH))
    {
        let (cells, [zs, zr, zq]) = (Cell::column(q, r)?, &mut axes);
        vectorised!(
            for ((cell, zq), (zr, zs)) in cells.zip(zq).zip(zr.iter_mut().zip(zs)) {
                let [q, r, s] = cell.cube();
                (*zq, *zr, *zs) = (zigzag(q), zigzag(r), zigzag(s));
            }
        );
        kernel().encode(&axes, keys);
    }
    Ok(())
}

/// The cells of a column of keys.
pub fn decode(keys: &[u64], q: &mut [i32], r: &mut [i32]) -> Result<(), HexError> {
    if !vectorised!(keys.iter().fold(true, |valid, &key| valid & is_cell(key))) {
        keys.iter()
            .try_for_each(|&key| CellKey::new(key).map(drop))?;
    }
    let [q, r] = [q, r].map(bytemuck::cast_slice_mut::<i32, u32>);
    kernel().decode(keys, &mut [&mut vec![0; keys.len()][..], r, q]);
    for axis in [q, r] {
        vectorised!(for value in axis {
            *value = (*value >> 1) ^ (*value & 1).wrapping_neg();
        });
    }
    Ok(())
}
