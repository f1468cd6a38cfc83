//! The planned tree, and the path along which its leaves follow one another.

use super::leaf::Leaf;
use super::levels::{Edges, Level};
use super::select::{Order, Pivot};
use crate::pruning::MAX_AXES;

type Centre = [f32; MAX_AXES];

/// What the planner makes of one chunk.
pub enum Tree {
    Leaf(Box<Leaf>),
    Split(Box<Split>),
}

/// A cut, and the trees below and above it.
pub struct Split {
    pub order: Order,
    pub pivot: Pivot,
    pub sides: [Tree; 2],
    /// The coarsest kind of unit that ends at it.
    pub level: Level,
    /// The side whose rows come first.
    pub first_side: usize,
    /// Whether either side may come first, which holds unless one ends in a short unit.
    may_turn: bool,
    centre: Centre,
}

impl Split {
    /// The low side comes first until the tree is oriented.
    pub fn new(order: Order, pivot: Pivot, sides: [Tree; 2], edges: Edges) -> Self {
        let [low, high] = sides.each_ref().map(Tree::centre);
        let centre = std::array::from_fn(|axis| low[axis].midpoint(high[axis]));
        Self {
            order,
            pivot,
            sides,
            first_side: 0,
            level: edges.level,
            may_turn: edges.are_whole,
            centre,
        }
    }
}

impl Tree {
    fn centre(&self) -> Centre {
        match self {
            Self::Leaf(leaf) => leaf.centre(),
            Self::Split(split) => split.centre,
        }
    }

    /// Chooses which side of each cut comes first, so that leaves that follow one another lie close together. A page of
    /// a narrow column spans several leaves, and so does a group of another size than was planned.
    pub fn orient(&mut self) {
        self.orient_between(None, None);
    }

    /// Greedily shortens the path from the leaf `before` to the subtree `after`, and returns the last leaf's centre.
    fn orient_between(&mut self, before: Option<Centre>, after: Option<Centre>) -> Centre {
        let Self::Split(split) = self else {
            return self.centre();
        };
        let centres = split.sides.each_ref().map(Self::centre);
        let squared_distance = |other: Option<Centre>, side: usize| {
            other.map_or_default(|other| {
                other
                    .iter()
                    .zip(centres[side])
                    .map(|(a, b)| (a - b) * (a - b))
                    .sum::<f32>()
            })
        };
        let length =
            |first: usize| squared_distance(before, first) + squared_distance(after, 1 - first);
        let first = usize::from(split.may_turn && length(1) < length(0));
        split.first_side = first;
        let junction = split.sides[first].orient_between(before, Some(centres[1 - first]));
        split.sides[1 - first].orient_between(Some(junction), after)
    }
}
