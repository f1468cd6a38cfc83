//! Encodes row groups on all threads, and writes them into their files in order.

use rayon::prelude::*;

use super::Run;
use super::pile::Pile;
use super::place::Group;
use crate::dataset::record::{self, Record};
use crate::error::Result;
use crate::parquet_io::writer::{Chunk, ChunkEncoder, FileWriter, Written};
use crate::parquet_io::{Batch, Column, RowId};

/// The bytes that a row takes in a file are measured on this many.
const MEASURED_ROWS: usize = 16_384;
/// While one wave of row groups is written, the next is encoded. A wave has at least these rows, and so many column
/// chunks for each thread.
const WAVE_ROWS: usize = 1 << 19;
const WAVE_CHUNKS_PER_THREAD: usize = 8;

/// A file that is complete, but not yet in its place.
pub struct NewFile {
    /// Its folder, such as `year=2024/month=3`; empty if there are no partitions.
    pub partition: String,
    pub written: Written,
    /// That of its partition.
    pub(super) number: u32,
}

/// The files of a task.
pub(super) struct Output<'a> {
    run: &'a Run<'a>,
    prefix: &'a str,
    /// With the number of its partition.
    open: Option<(FileWriter, u32)>,
    files: Vec<NewFile>,
}

impl<'a> Output<'a> {
    /// The paths of the files will be `prefix` and a number.
    pub fn new(run: &'a Run<'a>, prefix: &'a str) -> Self {
        Self {
            run,
            prefix,
            open: None,
            files: Vec::new(),
        }
    }

    /// The rows that fill a file, going by the first ones.
    pub fn file_rows(&self, pile: &Pile) -> Result<usize> {
        let Run { host, context, .. } = *self.run;
        let Some(file_bytes) = context
            .task
            .sizes
            .file_bytes
            .filter(|&bytes| bytes < pile.bytes as u64)
        else {
            return Ok(usize::MAX);
        };
        let wanted = MEASURED_ROWS.min(context.task.sizes.group_rows);
        let batches = pile.first_batches(host, context, wanted)?;
        let rows_of =
            |(batch, own): (u32, &Batch)| (0..own.rows as u32).map(move |row| RowId { batch, row });
        let rows: Vec<RowId> = (0..).zip(&batches).flat_map(rows_of).take(wanted).collect();
        let chunks = encode(self.run, &by_leaf(&batches), &rows)?;
        let row_bytes = chunks.iter().map(Chunk::bytes).sum::<usize>() as f64 / rows.len() as f64;
        Ok(((file_bytes as f64 / row_bytes) as usize).max(context.task.sizes.group_rows))
    }

    /// Adds row groups, each a range of `rows`.
    pub fn write(&mut self, batches: &[Batch], rows: &[RowId], mut groups: &[Group]) -> Result<()> {
        let run = self.run;
        let columns = by_leaf(batches);
        let fewest_groups = (WAVE_CHUNKS_PER_THREAD * rayon::current_num_threads())
            .div_ceil(run.context.leaves.len());
        let mut encoded = Vec::new();
        while !(groups.is_empty() && encoded.is_empty()) {
            let len =
                groups.partition_point(|group| group.rows.start < groups[0].rows.start + WAVE_ROWS);
            let wave = groups
                .split_off(..len.max(fewest_groups).min(groups.len()))
                .unwrap_or_default();
            let encode_group = |group: &Group| {
                let chunks = encode(run, &columns, &rows[group.rows.clone()])?;
                run.host.advance(group.rows.len()).map(|()| chunks)
            };
            let (written, next) = rayon::join(
                || {
                    encoded
                        .into_iter()
                        .try_for_each(|(group, chunks)| self.add_group(group, chunks))
                },
                || {
                    wave.par_iter()
                        .map(|group| Ok((group, encode_group(group)?)))
                        .collect::<Result<Vec<_>>>()
                },
            );
            encoded = written.and(next)?;
        }
        Ok(())
    }

    fn add_group(&mut self, group: &Group, chunks: Vec<Chunk>) -> Result<()> {
        if group.starts_file {
            self.end_file()?;
        }
        self.open_file(group.partition)?.add_group(chunks)
    }

    fn open_file(&mut self, partition: u32) -> Result<&mut FileWriter> {
        if self.open.is_none() {
            let task = &self.run.context.task;
            let path = format!("{}{}", self.prefix, self.files.len());
            self.open = Some((
                FileWriter::new(self.run.host, path, &task.schema, &task.encoding)?,
                partition,
            ));
        }
        Ok(&mut self.open.as_mut().expect("it was just opened").0)
    }

    /// The next row group starts another file.
    pub fn end_file(&mut self) -> Result<()> {
        let Some((writer, number)) = self.open.take() else {
            return Ok(());
        };
        let context = self.run.context;
        let task = &context.task;
        let partition = context
            .partitions
            .get(number as usize)
            .cloned()
            .unwrap_or_default();
        let (mut keys, settled) = task
            .own_keys
            .get(&partition)
            .cloned()
            .unwrap_or_else(|| (task.keys.clone(), None));
        let mut record = Record::new(
            self.run.profile.workload.clone(),
            task.settings.clone(),
            format!("{}-{number}", task.run),
        );
        record.settled = settled;
        keys.own.insert(record::KEY.into(), record.to_json().into());
        let written = writer.finish(&task.schema, &context.leaves, &keys)?;
        self.files.push(NewFile {
            partition,
            written,
            number,
        });
        Ok(())
    }

    /// All files, in their order.
    pub fn finish(mut self) -> Result<Vec<NewFile>> {
        if self.files.is_empty() && self.run.context.task.keeps_empty_file {
            self.open_file(0)?;
        }
        self.end_file()?;
        Ok(self.files)
    }
}

/// For each leaf, its column in each batch.
fn by_leaf(batches: &[Batch]) -> Vec<Vec<&Column>> {
    let leaves = batches.first().map_or_default(|batch| batch.columns.len());
    (0..leaves)
        .map(|leaf| batches.iter().map(|batch| &batch.columns[leaf]).collect())
        .collect()
}

/// The chunks of a row group of these rows.
fn encode(run: &Run, columns: &[Vec<&Column>], rows: &[RowId]) -> Result<Vec<Chunk>> {
    let context = run.context;
    let task = &context.task;
    let encode_leaf = |(index, leaf): (usize, &crate::parquet_io::Leaf)| {
        let declared = task
            .keys
            .geo
            .as_ref()
            .and_then(|geo| geo.columns.get(&leaf.descriptor.path().parts()[0]));
        let encoder = ChunkEncoder {
            leaf,
            options: &task.encoding,
            page_rows: task.sizes.page_rows,
            needs_bloom_filter: context.needs_bloom_filter[index],
            categories: &context.categories[index],
            is_planar: declared.is_none_or(|column| column.is_planar()) && !leaf.is_geography(),
        };
        encoder.encode(
            &Column::gather(&columns[index], rows, leaf.max_definition()),
            rows.len(),
        )
    };
    context
        .leaves
        .par_iter()
        .enumerate()
        .map(encode_leaf)
        .collect()
}
