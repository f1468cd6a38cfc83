//! Turns a block of words into bit planes and back.
//!
//! A plane is one vector that holds the same bit of every word in the block. Interleaving bits is then only a choice
//! of where each plane goes, and one vector instruction works on as many points as the vector has bits.

use fearless_simd::prelude::*;

use crate::curve::Width;

pub type Plane<S> = <S as Simd>::u32s;

/// The most bytes that a block can have: 512 words of 128 bits.
const MAX_BLOCK_BYTES: usize = 512 * 16;

/// How many words one plane covers.
pub const fn block_len<S: Simd>() -> usize {
    S::u8s::LEN * 8
}

/// Writes bit `i` of the first block of `words` to `planes[i * stride]`, for as long as there are planes.
#[inline(always)]
pub fn split<S: Simd>(simd: S, width: Width, words: &[u8], planes: &mut [Plane<S>], stride: usize) {
    let mut padded;
    let block = match words.get(..block_len::<S>() * width.bytes()) {
        Some(block) => block,
        None => {
            padded = [0; MAX_BLOCK_BYTES];
            padded[..words.len()].copy_from_slice(words);
            &padded[..]
        }
    };
    crate::with_word!(width, W => simd.vectorize(
        #[inline(always)]
        || split_block::<S, { size_of::<W>() }>(simd, block, planes, stride),
    ));
}

/// The inverse of [`split`]; bits past the last plane are zero.
#[inline(always)]
pub fn join<S: Simd>(simd: S, width: Width, planes: &[Plane<S>], stride: usize, words: &mut [u8]) {
    let mut padded = None;
    let block = match words.get_mut(..block_len::<S>() * width.bytes()) {
        Some(block) => block,
        None => &mut padded.insert([0; MAX_BLOCK_BYTES])[..],
    };
    crate::with_word!(width, W => simd.vectorize(
        #[inline(always)]
        || join_block::<S, { size_of::<W>() }>(simd, planes, stride, block),
    ));
    if let Some(padded) = &padded {
        words.copy_from_slice(&padded[..words.len()]);
    }
}

/// Repeats `$body` for the eight groups of a block. The compiler would not unroll loops this large by itself, and only
/// unrolled code keeps the groups in registers.
macro_rules! each_group {
    (|$group:ident| $body:expr) => {
        each_group!($group, $body, 0 1 2 3 4 5 6 7)
    };
    ($group:ident, $body:expr, $($index:literal)*) => {
        [$({
            let $group: usize = $index;
            $body
        }),*]
    };
}

#[inline(always)]
fn split_block<S: Simd, const BYTES: usize>(simd: S, block: &[u8], planes: &mut [Plane<S>], stride: usize) {
    let group_bytes = S::u8s::LEN * BYTES;
    let block = &block[..8 * group_bytes];
    let groups = each_group!(|group| unzip_bytes::<S, BYTES>(simd, &block[group * group_bytes..][..group_bytes]));
    #[expect(clippy::needless_range_loop, reason = "`byte` picks from every group")]
    for byte in 0..BYTES {
        if byte * 8 * stride >= planes.len() {
            break;
        }
        let bits = transpose_bits::<S>(each_group!(|group| groups[group][byte].bitcast()));
        each_group!(|bit| if let Some(plane) = planes.get_mut((byte * 8 + bit) * stride) {
            *plane = bits[bit];
        });
    }
}

#[inline(always)]
fn join_block<S: Simd, const BYTES: usize>(simd: S, planes: &[Plane<S>], stride: usize, block: &mut [u8]) {
    let zero = Plane::<S>::splat(simd, 0);
    let mut bytes = [[zero; 8]; BYTES];
    for (byte, groups) in bytes.iter_mut().enumerate() {
        *groups = transpose_bits::<S>(each_group!(|bit| *planes.get((byte * 8 + bit) * stride).unwrap_or(&zero)));
    }
    for (group, words) in block.chunks_exact_mut(S::u8s::LEN * BYTES).take(8).enumerate() {
        let mut vectors = [zero.bitcast(); BYTES];
        for (vector, groups) in vectors.iter_mut().zip(&bytes) {
            *vector = groups[group].bitcast();
        }
        zip_bytes::<S, BYTES>(vectors, words);
    }
}

/// Vector `i` of the result holds byte `i` of every word.
#[inline(always)]
fn unzip_bytes<S: Simd, const BYTES: usize>(simd: S, words: &[u8]) -> [S::u8s; BYTES] {
    let mut vectors = [S::u8s::splat(simd, 0); BYTES];
    for (vector, bytes) in vectors.iter_mut().zip(words.chunks_exact(S::u8s::LEN)) {
        *vector = S::u8s::from_slice(simd, bytes);
    }
    for _ in 0..BYTES.ilog2() {
        let before = vectors;
        for pair in 0..BYTES / 2 {
            (vectors[pair], vectors[pair + BYTES / 2]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
        }
    }
    vectors
}

#[inline(always)]
fn zip_bytes<S: Simd, const BYTES: usize>(mut vectors: [S::u8s; BYTES], words: &mut [u8]) {
    for _ in 0..BYTES.ilog2() {
        let before = vectors;
        for pair in 0..BYTES / 2 {
            (vectors[2 * pair], vectors[2 * pair + 1]) = before[pair].interleave(before[pair + BYTES / 2]);
        }
    }
    for (vector, bytes) in vectors.iter().zip(words.chunks_exact_mut(S::u8s::LEN)) {
        vector.store_slice(bytes);
    }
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
    each_group!(|row| if row & DISTANCE == 0 {
        let differing = ((rows[row] >> DISTANCE as u32) ^ rows[row | DISTANCE]) & low_bits;
        rows[row | DISTANCE] ^= differing;
        rows[row] ^= differing << DISTANCE as u32;
    });
}
