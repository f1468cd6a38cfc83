//! The workload that a call asks for, as far as footers can tell it, and whether a file was clustered for it.

use std::borrow::Cow;

use fastrand::Rng;

use crate::dataset::hive;
use crate::parquet_io::Footer;
use crate::pruning::{
    Axis, AxisType, Data, Example, Float, Ordinal, Span, Statistics, Values, Workload, learn,
    systematic_sample,
};

/// Filters are learnt from this many made-up rows.
const SAMPLE_ROWS: usize = 4096;
/// Two workloads are alike on an axis if the shares of their filters that restrict it differ by no more than this.
const TOLERANCE: f32 = 0.25;

/// What to cluster for.
pub struct TargetClustering {
    /// Every axis that the request names or filters.
    pub asked: Vec<Axis>,
    pub workload: Workload,
    has_filters: bool,
    /// Of every row group, on the workload's axes.
    pub statistics: Statistics<Ordinal>,
    pub types: Vec<AxisType>,
}

/// How a file's record compares with the target.
#[derive(Clone, Copy, PartialEq)]
pub enum ClusteringMatch {
    Same,
    /// It has no other columns, but the filters have shifted.
    Shifted,
    Other,
}

impl TargetClustering {
    /// A file that has none of the columns belongs to some other table.
    pub fn concerns(&self, footer: &Footer) -> bool {
        let is_key = |axis: &Axis| {
            hive::pairs(&footer.path)
                .iter()
                .any(|(key, _)| key.eq_ignore_ascii_case(&axis.path[0]))
        };
        let is_stored = |axis: &Axis| footer.schema.position(&axis.path[0]).is_some();
        self.asked.iter().any(is_stored) || self.asked.iter().all(is_key)
    }

    /// From the workload with all axes that the examples restrict, and the statistics on those.
    pub fn new(
        mut workload: Workload,
        examples: &[Example],
        mut statistics: Statistics<Ordinal>,
        mut types: Vec<AxisType>,
    ) -> Self {
        let asked = workload.axes.clone();
        let has_filters = !examples.is_empty() || !workload.patterns.is_empty();
        if !examples.is_empty() && statistics.rows.iter().any(|&rows| rows > 0) {
            let kept;
            (workload, kept) = learn(
                &workload,
                examples,
                &made_up_rows(&statistics, &types),
                &|_, _| None,
            );
            statistics.spans = kept
                .iter()
                .map(|&axis| std::mem::take(&mut statistics.spans[axis]))
                .collect();
            types = kept.iter().map(|&axis| types[axis].clone()).collect();
        }
        // Without statistics no filter may seem to skip anything.
        if workload.patterns.is_empty() && workload.axes.iter().all(|axis| axis.weight == 0.0) {
            workload.axes.iter_mut().for_each(|axis| axis.weight = 1.0);
        }
        Self {
            asked,
            workload,
            has_filters,
            statistics,
            types,
        }
    }

    /// What is learnt from the same filters differs a little from one set of rows to the next, so this is lenient.
    pub fn matches(&self, recorded: &Workload) -> ClusteringMatch {
        let named_weight =
            |axes: &[Axis], axis| find(axes, axis).map_or_default(|index| axes[index].weight);
        let all_axes = || self.asked.iter().chain(&recorded.axes);
        let has_same_names = all_axes()
            .all(|axis| named_weight(&self.asked, axis) == named_weight(&recorded.axes, axis));
        let is_given_up =
            |axis| find(&self.asked, axis).is_none() && filtered_share(recorded, axis) > TOLERANCE;
        let has_shifted = |axis| {
            (filtered_share(recorded, axis) - filtered_share(&self.workload, axis)).abs()
                > TOLERANCE
        };
        if !has_same_names
            || recorded.axes.iter().any(is_given_up)
            || !(self.has_filters || recorded.patterns.is_empty())
        {
            ClusteringMatch::Other
        } else if all_axes().any(has_shifted) {
            ClusteringMatch::Shifted
        } else {
            ClusteringMatch::Same
        }
    }
}

fn find(axes: &[Axis], wanted: &Axis) -> Option<usize> {
    let has_path = |axis: &Axis| {
        axis.path
            .iter()
            .map(|step| step.to_lowercase())
            .eq(wanted.path.iter().map(|step| step.to_lowercase()))
    };
    axes.iter()
        .position(|axis| axis.part == wanted.part && has_path(axis))
}

/// The share of a workload's filters that restrict an axis.
fn filtered_share(workload: &Workload, axis: &Axis) -> f32 {
    let index = find(&workload.axes, axis);
    let filtering = workload
        .patterns
        .iter()
        .filter(|pattern| pattern.terms.iter().any(|term| Some(term.axis) == index));
    filtering.map(|pattern| pattern.weight).sum()
}

/// Rows that could lie in the groups: numbers anywhere between a group's bounds, and other values on one of them.
fn made_up_rows(statistics: &Statistics<Ordinal>, types: &[AxisType]) -> Vec<Values<'static>> {
    let total: u64 = statistics.rows.iter().sum();
    let shares: Vec<f64> = statistics
        .rows
        .iter()
        .map(|&rows| rows as f64 / total as f64)
        .collect();
    let (homes, mut rng) = (systematic_sample(&shares, SAMPLE_ROWS), Rng::with_seed(0));
    let on_axis = |(spans, axis_type): (&Vec<Span<Ordinal>>, &AxisType)| {
        let mut data = Values::all_null(axis_type.kind, 0).data;
        for [min, max] in homes
            .iter()
            .filter_map(|&group| spans[group].extent.pieces().next())
        {
            let end = if rng.bool() { min } else { max };
            match (&mut data, min, max, end) {
                (Data::Integer(values), &Ordinal::Integer(min), &Ordinal::Integer(max), _) => {
                    values.push(rng.u64(min..=max))
                }
                (Data::Wide(values), &Ordinal::Wide(min), &Ordinal::Wide(max), _) => {
                    values.push(rng.u128(min..=max))
                }
                (Data::Float(values), Ordinal::Float(min), Ordinal::Float(max), _) => {
                    values.push(Float::new(min.get() + (max.get() - min.get()) * rng.f64()));
                }
                (Data::Text(values), _, _, Ordinal::Text(text)) => {
                    values.push(Cow::Owned(text.to_vec()))
                }
                _ => {}
            }
        }
        Values::new(data, [])
    };
    statistics.spans.iter().zip(types).map(on_axis).collect()
}
