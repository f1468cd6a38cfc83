//! The order in which the points of a large table reach the planner, a chunk at a time.
//!
//! Chunks decide the first cuts of a layout, so they should suit the workload too. A *guide* is a tree that is planned on
//! the sample alone. A point's *guide key* is its path through that tree and then its cell on a Hilbert curve, so a run
//! of keys is nearly a box. A hash of the point ends the key, so that a chunk can end after any row.

use std::io;
use std::sync::Arc;

use bytemuck::cast_slice;
use xxhash_rust::xxh3::xxh3_64;

use super::flat::{Flattener, Forest};
use super::levels::Levels;
use super::planner::Planner;
use super::points::{Points, with_stride};
use super::profile::Profile;
use super::tree::Tree;
use crate::model::{FormatError, Reader, seal};

/// The sampled rows in a leaf of the guide. This gives several leaves to each chunk of a table of 100M rows.
const LEAF_ROWS: usize = 64;
/// The path and the cell each have this many bits of a key, and the hash has the rest.
const PART_BITS: u32 = 20;

/// Gives points their guide keys.
pub struct Guide {
    /// What it was read from.
    pub bytes: Vec<u8>,
    forest: Forest,
    /// For each leaf, a bit for each cut above it, from the top: 0 for the side that comes first.
    paths: Vec<u32>,
}

impl Guide {
    /// The guide for a profile's sampled points, of which there is at least one.
    pub fn plan(profile: &Arc<Profile>, sample: &Points) -> io::Result<Self> {
        let levels = Levels::equal(usize::MAX, LEAF_ROWS, LEAF_ROWS);
        let (planner, sample) = (Planner::new(profile.clone(), levels, 1), sample.shuffled());
        let tree =
            planner.in_parallel(0, || planner.plan(&mut sample.positions.clone(), sample, 0))?;
        let (mut flattener, mut paths) = (Flattener::default(), Vec::new());
        flattener.add(&tree);
        add_paths(&tree, 0, 1 << (PART_BITS - 1), &mut paths);
        let bytes = seal([&flattener.to_bytes()[..], cast_slice(&paths)].concat());
        Self::from_bytes(&bytes, planner.dims()).map_err(io::Error::other)
    }

    /// Reads [`Self::bytes`].
    pub fn from_bytes(bytes: &[u8], dims: usize) -> Result<Self, FormatError> {
        let mut reader = Reader::unseal(bytes)?;
        let forest = Forest::read(&mut reader, dims)?;
        if forest.roots.len() != 1 {
            return Err(FormatError::Damaged("it is no guide"));
        }
        Ok(Self {
            bytes: bytes.into(),
            paths: reader.numbers(forest.leaves)?,
            forest,
        })
    }

    /// The guide key of each point, given its key on the Hilbert curve.
    pub fn keys(&self, points: &Points, mut keys: Vec<u64>) -> Vec<u64> {
        let roots = vec![self.forest.roots[0]; points.len()];
        with_stride!(points.stride, STRIDE => {
            let points = points.positions.as_chunks::<STRIDE>().0;
            let leaves = self.forest.leaves_of(points, &roots, |_, pivot, point| point[..] > pivot.point[..STRIDE]);
            for ((key, leaf), point) in keys.iter_mut().zip(leaves).zip(points) {
                let cell = u64::from(self.paths[leaf as usize]) << PART_BITS | *key >> (u64::BITS - PART_BITS);
                *key = cell << (u64::BITS - 2 * PART_BITS) | xxh3_64(cast_slice(point)) >> (2 * PART_BITS);
            }
        });
        keys
    }
}

/// `bit` is that of the tree's first cut. Leaves that lie deeper than there are bits share a path.
fn add_paths(tree: &Tree, path: u32, bit: u32, paths: &mut Vec<u32>) {
    match tree {
        Tree::Leaf(_) => paths.push(path),
        Tree::Split(split) => {
            add_paths(&split.sides[split.first_side], path, bit >> 1, paths);
            add_paths(
                &split.sides[1 - split.first_side],
                path | bit,
                bit >> 1,
                paths,
            );
        }
    }
}
