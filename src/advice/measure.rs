//! What some filters read of a sample that is written in a given order.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::questions::Question;
use crate::layout::Level;
use crate::pruning::{Axis, Extent, NAN, NULL, Page, Position, Slices, Span, Statistics};

/// Fewer sampled rows say too little about a minimum and a maximum, so smaller groups and pages are taken together.
pub const FEWEST_ROWS_OF_A_UNIT: usize = 32;
/// DuckDB gives a column chunk a dictionary if it has this many rows for each distinct value.
const ROWS_PER_DICTIONARY_ENTRY: usize = 5;
/// What a value is taken to need without a dictionary.
const PLAIN_BYTES: usize = 8;

/// The mean over the filters.
#[derive(Clone, Copy)]
pub struct Shares {
    /// The share of the rows that neither row groups nor pages rule out.
    pub rows: f64,
    /// The share of the row groups that are read at all.
    pub groups: f64,
}

/// How DuckDB stores a table or a file, and how that was sampled.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub group_rows: usize,
    /// Where a page ends, as DuckDB counts before it compresses. `None` if there is no page index.
    pub page_bytes: Option<usize>,
    /// One in this many rows is in the sample.
    pub step: usize,
}

impl Sizes {
    /// The sampled rows in a unit of this many rows.
    pub fn sampled(self, rows: usize) -> usize {
        (rows / self.step).max(FEWEST_ROWS_OF_A_UNIT)
    }
}

/// `order` lists the rows of `columns` as they would be written.
pub fn shares_read(
    columns: &[Vec<Position>],
    axes: &[Axis],
    order: &[u32],
    sizes: Sizes,
    questions: &[Question],
) -> Shares {
    let group_rows = sizes.sampled(sizes.group_rows);
    let groups = statistics(columns, order, group_rows);
    let pages_of = |(column, axis): (&Vec<Position>, &Axis)| {
        let page_bytes = sizes.page_bytes.filter(|_| axis.skips_pages());
        page_bytes.map_or_else(Vec::new, |page_bytes| {
            pages(column, order, sizes, page_bytes)
        })
    };
    let pages: Vec<_> = columns.par_iter().zip(axes).map(pages_of).collect();
    shares_of(groups, &pages, questions)
}

/// The same for lindel's own writer, which makes a page of each leaf in every column. `leaves` has the rows of each,
/// and the coarsest unit that starts with it.
pub fn shares_read_of_leaves(
    columns: &[Vec<Position>],
    axes: &[Axis],
    order: &[u32],
    leaves: &[(usize, Level)],
    questions: &[Question],
) -> Shares {
    let mut groups = Vec::new();
    // The group of each page, its first row in that, and its rows.
    let mut pages = Vec::new();
    let mut rest = order;
    for leaves in leaves.chunk_by(|_, &(_, starts)| starts == Level::Page) {
        let group = rest;
        for &(rows, _) in leaves {
            let first_row = (group.len() - rest.len()) as u64;
            pages.push((
                groups.len(),
                first_row,
                rest.split_off(..rows).unwrap_or_default(),
            ));
        }
        groups.push(&group[..group.len() - rest.len()]);
    }
    let pages_of = |(column, axis): (&Vec<Position>, &Axis)| {
        let skipped = pages.iter().filter(|_| axis.skips_pages());
        skipped
            .map(|&(group, first_row, rows)| Page {
                group,
                first_row,
                span: span(column, rows),
            })
            .collect()
    };
    let pages: Vec<_> = columns.par_iter().zip(axes).map(pages_of).collect();
    shares_of(statistics_of(columns, &groups), &pages, questions)
}

fn shares_of(
    groups: Statistics<Position>,
    pages: &[Vec<Page<Position>>],
    questions: &[Question],
) -> Shares {
    let slices = Slices::new(&groups, pages);
    let rows = share_read(&slices.statistics, questions);
    Shares {
        rows,
        groups: share_read(
            &Statistics {
                rows: vec![1; groups.rows.len()],
                ..groups
            },
            questions,
        ),
    }
}

/// The statistics of units of `unit_rows` rows.
pub fn statistics(
    columns: &[Vec<Position>],
    order: &[u32],
    unit_rows: usize,
) -> Statistics<Position> {
    statistics_of(columns, &order.chunks(unit_rows).collect::<Vec<_>>())
}

fn statistics_of(columns: &[Vec<Position>], units: &[&[u32]]) -> Statistics<Position> {
    let spans = |column: &Vec<Position>| units.iter().map(|rows| span(column, rows)).collect();
    let rows = units.iter().map(|rows| rows.len() as u64).collect();
    Statistics {
        rows,
        spans: columns.par_iter().map(spans).collect(),
    }
}

/// The weighted mean share of the rows that the questions read.
pub fn share_read(statistics: &Statistics<Position>, questions: &[Question]) -> f64 {
    let weighted_rows = |Question { scans, weight }: &Question| {
        let read = (0..statistics.rows.len())
            .filter(|&unit| scans.iter().any(|scan| statistics.is_read(unit, scan)));
        weight * read.map(|unit| statistics.rows[unit]).sum::<u64>() as f64
    };
    // They are added up in order, so that the result does not depend on the threads.
    let read: f64 = questions
        .par_iter()
        .map(weighted_rows)
        .collect::<Vec<_>>()
        .iter()
        .sum();
    read / questions
        .iter()
        .map(|question| question.weight)
        .sum::<f64>()
        / statistics.rows.iter().sum::<u64>() as f64
}

/// The pages that COPY makes of one column. The fewer distinct values a group has, the more rows each of its pages holds.
fn pages(
    column: &[Position],
    order: &[u32],
    sizes: Sizes,
    page_bytes: usize,
) -> Vec<Page<Position>> {
    let (mut pages, mut distinct) = (Vec::new(), FxHashSet::default());
    for (group, rows) in order.chunks(sizes.sampled(sizes.group_rows)).enumerate() {
        distinct.clear();
        let has_dictionary = rows.iter().all(|&row| {
            distinct.insert(column[row as usize]);
            distinct.len() <= rows.len() / ROWS_PER_DICTIONARY_ENTRY
        });
        let index_bytes = (distinct.len().max(2) - 1).ilog2() as usize / 8 + 1;
        let page_rows = sizes.sampled(
            page_bytes
                / if has_dictionary {
                    index_bytes
                } else {
                    PLAIN_BYTES
                },
        );
        let page = |(index, rows)| Page {
            group,
            first_row: (index * page_rows) as u64,
            span: span(column, rows),
        };
        pages.extend(rows.chunks(page_rows).enumerate().map(page));
    }
    pages
}

fn span(column: &[Position], rows: &[u32]) -> Span<Position> {
    let (mut min, mut max, mut may_have_nulls) = (NULL, 0, false);
    for position in rows.iter().map(|&row| column[row as usize]) {
        may_have_nulls |= position == NULL;
        (min, max) = (
            min.min(position),
            max.max(if position == NULL { 0 } else { position }),
        );
    }
    let extent = match (min, max) {
        (NULL, _) => Extent::Empty,
        // DuckDB writes no statistics for a unit with a NaN.
        (_, NAN) => Extent::Unknown,
        _ => Extent::Known { min, max },
    };
    Span {
        extent,
        may_have_nulls,
    }
}
