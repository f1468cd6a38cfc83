//! Chooses the files of one partition that are worth rewriting, from their statistics alone.
//!
//! The *cost* of some files is the rows that the workload reads of them, plus a little for opening each.
//!
//! 1. Files that overlap and are alike in size are paired, then the pairs, and so on up to one tree. Each node of it is
//!    a possible *merge*: rewriting all its files together.
//! 2. From the leaves up, a node's merge takes the place of those below it if it lowers the cost enough for the further
//!    rows that it writes, and if it is *balanced*.
//! 3. Merges of files that are clustered already wait until together they make a difference to the partition.
//!
//! A *batch* is some files that were clustered together. A merge is balanced if no batch makes up two thirds of it. Each
//! rewrite then moves a row to a batch half as large again, so rewrites grow with the logarithm of the appends.

mod forecast;
mod pairing;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

use forecast::{Forecaster, Spread};
use pairing::{Step, pair_up};

use crate::pruning::{Estimate, Workload};

/// Opening a file costs as much as reading this share of a row group. At the default size that is two pages.
const OPENING_SHARE: f64 = 1.0 / 16.0;
/// The largest share of a merge that may come from one batch.
const LARGEST_BATCH_SHARE: f64 = 0.66;
/// A merge has to save this share of what its files will cost.
const LEAST_GAIN: f64 = 0.05;
/// Clustered files are left as they are until merges would save this share of their partition's cost. By waiting,
/// batches that follow each other in time are merged several at once.
const SLACK: f64 = 0.1;
/// A file that reads this many times its forecast was clustered for something else.
const MISFIT: f64 = 2.0;

/// A file of the partition.
pub struct File {
    /// Its row groups, among the units of the estimate.
    pub groups: Range<usize>,
    pub bytes: u64,
    /// Files that were clustered together for the workload have the same number. Other files have none.
    pub batch: Option<usize>,
    /// Set if the workload filters a column that the file was not clustered by, which may or may not matter.
    pub may_misfit: bool,
}

/// How merges are written, and how large one may be.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub group_rows: u64,
    /// The rows of the smallest unit that a filter can skip in a clustered file: a page, or else a row group.
    pub unit_rows: u64,
    pub file_bytes: u64,
    pub max_bytes: u64,
}

/// How much to rewrite.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Nothing,
    /// What pays.
    Best,
    /// All files, in one merge.
    Everything,
}

/// Files to rewrite together.
#[derive(Clone, Debug, Default)]
pub struct Merge {
    /// Ascending.
    pub files: Vec<usize>,
    pub rows: u64,
    pub bytes: u64,
    /// By how much it lowers the mean rows that a filter reads. Joining small files may raise them.
    pub rows_saved: f64,
    /// The same, with the cost of opening files.
    pub cost_saved: f64,
    pub has_unclustered: bool,
}

/// What to do in a partition.
pub struct Choice {
    /// The mean rows that a filter reads now.
    pub rows_read: f64,
    pub merges: Vec<Merge>,
}

/// The files below a node of the tree.
struct Node {
    /// All of them. Nothing is saved yet.
    whole: Merge,
    spread: Spread,
    rows_read: f64,
    /// Over the clustered files, the rows and the sum of rows times `ln(measured reads / forecast)`.
    calibration: [f64; 2],
    mix: Mix,
    /// The best merges within the node, and the sums of their rows and of the cost that they save.
    merges: Vec<Merge>,
    rows_merged: u64,
    cost_saved: f64,
}

/// The sizes of the batches that some files come from.
#[derive(Default)]
struct Mix {
    batches: HashMap<usize, f64>,
    largest: f64,
    /// With the files that belong to no batch.
    total: f64,
}

/// Judges the partition by about `probes` filters.
pub fn choose(
    estimate: &Estimate,
    workload: &Workload,
    files: &[File],
    sizes: Sizes,
    scope: Scope,
    probes: usize,
) -> Choice {
    let rows: u64 = estimate.statistics.rows.iter().sum();
    let units = rows.div_ceil(sizes.unit_rows) as usize;
    let forecaster = Forecaster::new(estimate, &workload.probes(&estimate.ranks, units, probes));
    let chooser = Chooser {
        forecaster,
        files,
        sizes,
        opening_cost: sizes.group_rows as f64 * OPENING_SHARE,
        scope,
    };

    let outlines = files.iter().map(|file| {
        let rows: u64 = estimate.statistics.rows[file.groups.clone()].iter().sum();
        (
            chooser.forecaster.outline(file.groups.clone()),
            chooser.size(rows),
        )
    });
    let mut stack: Vec<Node> = Vec::new();
    for step in pair_up(outlines.collect(), units) {
        let mut node = match step {
            Step::File(file) => chooser.leaf(file),
            Step::Join => {
                let second = stack.pop().expect("a join follows its two parts");
                stack
                    .pop()
                    .expect("a join follows its two parts")
                    .join(second)
            }
        };
        chooser.offer_merge(&mut node);
        stack.push(node);
    }
    let Some(mut root) = stack.pop() else {
        return Choice {
            rows_read: 0.0,
            merges: Vec::new(),
        };
    };

    if scope == Scope::Everything {
        root.merges = vec![Merge {
            files: root.whole.files.clone(),
            ..chooser.forecast_merge(&root)
        }];
    } else if root.cost_saved < SLACK * chooser.cost(&root) {
        root.merges.retain(|merge| merge.has_unclustered);
    }
    root.merges
        .iter_mut()
        .for_each(|merge| merge.files.sort_unstable());
    Choice {
        rows_read: root.rows_read,
        merges: root.merges,
    }
}

struct Chooser<'a> {
    forecaster: Forecaster<'a>,
    files: &'a [File],
    sizes: Sizes,
    /// In rows.
    opening_cost: f64,
    scope: Scope,
}

impl Chooser<'_> {
    /// What a file counts for when sizes are compared. One of few rows is as much work as any other small one.
    fn size(&self, rows: u64) -> f64 {
        (rows as f64).max(self.opening_cost)
    }

    fn cost(&self, node: &Node) -> f64 {
        node.rows_read + node.whole.files.len() as f64 * self.opening_cost
    }

    /// Footers show what is read of a file's row groups. Of those of a clustered file, a filter reads only some pages.
    fn leaf(&self, index: usize) -> Node {
        let (file, forecaster) = (&self.files[index], &self.forecaster);
        let spread = forecaster.spread(file.groups.clone());
        let (rows, mut rows_read) = (spread.rows, forecaster.measured(file.groups.clone()));
        let (mut batch, mut calibration) = (file.batch, [0.0; 2]);
        if batch.is_some() && rows_read > 0.0 {
            let bias = rows_read
                / forecaster
                    .forecast(&spread, forecaster.even_units(file.groups.clone()))
                    .max(1e-9);
            if file.may_misfit && bias > MISFIT {
                batch = None;
            } else {
                rows_read = rows_read.min(bias * forecaster.forecast(&spread, self.units(rows)));
                calibration = [rows as f64, rows as f64 * bias.ln()];
            }
        }
        let has_unclustered = batch.is_none() && rows > 0;
        let whole = Merge {
            files: vec![index],
            rows,
            bytes: file.bytes,
            has_unclustered,
            ..Merge::default()
        };
        let mut mix = Mix {
            total: self.size(rows),
            ..Mix::default()
        };
        if let Some(batch) = batch {
            mix.add_batch(batch, self.size(rows));
        }
        Node {
            whole,
            spread,
            rows_read,
            calibration,
            mix,
            merges: Vec::new(),
            rows_merged: 0,
            cost_saved: 0.0,
        }
    }

    fn units(&self, rows: u64) -> f64 {
        rows as f64 / self.sizes.unit_rows as f64
    }

    /// Replaces the node's merges by one of all its files, if that is better.
    fn offer_merge(&self, node: &mut Node) {
        let Merge { rows, bytes, .. } = node.whole;
        if self.scope != Scope::Best
            || rows == 0
            || bytes > self.sizes.max_bytes
            || !node.mix.is_balanced()
        {
            return;
        }
        let merge = self.forecast_merge(node);
        let further_share = (rows - node.rows_merged) as f64 / rows as f64;
        let price = LEAST_GAIN * (self.cost(node) - merge.cost_saved) * further_share;
        if merge.cost_saved > node.cost_saved + price {
            (node.rows_merged, node.cost_saved) = (rows, merge.cost_saved);
            node.merges = vec![Merge {
                files: node.whole.files.clone(),
                ..merge
            }];
        }
    }

    /// The merge of all the node's files, without the list of them.
    fn forecast_merge(&self, node: &Node) -> Merge {
        let Merge { rows, bytes, .. } = node.whole;
        // The forecast errs for the merge as it does for the files that were planned already.
        let bias = (node.calibration[1] / node.calibration[0].max(1.0)).exp();
        let rows_read =
            (bias * self.forecaster.forecast(&node.spread, self.units(rows))).min(rows as f64);
        let files = bytes
            .div_ceil(self.sizes.file_bytes)
            .min(rows.div_ceil(self.sizes.group_rows));
        let cost = rows_read + files as f64 * self.opening_cost;
        let (rows_saved, cost_saved) = (node.rows_read - rows_read, self.cost(node) - cost);
        Merge {
            files: Vec::new(),
            rows_saved,
            cost_saved,
            ..node.whole
        }
    }
}

impl Node {
    /// `other` has no more files than `self`, so that no file's entry is moved often.
    fn join(mut self, other: Self) -> Self {
        self.whole.files.extend(other.whole.files);
        self.whole.rows += other.whole.rows;
        self.whole.bytes += other.whole.bytes;
        self.whole.has_unclustered |= other.whole.has_unclustered;
        self.spread.add(&other.spread);
        self.rows_read += other.rows_read;
        self.calibration = [0, 1].map(|sum| self.calibration[sum] + other.calibration[sum]);
        other
            .mix
            .batches
            .into_iter()
            .for_each(|(batch, size)| self.mix.add_batch(batch, size));
        self.mix.total += other.mix.total;
        self.merges.extend(other.merges);
        self.rows_merged += other.rows_merged;
        self.cost_saved += other.cost_saved;
        self
    }
}

impl Mix {
    fn add_batch(&mut self, batch: usize, size: f64) {
        let sum = self.batches.entry(batch).or_default();
        *sum += size;
        self.largest = self.largest.max(*sum);
    }

    fn is_balanced(&self) -> bool {
        self.largest <= LARGEST_BATCH_SHARE * self.total
    }
}
