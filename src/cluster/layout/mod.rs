//! An order of one table's rows in which every row group is a compact box.
//!
//! A cut that misses the edge of a group by one row stretches that group across its neighbour, so a sample will not do.
//! A [`Planner`] sees the key of every row, and cuts each stretch of the curve that fits its memory
//! into a k-d tree with one group in each leaf. The resulting [`Layout`] then gives each row its place.
//!
//! Leaves follow one another along a path, and so do the rows inside each, so that groups of another size stay compact.

mod leaf;
mod planner;
mod point;
mod splitter;

use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable, cast_slice};

use super::format::{FormatError, Reader, seal};
use super::tree::{Link, descend};
use crate::curve::MAX_DIMS;
use leaf::LeafAxis;
pub use planner::{GroupSize, Planner};
use point::{Order, Packing};

/// Of `all` rows that are equal to a pivot, `low` belong below it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ties {
    low: u64,
    all: u64,
}

impl Ties {
    /// Nothing tells equal rows apart, so they are dealt out in turn. A second pass over the table deals the same.
    fn deal_high(self, dealt: &AtomicU64) -> bool {
        self.low < self.all && dealt.fetch_add(1, Ordering::Relaxed) % self.all >= self.low
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Node {
    order: Order,
    pivot: [u64; 2],
    ties: Ties,
    /// Below and above the pivot.
    children: [Link; 2],
}

/// A run of whole groups along the curve.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stretch {
    last_key: u64,
    /// Among the rows with that key that no earlier stretch took.
    ties: Ties,
    root: Link,
    padding: u32,
}

pub struct Layout {
    packing: Packing,
    stretches: Vec<Stretch>,
    nodes: Vec<Node>,
    /// Leaf after leaf.
    leaf_axes: Vec<LeafAxis>,
    /// How many ties each stretch, and then each node, has dealt.
    dealt: Vec<AtomicU64>,
}

/// Only carries a layout from one part of a query to another, and is no stored format.
fn to_bytes(dims: usize, stretches: &[Stretch], nodes: &[Node], leaf_axes: &[LeafAxis]) -> Vec<u8> {
    let counts = [dims, stretches.len(), nodes.len(), leaf_axes.len()];
    seal([cast_slice(&counts), cast_slice(stretches), cast_slice(nodes), cast_slice::<_, u8>(leaf_axes)].concat())
}

impl Layout {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut reader = Reader::unseal(bytes)?;
        let [dims, stretches, nodes, leaf_axes] = reader.number::<[usize; 4]>()?;
        let (stretches, nodes): (Vec<Stretch>, Vec<Node>) = (reader.numbers(stretches)?, reader.numbers(nodes)?);
        let leaf_axes: Vec<LeafAxis> = reader.numbers(leaf_axes)?;
        // A node links only to earlier ones, so every walk ends.
        let leads_down =
            |link: Link, below: usize| link.index() < if link.is_leaf() { leaf_axes.len() / dims } else { below };
        let is_layout = (1..=MAX_DIMS).contains(&dims)
            && !stretches.is_empty()
            && stretches.iter().all(|stretch| leads_down(stretch.root, nodes.len()))
            && nodes.iter().enumerate().all(|(index, node)| node.children.iter().all(|&to| leads_down(to, index)))
            && leaf_axes.iter().all(|axis| (axis.source as usize) < dims);
        if !is_layout {
            return Err(FormatError::Damaged("it is no layout"));
        }
        let dealt = (0..stretches.len() + nodes.len()).map(|_| AtomicU64::default()).collect();
        Ok(Self { packing: Packing::new(dims), stretches, nodes, leaf_axes, dealt })
    }

    /// What to sort the rows with these keys by. Keys that the planner never saw get a place near their like.
    pub fn places(&self, keys: &[u64]) -> Vec<u64> {
        let mut points = keys.to_vec();
        self.packing.keys_to_points(&mut points);
        let mut links: Vec<Link> = keys.iter().map(|&key| self.root_for(key)).collect();
        descend(&mut links, |index, row| {
            let node = &self.nodes[index];
            let (rank, pivot) = (node.order.rank(points[row]), bytemuck::cast::<_, u128>(node.pivot));
            let is_high = if rank == pivot {
                node.ties.deal_high(&self.dealt[self.stretches.len() + index])
            } else {
                rank > pivot
            };
            node.children[usize::from(is_high)]
        });
        leaf::places(self.packing, &self.leaf_axes, &links, &points)
    }

    #[inline]
    fn root_for(&self, key: u64) -> Link {
        let bounded = &self.stretches[..self.stretches.len() - 1];
        let mut index = bounded.partition_point(|stretch| stretch.last_key < key);
        while bounded.get(index).is_some_and(|at| at.last_key == key && at.ties.deal_high(&self.dealt[index])) {
            index += 1;
        }
        self.stretches[index].root
    }
}
