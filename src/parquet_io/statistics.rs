//! What a footer and a page index say of the values of a leaf.

use parquet::data_type::AsBytes;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::{ColumnIndexMetaData, PrimitiveColumnIndex};

use super::{Footer, Leaf, Stored};
use crate::geometry::Bbox;
use crate::pruning::{Ordinal, Values};

/// The statistics of one leaf in one row group or page.
#[derive(Clone, Copy, Default)]
pub struct Bounds<'a> {
    /// The least and the greatest value, as a page would store them plain.
    pub ends: Option<[&'a [u8]; 2]>,
    pub max_is_exact: bool,
    pub is_all_null: bool,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
    pub distinct: Option<u64>,
    /// The box round a row group's geometries.
    pub extent: Option<Bbox>,
}

/// The statistics of one leaf in a whole file, as table formats keep them.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnStatistics {
    /// `None` if there is no value, or some row group has no bounds.
    pub ends: Option<[Ordinal; 2]>,
    pub nulls: u64,
}

impl<'a> Bounds<'a> {
    pub(super) fn of_chunk(chunk: &'a ColumnChunkMetaData) -> Self {
        let extent = chunk
            .geo_statistics()
            .and_then(|statistics| statistics.bounding_box())
            .map(|sides| Bbox {
                xmin: sides.get_xmin(),
                ymin: sides.get_ymin(),
                xmax: sides.get_xmax(),
                ymax: sides.get_ymax(),
            });
        let Some(statistics) = chunk.statistics() else {
            return Self {
                extent,
                ..Self::default()
            };
        };
        // The old INT96 timestamps have no agreed order, so readers ignore their bounds.
        let is_ordered = chunk.column_type() != parquet::basic::Type::INT96;
        let ends = statistics.min_bytes_opt().zip(statistics.max_bytes_opt());
        Self {
            ends: ends.filter(|_| is_ordered).map(Into::into),
            max_is_exact: statistics.max_is_exact(),
            is_all_null: statistics.null_count_opt() == Some(chunk.num_values() as u64),
            nulls: statistics.null_count_opt(),
            nans: statistics.nan_count_opt(),
            distinct: statistics.distinct_count_opt().filter(|&count| count > 0),
            extent,
        }
    }

    fn of_page(index: &'a ColumnIndexMetaData, page: usize) -> Self {
        fn ends<T: AsBytes>(index: &PrimitiveColumnIndex<T>, page: usize) -> Option<[&[u8]; 2]> {
            Some([
                index.min_value(page)?.as_bytes(),
                index.max_value(page)?.as_bytes(),
            ])
        }
        let ends = match index {
            ColumnIndexMetaData::BOOLEAN(index) => ends(index, page),
            ColumnIndexMetaData::INT32(index) => ends(index, page),
            ColumnIndexMetaData::INT64(index) => ends(index, page),
            ColumnIndexMetaData::FLOAT(index) => ends(index, page),
            ColumnIndexMetaData::DOUBLE(index) => ends(index, page),
            ColumnIndexMetaData::INT96(_) => None,
            ColumnIndexMetaData::BYTE_ARRAY(index)
            | ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(index) => index
                .min_value(page)
                .zip(index.max_value(page))
                .map(Into::into),
        };
        Self {
            ends,
            is_all_null: index.is_null_page(page),
            nulls: index.null_count(page).map(i64::cast_unsigned),
            ..Self::default()
        }
    }

    /// The bounds of each page of a column index.
    pub(super) fn of_pages(index: &'a ColumnIndexMetaData) -> impl Iterator<Item = Self> {
        (0..index.num_pages() as usize).map(|page| Self::of_page(index, page))
    }
}

impl ColumnStatistics {
    /// From the chunks of a leaf.
    pub(super) fn of_chunks<'a>(
        leaf: &Leaf,
        chunks: impl Iterator<Item = &'a ColumnChunkMetaData>,
    ) -> Self {
        let (mut ends, mut nulls) = (Some(Stored::empty(leaf.physical())), 0);
        for bounds in chunks.map(Bounds::of_chunk) {
            nulls += bounds.nulls.unwrap_or(0);
            match (&mut ends, bounds.ends) {
                (Some(all), Some(own)) => own.into_iter().for_each(|end| all.push_plain(end)),
                _ if bounds.is_all_null => {}
                _ => ends = None,
            }
        }
        let ends = ends.and_then(|ends| {
            let values = Values::new(leaf.value_type.ordered(&ends)?, []);
            let ordinals = || (0..values.len()).filter_map(|row| values.get(row));
            Some([ordinals().min()?, ordinals().max()?])
        });
        Self { ends, nulls }
    }
}

impl Footer {
    /// The bounds of a leaf in each row group.
    pub fn group_bounds(&self, leaf: usize) -> impl Iterator<Item = Bounds<'_>> {
        self.metadata
            .row_groups()
            .iter()
            .map(move |group| Bounds::of_chunk(group.column(leaf)))
    }

    /// The first row and the bounds of each page of a column chunk. It needs [`Self::with_page_index`].
    pub fn page_bounds(
        &self,
        group: usize,
        leaf: usize,
    ) -> Option<impl Iterator<Item = (u64, Bounds<'_>)>> {
        let index = self.metadata.page_index()?;
        let first_rows = index
            .page_locations(group, leaf)?
            .iter()
            .map(|page| page.first_row_index as u64);
        Some(first_rows.zip(Bounds::of_pages(index.column_index(group, leaf)?)))
    }

    /// The statistics of each of the file's leaves.
    pub fn column_statistics(&self, leaves: &[Leaf]) -> Vec<ColumnStatistics> {
        column_statistics(self.metadata.row_groups(), leaves)
    }
}

pub(super) fn column_statistics(
    groups: &[parquet::file::metadata::RowGroupMetaData],
    leaves: &[Leaf],
) -> Vec<ColumnStatistics> {
    let of_leaf = |(index, leaf)| {
        ColumnStatistics::of_chunks(leaf, groups.iter().map(|group| group.column(index)))
    };
    leaves.iter().enumerate().map(of_leaf).collect()
}
