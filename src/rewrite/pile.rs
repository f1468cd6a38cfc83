//! Rows that wait to be written: in memory as long as they all fit, and otherwise spilled.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::intake::Context;
use super::{Host, Spilled, axes};
use crate::error::Result;
use crate::layout::PROFILE_SAMPLE_ROWS;
use crate::model::{Sample, priorities};
use crate::parquet_io::{Batch, Stored};
use crate::pruning::Values;

/// Where a batch stands in the source: its input, its row group or thread there, and its number in that.
pub(super) type Rank = [usize; 3];

/// Batches in the task's schema. Each has one more column, with the number of each row's partition.
pub(super) struct Pile {
    batches: Vec<(Rank, Held)>,
    /// The memory that writing them at once would take.
    pub bytes: usize,
    pub rows_by_partition: FxHashMap<u32, usize>,
    /// Of the task's axes.
    pub sample: Sample,
    /// Above this many bytes, all batches are spilled.
    resident_bytes: usize,
}

/// Where a batch is.
pub(super) enum Held {
    InMemory(Batch),
    Spilled(Box<dyn Spilled>),
}

impl Held {
    /// The batch itself.
    pub fn into_batch(self, host: &dyn Host, context: &Context) -> Result<Batch> {
        host.advance(0)?;
        match self {
            Self::InMemory(batch) => Ok(batch),
            Self::Spilled(spilled) => Ok(Batch::from_bytes(
                &host.reload(&*spilled)?,
                context.physical_types(),
            )),
        }
    }
}

/// The number of each row's partition.
pub(super) fn partitions(batch: &Batch) -> &[u32] {
    match &batch.columns[batch.columns.len() - 1].values {
        Stored::Bits32(numbers) => numbers,
        _ => unreachable!("the last column holds the partitions"),
    }
}

impl Pile {
    /// No rows yet.
    pub fn new(context: &Context, resident_bytes: usize) -> Self {
        let sample = Sample::new(&context.task.axis_types, PROFILE_SAMPLE_ROWS);
        Self {
            batches: Vec::new(),
            bytes: 0,
            rows_by_partition: FxHashMap::default(),
            sample,
            resident_bytes,
        }
    }

    /// The rows of all partitions.
    pub fn rows(&self) -> usize {
        self.rows_by_partition.values().sum()
    }

    /// Takes a batch. What can be is done before the pile is locked.
    pub fn add(
        pile: &std::sync::Mutex<Self>,
        host: &dyn Host,
        context: &Context,
        rank: Rank,
        batch: Batch,
    ) -> Result<()> {
        let axes: Vec<Values> = axes::read(
            context.task.axis_sources.iter().copied(),
            &batch,
            &context.leaves,
        );
        let priorities = priorities(&axes);
        let mut locked = pile.lock()?;
        locked.sample.offer(&axes, &priorities, 0..batch.rows);
        for run in partitions(&batch).chunk_by(u32::eq) {
            *locked.rows_by_partition.entry(run[0]).or_default() += run.len();
        }
        let did_fit = locked.bytes <= locked.resident_bytes;
        locked.bytes += batch.bytes() + batch.rows * context.planning_bytes_of_a_row();
        drop(axes);
        if locked.bytes <= locked.resident_bytes {
            locked.batches.push((rank, Held::InMemory(batch)));
            return Ok(());
        }
        let earlier = if did_fit {
            std::mem::take(&mut locked.batches)
        } else {
            Vec::new()
        };
        drop(locked);
        for (rank, held) in earlier.into_iter().chain([(rank, Held::InMemory(batch))]) {
            let spilled = host.spill(&held.into_batch(host, context)?.to_bytes())?;
            pile.lock()?.batches.push((rank, Held::Spilled(spilled)));
        }
        Ok(())
    }

    /// A copy of the first batches, as many as have `rows` rows if there are so many.
    pub fn first_batches(
        &self,
        host: &dyn Host,
        context: &Context,
        rows: usize,
    ) -> Result<Vec<Batch>> {
        let mut in_order: Vec<_> = self.batches.iter().collect();
        in_order.sort_by_key(|(rank, _)| rank);
        let (mut batches, mut found, mut bytes) = (Vec::new(), 0, 0);
        for (_, held) in in_order {
            let batch = match held {
                Held::InMemory(batch) => batch.clone(),
                Held::Spilled(spilled) => {
                    Batch::from_bytes(&host.reload(&**spilled)?, context.physical_types())
                }
            };
            found += batch.rows;
            bytes += batch.bytes();
            batches.push(batch);
            if found >= rows || bytes >= context.memory_bytes / 8 {
                break;
            }
        }
        Ok(batches)
    }

    /// In the order of the source.
    pub fn into_batches(mut self) -> Vec<Held> {
        self.batches.sort_by_key(|&(rank, _)| rank);
        self.batches.into_iter().map(|(_, held)| held).collect()
    }

    /// All batches in memory, in the order of the source.
    pub fn load(self, host: &dyn Host, context: &Context) -> Result<Vec<Batch>> {
        self.into_batches()
            .into_par_iter()
            .map(|held| held.into_batch(host, context))
            .collect()
    }
}
