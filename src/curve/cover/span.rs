//! A region between its first and last member: the unit that the search splits.

use super::region::{End, Halves, Region};

/// A region under the longest prefix that its members share, with the positions of its ends.
#[derive(Clone, Copy)]
pub struct Span<R> {
    pub region: R,
    pub first: u128,
    pub last: u128,
}

/// One half of a span. Its outer end is the span's; the inner one costs a descent.
pub struct Half<R> {
    pub region: R,
    outer: End,
    position: u128,
}

impl<R: Region> Half<R> {
    #[inline(always)]
    pub fn span(&self) -> Span<R> {
        let (region, position) = (self.region, self.position);
        match self.outer {
            End::First => Span {
                region,
                first: position,
                last: region.end(End::Last),
            },
            End::Last => Span {
                region,
                first: region.end(End::First),
                last: position,
            },
        }
    }
}

impl<R: Region> Span<R> {
    /// Also gives the position of the first member in `region`.
    pub fn of(region: R) -> (Self, u128) {
        let (region, start) = region.narrow();
        let first = region.end(End::First);
        (
            Self {
                region,
                first,
                last: region.end(End::Last),
            },
            start + first,
        )
    }

    /// From the first member to the last.
    pub fn reach(&self) -> u128 {
        self.last - self.first
    }

    /// The positions between the ends that are no members: a bound on the widest gap.
    pub fn hidden(&self) -> u128 {
        self.reach() - self.region.members().wrapping_sub(1)
    }

    /// Cuts a span of several members at its first free bit.
    #[inline(always)]
    pub fn halves(&self) -> [Half<R>; 2] {
        let Halves {
            early: Some(early),
            late: Some(late),
            middle,
        } = self.region.halves()
        else {
            unreachable!("the members of a span differ in its first free bit")
        };
        let ((early, early_start), (late, late_start)) = (early.narrow(), late.narrow());
        [
            Half {
                region: early,
                outer: End::First,
                position: self.first - early_start,
            },
            Half {
                region: late,
                outer: End::Last,
                position: self.last - middle - late_start,
            },
        ]
    }

    /// The positions between its halves; zero where they touch.
    pub fn gap(&self, early: &Self, late: &Self) -> u128 {
        self.reach() - early.reach() - late.reach() - 1
    }
}
