//! Puts the column chunks of a file together, and writes its footer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parquet::file::properties::{BloomFilterPosition, EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::{Chunk, EncodingOptions};
use crate::error::{Context, Error, Result};
use crate::parquet_io::footer::{MAGIC, TAIL_BYTES};
use crate::parquet_io::geo::Shapes;
use crate::parquet_io::statistics::column_statistics;
use crate::parquet_io::{ColumnStatistics, FileSystem, FooterKeys, Leaf, Schema, Sink, thrift};

/// Bytes are handed to the file system once this many have gathered.
const WRITE_BYTES: usize = 1 << 20;

/// A file that is being written from front to back.
pub struct FileWriter {
    path: String,
    sink: Box<dyn Sink>,
    /// It writes into memory, from where `sink` takes the bytes.
    writer: SerializedFileWriter<Vec<u8>>,
    bytes: u64,
    has_page_index: bool,
    /// Of each geometry column.
    shapes: BTreeMap<String, Shapes>,
    /// The leaves that have more categories than Arrow's schema allows them.
    outgrown: BTreeSet<usize>,
}

/// A file that is complete.
pub struct Written {
    pub path: String,
    pub rows: u64,
    pub bytes: u64,
    /// For each leaf.
    pub columns: Vec<ColumnStatistics>,
}

impl FileWriter {
    /// Creates the file.
    pub fn new(
        files: &dyn FileSystem,
        path: String,
        schema: &Schema,
        options: &EncodingOptions,
    ) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_created_by(concat!("lindel version ", env!("CARGO_PKG_VERSION")).into())
            .set_bloom_filter_position(BloomFilterPosition::End)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(!options.has_page_index);
        let writer = SerializedFileWriter::new(
            Vec::new(),
            schema.to_parquet()?.root_schema_ptr(),
            Arc::new(properties.build()),
        )?;
        let sink = files.create(&path).to("write", &path)?;
        Ok(Self {
            path,
            sink,
            writer,
            bytes: 0,
            has_page_index: options.has_page_index,
            shapes: BTreeMap::new(),
            outgrown: BTreeSet::new(),
        })
    }

    /// Adds a row group, which has a chunk for each leaf.
    pub fn add_group(&mut self, chunks: Vec<Chunk>) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for (leaf, chunk) in chunks.into_iter().enumerate() {
            let Chunk {
                bytes,
                mut metadata,
                shapes,
                outgrows_its_indices,
            } = chunk;
            self.outgrown.extend(outgrows_its_indices.then_some(leaf));
            if let (Some(shapes), [name]) = (shapes, metadata.metadata.column_path().parts()) {
                self.shapes.entry(name.clone()).or_default().extend(&shapes);
            }
            metadata.offset_index.take_if(|_| !self.has_page_index);
            group.append_column(&bytes, metadata)?;
        }
        group.close()?;
        if self.writer.inner().len() >= WRITE_BYTES {
            self.write_out()?;
        }
        Ok(())
    }

    /// Writes the footer, and closes the file.
    pub fn finish(
        mut self,
        schema: &Schema,
        leaves: &[Leaf],
        keys: &FooterKeys,
    ) -> Result<Written> {
        let metadata = self.writer.finish()?;
        let rows = metadata.file_metadata().num_rows() as u64;
        let widened = (!self.outgrown.is_empty()).then(|| schema.with_wide_indices(&self.outgrown));
        let keys = keys.of_file(widened.as_ref().unwrap_or(schema), rows, &self.shapes)?;
        let end = self.writer.inner_mut();
        let tail = end.split_off(end.len() - TAIL_BYTES);
        let footer =
            end.split_off(end.len() - bytemuck::pod_read_unaligned::<u32>(&tail[..4]) as usize);
        let footer = thrift::complete(&footer, &keys, leaves.len())
            .ok_or_else(|| Error::new("the new footer is damaged"))?;
        end.extend(
            [
                &footer[..],
                &u32::try_from(footer.len())?.to_le_bytes(),
                MAGIC,
            ]
            .concat(),
        );
        self.write_out()?;
        self.sink.close().to("write", &self.path)?;
        Ok(Written {
            path: self.path,
            rows,
            bytes: self.bytes,
            columns: column_statistics(metadata.row_groups(), leaves),
        })
    }

    fn write_out(&mut self) -> Result<()> {
        let bytes = self.writer.inner_mut();
        self.sink.write(bytes).to("write", &self.path)?;
        self.bytes += bytes.len() as u64;
        bytes.clear();
        Ok(())
    }
}
