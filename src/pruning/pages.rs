//! Pages as units. Those of two columns do not line up, so a row group is cut wherever any of them has an edge.
//!
//! ```text
//! day     |  1 .. 3   |  3 .. 9       |
//! shop    | 1 .. 4 |  5 .. 9          |
//! slices  |   0    | 1|       2       |
//! ```
//!
//! A scan keeps the rows whose page may match in every filtered column. Those are the *slices* that the filter reads.

use super::{Extent, Span, Statistics};

/// One page of one axis. It ends where the next page of its row group starts.
pub struct Page<V> {
    pub group: usize,
    /// Counts from the start of the group.
    pub first_row: u64,
    pub span: Span<V>,
}

/// The statistics of the slices of some row groups. A group without pages is one slice.
pub struct Slices<V> {
    pub statistics: Statistics<V>,
    /// The row group of each slice, ascending.
    pub groups: Vec<usize>,
}

impl<V: Ord + Clone> Slices<V> {
    /// `pages` has the pages of each axis, in the order of their rows.
    pub fn new(groups: &Statistics<V>, pages: &[Vec<Page<V>>]) -> Self {
        let statistics = Statistics {
            rows: Vec::new(),
            spans: vec![Vec::new(); groups.spans.len()],
        };
        let mut slices = Self {
            statistics,
            groups: Vec::new(),
        };
        // For each axis, the pages that no slice has reached yet.
        let mut ahead: Vec<_> = pages.iter().map(|pages| pages.iter().peekable()).collect();
        let mut current = vec![None; pages.len()];
        for (group, &rows) in groups.rows.iter().enumerate() {
            let mut start = 0;
            loop {
                let mut end = rows;
                for (axis, pages) in ahead.iter_mut().enumerate() {
                    while let Some(page) =
                        pages.next_if(|page| (page.group, page.first_row) <= (group, start))
                    {
                        current[axis] = Some(page);
                    }
                    end = pages
                        .peek()
                        .filter(|next| next.group == group)
                        .map_or(end, |next| end.min(next.first_row));
                    let (whole, page) = (
                        &groups.spans[axis][group],
                        current[axis].filter(|page| page.group == group),
                    );
                    let span = page.map_or_else(|| whole.clone(), |page| page.span.within(whole));
                    slices.statistics.spans[axis].push(span);
                }
                slices.statistics.rows.push(end - start);
                slices.groups.push(group);
                if end == rows {
                    break;
                }
                start = end;
            }
        }
        slices
    }
}

impl<V: Ord + Clone> Span<V> {
    /// What a page's span says together with that of its group, either of which may be the looser.
    fn within(&self, group: &Self) -> Self {
        let extent = match (&self.extent, &group.extent) {
            (Extent::Unknown, whole) | (_, whole @ Extent::Empty) => whole.clone(),
            (
                Extent::Known { min, max },
                Extent::Known {
                    min: least,
                    max: greatest,
                },
            ) if min <= greatest && least <= max => Extent::Known {
                min: min.max(least).clone(),
                max: max.min(greatest).clone(),
            },
            (own, _) => own.clone(),
        };
        Self {
            extent,
            may_have_nulls: self.may_have_nulls && group.may_have_nulls,
        }
    }
}
