//! The keys that may meet an [`Area`], as a [`Region`] for the search.
//!
//! An area cannot count its cells, nor name its first one. So a quadtree is grown over it, only where the search looks:
//! a node's quarters are tested when the search first asks where the node's members start or end. Growth stops at a
//! *resolution* that is fine beside the gaps which the budget can leave out. A node of that size counts as full.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use super::Budget;
use super::area::{Area, EMPTY, Relation};
use super::region::{End, Halves, Region};
use crate::curve::quad::Quad;
use crate::curve::shape_key::{self, LEAF_HEIGHT, SLOTS};
use crate::curve::{Curve, GridAxis, Ruler, Shape};

/// The least number of smallest nodes along the border for each range. Each end of a range is loose by at most one.
const NODES_PER_RANGE: f64 = 24.0;
/// A border of at most this many cells is followed cell by cell, whatever the budget.
const SHORT_BORDER: f64 = 1024.0;
/// A larger budget gets the resolution of this one, which keeps the tree below [`MAX_NODES`] for most areas.
const FINEST_BUDGET: u64 = 1 << 11;
/// Holds the tree to about 200 MB.
const MAX_NODES: usize = 1 << 21;
/// What a circle needs for a dozen ranges.
const USUAL_NODES: usize = 1024;
/// The share of a smallest node's side by which an area may grow to be simpler.
const TOLERANCE: f64 = 1.0 / 16.0;

/// What the keys stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyed {
    /// The cells of points.
    Points,
    /// The boxes of shapes, as in [`shape_key`].
    Shapes,
}

/// A grid in two dimensions, with its keys.
#[derive(Clone, Copy)]
pub struct Plane {
    pub curve: Curve,
    pub shape: Shape,
    pub axes: [GridAxis; 2],
    pub keyed: Keyed,
}

pub struct Quadtree<A: Area> {
    plane: Plane,
    rulers: [Ruler; 2],
    area: A,
    /// The first and last cell of the area's bounds on each axis. These are exact, where an area allows for rounding.
    bounds: [[u64; 2]; 2],
    /// The height of the smallest nodes.
    resolution: u8,
    /// The root comes first, and siblings lie together in key order.
    nodes: Vec<Node<A::Focus>>,
}

#[derive(Clone, Copy)]
struct Node<F> {
    quad: Quad,
    /// Its first and last key. Each moves to the first or last member once that is `found`.
    ends: [u128; 2],
    found: [bool; 2],
    /// How many of its quarters are full.
    full_quarters: u8,
    state: State<F>,
}

#[derive(Clone, Copy)]
enum State<F> {
    /// Every key between its ends is a member.
    Full,
    /// The border crosses it, and its quarters have not been tested.
    Crossed(F),
    /// The slots of a node of shapes, of which the later ones are members.
    Slots(F),
    /// Its children, less those at either end that have proved empty.
    Split(Siblings),
}

/// The nodes from `from` up to but not including `to`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Siblings {
    from: u32,
    to: u32,
}

impl Siblings {
    fn at(self, end: End) -> usize {
        (if end == End::First { self.from } else { self.to - 1 }) as usize
    }
}

impl<A: Area> Quadtree<A> {
    pub fn new(plane: Plane, area: A, Budget(max_ranges): Budget) -> Self {
        let rulers = plane.axes.map(|axis| axis.ruler());
        let mut tree =
            Self { plane, rulers, area, bounds: [[0; 2]; 2], resolution: 0, nodes: Vec::with_capacity(USUAL_NODES) };
        let Some(rect) = tree.area.bounds() else { return tree };
        tree.bounds = [0, 1].map(|axis| rect[axis].map(|value| plane.axes[axis].cell(value)));

        // A winding border counts as no longer than that of its bounds: a fine resolution costs only its logarithm.
        let travel = tree.area.border();
        let cells = |axis: usize| {
            let [first, last] = tree.bounds[axis];
            (travel[axis] / plane.axes[axis].step()).min(2.0 * (last - first) as f64)
        };
        let border = cells(0) + cells(1);
        let nodes_along = NODES_PER_RANGE * max_ranges.clamp(2, FINEST_BUDGET) as f64;
        let side = if border > SHORT_BORDER { border / nodes_along } else { 0.0 };
        let focus = tree.area.start(plane.axes.map(|axis| side * TOLERANCE * axis.step().min(f64::MAX)));

        let (lowest, last_key) = match plane.keyed {
            Keyed::Points => (0, plane.shape.max_key()),
            Keyed::Shapes => (LEAF_HEIGHT, u128::from(shape_key::subtree_keys(plane.shape.bits() as u8) - 1)),
        };
        tree.resolution = lowest.max(side.max(1.0).log2() as u8);
        let (mut root, mut ends) = (Quad::root(plane.shape.bits()), [0, last_key]);
        // The levels above the area's own size hold nothing but the way to it, unless shapes lie there.
        let [x, y] = tree.bounds;
        let height = (u64::BITS - ((x[0] ^ x[1]) | (y[0] ^ y[1])).leading_zeros()).max(u32::from(tree.resolution) + 1);
        while plane.keyed == Keyed::Points && u32::from(root.height) > height {
            let wanted = [x[0], y[0]].map(|cell| cell >> (root.height - 1) << (root.height - 1));
            let digit =
                (0..4).find(|&digit| root.quarter(plane.curve, digit).0.corner == wanted).expect("four quarters");
            (root, ends) = (root.quarter(plane.curve, digit).0, Self::ends(ends[0], tree.quarter_keys(root), digit));
        }
        tree.push(root, ends, State::Crossed(focus));
        tree
    }

    /// All members, if there are any.
    pub fn region(tree: &RefCell<Self>) -> Option<impl Region> {
        let mut root = Siblings { from: 0, to: tree.borrow().nodes.len() as u32 };
        tree.borrow_mut().trim(&mut root, End::First)?;
        Some(Part { tree, siblings: root })
    }

    #[inline(always)]
    fn push(&mut self, quad: Quad, ends: [u128; 2], state: State<A::Focus>) {
        self.nodes.push(Node { quad, ends, found: [matches!(state, State::Full); 2], full_quarters: 0, state });
    }

    /// Drops the siblings without members from one end, and gives the member at that end.
    #[inline(always)]
    fn trim(&mut self, siblings: &mut Siblings, end: End) -> Option<u128> {
        while siblings.from < siblings.to {
            let index = siblings.at(end);
            if self.nodes[index].found[end as usize] || self.find(index, end) {
                return Some(self.nodes[index].ends[end as usize]);
            }
            if end == End::First { siblings.from += 1 } else { siblings.to -= 1 }
        }
        None
    }

    /// Grows the tree down to the first or last member of a node. Gives whether it has one.
    fn find(&mut self, index: usize, end: End) -> bool {
        let mut children = match self.nodes[index].state {
            State::Split(children) => children,
            State::Crossed(focus) if self.nodes.len() < MAX_NODES => self.split(index, focus),
            state => {
                let empty_slots = if let State::Slots(focus) = state { self.empty_slots(index, focus) } else { 0 };
                let node = &mut self.nodes[index];
                node.ends[0] += u128::from(empty_slots);
                (node.state, node.found) = (State::Full, [true; 2]);
                return true;
            }
        };
        let member = self.trim(&mut children, end);
        let node = &mut self.nodes[index];
        node.state = State::Split(children);
        if let Some(key) = member {
            (node.ends[end as usize], node.found[end as usize]) = (key, true);
        }
        member.is_some()
    }

    /// Adds the children of a node that are not outside the area.
    fn split(&mut self, index: usize, focus: A::Focus) -> Siblings {
        let (Node { quad, ends: [mut first_key, _], .. }, from) = (self.nodes[index], self.nodes.len() as u32);
        // The cells that the rows of each half can have.
        let mut cells = [quad.halves(0), quad.halves(1)];
        if self.plane.keyed == Keyed::Shapes {
            self.push(quad, [first_key, first_key + u128::from(SLOTS - 1)], State::Slots(focus));
            first_key += u128::from(SLOTS);
            for half in cells.as_flattened_mut() {
                *half = shape_key::reach(half[0], quad.height - 1, SLOTS - 1);
            }
        }
        let values = |axis: usize| [self.rulers[axis].values(cells[axis][0]), self.rulers[axis].values(cells[axis][1])];
        let relations = self.area.relate(focus, &[values(0), values(1)]);
        let (quarter_keys, mut full_quarters) = (self.quarter_keys(quad), 0);
        for digit in 0..4 {
            let (quarter, which) = quad.quarter(self.plane.curve, digit);
            let state = match relations[which] {
                Relation::Outside => continue,
                _ if !self.is_in_bounds([cells[0][which / 2], cells[1][which % 2]]) => continue,
                Relation::Partly(focus) if quarter.height > self.resolution => State::Crossed(focus),
                _ => State::Full,
            };
            full_quarters += u8::from(matches!(state, State::Full));
            self.push(quarter, Self::ends(first_key, quarter_keys, digit), state);
        }
        self.nodes[index].full_quarters = full_quarters;
        Siblings { from, to: self.nodes.len() as u32 }
    }

    /// The keys under each quarter of a node.
    #[inline(always)]
    fn quarter_keys(&self, quad: Quad) -> u128 {
        match self.plane.keyed {
            Keyed::Points => 1 << (2 * (quad.height - 1)),
            Keyed::Shapes => shape_key::subtree_keys(quad.height - 1).into(),
        }
    }

    /// The first and last key of a quarter.
    #[inline(always)]
    fn ends(first_key: u128, quarter_keys: u128, digit: usize) -> [u128; 2] {
        let first = first_key + digit as u128 * quarter_keys;
        [first, first + (quarter_keys - 1)]
    }

    #[inline(always)]
    fn is_in_bounds(&self, cells: [[u64; 2]; 2]) -> bool {
        let meets = |axis: usize| (cells[axis][0] <= self.bounds[axis][1]) & (self.bounds[axis][0] <= cells[axis][1]);
        meets(0) & meets(1)
    }

    /// The slots of a node whose shapes cannot reach the area. Later slots reach further, and the last one does.
    #[cold]
    fn empty_slots(&mut self, index: usize, focus: A::Focus) -> u64 {
        let (quad, mut empty) = (self.nodes[index].quad, 0);
        for step in (0..LEAF_HEIGHT).rev().map(|bit| 1 << bit) {
            let reach = |axis: usize| shape_key::reach(quad.corner[axis], quad.height, empty + step - 1);
            let side = |axis: usize| [self.rulers[axis].values(reach(axis)), EMPTY];
            if !self.is_in_bounds([reach(0), reach(1)])
                || matches!(self.area.relate(focus, &[side(0), side(1)])[0], Relation::Outside)
            {
                empty += step;
            }
        }
        empty
    }

    /// The keys of a node that are known to be members without growing the tree.
    #[inline(always)]
    fn known_members(&self, index: u32) -> u128 {
        let node = &self.nodes[index as usize];
        match node.state {
            State::Full => (node.ends[1] - node.ends[0]).wrapping_add(1),
            _ if node.full_quarters == 0 => 0,
            _ => self.quarter_keys(node.quad).wrapping_mul(node.full_quarters.into()),
        }
    }
}

/// The members under some siblings, of which there is at least one. No part recurs, so its positions are simply keys.
struct Part<'a, A: Area> {
    tree: &'a RefCell<Quadtree<A>>,
    siblings: Siblings,
}

impl<A: Area> Region for Part<'_, A> {
    fn free_bits(&self) -> u32 {
        (self.siblings.to - self.siblings.from).ilog2()
    }

    /// A narrowed part has members in its first and last sibling, and so in both halves.
    fn halves(&self) -> Halves<Self> {
        let Siblings { from, to } = self.siblings;
        let half = |from, to| Some(Self { siblings: Siblings { from, to }, ..*self });
        Halves { early: half(from, from.midpoint(to)), late: half(from.midpoint(to), to), middle: 0 }
    }

    fn narrow(mut self) -> (Self, u128) {
        let mut tree = self.tree.borrow_mut();
        loop {
            tree.trim(&mut self.siblings, End::First);
            tree.trim(&mut self.siblings, End::Last);
            match tree.nodes[self.siblings.from as usize].state {
                State::Split(children) if self.free_bits() == 0 => self.siblings = children,
                _ => return (self, 0),
            }
        }
    }

    fn members(&self) -> u128 {
        let (tree, Siblings { from, to }) = (self.tree.borrow(), self.siblings);
        let known = (from..to).map(|index| tree.known_members(index)).fold(0, u128::wrapping_add);
        if self.free_bits() == 0 { known } else { known.max(1) }
    }

    /// Narrowing has found both ends.
    fn end(&self, end: End) -> u128 {
        let node = &self.tree.borrow().nodes[self.siblings.at(end)];
        debug_assert!(node.found[end as usize]);
        node.ends[end as usize]
    }
}

impl<A: Area> Clone for Part<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Area> Copy for Part<'_, A> {}

impl<A: Area> PartialEq for Part<'_, A> {
    fn eq(&self, other: &Self) -> bool {
        self.siblings == other.siblings
    }
}

impl<A: Area> Eq for Part<'_, A> {}

impl<A: Area> Hash for Part<'_, A> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.siblings.from) << 32 | u64::from(self.siblings.to));
    }
}
