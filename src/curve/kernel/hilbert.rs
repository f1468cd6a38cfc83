//! Turns the bit planes of Morton keys into those of Hilbert keys, and back (Skilling, 2004).
//!
//! A level is one plane per axis. Planes run from the least significant, so the coarsest level comes last, and within
//! a level so does the first axis. Each level, read in the frame that the coarser ones set up, is a Gray-coded digit of
//! the key, and that digit turns the frame for the finer ones.

use fearless_simd::prelude::*;

use super::planes::Plane;

/// Turns the planes of Morton keys into those of Hilbert keys.
#[inline(always)]
pub fn from_morton<S: Simd>(simd: S, dims: usize, planes: &mut [Plane<S>]) {
    match dims {
        2 => in_two_dimensions::<S, true>(simd, planes),
        3 => encode_in_frame::<S, 3>(simd, planes),
        4 => encode_in_frame::<S, 4>(simd, planes),
        _ => {
            let mut parity = Plane::<S>::splat(simd, 0);
            for level in (0..planes.len() / dims).rev() {
                let (finer, rest) = planes.split_at_mut(level * dims);
                for finer_level in finer.chunks_exact_mut(dims) {
                    turn::<S>(&rest[..dims], finer_level, true);
                }
                gray_to_binary::<S>(&mut rest[..dims], &mut parity);
            }
        }
    }
}

/// The inverse of [`from_morton`].
#[inline(always)]
pub fn to_morton<S: Simd>(simd: S, dims: usize, planes: &mut [Plane<S>]) {
    match dims {
        2 => in_two_dimensions::<S, false>(simd, planes),
        3 => decode_in_frame::<S, 3>(simd, planes),
        4 => decode_in_frame::<S, 4>(simd, planes),
        _ => {
            binary_to_gray::<S>(planes, &mut Plane::<S>::splat(simd, 0));
            for level in 1..planes.len() / dims {
                let (finer, rest) = planes.split_at_mut(level * dims);
                for finer_level in finer.chunks_exact_mut(dims) {
                    turn_back::<S>(&rest[..dims], finer_level);
                }
            }
        }
    }
}

/// For each axis in order: a set bit of the digit reflects the first axis, a clear one exchanges it with that axis.
#[inline(always)]
fn turn<S: Simd>(digit: &[Plane<S>], level: &mut [Plane<S>], reflect: bool) {
    let last = digit.len() - 1;
    let mut first_axis = if reflect {
        level[last] ^ digit[last]
    } else {
        level[last]
    };
    for (&bit, axis) in digit[..last].iter().zip(&mut level[..last]).rev() {
        step::<S>(bit, &mut first_axis, axis, reflect);
    }
    level[last] = first_axis;
}

#[inline(always)]
fn turn_back<S: Simd>(digit: &[Plane<S>], level: &mut [Plane<S>]) {
    let last = digit.len() - 1;
    let mut first_axis = level[last];
    for (&bit, axis) in digit[..last].iter().zip(&mut level[..last]) {
        step::<S>(bit, &mut first_axis, axis, true);
    }
    level[last] = first_axis ^ digit[last];
}

#[inline(always)]
fn step<S: Simd>(bit: Plane<S>, first_axis: &mut Plane<S>, axis: &mut Plane<S>, reflect: bool) {
    let exchange = (*first_axis ^ *axis) & !bit;
    *axis ^= exchange;
    *first_axis ^= if reflect { exchange | bit } else { exchange };
}

#[inline(always)]
fn gray_to_binary<S: Simd>(planes: &mut [Plane<S>], parity: &mut Plane<S>) {
    for plane in planes.iter_mut().rev() {
        *parity ^= *plane;
        *plane = *parity;
    }
}

#[inline(always)]
fn binary_to_gray<S: Simd>(planes: &mut [Plane<S>], above: &mut Plane<S>) {
    for plane in planes.iter_mut().rev() {
        (*plane, *above) = (*plane ^ *above, *plane);
    }
}

/// In a plane the curve has only four frames: the axes may be exchanged, and both may be reflected. Neither changes
/// whether x and y differ, which is the low bit of the level's digit, so encoding and decoding are nearly the same.
#[inline(always)]
fn in_two_dimensions<S: Simd, const ENCODE: bool>(simd: S, planes: &mut [Plane<S>]) {
    let [mut exchanged, mut reflected] = [Plane::<S>::splat(simd, 0); 2];
    for level in planes.as_chunks_mut::<2>().0.iter_mut().rev() {
        let [second, first] = *level;
        let differ = if ENCODE { first ^ second } else { second };
        let turned = first ^ reflected ^ (exchanged & differ);
        *level = [if ENCODE { differ } else { turned ^ differ }, turned];
        // The first quadrant exchanges the axes, and the last also reflects them.
        let high_bit = if ENCODE { turned } else { first };
        exchanged ^= !(high_bit ^ differ);
        reflected ^= high_bit & differ;
    }
}

/// All turns so far as one signed permutation. With few axes and many levels, carrying it down costs less than turning
/// every finer level.
struct Frame<S: Simd, const D: usize> {
    reflected: [Plane<S>; D],
    /// `place[axis][p]` says whether `axis` now stands at `p`. Row 0 follows from the others and is never read.
    place: [[Plane<S>; D]; D],
}

impl<S: Simd, const D: usize> Frame<S, D> {
    #[inline(always)]
    fn upright(simd: S) -> Self {
        let zero = Plane::<S>::splat(simd, 0);
        let mut place = [[zero; D]; D];
        for (axis, row) in place.iter_mut().enumerate() {
            row[axis] = !zero;
        }
        Self {
            reflected: [zero; D],
            place,
        }
    }

    #[inline(always)]
    fn turn(&mut self, digit: &[Plane<S>; D]) {
        turn::<S>(digit, &mut self.reflected, true);
        for row in &mut self.place[1..] {
            turn::<S>(digit, row, false);
        }
    }

    #[inline(always)]
    fn digit(&self, level: [Plane<S>; D]) -> [Plane<S>; D] {
        let mut digit = self.reflected;
        for (p, bit) in digit.iter_mut().enumerate() {
            *bit ^= level[0];
            for axis in 1..D {
                *bit ^= self.place[axis][p] & (level[axis] ^ level[0]);
            }
        }
        digit
    }

    #[inline(always)]
    fn level(&self, simd: S, digit: [Plane<S>; D]) -> [Plane<S>; D] {
        let mut level = [Plane::<S>::splat(simd, 0); D];
        unrolled!(p in D, {
            let bit = digit[p] ^ self.reflected[p];
            level[0] ^= bit;
            unrolled!(axis in D, if axis > 0 {
                level[axis] ^= self.place[axis][p] & bit;
            });
        });
        // A permutation keeps parity, which leaves one choice for the remaining axis.
        unrolled!(axis in D, if axis > 0 {
            let known = level[axis];
            level[0] ^= known;
        });
        level
    }
}

#[inline(always)]
fn encode_in_frame<S: Simd, const D: usize>(simd: S, planes: &mut [Plane<S>]) {
    let mut frame = Frame::<S, D>::upright(simd);
    let mut parity = Plane::<S>::splat(simd, 0);
    for level in planes.as_chunks_mut::<D>().0.iter_mut().rev() {
        let mut digit = frame.digit(*level);
        frame.turn(&digit);
        gray_to_binary::<S>(&mut digit, &mut parity);
        *level = digit;
    }
}

#[inline(always)]
fn decode_in_frame<S: Simd, const D: usize>(simd: S, planes: &mut [Plane<S>]) {
    let mut frame = Frame::<S, D>::upright(simd);
    let mut above = Plane::<S>::splat(simd, 0);
    for level in planes.as_chunks_mut::<D>().0.iter_mut().rev() {
        let mut digit = *level;
        binary_to_gray::<S>(&mut digit, &mut above);
        *level = frame.level(simd, digit);
        frame.turn(&digit);
    }
}
