//! A finished layout: how it travels from the planning step to the last one, and the sort key that it gives each row.

use std::sync::atomic::AtomicU64;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::flat::{Flattener, Forest};
use super::leaf::{Leaf, LeafOrder};
use super::levels::Level;
use super::points::{Points, with_stride};
use super::profile::{Profile, Tally};
use super::select::Ties;
use super::tree::Tree;
use crate::model::{FormatError, Link, Reader, seal};
use crate::pruning::{Position, Values};

/// Where a planning chunk ends. A partition that was planned at once is one chunk.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ChunkEnd {
    pub partition: u64,
    /// The greatest guide key in the chunk.
    pub last_key: u64,
    /// Among the rows with that key that no earlier chunk took.
    pub ties: Ties,
}

/// Gives rows their sort keys: the number of the row's leaf, and then its place in that.
///
/// A key has only 32 bits, which DuckDB sorts much faster than 64.
pub struct Layout {
    pub profile: Profile,
    /// Of the rows that were planned.
    pub tally: Tally,
    /// A tree for each chunk.
    forest: Forest,
    /// Ascending by partition, and then by key.
    ends: Vec<ChunkEnd>,
    /// Whether any partition has several chunks.
    is_chunked: bool,
    /// For each leaf, in the order of the rows.
    orders: Vec<LeafOrder>,
    /// For each leaf too: its rows, and the place in [`Level::ALL`] of the coarsest unit that starts with it.
    units: Vec<[u32; 2]>,
    /// How many tied rows each chunk's end, and then each cut, has distributed.
    ties_seen: Vec<AtomicU64>,
}

/// The bits of a sort key below the number of the leaf.
pub(super) fn place_bits(leaves: usize) -> u32 {
    (leaves.max(2) as u32 - 1).leading_zeros()
}

/// The bytes of the layout of these chunks. They only pass between the steps of a query, and are no stored format.
pub(super) fn to_bytes(profile: &Profile, chunks: &[(ChunkEnd, Tree)], tally: Tally) -> Vec<u8> {
    let mut flattener = Flattener::default();
    chunks.iter().for_each(|(_, tree)| flattener.add(tree));
    let unit = |(leaf, &starts): (&&Leaf, &Level)| [leaf.rows as u32, starts as u32];
    let units: Vec<[u32; 2]> = flattener
        .leaves
        .iter()
        .zip(&flattener.starts)
        .map(unit)
        .collect();
    let ends: Vec<ChunkEnd> = chunks.iter().map(|&(end, _)| end).collect();
    let orders: Vec<LeafOrder> = flattener
        .leaves
        .iter()
        .map(|leaf| leaf.order(place_bits(units.len())))
        .collect();
    let (profile, forest) = (profile.to_bytes(), flattener.to_bytes());
    let head = [
        &profile.len().to_ne_bytes()[..],
        &profile,
        bytes_of(&tally),
        &forest,
    ];
    seal(
        [
            &head.concat()[..],
            cast_slice(&ends),
            cast_slice(&orders),
            cast_slice(&units),
        ]
        .concat(),
    )
}

impl Layout {
    /// The bytes of the layout of no rows.
    pub fn empty(profile: &Profile) -> Vec<u8> {
        to_bytes(profile, &[], Tally::default())
    }

    /// Reads what the planning step returned.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut reader = Reader::unseal(bytes)?;
        let profile_bytes = reader.number()?;
        let profile = Profile::from_bytes(reader.take(profile_bytes)?)?;
        let (tally, dims) = (reader.number()?, profile.scales.len());
        let forest = Forest::read(&mut reader, dims)?;
        let ends: Vec<ChunkEnd> = reader.numbers(forest.roots.len())?;
        let (orders, units): (Vec<LeafOrder>, _) = (
            reader.numbers(forest.leaves)?,
            reader.numbers(forest.leaves)?,
        );
        if orders
            .iter()
            .flat_map(|order| order.0)
            .any(|digit| digit.axis as usize >= dims)
        {
            return Err(FormatError::Damaged("it is no layout"));
        }
        let is_chunked = ends
            .array_windows()
            .any(|[before, after]| before.partition == after.partition);
        let ties_seen = (0..ends.len() + forest.cuts())
            .map(|_| AtomicU64::default())
            .collect();
        Ok(Self {
            profile,
            tally,
            forest,
            ends,
            is_chunked,
            orders,
            units,
            ties_seen,
        })
    }

    /// What to sort rows by. Rows that the planner never saw get a key near their like.
    ///
    /// Equal rows may have to go to several leaves, so two calls need not give a row the same key.
    pub fn sort_keys(&self, partitions: &[u64], axes: &[Values]) -> Vec<u32> {
        if self.ends.is_empty() {
            return vec![0; partitions.len()];
        }
        self.keys_of_positions(partitions, self.profile.positions(axes))
    }

    /// The same for rows that are given by their positions on each axis. The layout must not be [`Self::empty`].
    pub fn keys_of_positions(&self, partitions: &[u64], columns: Vec<Vec<Position>>) -> Vec<u32> {
        let points = Points::from_columns(&columns);
        let roots = match self.is_chunked {
            true => self.roots(partitions, &self.profile.guide_keys(&points, columns)),
            false => self.roots_of_partitions(partitions),
        };
        let bits = place_bits(self.orders.len());
        with_stride!(points.stride, STRIDE => {
            let points = points.positions.as_chunks::<STRIDE>().0;
            let mut keys = self.walk(points, &roots);
            for (leaf, point) in keys.iter_mut().zip(points) {
                *leaf = *leaf << bits | self.orders[*leaf as usize].place(point);
            }
            keys
        })
    }

    /// The rows of each leaf, and the coarsest unit that starts with it. Partitions follow each other by their numbers.
    pub fn leaves(&self) -> impl Iterator<Item = (usize, Level)> {
        self.units
            .iter()
            .map(|&[rows, starts]| (rows as usize, Level::ALL[starts.min(2) as usize]))
    }

    /// The leaf of each point, in a layout that a [`super::Collector`] made.
    pub fn leaves_of(&self, partitions: &[u64], points: &Points) -> Vec<u32> {
        let roots = self.roots_of_partitions(partitions);
        with_stride!(points.stride, STRIDE => self.walk(points.positions.as_chunks::<STRIDE>().0, &roots))
    }

    fn roots_of_partitions(&self, partitions: &[u64]) -> Vec<Link> {
        match self.forest.roots[..] {
            [root] => vec![root; partitions.len()],
            _ => self.roots(partitions, &vec![0; partitions.len()]),
        }
    }

    /// The root of each row's chunk, given its partition and its guide key.
    fn roots(&self, partitions: &[u64], keys: &[u64]) -> Vec<Link> {
        let root = |(&partition, &key): (&u64, &u64)| {
            let wanted = u128::from(partition) << 64 | u128::from(key);
            let last = |end: &ChunkEnd| u128::from(end.partition) << 64 | u128::from(end.last_key);
            let mut chunk = self.ends.partition_point(|end| last(end) < wanted);
            let passes_on = |chunk: usize, end: &ChunkEnd| {
                last(end) == wanted && end.ties.next_is_high(&self.ties_seen[chunk])
            };
            while self
                .ends
                .get(chunk)
                .is_some_and(|end| passes_on(chunk, end))
            {
                chunk += 1;
            }
            self.forest.roots[chunk.min(self.ends.len() - 1)]
        };
        partitions.iter().zip(keys).map(root).collect()
    }

    /// The leaf of each point.
    #[inline(always)]
    fn walk<const STRIDE: usize>(&self, points: &[[Position; STRIDE]], roots: &[Link]) -> Vec<u32> {
        let seen = &self.ties_seen[self.ends.len()..];
        self.forest.leaves_of(points, roots, |cut, pivot, point| {
            pivot.is_high(point, &seen[cut])
        })
    }
}
