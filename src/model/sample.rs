//! A bottom-k sample: each row gets a random priority, and the rows with the k lowest stay.
//!
//! A row's priority is a hash of its batch and its place in it. So the sample depends on nothing but the batches,
//! whichever thread saw them in whichever order. Equal batches get equal priorities; their rows are held once, and
//! counted.

use std::ops::Range;

use bytemuck::cast_slice;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::buffer::{SampleBuffer, retain};
use crate::pruning::{AxisType, Data, Values};

/// A hash of all values of a batch.
fn fingerprint(axes: &[Values]) -> u64 {
    let mix = |hash, bytes: &[u8]| xxh3_64_with_seed(bytes, hash);
    axes.iter().fold(0, |hash, values| {
        let hash = mix(hash, cast_slice(&values.nulls));
        match &values.data {
            Data::Integer(values) => mix(hash, cast_slice(values)),
            Data::Float(values) => mix(hash, cast_slice(values)),
            Data::Wide(values) => mix(hash, cast_slice(values)),
            Data::Text(values) => mix(
                hash,
                cast_slice(&values.iter().map(|text| xxh3_64(text)).collect::<Vec<_>>()),
            ),
        }
    })
}

/// The priority of each row of a batch.
pub fn priorities(axes: &[Values]) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(fingerprint(axes));
    (0..axes[0].len()).map(|_| rng.u64(..)).collect()
}

/// A uniform sample of rows in bounded memory.
#[derive(Clone)]
pub struct Sample {
    capacity: usize,
    /// No row with a priority above this can stay.
    limit: u64,
    /// For each row in the buffers.
    priorities: Vec<u64>,
    /// How many times each of those priorities has come.
    copies: FxHashMap<u64, u64>,
    buffers: Vec<SampleBuffer>,
}

impl Sample {
    /// An empty sample, which will hold up to `capacity` rows.
    pub fn new(types: &[AxisType], capacity: usize) -> Self {
        let buffers = types
            .iter()
            .map(|axis_type| SampleBuffer::new(axis_type.kind))
            .collect();
        Self {
            capacity,
            limit: u64::MAX,
            priorities: Vec::new(),
            copies: FxHashMap::default(),
            buffers,
        }
    }

    /// Offers some rows of a batch.
    #[inline]
    pub fn offer(&mut self, axes: &[Values], priorities: &[u64], rows: Range<usize>) {
        // Under GROUP BY rows come one by one, and most are turned away.
        if rows.len() > 1 || priorities[rows.start] <= self.limit {
            self.admit(
                axes,
                priorities,
                rows_up_to(self.limit, priorities, rows),
                |_| 1,
            );
        }
    }

    /// Becomes the sample of the rows that either has seen.
    pub fn merge(&mut self, other: &Self) {
        if self.priorities.is_empty() {
            return self.clone_from(other);
        }
        let axes = other.pick(&Vec::from_iter(0..other.priorities.len()));
        let rows = rows_up_to(self.limit, &other.priorities, 0..other.priorities.len());
        self.admit(&axes, &other.priorities, rows, |priority| {
            other.copies[&priority]
        });
    }

    /// The sampled rows in no certain order, each about as often as its share of the table calls for.
    pub fn axes(&self) -> Vec<Values<'_>> {
        let mut rows = self.lowest_rows();
        if self.copies.values().all(|&copies| copies == 1) {
            return self.pick(&rows);
        }
        // Systematic resampling: lay all copies in a line, and take them at even steps.
        rows.sort_unstable_by_key(|&row| self.priorities[row]);
        let copies = |row: usize| u128::from(self.copies[&self.priorities[row]]);
        let all: u128 = rows.iter().map(|&row| copies(row)).sum();
        let (wanted, mut passed, mut taken) = (all.min(self.capacity as u128), 0, Vec::new());
        for row in rows {
            passed += copies(row);
            taken.resize((passed * wanted / all) as usize, row);
        }
        self.pick(&taken)
    }

    fn pick(&self, rows: &[usize]) -> Vec<Values<'_>> {
        self.buffers
            .iter()
            .map(|buffer| buffer.pick(rows))
            .collect()
    }

    fn admit(
        &mut self,
        axes: &[Values],
        priorities: &[u64],
        mut rows: Vec<usize>,
        copies: impl Fn(u64) -> u64,
    ) {
        rows.retain(|&row| {
            let (count, added) = (
                self.copies.entry(priorities[row]).or_default(),
                copies(priorities[row]),
            );
            *count += added;
            *count == added
        });
        self.priorities
            .extend(rows.iter().map(|&row| priorities[row]));
        self.buffers
            .iter_mut()
            .zip(axes)
            .for_each(|(buffer, values)| buffer.extend(values, &rows));
        // Trimming passes over every row, so it waits until half of them can go.
        if self.priorities.len() >= 2 * self.capacity {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let rows = self.lowest_rows();
        retain(&mut self.priorities, &rows);
        self.buffers
            .iter_mut()
            .for_each(|buffer| buffer.retain(&rows));
        self.limit = self.priorities.iter().copied().max().unwrap_or(u64::MAX);
        self.copies.retain(|&priority, _| priority <= self.limit);
    }

    /// The rows with the lowest priorities, ascending.
    fn lowest_rows(&self) -> Vec<usize> {
        if self.priorities.len() <= self.capacity {
            return (0..self.priorities.len()).collect();
        }
        let limit = *self
            .priorities
            .clone()
            .select_nth_unstable(self.capacity - 1)
            .1;
        rows_up_to(limit, &self.priorities, 0..self.priorities.len())
    }
}

/// Priorities are random, so a branch on each would be mispredicted all the time.
fn rows_up_to(limit: u64, priorities: &[u64], among: Range<usize>) -> Vec<usize> {
    let (mut rows, mut count) = (vec![0; among.len()], 0);
    for (row, &priority) in among.clone().zip(&priorities[among]) {
        rows[count] = row;
        count += usize::from(priority <= limit);
    }
    rows.truncate(count);
    rows
}
