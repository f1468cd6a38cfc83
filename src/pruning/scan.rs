//! A filter as a user wrote it, which may have `?` for some constants.

use std::ops::Bound::{Included, Unbounded};

use super::{Filter, Ordinal, Range, Term};

/// What one scan of the source can skip by. With no terms and no placeholders, it reads everything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    /// At most one term for each axis. Its ranges ascend, and do not touch.
    pub filter: Filter<Ordinal>,
    /// The terms whose constants are not known, at most one for each axis.
    pub placeholders: Vec<(usize, Placeholder)>,
}

/// The form of a term with `?` for its constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placeholder {
    /// Equality with one of so many values.
    Values(usize),
    AtLeast,
    AtMost,
    Between,
}

impl Scan {
    /// The same with its axes numbered anew, less the terms on those that have no new number.
    pub fn on_axes(&self, new_index: impl Fn(usize) -> Option<usize>) -> Self {
        let terms = self.filter.terms.iter().filter_map(|term| {
            Some(Term {
                axis: new_index(term.axis)?,
                ..term.clone()
            })
        });
        let placeholders = self
            .placeholders
            .iter()
            .filter_map(|&(axis, form)| Some((new_index(axis)?, form)));
        Self {
            filter: Filter {
                terms: terms.collect(),
            },
            placeholders: placeholders.collect(),
        }
    }

    /// The filter, with typical values for its placeholders: one value is the median, and a range is the tenth of the
    /// rows around it. `quantile` gives the value on an axis that has a given share of the rows below it.
    pub fn with_typical_values(
        &self,
        quantile: impl Fn(usize, f64) -> Option<Ordinal>,
    ) -> Filter<Ordinal> {
        let term = |&(axis, placeholder): &(usize, Placeholder)| {
            let end = |share: Option<f64>| {
                share.map_or(Some(Unbounded), |share| quantile(axis, share).map(Included))
            };
            let shares = match placeholder {
                Placeholder::Values(count) => (0..count)
                    .map(|at| [Some((at as f64 + 0.5) / count as f64); 2])
                    .collect(),
                Placeholder::AtLeast => vec![[Some(0.5), None]],
                Placeholder::AtMost => vec![[None, Some(0.5)]],
                Placeholder::Between => vec![[Some(0.45), Some(0.55)]],
            };
            let ranges = shares.into_iter().map(|[low, high]| {
                Some(Range {
                    low: end(low)?,
                    high: end(high)?,
                })
            });
            Some(Term {
                axis,
                ranges: ranges.collect::<Option<_>>()?,
                admits_null: false,
            })
        };
        Filter {
            terms: self
                .filter
                .terms
                .iter()
                .cloned()
                .chain(self.placeholders.iter().filter_map(term))
                .collect(),
        }
    }
}
