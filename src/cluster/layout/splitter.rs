//! Cuts points into a k-d tree whose leaves are whole groups, numbered along a path.

use std::sync::{Arc, OnceLock};

use super::leaf::Leaf;
use super::point::{Order, Packing};
use super::{Node, Ties};
use crate::cluster::Model;
use crate::cluster::gauge::Gauge;
use crate::cluster::survey::{Survey, Urgency};
use crate::cluster::tree::Link;

/// A cut is chosen from one in this many points, within the bounds below.
const SURVEY_STRIDE: usize = 16;
const SURVEY_ROWS: (usize, usize) = (384, 4096);
/// How much dearer a cut is if both ends of the path lie on one side, so that the path has to jump.
const JUMP_PENALTY: f64 = 1.5;
/// The two halves of a path meet at one of this share of the points, those nearest to the cut.
const JUNCTION_SHARE: usize = 8;

pub struct Splitter {
    pub packing: Packing,
    pub nodes: Vec<Node>,
    pub leaves: Vec<Leaf>,
    model: Arc<Model>,
    /// A table of one group needs none.
    gauges: OnceLock<Vec<Gauge>>,
    group_rows: usize,
}

#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    /// How many points lie below it.
    low_rows: usize,
    high_first: bool,
    urgency: Urgency,
    price: f64,
}

impl Splitter {
    pub fn new(model: Arc<Model>, group_rows: usize) -> Self {
        let packing = Packing::new(model.scales.len());
        Self { packing, nodes: Vec::new(), leaves: Vec::new(), model, gauges: OnceLock::new(), group_rows }
    }

    /// `ends` are the points near which the path should enter and leave. Only its last group may be short.
    pub fn split(&mut self, points: &mut [u64], ends: [u64; 2]) -> Link {
        if points.len() <= self.group_rows {
            self.leaves.push(Leaf::around(self.packing, points));
            return Link::leaf(self.leaves.len() - 1);
        }
        let count = (points.len() / SURVEY_STRIDE).clamp(SURVEY_ROWS.0, SURVEY_ROWS.1).min(points.len());
        // At even steps, a survey could miss all but one phase of a column that repeats.
        let mut rng = fastrand::Rng::with_seed(self.leaves.len() as u64);
        let surveyed: Vec<u64> =
            points.chunks(points.len() / count).map(|step| step[rng.usize(..step.len())]).collect();
        let cuts = self.rank_cuts(&surveyed, points.len(), ends);
        let Cut { axis, low_rows, high_first, .. } = cuts[0];

        // A run of ties is itself a box to be cut, and the runner-up is the best axis for that.
        let order = self.packing.order(axis, cuts.get(1).map_or(axis, |cut| cut.axis));
        let (pivot, ties) = select(points, order, low_rows);
        let junction = self.junction(surveyed, axis, pivot, ends);
        let (low, high) = points.split_at_mut(low_rows);
        let (first, second) = if high_first { (high, low) } else { (low, high) };
        let mut children = [self.split(first, [ends[0], junction]), self.split(second, [junction, ends[1]])];
        children.rotate_left(high_first.into());
        self.nodes.push(Node { order, pivot: bytemuck::cast(order.rank(pivot)), ties, children });
        Link::node(self.nodes.len() - 1)
    }

    /// The best cut of each axis, the best of them first.
    fn rank_cuts(&self, surveyed: &[u64], rows: usize, ends: [u64; 2]) -> Vec<Cut> {
        let (packing, groups) = (self.packing, rows.div_ceil(self.group_rows));
        let column = |axis| surveyed.iter().map(|&point| packing.coarse_position(point, axis)).collect();
        let survey =
            Survey::new(self.gauges.get_or_init(|| Gauge::all(&self.model)), (0..packing.dims).map(column), groups);
        let compare = |a: &Cut, b: &Cut| a.urgency.cmp(&b.urgency).then(a.price.total_cmp(&b.price));
        let uncut = (0..packing.dims).filter(|&axis| survey.is_uncut(axis)).count();
        let best_of = |axis| {
            let high_first = packing.cell(ends[0], axis) > packing.cell(ends[1], axis);
            let [entry, exit] = ends.map(|end| packing.coarse_position(end, axis));
            let (urgency, shares) = survey.shares(axis);
            let urgency = if survey.is_uncut(axis) && groups.ilog2() as usize == uncut {
                urgency.min(Urgency::Overdue)
            } else {
                urgency
            };
            let cut = |low_groups: usize| {
                let low_rows = if high_first {
                    rows - (groups - low_groups) * self.group_rows
                } else {
                    low_groups * self.group_rows
                };
                let at = (low_rows * surveyed.len() / rows).max(1);
                let plane = survey.sorted(axis)[at];
                let penalty = if (entry < plane) == (exit < plane) { JUMP_PENALTY } else { 1.0 };
                Cut { axis, low_rows, high_first, urgency, price: survey.price(axis, at) * penalty }
            };
            shares.into_iter().map(cut).min_by(compare).expect("there are at least two groups")
        };
        let mut cuts: Vec<Cut> = (0..packing.dims).map(best_of).collect();
        cuts.sort_by(compare);
        cuts
    }

    /// Where the path crosses a cut: among rows, and far from both ends, as a Hilbert curve's does.
    fn junction(&self, mut surveyed: Vec<u64>, axis: usize, pivot: u64, ends: [u64; 2]) -> u64 {
        let (packing, nearest) = (self.packing, surveyed.len() / JUNCTION_SHARE);
        surveyed.select_nth_unstable_by_key(nearest, |&point| {
            packing.cell(point, axis).abs_diff(packing.cell(pivot, axis))
        });
        let remoteness = |point| packing.squared_distance(point, ends[0]) * packing.squared_distance(point, ends[1]);
        let on_cut = surveyed[..=nearest].iter().map(|&point| packing.aligned(point, axis, pivot));
        on_cut
            .map(|point| (remoteness(point), point))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(pivot, |(_, point)| point)
    }
}

/// Moves the lowest `low_rows` points to the front, and gives the last of them with its ties.
fn select(points: &mut [u64], order: Order, low_rows: usize) -> (u64, Ties) {
    let pivot = *points.select_nth_unstable_by_key(low_rows - 1, |&point| order.rank(point)).1;
    let low = count_equal(&points[..low_rows], pivot);
    (pivot, Ties { low, all: low + count_equal(&points[low_rows..], pivot) })
}

pub fn count_equal(words: &[u64], wanted: u64) -> u64 {
    crate::vectorised!(words.iter().map(|&word| u64::from(word == wanted)).sum())
}
