//! Encodes one column chunk, with pages that end where the planner cut.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{CompressedPage, PageWriteSpec, PageWriter};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer,
};
use parquet::data_type::{ByteArray, DataType, FixedLenByteArray, Int96};
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::properties::{
    DeltaBinaryPackedEncoderOptions, EnabledStatistics, WriterProperties,
};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use rustc_hash::FxHashSet;

use super::compression::compress_if_worthwhile;
use super::{EncodingOptions, encoding};
use crate::error::Result;
use crate::parquet_io::geo::Shapes;
use crate::parquet_io::{Bounds, Column, Leaf, Stored, ValueType};

/// The bytes of a string that statistics keep. URLs and paths often differ only this late.
const STATISTICS_BYTES: usize = 256;
/// The same in a page index, which has many more entries.
const PAGE_INDEX_BYTES: usize = 64;

/// A column chunk that is ready to go into a file.
pub struct Chunk {
    pub(super) bytes: Bytes,
    pub(super) metadata: ColumnCloseResult,
    /// For a column of geometries.
    pub(super) shapes: Option<Shapes>,
    /// Whether it has more than [`Leaf::most_categories`].
    pub(super) outgrows_its_indices: bool,
}

/// Encodes the chunks of one leaf.
pub struct ChunkEncoder<'a> {
    pub leaf: &'a Leaf,
    pub options: &'a EncodingOptions,
    pub page_rows: usize,
    /// Otherwise only a chunk with a dictionary gets one, where it costs next to nothing.
    pub needs_bloom_filter: bool,
    /// The values that each dictionary starts with. Arrow takes a column's categories, and their order, from there.
    pub categories: &'a [Vec<u8>],
    /// Whether its geometries have straight edges, so that the box round their vertices holds them.
    pub is_planar: bool,
}

/// Takes the pages of a column writer.
struct Pages<'a>(&'a mut Vec<CompressedPage>);

/// The bytes of -0.0, and those of 0.0.
type Zeros = [&'static [u8]; 2];

/// The levels of a page, and which of the chunk's values are its own.
struct PagePlan<'a> {
    definitions: Option<&'a [i16]>,
    repetitions: Option<&'a [i16]>,
    values: Range<usize>,
}

impl Chunk {
    /// Its size in the file.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

impl ChunkEncoder<'_> {
    /// `column` has the `rows` of a row group, in their order.
    pub fn encode(&self, column: &Column, rows: usize) -> Result<Chunk> {
        let values = column.present_values(self.leaf.max_definition());
        let page_ends = (0..rows)
            .step_by(self.page_rows)
            .map(|first| [first, rows.min(first + self.page_rows)].map(|row| column.start(row)));
        let page_entries: Vec<Range<usize>> = page_ends.map(|[start, end]| start..end).collect();
        let all_present = vec![
            self.leaf.max_definition();
            page_entries.iter().map(Range::len).max().unwrap_or(0)
        ];
        let plans = self.plan_pages(column, &page_entries, &all_present);

        let (mut pages, mut metadata) = self.encode_best(&values, &plans)?;
        let dictionary = pages
            .first()
            .filter(|page| page.compressed_page().is_dictionary_page());
        let distinct = dictionary.map(|page| u64::from(page.num_values()));
        if !self.categories.is_empty() {
            pages = self.encode_with_categories(column, &page_entries, &all_present)?;
        }
        let compression = match self.options.compression {
            Some(compression) => compression,
            None => compress_if_worthwhile(&mut pages)?,
        };
        if self.options.has_bloom_filters && (self.needs_bloom_filter || distinct.is_some()) {
            metadata.bloom_filter = self.bloom_filter(&values, distinct)?;
        }
        let shapes = (self.leaf.value_type == ValueType::Geometry).then(|| Shapes::of(&values));
        let bytes = self.assemble(pages, compression, distinct, shapes.as_ref(), &mut metadata)?;
        Ok(Chunk {
            bytes,
            metadata,
            shapes,
            outgrows_its_indices: self.outgrows_its_indices(&values),
        })
    }

    fn outgrows_its_indices(&self, values: &Stored) -> bool {
        self.leaf.most_categories.is_some_and(|most| {
            let mut distinct = FxHashSet::from_iter(self.categories.iter().map(Vec::as_slice));
            distinct.len() > most
                || (0..values.len())
                    .any(|at| distinct.insert(values.get(at)) && distinct.len() > most)
        })
    }

    fn plan_pages<'a>(
        &self,
        column: &'a Column,
        page_entries: &[Range<usize>],
        all_present: &'a [i16],
    ) -> Vec<PagePlan<'a>> {
        let max_definition = self.leaf.max_definition();
        let mut values_end = 0;
        let plan = |entries: &Range<usize>| {
            let stored = column.definitions.get(entries.clone());
            let present = stored.map_or(entries.len(), |levels| {
                levels
                    .iter()
                    .filter(|&&level| level == max_definition)
                    .count()
            });
            values_end += present;
            PagePlan {
                definitions: (max_definition > 0)
                    .then(|| stored.unwrap_or(&all_present[..entries.len()])),
                repetitions: self
                    .leaf
                    .is_in_list()
                    .then(|| &column.repetitions[entries.clone()]),
                values: values_end - present..values_end,
            }
        };
        page_entries.iter().map(plan).collect()
    }

    /// In the best encoding whose dictionary, if it has one, is within the limits.
    fn encode_best(
        &self,
        values: &Stored,
        plans: &[PagePlan],
    ) -> Result<(Vec<CompressedPage>, ColumnCloseResult)> {
        let encodings = match self.categories {
            [] => encoding::ranked(self.leaf, values, plans.len(), self.options),
            _ => return self.encode_as(Encoding::RLE_DICTIONARY, values, plans),
        };
        let is_too_large = |page: &CompressedPage| {
            page.compressed_page().is_dictionary_page()
                && (page.num_values() as usize > self.options.most_dictionary_values
                    || page.uncompressed_size() > self.options.most_dictionary_bytes)
        };
        let best = self.encode_as(encodings[0], values, plans)?;
        if is_too_large(&best.0[0]) {
            self.encode_as(encodings[1], values, plans)
        } else {
            Ok(best)
        }
    }

    /// The crate builds a dictionary in the order in which values come. So the categories go first, as a page that is
    /// then left out.
    fn encode_with_categories(
        &self,
        column: &Column,
        page_entries: &[Range<usize>],
        all_present: &[i16],
    ) -> Result<Vec<CompressedPage>> {
        let max_definition = self.leaf.max_definition();
        let count = self.categories.len();
        let mut values = Stored::empty(self.leaf.physical());
        self.categories
            .iter()
            .for_each(|category| values.push_plain(category));
        let mut values = Column::of_values(values);
        values.append(
            &Column::of_values(column.present_values(max_definition).into_owned()),
            0,
        );
        let (definitions, repetitions) = (vec![max_definition; count], vec![0; count]);
        let first = PagePlan {
            definitions: (max_definition > 0).then_some(&definitions),
            repetitions: self.leaf.is_in_list().then_some(&repetitions),
            values: 0..count,
        };
        let shifted = |plan: PagePlan<'_>| -> Range<usize> {
            plan.values.start + count..plan.values.end + count
        };
        let own = self
            .plan_pages(column, page_entries, all_present)
            .into_iter();
        let own = own.map(|plan| PagePlan {
            definitions: plan.definitions,
            repetitions: plan.repetitions,
            values: shifted(plan),
        });
        let (mut pages, _) = self.encode_as(
            Encoding::RLE_DICTIONARY,
            &values.values,
            &Vec::from_iter([first].into_iter().chain(own)),
        )?;
        let mut dropped = 0;
        while dropped < count {
            dropped += pages.remove(1).num_values() as usize;
        }
        Ok(pages)
    }

    fn encode_as(
        &self,
        encoding: Encoding,
        values: &Stored,
        plans: &[PagePlan],
    ) -> Result<(Vec<CompressedPage>, ColumnCloseResult)> {
        let has_dictionary = encoding == Encoding::RLE_DICTIONARY;
        let statistics = if self.options.has_page_index {
            EnabledStatistics::Page
        } else {
            EnabledStatistics::Chunk
        };
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(has_dictionary)
            .set_encoding(if has_dictionary {
                Encoding::PLAIN
            } else {
                encoding
            })
            // DataFusion cannot skip within larger blocks.
            .set_delta_binary_packed_encoder_options(DeltaBinaryPackedEncoderOptions::try_new(
                128, 4,
            )?)
            .set_compression(
                self.options
                    .compression
                    .unwrap_or(Compression::UNCOMPRESSED),
            )
            .set_statistics_enabled(statistics)
            .set_statistics_truncate_length(Some(STATISTICS_BYTES))
            .set_column_index_truncate_length(Some(PAGE_INDEX_BYTES))
            // With these, each call of `write_batch` is one page, and a dictionary never gives way to another encoding.
            .set_write_batch_size(usize::MAX / 2)
            .set_data_page_row_count_limit(1)
            .set_data_page_size_limit(self.options.page_byte_limit())
            .set_dictionary_page_size_limit(usize::MAX / 2);
        let mut pages = Vec::with_capacity(plans.len() + 1);
        let mut writer = get_column_writer(
            self.leaf.descriptor.clone(),
            Arc::new(properties.build()),
            Box::new(Pages(&mut pages)),
        );
        plans
            .iter()
            .try_for_each(|plan| write_page(&mut writer, values, plan))?;
        let mut result = writer.close()?;
        if encoding == Encoding::DELTA_BINARY_PACKED {
            self.make_empty_pages_plain(values, plans, &mut pages, &mut result)?;
        }
        Ok((pages, result))
    }

    /// fastparquet reads past the end of a page of deltas that has only NULLs, and may then crash.
    fn make_empty_pages_plain(
        &self,
        values: &Stored,
        plans: &[PagePlan],
        pages: &mut [CompressedPage],
        result: &mut ColumnCloseResult,
    ) -> Result<()> {
        let max_definition = self.leaf.max_definition();
        let mut encodings = *result.metadata.encodings_mask();
        let mut pages = pages.iter_mut();
        for plan in plans {
            let definitions = plan.definitions.unwrap_or_default();
            // A limit in bytes may have made several pages of one.
            let mut start = 0;
            while start < definitions.len()
                && let Some(page) = pages.next()
            {
                let entries = start..start + page.num_values() as usize;
                start = entries.end;
                if definitions[entries.clone()].contains(&max_definition) {
                    continue;
                }
                let empty = PagePlan {
                    definitions: Some(&definitions[entries.clone()]),
                    repetitions: plan.repetitions.map(|levels| &levels[entries]),
                    values: 0..0,
                };
                let (mut plain, _) = self.encode_as(Encoding::PLAIN, values, &[empty])?;
                *page = plain.remove(0);
                encodings.insert(Encoding::PLAIN);
            }
        }
        let metadata = result.metadata.clone().into_builder();
        result.metadata = metadata.set_encodings_mask(encodings).build()?;
        Ok(())
    }

    /// `None` for a type that no reader looks up in one.
    fn bloom_filter(&self, values: &Stored, distinct: Option<u64>) -> Result<Option<Sbbf>> {
        if self.leaf.physical() == Physical::BOOLEAN || values.len() == 0 {
            return Ok(None);
        }
        let count = distinct.unwrap_or_else(|| encoding::distinct_values(values) as u64);
        let mut filter =
            Sbbf::new_with_ndv_fpp(count.max(1), self.options.false_positive_ratio.min(0.99))?;
        // Most values repeat, and this table of the last ones spares hashing them as Parquet defines it.
        let mut recent = vec![None; (2 * count as usize).next_power_of_two().min(1 << 14)];
        let slots = recent.len();
        values.for_each_hash(|index, hash| {
            if recent[(hash >> 32) as usize & (slots - 1)]
                .replace(hash)
                .is_none_or(|last| last != hash)
            {
                filter.insert(values.get(index));
            }
        });
        if let Some(zeros) = self.zeros()
            && zeros.iter().any(|&zero| filter.check(zero))
        {
            zeros.iter().for_each(|&zero| filter.insert(zero));
        }
        Ok(Some(filter))
    }

    /// Writes the pages out, and makes the metadata true of them and no larger than readers need.
    fn assemble(
        &self,
        pages: Vec<CompressedPage>,
        compression: Compression,
        distinct: Option<u64>,
        shapes: Option<&Shapes>,
        result: &mut ColumnCloseResult,
    ) -> Result<Bytes> {
        let mut sink = TrackedWrite::new(Vec::with_capacity(
            pages.iter().map(|page| page.data().len() + 32).sum(),
        ));
        let mut writer = SerializedPageWriter::new(&mut sink);
        let written = pages
            .into_iter()
            .map(|page| writer.write_page(page))
            .collect::<parquet::errors::Result<Vec<_>>>()?;
        let data_pages = &written[usize::from(distinct.is_some())..];
        let old = &result.metadata;
        // A reader that sorts NaN last would skip it by bounds that leave it out, and INT96 has no agreed order.
        let has_bounds = old
            .statistics()
            .is_some_and(|statistics| statistics.nan_count_opt().unwrap_or(0) == 0)
            && !matches!(self.leaf.value_type, ValueType::Int96 | ValueType::Geometry);
        let mut metadata = ColumnChunkMetaData::builder(self.leaf.descriptor.clone())
            .set_compression(compression)
            .set_encodings_mask(*old.encodings_mask())
            .set_num_values(old.num_values())
            .set_total_compressed_size(written.iter().map(|page| page.compressed_size as i64).sum())
            .set_total_uncompressed_size(
                written
                    .iter()
                    .map(|page| page.uncompressed_size as i64)
                    .sum(),
            )
            .set_dictionary_page_offset(distinct.map(|_| 0))
            .set_data_page_offset(data_pages[0].offset as i64);
        if let Some(statistics) = old.statistics() {
            let statistics = trimmed(statistics, has_bounds, distinct, self.zeros());
            metadata = metadata.set_statistics(statistics);
        }
        // By these, Spark and Trino know that they may test the dictionary in place of the rows.
        if let Some(counts) = old.page_encoding_stats().filter(|_| distinct.is_some()) {
            metadata = metadata.set_page_encoding_stats(counts.clone());
        }
        if let Some(statistics) = shapes
            .filter(|_| self.is_planar)
            .and_then(Shapes::to_statistics)
        {
            metadata = metadata.set_geo_statistics(statistics.into());
        }
        result.metadata = metadata.build()?;
        result.column_index = result
            .column_index
            .take()
            .filter(|_| has_bounds)
            .map(|index| self.without_histograms(&index))
            .transpose()?;
        if let Some(index) = &mut result.offset_index {
            index.unencoded_byte_array_data_bytes = None;
            for (location, page) in index.page_locations.iter_mut().zip(data_pages) {
                location.offset = page.offset as i64;
                location.compressed_page_size = page.compressed_size as i32;
            }
        }
        Ok(sink.into_inner()?.into())
    }

    /// -0.0 and 0.0 as a page would store them, if the values are floats. A filter for either wants both.
    fn zeros(&self) -> Option<Zeros> {
        const NEGATIVE: &[u8] = &(-0.0f64).to_le_bytes();
        const POSITIVE: &[u8] = &0.0f64.to_le_bytes();
        let ValueType::Float { bits } = self.leaf.value_type else {
            return None;
        };
        Some([NEGATIVE, POSITIVE].map(|zero| &zero[zero.len() - usize::from(bits / 8)..]))
    }

    /// Every query reads the page index, and none has a use for the histograms of levels in it.
    fn without_histograms(&self, index: &ColumnIndexMetaData) -> Result<ColumnIndexMetaData> {
        let mut builder = ColumnIndexBuilder::new(self.leaf.physical());
        for page in Bounds::of_pages(index) {
            let mut ends = page.ends.unwrap_or_default();
            if let Some(zeros) = self.zeros() {
                ends = [0, 1].map(|end| widened(ends[end], zeros, end));
            }
            let [min, max] = ends.map(Vec::from);
            builder.append(
                page.is_all_null,
                min,
                max,
                page.nulls.unwrap_or(0) as i64,
                None,
            );
        }
        index
            .get_boundary_order()
            .into_iter()
            .for_each(|order| builder.set_boundary_order(order));
        Ok(builder.build()?)
    }
}

fn write_page(writer: &mut ColumnWriter, values: &Stored, plan: &PagePlan) -> Result<()> {
    fn write<T: DataType>(
        writer: &mut ColumnWriterImpl<T>,
        values: &[T::T],
        plan: &PagePlan,
    ) -> Result<()> {
        Ok(writer
            .write_batch(values, plan.definitions, plan.repetitions)
            .map(drop)?)
    }
    let start = values.offset(plan.values.start);
    let bytes = &values.as_bytes()[start..values.offset(plan.values.end)];
    let byte_arrays = || {
        let shared = Bytes::copy_from_slice(bytes);
        plan.values.clone().map(move |index| {
            ByteArray::from(
                shared.slice(values.offset(index) - start..values.offset(index + 1) - start),
            )
        })
    };
    match writer {
        ColumnWriter::BoolColumnWriter(writer) => write(
            writer,
            &Vec::from_iter(bytes.iter().step_by(4).map(|&bit| bit != 0)),
            plan,
        ),
        ColumnWriter::Int32ColumnWriter(writer) => write(writer, cast_slice(bytes), plan),
        ColumnWriter::Int64ColumnWriter(writer) => write(writer, cast_slice(bytes), plan),
        ColumnWriter::FloatColumnWriter(writer) => write(writer, cast_slice(bytes), plan),
        ColumnWriter::DoubleColumnWriter(writer) => write(writer, cast_slice(bytes), plan),
        ColumnWriter::ByteArrayColumnWriter(writer) => {
            write(writer, &Vec::from_iter(byte_arrays()), plan)
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
            write(writer, &Vec::from_iter(byte_arrays().map(Into::into)), plan)
        }
        ColumnWriter::Int96ColumnWriter(writer) => {
            let timestamp =
                |bytes: &[u8]| Int96::from(bytemuck::pod_collect_to_vec::<u8, u32>(bytes));
            write(
                writer,
                &Vec::from_iter(bytes.chunks(12).map(timestamp)),
                plan,
            )
        }
    }
}

/// A zero becomes -0.0 as the lower `end` (0) and 0.0 as the upper (1). Parquet asks for that, and Spark relies on it.
fn widened(bound: &[u8], zeros: Zeros, end: usize) -> &[u8] {
    if zeros.contains(&bound) {
        zeros[end]
    } else {
        bound
    }
}

/// The statistics with their bounds stored once, or not at all.
fn trimmed(
    statistics: &Statistics,
    has_bounds: bool,
    distinct: Option<u64>,
    zeros: Option<Zeros>,
) -> Statistics {
    fn trim<T: Clone>(
        old: &ValueStatistics<T>,
        has_bounds: bool,
        distinct: Option<u64>,
        widen: impl Fn(T, usize) -> T,
    ) -> ValueStatistics<T> {
        let ends = [old.min_opt(), old.max_opt()];
        let [min, max] =
            [0, 1].map(|end| Some(widen(ends[end].filter(|_| has_bounds)?.clone(), end)));
        ValueStatistics::new(min, max, distinct, old.null_count_opt(), false)
            .with_min_is_exact(has_bounds && old.min_is_exact())
            .with_max_is_exact(has_bounds && old.max_is_exact())
            .with_nan_count(old.nan_count_opt())
    }
    fn keep<T>(bound: T, _: usize) -> T {
        bound
    }
    fn float<T: bytemuck::Pod>(zeros: Option<Zeros>) -> impl Fn(T, usize) -> T {
        move |bound, end| match zeros {
            Some(zeros) => {
                bytemuck::pod_read_unaligned(widened(bytemuck::bytes_of(&bound), zeros, end))
            }
            None => bound,
        }
    }
    let half = |bound: FixedLenByteArray, end| match zeros {
        Some(zeros) => widened(bound.data(), zeros, end).to_vec().into(),
        None => bound,
    };
    match statistics {
        Statistics::Boolean(old) => Statistics::Boolean(trim(old, has_bounds, distinct, keep)),
        Statistics::Int32(old) => Statistics::Int32(trim(old, has_bounds, distinct, keep)),
        Statistics::Int64(old) => Statistics::Int64(trim(old, has_bounds, distinct, keep)),
        Statistics::Int96(old) => Statistics::Int96(trim(old, has_bounds, distinct, keep)),
        Statistics::Float(old) => Statistics::Float(trim(old, has_bounds, distinct, float(zeros))),
        Statistics::Double(old) => {
            Statistics::Double(trim(old, has_bounds, distinct, float(zeros)))
        }
        Statistics::ByteArray(old) => Statistics::ByteArray(trim(old, has_bounds, distinct, keep)),
        Statistics::FixedLenByteArray(old) => {
            Statistics::FixedLenByteArray(trim(old, has_bounds, distinct, half))
        }
    }
}

impl PageWriter for Pages<'_> {
    /// Sizes and offsets are set once the pages are compressed.
    fn write_page(&mut self, page: CompressedPage) -> parquet::errors::Result<PageWriteSpec> {
        let written = PageWriteSpec {
            page_type: page.page_type(),
            num_values: page.num_values(),
            ..PageWriteSpec::new()
        };
        self.0.push(page);
        Ok(written)
    }

    fn close(&mut self) -> parquet::errors::Result<()> {
        Ok(())
    }
}
