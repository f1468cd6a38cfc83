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

    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.0 >= Self::LEAF
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 & !Self::LEAF) as usize
    }
}

/// Moves each row's link down to a leaf; `child` takes a node and a row.
///
/// All rows take one step before any takes the next, so that no step waits for the one before or for a branch.
#[inline(always)]
pub fn descend(links: &mut [Link], mut child: impl FnMut(usize, usize) -> Link) {
    let mut moving: Vec<usize> = (0..links.len()).filter(|&row| !links[row].is_leaf()).collect();
    while !moving.is_empty() {
        let mut kept = 0;
        for index in 0..moving.len() {
            let row = moving[index];
            let link = child(links[row].0 as usize, row);
            (links[row], moving[kept]) = (link, row);
            kept += usize::from(!link.is_leaf());
        }
        moving.truncate(kept);
    }
}
