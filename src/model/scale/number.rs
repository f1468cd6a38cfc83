//! Distances between numbers, and the knots that reach out past the fitted ones.

use crate::pruning::Float;

/// With each four times as far out as the last, they reach 2^40 times the spread of the data.
const TAIL_KNOTS: usize = 24;

/// The values of a numeric axis.
pub trait Number: Ord + Copy {
    /// Stands in for the values of an empty sample.
    fn zero() -> Self;

    /// The least and greatest that a scale has to tell apart.
    fn limits() -> [Self; 2];

    /// `low` is not above `self`.
    fn distance_from(self, low: Self) -> f64;

    /// Stops at the limits.
    fn moved(self, distance: f64) -> Self;
}

macro_rules! integers {
    ($($word:ty),*) => {$(
        impl Number for $word {
            fn zero() -> Self {
                1 << (Self::BITS - 1)
            }

            fn limits() -> [Self; 2] {
                [0, Self::MAX]
            }

            #[inline(always)]
            fn distance_from(self, low: Self) -> f64 {
                // Half by half, as converting 128 bits at once is a slow library call.
                let distance = u128::from(self - low);
                (distance >> 64) as u64 as f64 * (1u128 << 64) as f64 + distance as u64 as f64
            }

            fn moved(self, distance: f64) -> Self {
                let step = distance.abs().ceil() as Self;
                if distance < 0.0 { self.saturating_sub(step) } else { self.saturating_add(step) }
            }
        }
    )*};
}
integers!(u64, u128);

/// Distances are halved, so that none between finite values overflows.
impl Number for Float {
    fn zero() -> Self {
        Self::new(0.0)
    }

    fn limits() -> [Self; 2] {
        [f64::NEG_INFINITY, f64::INFINITY].map(Self::new)
    }

    #[inline(always)]
    fn distance_from(self, low: Self) -> f64 {
        self.get() * 0.5 - low.get() * 0.5
    }

    fn moved(self, distance: f64) -> Self {
        Self::new(self.get() + distance * 2.0)
    }
}

/// Knots below and above `distinct`, which ascends, from the nearest outwards.
pub fn tails<N: Number>(distinct: &[N]) -> [Vec<N>; 2] {
    let (last, quarter) = (distinct.len() - 1, distinct.len() / 4);
    let spread = distinct[last - quarter].distance_from(distinct[quarter]);
    let first_step = if spread > 0.0 { spread / 32.0 } else { 1.0 };
    let tail = |end: N, sign: f64, limit: N| {
        let distances =
            std::iter::successors(Some(sign * first_step), |distance| Some(distance * 4.0));
        distances
            .take(TAIL_KNOTS)
            .map(|distance| end.moved(distance))
            .chain([limit])
            .collect()
    };
    [
        tail(distinct[0], -1.0, N::limits()[0]),
        tail(distinct[last], 1.0, N::limits()[1]),
    ]
}
