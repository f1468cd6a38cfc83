//! The share of rows that a narrow filter round a random row reads.
//!
//! On one axis the filter is a single value. On several it is a cube in rank space that holds a tenth of a group's
//! rows: a single point would find thin slabs as good as square tiles.

use std::collections::{BTreeMap, BTreeSet};

use super::ranks::rank_intervals;
use super::{Axis, Span};
use crate::vectorised;

const FILTER_SHARE_OF_A_GROUP: f64 = 0.1;
/// How many times a filter is held against a group, which sets the number of filters that are tried.
const TRIALS: usize = 50_000_000;

pub struct RankedAxis<'a> {
    pub axis: &'a Axis<'a>,
    intervals: Vec<Option<[f64; 2]>>,
}

impl<'a> RankedAxis<'a> {
    pub fn new(axis: &'a Axis, weights: &[f64]) -> Self {
        Self { axis, intervals: rank_intervals(&axis.spans, weights) }
    }
}

/// Every share is of the rows in groups that have values on all the axes.
pub struct Reads {
    /// Those rows, as a share of all.
    pub live: f64,
    /// The number of equal groups that would do as well as these.
    pub groups: f64,
    pub expected: f64,
    /// What no order can save, because that many rows have the same values.
    pub tied: f64,
    dims: f64,
}

impl Reads {
    /// `weights` are the groups' shares of all rows. `None` if no group has values on every axis.
    pub fn new(axes: &[&RankedAxis], weights: &[f64]) -> Option<Self> {
        let has_values =
            |&group: &usize| weights[group] > 0.0 && axes.iter().all(|axis| axis.intervals[group].is_some());
        let members: Vec<usize> = (0..weights.len()).filter(has_values).collect();
        let live = members.iter().map(|&group| weights[group]).reduce(|sum, weight| sum + weight)?;
        let weights: Vec<f64> = members.iter().map(|&group| weights[group] / live).collect();
        let groups = 1.0 / weights.iter().map(|weight| weight * weight).sum::<f64>();
        let sides: Vec<Vec<[f64; 2]>> =
            axes.iter().map(|axis| members.iter().filter_map(|&group| axis.intervals[group]).collect()).collect();
        let expected = match &sides[..] {
            [side] => side.iter().zip(&weights).map(|([low, high], weight)| (high - low) * weight).sum(),
            _ => try_filters(&sides, &weights, FILTER_SHARE_OF_A_GROUP / groups),
        };

        let mut ties = BTreeMap::new();
        for (&group, weight) in members.iter().zip(&weights) {
            let only_value = |axis: &&RankedAxis| match &axis.axis.spans[group] {
                Span::Known { min, max, .. } if min.value == max.value => {
                    axis.intervals[group].map(|at| at[0].to_bits())
                }
                _ => None,
            };
            if let Some(values) = axes.iter().map(only_value).collect::<Option<Vec<_>>>() {
                *ties.entry(values).or_insert(0.0) += weight;
            }
        }
        // If most groups hold one value, and the others start and end on those values, there are hardly any more.
        let in_ties: f64 = ties.values().sum();
        let has_few_values = matches!(axes, [axis] if in_ties > 0.5 && bounds_are_tied(axis.axis));
        let tied = ties
            .into_values()
            .map(|weight: f64| (if has_few_values { weight / in_ties } else { weight }).powi(2))
            .sum();
        Some(Self { live, groups, expected: f64::min(expected, 1.0), tied, dims: axes.len() as f64 })
    }

    /// What the filter would read if these axes were cut into this many cubes.
    pub fn ideal(&self, tiles: f64) -> f64 {
        let slabs = tiles.powf(1.0 / self.dims);
        let side = if self.dims > 1.0 { (FILTER_SHARE_OF_A_GROUP / self.groups).powf(1.0 / self.dims) } else { 0.0 };
        // The filter crosses each of the cuts between slabs with a chance equal to its side.
        let share = ((1.0 + (slabs - 1.0) * side) / slabs).powf(self.dims);
        // Rows that tie rarely fill whole groups.
        share.max(self.tied + 1.0 / self.groups).min(1.0)
    }
}

/// Whether every minimum and maximum is the only value of some group.
fn bounds_are_tied(axis: &Axis) -> bool {
    let bounds = || axis.spans.iter().filter_map(Span::bounds).map(|ends| ends.map(|end| &end.value));
    let tied: BTreeSet<_> = bounds().filter(|[min, max]| min == max).map(|[value, _]| value).collect();
    bounds().flatten().all(|value| tied.contains(value))
}

/// The mean weight of the boxes that seeded filters meet, each round a random row and holding the share `held`.
fn try_filters(sides: &[Vec<[f64; 2]>], weights: &[f64], held: f64) -> f64 {
    let volume = |group: usize| sides.iter().map(|side| side[group][1] - side[group][0]).product::<f64>();
    let densities: Vec<f64> = weights.iter().enumerate().map(|(group, weight)| weight / volume(group)).collect();
    let mut is_met = vec![false; weights.len()];
    let mut sum_met = |values: &[f64], centre: &[f64], reach: f64| {
        is_met.fill(true);
        for (side, &centre) in sides.iter().zip(centre) {
            vectorised!(for (is_met, &[low, high]) in is_met.iter_mut().zip(side) {
                *is_met &= (low <= centre + reach) & (high >= centre - reach);
            });
        }
        values.iter().zip(&is_met).filter(|&(_, &is_met)| is_met).map(|(value, _)| value).sum::<f64>()
    };

    let filters = (TRIALS / weights.len()).clamp(256, 4096);
    let mut random = fastrand::Rng::with_seed(0);
    let (mut group, mut passed, mut read) = (0, weights[0], 0.0);
    for filter in 0..filters {
        let row = (filter as f64 + random.f64()) / filters as f64;
        while passed < row && group + 1 < weights.len() {
            group += 1;
            passed += weights[group];
        }
        let within = |[low, high]: [f64; 2]| low + (high - low) * random.f64();
        let centre: Vec<f64> = sides.iter().map(|side| side[group]).map(within).collect();
        let side = (held / sum_met(&densities, &centre, 0.0)).powf(1.0 / sides.len() as f64);
        read += sum_met(weights, &centre, side / 2.0);
    }
    read / filters as f64
}
