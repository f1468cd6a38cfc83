//! Takes rows in: brings them to the task's schema, finds their partitions, and piles them up.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use indexmap::IndexSet;
use parquet::basic::Type as Physical;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::check::Checksums;
use super::pile::{Pile, Rank};
use super::{Host, InputFile, Task, Unreadable};
use crate::bail;
use crate::dataset::hive;
use crate::error::{Cause, Error, Result};
use crate::layout::stride;
use crate::parquet_io::geo::{Covering, Geo};
use crate::parquet_io::schema::Conformer;
use crate::parquet_io::{Batch, Column, GroupReader, Leaf, RowId, Schema, Stored, ValueType};
use crate::pruning::Values;

/// The categories of a column that has no order among them are kept up to this size, which each row group repeats.
const MOST_UNORDERED_CATEGORY_BYTES: usize = 16 << 10;

/// Gathers the rows of a task, from any thread.
pub struct Intake {
    context: Context,
    coverings: Vec<Covering>,
    pile: Mutex<Pile>,
    /// The name of each partition, by its number.
    partitions: Mutex<IndexSet<String>>,
    checksums: Option<Mutex<Checksums>>,
    categories: Mutex<Vec<IndexSet<Vec<u8>>>>,
    needs_bloom_filter: Mutex<Vec<bool>>,
}

/// A task, and what follows from it and from its rows.
pub(super) struct Context {
    pub task: Task,
    pub leaves: Vec<Leaf>,
    /// The memory for rows that are written at once.
    pub memory_bytes: usize,
    /// These three are known once all rows are in. A partition's name is its folder, such as `year=2024/month=3`.
    pub partitions: Vec<String>,
    pub categories: Vec<Vec<Vec<u8>>>,
    pub needs_bloom_filter: Vec<bool>,
}

/// Where the rows of an input have the value of a partition key.
#[derive(Clone)]
pub enum PartitionValue {
    /// As a folder's name spells it.
    Constant(String),
    Leaf(usize, ValueType),
}

/// The way in for the rows of one input.
pub struct Inlet {
    /// The inputs are numbered in the order of the source.
    number: usize,
    /// For errors.
    name: String,
    conformer: Conformer,
    partition: Vec<PartitionValue>,
    /// The coverings that the input does not declare itself.
    coverings: Vec<Covering>,
}

impl Context {
    /// Those of the columns of a batch in a pile.
    pub fn physical_types(&self) -> impl Iterator<Item = Physical> {
        self.leaves
            .iter()
            .map(Leaf::physical)
            .chain([Physical::INT32])
    }

    /// Its point twice, its partition, its leaf and its place in that.
    pub fn planning_bytes_of_a_row(&self) -> usize {
        8 * stride(self.task.axis_types.len().min(crate::pruning::MAX_AXES)) + 16
    }
}

impl Intake {
    /// Rows that take over `memory_bytes` are spilled, and written in parts.
    pub fn new(mut task: Task, memory_bytes: usize) -> Result<Self> {
        let leaves = task.schema.leaves()?;
        let coverings = task
            .keys
            .geo
            .as_mut()
            .map_or_default(|geo| Covering::all(geo, &task.schema));
        let checksums = task.is_checked.then(Mutex::default);
        let (categories, needs_bloom_filter) = (
            vec![IndexSet::new(); leaves.len()].into(),
            vec![false; leaves.len()].into(),
        );
        let context = Context {
            task,
            leaves,
            memory_bytes,
            partitions: Vec::new(),
            categories: Vec::new(),
            needs_bloom_filter: Vec::new(),
        };
        let pile = Pile::new(&context, memory_bytes).into();
        Ok(Self {
            context,
            coverings,
            pile,
            partitions: Mutex::default(),
            checksums,
            categories,
            needs_bloom_filter,
        })
    }

    /// The rows that [`Host::advance`] will be told of, if so many have come by inlets.
    pub fn expected_work(&self, added_rows: u64) -> u64 {
        let task = &self.context.task;
        let read: u64 = task.files.iter().map(|file| file.footer.rows()).sum();
        read + (read + added_rows) * if task.is_checked { 2 } else { 1 }
    }

    /// For rows of this schema that declare `geo`. They come after those of the task's files, by their `number`.
    pub fn inlet(
        &self,
        number: usize,
        name: &str,
        schema: &Schema,
        geo: Option<&Geo>,
        partition: Vec<PartitionValue>,
    ) -> Inlet {
        let is_declared = |covering: &&Covering| {
            geo.and_then(|geo| geo.columns.get(&covering.geometry)?.covering())
                .as_ref()
                == Some(&covering.paths)
        };
        Inlet {
            number: self.context.task.files.len() + number,
            name: name.into(),
            conformer: Conformer::new(schema, &self.context.task.schema),
            partition,
            coverings: self
                .coverings
                .iter()
                .filter(|covering| !is_declared(covering))
                .cloned()
                .collect(),
        }
    }

    /// Takes a batch. `place` is the row group or thread that it comes from, and its number there.
    pub fn add(
        &self,
        host: &dyn Host,
        inlet: &Inlet,
        place: [usize; 2],
        batch: Batch,
    ) -> Result<()> {
        let batch = self.conform(host, inlet, batch)?;
        self.pile_up(host, [inlet.number, place[0], place[1]], batch)
    }

    /// Any error here is the input's fault.
    fn conform(&self, host: &dyn Host, inlet: &Inlet, batch: Batch) -> Result<Batch> {
        let partitions = self.partitions_of(host, &inlet.partition, &batch)?;
        let mut batch = inlet.conformer.apply(batch).map_err(|misfit| {
            Error::new(format_args!(
                "in {}, {misfit}; cast it in a view",
                inlet.name
            ))
        })?;
        inlet
            .coverings
            .iter()
            .try_for_each(|covering| covering.complete(&mut batch, &self.context.leaves))?;
        batch
            .columns
            .push(Column::of_values(Stored::Bits32(partitions)));
        Ok(batch)
    }

    fn pile_up(&self, host: &dyn Host, rank: Rank, batch: Batch) -> Result<()> {
        if let Some(checksums) = &self.checksums {
            let hashes = super::check::row_hashes(&batch, &self.context.leaves);
            checksums
                .lock()?
                .add(super::pile::partitions(&batch).iter().copied(), &hashes);
        }
        Pile::add(&self.pile, host, &self.context, rank, batch)
    }

    /// The number of each row's partition. Only the distinct values of a batch are turned into text.
    fn partitions_of(
        &self,
        host: &dyn Host,
        values: &[PartitionValue],
        batch: &Batch,
    ) -> Result<Vec<u32>> {
        let mut codes = vec![0; batch.rows];
        let mut first_rows = vec![RowId::default()];
        for value in values {
            let PartitionValue::Leaf(leaf, _) = *value else {
                continue;
            };
            let column = &batch.columns[leaf];
            let mut seen = FxHashMap::default();
            first_rows.clear();
            for (row, code) in codes.iter_mut().enumerate() {
                *code = *seen
                    .entry((
                        *code,
                        column.definition(row, i16::MAX),
                        column.values.get(row),
                    ))
                    .or_insert_with(|| {
                        first_rows.push(RowId {
                            batch: 0,
                            row: row as u32,
                        });
                        first_rows.len() as u32 - 1
                    });
            }
        }
        let mut names = vec![Vec::new(); first_rows.len()];
        for (key, value) in self.context.task.partition_keys.iter().zip(values) {
            let spelt = match *value {
                PartitionValue::Constant(ref spelt) => vec![spelt.clone(); first_rows.len()],
                PartitionValue::Leaf(leaf, value_type) => {
                    // A partition column is at the top of the schema, so any level above 0 is that of a value.
                    let distinct = Column::gather(&[&batch.columns[leaf]], &first_rows, 1);
                    let Some(data) = value_type.ordered(&distinct.values) else {
                        bail!("cannot partition by {value_type}")
                    };
                    let texts =
                        host.texts(value_type, &Values::new(data, distinct.null_entries(1)))?;
                    texts
                        .iter()
                        .map(|text| hive::spell(text.as_deref()))
                        .collect()
                }
            };
            names
                .iter_mut()
                .zip(spelt)
                .for_each(|(steps, value)| steps.push(format!("{key}={value}")));
        }
        let mut known = self.partitions.lock()?;
        let numbers: Vec<u32> = names
            .iter()
            .map(|steps| known.insert_full(steps.join("/")).0 as u32)
            .collect();
        codes
            .iter_mut()
            .for_each(|code| *code = numbers[*code as usize]);
        Ok(codes)
    }

    /// Takes in the task's files, their row groups side by side, and returns those that could not be read.
    pub(super) fn read_files(&self, host: &dyn Host) -> Result<Unreadable> {
        let files = &self.context.task.files;
        let mut unreadable = Vec::new();
        let mut inlets = Vec::new();
        for (number, file) in files.iter().enumerate() {
            let name = format!("\"{}\"", file.footer.path);
            let inlet = self.inlet(
                0,
                &name,
                &file.schema,
                file.footer.geo.as_ref(),
                file.partition.clone(),
            );
            if let Err(error) = self.inherit(host, file, &inlet.conformer) {
                unreadable.push((number, error));
            }
            inlets.push(Inlet { number, ..inlet });
        }
        let groups_of = |(number, file): (usize, &InputFile)| {
            (0..file.footer.group_rows().len()).map(move |group| (number, group))
        };
        let groups: Vec<(usize, usize)> = files.iter().enumerate().flat_map(groups_of).collect();
        // Each thread takes the next group, so that rows arrive nearly in the order of the source.
        let next = AtomicUsize::new(0);
        let read_groups = |_| {
            let mut unreadable = Vec::new();
            while let Some(&(number, group)) = groups.get(next.fetch_add(1, Relaxed)) {
                let read = self.read_group(host, &files[number], &inlets[number], group);
                unreadable.extend(
                    read.inspect_err(|_| next.store(groups.len(), Relaxed))?
                        .err()
                        .map(|error| (number, error)),
                );
            }
            Ok(unreadable)
        };
        let found: Result<Vec<Vec<_>>> = (0..rayon::current_num_threads())
            .into_par_iter()
            .map(read_groups)
            .collect();
        unreadable.extend(found?.into_iter().flatten());
        if let Some(index) = unreadable
            .iter()
            .position(|(_, error)| error.cause != Cause::Other)
        {
            return Err(unreadable.swap_remove(index).1);
        }
        unreadable.sort_by_key(|&(number, _)| number);
        unreadable.dedup_by_key(|&mut (number, _)| number);
        Ok(unreadable
            .into_iter()
            .map(|(number, error)| (files[number].footer.path.clone(), error))
            .collect())
    }

    /// The inner error is the file's fault.
    fn read_group(
        &self,
        host: &dyn Host,
        file: &InputFile,
        inlet: &Inlet,
        group: usize,
    ) -> Result<Result<()>> {
        let leaves = Vec::from_iter(0..file.footer.schema.leaf_count());
        let mut reader = match GroupReader::new(host, &file.footer, group, &leaves) {
            Ok(reader) => reader,
            Err(error) => return Ok(Err(error)),
        };
        for number in 0.. {
            let conformed = |mut batch: Batch| {
                file.add_constants(&mut batch);
                self.conform(host, inlet, batch)
            };
            match reader
                .next_batch()
                .and_then(|batch| batch.map(conformed).transpose())
            {
                Ok(Some(batch)) => {
                    host.advance(batch.rows)?;
                    self.pile_up(host, [inlet.number, group, number], batch)?;
                }
                Ok(None) => break,
                Err(error) => return Ok(Err(error)),
            }
        }
        Ok(Ok(()))
    }

    /// Takes note of what a file's column chunks hand on: their Bloom filters, and the categories of a dictionary.
    fn inherit(&self, host: &dyn Host, file: &InputFile, conformer: &Conformer) -> Result<()> {
        let (mut categories, mut needs_bloom_filter) =
            (self.categories.lock()?, self.needs_bloom_filter.lock()?);
        let stored_leaves = file.footer.schema.leaf_count();
        for (index, (leaf, source)) in self
            .context
            .leaves
            .iter()
            .zip(conformer.sources())
            .enumerate()
        {
            let Some(source) = source.filter(|&source| source < stored_leaves) else {
                continue;
            };
            needs_bloom_filter[index] |= file.footer.has_bloom_filter(source);
            let Some(is_ordered) = leaf
                .is_ordered_dictionary
                .filter(|_| leaf.physical() == Physical::BYTE_ARRAY)
            else {
                continue;
            };
            let Some(group) = file.footer.group_rows().position(|rows| rows > 0) else {
                continue;
            };
            let (known, own) = (
                &mut categories[index],
                file.footer.dictionary(host, group, source)?,
            );
            let size = |categories: &mut dyn Iterator<Item = &Vec<u8>>| {
                categories.map(|category| category.len() + 4).sum::<usize>()
            };
            if !is_ordered
                && size(
                    &mut known
                        .iter()
                        .chain(own.iter().filter(|category| !known.contains(*category))),
                ) > MOST_UNORDERED_CATEGORY_BYTES
            {
                continue;
            }
            let mut united = known.clone();
            let places: Vec<usize> = own
                .into_iter()
                .map(|category| united.insert_full(category).0)
                .collect();
            // Polars has the order of an enum in Arrow's schema, and not in its dictionaries.
            if is_ordered && !places.is_sorted() && !leaf.lists_its_categories {
                bail!(
                    "the categories of \"{}\" are in another order in \"{}\"",
                    leaf.descriptor.path().string(),
                    file.footer.path
                );
            }
            *known = united;
        }
        Ok(())
    }

    /// All rows are in.
    pub(super) fn finish(self) -> Result<(Context, Pile, Option<Checksums>)> {
        let mut categories = self.categories.into_inner()?;
        for (known, leaf) in categories.iter_mut().zip(&self.context.leaves) {
            // Categories that a file has no rows of are not worth wider indices.
            let is_crowded = leaf.most_categories.is_some_and(|most| known.len() > most);
            if is_crowded && leaf.is_ordered_dictionary == Some(false) {
                known.clear();
            }
        }
        let context = Context {
            partitions: self.partitions.into_inner()?.into_iter().collect(),
            categories: categories.into_iter().map(Vec::from_iter).collect(),
            needs_bloom_filter: self.needs_bloom_filter.into_inner()?,
            ..self.context
        };
        Ok((
            context,
            self.pile.into_inner()?,
            self.checksums.map(Mutex::into_inner).transpose()?,
        ))
    }
}
