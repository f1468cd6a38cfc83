//! Turns a block of words into bit planes and back.
//!
//! A plane is one vector that holds the same bit of every word in the block. Interleaving bits is then only a choice
//! of where each plane goes, and one vector instruction works on as many points as the vector has bits.

use fearless_simd::prelude::*;

use crate::curve::{Width, prefetch};

/// The same bit of many points.
pub type Plane<S> = <S as Simd>::u32s;

/// The most bytes in an eighth of a block: 64 words of 128 bits.
const MAX_GROUP_BYTES: usize = 64 * 16;

/// A block of narrow words is done sooner than memory answers, so prefetching has to look further than the next one.
const MIN_PREFETCH_BYTES: usize = 4096;

/// How many words one plane covers.
pub const fn block_len<S: Simd>() -> usize {
    S::u8s::LEN * 8
}

/// The halfway point between words and planes: `bytes[i][group]` holds byte `i` of an eighth of the block's words.
pub struct Transposer<S: Simd> {
    simd: S,
    bytes: [[Plane<S>; 8]; 16],
}

impl<S: Simd> Transposer<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self {
            simd,
            bytes: [[Plane::<S>::splat(simd, 0); 8]; 16],
        }
    }

    /// Writes bit `i` of the first block of `words` to `planes[i * stride]`, for as long as there are planes.
    #[inline(always)]
    pub fn split(&mut self, width: Width, words: &[u8], planes: &mut [Plane<S>], stride: usize) {
        crate::with_word!(width, W => self.unzip::<{ size_of::<W>() }>(words));
        for (bytes, planes) in self.bytes[..width.bytes()]
            .iter()
            .zip(planes.chunks_mut(8 * stride))
        {
            let bits = transpose_bits::<S>(*bytes);
            unrolled!(bit in 8, if let Some(plane) = planes.get_mut(bit * stride) {
                *plane = bits[bit];
            });
        }
    }

    /// The inverse of [`Self::split`]; bits past the last plane are zero.
    #[inline(always)]
    pub fn join(&mut self, width: Width, planes: &[Plane<S>], stride: usize, words: &mut [u8]) {
        let zeros = [Plane::<S>::splat(self.simd, 0); 8];
        for (byte, bytes) in self.bytes[..width.bytes()].iter_mut().enumerate() {
            *bytes = match planes.get(byte * 8 * stride..) {
                None | Some([]) => zeros,
                Some(planes) => {
                    let mut bits = zeros;
                    unrolled!(bit in 8, if let Some(plane) = planes.get(bit * stride) {
                        bits[bit] = *plane;
                    });
                    transpose_bits::<S>(bits)
                }
            };
        }
        crate::with_word!(width, W => self.zip::<{ size_of::<W>() }>(words));
    }

    #[inline(always)]
    fn unzip<const BYTES: usize>(&mut self, words: &[u8]) {
        let len = S::u8s::LEN;
        let mut padded;
        for (group, mut words) in words.chunks(len * BYTES).take(8).enumerate() {
            prefetch_ahead::<S, BYTES>(self.simd, words);
            if words.len() < len * BYTES {
                padded = [0; MAX_GROUP_BYTES];
                padded[..words.len()].copy_from_slice(words);
                words = &padded;
            }
            let mut vectors = [S::u8s::splat(self.simd, 0); BYTES];
            unrolled!(at in BYTES, vectors[at] = S::u8s::from_slice(self.simd, &words[at * len..][..len]));
            if unzips_by_interleaving::<S, BYTES>(self.simd) {
                unrolled!(_round in 4, vectors = interleave::<S, BYTES>(vectors));
            } else {
                for _ in 0..BYTES.ilog2() {
                    vectors = deinterleave::<S, BYTES>(vectors);
                }
            }
            unrolled!(byte in BYTES, self.bytes[byte][group] = vectors[byte].bitcast());
        }
    }

    #[inline(always)]
    fn zip<const BYTES: usize>(&self, words: &mut [u8]) {
        let len = S::u8s::LEN;
        for (group, words) in words.chunks_mut(len * BYTES).take(8).enumerate() {
            prefetch_ahead::<S, BYTES>(self.simd, words);
            let mut vectors = [S::u8s::splat(self.simd, 0); BYTES];
            unrolled!(byte in BYTES, vectors[byte] = self.bytes[byte][group].bitcast());
            for _ in 0..BYTES.ilog2() {
                vectors = interleave::<S, BYTES>(vectors);
            }
            if words.len() == len * BYTES {
                unrolled!(at in BYTES, vectors[at].store_slice(&mut words[at * len..][..len]));
            } else {
                let mut padded = [0; MAX_GROUP_BYTES];
                unrolled!(at in BYTES, vectors[at].store_slice(&mut padded[at * len..][..len]));
                words.copy_from_slice(&padded[..words.len()]);
            }
        }
    }
}

/// Shuffles the bytes of the first half of the vectors with those of the second, like two halves of a deck of cards.
#[inline(always)]
fn interleave<S: Simd, const COUNT: usize>(before: [S::u8s; COUNT]) -> [S::u8s; COUNT] {
    let mut after = before;
    for pair in 0..COUNT / 2 {
        (after[2 * pair], after[2 * pair + 1]) = before[pair].interleave(before[pair + COUNT / 2]);
    }
    after
}

/// The inverse of [`interleave`].
#[inline(always)]
fn deinterleave<S: Simd, const COUNT: usize>(before: [S::u8s; COUNT]) -> [S::u8s; COUNT] {
    let mut after = before;
    for pair in 0..COUNT / 2 {
        (after[pair], after[pair + COUNT / 2]) =
            before[2 * pair].deinterleave(before[2 * pair + 1]);
    }
    after
}

/// Interleaving rotates the bits of each byte's position left by one, and deinterleaving rotates them right. With
/// vectors of 16 bytes a position has 4 + log2(`BYTES`) bits, so four turns left do the same as log2(`BYTES`) turns
/// right. On x86 a turn left takes one instruction a vector, and a turn right two, or many more before SSE4.2.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn unzips_by_interleaving<S: Simd, const BYTES: usize>(simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    if S::u8s::LEN == 16 {
        return BYTES >= 8 || simd.level().as_sse4_2().is_none();
    }
    false
}

/// Memory is touched in bursts, between which the CPU's own prefetcher would idle.
#[inline(always)]
fn prefetch_ahead<S: Simd, const BYTES: usize>(simd: S, group: &[u8]) {
    let distance = (block_len::<S>() * BYTES).max(MIN_PREFETCH_BYTES);
    prefetch(
        simd,
        group.as_ptr().wrapping_add(distance),
        S::u8s::LEN * BYTES,
    );
}

/// Transposes, in every byte position, the 8x8 matrix whose rows are the eight vectors. It is its own inverse.
#[inline(always)]
fn transpose_bits<S: Simd>(mut rows: [Plane<S>; 8]) -> [Plane<S>; 8] {
    exchange_bits::<S, 4>(&mut rows, 0x0f0f_0f0f);
    exchange_bits::<S, 2>(&mut rows, 0x3333_3333);
    exchange_bits::<S, 1>(&mut rows, 0x5555_5555);
    rows
}

/// Exchanges the high bits of each row with the low bits of the row `DISTANCE` further on.
#[inline(always)]
fn exchange_bits<S: Simd, const DISTANCE: usize>(rows: &mut [Plane<S>; 8], low_bits: u32) {
    let shift = DISTANCE as u32;
    unrolled!(row in 8, if row & DISTANCE == 0 {
        let (upper, lower) = (rows[row], rows[row | DISTANCE]);
        // AVX-512 selects bits in one instruction; without that, exchanging the difference is shorter.
        (rows[row], rows[row | DISTANCE]) = if S::u8s::LEN == 64 {
            ((upper & low_bits) | ((lower << shift) & !low_bits), ((upper >> shift) & low_bits) | (lower & !low_bits))
        } else {
            let differing = ((upper >> shift) ^ lower) & low_bits;
            (upper ^ (differing << shift), lower ^ differing)
        };
    });
}
