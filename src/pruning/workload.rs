//! The queries that a layout is meant for, described without any value from the data.

use serde::{Deserialize, Serialize};

use super::patterns::{self, Pattern};
use super::{Interval, Probes, Ranks, default_workload};

/// The most axes of a workload.
pub const MAX_AXES: usize = crate::curve::MAX_DIMS;

/// Its JSON is stored in the footers of files, so that later batches are clustered alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub axes: Vec<Axis>,
    /// What was learnt from the user's filters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<Pattern>,
}

/// One dimension of a layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// The column, and then the struct fields below it, as the source spells them.
    pub path: Vec<String>,
    pub part: Part,
    /// Its say in the default workload, which is 0 unless the user named the column.
    pub weight: f32,
}

/// A geometry, a box or a point gives two axes: the x and y of its centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Value,
    X,
    Y,
}

impl Axis {
    /// DuckDB skips no pages by a geometry or by a struct's field.
    pub fn skips_pages(&self) -> bool {
        self.part == Part::Value && self.path.len() == 1
    }
}

impl Workload {
    /// The default workload on these axes.
    pub fn of_axes(axes: Vec<Axis>) -> Self {
        Self {
            axes,
            patterns: Vec::new(),
        }
    }

    /// Whether it comes from filters alone, with no column named.
    pub fn is_learnt(&self) -> bool {
        self.axes.iter().all(|axis| axis.weight == 0.0)
    }

    /// Where the filters' own constants lie on the scales of one query. They are no part of the workload's JSON.
    pub fn homes(&self) -> Vec<Option<Interval>> {
        self.patterns.iter().flat_map(Pattern::homes).collect()
    }

    /// Takes back what [`Self::homes`] gave.
    pub fn set_homes(&mut self, homes: &[Option<Interval>]) {
        self.patterns
            .iter_mut()
            .flat_map(Pattern::homes_mut)
            .zip(homes)
            .for_each(|(slot, &home)| *slot = home);
    }

    /// About `count` of the filters that the workload stands for, on the sampled rows of a table that is cut into
    /// `units` row groups or pages. The same arguments give the same probes.
    pub fn probes(&self, ranks: &Ranks, units: usize, count: usize) -> Probes {
        let mut probes = Probes::new(self.axes.len());
        let weights: Vec<f32> = self.axes.iter().map(|axis| axis.weight).collect();
        // Named columns and filters have the same say.
        let has_both = !self.patterns.is_empty() && !self.is_learnt();
        let count = if has_both { count.div_ceil(2) } else { count };
        default_workload::add_probes(&mut probes, ranks, &weights, units, count);
        patterns::add_probes(&mut probes, ranks, &self.patterns, units, count);
        probes
    }
}
