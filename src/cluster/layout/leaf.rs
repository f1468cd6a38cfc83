//! The order inside a group: a Hilbert curve over its box, turned to run from the group before to the one after.

use bytemuck::{Pod, Zeroable};

use super::point::Packing;
use crate::cluster::model::hilbert_within;
use crate::cluster::tree::Link;
use crate::vectorised;

/// The bits of a place below the number of its leaf.
const INNER_BITS: u32 = 36;

/// The least and greatest cell on each axis.
pub struct Leaf(Vec<[u32; 2]>);

/// One axis of a leaf's own curve.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LeafAxis {
    pub source: u32,
    origin: u32,
    /// Takes the distance from the origin to the range from 0 to 1.
    slope: f32,
}

impl Leaf {
    pub fn around(packing: Packing, points: &[u64]) -> Self {
        let span = |axis| {
            let cells = points.iter().map(|&point| packing.cell(point, axis));
            vectorised!(cells.fold([u32::MAX, 0], |[low, high], cell| [low.min(cell), high.max(cell)]))
        };
        Self((0..packing.dims).map(span).collect())
    }

    fn centre(&self, axis: usize) -> f64 {
        f64::from(self.0[axis][0]).midpoint(self.0[axis][1].into())
    }

    fn width(&self, axis: usize) -> u32 {
        self.0[axis][1] - self.0[axis][0]
    }

    /// The curve starts at a corner and ends at the next one along its first axis.
    fn axes_between(&self, before: &Self, after: &Self) -> Vec<LeafAxis> {
        let pulls = |axis: usize| {
            let half = f64::from(self.width(axis)) / 2.0;
            [before, after].map(|other| (other.centre(axis) - self.centre(axis)).clamp(-half, half))
        };
        let crossing = |axis: usize| {
            let [entry, exit] = pulls(axis);
            if self.width(axis) == 0 { f64::NEG_INFINITY } else { (entry - exit).abs() - (entry + exit).abs() }
        };
        let mut sources: Vec<usize> = (0..self.0.len()).collect();
        let main = sources.iter().copied().max_by(|&a, &b| crossing(a).total_cmp(&crossing(b)));
        sources.sort_by_key(|&axis| (Some(axis) != main, !self.width(axis)));
        let axis = |axis: usize| {
            let [entry, exit] = pulls(axis);
            let starts_high = if Some(axis) == main { entry > exit } else { entry + exit > 0.0 };
            let slope = if starts_high { -1.0 } else { 1.0 } / (self.width(axis) as f32 + 1.0);
            LeafAxis { source: axis as u32, origin: self.0[axis][usize::from(starts_high)], slope }
        };
        sources.into_iter().map(axis).collect()
    }
}

pub fn orient(leaves: &[Leaf]) -> Vec<LeafAxis> {
    let axes = |(index, leaf): (usize, &Leaf)| {
        leaf.axes_between(&leaves[index.saturating_sub(1)], leaves.get(index + 1).unwrap_or(leaf))
    };
    leaves.iter().enumerate().flat_map(axes).collect()
}

pub fn places(packing: Packing, leaf_axes: &[LeafAxis], leaves: &[Link], points: &[u64]) -> Vec<u64> {
    let kernel = hilbert_within(INNER_BITS, packing.dims);
    let last_cell = kernel.shape().max_cell() as u32;
    let cells = f64::from(last_cell) + 1.0;
    let column = |axis: usize| {
        let cell = |(leaf, &point): (&Link, &u64)| {
            let LeafAxis { source, origin, slope } = leaf_axes[leaf.index() * packing.dims + axis];
            let distance = f64::from(packing.cell(point, source as usize)) - f64::from(origin);
            ((distance * f64::from(slope) * cells) as u32).min(last_cell)
        };
        leaves.iter().zip(points).map(cell).collect()
    };
    let mut places = vec![0u64; points.len()];
    kernel.encode(&(0..packing.dims).map(column).collect::<Vec<Vec<u32>>>(), &mut places);
    places.iter_mut().zip(leaves).for_each(|(place, leaf)| *place |= (leaf.index() as u64) << INNER_BITS);
    places
}
