//! What a cover needs to know of a circle, a polygon or any other part of the plane.

/// The least and greatest value on one axis, both included.
pub type Interval = [f64; 2];
/// An interval on each axis of the grid.
pub type Rect = [Interval; 2];
/// A low and a high interval on each axis, which may be infinite or [`EMPTY`]. Quarter `q` is the rectangle of
/// interval `q / 2` on the first axis and `q % 2` on the second.
pub type Quarters = [[Interval; 2]; 2];

/// The interval that holds nothing.
pub const EMPTY: Interval = [f64::INFINITY, f64::NEG_INFINITY];

/// How four quarters meet an area. A set of quarters has the bit `1 << q` for quarter `q`.
pub struct Relation<F> {
    /// Every quarter that meets the area. Any other that is named only makes the cover larger.
    pub met: u32,
    /// Those of them that need no closer look. The area's border crosses the rest.
    pub inside: u32,
    /// The focus on each quarter that is crossed.
    pub foci: [F; 4],
}

/// The set of the quarters whose sides both pass a test, which gets the axis and the half.
#[inline(always)]
pub fn quarters_where(test: impl Fn(usize, usize) -> bool) -> u32 {
    let set = |axis: usize, half: usize, quarters: u32| u32::from(test(axis, half)) * quarters;
    (set(0, 0, 0b0011) | set(0, 1, 0b1100)) & (set(1, 0, 0b0101) | set(1, 1, 0b1010))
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
    fn relate(&mut self, focus: Self::Focus, quarters: &Quarters) -> Relation<Self::Focus>;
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

    fn relate(&mut self, (): (), quarters: &Quarters) -> Relation<()> {
        let sides = |axis: usize, half: usize| (self[axis], quarters[axis][half]);
        let meets = |([min, max], [low, high]): (Interval, Interval)| (min <= high) & (low <= max);
        let holds = |([min, max], [low, high]): (Interval, Interval)| (min <= low) & (high <= max);
        Relation {
            met: quarters_where(|axis, half| meets(sides(axis, half))),
            inside: quarters_where(|axis, half| holds(sides(axis, half))),
            foci: [(); 4],
        }
    }
}
