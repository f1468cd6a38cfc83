//! A box of cells as seen from inside one key prefix.

use std::hash::Hash;
use std::hint::select_unpredictable as select;

use super::region::{End, Halves, Region};
use crate::curve::{Curve, Shape, Word};

/// Up to this many axes, `N` is their exact number and the loops over them unroll.
const UNROLLED_DIMS: usize = 4;

/// The cells under a prefix form a box. This is what the query leaves of it, in at most `N` axes.
///
/// The axes turn with the Hilbert curve, so prefixes that the query cuts alike are equal wherever they lie.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Clipped<C, const N: usize> {
    /// The cells cut from the low and the high end of each axis.
    margins: [[C; 2]; N],
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    hilbert: bool,
    dims: u8,
    /// The free bits of `axis` and the axes after it; those before it have one fewer.
    level: u8,
    /// The axis that the next key bit halves.
    axis: u8,
    /// Whether the high half of that axis comes first: the last key bit of a Hilbert prefix.
    reversed: bool,
}

impl Hash for Place {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u32(u32::from_le_bytes([
            self.level,
            self.axis,
            self.reversed.into(),
            0,
        ]));
    }
}

fn wide(margin: impl Word) -> u64 {
    margin.to_u128() as u64
}

impl<C: Word + Hash, const N: usize> Clipped<C, N> {
    /// The cells from `min` to `max`, under the empty prefix.
    pub fn new(curve: Curve, shape: Shape, min: &[u64], max: &[u64]) -> Self {
        let mut margins = [[C::default(); 2]; N];
        for (margin, (&min, &max)) in margins.iter_mut().zip(min.iter().zip(max)) {
            *margin = [min, shape.max_cell() - max].map(|cells| C::from_low_bits(cells.into()));
        }
        // In one dimension both curves are the identity.
        let hilbert = curve == Curve::Hilbert && shape.dims() > 1;
        let place = Place {
            hilbert,
            dims: shape.dims() as u8,
            level: shape.bits() as u8,
            axis: 0,
            reversed: false,
        };
        Self { margins, place }
    }

    #[inline(always)]
    fn dims(&self) -> usize {
        if N <= UNROLLED_DIMS {
            N
        } else {
            self.place.dims.into()
        }
    }

    /// Whether the low and the high half of `axis`, of `half` cells each, are cut away.
    #[inline(always)]
    fn empty_halves(&self, axis: usize, half: u64) -> [bool; 2] {
        self.margins[axis].map(|margin| wide(margin) >= half)
    }

    /// Moves into one half of `axis`, turning as Skilling's curve does, and gives the key bit.
    #[inline(always)]
    fn enter(&mut self, axis: usize, half: u64, high: bool, hilbert: bool) -> bool {
        let [below, above] = self.margins[axis];
        let rest = |margin| C::from_low_bits(wide(margin).saturating_sub(half).into());
        let kept = [
            select(high, rest(below), below),
            select(high, above, rest(above)),
        ];
        self.margins[axis] = kept;
        if !hilbert {
            return high;
        }
        // The high half reflects the first axis; the low half exchanges it with this one.
        let lead = self.margins[0];
        self.margins[axis] = [
            select(high, kept[0], lead[0]),
            select(high, kept[1], lead[1]),
        ];
        self.margins[0] = [
            select(high, lead[1], kept[0]),
            select(high, lead[0], kept[1]),
        ];
        self.place.reversed ^= high;
        self.place.reversed
    }

    /// At the start of a level, reversing the first axis is reflecting it. One spelling makes more prefixes equal.
    #[inline(always)]
    fn face_forward(&mut self) {
        let ([below, above], reversed) =
            (self.margins[0], std::mem::take(&mut self.place.reversed));
        self.margins[0] = [
            select(reversed, above, below),
            select(reversed, below, above),
        ];
    }

    #[inline(always)]
    fn halve(&self, axis: usize) -> Halves<Self> {
        let Place {
            hilbert,
            level,
            reversed,
            ..
        } = self.place;
        let half = 1 << (level - 1);
        let [no_low, no_high] = self.empty_halves(axis, half);
        let mut next = *self;
        (next.place.level, next.place.axis) = if axis + 1 == self.dims() {
            (level - 1, 0)
        } else {
            (level, axis as u8 + 1)
        };
        let (mut early, mut late) = (next, next);
        early.enter(axis, half, reversed, hilbert);
        late.enter(axis, half, !reversed, hilbert);
        if next.place.axis == 0 {
            early.face_forward();
            late.face_forward();
        }
        Halves {
            early: (!select(reversed, no_high, no_low)).then_some(early),
            late: (!select(reversed, no_low, no_high)).then_some(late),
            middle: 1 << next.free_bits(),
        }
    }

    /// Takes the key bit `wanted` at every step, unless that half is cut away.
    #[inline(always)]
    fn descend(mut self, wanted: bool, hilbert: bool) -> u128 {
        let Some(top) = u32::from(self.place.level).checked_sub(1) else {
            return 0;
        };
        let mut position = self.follow(top, self.place.axis.into(), wanted, hilbert);
        for level in (0..top).rev() {
            // From here the wanted bits lead to one corner: stop if the query holds it.
            let side = usize::from(wanted && !hilbert);
            let margins = self
                .margins
                .iter()
                .fold(C::default(), |all, margin| all | margin[side]);
            if margins == C::default() && (!hilbert || self.place.reversed == wanted) {
                let rest = (level + 1) * self.dims() as u32;
                return position << rest | if wanted { (1 << rest) - 1 } else { 0 };
            }
            position = position << self.dims() | self.follow(level, 0, wanted, hilbert);
        }
        position
    }

    /// The key bits that [`Self::descend`] takes at one level.
    #[inline(always)]
    fn follow(&mut self, level: u32, first_axis: usize, wanted: bool, hilbert: bool) -> u128 {
        let mut digit = 0u32;
        for axis in 0..self.dims() {
            if axis >= first_axis {
                let [no_low, no_high] = self.empty_halves(axis, 1 << level);
                let high = select(wanted ^ self.place.reversed, !no_high, no_low);
                digit = digit << 1 | u32::from(self.enter(axis, 1 << level, high, hilbert));
            }
        }
        digit.into()
    }
}

impl<C: Word + Hash, const N: usize> Region for Clipped<C, N> {
    #[inline(always)]
    fn free_bits(&self) -> u32 {
        u32::from(self.place.level) * self.dims() as u32 - u32::from(self.place.axis)
    }

    #[inline(always)]
    fn halves(&self) -> Halves<Self> {
        // A constant axis keeps the margins in registers.
        match self.place.axis {
            0 => self.halve(0),
            _ if N == 2 => self.halve(1),
            axis => self.halve(axis.into()),
        }
    }

    #[inline(always)]
    fn members(&self) -> u128 {
        self.margins[..self.dims()].iter().zip(0..).fold(
            1,
            |cells: u128, ([below, above], axis)| {
                let side = 1 << (self.place.level - u8::from(axis < self.place.axis));
                cells.wrapping_mul(side - below.to_u128() - above.to_u128())
            },
        )
    }

    fn end(&self, end: End) -> u128 {
        // Each arm compiles to a loop of its own.
        match (end, self.place.hilbert) {
            (End::First, true) => self.descend(false, true),
            (End::Last, true) => self.descend(true, true),
            (End::First, false) => self.descend(false, false),
            (End::Last, false) => self.descend(true, false),
        }
    }

    /// A range starts or ends in every aligned cube that the query cuts.
    fn fewest_ranges(&self) -> u128 {
        let cut_cubes = |level: u8| {
            let side = 1u128 << (self.place.level - level);
            let cubes = |lost: &dyn Fn(u128) -> u128| -> u128 {
                let axes = self.margins[..self.dims()].iter();
                axes.map(|[below, above]| {
                    side.saturating_sub(lost(below.to_u128()) + lost(above.to_u128()))
                })
                .product()
            };
            cubes(&|margin| margin >> level) - cubes(&|margin| margin.div_ceil(1 << level))
        };
        (1..self.place.level).map(cut_cubes).max().unwrap_or(0) / 2
    }
}
