//! The order of the rows inside each page, chosen by what it does to the size of all columns.
//!
//! Rows arrive in the order of the source, which suits the columns that the source was sorted by, such as a time or an
//! id. Sorting by a column instead gives that one runs and small deltas, and scrambles those. A few pages are tried in
//! each order, and the smallest wins.

use std::ops::Range;

use rayon::prelude::*;

use super::intake::Context;
use crate::layout::Points;
use crate::parquet_io::writer::encoding::page_bytes;
use crate::parquet_io::{Batch, Column, RowId, Stored};

/// One in this many pages is tried, but at least one and at most [`MOST_TRIED_PAGES`].
const PAGES_PER_TRIED_PAGE: usize = 64;
const MOST_TRIED_PAGES: usize = 8;
/// The leaves that are measured, and those of them that are tried as keys beside the axes.
const MOST_MEASURED_LEAVES: usize = 64;
const MOST_LEAF_KEYS: usize = 4;
/// Each key to sort by takes time, and has to save this share of the bytes.
const LEAST_SAVING: f64 = 0.02;
const MOST_KEYS: usize = 2;

/// What the rows of a page can be sorted by.
#[derive(Clone, Copy, PartialEq)]
enum Key {
    Axis(usize),
    Leaf(usize),
}

/// The rows that are in memory.
struct Rows<'a> {
    context: &'a Context,
    batches: &'a [Batch],
    points: &'a [Points],
}

/// Puts the rows of each page, which are in the order of the source, in the best order.
pub(super) fn apply(
    context: &Context,
    batches: &[Batch],
    points: &[Points],
    axes: usize,
    rows: &mut [RowId],
    pages: &[Range<usize>],
) {
    let all = Rows {
        context,
        batches,
        points,
    };
    // Whoever names one column expects the rows to be sorted by it.
    let keys = if axes == 1 {
        vec![Key::Axis(0)]
    } else {
        all.best_keys(axes, rows, pages)
    };
    let mut rest = rows;
    let pages: Vec<&mut [RowId]> = pages
        .iter()
        .filter_map(|page| rest.split_off_mut(..page.len()))
        .collect();
    pages.into_par_iter().for_each(|page| all.sort(page, &keys));
}

impl Rows<'_> {
    /// Adds keys one at a time, each the one that saves most.
    fn best_keys(&self, axes: usize, rows: &[RowId], pages: &[Range<usize>]) -> Vec<Key> {
        let count = (pages.len() / PAGES_PER_TRIED_PAGE).clamp(1, MOST_TRIED_PAGES);
        let longest = |pages: &[Range<usize>]| {
            pages[pages.len() / 2..]
                .iter()
                .rev()
                .max_by_key(|page| page.len())
                .cloned()
        };
        let tried: Vec<&[RowId]> = pages
            .chunks(pages.len().div_ceil(count))
            .filter_map(longest)
            .map(|page| &rows[page])
            .collect();
        let leaves = &self.context.leaves;
        let flat: Vec<usize> = (0..leaves.len())
            .filter(|&leaf| !leaves[leaf].is_in_list())
            .collect();
        let measured: Vec<usize> = flat
            .iter()
            .copied()
            .step_by(flat.len().div_ceil(MOST_MEASURED_LEAVES).max(1))
            .collect();
        let sizes = |keys: &[Key]| self.sizes(&tried, &measured, keys);

        let as_it_came = sizes(&[]);
        let is_number = |&(leaf, _): &(&usize, &f64)| {
            !matches!(self.batches[0].columns[*leaf].values, Stored::Bytes { .. })
        };
        let mut numbers: Vec<(&usize, &f64)> =
            measured.iter().zip(&as_it_came).filter(is_number).collect();
        numbers.retain(|&(&leaf, _)| {
            !self
                .context
                .task
                .axis_sources
                .contains(&super::AxisSource::Leaf(leaf))
        });
        numbers.sort_by(|a, b| b.1.total_cmp(a.1));
        let largest = numbers
            .iter()
            .take(MOST_LEAF_KEYS)
            .map(|&(&leaf, _)| Key::Leaf(leaf));
        let candidates: Vec<Key> = (0..axes).map(Key::Axis).chain(largest).collect();

        let (mut keys, mut size) = (Vec::new(), as_it_came.iter().sum::<f64>());
        while keys.len() < MOST_KEYS {
            let with = |&key: &Key| {
                (
                    sizes(&[&keys[..], &[key]].concat()).iter().sum::<f64>(),
                    key,
                )
            };
            let tried: Vec<(f64, Key)> = candidates
                .par_iter()
                .filter(|key| !keys.contains(key))
                .map(with)
                .collect();
            match tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((smaller, key)) if smaller < (1.0 - LEAST_SAVING) * size => {
                    keys.push(key);
                    size = smaller;
                }
                _ => break,
            }
        }
        keys
    }

    /// The bytes of each of some leaves in these pages, once they are sorted.
    fn sizes(&self, pages: &[&[RowId]], leaves: &[usize], keys: &[Key]) -> Vec<f64> {
        let mut pages: Vec<Vec<RowId>> = pages.iter().map(|page| page.to_vec()).collect();
        pages.iter_mut().for_each(|page| self.sort(page, keys));
        let size = |&index: &usize| {
            let leaf = &self.context.leaves[index];
            let sources: Vec<&Column> = self
                .batches
                .iter()
                .map(|batch| &batch.columns[index])
                .collect();
            let of_page = |page: &Vec<RowId>| {
                page_bytes(
                    leaf,
                    &Column::gather(&sources, page, leaf.max_definition())
                        .present_values(leaf.max_definition()),
                )
            };
            pages.iter().map(of_page).sum()
        };
        leaves.iter().map(size).collect()
    }

    /// Rows with equal keys keep their order.
    fn sort(&self, page: &mut [RowId], keys: &[Key]) {
        let place_bits = page.len().bit_width();
        for &key in keys.iter().rev() {
            let mut words: Vec<u64> = page.iter().map(|&row| self.key(key, row)).collect();
            let least = words.iter().copied().min().unwrap_or(0);
            let spread = words.iter().fold(0, |spread, word| spread | (word - least));
            // Each word becomes as many of a key's top bits as fit, and the row's place.
            let dropped = (spread.bit_width() + place_bits).saturating_sub(u64::BITS);
            for (place, word) in (0..).zip(&mut words) {
                *word = (*word - least) >> dropped << place_bits | place;
            }
            words.sort_unstable();
            let before = page.to_vec();
            for (row, word) in page.iter_mut().zip(words) {
                *row = before[(word & ((1 << place_bits) - 1)) as usize];
            }
        }
    }

    /// Numbers count as signed integers. That is not the order of negative floats, but keeps them as close together.
    #[inline(always)]
    fn key(&self, key: Key, RowId { batch, row }: RowId) -> u64 {
        match key {
            Key::Axis(axis) => self.points[batch as usize].get(row as usize)[axis].into(),
            Key::Leaf(leaf) => match &self.batches[batch as usize].columns[leaf].values {
                Stored::Bits32(words) => (words[row as usize] ^ 1 << 31).into(),
                Stored::Bits64(words) => words[row as usize] ^ 1 << 63,
                Stored::Bytes { .. } => 0,
            },
        }
    }
}
