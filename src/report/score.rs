//! Scores a layout: what a workload reads of each partition, against what it would read if the planner had cut it.

use std::collections::HashMap;

use super::layout::JudgedLayout;
use super::shares::{Shares, Trial};
use super::verdict::Findings;
use crate::pruning::{Axis, Estimate, Workload};

const ALL_COLUMNS: &str = "(all)";
/// The probes of a workload and the stand-in rows, which the measured partitions share.
const PROBES: usize = 2048;
const STAND_INS: usize = 8192;

/// A named column.
pub struct Field {
    pub name: String,
    /// One of the workload's, or two for a geometry.
    pub axes: Vec<usize>,
    /// For a partition key, a number for its value in each row group.
    pub folders: Option<Vec<usize>>,
    /// Why DuckDB may read more than the statistics require.
    pub caveat: Option<String>,
}

/// The score of one field, or of all.
pub struct Score {
    pub name: String,
    pub expected: f64,
    pub best: f64,
    pub balanced: f64,
    pub verdict: String,
}

/// The judgement of a layout.
pub struct Scores {
    /// One for each field, and then one for them all.
    pub rows: Vec<Score>,
    /// Whether a rewrite would save so much that no error of the estimate could turn that into a loss.
    pub is_worth_rewriting: bool,
}

/// Judges each field, and the workload as a whole.
pub fn scores(layout: &JudgedLayout, fields: &[Field]) -> Scores {
    let (keys, columns): (Vec<_>, Vec<_>) =
        fields.iter().partition(|field| field.folders.is_some());
    let findings = measure(layout, &columns);
    let score = |field: &Field| {
        if field.folders.is_some() {
            return key_score(&field.name, layout, &[field]);
        }
        let Shares {
            expected,
            best,
            balanced,
            ..
        } = findings.parts[&field.axes];
        let verdict = match (findings.verdict_on(&field.axes), &field.caveat) {
            (verdict, Some(caveat)) if verdict == "good" => format!("good: but {caveat}"),
            (verdict, _) => verdict,
        };
        Score {
            name: field.name.clone(),
            expected,
            best,
            balanced,
            verdict,
        }
    };
    // A filter on everything first picks its partitions, and then reads a share of those.
    let mut all = key_score(ALL_COLUMNS, layout, &keys);
    if !columns.is_empty() {
        let Shares {
            expected,
            best,
            balanced,
            ..
        } = findings.whole;
        let [expected, best, balanced] =
            [expected, best, balanced].map(|share| share * all.expected);
        all = Score {
            expected,
            best,
            balanced,
            verdict: findings.verdict_on_all(),
            ..all
        };
    }
    Scores {
        rows: fields.iter().map(score).chain([all]).collect(),
        is_worth_rewriting: findings.is_worth_rewriting(),
    }
}

/// A filter for a random row's values of some partition keys reads the partitions with those values, and no others.
fn key_score(name: &str, layout: &JudgedLayout, keys: &[&Field]) -> Score {
    let mut rows_by_values = HashMap::<Vec<usize>, u128>::new();
    for (group, &rows) in layout.group_rows.iter().enumerate() {
        let values = keys
            .iter()
            .flat_map(|key| &key.folders)
            .map(|folders| folders[group])
            .collect();
        *rows_by_values.entry(values).or_default() += u128::from(rows);
    }
    let total = rows_by_values.values().sum::<u128>().max(1);
    let share = rows_by_values
        .values()
        .map(|rows| rows * rows)
        .sum::<u128>() as f64
        / (total * total) as f64;
    let verdict = "good: a filter reads only its own partitions".into();
    Score {
        name: name.into(),
        expected: share,
        best: share,
        balanced: share,
        verdict,
    }
}

/// The shares of the whole workload, of each column and of each axis, as means over the partitions.
fn measure<'a>(layout: &'a JudgedLayout, columns: &[&Field]) -> Findings<'a> {
    let all_axes: Vec<usize> = columns
        .iter()
        .flat_map(|field| &field.axes)
        .copied()
        .collect();
    let subjects = columns
        .iter()
        .map(|field| field.axes.clone())
        .chain(all_axes.iter().map(|&axis| vec![axis]));
    let parts = subjects.map(|axes| (axes, Shares::default())).collect();
    let mut findings = Findings {
        layout,
        all_axes,
        whole: Shares::default(),
        parts,
        units: 0.0,
    };
    if !columns.is_empty() {
        for (slices, share) in layout.measured_partitions() {
            add_partition(&mut findings, &slices, share);
        }
    }
    findings
}

/// Measures one partition, which stands for this share of all rows.
fn add_partition(findings: &mut Findings, slices: &[usize], share: f64) {
    let layout @ &JudgedLayout { workload, .. } = findings.layout;
    let effort = |whole: usize| (whole as f64 * share.max(1.0 / 16.0)) as usize;
    let statistics = layout.slices.statistics.pick(slices);
    let Some(estimate) = Estimate::new(&statistics, &layout.types, effort(STAND_INS)) else {
        return;
    };
    let units = layout.units(slices);
    let narrowest: Vec<f32> = (0..layout.axes.len())
        .map(|axis| layout.share_of_a_value(axis, slices, &estimate))
        .collect();

    let whole = Trial::new(&estimate, workload, &units, &narrowest, effort(PROBES));
    let (balanced, rewritten) = (
        units.limit(whole.best_slabs(units.planned)),
        whole.best_slabs(units.rewritten),
    );
    findings
        .whole
        .add(whole.shares(&units, &balanced, &rewritten), share);
    findings.units += units.planned * share;
    for (axes, shares) in &mut findings.parts {
        let weighted = |(index, axis): (usize, &Axis)| Axis {
            weight: axes.contains(&index).into(),
            ..axis.clone()
        };
        let alone = Workload::of_axes(workload.axes.iter().enumerate().map(weighted).collect());
        let own = (alone != *workload)
            .then(|| Trial::new(&estimate, &alone, &units, &narrowest, effort(PROBES / 2)));
        shares.add(
            own.as_ref()
                .unwrap_or(&whole)
                .shares(&units, &balanced, &rewritten),
            share,
        );
    }
}
