//! Covers an area with key ranges.
//!
//! Most keys are no cell and cost a scan nothing. So the search runs on ranks, the number of cells with a lower key,
//! and the ends of its ranges are turned into keys afterwards.

use std::array::from_fn;
use std::hash::{Hash, Hasher};

use super::Area;
use super::area::Bounds;
use super::prefix::{Prefix, ranks_to_keys};
use crate::curve::cover::{Budget, CoverError, Covers, End, Halves, Region};

/// The cells of an area under a prefix.
#[derive(Clone, Copy)]
struct Part {
    area: Area,
    prefix: Prefix,
    members: u64,
}

impl Part {
    /// Each piece as seen from its own corner, which is all that the ranks under the prefix depend on. Inside an area
    /// and along its edges the same few outlines recur.
    #[inline(always)]
    fn outline(&self) -> impl Iterator<Item = [i32; 20]> {
        self.prefix
            .pieces()
            .filter(|piece| piece.bounds.has_cells())
            .map(|piece| {
                let corner = self.prefix.corner(piece);
                let [outer, inner] = self.area.disks(piece.bounds);
                let mut outline = [0; 20];
                (outline[18], outline[19]) = (piece.signs as i32, corner.iter().sum());
                for (slots, bounds) in
                    outline
                        .as_chunks_mut::<6>()
                        .0
                        .iter_mut()
                        .zip([piece.bounds, outer, inner])
                {
                    *slots = if bounds.has_cells() {
                        from_fn(|at| bounds.0[at / 2][at % 2] - corner[at / 2])
                    } else {
                        [i32::MIN; 6]
                    };
                }
                outline
            })
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        self.prefix.free_bits == other.prefix.free_bits && self.outline().eq(other.outline())
    }
}

impl Eq for Part {}

impl Hash for Part {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.prefix.free_bits.hash(state);
        self.outline().for_each(|outline| outline.hash(state));
    }
}

impl Region for Part {
    fn free_bits(&self) -> u32 {
        self.prefix.free_bits
    }

    #[inline]
    fn halves(&self) -> Halves<Self> {
        let mut members = 0;
        let [early, late] = self
            .prefix
            .halves(|piece| members += self.area.cells_within(piece));
        let part = |prefix, members| {
            (members > 0).then_some(Self {
                area: self.area,
                prefix,
                members,
            })
        };
        Halves {
            early: part(early, members),
            late: part(late, self.members - members),
            middle: early.cells.into(),
        }
    }

    fn members(&self) -> u128 {
        self.members.into()
    }

    fn end(&self, end: End) -> u128 {
        let (mut part, mut start) = (*self, 0);
        while part.members < part.prefix.cells {
            match (part.halves(), end) {
                (
                    Halves {
                        early: Some(early), ..
                    },
                    End::First,
                )
                | (
                    Halves {
                        early: Some(early),
                        late: None,
                        ..
                    },
                    _,
                ) => part = early,
                (Halves { late, middle, .. }, _) => {
                    (part, start) = (late.expect("a part has members"), start + middle)
                }
            }
        }
        start
            + if end == End::First {
                0
            } else {
                u128::from(part.members - 1)
            }
    }
}

impl Area {
    /// Appends ranges that start and end at cells of the area and take in as few other cells as the budget allows.
    pub fn cover(self, budget: Budget, covers: &mut Covers<u64>) -> Result<(), CoverError> {
        let (members, start) = (self.cells_within(Bounds::LATTICE), covers.lo.len());
        if members > 0 {
            covers.add_region(
                Part {
                    area: self,
                    prefix: Prefix::empty(),
                    members,
                },
                budget,
            )?;
            ranks_to_keys(
                covers.lo[start..]
                    .iter_mut()
                    .zip(&mut covers.hi[start..])
                    .flat_map(|(lo, hi)| [lo, hi]),
            );
        }
        Ok(())
    }
}
