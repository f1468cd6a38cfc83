//! Encodes and decodes whole columns: one bit-sliced algorithm for every shape and instruction set.

/// A `for` loop to a constant of at most 16, written out. The compiler gives up on bodies this large, and only unrolled
/// code keeps arrays of vectors in registers.
macro_rules! unrolled {
    ($index:ident in $count:expr, $body:expr) => {
        unrolled!($index in $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident in $count:expr, $body:expr, $($value:literal)*) => {{
        $(if const { $value < $count } {
            // The remainder keeps the copies that never run in bounds, which the compiler insists on.
            let $index: usize = const { $value % $count };
            $body;
        })*
    }};
}

mod hilbert;
mod planes;
#[cfg(test)]
mod tests;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{dispatch, prelude::*};

use super::{Curve, InstructionSet, MAX_DIMS, Shape, Width, Word};
use planes::{Plane, Transposer, block_len};

/// A curve at one shape. Even one point costs a block of up to 512, so pass columns.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    curve: Curve,
    shape: Shape,
    instructions: InstructionSet,
}

impl Kernel {
    /// For the current instruction set.
    pub fn new(curve: Curve, shape: Shape) -> Self {
        Self::on(InstructionSet::current(), curve, shape)
    }

    /// For a given instruction set.
    pub fn on(instructions: InstructionSet, curve: Curve, shape: Shape) -> Self {
        Self {
            curve,
            shape,
            instructions,
        }
    }

    /// The shape of its points.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Takes one column of cells per axis. Words may be wider than the shape needs; their surplus bits are ignored.
    pub fn encode<C: Word, K: Word>(&self, axes: &[impl AsRef<[C]>], keys: &mut [K]) {
        self.check::<C>(axes.len());
        assert!(K::WIDTH >= self.shape.key_width());
        let mut columns: [&[u8]; MAX_DIMS] = Default::default();
        for (column, axis) in columns.iter_mut().zip(axes) {
            *column = cast_slice(&axis.as_ref()[..keys.len()]);
        }
        self.encode_bytes(
            &columns[..axes.len()],
            C::WIDTH,
            cast_slice_mut(keys),
            K::WIDTH,
        );
    }

    /// The inverse of [`Self::encode`]. Keys may be words of any width.
    pub fn decode<C: Word, K: Word>(&self, keys: &[K], axes: &mut [impl AsMut<[C]>]) {
        self.check::<C>(axes.len());
        let mut columns: [&mut [u8]; MAX_DIMS] = Default::default();
        for (column, axis) in columns.iter_mut().zip(axes) {
            *column = cast_slice_mut(&mut axis.as_mut()[..keys.len()]);
        }
        self.decode_bytes(
            cast_slice(keys),
            K::WIDTH,
            &mut columns[..self.shape.dims()],
            C::WIDTH,
        );
    }

    fn check<C: Word>(&self, dims: usize) {
        assert!(dims == self.shape.dims() && C::WIDTH >= self.shape.cell_width());
    }

    fn encode_bytes(&self, axes: &[&[u8]], cell: Width, keys: &mut [u8], key: Width) {
        dispatch!(self.instructions.level(), simd => self.encode_blocks(simd, axes, cell, keys, key));
    }

    fn decode_bytes(&self, keys: &[u8], key: Width, axes: &mut [&mut [u8]], cell: Width) {
        dispatch!(self.instructions.level(), simd => self.decode_blocks(simd, keys, key, axes, cell));
    }

    /// In one dimension both curves are the identity.
    fn turns(&self) -> bool {
        self.curve == Curve::Hilbert && self.shape.dims() > 1
    }

    #[inline(always)]
    fn encode_blocks<S: Simd>(
        &self,
        simd: S,
        axes: &[&[u8]],
        cell: Width,
        keys: &mut [u8],
        key: Width,
    ) {
        let planes = &mut [Plane::<S>::splat(simd, 0); u128::BITS as usize]
            [..self.shape.key_bits() as usize];
        let mut transposer = Transposer::new(simd);
        for row in (0..keys.len() / key.bytes()).step_by(block_len::<S>()) {
            for (first_plane, cells) in axes.iter().rev().enumerate() {
                transposer.split(
                    cell,
                    &cells[row * cell.bytes()..],
                    &mut planes[first_plane..],
                    axes.len(),
                );
            }
            if self.turns() {
                hilbert::from_morton(simd, axes.len(), planes);
            }
            transposer.join(key, planes, 1, &mut keys[row * key.bytes()..]);
        }
    }

    #[inline(always)]
    fn decode_blocks<S: Simd>(
        &self,
        simd: S,
        keys: &[u8],
        key: Width,
        axes: &mut [&mut [u8]],
        cell: Width,
    ) {
        let dims = axes.len();
        let planes = &mut [Plane::<S>::splat(simd, 0); u128::BITS as usize]
            [..self.shape.key_bits() as usize];
        let mut transposer = Transposer::new(simd);
        for row in (0..keys.len() / key.bytes()).step_by(block_len::<S>()) {
            transposer.split(key, &keys[row * key.bytes()..], planes, 1);
            if let Some(past_the_word) = planes.get_mut(key.bits() as usize..) {
                past_the_word.fill(Plane::<S>::splat(simd, 0));
            }
            if self.turns() {
                hilbert::to_morton(simd, dims, planes);
            }
            for (first_plane, cells) in axes.iter_mut().rev().enumerate() {
                transposer.join(
                    cell,
                    &planes[first_plane..],
                    dims,
                    &mut cells[row * cell.bytes()..],
                );
            }
        }
    }
}
