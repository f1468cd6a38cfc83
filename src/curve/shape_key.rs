//! One key for a box of any size. This is a stored format, defined in docs/keys.md.
//!
//! The keys number the nodes of a loose quadtree, depth first, in the curve's order. A node's *window* is its square
//! with half a side added all round, and a box belongs to the deepest node that has the box's centre in its square and
//! the whole box in its window. Each node owns [`SLOTS`] keys, which sort its boxes by how far they reach from the
//! node's centre. So the boxes of one node that can meet an area are one run of keys: those that reach far enough.

use super::{Curve, Kernel, Shape};

/// The bits of the grid on which boxes are measured.
const BITS: u32 = 32;
/// A node of the last level has 2^this cells a side, which is one for each slot.
pub(super) const LEAF_HEIGHT: u8 = 6;
pub(super) const SLOTS: u64 = 1 << LEAF_HEIGHT;

/// The grid on which boxes are measured.
pub fn grid() -> Shape {
    Shape::new(2, BITS).expect("64 bits fit a key")
}

/// The keys of a node of this height and of all nodes below it.
pub(super) fn subtree_keys(height: u8) -> u64 {
    ((1 << (2 * (height - LEAF_HEIGHT + 1))) - 1) / 3 * SLOTS
}

/// The first and last cell on an axis that the boxes in a slot can reach, for a node that starts at the cell `first`.
#[inline(always)]
pub(super) fn reach(first: u64, height: u8, slot: u64) -> [u64; 2] {
    let (centre, cells) = (
        first + (1 << (height - 1)),
        (slot + 1) << (height - LEAF_HEIGHT),
    );
    [centre.saturating_sub(cells), centre + cells - 1]
}

/// The keys of boxes, given as columns of their least and their greatest cells on each axis.
pub fn encode(
    curve: Curve,
    [xmin, ymin]: [&[u32]; 2],
    [xmax, ymax]: [&[u32]; 2],
    keys: &mut [u64],
) {
    let centres = [(xmin, xmax), (ymin, ymax)].map(|(min, max)| {
        min.iter()
            .zip(max)
            .map(|(&min, &max)| min.midpoint(max))
            .collect::<Vec<_>>()
    });
    Kernel::new(curve, grid()).encode(&centres, keys);
    let len = keys.len();
    let [xmin, xmax, ymin, ymax] = [xmin, xmax, ymin, ymax].map(|cells| &cells[..len]);
    crate::vectorised!(for (row, key) in keys.iter_mut().enumerate() {
        let (height, slot) = place([[xmin[row], xmax[row]], [ymin[row], ymax[row]]]);
        *key = nodes_before(*key, height) * SLOTS + slot;
    });
}

/// The height of a box's node, and its slot there.
#[inline(always)]
fn place(sides: [[u32; 2]; 2]) -> (u32, u64) {
    let slot = |height: u32| {
        let [x, y] = sides.map(|[min, max]| {
            let centre = (i64::from(min.midpoint(max)) >> height << height) + (1 << (height - 1));
            (centre - 1 - i64::from(min)).max(i64::from(max) - centre)
        });
        x.max(y) as u64 >> (height - u32::from(LEAF_HEIGHT))
    };
    // A window is two sides wide, so no lower node holds the box. The node above always does: the box is no wider
    // than its square, and has its centre there.
    let [width, length] = sides.map(|[min, max]| max.saturating_sub(min));
    let mut height = (width | length | SLOTS as u32).ilog2();
    height += u32::from(slot(height) >= SLOTS);
    (height, slot(height))
}

/// The nodes that precede the one of this height above the cell with the curve key `cell`.
///
/// Each digit d of the node's path passes one ancestor and d subtrees, and a subtree over c leaves has (4c - 1) / 3
/// nodes. Summed over the path, the c make up the number of the node's first leaf.
#[inline(always)]
fn nodes_before(cell: u64, height: u32) -> u64 {
    let path = cell >> height >> height;
    let first_leaf = path << (2 * (height - u32::from(LEAF_HEIGHT)));
    let digit_sum = path.count_ones() + (path & 0xaaaa_aaaa_aaaa_aaaa).count_ones();
    u64::from(BITS - height) + (4 * first_leaf - u64::from(digit_sum)) / 3
}
