//! Tiles: the leaves of a k-d tree over positions, and the rule that gives any number of them from a model's cuts.

use super::tree::{Link, descend};
use crate::pruning::Position;

/// Leaves each tile enough sampled rows for chance not to double it.
pub const MAX_TILES: usize = 1024;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("tiles is {0}; a model can balance 1 to {MAX_TILES}: pass one of those, and for more fit each tile again")]
pub struct TileCountError(i128);

/// A number of tiles from 1 to [`MAX_TILES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileCount(usize);

impl TileCount {
    /// Refuses a count that is out of range.
    pub fn new(count: i128) -> Result<Self, TileCountError> {
        if (1..=MAX_TILES as i128).contains(&count) { Ok(Self(count as usize)) } else { Err(TileCountError(count)) }
    }

    /// The count as a number.
    pub fn get(self) -> usize {
        self.0
    }
}

/// A cut as a model stores it, with the cuts below it.
#[derive(Debug, PartialEq)]
pub struct TileCut {
    pub axis: usize,
    /// The last position of the low side.
    pub last: Position,
    /// The cut is made if at least this many tiles are asked for.
    pub from_tiles: usize,
    /// While the cut is not made, all rows follow the cuts of this side: 0 for the low one, and 1 for the high one.
    pub main_side: usize,
    pub sides: [Option<Box<TileCut>>; 2],
}

/// The tree for one number of tiles.
pub struct Tiles {
    pub(super) nodes: Vec<TileNode>,
    pub(super) root: Link,
}

pub(super) struct TileNode {
    pub axis: usize,
    /// The last position of the first child.
    pub last: Position,
    pub children: [Link; 2],
}

impl Tiles {
    /// Makes the cuts that `count` tiles call for, and numbers the leaves from low to high.
    pub(super) fn from_cuts(root: Option<&TileCut>, count: TileCount) -> Self {
        fn add(nodes: &mut Vec<TileNode>, leaves: &mut usize, cut: Option<&TileCut>, count: usize) -> Link {
            match cut {
                None => {
                    *leaves += 1;
                    Link::leaf(*leaves - 1)
                }
                Some(cut) if count < cut.from_tiles => add(nodes, leaves, cut.sides[cut.main_side].as_deref(), count),
                Some(TileCut { axis, last, sides, .. }) => {
                    let children = sides.each_ref().map(|side| add(nodes, leaves, side.as_deref(), count));
                    nodes.push(TileNode { axis: *axis, last: *last, children });
                    Link::node(nodes.len() - 1)
                }
            }
        }
        let mut nodes = Vec::new();
        let root = add(&mut nodes, &mut 0, root, count.get());
        Self { nodes, root }
    }

    /// The tile of each row, given its position on each of the model's axes.
    pub fn of_rows(&self, columns: &[Vec<Position>]) -> Vec<i32> {
        let (rows, positions) = (columns[0].len(), columns.concat());
        let mut links = vec![self.root; rows];
        descend(&mut links, |node, row| {
            let TileNode { axis, last, children } = &self.nodes[node];
            children[usize::from(positions[axis * rows + row] > *last)]
        });
        links.iter().map(|leaf| leaf.index() as i32).collect()
    }
}
