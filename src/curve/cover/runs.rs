//! A sorted list of runs of keys, as a [`Region`] for the search.

use std::hash::{Hash, Hasher};

use super::region::{End, Halves, Region};

/// Consecutive keys, with both ends included.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: u128,
    pub last: u128,
}

/// One run or more, with gaps between them. No part of them recurs, so their positions are simply keys.
#[derive(Clone, Copy)]
pub struct Runs<'a>(pub &'a [Run]);

impl Region for Runs<'_> {
    fn free_bits(&self) -> u32 {
        self.0.len().ilog2()
    }

    fn halves(&self) -> Halves<Self> {
        let (early, late) = self.0.split_at(self.0.len() / 2);
        Halves {
            early: Some(Self(early)),
            late: Some(Self(late)),
            middle: 0,
        }
    }

    /// Only those of the first run are counted.
    fn members(&self) -> u128 {
        (self.0[0].last - self.0[0].first).wrapping_add(1)
    }

    fn end(&self, end: End) -> u128 {
        if end == End::First {
            self.0[0].first
        } else {
            self.0[self.0.len() - 1].last
        }
    }
}

impl PartialEq for Runs<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Runs<'_> {}

impl Hash for Runs<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}
