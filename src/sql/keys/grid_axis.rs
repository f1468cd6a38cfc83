//! Turns a column of numbers into the cells of a grid, and cells into their centres.

use std::borrow::Cow;

use fearless_simd::dispatch;

use crate::curve::{GridAxis, InstructionSet, Shape, Word, prefetch};
use crate::vectorised;

/// Values are converted this many at a time, while those a page ahead are fetched.
const STRETCH: usize = 128;
const PAGE_BYTES: usize = 4096;

/// One axis of the grid, for every row of a batch.
pub enum Axis<'a> {
    Shared(GridAxis),
    PerRow {
        minima: Cow<'a, [f64]>,
        maxima: Cow<'a, [f64]>,
        shape: Shape,
    },
}

impl Axis<'_> {
    /// The axis of a row that is not NULL.
    #[inline(always)]
    pub fn at(&self, row: usize) -> GridAxis {
        match self {
            Self::Shared(axis) => *axis,
            Self::PerRow {
                minima,
                maxima,
                shape,
            } => GridAxis::between(minima[row], maxima[row], *shape),
        }
    }

    /// The cell of each value.
    pub fn cells<C: Word>(&self, values: &[f64]) -> Vec<C> {
        self.map(values, |axis, value| {
            C::from_low_bits(axis.cell(value).into())
        })
    }

    /// The middle of each cell.
    pub fn centres<C: Word>(&self, cells: &[C]) -> Vec<f64> {
        self.map(cells, |axis, cell| axis.centre(cell.to_u128() as u64))
    }

    #[inline(always)]
    fn map<T: Copy, U: Copy + Default>(
        &self,
        inputs: &[T],
        convert: impl Fn(GridAxis, T) -> U,
    ) -> Vec<U> {
        let mut outputs = vec![U::default(); inputs.len()];
        match self {
            Self::Shared(axis) => dispatch!(InstructionSet::current().level(), simd => {
                let axis = *axis;
                for (outputs, inputs) in outputs.chunks_mut(STRETCH).zip(inputs.chunks(STRETCH)) {
                    prefetch(simd, inputs.as_ptr().cast::<u8>().wrapping_add(PAGE_BYTES), STRETCH * size_of::<T>());
                    outputs.iter_mut().zip(inputs).for_each(|(output, &input)| *output = convert(axis, input));
                }
            }),
            Self::PerRow {
                minima,
                maxima,
                shape,
            } => vectorised!({
                let shape = *shape;
                for ((output, &input), (&min, &max)) in outputs
                    .iter_mut()
                    .zip(inputs)
                    .zip(minima.iter().zip(&**maxima))
                {
                    *output = convert(GridAxis::between(min, max, shape), input);
                }
            }),
        }
        outputs
    }
}
