//! Points: the cells of a key side by side in one word.

use bytemuck::{Pod, Zeroable};

use crate::cluster::model::{coarse, key_kernel};
use crate::curve::Kernel;

const DECODE_ROWS: usize = 2048;

/// The first axis takes the highest bits.
#[derive(Clone, Copy)]
pub struct Packing {
    kernel: Kernel,
    pub dims: usize,
    bits: u32,
}

/// Sorts points by one axis, its ties by a second, and theirs by the rest.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Order {
    mask: u64,
    rotation: u64,
}

impl Order {
    /// Equal only for equal points.
    #[inline(always)]
    pub fn rank(self, point: u64) -> u128 {
        u128::from(self.major(point)) << 64 | u128::from(self.minor(point))
    }

    #[inline(always)]
    pub fn major(self, point: u64) -> u64 {
        point & self.mask
    }

    #[inline(always)]
    fn minor(self, point: u64) -> u64 {
        point.rotate_left(self.rotation as u32)
    }
}

impl Packing {
    pub fn new(dims: usize) -> Self {
        let kernel = key_kernel(dims);
        Self { kernel, dims, bits: kernel.shape().bits() }
    }

    pub fn keys_to_points(self, words: &mut [u64]) {
        let mut axes = vec![vec![0u32; DECODE_ROWS.min(words.len())]; self.dims];
        for words in words.chunks_mut(DECODE_ROWS) {
            self.kernel.decode(words, &mut axes);
            words.fill(0);
            for (axis, cells) in axes.iter().enumerate() {
                let shift = self.shift(axis);
                words.iter_mut().zip(cells).for_each(|(point, &cell)| *point |= u64::from(cell) << shift);
            }
        }
    }

    #[inline(always)]
    pub fn cell(self, point: u64, axis: usize) -> u32 {
        ((point & self.mask(axis)) >> self.shift(axis)) as u32
    }

    pub fn coarse_position(self, point: u64, axis: usize) -> u16 {
        coarse(self.cell(point, axis) << (u32::BITS - self.bits))
    }

    /// `point`, moved along one axis to where `other` is.
    pub fn aligned(self, point: u64, axis: usize, other: u64) -> u64 {
        point & !self.mask(axis) | other & self.mask(axis)
    }

    pub fn squared_distance(self, a: u64, b: u64) -> f64 {
        (0..self.dims).map(|axis| f64::from(self.cell(a, axis).abs_diff(self.cell(b, axis)))).map(|d| d * d).sum()
    }

    pub fn order(self, axis: usize, tie_axis: usize) -> Order {
        Order { mask: self.mask(axis), rotation: tie_axis as u64 * u64::from(self.bits) }
    }

    #[inline(always)]
    fn shift(self, axis: usize) -> u32 {
        u64::BITS - (axis as u32 + 1) * self.bits
    }

    #[inline(always)]
    fn mask(self, axis: usize) -> u64 {
        ((1 << self.bits) - 1) << self.shift(axis)
    }
}
