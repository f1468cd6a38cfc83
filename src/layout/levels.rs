//! The sizes of files, row groups and pages, and the edges between them at which rows may be cut.

use std::ops::Range;

/// DuckDB's own default, for tables and for Parquet.
pub const DEFAULT_GROUP_ROWS: i32 = 122_880;
/// The rows of a page that lindel writes. DuckDB reads a vector of as many at a time, and is slower where that spans two.
pub const PAGE_ROWS: usize = 2048;
/// The rows of a leaf of `lindel_cluster`. COPY ends pages by their bytes, and finer cuts would only scatter the reads.
const COPY_PAGE_ROWS: usize = 4096;
/// DuckDB fills row groups a vector at a time.
const VECTOR_ROWS: usize = 2048;
const MAX_GROUP_ROWS: i128 = 1 << 30;

/// A `row_group_size` that is out of range.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("row_group_size is {0}; pass 1 to {MAX_GROUP_ROWS}")]
pub struct GroupSizeError(i128);

/// The rows of a unit at each level. A file holds whole groups; the last page of a group may be short.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    pub(super) file_rows: usize,
    pub(super) group_rows: usize,
    pub(super) page_rows: usize,
    /// Whether rare values may get a small row group of their own, which only lindel's own writer can keep.
    pub(super) has_unequal_groups: bool,
}

/// The kinds of unit, from the coarsest on.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Level {
    File,
    Group,
    Page,
}

impl Level {
    pub(super) const ALL: [Self; 3] = [Self::File, Self::Group, Self::Page];
}

/// The edges of the coarsest level that has any inside a run of rows. They lie `step` rows apart.
#[derive(Clone, Copy)]
pub(super) struct Edges {
    /// The rows before the first edge.
    first: usize,
    pub step: usize,
    /// The units that the edges part the run into: one more than there are edges.
    pub units: usize,
    /// Whether all those units are whole, so that they may change places.
    pub are_whole: bool,
    pub level: Level,
}

impl Levels {
    /// For one file that COPY writes. It rounds a group up to whole vectors.
    pub fn of_copy(group_rows: i128) -> Result<Self, GroupSizeError> {
        if !(1..=MAX_GROUP_ROWS).contains(&group_rows) {
            return Err(GroupSizeError(group_rows));
        }
        let group_rows = (group_rows as usize).next_multiple_of(VECTOR_ROWS);
        Ok(Self::equal(usize::MAX, group_rows, COPY_PAGE_ROWS))
    }

    /// For lindel's own writer.
    pub fn of_writer(groups_per_file: usize, group_rows: usize, page_rows: usize) -> Self {
        Self {
            has_unequal_groups: true,
            ..Self::equal(groups_per_file, group_rows, page_rows)
        }
    }

    /// All units of a level but the last have the same rows.
    pub fn equal(groups_per_file: usize, group_rows: usize, page_rows: usize) -> Self {
        let file_rows = groups_per_file.clamp(1, usize::MAX / 2 / group_rows) * group_rows;
        Self {
            file_rows,
            group_rows,
            page_rows: page_rows.min(group_rows),
            has_unequal_groups: false,
        }
    }

    /// The rows of a group.
    pub fn group_rows(self) -> usize {
        self.group_rows
    }

    /// For a sample of one row in `step` that is to have as many units as the table, none of them below `fewest_rows`.
    pub fn of_sample(self, step: usize, fewest_rows: usize) -> Self {
        let [group_rows, page_rows] =
            [self.group_rows, self.page_rows].map(|rows| (rows / step).max(fewest_rows));
        Self {
            file_rows: self.file_rows / self.group_rows * group_rows,
            group_rows,
            page_rows,
            ..self
        }
    }

    /// `rows` counts from the start of the partition. `None` if they lie within one page.
    pub(super) fn edges_inside(self, rows: &Range<usize>) -> Option<Edges> {
        let in_group = rows.start % self.group_rows;
        let levels = [
            (self.file_rows, rows.start),
            (self.group_rows, rows.start),
            (self.page_rows, in_group),
        ];
        Level::ALL
            .into_iter()
            .zip(levels)
            .find_map(|(level, (step, start))| {
                let first = step - start % step;
                (first < rows.len()).then(|| Edges {
                    first,
                    step,
                    units: 1 + (rows.len() - first).div_ceil(step),
                    are_whole: first == step && rows.len().is_multiple_of(step),
                    level,
                })
            })
    }
}

impl Edges {
    /// The rows in the first `units` units, which are at least one and fewer than all.
    pub fn rows_before(self, units: usize) -> usize {
        self.first + (units - 1) * self.step
    }

    /// The number of whole units within the first `rows` rows.
    pub fn units_within(self, rows: usize) -> usize {
        (rows + self.step - self.first) / self.step
    }
}
