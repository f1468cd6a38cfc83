//! What the workload reads of some row groups as they lie, and what it would read if they were clustered together.
//!
//! The second is the planner's forecast, which needs to know for each probe and axis how many of the rows it admits.
//! Those counts add up from group to file to merge, so a merge of any size is judged in the same time.

use std::ops::Range;

use crate::layout::{RankedIntervals, RankedProbes, Side};
use crate::pruning::{
    Estimate, Extent, Interval, MAX_AXES, NAN, NULL, Position, Probes, Ranks, Span,
};
use crate::vectorised;

/// A stretch of one axis, in shares of the partition's rows. NaN and NULL lie beyond 1.
pub type Stretch = [f32; 2];

const NANS: Stretch = [1.25, 1.5];
const NULLS: Stretch = [1.75, 2.0];
const NOWHERE: Stretch = [f32::INFINITY, f32::NEG_INFINITY];
/// The width of a value that few rows share. It is a few steps of an `f32` near 1.
const POINT_WIDTH: f32 = 3e-7;

/// The probes of a partition, held against its row groups.
pub struct Forecaster<'a> {
    estimate: &'a Estimate,
    /// They add up to 1.
    weights: Vec<f32>,
    /// For each axis, the stretches of all probes.
    probes: Vec<RankedIntervals>,
    /// The mean rows that a probe reads of each group.
    measured: Vec<f64>,
}

/// The box round some row groups.
#[derive(Clone, Copy)]
pub struct Outline {
    pub dims: usize,
    /// Of the values other than NaN and NULL.
    pub sides: [Stretch; MAX_AXES],
    has_missing: [bool; MAX_AXES],
}

/// Where the rows of some groups lie, as the probes see it.
pub struct Spread {
    pub rows: u64,
    outline: Outline,
    /// Axis after axis, the rows that each probe admits there.
    admitted: Vec<f32>,
}

impl<'a> Forecaster<'a> {
    pub fn new(estimate: &'a Estimate, probes: &Probes) -> Self {
        let reads = estimate.statistics.reads(probes);
        // As in the measure, a probe that reads nothing does not count.
        let counted: Vec<usize> = (0..reads.by_probe.len())
            .filter(|&probe| reads.by_probe[probe] > 0.0)
            .collect();
        let total: f32 = counted.iter().map(|&probe| probes.weights()[probe]).sum();
        let on_axis = |axis| {
            let stretches = counted
                .iter()
                .map(|&probe| stretch(&estimate.ranks, axis, probes.intervals(probe)[axis]));
            let (firsts, ends) = stretches.map(<(f32, f32)>::from).unzip();
            RankedIntervals { firsts, ends }
        };
        Self {
            estimate,
            weights: counted
                .iter()
                .map(|&probe| probes.weights()[probe] / total)
                .collect(),
            probes: (0..estimate.ranks.axes.len()).map(on_axis).collect(),
            measured: reads.by_unit,
        }
    }

    /// The mean rows that a probe reads of these groups as they lie.
    pub fn measured(&self, groups: Range<usize>) -> f64 {
        self.measured[groups].iter().sum()
    }

    /// How many groups of one size would skip as well as these do.
    pub fn even_units(&self, groups: Range<usize>) -> f64 {
        let rows = || {
            self.estimate.statistics.rows[groups.clone()]
                .iter()
                .map(|&rows| rows as f64)
        };
        rows().sum::<f64>().powi(2) / rows().map(|rows| rows * rows).sum::<f64>().max(1.0)
    }

    /// The box round these groups.
    pub fn outline(&self, groups: Range<usize>) -> Outline {
        let mut outline = Outline {
            dims: self.probes.len(),
            sides: [NOWHERE; MAX_AXES],
            has_missing: [false; MAX_AXES],
        };
        for (axis, spans) in self.estimate.statistics.spans.iter().enumerate() {
            for span in &spans[groups.clone()] {
                let (side, has_missing) = self.place(axis, span);
                outline.has_missing[axis] |= has_missing;
                if side[0] < NANS[0] {
                    outline.sides[axis] = hull(outline.sides[axis], side);
                }
            }
        }
        outline
    }

    /// Takes the rows of each group to lie evenly within its box.
    pub fn spread(&self, groups: Range<usize>) -> Spread {
        let (statistics, count) = (&self.estimate.statistics, self.weights.len());
        let mut admitted = vec![0.0; self.probes.len() * count];
        for (axis, probes) in self.probes.iter().enumerate() {
            let admitted = &mut admitted[axis * count..][..count];
            for group in groups.clone() {
                let ([from, to], _) = self.place(axis, &statistics.spans[axis][group]);
                let density = statistics.rows[group] as f32 / (to - from);
                vectorised!(for ((rows, &first), &end) in
                    admitted.iter_mut().zip(&probes.firsts).zip(&probes.ends)
                {
                    *rows += density * (end.min(to) - first.max(from)).max(0.0);
                });
            }
        }
        Spread {
            rows: statistics.rows[groups.clone()].iter().sum(),
            outline: self.outline(groups),
            admitted,
        }
    }

    /// The mean rows that a probe would read of a spread that was cut into so many units as suits the probes best.
    pub fn forecast(&self, spread: &Spread, units: f64) -> f64 {
        let mut weights = self.weights.clone();
        for (axis, probes) in self.probes.iter().enumerate() {
            let [from, to] = spread.outline.sides[axis];
            let missing_from = if spread.outline.has_missing[axis] {
                NANS[0]
            } else {
                f32::INFINITY
            };
            vectorised!(for ((weight, &first), &end) in
                weights.iter_mut().zip(&probes.firsts).zip(&probes.ends)
            {
                *weight = if ((first < to) & (end > from)) | (end > missing_from) {
                    *weight
                } else {
                    0.0
                };
            });
        }
        let rows = spread.rows as f64;
        if units <= 1.0 {
            return rows * f64::from(weights.iter().sum::<f32>());
        }

        let meeting: Vec<usize> = (0..weights.len())
            .filter(|&probe| weights[probe] > 0.0)
            .collect();
        let on_axis = |axis: usize| {
            let admitted = &spread.admitted[axis * weights.len()..];
            // The planner takes a probe that ends at the very first rank to miss the rows.
            let share =
                |&probe: &usize| (admitted[probe] / rows as f32).clamp(f32::MIN_POSITIVE, 1.0);
            RankedIntervals {
                firsts: vec![0.0; meeting.len()],
                ends: meeting.iter().map(share).collect(),
            }
        };
        let axes: Vec<usize> = (0..self.probes.len()).collect();
        let ranked = RankedProbes {
            weights: meeting.iter().map(|&probe| weights[probe]).collect(),
            axes: axes.iter().copied().map(on_axis).collect(),
            rows: 1.0,
        };
        let whole = Side {
            values: [0.0, 1.0],
            nulls_from: f32::INFINITY,
            divided: [0.0, 1.0],
        };
        let grid = ranked.best_grid(units as f32, &axes);
        f64::from(ranked.units_read(&[whole; MAX_AXES], grid, &mut weights[..meeting.len()])) * rows
            / units
    }

    /// Where the bulk of a group's rows lie on an axis, and whether some may be NaN or NULL.
    fn place(&self, axis: usize, span: &Span<Position>) -> (Stretch, bool) {
        let (interval, has_missing) = match &span.extent {
            Extent::Empty => ([NULL; 2], true),
            Extent::Unknown => ([0, NAN - 1], true),
            &Extent::Known { min, max } if min < NAN => ([min, max.min(NAN - 1)], max >= NAN),
            Extent::Known { .. } => ([NAN; 2], true),
            Extent::Split(pieces) if pieces[1][0] >= NAN => (pieces[0], true),
            Extent::Split(pieces) => ([pieces[0][0], pieces[1][1]], false),
        };
        (
            stretch(&self.estimate.ranks, axis, interval),
            has_missing || span.may_have_nulls,
        )
    }
}

impl Outline {
    /// Grows to hold the other too.
    pub fn add(&mut self, other: &Self) {
        for axis in 0..self.dims {
            self.sides[axis] = hull(self.sides[axis], other.sides[axis]);
            self.has_missing[axis] |= other.has_missing[axis];
        }
    }
}

impl Spread {
    /// Takes in the rows of the other.
    pub fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.outline.add(&other.outline);
        self.admitted
            .iter_mut()
            .zip(&other.admitted)
            .for_each(|(rows, more)| *rows += more);
    }
}

/// The least stretch that holds both.
pub fn hull(a: Stretch, b: Stretch) -> Stretch {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// A position stands where the rows with its value begin. The stand-in rows tell how far those reach.
fn stretch(ranks: &Ranks, axis: usize, [low, high]: Interval) -> Stretch {
    let of_value = |position: Position| match position {
        NULL => NULLS,
        NAN => NANS,
        _ => [position as f32 / NAN as f32; 2],
    };
    let tied =
        (ranks.axes[axis].share_within([high; 2]) - 1.0 / ranks.rows() as f32).max(POINT_WIDTH);
    [
        of_value(low)[0],
        of_value(high)[1]
            + if high < NAN {
                tied.min(NANS[0] - of_value(high)[1])
            } else {
                0.0
            },
    ]
}
