//! Plans the rows that are in memory, and sends each to its page. That takes one pass, where a sort would take many.

use std::ops::Range;

use rayon::prelude::*;

use super::output::Output;
use super::pile::{Pile, partitions};
use super::split::Files;
use super::{Run, axes, page_order};
use crate::error::Result;
use crate::layout::{Collector, Layout, Level, Levels, Planner, Points, Tally};
use crate::parquet_io::{Batch, RowId};

/// The rows that would make a last file of less than this share of the size go to the others instead.
const SMALLEST_LAST_FILE: f64 = 0.2;

/// A row group that is yet to be encoded.
pub(super) struct Group {
    pub partition: u32,
    pub starts_file: bool,
    /// Its part of the ordered rows.
    pub rows: Range<usize>,
}

impl Run<'_> {
    /// The rows of a batch as points on the profile's axes.
    pub(super) fn points(&self, batch: &Batch) -> Points {
        let sources = self
            .kept
            .iter()
            .map(|&axis| self.context.task.axis_sources[axis]);
        self.profile
            .points(&axes::read(sources, batch, &self.context.leaves))
    }

    /// Writes a pile that fits in memory.
    pub(super) fn write_at_once(
        &self,
        pile: Pile,
        file_rows: usize,
        files: Files,
        output: &mut Output,
    ) -> Result<()> {
        let Some(&largest_partition) = pile.rows_by_partition.values().max() else {
            return if files == Files::Start {
                output.end_file()
            } else {
                Ok(())
            };
        };
        let levels = self.levels(
            largest_partition,
            if files == Files::Own {
                file_rows
            } else {
                usize::MAX
            },
        );
        let batches = pile.load(self.host, self.context)?;
        let points: Vec<Points> = batches.par_iter().map(|batch| self.points(batch)).collect();
        let partitions_of = |batch: &Batch| {
            partitions(batch)
                .iter()
                .map(|&partition| u64::from(partition))
                .collect::<Vec<_>>()
        };

        let mut collector = Collector::new(Planner::new(self.profile.clone(), levels, 1));
        for (batch, points) in batches.iter().zip(&points) {
            collector.add(&partitions_of(batch), points, 0..batch.rows);
        }
        self.host.advance(0)?;
        let layout = Layout::from_bytes(&collector.finish(Tally::default())?)?;
        self.host.advance(0)?;

        let leaves: Vec<Vec<u32>> = (batches.par_iter().zip(&points))
            .map(|(batch, points)| layout.leaves_of(&partitions_of(batch), points))
            .collect();
        let (mut rows, pages) = distribute(&layout, leaves);
        page_order::apply(
            self.context,
            &batches,
            &points,
            self.kept.len(),
            &mut rows,
            &pages,
        );
        drop(points);

        let mut groups: Vec<Group> = Vec::new();
        for (page, (_, starts)) in pages.into_iter().zip(layout.leaves()) {
            match groups.last_mut() {
                Some(group) if starts == Level::Page => group.rows.end = page.end,
                _ => {
                    let RowId { batch, row } = rows[page.start];
                    let starts_file = starts == Level::File && files != Files::Continue;
                    groups.push(Group {
                        partition: partitions(&batches[batch as usize])[row as usize],
                        starts_file,
                        rows: page,
                    });
                }
            }
        }
        output.write(&batches, &rows, &groups)
    }

    /// For partitions of up to `rows` rows.
    fn levels(&self, rows: usize, file_rows: usize) -> Levels {
        let sizes = self.context.task.sizes;
        let (groups, per_file) = (
            rows.div_ceil(sizes.group_rows),
            (file_rows.saturating_add(sizes.group_rows / 2) / sizes.group_rows).max(1),
        );
        let is_last_small = groups > per_file
            && ((groups % per_file) as f64) < SMALLEST_LAST_FILE * per_file as f64;
        let per_file = if is_last_small {
            groups.div_ceil(groups / per_file)
        } else {
            per_file
        };
        Levels::of_writer(per_file, sizes.group_rows, sizes.page_rows)
    }
}

/// A counting sort by leaf. Returns all rows in their new order, and the range of each page among them.
fn distribute(layout: &Layout, leaves: Vec<Vec<u32>>) -> (Vec<RowId>, Vec<Range<usize>>) {
    let (mut pages, mut end) = (Vec::new(), 0);
    for (rows, _) in layout.leaves() {
        pages.push(end..end + rows);
        end += rows;
    }
    let mut free = pages.clone();
    let mut rows = vec![RowId::default(); end];
    for (batch, leaves) in (0..).zip(leaves) {
        for (row, leaf) in (0..).zip(leaves) {
            // So no page can be left with a gap either: there are as many rows as places.
            rows[free[leaf as usize]
                .next()
                .expect("the planner counted this row")] = RowId { batch, row };
        }
    }
    (rows, pages)
}
