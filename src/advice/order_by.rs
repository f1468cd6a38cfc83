//! Searches for the plain ORDER BY that lets the filters skip most.
//!
//! ```text
//! start with the empty list
//! while the best list gets better:
//!     put each further column at each place in each of the best few lists
//! ```
//!
//! A column with few values is of little use alone, but may be well worth putting in front of another.

use rayon::prelude::*;

use super::measure::{Sizes, share_read, statistics};
use super::questions::Question;
use crate::pruning::{Axis, Part, Position};

/// The positions on this many axes fit in one sort key.
const MOST_COLUMNS: usize = 4;
/// This many lists are extended in each round.
const BEAM_WIDTH: usize = 3;
/// Lists are compared on this many rows, in at most this many units.
const COMPARED_ROWS: usize = 1 << 15;
const MOST_UNITS: usize = 256;
/// A longer list has to read less than this share of what the shorter one does.
const WORTH_A_COLUMN: f64 = 0.99;

/// The axes to sort by. `None` if all are those of geometries, which have no order.
pub fn best(
    columns: &[Vec<Position>],
    axes: &[Axis],
    sizes: Sizes,
    questions: &[Question],
) -> Option<Vec<usize>> {
    let rows = columns[0].len();
    let chosen = fastrand::Rng::with_seed(0).choose_multiple(0..rows, COMPARED_ROWS.min(rows));
    let columns: Vec<Vec<Position>> = columns
        .iter()
        .map(|column| chosen.iter().map(|&row| column[row]).collect())
        .collect();
    // A column with few values has one byte for each in its pages.
    let units = rows
        .div_ceil(sizes.sampled(sizes.group_rows.min(sizes.page_bytes.unwrap_or(usize::MAX))))
        .min(MOST_UNITS);
    let rated = |list: Vec<usize>| {
        (
            share_read(
                &statistics(
                    &columns,
                    &order(&columns, &list),
                    chosen.len().div_ceil(units),
                ),
                questions,
            ),
            list,
        )
    };

    let sortable: Vec<usize> = (0..axes.len())
        .filter(|&axis| axes[axis].part == Part::Value)
        .collect();
    let mut beam = vec![(f64::INFINITY, Vec::new())];
    for _ in 0..MOST_COLUMNS {
        let mut lists: Vec<Vec<usize>> = beam
            .iter()
            .flat_map(|(_, list)| longer_lists(list, &sortable))
            .collect();
        lists.sort_unstable();
        lists.dedup();
        let mut longer: Vec<(f64, Vec<usize>)> = lists.into_par_iter().map(rated).collect();
        longer.sort_by(|a, b| a.0.total_cmp(&b.0));
        longer.truncate(BEAM_WIDTH);
        if longer
            .first()
            .is_none_or(|(share, _)| *share >= WORTH_A_COLUMN * beam[0].0)
        {
            break;
        }
        beam = longer;
    }
    Some(beam.swap_remove(0).1).filter(|list| !list.is_empty())
}

/// The rows, sorted by at most [`MOST_COLUMNS`] axes.
pub fn order(columns: &[Vec<Position>], sort_axes: &[usize]) -> Vec<u32> {
    let key = |&row: &u32| {
        sort_axes.iter().fold(0, |key, &axis| {
            key << 32 | u128::from(columns[axis][row as usize])
        })
    };
    let mut rows = Vec::from_iter(0..columns[0].len() as u32);
    rows.par_sort_by_cached_key(key);
    rows
}

/// The list with one more of the axes, at any place.
fn longer_lists(list: &[usize], axes: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let further = axes.iter().filter(|axis| !list.contains(axis));
    further.flat_map(move |&axis| {
        (0..=list.len()).map(move |place| [&list[..place], &[axis], &list[place..]].concat())
    })
}
