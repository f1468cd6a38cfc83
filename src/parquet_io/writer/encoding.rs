//! Chooses the encoding of a column chunk, by what each would make of its sorted values.
//!
//! The cost is in bytes of the file. A dictionary counts several times, since a query that wants a few pages of a row
//! group reads all of it. And the time to decode a value counts as the bytes that could be read meanwhile.
//!
//! Only what every common reader decodes correctly is a candidate, unless the user asks for Parquet's version 2.

use parquet::basic::{Encoding, Type as Physical};

use super::EncodingOptions;
use super::compression::{cost_share, zstd_share};
use crate::parquet_io::{Leaf, Stored};
use crate::vectorised;

/// fastparquet misreads wider deltas, without an error.
const MOST_DELTA_BITS: u32 = 28;
/// The deltas of a block share their least one, and those of each quarter of it their width.
const DELTA_BLOCK: usize = 128;
const DELTA_MINIBLOCK: usize = DELTA_BLOCK / 4;
/// So many equal indices in a row are stored as one run.
const RUN_VALUES: usize = 8;
/// The pages that a filter reads of a row group that it touches, for the weight of a dictionary.
const PAGES_READ: f64 = 5.0;
/// The cost of decoding a value, above that of a plain one.
const DELTA_COST: f64 = 0.25;
const INDEX_COST: f64 = 0.05;
/// A plain string has to be checked and set up for each row, which a dictionary does once.
const STRING_COST: f64 = 1.0;
/// Compression is not tried on a page that another encoding brings down to this share of its plain bytes.
const WELL_PACKED_SHARE: f64 = 0.35;

/// The encodings to try, the best first. The last needs no dictionary.
pub(super) fn ranked(
    leaf: &Leaf,
    values: &Stored,
    pages: usize,
    options: &EncodingOptions,
) -> Vec<Encoding> {
    let count = values.len() as f64;
    let physical = leaf.physical();
    if physical == Physical::BOOLEAN || values.len() == 0 {
        return vec![Encoding::PLAIN];
    }
    let is_bytes = physical == Physical::BYTE_ARRAY;
    let plain_bytes = values.as_bytes().len() as f64 + if is_bytes { 4.0 * count } else { 0.0 };
    let distinct = distinct_values(values);
    let dictionary_weight = (pages as f64 / PAGES_READ).max(1.0);
    let dictionary_bytes = dictionary_weight * distinct * plain_bytes / count;
    let index_cost = index_bytes(values, distinct) + INDEX_COST * count;

    let is_integer = matches!(physical, Physical::INT32 | Physical::INT64);
    let most_delta_bits = match options.is_version_2 {
        None => Some(MOST_DELTA_BITS),
        Some(is_version_2) => is_version_2.then_some(u64::BITS),
    };
    let deltas = most_delta_bits
        .filter(|_| is_integer)
        .and_then(|most_bits| delta_bytes(values, most_bits));
    let delta_cost = deltas.map(|bytes| bytes + DELTA_COST * count);
    // Compression takes time even to try, so it is tried only where plain values or a large dictionary are in question.
    let best_so_far = delta_cost
        .unwrap_or(f64::INFINITY)
        .min(index_cost + dictionary_bytes);
    let share = if best_so_far > 0.15 * plain_bytes {
        zstd_share(values, pages, options)
    } else {
        1.0
    };

    let plain = match physical {
        Physical::FLOAT | Physical::DOUBLE if options.is_version_2 == Some(true) => {
            Encoding::BYTE_STREAM_SPLIT
        }
        // PyArrow cannot make a dictionary of these.
        Physical::BYTE_ARRAY
            if options.is_version_2 == Some(true) && leaf.is_ordered_dictionary.is_none() =>
        {
            Encoding::DELTA_LENGTH_BYTE_ARRAY
        }
        _ => Encoding::PLAIN,
    };
    let mut costs = vec![(
        plain_bytes * share + if is_bytes { STRING_COST * count } else { 0.0 },
        plain,
    )];
    costs.extend(delta_cost.map(|cost| (cost, Encoding::DELTA_BINARY_PACKED)));
    if options.most_dictionary_values > 0 {
        // Distinct values compress less than repeated ones.
        costs.push((
            index_cost + dictionary_bytes * share.max(0.6),
            Encoding::RLE_DICTIONARY,
        ));
    }
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    costs.into_iter().map(|(_, encoding)| encoding).collect()
}

/// About the bytes that the values of one page take in their best encoding, which depend on their order.
pub fn page_bytes(leaf: &Leaf, values: &Stored) -> f64 {
    let is_integer = matches!(leaf.physical(), Physical::INT32 | Physical::INT64);
    let plain = values.as_bytes().len() as f64;
    let distinct = distinct_values(values);
    let dictionary =
        index_bytes(values, distinct) + distinct * plain / values.len().max(1) as f64 / 4.0;
    let deltas = is_integer
        .then(|| delta_bytes(values, MOST_DELTA_BITS))
        .flatten();
    let packed = deltas.map_or(dictionary, |bytes| {
        dictionary.min(bytes + DELTA_COST * values.len() as f64)
    });
    if packed <= WELL_PACKED_SHARE * plain {
        return packed;
    }
    packed.min(plain * cost_share(values.as_bytes()).min(1.0))
}

/// By linear counting: each value sets one bit, and the share of bits that stay clear tells how many there were.
pub(super) fn distinct_values(values: &Stored) -> f64 {
    let bits = (2 * values.len()).next_power_of_two().max(64);
    let mut words = vec![0u64; bits / 64];
    values.for_each_hash(|_, hash| {
        let bit = (hash >> (u64::BITS - bits.ilog2())) as usize;
        words[bit / 64] |= 1 << (bit % 64);
    });
    let clear: u32 = words.iter().map(|word| word.count_zeros()).sum();
    (bits as f64 * (bits as f64 / f64::from(clear)).ln()).min(values.len() as f64)
}

/// The bytes of a dictionary's indices: packed eight at a time, but for runs.
fn index_bytes(values: &Stored, distinct: f64) -> f64 {
    let bits = f64::from((distinct.round() as u64).saturating_sub(1).bit_width());
    let (mut packed, mut runs) = (0, 0);
    let mut last_run = None;
    for first in (0..values.len()).step_by(RUN_VALUES) {
        let value = values.get(first);
        let last = values.len().min(first + RUN_VALUES) - 1;
        let is_run =
            values.get(last) == value && (first + 1..last).all(|index| values.get(index) == value);
        packed += usize::from(!is_run);
        runs += usize::from(is_run && last_run != Some(value));
        last_run = is_run.then_some(value);
    }
    packed as f64 * bits + runs as f64 * (2.0 + bits / 8.0)
}

/// The bytes of DELTA_BINARY_PACKED; `None` unless any deltas of these values fit `most_bits`, wherever pages end.
fn delta_bytes(values: &Stored, most_bits: u32) -> Option<f64> {
    match values {
        Stored::Bits32(words) => {
            vectorised!(sized_deltas(words, |word| (word as i32).into(), most_bits))
        }
        Stored::Bits64(words) => vectorised!(sized_deltas(words, u64::cast_signed, most_bits)),
        Stored::Bytes { .. } => None,
    }
}

#[inline(always)]
fn sized_deltas<W: Copy>(
    words: &[W],
    number: impl Fn(W) -> i64 + Copy,
    most_bits: u32,
) -> Option<f64> {
    let mut bits = 0;
    // The least and the greatest delta of this block and of the one before.
    let mut before = [i64::MAX, i64::MIN];
    for start in (0..words.len().saturating_sub(1)).step_by(DELTA_BLOCK) {
        let block = &words[start..words.len().min(start + DELTA_BLOCK + 1)];
        let (mut least, mut greatest) = (i64::MAX, [i64::MIN; 4]);
        for (quarter, (earlier, later)) in block
            .chunks(DELTA_MINIBLOCK)
            .zip(block[1..].chunks(DELTA_MINIBLOCK))
            .enumerate()
        {
            for (&earlier, &later) in earlier.iter().zip(later) {
                let delta = number(later).saturating_sub(number(earlier));
                least = least.min(delta);
                greatest[quarter] = greatest[quarter].max(delta);
            }
        }
        let widths = greatest.map(|greatest| {
            if greatest < least {
                0
            } else {
                greatest.abs_diff(least).bit_width()
            }
        });
        bits += DELTA_MINIBLOCK as u64 * u64::from(widths.iter().sum::<u32>()) + 8 * 6;
        let own = [least, greatest.into_iter().fold(least, i64::max)];
        // A page's blocks start elsewhere, so each may span two of these.
        let span = own[1]
            .max(before[1])
            .max(0)
            .abs_diff(own[0].min(before[0]).min(0));
        if span.bit_width() > most_bits {
            return None;
        }
        before = own;
    }
    Some(bits as f64 / 8.0)
}
