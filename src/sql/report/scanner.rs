//! What scans read: the statistics of row groups and pages on the axes that some filters restrict.

use std::ops::Range;

use crate::host::{Interrupts, Result, Type};
use crate::pruning::{Filter, Ordinal, Page, Scan, Slices, Statistics};
use crate::sql::statistics::{Dataset, Lookup};

/// The value for a `?` is chosen among the bounds of at most this many slices.
const SAMPLED_SLICES: usize = 512;

/// Row groups and their pages on the axes added so far.
pub struct Axes {
    pub groups: Statistics<Ordinal>,
    pages: Vec<Vec<Page<Ordinal>>>,
}

/// The same with the pages as slices, ready for filters.
pub struct Scanner {
    groups: Statistics<Ordinal>,
    pub slices: Slices<Ordinal>,
    /// The slices of each group.
    members: Vec<Range<usize>>,
}

impl Axes {
    /// No axes yet.
    pub fn new(dataset: &Dataset) -> Self {
        Self {
            groups: Statistics {
                rows: dataset.group_rows(),
                spans: Vec::new(),
            },
            pages: Vec::new(),
        }
    }

    /// Adds one axis of a column, with its values in the order of `common`. Returns its number.
    pub fn push(&mut self, lookup: &Lookup, axis: usize, common: &Type) -> Result<usize> {
        self.groups.spans.push(lookup.group_spans(axis, common)?);
        self.pages.push(lookup.pages(common)?);
        Ok(self.pages.len() - 1)
    }

    /// For each row group, the pages that a scan can skip on one axis; 1 if there are none.
    pub fn page_counts(&self, axis: usize) -> Vec<usize> {
        let mut counts = vec![1; self.groups.rows.len()];
        self.pages[axis]
            .chunk_by(|a, b| a.group == b.group)
            .for_each(|pages| counts[pages[0].group] = pages.len());
        counts
    }

    /// Cuts the row groups at the edges of their pages.
    pub fn into_scanner(self) -> Scanner {
        let slices = Slices::new(&self.groups, &self.pages);
        let start = |group| slices.groups.partition_point(|&other| other < group);
        let members = (0..self.groups.rows.len())
            .map(|group| start(group)..start(group + 1))
            .collect();
        Scanner {
            groups: self.groups,
            slices,
            members,
        }
    }
}

impl Scanner {
    /// The slices that any of these scans reads, ascending.
    pub fn slices_read(&self, scans: &[Scan], interrupts: &mut Interrupts) -> Result<Vec<usize>> {
        let mut read = Vec::new();
        for scan in scans {
            interrupts.check()?;
            read.extend(self.read_by(scan));
            // This sort merges the two runs.
            read.sort();
            read.dedup();
        }
        Ok(read)
    }

    /// The number of row groups that these slices lie in, and their rows.
    pub fn count(&self, slices: &[usize]) -> [u64; 2] {
        let groups = slices
            .chunk_by(|&a, &b| self.slices.groups[a] == self.slices.groups[b])
            .count();
        [
            groups as u64,
            slices
                .iter()
                .map(|&slice| self.slices.statistics.rows[slice])
                .sum(),
        ]
    }

    /// Each `?` takes a value that is typical of what the other terms leave, so that they do not rule each other out.
    fn read_by(
        &self,
        Scan {
            filter,
            placeholders,
        }: &Scan,
    ) -> Vec<usize> {
        let statistics = &self.slices.statistics;
        let candidates = self
            .groups
            .units_read(filter)
            .flat_map(|group| self.members[group].clone());
        let mut read: Vec<usize> = candidates
            .filter(|&slice| statistics.is_read(slice, filter))
            .collect();
        for &(axis, placeholder) in placeholders {
            let sample = read.iter().step_by(read.len() / SAMPLED_SLICES + 1);
            let extents = sample.map(|&slice| &statistics.spans[axis][slice].extent);
            let mut bounds: Vec<&Ordinal> = extents
                .flat_map(|extent| extent.pieces())
                .flatten()
                .collect();
            bounds.sort_unstable();
            let quantile = |_, share: f64| {
                Some(bounds[(bounds.len().checked_sub(1)? as f64 * share) as usize].as_stored())
            };
            let alone = Scan {
                filter: Filter { terms: Vec::new() },
                placeholders: vec![(axis, placeholder)],
            };
            let typical = alone.with_typical_values(quantile);
            read.retain(|&slice| statistics.is_read(slice, &typical));
        }
        read
    }
}
