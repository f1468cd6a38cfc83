//! Geometries in the form that DuckDB stores, little-endian ISO WKB: their boxes, and the areas that covers are made of.

mod circle;
mod edge;
mod figure;
mod normalise;
mod paths;
#[cfg(test)]
mod tests;
mod wkb;

pub use circle::Circle;
pub use figure::Figure;
pub use normalise::normalised;
pub use paths::{Paths, check_margin};
pub use wkb::{outline, outline_with, plain_point, point};

use crate::curve::cover::Rect;

/// Where a geometry lies.
#[derive(Clone, Copy)]
pub enum Outline {
    Point(f64, f64),
    /// The box around every x and y that is not NaN.
    Other(Bbox),
}

impl Outline {
    /// `None` for a geometry that lacks an x or a y, such as an empty one.
    #[inline(always)]
    pub fn bbox(self) -> Option<Bbox> {
        match self {
            Self::Point(x, y) => Bbox {
                xmin: x,
                ymin: y,
                xmax: x,
                ymax: y,
            }
            .non_empty(),
            Self::Other(bbox) => bbox.non_empty(),
        }
    }

    /// The centre of the box, with NaN for an axis on which every coordinate is NaN; `None` if both axes are such.
    #[inline(always)]
    pub fn centre(self) -> Option<(f64, f64)> {
        let (x, y) = match self {
            Self::Point(x, y) => (x, y),
            Self::Other(bbox) => bbox.centre(),
        };
        (!(x.is_nan() && y.is_nan())).then_some((x, y))
    }
}

/// A box with its sides along the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bbox {
    pub xmin: f64,
    pub ymin: f64,
    pub xmax: f64,
    pub ymax: f64,
}

impl Bbox {
    /// Holds nothing, and extends no box.
    pub const EMPTY: Self = Self {
        xmin: f64::INFINITY,
        ymin: f64::INFINITY,
        xmax: f64::NEG_INFINITY,
        ymax: f64::NEG_INFINITY,
    };

    /// Grows to hold `other`. An extent soon holds most boxes, and then no row waits for the one before it.
    #[inline(always)]
    pub fn extend(&mut self, other: Self) {
        if other.xmin < self.xmin
            || other.ymin < self.ymin
            || other.xmax > self.xmax
            || other.ymax > self.ymax
        {
            (self.xmin, self.ymin) = (self.xmin.min(other.xmin), self.ymin.min(other.ymin));
            (self.xmax, self.ymax) = (self.xmax.max(other.xmax), self.ymax.max(other.ymax));
        }
    }

    /// The box, if it has both an x and a y.
    #[inline(always)]
    pub fn non_empty(self) -> Option<Self> {
        (self.xmin <= self.xmax && self.ymin <= self.ymax).then_some(self)
    }

    /// The x and the y interval.
    pub fn rect(self) -> Rect {
        [[self.xmin, self.xmax], [self.ymin, self.ymax]]
    }

    /// Never overflows. An axis that is infinite at both ends has its centre at 0, and one that is empty at NaN.
    #[inline(always)]
    pub fn centre(self) -> (f64, f64) {
        let middle = |min: f64, max: f64| match (min + max) / 2.0 {
            middle if middle.is_finite() => middle,
            _ if min > max => f64::NAN,
            _ if min == -max => 0.0,
            _ => min.midpoint(max),
        };
        (middle(self.xmin, self.xmax), middle(self.ymin, self.ymax))
    }
}

/// `f64::min` in one instruction, for numbers that are not NaN.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// `f64::max` likewise.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
