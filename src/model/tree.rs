//! Walks many rows down a binary tree at once.

use bytemuck::{Pod, Zeroable};

/// A node or a leaf, by its index.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Link(u32);

impl Link {
    const LEAF: u32 = 1 << 31;

    /// A link to an inner node.
    pub fn node(index: usize) -> Self {
        Self(index as u32)
    }

    /// A link to a leaf.
    pub fn leaf(index: usize) -> Self {
        Self(index as u32 | Self::LEAF)
    }

    /// Whether it leads to a leaf.
    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.0 >= Self::LEAF
    }

    /// Its index among the leaves, or among the inner nodes.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 & !Self::LEAF) as usize
    }

    /// Its index where the leaves follow the inner nodes.
    #[inline(always)]
    fn node_among(self, first_leaf: u32) -> u32 {
        self.index() as u32 + if self.is_leaf() { first_leaf } else { 0 }
    }
}

/// A tree laid out for walking. `T` is the test at a node.
pub struct Walker<T> {
    /// The inner nodes, and then the leaves, each of which leads to itself.
    nodes: Vec<(T, [u32; 2])>,
    first_leaf: u32,
}

impl<T: Copy> Walker<T> {
    /// From the test and the children of each inner node. Rows that have reached a leaf go on to take the `idle` test.
    pub fn new(
        inner: impl ExactSizeIterator<Item = (T, [Link; 2])>,
        leaves: usize,
        idle: T,
    ) -> Self {
        let first_leaf = inner.len() as u32;
        let inner =
            inner.map(|(test, children)| (test, children.map(|link| link.node_among(first_leaf))));
        let leaves = (first_leaf..first_leaf + leaves as u32).map(|leaf| (idle, [leaf; 2]));
        Self {
            nodes: inner.chain(leaves).collect(),
            first_leaf,
        }
    }

    /// The leaf that each row reaches from its root. `is_high` takes a node's index, its test and a row.
    #[inline(always)]
    pub fn leaves<R>(
        &self,
        roots: &[Link],
        rows: &[R],
        is_high: impl Fn(usize, &T, &R) -> bool + Copy,
    ) -> Vec<u32> {
        /// As many as stay in registers.
        const ABREAST: usize = 8;
        let mut found: Vec<u32> = roots
            .iter()
            .map(|root| root.node_among(self.first_leaf))
            .collect();
        let ((blocks, rest), (block_rows, rest_rows)) =
            (found.as_chunks_mut(), rows.as_chunks::<ABREAST>());
        for (nodes, rows) in blocks.iter_mut().zip(block_rows) {
            *nodes = self.walk(*nodes, rows, is_high);
        }
        for (node, row) in rest.iter_mut().zip(rest_rows) {
            [*node] = self.walk([*node], std::array::from_ref(row), is_high);
        }
        found
    }

    /// All rows take one step before any takes the next, so that no step waits for the one before or for a branch.
    #[inline(always)]
    fn walk<R, const N: usize>(
        &self,
        mut at: [u32; N],
        rows: &[R; N],
        is_high: impl Fn(usize, &T, &R) -> bool,
    ) -> [u32; N] {
        let (nodes, first_leaf) = (&self.nodes[..], self.first_leaf);
        while at.into_iter().fold(u32::MAX, u32::min) < first_leaf {
            for (node, row) in at.iter_mut().zip(rows) {
                let (test, children) = &nodes[*node as usize];
                *node = children[usize::from(is_high(*node as usize, test, row))];
            }
        }
        at.map(|node| node - first_leaf)
    }
}
