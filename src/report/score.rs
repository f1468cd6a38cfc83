//! Judges a layout: what a workload reads of each partition, against what it would read if the planner had cut it.

use std::collections::HashMap;

use super::shares::{Shares, Trial, Units};
use crate::pruning::{Axis, AxisType, Estimate, Ordinal, Slices, Workload, systematic_sample};

const ALL_COLUMNS: &str = "(all)";
/// Fewer units than this, by their sizes, leave too little between the best layout and the worst.
const FEWEST_UNITS: f64 = 2.5;
/// A good layout reads at most this many times the balanced share on one axis. Curves come to about 1.5.
const GOOD_EXCESS: f64 = 2.2;
/// The excess compounds: this much more is allowed for each further axis.
const EXCESS_AN_AXIS: f64 = 1.35;
/// Of more partitions than this, a sample is measured.
const MOST_PARTITIONS: usize = 32;
/// The probes of a workload and the stand-in rows, which the measured partitions share.
const PROBES: usize = 2048;
const STAND_INS: usize = 8192;
/// The rows of the pages that the planner cuts.
pub const PLANNED_PAGE_ROWS: u64 = 4096;

/// What is judged.
pub struct Layout<'a> {
    pub workload: &'a Workload,
    /// On the axes of the workload, as are `types`, `axis_names` and `gaps`.
    pub slices: Slices<Ordinal>,
    pub types: Vec<AxisType>,
    pub axis_names: Vec<String>,
    pub gaps: Vec<Option<Gap>>,
    /// For each row group.
    pub group_rows: Vec<u64>,
    pub partitions: Vec<usize>,
    /// The rows of the smallest unit that a rewrite would let a filter skip.
    pub rewritten_unit_rows: u64,
}

/// Row groups without statistics on an axis.
pub struct Gap {
    /// Of all rows.
    pub share: f64,
    /// What to say if they make up much of what is read.
    pub verdict: String,
}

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

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    NoValues,
    TooFewUnits,
    /// Even a balanced layout hardly cuts these axes.
    Crowded,
    Good,
    Fair,
    Unsorted,
}

/// The shares of a layout, as means over its partitions.
struct Judge<'a> {
    layout: &'a Layout<'a>,
    /// The axes that are judged within partitions.
    all_axes: Vec<usize>,
    /// For the whole workload.
    whole: Shares,
    /// For filters on some axes alone.
    parts: HashMap<Vec<usize>, Shares>,
    units: f64,
}

/// Judges each field, and the workload as a whole.
pub fn scores(layout: &Layout, fields: &[Field]) -> Scores {
    let (keys, columns): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.folders.is_some());
    let judge = Judge::new(layout, &columns);
    let score = |field: &Field| match field.folders {
        Some(_) => key_score(&field.name, layout, &[field]),
        None => match (judge.score(&field.name, &field.axes, judge.parts[&field.axes]), &field.caveat) {
            (score, Some(caveat)) if score.verdict == "good" => Score { verdict: format!("good: but {caveat}"), ..score },
            (score, _) => score,
        },
    };
    // A filter on everything first picks its partitions, and then reads a share of those.
    let mut all = key_score(ALL_COLUMNS, layout, &keys);
    if !columns.is_empty() {
        let (picked, within) = (all.expected, judge.score(ALL_COLUMNS, &judge.all_axes, judge.whole));
        let [expected, best, balanced] = [within.expected, within.best, within.balanced].map(|share| share * picked);
        all = Score { expected, best, balanced, ..within };
    }
    let is_worth_rewriting = judge.whole.expected > allowed(judge.whole.rewritten, judge.all_axes.len())
        && judge.whole.rewritten < judge.whole.expected * FEWEST_UNITS.sqrt().recip();
    Scores { rows: fields.iter().map(score).chain([all]).collect(), is_worth_rewriting }
}

/// A filter for a random row's values of some partition keys reads the partitions with those values, and no others.
fn key_score(name: &str, layout: &Layout, keys: &[&Field]) -> Score {
    let mut rows_by_values = HashMap::<Vec<usize>, u128>::new();
    for (group, &rows) in layout.group_rows.iter().enumerate() {
        let values = keys.iter().flat_map(|key| &key.folders).map(|folders| folders[group]).collect();
        *rows_by_values.entry(values).or_default() += u128::from(rows);
    }
    let total = rows_by_values.values().sum::<u128>().max(1);
    let share = rows_by_values.values().map(|rows| rows * rows).sum::<u128>() as f64 / (total * total) as f64;
    let verdict = "good: a filter reads only its own partitions".into();
    Score { name: name.into(), expected: share, best: share, balanced: share, verdict }
}

/// The most that a good layout reads on this many axes. The power keeps it well below all rows.
fn allowed(balanced: f64, dims: usize) -> f64 {
    (balanced * GOOD_EXCESS * EXCESS_AN_AXIS.powi(dims as i32 - 1)).min(balanced.powf(0.4)) + 1e-6
}

impl Layout<'_> {
    /// The slices of some partitions, and the share of all rows that each stands for.
    fn measured_partitions(&self) -> Vec<(Vec<usize>, f64)> {
        let rows = &self.slices.statistics.rows;
        let mut members = vec![Vec::new(); self.partitions.iter().max().map_or(0, |last| last + 1)];
        for (slice, &group) in self.slices.groups.iter().enumerate().filter(|&(slice, _)| rows[slice] > 0) {
            members[self.partitions[group]].push(slice);
        }
        members.retain(|slices| !slices.is_empty());
        let total = rows.iter().sum::<u64>() as f64;
        let share = |slices: &Vec<usize>| slices.iter().map(|&slice| rows[slice]).sum::<u64>() as f64 / total;
        let shares: Vec<f64> = members.iter().map(share).collect();
        if members.len() <= MOST_PARTITIONS {
            return members.into_iter().zip(shares).collect();
        }
        let drawn = systematic_sample(&shares, MOST_PARTITIONS);
        let standing_for = |draws: &[usize]| (members[draws[0]].clone(), draws.len() as f64 / MOST_PARTITIONS as f64);
        drawn.chunk_by(usize::eq).map(standing_for).collect()
    }

    /// A random row lies in a large unit more often than in a small one, so sizes are weighted by rows.
    fn units(&self, slices: &[usize]) -> Units {
        let (mut total, mut actual_sizes, mut planned_sizes) = (0.0, 0.0, 0.0);
        for &slice in slices {
            let (rows, group_rows) = (self.slices.statistics.rows[slice], self.group_rows[self.slices.groups[slice]]);
            total += rows as f64;
            actual_sizes += rows as f64 * rows as f64;
            planned_sizes += rows as f64 * rows.max(PLANNED_PAGE_ROWS.min(group_rows)) as f64;
        }
        let rewritten = total / self.rewritten_unit_rows as f64;
        Units { actual: total * total / actual_sizes, planned: total * total / planned_sizes, rewritten }
    }
}

impl<'a> Judge<'a> {
    fn new(layout: &'a Layout, columns: &[&Field]) -> Self {
        let all_axes: Vec<usize> = columns.iter().flat_map(|field| &field.axes).copied().collect();
        let subjects = columns.iter().map(|field| field.axes.clone()).chain(all_axes.iter().map(|&axis| vec![axis]));
        let parts = subjects.map(|axes| (axes, Shares::default())).collect();
        let mut judge = Self { layout, all_axes, whole: Shares::default(), parts, units: 0.0 };
        let partitions = if columns.is_empty() { Vec::new() } else { layout.measured_partitions() };
        for (slices, share) in &partitions {
            judge.add_partition(slices, *share);
        }
        judge
    }

    fn add_partition(&mut self, slices: &[usize], share: f64) {
        let Layout { workload, types, .. } = self.layout;
        let effort = |whole: usize| (whole as f64 * share.max(1.0 / 16.0)) as usize;
        let statistics = self.layout.slices.statistics.pick(slices);
        let Some(estimate) = Estimate::new(&statistics, types, effort(STAND_INS)) else { return };
        let units = self.layout.units(slices);
        let whole = Trial::new(&estimate, workload, units, effort(PROBES));
        let (balanced, rewritten) = (whole.best_slabs(units.planned), whole.best_slabs(units.rewritten));
        self.whole.add(whole.shares(units, &balanced, &rewritten), share);
        for (axes, shares) in &mut self.parts {
            let weighted =
                |(index, axis): (usize, &Axis)| Axis { weight: axes.contains(&index).into(), ..axis.clone() };
            let alone = Workload::of_axes(workload.axes.iter().enumerate().map(weighted).collect());
            let own = (alone != **workload).then(|| Trial::new(&estimate, &alone, units, effort(PROBES) / 2));
            shares.add(own.as_ref().unwrap_or(&whole).shares(units, &balanced, &rewritten), share);
        }
        self.units += units.planned * share;
    }

    fn score(&self, name: &str, axes: &[usize], shares: Shares) -> Score {
        let Shares { expected, best, balanced, .. } = shares;
        Score { name: name.into(), expected, best, balanced, verdict: self.verdict(axes, shares) }
    }

    fn grade(&self, Shares { expected, balanced, matching, .. }: Shares, dims: usize) -> Grade {
        // The powers place a share between reading everything (0) and the balanced share (1).
        match expected {
            0.0 => Grade::NoValues,
            _ if self.units < FEWEST_UNITS => Grade::TooFewUnits,
            _ if expected > 0.5 && balanced > FEWEST_UNITS.sqrt().recip() && matching <= 0.5 => Grade::Crowded,
            _ if expected <= allowed(balanced, dims) => Grade::Good,
            _ if expected > balanced.powf(0.25).max(0.5) => Grade::Unsorted,
            _ => Grade::Fair,
        }
    }

    fn verdict(&self, axes: &[usize], shares: Shares) -> String {
        let mut gaps = axes.iter().flat_map(|&axis| &self.layout.gaps[axis]);
        if let Some(gap) = gaps.find(|gap| gap.share > shares.expected / 4.0) {
            return gap.verdict.clone();
        }
        let is_unsorted = |&&axis: &&usize| self.grade(self.parts[&vec![axis]], 1) == Grade::Unsorted;
        let unsorted: Vec<_> = axes.iter().filter(is_unsorted).map(|&axis| &*self.layout.axis_names[axis]).collect();
        match self.grade(shares, axes.len()) {
            Grade::NoValues => "not measurable: no row group has values to filter on".into(),
            Grade::Crowded if self.grade(self.whole, self.all_axes.len()) == Grade::Good => {
                "good: the other columns gain more from each cut, so this one skips little".into()
            }
            Grade::TooFewUnits | Grade::Crowded => {
                "not measurable: too few row groups; write more rows, or use a smaller ROW_GROUP_SIZE".into()
            }
            Grade::Unsorted => "unsorted: a filter reads most rows".into(),
            _ if !unsorted.is_empty() => format!("uneven: unsorted on {}", unsorted.join(", ")),
            Grade::Fair => {
                let excess = shares.expected / shares.balanced;
                format!("partly sorted: a filter reads {excess:.1} times what a balanced layout would")
            }
            Grade::Good if shares.matching > 0.5 => "good: most rows have the same value, which no order skips".into(),
            Grade::Good => "good".into(),
        }
    }
}
