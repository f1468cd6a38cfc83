//! The split evaluator: what the workload will read of a node, for each way of cutting it in two.
//!
//! It sorts a sample of the node's rows on every axis, and works in their ranks from then on. For a cut it finds the true
//! box of each side on all axes, so that gaps, ties and columns that move together count as they do in statistics. The
//! cost of the cut is the [forecast](super::forecast) for the two boxes.

mod gain;

use super::forecast::{Grid, RankedIntervals, RankedProbes, Side};
use super::points::Points;
use super::probe_set::{Extremes, ProbeSet};
use super::select::Order;
use crate::pruning::{MAX_AXES, NULL, Position, UNFILTERED, sort_with_ties};

/// Only runs of equal values with this share of a node's rows get cuts tried at their edges, so that those stay few.
const LONG_RUN_SHARE: f32 = 0.08;
/// It hardly matters how ties are parted if none make up this share of a unit, or of an eighth of a large node.
const TIE_SHARE_OF_A_UNIT: f32 = 0.1;

/// A way to cut on some axis.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// How many sampled rows lie below the cut: at least one, and not all.
    pub rank: usize,
    /// The share of the node's rows that lie below it.
    pub low_share: f32,
    /// The units that each side will be cut into.
    pub units: [f32; 2],
}

/// The sample of one node, and the probes that reach it.
pub struct SplitEvaluator {
    axes: Vec<SortedAxis>,
    /// The box of each sampled row.
    boxes: Vec<RankBox>,
    /// The first this many rows are a uniform sample. The others only show where the ends of the axes lie.
    uniform_rows: usize,
    probes: RankedProbes,
    units: f32,
    grid: Grid,
    /// The axes on which the rows differ, those with the most slabs first.
    free_axes: Vec<usize>,
    /// Narrow ranges of ranks that one weighty probe asks for, each with its axis.
    hot_ranges: Vec<(usize, [usize; 2])>,
}

struct SortedAxis {
    positions: Vec<Position>,
    rows: Vec<u32>,
    /// For each row, the ranks of the rows with its position.
    ties: Vec<[u32; 2]>,
    nulls_from: usize,
}

/// The ranks that some rows span on all axes, in the shape of two vector registers.
#[derive(Clone, Copy)]
struct RankBox {
    firsts: [i16; MAX_AXES],
    ends: [i16; MAX_AXES],
    /// A bit for each axis that has a NULL.
    nulls: u16,
}

impl RankBox {
    const EMPTY: Self = Self {
        firsts: [i16::MAX; MAX_AXES],
        ends: [-1; MAX_AXES],
        nulls: 0,
    };

    #[inline(always)]
    fn union(self, other: &Self) -> Self {
        Self {
            firsts: std::array::from_fn(|axis| self.firsts[axis].min(other.firsts[axis])),
            ends: std::array::from_fn(|axis| self.ends[axis].max(other.ends[axis])),
            nulls: self.nulls | other.nulls,
        }
    }
}

impl SplitEvaluator {
    /// Looks at the first `rows` points of a sample in random order, at least two, and at those at its `extremes`.
    /// The node is to become `units` units.
    pub fn new(
        sample: &Points,
        rows: usize,
        extremes: &[Extremes],
        probes: &ProbeSet,
        units: f32,
    ) -> Self {
        let uniform_rows = rows.min(sample.len());
        let outlying = extremes
            .iter()
            .flat_map(|extremes| extremes.rows())
            .filter(|&row| row >= uniform_rows);
        let rows: Vec<usize> = (0..uniform_rows).chain(outlying).collect();
        assert!(rows.len() < i16::MAX as usize);

        let sorted_axis = |axis: usize| {
            let (positions, rows, ties) =
                sort_with_ties(rows.iter().map(|&row| sample.get(row)[axis]));
            SortedAxis {
                nulls_from: positions.partition_point(|&position| position != NULL),
                positions,
                rows,
                ties,
            }
        };
        let axes: Vec<SortedAxis> = (0..extremes.len()).map(sorted_axis).collect();
        let probes = rank_probes(&axes, probes);
        let varies = |&axis: &usize| axes[axis].positions.first() != axes[axis].positions.last();
        let mut free_axes: Vec<usize> = (0..axes.len()).filter(varies).collect();
        let grid = probes.best_grid(units, &free_axes);
        free_axes.sort_by(|&a, &b| grid.0[b].total_cmp(&grid.0[a]));
        let hot_ranges = probes.hot_ranges(grid);
        Self {
            boxes: row_boxes(&axes),
            axes,
            uniform_rows,
            probes,
            units,
            grid,
            free_axes,
            hot_ranges,
        }
    }

    /// The axes on which the sampled rows differ, from the one that needs cutting most.
    pub fn free_axes(&self) -> &[usize] {
        &self.free_axes
    }

    /// The orders worth trying for a cut on `axis`. Rows that tie at the cut are a box too, which is best cut on an axis
    /// that needs cutting. Either end of it may suit the rows below: that is how a layout snakes through categories.
    pub fn orders(&self, axis: usize, tie_axes: usize) -> Vec<Order> {
        let mut others = self
            .free_axes
            .iter()
            .copied()
            .filter(|&other| other != axis)
            .peekable();
        let has_ties = self
            .edges_of_runs(axis, TIE_SHARE_OF_A_UNIT / self.units.min(8.0))
            .next()
            .is_some();
        if has_ties && others.peek().is_some() {
            others
                .take(tie_axes)
                .flat_map(|other| [false, true].map(|descend| Order::new(axis, other, descend)))
                .collect()
        } else {
            vec![Order::new(axis, others.next().unwrap_or(axis), false)]
        }
    }

    /// The positions of the sampled rows, ascending.
    pub fn sorted(&self, axis: usize) -> &[Position] {
        &self.axes[axis].positions
    }

    /// The rank of a cut that has a share of the node's rows below it.
    pub fn ranks_of_shares(&self, axis: usize) -> impl Fn(f32) -> usize {
        let is_outlying = |&(_, &row): &(usize, &u32)| row as usize >= self.uniform_rows;
        let outlying: Vec<usize> = self.axes[axis]
            .rows
            .iter()
            .enumerate()
            .filter(is_outlying)
            .map(|(rank, _)| rank)
            .collect();
        move |share| {
            let uniform = ((share * self.uniform_rows as f32).round() as usize)
                .clamp(1, self.uniform_rows - 1);
            outlying
                .iter()
                .fold(uniform, |rank, &outlier| rank + usize::from(outlier < rank))
        }
    }

    /// The edges of the runs of equal values that are worth a cut: they fill at least half a unit.
    pub fn edges_of_long_runs(&self, axis: usize) -> impl Iterator<Item = f32> {
        self.edges_of_runs(axis, LONG_RUN_SHARE.max(0.5 / self.units))
    }

    /// The shares of the rows below and above each run of equal values that holds at least `least_share` of them.
    pub fn edges_of_runs(&self, axis: usize, least_share: f32) -> impl Iterator<Item = f32> {
        let positions = self.sorted(axis);
        let (rows, mut passed) = (positions.len() as f32, 0);
        let edges = positions.chunk_by(Position::eq).filter_map(move |run| {
            passed += run.len();
            (run.len() as f32 >= least_share * rows)
                .then(|| [passed - run.len(), passed].map(|rank| rank as f32 / rows))
        });
        edges.flatten()
    }

    /// The shares of the rows below and above each narrow range that one weighty probe asks for.
    pub fn edges_of_hot_ranges(&self, axis: usize) -> impl Iterator<Item = f32> {
        let ranges = self.hot_ranges.iter().filter(move |&&(on, _)| on == axis);
        ranges.flat_map(|&(_, ranks)| ranks.map(|rank| rank as f32 / self.probes.rows))
    }

    /// The forecast for the node as it is, in the unit of [`Self::costs`].
    pub fn cost_uncut(&self) -> f32 {
        let whole = self.boxes.iter().fold(RankBox::EMPTY, RankBox::union);
        self.probes.units_read(
            &self.sides(&whole),
            self.grid,
            &mut self.probes.weights.clone(),
        ) / self.units
    }

    /// For each candidate, ascending in `order`, the weighted share of the node's rows that will be read.
    pub fn costs(&self, order: Order, candidates: &[Candidate]) -> Vec<f32> {
        let (axis, rows) = (order.axis as usize, self.rows_in_order(order));
        let [below, between, above] = self.boxes_around(&rows, candidates);

        let mut reads = self.probes.weights.clone();
        let mut cost = |part: &RankBox, ranks: [usize; 2], share: f32, units: f32| {
            self.units_read(axis, part, ranks, units, &mut reads) * share / units
        };
        let sides = |(
            index,
            &Candidate {
                rank,
                low_share,
                units,
            },
        ): (usize, &Candidate)| {
            let low = cost(&below[index], [0, rank], low_share, units[0]);
            [
                low,
                cost(
                    &above[index + 1],
                    [rank, rows.len()],
                    1.0 - low_share,
                    units[1],
                ),
            ]
        };
        let sides: Vec<[f32; 2]> = candidates.iter().enumerate().map(sides).collect();
        let mut costs: Vec<f32> = sides.iter().map(|[low, high]| low + high).collect();

        // Setting a hot range apart in the middle takes two cuts, and the first alone gains nothing. So does parting two
        // common values, since one unit holds some of both. The first cut is credited with what the two gain together.
        let run_edges = self
            .edges_of_long_runs(axis)
            .map(|share| [(share * rows.len() as f32).round() as usize; 2]);
        let hot_ranges = self
            .hot_ranges
            .iter()
            .filter(|&&(on, _)| on == axis)
            .map(|&(_, ranks)| ranks);
        for [first, end] in hot_ranges.chain(run_edges) {
            let before = candidates
                .iter()
                .rposition(|candidate| candidate.rank <= first);
            let after = candidates
                .iter()
                .position(|candidate| candidate.rank >= end);
            let Some((before, after)) = before.zip(after).filter(|(before, after)| before < after)
            else {
                continue;
            };
            let (from, to) = (candidates[before], candidates[after]);
            let middle = between[before + 1..=after]
                .iter()
                .fold(RankBox::EMPTY, RankBox::union);
            let units = (to.units[0] - from.units[0]).max(1.0);
            let middle = cost(
                &middle,
                [from.rank, to.rank],
                to.low_share - from.low_share,
                units,
            );
            let nearer_the_middle = if from.low_share + to.low_share > 1.0 {
                before
            } else {
                after
            };
            costs[nearer_the_middle] =
                costs[nearer_the_middle].min(sides[before][0] + middle + sides[after][1]);
        }
        costs
    }

    /// The boxes that candidates part the ordered `rows` into are the second list. The first has each together with those
    /// below it, and the third with those above it.
    fn boxes_around(&self, rows: &[u32], candidates: &[Candidate]) -> [Vec<RankBox>; 3] {
        let ranks = [0]
            .into_iter()
            .chain(candidates.iter().map(|candidate| candidate.rank))
            .chain([rows.len()]);
        let box_between = |ends: &[usize]| {
            rows[ends[0]..ends[1]]
                .iter()
                .fold(RankBox::EMPTY, |all, &row| {
                    all.union(&self.boxes[row as usize])
                })
        };
        let between: Vec<RankBox> = ranks
            .collect::<Vec<_>>()
            .windows(2)
            .map(box_between)
            .collect();
        let (mut below, mut above) = (between.clone(), between.clone());
        (1..below.len()).for_each(|index| below[index] = below[index].union(&below[index - 1]));
        (1..above.len())
            .rev()
            .for_each(|index| above[index - 1] = above[index - 1].union(&above[index]));
        [below, between, above]
    }

    /// The sampled rows in an order: a counting sort, by its first axis, of the rows as the tie axis has them.
    fn rows_in_order(&self, order: Order) -> Vec<u32> {
        let (ties, mut by_tie_axis) = (
            &self.axes[order.axis as usize].ties,
            self.axes[order.tie_axis as usize].rows.clone(),
        );
        if order.tie_mask != 0 {
            by_tie_axis.reverse();
        }
        let (mut rows, mut placed) = (vec![0; ties.len()], vec![0; ties.len()]);
        for row in by_tie_axis {
            let first = ties[row as usize][0] as usize;
            rows[first + placed[first]] = row;
            placed[first] += 1;
        }
        rows
    }

    /// The forecast for one side of a cut on `axis`, which has the sampled rows of these `ranks`.
    fn units_read(
        &self,
        axis: usize,
        part: &RankBox,
        ranks: [usize; 2],
        units: f32,
        reads: &mut [f32],
    ) -> f32 {
        // The part keeps the node's grid, with its share of the slabs on the axis that was cut. If that is less than one
        // slab, or if an axis has one value left, the other axes make up for it.
        let mut grid = self.grid;
        grid.0[axis] = (grid.0[axis] + (units / self.units).ln()).max(0.0);
        let varies = |&other: &usize| {
            let has_values = part.ends[other] >= 0;
            let positions = &self.axes[other].positions;
            let differ = || {
                positions[part.firsts[other] as usize] != positions[part.ends[other] as usize - 1]
            };
            has_values && (part.nulls >> other & 1 == 1 || differ())
        };
        self.free_axes
            .iter()
            .filter(|other| !varies(other))
            .for_each(|&other| grid.0[other] = 0.0);
        let others = self
            .free_axes
            .iter()
            .copied()
            .filter(|&other| other != axis)
            .filter(varies);
        grid = if others.clone().next().is_some() {
            grid.resized(units, others)
        } else {
            grid.resized(units, [axis].into_iter())
        };

        let mut sides = self.sides(part);
        sides[axis].divided = ranks.map(|rank| rank as f32);
        self.probes.units_read(&sides, grid, reads)
    }

    fn sides(&self, part: &RankBox) -> [Side; MAX_AXES] {
        let whole = Side {
            values: [0.0; 2],
            nulls_from: f32::INFINITY,
            divided: [0.0, self.probes.rows],
        };
        let mut sides = [whole; MAX_AXES];
        for (axis, sorted) in self.axes.iter().enumerate() {
            sides[axis].values = [part.firsts[axis], part.ends[axis]].map(f32::from);
            if part.nulls >> axis & 1 == 1 {
                sides[axis].nulls_from = sorted.nulls_from as f32;
            }
        }
        sides
    }
}

fn row_boxes(axes: &[SortedAxis]) -> Vec<RankBox> {
    let mut boxes = vec![RankBox::EMPTY; axes[0].ties.len()];
    for (axis, sorted) in axes.iter().enumerate() {
        for (row_box, &[first, end]) in boxes.iter_mut().zip(&sorted.ties) {
            if first as usize == sorted.nulls_from {
                row_box.nulls |= 1 << axis;
            } else {
                (row_box.firsts[axis], row_box.ends[axis]) = (first as i16, end as i16);
            }
        }
    }
    boxes
}

fn rank_probes(axes: &[SortedAxis], probes: &ProbeSet) -> RankedProbes {
    let rows = axes[0].positions.len();
    let ranked = |(axis, SortedAxis { positions, .. }): (usize, &SortedAxis)| {
        let ranks = |(intervals, _): (&[[Position; 2]], f32)| match intervals[axis] {
            UNFILTERED => (0.0, rows as f32),
            [low, high] => (
                positions.partition_point(|&at| at < low) as f32,
                positions.partition_point(|&at| at <= high) as f32,
            ),
        };
        let (firsts, ends) = probes.iter().map(ranks).unzip();
        RankedIntervals { firsts, ends }
    };
    let weights = probes.iter().map(|(_, weight)| weight).collect();
    RankedProbes {
        weights,
        axes: axes.iter().enumerate().map(ranked).collect(),
        rows: rows as f32,
    }
}
