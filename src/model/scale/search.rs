//! Searches for many words among the same sorted words.

use fearless_simd::{dispatch, prelude::*, u64x8};

use crate::curve::InstructionSet;

/// One vector comparison.
const FAN_OUT: usize = 8;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Block([u64; FAN_OUT]);

/// The last level holds all words, and each level above it the first word of every block below.
#[derive(Debug, Default)]
pub struct SearchTree {
    levels: Vec<Vec<Block>>,
    last: u32,
}

impl SearchTree {
    /// `words` ascend, and there is at least one.
    pub fn new(words: &[u64]) -> Self {
        let (mut levels, mut level) = (Vec::new(), words.to_vec());
        while level.len() > 1 {
            let blocks = level.chunks(FAN_OUT).map(|words| {
                Block(std::array::from_fn(|at| {
                    *words.get(at).unwrap_or(&u64::MAX)
                }))
            });
            levels.insert(0, blocks.collect());
            level = level.into_iter().step_by(FAN_OUT).collect();
        }
        // The first word stands for everything below it too.
        levels
            .iter_mut()
            .for_each(|blocks: &mut Vec<Block>| blocks[0].0[0] = 0);
        Self {
            levels,
            last: words.len() as u32 - 1,
        }
    }

    /// For each value, the index of the last word at or below it, or 0 if there is none.
    pub fn search(&self, instructions: InstructionSet, values: &[u64]) -> Vec<u32> {
        let mut found = vec![0u32; values.len()];
        dispatch!(instructions.level(), simd => {
            // With a constant depth the steps unroll, and those of many values overlap.
            match &self.levels[..] {
                [a, b] => step_down(simd, &[a, b], values, &mut found, self.last),
                [a, b, c] => step_down(simd, &[a, b, c], values, &mut found, self.last),
                levels => step_down(simd, &Vec::from_iter(levels), values, &mut found, self.last),
            }
        });
        found
    }
}

#[inline(always)]
fn step_down<S: Simd>(
    simd: S,
    levels: &[&Vec<Block>],
    values: &[u64],
    found: &mut [u32],
    last: u32,
) {
    for (found, &value) in found.iter_mut().zip(values) {
        let (value, mut index) = (u64x8::splat(simd, value), 0);
        for blocks in levels {
            // The greatest value passes the padding too.
            let block = index.min(blocks.len() - 1);
            let passed = u64x8::simd_from(simd, blocks[block].0)
                .simd_le(value)
                .to_bitmask()
                .count_ones();
            index = block * FAN_OUT + passed as usize - 1;
        }
        *found = last.min(index as u32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_finds_what_a_plain_count_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in (1..80).chain([511, 512, 513, 2000]) {
            // Wrapping puts words at both ends of the range, many of them equal.
            let mut word = |_| rng.u64(..len).wrapping_sub(len / 2);
            let (mut words, values): (Vec<u64>, Vec<u64>) = (
                (0..len).map(&mut word).collect(),
                (0..200).map(word).collect(),
            );
            words.sort_unstable();
            let last_below = |value| {
                words
                    .iter()
                    .filter(|&word| word <= value)
                    .count()
                    .saturating_sub(1) as u32
            };
            let expected: Vec<u32> = values.iter().map(last_below).collect();
            for instructions in InstructionSet::available() {
                assert_eq!(
                    SearchTree::new(&words).search(instructions, &values),
                    expected
                );
            }
        }
    }
}
