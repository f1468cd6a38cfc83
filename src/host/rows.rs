//! Where in a vector the value of each row lies.

use std::borrow::Cow;

use bytemuck::Pod;

use crate::vectorised;

/// For each row, its index among a vector's values.
#[derive(Clone)]
pub enum Rows<'a> {
    /// Row `i` lies at `start + i * step`: step 0 is a constant, 1 a flat vector, more an element of an array.
    Strided {
        start: usize,
        step: usize,
    },
    Picked(Cow<'a, [u32]>),
}

impl<'a> Rows<'a> {
    /// Each row has a value of its own.
    pub const FLAT: Self = Self::Strided { start: 0, step: 1 };
    /// All rows share one value.
    pub const CONSTANT: Self = Self::Strided { start: 0, step: 0 };

    /// The index of a row's value.
    #[inline(always)]
    pub fn at(&self, row: usize) -> usize {
        match self {
            Self::Strided { start, step } => start + row * step,
            Self::Picked(positions) => positions[row] as usize,
        }
    }

    /// One past the furthest position among `len` rows.
    pub fn end(&self, len: usize) -> usize {
        match self {
            _ if len == 0 => 0,
            Self::Strided { .. } => self.at(len - 1) + 1,
            Self::Picked(positions) => {
                positions.iter().fold(0, |end, &position| end.max(position)) as usize + 1
            }
        }
    }

    /// The positions of element `index` in the child of arrays of `array_len`.
    pub fn element(&self, array_len: usize, index: usize) -> Self {
        match self {
            Self::Strided { start, step } => Self::Strided {
                start: start * array_len + index,
                step: step * array_len,
            },
            Self::Picked(positions) => Self::Picked(
                positions
                    .iter()
                    .map(|p| p * array_len as u32 + index as u32)
                    .collect(),
            ),
        }
    }

    /// The positions after a dictionary's selection.
    pub fn through(&self, selection: &'a [u32], len: usize) -> Self {
        match *self {
            Self::Strided { start, step: 0 } if len > 0 => Self::Strided {
                start: selection[start] as usize,
                step: 0,
            },
            Self::Strided { start, step: 1 } => Self::Picked(selection[start..][..len].into()),
            _ => Self::Picked((0..len).map(|row| selection[self.at(row)]).collect()),
        }
    }

    /// The values of `len` rows side by side, borrowed if they lie so already.
    ///
    /// # Safety
    /// `data` has a value at the position of each row, which lives for `'a`. It need not be aligned: DuckDB aligns
    /// 128-bit integers to 8 bytes only.
    pub unsafe fn gather<T: Pod>(&self, data: *const T, len: usize) -> Cow<'a, [T]> {
        // SAFETY: only the positions of rows are read.
        let read = move |position: usize| unsafe { data.add(position).read_unaligned() };
        match *self {
            _ if len == 0 => Cow::Borrowed(&[]),
            Self::Strided { start, step: 1 } if data.is_aligned() => {
                // SAFETY: the rows are adjacent and aligned.
                unsafe { std::slice::from_raw_parts(data.add(start), len) }.into()
            }
            Self::Strided { start, step: 0 } => vec![read(start); len].into(),
            // A step that the compiler knows becomes vector shuffles.
            Self::Strided { start, step: 2 } => collect(len, |row| read(start + row * 2)),
            Self::Strided { start, step: 3 } => collect(len, |row| read(start + row * 3)),
            Self::Strided { start, step: 4 } => collect(len, |row| read(start + row * 4)),
            Self::Strided { start, step } => (0..len).map(|row| read(start + row * step)).collect(),
            Self::Picked(ref positions) => positions[..len]
                .iter()
                .map(|&position| read(position as usize))
                .collect(),
        }
    }
}

fn collect<'a, T: Pod>(len: usize, value: impl Fn(usize) -> T + Copy) -> Cow<'a, [T]> {
    let mut values = vec![T::zeroed(); len];
    vectorised!({
        for (row, slot) in values.iter_mut().enumerate() {
            *slot = value(row);
        }
    });
    values.into()
}
