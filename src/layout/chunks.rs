//! Brings points to the planner in bounded memory.
//!
//! A [`Collector`] takes them from all threads in any order, and plans each partition at once. For a table whose points
//! do not fit, DuckDB sorts them by their [guide key](super::guide), and a [`SortedStream`] plans one run at a time.

use std::io;
use std::ops::Range;

use bytemuck::cast_slice;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::assign::{ChunkEnd, to_bytes};
use super::planner::Planner;
use super::points::{Points, stride};
use super::profile::Tally;
use super::select::Ties;
use super::tree::Tree;
use crate::pruning::Position;

/// The most bytes of points that are planned at once, and the most points: planning cannot be interrupted.
const MOST_COLLECTED_BYTES: usize = 384 << 20;
const MOST_COLLECTED_ROWS: usize = 1 << 25;
/// A stream holds fewer, since DuckDB's sort needs its own memory meanwhile.
const MOST_STREAMED_BYTES: usize = 128 << 20;

/// The end of a partition's last chunk, beyond which no key lies.
const OPEN_END: ChunkEnd = ChunkEnd {
    partition: 0,
    last_key: u64::MAX,
    ties: Ties { low: 0, all: 0 },
};

/// Whether a [`Collector`] may take this many points.
pub fn fits_in_memory(rows: u64, dims: usize) -> bool {
    rows <= MOST_COLLECTED_ROWS.min(MOST_COLLECTED_BYTES / size_of::<Position>() / stride(dims))
        as u64
}

/// Some points, and a sample of them that does not depend on the order of their batches.
struct Sampled {
    points: Points,
    sample: Points,
    priorities: Vec<u32>,
}

/// The points of a whole table.
pub struct Collector {
    planner: Planner,
    partitions: FxHashMap<u64, Sampled>,
}

/// Plans points that come by partition, and within each by their guide key.
pub struct SortedStream {
    planner: Planner,
    chunk_rows: usize,
    partition: u64,
    /// The rows of this partition that have been planned.
    planned_rows: usize,
    keys: Vec<u64>,
    points: Points,
    chunks: Vec<(ChunkEnd, Tree)>,
}

/// For each of a batch's points, its priority if it is sampled. One in `step` is.
fn sampling(positions: &[Position], step: usize) -> impl FnMut() -> Option<u32> + use<> {
    let (mut rng, limit) = (
        fastrand::Rng::with_seed(xxh3_64(cast_slice(positions))),
        u32::MAX / step as u32,
    );
    move || Some(rng.u32(..)).filter(|&priority| priority <= limit)
}

impl Sampled {
    fn new(dims: usize) -> Self {
        Self {
            points: Points::new(dims),
            sample: Points::new(dims),
            priorities: Vec::new(),
        }
    }

    /// Adds to the sample alone.
    fn sample_from(&mut self, positions: &[Position], mut priority: impl FnMut() -> Option<u32>) {
        for point in positions.chunks_exact(self.sample.stride) {
            if let Some(priority) = priority() {
                self.sample.push(point);
                self.priorities.push(priority);
            }
        }
    }

    /// The sample by priority, so that its first points are a sample too.
    fn shuffled(&self) -> Points {
        let mut order: Vec<u64> = self
            .priorities
            .iter()
            .zip(0..)
            .map(|(&p, row)| u64::from(p) << 32 | row)
            .collect();
        order.par_sort_unstable();
        let point = |word: u64| self.sample.get(word as u32 as usize);
        let mut shuffled = Points {
            stride: self.sample.stride,
            positions: Vec::new(),
        };
        for equals in order.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            equals.sort_unstable_by_key(|&word| point(word));
            equals.iter().for_each(|&word| shuffled.push(point(word)));
        }
        shuffled
    }
}

fn plan_chunk(planner: &Planner, positions: &mut [Position], sample: Points, start: usize) -> Tree {
    let mut tree = planner.plan(positions, sample, start);
    tree.orient();
    tree
}

impl Collector {
    /// No points yet.
    pub fn new(planner: Planner) -> Self {
        Self {
            planner,
            partitions: FxHashMap::default(),
        }
    }

    /// Takes some `rows` of a batch of points, each with a hash of its partition.
    pub fn add(&mut self, partitions: &[u64], points: &Points, rows: Range<usize>) {
        let mut rest = &points.positions[rows.start * points.stride..rows.end * points.stride];
        let mut priority = sampling(rest, self.planner.sampling_step());
        for run in partitions[rows].chunk_by(u64::eq) {
            let positions = rest
                .split_off(..run.len() * points.stride)
                .expect("each point has a partition");
            let held = self
                .partitions
                .entry(run[0])
                .or_insert_with(|| Sampled::new(self.planner.dims()));
            held.points.positions.extend_from_slice(positions);
            held.sample_from(positions, &mut priority);
        }
    }

    /// Takes all that another thread has collected.
    pub fn absorb(&mut self, other: Self) {
        for (partition, mut theirs) in other.partitions {
            let ours = self
                .partitions
                .entry(partition)
                .or_insert_with(|| Sampled::new(self.planner.dims()));
            if ours.points.len() < theirs.points.len() {
                std::mem::swap(ours, &mut theirs);
            }
            ours.points.positions.extend(theirs.points.positions);
            ours.sample.positions.extend(theirs.sample.positions);
            ours.priorities.extend(theirs.priorities);
        }
    }

    /// The bytes of the [`super::Layout`], for rows with this tally.
    pub fn finish(self, tally: Tally) -> io::Result<Vec<u8>> {
        let Self {
            planner,
            partitions,
        } = self;
        let mut partitions = Vec::from_iter(partitions);
        partitions.sort_unstable_by_key(|&(partition, _)| partition);
        let rows = partitions.iter().map(|(_, held)| held.points.len()).sum();
        let plan = |(partition, mut held): (u64, Sampled)| {
            let sample = held.shuffled();
            (
                ChunkEnd {
                    partition,
                    ..OPEN_END
                },
                plan_chunk(&planner, &mut held.points.positions, sample, 0),
            )
        };
        let chunks: Vec<_> =
            planner.in_parallel(rows, || partitions.into_par_iter().map(plan).collect())?;
        Ok(to_bytes(&planner.profile, &chunks, tally))
    }
}

impl SortedStream {
    /// No points yet.
    pub fn new(planner: Planner) -> Self {
        let row_bytes = size_of::<u64>() + size_of::<Position>() * stride(planner.dims());
        Self::with_chunks_of(MOST_STREAMED_BYTES / row_bytes, planner)
    }

    /// `chunk_rows` is at least four pages.
    pub(super) fn with_chunks_of(chunk_rows: usize, planner: Planner) -> Self {
        let points = Points::new(planner.dims());
        Self {
            planner,
            chunk_rows,
            partition: 0,
            planned_rows: 0,
            keys: Vec::new(),
            points,
            chunks: Vec::new(),
        }
    }

    /// Takes the next point. Points out of order make a worse layout, but still one that places every row.
    #[inline]
    pub fn push(&mut self, partition: u64, key: u64, point: &[Position]) -> io::Result<()> {
        if partition != self.partition {
            self.end_partition()?;
            self.partition = partition;
        } else if self.keys.len() == self.chunk_rows {
            self.plan(self.neatest_end())?;
        }
        self.keys.push(key);
        self.points.push(point);
        Ok(())
    }

    /// The bytes of the [`super::Layout`], for rows with this tally.
    pub fn finish(mut self, tally: Tally) -> io::Result<Vec<u8>> {
        self.end_partition()?;
        Ok(to_bytes(&self.planner.profile, &self.chunks, tally))
    }

    fn end_partition(&mut self) -> io::Result<()> {
        if !self.keys.is_empty() {
            self.plan(self.keys.len())?;
            let (end, _) = self.chunks.last_mut().expect("a chunk was just planned");
            *end = ChunkEnd {
                partition: self.partition,
                ..OPEN_END
            };
        }
        self.planned_rows = 0;
        Ok(())
    }

    /// The edge in the second half of the buffer that is nearest to the edge of a large box of the guide: chunks that
    /// end there are close to boxes. It is an edge of the coarsest level that has one there.
    fn neatest_end(&self) -> usize {
        let (half, start) = (self.keys.len() / 2, self.planned_rows);
        let edges = self
            .planner
            .levels
            .edges_inside(&(start + half..start + self.keys.len()));
        let edges = edges.expect("half a chunk holds several pages");
        let ends: Vec<usize> = (1..edges.units)
            .map(|units| half + edges.rows_before(units))
            .collect();
        let reach = half / edges.units / 2;
        let cell_size = |&end: &usize| {
            (self.keys[end - reach] ^ self.keys[(end + reach).min(self.keys.len() - 1)])
                .checked_ilog2()
        };
        ends.into_iter()
            .max_by_key(cell_size)
            .expect("there is an edge")
    }

    /// Plans the first `rows` points as a chunk.
    fn plan(&mut self, rows: usize) -> io::Result<()> {
        let (keys, partition) = (&self.keys[..rows], self.partition);
        let (first_key, last_key) = (keys[0], keys[rows - 1]);
        // A run of equal keys may reach through several chunks.
        let carried_on = keys.iter().take_while(|&&key| key == first_key).count() as u64;
        let earlier = self.chunks.iter_mut().rev().map(|(end, _)| end);
        earlier
            .take_while(|end| (end.partition, end.last_key) == (partition, first_key))
            .for_each(|end| end.ties.all += carried_on);
        let low = keys
            .iter()
            .rev()
            .take_while(|&&key| key == last_key)
            .count() as u64;

        let (planner, start) = (&self.planner, self.planned_rows);
        let len = rows * self.points.stride;
        let positions = &mut self.points.positions[..len];
        let mut sampled = Sampled::new(planner.dims());
        sampled.sample_from(
            positions,
            sampling(&positions[..self.points.stride], planner.sampling_step()),
        );
        let tree = planner.in_parallel(rows, || {
            plan_chunk(planner, positions, sampled.shuffled(), start)
        })?;
        self.chunks.push((
            ChunkEnd {
                partition,
                last_key,
                ties: Ties { low, all: low },
            },
            tree,
        ));
        self.keys.drain(..rows);
        self.points.positions.drain(..len);
        self.planned_rows += rows;
        Ok(())
    }
}
