//! What one straight edge has to do with a rectangle, and with the winding number of a point.

use robust::{Coord, orient2d};

use super::{greater, lesser};
use crate::curve::cover::{Interval, Rect};

/// A value on each axis of the grid.
pub type Point = [f64; 2];

/// Smaller coordinates count as zero, so that no product of two differences underflows.
pub const TINY: f64 = 1e-100;

/// Zero for a coordinate below [`TINY`].
#[inline(always)]
pub fn flush(coordinate: f64) -> f64 {
    if coordinate.abs() < TINY {
        0.0
    } else {
        coordinate
    }
}

/// From one vertex to the next.
#[derive(Clone, Copy)]
pub struct Edge(pub Point, pub Point);

impl Edge {
    /// The edge's least and greatest value on an axis.
    #[inline(always)]
    pub fn span(self, axis: usize) -> Interval {
        [
            lesser(self.0[axis], self.1[axis]),
            greater(self.0[axis], self.1[axis]),
        ]
    }

    /// Whether the edge comes within `margin` of the rectangle. The caller has found that its spans do, and has widened
    /// the rectangle to allow for rounding.
    #[inline(always)]
    pub fn is_near(self, rect: &Rect, margin: f64) -> bool {
        let (Self(a, b), [[left, right], [bottom, top]]) = (self, *rect);
        let [dx, dy] = [b[0] - a[0], b[1] - a[1]];
        // An end is the edge's nearest point if the rectangle's nearest point lies beyond that end.
        for ([x, y], outwards) in [(a, -1.0), (b, 1.0)] {
            let [ex, ey] = [
                lesser(greater(x, left), right) - x,
                lesser(greater(y, bottom), top) - y,
            ];
            if (ex * dx + ey * dy) * outwards >= 0.0 {
                return ex * ex + ey * ey <= margin * margin;
            }
        }
        let reach = margin * (dx * dx + dy * dy).sqrt();
        // What is left is the distance from the edge's line to the rectangle's centre, against the rectangle's own
        // extent across that line. Both are doubled, and multiplied by the edge's length.
        let across = dx * (bottom + top - 2.0 * a[1]) - dy * (left + right - 2.0 * a[0]);
        across.abs() <= dy.abs() * (right - left) + dx.abs() * (top - bottom) + 2.0 * reach
    }

    /// Whether the whole rectangle is seen to lie within `margin` of the edge. A short edge is judged by one end.
    #[inline(always)]
    pub fn holds(self, rect: &Rect, margin: f64) -> bool {
        let (Self(a, b), [[left, right], [bottom, top]]) = (self, *rect);
        if greater(right - left, top - bottom) > 2.0 * margin {
            return false;
        }
        if (b[0] - a[0]).abs() + (b[1] - a[1]).abs() <= (right - left) / 4.0 {
            return greater(a[0] - left, right - a[0]).powi(2)
                + greater(a[1] - bottom, top - a[1]).powi(2)
                <= margin * margin;
        }
        rect[0].iter().all(|&x| {
            rect[1]
                .iter()
                .all(|&y| self.is_near(&[[x, x], [y, y]], margin))
        })
    }

    /// What the edge adds to the winding number on the way between two points: first along x, then along y.
    ///
    /// All points of the way count as moved right by an infinitesimal, and up by a far smaller one. No edge then passes
    /// through its ends, and no vertex lies on it, so the answers for a ring always add up.
    #[inline(always)]
    pub fn crossings(self, from: Point, to: Point) -> i32 {
        let bend = [to[0], from[1]];
        self.crossings_along(0, from, bend) + self.crossings_along(1, bend, to)
    }

    #[inline(always)]
    fn crossings_along(self, axis: usize, from: Point, to: Point) -> i32 {
        let (Self(a, b), across) = (self, 1 - axis);
        let rises = b[across] > from[across];
        if rises == (a[across] > from[across]) {
            return 0;
        }
        let [min, max] = self.span(axis);
        let is_beside = |point: Point| (point[axis] < min) | (max < point[axis]);
        if is_beside(from) & is_beside(to) {
            let passes = i32::from(max < to[axis]) - i32::from(max < from[axis]);
            return if rises == (axis == 1) {
                passes
            } else {
                -passes
            };
        }
        self.on_left(to) - self.on_left(from)
    }

    /// 1 if the point lies to the left of the edge's line, and 0 if not. Exact.
    fn on_left(self, point: Point) -> i32 {
        let (Self(a, b), coord) = (self, |[x, y]: Point| Coord { x, y });
        i32::from(match orient2d(coord(a), coord(b), coord(point)) {
            0.0 if a[1] == b[1] => a[0] < b[0],
            0.0 => b[1] < a[1],
            turn => turn > 0.0,
        })
    }
}
