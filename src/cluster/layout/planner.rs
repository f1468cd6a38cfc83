//! Takes the keys of a table, in ascending order if they are many, and plans one stretch of them at a time.

use std::sync::Arc;

use super::splitter::{Splitter, count_equal};
use super::{Stretch, Ties, leaf, to_bytes};
use crate::cluster::Model;
use crate::vectorised;

/// DuckDB fills row groups a vector at a time.
const VECTOR_ROWS: usize = 2048;
const MAX_GROUP_ROWS: i128 = 1 << 30;
/// 128 MB of keys.
const MAX_STRETCH_ROWS: usize = 1 << 24;
/// Beyond this, the edges of a stretch cost too little to be worth more memory.
const MAX_STRETCH_GROUPS: usize = 4096;
const MIN_STRETCH_GROUPS: usize = 4;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("row_group_size is {0}; pass 1 to {MAX_GROUP_ROWS}")]
pub struct GroupSizeError(i128);

#[derive(Clone, Copy, Debug)]
pub struct GroupSize {
    pub(in crate::cluster) rows: usize,
    pub(in crate::cluster) per_stretch: usize,
}

impl GroupSize {
    /// Rounds up to whole vectors, as COPY does.
    pub fn new(rows: i128) -> Result<Self, GroupSizeError> {
        if !(1..=MAX_GROUP_ROWS).contains(&rows) {
            return Err(GroupSizeError(rows));
        }
        let mut rows = (rows as usize).next_multiple_of(VECTOR_ROWS);
        // A huge group is planned as several leaves, whose edges include its own.
        while rows * MIN_STRETCH_GROUPS > MAX_STRETCH_ROWS {
            rows /= 2;
        }
        Ok(Self { rows, per_stretch: MAX_STRETCH_GROUPS.min(MAX_STRETCH_ROWS / rows) })
    }

    /// How many keys a planner holds at once. If that is all of them, they may come in any order.
    pub fn stretch_rows(self) -> usize {
        self.rows * self.per_stretch
    }
}

pub struct Planner {
    size: GroupSize,
    keys: Vec<u64>,
    splitter: Splitter,
    stretches: Vec<Stretch>,
}

impl Planner {
    pub fn new(model: Arc<Model>, size: GroupSize) -> Self {
        Self { size, keys: Vec::new(), splitter: Splitter::new(model, size.rows), stretches: Vec::new() }
    }

    /// Keys out of order make a worse layout, but still one that places every row.
    pub fn extend(&mut self, keys: &[u64]) {
        for &key in keys {
            if self.keys.len() == self.size.stretch_rows() {
                self.plan(self.neatest_end());
            }
            self.keys.push(key);
        }
    }

    /// Takes the keys that `other` has yet to plan. Rows with its other keys are placed near their like.
    pub fn absorb(&mut self, other: &Self) {
        self.extend(&other.keys);
    }

    /// The bytes of the [`super::Layout`], which holds a leaf if any key was seen.
    pub fn finish(mut self) -> Vec<u8> {
        if !self.keys.is_empty() {
            self.plan(self.keys.len());
        }
        let Splitter { packing, nodes, leaves, .. } = self.splitter;
        to_bytes(packing.dims, &self.stretches, &nodes, &leaf::orient(&leaves))
    }

    /// The group edge in the second half that is nearest to the edge of a large cell: stretches that end there are
    /// close to boxes.
    fn neatest_end(&self) -> usize {
        let GroupSize { rows, per_stretch } = self.size;
        let edges = (per_stretch / 2..per_stretch).map(|groups| groups * rows);
        let cell_size = |&edge: &usize| (self.keys[edge - rows / 2] ^ self.keys[edge + rows / 2]).checked_ilog2();
        edges.max_by_key(cell_size).expect("a stretch has several groups")
    }

    fn plan(&mut self, len: usize) {
        let keys = &mut self.keys[..len];
        let mut ends = vectorised!(keys.iter().fold([u64::MAX, 0], |[low, high], &key| [low.min(key), high.max(key)]));
        let ([first_key, last_key], [carried_on, low]) = (ends, ends.map(|end| count_equal(keys, end)));
        for earlier in self.stretches.iter_mut().rev().take_while(|earlier| earlier.last_key == first_key) {
            earlier.ties.all += carried_on;
        }

        self.splitter.packing.keys_to_points(keys);
        // The path enters and leaves the stretch where the curve does.
        self.splitter.packing.keys_to_points(&mut ends);
        let root = self.splitter.split(keys, ends);
        self.stretches.push(Stretch { last_key, ties: Ties { low, all: low }, root, padding: 0 });
        self.keys.drain(..len);
    }
}
