//! Tiles: the leaves of a k-d tree over positions, and the rule that gives any number of them from a model's cuts.

use super::tree::{Link, Walker};
use crate::pruning::Position;

/// Leaves each tile enough sampled rows for chance not to double it.
pub const MAX_TILES: usize = 1024;

/// A number of tiles that is out of range.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "tiles is {0}; a model can balance 1 to {MAX_TILES}: pass one of those, and for more fit each tile again"
)]
pub struct TileCountError(i128);

/// A number of tiles from 1 to [`MAX_TILES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileCount(usize);

impl TileCount {
    /// Refuses a count that is out of range.
    pub fn new(count: i128) -> Result<Self, TileCountError> {
        if (1..=MAX_TILES as i128).contains(&count) {
            Ok(Self(count as usize))
        } else {
            Err(TileCountError(count))
        }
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
    /// Tests an axis against the last position of the first child.
    walker: Walker<(usize, Position)>,
    root: Link,
}

/// A cut that is made for one number of tiles.
pub(super) struct TileNode {
    pub axis: usize,
    /// The last position of the first child.
    pub last: Position,
    pub children: [Link; 2],
}

impl Tiles {
    /// The index of a leaf is the number of its tile.
    pub(super) fn new(nodes: &[TileNode], root: Link) -> Self {
        let links = nodes.iter().flat_map(|node| node.children).chain([root]);
        let leaves = links
            .filter(|link| link.is_leaf())
            .map(|leaf| leaf.index() + 1)
            .max()
            .unwrap_or(0);
        let inner = nodes
            .iter()
            .map(|node| ((node.axis, node.last), node.children));
        Self {
            walker: Walker::new(inner, leaves, (0, 0)),
            root,
        }
    }

    /// Makes the cuts that `count` tiles call for, and numbers the leaves from low to high.
    pub(super) fn from_cuts(root: Option<&TileCut>, count: TileCount) -> Self {
        fn add(
            nodes: &mut Vec<TileNode>,
            leaves: &mut usize,
            cut: Option<&TileCut>,
            count: usize,
        ) -> Link {
            match cut {
                None => {
                    *leaves += 1;
                    Link::leaf(*leaves - 1)
                }
                Some(cut) if count < cut.from_tiles => {
                    add(nodes, leaves, cut.sides[cut.main_side].as_deref(), count)
                }
                Some(TileCut {
                    axis, last, sides, ..
                }) => {
                    let children = sides
                        .each_ref()
                        .map(|side| add(nodes, leaves, side.as_deref(), count));
                    nodes.push(TileNode {
                        axis: *axis,
                        last: *last,
                        children,
                    });
                    Link::node(nodes.len() - 1)
                }
            }
        }
        let mut nodes = Vec::new();
        let root = add(&mut nodes, &mut 0, root, count.get());
        Self::new(&nodes, root)
    }

    /// The tile of each row, given its position on each of the model's axes.
    pub fn of_rows(&self, columns: &[Vec<Position>]) -> Vec<i32> {
        let (rows, positions) = (columns[0].len(), columns.concat());
        let is_high =
            |_, &(axis, last): &(usize, Position), row: &usize| positions[axis * rows + row] > last;
        bytemuck::cast_vec(self.walker.leaves(
            &vec![self.root; rows],
            &Vec::from_iter(0..rows),
            is_high,
        ))
    }
}
