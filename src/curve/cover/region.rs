//! What the search needs to know of a set of keys.

use std::hash::Hash;

/// The members of a set that lie under one key prefix; there is at least one.
///
/// A position counts the keys that can hold a row, from the start of the prefix. Equal values must have their members
/// at equal positions: the search then splits one of them for all.
pub trait Region: Copy + Eq + Hash {
    /// The key bits below the prefix.
    fn free_bits(&self) -> u32;

    /// Fixes one more key bit.
    fn halves(&self) -> Halves<Self>;

    /// Follows the key bits that all members share; gives the position at which the longer prefix starts.
    #[inline(always)]
    fn narrow(mut self) -> (Self, u128) {
        let mut start = 0;
        while self.free_bits() > 0 {
            match self.halves() {
                Halves {
                    early: Some(early),
                    late: None,
                    ..
                } => self = early,
                Halves {
                    early: None,
                    late: Some(late),
                    middle,
                } => (self, start) = (late, start + middle),
                _ => break,
            }
        }
        (self, start)
    }

    /// The number of members, modulo 2^128. A region that can be halved may count too few, which only costs time.
    fn members(&self) -> u128;

    /// The position of the first or last member.
    fn end(&self, end: End) -> u128;

    /// A quick lower bound on the ranges in the exact cover, for regions whose ranges are slow to count.
    fn fewest_ranges(&self) -> u128 {
        1
    }
}

/// One end of a region along the curve.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

/// A half without members is `None`.
pub struct Halves<R> {
    pub early: Option<R>,
    pub late: Option<R>,
    /// The position at which the late half starts.
    pub middle: u128,
}

/// Two regions under the same prefix with no member in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Union<R> {
    One(R),
    Both(R, R),
}

impl<R: Region> Union<R> {
    fn of(a: Option<R>, b: Option<R>) -> Option<Self> {
        match (a, b) {
            (Some(a), Some(b)) => Some(Self::Both(a, b)),
            _ => a.or(b).map(Self::One),
        }
    }

    fn combine<T>(&self, measure: impl Fn(&R) -> T, merge: impl FnOnce(T, T) -> T) -> T {
        match self {
            Self::One(a) => measure(a),
            Self::Both(a, b) => merge(measure(a), measure(b)),
        }
    }
}

impl<R: Region> Region for Union<R> {
    fn free_bits(&self) -> u32 {
        self.combine(R::free_bits, u32::max)
    }

    fn halves(&self) -> Halves<Self> {
        let (a, (early, late)) = match self {
            Self::One(a) => (a.halves(), (None, None)),
            Self::Both(a, b) => {
                let b = b.halves();
                (a.halves(), (b.early, b.late))
            }
        };
        Halves {
            early: Self::of(a.early, early),
            late: Self::of(a.late, late),
            middle: a.middle,
        }
    }

    fn members(&self) -> u128 {
        self.combine(R::members, u128::wrapping_add)
    }

    fn end(&self, end: End) -> u128 {
        self.combine(
            |region| region.end(end),
            if end == End::First {
                u128::min
            } else {
                u128::max
            },
        )
    }
}
