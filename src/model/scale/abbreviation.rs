//! Gives each value an abbreviated key: 64 bits that never descend as values ascend, and that tell most knots apart.
//!
//! These keys only speed up the search for a knot. They change no position.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::text::{shared_len, word};
use crate::pruning::Data;

/// The key of a wide number is this many bits wider than the bulk of them needs.
const HEADROOM_BITS: u32 = 16;

/// Which part of the values of an axis makes their abbreviated keys.
#[derive(Debug, Default)]
pub struct Abbreviation {
    /// What the bulk of the strings start with.
    stem: Vec<u8>,
    /// The wide number whose key is 0, and how many low bits are dropped.
    origin: u128,
    shift: u32,
}

impl Abbreviation {
    /// The part in which the bulk of these knots differ.
    pub fn around(knots: &Data, positions: &[u32]) -> Self {
        let last = positions.len() - 1;
        let margin = positions[last] / 32;
        let low = positions
            .partition_point(|&position| position < margin)
            .min(last);
        let high = positions
            .partition_point(|&position| position <= margin * 31)
            .saturating_sub(1)
            .max(low);
        match knots {
            Data::Integer(_) | Data::Float(_) => Self::default(),
            Data::Wide(knots) => {
                let spread_bits = (knots[high] - knots[low]).bit_width();
                let shift = (spread_bits + HEADROOM_BITS).clamp(u64::BITS, u128::BITS) - u64::BITS;
                Self {
                    origin: knots[low]
                        .saturating_sub(1 << (63 + shift))
                        .min(u128::MAX << 1 << (63 + shift)),
                    shift,
                    ..Self::default()
                }
            }
            Data::Text(knots) => Self {
                stem: knots[low][..shared_len(&knots[low], &knots[high])].to_vec(),
                ..Self::default()
            },
        }
    }

    /// The abbreviated key of each value.
    pub fn keys<'a>(&self, data: &'a Data) -> Cow<'a, [u64]> {
        let wide_key = |value: &u128| {
            u64::try_from(value.saturating_sub(self.origin) >> self.shift).unwrap_or(u64::MAX)
        };
        match data {
            Data::Integer(values) => values.into(),
            Data::Float(values) => bytemuck::cast_slice(values).into(),
            Data::Wide(values) => values.iter().map(wide_key).collect(),
            Data::Text(values) if self.stem.is_empty() => {
                values.iter().map(|text| word(text)).collect()
            }
            Data::Text(values) => values
                .iter()
                .map(|text| self.key_after_stem(text))
                .collect(),
        }
    }

    #[inline(always)]
    fn key_after_stem(&self, text: &[u8]) -> u64 {
        let (start, rest) = text.split_at(self.stem.len().min(text.len()));
        match super::text::compare(start, &self.stem) {
            Ordering::Less => 0,
            Ordering::Equal => word(rest),
            Ordering::Greater => u64::MAX,
        }
    }
}
