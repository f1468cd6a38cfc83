//! The curves one point and one bit at a time, as the oracle for tests.

use super::{Curve, Shape};

/// The key of one point.
pub fn key(curve: Curve, shape: Shape, point: &[u64]) -> u128 {
    match curve {
        Curve::Morton => interleave(point, shape.bits()),
        Curve::Hilbert => {
            let gray = interleave(&untwist(point, shape.bits()), shape.bits());
            (0..shape.key_bits()).fold(0, |key, shift| key ^ (gray >> shift))
        }
    }
}

fn interleave(point: &[u64], bits: u32) -> u128 {
    (0..bits).rev().fold(0, |key, bit| {
        point
            .iter()
            .fold(key, |key, cell| key << 1 | u128::from(cell >> bit & 1))
    })
}

/// Skilling (2004): each level reflects or exchanges the bits below it.
fn untwist(point: &[u64], bits: u32) -> Vec<u64> {
    let mut cells = point.to_vec();
    for bit in (1..bits).rev() {
        let below = (1 << bit) - 1;
        for axis in 0..cells.len() {
            if cells[axis] >> bit & 1 == 1 {
                cells[0] ^= below;
            } else {
                let differing = (cells[0] ^ cells[axis]) & below;
                cells[0] ^= differing;
                cells[axis] ^= differing;
            }
        }
    }
    cells
}
