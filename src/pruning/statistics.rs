//! What is known of each unit without reading it, and which units a filter therefore has to read.

use super::{Filter, Ordinal, Term};

/// Follows a maximum that may have been cut short, and so lifts it above every string with that prefix.
const PADDING: [u8; 16] = [u8::MAX; 16];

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
    /// Two ascending pairs of a minimum and a maximum, with no value between them: the halves of a box that crosses
    /// the antimeridian, or the numbers and NaN.
    Split(Box<[[V; 2]; 2]>),
}

impl<V> Extent<V> {
    /// The minimum and the maximum of each known piece.
    pub fn pieces(&self) -> impl Iterator<Item = [&V; 2]> {
        let pieces = match self {
            Self::Empty | Self::Unknown => [None, None],
            Self::Known { min, max } => [Some([min, max]), None],
            Self::Split(pieces) => pieces.each_ref().map(|piece| Some(piece.each_ref())),
        };
        pieces.into_iter().flatten()
    }

    /// The same extent in other values, which `convert` keeps in order.
    pub fn map<W>(&self, convert: impl Fn(&V) -> W) -> Extent<W> {
        match self {
            Self::Empty => Extent::Empty,
            Self::Unknown => Extent::Unknown,
            Self::Known { min, max } => Extent::Known {
                min: convert(min),
                max: convert(max),
            },
            Self::Split(pieces) => Extent::Split(Box::new(
                pieces
                    .each_ref()
                    .map(|piece| piece.each_ref().map(&convert)),
            )),
        }
    }
}

impl Ordinal {
    /// The maximum of strings of which statistics keep only this much.
    pub fn above_prefix(prefix: &[u8]) -> Self {
        Self::Text([prefix, &PADDING].concat().into())
    }

    /// Undoes [`Self::above_prefix`]. Most such maxima are whole values, which an estimate has to see as ties.
    pub fn as_stored(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.strip_suffix(&PADDING).unwrap_or(text).into()),
            other => other.clone(),
        }
    }
}

impl<V: Ord> Span<V> {
    /// Whether some row of the unit may pass the term.
    pub fn may_pass(&self, term: &Term<V>) -> bool {
        let has_value = match &self.extent {
            Extent::Empty => false,
            Extent::Unknown => !term.ranges.is_empty(),
            known => known
                .pieces()
                .any(|[min, max]| term.ranges.iter().any(|range| range.meets(min, max))),
        };
        has_value || (term.admits_null && self.may_have_nulls)
    }
}

impl<V: Ord> Statistics<V> {
    /// Whether the filter cannot skip a unit.
    pub fn is_read(&self, unit: usize, filter: &Filter<V>) -> bool {
        filter
            .terms
            .iter()
            .all(|term| self.spans[term.axis][unit].may_pass(term))
    }

    /// The units that the filter cannot skip.
    pub fn units_read(&self, filter: &Filter<V>) -> impl Iterator<Item = usize> {
        (0..self.rows.len()).filter(|&unit| self.is_read(unit, filter))
    }

    /// The rows in those units.
    #[cfg(test)]
    pub fn rows_read(&self, filter: &Filter<V>) -> u64 {
        self.units_read(filter).map(|unit| self.rows[unit]).sum()
    }
}

impl<V: Clone> Statistics<V> {
    /// The statistics of these units, in this order.
    pub fn pick(&self, units: &[usize]) -> Self {
        let spans = self
            .spans
            .iter()
            .map(|spans| units.iter().map(|&unit| spans[unit].clone()).collect());
        Self {
            rows: units.iter().map(|&unit| self.rows[unit]).collect(),
            spans: spans.collect(),
        }
    }
}
