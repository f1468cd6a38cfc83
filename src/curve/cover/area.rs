//! What a cover needs to know of a circle, a polygon or any other part of the plane.

use std::array::from_fn;

/// The least and greatest value on one axis, both included.
pub type Interval = [f64; 2];
/// An interval on each axis of the grid.
pub type Rect = [Interval; 2];
/// A low and a high interval on each axis, which may be infinite or [`EMPTY`]. Quarter `q` is the rectangle of
/// interval `q / 2` on the first axis and `q % 2` on the second.
pub type Quarters = [[Interval; 2]; 2];

/// The interval that holds nothing.
pub const EMPTY: Interval = [f64::INFINITY, f64::NEG_INFINITY];

/// How a rectangle meets an area. Only `Outside` has to be certain; the others may err at the cost of a larger cover.
#[derive(Clone, Copy)]
pub enum Relation<F> {
    Outside,
    Inside,
    Partly(F),
}

/// A closed part of the plane, in the grid's units and order of axes.
pub trait Area {
    /// What the area keeps of a rectangle that its border crosses, to answer sooner for rectangles within that one.
    type Focus: Copy;

    /// A rectangle that holds the area; `None` if the area is empty.
    fn bounds(&self) -> Option<Rect>;

    /// Roughly how far its border travels along each axis.
    fn border(&self) -> [f64; 2];

    /// The focus on the whole plane. From here on the area may grow by `tolerance` on each axis, to be simpler.
    fn start(&mut self, tolerance: [f64; 2]) -> Self::Focus;

    /// How it meets four rectangles within the one that gave `focus`. They come together, as neighbours share work.
    fn relate(&mut self, focus: Self::Focus, quarters: &Quarters) -> [Relation<Self::Focus>; 4];
}

impl Area for Rect {
    type Focus = ();

    fn bounds(&self) -> Option<Rect> {
        Some(*self)
    }

    fn border(&self) -> [f64; 2] {
        self.map(|[min, max]| 2.0 * (max - min))
    }

    fn start(&mut self, _: [f64; 2]) {}

    fn relate(&mut self, (): (), quarters: &Quarters) -> [Relation<()>; 4] {
        let test = |axis: usize, half: usize| {
            let ([min, max], [low, high]) = (self[axis], quarters[axis][half]);
            ((min <= high) & (low <= max), (min <= low) & (high <= max))
        };
        from_fn(|quarter| match (test(0, quarter / 2), test(1, quarter % 2)) {
            ((false, _), _) | (_, (false, _)) => Relation::Outside,
            ((_, true), (_, true)) => Relation::Inside,
            _ => Relation::Partly(()),
        })
    }
}
