//! Any geometry as an [`Area`]: its points, lines and polygons, and everything within a margin of them.
//!
//! The focus on a rectangle lists the edges near it, so each level of a quadtree looks at fewer. For each polygon among
//! them it also carries the winding number at the rectangle's corner, which only those edges can change. A polygon
//! with no edge near a rectangle holds all of it or none, and the winding number says which.
//!
//! A point is inside if it winds round any one polygon at all. For a valid polygon that is its interior. For one that
//! crosses itself, or overlaps another, it takes in what either the even-odd or the non-zero rule would.

use std::array::from_fn;

use super::edge::{Edge, Point, TINY, flush};
use super::paths::Paths;
use super::wkb::Path;
use super::{greater, lesser};
use crate::curve::cover::{Area, Interval, Quarters, Rect, Relation};

/// More than the relative error of a point computed on an edge, and of the test for it.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// The edges that one cover may look at and list, how many more for each vertex, and the most in all. Real outlines
/// need a fraction. A scribble that uses them up gets a looser cover, in about a second and 250 MB at most.
const BASE_WORK: usize = 1 << 23;
const WORK_PER_VERTEX: usize = 48;
const MAX_WORK: usize = 1 << 26;
/// What an island needs for a dozen ranges.
const USUAL_FOCI: usize = 1024;

/// A geometry with its margin, and what one cover has learnt of it.
pub struct Figure {
    shape: Paths,
    /// What is added to each side of a rectangle, for rounding and for the vertices left out.
    slack: [f64; 2],
    /// One for each quarter, so that a pass over some edges can list those of all four.
    lists: [Lists; 4],
    /// The quadtree knows each by its index.
    foci: Vec<Focus>,
    work_left: usize,
}

/// The groups of many a focus, and the edges of those groups, back to back.
struct Lists {
    groups: Vec<Group>,
    /// Each edge is the index of its first vertex.
    edges: Vec<u32>,
}

/// Some edges of one polygon, or of points and lines.
#[derive(Clone, Copy)]
struct Group {
    edges: [u32; 2],
    /// Only a polygon has one.
    winding: Option<i32>,
}

/// A rectangle that the border crosses.
#[derive(Clone, Copy)]
struct Focus {
    list: usize,
    groups: [u32; 2],
    /// Cut down to the figure's bounds. The winding numbers hold at its least corner.
    rect: Rect,
}

/// Four quarters while their edges are listed.
struct Pass {
    /// The least corner of the rectangle that they lie in.
    from: Point,
    /// The quarters, cut down to that rectangle.
    sides: Quarters,
    /// Those with the slack added, and then with the margin too.
    wide: Quarters,
    reached: Quarters,
    /// A bit for each quarter that is still in doubt.
    open: u8,
}

impl Pass {
    /// The one quarter that an edge concerns, if it plainly lies within it and away from its sides. Most edges do.
    #[inline(always)]
    fn sole_quarter(&self, edge: Edge) -> Option<usize> {
        let half = |axis: usize| {
            let ([min, max], sides, reached) = (edge.span(axis), self.sides[axis], self.reached[axis]);
            let is_low = (sides[0][0] < min) & (max < lesser(reached[1][0], sides[0][1]));
            let is_high = (greater(reached[0][1], sides[1][0]) < min) & (max < sides[1][1]);
            (is_low | is_high, usize::from(is_high))
        };
        let ((is_x_plain, x), (is_y_plain, y)) = (half(0), half(1));
        (is_x_plain & is_y_plain).then_some(2 * x + y)
    }

    /// The open quarters whose spans those of an edge come within the margin of.
    #[inline(always)]
    fn quarters_reached(&self, edge: Edge) -> u8 {
        let meets = |axis: usize, half: usize| {
            let ([min, max], [low, high]) = (edge.span(axis), self.reached[axis][half]);
            u8::from((min <= high) & (low <= max))
        };
        ((meets(0, 0) * 0b0011) | (meets(0, 1) * 0b1100))
            & ((meets(1, 0) * 0b0101) | (meets(1, 1) * 0b1010))
            & self.open
    }

    /// Adds an edge's crossings of the way to each quarter's least corner: first along x, then along y.
    #[inline(always)]
    fn count_crossings(&self, edge: Edge, crossings: &mut [i32; 4]) {
        for half in 0..2 {
            let bend = [self.sides[0][half][0], self.from[1]];
            let along_x = edge.crossings(self.from, 0, bend[0]);
            crossings[2 * half] += along_x + edge.crossings(bend, 1, self.sides[1][0][0]);
            crossings[2 * half + 1] += along_x + edge.crossings(bend, 1, self.sides[1][1][0]);
        }
    }
}

impl Figure {
    pub fn new(shape: Paths) -> Self {
        let work_left = (BASE_WORK + WORK_PER_VERTEX * shape.vertices.len()).min(MAX_WORK);
        let lists = from_fn(|_| Lists {
            groups: Vec::with_capacity(USUAL_FOCI / 4),
            edges: Vec::with_capacity(4 * USUAL_FOCI),
        });
        Self { shape, slack: [0.0; 2], lists, foci: Vec::with_capacity(USUAL_FOCI), work_left }
    }

    /// Lists all edges, leaving out each vertex within the tolerance of the last one kept. Gives whether any was.
    fn list_edges(&mut self, tolerance: [f64; 2]) -> bool {
        let Paths { vertices, paths, .. } = &mut self.shape;
        let (Lists { groups, edges }, mut any_left_out) = (&mut self.lists[0], false);
        for (path, range) in paths.iter() {
            let winding = matches!(path, Path::Shell | Path::Hole).then_some(0);
            if *path == Path::Shell || groups.last().is_none_or(|group| group.winding != winding) {
                groups.push(Group { edges: [edges.len() as u32; 2], winding });
            }
            let mut kept = range.start;
            for index in range.start + 1..range.end {
                let is_close = |axis: usize| (vertices[index][axis] - vertices[kept][axis]).abs() < tolerance[axis];
                if is_close(0) & is_close(1) && index + 1 < range.end {
                    any_left_out = true;
                } else {
                    edges.push(kept as u32);
                    kept += 1;
                    vertices[kept] = vertices[index];
                }
            }
            groups.last_mut().expect("pushed above").edges[1] = edges.len() as u32;
        }
        any_left_out
    }

    /// Shares out the edges of a group among the open quarters that they are near, and closes those that it holds.
    #[inline(always)]
    fn share_out(&mut self, list: usize, group: Group, pass: &mut Pass) {
        let Paths { vertices, margin, .. } = &self.shape;
        let (starts, mut crossings) = (self.lists.each_ref().map(|list| list.edges.len()), [0; 4]);
        for at in group.edges[0]..group.edges[1] {
            let index = self.lists[list].edges[at as usize];
            let edge = Edge(vertices[index as usize], vertices[index as usize + 1]);
            if let Some(quarter) = pass.sole_quarter(edge) {
                self.lists[quarter].edges.push(index);
                continue;
            }
            if group.winding.is_some() {
                pass.count_crossings(edge, &mut crossings);
            }
            for quarter in bits(pass.quarters_reached(edge)) {
                let rect = rect(&pass.wide, quarter);
                if edge.is_near(&rect, *margin) {
                    self.lists[quarter].edges.push(index);
                    if *margin > 0.0 && edge.holds(&rect, *margin) {
                        pass.open &= !(1 << quarter);
                    }
                }
            }
        }
        let mut work = (group.edges[1] - group.edges[0]) as usize;
        for (quarter, Lists { groups, edges }) in self.lists.iter_mut().enumerate() {
            let winding = group.winding.map(|winding| winding + crossings[quarter]);
            if edges.len() > starts[quarter] {
                groups.push(Group { edges: [starts[quarter] as u32, edges.len() as u32], winding });
                work += edges.len() - starts[quarter] + size_of::<Group>() / size_of::<u32>();
            } else if winding.is_some_and(|winding| winding != 0) {
                pass.open &= !(1 << quarter);
            }
        }
        self.work_left = self.work_left.saturating_sub(work);
    }
}

impl Area for Figure {
    type Focus = u32;

    fn bounds(&self) -> Option<Rect> {
        let margin = self.shape.margin * (1.0 + ROUNDING);
        let widen = |[min, max]: [f64; 2]| [(min - margin).next_down(), (max + margin).next_up()];
        self.shape.bbox.non_empty().map(|bbox| if margin > 0.0 { bbox.rect().map(widen) } else { bbox.rect() })
    }

    fn border(&self) -> [f64; 2] {
        self.shape.travel.map(|travel| travel + 4.0 * self.shape.margin * self.shape.paths.len() as f64)
    }

    fn start(&mut self, tolerance: [f64; 2]) -> u32 {
        let (bbox, margin) = (self.shape.bbox.rect(), self.shape.margin);
        let is_simplified = self.list_edges(tolerance);
        let magnitude = bbox.map(|[min, max]| min.abs().max(max.abs()));
        // A distance mixes the rounding of both axes.
        let mixed = if margin > 0.0 { magnitude[0] + magnitude[1] + margin } else { 0.0 };
        self.slack = [0, 1].map(|axis| {
            let left_out = if is_simplified { tolerance[axis].min(bbox[axis][1] - bbox[axis][0]) } else { 0.0 };
            (magnitude[axis] + mixed) * ROUNDING + 4.0 * TINY + left_out
        });
        // The first corner lies outside every ring, where all winding numbers are zero.
        let pad = |axis: usize| margin + self.slack[axis];
        let rect = [0, 1].map(|axis| [flush(bbox[axis][0] - pad(axis)), bbox[axis][1] + pad(axis)]);
        self.foci.push(Focus { list: 0, groups: [0, self.lists[0].groups.len() as u32], rect });
        0
    }

    fn relate(&mut self, parent: u32, quarters: &Quarters) -> [Relation<u32>; 4] {
        let (focus, margin) = (self.foci[parent as usize], self.shape.margin);
        let sides = map_sides(quarters, |axis, [low, high]| {
            [greater(flush(low), focus.rect[axis][0]), lesser(high, focus.rect[axis][1])]
        });
        let wide = map_sides(&sides, |axis, [low, high]| [low - self.slack[axis], high + self.slack[axis]]);
        let reached = map_sides(&wide, |_, [low, high]| [low - margin, high + margin]);
        let mut pass = Pass { from: focus.rect.map(|[low, _]| low), sides, wide, reached, open: 0 };
        let mut relations = from_fn(|quarter| match rect(&sides, quarter) {
            [x, y] if x[0] > x[1] + self.slack[0] || y[0] > y[1] + self.slack[1] => Relation::Outside,
            // The levels above the figure's own size all hold the same part of it.
            rect if rect == focus.rect => Relation::Partly(parent),
            _ => {
                pass.open |= 1 << quarter;
                Relation::Inside
            }
        });

        // A quarter counts as inside unless it stays open to the end.
        let starts = self.lists.each_ref().map(|list| list.groups.len() as u32);
        for index in focus.groups[0]..focus.groups[1] {
            if pass.open == 0 || self.work_left == 0 {
                return relations;
            }
            self.share_out(focus.list, self.lists[focus.list].groups[index as usize], &mut pass);
        }
        for quarter in bits(pass.open) {
            let groups = [starts[quarter], self.lists[quarter].groups.len() as u32];
            relations[quarter] = Relation::Outside;
            if groups[0] < groups[1] {
                relations[quarter] = Relation::Partly(self.foci.len() as u32);
                self.foci.push(Focus { list: quarter, groups, rect: rect(&sides, quarter) });
            }
        }
        relations
    }
}

#[inline(always)]
fn rect(quarters: &Quarters, quarter: usize) -> Rect {
    [quarters[0][quarter / 2], quarters[1][quarter % 2]]
}

#[inline(always)]
fn map_sides(&[x, y]: &Quarters, change: impl Fn(usize, Interval) -> Interval) -> Quarters {
    [[change(0, x[0]), change(0, x[1])], [change(1, y[0]), change(1, y[1])]]
}

/// The quarters whose bits are set.
#[inline(always)]
fn bits(mut set: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then_some(set.trailing_zeros() as usize % 4);
        set &= set.wrapping_sub(1);
        first
    })
}
