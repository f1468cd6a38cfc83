//! Deals a pile that is too large for memory out into parts that fit, which are then written one after another.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Run;
use super::output::Output;
use super::pile::{Pile, partitions};
use crate::error::Result;
use crate::layout::{Collector, Layout, Level, Levels, Planner, Tally};
use crate::parquet_io::{Batch, Column, Leaf, RowId};
use crate::pruning::Values;

/// The most parts of one pass. Each has a buffer, and a share of the sample to place its cuts by.
const MOST_PARTS: usize = 128;
/// A part is meant to fill this share of the memory. Cuts from a sample miss by a tenth.
const FILLED_SHARE: f64 = 0.7;

/// How the rows of a pile relate to files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Files {
    /// They make files of their own, as many as their size calls for.
    Own,
    /// They are the first part of one file.
    Start,
    /// They go on with the file before them.
    Continue,
}

/// Sends each row to its part.
enum Dealer {
    ByPartition(FxHashMap<u32, u32>),
    ByCuts(Box<Layout>),
}

/// The rows of a part that are yet to be spilled together, and how many batches were before them.
type Buffer = Mutex<(Option<Batch>, usize)>;

impl Run<'_> {
    /// Writes a pile, in parts if need be.
    pub(super) fn write_pile(
        &self,
        pile: Pile,
        file_rows: usize,
        files: Files,
        output: &mut Output,
    ) -> Result<()> {
        let rows = pile.rows();
        if pile.bytes <= self.context.memory_bytes || rows == 1 {
            return self.write_at_once(pile, file_rows, files, output);
        }
        let wanted =
            ((pile.bytes as f64 / (FILLED_SHARE * self.context.memory_bytes as f64)).ceil()
                as usize)
                .min(rows);
        let (dealer, parts) = match pile.rows_by_partition.len() {
            1 => self.plan_cuts(&pile, wanted, file_rows, files)?,
            _ => self.pack_partitions(&pile, wanted),
        };
        for (part, files) in self
            .deal(pile, &dealer, parts.len())?
            .into_iter()
            .zip(parts)
        {
            match part.rows() {
                // No cut could part these rows.
                own if own == rows => self.write_at_once(part, file_rows, files, output)?,
                _ => self.write_pile(part, file_rows, files, output)?,
            }
        }
        Ok(())
    }

    /// Small partitions share a part, and a large one has its own.
    fn pack_partitions(&self, pile: &Pile, wanted: usize) -> (Dealer, Vec<Files>) {
        let part_rows = pile.rows() / wanted.clamp(2, MOST_PARTS / 2);
        let mut sizes = Vec::from_iter(&pile.rows_by_partition);
        sizes.sort_unstable_by_key(|&(&partition, _)| &self.context.partitions[partition as usize]);
        let (mut part_of, mut part, mut filled) = (FxHashMap::default(), 0, 0);
        for (&partition, &rows) in sizes {
            if filled > 0 && filled + rows > part_rows {
                part += 1;
                filled = 0;
            }
            filled += rows;
            part_of.insert(partition, part);
        }
        (
            Dealer::ByPartition(part_of),
            vec![Files::Own; part as usize + 1],
        )
    }

    /// Plans the top cuts of one partition on its sample: first between files, and then within each if it is too large.
    fn plan_cuts(
        &self,
        pile: &Pile,
        wanted: usize,
        file_rows: usize,
        files: Files,
    ) -> Result<(Dealer, Vec<Files>)> {
        let file_count = if files == Files::Own {
            pile.rows().div_ceil(file_rows)
        } else {
            1
        };
        let outer = file_count.min(wanted).min(MOST_PARTS);
        let inner = match wanted.div_ceil(file_count) {
            inner if file_count == 1 => inner.min(MOST_PARTS),
            inner if file_count * inner <= MOST_PARTS => inner,
            _ => 1,
        };
        let sample = pile.sample.axes();
        let points = self.profile.points(&Vec::from_iter(
            self.kept.iter().map(|&axis| Values::clone(&sample[axis])),
        ));
        let part_points = points.len().div_ceil(outer * inner);
        let mut collector = Collector::new(Planner::new(
            self.profile.clone(),
            Levels::equal(inner, part_points, part_points),
            1,
        ));
        collector.add(&vec![0; points.len()], &points, 0..points.len());
        let layout = Layout::from_bytes(&collector.finish(Tally::default())?)?;
        let files_of = |(index, (_, starts)): (usize, (usize, Level))| match (files, starts) {
            (Files::Own, _) if inner == 1 => Files::Own,
            (Files::Start | Files::Continue, _) if index == 0 => files,
            (Files::Own, Level::File) => Files::Start,
            _ => Files::Continue,
        };
        let parts = layout.leaves().enumerate().map(files_of).collect();
        Ok((Dealer::ByCuts(layout.into()), parts))
    }

    /// One pass over the pile, which is freed as it goes. All parts are spilled.
    fn deal(&self, pile: Pile, dealer: &Dealer, count: usize) -> Result<Vec<Pile>> {
        let parts: Vec<Mutex<Pile>> = (0..count)
            .map(|_| Pile::new(self.context, 0).into())
            .collect();
        let buffers: Vec<Buffer> = (0..count).map(|_| Buffer::default()).collect();
        let buffer_bytes = (self.context.memory_bytes / 2 / count).min(8 << 20);
        let max_definitions: Vec<i16> = self
            .context
            .leaves
            .iter()
            .map(Leaf::max_definition)
            .chain([0])
            .collect();
        let spill = |part: usize, number: usize, batch| {
            Pile::add(&parts[part], self.host, self.context, [0, 0, number], batch)
        };
        let deal_batch = |batch: Batch| {
            let mut rows = vec![Vec::new(); count];
            for (row, part) in (0..).zip(self.parts_of(dealer, &batch)) {
                rows[part as usize].push(RowId { batch: 0, row });
            }
            for (part, rows) in rows.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
                let columns = batch
                    .columns
                    .iter()
                    .zip(&max_definitions)
                    .map(|(column, &max)| Column::gather(&[column], rows, max));
                let dealt = Batch {
                    rows: rows.len(),
                    columns: columns.collect(),
                };
                let mut buffer = buffers[part].lock()?;
                match &mut buffer.0 {
                    Some(held) => held.append(&dealt, &max_definitions),
                    empty => *empty = Some(dealt),
                }
                if let Some(full) = buffer.0.take_if(|held| held.bytes() >= buffer_bytes) {
                    buffer.1 += 1;
                    let number = buffer.1;
                    drop(buffer);
                    spill(part, number, full)?;
                }
            }
            Ok(())
        };

        // Each thread takes the next batch, which keeps the order of the source nearly.
        let batches: Vec<_> = pile
            .into_batches()
            .into_iter()
            .map(|held| Mutex::new(Some(held)))
            .collect();
        let next = AtomicUsize::new(0);
        (0..rayon::current_num_threads())
            .into_par_iter()
            .try_for_each(|_| -> Result<()> {
                while let Some(slot) = batches.get(next.fetch_add(1, Relaxed)) {
                    let held = slot.lock()?.take().expect("each is taken once");
                    let dealt: Result<()> = held
                        .into_batch(self.host, self.context)
                        .and_then(deal_batch);
                    dealt.inspect_err(|_| next.store(batches.len(), Relaxed))?;
                }
                Ok(())
            })?;
        for (part, buffer) in buffers.into_iter().enumerate() {
            buffer
                .into_inner()?
                .0
                .map_or(Ok(()), |rest| spill(part, usize::MAX, rest))?;
        }
        parts
            .into_iter()
            .map(|part| Ok(part.into_inner()?))
            .collect()
    }

    fn parts_of(&self, dealer: &Dealer, batch: &Batch) -> Vec<u32> {
        match dealer {
            Dealer::ByPartition(part_of) => partitions(batch)
                .iter()
                .map(|partition| part_of[partition])
                .collect(),
            Dealer::ByCuts(layout) => layout.leaves_of(&vec![0; batch.rows], &self.points(batch)),
        }
    }
}
