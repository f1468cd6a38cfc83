//! What is known of each unit without reading it, and which units a filter therefore has to read.

use super::{Filter, Term};

/// The statistics of some files, row groups or pages. They own their values.
#[derive(Clone, Debug)]
pub struct Statistics<V> {
    /// For each unit.
    pub rows: Vec<u64>,
    /// For each axis, and in it for each unit.
    pub spans: Vec<Vec<Span<V>>>,
}

/// One axis of one unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Span<V> {
    pub extent: Extent<V>,
    pub may_have_nulls: bool,
}

/// Where the values other than NULL lie.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent<V> {
    /// There are none.
    Empty,
    /// The writer kept no statistics, so every range reads the unit.
    Unknown,
    Known {
        min: V,
        max: V,
    },
}

impl<V: Ord> Span<V> {
    /// Whether some row of the unit may pass the term.
    pub fn may_pass(&self, term: &Term<V>) -> bool {
        let has_value = match &self.extent {
            Extent::Empty => false,
            Extent::Unknown => !term.ranges.is_empty(),
            Extent::Known { min, max } => term.ranges.iter().any(|range| range.meets(min, max)),
        };
        has_value || (term.admits_null && self.may_have_nulls)
    }
}

impl<V: Ord> Statistics<V> {
    /// The units that the filter cannot skip.
    pub fn units_read(&self, filter: &Filter<V>) -> impl Iterator<Item = usize> {
        (0..self.rows.len()).filter(|&unit| filter.terms.iter().all(|term| self.spans[term.axis][unit].may_pass(term)))
    }

    /// The rows in those units.
    pub fn rows_read(&self, filter: &Filter<V>) -> u64 {
        self.units_read(filter).map(|unit| self.rows[unit]).sum()
    }
}
