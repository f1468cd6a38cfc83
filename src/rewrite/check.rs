//! Reads new files back, and holds their rows against those that came in.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{NewFile, Run};
use crate::bail;
use crate::error::Result;
use crate::parquet_io::{Batch, Footer, GroupReader, Leaf};

/// For each partition, its rows and the sum of their hashes, which does not depend on their order.
#[derive(Default, PartialEq)]
pub(super) struct Checksums(FxHashMap<u32, [u64; 2]>);

impl Checksums {
    /// Counts rows by their partitions and their [`row_hashes`].
    pub fn add(&mut self, partitions: impl Iterator<Item = u32>, hashes: &[u64]) {
        let mut rows = partitions.zip(hashes).peekable();
        while let Some(&(partition, _)) = rows.peek() {
            let [count, sum] = self.0.entry(partition).or_default();
            while let Some((_, hash)) = rows.next_if(|&(own, _)| own == partition) {
                *count += 1;
                *sum = sum.wrapping_add(hash ^ hash >> 32);
            }
        }
    }
}

/// A hash of all values and levels of each row.
pub(super) fn row_hashes(batch: &Batch, leaves: &[Leaf]) -> Vec<u64> {
    let mut hashes = vec![0; batch.rows];
    for (column, leaf) in batch.columns.iter().zip(leaves) {
        column.add_to_hashes(&mut hashes, leaf.max_definition());
    }
    hashes
}

/// Fails unless the files, as the disk has them, hold exactly the rows that were counted.
pub(super) fn read_back(run: &Run, files: &[NewFile], expected: &Checksums) -> Result<()> {
    let leaves = &run.context.leaves;
    let all_leaves = Vec::from_iter(0..leaves.len());
    let found = std::sync::Mutex::new(Checksums::default());
    let read_file = |NewFile {
                         written, number, ..
                     }: &NewFile|
     -> Result<bool> {
        let footer = Footer::read(run.host, &written.path)?;
        if footer.schema.leaf_count() != leaves.len()
            || footer.column_statistics(leaves) != written.columns
        {
            return Ok(false);
        }
        (0..footer.group_rows().len())
            .into_par_iter()
            .try_for_each(|group| -> Result<()> {
                let mut reader = GroupReader::new(run.host, &footer, group, &all_leaves)?;
                while let Some(batch) = reader.next_batch()? {
                    let hashes = row_hashes(&batch, leaves);
                    found.lock()?.add(std::iter::repeat(*number), &hashes);
                    run.host.advance(batch.rows)?;
                }
                Ok(())
            })?;
        Ok(true)
    };
    let have_their_footers = files
        .par_iter()
        .map(read_file)
        .try_reduce(|| true, |a, b| Ok(a && b))?;
    if !have_their_footers || found.into_inner()? != *expected {
        bail!(
            "the rows did not come back the same from the new files, so nothing was changed; check the disk"
        );
    }
    Ok(())
}
