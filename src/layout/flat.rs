//! Planned trees as flat arrays, which can pass from one step of a query to the next and are quick to walk.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use super::leaf::Leaf;
use super::levels::Level;
use super::select::{Order, Pivot};
use super::tree::Tree;
use crate::model::{FormatError, Link, Reader, Walker};
use crate::pruning::Position;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Cut {
    order: Order,
    padding: u32,
    /// Below and above the pivot.
    children: [Link; 2],
    pivot: Pivot,
}

/// Trees that are being flattened.
#[derive(Default)]
pub struct Flattener<'a> {
    cuts: Vec<Cut>,
    roots: Vec<Link>,
    /// In the order of their rows.
    pub leaves: Vec<&'a Leaf>,
    /// For each, the coarsest kind of unit that starts with it.
    pub starts: Vec<Level>,
}

/// Flattened trees, ready to send points down.
pub struct Forest {
    cuts: Vec<Cut>,
    pub roots: Vec<Link>,
    pub leaves: usize,
    /// Holds only what every point looks at: the key of a cut's pivot, and its order.
    walker: Walker<(u64, Order)>,
}

impl<'a> Flattener<'a> {
    /// Adds a tree after the others.
    pub fn add(&mut self, tree: &'a Tree) {
        let root = self.add_subtree(tree, Level::File);
        self.roots.push(root);
    }

    /// Each cut stands after those below it.
    fn add_subtree(&mut self, tree: &'a Tree, starts: Level) -> Link {
        match tree {
            Tree::Leaf(leaf) => {
                self.leaves.push(leaf);
                self.starts.push(starts);
                Link::leaf(self.leaves.len() - 1)
            }
            Tree::Split(split) => {
                let sides = [
                    (split.first_side, starts),
                    (1 - split.first_side, split.level),
                ];
                let mut children =
                    sides.map(|(side, starts)| self.add_subtree(&split.sides[side], starts));
                children.rotate_left(split.first_side);
                self.cuts.push(Cut {
                    order: split.order,
                    padding: 0,
                    children,
                    pivot: split.pivot,
                });
                Link::node(self.cuts.len() - 1)
            }
        }
    }

    /// What [`Forest::read`] reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let counts = [self.cuts.len(), self.roots.len(), self.leaves.len()];
        [
            bytes_of(&counts),
            cast_slice(&self.cuts),
            cast_slice(&self.roots),
        ]
        .concat()
    }
}

impl Forest {
    /// Reads trees over `dims` axes.
    pub fn read(reader: &mut Reader, dims: usize) -> Result<Self, FormatError> {
        let [cuts, roots, leaves] = reader.number::<[usize; 3]>()?;
        let (cuts, roots): (Vec<Cut>, Vec<Link>) = (reader.numbers(cuts)?, reader.numbers(roots)?);
        // A cut links only to earlier ones, so every walk ends.
        let leads_down =
            |link: Link, below: usize| link.index() < if link.is_leaf() { leaves } else { below };
        let is_cut = |(
            index,
            Cut {
                order, children, ..
            },
        ): (usize, &Cut)| {
            (order.axis.max(order.tie_axis) as usize) < dims
                && children.iter().all(|&child| leads_down(child, index))
        };
        let is_sound = leaves == cuts.len() + roots.len()
            && roots.iter().all(|&root| leads_down(root, cuts.len()))
            && cuts.iter().enumerate().all(is_cut);
        if !is_sound {
            return Err(FormatError::Damaged("its cuts make no tree"));
        }
        let tests = cuts
            .iter()
            .map(|cut| ((cut.order.key(&cut.pivot.point), cut.order), cut.children));
        // No point has this key, since the two halves of any key in this order are each other's complement.
        let idle = (u64::MAX, Order::new(0, 0, true));
        Ok(Self {
            walker: Walker::new(tests, leaves, idle),
            cuts,
            roots,
            leaves,
        })
    }

    /// The number of cuts.
    pub fn cuts(&self) -> usize {
        self.cuts.len()
    }

    /// The leaf of each point, from its root. For the rare point whose key is that of a cut's pivot, `is_high` takes
    /// the cut's number, the pivot and the point.
    #[inline(always)]
    pub fn leaves_of<const STRIDE: usize>(
        &self,
        points: &[[Position; STRIDE]],
        roots: &[Link],
        is_high: impl Fn(usize, &Pivot, &[Position]) -> bool,
    ) -> Vec<u32> {
        self.walker.leaves(
            roots,
            points,
            |cut, &(pivot_key, order), point| match order.key(point) {
                key if key == pivot_key => self.settle_tie(cut, point, &is_high),
                key => key > pivot_key,
            },
        )
    }

    #[cold]
    #[inline(never)]
    fn settle_tie(
        &self,
        cut: usize,
        point: &[Position],
        is_high: &dyn Fn(usize, &Pivot, &[Position]) -> bool,
    ) -> bool {
        is_high(cut, &self.cuts[cut].pivot, point)
    }
}
