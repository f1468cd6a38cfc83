//! The share of a partition's rows that a workload reads, and the share that it would read in a planned layout.
//!
//! The second comes from the planner's forecast. Cut into `k` slabs on an axis, a layout has a probe that admits the
//! share `r` of that axis read `(1 + (k - 1) * r) / k` of its rows; and so on for each axis.

use crate::layout::{RankedIntervals, RankedProbes};
use crate::pruning::{Estimate, Extent, Position, Probes, Span, Statistics, UNFILTERED, Workload};

/// The matches of a probe are counted among about this many stand-in rows.
const MATCH_SAMPLE_ROWS: usize = 1024;

/// The number of units in a partition, were they all of one size.
pub struct Units {
    /// As it lies.
    pub actual: f64,
    /// The same, where no page counts as smaller than those that the planner cuts.
    pub planned: f64,
    /// After a rewrite.
    pub rewritten: f64,
    /// On each axis alone. A page holds so many bytes, so a column that compresses well has few; a geometry has none.
    pub of_axis: Vec<f64>,
}

impl Units {
    /// Takes back the slabs that statistics could not show: axes with at most `n` units have `n` boxes between them.
    pub fn limit(&self, mut slabs: Vec<f64>) -> Vec<f64> {
        let mut coarsest_first = Vec::from_iter(0..slabs.len());
        coarsest_first.sort_by(|&a, &b| self.of_axis[a].total_cmp(&self.of_axis[b]));
        for (last, &axis) in coarsest_first.iter().enumerate() {
            let (sharing, units) = (&coarsest_first[..=last], self.of_axis[axis].max(1.0));
            let boxes: f64 = sharing.iter().map(|&axis| slabs[axis]).product();
            if boxes > units {
                sharing
                    .iter()
                    .for_each(|&axis| slabs[axis] = slabs[axis].powf(units.ln() / boxes.ln()));
            }
        }
        slabs
    }
}

/// Shares of the rows that some filters read.
#[derive(Clone, Copy, Default)]
pub struct Shares {
    /// As the rows lie.
    pub expected: f64,
    /// In a layout for these filters alone.
    pub best: f64,
    /// In a layout for the whole workload.
    pub balanced: f64,
    /// The same, with the units that a rewrite would give.
    pub rewritten: f64,
    /// The rows that match, which no order can skip.
    pub matching: f64,
}

/// The probes of one workload, held against one partition.
pub struct Trial {
    /// Each probe's interval on an axis runs from 0 to the share of the rows that it admits.
    widths: RankedProbes,
    /// The axes that some probe filters.
    filtered: Vec<usize>,
    /// For each probe, the share of the rows that it reads, and the share that match.
    read: Vec<f64>,
    matching: Vec<f64>,
}

impl Shares {
    /// Adds those of a partition that holds this share of the rows.
    pub fn add(&mut self, other: Self, share: f64) {
        self.expected += other.expected * share;
        self.best += other.best * share;
        self.balanced += other.balanced * share;
        self.rewritten += other.rewritten * share;
        self.matching += other.matching * share;
    }
}

impl Trial {
    /// With about `count` probes. `narrowest` has for each axis the share of the rows that one value holds.
    pub fn new(
        estimate: &Estimate,
        workload: &Workload,
        units: &Units,
        narrowest: &[f32],
        count: usize,
    ) -> Self {
        let Estimate { statistics, ranks } = estimate;
        let probes = workload.probes(ranks, units.planned.ceil() as usize, count);
        let reads = statistics.reads(&probes);

        // Probes that read nothing do not count.
        let mut weights = probes.weights().to_vec();
        weights
            .iter_mut()
            .zip(&reads.by_probe)
            .filter(|&(_, &rows)| rows == 0.0)
            .for_each(|(weight, _)| *weight = 0.0);
        let intervals = |axis| {
            (0..weights.len())
                .map(|probe| probes.intervals(probe))
                .map(move |all| all[axis])
        };
        let filtered = (0..ranks.axes.len())
            .filter(|&axis| intervals(axis).any(|ends| ends != UNFILTERED))
            .collect();
        let widths = |axis: usize| {
            // A probe lies round a stand-in row, which it would admit however narrow it were.
            let rows = ranks.rows() as f32;
            let width = |ends| {
                ((ranks.axes[axis].share_within(ends) * rows - 1.0) / (rows - 1.0))
                    .max(narrowest[axis])
            };
            RankedIntervals {
                firsts: vec![0.0; weights.len()],
                ends: intervals(axis).map(width).collect(),
            }
        };
        let axes = (0..ranks.axes.len()).map(widths).collect();
        let matching = matching_shares(estimate, &probes);
        let total = statistics.rows.iter().sum::<u64>() as f64;
        let read = reads.by_probe.iter().map(|rows| rows / total).collect();
        Self {
            widths: RankedProbes {
                weights,
                axes,
                rows: 1.0,
            },
            filtered,
            read,
            matching,
        }
    }

    /// The slabs on each axis that suit these probes best.
    pub fn best_slabs(&self, units: f64) -> Vec<f64> {
        let grid = self.widths.best_grid(units.max(1.0) as f32, &self.filtered);
        grid.0[..self.widths.axes.len()]
            .iter()
            .map(|&log| f64::from(log).exp())
            .collect()
    }

    /// `balanced` and `rewritten` are the slabs that suit the whole workload best, for those numbers of units.
    pub fn shares(&self, units: &Units, balanced: &[f64], rewritten: &[f64]) -> Shares {
        let (balanced, rewritten) = (self.forecast(balanced), self.forecast(rewritten));
        let expected = self.mean(|probe| self.read[probe]);
        // The layout at hand shows that its own share is possible.
        let best = self
            .forecast(&units.limit(self.best_slabs(units.actual)))
            .min(expected)
            .min(balanced);
        Shares {
            expected,
            best,
            balanced,
            rewritten,
            matching: self.mean(|probe| self.matching[probe]),
        }
    }

    /// The share that is read of a grid with these slabs.
    fn forecast(&self, slabs: &[f64]) -> f64 {
        let units: f64 = slabs.iter().product();
        self.mean(|probe| {
            let read = |(axis, slabs): (&RankedIntervals, &f64)| {
                (1.0 + (slabs - 1.0) * f64::from(axis.ends[probe])) / slabs
            };
            // Where columns move together, more rows match than the product of the widths.
            let least = self.matching[probe] + (1.0 - self.matching[probe]) / units;
            self.widths
                .axes
                .iter()
                .zip(slabs)
                .map(read)
                .product::<f64>()
                .max(least)
                .min(1.0)
        })
    }

    fn mean(&self, value: impl Fn(usize) -> f64) -> f64 {
        let weights = || self.widths.weights.iter().map(|&weight| f64::from(weight));
        let sum: f64 = weights()
            .enumerate()
            .map(|(probe, weight)| weight * value(probe))
            .sum();
        sum / weights().sum::<f64>().max(f64::MIN_POSITIVE)
    }
}

/// For each probe, the share of the stand-in rows that pass it, leaving out the one that it lies round.
fn matching_shares(Estimate { ranks, .. }: &Estimate, probes: &Probes) -> Vec<f64> {
    let step = ranks.rows().div_ceil(MATCH_SAMPLE_ROWS);
    let as_unit = |&at: &Position| Span {
        extent: Extent::Known { min: at, max: at },
        may_have_nulls: false,
    };
    let spans = ranks
        .axes
        .iter()
        .map(|axis| axis.positions.iter().step_by(step).map(as_unit).collect())
        .collect();
    let rows = ranks.rows().div_ceil(step);
    let matches = Statistics {
        rows: vec![1; rows],
        spans,
    }
    .reads(probes)
    .by_probe;
    matches
        .into_iter()
        .map(|matches| (matches - 1.0).max(0.0) / (rows - 1) as f64)
        .collect()
}
