//! What scans read: the statistics of row groups and pages on the axes that some filters restrict.

use std::ops::Range;

use crate::host::{Result, Type};
use crate::pruning::{Extent, Filter, Ordinal, Page, Slices, Statistics};
use crate::sql::statistics::{Dataset, Lookup};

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
        Self { groups: Statistics { rows: dataset.group_rows(), spans: Vec::new() }, pages: Vec::new() }
    }

    /// Adds one axis of a column, with its values in the order of `common`. Returns its number.
    pub fn push(&mut self, lookup: &Lookup, axis: usize, common: &Type) -> Result<usize> {
        self.groups.spans.push(lookup.group_spans(axis, common)?);
        self.pages.push(lookup.pages(common)?);
        Ok(self.pages.len() - 1)
    }

    /// A value with about this share of the groups' bounds below it.
    pub fn quantile(&self, axis: usize, share: f64) -> Option<Ordinal> {
        let pages = self.pages[axis].iter().map(|page| &page.span);
        let spans = self.groups.spans[axis].iter().chain(pages);
        let mut bounds: Vec<_> = spans.map(|span| &span.extent).flat_map(Extent::pieces).flatten().collect();
        let rank = (bounds.len().checked_sub(1)? as f64 * share) as usize;
        Some(bounds.select_nth_unstable(rank).1.as_stored())
    }

    pub fn into_scanner(self) -> Scanner {
        let slices = Slices::new(&self.groups, &self.pages);
        let start = |group| slices.groups.partition_point(|&other| other < group);
        let members = (0..self.groups.rows.len()).map(|group| start(group)..start(group + 1)).collect();
        Scanner { groups: self.groups, slices, members }
    }
}

impl Scanner {
    /// The slices that any of these filters reads, ascending.
    pub fn slices_read(&self, filters: &[Filter<Ordinal>]) -> Vec<usize> {
        let mut read = Vec::new();
        for filter in filters {
            let candidates = self.groups.units_read(filter).flat_map(|group| self.members[group].clone());
            read.extend(candidates.filter(|&slice| self.slices.statistics.is_read(slice, filter)));
            read.sort();
            read.dedup();
        }
        read
    }

    /// The number of row groups that these slices lie in, and their rows.
    pub fn count(&self, slices: &[usize]) -> [u64; 2] {
        let groups = slices.chunk_by(|&a, &b| self.slices.groups[a] == self.slices.groups[b]).count();
        [groups as u64, slices.iter().map(|&slice| self.slices.statistics.rows[slice]).sum()]
    }
}
