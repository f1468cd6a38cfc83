//! All that has to be known to write some rows anew. It is plain data.

use std::collections::HashMap;
use std::sync::Arc;

use super::{AxisSource, PartitionValue};
use crate::dataset::record::Settings;
use crate::parquet_io::writer::EncodingOptions;
use crate::parquet_io::{Batch, Column, Footer, FooterKeys, Schema};
use crate::pruning::{AxisType, Example, Workload};

/// What to read, how to order it, and how to write it.
#[derive(Clone)]
pub struct Task {
    /// Rows from a table come by an [`super::Inlet`] instead.
    pub files: Vec<InputFile>,
    /// Of the new files.
    pub schema: Schema,
    /// With all axes that the examples restrict. Each has a source and a type.
    pub workload: Workload,
    pub examples: Arc<[Example]>,
    pub axis_sources: Vec<AxisSource>,
    pub axis_types: Vec<AxisType>,
    pub sizes: Sizes,
    pub encoding: EncodingOptions,
    /// The names of the partition columns, as folders spell them.
    pub partition_keys: Vec<String>,
    /// For the footers. The record of the clustering is added.
    pub keys: FooterKeys,
    /// The partitions whose files have other keys.
    pub own_keys: HashMap<String, (FooterKeys, Option<u32>)>,
    /// For the record.
    pub settings: Settings,
    /// With the name of each partition, it names the batch in the record.
    pub run: String,
    /// Whether a file without rows is written if there are none, to keep the schema.
    pub keeps_empty_file: bool,
    /// Whether to read the new files back.
    pub is_checked: bool,
}

/// A Parquet file to read.
#[derive(Clone)]
pub struct InputFile {
    pub footer: Arc<Footer>,
    /// Its own columns, and then those that its path gives it.
    pub schema: Schema,
    /// The one value of each of the latter.
    pub constants: Vec<Option<Vec<u8>>>,
    /// One for each partition key.
    pub partition: Vec<PartitionValue>,
}

/// The sizes of units.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// `None` for one file.
    pub file_bytes: Option<u64>,
    pub group_rows: usize,
    pub page_rows: usize,
}

impl InputFile {
    /// A file whose path gives it no columns.
    pub fn new(footer: Arc<Footer>, partition: Vec<PartitionValue>) -> Self {
        Self {
            schema: footer.schema.clone(),
            footer,
            constants: Vec::new(),
            partition,
        }
    }

    /// Adds the columns of the constants to a batch of its own.
    pub fn add_constants(&self, batch: &mut Batch) {
        let fields = &self.schema.fields[self.footer.schema.fields.len()..];
        let constants = fields.iter().zip(&self.constants);
        batch.columns.extend(
            constants.map(|(field, value)| Column::constant(field, value.as_deref(), batch.rows)),
        );
    }
}
