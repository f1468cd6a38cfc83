//! What is judged: the slices of some partitions, and what else footers tell of each axis.

use super::shares::Units;
use crate::layout::PAGE_ROWS;
use crate::pruning::{AxisType, Estimate, Ordinal, Slices, Workload, systematic_sample};

/// Of more partitions than this, a sample is measured.
const MOST_PARTITIONS: usize = 32;

/// A table or some files, as far as a workload sees them.
pub struct JudgedLayout<'a> {
    pub workload: &'a Workload,
    /// On the axes of the workload, as are `types` and `axes`.
    pub slices: Slices<Ordinal>,
    pub types: Vec<AxisType>,
    pub axes: Vec<JudgedAxis>,
    /// For each row group.
    pub group_rows: Vec<u64>,
    pub partitions: Vec<usize>,
    /// The rows of the smallest unit that a rewrite would let a filter skip.
    pub rewritten_unit_rows: u64,
}

/// One axis of the workload.
pub struct JudgedAxis {
    pub name: String,
    pub gap: Option<Gap>,
    /// For each row group, its pages, and its distinct values if the writer counted them.
    pub page_counts: Vec<usize>,
    pub distinct_counts: Vec<Option<u64>>,
}

/// Row groups without statistics on an axis.
pub struct Gap {
    /// Of all rows.
    pub share: f64,
    /// What to say if they make up much of what is read.
    pub verdict: String,
    /// Whether every order would have it: NaN costs a row group its statistics, and has to lie somewhere.
    pub is_inevitable: bool,
}

impl JudgedLayout<'_> {
    /// The slices of some partitions, and the share of all rows that each stands for.
    pub(super) fn measured_partitions(&self) -> Vec<(Vec<usize>, f64)> {
        let rows = &self.slices.statistics.rows;
        let mut members =
            vec![Vec::new(); self.partitions.iter().max().map_or_default(|last| last + 1)];
        for (slice, &group) in self
            .slices
            .groups
            .iter()
            .enumerate()
            .filter(|&(slice, _)| rows[slice] > 0)
        {
            members[self.partitions[group]].push(slice);
        }
        members.retain(|slices| !slices.is_empty());
        let total = rows.iter().sum::<u64>() as f64;
        let share = |slices: &Vec<usize>| {
            slices.iter().map(|&slice| rows[slice]).sum::<u64>() as f64 / total
        };
        let shares: Vec<f64> = members.iter().map(share).collect();
        if members.len() <= MOST_PARTITIONS {
            return members.into_iter().zip(shares).collect();
        }
        let drawn = systematic_sample(&shares, MOST_PARTITIONS);
        let standing_for = |draws: &[usize]| {
            (
                members[draws[0]].clone(),
                draws.len() as f64 / MOST_PARTITIONS as f64,
            )
        };
        drawn.chunk_by(usize::eq).map(standing_for).collect()
    }

    /// The units that these slices make.
    pub(super) fn units(&self, slices: &[usize]) -> Units {
        let rows = |slice: usize| self.slices.statistics.rows[slice] as f64;
        let total: f64 = slices.iter().map(|&slice| rows(slice)).sum();
        // A random row lies in a large unit more often than in a small one, so sizes are weighted by rows.
        let count = |unit_rows: &dyn Fn(usize, usize) -> f64| {
            let sizes = slices
                .iter()
                .map(|&slice| rows(slice) * unit_rows(slice, self.slices.groups[slice]));
            total * total / sizes.sum::<f64>()
        };
        let pages = |axis: &JudgedAxis| {
            count(&|_, group| self.group_rows[group] as f64 / axis.page_counts[group] as f64)
        };
        Units {
            actual: count(&|slice, _| rows(slice)),
            planned: count(&|slice, group| {
                rows(slice).max(self.group_rows[group].min(PAGE_ROWS as u64) as f64)
            }),
            rewritten: total / self.rewritten_unit_rows as f64,
            of_axis: self.axes.iter().map(pages).collect(),
        }
    }

    /// The share of the rows that one value holds on an axis, or 0 if that is not known. `estimate` is of `slices`.
    ///
    /// Bounds alone cannot tell three airports from a million names that lie between 'EWR' and 'LGA'. But a group with
    /// `n` distinct values spans `n - 1` steps from one to the next, which gives the length of a step.
    pub(super) fn share_of_a_value(
        &self,
        axis: usize,
        slices: &[usize],
        estimate: &Estimate,
    ) -> f32 {
        let (mut spans, mut steps, mut spanned) =
            (estimate.statistics.spans[axis].iter(), 0.0, 0.0);
        for members in slices.chunk_by(|&a, &b| self.slices.groups[a] == self.slices.groups[b]) {
            let pieces = spans
                .by_ref()
                .take(members.len())
                .flat_map(|span| span.extent.pieces());
            let whole = pieces
                .map(|[&min, &max]| [min, max])
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            match (
                whole,
                self.axes[axis].distinct_counts[self.slices.groups[members[0]]],
            ) {
                (Some(_), None) => return 0.0,
                (Some(whole), Some(count @ 2..)) => {
                    steps += (count - 1) as f32;
                    spanned += estimate.ranks.axes[axis].share_within(whole);
                }
                _ => {}
            }
        }
        if steps > 0.0 {
            spanned / (steps + spanned)
        } else {
            0.0
        }
    }
}
