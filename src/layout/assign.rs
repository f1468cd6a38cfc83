//! A finished layout: how it travels from the planning step to the last one, and the sort key that it gives each row.

use std::sync::atomic::AtomicU64;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::leaf::{Leaf, LeafOrder};
use super::planner::Planner;
use super::points::{Points, stride, with_stride};
use super::profile::{Profile, Tally};
use super::select::{Order, Pivot, Ties};
use super::tree::Tree;
use crate::model::{FormatError, Link, Reader, descend, hilbert_keys, positions, seal};
use crate::pruning::{Position, Values};

/// The part of a cut that every row looks at.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cut {
    pivot_key: u64,
    order: Order,
    padding: u32,
    /// Below and above the pivot.
    children: [Link; 2],
}

/// Where a planning chunk ends. A partition that was planned at once is one chunk.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ChunkEnd {
    pub partition: u64,
    /// On the Hilbert curve through the partition's points.
    pub last_key: u64,
    /// Among the rows with that key that no earlier chunk took.
    pub ties: Ties,
}

/// The trees of all chunks, flattened.
#[derive(Default)]
struct Forest {
    /// Ascending by partition, and then along the curve.
    ends: Vec<ChunkEnd>,
    roots: Vec<Link>,
    cuts: Vec<Cut>,
    pivots: Vec<Pivot>,
    /// For each leaf, in the order of the rows.
    orders: Vec<LeafOrder>,
    files: Vec<u32>,
}

/// Gives rows their sort keys: the number of the row's leaf, and then its place in that.
///
/// A key has only 32 bits, which DuckDB sorts much faster than 64.
pub struct Layout {
    pub profile: Profile,
    /// Of the rows that were planned.
    pub tally: Tally,
    forest: Forest,
    /// How many tied rows each chunk's end, and then each cut, has distributed.
    ties_seen: Vec<AtomicU64>,
}

/// The bits of a sort key below the number of the leaf.
pub(super) fn place_bits(leaves: usize) -> u32 {
    (leaves.max(2) as u32 - 1).leading_zeros()
}

/// The bytes of the layout of these chunks. They only pass between the steps of a query, and are no stored format.
pub(super) fn to_bytes(planner: &Planner, chunks: &[(ChunkEnd, Tree)], tally: Tally) -> Vec<u8> {
    let (mut forest, mut leaves) = (Forest::default(), Vec::new());
    for partition in chunks.chunk_by(|a, b| a.0.partition == b.0.partition) {
        let first_leaf = leaves.len();
        for (end, tree) in partition {
            let root = forest.add(tree, &mut leaves);
            forest.roots.push(root);
            forest.ends.push(*end);
        }
        let mut rows_before = 0;
        for leaf in &leaves[first_leaf..] {
            forest.files.push((rows_before / planner.levels.file_rows) as u32);
            rows_before += leaf.rows;
        }
    }
    forest.orders = leaves.iter().map(|leaf| leaf.order(place_bits(leaves.len()))).collect();

    forest.to_bytes(&planner.profile, tally)
}

impl Forest {
    fn to_bytes(&self, profile: &Profile, tally: Tally) -> Vec<u8> {
        let Self { ends, roots, cuts, pivots, orders, files } = self;
        let (profile, counts) = (profile.to_bytes(), [ends.len(), cuts.len(), orders.len()]);
        let arrays: [&[u8]; 6] = [
            cast_slice(ends),
            cast_slice(roots),
            cast_slice(cuts),
            cast_slice(pivots),
            cast_slice(orders),
            cast_slice(files),
        ];
        seal(
            [&profile.len().to_ne_bytes()[..], &profile, bytes_of(&tally), cast_slice(&counts), &arrays.concat()]
                .concat(),
        )
    }

    /// Adds a tree's cuts, each after those below it, and its leaves in the order of their rows.
    fn add<'a>(&mut self, tree: &'a Tree, leaves: &mut Vec<&'a Leaf>) -> Link {
        match tree {
            Tree::Leaf(leaf) => {
                leaves.push(leaf);
                Link::leaf(leaves.len() - 1)
            }
            Tree::Split(split) => {
                let mut children =
                    [split.first_side, 1 - split.first_side].map(|side| self.add(&split.sides[side], leaves));
                children.rotate_left(split.first_side);
                self.cuts.push(Cut { order: split.order, padding: 0, pivot_key: split.order.key(&split.pivot.point), children });
                self.pivots.push(split.pivot);
                Link::node(self.cuts.len() - 1)
            }
        }
    }

    /// Whether every index is in range. A cut links only to earlier ones, so every walk ends.
    fn is_sound(&self, dims: usize) -> bool {
        let leads_down =
            |link: Link, below: usize| link.index() < if link.is_leaf() { self.orders.len() } else { below };
        let is_axis = |axis: u32| (axis as usize) < dims;
        let is_cut = |(index, Cut { order, children, .. }): (usize, &Cut)| {
            is_axis(order.axis) && is_axis(order.tie_axis) && children.iter().all(|&child| leads_down(child, index))
        };
        self.roots.iter().all(|&root| leads_down(root, self.cuts.len()))
            && self.cuts.iter().enumerate().all(is_cut)
            && self.orders.iter().flat_map(|order| order.0).all(|digit| is_axis(digit.axis))
    }
}

impl Layout {
    /// The bytes of the layout of no rows.
    pub fn empty(profile: &Profile) -> Vec<u8> {
        Forest::default().to_bytes(profile, Tally::default())
    }

    /// Reads what the planning step returned.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut reader = Reader::unseal(bytes)?;
        let profile_bytes = reader.number()?;
        let profile = Profile::from_bytes(reader.take(profile_bytes)?)?;
        let (tally, [chunks, cuts, leaves]) = (reader.number()?, reader.number::<[usize; 3]>()?);
        let forest = Forest {
            ends: reader.numbers(chunks)?,
            roots: reader.numbers(chunks)?,
            cuts: reader.numbers(cuts)?,
            pivots: reader.numbers(cuts)?,
            orders: reader.numbers(leaves)?,
            files: reader.numbers(leaves)?,
        };
        if !forest.is_sound(profile.scales.len()) {
            return Err(FormatError::Damaged("it is no layout"));
        }
        Ok(Self { profile, tally, forest, ties_seen: (0..chunks + cuts).map(|_| AtomicU64::default()).collect() })
    }

    /// What to sort rows by. Rows that the planner never saw get a key near their like.
    ///
    /// Equal rows may have to go to several leaves, so two calls need not give a row the same key.
    pub fn sort_keys(&self, partitions: &[u64], axes: &[Values]) -> Vec<u32> {
        if self.forest.roots.is_empty() {
            return vec![0; partitions.len()];
        }
        let columns = positions(&self.profile.scales, axes);
        let points = Points::from_columns(&columns);
        let mut links = self.roots_for(partitions, columns);
        with_stride!(stride(axes.len()), STRIDE => self.walk(points.positions.as_chunks::<STRIDE>().0, &mut links))
    }

    /// The number, within its partition, of the file that the row with this sort key belongs in.
    pub fn file(&self, sort_key: u32) -> u32 {
        let files = &self.forest.files;
        files.get((sort_key >> place_bits(files.len())) as usize).copied().unwrap_or(0)
    }

    /// The root of each row's chunk.
    fn roots_for(&self, partitions: &[u64], columns: Vec<Vec<Position>>) -> Vec<Link> {
        let Forest { ends, roots, .. } = &self.forest;
        if let [root] = roots[..] {
            return vec![root; partitions.len()];
        }
        let root = |(&partition, key): (&u64, u64)| {
            let mut chunk = ends.partition_point(|end| (end.partition, end.last_key) < (partition, key));
            let passes_on = |chunk: usize, end: &ChunkEnd| {
                (end.partition, end.last_key) == (partition, key) && end.ties.next_is_high(&self.ties_seen[chunk])
            };
            while ends.get(chunk).is_some_and(|end| passes_on(chunk, end)) {
                chunk += 1;
            }
            roots[chunk.min(roots.len() - 1)]
        };
        partitions.iter().zip(hilbert_keys(columns)).map(root).collect()
    }

    fn walk<const STRIDE: usize>(&self, points: &[[Position; STRIDE]], links: &mut [Link]) -> Vec<u32> {
        let Forest { ends, cuts, pivots, orders, .. } = &self.forest;
        descend(links, |index, row| {
            let (cut, point) = (&cuts[index], &points[row]);
            let is_high = match cut.order.key(point) {
                key if key == cut.pivot_key => pivots[index].is_below(point, &self.ties_seen[ends.len() + index]),
                key => key > cut.pivot_key,
            };
            cut.children[usize::from(is_high)]
        });
        let bits = place_bits(orders.len());
        let sort_key = |(leaf, point): (&Link, &[Position; STRIDE])| {
            (leaf.index() as u32) << bits | orders[leaf.index()].place(point)
        };
        links.iter().zip(points).map(sort_key).collect()
    }
}
