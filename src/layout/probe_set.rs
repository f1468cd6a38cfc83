//! The probes that reach one node of the tree.

use super::points::Points;
use crate::pruning::{Interval, MAX_AXES, NAN, NULL, Position, Probes, UNFILTERED};

/// Some of a workload's probes. Where others were dropped to save time, these weigh more.
#[derive(Clone)]
pub struct ProbeSet<'a> {
    probes: &'a Probes,
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    probe: u32,
    weight: f32,
    unfiltered_axes: u8,
}

/// The rows of a sample that lie at the ends of one axis. A smaller sample would miss a tail or a few NULLs.
#[derive(Clone, Copy, Default)]
pub struct Extremes {
    /// Among the values other than NULL.
    least: Option<(Position, usize)>,
    /// Among the values other than NaN and NULL.
    greatest: Option<(Position, usize)>,
    nan: Option<usize>,
    null: Option<usize>,
}

impl Extremes {
    /// For each of the first `dims` axes.
    pub fn find(sample: &Points, dims: usize) -> Vec<Self> {
        let on_axis = |axis: usize| {
            // A position and its row in one word need no branch. Adding 2 takes NaN and NULL round to the bottom.
            let word = |row: usize, position: Position| u64::from(position) << 32 | row as u64;
            let (mut least, mut greatest, mut missing) = (u64::MAX, 0, [None; 2]);
            for (row, position) in sample.iter().map(|point| point[axis]).enumerate() {
                least = least.min(word(row, position));
                greatest = greatest.max(word(row, position.wrapping_add(2)));
                if position >= NAN {
                    missing[(position - NAN) as usize] = Some(row);
                }
            }
            let parts = |word: u64| ((word >> 32) as Position, word as u32 as usize);
            let (least, (greatest, row)) = (
                Some(parts(least)).filter(|&(at, _)| at != NULL),
                parts(greatest),
            );
            Self {
                least,
                greatest: greatest.checked_sub(2).map(|at| (at, row)),
                nan: missing[0],
                null: missing[1],
            }
        };
        (0..dims).map(on_axis).collect()
    }

    /// The rows themselves.
    pub fn rows(self) -> impl Iterator<Item = usize> {
        [
            self.least.map(|(_, row)| row),
            self.greatest.map(|(_, row)| row),
            self.nan,
            self.null,
        ]
        .into_iter()
        .flatten()
    }

    /// The least and the greatest value other than NaN and NULL.
    pub fn values(self) -> Option<Interval> {
        self.least
            .zip(self.greatest)
            .map(|((least, _), (greatest, _))| [least, greatest])
    }

    /// How far apart those lie.
    pub fn width(self) -> Position {
        self.values()
            .map_or_default(|[least, greatest]| greatest - least)
    }

    fn is_met_by(self, [low, high]: Interval) -> bool {
        let greatest = self
            .nan
            .map(|_| NAN)
            .or(self.greatest.map(|(greatest, _)| greatest));
        let meets_values = self
            .least
            .zip(greatest)
            .is_some_and(|((least, _), greatest)| low <= greatest && least <= high);
        meets_values || (high == NULL && self.null.is_some())
    }
}

impl<'a> ProbeSet<'a> {
    /// All probes.
    pub fn new(probes: &'a Probes) -> Self {
        let member = |(probe, &weight): (usize, &f32)| {
            let unfiltered_axes = probes
                .intervals(probe)
                .iter()
                .filter(|&&interval| interval == UNFILTERED)
                .count();
            Member {
                probe: probe as u32,
                weight,
                unfiltered_axes: unfiltered_axes as u8,
            }
        };
        Self {
            probes,
            members: probes.weights().iter().enumerate().map(member).collect(),
        }
    }

    /// The intervals and the weight of each probe.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'a [Interval], f32)> {
        self.members
            .iter()
            .map(|member| (self.probes.intervals(member.probe as usize), member.weight))
    }

    /// Drops the probes that miss the box with these ends.
    pub fn keep_meeting(&mut self, extremes: &[Extremes]) {
        self.members.retain(|member| {
            let intervals = self.probes.intervals(member.probe as usize);
            extremes
                .iter()
                .zip(intervals)
                .all(|(extremes, &interval)| extremes.is_met_by(interval))
        });
    }

    /// The probes that reach down to a position on an axis, and those that reach up to it.
    pub fn split(&self, axis: usize, at: Position) -> [Self; 2] {
        let (mut sides, mut lens) = ([self.members.clone(), self.members.clone()], [0; 2]);
        for &member in &self.members {
            let [low, high] = self.probes.intervals(member.probe as usize)[axis];
            (sides[0][lens[0]], sides[1][lens[1]]) = (member, member);
            lens = [
                lens[0] + usize::from(low <= at),
                lens[1] + usize::from(high >= at),
            ];
        }
        sides
            .iter_mut()
            .zip(lens)
            .for_each(|(side, len)| side.truncate(len));
        sides.map(|members| Self {
            probes: self.probes,
            members,
        })
    }

    /// At most about `count` probes that read as much as these do, on average, in a node of `units` units.
    ///
    /// This is systematic sampling. The probes are laid in a line, each as long as what it is likely to read, and one is
    /// taken at every step. One that is shorter than a step then stands for those that were passed over.
    pub fn thinned(&self, count: usize, units: f32, dims: usize) -> Self {
        if self.members.len() <= count {
            return self.clone();
        }
        // A probe reads all slabs on each axis that it does not filter.
        let (slabs, mut units_read) = (units.powf(1.0 / dims as f32), [1.0; MAX_AXES + 1]);
        (1..=dims).for_each(|axes| units_read[axes] = units_read[axes - 1] * slabs);
        let length = |member: &Member| {
            f64::from(member.weight * units_read[usize::from(member.unfiltered_axes)])
        };
        let step = self.members.iter().map(length).sum::<f64>() / count as f64;
        let (mut members, mut travelled) = (Vec::with_capacity(count + 1), step / 2.0);
        for member in &self.members {
            let length = length(member).min(step);
            travelled += length;
            if travelled >= step {
                travelled -= step;
                members.push(Member {
                    weight: member.weight * (step / length) as f32,
                    ..*member
                });
            }
        }
        Self {
            probes: self.probes,
            members,
        }
    }
}
