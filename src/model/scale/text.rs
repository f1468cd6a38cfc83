//! Measures strings by the eight bytes after what their two knots share.

use std::borrow::Cow;
use std::cmp::Ordering;

type Text<'a> = Cow<'a, [u8]>;

/// How far `text` lies above the knot `low`, where the next knot is `high`.
#[inline]
pub fn distance(low: &[u8], text: &[u8], high: &[u8]) -> f64 {
    let shared = shared_len(low, high);
    (word(&text[shared..]) - word(&low[shared..])) as f64
}

/// Spares short strings a library call.
#[inline(always)]
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let wide = |text: &[u8]| u128::from(word(text)) << 64 | text.len() as u128;
    if a.len().max(b.len()) <= 8 {
        wide(a).cmp(&wide(b))
    } else {
        a.cmp(b)
    }
}

/// The length of the prefix that two strings share.
pub fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let words = a
        .as_chunks::<8>()
        .0
        .iter()
        .zip(b.as_chunks::<8>().0)
        .take_while(|(a, b)| a == b)
        .count();
    words * 8
        + a.iter()
            .zip(b)
            .skip(words * 8)
            .take_while(|(a, b)| a == b)
            .count()
}

/// The first eight bytes, padded with zeros, as a number that sorts as they do.
#[inline(always)]
pub fn word(text: &[u8]) -> u64 {
    // Reads that overlap take several lengths with one branch.
    let text = &text[..text.len().min(8)];
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_be_bytes(first)) << 32
                | u64::from(u32::from_be_bytes(last)) << (64 - 8 * text.len())
        }
        _ if text.is_empty() => 0,
        _ => [0, text.len() / 2, text.len() - 1]
            .iter()
            .fold(0, |word, &at| word | u64::from(text[at]) << (56 - 8 * at)),
    }
}

/// Knots below and above `distinct`, which ascends, from the nearest outwards. Later values, such as serial numbers,
/// tend to part from the fitted ones near the end of the prefix that those share.
pub fn tails<'a>(distinct: &[Text]) -> [Vec<Text<'a>>; 2] {
    let (first, last) = (&distinct[0], &distinct[distinct.len() - 1]);
    let shared = shared_len(first, last);
    let prefixes = |text: &[u8], suffix: &[u8]| {
        let lengths = (shared.saturating_sub(6)..text.len().min(shared + 10))
            .rev()
            .chain([0]);
        lengths
            .map(|len| [&text[..len], suffix].concat().into())
            .collect()
    };
    [prefixes(first, &[]), prefixes(last, &[u8::MAX])]
}
