//! Cuts the points of a planning chunk into a k-d tree, from the top down.
//!
//! ```text
//! split(rows):
//!     if no file, group or page ends inside them: they are a leaf
//!     for each axis, and some edges of the coarsest level that has any:
//!         ask the evaluator what the workload would read after that cut
//!     make the cheapest cut exactly, and split both sides
//! ```

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use xxhash_rust::xxh3::xxh3_64;

use super::evaluator::{Candidate, SplitEvaluator};
use super::leaf::Leaf;
use super::levels::{Edges, Level, Levels};
use super::points::{Points, fold_by_axis};
use super::probe_set::{Extremes, ProbeSet};
use super::profile::{Profile, ranks_on};
use super::select::{Order, Pivot, select};
use super::tree::{Split, Tree};
use crate::pruning::{AxisType, NAN, NULL, Position, Probes, Ranks};

/// How closely the evaluator looks at a node.
#[derive(Clone, Copy)]
struct Effort {
    rows: usize,
    probes: usize,
    /// The edges that it tries in the middle half of each axis.
    edges: usize,
    /// The axes by which it tries to part ties, each in both directions.
    tie_axes: usize,
    /// The forecast cuts a whole node alike, and so misses what a cut between categories allows later: each side can then
    /// be cut as suits the size of its own categories. The cost of such a cut is multiplied by this.
    category_discount: f32,
}

const GROUP_EFFORT: Effort = Effort {
    rows: 1024,
    probes: 1024,
    edges: 17,
    tie_axes: 2,
    category_discount: 0.95,
};
/// Filters have sharp ends, which more rows place better, and so many axes that one of them has to do for ties.
const LEARNT_GROUP_EFFORT: Effort = Effort {
    rows: 2048,
    tie_axes: 1,
    ..GROUP_EFFORT
};
/// Pages are many, and a slightly worse cut between two of them costs little.
const PAGE_EFFORT: Effort = Effort {
    rows: 256,
    probes: 128,
    edges: 3,
    tie_axes: 1,
    category_discount: 0.9,
};
/// Of cuts that cost about the same, the more even one makes the shallower tree. The most lopsided costs this much more.
const UNEVENNESS_COST: f32 = 0.003;
/// An axis is still uncut in a node whose values on it span more than this share of all rows.
const UNCUT_SHARE: f32 = 0.75;
/// Where groups have several pages, at most one in this many cuts between groups is forced on an uncut axis.
const GROUP_CUTS_PER_FORCED_CUT: usize = 3;
/// Rows are rare if they fill at most one in so many parts of a row group.
const RARE_GROUP_FRACTION: usize = 4;
/// The last cut of a level parts about this many units, counting those that its probes also meet.
const UNITS_PER_PROBE_SET: usize = 4;

/// The workload's probes are drawn round at most this many rows, and there are at most this many of them.
const MOST_RANKED_ROWS: usize = 1 << 15;
const MOST_PROBES: usize = 1 << 18;
/// If the sample has too few NaNs or NULLs to show where they lie, this many are added on each axis.
const MISSING_ROWS: usize = 16;
/// Threads are not worth starting for fewer rows each.
const ROWS_PER_THREAD: usize = 1 << 16;

/// Plans the chunks of one table.
#[derive(Clone)]
pub struct Planner {
    pub profile: Arc<Profile>,
    pub(super) levels: Levels,
    threads: usize,
}

/// What all nodes of a chunk share.
struct Chunk {
    /// `None` if there is no cut to choose.
    ranks: Option<Ranks>,
    /// The cuts between groups that lie above each row, if the tree is even.
    group_depth: usize,
}

/// A box that is yet to be split.
struct Node<'a> {
    positions: &'a mut [Position],
    /// Where its rows will stand in their partition.
    rows: Range<usize>,
    /// Some of its points, in random order.
    sample: Points,
    probes: ProbeSet<'a>,
    chunk: &'a Chunk,
    /// How many more cuts below it may be lopsided. Each costs a pass over nearly all rows.
    lopsided_cuts: usize,
}

impl Planner {
    /// It will use up to `threads` threads.
    pub fn new(profile: Arc<Profile>, levels: Levels, threads: usize) -> Self {
        Self {
            profile,
            levels,
            threads,
        }
    }

    /// The number of axes.
    pub(super) fn dims(&self) -> usize {
        self.profile.scales.len()
    }

    /// One in this many points has to be sampled, so that the last cuts of each level still have enough.
    pub(super) fn sampling_step(&self) -> usize {
        let Levels {
            group_rows,
            page_rows,
            ..
        } = self.levels;
        (2 * group_rows / GROUP_EFFORT.rows)
            .min(2 * page_rows / PAGE_EFFORT.rows)
            .max(1)
    }

    /// Runs `work`, which plans about this many rows, on threads of its own unless the caller has some.
    pub(super) fn in_parallel<T: Send>(
        &self,
        rows: usize,
        work: impl FnOnce() -> T + Send,
    ) -> std::io::Result<T> {
        if rayon::current_thread_index().is_some() {
            return Ok(work());
        }
        let threads = self.threads.min(rows / ROWS_PER_THREAD).max(1);
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(std::io::Error::other)?
            .install(work))
    }

    /// The tree for one or more points that follow `start` others of their partition. The points end up in its order.
    pub(super) fn plan(
        &self,
        positions: &mut [Position],
        mut sample: Points,
        start: usize,
    ) -> Tree {
        let rows = start..start + positions.len() / sample.stride;
        let count = self.probes_for(rows.len()).min(MOST_PROBES);
        let has_choice =
            self.levels.edges_inside(&rows).is_some() && self.dims() > 1 && sample.len() > 0;
        let ranks = has_choice
            .then(|| ranks_on(&self.profile.scales, &sample, count.min(MOST_RANKED_ROWS)));
        let probes = match &ranks {
            Some(ranks) => self.profile.workload.probes(
                ranks,
                rows.len().div_ceil(self.levels.page_rows),
                count,
            ),
            None => Probes::new(self.dims()),
        };
        add_missing_rows(&mut sample, positions, self.dims());
        let chunk = Chunk {
            ranks,
            group_depth: rows.len().div_ceil(self.levels.group_rows).ilog2() as usize,
        };
        let lopsided_cuts = 8 + 2 * self.dims();
        self.split(Node {
            positions,
            rows,
            sample,
            probes: ProbeSet::new(&probes),
            chunk: &chunk,
            lopsided_cuts,
        })
    }

    /// How many probes a node of this many rows needs, so that enough reach the last cuts of each level.
    fn probes_for(&self, rows: usize) -> usize {
        let needed = |unit_rows: usize, effort: Effort| {
            effort.probes + effort.probes * (rows / unit_rows) / UNITS_PER_PROBE_SET
        };
        let for_groups = if rows > self.levels.group_rows {
            needed(self.levels.group_rows, GROUP_EFFORT)
        } else {
            0
        };
        needed(self.levels.page_rows, PAGE_EFFORT).max(for_groups)
    }

    fn split(&self, mut node: Node) -> Tree {
        let Some(edges) = self.levels.edges_inside(&node.rows) else {
            let types: Vec<&AxisType> = self
                .profile
                .scales
                .iter()
                .map(|scale| &scale.axis_type)
                .collect();
            return Tree::Leaf(Leaf::new(node.positions, &node.sample, &types).into());
        };
        let (order, low_units) = self.choose_cut(&mut node, edges);
        let Node {
            positions,
            rows,
            sample,
            probes,
            chunk,
            lopsided_cuts,
        } = node;
        let mut low_rows = edges.rows_before(low_units);
        let mut pivot = select(positions, sample.stride, order, low_rows);
        let mut high_start = rows.start + low_rows;
        if self.levels.has_unequal_groups
            && edges.level == Level::Group
            && let Some(at_rare_rows) =
                cut_at_rare_rows(positions, sample.stride, order, &pivot, low_units, edges)
        {
            low_rows = at_rare_rows;
            pivot = select(positions, sample.stride, order, low_rows);
            // The groups above the cut start anew.
            high_start = 0;
        }

        let (pivot_key, seen) = (order.key(&pivot.point), AtomicU64::default());
        let [low_sample, high_sample] = sample.partition(|point| match order.key(point) {
            key if key == pivot_key => pivot.is_high(point, &seen),
            key => key > pivot_key,
        });
        let [low_probes, high_probes] =
            probes.split(order.axis as usize, pivot.point[order.axis as usize]);
        let (low, high) = positions.split_at_mut(low_rows * sample.stride);
        drop((sample, probes));
        let lopsided_cuts =
            lopsided_cuts - usize::from(!middle_half(edges.units).contains(&low_units));
        let low = Node {
            positions: low,
            rows: rows.start..rows.start + low_rows,
            sample: low_sample,
            probes: low_probes,
            chunk,
            lopsided_cuts,
        };
        let high = Node {
            positions: high,
            rows: high_start..high_start + rows.len() - low_rows,
            sample: high_sample,
            probes: high_probes,
            chunk,
            lopsided_cuts,
        };
        let sides = rayon::join(|| self.split(low), || self.split(high)).into();
        Tree::Split(Split::new(order, pivot, sides, edges).into())
    }

    /// The order to cut by, and the units below the cut. Drops the node's probes that are of no more use.
    fn choose_cut(&self, node: &mut Node, edges: Edges) -> (Order, usize) {
        let (dims, units) = (self.dims(), edges.units as f32);
        let is_learnt = self.profile.workload.is_learnt();
        let effort = match (edges.level == Level::Page, is_learnt) {
            (true, _) => PAGE_EFFORT,
            (false, true) => LEARNT_GROUP_EFFORT,
            (false, false) => GROUP_EFFORT,
        };
        let extremes = Extremes::find(&node.sample, dims);
        node.probes.keep_meeting(&extremes);
        // With nothing to go by, halve the widest axis.
        let widest = (0..dims)
            .max_by_key(|&axis| extremes[axis].width())
            .unwrap_or(0);
        let mut best = (
            f32::INFINITY,
            Order::new(widest, widest, false),
            edges.units / 2,
        );
        if dims == 1 || node.sample.len() < 2 || node.probes.iter().len() == 0 {
            return (best.1, best.2);
        }

        node.probes = node
            .probes
            .thinned(self.probes_for(node.rows.len()), units, dims);
        let probes = node.probes.thinned(effort.probes, units, dims);
        let evaluator = SplitEvaluator::new(&node.sample, effort.rows, &extremes, &probes, units);
        for axis in self.axes_to_try(node, edges, evaluator.free_axes(), &extremes) {
            let tried = edges_to_try(&evaluator, axis, node, edges, effort, is_learnt);
            let rank_of = evaluator.ranks_of_shares(axis);
            let candidate = |&low_units: &usize| {
                let low_share = edges.rows_before(low_units) as f32 / node.rows.len() as f32;
                Candidate {
                    rank: rank_of(low_share),
                    low_share,
                    units: [low_units as f32, units - low_units as f32],
                }
            };
            let candidates: Vec<Candidate> = tried.iter().map(candidate).collect();
            let is_category =
                self.is_named(axis) && self.profile.scales[axis].axis_type.is_categorical;
            let discount = if is_category {
                effort.category_discount
            } else {
                1.0
            };
            for order in evaluator.orders(axis, effort.tie_axes) {
                let costs = if is_learnt {
                    SplitEvaluator::costs_by_gain
                } else {
                    SplitEvaluator::costs
                };
                for (&low_units, cost) in tried.iter().zip(costs(&evaluator, order, &candidates)) {
                    let unevenness = (1.0 - 2.0 * low_units as f32 / units).powi(2);
                    let cost = cost * discount * (1.0 + UNEVENNESS_COST * unevenness);
                    if cost < best.0 {
                        best = (cost, order, low_units);
                    }
                }
            }
        }
        (best.1, best.2)
    }

    fn is_named(&self, axis: usize) -> bool {
        self.profile.workload.axes[axis].weight > 0.0
    }

    /// The measure may be lowest if a column is never cut, as beside a unique identifier. But whoever names a column
    /// expects its filters to skip, so the last cuts between groups, and between pages, go to the named columns that no cut
    /// has narrowed yet.
    fn axes_to_try(
        &self,
        node: &Node,
        edges: Edges,
        free_axes: &[usize],
        extremes: &[Extremes],
    ) -> Vec<usize> {
        let is_uncut = |&axis: &usize| {
            let share = node
                .chunk
                .ranks
                .as_ref()
                .zip(extremes[axis].values())
                .map(|(ranks, ends)| ranks.axes[axis].share_within(ends));
            self.is_named(axis) && share.is_some_and(|share| share > UNCUT_SHARE)
        };
        let uncut: Vec<usize> = free_axes.iter().copied().filter(is_uncut).collect();
        let Levels {
            group_rows,
            page_rows,
            ..
        } = self.levels;
        // Each such cut makes other filters read up to twice the groups, so they get only a part of those cuts.
        let group_cuts = uncut
            .len()
            .min(node.chunk.group_depth / GROUP_CUTS_PER_FORCED_CUT);
        let last_group_cuts =
            edges.level != Level::Page && node.rows.len() <= group_rows << group_cuts;
        if last_group_cuts && group_cuts > 0 || node.rows.len() <= page_rows << uncut.len() {
            uncut
        } else {
            free_axes.to_vec()
        }
    }
}

/// If a cut sets the group at one end apart for the sake of a few rare rows, the rows below the cut that takes only those.
/// Filled up with common rows, that group would span the other axes, and be read by nearly every filter.
fn cut_at_rare_rows(
    positions: &[Position],
    stride: usize,
    order: Order,
    pivot: &Pivot,
    low_units: usize,
    edges: Edges,
) -> Option<usize> {
    let on_axis = || positions.iter().skip(order.axis as usize).step_by(stride);
    let count = |is_rare: &dyn Fn(Position) -> bool| {
        Some(on_axis().filter(|&&at| is_rare(at)).count())
            .filter(|rare| (1..=edges.step / RARE_GROUP_FRACTION).contains(rare))
    };
    let common = pivot.point[order.axis as usize];
    let below = || (low_units == 1).then(|| count(&|at| at < common))?;
    let above = || {
        let is_last = low_units == edges.units - 1;
        let rare =
            is_last.then(|| count(&|at| at > common).or_else(|| count(&|at| at >= NAN)))??;
        Some(positions.len() / stride - rare)
    };
    below().or_else(above)
}

/// The numbers of units below a cut that leave each side at least a quarter.
fn middle_half(units: usize) -> Range<usize> {
    let least = (units / 4).max(1);
    least..units - least + 1
}

/// The numbers of units below a cut that are worth evaluating, ascending: some across the middle, a few near each end
/// to set a tail apart, and those beside the ends of long runs of equal values and of hot ranges.
fn edges_to_try(
    evaluator: &SplitEvaluator,
    axis: usize,
    node: &Node,
    edges: Edges,
    effort: Effort,
    is_learnt: bool,
) -> Vec<usize> {
    let (units, middle) = (edges.units, middle_half(edges.units));
    let steps = effort.edges - 1;
    let mut tried: Vec<usize> = (0..=steps)
        .map(|step| middle.start + (middle.len() - 1) * step / steps)
        .collect();
    let near_ends =
        std::iter::successors(Some(1), |few| Some(few * 3)).take_while(|&few| few < middle.start);
    tried.extend(near_ends.flat_map(|few| [few, units - few]));
    let common_ends = if is_learnt {
        evaluator.common_ends(axis)
    } else {
        Vec::new()
    };
    for share in evaluator
        .edges_of_long_runs(axis)
        .chain(evaluator.edges_of_hot_ranges(axis))
        .chain(common_ends)
    {
        let below = edges.units_within((share * node.rows.len() as f32) as usize);
        tried.extend([below, below + 1]);
    }
    let allowed = if node.lopsided_cuts > 0 {
        1..units
    } else {
        middle
    };
    tried.retain(|low_units| allowed.contains(low_units));
    tried.sort_unstable();
    tried.dedup();
    tried
}

/// Appends rows with NaN, and rows with NULL, for each axis on which the sample has next to none.
fn add_missing_rows(sample: &mut Points, positions: &[Position], dims: usize) {
    let present = fold_by_axis(
        positions,
        sample.stride,
        0,
        |at| u32::from(at == NAN) | u32::from(at == NULL) << 1,
        |a, b| a | b,
    );
    for (axis, missing) in (0..dims).flat_map(|axis| [(axis, NAN), (axis, NULL)]) {
        if present[axis] >> (missing - NAN) & 1 == 1
            && sample
                .iter()
                .filter(|point| point[axis] == missing)
                .nth(MISSING_ROWS)
                .is_none()
        {
            let mut found: Vec<_> = positions
                .chunks_exact(sample.stride)
                .filter(|point| point[axis] == missing)
                .collect();
            // A choice by content does not depend on the order in which threads brought the rows.
            found.sort_by_cached_key(|point| xxh3_64(bytemuck::cast_slice(point)));
            found
                .into_iter()
                .take(MISSING_ROWS)
                .for_each(|point| sample.push(point));
        }
    }
}
