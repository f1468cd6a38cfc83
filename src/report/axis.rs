//! The stored bounds of each row group on one axis, and where they lie along it.

use std::borrow::Cow;

use crate::pruning::{Extent, Float, Ordinal};

/// Where longitudes wrap.
const ANTIMERIDIAN: f64 = 180.0;

/// A column, or the x or y of a geometry.
pub struct Axis<'a> {
    pub name: String,
    pub unit: Unit,
    /// For each row group.
    pub extents: Vec<Extent<Ordinal>>,
    /// For each row group, its minimum and maximum as DuckDB shows them.
    pub texts: Vec<[Cow<'a, str>; 2]>,
}

/// What the values of an axis count.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Number,
    /// The x or y of a geometry, a box or a point.
    Coordinate,
    /// Steps of so many nanoseconds since 1970, or since midnight if there is no date.
    Time {
        nanoseconds: i64,
        has_date: bool,
        is_utc: bool,
    },
    /// Nothing: strings and the like.
    Text,
}

/// A value with its text.
#[derive(Clone)]
pub struct Mark {
    pub value: Ordinal,
    pub text: String,
}

/// Places values between two finite ends.
pub struct Ruler(pub [Mark; 2]);

impl Axis<'_> {
    /// A group's minimum and maximum as they are stored. The minimum of a box across the antimeridian is the greater.
    pub fn bounds(&self, group: usize) -> Option<[(&Ordinal, &str); 2]> {
        let values = match &self.extents[group] {
            Extent::Split(pieces) if wraps(pieces) => [&pieces[1][0], &pieces[0][1]],
            extent => extent.pieces().next()?,
        };
        Some([0, 1].map(|end| (values[end], &*self.texts[group][end])))
    }

    /// The bounds of all groups, other than infinities and NaN.
    pub fn finite_bounds(&self) -> impl Iterator<Item = (&Ordinal, &str)> {
        let is_finite = |&(value, text): &(&Ordinal, &str)| match value {
            Ordinal::Float(value) => value.get().is_finite(),
            _ => self.unit == Unit::Text || !text.ends_with("infinity"),
        };
        (0..self.extents.len())
            .filter_map(|group| self.bounds(group))
            .flatten()
            .filter(is_finite)
    }

    /// From the least to the greatest finite bound, and out to the antimeridian if a box crosses it.
    pub fn ruler(&self) -> Option<Ruler> {
        let ends = [self.finite_bounds().min()?, self.finite_bounds().max()?];
        let ruler = Ruler(ends.map(|(value, text)| Mark {
            value: value.clone(),
            text: text.into(),
        }));
        let has_wrapped_box = self
            .extents
            .iter()
            .any(|extent| matches!(extent, Extent::Split(pieces) if wraps(pieces)));
        Some(match ruler.numbers().filter(|_| has_wrapped_box) {
            Some([min, max]) => Ruler::of_floats([min.min(-ANTIMERIDIAN), max.max(ANTIMERIDIAN)]),
            None => ruler,
        })
    }

    /// The part of the axis that each group covers.
    pub fn shares(&self) -> Vec<f64> {
        let ruler = self.ruler();
        let share = |extent| {
            intervals(ruler.as_ref(), extent)
                .iter()
                .fold(0.0, |sum, [low, high]| sum + (high - low))
        };
        self.extents.iter().map(share).collect()
    }
}

/// Tells the two halves of a box from the numbers and NaN.
fn wraps(pieces: &[[Ordinal; 2]; 2]) -> bool {
    pieces[1][0] != Ordinal::Float(Float::new(f64::NAN))
}

/// The parts of an axis, from 0 to 1, that an extent covers: all of it without statistics, and none with only NULLs.
pub fn intervals(ruler: Option<&Ruler>, extent: &Extent<Ordinal>) -> Vec<[f64; 2]> {
    let shown = if matches!(extent, Extent::Split(pieces) if wraps(pieces)) {
        2
    } else {
        1
    };
    match (extent, ruler) {
        (Extent::Empty, _) => Vec::new(),
        (Extent::Unknown, _) | (_, None) => vec![[0.0, 1.0]],
        (_, Some(ruler)) => extent
            .pieces()
            .take(shown)
            .map(|[min, max]| [ruler.place(min, 0.0), ruler.place(max, 1.0)])
            .collect(),
    }
}

impl Ruler {
    /// For an axis of floats.
    pub fn of_floats(ends: [f64; 2]) -> Self {
        Self(ends.map(|end| Mark {
            value: Ordinal::Float(Float::new(end)),
            text: format!("{end:?}"),
        }))
    }

    /// The two ends, if they read as numbers.
    pub fn numbers(&self) -> Option<[f64; 2]> {
        Some([self.0[0].text.parse().ok()?, self.0[1].text.parse().ok()?])
    }

    /// From 0 at the minimum to 1 at the maximum; `tie` if the value is both.
    pub fn place(&self, value: &Ordinal, tie: f64) -> f64 {
        let [min, max] = self.0.each_ref().map(|end| &end.value);
        match (value <= min, value >= max) {
            (true, true) => tie,
            (true, false) => 0.0,
            (false, true) => 1.0,
            _ => (min.distance_to(value) / min.distance_to(max).max(0f64.next_up())).min(1.0),
        }
    }
}
