//! The statistics of each row group, and which groups they let a filter skip.

use super::Ordinal;

/// A column or a field of a struct, with two axes if it is a geometry or a box.
pub struct Field<'a> {
    pub name: String,
    pub axes: Vec<Axis<'a>>,
}

pub struct Axis<'a> {
    pub name: String,
    pub kind: Kind,
    /// One for each row group.
    pub spans: Vec<Span<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    /// The x or y of a GEOMETRY's box statistics.
    Geometry,
    Other,
}

/// What a footer says about one axis of one row group.
#[derive(Clone)]
pub enum Span<'a> {
    /// There are only NULLs, which no range holds.
    Null,
    Unknown,
    Known {
        min: Bound<'a>,
        max: Bound<'a>,
        /// NaN sorts last, but the maximum leaves it out.
        has_nan: bool,
        /// The writer may have cut a long string short.
        max_is_prefix: bool,
    },
}

#[derive(Clone)]
pub struct Bound<'a> {
    pub value: Ordinal,
    pub text: &'a str,
}

/// A filter that includes both its ends; a missing end is unbounded.
pub struct Range {
    pub low: Option<Ordinal>,
    pub high: Option<Ordinal>,
}

impl<'a> Span<'a> {
    pub fn bounds(&self) -> Option<[&Bound<'a>; 2]> {
        if let Self::Known { min, max, .. } = self { Some([min, max]) } else { None }
    }

    pub fn is_read_by(&self, Range { low, high }: &Range) -> bool {
        match (self, low, high) {
            (_, None, None) => true,
            (_, Some(low), Some(high)) if low > high => false,
            (Self::Null, ..) => false,
            (Self::Unknown, ..) | (Self::Known { has_nan: true, .. }, _, None | Some(Ordinal::NaN)) => true,
            (Self::Known { min, max, max_is_prefix, .. }, ..) => {
                let reaches = |low: &Ordinal| match (low, &max.value) {
                    (Ordinal::Bytes(low), Ordinal::Bytes(max)) if *max_is_prefix && low.starts_with(max) => true,
                    (low, max) => low <= max,
                };
                low.as_ref().is_none_or(reaches) && high.as_ref().is_none_or(|high| min.value <= *high)
            }
        }
    }
}

/// The least and the greatest finite value of an axis.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub min: &'a Bound<'a>,
    pub max: &'a Bound<'a>,
}

impl Extent<'_> {
    /// From 0 at the minimum to 1 at the maximum; `tie` if the value is both.
    fn position(self, value: &Ordinal, tie: f64) -> f64 {
        match (*value <= self.min.value, *value >= self.max.value) {
            (true, true) => tie,
            (true, false) => 0.0,
            (false, true) => 1.0,
            _ => self.min.value.distance(value) / self.min.value.distance(&self.max.value).max(0f64.next_up()),
        }
    }

    pub fn middle(self, value: &Ordinal) -> f64 {
        self.position(value, 0.5)
    }
}

impl<'a> Axis<'a> {
    pub fn finite_bounds(&self) -> impl Iterator<Item = &Bound<'a>> {
        self.spans.iter().filter_map(Span::bounds).flatten().filter(|bound| bound.value.is_finite())
    }

    pub fn extent(&self) -> Option<Extent<'_>> {
        let min = self.finite_bounds().min_by_key(|bound| &bound.value)?;
        Some(Extent { min, max: self.finite_bounds().max_by_key(|bound| &bound.value)? })
    }

    /// The part of the extent, from 0 to 1, that each group covers: all of it without statistics, none with only NULLs.
    pub fn intervals(&self) -> impl Iterator<Item = Option<[f64; 2]>> {
        let extent = self.extent();
        self.spans.iter().map(move |span| match (span, extent) {
            (Span::Null, _) => None,
            (Span::Known { min, max, .. }, Some(extent)) => {
                Some([extent.position(&min.value, 0.0), extent.position(&max.value, 1.0)])
            }
            _ => Some([0.0, 1.0]),
        })
    }
}
