//! Tries layouts on a sample of a table, to tell what the user's filters would read of each.
//!
//! The sample is a scale model. It has one row in `step`, and its row groups and pages are smaller by as much, so there
//! are as many of them as in the table. It is put in each order in turn, and the filters are held against the minima
//! and maxima that result. A table of a few million rows is its own sample.

mod measure;
mod order_by;
mod questions;

use std::io;
use std::sync::Arc;

pub use measure::Shares;
use measure::{Sizes, shares_read, shares_read_of_leaves};
use rayon::prelude::*;

use crate::layout::{Collector, Layout, Level, Levels, Planner, Points, Profile, Tally, stride};
use crate::pruning::{Example, Position};

/// The sample has at most this many positions. It is held twice while it is planned.
const MOST_POSITIONS: usize = 1 << 25;
const MOST_ROWS: usize = 1 << 22;

/// The `DATA_PAGE_SIZE_LIMIT` of the COPY that writes the sorted rows.
pub const COPY_PAGE_BYTES: usize = 4096;
/// COPY fills row groups a vector at a time.
const VECTOR_ROWS: usize = 2048;

/// The sampled rows of one batch.
pub struct SampledBatch {
    /// Where the batch starts in the table.
    pub first_row: i64,
    /// The positions of the rows on each of the profile's axes.
    pub columns: Vec<Vec<Position>>,
}

/// What to try.
pub struct Trial<'a> {
    pub profile: &'a Arc<Profile>,
    /// On the profile's axes.
    pub examples: &'a [Example],
    /// The rows of the groups and of the pages that `lindel_write` would write.
    pub group_rows: usize,
    pub page_rows: usize,
    /// The rows of the groups that the table has now, if it is to be measured as it lies.
    pub present_group_rows: Option<usize>,
    pub threads: usize,
}

/// What the filters would read.
pub struct Advice {
    pub as_it_lies: Option<Shares>,
    /// The best axes to sort by, unless none can be sorted by.
    pub sorted: Option<(Vec<usize>, Shares)>,
    pub learnt: Shares,
}

/// One row in this many is to be sampled. It is a power of two, and so divides the rows of groups and pages.
pub fn sampling_step(profile: &Profile) -> usize {
    let most_rows = MOST_ROWS.min(MOST_POSITIONS / stride(profile.scales.len()));
    (profile.tally.rows as usize)
        .div_ceil(most_rows)
        .next_power_of_two()
}

/// Rounds the rows of a group up to a size that COPY keeps on any number of threads.
pub fn copy_group_rows(rows: usize) -> usize {
    if rows <= VECTOR_ROWS {
        VECTOR_ROWS
    } else {
        rows.next_multiple_of(2 * VECTOR_ROWS)
    }
}

impl Trial<'_> {
    /// There is at least one batch, and none is empty.
    pub fn run(&self, mut batches: Vec<SampledBatch>) -> io::Result<Advice> {
        batches.sort_by_key(|batch| batch.first_row);
        let (step, axes) = (sampling_step(self.profile), &self.profile.workload.axes);
        let layout = self.plan(&batches, step)?;
        let keys_of = |batch: &SampledBatch| {
            layout.keys_of_positions(&one_partition(batch), batch.columns.clone())
        };
        let sort_keys: Vec<u32> = batches.iter().flat_map(keys_of).collect();
        let leaves: Vec<(usize, Level)> = layout.leaves().collect();
        let column = |axis| {
            batches
                .iter()
                .flat_map(|batch: &SampledBatch| &batch.columns[axis])
                .copied()
                .collect()
        };
        let columns: Vec<Vec<Position>> = (0..axes.len()).map(column).collect();
        drop(batches);

        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads)
            .build()
            .map_err(io::Error::other)?;
        Ok(pool.install(|| {
            let questions = questions::in_positions(self.examples, &self.profile.scales, &columns);
            let measure =
                |order: &[u32], sizes| shares_read(&columns, axes, order, sizes, &questions);
            let copied = Sizes {
                group_rows: copy_group_rows(self.group_rows),
                page_bytes: Some(COPY_PAGE_BYTES),
                step,
            };
            let as_it_lies = self.present_group_rows.map(|group_rows| {
                measure(
                    &Vec::from_iter(0..sort_keys.len() as u32),
                    Sizes {
                        group_rows,
                        page_bytes: None,
                        step,
                    },
                )
            });
            let sorted = order_by::best(&columns, axes, copied, &questions).map(|sort_axes| {
                let shares = measure(&order_by::order(&columns, &sort_axes), copied);
                (sort_axes, shares)
            });
            let mut learnt_order = Vec::from_iter(0..sort_keys.len() as u32);
            learnt_order.par_sort_by_key(|&row| sort_keys[row as usize]);
            Advice {
                as_it_lies,
                sorted,
                learnt: shares_read_of_leaves(&columns, axes, &learnt_order, &leaves, &questions),
            }
        }))
    }

    /// Plans the sample as `lindel_write` would plan the table.
    fn plan(&self, batches: &[SampledBatch], step: usize) -> io::Result<Layout> {
        let levels = Levels::of_writer(usize::MAX, self.group_rows, self.page_rows);
        let levels = levels.of_sample(step, measure::FEWEST_ROWS_OF_A_UNIT);
        let mut collector =
            Collector::new(Planner::new(self.profile.clone(), levels, self.threads));
        for batch in batches {
            let points = Points::from_columns(&batch.columns);
            collector.add(&one_partition(batch), &points, 0..points.len());
        }
        Layout::from_bytes(&collector.finish(Tally::default())?).map_err(io::Error::other)
    }
}

fn one_partition(batch: &SampledBatch) -> Vec<u64> {
    vec![0; batch.columns[0].len()]
}
