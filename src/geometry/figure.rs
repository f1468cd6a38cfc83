//! Any geometry as an [`Area`]: its points, lines and polygons, and everything within a margin of them.
//!
//! Each rectangle that is split lists the edges near it, so each level of a quadtree looks at fewer. For each polygon
//! among them it also carries the winding number at the point where its quarters meet, which only those edges can
//! change. A polygon with no edge near a quarter holds all of it or none, and that winding number says which.
//!
//! A point is inside if it winds round any one polygon at all. For a valid polygon that is its interior. For one that
//! crosses itself, or overlaps another, it takes in what either the even-odd or the non-zero rule would.

use std::array::from_fn;

use fearless_simd::{dispatch, f64x4, prelude::*};

use super::edge::{Edge, Point, TINY, flush};
use super::paths::Paths;
use super::wkb::Path;
use super::{greater, lesser};
use crate::curve::InstructionSet;
use crate::curve::cover::{Area, Interval, Quarters, Rect, Relation, quarters_where};

/// More than the relative error of a point computed on an edge, and of the test for it.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// The edges that one cover may list, how many more for each vertex, and the most in all. Real outlines need a
/// fraction. A scribble that uses them up gets a looser cover, in a few seconds and 300 MB at most.
const BASE_WORK: usize = 1 << 23;
const WORK_PER_VERTEX: usize = 16;
const MAX_WORK: usize = 1 << 26;
/// What an island needs for a few dozen ranges.
const USUAL_SPLITS: usize = 512;
/// A listed edge is the index of its first vertex, shifted past a bit for each quarter that it is near.
const QUARTER_BITS: u32 = 4;

/// A geometry with its margin, and what one cover has learnt of it.
pub struct Figure {
    shape: Paths,
    /// What is added to each side of a rectangle, for rounding and for the vertices left out.
    slack: [f64; 2],
    /// The rectangles split so far. Their groups lie back to back, and so do the edges of those.
    splits: Vec<Split>,
    groups: Vec<Group>,
    edges: Vec<u32>,
    work_left: usize,
}

/// One quarter of a split: four times the index of the split, plus the quarter.
#[derive(Clone, Copy)]
pub struct Focus(u32);

impl Focus {
    fn split(self) -> usize {
        self.0 as usize / 4
    }

    fn quarter(self) -> usize {
        self.0 as usize % 4
    }
}

/// A rectangle that the border crosses.
#[derive(Clone, Copy)]
struct Split {
    /// Cut down to the figure's bounds.
    quarters: Quarters,
    /// A point of every quarter, at which the winding numbers hold.
    anchor: Point,
    groups: [u32; 2],
}

/// Some edges of one polygon, or of points and lines.
#[derive(Clone, Copy)]
struct Group {
    edges: [u32; 2],
    /// Only a polygon has one.
    winding: Option<i32>,
}

/// Four rectangles side by side in vectors: their least and greatest value on each axis.
struct Lanes<S: Simd>([[f64x4<S>; 2]; 2]);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn new(simd: S, [x, y]: Quarters) -> Self {
        let xs = |end: usize| f64x4::simd_from(simd, [x[0][end], x[0][end], x[1][end], x[1][end]]);
        let ys = |end: usize| f64x4::simd_from(simd, [y[0][end], y[1][end], y[0][end], y[1][end]]);
        Self([[xs(0), xs(1)], [ys(0), ys(1)]])
    }

    /// A bit for each rectangle that the edge's box meets.
    #[inline(always)]
    fn meet_box(&self, edge: Edge) -> u32 {
        let ([[left, right], [bottom, top]], [xmin, xmax], [ymin, ymax]) =
            (self.0, edge.span(0), edge.span(1));
        (left.simd_le(xmax) & right.simd_ge(xmin) & bottom.simd_le(ymax) & top.simd_ge(ymin))
            .to_bitmask() as u32
    }

    /// A bit for each rectangle that the edge's line meets: [`Edge::is_near`] with no margin.
    #[inline(always)]
    fn meet_line(&self, Edge(a, b): Edge) -> u32 {
        let ([[left, right], [bottom, top]], dx, dy) = (self.0, b[0] - a[0], b[1] - a[1]);
        let across = (bottom + top - 2.0 * a[1]) * dx - (left + right - 2.0 * a[0]) * dy;
        across
            .abs()
            .simd_le((right - left) * dy.abs() + (top - bottom) * dx.abs())
            .to_bitmask() as u32
    }
}

impl Figure {
    pub fn new(shape: Paths) -> Self {
        let work_left = (BASE_WORK + WORK_PER_VERTEX * shape.vertices.len()).min(MAX_WORK);
        let (splits, groups) = (
            Vec::with_capacity(USUAL_SPLITS),
            Vec::with_capacity(USUAL_SPLITS),
        );
        Self {
            shape,
            slack: [0.0; 2],
            splits,
            groups,
            edges: Vec::with_capacity(16 * USUAL_SPLITS),
            work_left,
        }
    }

    /// Lists all edges as near the first quarter, leaving out each vertex within the tolerance of the last one kept.
    /// Gives whether any was.
    fn list_edges(&mut self, tolerance: [f64; 2]) -> bool {
        let Self {
            shape: Paths {
                vertices, paths, ..
            },
            groups,
            edges,
            ..
        } = self;
        let mut any_left_out = false;
        for (path, range) in paths.iter() {
            let winding = matches!(path, Path::Shell | Path::Hole).then_some(0);
            if *path == Path::Shell || groups.last().is_none_or(|group| group.winding != winding) {
                groups.push(Group {
                    edges: [edges.len() as u32; 2],
                    winding,
                });
            }
            let mut kept = range.start;
            for index in range.start + 1..range.end {
                let is_close = |axis: usize| {
                    (vertices[index][axis] - vertices[kept][axis]).abs() < tolerance[axis]
                };
                if is_close(0) & is_close(1) && index + 1 < range.end {
                    any_left_out = true;
                } else {
                    edges.push((kept as u32) << QUARTER_BITS | 1);
                    kept += 1;
                    vertices[kept] = vertices[index];
                }
            }
            groups.last_mut().expect("pushed above").edges[1] = edges.len() as u32;
        }
        any_left_out
    }

    /// Lists again those edges of a group that are near a quarter.
    #[inline(always)]
    fn copy_edges(&mut self, [from, to]: [u32; 2], quarter: usize) {
        let start = self.edges.len();
        self.edges.extend_from_within(from as usize..to as usize);
        let (copies, mut kept) = (&mut self.edges[start..], 0);
        for index in 0..copies.len() {
            let listed = copies[index];
            copies[kept] = listed;
            kept += (listed >> quarter & 1) as usize;
        }
        self.edges.truncate(start + kept);
    }

    /// Lists the edges of a focus, with the quarters that each is near. Gives a bit for each quarter that has an edge
    /// near it, and one for each that is inside.
    #[inline(always)]
    fn share_out<S: Simd>(
        &mut self,
        simd: S,
        focus: Focus,
        quarters: &Quarters,
        anchor: Point,
    ) -> (u32, u32) {
        let (parent, margin) = (self.splits[focus.split()], self.shape.margin);
        let wide = map_sides(quarters, |axis, [low, high]| {
            [low - self.slack[axis], high + self.slack[axis]]
        });
        let reached = Lanes::new(
            simd,
            map_sides(&wide, |_, [low, high]| [low - margin, high + margin]),
        );
        let (mut crossed, mut inside) = (0, 0);
        for index in parent.groups[0]..parent.groups[1] {
            let (group, start) = (self.groups[index as usize], self.edges.len());
            self.copy_edges(group.edges, focus.quarter());
            let (mut near_any, mut winding) = (0, group.winding.unwrap_or(0));
            for listed in &mut self.edges[start..] {
                let vertex = (*listed >> QUARTER_BITS) as usize;
                let edge = Edge(self.shape.vertices[vertex], self.shape.vertices[vertex + 1]);
                if group.winding.is_some() {
                    winding += edge.crossings(parent.anchor, anchor);
                }
                let mut near = reached.meet_box(edge);
                if margin == 0.0 {
                    near &= reached.meet_line(edge);
                } else {
                    near = within_margin(edge, margin, &wide, near, &mut inside);
                }
                *listed = (vertex as u32) << QUARTER_BITS | near;
                near_any |= near;
            }
            let listed = self.edges.len() - start;
            self.work_left = self
                .work_left
                .saturating_sub(listed + size_of::<Group>() / size_of::<u32>());
            if listed > 0 {
                let edges = [start as u32, self.edges.len() as u32];
                self.groups.push(Group {
                    edges,
                    winding: group.winding.map(|_| winding),
                });
                crossed |= near_any;
                inside |= if winding == 0 { 0 } else { !near_any };
            }
        }
        (crossed, inside)
    }
}

impl Area for Figure {
    type Focus = Focus;

    fn bounds(&self) -> Option<Rect> {
        let margin = self.shape.margin * (1.0 + ROUNDING);
        let widen = |[min, max]: [f64; 2]| [(min - margin).next_down(), (max + margin).next_up()];
        self.shape.bbox.non_empty().map(|bbox| {
            if margin > 0.0 {
                bbox.rect().map(widen)
            } else {
                bbox.rect()
            }
        })
    }

    fn border(&self) -> [f64; 2] {
        self.shape
            .travel
            .map(|travel| travel + 4.0 * self.shape.margin * self.shape.paths.len() as f64)
    }

    fn start(&mut self, tolerance: [f64; 2]) -> Focus {
        let (bbox, margin) = (self.shape.bbox.rect(), self.shape.margin);
        let is_simplified = self.list_edges(tolerance);
        let magnitude = bbox.map(|[min, max]| min.abs().max(max.abs()));
        // A distance mixes the rounding of both axes.
        let mixed = if margin > 0.0 {
            magnitude[0] + magnitude[1] + margin
        } else {
            0.0
        };
        self.slack = [0, 1].map(|axis| {
            let left_out = if is_simplified {
                tolerance[axis].min(bbox[axis][1] - bbox[axis][0])
            } else {
                0.0
            };
            (magnitude[axis] + mixed) * ROUNDING + 4.0 * TINY + left_out
        });
        // The first anchor lies outside every ring, where all winding numbers are zero.
        let pad = |axis: usize| margin + self.slack[axis];
        let rect = [0, 1].map(|axis| [flush(bbox[axis][0] - pad(axis)), bbox[axis][1] + pad(axis)]);
        let (quarters, anchor) = (rect.map(|side| [side; 2]), rect.map(|[low, _]| low));
        self.splits.push(Split {
            quarters,
            anchor,
            groups: [0, self.groups.len() as u32],
        });
        Focus(0)
    }

    #[inline(always)]
    fn relate(&mut self, focus: Focus, quarters: &Quarters) -> Relation<Focus> {
        let whole = rect(&self.splits[focus.split()].quarters, focus.quarter());
        let quarters = map_sides(quarters, |axis, [low, high]| {
            [
                greater(flush(low), whole[axis][0]),
                lesser(high, whole[axis][1]),
            ]
        });
        let present = quarters_where(|axis, half| {
            quarters[axis][half][0] <= quarters[axis][half][1] + self.slack[axis]
        });
        // The levels above the figure's own size all hold the same part of it.
        let unchanged = quarters_where(|axis, half| quarters[axis][half] == whole[axis]);

        let split = self.splits.len();
        let (mut crossed, mut inside) = (0, present & !unchanged);
        if inside != 0 && self.work_left > 0 {
            let anchor = |axis: usize| {
                flush(greater(
                    lesser(quarters[axis][1][0], quarters[axis][0][1]),
                    whole[axis][0],
                ))
            };
            let (anchor, first_group) = ([anchor(0), anchor(1)], self.groups.len() as u32);
            (crossed, inside) = dispatch!(InstructionSet::current().level(), simd => self.share_out(simd, focus, &quarters, anchor));
            self.splits.push(Split {
                quarters,
                anchor,
                groups: [first_group, self.groups.len() as u32],
            });
        }
        let foci = from_fn(|at| {
            if unchanged >> at & 1 == 1 {
                focus
            } else {
                Focus((4 * split + at) as u32)
            }
        });
        Relation {
            met: present & (crossed | inside | unchanged),
            inside,
            foci,
        }
    }
}

/// Those of the `candidates` that an edge comes within the margin of. The ones that it holds are added to `inside`.
fn within_margin(
    edge: Edge,
    margin: f64,
    quarters: &Quarters,
    candidates: u32,
    inside: &mut u32,
) -> u32 {
    let mut near = 0;
    for quarter in 0..4 {
        let (bit, rect) = (1 << quarter, rect(quarters, quarter));
        if candidates & !*inside & bit != 0 && edge.is_near(&rect, margin) {
            near |= bit;
            *inside |= if edge.holds(&rect, margin) { bit } else { 0 };
        }
    }
    near
}

#[inline(always)]
fn rect(quarters: &Quarters, quarter: usize) -> Rect {
    [quarters[0][quarter / 2], quarters[1][quarter % 2]]
}

#[inline(always)]
fn map_sides(&[x, y]: &Quarters, change: impl Fn(usize, Interval) -> Interval) -> Quarters {
    [
        [change(0, x[0]), change(0, x[1])],
        [change(1, y[0]), change(1, y[1])],
    ]
}
