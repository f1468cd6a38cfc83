//! Fits a model: its scales, and a tree of cuts whose first n - 1 give n tiles of about equal size, for every n.
//!
//! The fullest tile is always the next to be cut. If every cut halved its tile, n = 2^k - 1 would leave one of twice the
//! mean. So the first cuts are a little uneven, such that the sizes are spread evenly on a logarithmic scale: the
//! fullest of any number then holds 1 / ln 2 = 1.44 times the mean. Further down, the evaluator's choices keep them so.
//!
//! A cut that sets a few rows apart, such as a tail or the NULLs, has to stand near the root, but would waste one of a
//! few tiles. So it waits until the tiles are small enough, and its rows meanwhile follow the other side's cuts.

use super::evaluator::{Candidate, SplitEvaluator};
use super::points::Points;
use super::probe_set::{Extremes, ProbeSet};
use super::profile::ranks_on;
use super::select::Order;
use crate::model::{Allowance, MAX_TILES, Model, Scale, TileCut, positions};
use crate::pruning::{Axis, AxisType, Kind, NAN, NULL, Part, Position, Values, Workload};

/// Leaves 64 rows to each of the most tiles.
pub const MODEL_SAMPLE_ROWS: usize = 1 << 16;
/// What the knots of one axis may take. DuckDB may copy a model for every row.
const NUMBER_SCALE_BYTES: usize = 5000;
const TEXT_SCALE_BYTES: usize = 120_000;
/// An equality filter has no width, so categories repay finer keys: beside one, other axes have this length.
const LENGTH_BESIDE_CATEGORIES: f64 = 0.5;
/// Strings bunch up between two knots, so an axis that has to give all the tiles needs several knots for each.
const LONE_TEXT_DETAIL: f64 = 8.0;

/// The workload has a probe for each of this many rows.
const RANKED_ROWS: usize = 1 << 15;
/// Cuts are judged as if this many tiles were asked for, or a few for each node if that is more.
const TYPICAL_TILES: f32 = 128.0;
const FEWEST_TILES_OF_A_NODE: f32 = 3.0;
/// This many cuts follow the logarithmic scale, to within this share of their node.
const SCHEDULED_CUTS: usize = 32;
const SCHEDULE_TOLERANCE: f32 = 0.015;
/// Any later one may lie this far from the middle.
const FREE_TOLERANCE: f32 = 0.13;
/// A cut that misses by more, as ties may force it to, costs more by this many times the miss.
const IMBALANCE_COST: f32 = 0.5;
/// A cut that sets at most this share apart may be made if it saves at least this share of the reading.
const LARGEST_SET_APART: f32 = 0.125;
const LEAST_SAVING: f32 = 0.03;
/// A side with less than this share waits until the fullest tile is no more than so many times as large.
const SMALLEST_PROMPT_SIDE: f32 = 0.25;
/// Each such side takes a tile and leaves the others fuller, so there are only a few.
const SMALL_SIDES_PER_AXIS: usize = 2;
/// However small, one more such side gets a tile with every this many tiles.
const TILES_PER_TINY_TILE: usize = 24;

/// The bytes of the model for a sample's axes.
pub fn fit_model(types: &[AxisType], sample: &[Values]) -> Vec<u8> {
    let has_categories = types.iter().any(|axis_type| axis_type.is_categorical);
    let learn = |(axis_type, values): (&AxisType, &Values)| {
        let length = if has_categories && !axis_type.is_categorical {
            LENGTH_BESIDE_CATEGORIES
        } else {
            1.0
        };
        let (bytes, detail) = match axis_type.kind {
            Kind::Text => (
                TEXT_SCALE_BYTES,
                (LONE_TEXT_DETAIL / types.len().pow(2) as f64).max(1.0),
            ),
            _ => (NUMBER_SCALE_BYTES, 1.0),
        };
        Scale::learn(
            axis_type.clone(),
            values,
            Allowance {
                length,
                bytes,
                detail,
            },
        )
    };
    let scales: Vec<Scale> = types.iter().zip(sample).map(learn).collect();
    Model::to_bytes(&scales, cut_tiles(&scales, sample).as_deref())
}

fn cut_tiles(scales: &[Scale], sample: &[Values]) -> Option<Box<TileCut>> {
    let planning_scales: Vec<Scale> = scales.iter().map(Scale::with_missing_last).collect();
    let points = Points::from_columns(&positions(&planning_scales, sample)).shuffled();
    if points.len() < 2 {
        return None;
    }
    let axis = Axis {
        path: Vec::new(),
        part: Part::Value,
        weight: 1.0,
    };
    let ranks = ranks_on(&planning_scales, &points, points.len().min(RANKED_ROWS));
    let probes = Workload::of_axes(vec![axis; scales.len()]).probes(
        &ranks,
        TYPICAL_TILES as usize,
        ranks.rows(),
    );

    let mut builder = Builder {
        scales,
        rows: points.len(),
        nodes: Vec::new(),
        pending: Vec::new(),
        prompt_cuts: 0,
        small_sides: 0,
        tiny_sides: 0,
    };
    builder.pending.push(Pending {
        points,
        probes: ProbeSet::new(&probes),
        parent: None,
        priority: f64::INFINITY,
    });
    // The fullest of the most tiles holds at least the mean, so no smaller node is ever cut.
    while let Some(fullest) =
        (0..builder.pending.len()).max_by_key(|&node| builder.pending[node].points.len())
        && builder.pending[fullest].points.len() > (builder.rows / MAX_TILES).max(1)
    {
        let node = builder.pending.swap_remove(fullest);
        builder.split(node);
    }
    builder.finish()
}

struct Builder<'a> {
    scales: &'a [Scale],
    rows: usize,
    /// Each stands after its parent.
    nodes: Vec<BuiltCut>,
    pending: Vec<Pending<'a>>,
    /// The cuts that do not wait.
    prompt_cuts: usize,
    small_sides: usize,
    tiny_sides: usize,
}

/// A tile that may yet be cut.
struct Pending<'a> {
    points: Points,
    probes: ProbeSet<'a>,
    /// The cut above it, and its side of that.
    parent: Option<(usize, usize)>,
    /// The highest priority that a cut of it may have, so that it comes after the cuts that make the tile.
    priority: f64,
}

struct BuiltCut {
    cut: TileCut,
    parent: Option<(usize, usize)>,
    /// The cut is made once no tile has more rows than this.
    priority: f64,
}

impl<'a> Builder<'a> {
    fn split(&mut self, mut node: Pending<'a>) {
        let Some((axis, last)) = self.choose_cut(&mut node) else {
            return;
        };
        let sides = node.points.partition(|point| point[axis] > last);
        let main_side = usize::from(sides[1].len() > sides[0].len());
        let mut wanted = sides[1 - main_side].len() as f64 / f64::from(SMALLEST_PROMPT_SIDE);
        self.small_sides += usize::from(wanted < node.points.len() as f64);
        let tiny = std::f64::consts::LOG2_E * self.rows as f64
            / (TILES_PER_TINY_TILE * (self.tiny_sides + 1)) as f64;
        if wanted < tiny.min(node.points.len() as f64) {
            (wanted, self.tiny_sides) = (tiny, self.tiny_sides + 1);
        }
        let priority = wanted.min(node.points.len() as f64).min(node.priority);
        self.prompt_cuts += usize::from(priority == node.points.len() as f64);

        let cut = TileCut {
            axis,
            last: self.stored(axis, last, &sides),
            from_tiles: 0,
            main_side,
            sides: [None, None],
        };
        self.nodes.push(BuiltCut {
            cut,
            parent: node.parent,
            priority,
        });
        for (side, (points, probes)) in sides
            .into_iter()
            .zip(node.probes.split(axis, last))
            .enumerate()
        {
            let priority = if side == main_side {
                node.priority
            } else {
                priority
            };
            self.pending.push(Pending {
                points,
                probes,
                parent: Some((self.nodes.len() - 1, side)),
                priority,
            });
        }
    }

    /// The position on the model's own scale that lies midway between the two sides.
    fn stored(&self, axis: usize, last: Position, sides: &[Points; 2]) -> Position {
        let scale = &self.scales[axis];
        let on_scale = |position| match position {
            NULL => scale.null_position,
            NAN => *scale.positions.last().expect("a scale has a knot"),
            _ => position,
        };
        let next = sides[1]
            .iter()
            .map(|point| point[axis])
            .min()
            .unwrap_or(NULL);
        // Values that the sample missed belong with the other values, not with NaN or NULL.
        if next >= NAN {
            on_scale(next) - 1
        } else {
            last.midpoint(next)
        }
    }

    /// The axis to cut, and the last position of the low side; `None` if all points are equal.
    fn choose_cut(&self, node: &mut Pending) -> Option<(usize, Position)> {
        let (dims, share) = (
            self.scales.len(),
            node.points.len() as f32 / self.rows as f32,
        );
        let units = (TYPICAL_TILES * share).max(FEWEST_TILES_OF_A_NODE);
        let extremes = Extremes::find(&node.points, dims);
        node.probes.keep_meeting(&extremes);
        node.probes = node.probes.thinned(node.points.len() / 2, units, dims);
        // The rows and the probes that the evaluator looks at.
        let effort = (node.points.len() / 6).clamp(32, 1024);
        let evaluator = SplitEvaluator::new(
            &node.points,
            effort,
            &extremes,
            &node.probes.thinned(effort, units, dims),
            units,
        );
        let (targets, tolerance) = self.balanced_shares();
        let worth_setting_apart = evaluator.cost_uncut() * (1.0 - LEAST_SAVING);
        let may_set_apart = share * TYPICAL_TILES > FEWEST_TILES_OF_A_NODE
            && self.small_sides < SMALL_SIDES_PER_AXIS * dims;

        let mut best = None;
        for &axis in evaluator.free_axes() {
            let mut sorted: Vec<Position> = node.points.iter().map(|point| point[axis]).collect();
            sorted.sort_unstable();
            let steps = if effort > 128 {
                &[-1.0, -0.5, 0.0, 0.5, 1.0][..]
            } else {
                &[-0.5, 0.5]
            };
            let balanced = targets.iter().flat_map(|target| {
                steps
                    .iter()
                    .map(move |step| target + step * tolerance * 0.9)
            });
            let small = [0.5, 1.0, 3.0]
                .map(|tiles| tiles / units)
                .into_iter()
                .filter(|&share| share < LARGEST_SET_APART);
            let beside_runs = evaluator
                .edges_of_runs(axis, LARGEST_SET_APART)
                .chain(evaluator.edges_of_hot_ranges(axis));
            let missing = [NAN, NULL].map(|missing| sorted.partition_point(|&at| at < missing));
            let shares = balanced
                .chain(small.flat_map(|share| [share, 1.0 - share]))
                .chain(beside_runs);
            let edges = edges_near(
                &sorted,
                shares
                    .map(|share| (share * sorted.len() as f32) as usize)
                    .chain(missing),
            );

            let candidate = |&edge: &usize| {
                let low_share = edge as f32 / sorted.len() as f32;
                let rank = evaluator
                    .sorted(axis)
                    .partition_point(|&at| at < sorted[edge]);
                let units = [low_share, 1.0 - low_share].map(|share| (share * units).max(1.0));
                Candidate {
                    rank: rank.clamp(1, evaluator.sorted(axis).len() - 1),
                    low_share,
                    units,
                }
            };
            let candidates: Vec<Candidate> = edges.iter().map(candidate).collect();
            for ((edge, candidate), cost) in edges
                .into_iter()
                .zip(&candidates)
                .zip(evaluator.costs(Order::new(axis, axis, false), &candidates))
            {
                let small_side = candidate.low_share.min(1.0 - candidate.low_share);
                let [miss, other_miss] = targets.map(|target| (candidate.low_share - target).abs());
                let rating = if small_side >= SMALLEST_PROMPT_SIDE {
                    (
                        0.0,
                        cost * (1.0 + IMBALANCE_COST * (miss.min(other_miss) - tolerance).max(0.0)),
                    )
                } else if cost < worth_setting_apart && may_set_apart {
                    (0.0, cost)
                } else {
                    // Where ties leave nothing better, the most even cut has to do.
                    (1.0 - small_side, cost)
                };
                if best.is_none_or(|(best, _)| rating < best) {
                    best = Some((rating, (axis, sorted[edge - 1])));
                }
            }
        }
        best.map(|(_, cut)| cut)
    }

    /// The shares of the low side that the next cut should aim at, and how far it may miss them.
    fn balanced_shares(&self) -> ([f32; 2], f32) {
        let tiles = self.prompt_cuts + 1;
        if tiles > SCHEDULED_CUTS {
            return ([0.5; 2], FREE_TOLERANCE);
        }
        // The fullest of n tiles has the size log2(1 + 1 / n), and its larger part is the fullest of 2n.
        let size = |tiles: usize| (1.0 / tiles as f32).ln_1p();
        let larger = size(2 * tiles) / size(tiles);
        ([larger, 1.0 - larger], SCHEDULE_TOLERANCE)
    }

    /// Numbers the cuts by priority, drops those that even the most tiles do not need, and links the others up.
    fn finish(mut self) -> Option<Box<TileCut>> {
        let mut by_priority: Vec<usize> = (0..self.nodes.len()).collect();
        by_priority.sort_by(|&a, &b| self.nodes[b].priority.total_cmp(&self.nodes[a].priority));
        by_priority
            .into_iter()
            .zip(2..)
            .for_each(|(node, tiles)| self.nodes[node].cut.from_tiles = tiles);
        while let Some(BuiltCut {
            mut cut, parent, ..
        }) = self.nodes.pop()
        {
            let kept = if cut.from_tiles <= MAX_TILES {
                Some(Box::new(cut))
            } else {
                cut.sides[cut.main_side].take()
            };
            match parent {
                Some((parent, side)) => self.nodes[parent].cut.sides[side] = kept,
                None => return kept,
            }
        }
        None
    }
}

/// For each of some ranks, the nearest edge between two distinct positions; ascending, and each once.
fn edges_near(sorted: &[Position], ranks: impl Iterator<Item = usize>) -> Vec<usize> {
    let nearest = |rank: usize| {
        let position = sorted[rank.min(sorted.len() - 1)];
        let ends = [
            sorted.partition_point(|&at| at < position),
            sorted.partition_point(|&at| at <= position),
        ];
        ends.into_iter()
            .filter(|edge| (1..sorted.len()).contains(edge))
            .min_by_key(|edge| edge.abs_diff(rank))
    };
    let mut edges: Vec<usize> = ranks.filter_map(nearest).collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}
